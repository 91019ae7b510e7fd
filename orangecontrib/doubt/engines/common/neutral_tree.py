"""The one form that every library's decision trees are converted into.

The converters in `trees/` give a `Tree` for each tree. The tree engine joins them in a `Forest`,
which the loops in `compiled/` walk.
"""

from typing import NamedTuple

import numpy as np

from ...core.util.arrays import Array


class Tree(NamedTuple):
    """A binary tree, as arrays with an entry for each node.

    Node 0 is the root. A value at or below the threshold goes to the left child.
    """

    #: The column that a node tests. It is negative in a leaf.
    column: Array
    threshold: Array
    left: Array
    right: Array
    #: The child that a missing value goes to.
    missing: Array
    #: What each leaf adds to the scores, as (nodes, scores).
    value: Array


def branches(left: Array, right: Array, missing_left: Array) -> tuple[Array, Array, Array]:
    """Return a Tree's `left`, `right` and `missing`, given where missing values go left."""
    return left, right, np.where(missing_left, left, right)


def one_score(score: int, n_scores: int, values: Array) -> Array:
    """Return (nodes, scores) leaf values that are `values` for one score and 0 for the others."""
    return np.outer(values, np.arange(n_scores) == score)


class Forest(NamedTuple):
    """All trees in one array, as the compiled loops read them."""

    #: The position of each tree's root in `nodes`.
    roots: Array
    #: A structured array with a record for each node.
    nodes: Array
    #: What the leaves add to the scores, with a column for each score.
    value: Array
    #: The value of each score before any leaf is added.
    offset: Array
