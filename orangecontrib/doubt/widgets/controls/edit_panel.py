"""The controls with which What If's case is edited: a slider or a list for each feature.

Each is coloured by the class that the model would predict at each of its values.
"""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
from AnyQt.QtCore import QLineF, QPointF, QRectF, QSignalBlocker, QSize, Qt
from AnyQt.QtCore import pyqtSignal as Signal
from AnyQt.QtGui import QColor, QIcon, QPainter, QPalette, QPen, QPixmap
from AnyQt.QtWidgets import QComboBox, QGridLayout, QScrollArea, QSlider, QWidget

from ...core.util.arrays import Array
from ...core.util.words import rounded
from ...presenters.what_if.adviser import FREE
from ...presenters.what_if.simulator import EditableFeature, Simulator, Track
from .fields import NumberEdit, plain_label, tooltip
from .locks import LockButton

#: A slider's highest position, and the pixels between its track and either edge.
POSITIONS, INSET = 1000, 8
#: The width of an effect's label, in letters.
EFFECT_LETTERS = 25


class TrackSlider(QSlider):
    """A slider whose track has the colour of the class that is predicted along it.

    `track` holds the rising values of the feature at which the class is known.
    """

    def __init__(self, track: Array) -> None:
        super().__init__(Qt.Horizontal, maximum=POSITIONS, pageStep=50, minimumWidth=120)
        self.setFocusPolicy(Qt.StrongFocus)
        self.setSingleStep(max(1, POSITIONS // (len(track) - 1)))
        self.setMinimumHeight(self.sizeHint().height())
        self._track = track
        #: The colour at each value of the track. It is grey until these are known.
        self.colors: list[QColor] = []
        #: Where the unedited value lies along the track, from 0 to 1, or NaN if it is missing.
        self.original = np.nan
        #: Whether the current value is missing, which hides the handle.
        self.missing = False

    def sizeHint(self) -> QSize:
        return QSize(300, 30)

    def _x(self, fraction: Any) -> Any:
        """Return the x in pixels for a place from 0 to 1 along the track, or for an array."""
        return INSET + fraction * (self.width() - 2 * INSET)

    def paintEvent(self, _: Any) -> None:
        """Draw the coloured track, a line at the unedited value, and the handle."""
        painter, y, palette = QPainter(self), 10, self.palette()
        colors = self.colors or [palette.color(QPalette.Mid)] * len(self._track)
        # Each colour reaches halfway to the next point.
        fractions = (self._track - self._track[0]) / np.ptp(self._track)
        edges = self._x(np.array([0, *(fractions[1:] + fractions[:-1]) / 2, 1]))
        for color, left, right in zip(colors, edges, edges[1:], strict=False):
            painter.fillRect(QRectF(left, y - 4, right - left + 0.5, 8), color)
        self._draw_scale(painter)
        painter.setRenderHint(QPainter.Antialiasing)
        painter.setPen(QPen(palette.color(QPalette.Text), 1.5))
        if 0 <= self.original <= 1:
            x = self._x(self.original)
            painter.drawLine(QLineF(x, y - 9, x, y + 9))
        if not self.missing:
            painter.setBrush(palette.highlight() if self.hasFocus() else palette.base())
            painter.drawEllipse(QPointF(self._x(self.value() / POSITIONS), y), 6, 6)

    def _draw_scale(self, painter: QPainter) -> None:
        """Write the lowest and the highest value under the ends of the track."""
        font, ink = self.font(), self.palette().color(QPalette.Text)
        font.setPointSizeF(font.pointSizeF() * 0.8)
        ink.setAlphaF(0.65)
        painter.setFont(font)
        painter.setPen(ink)
        box = QRectF(INSET, 16, self.width() - 2 * INSET, 14)
        for value, side in ((self._track[0], Qt.AlignLeft), (self._track[-1], Qt.AlignRight)):
            painter.drawText(box, int(side | Qt.AlignVCenter), rounded(value))

    def mousePressEvent(self, event: Any) -> None:
        """Jump to the mouse, where Qt's own slider would move by a page."""
        fraction = (event.pos().x() - INSET) / (self.width() - 2 * INSET)
        self.setValue(round(fraction * POSITIONS))

    mouseMoveEvent = mousePressEvent

    def wheelEvent(self, event: Any) -> None:
        event.ignore()  # Scrolling the panel must not edit the case.


class _CategoryList(QComboBox):
    """A combo box that ignores the wheel, as scrolling the panel must not edit the case."""

    def wheelEvent(self, event: Any) -> None:
        event.ignore()


def _swatch(color: QColor) -> QIcon:
    """Return a small square icon of this colour."""
    pixmap = QPixmap(10, 10)
    pixmap.fill(color)
    return QIcon(pixmap)


class FeatureRow:
    """One row of the panel's grid: a feature's lock, its name, its control and its effect.

    A category has a `list`, and a number has a `slider` and a `number` field.
    """

    def __init__(
        self, feature: EditableFeature, panel: "EditPanel", grid: QGridLayout, row: int
    ) -> None:
        self.feature, self._emit_edit = feature, partial(panel.edited.emit, feature.name)
        self.label, self.effect = plain_label(wrap=False), plain_label(wrap=False)
        metrics = self.label.fontMetrics()
        self.label.setText(metrics.elidedText(feature.name, Qt.ElideRight, 170))
        self.label.setToolTip(tooltip(feature.name))
        self.effect.setFixedWidth(metrics.horizontalAdvance("x" * EFFECT_LETTERS))
        self.lock = LockButton(is_category=bool(feature.categories))
        self.lock.chosen.connect(partial(panel.locked.emit, feature.name))
        grid.addWidget(self.lock, row, 0)
        self.lock.setHidden(not feature.is_read)
        grid.addWidget(self.label, row, 1)
        grid.addWidget(self.effect, row, 4)
        if feature.categories:
            self.list = _CategoryList(minimumContentsLength=10)
            self.list.setSizeAdjustPolicy(QComboBox.AdjustToMinimumContentsLengthWithIcon)
            self.list.addItems(feature.categories)
            self.list.setPlaceholderText("unknown")
            self.list.activated.connect(lambda index: self._emit_edit(float(index)))
            grid.addWidget(self.list, row, 2, 1, 2)
        else:
            self.slider, self.number = TrackSlider(feature.track), NumberEdit("unknown")
            self.slider.valueChanged.connect(self._on_slid)
            self.number.editingFinished.connect(self._on_typed)
            grid.addWidget(self.slider, row, 2)
            grid.addWidget(self.number, row, 3)

    def _fraction(self, value: float) -> float:
        """Return where a value lies along the track, whose ends are 0 and 1."""
        return (value - self.feature.track[0]) / np.ptp(self.feature.track)

    def show_value(self, value: float, original: float) -> None:
        """Show a value without emitting an edit. The name is bold if it differs from `original`."""
        font = self.label.font()
        font.setBold(bool(not np.isnan(value) and value != original))
        self.label.setFont(font)
        self._value = value
        if self.feature.categories:
            self.list.setCurrentIndex(int(np.nan_to_num(value, nan=-1)))
            return
        self.number.set_number(value)
        self.slider.original, self.slider.missing = self._fraction(original), np.isnan(value)
        fraction = np.clip(np.nan_to_num(self._fraction(value)), 0, 1)
        with QSignalBlocker(self.slider):
            self.slider.setValue(round(fraction * POSITIONS))
        self.slider.update()

    def show_track(self, track: Track, colors: Sequence[QColor], effect: str) -> None:
        """Colour the control by the class at each value, and show the phrase `effect` beside it."""
        if self.feature.categories:
            for index, label in enumerate(track.labels):
                self.list.setItemIcon(index, _swatch(colors[label]))
        else:
            self.slider.colors = [colors[label] for label in track.labels]
            self.slider.update()
        elided = self.effect.fontMetrics().elidedText(effect, Qt.ElideMiddle, self.effect.width())
        self.effect.setText(elided)
        self.effect.setToolTip(tooltip(effect and f"{effect}, compared with a typical value"))

    def _on_slid(self, position: int) -> None:
        """Emit as an edit the value at this position of the slider, from 0 to `POSITIONS`."""
        value = self.feature.track[0] + np.ptp(self.feature.track) * position / POSITIONS
        self._emit_edit(round(float(value), self.feature.decimals))

    def _on_typed(self) -> None:
        """Emit the typed number as an edit, or put the last value back if there is no number."""
        value = self.number.number()
        if value is None:
            self.number.set_number(self._value)
        elif value != self._value:
            self._emit_edit(value)


class EditPanel(QScrollArea):
    """A scrolling list with a FeatureRow for each feature of the case."""

    #: It carries a feature's name and the value that the user gave it.
    edited = Signal(str, float)
    #: It carries a feature's name and the lock that the user chose for it.
    locked = Signal(str, str)

    def __init__(self) -> None:
        super().__init__(widgetResizable=True)
        self.rows: dict[str, FeatureRow] = {}

    def show_features(self, features: Sequence[EditableFeature], locks: Mapping[str, str]) -> None:
        """Replace all rows with new ones, which show their locks but no values yet."""
        content = QWidget()
        grid = QGridLayout(content)
        grid.setVerticalSpacing(1)
        grid.setColumnStretch(2, 1)
        grid.setRowStretch(len(features), 1)
        self.rows = {f.name: FeatureRow(f, self, grid, index) for index, f in enumerate(features)}
        for name, row in self.rows.items():
            row.lock.show_lock(locks.get(name, FREE))
        self.setWidget(content)

    def show_values(self, simulator: Simulator, edits: Mapping[str, float]) -> None:
        """Set every control to its edited value, or else to the case's original one."""
        for name, row in self.rows.items():
            original = simulator.original(name)
            row.show_value(edits.get(name, original), original)

    def show_tracks(self, tracks: list[Track], colors: list[QColor], effects: list[str]) -> None:
        """Give each row its track and its effect's phrase. `colors` has one for each class."""
        for row, track, effect in zip(self.rows.values(), tracks, effects, strict=True):
            row.show_track(track, colors, effect)
