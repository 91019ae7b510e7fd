"""Collects the `Facts` that an audit needs, for a scikit-learn estimator or a function.

`auditing.py` calls this with an analysis and, if the user has them, the rows' true labels.
"""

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
    """Return the name of a function, or of the class of a model's final estimator."""
    while isinstance(model, Pipeline):
        model = model[-1]
    name = getattr(model, "__name__", type(model).__name__)
    return "unnamed function" if name == "<lambda>" else name


def _are_wrong(prediction: Array, actual: Array, result: ExplainedResult) -> Array:
    """Return a mask of the predictions that differ from the true labels, or from their bands.

    It refuses labels that do not match the classes of the model behind `result`.
    """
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
    """Return the analysis with the model's name, the rows' attributes, and which rows are wrong.

    `target` has a label for each row of the data, or None where that is unknown. Without it, the
    labels that were given to `validate` are used, if any.
    """
    adapter = result.models.first
    name = adapter.target_name or str(getattr(target, "name", None) or "")
    target = result.models.target if target is None else target
    actual = np.full(len(adapter), None) if target is None else np.asarray(target, dtype=object)
    if actual.shape != (len(adapter),):
        raise DoubtError(f"Give the target as one label for each of the {len(adapter)} rows.")
    actual = actual[result.rows]
    labelled, wrong = ~pd.isna(actual), np.zeros(len(result), bool)
    wrong[labelled] = _are_wrong(result.prediction[labelled], actual[labelled], result)
    attributes = model_attributes(result)
    attributes.pop(name, None)  # A frame may hold the target beside the features.
    return Facts(result, attributes, labelled, wrong, _name_of(adapter.model), target_name=name)
