"""Curves on Orange's themed axes, with a line that the user can drag."""

from html import escape
from typing import NamedTuple

import numpy as np
import pyqtgraph as pg
from AnyQt.QtCore import QEvent, Qt
from AnyQt.QtCore import pyqtSignal as Signal
from AnyQt.QtGui import QColor, QPalette
from AnyQt.QtWidgets import QSizePolicy
from Orange.widgets.visualize.utils.plotutils import PlotWidget

from ...core.util.arrays import Array
from .paper import PrintsOnWhite

STYLES = (Qt.SolidLine, Qt.DashLine, Qt.DotLine)


class Curve(NamedTuple):
    name: str
    x: Array
    y: Array
    color: QColor
    #: An index into STYLES.
    style: int = 0
    width: float = 2


class CurvePlot(PrintsOnWhite, PlotWidget):
    #: The index of the stop nearest to the line: while it moves, and when it is let go.
    dragged = Signal(int)
    dropped = Signal()

    def __init__(self) -> None:
        super().__init__(enableMenu=False)
        self.setMinimumSize(380, 200)
        self.setMouseEnabled(False, False)
        self.setAntialiasing(True)
        item = self.getPlotItem()
        item.hideButtons()
        item.setContentsMargins(6, 12, 6, 6)
        for side in ("left", "bottom"):
            item.getAxis(side).enableAutoSIPrefix(False)
            item.getAxis(side).setStyle(maxTickLevel=1, maxTextLevel=1, tickLength=4)
        # Beside the plot, where it can hide no curve.
        self.legend = pg.LegendItem(verSpacing=-4, frame=False)
        self.legend.setSizePolicy(*[QSizePolicy.Fixed] * 2)
        item.layout.addItem(self.legend, 2, 3, Qt.AlignTop)
        self.line = pg.InfiniteLine(movable=True, label="", labelOpts={"position": 0.97})
        self.line.setCursor(Qt.SizeHorCursor)
        self.line.sigDragged.connect(self._drag)
        self.line.sigPositionChangeFinished.connect(self.dropped)
        self._stops: Array = np.empty(0)
        self._restyle()

    def _restyle(self) -> None:
        ink = self.palette().color(QPalette.Text)
        self.line.setPen(pg.mkPen(ink, width=1.5))
        self.line.setHoverPen(pg.mkPen(self.palette().color(QPalette.Highlight), width=3))
        self.line.label.setColor(ink)
        self.legend.setLabelTextColor(ink)
        for _, label in self.legend.items:
            label.setText(label.text, color=ink)

    def changeEvent(self, event: QEvent) -> None:
        super().changeEvent(event)
        if event.type() == QEvent.PaletteChange and "line" in vars(self):
            self._restyle()

    def reset(self, x_title: str = "", y_title: str = "") -> None:
        item = self.getPlotItem()
        item.clear()
        self.legend.clear()
        item.setLabel("bottom", escape(x_title))
        item.setLabel("left", escape(y_title))
        item.enableAutoRange()

    def add_curve(self, curve: Curve) -> None:
        pen = pg.mkPen(curve.color, width=curve.width, style=STYLES[curve.style])
        item = pg.PlotCurveItem(curve.x, curve.y, pen=pen, connect="finite", antialias=True)
        self.getPlotItem().addItem(item)
        if name := curve.name:
            self.legend.addItem(item, escape(name if len(name) < 28 else name[:26] + "…"))
            self.legend.items[-1][0].setAcceptedMouseButtons(Qt.NoButton)

    def say(self, message: str) -> None:
        """In place of the curves, once the line is there."""
        text = pg.TextItem(message, self.palette().color(QPalette.Text), anchor=(0.5, 0.5))
        text.setPos(self._stops.mean(), 50)
        self.getPlotItem().addItem(text)
        self.setRange(xRange=(self._stops.min(), self._stops.max()), yRange=(0, 100))

    def add_line(self, stops: Array) -> None:
        self._stops = stops
        self.line.setBounds((stops.min(), stops.max()))
        self.getPlotItem().addItem(self.line)

    def place_line(self, index: int, label: str) -> None:
        if index < len(self._stops):
            self.line.setValue(self._stops[index])
            # The label turns inwards near an edge.
            inverted = self.getPlotItem().getViewBox().xInverted()
            self.line.label.anchors = [(0, 0.5), (1, 0.5)][:: -1 if inverted else 1]
            self.line.label.setFormat(label)
            self.line.label.updatePosition()

    def _drag(self) -> None:
        self.dragged.emit(int(np.abs(self._stops - self.line.value()).argmin()))
