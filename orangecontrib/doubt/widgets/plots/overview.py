"""Doubt Plot's Overview, which shows all doubtful rows at once. `Overview` holds its data.

A flip is a change of the predicted class. A fill is a value that is tried for a missing one.
"""

from collections.abc import Callable, Iterable

import numpy as np
from AnyQt.QtCore import QLineF, QPointF, QRectF, Qt
from AnyQt.QtGui import QColor, QPainter, QPalette, QPen

from ...core.util.arrays import Array
from ...presenters.plot.overview import Overview
from .figure import Figure

#: The colours of flips downwards, upwards and with no direction, which suit colour-blind readers.
COLORS = (QColor(33, 113, 201), QColor(226, 104, 10), QColor(128, 128, 128))
#: The strength of colour for the furthest flips, and for those by a category or a fill.
FAINTEST, LISTED = 0.22, 0.55
#: In pixels: the legend's height, the width of the rows' labels, and the least height of a line.
HEAD, MARGIN, THINNEST = 30, 78, 2


class OverviewFigure(Figure):
    """A heat map with a line for each doubtful row and a column for each feature.

    A column's left half shows flips downwards, and its right half flips upwards. The nearer the
    flip, the stronger the colour. If there are more rows than lines, neighbours are averaged.
    """

    def __init__(self) -> None:
        super().__init__()
        self._rows: Array = np.empty(0, int)
        self._frame = QRectF()

    def display(self, overview: Overview, title: Callable[[int], str]) -> None:
        """Show the overview. `title` returns the name of a row, given its index in the data."""
        self._overview, self._title, self._names = overview, title, overview.names
        self._rows = overview.result.rows[overview.positions]
        n_steps = overview.unsized_rank - 1
        by_rank = np.array([0, *np.linspace(1, FAINTEST, n_steps), FAINTEST], np.float32)
        strengths, listed = by_rank[overview.rank], overview.is_listed[..., None]
        #: The strength of each colour of `COLORS`, with shape (rows, features, 3).
        self._strengths = np.concatenate((strengths * ~listed, listed * np.float32(LISTED)), axis=2)
        self.say("")

    def draw(self, painter: QPainter, area: QRectF) -> None:
        """Paint the cells, the grid, outlines around the selected rows, and the labels."""
        n_rows, n_features = len(self._rows), len(self._names)
        width = min(area.width() - MARGIN, 130 * n_features)
        widths = [width / n_features] * n_features
        foot = self.names_height(self._names, widths)
        height = min(area.height() - HEAD - foot, 24 * n_rows)
        self._frame = frame = QRectF(area.left() + MARGIN, area.top() + HEAD, width, height)
        n_lines = min(n_rows, max(1, int(height / THINNEST)))
        line = height / n_lines
        # Line i stands for the rows from edges[i] up to edges[i + 1].
        edges = np.linspace(0, n_rows, n_lines + 1).astype(int)
        strengths = np.add.reduceat(self._strengths, edges[:-1]) / np.diff(edges)[:, None, None]

        painter.setRenderHint(QPainter.Antialiasing, False)
        self._draw_cells(painter, strengths, widths[0], line)
        painter.setPen(QPen(self.ink(0.3), 1))
        for x in frame.left() + widths[0] * np.arange(1, n_features):
            painter.drawLine(QLineF(x, frame.top(), x, frame.bottom()))
        painter.drawRect(frame)

        is_selected = np.add.reduceat(np.isin(self._rows, self.selected), edges[:-1]) > 0
        changes = np.flatnonzero(np.diff(is_selected, prepend=False, append=False))
        painter.setPen(QPen(self.palette().color(QPalette.Highlight), 2))
        for top, bottom in frame.top() + changes.reshape(-1, 2) * line:
            painter.drawRect(QRectF(frame.left(), top, width, bottom - top))

        painter.setRenderHint(QPainter.Antialiasing)
        self._draw_row_labels(painter, frame, line)
        below = QRectF(frame.left(), frame.bottom(), width, foot)
        self.write_names(painter, below, self._names, widths)
        self._draw_legend(painter, frame.left(), area.top() + 3)

    def _draw_cells(self, painter: QPainter, strengths: Array, width: float, height: float) -> None:
        """Fill cells of this size from `strengths`, which has shape (lines, features, 3).

        Side 0 fills a cell's left half, 1 its right half, and 2 all of it. Large cells also get
        the flip's size in words.
        """
        shades = [[self.tint(color, level / 50) for level in range(51)] for color in COLORS]
        for line, feature, side in zip(*np.nonzero(strengths), strict=True):
            offset, share = (0, 1) if side == 2 else (side / 2, 0.5)
            left = self._frame.left() + (feature + offset) * width
            box = QRectF(left, self._frame.top() + line * height, share * width, height)
            painter.fillRect(box, shades[side][max(3, round(strengths[line, feature, side] * 50))])
            if height >= 13 and width >= 56:
                size = self._overview.size(line, feature, side % 2)
                if self.text_width(size) < box.width():
                    self.write(painter, box, size, small=True)

    def _draw_row_labels(self, painter: QPainter, frame: QRectF, line: float) -> None:
        """Name each row left of `frame`, or write a scale if `line` pixels are too few for text."""
        count = len(self._rows)
        if line >= 13:
            labels = [(index + 0.5, self._title(row)) for index, row in enumerate(self._rows)]
        else:
            labels = [(index, f"{index:.0f}") for index in np.linspace(0, count, 5).round()]
            pivot = QPointF(frame.left() - MARGIN + 8, frame.center().y())
            self.write_turned(painter, pivot, 90, QRectF(-120, -9, 240, 18), "Doubtful rows")
        for index, text in labels:
            y = frame.top() + index / count * frame.height()
            box = QRectF(frame.left() - MARGIN, y - 8, MARGIN - 6, 16)
            self.write(painter, box, text, Qt.AlignRight, 0.8, small=True)

    def _draw_legend(self, painter: QPainter, x: float, y: float) -> None:
        """Draw the key to the colours that are in use, on one line that starts at (x, y)."""
        plan = self._overview.result.plan
        # Each entry has the words before its swatches, their colour and strengths, and words after.
        entries: list[tuple[str, QColor, Iterable[float], str]] = []
        if plan.sized:
            far = "far, or by one unit" if plan.ranges else "far"
            shades = np.linspace(1, FAINTEST, 5)
            entries.append(("Flips if lower: near", COLORS[0], shades, far))
            entries.append(("if higher: near", COLORS[1], shades, "far"))
        if self._overview.is_listed.any():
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
        """Return the index in `_rows` that is drawn at height `y`. It may be out of range."""
        return int(np.floor((y - self._frame.top()) / self._frame.height() * len(self._rows)))

    def rows_in(self, area: QRectF) -> Array:
        """Return the rows of the data whose lines or labels the area touches."""
        if not self._frame.adjusted(-MARGIN, 0, 0, 0).intersects(area):
            return self._rows[:0]
        return self._rows[max(self._index(area.top()), 0) : self._index(area.bottom()) + 1]

    def tip_at(self, point: QPointF) -> str:
        """Return the tooltip for the half of a cell at this point, or "" outside the map."""
        if not self._frame.adjusted(0, 0, -0.01, -0.01).contains(point):
            return ""
        half = int((point.x() - self._frame.left()) / self._frame.width() * 2 * len(self._names))
        row = self._index(point.y())
        return f"{self._title(self._rows[row])} · {self._overview.describe(row, *divmod(half, 2))}"
