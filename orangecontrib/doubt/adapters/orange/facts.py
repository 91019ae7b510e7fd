"""Gathers what an audit needs to know of an Orange model and its Table.

`audit` and the Doubt Audit widget call `facts_of`, and give the `Facts` to core/audit.
"""

from functools import partial

import numpy as np
import pandas as pd
from Orange.base import Model
from Orange.data import Table, Variable

from ...core.audit.bins import Attribute
from ...core.audit.facts import Facts, checked_weights, model_attributes
from ...core.audit.labels import check_labels
from ...core.explain.explained_result import ExplainedResult
from ...core.model.sample import Sample
from ...core.util.arrays import Array
from ...core.util.errors import DoubtError
from .copies import count_seen
from .recognition import threshold_of
from .targets import actual_classes


def _read(data: Table, variable: Variable) -> Sample:
    """Return a column as numbers. Text is coded as sorted categories, with "" as missing."""
    values = data.get_column(variable)
    if variable.is_primitive():
        return Sample(values.astype(float), variable.values if variable.is_discrete else None)
    codes, texts = pd.factorize(pd.Series(values).mask(values == ""), sort=True)
    return Sample(np.where(codes < 0, np.nan, codes), texts.tolist())


def attributes_of(result: ExplainedResult) -> dict[str, Attribute]:
    """Return by name all that an audit may group rows by: the model's columns, and the data's.

    Each `Attribute` reads its values only when asked. One for a date also knows how to print them.
    """
    data, attributes = result.models.first.data, model_attributes(result)
    for variable in (*data.domain.attributes, *data.domain.metas):
        name = variable.name
        if variable.is_time:
            attributes[name] = Attribute(name, partial(_read, data, variable), variable.str_val)
        elif name not in attributes:
            attributes[name] = Attribute(name, partial(_read, data, variable))
    return attributes


def _threshold_words(model: Model) -> str:
    """Return the model's decision threshold in words, or "" if it has none."""
    if (threshold := threshold_of(model)) is None:
        return ""
    # Orange's threshold is for the second class. Name the class that needs the lower probability.
    name = model.domain.class_var.values[1 if threshold <= 0.5 else 0]
    return f"“{name}” from a probability of {100 * min(threshold, 1 - threshold):.3g}%"


def _check_classes(result: ExplainedResult, actual: Array) -> None:
    """Refuse data whose classes only partly match those that the model was trained on.

    `actual` is each judged row's class index, or -1 if the row is unlabelled.
    """
    adapter, labelled = result.models.first, actual >= 0
    if adapter.cutoffs or not labelled.any():
        return
    check_labels(
        [adapter.class_name(code) for code in actual[labelled].tolist()],
        [adapter.class_name(code) for code in result.prediction[labelled].tolist()],
        adapter.model.domain.class_var.values,
        "Rename the data's classes to match, in the file or with Edit Domain.",
    )


def _weights(data: Table, rows: Array) -> Array | None:
    """Return the weights of these rows, or None if the data has no weights."""
    if not data.has_weights():
        return None
    if data.W.size > len(data):
        raise DoubtError("The data has more than one weight column. Keep only one in the file.")
    return checked_weights(data.W.astype(float).ravel()[rows])


def facts_of(result: ExplainedResult, model_name: str = "") -> Facts:
    """Return the result with what its data and model add: true classes, weights and names."""
    adapter = result.models.first
    model, data = adapter.model, adapter.data
    training = getattr(model, "original_data", None)
    actual = actual_classes(data, adapter.cutoffs)[result.rows]
    _check_classes(result, actual)
    return Facts(
        result,
        attributes_of(result),
        labelled=actual >= 0,
        wrong=(actual >= 0) & (actual != result.prediction),
        model_name=model_name or str(getattr(model, "name", "") or type(model).__name__),
        data_name="" if data.name == Table.name else str(data.name),
        target_name=adapter.target_name,
        rule=_threshold_words(model),
        seen=None if result.models.scheme or training is None else count_seen(training, data),
        weights=_weights(data, result.rows),
    )
