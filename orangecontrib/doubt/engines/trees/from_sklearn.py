"""Converts the trees of scikit-learn and XGBoost into the neutral form."""

import json
from typing import Any

import numpy as np

from ...core.aliases import Array
from ..common import is_exactly, logit, may_compile
from .engine import Tree, TreeEngine, averaging

_SINGLE = ("DecisionTreeClassifier", "ExtraTreeClassifier")
_FORESTS = ("RandomForestClassifier", "ExtraTreesClassifier")
XGBOOST = ("XGBClassifier", "XGBRFClassifier")
_XGBOOST_FIELDS = {"cats", "gbtree_model_param", "iteration_indptr", "tree_info", "trees"}
_OBJECTIVES = ("binary:logistic", "multi:softprob", "multi:softmax")


def _only(score: int, n_scores: int, values: Array) -> Array:
    """Leaf values that add to one of the scores."""
    return np.outer(values, np.arange(n_scores) == score)


def _sides(left: Array, right: Array, missing_left: Array) -> tuple[Array, Array, Array]:
    return left, right, np.where(missing_left, left, right)


def _sklearn_tree(estimator: Any, value: Array) -> Tree:
    tree = estimator.tree_
    sides = _sides(tree.children_left, tree.children_right, tree.missing_go_to_left)
    return Tree(tree.feature, tree.threshold, *sides, value)


def _forest(members: list[Any]) -> TreeEngine | None:
    if any(tree.n_outputs_ != 1 or tree.n_classes_ < 2 for tree in members):
        return None
    return averaging([_sklearn_tree(tree, tree.tree_.value[:, 0]) for tree in members])


def _gradient_boosting(model: Any) -> TreeEngine | None:
    if model.init not in (None, "zero"):
        return None
    n_scores = model.estimators_.shape[1]
    trees = [
        _sklearn_tree(tree, _only(score, n_scores, model.learning_rate * tree.tree_.value.ravel()))
        for (_, score), tree in np.ndenumerate(model.estimators_)
    ]
    offset = model._raw_predict_init(np.zeros((1, model.n_features_in_), np.float32))
    return TreeEngine(trees, offset, logit if model.loss == "log_loss" else None)


def _histogram_boosting(model: Any) -> TreeEngine | None:
    if model.is_categorical_ is not None or len(model.classes_) < 2:
        return None
    trees = [
        Tree(
            np.where(nodes["is_leaf"], -1, nodes["feature_idx"]),
            nodes["num_threshold"],
            *_sides(nodes["left"], nodes["right"], nodes["missing_go_to_left"]),
            _only(score, len(stage), nodes["value"]),
        )
        for stage in model._predictors
        for score, nodes in enumerate(predictor.nodes for predictor in stage)
    ]
    return TreeEngine(trees, model._baseline_prediction, logit, np.float64)


def _ada_boost(model: Any) -> TreeEngine | None:
    """SAMME: each tree gives its weight to the class that it predicts."""
    members, n_classes = model.estimators_, len(model.classes_)
    if getattr(model, "algorithm", "") == "SAMME.R" or n_classes < 2:
        return None
    if not all(is_exactly(tree, "sklearn.tree", *_SINGLE) for tree in members):
        return None
    votes = np.array([[-1.0], [1.0]]) if n_classes == 2 else np.eye(n_classes)
    trees = [
        _sklearn_tree(tree, weight * votes[tree.tree_.value[:, 0].argmax(axis=1)])
        for tree, weight in zip(members, model.estimator_weights_, strict=False)
    ]
    return TreeEngine(trees, np.zeros(votes.shape[1]), None)


def _xgboost(model: Any) -> TreeEngine | None:
    booster = model.get_booster()
    if hasattr(booster, "best_iteration"):
        booster = booster[: booster.best_iteration + 1]
    learner = json.loads(booster.save_raw("json"))["learner"]
    parameters, objective = learner["learner_model_param"], learner["objective"]["name"]
    if (
        learner["gradient_booster"]["name"] != "gbtree"
        or objective not in _OBJECTIVES
        or callable(model.objective)
        or model.missing == model.missing
        or int(parameters.get("num_target", 1)) != 1
        or int(parameters["num_class"]) == 2
    ):
        return None
    forest = learner["gradient_booster"]["model"]
    if not set(forest) <= _XGBOOST_FIELDS:  # such as the weights of dropout
        return None
    n_scores = max(int(parameters["num_class"]), 1)
    blank = np.full((1, booster.num_features()), np.nan)
    margin = booster.inplace_predict(blank, predict_type="margin", validate_features=False)
    offset = margin.astype(float).ravel()
    trees = []
    for score, tree in zip(forest["tree_info"], forest["trees"], strict=True):
        if any(tree["split_type"]) or int(tree["tree_param"]["size_leaf_vector"]) > 1:
            return None
        keys = ("left_children", "right_children", "default_left")
        left, right, missing = _sides(*(np.array(tree[key]) for key in keys))
        # One field holds a split's threshold or a leaf's value.
        numbers = np.array(tree["split_conditions"], np.float32)
        column = np.where(left < 0, -1, tree["split_indices"])
        below = np.nextafter(numbers, np.float32(-np.inf))  # it sends equal values right
        value = _only(score, n_scores, numbers * (column < 0))
        trees.append(Tree(column, below, left, right, missing, value))
        node = 0  # The starting score is stored differently in each version, so deduce it.
        while left[node] >= 0:
            node = missing[node]
        offset -= value[node]
    return TreeEngine(trees, offset, logit, sums=np.float32) if trees else None


def build(estimator: Any, large: bool) -> TreeEngine | None:
    if not may_compile("trees", large):
        return None
    if is_exactly(estimator, "sklearn.tree", *_SINGLE):
        return _forest([estimator])
    if is_exactly(estimator, "sklearn.ensemble", *_FORESTS):
        return _forest(estimator.estimators_)
    for module, names, convert in (
        ("sklearn.ensemble", ["GradientBoostingClassifier"], _gradient_boosting),
        ("sklearn.ensemble", ["HistGradientBoostingClassifier"], _histogram_boosting),
        ("sklearn.ensemble", ["AdaBoostClassifier"], _ada_boost),
        ("xgboost", XGBOOST, _xgboost),
    ):
        if is_exactly(estimator, module, *names):
            return convert(estimator)
    return None
