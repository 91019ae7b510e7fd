"""The values that some moves give to a block of rows, in the user's units.

The single search reads them from here, and so do the engines' sweeps and the verification.
A *path* is all the steps of one move, down (side 0) or up (side 1), in one row.

A *move* gives the values that one feature is tried at.
"""

from collections.abc import Sequence

import numpy as np

from ...features.moves import SIGNS, SteppedValues, alike_runs
from ...model.grid import ALL, Grid, Paths
from ...util.arrays import Array


class MoveGrid(Grid):
    """A grid that computes its values on demand, as most paths need only their last step.

    It has as many steps as its longest move. Ask only for steps that the moves in question have.
    """

    def __init__(self, moves: Sequence[SteppedValues], raw: Array) -> None:
        """`raw` has the values that the moves start from, as (moves, rows)."""
        self._moves, self.raw = moves, raw
        self.n_steps = max(move.n_steps for move in moves)
        self._steps = np.arange(1, self.n_steps + 1)[:, None]
        #: The slices of consecutive moves that follow one rule, and so can share a call.
        self._runs = list(alike_runs(moves, 1))

    def _at(self, steps: Array) -> Array:
        """Return the values at these (steps, 1) step numbers, as (moves, 2, steps, rows)."""
        values = np.empty((len(self._moves), 2, len(steps), self.raw.shape[1]))
        for run in alike_runs(self._moves, max(values[0].size, 1)):
            raw = self.raw[run, None, None]
            values[run] = self._moves[run.start].value_at(raw, SIGNS[:, None, None], steps)
        return values

    def whole(self) -> Array:
        """Return all the values, as (moves, 2, steps, rows)."""
        return self._at(self._steps)

    def ends(self) -> Array:
        """Return the values at the last step, as (moves, 2, rows)."""
        return self._at(self._steps[-1:])[:, :, 0]

    def of(self, paths: Paths, steps: slice = ALL) -> Array:
        """Return the values along some paths, which are sorted by move, as (steps, paths)."""
        values = np.empty((len(self._steps[steps]), len(paths.row)))
        raw, signs = self.raw[paths.move, paths.row], SIGNS[paths.side]
        for run in self._runs:
            part = slice(*np.searchsorted(paths.move, (run.start, run.stop)))
            if part.stop > part.start:
                move = self._moves[run.start]
                values[:, part] = move.value_at(raw[part], signs[part], self._steps[steps])
        return values
