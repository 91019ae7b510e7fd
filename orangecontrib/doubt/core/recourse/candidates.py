"""Batches of points, as the searches for recourse pass them around, and the choice among them.

A point has a signed step for each action, where 0 keeps the row's own value. `Variants` are points
still to be tried, and `Candidates` are points that give the wanted answer.

An action is one feature that may change, and a step is a position on its grid of values.
"""

from typing import NamedTuple

import numpy as np

from ..util.arrays import Array, groups
from .action_set import ActionSet


def cheapest_per_key(keys: Array, costs: Array, count: int = 1) -> Array:
    """Return the indices of each key's `count` lowest costs. The earlier of equal costs wins."""
    order = np.lexsort((costs, keys))
    ranks = np.arange(len(order)) - np.searchsorted(keys[order], keys[order])
    return order[ranks < count]


class Variants(NamedTuple):
    """Points that each differ from a base point in the step of one action."""

    #: Each variant's base point by its index, the action that differs, and that action's new step.
    base: Array
    action: Array
    step: Array

    def take(self, which: Array | slice) -> "Variants":
        """Return the variants that an index array, a mask or a slice selects."""
        return Variants(self.base[which], self.action[which], self.step[which])

    def apply(self, bases: Array) -> Array:
        """Return the variants as (variants, actions) points, given their base points."""
        points = bases[self.base]
        points[np.arange(len(points)), self.action] = self.step
        return points


def changes_in(points: Array) -> Variants:
    """Return the non-zero steps of (points, actions) points, each with its point and action."""
    point, action = np.nonzero(points)
    return Variants(point, action, points[point, action])


class Candidates(NamedTuple):
    """Counterfactuals: (points, actions) points that give the wanted answer, with their rows."""

    rows: Array
    points: Array

    def take(self, which: Array) -> "Candidates":
        """Return the candidates that an index array or a mask selects."""
        return Candidates(self.rows[which], self.points[which])

    def plus(self, other: "Candidates") -> "Candidates":
        """Return these candidates, followed by the `other` ones."""
        return Candidates(np.append(self.rows, other.rows), np.vstack((self.points, other.points)))

    def min_costs(self, action_set: ActionSet, discounts: Array | float = 0) -> Array:
        """Return the lowest cost for every row of the action set; infinite if it has no point.

        `discounts` are taken off the points' costs first.
        """
        costs = np.full(len(action_set.origin), np.inf)
        np.minimum.at(costs, self.rows, action_set.costs(*self) - discounts)
        return costs

    def cheapest(self, costs: Array, count: int) -> "Candidates":
        """Return each row's `count` cheapest points, no two of which use the same actions."""
        if not len(self.rows):
            return self
        keys = np.column_stack((self.rows, np.packbits(self.points != 0, axis=1)))
        best = cheapest_per_key(np.unique(keys, axis=0, return_inverse=True)[1].ravel(), costs)
        return self.take(best[cheapest_per_key(self.rows[best], costs[best], count)])

    def distinct(self, action_set: ActionSet, count: int) -> "Candidates":
        """Return each row's `count` cheapest points.

        A point is skipped if it uses every action that a cheaper, kept point of its row uses.
        """
        kept: list[int] = []
        costs = action_set.costs(*self)
        for _, indices in groups(self.rows):
            indices = indices[np.argsort(costs[indices], kind="stable")]
            for _ in range(count):
                if len(indices):
                    kept.append(indices[0])
                    is_used = self.points[indices] != 0
                    indices = indices[~is_used[:, is_used[0]].all(axis=1)]
        return self.take(np.array(kept, int))
