"""The line plot of Doubt Score and Rand Elimination, on Orange's themed axes."""

from html import escape
from typing import Any

import numpy as np
import pyqtgraph as pg
from AnyQt.QtCore import QEvent, Qt
from AnyQt.QtCore import pyqtSignal as Signal
from AnyQt.QtGui import QColor, QPalette
from AnyQt.QtWidgets import QSizePolicy
from Orange.widgets.visualize.utils.plotutils import PlotWidget

from ...core.util.arrays import Array
from .paper import PrintsOnWhite


class CurvePlot(PrintsOnWhite, PlotWidget):
    """Curves with a vertical line, which the user drags to choose one of a list of x values.

    Those values are called stops.
    """

    #: While the line is dragged, this carries the index of the nearest stop.
    dragged = Signal(int)
    #: This is emitted when the line is let go.
    dropped = Signal()

    def __init__(self) -> None:
        super().__init__(enableMenu=False)
        self.setMinimumSize(380, 200)
        self.setMouseEnabled(False, False)
        self.setAntialiasing(True)
        item = self.plotItem
        item.hideButtons()
        item.setContentsMargins(6, 12, 6, 6)
        for side in ("left", "bottom"):
            item.getAxis(side).enableAutoSIPrefix(False)
            item.getAxis(side).setStyle(maxTickLevel=1, maxTextLevel=1, tickLength=4)
        # The legend is beside the plot, where it can hide no curve.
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
        """Give the line and the legend the palette's colours, which pyqtgraph does not follow."""
        ink = self.palette().color(QPalette.Text)
        self.line.setPen(pg.mkPen(ink, width=1.5))
        self.line.setHoverPen(pg.mkPen(self.palette().color(QPalette.Highlight), width=3))
        self.line.label.setColor(ink)
        self.legend.setLabelTextColor(ink)
        for _, label in self.legend.items:
            label.setText(label.text, color=ink)

    def changeEvent(self, event: QEvent) -> None:
        """Follow a change of palette. Qt also calls this before the line has been made."""
        super().changeEvent(event)
        if event.type() == QEvent.PaletteChange and "line" in vars(self):
            self._restyle()

    def reset(self, x_title: str = "", y_title: str = "") -> None:
        """Remove all curves and the line, and set the axes' titles."""
        self.plotItem.clear()
        self.legend.clear()
        self.setLabel("bottom", escape(x_title))
        self.setLabel("left", escape(y_title))
        self.enableAutoRange()

    def add_curve(self, x: Array, y: Array, color: QColor, name: str = "", **pen: Any) -> None:
        """Draw a curve with gaps at NaN. `pen` may set `width` and `style`.

        It is listed in the legend if it has a name.
        """
        item = pg.PlotCurveItem(x, y, pen=pg.mkPen(color, **pen), connect="finite", antialias=True)
        self.addItem(item)
        if name:
            self.legend.addItem(item, escape(name if len(name) < 28 else name[:26] + "…"))
            self.legend.items[-1][0].setAcceptedMouseButtons(Qt.NoButton)  # A click would hide it.

    def say(self, message: str) -> None:
        """Write a message in the middle of an empty plot. `add_line` must have been called."""
        text = pg.TextItem(message, self.palette().color(QPalette.Text), anchor=(0.5, 0.5))
        text.setPos(self._stops.mean(), 50)
        self.addItem(text)
        self.setRange(xRange=(self._stops.min(), self._stops.max()), yRange=(0, 100))

    def add_line(self, stops: Array) -> None:
        """Add the draggable line, which stays within the range of these x values."""
        self._stops = stops
        self.line.setBounds((stops.min(), stops.max()))
        self.addItem(self.line)

    def place_line(self, index: int, label: str) -> None:
        """Move the line to the stop at `index`, if there is one, and write `label` beside it."""
        if index < len(self._stops):
            self.line.setValue(self._stops[index])
            # The label turns inwards near an edge.
            inverted = self.getViewBox().xInverted()
            anchors = [(0, 0.5), (1, 0.5)]
            self.line.label.anchors = anchors[::-1] if inverted else anchors
            self.line.label.setFormat(label)
            self.line.label.updatePosition()

    def _drag(self) -> None:
        """Emit the index of the stop that is nearest to the line."""
        self.dragged.emit(int(np.abs(self._stops - self.line.value()).argmin()))
