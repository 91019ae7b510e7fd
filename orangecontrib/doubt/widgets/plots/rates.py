"""An audit's chart: a line for each set of rows, with its rates, intervals and counts."""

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
HEAD, LINE, GAP, INDENT = 38, 21, 8, 12
#: The most of the width that labels may take, beside one measure and beside more.
LABEL_SHARES = 0.55, 0.22
WRAPPED = int(Qt.AlignLeft) | int(Qt.TextWordWrap)


class _Panel(NamedTuple):
    """The place of one measure."""

    measure: Measure
    left: float
    right: float
    #: Where the words beside its axis end.
    end: float

    def x(self, share: float) -> float:
        return self.left + share / self.measure.top * (self.right - self.left)


class RatesFigure(Figure):
    """What it picks and selects are not rows, but positions among the chart's lines."""

    chart: Chart

    def __init__(self) -> None:
        super().__init__()
        self.setMinimumSize(560, 120)
        self._boxes: list[QRectF] = []

    def display(self, chart: Chart) -> None:
        self.chart, self._boxes = chart, []
        self.say("")
        self._fit_height()

    def say(self, message: str) -> None:
        super().say(message)
        if message:
            self.setMinimumHeight(120)

    def resizeEvent(self, event: object) -> None:
        super().resizeEvent(event)
        if not self.message:
            self._fit_height()

    def _remark_height(self, remark: str, width: float) -> float:
        metrics = QFontMetricsF(self.text_font(small=True))
        return metrics.boundingRect(QRectF(0, 0, width, 0), WRAPPED, remark).height() * bool(remark)

    def _fit_height(self) -> None:
        """It lies in a scroll area, and is saved whole."""
        width = self.viewport().width() - 20 - INDENT
        heights = (
            LINE * (len(section.lines) + 1) + self._remark_height(section.remark, width) + GAP
            for section in self.chart.sections
        )
        self.setMinimumHeight(int(HEAD + sum(heights)) + 10)

    def _panels(self, area: QRectF) -> tuple[float, list[_Panel]]:
        """The labels' width, and what lies beside them."""
        lines, count = self.chart.lines, len(self.chart.measures)
        metrics = QFontMetricsF(self.text_font())
        longest = max((metrics.horizontalAdvance(line.label) for line in lines), default=0)
        labels = min(longest + INDENT + 16, area.width() * LABEL_SHARES[count > 1])
        width, panels = (area.width() - labels) / count, []
        for index, measure in enumerate(self.chart.measures):
            texts = (line.words(line.rates[index]) for line in lines)
            words = min(54 + max(map(self.text_width, texts), default=0), width * 0.62)
            left = area.left() + labels + index * width
            panels.append(_Panel(measure, left + 10, left + width - words - 6, left + width))
        return labels, panels

    def draw(self, painter: QPainter, area: QRectF) -> None:
        labels, panels = self._panels(area)
        for panel in panels if self.chart.lines else ():
            self._draw_head(painter, panel, area.top())
        self._boxes, y = [], area.top() + HEAD * bool(self.chart.lines)
        for section in self.chart.sections:
            box = QRectF(area.left(), y, area.width(), LINE)
            self.write(painter, box, section.heading, Qt.AlignLeft, bold=True)
            for line in section.lines:
                box = box.translated(0, LINE)
                self._draw_line(painter, box, line, labels, panels)
                self._boxes.append(box)
            height = self._remark_height(section.remark, area.width() - INDENT)
            painter.setFont(self.text_font(small=True))
            painter.setPen(self.ink(0.75))
            remark = QRectF(area.left() + INDENT, box.bottom(), area.width() - INDENT, height)
            painter.drawText(remark, WRAPPED, section.remark)
            y = remark.bottom() + GAP

    def _draw_head(self, painter: QPainter, panel: _Panel, top: float) -> None:
        box = QRectF(panel.left - 8, top, panel.end - panel.left, 18)
        self.write(painter, box, panel.measure.name, Qt.AlignLeft, bold=True)
        for share in np.linspace(0, panel.measure.top, 3 if panel.right - panel.left > 90 else 2):
            box = QRectF(panel.x(share) - 25, top + 19, 50, 16)
            self.write(painter, box, f"{100 * share:.3g}%", strength=0.75, small=True)

    def _draw_line(
        self, painter: QPainter, box: QRectF, line: Line, labels: float, panels: list[_Panel]
    ) -> None:
        if len(self._boxes) in self.selected:
            painter.fillRect(box, self.tint(self.palette().color(QPalette.Highlight), 0.25))
        label = QRectF(box.left() + INDENT, box.top(), labels - INDENT - 4, LINE)
        self.write(painter, label, line.label, Qt.AlignLeft)
        for rate, panel in zip(line.rates, panels, strict=True):
            self._draw_rate(painter, panel, rate, box)
            figure = QRectF(panel.right + 4, box.top(), 44, LINE)
            text = str(rate).replace("under ", "<").replace("over ", ">")
            self.write(painter, figure, text, Qt.AlignRight)
            words = QRectF(figure.right() + 6, box.top(), panel.end - figure.right() - 2, LINE)
            self.write(painter, words, line.words(rate), Qt.AlignLeft, 0.75, small=True)

    def _draw_rate(self, painter: QPainter, panel: _Panel, rate: Rate, box: QRectF) -> None:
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
        return np.flatnonzero([box.intersects(area) for box in self._boxes])

    def tip_at(self, point: QPointF) -> str:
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
