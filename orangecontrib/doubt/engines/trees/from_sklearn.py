"""Converts scikit-learn's trees, forests and boosting into the neutral form."""

from functools import partial
from typing import Any

import numpy as np

from ...core.aliases import Array
from ...core.cutoffs import Cutoffs
from ...core.decision import Bounds, Highest
from ...core.search.engine import Engine
from ..composed import with_link_of
from ..limits import ROUNDING
from ..links import Logistic
from ..recognition import is_exactly, may_compile
from ..scorer import Scorer, unchanged
from .engine import TreeEngine, averaging
from .neutral import Tree, branches, one_score

_SINGLE = ("DecisionTreeClassifier", "ExtraTreeClassifier")
_FORESTS = ("RandomForestClassifier", "ExtraTreesClassifier")
_SINGLE_REGRESSORS = ("DecisionTreeRegressor", "ExtraTreeRegressor")
_FOREST_REGRESSORS = ("RandomForestRegressor", "ExtraTreesRegressor")


def _tree(estimator: Any, value: Array) -> Tree:
    tree = estimator.tree_
    sides = branches(tree.children_left, tree.children_right, tree.missing_go_to_left)
    return Tree(tree.feature, tree.threshold, *sides, value)


def _forest(members: list[Any]) -> Scorer | None:
    if any(tree.n_outputs_ != 1 or tree.n_classes_ < 2 for tree in members):
        return None
    return averaging([_tree(tree, tree.tree_.value[:, 0]) for tree in members])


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


def _histogram_boosting(model: Any) -> TreeEngine | None:
    if model.is_categorical_ is not None:
        return None
    trees = [
        Tree(
            np.where(nodes["is_leaf"], -1, nodes["feature_idx"]),
            nodes["num_threshold"],
            *branches(nodes["left"], nodes["right"], nodes["missing_go_to_left"]),
            one_score(score, len(stage), nodes["value"]),
        )
        for stage in model._predictors
        for score, nodes in enumerate(predictor.nodes for predictor in stage)
    ]
    return TreeEngine(trees, model._baseline_prediction, np.float64)


def _ada_boost(model: Any) -> Scorer | None:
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
    return TreeEngine(trees, np.zeros(votes.shape[1])).scorer(link, margins)


def _scaled(slope: float, offset: float, scores: Bounds) -> Bounds:
    return Bounds(
        slope * scores.lower + offset - ROUNDING, slope * scores.upper + offset + ROUNDING
    )


def classifier(estimator: Any, large: bool) -> Scorer | None:
    if not may_compile("trees", large):
        return None
    if is_exactly(estimator, "sklearn.tree", *_SINGLE):
        return _forest([estimator])
    if is_exactly(estimator, "sklearn.ensemble", *_FORESTS):
        return _forest(estimator.estimators_)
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
    return engine.scorer(Logistic() if estimator.loss == "log_loss" else None, unchanged)


def _mean(members: list[Any]) -> Engine | None:
    if any(tree.n_outputs_ != 1 for tree in members):
        return None
    trees = [_tree(tree, tree.tree_.value[:, 0] / len(members)) for tree in members]
    return TreeEngine(trees, np.zeros(1))


def regressor(estimator: Any, large: bool) -> Scorer | None:
    if not may_compile("trees", large):
        return None
    if is_exactly(estimator, "sklearn.tree", *_SINGLE_REGRESSORS):
        return Scorer.of_number(_mean([estimator]))
    if is_exactly(estimator, "sklearn.ensemble", *_FOREST_REGRESSORS):
        return Scorer.of_number(_mean(estimator.estimators_))
    if is_exactly(estimator, "sklearn.ensemble", "GradientBoostingRegressor"):
        return Scorer.of_number(_gradient_boosting(estimator))
    if is_exactly(estimator, "sklearn.ensemble", "HistGradientBoostingRegressor"):
        engine = _histogram_boosting(estimator)
        return Scorer.of_number(engine and with_link_of(estimator._loss, engine))
    return None


def median_regressor(estimator: Any, cutoffs: Cutoffs, large: bool) -> Scorer | None:
    """AdaBoost predicts its trees' weighted median, which is no sum.

    But the median's band is the one that is nearest, in sum, to the trees' bands.
    """
    if not (
        may_compile("trees", large)
        and is_exactly(estimator, "sklearn.ensemble", "AdaBoostRegressor")
        and all(is_exactly(t, "sklearn.tree", *_SINGLE_REGRESSORS) for t in estimator.estimators_)
    ):
        return None
    bands = np.arange(len(cutoffs) + 1)
    trees = [
        _tree(tree, -weight * np.abs(np.digitize(tree.tree_.value[:, 0], cutoffs) - bands))
        for tree, weight in zip(estimator.estimators_, estimator.estimator_weights_, strict=False)
    ]
    return Scorer(TreeEngine(trees, np.zeros(len(bands))), Highest())
