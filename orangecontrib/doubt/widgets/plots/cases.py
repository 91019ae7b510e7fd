"""Doubt Plot's Cases view, which follows the paper's figure. `presenters/plot/cases.py` feeds it.

Each doubtful row (Case) gets a panel, each feature (Strip) a column in it, and each value that was
tried (Point) a marker of the class predicted there. A frame is a panel's rectangle without its
title. Where a method takes a `label`, that is the class of the unchanged row.

A flip is a change of the predicted class, and the joint move changes several features together.
"""

import itertools
import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from AnyQt.QtCore import QLineF, QPointF, QRectF, Qt
from AnyQt.QtGui import QColor, QFontMetricsF, QPainter, QPalette, QPen

from ...core.features.moves import SIGNS, signed
from ...core.features.plan import Plan
from ...core.util.arrays import Array
from ...presenters.plot.cases import Case, Point, Strip
from .figure import Figure
from .marks import Marks

PER_PAGE = 8
#: In pixels: a title's height, the axis's width, the gap between panels and a legend line's height.
TITLE, AXIS, GAP, LEGEND = 50, 70, 12, 24
#: The height of the rows for one unit more and less, above and below the steps.
UNIT_ROW = 18
#: A list of values is as wide as this many columns of steps.
LIST_WIDTH = 5


class Page(NamedTuple):
    """All that is needed to draw one page. `titles` and `remarks` have an entry for each case."""

    cases: Sequence[Case]
    titles: Sequence[str]
    #: A few words for the right end of each title, which may be empty.
    remarks: Sequence[str]
    target: str
    classes: Sequence[str]
    colors: Sequence[QColor]
    plan: Plan


def _columns(frame: QRectF, strips: Sequence[Strip]) -> list[QRectF]:
    """Divide the frame into a column for each strip, which is wider for a list of values."""
    edges = np.cumsum([0, *(LIST_WIDTH if strip.listed else 1 for strip in strips)])
    lefts = frame.left() + edges * frame.width() / edges[-1]
    return [QRectF(a, frame.top(), b - a, frame.height()) for a, b in itertools.pairwise(lefts)]


def _unit_y(frame: QRectF, sign: float) -> float:
    """Return the y of the row for one unit more (sign 1, at the top) or less (-1, the bottom)."""
    return frame.center().y() - sign * (frame.height() - UNIT_ROW) / 2


class CasesFigure(Figure):
    """Draws up to `PER_PAGE` panels in one or two rows, under a legend."""

    def __init__(self) -> None:
        super().__init__()
        self.cases: Sequence[Case] = ()
        self._frames: list[QRectF] = []

    def display(self, page: Page) -> None:
        self._page, self.cases, self._frames = page, page.cases, []
        self._strips = [strip for case in page.cases for strip in case.strips]
        self._has_units = any(strip.units for strip in self._strips)
        self._has_steps = any(strip.steps for strip in self._strips)
        #: The axis is in percents unless some feature has a nudge of its own size.
        self._in_percent = not any(move.nudge.has_own_size for move in page.plan.sized)
        self.say("")

    def _y(self, frame: QRectF, percent: float) -> float:
        """Return the y of a signed percent, from 0 at the middle to the limit near the top."""
        reach = frame.height() / 2 - 9 - UNIT_ROW * self._has_units
        return frame.center().y() - percent / self._page.plan.limit * reach

    def _centres(self, column: QRectF, strip: Strip) -> list[QPointF]:
        """Return where in the column each of `strip.points` is drawn, in their order."""
        x, line = column.center().x(), min(column.height() / max(len(strip.listed), 1), 24)
        top = column.center().y() - line * (len(strip.listed) - 1) / 2
        order = range(len(strip.listed))
        if strip.listed and not any(point.is_original for point in strip.listed):
            order = order[::-1]  # The fills of a missing value rise upwards, as steps do.
        return [
            *(QPointF(x, self._y(column, point.height)) for point in strip.steps),
            *(QPointF(x, _unit_y(column, point.height)) for point in strip.units),
            *(QPointF(column.left() + 12, top + index * line) for index in order),
        ]

    def draw(self, painter: QPainter, area: QRectF) -> None:
        """Lay the panels out in a grid, and paint each with its title and its features' names."""
        self._marks = Marks(painter, self, self._page.colors)
        left = area.left() + (AXIS if self._has_steps else GAP)
        area.setTop(area.top() + self._draw_legend(painter, area, left))
        count = len(self.cases)
        rows = 1 if count <= 4 else 2
        columns = math.ceil(count / rows)
        width = min((area.right() - left + GAP) / columns - GAP, 340)
        names = [[strip.name for strip in case.strips] for case in self.cases]
        box = QRectF(0, 0, width, 1)
        widths = [[column.width() for column in _columns(box, case.strips)] for case in self.cases]
        foot = min(max(map(self.names_height, names, widths)), area.height() / rows / 3.5)
        # If all panels have the same features, only the bottom row of panels names them.
        is_shared = (
            all(panel_names == names[0] for panel_names in names) and count == rows * columns
        )
        between = 6 if is_shared else foot
        height = (area.height() - foot - between * (rows - 1)) / rows - TITLE

        self._frames = []
        for index, case in enumerate(self.cases):
            row, column = divmod(index, columns)
            top = area.top() + TITLE + row * (TITLE + height + between)
            frame = QRectF(left + column * (width + GAP), top, width, height)
            self._frames.append(frame)
            self._draw_title(painter, frame, index)
            self._draw_panel(painter, frame, case, with_axis=self._has_steps and not column)
            if not is_shared or row == rows - 1:
                box = QRectF(frame.left(), frame.bottom(), width, foot)
                self.write_names(painter, box, names[index], widths[index])
        if self._has_steps:
            middle = (self._frames[0].top() + self._frames[-1].bottom()) / 2
            pivot = QPointF(area.left() + 7, middle)
            self.write_turned(painter, pivot, 90, QRectF(-200, -9, 400, 18), self._axis_title())

    def _axis_title(self) -> str:
        """Return the title of the vertical axis, which says what the percents are of."""
        if not self._in_percent:
            return "Change, up to the size beside each name"
        kinds = sorted({move.nudge.by for move in self._page.plan.sized}, reverse=True)
        return "Change" if kinds == ["value"] else f"Change, of the {' or the '.join(kinds)}"

    def _draw_title(self, painter: QPainter, frame: QRectF, index: int) -> None:
        """Write the title of case `index` above its frame, and two lines on what would flip it."""
        case, title, remark = self.cases[index], self._page.titles[index], self._page.remarks[index]
        head = QRectF(frame.left(), frame.top() - TITLE + 2, frame.width(), 17)
        self.write(painter, head, remark, Qt.AlignRight, small=True)
        title_box = head.adjusted(0, 0, -self.text_width(remark) - 2 if remark else 0, 0)
        name = self._page.classes[case.label]
        metrics = QFontMetricsF(self.text_font(bold=True))
        # The longest title that fits is used. The legend also names the target and the classes.
        joiners = (f" · {self._page.target}: ", ": predicted ", ": ")
        texts = (title + joiner + name for joiner in joiners)
        text = next((t for t in texts if metrics.horizontalAdvance(t) <= title_box.width()), title)
        self.write(painter, title_box, text, Qt.AlignLeft, bold=True)
        lines = self.two_lines(f"Would be {case.other} if {case.condition}", frame.width())
        if self.text_width(lines[1]) > frame.width():
            lines = self.two_lines(f"Flips if {case.condition}", frame.width())
        for line, words in enumerate(lines):
            box = head.translated(0, 16 + 13 * line)
            self.write(painter, box, words, Qt.AlignLeft, 0.75, small=True)

    def _draw_panel(self, painter: QPainter, frame: QRectF, case: Case, with_axis: bool) -> None:
        """Draw a case's grid lines, strips and border. `with_axis` adds the labels at its left."""
        is_selected, highlight = case.row in self.selected, self.palette().color(QPalette.Highlight)
        painter.fillRect(frame, self.tint(highlight, 0.08 if is_selected else 0))
        if self._has_steps:
            self._draw_axis(painter, frame, with_axis)
        steps_each_way = max(max(len(strip.steps) for strip in case.strips) // 2, 1)
        reach = abs(self._y(frame, self._page.plan.limit) - frame.center().y())
        pitch = min(reach / steps_each_way, 14)
        for strip, column in zip(case.strips, _columns(frame, case.strips), strict=True):
            if strip.listed:
                self._draw_list(painter, column, strip, case.label)
            else:
                self._draw_steps(column, strip, case.label, min(pitch, column.width() * 0.7))
        painter.setPen(QPen(highlight, 2) if is_selected else QPen(self.ink(0.3), 1))
        painter.setBrush(Qt.NoBrush)
        painter.drawRect(frame)

    def _draw_axis(self, painter: QPainter, frame: QRectF, with_words: bool) -> None:
        """Draw five grid lines and any rows for one unit. `with_words` labels them at the left."""
        limit, ticks = self._page.plan.limit, []
        for percent in np.linspace(-limit, limit, 5):
            y = self._y(frame, percent)
            painter.setPen(QPen(self.ink(0.1 if percent else 0.8), 1))
            painter.drawLine(QLineF(frame.left(), y, frame.right(), y))
            share = "max" if abs(percent) == limit else "half"
            size = f"{signed(percent)}%" if self._in_percent else signed(percent)[0] + share
            ticks.append((y, size if percent else "as it is"))
        for sign in SIGNS if self._has_units else ():
            y = _unit_y(frame, sign)
            band = QRectF(frame.left(), y - UNIT_ROW / 2, frame.width(), UNIT_ROW)
            painter.fillRect(band, self.ink(0.06))
            ticks.append((y, f"{signed(sign)} unit"))
        for y, text in ticks if with_words else ():
            box = QRectF(frame.left() - 57, y - 8, 52, 16)
            self.write(painter, box, text, Qt.AlignRight, 0.8, small=True)

    def _draw_steps(self, column: QRectF, strip: Strip, label: int, pitch: float) -> None:
        """Draw a numeric feature's markers, which are `pitch` pixels apart, and its signs.

        An amber band lies behind those whose class is not `label`. A tick marks the tipping point,
        and an arrow the feature's part in a joint move.
        """
        half, x = max(pitch * 0.75, 6), column.center().x()
        placed = list(zip(strip.points, self._centres(column, strip), strict=True))
        steps, units = placed[: len(strip.steps)], placed[len(strip.steps) :]
        # Neighbouring steps that flip share one band, and each unit has its own.
        for group in (steps, *([unit] for unit in units)):
            for flips, run in itertools.groupby(group, lambda pair: pair[0].label != label):
                if flips:
                    ys = [place.y() for _, place in run]
                    band = QRectF(x - half, ys[-1] - pitch / 2, 2 * half, ys[0] - ys[-1] + pitch)
                    self._marks.highlight(band)
        for point, place in placed:
            self._draw_point(point, place, label, pitch)
        if strip.tipping:
            self._marks.tick(QPointF(x, self._y(column, strip.tipping)), half + 4)
        if strip.joint:
            self._marks.arrow(x + half + 1, column.center().y(), self._y(column, strip.joint))

    def _draw_list(self, painter: QPainter, column: QRectF, strip: Strip, label: int) -> None:
        """Draw named categories or fills, with a band behind those whose class is not `label`.

        They get a grey ground, as the vertical axis does not hold for them.
        """
        painter.fillRect(column.adjusted(1, 0, -1, 0), self.ink(0.06))
        line = min(column.height() / len(strip.listed), 18)
        for point, place in zip(strip.listed, self._centres(column, strip), strict=True):
            box = QRectF(column.left() + 3, place.y() - line / 2, column.width() - 6, line)
            if point.label != label:
                self._marks.highlight(box)
            self._draw_point(point, place, label, min(line, 13))
            words = f"{point.value} (as it is)" if point.is_original else point.value
            if self.text_width(words) > box.width() - 24:
                words = point.value
            box.adjust(18, -3, 0, 3)
            self.write(painter, box, words, Qt.AlignLeft, small=True, bold=point.is_original)

    def _draw_point(self, point: Point, place: QPointF, label: int, pitch: float) -> None:
        """Draw a marker, which is larger and stronger if it flips or is the unchanged row."""
        strong = point.label != label or point.is_original
        self._marks.marker(place, point.label, pitch * (0.4 if strong else 0.3), strong)

    def _draw_legend(self, painter: QPainter, area: QRectF, left: float) -> float:
        """Draw the key to the symbols from `left` at the top of `area`, and return its height."""
        strips, classes = self._strips, self._page.classes
        labels = sorted({point.label for strip in strips for point in strip.points})
        # Each entry has its words, and a class's index or the name of another symbol.
        entries: list[tuple[str, int | str]] = [(classes[label], label) for label in labels]
        entries.append(("prediction changes", "band"))
        if any(strip.tipping for strip in strips):
            entries.append(("tipping point", "tick"))
        if any(strip.joint for strip in strips):
            entries.append(("part of the joint move", "arrow"))
        x, y = left, area.top() + LEGEND / 2
        target = f"{self._page.target}:"
        width = min(self.text_width(target), 170)
        self.write(painter, QRectF(x, y - 9, width, 18), target, Qt.AlignLeft, small=True)
        x += width + 8
        for text, symbol in entries:
            width = min(self.text_width(text), 170)
            if x + width + 20 > area.right():
                x, y = left, y + LEGEND - 6
            centre = QPointF(x + 7, y)
            if symbol == "band":
                self._marks.highlight(QRectF(x, y - 6, 14, 12))
            elif symbol == "tick":
                self._marks.tick(centre, 7)
            elif isinstance(symbol, str):
                self._marks.arrow(x + 7, y + 6, y - 6)
            else:
                self._marks.marker(centre, symbol, 4.5, True)
            self.write(painter, QRectF(x + 19, y - 9, width, 18), text, Qt.AlignLeft, small=True)
            x += width + 36
        return y + LEGEND / 2 - area.top()

    def _cases_in(self, area: QRectF) -> list[tuple[Case, QRectF]]:
        """Return each case whose panel or title the area touches, with its frame."""
        pairs = zip(self.cases, self._frames, strict=False)
        return [(c, box) for c, box in pairs if area.intersects(box.adjusted(0, -TITLE, 0, 0))]

    def rows_in(self, area: QRectF) -> Array:
        """Return the rows of the data whose panels the area touches."""
        return np.array([case.row for case, _ in self._cases_in(area)], int)

    def tip_at(self, point: QPointF) -> str:
        """Return the explanation over a title, or else the tooltip of the nearest marker."""
        for case, frame in self._cases_in(QRectF(point.x(), point.y(), 0.01, 0.01)):
            if point.y() < frame.top():
                return case.explanation
            for strip, column in zip(case.strips, _columns(frame, case.strips), strict=True):
                if point.x() <= column.right():
                    gaps = [abs(place.y() - point.y()) for place in self._centres(column, strip)]
                    return strip.points[int(np.argmin(gaps))].tip
        return ""
