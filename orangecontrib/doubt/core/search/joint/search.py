"""The joint search: every feature may move within the limit at once, between the steps too.

Nothing that is tried for a step depends on the limit, so lowering it gives what a fresh run gives.
"""

from typing import NamedTuple

import numpy as np

from ...features.plan import Plan
from ...model.decision import CHANGED
from ...model.evaluator import Evaluator
from ...util.arrays import Array
from ..single.first_flips import nearest_single
from ..single.search import Singles
from .box import Box
from .radius_search import RadiusSearch
from .random_search import RandomSearch, Shell
from .sparsify import sparsify

#: The search of one box may handle about this many numbers, in at most so many parts.
BOX_WORK, MOST_PARTS = 30_000_000, 20_000
#: A box beyond the proven ones is only searched for a flip, with this share of that budget.
UNPROVEN_SHARE = 1 / 8


class JointFlips(NamedTuple):
    #: (rows, features) the nearest flip, in signed percents; all zero if none was found
    percents: Array
    #: (rows) the last step whose whole box is proven to hold no flip; 0 if none
    proven_to: Array


def search_jointly(evaluator: Evaluator, plan: Plan, singles: Singles) -> JointFlips:
    """The nearest flip found for each row."""
    # The moves that span the box, and what each did alone.
    moves = plan.sized
    first_steps, moving_from = singles.first_steps[: len(moves)], singles.moving_from[: len(moves)]

    percents = plan.percent(single := nearest_single(first_steps))
    nearest = np.where(single.any(axis=1), np.abs(single).max(axis=1), len(plan.steps) + 1)
    names = {column.name for column in evaluator.adapter.columns if column.read}
    if not (read := [index for index, move in enumerate(moves) if move.feature in names]):
        return JointFlips(percents, np.zeros(len(percents), int))
    box = Box(evaluator, [moves[index] for index in read], singles.prediction)
    search = _JointSearch(box, plan, percents[:, read], nearest.astype(int))
    if box.space:
        search.prove()
    search.hunt(moving_from[read].T)
    percents[:, read] = search.percents
    return JointFlips(percents, search.proven_to)


def _rounds(step: int) -> int:
    """How hard to hunt at a step: hardest where limits tend to be, and at few of many steps."""
    if step % (5 if step <= 100 else 20) == 0:
        return 6
    return int(step < 20)


class _JointSearch:
    def __init__(self, box: Box, plan: Plan, percents: Array, nearest: Array) -> None:
        self._box, self._plan, self._sizes = box, plan, np.append(0, plan.steps)
        #: Each row's nearest flip so far, and its step; one past the last for none.
        self.percents, self._nearest = percents, nearest
        self.proven_to = np.zeros(box.n_rows, int)
        self._budget = min(BOX_WORK // box.space.box_work, MOST_PARTS) if box.space else 0

    def prove(self) -> None:
        radius_search = RadiusSearch(self._box, self._plan, self._budget)
        radius_search.climb(self._nearest - 1)
        self.proven_to = radius_search.proven_to
        rows = np.flatnonzero(radius_search.flip_step < self._nearest)
        self._keep_points(rows, radius_search.flip_step[rows], radius_search.flip_point[rows])

    def hunt(self, moving_from: Array) -> None:
        """Look for flips in the steps that are not proven, from the smallest on."""
        hunt = RandomSearch(self._box, moving_from)
        for step in range(1, len(self._sizes)):
            rows = np.flatnonzero((self.proven_to < step) & (step < self._nearest))
            if not len(rows):
                continue
            steps, rounds = np.full(len(rows), step), _rounds(step)
            if self._box.space:
                budget = int(self._budget * UNPROVEN_SHARE) if rounds else 0
                outcome, points = self._box.search(rows, self._sizes[steps], budget)
                found = outcome == CHANGED
                self._keep_points(rows[found], steps[found], points[found])
            else:
                percents = hunt.search(rows, Shell(step, *self._sizes[step - 1 : step + 1]), rounds)
                found = percents.any(axis=1)
                self._keep(rows[found], steps[found], percents[found])

    def _keep_points(self, rows: Array, steps: Array, points: Array) -> None:
        if len(rows):
            percents = self._box.percents_of(rows, self._sizes[steps], points)
            flips = self._box.flips(rows, percents)  # a point may lie where no percent leads
            self._keep(rows[flips], steps[flips], percents[flips])

    def _keep(self, rows: Array, steps: Array, percents: Array) -> None:
        """Make these flips the rows' nearest."""
        if not len(rows):
            return
        percents = sparsify(self._box, rows, percents, steps, self._sizes)
        # A flip that turns out to lie in an earlier step was missed there, as a run up to that
        # step would miss it. To count it would make the two runs disagree.
        kept = np.abs(percents).max(axis=1) > self._sizes[steps - 1]
        kept &= self._box.confirm(rows, percents)
        self.percents[rows[kept]], self._nearest[rows[kept]] = percents[kept], steps[kept]
