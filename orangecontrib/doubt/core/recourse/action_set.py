"""The action sets of a block of rows: the points that each row may move to, and their costs.

A point has a whole, signed step for each action: 0 is the row's own value, 2 the second possible
value above it, and -1 the first below. Points come as a (points, actions) array, with a `rows`
array that names the row which each starts from. All the searches and solvers work on such points.

An action is one feature that may change, with its ordered values. A position counts those values
from the lowest, and a step from the row's own. A block is the rows that one worker handles.
"""

from collections.abc import Sequence

import numpy as np

from ..model.adapter import ModelAdapter
from ..model.perturbations import Cells, Perturbations
from ..util.arrays import Array, groups
from .actions import Action, as_written
from .request import Request


class ActionSet:
    """Converts between steps, values and costs, for the rows of one adapter.

    In its (2, rows, actions) arrays the first axis is the direction: down, and then up.
    """

    def __init__(self, adapter: ModelAdapter, actions: Sequence[Action], request: Request) -> None:
        self.actions, self.names = actions, [action.name for action in actions]
        #: The rows' own (rows, actions) values, in the user's units.
        self.origin = adapter.values_of(self.names).reshape(len(actions), len(adapter)).T
        self.is_category = np.array([action.is_category for action in actions], bool)
        self.is_continuous = np.array([action.is_continuous for action in actions], bool)
        shape = (2, *self.origin.shape)
        #: Where the first step lands among the action's values, and how many steps are allowed.
        self.first_position, self.max_steps = np.zeros((2, *shape), np.int64)
        #: The first step costs `first_cost` and the last `last_cost`. Step k between them costs
        #: `base_cost` plus k times the action's `step_cost`. The first and last are stored apart,
        #: because a range can end between two values of the grid.
        self.first_cost, self.last_cost, self.base_cost = np.ones((3, *shape))
        self.step_cost = np.zeros(len(actions))
        for index, action in enumerate(actions):
            self._add_action(index, action, request)

    def _add_action(self, index: int, action: Action, request: Request) -> None:
        """Fill in one action's allowed steps and their costs, for all the rows."""
        start = self.origin[:, index]
        below, above = action.neighbors(start)
        if request.rounded and not action.is_category:  # 3.2 is no change from 3.200000047683716.
            before, after = action.neighbors(as_written(start))
            below, above = np.minimum(below, before), np.maximum(above, after)
        self.first_position[:, :, index] = below, above
        can_move = np.isfinite(start) & ~np.isin(start, action.kept)
        if action.name not in request.up:
            self.max_steps[0, :, index] = (below + 1) * can_move
        if action.name not in request.down:
            self.max_steps[1, :, index] = (action.count - above) * can_move
        # Any change of a category costs 1, which the arrays of costs hold already.
        if action.is_category:
            return

        def cost_of(values: Array) -> Array:
            """Return the (2, rows) costs of going down to `values[0]`, and up to `values[1]`."""
            return np.where(can_move, [[-1], [1]] * (values - start), 0) / action.deviation

        last = action.count - 1
        ends, firsts = np.array([0, last]), np.clip((below, above), 0, last)
        self.step_cost[index] = np.ptp(action.evenly_at(ends)) / last / action.deviation
        self.base_cost[:, :, index] = cost_of(action.evenly_at(firsts)) - self.step_cost[index]
        self.first_cost[:, :, index] = np.abs(cost_of(action.value_at(firsts)))
        self.last_cost[:, :, index] = np.abs(cost_of(action.value_at(ends)[:, None]))

    def is_free(self, row: int) -> Array:
        """Return a mask of the actions in which the row has any step to take."""
        return self.max_steps[:, row].any(axis=0)

    def zeros(self, count: int) -> Array:
        """Return `count` points that change nothing."""
        return np.zeros((count, len(self.actions)), np.int64)

    def positions(self, rows: Array | int, actions: Array | int, steps: Array) -> Array:
        """Return the position among its action's values at which each non-zero step lands."""
        return self.first_position[(steps > 0).astype(int), rows, actions] + steps - np.sign(steps)

    def steps_to(self, rows: Array | int, actions: Array | int, positions: Array) -> Array:
        """Return the signed step that takes each row to a position among its action's values."""
        below, above = self.first_position[:, rows, actions]
        return np.maximum(positions - above + 1, 0) + np.minimum(positions - below - 1, 0)

    def values(self, rows: Array, actions: Array, steps: Array) -> Array:
        """Return the value, in the user's units, at which each non-zero step lands."""
        positions, values = self.positions(rows, actions, steps), np.empty(len(steps))
        for index, in_group in groups(actions):
            values[in_group] = self.actions[index].value_at(positions[in_group])
        return values

    def step_costs(self, rows: Array | int, actions: Array, steps: Array) -> Array:
        """Return the cost of each step of an action from a row. The arguments are broadcast."""
        cells = (steps > 0).astype(int), rows, actions
        costs = self.base_cost[cells] + np.abs(steps) * self.step_cost[actions]
        costs = np.minimum(np.maximum(costs, self.first_cost[cells]), self.last_cost[cells])
        return costs * (steps != 0)

    def action_costs(self, rows: Array, points: Array) -> Array:
        """Return the (points, actions) cost of every step of the points."""
        return self.step_costs(rows[:, None], np.arange(len(self.actions)), points)

    def costs(self, rows: Array, points: Array) -> Array:
        """Return each point's cost, which is the sum of the costs of its steps."""
        point, action = np.nonzero(points)
        costs = self.step_costs(rows[point], action, points[point, action])
        return np.bincount(point, costs, len(points)).astype(float)

    def affordable(self, rows: Array, budgets: Array) -> Array:
        """Return how many steps, down and up, each action can take within its budget of cost.

        The budgets are (rows, actions) or (rows, 1), and the result is (2, rows, actions).
        """
        with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
            steps = np.maximum(np.floor((budgets - self.base_cost[:, rows]) / self.step_cost), 1)
        steps = np.where(budgets >= self.last_cost[:, rows], np.inf, steps)
        steps = np.where(budgets < self.first_cost[:, rows], 0, steps)
        return np.fmin(steps, self.max_steps[:, rows]).astype(np.int64)

    def perturbations(self, rows: Array, points: Array) -> Perturbations:
        """Return the points as changed rows in the user's units, which the model can be asked."""
        point, action = np.nonzero(points)
        values = self.values(rows[point], action, points[point, action])
        return Perturbations.of_cells(rows, self.names, Cells(point, action, values))
