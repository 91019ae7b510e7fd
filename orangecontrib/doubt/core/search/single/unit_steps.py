"""Lets an engine follow one unit and the steps of a percent in a single sweep."""

from dataclasses import dataclass

import numpy as np

from ...features.moves import Move, differs
from ...model.decision import SAME
from ...model.grid import Grid
from ...util.arrays import Array
from .outcomes import Outcomes


@dataclass(frozen=True, eq=False)
class UnitThenSteps:
    """The unit is step 1. A whole number's steps never fall between the start and it."""

    unit: Move | None
    sized: Move

    @property
    def n_steps(self) -> int:
        return self.sized.n_steps + 1

    def value_at(self, values: Array, sign: Array | int, step: Array | int) -> Array:
        step = np.asarray(step)
        moved = self.sized.value_at(values, sign, np.maximum(step - 1, 1))
        if self.unit is None:
            return _with_first_step(moved, step, values)
        first = self.unit.value_at(values, sign, 1)
        # Steps that do not get anywhere yet stay with the unit, so that the path never turns back.
        return _with_first_step(np.where(moved == values, first, moved), step, first)


def _with_first_step(moved: Array, steps: Array, first: Array) -> Array:
    """The steps ascend along the axis before the last."""
    if steps.flat[0] == 1:
        moved[..., :1, :] = first
    return moved


def parted(outcomes: Outcomes, sized: Grid, start: Array) -> tuple[Outcomes, Outcomes]:
    """The outcomes of the units, and those of the steps. `sized` has the steps' own values."""
    paths, steps, repeats = outcomes
    of_steps, repeats_of_steps = steps[1:].copy(), repeats[1:].copy()
    # Where the unit may flip, the steps that only stood in for it have told nothing.
    if len(doubtful := np.flatnonzero(steps[0] != SAME)):
        part = paths.take(doubtful)
        moves = differs(start[part.move, part.row], sized.of(part))
        of_steps[:, doubtful] = np.where(moves, of_steps[:, doubtful], SAME)
        repeats_of_steps[:, doubtful] = False
    return Outcomes(paths, steps[:1], repeats[:1]), Outcomes(paths, of_steps, repeats_of_steps)
