"""The seam between the search for ways and the solvers that prove them cheapest."""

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


class Solution(NamedTuple):
    #: Points, cheapest first. None changes all the levers that an earlier one does.
    points: list[Array]
    #: Whether no point of the grid is a cheaper way than the first or, if there is none, any way.
    proven: bool
    #: Whether it ended by itself, and not for lack of budget.
    finished: bool
    #: The least cost at which a way may lie unseen between the points of the grid.
    off_grid_cost: float = math.inf


class Solver(ABC):
    #: For some levers, the only positions after which the model's answer can change.
    cuts: Mapping[int, Array] = {}
    #: For some of those, the values after which the answer can change that the grid does not
    #: separate. Between two of them lies a stretch that the solver cannot see.
    crowded: Mapping[int, Array] = {}
    #: The levers along which the values that reach the goal lie in one stretch.
    convex: frozenset[int] = frozenset()

    @abstractmethod
    def solve(self, evaluator: CandidateEvaluator, row: int, count: int, effort: float) -> Solution:
        """`effort` scales the budget, which counts work and never time."""


#: Finds the solver for a guide's engine, if it has one.
SolverFor = Callable[[EngineContext], Solver | None]


#: An unseen way must be cheaper by more than this, for each change, to void a proof. Some allowance
#: is needed, because there is no least number above a threshold.
TOLERANCE = 2 * MAX_STEP_COST


def off_grid_cost(
    action_set: ActionSet, row: int, solution: Solution, solver: Solver | None
) -> float:
    """Return the least cost at which a way may lie unseen between the points of the grid."""
    is_free = action_set.is_free(row)
    # Floats run out of digits when a range is huge beside its deviation.
    if (is_free & action_set.is_continuous & (action_set.step_cost > TOLERANCE)).any():
        return 0
    least = solution.off_grid_cost
    for action, boundaries in solver.crowded.items() if solver else ():
        changes = boundaries - action_set.origin[row, action]
        is_allowed = action_set.max_steps[(changes >= 0).astype(int), row, action] > 0
        costs = np.abs(changes[is_allowed]) / action_set.actions[action].deviation
        least = costs.min(initial=least)
    return least


def is_undercut(costs: Array, points: Array, unseen: float) -> bool:
    """Whether an unseen way could be cheaper than all these ways of a row, or be its only one."""
    allowances = TOLERANCE * np.count_nonzero(points, axis=1)
    return bool(unseen < (costs - allowances).min(initial=np.inf))
