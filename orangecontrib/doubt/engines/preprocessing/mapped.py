"""An engine behind a linear map, such as PCA, that it cannot take into its own numbers."""

import numpy as np

from ...core.model.decision import Bounds
from ...core.model.engine import Boxes, Engine, Sweep, UpperBound
from ...core.model.grid import Grid
from ...core.util.arrays import Array
from ..common.limits import ROUNDING
from .routed import PreprocessedEngine
from .sweeps import PointSweep


def behind_map(engine: Engine, weights: Array) -> Engine | None:
    """For rows that are multiplied by the (columns, the engine's columns) weights first."""
    return engine.behind(weights) or (
        MappedEngine(engine, weights) if engine.bounds_boxes else None
    )


class MappedEngine(PreprocessedEngine):
    """The model rounds its sums in its own way, so even a point reaches it as a tiny box."""

    def __init__(self, inner: Engine, weights: Array) -> None:
        super().__init__(inner, len(weights))
        self._weights, self._sizes = weights, np.abs(weights)
        self._is_sum = (np.count_nonzero(weights, axis=0) > 1) | ~np.isin(weights, (0, 1)).all(
            axis=0
        )

    def _hull(self, low: Array, high: Array, sides: Array) -> tuple[Array, Array, Array]:
        rising, falling = np.maximum(self._weights, 0), np.minimum(self._weights, 0)
        error = ROUNDING * (np.maximum(-low, high) @ self._sizes) * self._is_sum
        reached = np.flatnonzero(self._is_sum | self._weights[sides].any(axis=0))
        return low @ rising + high @ falling - error, high @ rising + low @ falling + error, reached

    def box(self, low: Array, high: Array, sides: Array) -> Bounds:
        return self._inner.box(*self._hull(low, high, sides))

    def at(self, points: Array) -> Bounds:
        return self.box(points, points, np.empty(0, int))

    def upper_bound(self, boxes: Boxes) -> UpperBound:
        inner = Boxes(*self._hull(boxes.low, boxes.high, boxes.sides), boxes.weights)
        upper_bound, weights = (
            self._inner.upper_bound(inner),
            self._weights[np.ix_(boxes.sides, inner.sides)],
        )
        leans = np.nan_to_num(np.sign(upper_bound.point - inner.centre()[:, inner.sides]))
        widening = np.abs(weights.T[upper_bound.side]) * boxes.radius()
        halved = UpperBound.halving(
            boxes, upper_bound.most, boxes.corner(leans @ weights.T), widening
        )
        return halved._replace(gain=upper_bound.gain, flat=upper_bound.flat)

    def bound_work(self, n_sides: int) -> int:
        return super().bound_work(len(self._is_sum))

    def sweep(self, matrix: Array, columns: Array, grid: Grid) -> Sweep:
        return PointSweep(self, matrix, columns, grid)
