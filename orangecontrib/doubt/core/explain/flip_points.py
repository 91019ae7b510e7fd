"""Turns the nearest flips of a block of rows from step numbers into feature values.

A *cell* is one value that a flip changes: a pair of a row and a move. A single flip has one cell,
and a joint flip has several. Arrays of shape (cells) are ordered by row. A move is *sized* if it
goes by a percent or a tolerance; those come first among the plan's moves.
"""

import numpy as np

from ..features.moves import PercentMove, moved
from ..features.plan import Plan
from ..model.adapter import ModelAdapter
from ..model.perturbations import Cells, Perturbations
from ..util.arrays import Array, groups


class FlipPoints:
    """The old and the new value of each cell, for an adapter's rows, all of which flip."""

    def __init__(self, adapter: ModelAdapter, plan: Plan, steps: Array, percents: Array) -> None:
        """Work out the values from each row's nearest flip.

        The flip is given as signed (rows, moves) `steps`, with 0 for a move that takes no part,
        and as signed (rows, sized moves) `percents`, which may lie between the steps.
        """
        self.adapter, self.plan, self.moves = adapter, plan, plan.moves_for(adapter.encode)
        #: These hold each cell's row, the index of its move, and its signed step.
        self.row, self.move = np.nonzero(steps)
        self.step = steps[self.row, self.move]
        #: These hold each cell's value in the data, and its value at the flip.
        self.start, self.end = np.empty((2, len(self.row)))
        for index, cells in groups(self.move):
            move, rows = self.moves[index], self.row[cells]
            self.start[cells] = start = adapter.values(move.feature)[rows]
            if isinstance(move, PercentMove):
                self.end[cells] = move.by_percent(start, percents[rows, index])
            else:
                self.end[cells] = moved(move, start, self.step[cells])
        #: These hold each row's number of cells, its first cell, and the move of that cell.
        self.n_cells = np.bincount(self.row, minlength=len(steps))
        self.first_cell = np.cumsum(self.n_cells) - self.n_cells
        self.first_move = self.move[self.first_cell]
        #: These tell whether each row's first move is sized, and keeps to whole numbers.
        self.is_sized = self.first_move < len(plan.sized)
        wholes = [isinstance(move, PercentMove) and move.nudge.whole for move in self.moves]
        self.is_whole = np.array(wholes)[self.first_move]
        #: This tells whether each row's flip is a sized move of a single number.
        self.is_one_number = self.is_sized & (self.n_cells == 1)

    def by_percent(self, cells: Array, percents: Array) -> Array:
        """Return the values of these cells of sized moves, nudged by (..., cells) `percents`."""
        values, start = np.empty(percents.shape), self.start[cells]
        for index, members in groups(self.move[cells]):
            move = self.plan.sized[index]
            values[..., members] = move.by_percent(start[members], percents[..., members])
        return values

    def perturbations(
        self, rows: Array, values: Array, first_values: Array | None = None
    ) -> Perturbations:
        """Return a perturbation for each of `rows`, which may repeat, with its cells changed.

        `values` has a value for every cell of the block. `first_values` has one for each
        perturbation, which takes the place of its first cell's.
        """
        counts = self.n_cells[rows]
        owner, offsets = np.repeat(np.arange(len(rows)), counts), np.cumsum(counts) - counts
        cells = (self.first_cell[rows] - offsets)[owner] + np.arange(len(owner))
        values = values[cells]
        if first_values is not None:
            values[offsets] = first_values
        names = [move.feature for move in self.moves]
        return Perturbations.of_cells(rows, names, Cells(owner, self.move[cells], values))
