"""The markers and signs that a panel is drawn with."""

import math
from collections.abc import Sequence

import numpy as np
from AnyQt.QtCore import QLineF, QPointF, QRectF
from AnyQt.QtGui import QColor, QPainter, QPen, QPolygonF

from .figure import Figure, mix

AMBER = QColor(255, 190, 40)
#: Corners, turn in degrees and size; no corners is a circle. The first two are the paper's.
SHAPES = (
    (0, 0, 1),
    (3, -90, 1.3),
    (4, 45, 1.25),
    (4, 0, 1.3),
    (3, 90, 1.3),
    (5, -90, 1.15),
    (6, 0, 1.1),
)


class Marks:
    def __init__(self, painter: QPainter, figure: Figure, colors: Sequence[QColor]) -> None:
        self._painter, self._figure, self._colors = painter, figure, colors

    def highlight(self, box: QRectF) -> None:
        self._painter.setPen(
            QPen(mix(AMBER, self._figure.ink(0.5), 0.4), 0.6)
        )  # for print without colour
        self._painter.setBrush(
            self._figure.tint(AMBER, 0.42 if self._figure.ink(0).lightness() > 127 else 0.24)
        )
        self._painter.drawRoundedRect(box, 3, 3)

    def tick(self, centre: QPointF, half: float) -> None:
        self._painter.setPen(QPen(self._figure.ink(), 1.6))
        self._painter.drawLine(centre - QPointF(half, 0), centre + QPointF(half, 0))

    def arrow(self, x: float, start: float, end: float) -> None:
        back = math.copysign(4, start - end)
        self._painter.setPen(QPen(self._figure.ink(), 1.3))
        self._painter.drawLine(QLineF(x, start, x, end))
        self._painter.drawPolyline(
            QPolygonF([QPointF(x - 3, end + back), QPointF(x, end), QPointF(x + 3, end + back)])
        )

    def marker(self, centre: QPointF, label: int, radius: float, strong: bool) -> None:
        corners, turn, size = SHAPES[label % len(SHAPES)]
        color = mix(self._colors[label], self._figure.ink(), 0.3 if strong else 0.2)
        color = color if strong else self._figure.tint(color, 0.62)
        self._painter.setPen(QPen(color, 1.5 if strong else 1))
        # Open and filled alternate, so that classes differ in greyscale too.
        self._painter.setBrush(color if label % 2 else self._figure.ink(0))
        if not corners:
            self._painter.drawEllipse(centre, radius, radius)
            return
        angles = np.radians(turn + np.arange(corners) * 360 / corners)
        shift = QPointF(0, -turn / 90 * radius / 4 if corners == 3 else 0)
        reach = radius * size - 0.5
        self._painter.drawPolygon(
            QPolygonF([centre + shift + QPointF(math.cos(a), math.sin(a)) * reach for a in angles])
        )
