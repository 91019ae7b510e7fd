"""The sweep of the tree and k-NN engines, whose compiled loops work out all steps at once.

A loop fills a `StepTable`, and `TabulatedSweep` looks the bounds up in it. A path is all the steps
of one feature, down or up, in one row.
"""

from typing import NamedTuple

import numpy as np

from ...core.model.decision import Bounds
from ...core.model.engine import Sweep
from ...core.model.grid import Paths
from ...core.util.arrays import Array


class StepTable(NamedTuple):
    """Bounds on scores, with a line for each unchanged row, then for each path that differs."""

    #: Each path's line, as (features, 2, rows). A path that changes nothing has that of its row.
    line: Array
    #: The bounds at each step, as (lines, steps, scores).
    lower: Array
    upper: Array
    #: The bounds over all steps, as (scores, lines).
    span_lower: Array
    span_upper: Array
    #: A (lines, steps) mask of where the model is sure to answer as at the step before.
    repeats: Array

    @classmethod
    def blank(cls, grid_shape: tuple[int, ...], n_scores: int, exact: bool) -> "StepTable":
        """Return an unfilled table for a (features, 2, steps, rows) grid.

        If the scores are `exact`, one array serves as both `lower` and `upper`.
        """
        n_features, _, n_steps, n_rows = grid_shape
        n_lines = n_rows * (1 + 2 * n_features)  # Lines that are never written take no memory.
        line = np.tile(np.arange(n_rows, dtype=np.intp), (n_features, 2, 1))
        lower = np.empty((n_lines, n_steps, n_scores))
        upper = lower if exact else np.empty_like(lower)
        spans = np.empty((2, n_scores, n_lines))
        return cls(line, lower, upper, spans[0], spans[1], np.empty((n_lines, n_steps), bool))


class TabulatedSweep(Sweep):
    """Reads a filled table, and widens each bound by `error` to allow for rounding."""

    def __init__(self, table: StepTable, error: float) -> None:
        self._table, self._error = table, error
        self.start = self._spans_of(np.arange(table.line.shape[2]))

    def _spans_of(self, lines: Array) -> Bounds:
        """Return (scores, *lines.shape) bounds that hold at all steps of these lines."""
        lower = self._table.span_lower.take(lines, axis=1)
        upper = self._table.span_upper.take(lines, axis=1)
        lower -= self._error
        upper += self._error
        return Bounds(lower, upper)

    def spans(self) -> Bounds:
        """Return (scores, features, 2, rows) bounds that hold at all steps of each path."""
        return self._spans_of(self._table.line)

    def steps(self, paths: Paths) -> Bounds:
        """Return (scores, steps, paths) bounds at each step of these paths."""
        table, lines = self._table, self._table.line[paths]
        lower = upper = np.ascontiguousarray(table.lower.take(lines, axis=0).T)
        if table.upper is not table.lower:
            upper = np.ascontiguousarray(table.upper.take(lines, axis=0).T)
        return Bounds(lower - self._error, upper + self._error)

    def repeats(self, paths: Paths) -> Array:
        """Return a (steps, paths) mask of where the model answers as at the step before."""
        return self._table.repeats[self._table.line[paths]].T
