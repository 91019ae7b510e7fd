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
    def __init__(self) -> None:
        super().__init__()
        self.setFixedHeight(2 * self.fontMetrics().height() + 2)
        self.show_probabilities((), (), np.empty(0))

    def show_probabilities(
        self, classes: Sequence[str], colors: Sequence[QColor], shares: Array
    ) -> None:
        shares = np.nan_to_num(shares)
        texts = [f"{name}: {share:.0%}" for name, share in zip(classes, shares, strict=True)]
        self._display(texts, colors, shares, None)

    def show_number(
        self, colors: Sequence[QColor], number: float, cutoffs: Cutoffs, extent: Sequence[float]
    ) -> None:
        """The bar spans `extent`, and is widened where that would hide a band or the number."""
        low, high = min(*extent, number, cutoffs[0]), max(*extent, number, cutoffs[-1])
        margin = (high - low) / 20 or 1
        edges = np.array([low - margin, *cutoffs, high + margin])
        width = np.ptp(edges)
        self._display(
            band_names(cutoffs), colors, np.diff(edges) / width, (number - edges[0]) / width
        )

    def _display(
        self, texts: Sequence[str], colors: Sequence[QColor], shares: Array, mark: float | None
    ) -> None:
        self._parts, self._mark = list(zip(texts, colors, shares, strict=True)), mark
        self.setToolTip(tooltip("\n".join(texts)))
        self.update()

    def text(self) -> str:
        return "; ".join(text for text, _, _ in self._parts)

    def paintEvent(self, _: Any) -> None:
        painter, line = QPainter(self), self.fontMetrics().height()
        left = x = 0.0
        for text, color, share in self._parts:
            painter.fillRect(QRectF(left, 3, share * self.width(), line - 7), color)
            left += share * self.width()
            painter.fillRect(QRectF(x, line + line / 2 - 5, 10, 10), color)
            width = self.fontMetrics().horizontalAdvance(text) + 18
            painter.drawText(QRectF(x + 15, line, width, line), int(Qt.AlignVCenter), text)
            x += width + 15
        if self._mark is not None:
            painter.setPen(QPen(self.palette().color(QPalette.Text), 3))
            painter.drawLine(
                QLineF(self._mark * self.width(), 0, self._mark * self.width(), line - 2)
            )
