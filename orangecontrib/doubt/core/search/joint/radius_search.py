"""Finds each row's last step whose box can be proven free of flips, by galloping and bisection.

A step's *box* holds all joint moves up to that step's size. The boxes that a row tries never
depend on the limit, which only says when to stop. So a run agrees with every run of a lower limit,
at the price of sometimes trying a box beyond its own. The joint search runs this first.

A *flip* is a change of the predicted class. The *plan* lists the steps, whose sizes are percents up
to its limit.
"""

import numpy as np

from ...features.nudges import multiples
from ...features.plan import Plan
from ...model.decision import CHANGED, SAME
from ...util.arrays import Array
from .box import Box

#: Until a proof fails, a row advances by this many steps, or by a quarter of those it has proven.
LEAP = 5
_NEVER = np.iinfo(np.int32).max


class RadiusSearch:
    """The search of a block of rows. `budget` is that of the branch and bound of each box."""

    def __init__(self, box: Box, plan: Plan, budget: int) -> None:
        self._box, self._plan, self._budget = box, plan, budget
        #: Each row's last step whose box is proven, or 0.
        self.proven_to = np.zeros(box.n_rows, int)
        #: Each row's first step whose proof failed, and its first whose box gave a flip, or _NEVER.
        self._failed_at, self.flip_step = np.full((2, box.n_rows), _NEVER)
        #: That flip, as a point in the model's input columns.
        self.flip_point = np.zeros((box.n_rows, box.n_features))

    def run(self, goals: Array) -> None:
        """Go on until each row is proven up to the step in `goals`, or cannot be proven further."""
        plan, n_steps = self._plan, len(self._plan.steps)
        last_is_short = multiples(plan.step, [n_steps]) != [plan.limit]
        targets = np.minimum(goals, n_steps - 1) if last_is_short else goals
        while (active := self.proven_to < np.minimum(targets, self._failed_at - 1)).any():
            rows = np.flatnonzero(active)
            proven, failed = self.proven_to[rows], self._failed_at[rows]
            leap = proven + np.maximum(LEAP, proven // 4)
            steps = np.where(failed == _NEVER, leap, (proven + failed + 1) // 2)
            self._try(rows, steps, np.array(multiples(plan.step, steps.tolist())))
        # A limit that is no multiple of the step has a box that no other run has. It is tried last.
        if last_is_short:
            self.flip_step[self.flip_step >= n_steps] = _NEVER
            self.proven_to = np.minimum(self.proven_to, n_steps - 1)
            rows = np.flatnonzero((self.proven_to == n_steps - 1) & (goals == n_steps))
            self._try(rows, np.full(len(rows), n_steps), np.full(len(rows), plan.limit))
        self.proven_to = np.minimum(self.proven_to, goals)

    def _try(self, rows: Array, steps: Array, sizes: Array) -> None:
        """Search one step's box for each row, and note the outcome. `sizes` are in percent."""
        outcome, point = self._box.search(rows, sizes, self._budget)
        proven, flips = outcome == SAME, outcome == CHANGED
        self.proven_to[rows[proven]] = steps[proven]
        self._failed_at[rows[~proven]] = steps[~proven]
        self.flip_step[rows[flips]], self.flip_point[rows[flips]] = steps[flips], point[flips]
