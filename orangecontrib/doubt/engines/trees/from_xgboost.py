"""Converts XGBoost's models into `Tree`s for the `TreeEngine`, from the JSON that it saves.

`families.py` offers each fitted estimator to `classifier` or `regressor`. XGBoost rounds its input
to single precision, and adds up its leaves in that too.

An engine is a fast stand-in that bounds a model's scores, and a *reader* makes its matrix from the
model's input. If a reader raises ValueError, the model is asked instead; "It" there is the model.
"""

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
from .frames import coded_matrix
from .split_tests import LEFT, RIGHT, membership_test, with_tests

_CLASS_OBJECTIVES = ("binary:logistic", "multi:softprob", "multi:softmax")
#: The objectives that predict the sum of the leaves, and those that predict its exponential.
_PLAIN_OBJECTIVES = (
    "reg:squarederror", "reg:squaredlogerror", "reg:absoluteerror", "reg:pseudohubererror",
    "reg:quantileerror",
)  # fmt: skip
_LOG_OBJECTIVES = ("count:poisson", "reg:gamma", "reg:tweedie")
#: Any other field of a saved model, such as the weights of dropout, may change the sum.
_KNOWN_FIELDS = {"cats", "gbtree_model_param", "iteration_indptr", "tree_info", "trees"}


def _known_categories(encoding: dict[str, Any]) -> list[Any] | None:
    """Return the categories that one column had in training, from its saved encoding.

    From version 3.1 on, XGBoost matches a frame's categories to these. Numbers are saved as a
    list, and texts as one run of bytes with offsets. A column without any texts gives None.
    """
    if "offsets" not in encoding:
        return encoding["values"]
    ends = itertools.pairwise(encoding["offsets"])
    if "utf8_bytes" in encoding:  # This is the form from version 3.5 on.
        return [bytes(encoding["utf8_bytes"][start:end]).decode() for start, end in ends] or None
    # Earlier versions cut non-ASCII texts short. Those raise ValueError, and are left to the model.
    text = bytes(encoding["values"]).decode("ascii")
    return [text[start:end] for start, end in ends] or None


def _read(encodings: list[dict[str, Any]], categorical: list[int], data: Any) -> Array:
    """Return the data as the trees see it, or raise ValueError to leave it to the model.

    `encodings` has each column's saved categories, if the model keeps any, and `categorical` has
    the positions of the columns that are split as categories.
    """
    if sp.issparse(data):
        raise ValueError("It takes the zeros of a sparse matrix for missing values.")
    if categorical and not (isinstance(data, np.ndarray) or hasattr(data, "iloc")):
        raise ValueError("It may read this frame's categories in its own way.")
    matrix = coded_matrix(data, lambda i, _: _known_categories(encodings[i]) if encodings else None)
    if categorical:
        if hasattr(data, "iloc") and (np.isnan(matrix) & data.notna().to_numpy()).any():
            raise ValueError("It refuses a category that training lacked.")
        matrix = matrix.copy()
        matrix[:, categorical] = np.floor(matrix[:, categorical].astype(np.float32))
    return matrix


def _tree(saved: dict[str, Any], score: int, n_scores: int) -> Tree:
    """Convert one saved tree, whose leaves add to the score at index `score`."""
    keys = ("left_children", "right_children", "default_left")
    left, right, missing = branches(*(np.array(saved[key]) for key in keys))
    # One field holds a split's threshold or a leaf's value; version 2 has NaN for categories.
    numbers = np.array(saved["split_conditions"], np.float32)
    column = np.where(left < 0, -1, saved["split_indices"])
    threshold = np.nextafter(numbers, np.float32(-np.inf))  # XGBoost sends equal values right.
    value = one_score(score, n_scores, np.where(column < 0, numbers, 0))
    tests = {}
    category_splits = (saved.get(f"categories_{key}", ()) for key in ("nodes", "segments", "sizes"))
    for node, start, size in zip(*category_splits, strict=True):
        if column[node] >= 0:
            default = LEFT if saved["default_left"][node] else RIGHT
            codes = saved["categories"][start : start + size]
            tests[node] = membership_test(column[node], codes, RIGHT, missing=default)
    return with_tests(Tree(column, threshold, left, right, missing, value), tests)


def _offset(booster: Any, trees: list[Tree]) -> Array:
    """Return the scores to which the trees' leaves are added.

    Each version stores them differently, so they are deduced from a row of missing values.
    """
    blank = np.full((1, booster.num_features()), np.nan)
    margin = booster.inplace_predict(blank, predict_type="margin", validate_features=False)
    offset = margin.astype(float).ravel()
    for tree in trees:
        node = 0
        while tree.column[node] >= 0:
            node = tree.missing[node]
        offset -= tree.value[node]
    return offset


def _is_supported(model: Any, kind: str) -> bool:
    """Return whether the model is XGBoost's "Classifier" or "Regressor", and may get an engine."""
    return may_compile("trees") and is_exactly(model, "xgboost", f"XGB{kind}", f"XGBRF{kind}")


def _converted(model: Any, objectives: Collection[str]) -> tuple[TreeEngine, Reader] | None:
    """Return the engine for a model's raw scores, and the reader for its input.

    It is None unless the model is a plain sum of trees for one target, with one of `objectives`.
    """
    booster = model.get_booster()
    if hasattr(booster, "best_iteration"):
        booster = booster[: booster.best_iteration + 1]
    learner = json.loads(booster.save_raw("json"))["learner"]
    parameters = learner["learner_model_param"]
    if (
        learner["gradient_booster"]["name"] != "gbtree"
        or learner["objective"]["name"] not in objectives
        or callable(model.objective)
        or model.missing == model.missing  # Something other than NaN marks a missing value.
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
    categorical = [i for i, letter in enumerate(learner.get("feature_types", ())) if letter == "c"]
    reader = Reader(partial(_read, forest.get("cats", {}).get("enc", []), categorical), categorical)
    return TreeEngine(trees, offset=_offset(booster, trees), sum_precision=np.float32), reader


def classifier(estimator: Any) -> DecomposedModel | None:
    """Return the engine and decision rule of an XGBoost classifier; None if it is unsupported."""
    converted = _is_supported(estimator, "Classifier") and _converted(estimator, _CLASS_OBJECTIVES)
    if not converted:
        return None
    engine, reader = converted
    return replace(engine.as_classifier(Logistic()), reader=reader)


def regressor(estimator: Any) -> DecomposedModel | None:
    """Return the engine for an XGBoost regressor's number; None if it is unsupported."""
    if not _is_supported(estimator, "Regressor"):
        return None
    is_log = estimator.objective in _LOG_OBJECTIVES
    converted = _converted(estimator, _LOG_OBJECTIVES if is_log else _PLAIN_OBJECTIVES)
    if converted is None:
        return None
    engine, reader = converted
    if is_log:
        return DecomposedModel.of_number(linked(engine, np.exp, engine.link_error), reader)
    return DecomposedModel.of_number(engine, reader)
