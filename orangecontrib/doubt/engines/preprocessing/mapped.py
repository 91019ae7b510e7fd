"""Puts an engine behind a linear map, such as PCA. `input_binder.py` calls `behind_map`.

Some engines can multiply the map into their own weights. For the others, interval arithmetic takes
each box to an enclosing box in the inner engine's columns, widened by `ROUNDING` times the size of
each sum's terms. A box's "sides" are the columns that vary in it.

An engine is a fast stand-in that bounds a model's scores. The inner one reads the mapped columns.
"""

import numpy as np

from ...core.model.decision import Bounds
from ...core.model.engine import Boxes, Engine, Sweep, UpperBound
from ...core.model.grid import Grid
from ...core.util.arrays import Array
from ..common.limits import ROUNDING
from .routed import PreprocessedEngine
from .sweeps import PointSweep


def behind_map(engine: Engine, weights: Array) -> Engine | None:
    """Return an engine for rows that are multiplied by (columns, engine's columns) weights first.

    Return None if the engine can neither fold the weights into its own nor bound boxes.
    """
    if folded := engine.after_projection(weights):
        return folded
    return MappedEngine(engine, weights) if engine.bounds_boxes else None


class MappedEngine(PreprocessedEngine):
    """Bounds the inner engine's scores at `row @ weights`."""

    def __init__(self, inner: Engine, weights: Array) -> None:
        super().__init__(inner, len(weights))
        self._weights, self._sizes = weights, np.abs(weights)
        is_copy = (np.count_nonzero(weights, axis=0) <= 1) & np.isin(weights, (0, 1)).all(axis=0)
        #: A mask of the inner columns that take arithmetic, and so have rounding error.
        self._is_sum = ~is_copy

    def _inner_box(self, low: Array, high: Array, sides: Array) -> tuple[Array, Array, Array]:
        """Return the `low`, `high` and `sides` of inner boxes that enclose these boxes' images."""
        rising, falling = np.maximum(self._weights, 0), np.minimum(self._weights, 0)
        error = ROUNDING * (np.maximum(-low, high) @ self._sizes) * self._is_sum
        reached = np.flatnonzero(self._is_sum | self._weights[sides].any(axis=0))
        return low @ rising + high @ falling - error, high @ rising + low @ falling + error, reached

    def box(self, low: Array, high: Array, sides: Array) -> Bounds:
        """Return (scores, boxes) bounds over the boxes between the rows of `low` and `high`."""
        return self._inner.box(*self._inner_box(low, high, sides))

    def at(self, points: Array) -> Bounds:
        """Bound each point as a tiny box, since the model rounds the sums in its own way."""
        return self.box(points, points, np.empty(0, int))

    def upper_bound(self, boxes: Boxes) -> UpperBound:
        """Take the inner engine's bound, and translate its best point and cut to our columns.

        The side to halve is the one that adds most width to the side that the inner engine cuts.
        """
        inner = Boxes(*self._inner_box(boxes.low, boxes.high, boxes.sides), boxes.weights)
        bound = self._inner.upper_bound(inner)
        weights = self._weights[np.ix_(boxes.sides, inner.sides)]
        directions = np.nan_to_num(np.sign(bound.point - inner.centre()[:, inner.sides]))
        widths = np.abs(weights.T[bound.side]) * boxes.radius()
        halved = UpperBound.halving(boxes, bound.most, boxes.corner(directions @ weights.T), widths)
        return halved._replace(gain=bound.gain, flat=bound.flat)

    def bound_work(self, n_sides: int) -> int:
        """Return roughly how many numbers `upper_bound` handles for a box.

        `n_sides` is ignored: every inner column counts, since one moving column may move them all.
        """
        return super().bound_work(len(self._is_sum))

    def sweep(self, matrix: Array, columns: Array, grid: Grid) -> Sweep:
        """Return bounds as each of `columns` alone takes the grid's values, point by point."""
        return PointSweep(self, matrix, columns, grid)
