"""Recognises Orange's models: what they read, and which engine serves them."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from Orange.base import Model, SklModel
from Orange.classification.calibration import CalibratedClassifier, ThresholdClassifier
from Orange.classification.naive_bayes import NaiveBayesModel
from Orange.data import Variable
from Orange.ensembles.stack import StackedModel
from Orange.tree import TreeModel

from ..core.aliases import Array
from ..core.cutoffs import Cutoffs
from ..engines.bayes import TableBayes
from ..engines.families import scorer_for
from ..engines.recognition import is_patched, may_compile
from ..engines.scorer import Scorer
from ..engines.trees import from_orange
from .targets import classes_of

_CALLING = ("__call__", "data_to_model_domain", "backmap_value", "get_backmappers")
_PREDICTING = ("predict", "predict_storage", "get_values")
_WRAPPERS = (ThresholdClassifier, CalibratedClassifier)


def _inherits(model: Model, base: type, methods: Sequence[str]) -> bool:
    return (
        isinstance(model, base)
        and not is_patched(model, tuple(methods))
        and all(getattr(type(model), m, None) is getattr(base, m, None) for m in methods)
    )


def _acts_as(model: Model, base: type) -> bool:
    return _inherits(model, base, _CALLING + _PREDICTING)


def takes_converted(model: Model) -> bool:
    """Whether the model may be given data that is already in its own domain."""
    if any(_acts_as(model, wrapper) for wrapper in _WRAPPERS):
        return takes_converted(model.base_model)
    return _inherits(model, Model, _CALLING) or type(model).__name__ == "CatGBModel"


def variables_read(model: Model) -> list[Variable]:
    if any(_acts_as(model, wrapper) for wrapper in _WRAPPERS):
        return variables_read(model.base_model)
    if _acts_as(model, StackedModel):
        return [variable for member in model.models for variable in variables_read(member)]
    return list((model.domain if takes_converted(model) else model.original_domain).attributes)


def estimator_of(model: Model) -> Any | None:
    """The scikit-learn estimator whose labels are the model's, if there is one."""
    return model.skl_model if _acts_as(model, SklModel) else None


def is_repeatable(model: Model) -> bool:
    """Whether its answer is known to depend on its converted input alone."""
    if any(_acts_as(model, wrapper) for wrapper in _WRAPPERS):
        return is_repeatable(model.base_model)
    library = type(estimator_of(model)).__module__.split(".")[0]
    return (
        (library in ("sklearn", "xgboost") and "Dummy" not in type(model.skl_model).__name__)
        or _acts_as(model, TreeModel)
        or _acts_as(model, NaiveBayesModel)
    )


def threshold_of(model: Model) -> float | None:
    return model.threshold if _acts_as(model, ThresholdClassifier) else None


def scorer_of(model: Model, cutoffs: Cutoffs, large: bool) -> tuple[Scorer, Array] | None:
    """The model's engine and decision, and the class index for each of that one's classes."""
    labels = np.arange(len(classes_of(model.domain, cutoffs)))
    scorer: Scorer | None = None
    if (threshold := threshold_of(model)) is not None:
        while threshold_of(model) is not None:  # they all pass the same probabilities on
            model = model.base_model
        inner = scorer_of(model, cutoffs, large)
        scorer = inner[0].with_threshold(threshold) if inner and len(inner[1]) == 2 else None
    elif (estimator := estimator_of(model)) is not None:
        if (scorer := scorer_for(estimator, cutoffs, large)) and not cutoffs:
            labels = estimator.classes_.astype(int)
    elif len(labels) < 2:
        return None
    elif _acts_as(model, NaiveBayesModel) and model.log_cont_prob is not None:
        scorer = TableBayes(model.class_prob, model.log_cont_prob).scorer()
    elif _acts_as(model, TreeModel) and may_compile("trees", large):
        scorer = from_orange.scorer(model, cutoffs)
    return (scorer, labels) if scorer else None
