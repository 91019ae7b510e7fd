"""The engine for SVMs with the RBF kernel, K(x) = exp(−γ|x − v|²) for a support vector v.

If one column shifts by δ, then K(x + δ) = K(x) · exp(−γδ(δ + 2x)) · exp(2γδv). Only the last factor
ties δ to v, and it is replaced by its Taylor series with Lagrange's remainder. Over a box, the
series stops at second order, and the Cauchy–Schwarz inequality bounds the rest. Rounding grows with
the squared norms in the exponent, so rows and vectors are centred first.

An engine is a fast stand-in that bounds a model's scores. The *duals* are the support vectors'
coefficients. A box gives each column an interval, and its *sides* are the columns in which it has
width. A *path* is the steps that one column of one row takes, down or up, and a *move* is that
column's index among the moving ones.
"""

import math
from collections.abc import Iterator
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

#: The most terms that the series along one column has.
MAX_TERMS = 12
#: The kernel's exponent is kept at or above this, as subnormal numbers slow every product down.
MIN_EXPONENT = -300


class RadialEngine(KernelEngine):
    """Bounds `duals @ exp(−γ|x − v|²) + bias`, over the support vectors v."""

    name = "RBF SVM"

    def __init__(self, svm: Any, vectors: Array, duals: Array) -> None:
        #: This is subtracted from the vectors here, and from the rows in each method.
        self.origin = (vectors.max(axis=0) + vectors.min(axis=0)) / 2
        super().__init__(svm, vectors - self.origin, duals)
        norms = self.gamma * np.square(self.vectors).sum(axis=1)
        self._max_norm = norms.max()
        #: Its two extra rows let one matrix product also subtract both squared norms.
        self._augmented = np.vstack((self.vectors.T, -np.ones(len(vectors)), -norms))
        #: For each score, the most that `MIN_EXPONENT` can change it.
        self._underflow = math.exp(MIN_EXPONENT) * self._dual_size[:, None]
        #: Each score's norm in the kernel's Hilbert space, once a box has needed it.
        self._score_norms: Array | None = None

    def _kernel(self, points: Array) -> tuple[Array, Array]:
        """Return the (points, vectors) kernel of centred points, and each row's relative error."""
        norms = self.gamma * np.square(points).sum(axis=1)
        augmented = np.column_stack((2 * self.gamma * points, norms, np.ones(len(norms))))
        kernel = augmented @ self._augmented
        np.exp(np.maximum(kernel, MIN_EXPONENT, out=kernel), out=kernel)
        return kernel, ROUNDING * (1 + norms + self._max_norm)

    def sweep(self, matrix: Array, columns: Array, grid: Grid) -> Sweep:
        """Return bounds on the rows' scores as each of `columns` alone takes the grid's values."""
        return _RadialSweep(self, matrix, columns, grid)

    def at(self, points: Array) -> Bounds:
        """Return (scores, rows) bounds at the rows of `points`."""
        kernel, rounding = self._kernel(points - self.origin)
        error = rounding * (np.abs(self.duals) @ kernel.T + np.abs(self.bias))
        return Bounds.around(self.duals @ kernel.T + self.bias, error + self._underflow)

    def prepare_upper_bounds(self) -> Iterator[None]:
        """Compute each score's norm, √(duals · K · duals), yielding so that a user can cancel."""
        if self._score_norms is not None:
            return
        squares = ROUNDING * (1 + 2 * self._max_norm) * self._dual_size**2
        for batch in self._batches(len(self.vectors)):
            kernel, _ = self._kernel(self.vectors[batch])
            squares += (self.duals[:, batch] * (self.duals @ kernel.T)).sum(axis=1)
            yield
        self._score_norms = np.sqrt(squares)

    def upper_bound(self, boxes: Boxes) -> UpperBound:
        """Bound each box's weighted sum of scores by its Taylor series around the box's centre.

        At a shift δ, a score is exp(−γ|δ|²) times a power series in δ, whose terms are orthogonal
        in the kernel's Hilbert space. So by the Cauchy–Schwarz inequality, the terms left out add
        at most the score's norm times the root of a Poisson tail with mean 2γ|δ|².
        """
        list(self.prepare_upper_bounds())
        centre, radius, gamma = boxes.centre() - self.origin, boxes.radius(), self.gamma
        terms, rounding = self._kernel(centre)
        terms *= boxes.weights @ self.duals  # Each vector adds this to the sum at the centre.
        centre, vectors = centre[:, boxes.sides], self.vectors[:, boxes.sides]
        value = terms.sum(axis=1)
        moments = terms @ vectors - value[:, None] * centre  # These are Σ term · (v − centre).
        exponent = gamma * np.square(radius).sum(axis=1)  # This is γ|δ|² in a corner.
        decay = -np.expm1(-exponent)  # The factor exp(−γ|δ|²) is at most this far below 1.
        order, squares, value_error = 1, None, decay
        if self._is_second_order(boxes.sides):
            # The second moments are moved from the origin to the centre.
            squares = self._second_moments(terms, self.vectors, boxes.sides)
            mixed = centre[:, :, None] * (moments + value[:, None] * centre / 2)[:, None]
            squares = 2 * gamma**2 * (squares - mixed - mixed.transpose(0, 2, 1))
            # The factor's own second-order term joins the series, which leaves less to bound.
            squares -= gamma * value[:, None, None] * np.eye(len(boxes.sides))
            order, value_error = 2, exponent * decay + exponent - decay
        series = Quadratic.over(radius, 2 * gamma * moments, squares)
        norm = np.abs(boxes.weights) @ self._score_norms
        tail = norm * np.sqrt(gammainc(order + 1, 2 * exponent))
        remainder = np.abs(value) * value_error + decay * series.max_abs() + tail

        # Rounding grows with the series' terms, of which `linear` bounds the first-order factor.
        linear = 2 * gamma * (radius * (np.abs(centre) + np.abs(vectors).max(axis=0))).sum(axis=1)
        size = np.abs(boxes.weights) @ (self._dual_size + np.abs(self.bias[:, 0]))
        error = rounding * size * (1 + linear + exponent) ** 2
        return series.upper_bound(boxes, value + boxes.weights @ self.bias[:, 0] + error, remainder)

    def _series_weights(self, slopes: Array, n_terms: int) -> Array:
        """Return the matrix that turns a row's kernel values into its series and error bounds.

        The series is that of exp(slope · shift), for (vectors, columns) `slopes`. The result has a
        row for each vector. Its columns give, each for all scores: `n_terms` coefficients for each
        column, the remainder's coefficient for each column, and the sum of absolute terms.
        """
        powers = np.cumprod(slopes[..., None] / np.arange(1, n_terms + 1), axis=2)
        factors = np.concatenate((np.ones((*slopes.shape, 1)), powers[..., :-1]), axis=2)
        sizes = np.column_stack((np.abs(powers[..., -1]), np.ones(len(slopes))))
        errors = weighted_duals(sizes, np.abs(self.duals))
        return np.hstack((weighted_duals(factors, self.duals), errors))

    def expand(self, matrix: Array, columns: Array, reach: Array) -> Series:
        """Return each row's scores as a Taylor series in the shift of each of `columns`.

        It has enough terms to be accurate at the median of the (columns, rows) largest shifts in
        `reach`. A row that moves further gets wider bounds.
        """
        points, slopes = matrix - self.origin, 2 * self.gamma * self.vectors[:, columns]
        steepest = np.abs(slopes).max(axis=0)
        typical = (steepest * np.median(reach, axis=1)).max()
        enough = (n for n in range(2, MAX_TERMS) if typical**n / math.factorial(n) < 1e-7)
        n_terms = next(enough, MAX_TERMS)
        weights = self._series_weights(slopes, n_terms)
        sums, rounding = np.empty((weights.shape[1], len(points))), np.empty(len(points))
        for batch in self._batches(len(points)):
            kernel, rounding[batch] = self._kernel(points[batch])
            sums[:, batch] = (kernel @ weights).T
        by_term = sums.reshape(-1, len(self.duals), len(points))
        kept, (*remainders, size) = np.split(by_term, [len(columns) * n_terms])
        coefficients = kept.reshape(len(columns), n_terms, -1, len(points))
        rounding = size * rounding + self._underflow

        def series(move: int, rows: Array | slice, shifts: Array) -> tuple[Array, Array]:
            """Return the scores of these rows as one column shifts, and a bound on their error."""
            exponent = -self.gamma * shifts * (shifts + 2 * points[rows, columns[move]])
            scores = horner(coefficients[move][..., rows], shifts) * np.exp(exponent)
            # Lagrange's remainder is the first term left out, times the most that exp can grow.
            distance = np.abs(shifts)
            left_out = remainders[move][:, None, rows] * distance**n_terms
            growth = np.exp(np.maximum(exponent, 0) + steepest[move] * distance)
            return scores, (left_out + rounding[:, None, rows]) * growth

        return series


class _RadialSweep(SeriesSweep):
    """Falls back on the kernel itself for steps so long that the series leaves them unsure."""

    def __init__(self, engine: RadialEngine, matrix: Array, columns: Array, grid: Grid) -> None:
        super().__init__(engine, matrix, columns, grid)
        self._engine, self._matrix, self._columns, self._grid = engine, matrix, columns, grid
        self.tighten_at_once = max(16, PASS_CELLS // len(engine.vectors))

    def tighten(self, paths: Paths, step: int) -> Bounds:
        """Return (scores, paths) bounds at one step, by computing the kernel of the moved rows."""
        points = self._matrix[paths.row]
        points[np.arange(len(points)), self._columns[paths.move]] = self._grid.at(paths, step)
        return self._engine.at(points)
