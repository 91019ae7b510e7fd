"""Where each of some rows can go, and at what cost.

A point is a whole step for each lever: 0 is the row's own value, 2 the second possible value
above it, and -1 the first below.
"""

from collections.abc import Sequence

import numpy as np

from ..aliases import Array
from ..grouping import groups
from ..judge import Judge
from ..questions import Cells, Questions
from .levers import Lever
from .request import Request


class Room:
    """Arrays with a first axis of 2 have down, and then up."""

    def __init__(self, judge: Judge, levers: Sequence[Lever], request: Request) -> None:
        self.levers, self._names = levers, [lever.name for lever in levers]
        #: (rows, levers) in the user's units
        self.origin = judge.values_of(self._names).reshape(len(levers), len(judge)).T
        self.is_category = np.array([lever.is_category for lever in levers], bool)
        #: (2, rows, levers) the position of the first step, and how many steps there are
        self.nearest, self.most = np.zeros((2, 2, *self.origin.shape), np.int64)
        #: (2, rows, levers) the cost of the first step, and (levers) that of each further one
        self.first_cost, self.step_cost = np.ones(self.most.shape), np.zeros(len(levers))
        for index, lever in enumerate(levers):
            self._measure(index, lever, request)

    def _measure(self, index: int, lever: Lever, request: Request) -> None:
        own = self.origin[:, index]
        below, above = self.nearest[:, :, index] = lever.around(own)
        is_known = np.isfinite(own) & ~np.isin(own, lever.kept)
        self.most[0, :, index] = (below + 1) * is_known * (lever.name not in request.up)
        self.most[1, :, index] = (lever.count - above) * is_known * (lever.name not in request.down)
        if not lever.is_category:
            values = lever.value_at(np.clip((below, above), 0, lever.count - 1))
            self.first_cost[:, :, index] = np.where(is_known, abs(values - own), 0)
            self.first_cost[:, :, index] /= lever.deviation
            width = np.ptp(lever.value_at(np.array([0, lever.count - 1])))
            self.step_cost[index] = width / max(lever.count - 1, 1) / lever.deviation

    def blank(self, count: int) -> Array:
        """Points that change nothing."""
        return np.zeros((count, len(self.levers)), np.int64)

    def positions(self, rows: Array | int, levers: Array | int, steps: Array) -> Array:
        """Among the levers' values. No step may be 0."""
        return self.nearest[(steps > 0).astype(int), rows, levers] + steps - np.sign(steps)

    def steps_to(self, rows: Array | int, levers: Array | int, positions: Array) -> Array:
        below, above = self.nearest[0, rows, levers], self.nearest[1, rows, levers]
        return np.maximum(positions - above + 1, 0) + np.minimum(positions - below - 1, 0)

    def values(self, rows: Array, levers: Array, steps: Array) -> Array:
        positions, values = self.positions(rows, levers, steps), np.empty(len(steps))
        for index, own in groups(levers):
            values[own] = self.levers[index].value_at(positions[own])
        return values

    def step_costs(self, rows: Array | int, levers: Array, steps: Array) -> Array:
        first = self.first_cost[(steps > 0).astype(int), rows, levers]
        return (first + (np.abs(steps) - 1) * self.step_cost[levers]) * (steps != 0)

    def costs(self, rows: Array, points: Array) -> Array:
        at, levers = np.nonzero(points)
        each = self.step_costs(rows[at], levers, points[at, levers])
        return np.bincount(at, each, len(points)).astype(float)

    def affordable(self, rows: Array, budgets: Array) -> Array:
        """(2, n, levers) how many steps each way stay within (n, levers) budgets."""
        left = budgets - self.first_cost[:, rows]
        with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
            steps = np.where(left < 0, 0, np.floor(left / self.step_cost) + 1)
        return np.fmin(steps, self.most[:, rows]).astype(np.int64)

    def questions(self, rows: Array, points: Array) -> Questions:
        at, levers = np.nonzero(points)
        values = self.values(rows[at], levers, points[at, levers])
        return Questions.of_cells(rows, self._names, Cells(at, levers, values))
