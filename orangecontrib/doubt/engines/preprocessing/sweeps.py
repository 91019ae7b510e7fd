"""Sweeps for engines behind preprocessing, where one feature may move several inner columns.

A sweep bounds the scores as one column at a time goes through a grid of steps. A *move* is the
index of such a column, and a *path* is all the steps of one move, down or up, in one row. These
sweeps only pass on what engines answer, so they add no rounding error.

An *engine* is a fast stand-in that bounds a model's scores. A *box* gives each column an interval.
"""

from collections.abc import Callable, Iterator, Sequence

import numpy as np

from ...core.model.decision import Bounds
from ...core.model.engine import Engine, Sweep
from ...core.model.grid import Grid, Paths
from ...core.util.arrays import Array
from ...core.util.batches import batches
from ...core.util.progress import never_cancel

#: Takes a column, each path's start and the (steps, paths) values. Returns a mask of the steps at
#: which the model's input is the same as at the step before, or False for none.
SameInput = Callable[[int, Array, Array], Array | bool]


class PointSweep(Sweep):
    """A sweep for any engine that bounds boxes: a whole path is a box, and a step is a point."""

    def __init__(
        self,
        engine: Engine,
        matrix: Array,
        columns: Array,
        grid: Grid,
        same_input: SameInput = lambda *_: False,
    ) -> None:
        self._engine, self._matrix, self._columns = engine, matrix, columns
        self._grid, self._same_input = grid, same_input
        self.start = engine.at(matrix)

    def _moved(self, column: int, rows: Array, values: Array) -> Iterator[tuple[slice, Array]]:
        """Yield batches of `rows`: a slice, and copies of those rows with `values` in `column`."""
        # A row needs memory for its own values, and for the engine to bound one moving column.
        cells = self._matrix.shape[1] + self._engine.bound_work(n_sides=1)
        for batch in batches(len(rows), cells, never_cancel):
            points = self._matrix[rows[batch]]
            points[:, column] = values[batch]
            yield batch, points

    def spans(self) -> Bounds:
        """Return (scores, columns, 2, rows) bounds from each path's start to its last step."""
        ends = self._grid.ends()
        bounds = _unmoved(self.start, slice(None), *ends.shape[:2])
        # Here `side` is the direction: 0 is down, and 1 is up.
        for move, side in np.ndindex(ends.shape[:2]):
            column, end = self._columns.item(move), ends[move, side]
            start = self._matrix[:, column]
            stays = self._same_input(column, start, end[None])
            rows = np.flatnonzero(np.where(stays, False, np.abs(end - start) > 0))
            for batch, points in self._moved(column, rows, end[rows]):
                origins = self._matrix[rows[batch]]
                low, high = np.fmin(origins, points), np.fmax(origins, points)
                box = self._engine.box(low, high, np.array([column]))
                bounds[:, :, move, side, rows[batch]] = box
        return Bounds(*bounds)

    def repeats(self, paths: Paths) -> Array:
        """Return a (steps, paths) mask of where the model's input is as at the step before."""
        values = self._grid.of(paths)
        repeats = np.empty(values.shape, bool)
        for move, group in paths.by_move():
            column = self._columns[move]
            start = self._matrix[paths.row[group], column]
            repeats[:, group] = self._same_input(column, start, values[:, group])
        return repeats

    def steps(self, paths: Paths) -> Bounds:
        """Return (scores, steps, paths) bounds, computing only the steps that change the input."""
        values, repeats = self._grid.of(paths), self.repeats(paths)
        # The unchanged row comes first as an extra step, so that the first real one can repeat it.
        bounds = _unmoved(self.start, paths.row, len(values) + 1)
        for move, group in paths.by_move():
            # These list the steps to compute. With the group's start added, `path` indexes `paths`.
            step, path = np.nonzero(~repeats[:, group])
            path += group.start
            moved = self._moved(self._columns[move], paths.row[path], values[step, path])
            for batch, points in moved:
                bounds[:, :, step[batch] + 1, path[batch]] = self._engine.at(points)
        for before, repeated in enumerate(repeats):
            np.copyto(bounds[:, :, before + 1], bounds[:, :, before], where=repeated)
        return Bounds(*bounds[:, :, 1:])


class SplitSweep(Sweep):
    """Joins several sweeps, each of which serves some of the moves. Other moves change nothing."""

    def __init__(self, sweeps: Sequence[tuple[Array, Sweep]], n_moves: int, n_steps: int) -> None:
        """`sweeps` has pairs: the sorted indices of some moves, and the sweep that serves them."""
        self._sweeps, self._n_moves, self._n_steps = sweeps, n_moves, n_steps
        self.start = sweeps[0][1].start
        self.tighten_at_once = min(filter(None, (s.tighten_at_once for _, s in sweeps)), default=0)

    def _split(self, paths: Paths) -> Iterator[tuple[Sweep, Array, Paths]]:
        """Yield each sweep, the positions in `paths` of those that it serves, and those paths.

        Their moves are renumbered, to count only the moves of that sweep.
        """
        for moves, sweep in self._sweeps:
            if len(positions := np.flatnonzero(np.isin(paths.move, moves))):
                served = paths.take(positions)
                yield sweep, positions, served._replace(move=np.searchsorted(moves, served.move))

    def spans(self) -> Bounds:
        """Return (scores, moves, 2, rows) bounds that hold at all steps of each path."""
        bounds = _unmoved(self.start, slice(None), self._n_moves, 2)
        for moves, sweep in self._sweeps:
            if len(moves):
                bounds[:, :, moves] = sweep.spans()
        return Bounds(*bounds)

    def steps(self, paths: Paths) -> Bounds:
        """Return (scores, steps, paths) bounds at each step of these paths."""
        bounds = _unmoved(self.start, paths.row, self._n_steps)
        for sweep, positions, served in self._split(paths):
            bounds[..., positions] = sweep.steps(served)
        return Bounds(*bounds)

    def tighten(self, paths: Paths, step: int) -> Bounds:
        """Return (scores, paths) bounds at one step, as narrow as the sweeps can make them."""
        bounds = _unmoved(self.start, paths.row)
        for sweep, positions, served in self._split(paths):
            bounds[..., positions] = sweep.tighten(served, step)
        return Bounds(*bounds)

    def repeats(self, paths: Paths) -> Array:
        """Return a (steps, paths) mask of where the model answers as at the step before."""
        repeats = np.ones((self._n_steps, len(paths.row)), bool)
        for sweep, positions, served in self._split(paths):
            repeats[:, positions] = sweep.repeats(served)
        return repeats


def _unmoved(start: Bounds, rows: Array | slice, *shape: int) -> Array:
    """Return the (scores, rows) `start` of some rows, repeated as (2, scores, *shape, rows)."""
    bounds = np.array(start)[:, :, rows]
    return np.tile(np.expand_dims(bounds, tuple(range(2, 2 + len(shape)))), (*shape, 1))
