"""What a click or a drag in a figure selects, and how that is sent on."""

from typing import Any

import numpy as np
from AnyQt.QtCore import Qt
from Orange.data import Table
from Orange.widgets.utils.annotated_data import lazy_annotated_table
from orangewidget.utils.signals import LazyValue

from ...core.util.arrays import Array


def with_picked(selected: Array, picked: Array, modifiers: Any) -> Array:
    """Ctrl toggles, and Shift adds."""
    if modifiers & Qt.ControlModifier:
        return np.setxor1d(selected, picked)
    return np.union1d(selected, picked) if modifiers & Qt.ShiftModifier else np.sort(picked)


def selection_outputs(table: Table, rows: Array) -> dict[str, Any]:
    selected = LazyValue[Table](lambda: table[rows], length=len(rows), domain=table.domain)
    return {"selected": selected if len(rows) else None, "data": lazy_annotated_table(table, rows)}
