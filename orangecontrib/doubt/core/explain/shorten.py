"""Rounds the values that a sentence names to no more digits than the data has, or the flip needs.

`flips.py` calls it for a block of rows. A *cell* is one value that a flip changes: a single flip
has one, and a joint flip has several.

A *flip* is a change of the predicted class, and its *tipping point* is the value at which the class
changes.
"""

from typing import NamedTuple

import numpy as np

from ..model.decision import changed
from ..util.arrays import Array
from ..util.numbers import decimals_for, decimals_of, round_towards
from .flip_points import FlipPoints

#: A joint flip is rounded this many times, with ever more decimals, before it is given in full.
MOST_ROUNDINGS = 6


class ShownFlips(NamedTuple):
    """The flips as their sentences state them."""

    #: The new value of each cell.
    values: Array
    #: The class that the model gives each row at exactly these values.
    label: Array


def rounded_tipping(points: FlipPoints, tipping: Array) -> Array:
    """Return each row's tipping point, rounded away from the row's own value.

    Decimals are dropped until it has as few as the row's own value, or would pass the flip that the
    search found. Only flips of one number are rounded. The model has yet to confirm the result.
    """
    start, end = points.start[points.first_cell], points.end[points.first_cell]
    rows, shortest = np.flatnonzero(points.is_one_number), tipping.copy()
    sign, fewest = np.sign(end - start), np.zeros(len(start))
    decimals = fewest - 1  # -1 marks a row that is finished.
    decimals[rows], fewest[rows] = decimals_of(tipping[rows]) - 1, decimals_of(start[rows])
    while len(rows := np.flatnonzero(decimals >= fewest)):
        shorter = round_towards(tipping[rows], sign[rows], decimals[rows])
        fits = sign[rows] * shorter <= sign[rows] * end[rows]
        shortest[rows[fits]] = shorter[fits]
        decimals[rows] = np.where(fits, decimals[rows] - 1, -1)
    return shortest


def shown_flips(points: FlipPoints, single_values: Array, label: Array) -> ShownFlips:
    """Return the values to print, given each row's new class in `label`.

    A single flip takes its row's entry in `single_values`. A joint flip has all its values rounded
    back towards the row's own, which keeps them within the limit. It gets the fewest decimals at
    which the model still gives `label`, and every value has still moved.
    """
    is_single, values = points.n_cells == 1, points.end.copy()
    values[points.first_cell[is_single]] = single_values[is_single]
    rows = np.flatnonzero(~is_single)
    if not len(rows):
        return ShownFlips(values, label)
    change = np.nan_to_num(points.end - points.start)
    decimals = np.minimum(decimals_of(points.start), np.maximum(decimals_for(np.abs(change)), 0))
    for extra in range(MOST_ROUNDINGS):
        shorter = round_towards(points.end, -np.sign(change), decimals + extra)
        labels = points.adapter.labels(points.perturbations(rows, shorter))
        goes_back = np.bincount(points.row, (shorter - points.start) * change <= 0)[rows] > 0
        works = ~changed(label[rows], labels) & ~goes_back
        cells = np.isin(points.row, rows[works])
        values[cells] = shorter[cells]
        if works.all():
            break
        rows = rows[~works]
    return ShownFlips(values, label)
