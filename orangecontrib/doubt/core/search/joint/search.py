"""The joint search: every number may move within the limit at once, between the steps too.

`blocks` calls it after the single search. The moves up to one step form that step's *box*. The
search proves as many boxes free of flips as it can, and then looks for a flip in the later ones.
Nothing that is tried for a step depends on the limit, so lowering it gives what a fresh run gives.

A *flip* is a change of the predicted class. The *plan* is the frozen list of moves, and its *sized*
moves are those that go by percents. A box has a `space` only if an engine, a fast stand-in that
bounds the model's scores, can prove it.
"""

from typing import NamedTuple

import numpy as np

from ...features.plan import Plan
from ...model.decision import CHANGED
from ...model.evaluator import Evaluator
from ...util.arrays import Array
from ..single.first_flips import nearest_single
from ..single.search import SingleFlips
from .box import Box
from .radius_search import RadiusSearch
from .random_search import RandomSearch, Shell
from .sparsify import sparsify

#: The branch and bound of one box may handle about this many numbers, and bound this many parts.
BOX_WORK, MAX_PARTS = 30_000_000, 20_000
#: A box beyond the proven ones is only searched for a flip, with this share of that budget.
UNPROVEN_SHARE = 1 / 8


class JointFlips(NamedTuple):
    """What the joint search found in a block of rows."""

    #: Each row's nearest flip in signed percents, as (rows, sized moves); zeros if none was found.
    percents: Array
    #: Each row's last step whose whole box is proven to hold no flip, or 0 if none is.
    proven_to: Array


def search_jointly(evaluator: Evaluator, plan: Plan, singles: SingleFlips) -> JointFlips:
    """Return each row's nearest flip, joint or single, and how far it is proven to have none.

    Only the boxes before a row's nearest single flip are searched, and only the features that the
    model reads are moved.
    """
    single = nearest_single(singles.first_steps[: len(plan.sized)])
    percents = plan.percent(single)
    read_names = {column.name for column in evaluator.adapter.columns if column.read}
    read = [index for index, move in enumerate(plan.sized) if move.feature in read_names]
    if not read:
        return JointFlips(percents, np.zeros(len(percents), int))
    nearest = np.where(single.any(axis=1), np.abs(single).max(axis=1), len(plan.steps) + 1)
    box = Box(evaluator, [plan.sized[index] for index in read], singles.prediction)
    search = _JointSearch(box, plan, percents[:, read], nearest.astype(int))
    if box.space:
        search.prove()
    search.find_flips(singles.first_moving_step[read].T)
    percents[:, read] = search.percents
    return JointFlips(percents, search.proven_to)


def _rounds(step: int) -> int:
    """Return the rounds of random search for a step. With 0, it only gets one quick try.

    Every fifth step gets the most, as limits tend to lie there; past step 100, every twentieth.
    """
    if step % (5 if step <= 100 else 20) == 0:
        return 6
    return 1 if step < 20 else 0


class _JointSearch:
    """Each row's nearest flip and last proven step, which the search improves in place."""

    def __init__(self, box: Box, plan: Plan, percents: Array, nearest: Array) -> None:
        self._box, self._plan = box, plan
        #: The size of each step in percent, from step 0 on.
        self._sizes = np.append(0, plan.steps)
        #: Each row's nearest flip so far, and its step, which is one past the last for no flip.
        self.percents, self._nearest = percents, nearest
        self.proven_to = np.zeros(box.n_rows, int)
        self._budget = min(BOX_WORK // box.space.box_work, MAX_PARTS) if box.space else 0

    def prove(self) -> None:
        """Prove as many steps before each row's nearest flip as possible, and keep nearer flips."""
        search = RadiusSearch(self._box, self._plan, self._budget)
        search.run(self._nearest - 1)
        self.proven_to = search.proven_to
        rows = np.flatnonzero(search.flip_step < self._nearest)
        self._keep_points(rows, search.flip_step[rows], search.flip_point[rows])

    def find_flips(self, first_moving_step: Array) -> None:
        """Look for flips at the steps that are not proven, from the smallest on.

        `first_moving_step` has the first step that changes each value, or 0, as (rows, features).
        """
        random_search = RandomSearch(self._box, first_moving_step)
        for step in range(1, len(self._sizes)):
            rows = np.flatnonzero((self.proven_to < step) & (step < self._nearest))
            if not len(rows):
                continue
            steps, rounds = np.full(len(rows), step), _rounds(step)
            if self._box.space:
                budget = int(self._budget * UNPROVEN_SHARE) if rounds else 0
                outcome, points = self._box.search(rows, self._sizes[steps], budget)
                flips = outcome == CHANGED
                self._keep_points(rows[flips], steps[flips], points[flips])
            else:
                shell = Shell(step, inner=self._sizes[step - 1], outer=self._sizes[step])
                percents = random_search.search(rows, shell, rounds)
                flips = percents.any(axis=1)
                self._keep(rows[flips], steps[flips], percents[flips])

    def _keep_points(self, rows: Array, steps: Array, points: Array) -> None:
        """Keep flips that were found at these steps as points in the model's input columns.

        A point is dropped if the percents that come nearest to it do not flip.
        """
        if len(rows):
            percents = self._box.percents_of(rows, self._sizes[steps], points)
            flips = self._box.flips(rows, percents)
            self._keep(rows[flips], steps[flips], percents[flips])

    def _keep(self, rows: Array, steps: Array, percents: Array) -> None:
        """Simplify these flips, and record each that the model confirms as its row's nearest."""
        if not len(rows):
            return
        percents = sparsify(self._box, rows, percents, steps, self._sizes)
        # A flip that turns out to lie in an earlier step was missed there, as a run up to that
        # step would miss it. To count it would make the two runs disagree.
        kept = np.abs(percents).max(axis=1) > self._sizes[steps - 1]
        kept &= self._box.confirm(rows, percents)
        self.percents[rows[kept]], self._nearest[rows[kept]] = percents[kept], steps[kept]
