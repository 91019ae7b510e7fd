"""Collects the first flip along each path, and asks the model about what is left unsure."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from ...features.moves import SIGNS, differs
from ...model.decision import CHANGED, UNSURE
from ...model.grid import Grid, Paths
from ...model.perturbations import Perturbations
from ...util.arrays import Array, Name
from .outcomes import Outcomes


class _Unsure(NamedTuple):
    """Single steps, ordered by path and then by step."""

    move: Array
    side: Array
    row: Array
    step: Array
    value: Array


class FirstFlips:
    def __init__(self, n_moves: int, n_rows: int) -> None:
        #: (moves, 2, rows); 0 if none. The type has ample room for the most steps of any plan.
        self.steps = np.zeros((n_moves, 2, n_rows), np.int16)
        self._unsure: list[_Unsure] = []

    def record(
        self, outcomes: Outcomes, grid: Grid, start: Array, moves: Array, rows: Array
    ) -> None:
        """`grid` and its (columns, rows) `start` are in the user's units.

        `moves` and `rows` say where its columns and rows belong here.
        """
        paths, steps, repeats = outcomes
        flips = steps == CHANGED
        # A step that only repeats an answer cannot be the first to change it.
        unsure = (steps == UNSURE) & ~repeats
        flipped = np.flatnonzero(flips.any(axis=0))
        before = np.full(len(paths.row), len(steps))  # the number of steps before the first flip
        before[flipped] = flips[:, flipped].argmax(axis=0)
        move, side, row = paths.take(flipped)
        self.steps[moves[move], side, rows[row]] = before[flipped] + 1
        if not len(pending := np.flatnonzero(unsure.any(axis=0))):
            return
        part = paths.take(pending)
        values = grid.of(part)
        # Whole numbers and bounds repeat values; each is asked once.
        asked = differs(np.vstack((start[part.move, part.row], values[:-1])), values)
        asked &= unsure.take(pending, axis=1) & (np.arange(len(steps))[:, None] < before[pending])
        path, step = np.nonzero(asked.T)
        move, side, row = part.take(path)
        self._unsure.append(_Unsure(moves[move], side, rows[row], step + 1, values[step, path]))

    def settle(self, names: Sequence[Name], flips: Callable[[Perturbations, Array], Array]) -> None:
        """`flips` answers for all unsure steps in one go, and is told the move of each.

        `names` has each move's feature.
        """
        if not any(len(part.row) for part in self._unsure):
            return
        unsure = _Unsure(*map(np.concatenate, zip(*self._unsure, strict=True)))
        self._unsure = []
        perturbations = Perturbations.one_change_each(unsure.row, names, unsure.move, unsure.value)
        found = flips(perturbations, unsure.move)
        move, side, row, step, _ = (field[found] for field in unsure)
        paths = np.ravel_multi_index((move, side, row), self.steps.shape)
        firsts = np.flatnonzero(np.diff(paths, prepend=-1))
        self.steps.put(paths[firsts], step[firsts])


def all_unsure(wanted: Array, n_steps: int) -> Outcomes:
    """For the (columns, 2, rows) paths that no engine serves."""
    paths = Paths.where(wanted)
    shape = (n_steps, len(paths.row))
    return Outcomes(paths, np.full(shape, UNSURE, np.int8), np.zeros(shape, bool))


def nearest_single(first_steps: Array) -> Array:
    """(rows, moves) the nearest flip among (moves, 2, rows) first steps, signed."""
    count = first_steps.shape[2]
    flat = first_steps.reshape(-1, count)
    rows = np.flatnonzero(flat.any(axis=0))
    flips = flat[:, rows]
    best = np.where(flips > 0, flips, np.iinfo(flat.dtype).max).argmin(axis=0)
    nearest = np.zeros((count, len(first_steps)), flat.dtype)
    nearest[rows, best // 2] = flat[best, rows] * SIGNS[best % 2]
    return nearest
