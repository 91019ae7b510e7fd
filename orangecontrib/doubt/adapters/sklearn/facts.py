"""What an audit needs to know of an estimator or a function, and of its labels."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.pipeline import Pipeline

from ...core.audit.facts import Facts, model_attributes
from ...core.audit.labels import check_labels
from ...core.explain.explained_result import ExplainedResult
from ...core.util.arrays import Array
from ...core.util.errors import DoubtError


def _name_of(model: Any) -> str:
    while isinstance(model, Pipeline):
        model = model[-1]
    name = getattr(model, "__name__", type(model).__name__)
    return "unnamed function" if name == "<lambda>" else name


def _wrong(result: ExplainedResult, actual: Array, labelled: Array) -> Array:
    """(labelled rows)"""
    actual, prediction = actual[labelled], result.prediction[labelled]
    if cutoffs := result.plan.cutoffs:
        try:
            return np.digitize(actual.astype(float), cutoffs) != prediction
        except (TypeError, ValueError) as error:
            raise DoubtError("The model predicts numbers, so give numbers as target.") from error
    # A function does not declare its classes, so those that it gave have to stand for them.
    classes, declared = pd.unique(result.prediction).tolist(), result.models.classes
    if declared is not None and set(classes) <= set(declared.tolist()):
        classes = declared.tolist()
    cure = "Give the labels as the model does, and None where one is unknown."
    check_labels(actual.tolist(), prediction.tolist(), classes, cure)
    return actual != prediction.astype(object)


def facts_of(result: ExplainedResult, target: Any) -> Facts:
    """`target` may be None."""
    adapter = result.models.first
    name = adapter.target_name or str(getattr(target, "name", None) or "")
    target = result.models.target if target is None else target
    actual = np.full(len(adapter), None) if target is None else np.asarray(target, dtype=object)
    if actual.shape != (len(adapter),):
        raise DoubtError(f"Give the target as one label for each of the {len(adapter)} rows.")
    actual = actual[result.rows]
    labelled, wrong = ~pd.isna(actual), np.zeros(len(result), bool)
    wrong[labelled] = _wrong(result, actual, labelled)
    attributes = model_attributes(result)
    attributes.pop(name, None)  # a frame may hold the target beside the features
    return Facts(result, attributes, labelled, wrong, _name_of(adapter.model), target_name=name)
