"""The points that reach the goal, and the choice among them."""

from typing import NamedTuple

import numpy as np

from ..util.arrays import Array, groups
from .action_set import ActionSet


def cheapest_per_key(keys: Array, costs: Array, count: int = 1) -> Array:
    """The positions of each key's lowest costs. The earlier of equals wins."""
    order = np.lexsort((costs, keys))
    ranks = np.arange(len(order)) - np.searchsorted(keys[order], keys[order])
    return order[ranks < count]


class Candidates(NamedTuple):
    """Points that reach the goal."""

    rows: Array
    points: Array

    def take(self, which: Array) -> "Candidates":
        return Candidates(self.rows[which], self.points[which])

    def plus(self, *others: "Candidates") -> "Candidates":
        return Candidates(*map(np.concatenate, zip(self, *others, strict=True)))

    def min_costs(self, action_set: ActionSet) -> Array:
        """For every row of the room."""
        least = np.full(len(action_set.origin), np.inf)
        np.minimum.at(least, self.rows, action_set.costs(*self))
        return least

    def cheapest(
        self, action_set: ActionSet, count: int, costs: Array | None = None
    ) -> "Candidates":
        """Of each row, with another set of levers each."""
        if not len(self.rows):
            return self
        costs = action_set.costs(*self) if costs is None else costs
        keys = np.column_stack((self.rows, np.packbits(self.points != 0, axis=1)))
        sets = cheapest_per_key(np.unique(keys, axis=0, return_inverse=True)[1].ravel(), costs)
        return self.take(sets[cheapest_per_key(self.rows[sets], costs[sets], count)])

    def distinct(self, action_set: ActionSet, count: int) -> "Candidates":
        """Each row's cheapest. A point with all of a cheaper one's levers is no other way."""
        kept: list[int] = []
        costs = action_set.costs(*self)
        for _, own in groups(self.rows):
            own = own[np.argsort(costs[own], kind="stable")]
            for _ in range(count):
                if len(own):
                    kept.append(own[0])
                    own = own[~self.points[own][:, self.points[own[0]] != 0].all(axis=1)]
        return self.take(np.array(kept, int))
