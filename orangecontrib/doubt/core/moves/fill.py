"""A missing value is tried at typical ones."""

from dataclasses import dataclass

import numpy as np

from ..aliases import Array, Name


@dataclass(frozen=True, eq=False)
class FillMove:
    """The first step down is the most typical value, and both paths lead away from it."""

    feature: Name
    #: Numbers in rising order, or the codes of categories with the commonest first.
    typical: Array
    is_number: bool

    cause = "missing"

    @property
    def middle(self) -> int:
        return (len(self.typical) - 1) // 2 if self.is_number else 0

    @property
    def n_steps(self) -> int:
        return max(self.middle + 1, len(self.typical) - self.middle - 1)

    def value_at(self, values: Array, sign: Array | int, step: Array | int) -> Array:
        wanted: Array = self.middle + sign * step + (np.asarray(sign) < 0)
        fills = np.append(self.typical, np.nan)[np.clip(wanted, 0, len(self.typical) - 1)]
        return np.where(np.isnan(values), fills, values)

    def size(self, signed_step: int) -> str:
        return "unknown"
