"""Walks along single levers, to find where the goal is first reached or lost."""

from typing import NamedTuple

import numpy as np

from ..util.arrays import Array, groups
from .candidate_evaluator import CandidateEvaluator, Variants
from .candidates import Candidates, cheapest_per_key
from .solver import Solver

#: How many steps of a line are tried: with an engine's smooth scores, and without.
SMOOTH_POINTS, ROUGH_POINTS = 12, 400
#: A gap is cut at this many steps at once, as a call to the model costs more than a point.
NARROWING_POINTS = 3
LINES_AT_ONCE = 2000


class Lines(NamedTuple):
    """From a base point, one lever goes from its `first` step away from 0 to its `last`."""

    base: Array
    action: Array
    #: -1 or 1. The steps here have no sign.
    sign: Array
    first: Array
    last: Array

    def take(self, which: Array | slice) -> "Lines":
        return Lines(*(field[which] for field in self))

    def variants(self, line: Array, step: Array) -> Variants:
        return Variants(self.base[line], self.action[line], self.sign[line] * step)


def ragged_arange(counts: Array) -> tuple[Array, Array]:
    """For each count, its position that many times, and the numbers from 0 up to it."""
    owner = np.repeat(np.arange(len(counts)), counts)
    return owner, np.arange(len(owner)) - (np.cumsum(counts) - counts)[owner]


def spread(lines: Lines, most: int | Array, bend: float = 1) -> tuple[Array, Array]:
    """Lines and steps: all of a short line's, or `most` that `bend` towards its start."""
    lengths = np.maximum(lines.last - lines.first + 1, 0)
    counts = np.minimum(lengths, most)
    line, rank = ragged_arange(counts)
    share = (rank / np.maximum(counts - 1, 1)[line]) ** bend
    return line, lines.first[line] + rank + (share * (lengths - counts)[line]).astype(np.int64)


class LineScanner:
    def __init__(self, evaluator: CandidateEvaluator, solver: Solver | None) -> None:
        self._evaluator, self._action_set = evaluator, evaluator.action_set
        self._cuts = solver.cuts if solver else {}
        #: The levers along which the solver knows every place where the answer can change.
        self._known = [*(self._cuts.keys() - solver.crowded), *solver.convex] if solver else []
        # Those that take missing values are trees, tables, or made of such.
        self.is_smooth = (
            evaluator.context is not None and not evaluator.context.attached.engine.takes_missing
        )
        self.points = SMOOTH_POINTS if self.is_smooth else ROUGH_POINTS

    def is_complete(self, lines: Lines, points: int) -> Array:
        """Whether a line that starts within the goal cannot leave it unseen."""
        is_all_tried = (lines.last - lines.first < points) & ~self._action_set.is_continuous[
            lines.action
        ]
        return np.isin(lines.action, self._known) | is_all_tried

    def first_where(
        self, rows: Array, bases: Array, lines: Lines, reached: bool, points: int
    ) -> Array:
        """Each line's first step at which the goal is `reached`, or is not; 0 if none was seen."""
        found = np.zeros(len(lines.base), np.int64)
        for start in range(0, len(found), LINES_AT_ONCE):
            part = slice(start, start + LINES_AT_ONCE)
            found[part] = self._scan(rows, bases, lines.take(part), reached, points)
        return found

    def _scan(self, rows: Array, bases: Array, lines: Lines, reached: bool, points: int) -> Array:
        found, left = np.zeros(len(lines.base), np.int64), np.arange(len(lines.base))
        is_cut = np.isin(lines.action, list(self._cuts))
        most = np.where(self._action_set.is_category[lines.action], lines.last, points)
        line, step = spread(lines, np.where(is_cut, 1, most), bend=1.5)
        more = self._after_cuts(rows, lines)
        line, step = np.concatenate((line, *more[0])), np.concatenate((step, *more[1]))
        while len(line):
            hits = (
                self._evaluator.try_variants(rows, bases, lines.variants(line, step)).reached
                == reached
            )
            hit, miss = np.where(found[left] > 0, found[left], 2**62), lines.first - 1
            np.minimum.at(hit, line[hits], step[hits])
            before = step < hit[line]
            np.maximum.at(miss, line[before], step[before])
            found[left] = np.where(hit < 2**62, hit, 0)
            is_open = (found[left] > miss + 1) & ~is_cut[left]
            # The gap's own ends are known, so only what lies between them is tried.
            gaps = lines._replace(first=miss, last=hit).take(is_open)
            line, step = spread(gaps, NARROWING_POINTS + 2)
            inner = (step > gaps.first[line]) & (step < gaps.last[line])
            line, step = line[inner], step[inner]
            lines, left = gaps._replace(first=gaps.first + 1), left[is_open]
        return found

    def _after_cuts(self, rows: Array, lines: Lines) -> tuple[list[Array], list[Array]]:
        """Lines and steps: the first of each stretch in which the answer stays the same."""
        owners, steps = [], []
        for action, own in groups(lines.action):
            if action in self._cuts:
                sign = lines.sign[own, None]
                positions = self._cuts[action] + (sign > 0)
                step = sign * self._action_set.steps_to(
                    rows[lines.base[own], None], action, positions
                )
                at, cut = np.nonzero(
                    (step > lines.first[own, None]) & (step <= lines.last[own, None])
                )
                owners.append(own[at])
                steps.append(step[at, cut])
        return owners, steps

    def lines_from(self, most: Array) -> Lines:
        """Both ways along every lever of some bases, for (2, bases, levers) steps."""
        side, base, action = np.nonzero(most)
        return Lines(base, action, 2 * side - 1, np.ones_like(base), most[side, base, action])

    def singles(self, rows: Array, budgets: Array | None = None) -> Candidates:
        """For each lever that will do alone, its cheapest change."""
        action_set, bases = self._action_set, self._action_set.zeros(len(rows))
        most = (
            action_set.max_steps[:, rows]
            if budgets is None
            else action_set.affordable(rows, budgets[:, None])
        )
        lines = self.lines_from(most)
        steps = self.first_where(rows, bases, lines, True, self.points)
        found = lines.variants(np.flatnonzero(steps), steps[steps > 0])
        costs = action_set.step_costs(rows[found.base], found.action, found.step)
        found = found.take(
            cheapest_per_key(found.base * len(action_set.actions) + found.action, costs)
        )
        return Candidates(rows[found.base], found.apply(bases))
