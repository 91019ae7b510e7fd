"""Paints one chart of an audit, for the Doubt Audit widget.

The chart is a dot plot laid out as a table. Each *line* is a set of rows, with its label on the
left. Each *panel* is the column of one measure, in which a line has a rate, an interval and counts.
"""

from typing import NamedTuple

import numpy as np
from AnyQt.QtCore import QLineF, QPointF, QRectF, Qt
from AnyQt.QtGui import QColor, QFontMetricsF, QPainter, QPalette, QPen

from ...core.audit.charts import Chart, Line, Measure
from ...core.audit.rates import Rate
from ...core.util.arrays import Array
from ...core.util.words import percent
from .figure import Figure, mix

BLUE = QColor(43, 131, 214)
#: These are the heights of the header, a line and the gap after a section, and the labels' indent.
HEAD, LINE, GAP, INDENT = 38, 21, 8, 12
#: Labels take at most this share of the width: beside one measure, and beside several.
LABEL_SHARES = 0.55, 0.22
WRAPPED = int(Qt.AlignLeft) | int(Qt.TextWordWrap)


class _Panel(NamedTuple):
    """The column of one measure, whose axis runs from the x coordinate `left` to `right`."""

    measure: Measure
    left: float
    right: float
    #: The x coordinate at which the words beside its axis end.
    end: float

    def x(self, share: float) -> float:
        """Return the x coordinate of a share on the axis."""
        return self.left + share / self.measure.top * (self.right - self.left)


class RatesFigure(Figure):
    """Shows a `Chart`. What it picks and selects are not rows, but indices of the chart's lines."""

    chart: Chart

    def __init__(self) -> None:
        super().__init__()
        self.setMinimumSize(560, 120)
        #: These are the rectangles of the lines, as they were last painted.
        self._boxes: list[QRectF] = []

    def display(self, chart: Chart) -> None:
        """Show this chart, in place of any message."""
        self.chart, self._boxes = chart, []
        self.say("")
        self._fit_height()

    def say(self, message: str) -> None:
        """Show a message in place of the chart, or the chart again if the message is empty."""
        super().say(message)
        if message:
            self.setMinimumHeight(120)

    def resizeEvent(self, event: object) -> None:
        super().resizeEvent(event)
        if not self.message:
            self._fit_height()

    def _remark_height(self, remark: str, width: float) -> float:
        """Return the height of a remark that is wrapped to this width, or 0 if it is empty."""
        metrics = QFontMetricsF(self.text_font(small=True))
        box = metrics.boundingRect(QRectF(0, 0, width, 0), WRAPPED, remark)
        return box.height() if remark else 0

    def _fit_height(self) -> None:
        """Be as tall as the whole chart, so that the scroll area and a saved image hold it all."""
        width = self.viewport().width() - 20 - INDENT
        heights = (
            LINE * (len(section.lines) + 1) + self._remark_height(section.remark, width) + GAP
            for section in self.chart.sections
        )
        self.setMinimumHeight(int(HEAD + sum(heights)) + 10)

    def _panels(self, area: QRectF) -> tuple[float, list[_Panel]]:
        """Divide the area's width. Return that of the labels, and a panel for each measure."""
        lines, count = self.chart.lines, len(self.chart.measures)
        metrics = QFontMetricsF(self.text_font())
        longest = max((metrics.horizontalAdvance(line.label) for line in lines), default=0)
        label_width = min(longest + INDENT + 16, area.width() * LABEL_SHARES[count > 1])
        width, panels = (area.width() - label_width) / count, []
        for index, measure in enumerate(self.chart.measures):
            texts = (line.words(line.rates[index]) for line in lines)
            words_width = min(54 + max(map(self.text_width, texts), default=0), width * 0.62)
            left = area.left() + label_width + index * width
            panels.append(_Panel(measure, left + 10, left + width - words_width - 6, left + width))
        return label_width, panels

    def draw(self, painter: QPainter, area: QRectF) -> None:
        """Paint the header, and then each section: its heading, its lines and its remark."""
        label_width, panels = self._panels(area)
        self._boxes, y = [], area.top()
        if self.chart.lines:
            for panel in panels:
                self._draw_head(painter, panel, y)
            y += HEAD
        for section in self.chart.sections:
            box = QRectF(area.left(), y, area.width(), LINE)
            self.write(painter, box, section.heading, Qt.AlignLeft, bold=True)
            for line in section.lines:
                box = box.translated(0, LINE)
                self._draw_line(painter, box, line, label_width, panels)
                self._boxes.append(box)
            height = self._remark_height(section.remark, area.width() - INDENT)
            painter.setFont(self.text_font(small=True))
            painter.setPen(self.ink(0.75))
            remark = QRectF(area.left() + INDENT, box.bottom(), area.width() - INDENT, height)
            painter.drawText(remark, WRAPPED, section.remark)
            y = remark.bottom() + GAP

    def _draw_head(self, painter: QPainter, panel: _Panel, top: float) -> None:
        """Write the name of a panel's measure, and below it the percentages of its axis."""
        box = QRectF(panel.left - 8, top, panel.end - panel.left, 18)
        self.write(painter, box, panel.measure.name, Qt.AlignLeft, bold=True)
        for share, text in panel.measure.ticks(with_middle=panel.right - panel.left > 90).items():
            box = QRectF(panel.x(share) - 25, top + 19, 50, 16)
            self.write(painter, box, text, strength=0.75, small=True)

    def _draw_line(
        self, painter: QPainter, box: QRectF, line: Line, label_width: float, panels: list[_Panel]
    ) -> None:
        """Paint a line into `box`: its label, and in each panel its rate, percentage and counts."""
        if len(self._boxes) in self.selected:  # That is this line's index.
            painter.fillRect(box, self.tint(self.palette().color(QPalette.Highlight), 0.25))
        label = QRectF(box.left() + INDENT, box.top(), label_width - INDENT - 4, LINE)
        self.write(painter, label, line.label, Qt.AlignLeft)
        for rate, panel in zip(line.rates, panels, strict=True):
            self._draw_rate(painter, panel, rate, box)
            figure = QRectF(panel.right + 4, box.top(), 44, LINE)
            text = str(rate).replace("under ", "<").replace("over ", ">")
            self.write(painter, figure, text, Qt.AlignRight)
            words = QRectF(figure.right() + 6, box.top(), panel.end - figure.right() - 2, LINE)
            self.write(painter, words, line.words(rate), Qt.AlignLeft, 0.75, small=True)

    def _draw_rate(self, painter: QPainter, panel: _Panel, rate: Rate, box: QRectF) -> None:
        """Paint a rate as a dot on the bar of its interval, with the overall share dotted."""
        y = box.center().y()
        painter.setPen(QPen(self.ink(0.18), 1))
        painter.drawLine(QLineF(panel.left, y, panel.right, y))
        if not np.isnan(overall := panel.x(panel.measure.overall)):
            painter.setPen(QPen(self.ink(0.7), 1, Qt.DotLine))
            painter.drawLine(QLineF(overall, box.top(), overall, box.bottom()))
        if rate.is_known:
            low, high = map(panel.x, rate.interval)
            painter.fillRect(QRectF(low, y - 3, high - low, 6), self.tint(BLUE, 0.55))
            painter.setPen(Qt.NoPen)
            painter.setBrush(mix(BLUE, self.ink(), 0.35))
            painter.drawEllipse(QPointF(panel.x(rate.share), y), 4, 4)

    def rows_in(self, area: QRectF) -> Array:
        """Return the indices of the lines that the area touches."""
        return np.flatnonzero([box.intersects(area) for box in self._boxes])

    def tip_at(self, point: QPointF) -> str:
        """Return the tooltip of the line at this point: its label, rates and intervals."""
        for index in self.rows_in(QRectF(point.x(), point.y(), 0.01, 0.01)):
            line = self.chart.lines[index]
            rates = (
                f"{measure.name}: {rate} ({line.words(rate)}), "
                f"likely {' to '.join(map(percent, rate.interval))}"
                for measure, rate in zip(self.chart.measures, line.rates, strict=True)
                if rate.is_known
            )
            return "\n".join((line.label, *rates))
        return ""
