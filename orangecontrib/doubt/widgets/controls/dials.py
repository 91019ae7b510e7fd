"""What If's controls: a coloured slider or a list for each feature, and its support."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
from AnyQt.QtCore import QLineF, QPointF, QRectF, QSize, Qt
from AnyQt.QtCore import pyqtSignal as Signal
from AnyQt.QtGui import QColor, QIcon, QPainter, QPalette, QPen, QPixmap
from AnyQt.QtWidgets import QComboBox, QGridLayout, QSlider, QWidget

from ...core.util.arrays import Array
from ...core.util.words import rounded
from ...presenters.what_if.simulator import Dial, Track
from .fields import NumberEdit, plain_label, tooltip
from .locks import LockButton

POSITIONS, INSET, EFFECT_LETTERS = 1000, 8, 25


class TrackSlider(QSlider):
    """A slider whose track has the colour of the class predicted along it."""

    def __init__(self, track: Array) -> None:
        super().__init__(Qt.Horizontal, maximum=POSITIONS, pageStep=50, minimumWidth=120)
        self.setFocusPolicy(Qt.StrongFocus)
        self.setSingleStep(max(1, POSITIONS // (len(track) - 1)))
        self.setMinimumHeight(self.sizeHint().height())
        self._track = track
        self.colors: list[QColor] = []
        #: Where the case's own value lies, from 0 to 1; NaN if it is missing.
        self.original = np.nan
        self.missing = False

    def sizeHint(self) -> QSize:
        return QSize(300, 30)

    def _x(self, share: float) -> float:
        return INSET + share * (self.width() - 2 * INSET)

    def paintEvent(self, _: Any) -> None:
        painter, middle, palette = QPainter(self), 10, self.palette()
        colors = self.colors or [palette.color(QPalette.Mid)] * len(self._track)
        # Each colour reaches halfway to the next point.
        shares = (self._track - self._track[0]) / np.ptp(self._track)
        edges = np.array([0, *(shares[1:] + shares[:-1]) / 2, 1])
        for color, start, end in zip(colors, edges, edges[1:], strict=False):
            painter.fillRect(
                QRectF(self._x(start), middle - 4, self._x(end) - self._x(start) + 0.5, 8), color
            )
        self._draw_scale(painter)
        painter.setRenderHint(QPainter.Antialiasing)
        painter.setPen(QPen(palette.color(QPalette.Text), 1.5))
        if 0 <= self.original <= 1:
            x = self._x(self.original)
            painter.drawLine(QLineF(x, middle - 9, x, middle + 9))
        if not self.missing:
            painter.setBrush(
                palette.color(QPalette.Highlight if self.hasFocus() else QPalette.Base)
            )
            painter.drawEllipse(QPointF(self._x(self.value() / POSITIONS), middle), 6, 6)

    def _draw_scale(self, painter: QPainter) -> None:
        font, ink = self.font(), self.palette().color(QPalette.Text)
        font.setPointSizeF(font.pointSizeF() * 0.8)
        ink.setAlphaF(0.65)
        painter.setFont(font)
        painter.setPen(ink)
        box = QRectF(INSET, 16, self.width() - 2 * INSET, 14)
        for value, side in ((self._track[0], Qt.AlignLeft), (self._track[-1], Qt.AlignRight)):
            painter.drawText(box, int(side | Qt.AlignVCenter), rounded(value))

    def mousePressEvent(self, event: Any) -> None:
        share = (event.pos().x() - INSET) / (self.width() - 2 * INSET)
        self.setValue(round(share * POSITIONS))

    mouseMoveEvent = mousePressEvent

    def wheelEvent(self, event: Any) -> None:
        event.ignore()  # scrolling the list must not edit the case


class _List(QComboBox):
    def wheelEvent(self, event: Any) -> None:
        event.ignore()


def swatch(color: QColor) -> QIcon:
    pixmap = QPixmap(10, 10)
    pixmap.fill(color)
    return QIcon(pixmap)


class DialRow:
    """One feature's lock, name, control and mark of support."""

    def __init__(self, dial: Dial, panel: "DialPanel", grid: QGridLayout, row: int) -> None:
        self.dial, self._edited, self.effect = dial, panel.edited, ""
        self.label = plain_label(wrap=False)
        self.label.setText(self.label.fontMetrics().elidedText(dial.name, Qt.ElideRight, 170))
        self.label.setToolTip(tooltip(dial.name))
        self.support = plain_label(wrap=False)
        self.support.setFixedWidth(
            self.support.fontMetrics().horizontalAdvance("x" * EFFECT_LETTERS)
        )
        self.lock = LockButton(is_category=bool(dial.categories))
        self.lock.chosen.connect(partial(panel.locked.emit, dial.name))
        grid.addWidget(self.lock, row, 0)
        self.lock.setHidden(not dial.is_read)
        grid.addWidget(self.label, row, 1)
        grid.addWidget(self.support, row, 4)
        if dial.categories:
            self.list = _List(minimumContentsLength=10)
            self.list.setSizeAdjustPolicy(QComboBox.AdjustToMinimumContentsLengthWithIcon)
            self.list.addItems(dial.categories)
            self.list.setPlaceholderText("unknown")
            self.list.activated.connect(lambda index: self._edited.emit(dial.name, float(index)))
            grid.addWidget(self.list, row, 2, 1, 2)
        else:
            self.slider, self.number = TrackSlider(dial.track), NumberEdit("unknown")
            self.slider.valueChanged.connect(self._slide)
            self.number.editingFinished.connect(self._type)
            grid.addWidget(self.slider, row, 2)
            grid.addWidget(self.number, row, 3)

    def _share(self, value: float) -> float:
        return (value - self.dial.track[0]) / np.ptp(self.dial.track)

    def show_value(self, value: float, original: float) -> None:
        font = self.label.font()
        font.setBold(bool(value == value and value != original))
        self.label.setFont(font)
        self._value = value
        if self.dial.categories:
            self.list.setCurrentIndex(int(np.nan_to_num(value, nan=-1)))
            return
        self.number.set_number(value)
        self.slider.original, self.slider.missing = self._share(original), bool(np.isnan(value))
        self.slider.blockSignals(True)
        self.slider.setValue(round(np.clip(np.nan_to_num(self._share(value)), 0, 1) * POSITIONS))
        self.slider.blockSignals(False)
        self.slider.update()

    def show_track(self, track: Track, colors: Sequence[QColor], effect: str) -> None:
        if self.dial.categories:
            for index, label in enumerate(track.labels):
                self.list.setItemIcon(index, swatch(colors[label]))
        else:
            self.slider.colors = [colors[label] for label in track.labels]
            self.slider.update()
        self.support.setText(
            self.label.fontMetrics().elidedText(effect, Qt.ElideMiddle, self.support.width())
        )
        self.support.setToolTip(tooltip(effect and f"{effect}, compared with a typical value"))
        self.effect = effect

    def _slide(self, position: int) -> None:
        value = self.dial.track[0] + np.ptp(self.dial.track) * position / POSITIONS
        self._edited.emit(self.dial.name, round(float(value), self.dial.decimals))

    def _type(self) -> None:
        value = self.number.number()
        if value is None:
            self.number.set_number(self._value)
        elif value != self._value:
            self._edited.emit(self.dial.name, value)


class DialPanel(QWidget):
    edited = Signal(str, float)
    #: A feature's name, and how a way may change it.
    locked = Signal(str, str)

    def __init__(self, dials: Sequence[Dial]) -> None:
        super().__init__()
        grid = QGridLayout(self)
        grid.setVerticalSpacing(1)
        grid.setColumnStretch(2, 1)
        self.rows = {dial.name: DialRow(dial, self, grid, row) for row, dial in enumerate(dials)}
        grid.setRowStretch(len(dials), 1)
