"""The cheapest ways for linear models and naive Bayes, in which each feature adds its own term.

A row's recourse is then a knapsack problem; Ustun, Spangher and Liu (2019) pose it as an integer
programme too. This file lists the items, which are changes of one action each, and `knapsack.py`
chooses among them. A step counts an action's possible values from the row's own, with a sign.

A way is a set of changes after which the model gives the wanted answer. An action is one feature
that may change, and a cut is a position among its values after which its effect changes. An engine
is a fast stand-in that bounds the model's scores.
"""

from collections.abc import Mapping, Sequence

import numpy as np

from ...core.model.engine import Engine
from ...core.recourse.action_set import ActionSet
from ...core.recourse.candidate_evaluator import CandidateEvaluator
from ...core.recourse.candidates import Variants
from ...core.recourse.encoded_actions import EncodedAction
from ...core.recourse.solver import Solution, Solver
from ...core.util.arrays import Array, groups
from ..additive.bayes import BayesEngine
from ..additive.linear import LinearEngine
from .knapsack import Item, Knapsack

#: The most positions at which a number's effect may change, unless that effect is linear.
MAX_CUTS = 500
#: About this many relaxed problems may be solved for a row.
BUDGET = 100_000


class AdditiveSolver(Solver):
    """Solves each row as a knapsack problem. Its `convex` actions have a linear effect."""

    def __init__(
        self, cuts: Mapping[int, Array], crowded: Mapping[int, Array], linear: frozenset[int]
    ) -> None:
        self.cuts, self.crowded, self.convex = cuts, crowded, linear

    def solve(self, evaluator: CandidateEvaluator, row: int, count: int, effort: float) -> Solution:
        """Measure each single change's effect on the scores, and find the cheapest combinations."""
        assert evaluator.context
        action_set, goal = evaluator.action_set, evaluator.context.goal
        options, unchanged = self._options(action_set, row), action_set.zeros(1)
        points = np.vstack((unchanged, options.apply(unchanged)))
        lower, upper = evaluator.scores(np.full(len(points), row), points)
        if not np.isfinite(upper - lower).all():
            return Solution([], proven=False, finished=False)
        scores = (lower + upper) / 2
        gains = (scores[:, 1:] - scores[:, :1]).T
        _, actions, steps = options
        costs = action_set.step_costs(row, actions, steps)
        useful = _undominated(actions, costs, gains @ goal.weights.T, self.convex)
        chosen = actions[useful].tolist(), steps[useful].tolist(), costs[useful].tolist()
        # The engine's bounds are generous enough for a sum of several such differences.
        tolerance = goal.tolerance + 2 * (upper - lower).sum(axis=0).max()
        # The problem is made of the items, their gains for a cost of 1, the unchanged row's scores,
        # the goal, the number of actions, and a function by which the model decides close calls.
        knapsack = Knapsack(
            [self._item(action_set, row, *option) for option in zip(*chosen, strict=True)],
            gains[useful] / costs[useful, None],
            scores[:, 0],
            goal._replace(tolerance=tolerance),
            len(action_set.actions),
            lambda point: bool(evaluator.ask_model(np.array([row]), point[None])[0]),
        )
        return knapsack.solve(count, effort * BUDGET, evaluator.adapter.tick)

    def _options(self, action_set: ActionSet, row: int) -> Variants:
        """Return the single changes of a row that are worth measuring.

        They go to each category, to the nearest value of each interval in which a number's effect
        is constant, and to both ends of a number whose effect is linear.
        """
        options = []
        for action, (down, up) in enumerate(action_set.max_steps[:, row].T.tolist()):
            if action in self.convex:
                steps = [-down, up]
            elif action in self.cuts:
                falling = action_set.steps_to(row, action, self.cuts[action])
                rising = action_set.steps_to(row, action, self.cuts[action] + 1)
                steps = sorted({*falling[falling < 0], *rising[rising > 0], -1, 1})
            else:
                steps = list(range(-down, up + 1))
            options += [(0, action, step) for step in steps if step and -down <= step <= up]
        return Variants(*np.array(options, np.int64).reshape(-1, 3).T)

    def _item(self, action_set: ActionSet, row: int, action: int, step: int, cost: float) -> Item:
        """Return a change as an item: all or nothing, or divisible if its effect is linear."""
        if action not in self.convex:
            # Its only amount is 1, so its first cost is also its last.
            return Item(action, step, 1, cost, cost)
        cell = int(step > 0), row, action
        return Item(
            action,
            step=1 if step > 0 else -1,
            max_amount=abs(step),
            first_cost=float(action_set.first_cost[cell]),
            last_cost=cost,
            base_cost=float(action_set.base_cost[cell]),
            unit_cost=float(action_set.step_cost[action]),
            is_continuous=action_set.actions[action].is_continuous,
        )


def _undominated(actions: Array, costs: Array, gains: Array, linear: frozenset[int]) -> Array:
    """Return the indices of the options that help with a constraint, and are not dominated.

    `gains` is (options, constraints). An option is dominated if another of the same action costs no
    more and gains as much in every constraint. Those of `linear` actions are divisible, and exempt.
    """
    kept = (gains > 0).any(axis=1)
    for action, options in groups(actions):
        if action not in linear:
            options = options[kept[options]]
            options = options[np.lexsort((-gains[options].sum(axis=1), costs[options]))]
            # Entry (i, j) tells whether j gains as much as i everywhere. An earlier j is no dearer.
            is_matched = (gains[options] >= gains[options, None]).all(axis=2)
            kept[options] = ~np.tril(is_matched, -1).any(axis=1)
    return np.flatnonzero(kept)


def additive_solver(engine: Engine, encoded_actions: Sequence[EncodedAction]) -> Solver | None:
    """Return the solver for a linear or naive Bayes engine.

    Return None for other engines, or if a number's effect is neither linear nor a few intervals.
    """
    if not (type(engine) is LinearEngine or isinstance(engine, BayesEngine)):
        return None
    cuts, crowded, linear = {}, {}, set()
    for action, encoded in enumerate(encoded_actions):
        if encoded.is_linear and type(engine) is LinearEngine:
            linear.add(action)
        elif not encoded.action.is_category:
            if (located := encoded.cuts()) is None or len(located[0]) > MAX_CUTS:
                return None
            cuts[action], boundaries = located
            if len(boundaries):
                crowded[action] = boundaries
    return AdditiveSolver(cuts, crowded, frozenset(linear))
