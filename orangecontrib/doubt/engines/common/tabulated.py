"""The sweep of a compiled engine, which works out all steps at once and keeps a table."""

from typing import NamedTuple

import numpy as np

from ...core.model.decision import Bounds
from ...core.model.engine import Sweep
from ...core.model.grid import Paths
from ...core.util.arrays import Array


class StepTable(NamedTuple):
    """Has a line for each row as it is, then one for each path along which scores change."""

    #: (features, 2, rows) each path's line; at first, that of its row
    line: Array
    #: (lines, steps, scores)
    lower: Array
    upper: Array
    #: (scores, lines) over all steps
    least: Array
    most: Array
    #: (lines, steps) whether the model answers as at the step before
    repeats: Array

    @classmethod
    def blank(cls, grid_shape: tuple[int, ...], n_scores: int, exact: bool) -> "StepTable":
        """If the scores are `exact`, one array serves as `lower` and `upper`."""
        n_features, _, n_steps, n_rows = grid_shape
        n_lines = n_rows * (1 + 2 * n_features)  # the unused ones never take up memory
        line = np.empty((n_features, 2, n_rows), np.intp)
        line[:] = np.arange(n_rows)
        lower = np.empty((n_lines, n_steps, n_scores))
        upper = lower if exact else np.empty_like(lower)
        least, most = np.empty((n_scores, n_lines)), np.empty((n_scores, n_lines))
        return cls(line, lower, upper, least, most, np.empty((n_lines, n_steps), bool))


class TabulatedSweep(Sweep):
    def __init__(self, table: StepTable, error: float) -> None:
        self._table, self._error = table, error
        rows = slice(table.line.shape[2])
        self.start = Bounds(table.least[:, rows] - error, table.most[:, rows] + error)

    def spans(self) -> Bounds:
        table = self._table
        least, most = table.least.take(table.line, axis=1), table.most.take(table.line, axis=1)
        least -= self._error
        most += self._error
        return Bounds(least, most)

    def steps(self, paths: Paths) -> Bounds:
        table, lines = self._table, self._table.line[paths]
        lower = upper = np.ascontiguousarray(table.lower.take(lines, axis=0).T)
        if table.upper is not table.lower:
            upper = np.ascontiguousarray(table.upper.take(lines, axis=0).T)
        return Bounds(lower - self._error, upper + self._error)

    def repeats(self, paths: Paths) -> Array:
        return self._table.repeats[self._table.line[paths]].T
