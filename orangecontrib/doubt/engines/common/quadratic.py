"""Bounds a function over boxes, given its Taylor series up to second order and a remainder.

The polynomial and RBF SVM engines expand their scores around each box's centre and pass the
terms here. A box's "sides" are the columns that vary in it. The caller allows for rounding.
"""

from typing import NamedTuple

import numpy as np

from ...core.model.engine import Boxes, UpperBound
from ...core.util.arrays import Array


class Quadratic(NamedTuple):
    """For each box, the function `slopes @ z + z @ squares @ z` on the cube −1 ≤ z ≤ 1."""

    #: The linear coefficients, as (boxes, sides).
    slopes: Array
    #: The symmetric (boxes, sides, sides) quadratic coefficients; None for a linear function.
    squares: Array | None

    @classmethod
    def over(cls, radius: Array, slopes: Array, squares: Array | None) -> "Quadratic":
        """Rescale a series in the shift from each box's centre, so that the box is the cube."""
        if squares is not None:
            squares = squares * radius[:, :, None] * radius[:, None]
        return cls(slopes * radius, squares)

    def max_abs(self) -> Array:
        """Return a bound on the absolute value in each box, by the triangle inequality."""
        curved = 0 if self.squares is None else np.abs(self.squares).sum(axis=(1, 2))
        return np.abs(self.slopes).sum(axis=1) + curved

    def _maximum(self) -> tuple[Array, Array]:
        """Return an upper bound for each box, and (boxes, sides) whose signs give a high corner.

        The bound is the value at the corner that the slopes point to, plus the most that can be
        gained by leaving that corner. The signs are those of the gradient there.
        """
        if self.squares is None:
            return self.max_abs(), self.slopes
        # Mirror the sides, so that all slopes are positive and the corner is at z = 1.
        signs, slopes = np.where(self.slopes < 0, -1.0, 1.0), np.abs(self.slopes)
        squares = self.squares * signs[:, :, None] * signs[:, None]
        at_corner = slopes.sum(axis=1) + squares.sum(axis=(1, 2))
        # Positive coefficients are at their best in the corner. Going inward along a side, by up
        # to 2, gains at most twice its negative coefficients per unit, and loses its slope.
        negative = np.maximum(-squares, 0).sum(axis=2)
        gain = 2 * np.maximum(2 * negative - slopes, 0).sum(axis=1)
        gradient = signs * (slopes + 2 * squares.sum(axis=2))
        return np.minimum(at_corner + gain, self.max_abs()), gradient

    def upper_bound(self, boxes: Boxes, base: Array, remainder: Array) -> UpperBound:
        """Bound a function that is at most `base` + this quadratic + `remainder` in each box.

        The side to halve is the one with the largest coefficients and share of the remainder.
        """
        maximum, gradient = self._maximum()
        squared_radius = np.square(boxes.radius())
        shares = squared_radius / squared_radius.sum(axis=1, keepdims=True)
        gains = np.abs(self.slopes) + 3 * remainder[:, None] * shares
        if self.squares is not None:
            gains += np.abs(self.squares).sum(axis=2)
        return UpperBound.halving(boxes, base + maximum + remainder, boxes.corner(gradient), gains)
