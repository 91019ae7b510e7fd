"""What If's list of ways."""

from collections.abc import Sequence
from typing import Any

from AnyQt.QtCore import QModelIndex, QRect, QSize, Qt
from AnyQt.QtCore import pyqtSignal as Signal
from AnyQt.QtGui import QFont, QFontMetrics, QPainter, QPalette
from AnyQt.QtWidgets import (
    QListWidget,
    QListWidgetItem,
    QStyle,
    QStyledItemDelegate,
)

from ...core.recourse.advice import Way
from ...presenters.what_if.adviser import Adviser, CaseAdvice
from ...presenters.what_if.letter import (
    COST_WORDS,
    SINGLES_HEADING,
    changes_of,
    cost_words,
    limit_words,
    opening_words,
)
from .fields import tooltip

NOTE, IS_HEADING = Qt.UserRole, Qt.UserRole + 1
PADDING = 6
WRAPPED = int(Qt.AlignLeft | Qt.AlignTop) | int(Qt.TextWordWrap)


class _Painter(QStyledItemDelegate):
    """A wrapped text, over a smaller note."""

    def _parts(self, font: QFont, index: QModelIndex) -> list[tuple[str, QFont, int]]:
        """Each with its font and its height."""
        main, small = QFont(font), QFont(font)
        main.setBold(bool(index.data(IS_HEADING)))
        small.setPointSizeF(font.pointSizeF() * 0.85)
        room = QRect(0, 0, self.parent().viewport().width() - 2 * PADDING, 0)
        return [
            (text, own, QFontMetrics(own).boundingRect(room, WRAPPED, text).height())
            for text, own in ((index.data(), main), (index.data(NOTE), small))
            if text
        ]

    def sizeHint(self, option: Any, index: QModelIndex) -> QSize:
        return QSize(1, sum(height for *_, height in self._parts(option.font, index)) + 2 * PADDING)

    def paint(self, painter: QPainter, option: Any, index: QModelIndex) -> None:
        palette, is_chosen = option.palette, bool(option.state & QStyle.State_Selected)
        is_way = bool(index.flags() & Qt.ItemIsSelectable)
        ink = palette.color(QPalette.Active, QPalette.Text)
        painter.save()
        if is_way:
            fill = palette.color(QPalette.Active, QPalette.Highlight)
            is_near = option.state & (QStyle.State_MouseOver | QStyle.State_HasFocus)
            fill.setAlphaF(0.4 if is_chosen else 0.2 if is_near else 0.08)
            painter.fillRect(option.rect.adjusted(2, 1, -2, -1), fill)
        box = option.rect.adjusted(PADDING, PADDING, -PADDING, 0)
        for text, font, height in self._parts(option.font, index):
            ink.setAlphaF(1 if font.pointSizeF() == option.font.pointSizeF() else 0.7)
            painter.setFont(font)
            painter.setPen(ink)
            painter.drawText(box, WRAPPED, text)
            box.setTop(box.top() + height)
        painter.restore()


class WayList(QListWidget):
    chosen = Signal(object)

    def __init__(self) -> None:
        super().__init__(mouseTracking=True, minimumWidth=240)
        self.setItemDelegate(_Painter(self))
        self.setResizeMode(QListWidget.Adjust)
        self.setWordWrap(True)
        self.setVerticalScrollMode(QListWidget.ScrollPerPixel)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarAlwaysOff)
        #: By their lines.
        self.ways: dict[int, Way] = {}
        self.itemClicked.connect(self._choose)
        self.itemActivated.connect(self._choose)

    def _choose(self, item: QListWidgetItem) -> None:
        if way := self.ways.get(self.row(item)):
            self.chosen.emit(way)

    def _add(self, text: str, note: str = "", way: Way | None = None) -> QListWidgetItem:
        item = QListWidgetItem(text, self)
        item.setData(NOTE, note)
        if way:
            self.ways[self.row(item)] = way
            item.setToolTip(tooltip(f"Click to apply this way.\n{COST_WORDS}"))
        else:
            item.setFlags(Qt.NoItemFlags)
        return item

    def _add_section(self, heading: str, case: CaseAdvice, ways: Sequence[Way]) -> None:
        self._add(heading).setData(IS_HEADING, True)
        for way in ways:
            self._add(way.sentence, cost_words(case, way), way)

    def show_message(self, text: str) -> None:
        self.clear()
        self.ways = {}
        if text:
            self._add(text)

    def show_advice(self, adviser: Adviser, case: CaseAdvice) -> None:
        self.show_message("")
        self._add_section(opening_words(adviser, case), case, changes_of(case))
        if case.singles:
            self._add_section(SINGLES_HEADING, case, case.singles)
        if limits := limit_words(adviser, case):
            self._add("", "\n".join(limits))

    def mark(self, edits: dict[str, float]) -> None:
        """Select the way that the edits amount to, if any."""
        for line, way in self.ways.items():
            self.item(line).setSelected(edits_of(way) == edits)


def edits_of(way: Way) -> dict[str, float]:
    return {shift.feature: shift.value for shift in way.shifts}
