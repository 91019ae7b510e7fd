"""Rounds arrays of numbers, each to decimals of its own, so that sentences can show short values.

A count of decimals may be negative: -2 stands for whole hundreds. A number with `d` decimals is a
whole multiple of `10 ** -d`.
"""

from collections.abc import Iterator

import numpy as np

from .arrays import Array

MOST_DECIMALS = 20
#: Beyond this many multiples, floats cannot tell neighbouring decimals apart.
MOST_MULTIPLES = 1e15


def decimals_for(width: Array) -> Array:
    """Return how many decimals it takes to cut each width into ten parts or more.

    Wide intervals still get whole units, which is 0. Only from 100,000 on is the count negative.
    """
    needed = np.ceil(1 - np.log10(np.maximum(width, 1e-20)) - 1e-9)
    return np.where(needed >= 0, needed, np.minimum(needed + 3, 0))


def decimal(multiple: Array, decimals: Array) -> Array:
    """Return `multiple * 10 ** -decimals`, as exactly the float that its text would be read as.

    Dividing by a power of ten rounds once, while multiplying by 0.1 would round twice.
    """
    return multiple * 10.0 ** np.maximum(-decimals, 0) / 10.0 ** np.maximum(decimals, 0)


def is_decimal(values: Array, decimals: Array) -> Array:
    """Return a mask of the values that can be written exactly with so many decimals."""
    return decimal(np.rint(values * 10.0**decimals), decimals) == values


def decimals_of(values: Array) -> Array:
    """Return the fewest decimals that write each value exactly, up to `MOST_DECIMALS`."""
    decimals, pending = np.zeros(len(values)), np.arange(len(values))
    for count in range(MOST_DECIMALS):
        pending = pending[~is_decimal(values[pending], np.array(count))]
        if not len(pending):
            break
        decimals[pending] += 1
    return decimals


def round_towards(values: Array, sign: Array, decimals: Array) -> Array:
    """Round each value to its decimals: up where `sign` is 1, and down where it is -1.

    A value is left as it is if floats are too coarse for that many decimals.
    """
    multiple = np.rint(sign * values * 10.0**decimals)
    multiple += decimal(multiple, decimals) < sign * values
    rounded = sign * decimal(multiple, decimals)
    return np.where(np.abs(multiple) < MOST_MULTIPLES, rounded, values) + 0.0  # no negative zero


def roundings(value: float, halves: bool = False) -> Iterator[float]:
    """Yield 0, and then the value with ever more significant digits, up to all of them.

    With `halves`, each rounding is followed by that of twice the value, halved: 25 comes before 24.
    """
    yield 0.0
    for digits in range(1, 16):
        for factor in (1, 2) if halves else (1,):
            yield float(f"{value * factor:.{digits}g}") / factor
