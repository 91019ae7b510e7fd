"""Converts Orange's Tree and CN2 rules into the neutral form.

The tree is read from the code that it predicts with. That is a list of words.
A leaf is (0, index); a split is (kind, index, column, then a
jump for each branch). Each word becomes a node at its own position:

- the first word is the leaf, or the split's first question;
- the index word is a leaf with the split's own value, for a missing value or an empty branch;
- where a split has more than two ways, its jump words ask the further questions.
"""

from typing import Any, NamedTuple

import numpy as np

from ...core.model.cutoffs import Cutoffs
from ...core.model.decision import Bands
from ...core.util.arrays import Array
from ..common.decomposed_model import DecomposedModel
from ..common.neutral_tree import Tree
from .engine import TreeEngine, averaging
from .split_tests import LEFT, RIGHT, SplitTest, asking

_INDEX, _COLUMN, _FIRST_JUMP = 1, 2, 3


class _SplitTests(NamedTuple):
    """The two-way questions that the splits are made of."""

    #: Where the question's split starts.
    split: Array
    #: The branch that it sends left.
    branch: Array
    #: How many branches the split has.
    ways: Array


def _starts(model: Any, ways: Array) -> Array:
    """The position of each of Orange's nodes, in the order of their values."""
    words, ways_by_column, starts = model._code.tolist(), ways.tolist(), [0]
    for _ in range(len(model._values) - 1):
        at = starts[-1]
        is_split = words[at] != 0
        starts.append(at + (_FIRST_JUMP + ways_by_column[words[at + _COLUMN]] if is_split else 2))
    return np.array(starts)


def _tests(code: Array, starts: Array, ways: Array) -> _SplitTests:
    splits = starts[code[starts] != 0]
    own_ways = ways[code[splits + _COLUMN]]
    counts = np.maximum(own_ways - 1, 1)
    firsts = np.repeat(np.cumsum(counts) - counts, counts)
    branch = np.arange(len(firsts)) - firsts
    return _SplitTests(np.repeat(splits, counts), branch, np.repeat(own_ways, counts))


def _tree(model: Any, values: Array) -> Tree:
    """`values` has the scores for each of Orange's nodes."""
    code, variables = model._code, model.domain.attributes
    ways = np.array([len(v.values) if v.is_discrete else 2 for v in variables], int)
    starts = _starts(model, ways)
    value = np.zeros((len(code), values.shape[1]))
    value[starts] = value[starts + _INDEX] = values

    split, branch, own_ways = _tests(code, starts, ways)
    jump, last_jump = split + _FIRST_JUMP + branch, split + _FIRST_JUMP + own_ways - 1
    node, own_leaf = np.where(branch == 0, split, jump), split + _INDEX
    to_left = code[jump]
    to_right = np.where(jump + 1 < last_jump, jump + 1, code[last_jump])

    column, left, right, missing = np.full((4, len(code)), -1)
    column[node], missing[node] = code[split + _COLUMN], own_leaf
    left[node] = np.where(to_left < 0, own_leaf, to_left)
    right[node] = np.where(to_right < 0, own_leaf, to_right)
    is_numeric = np.array([v.is_continuous for v in variables], bool)[column[node]]
    threshold = np.zeros(len(code))
    threshold[node] = np.where(is_numeric, model._thresholds[code[own_leaf]], branch)
    return Tree(column, threshold, left, right, missing, value)


def decomposed(model: Any, cutoffs: Cutoffs) -> DecomposedModel:
    if cutoffs:  # a node holds its mean and its variance
        engine = TreeEngine([_tree(model, model._values[:, :1])], np.zeros(1), np.float64)
        return DecomposedModel(engine, Bands.at(cutoffs))
    with np.errstate(invalid="ignore"):
        shares = model._values / model._values.sum(axis=1)[:, None]
    return averaging([_tree(model, shares)], np.float64)


def _condition(selector: Any, holds: str | SplitTest, fails: str) -> SplitTest:
    column, operator, value = selector
    below = np.nextafter(value, -np.inf)
    if operator == "<=":
        return SplitTest(column, value, holds, fails, fails)
    if operator == ">=":
        return SplitTest(column, below, fails, holds, fails)
    equal, other = (holds, fails) if operator == "==" else (fails, holds)
    return SplitTest(column, below, other, SplitTest(column, value, equal, other, other), other)


def decompose_rules(model: Any) -> DecomposedModel:
    """For CN2's list of rules: a tree in which each rule either answers, or asks the next."""
    rules = model.rule_list
    last = next(index for index, rule in enumerate(rules) if not rule.selectors)
    nodes = np.arange(2 * last + 1)
    is_rule, tests = (nodes % 2 == 0) & (nodes < 2 * last), {}
    for index, rule in enumerate(rules[:last]):
        test = _condition(rule.selectors[0], LEFT, RIGHT)
        for selector in rule.selectors[1:]:
            test = _condition(selector, test, RIGHT)
        tests[2 * index] = test
    value = np.array([rule.probabilities for rule in rules])[nodes // 2]
    tree = Tree(np.where(is_rule, 0, -1), 0.0 * nodes, nodes + 1, nodes + 2, nodes + 2, value)
    decomposed = averaging([asking(tree, tests)], np.float64)
    # A box may fail a rule in several ways, and would be followed along every combination.
    decomposed.engine.bounds_boxes = False
    return decomposed
