"""Converts CatBoost's trees into the neutral form."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np

from ...core.model.matrices import dense
from ...core.util.arrays import Array
from ..common.composed import linked
from ..common.decomposed_model import DecomposedModel, Reader
from ..common.links import Logistic
from ..common.neutral_tree import Tree, branches
from ..common.recognition import is_exactly, may_compile
from .catboost_counts import KINDS, CategoryCounts, elements, saved_form
from .engine import TreeEngine
from .split_tests import LEFT, RIGHT, SplitTest, asking

_CLASS_LOSSES = ("Logloss", "CrossEntropy", "MultiClass")
_PLAIN_LOSSES = ("RMSE", "MAE", "MAPE", "Quantile", "Huber", "Expectile", "LogCosh", "Lq")
_LOG_LOSSES = ("Poisson", "Tweedie")
#: A symmetric tree is spelt out in full, which doubles with each level.
MAX_NODES = 3_000_000


def plain_text(value: Any) -> str:
    """A category as CatBoost reads it."""
    if not isinstance(value, str | Integral) or isinstance(value, bool):
        raise ValueError("Its categories are texts or whole numbers.")
    return str(value)


class _Splits:
    """Each of the model's splits as a question, in the order of their indices."""

    def __init__(self, saved: dict[str, Any], counts: CategoryCounts, n_columns: int) -> None:
        self._numbers = saved["features_info"].get("float_features", [])
        self.tests = [
            self._of_number(index, border, LEFT, RIGHT)
            for index, number in enumerate(self._numbers)
            for border in number["borders"] or ()
        ]
        for column in range(counts.starts[-1], counts.width):
            self.tests.append(SplitTest(n_columns + column, 0.5, LEFT, RIGHT, LEFT))
        for statistic, start in zip(counts.statistics, counts.starts, strict=False):
            splits = elements(statistic, "float_feature")
            self.tests += [
                self._of_count(splits, n_columns + start, b) for b in statistic["borders"]
            ]

    def _of_number(self, index: int, border: float, below: Any, above: Any) -> SplitTest:
        number = self._numbers[index]
        missing = above if number["nan_value_treatment"] == "AsTrue" else below
        return SplitTest(
            number["flat_feature_index"], float(np.float32(border)), below, above, missing
        )

    def _of_count(self, splits: list[dict[str, Any]], column: int, border: float) -> SplitTest:
        """The answers to the numeric splits choose among the statistic's columns."""
        if not splits:
            return SplitTest(column, float(np.float32(border)), LEFT, RIGHT, LEFT)
        first, *others = splits
        halves = (self._of_count(others, column + (side << len(others)), border) for side in (0, 1))
        return self._of_number(first["float_feature_index"], first["border"], *halves)


def _tree(tests: list[SplitTest], asked: Array, left: Array, right: Array, value: Array) -> Tree:
    """`asked` has the position of each node's question; a leaf's is past the last."""
    column = np.array([*(each.column for each in tests), -1])[asked]
    threshold = np.array([*(each.threshold for each in tests), 0])[asked]
    is_lost_left = np.array([*(each.missing == LEFT for each in tests), True])[asked]
    further = {
        node: test
        for index, test in enumerate(tests)
        if test.above != RIGHT
        for node in np.flatnonzero(asked == index).tolist()
    }
    return asking(Tree(column, threshold, *branches(left, right, is_lost_left), value), further)


@cache
def _full_tree(depth: int) -> tuple[Array, Array, Array]:
    """For each node, level by level: its question, and its children. The last is asked first."""
    levels = np.repeat([*range(depth - 1, -1, -1), depth], 2 ** np.arange(depth + 1))
    left = 2 * np.arange(len(levels)) + 1
    return levels, left, left + 1


def _symmetric(saved: dict[str, Any], splits: _Splits, scale: float) -> Tree:
    tests = [splits.tests[each["split_index"]] for each in saved["splits"] or ()]
    leaves = scale * np.reshape(saved["leaf_values"], (2 ** len(tests), -1))
    return _tree(tests, *_full_tree(len(tests)), np.concatenate((0 * leaves[1:], leaves)))


def _uneven(root: dict[str, Any], splits: _Splits, scale: float) -> Tree:
    tests: list[SplitTest] = []
    nodes, asked, left = [root], [], []
    for node in nodes:  # which grows
        left.append(len(nodes))
        asked.append(len(tests) if "split" in node else -1)
        if "split" in node:
            tests.append(splits.tests[node["split"]["split_index"]])
            nodes += [node["left"], node["right"]]
    value = np.zeros((len(nodes), np.size(nodes[-1]["value"])))
    value[np.array(asked) < 0] = np.vstack([node["value"] for node in nodes if "split" not in node])
    return _tree(tests, np.array(asked), np.array(left), np.array(left) + 1, scale * value)


def _read(names: list[str], counts: CategoryCounts, data: Any) -> Array:
    given = list(map(str, getattr(data, "columns", names)))
    if given != names and names != list(map(str, range(len(names)))):
        raise ValueError("It takes the columns by name, in another order.")
    if not counts.positions:
        return dense(data)
    if not (hasattr(data, "iloc") or isinstance(data, np.ndarray)):
        raise ValueError("It may read these categories in its own way.")
    cells = [c.to_numpy() for _, c in data.items()] if hasattr(data, "iloc") else list(data.T)
    matrix = np.zeros((len(cells) + counts.width, len(data)))
    for index in set(range(len(cells))) - set(counts.positions):
        matrix[index] = cells[index]
    matrix[len(cells) :] = counts.columns([cells[index] for index in counts.positions])
    return np.ascontiguousarray(matrix.T)


class _CatBoostTrees(NamedTuple):
    engine: TreeEngine
    reader: Reader
    loss: str


def _converted(model: Any, kind: str, as_text: Callable[[Any], str]) -> _CatBoostTrees | None:
    if not (may_compile("trees") and is_exactly(model, "catboost", kind)):
        return None
    if model.get_text_feature_indices() or model.get_embedding_feature_indices():
        return None
    if 2 * model.get_tree_leaf_counts().sum() > MAX_NODES:
        return None
    saved, names = saved_form(model), list(model.feature_names_)
    if any(each["ctr_type"] not in KINDS for each in saved["features_info"].get("ctrs", ())):
        return None
    counts, (scale, bias) = CategoryCounts(model, saved, as_text), saved["scale_and_bias"]
    splits = _Splits(saved, counts, len(names))
    trees = [_symmetric(each, splits, scale) for each in saved.get("oblivious_trees", ())]
    trees += [_uneven(each, splits, scale) for each in saved.get("trees", ())]
    engine = TreeEngine(trees, np.broadcast_to(bias or 0, trees[0].value.shape[1]))
    engine.work += 4 * counts.width
    loss = saved["model_info"].get("params", {}).get("loss_function", {}).get("type", "")
    return _CatBoostTrees(
        engine, Reader(partial(_read, names, counts), counts.positions, counts.width), loss
    )


def classifier(
    estimator: Any, as_text: Callable[[Any], str] = plain_text
) -> DecomposedModel | None:
    found = _converted(estimator, "CatBoostClassifier", as_text)
    if found is None or found.loss not in _CLASS_LOSSES:
        return None
    decomposed, n_scores = found.engine.decomposed(Logistic()), len(found.engine.forest.offset)
    if n_scores != (1 if len(estimator.classes_) == 2 else len(estimator.classes_)):
        return None
    decomposed = replace(decomposed, reader=found.reader)
    threshold = estimator.get_probability_threshold() if n_scores == 1 else 0.5
    return decomposed if threshold == 0.5 else decomposed.with_threshold(threshold)


def regressor(estimator: Any, as_text: Callable[[Any], str] = plain_text) -> DecomposedModel | None:
    if (found := _converted(estimator, "CatBoostRegressor", as_text)) is None:
        return None
    if found.loss in _LOG_LOSSES:  # its exponential is a quick approximation
        return DecomposedModel.of_number(linked(found.engine, np.exp, 1e-6), found.reader)
    return (
        DecomposedModel.of_number(found.engine, found.reader)
        if found.loss in _PLAIN_LOSSES
        else None
    )
