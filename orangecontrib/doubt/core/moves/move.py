"""What every kind of move offers the search and the explanations."""

from typing import Protocol

import numpy as np

from ..aliases import Array, Name

#: Down, then up.
SIGNS = np.array([-1, 1])


class Move(Protocol):
    """The values that one feature may take in place of its own.

    They lie along two paths, down and up, and are numbered from 1. A later step is never
    nearer to the start than an earlier one. A step that cannot be taken gives the start.
    """

    @property
    def feature(self) -> Name: ...

    @property
    def n_steps(self) -> int:
        """Each way."""

    def value_at(self, values: Array, sign: Array | int, step: Array | int) -> Array:
        """A new array. The arguments broadcast."""

    def words(self, start: float, end: float, step: int) -> str:
        """Such as "amount were 1% higher (5000 → 5050)"."""


def moved(move: Move, values: Array, signed_steps: Array) -> Array:
    """The values after steps that are negative for down, and 0 for none."""
    steps = np.maximum(np.abs(signed_steps), 1)
    return np.where(signed_steps == 0, values, move.value_at(values, np.sign(signed_steps), steps))


def differs(start: Array, end: Array) -> Array:
    """Whether a step changed the value. A missing value that stays missing has not changed."""
    return (end != start) & (end == end)
