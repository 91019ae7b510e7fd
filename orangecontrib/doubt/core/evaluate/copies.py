"""Finds the rows that are copies of one another, so that validation keeps them in one fold.

Rows are copies if they share an id, or if they are equal and chance cannot explain the data's
repeats. Where rows are equal by chance, many more are equal in only the first or the second half of
the columns. Copying adds no such rows, so they tell how many repeats chance explains. Halves,
unlike single columns, allow for columns that are correlated.
"""

from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse as sp
from scipy.sparse.csgraph import connected_components

from ..util.arrays import Array
from .row_hashes import half_hashes

#: Repeated rows are copies if chance explains less than this share of them.
CHANCE = 0.05


def same_rows(parts: list[Any], target: Array, ids: Array | None = None) -> Array:
    """Return a group number for each row, which its copies share. They count up from 0.

    `parts` are frames, arrays or sparse matrices with the same columns, whose rows are taken end
    to end. `target` has a number for each row, or NaN if it is unknown, as a copy's may be.
    """
    halves = np.concatenate([half_hashes(part) for part in parts])
    ids = np.arange(len(halves)) if ids is None else pd.factorize(ids)[0]
    # Blank rows are equal in any data, and rows of one id are known to be, so neither is evidence.
    filled = np.flatnonzero(halves.any(axis=1))
    evidence = filled[np.unique(ids[filled], return_index=True)[1]]
    if not _repeats_are_copies(halves[evidence], target[evidence]):
        return ids
    # The groups are the components of a graph that links each row's id to its contents.
    contents = pd.factorize(halves[filled].sum(axis=1))[0]
    size = 2 * len(ids)
    links = sp.coo_matrix((np.ones(len(filled)), (ids[filled], len(ids) + contents)), (size, size))
    return pd.factorize(connected_components(links, directed=False)[1][ids])[0]


def _repeats_are_copies(halves: Array, target: Array) -> bool:
    """Return whether the rows repeat far more often than chance explains.

    `halves` is (rows, 2): the hashes of the first and the second half of each row's values.
    """
    _, distinct, contents, counts = np.unique(
        halves.sum(axis=1), return_index=True, return_inverse=True, return_counts=True
    )
    repeated = np.count_nonzero(counts > 1)
    if not repeated or len(distinct) < 2:
        return False
    pairs = len(distinct) * (len(distinct) - 1)
    first, second = (_share_of_equal_pairs(half) for half in halves[distinct].T)
    # By chance, rows would be equal about this often if the two halves were independent.
    expected = pairs * first * second
    # Equal rows with different targets are seen to be no copies.
    disputed = np.count_nonzero(pd.Series(target).groupby(contents).nunique() > 1)
    return bool(max(expected, float(disputed)) < CHANCE * repeated)


def _share_of_equal_pairs(values: Array) -> float:
    """Return the share of all pairs of these values that are equal.

    One pair is added to those found, as finding none does not make an equal pair impossible.
    """
    counts = np.unique(values, return_counts=True)[1]
    return float((counts @ (counts - 1) + 2) / (len(values) * (len(values) - 1)))
