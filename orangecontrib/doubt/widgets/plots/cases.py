"""The paper's figure: a panel for each doubtful row, a marker for each step."""

import itertools
import math
from collections.abc import Sequence

import numpy as np
from AnyQt.QtCore import QLineF, QPointF, QRectF, Qt
from AnyQt.QtGui import QColor, QPainter, QPalette, QPen, QPolygonF

from ...core.aliases import Array
from ...orange.cases import Case, Strip
from .figure import Figure, mix

PER_PAGE = 8
AMBER = QColor(255, 190, 40)
TITLE, AXIS, GAP, LEGEND = 36, 52, 12, 24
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


class CasesFigure(Figure):
    def __init__(self) -> None:
        super().__init__()
        self.cases: Sequence[Case] = ()
        self._titles: Sequence[str] = ()
        self._classes: Sequence[str] = ()
        self._colors: Sequence[QColor] = ()
        self._limit = 1.0
        self._frames: list[QRectF] = []

    def display(
        self,
        cases: Sequence[Case],
        titles: Sequence[str],
        classes: Sequence[str],
        colors: Sequence[QColor],
        limit: float,
    ) -> None:
        self.cases, self._titles, self._limit = cases, titles, limit
        self._classes, self._colors, self._frames = classes, colors, []
        self.say("")

    def _y(self, frame: QRectF, percent: float) -> float:
        return frame.center().y() - percent / self._limit * (frame.height() / 2 - 9)

    def draw(self, painter: QPainter, area: QRectF) -> None:
        area.setTop(area.top() + self._draw_legend(painter, area))
        count = len(self.cases)
        rows = 1 if count <= 4 else 2
        columns = math.ceil(count / rows)
        width = min((area.width() - AXIS + GAP) / columns - GAP, 340)
        names = [[strip.name for strip in case.strips] for case in self.cases]
        shared = all(own == names[0] for own in names)
        foot = max(self.names_height(own, width / len(own)) for own in names)
        foot = min(foot, area.height() / rows / 3.5)
        between = 6 if shared and count == rows * columns else foot
        height = (area.height() - foot - between * (rows - 1)) / rows - TITLE

        self._frames = []
        for index, case in enumerate(self.cases):
            row, column = divmod(index, columns)
            left = area.left() + AXIS + column * (width + GAP)
            frame = QRectF(
                left, area.top() + TITLE + row * (TITLE + height + between), width, height
            )
            self._frames.append(frame)
            self._draw_panel(painter, frame, case, self._titles[index], not column)
            if between == foot or row == rows - 1:
                self.write_names(painter, QRectF(left, frame.bottom(), width, foot), names[index])
        painter.translate(area.left() + 7, (self._frames[0].top() + self._frames[-1].bottom()) / 2)
        painter.rotate(-90)
        self.write(painter, QRectF(-100, -9, 200, 18), "Change (%)")

    def _draw_panel(
        self, painter: QPainter, frame: QRectF, case: Case, title: str, axis: bool
    ) -> None:
        head = QRectF(frame.left(), frame.top() - TITLE + 2, frame.width(), 17)
        self.write(painter, head, f"{title}: {self._classes[case.label]}", Qt.AlignLeft, bold=True)
        self.write(painter, head.translated(0, 16), case.summary, Qt.AlignLeft, 0.75, small=True)
        chosen, highlight = case.row in self.selected, self.palette().color(QPalette.Highlight)
        painter.setPen(QPen(highlight, 2) if chosen else QPen(self.ink(0.3), 1))
        painter.setBrush(self.tint(highlight, 0.08) if chosen else Qt.NoBrush)
        painter.drawRect(frame)
        for percent in np.linspace(-self._limit, self._limit, 5):
            y = self._y(frame, percent)
            painter.setPen(QPen(self.ink(0.1 if percent else 0.8), 1))
            painter.drawLine(QLineF(frame.left() + 1, y, frame.right() - 1, y))
            if axis:
                text = f"{percent:+.3g}".replace("-", "−") if percent else "0"
                box = QRectF(frame.left() - 41, y - 8, 36, 16)
                self.write(painter, box, text, Qt.AlignRight, 0.8, small=True)
        column = frame.width() / len(case.strips)
        most = max(len(strip.points) for strip in case.strips)
        pitch = (frame.height() - 18) / max(most - 1, 2)
        for index, strip in enumerate(case.strips):
            x = frame.left() + (index + 0.5) * column
            self._draw_strip(painter, frame, x, strip, case.label, min(pitch, column * 0.7, 14))

    def _draw_strip(
        self, painter: QPainter, frame: QRectF, x: float, strip: Strip, label: int, pitch: float
    ) -> None:
        half = max(pitch * 0.75, 6)
        for flipped, run in itertools.groupby(strip.points, lambda point: point.label != label):
            if flipped:
                ys = [self._y(frame, point.percent) for point in run]
                self._highlight(
                    painter, QRectF(x - half, ys[-1] - pitch / 2, 2 * half, ys[0] - ys[-1] + pitch)
                )
        for point in strip.points:
            strong = point.label != label or not point.percent
            radius = pitch * (0.4 if strong else 0.3)
            self._marker(
                painter, QPointF(x, self._y(frame, point.percent)), point.label, radius, strong
            )
        if strip.tipping:
            self._tick(painter, QPointF(x, self._y(frame, strip.tipping)), half + 4)
        if strip.joint:
            self._arrow(painter, x + half + 1, frame.center().y(), self._y(frame, strip.joint))

    def _highlight(self, painter: QPainter, box: QRectF) -> None:
        painter.setPen(QPen(mix(AMBER, self.ink(0.5), 0.4), 0.6))  # for print without colour
        painter.setBrush(self.tint(AMBER, 0.42 if self.ink(0).lightness() > 127 else 0.24))
        painter.drawRoundedRect(box, 3, 3)

    def _tick(self, painter: QPainter, centre: QPointF, half: float) -> None:
        painter.setPen(QPen(self.ink(), 1.6))
        painter.drawLine(centre - QPointF(half, 0), centre + QPointF(half, 0))

    def _arrow(self, painter: QPainter, x: float, start: float, end: float) -> None:
        back = math.copysign(4, start - end)
        painter.setPen(QPen(self.ink(), 1.3))
        painter.drawLine(QLineF(x, start, x, end))
        painter.drawPolyline(
            QPolygonF([QPointF(x - 3, end + back), QPointF(x, end), QPointF(x + 3, end + back)])
        )

    def _marker(
        self, painter: QPainter, centre: QPointF, label: int, radius: float, strong: bool
    ) -> None:
        corners, turn, size = SHAPES[label % len(SHAPES)]
        color = mix(self._colors[label], self.ink(), 0.3 if strong else 0.2)
        color = color if strong else self.tint(color, 0.62)
        painter.setPen(QPen(color, 1.5 if strong else 1))
        # Open and filled alternate, so that classes differ in greyscale too.
        painter.setBrush(color if label % 2 else self.ink(0))
        if not corners:
            painter.drawEllipse(centre, radius, radius)
            return
        angles = np.radians(turn + np.arange(corners) * 360 / corners)
        shift = QPointF(0, -turn / 90 * radius / 4 if corners == 3 else 0)
        reach = radius * size - 0.5
        painter.drawPolygon(
            QPolygonF([centre + shift + QPointF(math.cos(a), math.sin(a)) * reach for a in angles])
        )

    def _draw_legend(self, painter: QPainter, area: QRectF) -> float:
        strips = [strip for case in self.cases for strip in case.strips]
        labels = sorted({point.label for strip in strips for point in strip.points})
        entries: list[tuple[str, int | str]] = [(self._classes[label], label) for label in labels]
        entries.append(("class changes", "band"))
        if any(strip.tipping for strip in strips):
            entries.append(("tipping point", "tick"))
        if any(strip.joint for strip in strips):
            entries.append(("part of the joint move", "arrow"))
        x, y = area.left() + AXIS, area.top() + LEGEND / 2
        for text, symbol in entries:
            width = min(self.text_width(text), 170)
            if x + width + 20 > area.right():
                x, y = area.left() + AXIS, y + LEGEND - 6
            centre = QPointF(x + 7, y)
            if symbol == "band":
                self._highlight(painter, QRectF(x, y - 6, 14, 12))
            elif symbol == "tick":
                self._tick(painter, centre, 7)
            elif isinstance(symbol, str):
                self._arrow(painter, x + 7, y + 6, y - 6)
            else:
                self._marker(painter, centre, symbol, 4.5, True)
            self.write(painter, QRectF(x + 19, y - 9, width, 18), text, Qt.AlignLeft, small=True)
            x += width + 36
        return y + LEGEND / 2 - area.top()

    def _cases_in(self, area: QRectF) -> list[tuple[Case, QRectF]]:
        pairs = zip(self.cases, self._frames, strict=False)
        return [
            (c, frame) for c, frame in pairs if frame.adjusted(0, -TITLE, 0, 0).intersects(area)
        ]

    def rows_in(self, area: QRectF) -> Array:
        return np.array([case.row for case, _ in self._cases_in(area)], int)

    def tip_at(self, point: QPointF) -> str:
        for case, frame in self._cases_in(QRectF(point.x(), point.y(), 0.01, 0.01)):
            if point.y() < frame.top():
                return case.explanation
            index = int((point.x() - frame.left()) / frame.width() * len(case.strips))
            strip = case.strips[min(index, len(case.strips) - 1)]
            near = min(strip.points, key=lambda p: abs(self._y(frame, p.percent) - point.y()))
            step = f"{near.percent:+g}%" if near.percent else "as it is"
            return f"{near.values} ({step})\n{self._classes[near.label]}, {near.remark}"
        return ""
