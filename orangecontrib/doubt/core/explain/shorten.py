"""Finds the values that a sentence names: no more digits than the data has, or the flip needs."""

from typing import NamedTuple

import numpy as np

from ..model.decision import changed
from ..util.arrays import Array
from ..util.numbers import decimals_for, decimals_of, rounded_along
from .flip_points import FlipPoints

#: Decimals to add to the data's own, before a joint flip is given in full.
FURTHER_DECIMALS = 6


class Shown(NamedTuple):
    #: (cells) the values
    values: Array
    #: (rows) the class that the model gave for exactly these
    label: Array


def short_tipping(points: FlipPoints, tipping: Array) -> Array:
    """(rows) of single flips, each tipping point rounded onwards, but no further than its step."""
    start, end, short = points.start[points.lead], points.end[points.lead], tipping.copy()
    rows = np.flatnonzero(points.is_one_number)
    way, fewest = np.sign(end - start), np.zeros(len(start))
    decimals = fewest - 1
    decimals[rows], fewest[rows] = decimals_of(tipping[rows]) - 1, decimals_of(start[rows])
    while len(left := np.flatnonzero(decimals >= fewest)):
        rounder = rounded_along(tipping[left], way[left], decimals[left])
        fits = way[left] * rounder <= way[left] * end[left]
        short[left[fits]] = rounder[fits]
        decimals[left] = np.where(fits, decimals[left] - 1, -1)
    return short


def shorten(points: FlipPoints, named: Array, label: Array) -> Shown:
    """A single flip is given by its `named` value, and a joint one by all its values."""
    is_single = points.count == 1
    shown = Shown(points.end.copy(), label)
    shown.values[points.lead[is_single]] = named[is_single]
    _shorten_joint(points, shown, np.flatnonzero(~is_single))
    return shown


def _shorten_joint(points: FlipPoints, shown: Shown, rows: Array) -> None:
    """Round all values back towards the row's own, which keeps them within the limit."""
    if not len(rows):
        return
    change = np.nan_to_num(points.end - points.start)
    decimals = np.minimum(decimals_of(points.start), np.maximum(decimals_for(np.abs(change)), 0))
    for further in range(FURTHER_DECIMALS):
        values = rounded_along(points.end, -np.sign(change), decimals + further)
        labels = points.labels(rows, values)
        goes_back = np.bincount(points.row, (values - points.start) * change <= 0)[rows] > 0
        works = ~changed(shown.label[rows], labels) & ~goes_back
        cells = np.isin(points.row, rows[works])
        shown.values[cells] = values[cells]
        if not len(rows := rows[~works]):
            break
