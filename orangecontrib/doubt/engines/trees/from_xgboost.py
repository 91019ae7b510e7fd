"""Converts XGBoost's trees into the neutral form."""

import itertools
import json
from collections.abc import Collection
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import scipy.sparse as sp

from ...core.util.arrays import Array
from ..common.composed import linked
from ..common.decomposed_model import DecomposedModel, Reader
from ..common.links import Logistic
from ..common.neutral_tree import Tree, branches, one_score
from ..common.recognition import is_exactly, may_compile
from .engine import TreeEngine
from .frames import coded
from .split_tests import LEFT, RIGHT, asking, is_among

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


def _known_categories(saved: dict[str, Any]) -> list[Any] | None:
    """From version 3.1 on, it matches a frame's categories to those of training."""
    if "offsets" not in saved:
        return saved["values"]
    ends = itertools.pairwise(saved["offsets"])
    if "utf8_bytes" in saved:  # from version 3.5 on
        return [bytes(saved["utf8_bytes"][start:end]).decode() for start, end in ends] or None
    # It cuts other letters short, so this raises the ValueError that leaves them to the model.
    text = bytes(saved["values"]).decode("ascii")
    return [text[start:end] for start, end in ends] or None


def _read(encodings: list[dict[str, Any]], codes: list[int], data: Any) -> Array:
    if sp.issparse(data):
        raise ValueError("It takes the zeros of a sparse matrix for missing values.")
    if codes and not (isinstance(data, np.ndarray) or hasattr(data, "iloc")):
        raise ValueError("It may read this frame's categories in its own way.")
    matrix = coded(
        data, lambda index, _: _known_categories(encodings[index]) if encodings else None
    )
    if codes:
        if hasattr(data, "iloc") and (np.isnan(matrix) & data.notna().to_numpy()).any():
            raise ValueError("It refuses a category that training lacked.")
        matrix = matrix.copy()
        matrix[:, codes] = np.floor(matrix[:, codes].astype(np.float32))
    return matrix


def _tree(saved: dict[str, Any], score: int, n_scores: int) -> Tree:
    keys = ("left_children", "right_children", "default_left")
    left, right, missing = branches(*(np.array(saved[key]) for key in keys))
    # One field holds a split's threshold or a leaf's value; version 2 has NaN for categories.
    numbers = np.array(saved["split_conditions"], np.float32)
    column = np.where(left < 0, -1, saved["split_indices"])
    below = np.nextafter(numbers, np.float32(-np.inf))  # it sends equal values right
    value = one_score(score, n_scores, np.where(column < 0, numbers, 0))
    tests = {}
    sets = (saved.get(f"categories_{part}", ()) for part in ("nodes", "segments", "sizes"))
    for node, start, size in zip(*sets, strict=True):
        if column[node] >= 0:
            lost = LEFT if saved["default_left"][node] else RIGHT
            codes = saved["categories"][start : start + size]
            tests[node] = is_among(column[node], codes, RIGHT, missing=lost)
    return asking(Tree(column, below, left, right, missing, value), tests)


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


def _converted(model: Any, objectives: Collection[str]) -> tuple[TreeEngine, Reader] | None:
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
    if any(int(saved["tree_param"]["size_leaf_vector"]) > 1 for saved in forest["trees"]):
        return None
    n_scores = max(int(parameters["num_class"]), 1)
    trees = [
        _tree(saved, score, n_scores)
        for score, saved in zip(forest["tree_info"], forest["trees"], strict=True)
    ]
    codes = [index for index, kind in enumerate(learner.get("feature_types", ())) if kind == "c"]
    reader = Reader(partial(_read, forest.get("cats", {}).get("enc", []), codes), codes)
    return TreeEngine(trees, _offset(booster, trees), sums=np.float32), reader


def classifier(estimator: Any) -> DecomposedModel | None:
    if not (may_compile("trees") and is_exactly(estimator, "xgboost", *_CLASSIFIERS)):
        return None
    if (found := _converted(estimator, _CLASS_OBJECTIVES)) is None:
        return None
    return replace(found[0].decomposed(Logistic()), reader=found[1])


def regressor(estimator: Any) -> DecomposedModel | None:
    if not (may_compile("trees") and is_exactly(estimator, "xgboost", *_REGRESSORS)):
        return None
    is_log = estimator.objective in _LOG_OBJECTIVES
    if (found := _converted(estimator, _LOG_OBJECTIVES if is_log else _PLAIN_OBJECTIVES)) is None:
        return None
    engine, reader = found
    return DecomposedModel.of_number(
        linked(engine, np.exp, engine.slack) if is_log else engine, reader
    )
