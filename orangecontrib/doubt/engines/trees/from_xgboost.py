"""Converts XGBoost's trees into the neutral form."""

import json
from collections.abc import Collection
from typing import Any

import numpy as np

from ...core.aliases import Array
from ..composed import linked
from ..links import Logistic
from ..recognition import is_exactly, may_compile
from ..scorer import Scorer
from .engine import TreeEngine
from .neutral import Tree, branches, one_score

_CLASSIFIERS = ("XGBClassifier", "XGBRFClassifier")
_CLASS_OBJECTIVES = ("binary:logistic", "multi:softprob", "multi:softmax")
_REGRESSORS = ("XGBRegressor", "XGBRFRegressor")
#: Those that predict the sum itself, and those that predict its exponential.
_PLAIN_OBJECTIVES = (
    "reg:squarederror", "reg:squaredlogerror", "reg:absoluteerror", "reg:pseudohubererror",
    "reg:quantileerror",
)  # fmt: skip
_LOG_OBJECTIVES = ("count:poisson", "reg:gamma", "reg:tweedie")
#: Any other field, such as the weights of dropout, may change the sum.
_KNOWN_FIELDS = {"cats", "gbtree_model_param", "iteration_indptr", "tree_info", "trees"}


def is_xgboost(estimator: Any) -> bool:
    return is_exactly(estimator, "xgboost", *_CLASSIFIERS, *_REGRESSORS)


def _tree(saved: dict[str, Any], score: int, n_scores: int) -> Tree:
    keys = ("left_children", "right_children", "default_left")
    left, right, missing = branches(*(np.array(saved[key]) for key in keys))
    # One field holds a split's threshold or a leaf's value.
    numbers = np.array(saved["split_conditions"], np.float32)
    column = np.where(left < 0, -1, saved["split_indices"])
    below = np.nextafter(numbers, np.float32(-np.inf))  # it sends equal values right
    value = one_score(score, n_scores, numbers * (column < 0))
    return Tree(column, below, left, right, missing, value)


def _offset(booster: Any, trees: list[Tree]) -> Array:
    """Each version stores the starting score differently, so deduce it from a blank row."""
    blank = np.full((1, booster.num_features()), np.nan)
    margin = booster.inplace_predict(blank, predict_type="margin", validate_features=False)
    offset = margin.astype(float).ravel()
    for tree in trees:
        node = 0
        while tree.column[node] >= 0:
            node = tree.missing[node]
        offset -= tree.value[node]
    return offset


def _engine(model: Any, objectives: Collection[str]) -> TreeEngine | None:
    booster = model.get_booster()
    if hasattr(booster, "best_iteration"):
        booster = booster[: booster.best_iteration + 1]
    learner = json.loads(booster.save_raw("json"))["learner"]
    parameters = learner["learner_model_param"]
    if (
        learner["gradient_booster"]["name"] != "gbtree"
        or learner["objective"]["name"] not in objectives
        or callable(model.objective)
        or model.missing == model.missing
        or int(parameters.get("num_target", 1)) != 1
        or int(parameters["num_class"]) == 2
    ):
        return None
    forest = learner["gradient_booster"]["model"]
    if not forest["trees"] or not set(forest) <= _KNOWN_FIELDS:
        return None
    for saved in forest["trees"]:
        if any(saved["split_type"]) or int(saved["tree_param"]["size_leaf_vector"]) > 1:
            return None
    n_scores = max(int(parameters["num_class"]), 1)
    trees = [
        _tree(saved, score, n_scores)
        for score, saved in zip(forest["tree_info"], forest["trees"], strict=True)
    ]
    return TreeEngine(trees, _offset(booster, trees), sums=np.float32)


def classifier(estimator: Any, large: bool) -> Scorer | None:
    if not (may_compile("trees", large) and is_exactly(estimator, "xgboost", *_CLASSIFIERS)):
        return None
    engine = _engine(estimator, _CLASS_OBJECTIVES)
    return engine.scorer(Logistic()) if engine else None


def regressor(estimator: Any, large: bool) -> Scorer | None:
    if not (may_compile("trees", large) and is_exactly(estimator, "xgboost", *_REGRESSORS)):
        return None
    if estimator.objective not in _LOG_OBJECTIVES:
        return Scorer.of_number(_engine(estimator, _PLAIN_OBJECTIVES))
    engine = _engine(estimator, _LOG_OBJECTIVES)
    return Scorer.of_number(engine and linked(engine, np.exp, engine.slack))
