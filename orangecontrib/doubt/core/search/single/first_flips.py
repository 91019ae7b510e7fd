"""Collects the first step that changes the class along each path.

A *path* is all the steps of one move, down or up, in one row. `SingleSearch` first records what
it knows without the model, and then has the model settle all the unsure steps together.

A *move* gives the values that one feature is tried at, and a path's *side* is 0 for down and 1 for
up. A *flip* is a change of the predicted class.
"""

from collections.abc import Callable, Sequence

import numpy as np

from ...features.moves import SIGNS, differs
from ...model.decision import CHANGED, UNSURE
from ...model.perturbations import Perturbations
from ...util.arrays import Array, Name
from .move_grid import MoveGrid
from .outcomes import Outcomes


class FirstFlips:
    """The first flip along each path of a grid, as far as it is known."""

    def __init__(self, grid: MoveGrid) -> None:
        self._grid = grid
        n_moves, n_rows = grid.raw.shape
        #: The first step that flips, or 0 for none, as (moves, 2, rows).
        self.steps = np.zeros((n_moves, 2, n_rows), np.int16)
        #: Batches of steps to ask about, ordered by path and then by step. Each batch has five
        #: arrays: the steps' move, side, row, number and value.
        self._unsure: list[tuple[Array, ...]] = []

    def record(self, outcomes: Outcomes) -> None:
        """Note each path's first sure flip, and keep the unsure steps before it for `settle`."""
        paths, steps, repeats = outcomes
        flips = steps == CHANGED
        flipped = np.flatnonzero(flips.any(axis=0))
        n_before = np.full(len(paths.row), len(steps))  # These steps come before the first flip.
        n_before[flipped] = flips[:, flipped].argmax(axis=0)
        self.steps[paths.take(flipped)] = n_before[flipped] + 1

        # A step that only repeats an answer cannot be the first to change it.
        unsure = (steps == UNSURE) & ~repeats
        pending = np.flatnonzero(unsure.any(axis=0))  # These are positions in `paths`.
        if not len(pending):
            return
        paths = paths.take(pending)
        values = self._grid.of(paths, slice(len(steps)))
        # Rounding and bounds give some steps the value of the step before. Each is asked once.
        asked = differs(np.vstack((self._grid.raw[paths.move, paths.row], values[:-1])), values)
        asked &= unsure[:, pending] & (np.arange(len(steps))[:, None] < n_before[pending])
        path, step = np.nonzero(asked.T)
        if len(path):
            self._unsure.append((*paths.take(path), step + 1, values[step, path]))

    def settle(self, names: Sequence[Name], ask: Callable[[Perturbations, Array], Array]) -> None:
        """Ask about all the unsure steps at once, and note each path's first one that flips.

        `names` has the feature of each move. `ask` takes the changed rows and the position of each
        one's move, and returns a mask of those that change class.
        """
        if not self._unsure:
            return
        move, side, row, step, value = map(np.concatenate, zip(*self._unsure, strict=True))
        self._unsure = []
        flips = ask(Perturbations.one_change_each(row, names, move, value), move)
        paths = np.ravel_multi_index((move[flips], side[flips], row[flips]), self.steps.shape)
        paths, firsts = np.unique(paths, return_index=True)
        self.steps.put(paths, step[flips][firsts])


def nearest_single(first_steps: Array) -> Array:
    """Return each row's nearest flip as (rows, moves): one signed step, and zeros elsewhere.

    `first_steps` is (moves, 2, rows), with 0 for no flip. Of equally near flips, the earlier move
    is taken, and down before up.
    """
    n_moves, _, n_rows = first_steps.shape
    by_path = first_steps.reshape(-1, n_rows)
    rows = np.flatnonzero(by_path.any(axis=0))
    steps = by_path[:, rows]
    best = np.where(steps > 0, steps, np.iinfo(steps.dtype).max).argmin(axis=0)
    nearest = np.zeros((n_rows, n_moves), steps.dtype)
    nearest[rows, best // 2] = by_path[best, rows] * SIGNS[best % 2]
    return nearest
