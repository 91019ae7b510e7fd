"""The interface between the search for ways and the solvers that prove them cheapest.

`search.py` hands a solver one row at a time; the solvers are in `engines/recourse`. They search the
grid of the actions' values, so this file also decides whether a proof holds between those values.
A point has a signed step for each action, and mappings are keyed by an action's index.

A way is a set of changes after which the model gives the wanted answer, which is the goal. An
action is one feature that may change, and a step is a position on its grid, from the row's value.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from typing import NamedTuple

import numpy as np

from ..util.arrays import Array
from .action_set import ActionSet
from .actions import MAX_STEP_COST
from .candidate_evaluator import CandidateEvaluator
from .engine_context import EngineContext

#: A way off the grid must be cheaper by more than this, for each change, to void a proof. Some
#: allowance is needed, because there is no least number above a threshold.
COST_TOLERANCE = 2 * MAX_STEP_COST


class Solution(NamedTuple):
    """What an exact search found for one row."""

    #: The counterfactuals, cheapest first. None uses all the actions that an earlier one does.
    points: list[Array]
    #: Whether it is proven that the grid has no way cheaper than the first, or no way at all if
    #: `points` is empty.
    proven: bool
    #: Whether the search ended by itself, and not for lack of budget.
    finished: bool
    #: The least cost at which a way may lie unseen between the points of the grid.
    off_grid_cost: float = math.inf


class Solver(ABC):
    """An exact search for one family of models, prepared for one request."""

    #: For some actions, the only positions after which the model's answer can change.
    cuts: Mapping[int, Array] = {}
    #: For some actions with cuts, the values after which the answer can change that the grid cannot
    #: separate. Between two of them lies an interval that the solver cannot see.
    crowded: Mapping[int, Array] = {}
    #: The actions along which the values that reach the goal form one interval.
    convex: frozenset[int] = frozenset()

    @abstractmethod
    def solve(self, evaluator: CandidateEvaluator, row: int, count: int, effort: float) -> Solution:
        """Return up to `count` ways for a row. `effort` scales a budget of work, never of time."""


#: A function that returns the solver for a context's engine, or None if it has none.
SolverFor = Callable[[EngineContext], Solver | None]


def off_grid_cost(
    action_set: ActionSet, row: int, solution: Solution, solver: Solver | None
) -> float:
    """Return the least cost at which a row's way may lie unseen between the points of the grid."""
    # Floats run out of digits when a range is huge beside its deviation.
    is_coarse = action_set.is_continuous & (action_set.step_cost > COST_TOLERANCE)
    if (action_set.is_free(row) & is_coarse).any():
        return 0
    cost = solution.off_grid_cost
    for action, boundaries in solver.crowded.items() if solver else ():
        changes = boundaries - action_set.origin[row, action]
        is_allowed = action_set.max_steps[(changes >= 0).astype(int), row, action] > 0
        costs = np.abs(changes[is_allowed]) / action_set.actions[action].deviation
        cost = costs.min(initial=cost)
    return cost
