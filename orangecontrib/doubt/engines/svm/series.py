"""What the engines for the polynomial and the RBF kernel share.

A score is `duals @ kernel(vectors, row) + bias`. Each engine expands it as a power series in the
shift of one column, so that one matrix product serves all features and steps. `SeriesSweep`
evaluates that series, and widens it by the engine's bound on truncation and rounding error.

An engine is a fast stand-in that bounds a model's scores. The *duals* are the support vectors'
coefficients. A box gives each column an interval, and its *sides* are the columns in which it has
width. A *path* is the steps that one column of one row takes, down or up, and a *move* is that
column's index among the moving ones.
"""

from abc import abstractmethod
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from ...core.model.decision import Bounds
from ...core.model.engine import Engine, Sweep
from ...core.model.grid import Grid, Paths
from ...core.util.arrays import Array
from ..common.limits import PASS_CELLS, ROUNDING

#: A box's series has no second-order terms if more columns than this vary in it, or if the table
#: of the vectors' pairwise products would be larger than this.
MAX_CURVED_SIDES, MAX_PRODUCTS = 40, 10_000_000
#: A product of matrices is slow with fewer rows than this.
FEWEST_ROWS = 48

#: Takes the index of a moving column, some rows and their (steps, rows) shifts. Returns the
#: (scores, steps, rows) scores without the bias, and a bound on their error.
Series = Callable[[int, Array | slice, Array], tuple[Array, Array]]


def horner(coefficients: Array, shifts: Array) -> Array:
    """Evaluate polynomials at (steps, rows) shifts by Horner's rule, as (scores, steps, rows).

    The coefficients are (powers, scores, rows), with the constant term first.
    """
    total = np.empty((coefficients.shape[1], *shifts.shape))
    total[:] = coefficients[-1][:, None]
    for coefficient in coefficients[-2::-1]:
        total *= shifts
        total += coefficient[:, None]
    return total


def weighted_duals(factors: Array, duals: Array) -> Array:
    """Return each of the (vectors, ...) factors times each score's duals, a row for each vector."""
    return (factors.reshape(len(factors), -1, 1) * duals.T[:, None]).reshape(len(factors), -1)


class KernelEngine(Engine):
    """Holds an SVM's (vectors, columns) support vectors and their (scores, vectors) duals."""

    bounds_boxes = True

    def __init__(self, svm: Any, vectors: Array, duals: Array) -> None:
        self.vectors, self.duals = vectors, duals
        self.bias = np.asarray(svm.intercept_, dtype=float)[:, None]
        self.gamma = float(svm._gamma)
        self.work = len(vectors) + 200 * len(duals)
        #: For each score, the sum of the duals' absolute values, with which rounding grows.
        self._dual_size = np.abs(duals).sum(axis=1)
        self._cache: dict[tuple[str, bytes], Array] = {}

    @abstractmethod
    def expand(self, matrix: Array, columns: Array, reach: Array) -> Series:
        """Return each row's scores as a series in the shift of each of `columns`.

        `reach` is the largest absolute shift that the series will be asked for, as (columns, rows).
        """

    def sweep(self, matrix: Array, columns: Array, grid: Grid) -> Sweep:
        """Return bounds on the rows' scores as each of `columns` alone takes the grid's values."""
        return SeriesSweep(self, matrix, columns, grid)

    def bound_work(self, n_sides: int) -> int:
        """Return roughly how many numbers it takes to bound a box in which so many columns vary."""
        return len(self.vectors) * (3 + min(n_sides, MAX_CURVED_SIDES) ** 2 // 100)

    def _is_second_order(self, sides: Array) -> bool:
        """Return whether a box in which these columns vary can afford second-order terms."""
        n_products = len(self.vectors) * len(sides) ** 2
        return len(sides) <= MAX_CURVED_SIDES and n_products <= MAX_PRODUCTS

    def _cached(self, name: str, sides: Array, make: Callable[[], Array]) -> Array:
        """Return `make()`, which is computed only once for this name and these columns."""
        if (key := (name, sides.tobytes())) not in self._cache:
            self._cache[key] = make()
        return self._cache[key]

    def _second_moments(self, weights: Array, vectors: Array, sides: Array) -> Array:
        """Return (n, sides, sides) sums of the vectors' outer products in these columns.

        Each of the n sums weights the vectors by one row of the (n, vectors) `weights`.
        """
        first, second = np.triu_indices(len(sides))
        products = self._cached(
            "products", sides, lambda: vectors[:, sides[first]] * vectors[:, sides[second]]
        )
        moments = np.empty((len(weights), len(sides), len(sides)))
        moments[:, first, second] = moments[:, second, first] = weights @ products
        return moments

    def _batches(self, n_rows: int) -> Iterator[slice]:
        """Cut the rows into batches whose kernel values stay in the processor's cache."""
        size = max(FEWEST_ROWS, PASS_CELLS // len(self.vectors))
        return (slice(first, first + size) for first in range(0, n_rows, size))


class SeriesSweep(Sweep):
    """Bounds the scores at each step by evaluating the engine's series at that step's shift."""

    def __init__(self, engine: KernelEngine, matrix: Array, columns: Array, grid: Grid) -> None:
        self._bias = engine.bias[:, None]
        #: Each step's distance from the row's value, down and up, as (columns, 2, steps, rows).
        self._shifts = grid.whole() - matrix.T[columns][:, None, None]
        self._series = engine.expand(matrix, columns, np.abs(self._shifts[:, :, -1]).max(axis=1))
        lower, upper = self._bounds(0, slice(None), np.zeros((1, len(matrix))))
        self.start = Bounds(lower[:, 0], upper[:, 0])

    def _bounds(self, move: int, rows: Array | slice, shifts: Array) -> Bounds:
        """Return (scores, steps, rows) bounds as one moving column takes (steps, rows) shifts."""
        scores, error = self._series(move, rows, shifts)
        scores += self._bias
        return Bounds.around(scores, error + ROUNDING * np.abs(self._bias))

    def spans(self) -> Bounds:
        """Return (scores, columns, 2, rows) bounds over each path, by evaluating all its steps."""
        n_columns, _, n_steps, n_rows = self._shifts.shape
        lower, upper = np.empty((2, len(self._bias), n_columns, 2, n_rows))
        for move, shifts in enumerate(self._shifts):
            steps = self._bounds(move, slice(None), shifts.reshape(-1, n_rows))
            lower[:, move] = steps.lower.reshape(-1, 2, n_steps, n_rows).min(axis=2)
            upper[:, move] = steps.upper.reshape(-1, 2, n_steps, n_rows).max(axis=2)
        return Bounds(lower, upper)

    def steps(self, paths: Paths) -> Bounds:
        """Return (scores, steps, paths) bounds at each step of these paths."""
        lower, upper = np.empty((2, len(self._bias), self._shifts.shape[2], len(paths.row)))
        for move, group in paths.by_move():
            rows = paths.row[group]
            # `paths.side` is the direction: 0 is down, and 1 is up.
            shifts = np.ascontiguousarray(self._shifts[move][paths.side[group], :, rows].T)
            lower[..., group], upper[..., group] = self._bounds(move, rows, shifts)
        return Bounds(lower, upper)
