"""Turns an engine's sweep into an outcome for each step: SAME class, CHANGED or UNSURE.

A sweep bounds the model's scores along paths, each being the steps of one move, down or up, in one
row. `SingleSearch` calls `find_outcomes`, which asks for cheap bounds first and tight ones last.

An *engine* is a fast stand-in for the model. A *move* gives the values that one feature is tried
at. The `Decision` tells which class wins for all scores within some bounds.
"""

from typing import NamedTuple

import numpy as np

from ...model.decision import CHANGED, SAME, UNSURE, Decision
from ...model.engine import Sweep, guard_engine
from ...model.grid import Paths
from ...util.arrays import Array


class Outcomes(NamedTuple):
    """What is known of each step of some paths."""

    #: The paths that may change the class. All others are proven not to.
    paths: Paths
    #: SAME, CHANGED or UNSURE, as (steps, paths).
    steps: Array
    #: A (steps, paths) mask of where the model is sure to answer as it does at the step before.
    repeats: Array

    def renumbered(self, moves: Array) -> "Outcomes":
        """Return the same outcomes, with each path's move index `i` replaced by `moves[i]`.

        A sweep covers only some of the search's moves, and numbers them from 0. `moves` has the
        position of each swept move among all of them, by which the search records its outcomes.
        """
        return self._replace(paths=self.paths._replace(move=moves[self.paths.move]))


def find_outcomes(sweep: Sweep, decision: Decision, classes: Array, wanted: Array) -> Outcomes:
    """Return the outcomes along the paths in `wanted`, a (columns, 2, rows) mask.

    `classes` has each row's predicted class. A path is left out if one bound over all its steps
    already shows that it keeps that class.
    """
    with guard_engine():
        paths = Paths.where(wanted & (decision.compare(classes, sweep.spans()) != SAME))
        steps = decision.compare(classes[paths.row], sweep.steps(paths))
        if sweep.tighten_at_once:
            _tighten(sweep, decision, classes, paths, steps)
        return Outcomes(paths, steps, np.broadcast_to(sweep.repeats(paths), steps.shape))


def _tighten(sweep: Sweep, decision: Decision, classes: Array, paths: Paths, steps: Array) -> None:
    """Decide the UNSURE entries of `steps` in place, by the sweep's tighter and costlier bounds.

    Only a path's first change matters, so the steps after that one are left as they are.
    """
    has_changed = np.zeros(len(paths.row), bool)
    for step, outcomes in enumerate(steps):
        pending = np.flatnonzero((outcomes == UNSURE) & ~has_changed)
        for first in range(0, len(pending), sweep.tighten_at_once):
            batch = pending[first : first + sweep.tighten_at_once]
            bounds = sweep.tighten(paths.take(batch), step)
            outcomes[batch] = decision.compare(classes[paths.row[batch]], bounds)
        has_changed |= outcomes == CHANGED
