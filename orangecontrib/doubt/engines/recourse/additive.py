"""The cheapest ways for linear models and naive Bayes, in which each feature adds its own part.

Such a row is a knapsack problem: this file lists its items, and `knapsack.py` solves it.
"""

from collections.abc import Mapping, Sequence

import numpy as np

from ...core.model.engine import Engine
from ...core.recourse.candidate_evaluator import Trials, Variants
from ...core.recourse.encoded_actions import Feed
from ...core.recourse.solver import Solution, Solver
from ...core.util.arrays import Array
from ..additive.bayes import BayesEngine
from ..additive.linear import LinearEngine
from .knapsack import Item, Knapsack

#: The most stretches of equal effect that a number may have, unless its effect is straight.
MOST_CUTS = 500
#: About how many relaxed problems may be solved for a row.
BUDGET = 100_000


class AdditiveSolver(Solver):
    def __init__(
        self, cuts: Mapping[int, Array], crowded: Mapping[int, Array], straight: frozenset[int]
    ) -> None:
        self.cuts, self.crowded, self.convex = cuts, crowded, straight

    def _options(self, trials: Trials, row: int) -> Variants:
        """Each category, the start of each stretch, and the ends of a straight number."""
        room, levers, steps = trials.room, [], []
        for lever, (down, up) in enumerate(room.most[:, row].T.tolist()):
            if lever in self.convex:
                own = [-down, up]
            elif lever in self.cuts:
                falling, rising = (room.steps_to(row, lever, self.cuts[lever] + k) for k in (0, 1))
                own = sorted({*falling[falling < 0].tolist(), *rising[rising > 0].tolist(), -1, 1})
            else:
                own = list(range(-down, up + 1))
            own = [step for step in own if step and -down <= step <= up]
            levers += [lever] * len(own)
            steps += own
        return Variants(np.zeros(len(steps), int), np.array(levers, int), np.array(steps, np.int64))

    def solve(self, trials: Trials, row: int, count: int, effort: float) -> Solution:
        assert trials.guide
        room, goal, options = trials.room, trials.guide.goal, self._options(trials, row)
        points = np.vstack((room.blank(1), options.of(room.blank(1))))
        lower, upper = trials.scores(np.full(len(points), row), points)
        if not np.isfinite(upper - lower).all():
            return Solution([], proven=False, finished=False)
        scores = (lower + upper) / 2
        gains = (scores[:, 1:] - scores[:, :1]).T
        costs = room.step_costs(row, options.lever, options.step)
        useful = _undominated(options.lever, costs, gains @ goal.weights.T, list(self.convex))
        items = [
            self._item(trials, row, lever, step, cost)
            for lever, step, cost in zip(
                *(field[useful].tolist() for field in (options.lever, options.step, costs)),
                strict=True,
            )
        ]
        # The engine's bounds are generous enough for a sum of several such differences.
        slack = goal.slack + 2 * (upper - lower).sum(axis=0).max()
        knapsack = Knapsack(
            items,
            gains[useful] / costs[useful, None],
            scores[:, 0],
            goal._replace(slack=slack),
            len(room.levers),
            lambda point: bool(trials.ask(np.array([row]), point[None])[0]),
        )
        return knapsack.solve(count, effort * BUDGET, trials.tick)

    def _item(self, trials: Trials, row: int, lever: int, step: int, cost: float) -> Item:
        if lever not in self.convex:
            return Item(lever, step, 1, cost, cost, 0, cost, False)
        room, at = trials.room, (int(step > 0), row, lever)
        return Item(
            lever,
            step=1 if step > 0 else -1,
            most=abs(step),
            first_cost=float(room.first_cost[at]),
            last_cost=cost,
            base_cost=float(room.base_cost[at]),
            further_cost=float(room.step_cost[lever]),
            is_fine=room.levers[lever].is_fine,
        )


def _undominated(levers: Array, costs: Array, gains: Array, straight: list[int]) -> Array:
    """The options that help somewhere, and that no other of their lever beats everywhere."""
    useful = np.flatnonzero((gains > 0).any(axis=1))
    kept = np.isin(levers[useful], straight)
    for lever in np.unique(levers[useful[~kept]]):
        at = np.flatnonzero(levers[useful] == lever)
        at = at[np.lexsort((-gains[useful[at]].sum(axis=1), costs[useful[at]]))]
        own = gains[useful[at]]
        kept[at] = ~np.tril((own[None] >= own[:, None]).all(axis=2), -1).any(axis=1)
    return useful[kept]


def solver(engine: Engine, feeds: Sequence[Feed]) -> Solver | None:
    if not (type(engine) is LinearEngine or isinstance(engine, BayesEngine)):
        return None
    cuts, crowded, straight = {}, {}, set()
    for lever, feed in enumerate(feeds):
        if feed.is_straight and type(engine) is LinearEngine:
            straight.add(lever)
        elif not feed.lever.is_category:
            if (found := feed.cuts()) is None or len(found[0]) > MOST_CUTS:
                return None
            cuts[lever], boundaries = found
            if len(boundaries):
                crowded[lever] = boundaries
    return AdditiveSolver(cuts, crowded, frozenset(straight))
