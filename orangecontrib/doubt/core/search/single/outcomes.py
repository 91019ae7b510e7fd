"""Turns an engine's bounds into the outcome of each step."""

from typing import NamedTuple

import numpy as np

from ...model.decision import CHANGED, SAME, UNSURE, Decision
from ...model.engine import AttachedEngine, Sweep, engine_at_work
from ...model.grid import ListedGrid, Paths
from ...model.lineage import travel
from ...util.arrays import Array, Name


class Outcomes(NamedTuple):
    #: The paths that may change the class. All others are proven not to.
    paths: Paths
    #: (steps, paths) SAME, CHANGED or UNSURE
    steps: Array
    #: (steps, paths) where the model is sure to answer as at the step before
    repeats: Array


def find_outcomes(sweep: Sweep, decision: Decision, own: Array, wanted: Array) -> Outcomes:
    """`own` is each row's class, and `wanted` marks the (columns, 2, rows) paths to follow."""
    paths = Paths.where(wanted & (decision.compare(own, sweep.spans()) != SAME))
    steps = decision.compare(own[paths.row], sweep.steps(paths))
    if sweep.tighten_at_once:
        unsure = np.flatnonzero((steps == UNSURE).any(axis=0))
        steps[:, unsure] = _tightened(sweep, decision, own, paths.take(unsure), steps[:, unsure])
    return Outcomes(paths, steps, np.broadcast_to(sweep.repeats(paths), steps.shape))


def _tightened(sweep: Sweep, decision: Decision, own: Array, paths: Paths, steps: Array) -> Array:
    """Settle the unsure steps, up to each path's first change."""
    has_changed = np.zeros(len(paths.row), bool)
    for step, at_step in enumerate(steps):
        pending = np.flatnonzero((at_step == UNSURE) & ~has_changed)
        for first in range(0, len(pending), sweep.tighten_at_once):
            part = pending[first : first + sweep.tighten_at_once]
            bounds = sweep.tighten(paths.take(part), step)
            at_step[part] = decision.compare(own[paths.row[part]], bounds)
        has_changed |= at_step == CHANGED
    return steps


def outcomes_from(
    attached: AttachedEngine, name: Name, matrix: Array, values: Array, own: Array
) -> Outcomes:
    """Along paths that start elsewhere than the rows' own values of one feature.

    `values` is (2, steps, rows) in the user's units, and its very first step is the start.
    `matrix` is changed.
    """
    column, route = attached.routes[name]
    grid = ListedGrid(travel(route, values[None].astype(float)))
    matrix[:, column] = travel(route, values[0, 0].astype(float))
    with engine_at_work():
        sweep = attached.engine.sweep(matrix, np.array([column]), grid)
        outcomes = find_outcomes(sweep, attached.decision, own, np.ones((1, 2, len(own)), bool))
    repeats = outcomes.repeats.copy()
    repeats[0] = False  # the answer at the start is not known beforehand
    return outcomes._replace(repeats=repeats)
