"""A figure that is painted whole, so that it exports as vectors, and whose rows can be picked."""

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

SLANT = 40


def mix(first: QColor, second: QColor, share: float) -> QColor:
    """`share` of the way to `second`. Opaque, as some PDF viewers drop transparency."""
    channels = zip(first.getRgb(), second.getRgb(), strict=True)
    return QColor(*(round(a + (b - a) * share) for a, b in channels))


class Figure(PrintsOnWhite, QGraphicsView):
    #: Rows that were clicked or dragged over, and the keyboard's modifiers.
    picked = Signal(object, object)

    def __init__(self) -> None:
        super().__init__()
        self.setScene(QGraphicsScene(0, 0, 1, 1, self))
        self.setAlignment(Qt.AlignLeft | Qt.AlignTop)
        self.setFrameShape(QFrame.NoFrame)
        self.setViewportUpdateMode(QGraphicsView.FullViewportUpdate)
        self.setMinimumSize(420, 340)
        #: Shown in place of the plot. Qt may paint before there is anything to draw.
        self.message = "Working…"
        self.selected: Array = np.empty(0, int)
        self._band = QRubberBand(QRubberBand.Rectangle, self.viewport())
        self._anchor: Any = None

    def draw(self, painter: QPainter, area: QRectF) -> None:
        raise NotImplementedError

    def rows_in(self, area: QRectF) -> Array:
        raise NotImplementedError

    def tip_at(self, point: QPointF) -> str:
        raise NotImplementedError

    def say(self, message: str) -> None:
        self.message = message
        self.viewport().update()

    def select(self, rows: Array) -> None:
        self.selected = rows
        self.viewport().update()

    def ink(self, strength: float = 1) -> QColor:
        palette = self.palette()
        return mix(palette.color(QPalette.Base), palette.color(QPalette.Text), strength)

    def tint(self, color: QColor, strength: float) -> QColor:
        return mix(self.ink(0), color, strength)

    def text_font(self, small: bool = False, bold: bool = False) -> QFont:
        font = QFont(self.font())
        font.setPixelSize(max(10, round(self.fontInfo().pixelSize() * (0.88 if small else 1))))
        font.setBold(bold)
        return font

    def write(
        self, painter: QPainter, box: QRectF, text: str, align: Any = Qt.AlignCenter,
        strength: float = 1, **style: bool,
    ) -> None:  # fmt: skip
        """One line of text, shortened to fit."""
        painter.setFont(font := self.text_font(**style))
        painter.setPen(self.ink(strength))
        text = QFontMetricsF(font).elidedText(" ".join(text.split()), Qt.ElideMiddle, box.width())
        painter.drawText(box, int(align | Qt.AlignVCenter), text)

    def text_width(self, text: str) -> float:
        return QFontMetricsF(self.text_font(small=True)).horizontalAdvance(text) + 2

    def two_lines(self, text: str, width: float) -> tuple[str, str]:
        """As many words as fit in small type, and the rest."""
        words = text.split()
        fitting = (
            n for n in range(len(words), 1, -1) if self.text_width(" ".join(words[:n])) <= width
        )
        count = next(fitting, 1)
        return " ".join(words[:count]), " ".join(words[count:])

    def _fit_level(self, names: Sequence[str], widths: Sequence[float]) -> bool:
        return all(self.text_width(n) < width - 4 for n, width in zip(names, widths, strict=True))

    def names_height(self, names: Sequence[str], widths: Sequence[float]) -> float:
        """The room that names need under columns this wide."""
        if self._fit_level(names, widths):
            return 20
        return 16 + min(max(map(self.text_width, names)), 120) * math.sin(math.radians(SLANT))

    def write_names(
        self, painter: QPainter, box: QRectF, names: Sequence[str], widths: Sequence[float]
    ) -> None:
        """Names under their columns: level if they fit, else slanted."""
        level = self._fit_level(names, widths)
        rights = box.left() + np.cumsum(widths)
        for name, column, right in zip(names, widths, rights, strict=True):
            middle = right - column / 2
            if level:
                self.write(
                    painter, QRectF(middle - column / 2, box.top(), column, 20), name, small=True
                )
                continue
            angle = math.radians(SLANT)
            room = min((box.height() - 12) / math.sin(angle), (middle - 2) / math.cos(angle))
            painter.save()
            painter.translate(middle + 2, box.top() + 7)
            painter.rotate(-SLANT)
            self.write(painter, QRectF(-room, -8, room, 16), name, Qt.AlignRight, small=True)
            painter.restore()

    def drawBackground(self, painter: QPainter, _: QRectF) -> None:
        area = QRectF(self.viewport().rect())
        painter.save()
        painter.fillRect(area, self.ink(0))
        painter.setRenderHint(QPainter.Antialiasing)
        if self.message:
            painter.setFont(self.text_font())
            painter.setPen(self.ink(0.7))
            painter.drawText(
                area.adjusted(30, 0, -30, 0),
                int(Qt.AlignCenter) | int(Qt.TextWordWrap),
                self.message,
            )
        else:
            self.draw(painter, area.adjusted(8, 6, -12, -4))
        painter.restore()

    def viewportEvent(self, event: QEvent) -> bool:
        if event.type() == QEvent.ToolTip:
            tip = "" if self.message else self.tip_at(QPointF(event.pos()))
            QToolTip.showText(event.globalPos(), tooltip(tip), self)
            return True
        return super().viewportEvent(event)

    def mousePressEvent(self, event: Any) -> None:
        if event.button() == Qt.LeftButton and not self.message:
            self._anchor = event.pos()
            self._band.setGeometry(QRect(event.pos(), QSize(1, 1)))

    def mouseMoveEvent(self, event: Any) -> None:
        if self._anchor is not None:
            self._band.setGeometry(QRect(self._anchor, event.pos()).normalized())
            self._band.show()

    def mouseReleaseEvent(self, event: Any) -> None:
        if self._anchor is not None:
            area = QRectF(QPointF(self._anchor), QPointF(event.pos())).normalized()
            self._anchor = None
            self._band.hide()
            self.picked.emit(self.rows_in(area.adjusted(0, 0, 0.01, 0.01)), event.modifiers())
