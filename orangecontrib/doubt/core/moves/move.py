"""What every kind of move offers the search and the explanations."""

from typing import Protocol

import numpy as np

from ..aliases import Array, Name
from ..words import rounded

#: Down, then up.
SIGNS = np.array([-1, 1])
#: The causes whose values are only a list: none of them lies up or down from the row's own.
UNDIRECTED = ("category", "missing")


class Candidates(Protocol):
    """The values that one feature may take in place of its own.

    They lie along two paths, down and up, and are numbered from 1. A later step is never
    nearer to the start than an earlier one. A step that cannot be taken gives the start.
    """

    @property
    def n_steps(self) -> int:
        """Each way."""

    def value_at(self, values: Array, sign: Array | int, step: Array | int) -> Array:
        """A new array. The arguments broadcast."""


class Move(Candidates, Protocol):
    """Those values, with their words."""

    @property
    def feature(self) -> Name: ...

    @property
    def cause(self) -> str:
        """Its kind, as `Result.cause` gives it."""

    def size(self, signed_step: int) -> str:
        """In a few letters, such as "−3%" or "+1". Positive is towards higher values."""


def moved(move: Move, values: Array, signed_steps: Array) -> Array:
    """The values after steps that are negative for down, and 0 for none."""
    steps = np.maximum(np.abs(signed_steps), 1)
    return np.where(signed_steps == 0, values, move.value_at(values, np.sign(signed_steps), steps))


def differs(start: Array, end: Array) -> Array:
    """Whether a step changed the value. A missing value that stays missing has not changed."""
    return (end != start) & (end == end)


def signed(size: float, digits: int = 3) -> str:
    return f"{'+' if size > 0 else '−'}{rounded(abs(size), digits)}"
