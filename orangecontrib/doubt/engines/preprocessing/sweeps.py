"""Sweeps for moves that change several of a model's columns at once."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np

from ...core.model.decision import Bounds
from ...core.model.engine import Engine, Sweep
from ...core.model.grid import Grid, Paths
from ...core.util.arrays import Array

#: The most numbers that an engine handles in one call.
CALL_CELLS = 2_000_000

#: Given a column, its (paths) start and (steps, paths) values: where a step changes nothing.
Idle = Callable[[int, Array, Array], Array]


def never_idle(column: int, start: Array, values: Array) -> Array:
    return np.zeros(values.shape, bool)


class PointSweep(Sweep):
    """Bounds each path as a box, and the steps of those left open as points."""

    def __init__(
        self, engine: Engine, matrix: Array, columns: Array, grid: Grid, idle: Idle = never_idle
    ) -> None:
        self._engine, self._matrix, self._columns = engine, matrix, columns
        self._grid, self._idle = grid, idle
        self._at_once = max(1, CALL_CELLS // (matrix.shape[1] + engine.bound_work(1)))
        self.start = engine.at(matrix)

    def _moved(self, column: int, rows: Array, values: Array) -> Iterator[tuple[slice, Array]]:
        for first in range(0, len(rows), self._at_once):
            part = slice(first, first + self._at_once)
            points = self._matrix[rows[part]]
            points[:, column] = values[part]
            yield part, points

    def spans(self) -> Bounds:
        ends = self._grid.ends()
        shape = (len(self.start.lower), *ends.shape)
        lower, upper = (np.broadcast_to(bound[:, None, None], shape).copy() for bound in self.start)
        for index, side in np.ndindex(ends.shape[:2]):
            column, end = self._columns.item(index), ends[index, side]
            start = self._matrix[:, column]
            rows = np.flatnonzero(
                (np.abs(end - start) > 0) & ~self._idle(column, start, end[None])[0]
            )
            for part, points in self._moved(column, rows, end[rows]):
                own = self._matrix[rows[part]]
                box = self._engine.box(
                    np.fmin(own, points), np.fmax(own, points), np.array([column])
                )
                lower[:, index, side, rows[part]], upper[:, index, side, rows[part]] = box
        return Bounds(lower, upper)

    def _repeats(self, paths: Paths, values: Array) -> Array:
        repeats = np.empty(values.shape, bool)
        for index, part in paths.by_move():
            column = self._columns[index]
            repeats[:, part] = self._idle(
                column, self._matrix[paths.row[part], column], values[:, part]
            )
        return repeats

    def repeats(self, paths: Paths) -> Array:
        return self._repeats(paths, self._grid.of(paths))

    def steps(self, paths: Paths) -> Bounds:
        values = self._grid.of(paths)
        repeats = self._repeats(paths, values)
        # With the start as a step of its own, for the first to repeat.
        bounds = np.empty((2, len(self.start.lower), len(values) + 1, len(paths.row)))
        bounds[:, :, 0] = np.array(self.start)[:, :, paths.row]
        for index, own in paths.by_move():
            step, path = np.nonzero(~repeats[:, own])
            path += own.start
            for part, points in self._moved(
                self._columns[index], paths.row[path], values[step, path]
            ):
                bounds[:, :, step[part] + 1, path[part]] = self._engine.at(points)
        for before, repeated in enumerate(repeats):
            np.copyto(bounds[:, :, before + 1], bounds[:, :, before], where=repeated)
        return Bounds(*bounds[:, :, 1:])


class SharedSweep(Sweep):
    """Several sweeps, each for some of the moves. Any other move changes nothing."""

    def __init__(self, parts: Sequence[tuple[Array, Sweep]], n_moves: int, n_steps: int) -> None:
        self._parts, self._n_moves, self._n_steps = parts, n_moves, n_steps
        self.start = parts[0][1].start
        self.tighten_at_once = min(filter(None, (s.tighten_at_once for _, s in parts)), default=0)

    def _shared(self, paths: Paths) -> Iterator[tuple[Sweep, Array, Paths]]:
        """Each sweep, with the positions of its paths, and those in its own terms."""
        for moves, sweep in self._parts:
            if len(at := np.flatnonzero(np.isin(paths.move, moves))):
                own = paths.take(at)
                yield sweep, at, own._replace(move=np.searchsorted(moves, own.move))

    def _unmoved(self, rows: Array | slice, *middle: int) -> Array:
        """(2, scores, *middle, rows)"""
        start = np.array(self.start)[:, :, rows]
        return np.tile(start.reshape(2, len(start[0]), *[1] * len(middle), -1), (*middle, 1))

    def spans(self) -> Bounds:
        bounds = self._unmoved(slice(None), self._n_moves, 2)
        for moves, sweep in self._parts:
            if len(moves):
                bounds[:, :, moves] = sweep.spans()
        return Bounds(*bounds)

    def steps(self, paths: Paths) -> Bounds:
        bounds = self._unmoved(paths.row, self._n_steps)
        for sweep, at, own in self._shared(paths):
            bounds[..., at] = sweep.steps(own)
        return Bounds(*bounds)

    def tighten(self, paths: Paths, step: int) -> Bounds:
        bounds = self._unmoved(paths.row)
        for sweep, at, own in self._shared(paths):
            bounds[..., at] = sweep.tighten(own, step)
        return Bounds(*bounds)

    def repeats(self, paths: Paths) -> Array:
        repeats = np.ones((self._n_steps, len(paths.row)), bool)
        for sweep, at, own in self._shared(paths):
            repeats[:, at] = sweep.repeats(own)
        return repeats
