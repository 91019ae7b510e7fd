"""The engine for SVMs with the polynomial kernel, (γ x·v + offset)^degree for a support vector v.

If the row x shifts by δ, the binomial theorem expands the kernel in powers of γ δ·v. Along one
column all powers are kept, so the series is exact. Over a box, those above the second are bounded
by their absolute values. Rounding is bounded through the largest value that the kernel can have.

An engine is a fast stand-in that bounds a model's scores. The *duals* are the support vectors'
coefficients. A box gives each column an interval, and its *sides* are the columns in which it has
width. A *move* is an index into the moving `columns`.
"""

import itertools
import math
from typing import Any

import numpy as np

from ...core.model.decision import Bounds
from ...core.model.engine import Boxes, UpperBound
from ...core.util.arrays import Array
from ..common.limits import ROUNDING
from ..common.quadratic import Quadratic
from .series import KernelEngine, Series, horner, weighted_duals


def _powers(values: Array, highest: int) -> list[Array]:
    """Return the powers from 0 to `highest`, by products, which are far faster than `**`.

    To save time, the zeroth is a single 1 unless it is the only one.
    """
    factors = itertools.repeat(values, highest)
    return [np.ones(1), *itertools.accumulate(factors, np.multiply)] if highest else [values**0]


class PolynomialEngine(KernelEngine):
    """Bounds `duals @ (γ x·v + offset)^degree + bias`, over the support vectors v."""

    name = "polynomial SVM"

    def __init__(self, svm: Any, vectors: Array, duals: Array) -> None:
        super().__init__(svm, vectors, duals)
        self.degree, self.offset = int(svm.degree), float(svm.coef0)
        self._max_norm = np.linalg.norm(vectors, axis=1).max()

    def _base_powers(self, points: Array) -> list[Array]:
        """Return the (points, vectors) powers of γ x·v + offset. The last is the kernel."""
        base = (self.gamma * points) @ self.vectors.T
        base += self.offset
        return _powers(base, self.degree)

    def _rounding(self, points: Array, reach: Array | float = 0) -> Array:
        """Return (scores, points) bounds on the rounding, within `reach` of each point.

        By the Cauchy–Schwarz inequality, |x·v| is at most the product of the two norms.
        """
        norms = np.linalg.norm(points, axis=1) + reach
        kernel = (self.gamma * norms * self._max_norm + abs(self.offset)) ** self.degree
        return ROUNDING * (self._dual_size[:, None] * kernel + np.abs(self.bias))

    def at(self, points: Array) -> Bounds:
        """Return (scores, rows) bounds at the rows of `points`."""
        scores = self.duals @ self._base_powers(points)[-1].T + self.bias
        return Bounds.around(scores, self._rounding(points))

    def upper_bound(self, boxes: Boxes) -> UpperBound:
        """Bound each box's weighted sum of scores by its Taylor series around the box's centre."""
        duals, radius, degree = boxes.weights @ self.duals, boxes.radius(), self.degree
        powers, sides = self._base_powers(boxes.centre()), boxes.sides

        def coefficients(order: int) -> Array:
            """Return the (boxes, vectors) coefficients of (shift · vector) to this power."""
            factor = math.comb(degree, order) * self.gamma**order
            return factor * duals * powers[max(degree - order, 0)]

        # `is_curved` says that we can afford second-order terms; if not, they join the remainder.
        moving, is_curved = self.vectors[:, sides], self._is_second_order(sides)
        squares = self._second_moments(coefficients(2), self.vectors, sides) if is_curved else None
        series = Quadratic.over(radius, coefficients(1) @ moving, squares)
        remainder = np.zeros(len(radius))
        if is_curved and degree == 3:
            # Summing over the vectors before taking absolute values lets most of the cubes cancel.
            cubes = self._cached("cubes", sides, lambda: self._cubes(sides))
            by_score = np.einsum("bsjk,bj,bk->bs", np.tensordot(radius, cubes, 1), radius, radius)
            remainder += (np.abs(boxes.weights) * by_score).sum(axis=1)
        else:
            shifts = _powers(radius @ np.abs(moving).T, degree)
            for order in range(3 if is_curved else 2, degree + 1):
                remainder += (np.abs(coefficients(order)) * shifts[order]).sum(axis=1)
        error = (np.abs(boxes.weights) * self._rounding(boxes.size()).T).sum(axis=1)
        at_centre = coefficients(0).sum(axis=1) + boxes.weights @ self.bias[:, 0]
        return series.upper_bound(boxes, at_centre + error, remainder)

    def _cubes(self, sides: Array) -> Array:
        """Return the absolute coefficient of each product of three shifts, for a cubic kernel.

        `sides` are the columns that shift, and the result is (sides, scores, sides, sides).
        """
        by_side = (self.gamma**3 * self.duals * self.vectors[:, side] for side in sides)
        return np.abs([self._second_moments(weights, self.vectors, sides) for weights in by_side])

    def expand(self, matrix: Array, columns: Array, reach: Array) -> Series:
        """Return each row's scores as an exact polynomial in the shift of each of `columns`."""
        degree, n_scores = self.degree, len(self.duals)
        slopes = self.gamma * self.vectors[:, columns]
        slope_powers = [np.ones((len(slopes), 1)), *_powers(slopes, degree)[1:]]
        # The shift's power `order` is multiplied by the base's power `degree - order`.
        weights = [
            math.comb(degree, order) * weighted_duals(power, self.duals)
            for order, power in enumerate(slope_powers)
        ]
        coefficients = np.empty((len(columns), degree + 1, n_scores, len(matrix)))
        coefficients[:, degree] = weights[degree].sum(axis=0).reshape(-1, n_scores, 1)
        for batch in self._batches(len(matrix)):
            powers = self._base_powers(matrix[batch])
            for order in range(degree):
                sums = (powers[degree - order] @ weights[order]).T
                coefficients[:, order, :, batch] = sums.reshape(-1, n_scores, sums.shape[1])
        error = self._rounding(matrix, reach.max(axis=0))[:, None]

        def series(move: int, rows: Array | slice, shifts: Array) -> tuple[Array, Array]:
            """Return the scores of these rows as one column shifts, and a bound on the rounding."""
            return horner(coefficients[move][..., rows], shifts), error[..., rows]

        return series
