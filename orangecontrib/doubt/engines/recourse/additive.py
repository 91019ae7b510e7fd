"""The cheapest ways for linear models and naive Bayes, in which each feature adds its own part.

Such a row is a knapsack problem: this file lists its items, and `knapsack.py` solves it.
"""

from collections.abc import Mapping, Sequence

import numpy as np

from ...core.model.engine import Engine
from ...core.recourse.candidate_evaluator import CandidateEvaluator, Variants
from ...core.recourse.encoded_actions import EncodedAction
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

    def _options(self, evaluator: CandidateEvaluator, row: int) -> Variants:
        """Each category, the start of each stretch, and the ends of a straight number."""
        action_set, actions, steps = evaluator.action_set, [], []
        for action, (down, up) in enumerate(action_set.max_steps[:, row].T.tolist()):
            if action in self.convex:
                own = [-down, up]
            elif action in self.cuts:
                falling, rising = (
                    action_set.steps_to(row, action, self.cuts[action] + k) for k in (0, 1)
                )
                own = sorted({*falling[falling < 0].tolist(), *rising[rising > 0].tolist(), -1, 1})
            else:
                own = list(range(-down, up + 1))
            own = [step for step in own if step and -down <= step <= up]
            actions += [action] * len(own)
            steps += own
        return Variants(
            np.zeros(len(steps), int), np.array(actions, int), np.array(steps, np.int64)
        )

    def solve(self, evaluator: CandidateEvaluator, row: int, count: int, effort: float) -> Solution:
        assert evaluator.context
        action_set, goal, options = (
            evaluator.action_set,
            evaluator.context.goal,
            self._options(evaluator, row),
        )
        points = np.vstack((action_set.zeros(1), options.apply(action_set.zeros(1))))
        lower, upper = evaluator.scores(np.full(len(points), row), points)
        if not np.isfinite(upper - lower).all():
            return Solution([], proven=False, finished=False)
        scores = (lower + upper) / 2
        gains = (scores[:, 1:] - scores[:, :1]).T
        costs = action_set.step_costs(row, options.action, options.step)
        useful = _undominated(options.action, costs, gains @ goal.weights.T, list(self.convex))
        items = [
            self._item(evaluator, row, action, step, cost)
            for action, step, cost in zip(
                *(field[useful].tolist() for field in (options.action, options.step, costs)),
                strict=True,
            )
        ]
        # The engine's bounds are generous enough for a sum of several such differences.
        slack = goal.tolerance + 2 * (upper - lower).sum(axis=0).max()
        knapsack = Knapsack(
            items,
            gains[useful] / costs[useful, None],
            scores[:, 0],
            goal._replace(tolerance=slack),
            len(action_set.actions),
            lambda point: bool(evaluator.ask_model(np.array([row]), point[None])[0]),
        )
        return knapsack.solve(count, effort * BUDGET, evaluator.tick)

    def _item(
        self, evaluator: CandidateEvaluator, row: int, action: int, step: int, cost: float
    ) -> Item:
        if action not in self.convex:
            return Item(action, step, 1, cost, cost, 0, cost, False)
        action_set, at = evaluator.action_set, (int(step > 0), row, action)
        return Item(
            action,
            step=1 if step > 0 else -1,
            most=abs(step),
            first_cost=float(action_set.first_cost[at]),
            last_cost=cost,
            base_cost=float(action_set.base_cost[at]),
            further_cost=float(action_set.step_cost[action]),
            is_continuous=action_set.actions[action].is_continuous,
        )


def _undominated(actions: Array, costs: Array, gains: Array, straight: list[int]) -> Array:
    """The options that help somewhere, and that no other of their lever beats everywhere."""
    useful = np.flatnonzero((gains > 0).any(axis=1))
    kept = np.isin(actions[useful], straight)
    for action in np.unique(actions[useful[~kept]]):
        at = np.flatnonzero(actions[useful] == action)
        at = at[np.lexsort((-gains[useful[at]].sum(axis=1), costs[useful[at]]))]
        own = gains[useful[at]]
        kept[at] = ~np.tril((own[None] >= own[:, None]).all(axis=2), -1).any(axis=1)
    return useful[kept]


def solver(engine: Engine, encoded_actions: Sequence[EncodedAction]) -> Solver | None:
    if not (type(engine) is LinearEngine or isinstance(engine, BayesEngine)):
        return None
    cuts, crowded, straight = {}, {}, set()
    for action, encoded in enumerate(encoded_actions):
        if encoded.is_linear and type(engine) is LinearEngine:
            straight.add(action)
        elif not encoded.action.is_category:
            if (found := encoded.cuts()) is None or len(found[0]) > MOST_CUTS:
                return None
            cuts[action], boundaries = found
            if len(boundaries):
                crowded[action] = boundaries
    return AdditiveSolver(cuts, crowded, frozenset(straight))
