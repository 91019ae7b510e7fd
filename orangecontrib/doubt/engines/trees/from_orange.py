"""Converts Orange's Tree and CN2 rules into `Tree`s, for `adapters/orange/recognition.py`.

Orange predicts from `model._code`, a flat list of integers. A leaf takes two of them: 0 and its
index. A split takes its kind, its index, its column, and then a *jump* for each branch: the
position of that child in the list, or -1 if the branch is empty.
"""

from typing import Any

import numpy as np

from ...core.model.cutoffs import Cutoffs
from ...core.model.decision import Bands
from ...core.util.arrays import Array
from ..common.decomposed_model import DecomposedModel
from ..common.neutral_tree import Tree
from .engine import TreeEngine, averaging_classifier
from .split_tests import LEFT, RIGHT, SplitTest, tree_of, with_tests

#: The positions of a node's fields in the code, counted from the node's start.
_INDEX, _COLUMN, _FIRST_JUMP = 1, 2, 3


def _tree(model: Any, values: Array) -> Tree:
    """Convert an Orange tree, whose nodes have these (nodes, scores) values.

    Each integer of the code becomes a node at the same position, so that the jumps stay valid:
    - the first is the leaf, or the split's test for its first branch;
    - the index is a leaf with the split's own value, for a missing value or an empty branch;
    - in a split of more than two branches, the middle jumps are the tests for their branches.
    """
    code, thresholds = model._code.tolist(), model._thresholds.tolist()
    variables = model.domain.attributes
    nodes, start = [(-1, 0.0, -1, -1, -1)] * len(code), 0
    starts: list[int] = []
    while len(starts) < len(values):
        starts.append(start)
        if code[start] == 0:  # It is a leaf.
            start += 2
            continue
        column, fallback, jumps = code[start + _COLUMN], start + _INDEX, start + _FIRST_JUMP
        is_numeric = variables[column].is_continuous
        n_branches = 2 if is_numeric else len(variables[column].values)
        children = [fallback if jump < 0 else jump for jump in code[jumps : jumps + n_branches]]
        for branch in range(max(n_branches - 1, 1)):
            threshold = thresholds[code[fallback]] if is_numeric else branch
            right = jumps + branch + 1 if branch + 2 < n_branches else children[-1]
            position = jumps + branch if branch else start
            nodes[position] = column, threshold, children[branch], right, fallback
        start = jumps + n_branches
    value = np.zeros((len(code), values.shape[1]))
    value[starts] = value[np.add(starts, _INDEX)] = values
    return tree_of(nodes, value)


def decomposed(model: Any, cutoffs: Cutoffs) -> DecomposedModel:
    """Return the engine and decision rule of an Orange tree. A regression tree has `cutoffs`."""
    if cutoffs:  # Each node holds its mean and its variance.
        engine = TreeEngine([_tree(model, model._values[:, :1])], np.float64)
        return DecomposedModel(engine, Bands.at(cutoffs))
    with np.errstate(invalid="ignore"):
        probabilities = model._values / model._values.sum(axis=1)[:, None]
    return averaging_classifier([_tree(model, probabilities)], np.float64)


def _condition(selector: Any, holds: str | SplitTest) -> SplitTest:
    """Return a test that leads to `holds` if a rule's condition holds, and to RIGHT if it fails.

    The operator is "<=", ">=", "==" or "!=". A missing value passes only the last.
    """
    column, operator, value = selector
    below = np.nextafter(value, -np.inf)
    if operator == "<=":
        return SplitTest(column, value, holds, RIGHT, RIGHT)
    if operator == ">=":
        return SplitTest(column, below, RIGHT, holds, RIGHT)
    equal, other = (holds, RIGHT) if operator == "==" else (RIGHT, holds)
    return SplitTest(column, below, other, SplitTest(column, value, equal, other, other), other)


def decompose_rules(model: Any) -> DecomposedModel:
    """Return the engine and decision rule of CN2's ordered list of rules, as one tree.

    Node 2i tests rule i. If that holds, it leads to the rule's leaf at 2i + 1, and otherwise to
    the next rule. The first rule without conditions is the last leaf.
    """
    rules = model.rule_list
    last = next(index for index, rule in enumerate(rules) if not rule.selectors)
    nodes = np.arange(2 * last + 1)
    is_test, tests = (nodes % 2 == 0) & (nodes < 2 * last), {}
    for index, rule in enumerate(rules[:last]):
        test = _condition(rule.selectors[0], LEFT)
        for selector in rule.selectors[1:]:
            test = _condition(selector, test)
        tests[2 * index] = test
    value = np.array([rule.probabilities for rule in rules])[nodes // 2]
    tree = Tree(np.where(is_test, 0, -1), 0.0 * nodes, nodes + 1, nodes + 2, nodes + 2, value)
    decomposed = averaging_classifier([with_tests(tree, tests)], np.float64)
    # A box may fail a rule in several ways, and would be followed along every combination.
    decomposed.engine.bounds_boxes = False
    return decomposed
