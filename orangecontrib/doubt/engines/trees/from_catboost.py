"""Converts CatBoost's models into `Tree`s for the `TreeEngine`, from the JSON that it saves.

`families.py` and Orange's adapter offer each fitted estimator to `classifier` or `regressor`. The
trees never read a category itself, but only *statistics* and one-hot values that are derived from
the categories. `CategoryCounts` computes those as extra columns, after the model's own.

An engine is a fast stand-in that bounds a model's scores, and a *reader* makes its matrix from the
model's input. In the errors raised here, "It" is the model.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from numbers import Integral
from typing import Any

import numpy as np

from ...core.model.matrices import dense
from ...core.util.arrays import Array
from ..common.composed import linked
from ..common.decomposed_model import DecomposedModel, Reader
from ..common.links import Logistic
from ..common.neutral_tree import Tree, branches
from ..common.recognition import is_exactly, may_compile
from .catboost_counts import STATISTIC_TYPES, CategoryCounts, elements, saved_form
from .engine import TreeEngine
from .split_tests import LEFT, RIGHT, SplitTest, with_tests

_CLASS_LOSSES = ("Logloss", "CrossEntropy", "MultiClass")
#: The losses that predict the sum of the leaves, and those that predict its exponential.
_PLAIN_LOSSES = ("RMSE", "MAE", "MAPE", "Quantile", "Huber", "Expectile", "LogCosh", "Lq")
_LOG_LOSSES = ("Poisson", "Tweedie")
#: Larger models get no engine. A symmetric tree is written out in full, so it doubles per level.
MAX_NODES = 3_000_000

#: A function that gives the text by which CatBoost knows a category.
AsText = Callable[[Any], str]


def plain_text(value: Any) -> str:
    """Return a category as the text that CatBoost hashes. Floats and booleans are refused."""
    if not isinstance(value, str | Integral) or isinstance(value, bool):
        raise ValueError("Its categories are texts or whole numbers.")
    return str(value)


def _split_tests(saved: dict[str, Any], counts: CategoryCounts, n_columns: int) -> list[SplitTest]:
    """Return a test for each split that the model can make, in the order of `split_index`.

    The borders of the numeric features come first, then the one-hot values, then the borders of
    the statistics. The columns of `counts` follow the model's own `n_columns`.
    """
    numeric = saved["features_info"].get("float_features", [])

    def numeric_test(index: int, border: float, below: Any, above: Any) -> SplitTest:
        """Return the test of the numeric feature at this index, with these two outcomes."""
        column, threshold = numeric[index]["flat_feature_index"], float(np.float32(border))
        missing = above if numeric[index]["nan_value_treatment"] == "AsTrue" else below
        return SplitTest(column, threshold, below, above, missing)

    def statistic_test(splits: list[dict[str, Any]], column: int, border: float) -> SplitTest:
        """Return the split that compares one of CatBoost's target encodings with `border`.

        Such an encoding may also depend on the outcomes of some numeric `splits`. It has a column
        for each combination of them, from `column` on, so those splits first choose the column.
        """
        if not splits:
            return SplitTest(column, float(np.float32(border)), LEFT, RIGHT, LEFT)
        first, *others = splits
        below = statistic_test(others, column, border)
        above = statistic_test(others, column + 2 ** len(others), border)
        return numeric_test(first["float_feature_index"], first["border"], below, above)

    tests = []
    for index, feature in enumerate(numeric):
        tests += [numeric_test(index, border, LEFT, RIGHT) for border in feature["borders"] or ()]
    for column in range(counts.starts[-1], counts.width):
        tests.append(SplitTest(n_columns + column, 0.5, LEFT, RIGHT, LEFT))
    for statistic, start in zip(counts.statistics, counts.starts, strict=False):
        splits, column = elements(statistic, "float_feature"), n_columns + start
        tests += [statistic_test(splits, column, border) for border in statistic["borders"]]
    return tests


def _tree(tests: list[SplitTest], test_of: Array, left: Array, value: Array) -> Tree:
    """Return the tree in which node i applies `tests[test_of[i]]`, or is a leaf if that is -1.

    Node i has the children `left[i]` and `left[i] + 1`. `value` is (nodes, scores).
    """
    column = np.array([*(test.column for test in tests), -1])[test_of]
    threshold = np.array([*(test.threshold for test in tests), 0])[test_of]
    missing_left = np.array([*(test.missing == LEFT for test in tests), True])[test_of]
    nested: dict[int, SplitTest] = {}
    for index, test in enumerate(tests):
        if test.above != RIGHT:  # Its outcomes are further tests, which need nodes of their own.
            nested |= dict.fromkeys(np.flatnonzero(test_of == index).tolist(), test)
    tree = Tree(column, threshold, *branches(left, left + 1, missing_left), value)
    return with_tests(tree, nested)


def _symmetric_tree(saved: dict[str, Any], all_tests: list[SplitTest], scale: float) -> Tree:
    """Convert an oblivious tree, in which all nodes of a level share one test.

    The nodes are laid out level by level. The last saved split is at the root.
    """
    tests = [all_tests[split["split_index"]] for split in saved["splits"] or ()]
    depth = len(tests)
    test_of = np.repeat(np.arange(depth - 1, -2, -1), 2 ** np.arange(depth + 1))
    leaves = scale * np.reshape(saved["leaf_values"], (2**depth, -1))
    value = np.concatenate((0 * leaves[1:], leaves))  # There is one split fewer than leaves.
    return _tree(tests, test_of, 2 * np.arange(len(value)) + 1, value)


def _nested_tree(root: dict[str, Any], all_tests: list[SplitTest], scale: float) -> Tree:
    """Convert a tree that is saved as nested nodes, by a breadth-first walk."""
    tests: list[SplitTest] = []
    nodes, test_of, left = [root], [], []
    for node in nodes:  # The loop goes on through the children that it appends.
        left.append(len(nodes))
        test_of.append(len(tests) if "split" in node else -1)
        if "split" in node:
            tests.append(all_tests[node["split"]["split_index"]])
            nodes += [node["left"], node["right"]]
    value = np.zeros((len(nodes), np.size(nodes[-1]["value"])))
    value[np.array(test_of) < 0] = np.vstack([n["value"] for n in nodes if "split" not in n])
    return _tree(tests, np.array(test_of), np.array(left), scale * value)


def _read(names: list[str], counts: CategoryCounts, data: Any) -> Array:
    """Return the data's columns and then those of `counts`, with zeros for the categories.

    `names` are the model's columns. After a ValueError, the model is asked instead of the engine.
    """
    given = list(map(str, getattr(data, "columns", names)))
    if given != names and names != list(map(str, range(len(names)))):
        raise ValueError("It takes the columns by name, in another order.")
    if not counts.positions:
        return dense(data)
    if not (hasattr(data, "iloc") or isinstance(data, np.ndarray)):
        raise ValueError("It may read these categories in its own way.")
    columns = [c.to_numpy() for _, c in data.items()] if hasattr(data, "iloc") else list(data.T)
    matrix = np.zeros((len(columns) + counts.width, len(data)))
    for index in set(range(len(columns))) - set(counts.positions):
        matrix[index] = columns[index]
    matrix[len(columns) :] = counts.columns([columns[index] for index in counts.positions])
    return np.ascontiguousarray(matrix.T)


def _converted(model: Any, kind: str, as_text: AsText) -> tuple[TreeEngine, Reader, str] | None:
    """Return the engine for a model's raw scores, the reader for its input, and its loss's name.

    It is None unless the model's class is exactly `kind`, and all its features can be followed.
    """
    if not (may_compile("trees") and is_exactly(model, "catboost", kind)):
        return None
    if model.get_text_feature_indices() or model.get_embedding_feature_indices():
        return None
    if 2 * model.get_tree_leaf_counts().sum() > MAX_NODES:
        return None
    saved, names = saved_form(model), list(model.feature_names_)
    if any(s["ctr_type"] not in STATISTIC_TYPES for s in saved["features_info"].get("ctrs", ())):
        return None
    counts, (scale, bias) = CategoryCounts(model, saved, as_text), saved["scale_and_bias"]
    tests = _split_tests(saved, counts, len(names))
    trees = [_symmetric_tree(tree, tests, scale) for tree in saved.get("oblivious_trees", ())]
    trees += [_nested_tree(tree, tests, scale) for tree in saved.get("trees", ())]
    engine = TreeEngine(trees, offset=bias or 0)
    engine.work += 4 * counts.width
    loss = saved["model_info"].get("params", {}).get("loss_function", {}).get("type", "")
    return engine, Reader(partial(_read, names, counts), counts.positions, counts.width), loss


def classifier(estimator: Any, as_text: AsText = plain_text) -> DecomposedModel | None:
    """Return the engine and decision rule of a CatBoostClassifier; None if it is unsupported."""
    if (converted := _converted(estimator, "CatBoostClassifier", as_text)) is None:
        return None
    (engine, reader, loss), n_classes = converted, len(estimator.classes_)
    if loss not in _CLASS_LOSSES or engine.n_scores != (1 if n_classes == 2 else n_classes):
        return None
    decomposed = replace(engine.as_classifier(Logistic()), reader=reader)
    threshold = estimator.get_probability_threshold() if engine.n_scores == 1 else 0.5
    return decomposed if threshold == 0.5 else decomposed.with_threshold(threshold)


def regressor(estimator: Any, as_text: AsText = plain_text) -> DecomposedModel | None:
    """Return the engine for a CatBoostRegressor's number; None if it is unsupported."""
    if (converted := _converted(estimator, "CatBoostRegressor", as_text)) is None:
        return None
    engine, reader, loss = converted
    if loss in _LOG_LOSSES:  # CatBoost's exponential is an approximation, hence the tolerance.
        return DecomposedModel.of_number(linked(engine, np.exp, 1e-6), reader)
    return DecomposedModel.of_number(engine, reader) if loss in _PLAIN_LOSSES else None
