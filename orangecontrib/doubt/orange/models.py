"""Recognises Orange's models: what they read, and which engine serves them."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from Orange.base import Model, SklModel
from Orange.classification.calibration import CalibratedClassifier, ThresholdClassifier
from Orange.classification.naive_bayes import NaiveBayesModel
from Orange.data import Variable
from Orange.ensembles.stack import StackedModel
from Orange.tree import NumericNode, TreeModel

from ..core.aliases import Array
from ..core.search.engine import Engine
from ..engines import engine_for, is_patched
from ..engines.bayes import TableBayes
from ..engines.common import may_compile
from ..engines.trees.engine import Tree, averaging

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


def engine_of(model: Model, large: bool) -> tuple[Engine, Array] | None:
    """The model's engine, and the class index for each of the engine's classes."""
    labels = np.arange(len(model.domain.class_var.values))
    engine: Engine | None = None
    if (threshold := threshold_of(model)) is not None:
        while threshold_of(model) is not None:  # they all pass the same probabilities on
            model = model.base_model
        found = engine_of(model, large)
        return found if found and len(found[1]) == 2 and found[0].set_threshold(threshold) else None
    if (estimator := estimator_of(model)) is not None:
        if engine := engine_for(estimator, large):
            labels = estimator.classes_.astype(int)
    elif len(labels) < 2:
        return None
    elif _acts_as(model, NaiveBayesModel) and model.log_cont_prob is not None:
        engine = TableBayes(model.class_prob, model.log_cont_prob)
    elif _acts_as(model, TreeModel) and may_compile("trees", large):
        engine = averaging([_neutral_tree(model)], np.float64)
    return (engine, labels) if engine else None


def _neutral_tree(model: TreeModel) -> Tree:
    """Orange's compiled tree as a binary one, with a node for each word of its code.

    A leaf is (0, index); a split is (kind, index, column, a jump for each branch).
    The index word becomes the leaf for a missing value or an empty branch, and the
    jump words become the chain of nodes that a split of many ways needs.
    """
    code, attributes = model._code, model.domain.attributes
    ways = [len(variable.values) if variable.is_discrete else 2 for variable in attributes]
    words, starts = code.tolist(), [0]
    for _ in range(len(model._values) - 1):
        at = starts[-1]
        starts.append(at + 3 + ways[words[at + 2]] if words[at] else at + 2)
    nodes = np.array(starts)
    value = np.zeros((len(code), model._values.shape[1]))
    with np.errstate(invalid="ignore"):
        value[nodes] = value[nodes + 1] = model._values / model._values.sum(axis=1)[:, None]

    splits = nodes[code[nodes] != 0]
    links = np.maximum(np.array(ways, int)[code[splits + 2]] - 1, 1)
    split = np.repeat(splits, links)
    branch = np.arange(len(split)) - np.repeat(np.cumsum(links) - links, links)
    jump, last = split + 3 + branch, split + 2 + np.array(ways, int)[code[split + 2]]
    sides = np.array([code[jump], np.where(jump + 1 < last, jump + 1, code[last])])
    numeric = code[split] == model.NODE_TYPES.index(NumericNode)

    place = np.where(branch, jump, split)
    column, left, right, missing = np.full((4, len(code)), -1)
    threshold = np.zeros(len(code))
    column[place], missing[place] = code[split + 2], split + 1
    left[place], right[place] = np.where(sides < 0, split + 1, sides)
    threshold[place] = np.where(numeric, model._thresholds[code[split + 1]], branch)
    return Tree(column, threshold, left, right, missing, value)
