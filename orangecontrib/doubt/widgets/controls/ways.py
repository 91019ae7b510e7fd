"""What If's fields for the goal, and its list of ways: the sets of changes that would reach it."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from AnyQt.QtCore import QModelIndex, QRect, QSize, Qt
from AnyQt.QtCore import pyqtSignal as Signal
from AnyQt.QtGui import QFont, QFontMetrics, QPainter, QPalette
from AnyQt.QtWidgets import (
    QListWidget,
    QListWidgetItem,
    QSpinBox,
    QStyle,
    QStyledItemDelegate,
    QWidget,
)

from ...core.recourse.advice import Way
from ...presenters.analysis.analysis import Analysis
from ...presenters.what_if.adviser import Adviser, CaseAdvice, WayOptions
from ...presenters.what_if.letter import (
    COST_WORDS,
    SINGLES_HEADING,
    changes_of,
    cost_words,
    limit_words,
    opening_words,
)
from .fields import NameBox, form, tooltip
from .visibility import show_field

#: The roles under which an item keeps its note, and whether it is a heading.
NOTE, IS_HEADING = Qt.UserRole, Qt.UserRole + 1
PADDING = 6
WRAPPED = int(Qt.AlignLeft | Qt.AlignTop) | int(Qt.TextWordWrap)


class GoalForm:
    """The fields for the wanted class and its least probability, which are added to `parent`.

    They start from the settings `wanted` and `least_percent` of `owner`, and call `changed`.
    """

    def __init__(self, parent: QWidget, owner: Any, changed: Callable[[], None]) -> None:
        self.wanted_box = NameBox(owner, "wanted", changed, "The runner-up")
        self.least_box = QSpinBox(
            maximum=99, singleStep=5, value=owner.least_percent, keyboardTracking=False,
            specialValueText="Any", prefix="At least ", suffix="%",
        )  # fmt: skip
        self.least_box.valueChanged.connect(changed)
        layout = form(parent, "")
        layout.addRow("Wanted:", self.wanted_box)
        layout.addRow("Probability:", self.least_box)

    def offer(self, analysis: Analysis | None) -> None:
        """List the classes of the Analysis. Hide the probability for a regression."""
        classes = analysis.class_names if analysis else ()
        self.wanted_box.offer(classes)
        if len(classes) == 2:
            self.wanted_box.setItemText(0, "The other class")
        show_field(self.least_box, not (analysis and analysis.cutoffs))

    def options(self, locks: Mapping[str, str]) -> WayOptions:
        """Return the goal in the fields that are shown, together with these locks."""
        percent = 0 if self.least_box.isHidden() else self.least_box.value()
        return WayOptions(self.wanted_box.name(), percent / 100 or None, locks)


class _WayDelegate(QStyledItemDelegate):
    """Paints an item as a wrapped text over a smaller note. Only ways get a tinted ground."""

    def _paragraphs(self, font: QFont, index: QModelIndex) -> list[tuple[str, QFont, int]]:
        """Return the item's text and note, if not empty, each with its font and wrapped height."""
        main, small = QFont(font), QFont(font)
        main.setBold(bool(index.data(IS_HEADING)))
        small.setPointSizeF(font.pointSizeF() * 0.85)
        box = QRect(0, 0, self.parent().viewport().width() - 2 * PADDING, 0)
        return [
            (text, text_font, QFontMetrics(text_font).boundingRect(box, WRAPPED, text).height())
            for text, text_font in ((index.data(), main), (index.data(NOTE), small))
            if text
        ]

    def sizeHint(self, option: Any, index: QModelIndex) -> QSize:
        """Ask for the height of the item's wrapped paragraphs, and leave the width to the list."""
        return QSize(
            1, sum(height for *_, height in self._paragraphs(option.font, index)) + 2 * PADDING
        )

    def paint(self, painter: QPainter, option: Any, index: QModelIndex) -> None:
        """Draw an item's paragraphs, on a tinted background if it is a way that can be chosen."""
        palette, is_chosen = option.palette, option.state & QStyle.State_Selected
        ink = palette.color(QPalette.Active, QPalette.Text)
        painter.save()
        if index.flags() & Qt.ItemIsSelectable:
            fill = palette.color(QPalette.Active, QPalette.Highlight)
            is_pointed_at = option.state & (QStyle.State_MouseOver | QStyle.State_HasFocus)
            fill.setAlphaF(0.4 if is_chosen else 0.2 if is_pointed_at else 0.08)
            painter.fillRect(option.rect.adjusted(2, 1, -2, -1), fill)
        box = option.rect.adjusted(PADDING, PADDING, -PADDING, 0)
        for text, font, height in self._paragraphs(option.font, index):
            ink.setAlphaF(1 if font.pointSizeF() == option.font.pointSizeF() else 0.7)
            painter.setFont(font)
            painter.setPen(ink)
            painter.drawText(box, WRAPPED, text)
            box.setTop(box.top() + height)
        painter.restore()


class WayList(QListWidget):
    """A list of headings, notes and ways, of which only the ways can be clicked."""

    #: It carries the Way that the user clicked.
    chosen = Signal(object)

    def __init__(self) -> None:
        super().__init__(mouseTracking=True, minimumWidth=240, wordWrap=True)
        self.setItemDelegate(_WayDelegate(self))
        self.setResizeMode(QListWidget.Adjust)
        self.setVerticalScrollMode(QListWidget.ScrollPerPixel)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarAlwaysOff)
        #: The way on each line. Headings and messages have none.
        self.ways: dict[int, Way] = {}
        self.itemClicked.connect(self._choose)
        self.itemActivated.connect(self._choose)

    def _choose(self, item: QListWidgetItem) -> None:
        if way := self.ways.get(self.row(item)):
            self.chosen.emit(way)

    def _add(self, text: str, note: str = "", way: Way | None = None) -> QListWidgetItem:
        """Append an item and return it. It can be selected only if it stands for a way."""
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
        """Replace all items with this text. An empty text leaves the list empty."""
        self.clear()
        self.ways = {}
        if text:
            self._add(text)

    def show_advice(self, adviser: Adviser, case: CaseAdvice) -> None:
        """List the case's ways, then the single changes that would do, then the limits on both."""
        self.show_message("")
        self._add_section(opening_words(adviser, case), case, changes_of(case))
        if case.singles:
            self._add_section(SINGLES_HEADING, case, case.singles)
        if limits := limit_words(adviser, case):
            self._add("", "\n".join(limits))

    def select_matching(self, edits: dict[str, float]) -> None:
        """Select the way that the edits amount to, if any."""
        for line, way in self.ways.items():
            self.item(line).setSelected(edits_of(way) == edits)


def edits_of(way: Way) -> dict[str, float]:
    """Return the new value of each feature that the way changes."""
    return {shift.feature: shift.value for shift in way.shifts}
