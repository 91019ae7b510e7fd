"""Rounds many numbers at once, each to decimals of its own."""

from collections.abc import Iterator

import numpy as np

from .arrays import Array

MOST_DECIMALS = 20
#: Beyond this many multiples, floats cannot tell neighbouring decimals apart.
MOST_MULTIPLES = 1e15


def decimals_for(width: Array) -> Array:
    """Enough to cut a step in ten or more; whole units, unless the step is huge."""
    needed = np.ceil(1 - np.log10(np.maximum(width, 1e-20)) - 1e-9)
    return np.where(needed >= 0, needed, np.minimum(needed + 3, 0))


def decimal(multiple: Array, decimals: Array) -> Array:
    """Exactly the number that the decimal would be read as."""
    return multiple * 10.0 ** np.maximum(-decimals, 0) / 10.0 ** np.maximum(decimals, 0)


def is_decimal(values: Array, decimals: Array) -> Array:
    return decimal(np.rint(values * 10.0**decimals), decimals) == values


def decimals_of(values: Array) -> Array:
    """How many each one has."""
    decimals, left = np.zeros(len(values)), np.arange(len(values))
    for count in range(MOST_DECIMALS):
        left = left[~is_decimal(values[left], np.array(count))]
        if not len(left):
            break
        decimals[left] += 1
    return decimals


def rounded_along(values: Array, way: Array, decimals: Array) -> Array:
    """Each value, or the next decimal from it in its `way`, which is 1 or -1."""
    multiple = np.rint(way * values * 10.0**decimals)
    multiple += decimal(multiple, decimals) < way * values
    rounded = np.where(np.abs(multiple) < MOST_MULTIPLES, way * decimal(multiple, decimals), values)
    return rounded + 0.0  # turns -0.0 into 0.0


def roundings(value: float, halves: bool = False) -> Iterator[float]:
    """Yield 0, and then the value with ever more significant digits, up to all of them.

    With `halves`, each rounding is followed by that of twice the value, halved: 25 comes before 24.
    """
    yield 0.0
    for digits in range(1, 16):
        for factor in (1, 2) if halves else (1,):
            yield float(f"{value * factor:.{digits}g}") / factor
