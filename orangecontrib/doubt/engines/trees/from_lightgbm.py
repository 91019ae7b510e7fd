"""Converts LightGBM's trees into the neutral form, from the text that it saves."""

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from ...core.util.arrays import Array
from ..common.composed import linked
from ..common.decomposed_model import DecomposedModel, Reader, unchanged
from ..common.links import Logistic
from ..common.neutral_tree import Tree, branches, one_score
from ..common.recognition import is_exactly, may_compile
from .engine import TreeEngine
from .frames import coded
from .split_tests import LEFT, RIGHT, asking, codes_in, is_among

#: The bits of a split's kind. The next two say what it takes for missing.
_CATEGORICAL, _DEFAULT_LEFT = 1, 2
_NOTHING, _ZERO, _NAN = range(3)
_PLAIN_OBJECTIVES = ("regression", "regression_l1", "huber", "fair", "quantile", "mape")
_LOG_OBJECTIVES = ("poisson", "gamma", "tweedie")
#: Whole numbers may reach it in single precision, which is exact up to here.
_EXACT_WHOLE = 2**24


class _LightGBMTrees(NamedTuple):
    engine: TreeEngine
    reader: Reader
    objective: str
    is_average: bool


def _fields(text: str) -> dict[str, str]:
    return dict(re.findall(r"^(\w+)=(.*)$", text, re.MULTILINE))


def _tree(saved: dict[str, str], score: int, n_scores: int, share: float) -> Tree | None:
    """Its splits come first, then its leaves."""

    def numbers(name: str, kind: type = int) -> Array:
        return np.array(saved.get(name, "").split(), kind)

    kind, threshold, leaves = (
        numbers("decision_type"),
        numbers("threshold", float),
        numbers("leaf_value", float),
    )
    is_categorical, missing = kind & _CATEGORICAL > 0, kind >> 2
    if saved.get("is_linear", "0") != "0" or (missing[~is_categorical] == _ZERO).any():
        return None
    left, right = (
        np.where(c < 0, len(kind) + ~c, c) for c in map(numbers, ("left_child", "right_child"))
    )
    # A split that knows no missing values takes them for zero.
    sides = branches(left, right, np.where(missing == _NAN, kind & _DEFAULT_LEFT, threshold >= 0))
    blank, features = np.full(len(leaves), -1), numbers("split_feature")
    value = one_score(score, n_scores, np.append(np.zeros(len(kind)), share * leaves))
    column, edge, left, right, lost = (np.append(f, blank) for f in (features, threshold, *sides))
    tests, ends, words = {}, numbers("cat_boundaries"), numbers("cat_threshold")
    for node in np.flatnonzero(is_categorical).tolist():
        own = words[ends[int(threshold[node])] : ends[int(threshold[node]) + 1]]
        tests[node] = is_among(features[node], codes_in(own), LEFT, missing=RIGHT)
    return asking(Tree(column, edge, left, right, lost, value), tests)


def _read(known: Sequence[Sequence[Any]] | None, codes: list[int], data: Any) -> Array:
    matrix = coded(data, lambda _, count: known[count] if known and count < len(known) else None)
    is_whole = isinstance(data, np.ndarray) and data.dtype.kind not in "f"
    if is_whole and np.abs(matrix).max() > _EXACT_WHOLE:
        raise ValueError("It rounds these, but only as long as all are whole.")
    if codes:
        matrix = matrix.copy()
        matrix[:, codes] = np.trunc(matrix[:, codes])
    return matrix


def _converted(model: Any, kind: str) -> _LightGBMTrees | None:
    if not (may_compile("trees") and is_exactly(model, "lightgbm", kind)):
        return None
    if any(name.startswith("pred") for name in model.get_params()):  # such as stopping early
        return None
    head, *texts = model.booster_.model_to_string().split("end of trees")[0].split("\nTree=")
    settings, is_average = _fields(head), "\naverage_output" in head
    n_scores = int(settings["num_tree_per_iteration"])
    share = n_scores / max(len(texts), 1) if is_average else 1
    found = [_tree(_fields(text), at % n_scores, n_scores, share) for at, text in enumerate(texts)]
    if not (trees := [tree for tree in found if tree]) or len(trees) < len(found):
        return None
    # A number has a "[low:high]", and a useless column "none".
    infos = settings["feature_infos"].split()
    codes = [at for at, info in enumerate(infos) if not info.startswith(("[", "none"))]
    reader = Reader(partial(_read, model.booster_.pandas_categorical, codes), codes)
    engine = TreeEngine(trees, np.zeros(n_scores), np.float64)
    return _LightGBMTrees(engine, reader, settings.get("objective", ""), is_average)


def classifier(estimator: Any) -> DecomposedModel | None:
    if (found := _converted(estimator, "LGBMClassifier")) is None:
        return None
    match = re.fullmatch(r"binary sigmoid:(\S+)|multiclass num_class:\d+", found.objective)
    if not match or len(estimator.classes_) < 2 or found.objective.endswith("class:2"):
        return None
    link = Logistic(float(match[1] or 1))
    decomposed = found.engine.decomposed(link, None if found.is_average else unchanged)
    return replace(decomposed, reader=found.reader)


def regressor(estimator: Any) -> DecomposedModel | None:
    if (found := _converted(estimator, "LGBMRegressor")) is None:
        return None
    if found.objective in _LOG_OBJECTIVES:
        return DecomposedModel.of_number(linked(found.engine, np.exp), found.reader)
    return (
        DecomposedModel.of_number(found.engine, found.reader)
        if found.objective in _PLAIN_OBJECTIVES
        else None
    )
