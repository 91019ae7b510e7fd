"""The polynomial kernel."""

import math
from functools import partial
from typing import Any

import numpy as np

from ...core.model.decision import Bounds
from ...core.model.engine import Boxes, Sweep, UpperBound
from ...core.model.grid import Grid
from ...core.util.arrays import Array
from ..common.limits import ROUNDING
from ..common.quadratic import Quadratic
from .series import KernelEngine, Series, SeriesSweep, horner, powers_of, weighted_duals


class PolynomialEngine(KernelEngine):
    """(u + γ·δ·s)^d expands by the binomial theorem, with nothing left over."""

    name = "polynomial SVM"

    def __init__(self, svm: Any, vectors: Array, duals: Array) -> None:
        super().__init__(svm, vectors, duals)
        self.degree, self.offset = int(svm.degree), float(svm.coef0)
        self._longest = np.linalg.norm(vectors, axis=1).max()

    def sweep(self, matrix: Array, columns: Array, grid: Grid) -> Sweep:
        return SeriesSweep(self, matrix, columns, grid)

    def _inner(self, points: Array) -> Array:
        inner = (self.gamma * points) @ self.vectors.T
        inner += self.offset
        return inner

    def _rounding(self, lengths: Array) -> Array:
        """(scores, rows) for points up to these distances from zero."""
        size = (self.gamma * lengths * self._longest + abs(self.offset)) ** self.degree
        return ROUNDING * np.abs(self.duals).sum(axis=1)[:, None] * size

    def at(self, points: Array) -> Bounds:
        scores = self.duals @ powers_of(self._inner(points), self.degree)[-1].T + self.bias
        error = self._rounding(np.linalg.norm(points, axis=1)) + ROUNDING * np.abs(self.bias)
        return Bounds.around(scores, error)

    def upper_bound(self, boxes: Boxes) -> UpperBound:
        duals, radius, degree = boxes.weights @ self.duals, boxes.radius(), self.degree
        powers = powers_of(self._inner(boxes.centre()), degree)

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
            shifts = powers_of(radius @ np.abs(moving).T, degree)
            for order in range(3 if is_curved else 2, degree + 1):
                rest += (np.abs(masses(order)) * shifts[order]).sum(axis=1)
        error = self._rounding(np.linalg.norm(boxes.size(), axis=1)) + ROUNDING * np.abs(self.bias)
        base = masses(0).sum(axis=1) + boxes.weights @ self.bias[:, 0]
        return series.upper_bound(boxes, base + (np.abs(boxes.weights) * error.T).sum(axis=1), rest)

    def _cubes(self, sides: Array) -> Array:
        """(sides, scores, sides, sides) the size of each cubic term."""
        masses = (self.gamma**3 * self.duals * self.vectors[:, side] for side in sides)
        return np.abs([self._second_moments(mass, self.vectors, sides) for mass in masses])

    def expand(self, matrix: Array, columns: Array, reach: Array) -> Series:
        slopes, degree = self.gamma * self.vectors[:, columns], self.degree
        # The step's power `order` is multiplied by the inner product's power `degree - order`.
        weights = [
            math.comb(degree, order) * weighted_duals(power, self.duals)
            for order, power in enumerate(
                [np.ones((len(slopes), 1)), *powers_of(slopes, degree)[1:]]
            )
        ]
        coefficients = np.empty((len(columns), degree + 1, len(self.duals), len(matrix)))
        coefficients[:, degree] = weights[degree].sum(axis=0).reshape(-1, len(self.duals), 1)
        for part in self._passes(len(matrix)):
            powers = powers_of(self._inner(matrix[part]), degree)
            for order in range(degree):
                sums = (powers[degree - order] @ weights[order]).T
                coefficients[:, order, :, part] = sums.reshape(-1, len(self.duals), sums.shape[1])

        error = self._rounding(np.linalg.norm(matrix, axis=1) + reach.max(axis=0))[:, None]

        def series(index: int, rows: Array | slice, shifts: Array) -> tuple[Array, Array]:
            return horner(coefficients[index][..., rows], shifts), error[..., rows]

        return series
