"""Puts an engine behind preprocessing that makes each of its columns from one outer column.

A *route* is such a chain of steps: scaling, imputing, clipping, binning and, last, a `Lookup`
table. Several inner columns may come from one outer column, as the dummies of its bins do. Routes
repeat the model's own arithmetic, so they add no rounding error. All steps but a lookup are
monotone, so the ends of a box give the ends of the inner box. `input_binder.py` builds the engine.

An *engine* is a fast stand-in that bounds a model's scores. The *inner* engine reads preprocessed
columns, and the wrapper's caller gives it *outer* ones. A *box* gives each column an interval, and
its *sides* are the columns in which it has width. A *sweep* bounds the scores as one column at a
time moves; a *path* is that column's values, down or up, in one row. *Work* is roughly how many
numbers are handled, and sizes batches and budgets.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from ...core.model.decision import Bounds
from ...core.model.engine import Boxes, Engine, Sweep, UpperBound
from ...core.model.grid import Grid, ListedGrid, RoutedGrid
from ...core.model.lineage import Lookup, Route, apply_route, binning, monotone_part, same_bins
from ...core.util.arrays import Array, groups
from ...core.util.bisection import Bracket, narrow
from .sweeps import PointSweep, SplitSweep

#: The bisection for a cut divides the side of a box into this many equal pieces.
PIECES = 2.0**52


def varies(route: Route) -> bool:
    """Return whether the route's output depends on the value, not only on its being missing."""
    steps = binning(route)
    return steps is None or len(getattr(steps[-1], "edges", ())) > 0


def is_monotone(route: Route) -> bool:
    """Return whether the route has no lookup table, and so keeps or reverses the values' order."""
    return monotone_part(route) is route


def is_direct(routes: Sequence[Route]) -> bool:
    """Return whether a column with these routes moves one inner column at most, monotonically."""
    varying = list(filter(varies, routes))
    return len(varying) <= 1 and all(map(is_monotone, varying))


class PreprocessedEngine(Engine):
    """The base of engines that transform their matrix and pass it to an inner engine."""

    def __init__(self, inner: Engine, width: int) -> None:
        """`width` is how many numbers the transformation handles per row."""
        self._inner, self.name, self.bounds_boxes = inner, inner.name, inner.bounds_boxes
        self.work, self.worst_bound_work = inner.work + width, inner.worst_bound_work
        self._width = width

    def bound_work(self, n_sides: int) -> int:
        """Return roughly how many numbers `upper_bound` handles for a box with so many sides.

        The count is the inner engine's, plus the `width` numbers that transforming a row takes.
        """
        return self._inner.bound_work(n_sides) + self._width

    def prepare_upper_bounds(self) -> Iterator[None]:
        """Run the inner engine's set-up for `upper_bound`, yielding so that a user can cancel."""
        return self._inner.prepare_upper_bounds()


class RoutedEngine(PreprocessedEngine):
    """Makes inner column `i` by taking outer column `sources[i]` through `routes[i]`."""

    takes_missing = True

    def __init__(self, inner: Engine, sources: Sequence[int], routes: Sequence[Route]) -> None:
        super().__init__(inner, len(sources))
        self._sources, self._routes = np.array(sources), routes
        self._varies = np.array([varies(route) for route in routes])

    def unwrapped(self) -> tuple[Engine, Array, Sequence[Route]]:
        """Return the inner engine, and the outer column and the route of each of its columns."""
        return self._inner, self._sources, self._routes

    def _reached(self, columns: Array | int) -> Array:
        """Return the positions of the inner columns that move if these outer columns do."""
        is_fed = np.equal.outer(np.atleast_1d(columns), self._sources).any(axis=0)
        return np.flatnonzero(is_fed & self._varies)

    def _inner_matrix(self, matrix: Array) -> Array:
        """Return the inner engine's matrix for these rows."""
        columns = matrix.T[self._sources]
        for route, column in zip(self._routes, columns, strict=True):
            apply_route(route, column)
        return np.ascontiguousarray(columns.T)

    def accepts(self, matrix: Array) -> bool:
        """Return whether the inner engine can be trusted with all these rows, once preprocessed."""
        return self._inner.accepts(self._inner_matrix(matrix))

    def at(self, points: Array) -> Bounds:
        """Return (scores, rows) bounds at the rows of `points`, which has the outer columns."""
        return self._inner.at(self._inner_matrix(points))

    def _same_input(self, column: int, start: Array, values: Array) -> Array | bool:
        """Return where a column's (steps, paths) values stay in the bins of the step before.

        Return False if the model sees more of the column than its bins.
        """
        binnings = [binning(self._routes[index]) or () for index in self._reached(column)]
        return all(binnings) and same_bins(binnings, start, values)

    def sweep(self, matrix: Array, columns: Array, grid: Grid) -> Sweep:
        """Return a sweep that follows each of the moving `columns` in the quickest way it can.

        A column that moves one inner column monotonically is left to the inner engine's sweep.
        One that moves several is followed point by point, and one that moves none is skipped.
        """
        reached = [self._reached(column) for column in columns]
        # `moves`, `direct` and `others` index `columns`; `reached` holds inner columns.
        moves = np.flatnonzero([len(indices) for indices in reached])
        mask = np.array([is_direct([self._routes[i] for i in reached[m]]) for m in moves], bool)
        direct, others = moves[mask], moves[~mask]
        inner, sweeps = self._inner_matrix(matrix), []
        if len(direct):
            inner_columns = np.array([reached[move][0] for move in direct])
            routed = RoutedGrid(grid, direct, [self._routes[index] for index in inner_columns])
            sweeps.append((direct, self._inner.sweep(inner, inner_columns, routed)))
        if len(others):
            selected = RoutedGrid(grid, others, [()] * len(others))
            by_points = PointSweep(self, matrix, columns[others], selected, self._same_input)
            sweeps.append((others, by_points))
        if not sweeps:  # Nothing moves, but the scores of the unchanged rows are still needed.
            still = ListedGrid(np.tile(inner[:, 0], (1, 2, 1, 1)))
            sweeps.append((moves, self._inner.sweep(inner, np.zeros(1, int), still)))
        if len(sweeps[0][0]) == len(columns):
            return sweeps[0][1]
        return SplitSweep(sweeps, len(columns), grid.n_steps)

    def _inner_box(self, low: Array, high: Array, sides: Array) -> tuple[Array, Array, Array]:
        """Return the `low`, `high` and `sides` of inner boxes that enclose these boxes' images.

        The sides are the columns that may vary. Engines need one, so column 0 stands in for none.
        """
        ends, reached = (self._inner_matrix(low), self._inner_matrix(high)), self._reached(sides)
        lower, upper = np.minimum(*ends), np.maximum(*ends)
        for index in reached:
            route, source = self._routes[index], self._sources[index]
            if route and isinstance(lookup := route[-1], Lookup):
                # A table is not monotone, so the bins between those of the ends count too.
                first, last = (
                    apply_route(route[:-1], end[:, source].copy()) for end in (low, high)
                )
                for code, value in enumerate(lookup.table[:-1]):
                    rows = np.flatnonzero((code - first) * (code - last) < 0)
                    lower[rows, index] = np.minimum(lower[rows, index], value)
                    upper[rows, index] = np.maximum(upper[rows, index], value)
        return lower, upper, reached if len(reached) else np.zeros(1, int)

    def box(self, low: Array, high: Array, sides: Array) -> Bounds:
        """Return (scores, boxes) bounds over the boxes between the rows of `low` and `high`."""
        return self._inner.box(*self._inner_box(low, high, sides))

    def upper_bound(self, boxes: Boxes) -> UpperBound:
        """Bound each box's weighted sum of scores from above, by asking the inner engine.

        That engine also guesses where the sum is highest (`point`), and advises where to split the
        box (`side` and `cut`). Both hints are translated to the outer columns.
        """
        inner = Boxes(*self._inner_box(boxes.low, boxes.high, boxes.sides), boxes.weights)
        bound, has_width = self._inner.upper_bound(inner), inner.radius() > 0
        comes_from = self._sources[inner.sides, None] == boxes.sides  # (inner sides, sides)
        # Each inner side votes for the end of its outer side that is nearer to the best point.
        signs = np.sign(self._inner_matrix(boxes.high) - self._inner_matrix(boxes.low))
        offsets = signs[:, inner.sides] * (bound.point - inner.centre()[:, inner.sides])
        point = boxes.corner(np.nan_to_num(offsets / inner.radius()) @ comes_from)
        # If the inner engine would cut a side of no width, halve the first that has some.
        can_cut = has_width[np.arange(len(has_width)), bound.side]
        inner_side = np.where(can_cut, bound.side, has_width.argmax(axis=1))
        # `inner_side` indexes `inner.sides`, and `side` indexes `boxes.sides`.
        side = comes_from.argmax(axis=1)[inner_side]
        targets = np.where(inner_side == bound.side, bound.cut, np.nan)
        cut = self._cut(boxes, boxes.sides[side], inner.sides[inner_side], targets)
        flat = bound.flat | ~has_width.any(axis=1)
        return bound._replace(point=point, side=side, cut=cut, flat=flat)

    def _cut(self, boxes: Boxes, columns: Array, inner_columns: Array, targets: Array) -> Array:
        """Return each box's last value in its column before its inner column passes the target.

        The routes are inverted by bisection. Where the target is NaN, or the route ends in a
        lookup, the target is the middle of what the route's monotone steps give in the box.
        `columns` has each box's outer column to cut, and `inner_columns` the one made from it.
        """
        all_boxes = np.arange(len(targets))
        low, high = boxes.low[all_boxes, columns], boxes.high[all_boxes, columns]

        def outer_values(indices: Array, pieces: Array) -> Array:
            """Return the values that lie so many pieces above the low ends of these boxes."""
            shifts = (high[indices] - low[indices]) * (pieces / PIECES)
            return np.minimum(low[indices] + shifts, high[indices])

        def inner_values(indices: Array, pieces: Array) -> Array:
            """Return the outer values after the monotone steps of each box's route."""
            values = outer_values(indices, pieces)
            for column, group in groups(inner_columns[indices]):
                values[group] = apply_route(monotone_part(self._routes[column]), values[group])
            return values

        pieces = np.outer((0, PIECES), np.ones(len(targets)))
        ends = np.array([inner_values(all_boxes, end) for end in pieces])
        monotone = np.array([is_monotone(route) for route in self._routes])[inner_columns]
        targets = np.where(monotone & ~np.isnan(targets), targets, ends.mean(axis=0))
        falls = ends[0] > ends[1]
        bracket = Bracket(np.where(falls, pieces[::-1], pieces), np.sort(ends, axis=0))
        bracket = narrow(inner_values, bracket, targets, exact=True)
        return outer_values(all_boxes, bracket.arguments.min(axis=0))
