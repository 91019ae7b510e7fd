"""An engine behind routes: each of its columns is made from one of the columns that are given."""

from collections.abc import Iterator, Sequence

import numpy as np

from ...core.model.decision import Bounds
from ...core.model.engine import Boxes, Engine, Sweep, UpperBound
from ...core.model.grid import Grid, ListedGrid, RoutedGrid
from ...core.model.lineage import Lookup, Route, binning, monotone_part, same_bins, travel
from ...core.util.arrays import Array, groups
from ...core.util.bisection import Bracket, narrow
from .sweeps import PointSweep, SharedSweep, never_idle

#: To find where a route reaches a value, a side is cut into this many pieces.
PIECES = 2.0**52


def varies(route: Route) -> bool:
    """False if it tells only whether a value is missing."""
    steps = binning(route)
    return steps is None or len(getattr(steps[-1], "edges", ())) > 0


def is_direct(routes: Sequence[Route]) -> bool:
    """Whether a column that takes these routes moves one column at most, and keeps its order."""
    varying = [route for route in routes if varies(route)]
    return len(varying) <= 1 and all(monotone_part(route) is route for route in varying)


class PreprocessedEngine(Engine):
    """Passes on what does not depend on the columns."""

    def __init__(self, inner: Engine, width: int) -> None:
        self._inner, self.name, self.bounds_boxes = inner, inner.name, inner.bounds_boxes
        self.work, self.worst_bound_work = inner.work + width, inner.worst_bound_work
        self._width = width

    def bound_work(self, n_sides: int) -> int:
        return self._inner.bound_work(n_sides) + self._width

    def prepare_upper_bounds(self) -> Iterator[None]:
        return self._inner.prepare_upper_bounds()


class RoutedEngine(PreprocessedEngine):
    takes_missing = True

    def __init__(self, inner: Engine, picks: Sequence[int], routes: Sequence[Route]) -> None:
        """For each of the inner engine's columns: the one that it is made from, and how."""
        super().__init__(inner, len(picks))
        self._picks, self._routes = np.array(picks), routes
        self._varying = np.array([varies(route) for route in routes])

    def opened(self) -> tuple[Engine, Array, Sequence[Route]]:
        """What it was made from."""
        return self._inner, self._picks, self._routes

    def _reached(self, columns: Array | int) -> Array:
        return np.flatnonzero(
            np.equal.outer(np.atleast_1d(columns), self._picks).any(axis=0) & self._varying
        )

    def _input(self, matrix: Array) -> Array:
        columns = matrix.T[self._picks]
        for route, column in zip(self._routes, columns, strict=True):
            travel(route, column)
        return np.ascontiguousarray(columns.T)

    def accepts(self, matrix: Array) -> bool:
        return self._inner.accepts(self._input(matrix))

    def at(self, points: Array) -> Bounds:
        return self._inner.at(self._input(points))

    def _idle(self, column: int, start: Array, values: Array) -> Array:
        binnings = [binning(self._routes[index]) or () for index in self._reached(column)]
        if all(binnings):
            return same_bins(binnings, start, values)
        return never_idle(column, start, values)

    def sweep(self, matrix: Array, columns: Array, grid: Grid) -> Sweep:
        reached = [self._reached(column) for column in columns]
        moves = np.flatnonzero([len(own) for own in reached])
        by_inner = np.array([is_direct([self._routes[i] for i in reached[m]]) for m in moves], bool)
        direct, others = moves[by_inner], moves[~by_inner]
        inner, parts = self._input(matrix), []
        if len(direct):
            own = np.array([reached[move][0] for move in direct])
            routed = RoutedGrid(grid, direct, [self._routes[index] for index in own])
            parts.append((direct, self._inner.sweep(inner, own, routed)))
        if len(others):
            routed = RoutedGrid(grid, others, [()] * len(others))
            parts.append((others, PointSweep(self, matrix, columns[others], routed, self._idle)))
        if not parts:  # it reads none of them, so only its start is wanted
            still = ListedGrid(np.tile(inner[:, 0], (1, 2, 1, 1)))
            parts.append((moves, self._inner.sweep(inner, np.zeros(1, int), still)))
        if len(parts[0][0]) == len(columns):
            return parts[0][1]
        return SharedSweep(parts, len(columns), grid.n_steps)

    def _hull(self, low: Array, high: Array, sides: Array) -> tuple[Array, Array, Array]:
        """The inner box that holds all of this one, and its sides: at least one."""
        ends, reached = (self._input(low), self._input(high)), self._reached(sides)
        least, most = np.minimum(*ends), np.maximum(*ends)
        for index in reached:
            route, pick = self._routes[index], self._picks[index]
            if route and isinstance(lookup := route[-1], Lookup):  # the bins in between count too
                first, last = (travel(route[:-1], end[:, pick].copy()) for end in (low, high))
                for code, value in enumerate(lookup.table[:-1]):
                    rows = np.flatnonzero((code - first) * (code - last) < 0)
                    least[rows, index] = np.minimum(least[rows, index], value)
                    most[rows, index] = np.maximum(most[rows, index], value)
        return least, most, reached if len(reached) else np.zeros(1, int)

    def box(self, low: Array, high: Array, sides: Array) -> Bounds:
        return self._inner.box(*self._hull(low, high, sides))

    def upper_bound(self, boxes: Boxes) -> UpperBound:
        inner = Boxes(*self._hull(boxes.low, boxes.high, boxes.sides), boxes.weights)
        upper_bound, is_open = self._inner.upper_bound(inner), inner.radius() > 0
        # (inner sides, sides)
        belongs = self._picks[inner.sides, None] == boxes.sides
        rises = np.sign(self._input(boxes.high) - self._input(boxes.low))[:, inner.sides]
        leans = np.nan_to_num(
            rises * (upper_bound.point - inner.centre()[:, inner.sides]) / inner.radius()
        )
        side = np.where(
            is_open[np.arange(len(is_open)), upper_bound.side],
            upper_bound.side,
            is_open.argmax(axis=1),
        )
        outer_side = belongs.argmax(axis=1)[side]
        aim = np.where(side == upper_bound.side, upper_bound.cut, np.nan)
        cut = self._cut(boxes, boxes.sides[outer_side], inner.sides[side], aim)
        flat = upper_bound.flat | ~is_open.any(axis=1)
        return UpperBound(
            upper_bound.most, boxes.corner(leans @ belongs), outer_side, cut, upper_bound.gain, flat
        )

    def _cut(self, boxes: Boxes, columns: Array, inner_columns: Array, aim: Array) -> Array:
        """The last values before the inner columns pass the aim; without one, their middle."""
        each = np.arange(len(aim))
        low, high = boxes.low[each, columns], boxes.high[each, columns]

        def value(at: Array, pieces: Array) -> Array:
            return np.minimum(low[at] + (high[at] - low[at]) * (pieces / PIECES), high[at])

        def routed(at: Array, pieces: Array) -> Array:
            values = value(at, pieces)
            for index, own in groups(inner_columns[at]):
                values[own] = travel(monotone_part(self._routes[index]), values[own])
            return values

        pieces = np.outer((0, PIECES), np.ones(len(aim)))
        ends = np.array([routed(each, end) for end in pieces])
        is_plain = np.array([monotone_part(route) is route for route in self._routes])
        aim = np.where(is_plain[inner_columns] & ~np.isnan(aim), aim, ends.mean(axis=0))
        falls = ends[0] > ends[1]
        bracket = Bracket(np.where(falls, pieces[::-1], pieces), np.sort(ends, axis=0))
        return value(each, narrow(routed, bracket, aim, exact=True).arguments.min(axis=0))
