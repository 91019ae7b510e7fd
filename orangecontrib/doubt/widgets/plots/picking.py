"""Turns a click or a drag in a figure into a selection, and that into a widget's outputs."""

from typing import Any

import numpy as np
from AnyQt.QtCore import Qt
from Orange.data import Table
from Orange.widgets.utils.annotated_data import lazy_annotated_table
from orangewidget.utils.signals import LazyValue

from ...core.util.arrays import Array


def with_picked(selected: Array, picked: Array, modifiers: Any) -> Array:
    """Return the new selection: `picked` alone, or toggled with Ctrl, or added with Shift."""
    if modifiers & Qt.ControlModifier:
        return np.setxor1d(selected, picked)
    return np.union1d(selected, picked) if modifiers & Qt.ShiftModifier else np.sort(picked)


def selection_outputs(table: Table, rows: Array) -> dict[str, Any]:
    """Return the outputs `selected` (None if no rows are) and `data` (all rows, annotated).

    Both are lazy, so the table is copied only if another widget reads them.
    """
    selected = LazyValue[Table](lambda: table[rows], length=len(rows), domain=table.domain)
    return {"selected": selected if len(rows) else None, "data": lazy_annotated_table(table, rows)}
