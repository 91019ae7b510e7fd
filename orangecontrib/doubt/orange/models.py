"""Recognises Orange's models: what they read, and which engine serves them."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from Orange.base import Model, SklModel
from Orange.classification.calibration import CalibratedClassifier, ThresholdClassifier
from Orange.classification.naive_bayes import NaiveBayesModel
from Orange.data import Variable
from Orange.ensembles.stack import StackedModel
from Orange.tree import MappedDiscreteNode, NumericNode, TreeModel

from ..core.basics import Array
from ..core.engine import Engine
from ..engines import engine_for, is_patched
from ..engines.bayes import TableBayes
from ..engines.common import may_compile
from ..engines.trees import Tree, averaging

_CALLING = ("__call__", "data_to_model_domain", "backmap_value", "get_backmappers")
_PREDICTING = ("predict", "predict_storage", "get_values")
_LEAF = (-1, 0, 0, 0, 0)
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
    elif _acts_as(model, TreeModel) and may_compile(large):
        engine = averaging([_neutral_tree(model)], np.float64)
    return (engine, labels) if engine else None


def _neutral_tree(model: TreeModel) -> Tree:
    """Orange's tree as a binary one. A missing value, or an empty branch, ends at its node."""
    # Each row is (column, threshold, left, right, missing), and takes the counts of a node.
    rows: list[float] = [*_LEAF]
    counts = [model.root.value]
    waiting = [(model.root, 0)] if model.root.children else []
    while waiting:
        node, at = waiting.pop()
        leaf, targets = len(counts), []
        counts.append(node.value)
        for child in node.children:
            if child is not None and child.children:
                waiting.append((child, len(counts)))
            targets.append(len(counts))
            counts.append((node if child is None else child).value)
        rows += _LEAF * (len(targets) + 1)
        if isinstance(node, MappedDiscreteNode):
            targets = [targets[branch] for branch in node.mapping]
        edge = node.threshold if isinstance(node, NumericNode) else 0
        for target in targets[:-2]:  # a split of many ways becomes a chain
            rows[5 * at : 5 * at + 5] = node.attr_idx, edge, target, len(counts), leaf
            at, edge = len(counts), edge + 1
            rows += _LEAF
            counts.append(node.value)
        rows[5 * at : 5 * at + 5] = node.attr_idx, edge, targets[-2:][0], targets[-1], leaf

    table = np.array(rows, dtype=float).reshape(-1, 5)
    values = np.concatenate(counts).reshape(len(table), -1)
    column, _, left, right, missing = table.T.astype(int)
    with np.errstate(invalid="ignore"):
        return Tree(column, table[:, 1], left, right, missing, values / values.sum(1)[:, None])
