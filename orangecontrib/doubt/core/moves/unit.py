"""A whole number goes up and down by one, however large a percent that is."""

from dataclasses import dataclass

import numpy as np

from ..aliases import Array, Name
from .move import signed


@dataclass(frozen=True, eq=False)
class UnitMove:
    feature: Name
    #: The least and the most that it may become.
    low: float
    high: float
    #: Whether a negative value goes down on the way "up", as it does by percent of value.
    #: The search can then follow this move and that one along the same path.
    mirrors_negatives: bool

    cause = "unit"
    n_steps = 1

    def value_at(self, values: Array, sign: Array | int, step: Array | int) -> Array:
        way = np.multiply(sign, step, dtype=float)
        if self.mirrors_negatives and (values < 0).any():
            way = way * (1 - 2 * (values < 0))
        moved = way * (np.floor(way * values) + 1) + 0.0
        return np.where((self.low <= moved) & (moved <= self.high), moved, values)

    def size(self, signed_step: int) -> str:
        return signed(signed_step)
