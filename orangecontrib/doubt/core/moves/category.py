"""A category takes another of its values."""

from dataclasses import dataclass

import numpy as np

from ..aliases import Array, Name


@dataclass(frozen=True, eq=False)
class CategoryMove:
    """Down goes through the values before the row's own, and up through those after it."""

    feature: Name
    #: The values in their order, as the judge codes them.
    codes: Array
    neighbors_only: bool

    cause = "category"

    @property
    def n_steps(self) -> int:
        return 1 if self.neighbors_only else max(len(self.codes), 1)

    def value_at(self, values: Array, sign: Array | int, step: Array | int) -> Array:
        own = self._positions(values)
        # A value that is not among them stands before them all, but has no neighbours.
        wanted: Array = own + sign * step
        stays = np.isnan(values) | ((own < 0) & ((wanted < 0) | self.neighbors_only))
        if not len(self.codes):
            return np.broadcast_to(values, wanted.shape).copy()
        return np.where(stays, values, self.codes[np.clip(wanted, 0, len(self.codes) - 1)])

    def _positions(self, values: Array) -> Array:
        order = np.append(np.argsort(self.codes), -1)
        found = order[np.searchsorted(self.codes[order[:-1]], values)]
        return np.where(np.append(self.codes, np.nan)[found] == values, found, -1)

    def size(self, signed_step: int) -> str:
        return "other value"
