"""Narrows a flip down to the value at which the class changes."""

import numpy as np

from ..features.plan import Plan
from ..util.arrays import Array
from ..util.numbers import MOST_MULTIPLES, decimal, decimals_for, is_decimal
from .flip_points import FlipPoints
from .line_search import LineSearch

#: Further decimals to try when the boundary is closer to the step than the first grid.
FINER_TRIES = 6
#: Each round tries this many values, evenly spread over what is left of the gap.
AT_ONCE = 9


def find_tipping(points: FlipPoints, plan: Plan, probe: LineSearch, own: Array) -> Array:
    """(rows) a short decimal for each one's first feature. A move without a size keeps its end."""
    rows = np.flatnonzero(points.is_sized)
    cells = points.lead[rows]
    # A single flip is known to lie within its last step; a joint one is not.
    before = (points.step[cells] - np.sign(points.step[cells])) * (points.count[rows] == 1)
    keeping, flipping = points.start[points.lead], points.end[points.lead]
    keeping[rows] = np.where(before, points.by_percent(cells, plan.percent(before)), keeping[rows])
    decimals = np.where(points.is_whole, 0, decimals_for(np.abs(flipping - keeping)))
    for _ in range(FINER_TRIES):
        rows = rows[np.abs(flipping[rows]) * 10.0 ** decimals[rows] < MOST_MULTIPLES]
        keeping[rows], flipping[rows] = _narrowed(
            probe, rows, own[rows], keeping[rows], flipping[rows], decimals[rows]
        )
        if not len(rows := rows[~is_decimal(flipping[rows], decimals[rows])]):
            break
        decimals += 1
    return flipping + 0.0


def _narrowed(
    probe: LineSearch, rows: Array, own: Array, keeping: Array, flipping: Array, decimals: Array
) -> tuple[Array, Array]:
    """A value that keeps the class and one that flips it, with no such decimal between them."""
    sign = np.sign(flipping - keeping)
    # The multiples of the last decimal, counted along the move.
    low = np.floor(sign * keeping * 10.0**decimals)
    high = np.rint(sign * flipping * 10.0**decimals)
    high += decimal(high, decimals) < sign * flipping
    shares = np.arange(1, AT_ONCE + 1)[:, None] / (AT_ONCE + 1)
    while len(at := np.flatnonzero(high - low > 1)):
        multiples = np.minimum(low[at] + np.ceil(shares * (high - low)[at]), high[at] - 1)
        values = sign[at] * decimal(multiples, decimals[at])
        first = probe.first_changes(rows[at], values, own[at])
        keeps, flips = np.flatnonzero(first > 0), np.flatnonzero(first < AT_ONCE)
        below, above = (first[keeps] - 1, keeps), (first[flips], flips)
        low[at[keeps]], keeping[at[keeps]] = multiples[below], values[below]
        high[at[flips]], flipping[at[flips]] = multiples[above], values[above]
    return keeping, flipping
