"""Finds the values that a sentence names: no more digits than the data has, or the flip needs."""

from typing import NamedTuple

import numpy as np

from ..aliases import Array
from ..decision import changed
from ..moves.percent import PercentMove
from .decimals import decimals_for, decimals_of, rounded_along
from .points import FlipPoints
from .tipping import Tipping

#: Decimals to add to the data's own, before a joint flip is given in full.
FURTHER_DECIMALS = 6


class Shown(NamedTuple):
    #: (cells) the values
    values: Array
    #: (rows) the class that the model gave for exactly these
    label: Array


def shorten(points: FlipPoints, label: Array, tipping: Tipping) -> Shown:
    """A single flip is named by its tipping point, and a joint one by all its values."""
    is_single = points.count == 1
    shown = Shown(points.end.copy(), np.where(is_single, tipping.label, label))
    shown.values[points.lead[is_single]] = tipping.value[is_single]
    is_sized = np.array([isinstance(move, PercentMove) for move in points.moves])
    _shorten_singles(points, shown, np.flatnonzero(is_single & is_sized[points.move[points.lead]]))
    _shorten_joint(points, shown, np.flatnonzero(~is_single))
    return shown


def _shorten_singles(points: FlipPoints, shown: Shown, rows: Array) -> None:
    """Round each tipping point onwards, but no further than its step."""
    cells = points.lead[rows]
    start, tipping, end = points.start[cells], shown.values[cells], points.end[cells]
    way, short = np.sign(end - start), tipping.copy()
    decimals, fewest = decimals_of(tipping) - 1, decimals_of(start)
    while len(left := np.flatnonzero(decimals >= fewest)):
        rounder = rounded_along(tipping[left], way[left], decimals[left])
        fits = way[left] * rounder <= way[left] * end[left]
        short[left[fits]] = rounder[fits]
        decimals[left] = np.where(fits, decimals[left] - 1, -1)
    if len(new := np.flatnonzero(short != tipping)):
        labels = points.labels_with_lead(rows[new], short[new])
        confirmed = new[~changed(shown.label[rows[new]], labels)]
        shown.values[cells[confirmed]] = short[confirmed]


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
