"""The cheapest ways for trees, forests and boosting.

The search is run within a radius of cost that grows until it holds a way, since a small radius
leaves few leaves to look at. Its loops are in `compiled/tree_ways.py`.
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

#: A set of categories is the bits of one number, whose lowest stands for the row's own value.
MOST_VALUES = 62
FIRST_RADIUS, GROWTH = 0.2, 1.4
#: While a search is less work than starting it, the radius grows faster.
LIGHT_WORK, LIGHT_GROWTH = 5000, 2.5
#: About how many leaves may be looked at for a row's cheapest way, and for each further one.
BUDGET, FURTHER_BUDGET = 100_000_000, 1_000_000
#: The same for the dive that looks for any way, once the budget is spent.
DIVE_BUDGET = 300_000
#: The work between two chances to cancel, and the most leaves in all the lists of a search.
PAUSE_WORK, MOST_LISTED = 2_000_000, 20_000_000


class TreeSolver(Solver):
    def __init__(self, engine: TreeEngine, encoded_actions: Sequence[EncodedAction]) -> None:
        from ..compiled.tree_ways import Splits

        self._engine, nodes = engine, engine.forest.nodes
        self._splits, self.cuts, self.crowded = Splits.blank(len(nodes)), {}, {}
        columns = nodes["column"].astype(np.int32)  # a leaf's becomes -1
        nodes_of = dict(groups(columns + 1))
        for action, encoded in enumerate(encoded_actions):
            thresholds = []
            for index, column in enumerate(encoded.columns.tolist()):
                if (at := nodes_of.get(column + 1)) is None:
                    continue
                self._splits.action[at] = action
                if encoded.action.is_category:
                    self._translate_category(encoded, index, at)
                else:
                    thresholds.append(self._translate_number(encoded, index, at))
            if not encoded.action.is_category:
                self.cuts[action] = np.unique(self._splits.cut[self._splits.action == action])
            if len(boundaries := crowded_boundaries(encoded.action, thresholds)):
                self.crowded[action] = boundaries

    def _as_read(self, column: Array) -> Array:
        """Return a column in the precision in which the trees compare it."""
        return column.astype(self._engine.precision).astype(float)

    def _translate_category(self, encoded: EncodedAction, index: int, at: Array) -> None:
        """Store the categories that go left at each node that tests this column of the feed."""
        nodes, positions = self._engine.forest.nodes[at], np.arange(encoded.action.count)
        values = self._as_read(encoded.at(positions)[:, index])
        missing_left = (nodes["missing"] == nodes["left"])[:, None] & np.isnan(values)
        goes_left = (values <= nodes["threshold"][:, None]) | missing_left
        self._splits.cut[at] = goes_left @ (2 << positions.astype(np.int64))

    def _translate_number(self, encoded: EncodedAction, index: int, at: Array) -> Thresholds:
        """Store, for each node that tests one of the feed's columns, where it cuts the lever."""
        edges, which = np.unique(self._engine.forest.nodes["threshold"][at], return_inverse=True)
        cuts, self._splits.low_goes_left[at] = crossings(
            lambda positions: self._as_read(encoded.at(positions)[:, index]),
            encoded.action.count,
            edges,
        )
        self._splits.cut[at] = cuts[which]
        return Thresholds(
            lambda values: self._as_read(encoded.column_of(index, values)), edges, cuts
        )

    def solve(self, evaluator: CandidateEvaluator, row: int, count: int, effort: float) -> Solution:
        search, radius = _RowSearch(self._engine, self._splits, evaluator, row), FIRST_RADIUS
        ways: list[Array] = []
        while len(ways) < count:
            budget = FURTHER_BUDGET if ways else effort * BUDGET
            point, is_sure = search.cheapest(ways, radius, budget)
            is_first = not ways
            if point is not None:
                ways.append(point)
                radius = max(GROWTH * search.cost(point), FIRST_RADIUS)
            if not is_sure:
                return Solution(ways, proven=not is_first, finished=False)
            if point is None:
                break
        return Solution(ways, proven=True, finished=True)


class _RowSearch:
    def __init__(
        self, engine: TreeEngine, splits: Any, evaluator: CandidateEvaluator, row: int
    ) -> None:
        from ..compiled.tree_ways import RowInput, whole_box

        assert evaluator.context
        self._forest, self._splits, self._evaluator, self._row = (
            engine.forest,
            splits,
            evaluator,
            row,
        )
        action_set, goal = evaluator.action_set, evaluator.context.goal
        slack = goal.tolerance + np.abs(goal.weights).sum(axis=1).max() * engine.error
        self._goal = goal._replace(
            weights=np.ascontiguousarray(goal.weights),
            tolerance=float(slack),
            log_odds=float(goal.log_odds),
        )
        nearest, most = (
            np.ascontiguousarray(each[:, row])
            for each in (action_set.first_position, action_set.max_steps)
        )
        prices = np.stack(
            [
                own[:, row]
                for own in (action_set.first_cost, action_set.base_cost, action_set.last_cost)
            ]
        )
        inputs = evaluator.matrix[row].astype(engine.precision).astype(float)
        self._case = RowInput(
            inputs, nearest, most, prices, action_set.step_cost, action_set.is_category
        )
        self._whole = whole_box(self._case)
        ends = action_set.step_costs(row, np.arange(len(action_set.actions)), most * [[-1], [1]])
        self._widest = float(ends.max(axis=0).sum())

    def cost(self, point: Array) -> float:
        return float(self._evaluator.action_set.costs(np.array([self._row]), point[None])[0])

    def cheapest(
        self, taken: list[Array], radius: float, budget: float
    ) -> tuple[Array | None, bool]:
        """The cheapest way unlike those `taken`, and whether that is sure."""
        while True:
            point, work, is_sure = self._within(taken, radius, budget)
            if point is not None or (is_sure and radius > self._widest):
                return point, is_sure
            if not is_sure:
                return self._within(taken, self._widest + 1, DIVE_BUDGET)[0], False
            radius *= LIGHT_GROWTH if work < LIGHT_WORK else GROWTH
            budget -= work

    def _within(
        self, taken: list[Array], radius: float, budget: float
    ) -> tuple[Array | None, int, bool]:
        """The cheapest way found, the work done, and whether the search was complete."""
        from ..compiled.tree_ways import Stack, leaves_within, search_leaves

        leaves = leaves_within(self._forest, self._splits, self._case, radius)
        if not leaves.is_complete:
            return None, 0, False
        banned = np.array(taken, bool).reshape(len(taken), len(self._whole))
        problem = self._forest, leaves, self._case, self._goal, banned
        stack, count, n_draws, spent = Stack.of(self._whole, len(leaves.table)), 1, 0, 0
        while count and spent < budget:
            self._evaluator.tick()
            radius, count, n_draws, work = search_leaves(
                *problem, stack, (radius, count, n_draws), int(min(PAUSE_WORK, budget - spent + 1))
            )
            spent += work
            if count and not work:  # an array is full, and only the pool may grow
                needed = stack.places[count - 1, 2] + len(leaves.table)
                if not len(stack.pool) < needed <= MOST_LISTED:
                    break
                stack = stack._replace(pool=np.tile(stack.pool, 2))
        best = self._settled(stack.draws[:n_draws], radius) if n_draws else None
        return (stack.best if best is None and stack.best.any() else best), spent, not count

    def _settled(self, draws: Array, radius: float) -> Array | None:
        """The cheapest of the draws within the radius that the model accepts."""
        rows = np.full(len(draws), self._row)
        costs = self._evaluator.action_set.costs(rows, draws)
        order = np.argsort(costs, kind="stable")[: np.count_nonzero(costs < radius)]
        wins = order[self._evaluator.ask_model(rows[order], draws[order])]
        return draws[wins[0]].copy() if len(wins) else None


def solver(engine: Engine, encoded_actions: Sequence[EncodedAction]) -> Solver | None:
    if type(engine) is not TreeEngine:
        return None
    for encoded in encoded_actions:
        if (
            encoded.action.count > MOST_VALUES
            if encoded.action.is_category
            else not encoded.is_monotone
        ):
            return None
    return TreeSolver(engine, encoded_actions)
