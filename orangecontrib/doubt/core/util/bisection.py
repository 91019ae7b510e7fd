"""Inverts monotone functions of whole numbers, many at once."""

import itertools
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from .arrays import Array


class Bracket(NamedTuple):
    #: (2, n) two arguments of each function, and its values there, the lower first
    arguments: Array
    values: Array


def narrow(
    function: Callable[[Array, Array], Array], bracket: Bracket, targets: Array, exact: bool
) -> Bracket:
    """Close in, in place, until neighbours give a value up to the target and one above it.

    `function` takes positions and their arguments. Unless `exact`, a hit on the target will do.
    """
    arguments, values = bracket
    left = np.arange(len(targets))
    for tries in itertools.count():
        below, above = arguments[:, left]
        middle = np.floor((below + above) / 2)
        is_open = (middle != below) & (middle != above) & np.isfinite(middle)
        if not exact:
            is_open &= values[0, left] != targets[left]
        left, below, above, trial = left[is_open], below[is_open], above[is_open], middle[is_open]
        if not len(left):
            break
        if tries < 3:  # most are straight lines, for which these guesses are enough
            low, high = values[:, left]
            share = np.nan_to_num((targets[left] - low) / np.maximum(high - low, 1e-300))
            guess = np.rint(below + np.clip(share, 0, 1) * (above - below))
            trial = np.clip(guess, np.minimum(below, above) + 1, np.maximum(below, above) - 1)
        found = function(left, trial)
        end = (found > targets[left]).astype(np.intp)
        arguments[end, left], values[end, left] = trial, found
    return bracket
