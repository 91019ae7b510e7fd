"""Support vector machines: each score is a power series in the step.

One matrix product per power serves every feature and every step. Over a box, a score is its
series around the centre up to the squares, and a bound on the rest.
"""

import itertools
import math
from abc import abstractmethod
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
from scipy.special import gammainc

from ..core.aliases import Array
from ..core.decision import SIGN, Bounds, Votes
from ..core.matrices import dense
from ..core.search.engine import Boxes, Engine, Peak, Sweep
from ..core.search.grid import Grid, Paths
from .limits import MAX_DENSE, PASS_CELLS, ROUNDING
from .linear import LinearEngine
from .quadratic import Quadratic
from .recognition import is_exactly
from .scorer import Scorer, logit

#: libsvm solves for its probabilities by iteration, to about this accuracy.
PLATT_SLACK = 0.01
MAX_ORDER = 12
#: The least exponent of a kernel value; subnormal numbers would slow every product down.
FLOOR = -300
#: More classes than this make more pairs than sharing the work can pay for.
MAX_CLASSES = 12
#: Beyond these sides of a box, or numbers in a table, its series stops before the squares.
MAX_CURVED_SIDES, MAX_PRODUCTS = 40, 10_000_000

#: Given a feature, some rows and their (steps, rows) shifts: the scores and their error bounds.
Series = Callable[[int, Array | slice, Array], tuple[Array, Array]]


def _horner(coefficients: Array, shifts: Array) -> Array:
    """(powers, scores, rows) coefficients at (steps, rows) shifts."""
    total = np.empty((coefficients.shape[1], *shifts.shape))
    total[:] = coefficients[-1][:, None]
    for coefficient in coefficients[-2::-1]:
        total *= shifts
        total += coefficient[:, None]
    return total


def _powers(values: Array, highest: int) -> list[Array]:
    """From the zeroth on. Products are far faster than `**`."""
    factors = itertools.repeat(values, highest)
    return [np.ones(1), *itertools.accumulate(factors, np.multiply)] if highest else [values**0]


class KernelEngine(Engine):
    bounds_boxes = True

    def __init__(self, svm: Any, vectors: Array, duals: Array) -> None:
        self.vectors, self.duals = vectors, duals
        self.bias = np.asarray(svm.intercept_, dtype=float)[:, None]
        self.gamma = float(svm._gamma)
        self.work = len(vectors) + 200 * len(duals)
        self._tables: dict[tuple[str, bytes], Array] = {}

    def peak_work(self, n_sides: int) -> int:
        return len(self.vectors) * (3 + min(n_sides, MAX_CURVED_SIDES) ** 2 // 100)

    def _is_curved(self, sides: Array) -> bool:
        return (
            len(sides) <= MAX_CURVED_SIDES and len(self.vectors) * len(sides) ** 2 <= MAX_PRODUCTS
        )

    def _table(self, name: str, sides: Array, make: Callable[[], Array]) -> Array:
        """What is the same for all boxes with these sides is made once."""
        if (key := (name, sides.tobytes())) not in self._tables:
            self._tables[key] = make()
        return self._tables[key]

    def _second_moments(self, masses: Array, vectors: Array, sides: Array) -> Array:
        """(n, sides, sides) the products of two sides of each vector, by (n, vectors) masses."""
        first, second = np.triu_indices(len(sides))
        products = self._table(
            "products", sides, lambda: vectors[:, sides[first]] * vectors[:, sides[second]]
        )
        moments = np.empty((len(masses), len(sides), len(sides)))
        moments[:, first, second] = moments[:, second, first] = masses @ products
        return moments

    @abstractmethod
    def expand(self, matrix: Array, columns: Array, reach: Array) -> Series:
        """`reach` is (features, rows): how far each value moves at most."""

    def _weighted(self, kernel: Array, factors: Array, duals: Array) -> Array:
        """(..., scores, rows): `kernel` × `duals` × (vectors, ...) `factors`, summed."""
        weights = factors[..., None] * duals.T.reshape(len(factors), *[1] * (factors.ndim - 1), -1)
        sums = weights.reshape(len(factors), -1).T @ kernel.T
        return sums.reshape(*weights.shape[1:], len(kernel))


class _SeriesSweep(Sweep):
    def __init__(self, engine: KernelEngine, matrix: Array, columns: Array, grid: Grid) -> None:
        self._bias = engine.bias[:, None]
        self._shifts = grid.whole() - matrix.T[columns][:, None, None]
        self._series = engine.expand(matrix, columns, np.abs(self._shifts[:, :, -1]).max(axis=1))
        lower, upper = self._bounds(0, slice(None), np.zeros((1, len(matrix))))
        self.start = Bounds(lower[:, 0], upper[:, 0])

    def _bounds(self, index: int, rows: Array | slice, shifts: Array) -> Bounds:
        scores, error = self._series(index, rows, shifts)
        scores += self._bias
        return Bounds.around(scores, error + ROUNDING * np.abs(self._bias))

    def spans(self) -> Bounds:
        n_columns, _, n_steps, n_rows = self._shifts.shape
        least, most = np.empty((2, len(self._bias), n_columns, 2, n_rows))
        for index, shifts in enumerate(self._shifts):
            lower, upper = self._bounds(index, slice(None), shifts.reshape(-1, n_rows))
            least[:, index] = lower.reshape(-1, 2, n_steps, n_rows).min(axis=2)
            most[:, index] = upper.reshape(-1, 2, n_steps, n_rows).max(axis=2)
        return Bounds(least, most)

    def steps(self, paths: Paths) -> Bounds:
        lower, upper = np.empty((2, len(self._bias), self._shifts.shape[2], len(paths.row)))
        for index, part in paths.by_move():
            rows = paths.row[part]
            shifts = np.ascontiguousarray(self._shifts[index][paths.side[part], :, rows].T)
            lower[..., part], upper[..., part] = self._bounds(index, rows, shifts)
        return Bounds(lower, upper)


class _RadialSweep(_SeriesSweep):
    """A move of many standard deviations is beyond the series, and takes the kernel itself."""

    def __init__(self, engine: "RadialEngine", matrix: Array, columns: Array, grid: Grid) -> None:
        super().__init__(engine, matrix, columns, grid)
        self._engine, self._matrix, self._columns = engine, matrix, columns
        self.tighten_at_once = max(16, PASS_CELLS // len(engine.vectors))

    def tighten(self, paths: Paths, step: int, values: Array) -> Bounds:
        points = self._matrix[paths.row]
        points[np.arange(len(points)), self._columns[paths.move]] = values
        return self._engine.at(points)


class PolynomialEngine(KernelEngine):
    """(u + γ·δ·s)^d expands by the binomial theorem, with nothing left over."""

    name = "polynomial SVM"

    def __init__(self, svm: Any, vectors: Array, duals: Array) -> None:
        super().__init__(svm, vectors, duals)
        self.degree, self.offset = int(svm.degree), float(svm.coef0)
        self._longest = np.linalg.norm(vectors, axis=1).max()

    def sweep(self, matrix: Array, columns: Array, grid: Grid) -> Sweep:
        return _SeriesSweep(self, matrix, columns, grid)

    def _inner(self, points: Array) -> Array:
        inner = (self.gamma * points) @ self.vectors.T
        inner += self.offset
        return inner

    def _rounding(self, lengths: Array) -> Array:
        """(scores, rows) for points up to these distances from zero."""
        size = (self.gamma * lengths * self._longest + abs(self.offset)) ** self.degree
        return ROUNDING * np.abs(self.duals).sum(axis=1)[:, None] * size

    def at(self, points: Array) -> Bounds:
        scores = self.duals @ _powers(self._inner(points), self.degree)[-1].T + self.bias
        error = self._rounding(np.linalg.norm(points, axis=1)) + ROUNDING * np.abs(self.bias)
        return Bounds.around(scores, error)

    def peak(self, boxes: Boxes) -> Peak:
        duals, radius, degree = boxes.weights @ self.duals, boxes.radius(), self.degree
        powers = _powers(self._inner(boxes.centre()), degree)

        def masses(order: int) -> Array:
            """What multiplies (vector · shift) to this power."""
            factor = math.comb(degree, order) * self.gamma**order
            return factor * duals * powers[max(degree - order, 0)]

        moving, is_curved = self.vectors[:, boxes.sides], self._is_curved(boxes.sides)
        squares = self._second_moments(masses(2), self.vectors, boxes.sides) if is_curved else None
        series = Quadratic.over(radius, masses(1) @ moving, squares)
        rest = np.zeros(len(radius))
        if is_curved and degree == 3:  # the usual one, in which the vectors' cubes mostly cancel
            cubes = self._table("cubes", boxes.sides, partial(self._cubes, boxes.sides))
            by_score = np.einsum("bsjk,bj,bk->bs", np.tensordot(radius, cubes, 1), radius, radius)
            rest += (np.abs(boxes.weights) * by_score).sum(axis=1)
        else:
            shifts = _powers(radius @ np.abs(moving).T, degree)
            for order in range(3 if is_curved else 2, degree + 1):
                rest += (np.abs(masses(order)) * shifts[order]).sum(axis=1)
        error = self._rounding(np.linalg.norm(boxes.size(), axis=1)) + ROUNDING * np.abs(self.bias)
        base = masses(0).sum(axis=1) + boxes.weights @ self.bias[:, 0]
        return series.peak(boxes, base + (np.abs(boxes.weights) * error.T).sum(axis=1), rest)

    def _cubes(self, sides: Array) -> Array:
        """(sides, scores, sides, sides) the size of each cubic term."""
        masses = (self.gamma**3 * self.duals * self.vectors[:, side] for side in sides)
        return np.abs([self._second_moments(mass, self.vectors, sides) for mass in masses])

    def expand(self, matrix: Array, columns: Array, reach: Array) -> Series:
        inner = self._inner(matrix)
        slopes = self.gamma * self.vectors[:, columns]
        terms, power = [], np.ones((1, len(self.vectors)))
        for order in range(self.degree, -1, -1):
            factors = math.comb(self.degree, order) * slopes**order
            term = self._weighted(power, factors, self.duals)
            terms.append(np.broadcast_to(term, (*term.shape[:2], len(matrix))))
            if order:
                power = np.multiply(power, inner, out=power if len(power) > 1 else None)
        coefficients = np.stack(terms[::-1], axis=1)

        error = self._rounding(np.linalg.norm(matrix, axis=1) + reach.max(axis=0))[:, None]

        def series(index: int, rows: Array | slice, shifts: Array) -> tuple[Array, Array]:
            return _horner(coefficients[index][..., rows], shifts), error[..., rows]

        return series


class RadialEngine(KernelEngine):
    """K(x + δ) = K(x) · exp(−γδ(δ + 2x)) · exp(2γδs); only the last needs a series."""

    name = "RBF SVM"

    def __init__(self, svm: Any, vectors: Array, duals: Array) -> None:
        super().__init__(svm, vectors, duals)
        self.middle = (vectors.max(axis=0) + vectors.min(axis=0)) / 2
        self.centred = vectors - self.middle
        self.norms = self.gamma * np.square(self.centred).sum(axis=1)
        #: (scores) each one's length in the kernel's own space, once a box has needed it
        self._lengths: Array | None = None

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

    def sweep(self, matrix: Array, columns: Array, grid: Grid) -> Sweep:
        return _RadialSweep(self, matrix, columns, grid)

    def at(self, points: Array) -> Bounds:
        kernel, rounding = self._kernel(points - self.middle)
        error = rounding * (np.abs(self.duals) @ kernel.T + np.abs(self.bias))
        return Bounds.around(self.duals @ kernel.T + self.bias, error + self._floor_error())

    def prepare_peaks(self) -> Iterator[None]:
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

    def peak(self, boxes: Boxes) -> Peak:
        """Around the centre, a score is exp(−γ|δ|²) times a series in δ.

        Its terms are orthogonal in the kernel's space. So by Cauchy and Schwarz, those left out
        add at most the score's length times the root of a Poisson tail.
        """
        list(self.prepare_peaks())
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
        return series.peak(boxes, value + boxes.weights @ self.bias[:, 0] + error, rest)

    def expand(self, matrix: Array, columns: Array, reach: Array) -> Series:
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

        def series(index: int, rows: Array | slice, shifts: Array) -> tuple[Array, Array]:
            exponent = -self.gamma * shifts * (shifts + 2 * points[rows, columns[index]])
            scores = _horner(coefficients[index][..., rows], shifts) * np.exp(exponent)
            # Lagrange's remainder.
            far = np.abs(shifts)
            error = remainders[index][:, None, rows] * far**order + rounding[:, None, rows]
            growth = np.exp(np.maximum(exponent, 0) + steepest[index] * far)
            return scores, error * growth

        return series


def _linear_engine(svm: Any, vectors: Array, duals: Array) -> Engine:
    # libsvm keeps the weights as a sum that may cancel badly.
    return LinearEngine(duals @ vectors, svm.intercept_, np.abs(duals) @ np.abs(vectors))


_KERNELS: dict[str, Callable[[Any, Array, Array], Engine]] = {
    "linear": _linear_engine,
    "poly": PolynomialEngine,
    "rbf": RadialEngine,
}


def _engine(svm: Any, duals: Array) -> Engine | None:
    if svm.kernel not in _KERNELS or not 0 < math.prod(svm.support_vectors_.shape) <= MAX_DENSE:
        return None
    return _KERNELS[svm.kernel](svm, dense(svm.support_vectors_), duals)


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


def classifier(estimator: Any, large: bool) -> Scorer | None:
    if not is_exactly(estimator, "sklearn.svm", "SVC", "NuSVC"):
        return None
    n_classes = len(estimator.classes_)
    if (estimator.break_ties and n_classes > 2) or n_classes > MAX_CLASSES:
        return None
    if (engine := _engine(estimator, _pair_duals(estimator))) is None:
        return None
    score_at = partial(_platt_score, estimator._probA, estimator._probB)
    return Scorer(engine, SIGN if n_classes == 2 else Votes(n_classes), score_at, PLATT_SLACK)


def regressor(estimator: Any, large: bool) -> Engine | None:
    if not is_exactly(estimator, "sklearn.svm", "SVR", "NuSVR"):
        return None
    return _engine(estimator, dense(estimator.dual_coef_))
