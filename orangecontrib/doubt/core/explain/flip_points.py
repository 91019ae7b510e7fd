"""The values that make up some rows' flips."""

import numpy as np

from ..features.moves import PercentMove, moved
from ..features.plan import Plan
from ..model.adapter import ModelAdapter
from ..model.perturbations import Cells, Perturbations
from ..util.arrays import Array, groups


class FlipPoints:
    """For each of a judge's rows, a cell for every feature that its flip changes."""

    def __init__(self, adapter: ModelAdapter, plan: Plan, steps: Array, percents: Array) -> None:
        """`steps` is (rows, moves), and `percents` (rows, sized moves). Both are signed."""
        self.adapter, self.moves = adapter, plan.moves_for(adapter.encode)
        #: (cells) in the order of the rows
        self.row, self.move = np.nonzero(steps)
        self.step = steps[self.row, self.move]
        self._sized = plan.sized
        self.start, self.end = np.empty((2, len(self.row)))
        for index, cells in groups(self.move):
            move = self.moves[index]
            self.start[cells] = start = adapter.values(move.feature)[self.row[cells]]
            if index >= len(plan.sized):
                self.end[cells] = moved(move, start, self.step[cells])
        sized = np.flatnonzero(self.move < len(plan.sized))
        self.end[sized] = self.by_percent(sized, percents[self.row[sized], self.move[sized]])
        #: (rows) how many cells each has, and its first
        self.count = np.bincount(self.row, minlength=len(steps))
        self.lead = np.cumsum(self.count) - self.count
        #: (rows) whether the first cell's move has a size, and keeps to whole numbers
        self.is_sized = self.move[self.lead] < len(plan.sized)
        wholes = [isinstance(move, PercentMove) and move.nudge.whole for move in self.moves]
        self.is_whole = np.array(wholes)[self.move[self.lead]]
        #: (rows) whether the flip is of one number, by a sized move
        self.is_one_number = self.is_sized & (self.count == 1)

    def by_percent(self, cells: Array, percents: Array) -> Array:
        """Other values for these cells of sized moves. `percents` is (..., cells)."""
        values = np.empty(percents.shape)
        for index, own in groups(self.move[cells]):
            move = self._sized[index]
            values[..., own] = move.by_percent(self.start[cells[own]], percents[..., own])
        return values

    def perturbations(
        self, rows: Array, values: Array, lead_values: Array | None = None
    ) -> Perturbations:
        """About these rows, which may repeat, with a value for every cell.

        `lead_values` has one for each question, in place of its first cell's.
        """
        counts = self.count[rows]
        perturbation, firsts = np.repeat(np.arange(len(rows)), counts), np.cumsum(counts) - counts
        cells = (self.lead[rows] - firsts)[perturbation] + np.arange(len(perturbation))
        values = values[cells]
        if lead_values is not None:
            values[firsts] = lead_values
        names = [move.feature for move in self.moves]
        return Perturbations.of_cells(rows, names, Cells(perturbation, self.move[cells], values))

    def labels(self, rows: Array, values: Array) -> Array:
        return self.adapter.labels(self.perturbations(rows, values))
