"""What the polynomial and the RBF kernel share."""

import itertools
from abc import abstractmethod
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from ...core.model.decision import Bounds
from ...core.model.engine import Engine, Sweep
from ...core.model.grid import Grid, Paths
from ...core.util.arrays import Array
from ..common.limits import PASS_CELLS, ROUNDING

#: Beyond these sides of a box, or numbers in a table, its series stops before the squares.
MAX_CURVED_SIDES, MAX_PRODUCTS = 40, 10_000_000
#: A product of matrices is slow with fewer rows than this.
FEWEST_ROWS = 48

#: Given a feature, some rows and their (steps, rows) shifts: the scores and their error bounds.
Series = Callable[[int, Array | slice, Array], tuple[Array, Array]]


def horner(coefficients: Array, shifts: Array) -> Array:
    """(powers, scores, rows) coefficients at (steps, rows) shifts."""
    total = np.empty((coefficients.shape[1], *shifts.shape))
    total[:] = coefficients[-1][:, None]
    for coefficient in coefficients[-2::-1]:
        total *= shifts
        total += coefficient[:, None]
    return total


def powers_of(values: Array, highest: int) -> list[Array]:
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

    def bound_work(self, n_sides: int) -> int:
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

    def _passes(self, n_rows: int) -> Iterator[slice]:
        """Cut the rows into parts whose kernel values stay in the processor's cache."""
        size = max(FEWEST_ROWS, PASS_CELLS // len(self.vectors))
        return (slice(first, first + size) for first in range(0, n_rows, size))


def weighted_duals(factors: Array, duals: Array) -> Array:
    """Return (vectors, terms × scores) products of (vectors, ...) factors with the duals."""
    return (factors.reshape(len(factors), -1, 1) * duals.T[:, None]).reshape(len(factors), -1)


class SeriesSweep(Sweep):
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
