"""Converts scikit-learn's trees, forests and boosting into the neutral form."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from ...core.model.cutoffs import Cutoffs
from ...core.model.decision import Bounds, Highest
from ...core.model.engine import Engine
from ...core.model.matrices import dense
from ...core.util.arrays import Array
from ..common.composed import with_link_of
from ..common.decomposed_model import DecomposedModel, Reader, unchanged
from ..common.limits import ROUNDING
from ..common.links import Logistic
from ..common.neutral_tree import Tree, branches, one_score
from ..common.recognition import is_exactly, may_compile
from .engine import TreeEngine, averaging
from .split_tests import LEFT, RIGHT, asking, codes_in, is_among

_SINGLE = ("DecisionTreeClassifier", "ExtraTreeClassifier")
_FORESTS = ("RandomForestClassifier", "ExtraTreesClassifier")
_SINGLE_REGRESSORS = ("DecisionTreeRegressor", "ExtraTreeRegressor")
_FOREST_REGRESSORS = ("RandomForestRegressor", "ExtraTreesRegressor")


def _tree(estimator: Any, value: Array) -> Tree:
    tree = estimator.tree_
    sides = branches(tree.children_left, tree.children_right, tree.missing_go_to_left)
    return Tree(tree.feature, tree.threshold, *sides, value)


def _is_bag_of(model: Any, name: str, kinds: Sequence[str]) -> bool:
    return is_exactly(model, "sklearn.ensemble", name) and all(
        is_exactly(member, "sklearn.tree", *kinds) for member in model.estimators_
    )


def _members(model: Any) -> list[Tree]:
    """With their own values; none if they predict several targets."""
    members = getattr(model, "estimators_", [model])
    if any(member.n_outputs_ != 1 for member in members):
        return []
    trees = [_tree(member, member.tree_.value[:, 0]) for member in members]
    for index, subset in enumerate(getattr(model, "estimators_features_", ())):
        own = trees[index].column
        trees[index] = trees[index]._replace(column=np.where(own < 0, -1, subset[own.clip(0)]))
    return trees


def _forest(model: Any) -> DecomposedModel | None:
    trees = _members(model)
    if not trees or not all(tree.value.shape[1] == len(model.classes_) > 1 for tree in trees):
        return None
    return averaging(trees)


def _gradient_boosting(model: Any) -> TreeEngine | None:
    if model.init not in (None, "zero"):
        return None
    n_scores = model.estimators_.shape[1]
    trees = [
        _tree(tree, one_score(score, n_scores, model.learning_rate * tree.tree_.value.ravel()))
        for (_, score), tree in np.ndenumerate(model.estimators_)
    ]
    offset = model._raw_predict_init(np.zeros((1, model.n_features_in_), np.float32))
    return TreeEngine(trees, offset)


def _histogram_tree(predictor: Any, order: Array, score: int, n_scores: int) -> Tree:
    nodes, tests = predictor.nodes, {}
    column = np.where(nodes["is_leaf"], -1, order[nodes["feature_idx"]])
    for node in np.flatnonzero(nodes["is_categorical"] & (column >= 0)).tolist():
        codes = codes_in(predictor.raw_left_cat_bitsets[nodes["bitset_idx"][node]])
        lost = LEFT if nodes["missing_go_to_left"][node] else RIGHT
        tests[node] = is_among(column[node], codes, LEFT, missing=lost)
    sides = branches(nodes["left"], nodes["right"], nodes["missing_go_to_left"])
    value = one_score(score, n_scores, nodes["value"])
    return asking(Tree(column, nodes["num_threshold"], *sides, value), tests)


def _histogram_order(model: Any) -> Array:
    """Its encoder puts the categories first."""
    if model.is_categorical_ is None:
        return np.arange(model.n_features_in_)
    return np.argsort(~model.is_categorical_, kind="stable")


def _histogram_boosting(model: Any) -> TreeEngine:
    trees = [
        _histogram_tree(predictor, _histogram_order(model), score, len(stage))
        for stage in model._predictors
        for score, predictor in enumerate(stage)
    ]
    return TreeEngine(trees, model._baseline_prediction, np.float64)


def _encoded(encoder: Any, order: Array, data: Any) -> Array:
    return dense(encoder.transform(data))[:, np.argsort(order)]


def _histogram_reader(model: Any) -> Reader | None:
    if getattr(model, "is_categorical_", None) is None:
        return None
    read = partial(_encoded, model._preprocessor, _histogram_order(model))
    return Reader(read, np.flatnonzero(model.is_categorical_).tolist())


def _ada_boost(model: Any) -> DecomposedModel | None:
    """SAMME: each tree gives its weight to the class that it predicts."""
    members, n_classes = model.estimators_, len(model.classes_)
    if getattr(model, "algorithm", "") == "SAMME.R" or n_classes < 2:
        return None
    if not all(is_exactly(tree, "sklearn.tree", *_SINGLE) for tree in members):
        return None
    votes = np.array([[-1.0], [1.0]]) if n_classes == 2 else np.eye(n_classes)
    trees = [
        _tree(tree, weight * votes[tree.tree_.value[:, 0].argmax(axis=1)])
        for tree, weight in zip(members, model.estimator_weights_, strict=False)
    ]
    slope = n_classes / (n_classes - 1) / model.estimator_weights_.sum()
    margins = partial(_scaled, slope, 0 if n_classes == 2 else -1 / (n_classes - 1))
    link = Logistic(slope / (n_classes - 1))
    return TreeEngine(trees, np.zeros(votes.shape[1])).decomposed(link, margins)


def _scaled(slope: float, offset: float, scores: Bounds) -> Bounds:
    return Bounds(
        slope * scores.lower + offset - ROUNDING, slope * scores.upper + offset + ROUNDING
    )


def classifier(estimator: Any) -> DecomposedModel | None:
    if not may_compile("trees"):
        return None
    if (
        is_exactly(estimator, "sklearn.tree", *_SINGLE)
        or is_exactly(estimator, "sklearn.ensemble", *_FORESTS)
        or _is_bag_of(estimator, "BaggingClassifier", _SINGLE)
    ):
        return _forest(estimator)
    if is_exactly(estimator, "sklearn.ensemble", "AdaBoostClassifier"):
        return _ada_boost(estimator)
    if is_exactly(estimator, "sklearn.ensemble", "GradientBoostingClassifier"):
        engine = _gradient_boosting(estimator)
    elif is_exactly(estimator, "sklearn.ensemble", "HistGradientBoostingClassifier"):
        engine = _histogram_boosting(estimator)
    else:
        return None
    if engine is None or len(estimator.classes_) < 2:
        return None
    decomposed = engine.decomposed(Logistic() if estimator.loss == "log_loss" else None, unchanged)
    return replace(decomposed, reader=_histogram_reader(estimator))


def _mean(model: Any) -> Engine | None:
    trees = _members(model)
    shares = [tree._replace(value=tree.value / len(trees)) for tree in trees]
    return TreeEngine(shares, np.zeros(1)) if trees else None


def regressor(estimator: Any) -> DecomposedModel | None:
    if not may_compile("trees"):
        return None
    if (
        is_exactly(estimator, "sklearn.tree", *_SINGLE_REGRESSORS)
        or is_exactly(estimator, "sklearn.ensemble", *_FOREST_REGRESSORS)
        or _is_bag_of(estimator, "BaggingRegressor", _SINGLE_REGRESSORS)
    ):
        return DecomposedModel.of_number(_mean(estimator))
    if is_exactly(estimator, "sklearn.ensemble", "GradientBoostingRegressor"):
        return DecomposedModel.of_number(_gradient_boosting(estimator))
    if is_exactly(estimator, "sklearn.ensemble", "HistGradientBoostingRegressor"):
        engine = with_link_of(estimator._loss, _histogram_boosting(estimator))
        return DecomposedModel.of_number(engine, _histogram_reader(estimator))
    return None


def median_regressor(estimator: Any, cutoffs: Cutoffs) -> DecomposedModel | None:
    """AdaBoost predicts its trees' weighted median, which is no sum.

    But the median's band is the one that is nearest, in sum, to the trees' bands.
    """
    if not (
        may_compile("trees")
        and is_exactly(estimator, "sklearn.ensemble", "AdaBoostRegressor")
        and all(is_exactly(t, "sklearn.tree", *_SINGLE_REGRESSORS) for t in estimator.estimators_)
    ):
        return None
    bands = np.arange(len(cutoffs) + 1)
    trees = [
        _tree(tree, -weight * np.abs(np.digitize(tree.tree_.value[:, 0], cutoffs) - bands))
        for tree, weight in zip(estimator.estimators_, estimator.estimator_weights_, strict=False)
    ]
    return DecomposedModel(TreeEngine(trees, np.zeros(len(bands))), Highest())
