"""What If's bar: the classes' probabilities, or the predicted number among its cut-offs."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from AnyQt.QtCore import QLineF, QRectF, Qt
from AnyQt.QtGui import QColor, QPainter, QPalette, QPen
from AnyQt.QtWidgets import QWidget

from ...core.model.cutoffs import Cutoffs, band_names
from ...core.util.arrays import Array
from .fields import tooltip


class AnswerBar(QWidget):
    """A bar of coloured segments, one for each class, with their key on the line below."""

    def __init__(self) -> None:
        super().__init__()
        self.setFixedHeight(2 * self.fontMetrics().height() + 2)
        self.show_probabilities((), (), ())

    def show_probabilities(
        self, classes: Sequence[str], colors: Sequence[QColor], shares: Any
    ) -> None:
        """Show a segment for each class, as wide as its probability in `shares`."""
        shares = np.nan_to_num(shares)
        texts = [f"{name}: {share:.0%}" for name, share in zip(classes, shares, strict=True)]
        self._display(texts, colors, shares, None)

    def show_number(
        self, colors: Sequence[QColor], number: float, cutoffs: Cutoffs, extent: Sequence[float]
    ) -> None:
        """Show the bands between a regression's cut-offs, with a mark at the predicted number.

        The bar spans `extent`, and is widened where that would hide a band or the number.
        """
        low, high = min(*extent, number, cutoffs[0]), max(*extent, number, cutoffs[-1])
        margin = (high - low) / 20 or 1
        edges = np.array([low - margin, *cutoffs, high + margin])
        width = np.ptp(edges)
        mark = (number - edges[0]) / width
        self._display(band_names(cutoffs), colors, np.diff(edges) / width, mark)

    def _display(
        self, texts: Sequence[str], colors: Sequence[QColor], shares: Array, mark: float | None
    ) -> None:
        """Repaint with these segments. `shares` and `mark` are fractions of the bar's width."""
        self._segments, self._mark = list(zip(texts, colors, shares, strict=True)), mark
        self.setToolTip(tooltip("\n".join(texts)))
        self.update()

    def text(self) -> str:
        """Return the key as one line, such as "bad: 40%; good: 60%"."""
        return "; ".join(text for text, _, _ in self._segments)

    def paintEvent(self, _: Any) -> None:
        """Draw the segments with their key, and a mark at the predicted number if there is one."""
        painter, line = QPainter(self), self.fontMetrics().height()
        bar_x = key_x = 0.0
        for text, color, share in self._segments:
            painter.fillRect(QRectF(bar_x, 3, share * self.width(), line - 7), color)
            bar_x += share * self.width()
            painter.fillRect(QRectF(key_x, 1.5 * line - 5, 10, 10), color)
            width = self.fontMetrics().horizontalAdvance(text) + 18
            painter.drawText(QRectF(key_x + 15, line, width, line), int(Qt.AlignVCenter), text)
            key_x += width + 15
        if self._mark is not None:
            x = self._mark * self.width()
            painter.setPen(QPen(self.palette().color(QPalette.Text), 3))
            painter.drawLine(QLineF(x, 0, x, line - 2))
