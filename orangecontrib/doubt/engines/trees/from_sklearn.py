"""Converts scikit-learn's trees, forests and boosting into the neutral form."""

from typing import Any

import numpy as np

from ...core.aliases import Array
from ..recognition import is_exactly, may_compile
from ..scorer import Scorer, logit
from .engine import TreeEngine, averaging
from .neutral import Tree, branches, one_score

_SINGLE = ("DecisionTreeClassifier", "ExtraTreeClassifier")
_FORESTS = ("RandomForestClassifier", "ExtraTreesClassifier")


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
    return TreeEngine(trees, np.zeros(votes.shape[1])).scorer(None)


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
    return engine.scorer(logit if estimator.loss == "log_loss" else None)
