"""How high a function can get in a box, given its series up to the squares."""

from typing import NamedTuple

import numpy as np

from ...core.model.engine import Boxes, UpperBound
from ...core.util.arrays import Array


class Quadratic(NamedTuple):
    """slopes · z + z · squares · z, for each z from −1 to 1."""

    #: (boxes, sides)
    slopes: Array
    #: (boxes, sides, sides), symmetric; None for none
    squares: Array | None

    @classmethod
    def over(cls, radius: Array, slopes: Array, squares: Array | None) -> "Quadratic":
        """From a series in the shift from each box's centre."""
        if squares is not None:
            squares = squares * radius[:, :, None] * radius[:, None]
        return cls(slopes * radius, squares)

    def swing(self) -> Array:
        """(boxes) no value is further from zero."""
        curved = 0 if self.squares is None else np.abs(self.squares).sum(axis=(1, 2))
        return np.abs(self.slopes).sum(axis=1) + curved

    def _top(self) -> tuple[Array, Array]:
        """A bound on the values, and the signs of a high corner."""
        if self.squares is None:
            return self.swing(), self.slopes
        signs = np.where(self.slopes < 0, -1.0, 1.0)
        turned = self.squares * signs[:, :, None] * signs[:, None]
        at_corner = np.abs(self.slopes).sum(axis=1) + turned.sum(axis=(1, 2))
        # Leaving the corner along a side loses by the slope there, and gains at most by the
        # positive squares. What remains of both is the negative ones.
        against = np.maximum(-turned, 0).sum(axis=2)
        gained = 2 * np.maximum(2 * against - np.abs(self.slopes), 0).sum(axis=1)
        outward = np.abs(self.slopes) + 2 * turned.sum(axis=2)
        return np.minimum(at_corner + gained, self.swing()), signs * outward

    def upper_bound(self, boxes: Boxes, base: Array, rest: Array) -> UpperBound:
        """Of a function that is at most `base` + this + `rest`, which shrinks with the box."""
        top, signs = self._top()
        widths = np.square(boxes.radius())
        shares = widths / widths.sum(axis=1, keepdims=True)
        gains = np.abs(self.slopes) + 3 * rest[:, None] * shares
        if self.squares is not None:
            gains += np.abs(self.squares).sum(axis=2)
        return UpperBound.halving(boxes, base + top + rest, boxes.corner(signs), gains)
