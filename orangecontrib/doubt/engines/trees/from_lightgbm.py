"""Converts LightGBM's models into `Tree`s for the `TreeEngine`, from the text that it saves.

`families.py` offers each fitted estimator to `classifier` or `regressor`. The saved text has a
header and then a section for each tree, all in lines of the form `name=values`.

An engine is a fast stand-in that bounds a model's scores, and a *reader* makes its matrix from the
model's input. If a reader raises ValueError, the model is asked instead; "It" there is the model.
"""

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
from .frames import coded_matrix
from .split_tests import LEFT, RIGHT, codes_in, membership_test, with_tests

#: The lowest two bits of a split's `decision_type`.
_CATEGORICAL, _DEFAULT_LEFT = 1, 2
#: Its next two bits say which value counts as missing: zero or NaN. If they are 0, none does.
_ZERO, _NAN = 1, 2
#: The objectives that predict the sum of the leaves, and those that predict its exponential.
_PLAIN_OBJECTIVES = ("regression", "regression_l1", "huber", "fair", "quantile", "mape")
_LOG_OBJECTIVES = ("poisson", "gamma", "tweedie")
#: LightGBM casts an array of integers to single precision, which is exact up to here.
_LARGEST_EXACT = 2**24


class _Converted(NamedTuple):
    """A model's engine, with what is needed to read its input and to interpret its scores."""

    engine: TreeEngine
    reader: Reader
    objective: str
    #: Whether the trees are averaged, as in LightGBM's random forest, and not summed.
    is_average: bool


def _fields(text: str) -> dict[str, str]:
    """Parse the `name=values` lines of one section."""
    return dict(re.findall(r"^(\w+)=(.*)$", text, re.MULTILINE))


def _tree(saved: dict[str, str], score: int, n_scores: int, weight: float) -> Tree | None:
    """Convert one tree, whose leaves, times `weight`, add to the score at index `score`.

    The nodes are its splits and then its leaves. The result is None if the leaves hold linear
    models, or if a split takes zero for missing.
    """

    def field(name: str, dtype: type = int) -> Array:
        """Return the numbers in one of the tree's lines; none if it lacks the line."""
        return np.array(saved.get(name, "").split(), dtype)

    flags, column = field("decision_type"), field("split_feature")
    threshold, leaves = field("threshold", float), field("leaf_value", float)
    is_categorical, missing_type = flags & _CATEGORICAL > 0, flags >> 2
    if saved.get("is_linear", "0") != "0" or (missing_type[~is_categorical] == _ZERO).any():
        return None
    children = np.array([field("left_child"), field("right_child")])
    left, right = np.where(children < 0, len(flags) + ~children, children)  # ~i means leaf i.
    # A split that knows no missing values takes them for zero.
    missing_left = np.where(missing_type == _NAN, flags & _DEFAULT_LEFT, threshold >= 0)
    tests, ends, bitsets = {}, field("cat_boundaries"), field("cat_threshold")
    for node in np.flatnonzero(is_categorical).tolist():
        index = int(threshold[node])  # The threshold of a categorical split numbers its bitset.
        codes = codes_in(bitsets[ends[index] : ends[index + 1]])
        tests[node] = membership_test(column[node], codes, LEFT, missing=RIGHT)
    splits, padding = (column, threshold, *branches(left, right, missing_left)), [-1] * len(leaves)
    value = one_score(score, n_scores, np.append(np.zeros(len(flags)), weight * leaves))
    return with_tests(Tree._make([*(np.append(array, padding) for array in splits), value]), tests)


def _read(known: Sequence[Sequence[Any]] | None, categorical: list[int], data: Any) -> Array:
    """Return the data as the trees see it, or raise ValueError to leave it to the model.

    `known` has the categories of each column that was a pandas category in training, and
    `categorical` has the positions of all columns that are split as categories.
    """
    matrix = coded_matrix(data, lambda _, nth: known[nth] if known and nth < len(known) else None)
    is_integer = isinstance(data, np.ndarray) and data.dtype.kind != "f"
    if is_integer and np.abs(matrix).max() > _LARGEST_EXACT:
        raise ValueError("It rounds these, but only as long as all are whole.")
    if categorical:
        matrix = matrix.copy()
        matrix[:, categorical] = np.trunc(matrix[:, categorical])
    return matrix


def _converted(model: Any, class_name: str) -> _Converted | None:
    """Convert a model of exactly this class; None if it is another, or cannot be followed."""
    if not (may_compile("trees") and is_exactly(model, "lightgbm", class_name)):
        return None
    if any(name.startswith("pred") for name in model.get_params()):  # It may stop predicting early.
        return None
    header, *sections = model.booster_.model_to_string().split("end of trees")[0].split("\nTree=")
    settings, is_average = _fields(header), "\naverage_output" in header
    n_scores, trees = int(settings["num_tree_per_iteration"]), []
    for index, section in enumerate(sections):
        weight = n_scores / len(sections) if is_average else 1
        if (tree := _tree(_fields(section), index % n_scores, n_scores, weight)) is None:
            return None
        trees.append(tree)
    if not trees:
        return None
    # A numeric column is described as "[low:high]", and an unused one as "none".
    infos = settings["feature_infos"].split()
    categorical = [index for index, info in enumerate(infos) if not info.startswith(("[", "none"))]
    reader = Reader(partial(_read, model.booster_.pandas_categorical, categorical), categorical)
    engine = TreeEngine(trees, np.float64)
    return _Converted(engine, reader, settings.get("objective", ""), is_average)


def classifier(estimator: Any) -> DecomposedModel | None:
    """Return the engine and decision rule of an LGBMClassifier; None if it is unsupported."""
    if (converted := _converted(estimator, "LGBMClassifier")) is None:
        return None
    engine, reader, objective, is_average = converted
    match = re.fullmatch(r"binary sigmoid:(\S+)|multiclass num_class:\d+", objective)
    if not match or len(estimator.classes_) < 2 or objective.endswith("class:2"):
        return None
    link = Logistic(float(match[1] or 1))
    return replace(engine.as_classifier(link, None if is_average else unchanged), reader=reader)


def regressor(estimator: Any) -> DecomposedModel | None:
    """Return the engine for an LGBMRegressor's number; None if it is unsupported."""
    if (converted := _converted(estimator, "LGBMRegressor")) is None:
        return None
    engine, reader, objective, _ = converted
    if objective in _LOG_OBJECTIVES:
        return DecomposedModel.of_number(linked(engine, np.exp), reader)
    return DecomposedModel.of_number(engine, reader) if objective in _PLAIN_OBJECTIVES else None
