"""Finds the last step whose box can be proven, in few searches.

The boxes that a row tries never depend on the limit, which only says when to stop. So a run
holds every run with a lower limit, at the price of sometimes trying a box beyond its own.
"""

import numpy as np

from ...features.nudges import multiples
from ...features.plan import Plan
from ...model.decision import CHANGED, SAME
from ...util.arrays import Array
from .box import Box

#: A row leaps this many steps, or a quarter of those behind it, until a box is not proven.
LEAP = 5
_NEVER = np.iinfo(np.int32).max


class RadiusSearch:
    def __init__(self, box: Box, plan: Plan, budget: int) -> None:
        self._box, self._plan, self._budget = box, plan, budget
        #: (rows) the last step whose box is proven, and the first known not to be
        self.proven_to = np.zeros(box.n_rows, int)
        self._ceiling = np.full(box.n_rows, _NEVER)
        #: (rows) the first step whose box gave a flip, and that point of the space
        self.flip_step = np.full(box.n_rows, _NEVER)
        self.flip_point = np.zeros((box.n_rows, box.n_features))

    def _sizes(self, steps: Array) -> Array:
        """The multiples of the step as a plan rounds them, also beyond its limit."""
        distinct, places = np.unique(steps, return_inverse=True)
        return np.array(multiples(self._plan.step, distinct))[places]

    def climb(self, goals: Array) -> None:
        """Until each row is proven up to its goal, or cannot be proven a step further."""
        n_steps = len(self._plan.steps)
        ends_short = self._sizes(np.array([n_steps]))[0] != self._plan.limit
        regular = np.minimum(goals, n_steps - ends_short)
        while len(rows := np.flatnonzero(self.proven_to < np.minimum(regular, self._ceiling - 1))):
            proven, ceiling = self.proven_to[rows], self._ceiling[rows]
            leap = proven + np.maximum(LEAP, proven // 4)
            steps = np.where(ceiling == _NEVER, leap, (proven + ceiling + 1) // 2)
            self._try(rows, steps, self._sizes(steps))
        if ends_short:  # the limit is no multiple of the step, so no other run has its box
            self.flip_step[self.flip_step >= n_steps] = _NEVER
            np.minimum(self.proven_to, n_steps - 1, out=self.proven_to)
            rows = np.flatnonzero((self.proven_to == n_steps - 1) & (goals == n_steps))
            self._try(rows, np.full(len(rows), n_steps), np.full(len(rows), self._plan.limit))
        np.minimum(self.proven_to, goals, out=self.proven_to)

    def _try(self, rows: Array, steps: Array, sizes: Array) -> None:
        outcome, point = self._box.search(rows, sizes, self._budget)
        proven, flips = outcome == SAME, outcome == CHANGED
        self.proven_to[rows[proven]], self._ceiling[rows[~proven]] = steps[proven], steps[~proven]
        self.flip_step[rows[flips]], self.flip_point[rows[flips]] = steps[flips], point[flips]
