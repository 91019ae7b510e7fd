"""The one form that every library's trees are converted into."""

from typing import NamedTuple

import numpy as np

from ...core.util.arrays import Array


class Tree(NamedTuple):
    """Node 0 is the root. A value at or below the threshold goes left."""

    #: Negative in a leaf.
    column: Array
    threshold: Array
    left: Array
    right: Array
    #: The child that a missing value goes to.
    missing: Array
    #: (nodes, scores) what a leaf adds to the scores
    value: Array


def branches(left: Array, right: Array, missing_left: Array) -> tuple[Array, Array, Array]:
    """A Tree's `left`, `right` and `missing`."""
    return left, right, np.where(missing_left, left, right)


def one_score(score: int, n_scores: int, values: Array) -> Array:
    """Leaf values that add to one of the scores."""
    return np.outer(values, np.arange(n_scores) == score)


class Forest(NamedTuple):
    """All trees in one array, as the compiled loops read them."""

    roots: Array
    nodes: Array
    value: Array
    #: (scores) what the leaves add to
    offset: Array
