"""The seam between the search for ways and the solvers that prove them cheapest."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from typing import NamedTuple

from ..aliases import Array
from .guide import Guide
from .trials import Trials


class Solution(NamedTuple):
    #: Points, cheapest first. None changes all the levers that an earlier one does.
    points: list[Array]
    #: Whether no point of the grid is a cheaper way than the first or, if there is none, any way.
    proven: bool
    #: Whether it ended by itself, and not for lack of budget.
    finished: bool
    #: The least cost at which a way may lie unseen between the points of the grid.
    unseen_cost: float = math.inf


class Solver(ABC):
    #: For some levers, the only positions after which the model's answer can change.
    cuts: Mapping[int, Array] = {}
    #: For some of those, the values after which the answer can change that the grid does not
    #: separate. Between two of them lies a stretch that the solver cannot see.
    crowded: Mapping[int, Array] = {}
    #: The levers along which the values that reach the goal lie in one stretch.
    convex: frozenset[int] = frozenset()

    @abstractmethod
    def solve(self, trials: Trials, row: int, count: int, effort: float) -> Solution:
        """`effort` scales the budget, which counts work and never time."""


#: Finds the solver for a guide's engine, if it has one.
SolverFor = Callable[[Guide], Solver | None]
