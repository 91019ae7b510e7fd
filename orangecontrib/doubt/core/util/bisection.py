"""Inverts many monotone functions of whole numbers at once, by bisection.

The searches use it to find the step of a feature at which a preprocessed column crosses a
threshold.
"""

import itertools
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from .arrays import Array


class Bracket(NamedTuple):
    """Two arguments of each of `n` functions, between which it crosses its target."""

    #: The arguments and the values there, both as (2, n). The end with the lower value is first.
    arguments: Array
    values: Array


def narrow(
    function: Callable[[Array, Array], Array], bracket: Bracket, targets: Array, exact: bool
) -> Bracket:
    """Narrow each bracket, in place, until its two arguments are neighbours, and return it.

    The first argument then gives a value up to the target, and the second a value above it. Unless
    `exact` is set, a search also ends when its first argument hits the target.

    `function(indices, arguments)` evaluates the functions with those indices, each at its argument.
    """
    arguments, values = bracket
    pending = np.arange(len(targets))
    for tries in itertools.count():
        below, above = arguments[:, pending]
        middle = np.floor((below + above) / 2)
        is_open = (middle != below) & (middle != above) & np.isfinite(middle)
        if not exact:
            is_open &= values[0, pending] != targets[pending]
        pending = pending[is_open]
        below, above, tried = below[is_open], above[is_open], middle[is_open]
        if not len(pending):
            break
        if tries < 3:  # most functions are straight lines, so try interpolation first
            low, high = values[:, pending]
            fraction = np.nan_to_num((targets[pending] - low) / np.maximum(high - low, 1e-300))
            guess = np.rint(below + np.clip(fraction, 0, 1) * (above - below))
            tried = np.clip(guess, np.minimum(below, above) + 1, np.maximum(below, above) - 1)
        results = function(pending, tried)
        end = (results > targets[pending]).astype(np.intp)
        arguments[end, pending], values[end, pending] = tried, results
    return bracket
