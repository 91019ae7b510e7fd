"""The symbols that `CasesFigure` draws in its panels and in its legend."""

import math
from collections.abc import Sequence

import numpy as np
from AnyQt.QtCore import QLineF, QPointF, QRectF
from AnyQt.QtGui import QColor, QPainter, QPen, QPolygonF

from .figure import Figure, mix

AMBER = QColor(255, 190, 40)
#: Each class's symbol, as (corners, turn in degrees, size). No corners is a circle. The first two
#: are those of the paper's figure.
SHAPES = (
    (0, 0, 1), (3, -90, 1.3), (4, 45, 1.25), (4, 0, 1.3), (3, 90, 1.3), (5, -90, 1.15), (6, 0, 1.1),
)  # fmt: skip


class Marks:
    """Draws symbols with `painter`, in the theme of `figure`. `colors` has one for each class."""

    def __init__(self, painter: QPainter, figure: Figure, colors: Sequence[QColor]) -> None:
        self._painter, self._colors = painter, colors
        self._ink, self._tint = figure.ink, figure.tint

    def highlight(self, box: QRectF) -> None:
        """Draw the amber band behind values that flip, with an outline for print without colour."""
        is_light = self._ink(0).lightness() > 127
        self._painter.setPen(QPen(mix(AMBER, self._ink(0.5), 0.4), 0.6))
        self._painter.setBrush(self._tint(AMBER, 0.42 if is_light else 0.24))
        self._painter.drawRoundedRect(box, 3, 3)

    def tick(self, centre: QPointF, half_width: float) -> None:
        """Draw the short level line that marks a tipping point."""
        self._painter.setPen(QPen(self._ink(), 1.6))
        self._painter.drawLine(centre - QPointF(half_width, 0), centre + QPointF(half_width, 0))

    def arrow(self, x: float, start: float, end: float) -> None:
        """Draw a vertical arrow at `x`, from the height `start` to the height `end`."""
        barb = end + math.copysign(4, start - end)
        self._painter.setPen(QPen(self._ink(), 1.3))
        self._painter.drawLine(QLineF(x, start, x, end))
        head = [QPointF(x - 3, barb), QPointF(x, end), QPointF(x + 3, barb)]
        self._painter.drawPolyline(QPolygonF(head))

    def marker(self, centre: QPointF, label: int, radius: float, strong: bool) -> None:
        """Draw the symbol of class `label`, which is pale unless it is `strong`."""
        color = mix(self._colors[label], self._ink(), 0.3 if strong else 0.2)
        color = color if strong else self._tint(color, 0.62)
        self._painter.setPen(QPen(color, 1.5 if strong else 1))
        # Open and filled symbols alternate, so that classes differ in greyscale too.
        self._painter.setBrush(color if label % 2 else self._ink(0))
        corners, turn, size = SHAPES[label % len(SHAPES)]
        if not corners:
            self._painter.drawEllipse(centre, radius, radius)
            return
        if corners == 3:  # A triangle looks off centre unless it is moved towards its base.
            centre = centre + QPointF(0, -turn / 90 * radius / 4)
        angles = np.radians(turn + np.arange(corners) * 360 / corners)
        reach = radius * size - 0.5
        points = [centre + QPointF(math.cos(angle), math.sin(angle)) * reach for angle in angles]
        self._painter.drawPolygon(QPolygonF(points))
