"""The editable cost matrix."""

from collections.abc import Sequence

import numpy as np
from AnyQt.QtCore import Qt
from AnyQt.QtCore import pyqtSignal as Signal
from AnyQt.QtWidgets import QHeaderView, QTableWidget, QTableWidgetItem

from ...core.util.arrays import Array
from .fields import tooltip, typed_number

#: The costs that the user has set, by the names of the actual and the predicted class.
Stored = dict[tuple[str, str], float]


def cost_matrix(classes: Sequence[str], stored: Stored) -> Array:
    """Any error costs 1 until the user says otherwise."""
    return np.array([[stored.get((a, p), float(a != p)) for p in classes] for a in classes])


class CostTable(QTableWidget):
    edited = Signal(object)

    def __init__(self) -> None:
        super().__init__()
        self._classes: Sequence[str] = ()
        self._stored: Stored = {}
        self.setEditTriggers(QTableWidget.AllEditTriggers)
        self.verticalHeader().setMaximumWidth(90)
        self.verticalHeader().setDefaultSectionSize(self.fontMetrics().height() + 8)
        self.horizontalHeader().setMinimumSectionSize(48)
        self.horizontalHeader().setSectionResizeMode(QHeaderView.Stretch)
        for header in (self.horizontalHeader(), self.verticalHeader()):
            header.setTextElideMode(Qt.ElideRight)
        self.itemChanged.connect(self._edit)
        self.display((), {})

    def display(self, classes: Sequence[str], stored: Stored) -> None:
        self._classes, self._stored = classes, stored
        self.blockSignals(True)
        self.setRowCount(len(classes))
        self.setColumnCount(len(classes))
        self.setHorizontalHeaderLabels(classes)
        self.setVerticalHeaderLabels(classes)
        for (row, column), cost in np.ndenumerate(
            cost_matrix(classes, stored).reshape(len(classes), len(classes))
        ):
            item = QTableWidgetItem(f"{cost:.10g}")
            item.setTextAlignment(Qt.AlignCenter)
            item.setToolTip(tooltip(f"It is {classes[row]}; the model says {classes[column]}."))
            self.setItem(row, column, item)
        self.blockSignals(False)
        rows = min(max(len(classes), 2), 4) + 1
        self.setFixedHeight(
            rows * self.verticalHeader().defaultSectionSize() + 6 + 16 * (len(classes) > 3)
        )

    def _edit(self, item: QTableWidgetItem) -> None:
        key = self._classes[item.row()], self._classes[item.column()]
        cost = typed_number(item.text())
        if cost is not None and np.isfinite(cost):
            self._stored = self._stored | {key: cost}
            self.edited.emit(self._stored)
        # Shows the number as it was understood, or puts the old one back.
        self.blockSignals(True)
        item.setText(f"{cost_matrix(key, self._stored)[0, 1]:.10g}")
        self.blockSignals(False)
