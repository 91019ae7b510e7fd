"""The RBF kernel."""

import math
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
from scipy.special import gammainc

from ...core.model.decision import Bounds
from ...core.model.engine import Boxes, Sweep, UpperBound
from ...core.model.grid import Grid, Paths
from ...core.util.arrays import Array
from ..common.limits import PASS_CELLS, ROUNDING
from ..common.quadratic import Quadratic
from .series import KernelEngine, Series, SeriesSweep, horner, weighted_duals

MAX_ORDER = 12
#: The least exponent of a kernel value; subnormal numbers would slow every product down.
FLOOR = -300


def _power(values: Array, exponent: int) -> Array:
    """Raise to a positive whole power by repeated squaring, which is far faster than `**`."""
    if exponent == 1:
        return values
    square = np.square(_power(values, exponent // 2))
    return square * values if exponent % 2 else square


class _RadialSweep(SeriesSweep):
    """A move of many standard deviations is beyond the series, and takes the kernel itself."""

    def __init__(self, engine: "RadialEngine", matrix: Array, columns: Array, grid: Grid) -> None:
        super().__init__(engine, matrix, columns, grid)
        self._engine, self._matrix, self._columns, self._grid = engine, matrix, columns, grid
        self.tighten_at_once = max(16, PASS_CELLS // len(engine.vectors))

    def tighten(self, paths: Paths, step: int) -> Bounds:
        points = self._matrix[paths.row]
        points[np.arange(len(points)), self._columns[paths.move]] = self._grid.at(paths, step)
        return self._engine.at(points)


class RadialEngine(KernelEngine):
    """K(x + δ) = K(x) · exp(−γδ(δ + 2x)) · exp(2γδs); only the last needs a series."""

    name = "RBF SVM"

    def __init__(self, svm: Any, vectors: Array, duals: Array) -> None:
        super().__init__(svm, vectors, duals)
        self.middle = (vectors.max(axis=0) + vectors.min(axis=0)) / 2
        self.centred = vectors - self.middle
        self.norms = self.gamma * np.square(self.centred).sum(axis=1)
        self._terms = np.vstack((self.centred.T, -np.ones(len(vectors)), -self.norms))
        #: (scores) each one's length in the kernel's own space, once a box has needed it
        self._lengths: Array | None = None

    def _kernel(self, points: Array) -> tuple[Array, Array]:
        """The (points, vectors) kernel of centred points, and each one's relative rounding."""
        norms = self.gamma * np.square(points).sum(axis=1)
        # Two further columns let the product subtract both norms, which saves two passes.
        kernel = (
            np.column_stack((2 * self.gamma * points, norms, np.ones(len(norms)))) @ self._terms
        )
        np.exp(np.maximum(kernel, FLOOR, out=kernel), out=kernel)
        return kernel, ROUNDING * (1 + norms + self.norms.max())

    def _floor_error(self) -> Array:
        return math.exp(FLOOR) * np.abs(self.duals).sum(axis=1)[:, None]

    def sweep(self, matrix: Array, columns: Array, grid: Grid) -> Sweep:
        return _RadialSweep(self, matrix, columns, grid)

    def at(self, points: Array) -> Bounds:
        kernel, rounding = self._kernel(points - self.middle)
        error = rounding * (np.abs(self.duals) @ kernel.T + np.abs(self.bias))
        return Bounds.around(self.duals @ kernel.T + self.bias, error + self._floor_error())

    def prepare_upper_bounds(self) -> Iterator[None]:
        if self._lengths is not None:
            return
        squares = ROUNDING * (1 + 2 * self.norms.max()) * np.abs(self.duals).sum(axis=1) ** 2
        at_once = max(1, 10 * PASS_CELLS // len(self.vectors))
        for first in range(0, len(self.vectors), at_once):
            part = slice(first, first + at_once)
            kernel, _ = self._kernel(self.centred[part])
            squares += (self.duals[:, part] * (self.duals @ kernel.T)).sum(axis=1)
            yield
        self._lengths = np.sqrt(squares)

    def upper_bound(self, boxes: Boxes) -> UpperBound:
        """Around the centre, a score is exp(−γ|δ|²) times a series in δ.

        Its terms are orthogonal in the kernel's space. So by Cauchy and Schwarz, those left out
        add at most the score's length times the root of a Poisson tail.
        """
        list(self.prepare_upper_bounds())
        centre, radius, gamma = boxes.centre() - self.middle, boxes.radius(), self.gamma
        masses, rounding = self._kernel(centre)
        masses *= boxes.weights @ self.duals
        here, moving = centre[:, boxes.sides], self.centred[:, boxes.sides]
        value = masses.sum(axis=1)
        pulls = masses @ moving - value[:, None] * here
        farthest = gamma * np.square(radius).sum(axis=1)
        fading = -np.expm1(-farthest)
        if self._is_curved(boxes.sides):
            squares = self._second_moments(masses, self.centred, boxes.sides)
            mixed = here[:, :, None] * (pulls + value[:, None] * here / 2)[:, None]
            squares = 2 * gamma**2 * (squares - mixed - mixed.transpose(0, 2, 1))
            # The exponential's own square joins the series, and leaves less to bound.
            own_square = gamma * value[:, None, None] * np.eye(len(boxes.sides))
            series = Quadratic.over(radius, 2 * gamma * pulls, squares - own_square)
            order, faded = 2, np.abs(value) * (farthest * fading + farthest - fading)
        else:
            series = Quadratic.over(radius, 2 * gamma * pulls, None)
            order, faded = 1, np.abs(value) * fading
        length = np.abs(boxes.weights) @ self._lengths
        rest = faded + fading * series.swing() + length * np.sqrt(gammainc(order + 1, 2 * farthest))

        reach = 2 * gamma * (radius * (np.abs(here) + np.abs(moving).max(axis=0))).sum(axis=1)
        size = np.abs(boxes.weights) @ (np.abs(self.duals).sum(axis=1) + np.abs(self.bias[:, 0]))
        error = rounding * size * (1 + reach + farthest) ** 2
        return series.upper_bound(boxes, value + boxes.weights @ self.bias[:, 0] + error, rest)

    def _weights(self, slopes: Array, order: int) -> Array:
        """Return what turns kernel values into the series' coefficients, then its error's."""
        powers = np.cumprod(slopes[..., None] / np.arange(1, order + 1), axis=2)
        factors = np.concatenate((np.ones((*slopes.shape, 1)), powers[..., :-1]), axis=2)
        sizes = np.column_stack((np.abs(powers[..., -1]), np.ones(len(slopes))))
        return np.hstack(
            (weighted_duals(factors, self.duals), weighted_duals(sizes, np.abs(self.duals)))
        )

    def expand(self, matrix: Array, columns: Array, reach: Array) -> Series:
        points, vectors = matrix - self.middle, self.centred
        slopes = 2 * self.gamma * vectors[:, columns]
        steepest = np.abs(slopes).max(axis=0)
        typical = (steepest * np.median(reach, axis=1)).max()
        order = next(
            (m for m in range(2, MAX_ORDER) if typical**m / math.factorial(m) < 1e-7), MAX_ORDER
        )
        weights = self._table(f"order {order}", columns, partial(self._weights, slopes, order))
        sums, rounding = np.empty((weights.shape[1], len(points))), np.empty(len(points))
        for part in self._passes(len(points)):
            kernel, rounding[part] = self._kernel(points[part])
            sums[:, part] = (kernel @ weights).T
        by_term = sums.reshape(-1, len(self.duals), len(points))
        coefficients = by_term[: len(columns) * order].reshape(len(columns), order, -1, len(points))
        *remainders, mass = by_term[len(columns) * order :]
        rounding = mass * rounding + self._floor_error()

        def series(index: int, rows: Array | slice, shifts: Array) -> tuple[Array, Array]:
            exponent = -self.gamma * shifts * (shifts + 2 * points[rows, columns[index]])
            scores = horner(coefficients[index][..., rows], shifts) * np.exp(exponent)
            # Lagrange's remainder.
            far = np.abs(shifts)
            error = remainders[index][:, None, rows] * _power(far, order) + rounding[:, None, rows]
            growth = np.exp(np.maximum(exponent, 0) + steepest[index] * far)
            return scores, error * growth

        return series
