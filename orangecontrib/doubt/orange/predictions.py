"""Lets Orange's Predictions widget take classes for rows whose target is a number.

The widget hides its error column for such a model, but still computes it for its output and
its report, and fails: it takes each row's number for the index of a class. It asks models
about the rows without their target, so nothing that a model could answer avoids this.
"""

import sys
from functools import cache
from typing import Any


def leave_out_the_error_column() -> None:
    module = sys.modules.get("Orange.widgets.evaluate.owpredictions")
    if module is not None and hasattr(module.OWPredictions, "_add_error_out_columns"):
        _mend(module.OWPredictions, module.PredictionsModel)


@cache
def _mend(widget: Any, table: Any) -> None:
    add_columns, read_cell = widget._add_error_out_columns, table.data

    def add_columns_that_apply(self: Any, slot: Any, *columns: Any) -> None:
        if self.is_discrete_class or not slot.predictor.domain.has_discrete_class:
            add_columns(self, slot, *columns)

    def cell_or_blank(self: Any, *where: Any, **role: Any) -> Any:
        try:
            return read_cell(self, *where, **role)
        except IndexError:
            return None

    widget._add_error_out_columns, table.data = add_columns_that_apply, cell_or_blank
