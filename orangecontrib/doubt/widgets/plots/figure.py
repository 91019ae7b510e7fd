"""The base of the plots that are drawn with a QPainter, and in which the user selects rows.

Drawing by hand, with no items in the scene, lets them export as vectors.
"""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from AnyQt.QtCore import QEvent, QPointF, QRect, QRectF, QSize, Qt
from AnyQt.QtCore import pyqtSignal as Signal
from AnyQt.QtGui import QColor, QFont, QFontMetricsF, QPainter, QPalette
from AnyQt.QtWidgets import QFrame, QGraphicsScene, QGraphicsView, QRubberBand, QToolTip

from ...core.util.arrays import Array
from ..controls.fields import tooltip
from .paper import PrintsOnWhite

#: The angle in degrees of names that are too long to be written level.
SLANT = 40


def mix(first: QColor, second: QColor, share: float) -> QColor:
    """Return the colour that lies `share` of the way from `first` to `second`.

    The plots mix colours in place of using transparency, which some PDF viewers drop.
    """
    channels = zip(first.getRgb(), second.getRgb(), strict=True)
    return QColor(*(round(a + (b - a) * share) for a, b in channels))


class Figure(PrintsOnWhite, QGraphicsView):
    """A plot or a message. A subclass implements `draw`, `rows_in` and `tip_at`."""

    #: It carries the rows that were clicked or dragged over, and the keyboard's modifiers.
    picked = Signal(object, object)

    def __init__(self) -> None:
        super().__init__()
        self.setScene(QGraphicsScene(0, 0, 1, 1, self))
        self.setAlignment(Qt.AlignLeft | Qt.AlignTop)
        self.setFrameShape(QFrame.NoFrame)
        self.setViewportUpdateMode(QGraphicsView.FullViewportUpdate)
        self.setMinimumSize(420, 340)
        #: Unless it is empty, this replaces the plot. Qt may paint before there is one to draw.
        self.message = "Working…"
        self.selected: Array = np.empty(0, int)
        self._band = QRubberBand(QRubberBand.Rectangle, self.viewport())
        #: Where the current drag began, or None if there is no drag.
        self._anchor: Any = None

    def draw(self, painter: QPainter, area: QRectF) -> None:
        """Paint the plot into `area`, and note where things went for `rows_in` and `tip_at`."""
        raise NotImplementedError

    def rows_in(self, area: QRectF) -> Array:
        """Return the rows that a click or a drag over this area picks."""
        raise NotImplementedError

    def tip_at(self, point: QPointF) -> str:
        """Return the tooltip for this point, which is empty if there is none."""
        raise NotImplementedError

    def say(self, message: str) -> None:
        """Show a message in place of the plot. An empty one brings the plot back."""
        self.message = message
        self.viewport().update()

    def select(self, rows: Array) -> None:
        """Draw these rows as selected, without emitting `picked`."""
        self.selected = rows
        self.viewport().update()

    def ink(self, strength: float = 1) -> QColor:
        """Return a shade between the theme's background (0) and its text colour (1)."""
        palette = self.palette()
        return mix(palette.color(QPalette.Base), palette.color(QPalette.Text), strength)

    def tint(self, color: QColor, strength: float) -> QColor:
        """Return a shade between the theme's background (0) and `color` (1)."""
        return mix(self.ink(0), color, strength)

    def text_font(self, small: bool = False, bold: bool = False) -> QFont:
        """Return the widget's font, sized in pixels so that exports match the screen."""
        font = QFont(self.font())
        font.setPixelSize(max(10, round(self.fontInfo().pixelSize() * (0.88 if small else 1))))
        font.setBold(bold)
        return font

    def write(
        self, painter: QPainter, box: QRectF, text: str, align: Any = Qt.AlignCenter,
        strength: float = 1, **style: bool,
    ) -> None:  # fmt: skip
        """Write one line of text, shortened to fit `box`.

        `strength` is the shade of `ink`, and `style` may set `small` and `bold`.
        """
        painter.setFont(font := self.text_font(**style))
        painter.setPen(self.ink(strength))
        text = QFontMetricsF(font).elidedText(" ".join(text.split()), Qt.ElideMiddle, box.width())
        painter.drawText(box, int(align | Qt.AlignVCenter), text)

    def write_turned(
        self, painter: QPainter, pivot: QPointF, degrees: float, *args: Any, **style: Any
    ) -> None:
        """Call `write` with the origin at `pivot`, and the axes turned anticlockwise."""
        painter.save()
        painter.translate(pivot)
        painter.rotate(-degrees)
        self.write(painter, *args, **style)
        painter.restore()

    def text_width(self, text: str) -> float:
        """Return the pixels that the text needs in small type."""
        return QFontMetricsF(self.text_font(small=True)).horizontalAdvance(text) + 2

    def two_lines(self, text: str, width: float) -> tuple[str, str]:
        """Return as many words as fit `width` in small type, but at least one, and the rest."""
        words = text.split()
        count = len(words)
        while count > 1 and self.text_width(" ".join(words[:count])) > width:
            count -= 1
        return " ".join(words[:count]), " ".join(words[count:])

    def _names_fit(self, names: Sequence[str], widths: Sequence[float]) -> bool:
        """Return whether every name fits its column's width when it is written level."""
        return all(self.text_width(n) < width - 4 for n, width in zip(names, widths, strict=True))

    def names_height(self, names: Sequence[str], widths: Sequence[float]) -> float:
        """Return the height that `write_names` needs under columns of these widths."""
        if self._names_fit(names, widths):
            return 20
        return 16 + min(max(map(self.text_width, names)), 120) * math.sin(math.radians(SLANT))

    def write_names(
        self, painter: QPainter, box: QRectF, names: Sequence[str], widths: Sequence[float]
    ) -> None:
        """Write names in `box` under columns of these widths, slanted unless all fit level."""
        is_level, angle = self._names_fit(names, widths), math.radians(SLANT)
        for name, width, right in zip(names, widths, box.left() + np.cumsum(widths), strict=True):
            middle = right - width / 2
            if is_level:
                line = QRectF(middle - width / 2, box.top(), width, 20)
                self.write(painter, line, name, small=True)
                continue
            # A slanted name ends under its column, and must not leave the box or the window.
            length = min((box.height() - 12) / math.sin(angle), (middle - 2) / math.cos(angle))
            pivot, line = QPointF(middle + 2, box.top() + 7), QRectF(-length, -8, length, 16)
            self.write_turned(painter, pivot, SLANT, line, name, Qt.AlignRight, small=True)

    def drawBackground(self, painter: QPainter, _: QRectF) -> None:
        """Paint the whole figure or its message, as the scene has no items."""
        area = QRectF(self.viewport().rect())
        painter.save()
        painter.fillRect(area, self.ink(0))
        painter.setRenderHint(QPainter.Antialiasing)
        if self.message:
            painter.setFont(self.text_font())
            painter.setPen(self.ink(0.7))
            flags = int(Qt.AlignCenter) | int(Qt.TextWordWrap)
            painter.drawText(area.adjusted(30, 0, -30, 0), flags, self.message)
        else:
            self.draw(painter, area.adjusted(8, 6, -12, -4))
        painter.restore()

    def viewportEvent(self, event: QEvent) -> bool:
        """Answer a request for a tooltip with `tip_at`, and pass other events on."""
        if event.type() == QEvent.ToolTip:
            tip = "" if self.message else self.tip_at(QPointF(event.pos()))
            QToolTip.showText(event.globalPos(), tooltip(tip), self)
            return True
        return super().viewportEvent(event)

    def mousePressEvent(self, event: Any) -> None:
        """Start a selection at the pointer, unless a message is shown in place of the plot."""
        if event.button() == Qt.LeftButton and not self.message:
            self._anchor = event.pos()
            self._band.setGeometry(QRect(event.pos(), QSize(1, 1)))

    def mouseMoveEvent(self, event: Any) -> None:
        """Stretch the selection's rectangle to the pointer during a drag."""
        if self._anchor is not None:
            self._band.setGeometry(QRect(self._anchor, event.pos()).normalized())
            self._band.show()

    def mouseReleaseEvent(self, event: Any) -> None:
        """Emit `picked` for the dragged area. A click counts as a tiny area."""
        if self._anchor is not None:
            area = QRectF(QPointF(self._anchor), QPointF(event.pos())).normalized()
            self._anchor = None
            self._band.hide()
            self.picked.emit(self.rows_in(area.adjusted(0, 0, 0.01, 0.01)), event.modifiers())
