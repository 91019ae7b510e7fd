"""Support vector machines: each score is a power series in the step.

One matrix product per power serves every feature and every step.
"""

import itertools
import math
from abc import abstractmethod
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from ..core.aliases import Array
from ..core.matrices import dense
from ..core.search.engine import UNSURE, Engine, Grid, Sweep
from .common import (
    MAX_DENSE,
    PASS_CELLS,
    ROUNDING,
    ScoreEngine,
    is_exactly,
    logit,
    settle,
    sweep_of,
)
from .linear import LinearEngine

#: libsvm solves for its probabilities by iteration, to about this accuracy.
PLATT_SLACK = 0.01
MAX_ORDER = 12
#: The least exponent of a kernel value; subnormal numbers would slow every product down.
FLOOR = -300
#: More classes than this make more pairs than sharing the work can pay for.
MAX_CLASSES = 12

Link = Callable[[float], float | None]
#: Given a feature and its (2, steps, rows) shifts: the scores and their error bounds.
Series = Callable[[int, Array], tuple[Array, Array]]


def _horner(coefficients: Array, shift: Array) -> Array:
    """(powers, scores, rows) coefficients at (2, steps, rows) shifts."""
    total = np.empty((coefficients.shape[1], *shift.shape))
    total[:] = coefficients[-1][:, None, None]
    for coefficient in coefficients[-2::-1]:
        total *= shift
        total += coefficient[:, None, None]
    return total


class KernelEngine(ScoreEngine):
    slack = PLATT_SLACK

    def __init__(self, svm: Any, vectors: Array, duals: Array, link: Link) -> None:
        self.vectors, self.duals, self.link = vectors, duals, link
        self.bias = np.asarray(svm.intercept_, dtype=float)[:, None]
        self.gamma = float(svm._gamma)
        self.voters = len(svm.classes_)
        self.work = len(vectors) + 200 * len(duals)

    def score_at(self, probability: float) -> float | None:
        return self.link(probability)

    @abstractmethod
    def _expand(self, matrix: Array, columns: Array, reach: Array) -> Series:
        """`reach` is (features, rows): how far each value moves at most."""

    def _weighted(self, kernel: Array, factors: Array, duals: Array) -> Array:
        """(..., scores, rows): `kernel` × `duals` × (vectors, ...) `factors`, summed."""
        weights = factors[..., None] * duals.T.reshape(len(factors), *[1] * (factors.ndim - 1), -1)
        sums = weights.reshape(len(factors), -1).T @ kernel.T
        return sums.reshape(*weights.shape[1:], len(kernel))

    def sweep(self, matrix: Array, columns: Array, grid: Grid) -> Sweep:
        shifts = grid.whole() - matrix.T[columns][:, None, None]
        series = self._expand(matrix, columns, np.abs(shifts[:, :, -1]).max(axis=1))

        def classes(index: int, shift: Array) -> Array:
            scores, error = series(index, shift)
            scores += self.bias[:, None, None]
            return self.decide_near(scores, error + ROUNDING * np.abs(self.bias[:, None, None]))

        base = classes(0, np.zeros((1, 1, len(matrix))))[0, 0]
        sweep = sweep_of(base, np.array([classes(*pair) for pair in enumerate(shifts)]))
        feature, side, row = sweep.runs

        def exact(step: int, part: Array) -> Array:
            points = matrix[row[part]]
            moved = (np.arange(len(part)), columns[feature[part]])
            points[moved] += shifts[feature[part], side[part], step, row[part]]
            return self._classify(points)

        return settle(sweep, exact, max(16, PASS_CELLS // len(self.vectors)))

    def _classify(self, points: Array) -> Array:
        """Classes for the steps that the series left open."""
        return np.full(len(points), UNSURE)


class PolynomialEngine(KernelEngine):
    """(u + γ·δ·s)^d expands by the binomial theorem, with nothing left over."""

    name = "polynomial SVM"

    def __init__(self, svm: Any, vectors: Array, duals: Array, link: Link) -> None:
        super().__init__(svm, vectors, duals, link)
        self.degree, self.offset = int(svm.degree), float(svm.coef0)

    def _expand(self, matrix: Array, columns: Array, reach: Array) -> Series:
        inner = (self.gamma * matrix) @ self.vectors.T
        inner += self.offset
        slopes = self.gamma * self.vectors[:, columns]
        terms, power = [], np.ones((1, len(self.vectors)))
        for order in range(self.degree, -1, -1):
            factors = math.comb(self.degree, order) * slopes**order
            term = self._weighted(power, factors, self.duals)
            terms.append(np.broadcast_to(term, (*term.shape[:2], len(matrix))))
            if order:
                power = np.multiply(power, inner, out=power if len(power) > 1 else None)
        coefficients = np.stack(terms[::-1], axis=1)

        lengths = np.linalg.norm(matrix, axis=1) + reach.max(axis=0)
        longest = np.linalg.norm(self.vectors, axis=1).max()
        size = (self.gamma * lengths * longest + abs(self.offset)) ** self.degree
        error = ROUNDING * np.abs(self.duals).sum(axis=1)[:, None, None, None] * size
        return lambda index, shift: (_horner(coefficients[index], shift), error)


class RadialEngine(KernelEngine):
    """K(x + δ) = K(x) · exp(−γδ(δ + 2x)) · exp(2γδs); only the last needs a series."""

    name = "RBF SVM"

    def __init__(self, svm: Any, vectors: Array, duals: Array, link: Link) -> None:
        super().__init__(svm, vectors, duals, link)
        self.middle = (vectors.max(axis=0) + vectors.min(axis=0)) / 2
        self.centred = vectors - self.middle
        self.norms = self.gamma * np.square(self.centred).sum(axis=1)

    def _kernel(self, points: Array) -> tuple[Array, Array]:
        """The (points, vectors) kernel of centred points, and each one's relative rounding."""
        norms = self.gamma * np.square(points).sum(axis=1)
        kernel = (2 * self.gamma * points) @ self.centred.T
        kernel -= norms[:, None]
        kernel -= self.norms
        np.exp(np.maximum(kernel, FLOOR, out=kernel), out=kernel)
        return kernel, ROUNDING * (1 + norms + self.norms.max())

    def _floor_error(self) -> Array:
        return math.exp(FLOOR) * np.abs(self.duals).sum(axis=1)[:, None]

    def _classify(self, points: Array) -> Array:
        """A move of many standard deviations is beyond the series, so use the kernel itself."""
        kernel, rounding = self._kernel(points - self.middle)
        error = rounding * (np.abs(self.duals) @ kernel.T + np.abs(self.bias))
        return self.decide_near(self.duals @ kernel.T + self.bias, error + self._floor_error())

    def _expand(self, matrix: Array, columns: Array, reach: Array) -> Series:
        points, vectors = matrix - self.middle, self.centred
        kernel, rounding = self._kernel(points)
        slopes = 2 * self.gamma * vectors[:, columns]
        steepest = np.abs(slopes).max(axis=0)
        typical = (steepest * np.median(reach, axis=1)).max()
        order = next(
            (m for m in range(2, MAX_ORDER) if typical**m / math.factorial(m) < 1e-7), MAX_ORDER
        )
        powers = np.cumprod(slopes[..., None] / np.arange(1, order + 1), axis=2)
        factors = np.concatenate((np.ones((*slopes.shape, 1)), powers[..., :-1]), axis=2)
        coefficients = self._weighted(kernel, factors, self.duals)
        sizes = np.column_stack((np.abs(powers[..., -1]), np.ones(len(vectors))))
        *remainders, mass = self._weighted(kernel, sizes, np.abs(self.duals))
        rounding = mass * rounding + self._floor_error()

        def series(index: int, shift: Array) -> tuple[Array, Array]:
            exponent = -self.gamma * shift * (shift + 2 * points[:, columns[index]])
            scores = _horner(coefficients[index], shift) * np.exp(exponent)
            # Lagrange's remainder.
            far = np.abs(shift)
            error = remainders[index][:, None, None] * far**order + rounding[:, None, None]
            growth = np.exp(np.maximum(exponent, 0) + steepest[index] * far)
            return scores, error * growth

        return series


class LinearKernelEngine(LinearEngine):
    """A linear model whose weights libsvm keeps as a sum that may cancel badly."""

    slack = PLATT_SLACK

    def __init__(self, svm: Any, vectors: Array, duals: Array, link: Link) -> None:
        super().__init__(duals @ vectors, svm.intercept_, link)
        self.sizes = np.abs(duals) @ np.abs(vectors)
        self.voters = len(svm.classes_)
        self.convex = self.voters == 2


_KERNELS: dict[str, Callable[..., Engine]] = {
    "linear": LinearKernelEngine,
    "poly": PolynomialEngine,
    "rbf": RadialEngine,
}


def _pair_duals(svm: Any) -> Array:
    """(scores, vectors): libsvm's packed coefficients, laid out by pair of classes."""
    packed = dense(svm.dual_coef_)
    if len(svm.classes_) == 2:
        return packed
    edges = np.append(0, np.cumsum(svm.n_support_))
    pairs = list(itertools.combinations(range(len(svm.classes_)), 2))
    duals = np.zeros((len(pairs), packed.shape[1]))
    for row, (first, second) in zip(duals, pairs, strict=True):
        for own, other in ((first, second - 1), (second, first)):
            row[edges[own] : edges[own + 1]] = packed[other, edges[own] : edges[own + 1]]
    return duals


def _platt_score(slope: Array, offset: Array, probability: float) -> float | None:
    """Invert Platt's sigmoid, which libsvm fits for the first class."""
    if len(slope) != 1 or not slope[0] < 0:
        return None
    return float((logit(probability) - offset[0]) / -slope[0])


def build(estimator: Any, large: bool) -> Engine | None:
    if not is_exactly(estimator, "sklearn.svm", "SVC", "NuSVC"):
        return None
    n_classes = len(estimator.classes_)
    if (
        estimator.kernel not in _KERNELS
        or (estimator.break_ties and n_classes > 2)
        or n_classes > MAX_CLASSES
        or not 0 < math.prod(estimator.support_vectors_.shape) <= MAX_DENSE
    ):
        return None
    vectors, duals = dense(estimator.support_vectors_), _pair_duals(estimator)
    link = partial(_platt_score, estimator._probA, estimator._probB)
    return _KERNELS[estimator.kernel](estimator, vectors, duals, link)
