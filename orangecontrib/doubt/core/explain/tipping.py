"""Narrows a flip down to the value at which the class changes."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..aliases import Array
from ..decision import changed
from ..grouping import groups
from ..moves.move import moved
from ..moves.percent import PercentMove
from .decimals import MOST_MULTIPLES, decimal, decimals_for, is_decimal
from .points import FlipPoints

#: Further decimals to try when the boundary is closer to the step than the first grid.
FINER_TRIES = 6


class Tipping(NamedTuple):
    """(rows) a short decimal that the model itself confirmed to flip, and the class there."""

    value: Array
    label: Array


def find_tipping(points: FlipPoints, own: Array, label: Array) -> Tipping:
    """Narrows each row's first feature. A move without a size has nothing to narrow."""
    start, steps = points.start[points.lead], points.step[points.lead]
    keeping, is_sized, is_whole = start.copy(), *np.zeros((2, len(own)), bool)
    for index, rows in groups(points.move[points.lead]):
        if isinstance(move := points.moves[index], PercentMove):
            is_sized[rows], is_whole[rows] = True, move.nudge.whole
            # A single flip is known to lie within its last step; a joint one is not.
            before = (steps[rows] - np.sign(steps[rows])) * (points.count[rows] == 1)
            keeping[rows] = moved(move, start[rows], before)
    end = points.end[points.lead]
    bisection = _Bisection(points.labels_with_lead, own, keeping, end, label.copy())
    bisection.run(np.flatnonzero(is_sized), is_whole)
    return Tipping(bisection.flipping + 0.0, bisection.label)


@dataclass
class _Bisection:
    """For each row, closes the gap between a value that keeps its class and one that flips it."""

    #: The classes of some rows, given a value for each.
    ask: Callable[[Array, Array], Array]
    own: Array
    keeping: Array
    flipping: Array
    #: The class at `flipping`.
    label: Array

    def run(self, rows: Array, whole: Array) -> None:
        """Ends with `flipping` a short decimal."""
        decimals = np.where(whole, 0, decimals_for(np.abs(self.flipping - self.keeping)))
        for _ in range(FINER_TRIES):
            rows = rows[np.abs(self.flipping[rows]) * 10.0 ** decimals[rows] < MOST_MULTIPLES]
            self._bisect(rows, decimals[rows])
            rows = rows[~is_decimal(self.flipping[rows], decimals[rows])]
            decimals = decimals + 1

    def _bisect(self, rows: Array, decimals: Array) -> None:
        """Search the multiples of the last decimal, counted along the move."""
        sign = np.sign(self.flipping[rows] - self.keeping[rows])
        low = np.floor(sign * self.keeping[rows] * 10.0**decimals)
        high = np.rint(sign * self.flipping[rows] * 10.0**decimals)
        high += decimal(high, decimals) < sign * self.flipping[rows]
        while len(part := np.flatnonzero(high - low > 1)):
            middle = (low[part] + high[part]) // 2
            flips = self._try(rows[part], sign[part] * decimal(middle, decimals[part]))
            high[part[flips]], low[part[~flips]] = middle[flips], middle[~flips]

    def _try(self, rows: Array, values: Array) -> Array:
        labels = self.ask(rows, values)
        flips = changed(self.own[rows], labels)
        self.label = self.label.astype(np.result_type(self.label, labels), copy=False)
        self.flipping[rows[flips]], self.label[rows[flips]] = values[flips], labels[flips]
        self.keeping[rows[~flips]] = values[~flips]
        return flips
