"""Every doubtful row at once: how near each feature's flip is, and which way."""

from collections.abc import Callable, Iterable, Sequence

import numpy as np
from AnyQt.QtCore import QLineF, QPointF, QRectF, Qt
from AnyQt.QtGui import QColor, QPainter, QPalette, QPen

from ...core.util.arrays import Array
from ...presenters.plot.overview import Overview
from .figure import Figure

#: Down, up, and without a direction. Colour-blind readers can tell them apart.
COLORS = (QColor(33, 113, 201), QColor(226, 104, 10), QColor(128, 128, 128))
WAYS = ("Flips if lower:", "if higher:")
LISTED = 0.55
FAINTEST, HEAD, MARGIN, THINNEST = 0.22, 30, 78, 2


class OverviewFigure(Figure):
    _overview: Overview

    def __init__(self) -> None:
        super().__init__()
        self._rows: Array = np.empty(0, int)
        self._names: Sequence[str] = ()
        self._frame = QRectF()

    def display(self, overview: Overview, title: Callable[[int], str]) -> None:
        """`title` names a row of the data."""
        self._overview, self._title = overview, title
        self._rows, self._names = overview.result.rows[overview.positions], overview.names
        count = overview.unsized_rank - 1
        by_rank = np.array([0, *np.linspace(1, FAINTEST, count), FAINTEST], np.float32)
        strengths, listed = by_rank[overview.rank], overview.is_listed[..., None]
        #: (rows, features, 3): down, up, and either way
        self._strengths = np.concatenate((strengths * ~listed, listed * np.float32(LISTED)), axis=2)
        self._binned: dict[int, Array] = {}
        self.say("")

    def _bins(self, count: int) -> tuple[Array, Array]:
        """Rows that share a line are averaged, as a reduced picture would be."""
        edges = np.linspace(0, len(self._rows), count + 1).astype(int)
        if count not in self._binned:
            sums = np.add.reduceat(self._strengths, edges[:-1])
            self._binned = {count: sums / np.diff(edges)[:, None, None]}
        return edges, self._binned[count]

    def draw(self, painter: QPainter, area: QRectF) -> None:
        count = len(self._rows)
        width = min(area.width() - MARGIN, 130 * len(self._names))
        column = width / len(self._names)
        foot = self.names_height(self._names, [column] * len(self._names))
        height = min(area.height() - HEAD - foot, 24 * count)
        self._frame = frame = QRectF(area.left() + MARGIN, area.top() + HEAD, width, height)
        edges, strengths = self._bins(min(count, max(1, int(height / THINNEST))))
        line = height / len(strengths)

        painter.setRenderHint(QPainter.Antialiasing, False)
        shades = [[self.tint(color, s / 50) for s in range(51)] for color in COLORS]
        for index, feature, side in zip(*np.nonzero(strengths), strict=True):
            left, share = (0, 1) if side == 2 else (side / 2, 0.5)
            top = frame.top() + index * line
            box = QRectF(frame.left() + (feature + left) * column, top, share * column, line)
            strength = strengths[index, feature, side]
            painter.fillRect(box, shades[side][max(3, round(strength * 50))])
            if line >= 13 and column >= 56:
                size = self._overview.size(index, feature, side % 2)
                self.write(
                    painter, box, size if self.text_width(size) < box.width() else "", small=True
                )
        painter.setPen(QPen(self.ink(0.3), 1))
        for x in frame.left() + column * np.arange(1, len(self._names)):
            painter.drawLine(QLineF(x, frame.top(), x, frame.bottom()))
        painter.drawRect(frame)

        highlight = self.palette().color(QPalette.Highlight)
        chosen = np.add.reduceat(np.isin(self._rows, self.selected), edges[:-1]) > 0
        changes = np.flatnonzero(np.diff(chosen, prepend=False, append=False))
        painter.setPen(QPen(highlight, 2))
        for first, last in changes.reshape(-1, 2):
            painter.drawRect(
                QRectF(frame.left(), frame.top() + first * line, width, (last - first) * line)
            )

        painter.setRenderHint(QPainter.Antialiasing)
        self._draw_rows(painter, frame, line)
        self.write_names(
            painter,
            QRectF(frame.left(), frame.bottom(), width, foot),
            self._names,
            [column] * len(self._names),
        )
        self._draw_legend(painter, QPointF(frame.left(), area.top() + 3))

    def _draw_rows(self, painter: QPainter, frame: QRectF, line: float) -> None:
        count = len(self._rows)
        if line >= 13:
            marks = [(index + 0.5, self._title(row)) for index, row in enumerate(self._rows)]
        else:
            marks = [(at, f"{at:.0f}") for at in np.linspace(0, count, 5).round()]
            painter.save()
            painter.translate(frame.left() - MARGIN + 8, frame.center().y())
            painter.rotate(-90)
            self.write(painter, QRectF(-120, -9, 240, 18), "Doubtful rows")
            painter.restore()
        for at, text in marks:
            y = frame.top() + at / count * frame.height()
            box = QRectF(frame.left() - MARGIN, y - 8, MARGIN - 6, 16)
            self.write(painter, box, text, Qt.AlignRight, 0.8, small=True)

    def _draw_legend(self, painter: QPainter, corner: QPointF) -> None:
        x, y = corner.x(), corner.y()
        overview = self._overview
        entries: list[tuple[str, QColor, Iterable[float], str]] = []
        if overview.result.plan.sized:
            far = "far, or by one unit" if overview.result.plan.ranges else "far"
            shades = np.linspace(1, FAINTEST, 5)
            entries += [
                (f"{WAYS[0]} near", COLORS[0], shades, far),
                (f"{WAYS[1]} near", COLORS[1], shades, "far"),
            ]
        if overview.is_listed.any():
            entries.append(("", COLORS[2], [LISTED], "flips at another value, or once it is known"))
        for start, color, strengths, end in entries:
            self.write(painter, QRectF(x, y, self.text_width(start), 16), start, small=True)
            x += self.text_width(start) + 4
            for strength in strengths:
                painter.fillRect(QRectF(x, y + 2, 10, 12), self.tint(color, strength))
                x += 10
            self.write(painter, QRectF(x + 4, y, self.text_width(end), 16), end, small=True)
            x += self.text_width(end) + 20

    def _index(self, y: float) -> int:
        return int(np.floor((y - self._frame.top()) / self._frame.height() * len(self._rows)))

    def rows_in(self, area: QRectF) -> Array:
        if not self._frame.adjusted(-MARGIN, 0, 0, 0).intersects(area):
            return self._rows[:0]
        return self._rows[max(self._index(area.top()), 0) : self._index(area.bottom()) + 1]

    def tip_at(self, point: QPointF) -> str:
        if not self._frame.adjusted(0, 0, -0.01, -0.01).contains(point):
            return ""
        half = int((point.x() - self._frame.left()) / self._frame.width() * 2 * len(self._names))
        row = self._index(point.y())
        return f"{self._title(self._rows[row])} · {self._overview.describe(row, *divmod(half, 2))}"
