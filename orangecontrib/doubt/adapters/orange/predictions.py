"""Lets Orange's Predictions widget show a model that gives classes for a numeric target.

The widget hides its error column for such a model, but still computes it for its output and
its report, and fails: it takes each row's number for the index of a class. It asks models
about the rows without their target, so nothing that a model could answer avoids this.

The widget is therefore patched. The patch applies only to models that have a true
`predicts_bands` attribute, as a Hesitant Model with cut-offs does.
"""

import sys
from functools import cache
from typing import Any


def leave_out_the_error_column() -> None:
    """Patch the Predictions widget, if this program has loaded it."""
    module = sys.modules.get("Orange.widgets.evaluate.owpredictions")
    if module is not None and hasattr(module.OWPredictions, "_add_error_out_columns"):
        _patch(module.OWPredictions, module.PredictionsModel)


def _has_no_errors(widget: Any, slot: Any) -> bool:
    """Tell whether this slot's model gives bands while the widget's data has a numeric target."""
    return getattr(slot.predictor, "predicts_bands", False) and not widget.is_discrete_class


@cache
def _patch(widget_class: Any, table_class: Any) -> None:
    """Wrap three methods, so that such a model's errors are left out of the output and the table.

    `widget_class` is the Predictions widget, and `table_class` its Qt table model. The cache makes
    sure that they are patched only once.
    """
    add_output_column = widget_class._add_error_out_columns
    update_table, read_cell = widget_class._update_predictions_model, table_class.data

    def add_output_column_if_it_applies(widget: Any, slot: Any, *columns: Any) -> None:
        if not _has_no_errors(widget, slot):
            add_output_column(widget, slot, *columns)

    def update_table_and_mark_columns(widget: Any) -> None:
        update_table(widget)
        if (table := widget.predictionsview.model()) is not None:
            # The table has a column of predictions and then one of errors for each model.
            table.blank_columns = {
                2 * index + 1
                for index, slot in enumerate(widget._non_errored_predictors())
                if _has_no_errors(widget, slot)
            }

    def read_cell_unless_blank(table: Any, index: Any, *role: Any, **named_role: Any) -> Any:
        if index.column() in getattr(table, "blank_columns", ()):
            return None
        return read_cell(table, index, *role, **named_role)

    widget_class._add_error_out_columns = add_output_column_if_it_applies
    widget_class._update_predictions_model = update_table_and_mark_columns
    table_class.data = read_cell_unless_blank
