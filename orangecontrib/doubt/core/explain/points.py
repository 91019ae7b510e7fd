"""The values that make up some rows' flips."""

import numpy as np

from ..aliases import Array
from ..grouping import groups
from ..judge import Judge
from ..moves.move import moved
from ..moves.percent import PercentMove
from ..moves.plan import Plan
from ..questions import Cells, Questions


class FlipPoints:
    """For each of a judge's rows, a cell for every feature that its flip changes."""

    def __init__(self, judge: Judge, plan: Plan, steps: Array, percents: Array) -> None:
        """`steps` is (rows, moves), and `percents` (rows, sized moves). Both are signed."""
        self.judge, self.moves = judge, judge.moves_of(plan)
        #: (cells) in the order of the rows
        self.row, self.move = np.nonzero(steps)
        self.step = steps[self.row, self.move]
        self.start, self.end = np.empty((2, len(self.row)))
        for index, cells in groups(self.move):
            move, rows = self.moves[index], self.row[cells]
            self.start[cells] = start = judge.values(move.feature)[rows]
            if isinstance(move, PercentMove):
                self.end[cells] = move.by_percent(start, percents[rows, index])
            else:
                self.end[cells] = moved(move, start, self.step[cells])
        #: (rows) how many cells each has, and its first
        self.count = np.bincount(self.row, minlength=len(judge))
        self.lead = np.cumsum(self.count) - self.count

    def questions(self, rows: Array, values: Array) -> Questions:
        """About these rows, which ascend, with a value for every cell."""
        position = np.full(len(self.count), -1)
        position[rows] = np.arange(len(rows))
        kept = np.flatnonzero(position[self.row] >= 0)
        cells = Cells(position[self.row[kept]], self.move[kept], values[kept])
        return Questions.of_cells(rows, [move.feature for move in self.moves], cells)

    def labels(self, rows: Array, values: Array) -> Array:
        return self.judge.labels(self.questions(rows, values))

    def labels_with_lead(self, rows: Array, lead_values: Array) -> Array:
        values = self.end.copy()
        values[self.lead[rows]] = lead_values
        return self.labels(rows, values)
