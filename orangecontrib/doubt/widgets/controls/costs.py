"""Doubt Score's editable matrix of what each kind of error costs."""

from collections.abc import Sequence
from itertools import product

import numpy as np
from AnyQt.QtCore import QSignalBlocker, Qt
from AnyQt.QtCore import pyqtSignal as Signal
from AnyQt.QtWidgets import QHeaderView, QTableWidget, QTableWidgetItem

from ...core.util.arrays import Array
from .fields import tooltip, typed_number

#: The costs that the user has set, by the names of the actual and the predicted class.
StoredCosts = dict[tuple[str, str], float]


def _cost(stored: StoredCosts, actual: str, predicted: str) -> float:
    """Return the stored cost. Without one, an error costs 1 and a right answer nothing."""
    return stored.get((actual, predicted), float(actual != predicted))


def cost_matrix(classes: Sequence[str], stored: StoredCosts) -> Array:
    """Return the costs with shape (actual classes, predicted classes)."""
    return np.array([[_cost(stored, a, p) for p in classes] for a in classes])


class CostTable(QTableWidget):
    """A table of costs, with a row for each actual class and a column for each predicted one."""

    #: It carries all of the stored costs, after the user changed one.
    edited = Signal(object)

    def __init__(self) -> None:
        super().__init__()
        self.setEditTriggers(QTableWidget.AllEditTriggers)
        self.verticalHeader().setMaximumWidth(90)
        self.verticalHeader().setDefaultSectionSize(self.fontMetrics().height() + 8)
        self.horizontalHeader().setMinimumSectionSize(48)
        self.horizontalHeader().setSectionResizeMode(QHeaderView.Stretch)
        for header in (self.horizontalHeader(), self.verticalHeader()):
            header.setTextElideMode(Qt.ElideRight)
        self.itemChanged.connect(self._edit)
        self.display((), {})

    def display(self, classes: Sequence[str], stored: StoredCosts) -> None:
        """Show the costs for these classes, and be as tall as two to four rows and the header."""
        self._classes, self._stored = classes, stored
        with QSignalBlocker(self):
            self.setRowCount(len(classes))
            self.setColumnCount(len(classes))
            self.setHorizontalHeaderLabels(classes)
            self.setVerticalHeaderLabels(classes)
            for (row, actual), (column, predicted) in product(enumerate(classes), repeat=2):
                item = QTableWidgetItem(f"{_cost(stored, actual, predicted):.10g}")
                item.setTextAlignment(Qt.AlignCenter)
                item.setToolTip(tooltip(f"It is {actual}; the model says {predicted}."))
                self.setItem(row, column, item)
        lines = min(max(len(classes), 2), 4) + 1
        scroll_bar = 16 if len(classes) > 3 else 0
        self.setFixedHeight(lines * self.verticalHeader().defaultSectionSize() + 6 + scroll_bar)

    def _edit(self, item: QTableWidgetItem) -> None:
        """Store and emit a typed cost, and show it as understood. A bad one gets the old back."""
        key = self._classes[item.row()], self._classes[item.column()]
        cost = typed_number(item.text())
        if cost is not None and np.isfinite(cost):
            self._stored = self._stored | {key: cost}
            self.edited.emit(self._stored)
        with QSignalBlocker(self):
            item.setText(f"{_cost(self._stored, *key):.10g}")
