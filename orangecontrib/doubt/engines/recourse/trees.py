"""The cheapest ways for trees, forests and boosting, by branch and bound over their leaves.

`TreeSolver` translates every split of the forest into a test on an action, once for a request. Each
row is then searched within a radius of cost that grows until it holds a way, since a small radius
leaves few leaves to look at. The loops are in `compiled/tree_ways.py`, which is imported late
because it loads Numba. A point has a signed step for each action.

A way is a set of changes after which the model gives the wanted answer. An action is one feature
that may change. A position indexes its ordered values, and a step counts them from the row's own.
Work is about the number of leaves looked at.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ...core.model.engine import Engine
from ...core.recourse.candidate_evaluator import CandidateEvaluator
from ...core.recourse.encoded_actions import (
    EncodedAction,
    Thresholds,
    crossings,
    crowded_boundaries,
)
from ...core.recourse.solver import Solution, Solver
from ...core.util.arrays import Array, groups
from ..trees.engine import TreeEngine

#: A set of categories is the bits of one int64, whose lowest stands for the row's own value.
MAX_CATEGORIES = 62
#: The radius of cost starts here, and is multiplied by this after each search that finds nothing.
FIRST_RADIUS, GROWTH = 0.2, 1.4
#: While a search is less work than starting it, the radius grows faster.
LIGHT_WORK, LIGHT_GROWTH = 5000, 2.5
#: About this many leaves may be looked at for a row's cheapest way, and for each further one.
BUDGET, FURTHER_BUDGET = 100_000_000, 1_000_000
#: Once that budget is spent, this many more may be looked at to find any way at all.
FALLBACK_BUDGET = 300_000
#: The work between two chances to cancel, and the most leaves in all the lists of a search.
PAUSE_WORK, MAX_LISTED = 2_000_000, 20_000_000


class TreeSolver(Solver):
    """Finds the cheapest ways for an ensemble of trees whose leaf values add up to the scores."""

    def __init__(self, engine: TreeEngine, encoded_actions: Sequence[EncodedAction]) -> None:
        """Translate each split on a column that an action changes into a test on that action."""
        from ..compiled.tree_ways import Splits

        self._engine, nodes = engine, engine.forest.nodes
        self._splits, self.cuts, self.crowded = Splits.blank(len(nodes)), {}, {}
        # As a signed number a leaf's column is -1, so the keys are the columns plus one.
        nodes_of = dict(groups(nodes["column"].astype(np.int32) + 1))
        for action, encoded in enumerate(encoded_actions):
            thresholds = []
            for index, column in enumerate(encoded.columns.tolist()):
                if (node_ids := nodes_of.get(column + 1)) is None:
                    continue
                self._splits.action[node_ids] = action
                if encoded.action.is_category:
                    self._translate_category(encoded, index, node_ids)
                else:
                    thresholds.append(self._translate_number(encoded, index, node_ids))
            if not encoded.action.is_category:
                self.cuts[action] = np.unique(self._splits.cut[self._splits.action == action])
            if len(boundaries := crowded_boundaries(encoded.action, thresholds)):
                self.crowded[action] = boundaries

    def _as_read(self, column: Array) -> Array:
        """Return a column in the precision in which the trees compare it."""
        return column.astype(self._engine.precision).astype(float)

    def _translate_category(self, encoded: EncodedAction, index: int, node_ids: Array) -> None:
        """Store the bits of the categories that go left at nodes that test a category's column.

        `index` says which of the action's columns they test. Position p has bit p + 1.
        """
        nodes, positions = self._engine.forest.nodes[node_ids], np.arange(encoded.action.count)
        values = self._as_read(encoded.at(positions)[:, index])
        missing_left = (nodes["missing"] == nodes["left"])[:, None] & np.isnan(values)
        goes_left = (values <= nodes["threshold"][:, None]) | missing_left
        self._splits.cut[node_ids] = goes_left @ (2 << positions.astype(np.int64))

    def _translate_number(self, encoded: EncodedAction, index: int, node_ids: Array) -> Thresholds:
        """Store the last position before the threshold of nodes that test a number's column.

        `index` says which of the action's columns they test. Return the distinct thresholds.
        """
        thresholds = self._engine.forest.nodes["threshold"][node_ids]
        edges, inverse = np.unique(thresholds, return_inverse=True)
        cuts, self._splits.low_goes_left[node_ids] = crossings(
            lambda positions: self._as_read(encoded.at(positions)[:, index]),
            encoded.action.count,
            edges,
        )
        self._splits.cut[node_ids] = cuts[inverse]
        return Thresholds(lambda x: self._as_read(encoded.column_of(index, x)), edges, cuts)

    def solve(self, evaluator: CandidateEvaluator, row: int, count: int, effort: float) -> Solution:
        """Find up to `count` ways in turn. None uses all the actions of an earlier one."""
        search, radius = _RowSearch(self._engine, self._splits, evaluator, row), FIRST_RADIUS
        ways: list[Array] = []
        while len(ways) < count:
            is_first = not ways
            budget = effort * BUDGET if is_first else FURTHER_BUDGET
            point, is_sure = search.cheapest(ways, radius, budget)
            if point is not None:
                ways.append(point)
                cost = evaluator.action_set.costs(np.array([row]), point[None])[0]
                radius = max(GROWTH * cost, FIRST_RADIUS)
            if not is_sure:
                # The proof is about the first way only, so it stands if a later search is cut off.
                return Solution(ways, proven=not is_first, finished=False)
            if point is None:
                break
        return Solution(ways, proven=True, finished=True)


class _RowSearch:
    """Drives the compiled branch and bound for one row."""

    def __init__(
        self, engine: TreeEngine, splits: Any, evaluator: CandidateEvaluator, row: int
    ) -> None:
        """Copy the row's data into the fixed types and layouts that Numba compiles for.

        `splits` is the solver's `tree_ways.Splits`, typed as Any because it is imported late.
        """
        from ..compiled.tree_ways import RowInput

        assert evaluator.context
        self._forest, self._splits = engine.forest, splits
        self._evaluator, self._row = evaluator, row
        action_set, goal = evaluator.action_set, evaluator.context.goal
        self._goal = goal._replace(
            weights=np.ascontiguousarray(goal.weights),
            tolerance=float(goal.tolerance + np.abs(goal.weights).sum(axis=1).max() * engine.error),
            log_odds=float(goal.log_odds),
        )
        prices = action_set.first_cost, action_set.base_cost, action_set.last_cost
        #: The row as the trees read it, and its actions' first positions, step limits and costs.
        self._case = RowInput(
            evaluator.matrix[row].astype(engine.precision).astype(float),
            action_set.first_position[:, row].copy(),
            action_set.max_steps[:, row].copy(),
            np.stack([costs[:, row] for costs in prices]),
            action_set.step_cost,
            action_set.is_category,
        )
        ends = action_set.action_costs(np.full(2, row), self._case.max_steps * [[-1], [1]])
        #: No point of the row costs more than this.
        self._max_cost = float(ends.max(axis=0).sum())

    def cheapest(
        self, earlier: list[Array], radius: float, budget: float
    ) -> tuple[Array | None, bool]:
        """Return the cheapest way or None, and whether that is proven, by widening the radius.

        The way does not use all the actions of any `earlier` one.
        """
        while True:
            point, work, is_sure = self._within(earlier, radius, budget)
            if point is not None or (is_sure and radius > self._max_cost):
                return point, is_sure
            if not is_sure:
                return self._within(earlier, self._max_cost + 1, FALLBACK_BUDGET)[0], False
            radius *= LIGHT_GROWTH if work < LIGHT_WORK else GROWTH
            budget -= work

    def _within(
        self, earlier: list[Array], radius: float, budget: float
    ) -> tuple[Array | None, int, bool]:
        """Search for a way that costs less than `radius`, and is unlike the `earlier` ones.

        Return the cheapest found or None, the work done, and whether the search was complete.
        """
        from ..compiled.tree_ways import Stack, leaves_within, search_leaves

        leaves = leaves_within(self._forest, self._splits, self._case, radius)
        if not leaves.is_complete:
            return None, 0, False
        stack = Stack.start(self._case, len(leaves.table))
        banned = np.array(earlier, bool).reshape(len(earlier), len(stack.best))
        problem = self._forest, leaves, self._case, self._goal, banned
        # Boxes are the regions still to search, and ties are points that only the model can decide.
        # `search_leaves` pauses after each allowance of work, so that `tick` may raise to cancel.
        n_boxes, n_ties, spent = 1, 0, 0
        while n_boxes and spent < budget:
            self._evaluator.adapter.tick()
            state, allowance = (radius, n_boxes, n_ties), int(min(PAUSE_WORK, budget - spent + 1))
            radius, n_boxes, n_ties, work = search_leaves(*problem, stack, state, allowance)
            spent += work
            if n_boxes and not work:  # An array is full, and only the pool may grow.
                needed = stack.spans[n_boxes - 1, 2] + len(leaves.table)
                if not len(stack.pool) < needed <= MAX_LISTED:
                    break
                stack = stack._replace(pool=np.tile(stack.pool, 2))
        best = self._best_tie(stack.ties[:n_ties], radius) if n_ties else None
        if best is None and stack.best.any():
            best = stack.best
        return best, spent, not n_boxes

    def _best_tie(self, ties: Array, radius: float) -> Array | None:
        """Ask the model about points that were too close to call, and cost less than `radius`.

        Return the cheapest that it accepts, or None.
        """
        rows = np.full(len(ties), self._row)
        costs = self._evaluator.action_set.costs(rows, ties)
        order = np.argsort(costs, kind="stable")[: np.count_nonzero(costs < radius)]
        accepted = order[self._evaluator.ask_model(rows[order], ties[order])]
        return ties[accepted[0]].copy() if len(accepted) else None


def tree_solver(engine: Engine, encoded_actions: Sequence[EncodedAction]) -> Solver | None:
    """Return the solver for a tree engine.

    Return None for other engines, for a category with too many values, or for a number whose
    columns do not follow its order.
    """
    if type(engine) is not TreeEngine:
        return None
    for encoded in encoded_actions:
        action = encoded.action
        if action.count > MAX_CATEGORIES if action.is_category else not encoded.is_monotone:
            return None
    return TreeSolver(engine, encoded_actions)
