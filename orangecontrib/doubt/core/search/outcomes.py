"""Turns an engine's bounds into the outcome of each step."""

from typing import NamedTuple

import numpy as np

from ..aliases import Array
from ..decision import CHANGED, SAME, UNSURE, Decision
from .engine import Sweep
from .grid import Grid, Paths


class Outcomes(NamedTuple):
    #: The paths that may change the class. All others are proven not to.
    paths: Paths
    #: (steps, paths) SAME, CHANGED or UNSURE
    steps: Array


def find_outcomes(
    sweep: Sweep, grid: Grid, decision: Decision, own: Array, wanted: Array
) -> Outcomes:
    """`own` is each row's class, and `wanted` marks the (columns, 2, rows) paths to follow."""
    paths = Paths.where(wanted & (decision.compare(own, sweep.spans()) != SAME))
    steps = decision.compare(own[paths.row], sweep.steps(paths))
    # A step that only repeats an answer cannot be the first to change it.
    steps[(steps == UNSURE) & sweep.repeats(paths)] = SAME
    if sweep.tighten_at_once:
        unsure = np.flatnonzero((steps == UNSURE).any(axis=0))
        part = Outcomes(paths.take(unsure), steps[:, unsure])
        steps[:, unsure] = _tightened(sweep, grid, decision, own, part)
    return Outcomes(paths, steps)


def _tightened(
    sweep: Sweep, grid: Grid, decision: Decision, own: Array, outcomes: Outcomes
) -> Array:
    """Settle the unsure steps, up to each path's first change."""
    paths, steps = outcomes
    values = grid.of(paths)
    has_changed = np.zeros(len(paths.row), bool)
    for step, at_step in enumerate(steps):
        pending = np.flatnonzero((at_step == UNSURE) & ~has_changed)
        for first in range(0, len(pending), sweep.tighten_at_once):
            part = pending[first : first + sweep.tighten_at_once]
            bounds = sweep.tighten(paths.take(part), step, values[step, part])
            at_step[part] = decision.compare(own[paths.row[part]], bounds)
        has_changed |= at_step == CHANGED
    return steps
