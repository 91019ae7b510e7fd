"""The points that reach the goal, and the choice among them."""

from typing import NamedTuple

import numpy as np

from ..util.arrays import Array, groups
from .action_set import Room


def cheapest_of_each(keys: Array, costs: Array, count: int = 1) -> Array:
    """The positions of each key's lowest costs. The earlier of equals wins."""
    order = np.lexsort((costs, keys))
    ranks = np.arange(len(order)) - np.searchsorted(keys[order], keys[order])
    return order[ranks < count]


class Found(NamedTuple):
    """Points that reach the goal."""

    rows: Array
    points: Array

    def take(self, which: Array) -> "Found":
        return Found(self.rows[which], self.points[which])

    def plus(self, *others: "Found") -> "Found":
        return Found(*map(np.concatenate, zip(self, *others, strict=True)))

    def least_costs(self, room: Room) -> Array:
        """For every row of the room."""
        least = np.full(len(room.origin), np.inf)
        np.minimum.at(least, self.rows, room.costs(*self))
        return least

    def cheapest(self, room: Room, count: int, costs: Array | None = None) -> "Found":
        """Of each row, with another set of levers each."""
        if not len(self.rows):
            return self
        costs = room.costs(*self) if costs is None else costs
        keys = np.column_stack((self.rows, np.packbits(self.points != 0, axis=1)))
        sets = cheapest_of_each(np.unique(keys, axis=0, return_inverse=True)[1].ravel(), costs)
        return self.take(sets[cheapest_of_each(self.rows[sets], costs[sets], count)])

    def distinct(self, room: Room, count: int) -> "Found":
        """Each row's cheapest. A point with all of a cheaper one's levers is no other way."""
        kept: list[int] = []
        costs = room.costs(*self)
        for _, own in groups(self.rows):
            own = own[np.argsort(costs[own], kind="stable")]
            for _ in range(count):
                if len(own):
                    kept.append(own[0])
                    own = own[~self.points[own][:, self.points[own[0]] != 0].all(axis=1)]
        return self.take(np.array(kept, int))
