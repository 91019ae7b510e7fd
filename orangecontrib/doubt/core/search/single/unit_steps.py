"""Lets an engine follow a whole number's move of one unit, and its sized steps, in one sweep.

`SingleSearch` sweeps the two as one path, `UnitThenSteps`, because a second sweep for the units
would repeat the engine's work on every row. `split_off_units` then separates their outcomes.

An *engine* is a fast stand-in for the model, and its *sweep* bounds the scores along many paths at
once. A *path* is all the steps of one move, down or up, in one row. *Sized* steps go by percents.
"""

from dataclasses import dataclass

import numpy as np

from ...features.moves import Move, differs
from ...model.decision import SAME
from ...util.arrays import Array
from .move_grid import MoveGrid
from .outcomes import Outcomes


@dataclass(frozen=True, eq=False)
class UnitThenSteps:
    """A path whose step 1 is one unit, and whose later steps are those of the sized move.

    It leads steadily away from the start, as a sweep requires, because a whole number's steps
    never fall between the start and one unit. Without a `unit`, step 1 stays at the start.
    """

    unit: Move | None
    sized: Move

    @property
    def n_steps(self) -> int:
        return self.sized.n_steps + 1

    def value_at(self, values: Array, sign: Array | int, step: Array | int) -> Array:
        """Return the moved values. `step` must ascend along the result's second axis from last."""
        step, first = np.asarray(step), values
        moved = self.sized.value_at(values, sign, np.maximum(step - 1, 1))
        if self.unit:
            first = self.unit.value_at(values, sign, 1)
            # A step too small to move the value stays at the unit, so the path never turns back.
            moved = np.where(moved == values, first, moved)
        if step.flat[0] == 1:
            moved[..., :1, :] = first
        return moved


def split_off_units(
    outcomes: Outcomes, units: Array, sized: Array, grid: MoveGrid
) -> tuple[Outcomes, Outcomes]:
    """Split the outcomes of `UnitThenSteps` into those of the unit moves and of the sized moves.

    For each swept column, `units` and `sized` give the positions of its two moves in `grid`, and
    the returned paths are numbered by those. A column without a unit move has -1.
    """
    paths, steps, repeats = outcomes.renumbered(units)
    kept = np.flatnonzero(paths.move >= 0)
    of_units = Outcomes(paths.take(kept), steps[:1, kept], repeats[:1, kept])

    may_flip = np.flatnonzero(steps[0] != SAME)
    paths, steps, repeats = outcomes.renumbered(sized).paths, steps[1:].copy(), repeats[1:].copy()
    # Where the unit may flip, a sized step that only stayed at the unit must not take its outcome.
    if len(may_flip):
        part = paths.take(may_flip)
        has_moved = differs(grid.raw[part.move, part.row], grid.of(part, slice(len(steps))))
        steps[:, may_flip] = np.where(has_moved, steps[:, may_flip], SAME)
        repeats[:, may_flip] = False
    return of_units, Outcomes(paths, steps, repeats)
