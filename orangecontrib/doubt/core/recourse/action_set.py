"""Where each of some rows can go, and at what cost.

A point is a whole step for each lever: 0 is the row's own value, 2 the second possible value
above it, and -1 the first below.
"""

from collections.abc import Sequence

import numpy as np

from ..model.adapter import ModelAdapter
from ..model.perturbations import Cells, Perturbations
from ..util.arrays import Array, groups
from .actions import Action, as_written
from .request import Request


class ActionSet:
    """Arrays with a first axis of 2 have down, and then up."""

    def __init__(self, adapter: ModelAdapter, actions: Sequence[Action], request: Request) -> None:
        self.actions, self._names = actions, [action.name for action in actions]
        #: (rows, levers) in the user's units
        self.origin = adapter.values_of(self._names).reshape(len(actions), len(adapter)).T
        self.is_category = np.array([action.is_category for action in actions], bool)
        #: (2, rows, levers) the position of the first step, and how many steps there are
        self.first_position, self.max_steps = np.zeros((2, 2, *self.origin.shape), np.int64)
        self.is_continuous = np.array([action.is_continuous for action in actions], bool)
        #: (2, rows, levers) the costs of the first step and of the last
        self.first_cost, self.last_cost = np.ones((2, *self.max_steps.shape))
        #: Between those, step k costs `base_cost` (2, rows, levers) plus k times `step_cost`
        #: (levers). The first and the last may differ, as the range can end between two decimals.
        self.base_cost, self.step_cost = np.ones(self.max_steps.shape), np.zeros(len(actions))
        for index, action in enumerate(actions):
            self._measure(index, action, request)

    def _measure(self, index: int, action: Action, request: Request) -> None:
        own = self.origin[:, index]
        below, above = action.neighbors(own)
        if request.rounded and not action.is_category:  # 3.2 is no change from 3.200000047683716
            before, after = action.neighbors(as_written(own))
            below, above = np.minimum(below, before), np.maximum(above, after)
        self.first_position[:, :, index] = below, above
        is_known = np.isfinite(own) & ~np.isin(own, action.kept)
        self.max_steps[0, :, index] = (below + 1) * is_known * (action.name not in request.up)
        self.max_steps[1, :, index] = (
            (action.count - above) * is_known * (action.name not in request.down)
        )
        if action.is_category:
            return

        def cost_of(values: Array) -> Array:
            return np.where(is_known, np.array([[-1], [1]]) * (values - own), 0) / action.deviation

        ends, firsts = np.array([0, action.count - 1]), np.clip((below, above), 0, action.count - 1)
        step_cost = np.ptp(action.evenly_at(ends)) / (action.count - 1) / action.deviation
        self.step_cost[index] = step_cost
        self.base_cost[:, :, index] = cost_of(action.evenly_at(firsts)) - step_cost
        self.first_cost[:, :, index] = np.abs(cost_of(action.value_at(firsts)))
        self.last_cost[:, :, index] = np.abs(cost_of(action.value_at(ends)[:, None]))

    def is_free(self, row: int) -> Array:
        """(levers) whether the row has any step to take."""
        return self.max_steps[:, row].any(axis=0)

    def zeros(self, count: int) -> Array:
        """Points that change nothing."""
        return np.zeros((count, len(self.actions)), np.int64)

    def positions(self, rows: Array | int, actions: Array | int, steps: Array) -> Array:
        """Among the levers' values. No step may be 0."""
        return self.first_position[(steps > 0).astype(int), rows, actions] + steps - np.sign(steps)

    def steps_to(self, rows: Array | int, actions: Array | int, positions: Array) -> Array:
        below, above = self.first_position[0, rows, actions], self.first_position[1, rows, actions]
        return np.maximum(positions - above + 1, 0) + np.minimum(positions - below - 1, 0)

    def values(self, rows: Array, actions: Array, steps: Array) -> Array:
        positions, values = self.positions(rows, actions, steps), np.empty(len(steps))
        for index, own in groups(actions):
            values[own] = self.actions[index].value_at(positions[own])
        return values

    def step_costs(self, rows: Array | int, actions: Array, steps: Array) -> Array:
        at = (steps > 0).astype(int), rows, actions
        even = self.base_cost[at] + np.abs(steps) * self.step_cost[actions]
        return np.minimum(np.maximum(even, self.first_cost[at]), self.last_cost[at]) * (steps != 0)

    def costs(self, rows: Array, points: Array) -> Array:
        at, actions = np.nonzero(points)
        each = self.step_costs(rows[at], actions, points[at, actions])
        return np.bincount(at, each, len(points)).astype(float)

    def affordable(self, rows: Array, budgets: Array) -> Array:
        """(2, n, levers) how many steps each way stay within (n, levers) budgets."""
        with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
            steps = np.maximum(np.floor((budgets - self.base_cost[:, rows]) / self.step_cost), 1)
        steps = np.where(budgets >= self.last_cost[:, rows], np.inf, steps)
        steps = np.where(budgets < self.first_cost[:, rows], 0, steps)
        return np.fmin(steps, self.max_steps[:, rows]).astype(np.int64)

    def perturbations(self, rows: Array, points: Array) -> Perturbations:
        at, actions = np.nonzero(points)
        values = self.values(rows[at], actions, points[at, actions])
        return Perturbations.of_cells(rows, self._names, Cells(at, actions, values))
