"""Converts Orange's Tree into the neutral form, from the code that it predicts with.

That code is a list of words. A leaf is (0, index); a split is (kind, index, column, then a
jump for each branch). Each word becomes a node at its own position:

- the first word is the leaf, or the split's first question;
- the index word is a leaf with the split's own value, for a missing value or an empty branch;
- where a split has more than two ways, its jump words ask the further questions.
"""

from typing import Any, NamedTuple

import numpy as np

from ...core.aliases import Array
from ...core.cutoffs import Cutoffs
from ...core.decision import Bands
from ..scorer import Scorer
from .engine import TreeEngine, averaging
from .neutral import Tree

_INDEX, _COLUMN, _FIRST_JUMP = 1, 2, 3


class _Questions(NamedTuple):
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


def _questions(code: Array, starts: Array, ways: Array) -> _Questions:
    splits = starts[code[starts] != 0]
    own_ways = ways[code[splits + _COLUMN]]
    counts = np.maximum(own_ways - 1, 1)
    firsts = np.repeat(np.cumsum(counts) - counts, counts)
    branch = np.arange(len(firsts)) - firsts
    return _Questions(np.repeat(splits, counts), branch, np.repeat(own_ways, counts))


def _tree(model: Any, values: Array) -> Tree:
    """`values` has the scores for each of Orange's nodes."""
    code, variables = model._code, model.domain.attributes
    ways = np.array([len(v.values) if v.is_discrete else 2 for v in variables], int)
    starts = _starts(model, ways)
    value = np.zeros((len(code), values.shape[1]))
    value[starts] = value[starts + _INDEX] = values

    split, branch, own_ways = _questions(code, starts, ways)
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


def scorer(model: Any, cutoffs: Cutoffs) -> Scorer:
    if cutoffs:  # a node holds its mean and its variance
        engine = TreeEngine([_tree(model, model._values[:, :1])], np.zeros(1), np.float64)
        return Scorer(engine, Bands.at(cutoffs))
    with np.errstate(invalid="ignore"):
        shares = model._values / model._values.sum(axis=1)[:, None]
    return averaging([_tree(model, shares)], np.float64)
