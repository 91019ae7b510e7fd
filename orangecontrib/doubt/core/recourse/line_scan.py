"""Line searches along single actions, for the step at which the goal is first reached or lost.

The goal is the model's wanted answer. The greedy search uses lines to shorten changes, and
`describe.py` to find how far a change may go. A line starts from a base point, which has a signed
step for each action, and varies one of those. A cut is a position among an action's values after
which the model's answer may change.

An action is one feature that may change, and a step is a position on its grid of values, where 0
is the row's own. An engine is a fast stand-in that bounds the model's scores.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ..util.arrays import Array, groups
from .candidate_evaluator import CandidateEvaluator
from .candidates import Candidates, Variants, cheapest_per_key
from .solver import Solver

#: This many steps of a line are tried: with an engine's smooth scores, and without.
SMOOTH_SAMPLES, ROUGH_SAMPLES = 12, 400
#: A gap is cut at this many steps at once, as a call to the model costs more than a point.
NARROWING_SAMPLES = 3
LINES_AT_ONCE = 2000
#: This stands for "no step", and is beyond the end of every line.
NO_HIT = 2**62


class Lines(NamedTuple):
    """Lines from base points. On each, one action goes from step `first` to step `last`."""

    #: Each line's base point and its action, both by index.
    base: Array
    action: Array
    #: The direction, -1 or 1. `first` and `last` have no sign, and count away from the row's value.
    sign: Array
    first: Array
    last: Array

    @classmethod
    def up_to(cls, max_steps: Array) -> "Lines":
        """Return the lines from step 1 to the (2, bases, actions) `max_steps`, down and up."""
        side, base, action = np.nonzero(max_steps)
        return cls(base, action, 2 * side - 1, np.ones_like(base), max_steps[side, base, action])

    def take(self, which: Array | slice) -> "Lines":
        """Return the lines that an index array, a mask or a slice selects."""
        return Lines(*(field[which] for field in self))

    def variants(self, line: Array, step: Array) -> Variants:
        """Return the points at pairs of a line's index and an unsigned step on it."""
        return Variants(self.base[line], self.action[line], self.sign[line] * step)

    def sample(self, max_count: int | Array, power: float = 1) -> tuple[Array, Array]:
        """Return up to `max_count` steps on each line, as the line's index and the unsigned step.

        They run from a line's first step to its last. A `power` above 1 crowds them at the start.
        """
        lengths = np.maximum(self.last - self.first + 1, 0)
        counts = np.minimum(lengths, max_count)
        line, rank = ragged_arange(counts)
        share = (rank / np.maximum(counts - 1, 1)[line]) ** power
        return line, self.first[line] + rank + (share * (lengths - counts)[line]).astype(np.int64)


def ragged_arange(counts: Array) -> tuple[Array, Array]:
    """Return `arange(count)` for each count, concatenated, after the index of each entry's count.

    For [2, 3], that is [0, 0, 1, 1, 1] and [0, 1, 0, 1, 2].
    """
    owner = np.repeat(np.arange(len(counts)), counts)
    return owner, np.arange(len(owner)) - (np.cumsum(counts) - counts)[owner]


class LineScanner:
    """Searches lines by sampling them, or exactly where a solver knows the model's cuts."""

    def __init__(self, evaluator: CandidateEvaluator, solver: Solver | None) -> None:
        self._evaluator, self._action_set = evaluator, evaluator.action_set
        self._cuts = solver.cuts if solver else {}
        #: The actions along which the solver knows every place where the answer can change.
        self._exact = [*(self._cuts.keys() - solver.crowded), *solver.convex] if solver else []
        # The engines that take missing values are trees, tables, or made of such.
        context = evaluator.context
        self.is_smooth = context is not None and not context.attached.engine.takes_missing
        self.n_samples = SMOOTH_SAMPLES if self.is_smooth else ROUGH_SAMPLES

    def is_complete(self, lines: Lines, n_samples: int) -> Array:
        """Return a mask of the lines on which a scan cannot overlook that the goal is lost."""
        is_short = lines.last - lines.first < n_samples
        is_all_tried = is_short & ~self._action_set.is_continuous[lines.action]
        return np.isin(lines.action, self._exact) | is_all_tried

    def first_where(
        self, rows: Array, bases: Array, lines: Lines, reached: bool, n_samples: int
    ) -> Array:
        """Return each line's first unsigned step at which the goal is reached; 0 if none was seen.

        If `reached` is False, look for the first step at which the goal is missed. `bases` holds
        the (points, actions) points that `lines.base` indexes, and `rows` the row of each.
        """
        steps = np.zeros(len(lines.base), np.int64)
        for start in range(0, len(steps), LINES_AT_ONCE):
            batch = slice(start, start + LINES_AT_ONCE)
            steps[batch] = self._scan(rows, bases, lines.take(batch), reached, n_samples)
        return steps

    def _scan(
        self, rows: Array, bases: Array, lines: Lines, reached: bool, n_samples: int
    ) -> Array:
        """Return each line's first step whose outcome equals `reached`; 0 if none was seen.

        The lines are sampled, and then the gap before each first hit is narrowed until it closes.
        """
        has_cuts = np.isin(lines.action, list(self._cuts))
        counts = np.where(self._action_set.is_category[lines.action], lines.last, n_samples)
        sampled = lines.sample(np.where(has_cuts, 1, counts), power=1.5)
        line, step = np.hstack([sampled, *self._steps_after_cuts(rows, lines)])
        # For each line, `hit` is the first step seen with that outcome, and `miss` is the last step
        # before it seen without. A line with cuts is tried after each, so it needs no narrowing.
        hit, miss = np.full(len(lines.base), NO_HIT), lines.first - 1
        while len(line):
            outcomes = self._evaluator.try_variants(rows, bases, lines.variants(line, step))
            is_hit = outcomes.reached == reached
            np.minimum.at(hit, line[is_hit], step[is_hit])
            is_before = step < hit[line]
            np.maximum.at(miss, line[is_before], step[is_before])
            is_open = (hit < NO_HIT) & ~has_cuts
            gaps = lines._replace(first=miss, last=np.where(is_open, hit, miss))
            line, step = gaps.sample(NARROWING_SAMPLES + 2)
            # The gap's own ends are known, so only what lies between them is tried.
            is_inner = (step > gaps.first[line]) & (step < gaps.last[line])
            line, step = line[is_inner], step[is_inner]
        return np.where(hit < NO_HIT, hit, 0)

    def _steps_after_cuts(self, rows: Array, lines: Lines) -> Iterator[tuple[Array, Array]]:
        """Yield, for each action with cuts, pairs of a line and its first step beyond each cut."""
        for action, line in groups(lines.action):
            if action in self._cuts:
                base, _, sign, first, last = (field[line, None] for field in lines)
                positions = self._cuts[action] + (sign > 0)
                steps = sign * self._action_set.steps_to(rows[base], action, positions)
                is_on_line = (steps > first) & (steps <= last)
                yield line[np.nonzero(is_on_line)[0]], steps[is_on_line]

    def singles(self, rows: Array, budgets: Array | None = None) -> Candidates:
        """Return, for each row, the cheapest change of each action that reaches the goal alone.

        With `budgets`, a row's changes cost no more than its budget.
        """
        action_set, bases = self._action_set, self._action_set.zeros(len(rows))
        max_steps = action_set.max_steps[:, rows]
        if budgets is not None:
            max_steps = action_set.affordable(rows, budgets[:, None])
        lines = Lines.up_to(max_steps)
        steps = self.first_where(rows, bases, lines, True, self.n_samples)
        hits = lines.variants(np.flatnonzero(steps), steps[steps > 0])
        costs = action_set.step_costs(rows[hits.base], hits.action, hits.step)
        hits = hits.take(cheapest_per_key(hits.base * bases.shape[1] + hits.action, costs))
        return Candidates(rows[hits.base], hits.apply(bases))
