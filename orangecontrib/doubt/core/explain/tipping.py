"""Narrows each flip down to its tipping point: the value at which the class changes.

`flips.py` calls it for a block of rows. The method is a bisection with ten parts in place of two,
on a grid of decimals, so that the answer is a short number at which the class really has changed.

A *flip* is a change of a row's values that changes its predicted class. A *cell* is one value that
a flip changes, so a joint flip has several.
"""

import numpy as np

from ..util.arrays import Array
from ..util.numbers import MOST_MULTIPLES, decimal, decimals_for, is_decimal
from .flip_points import FlipPoints
from .line_search import LineSearch

#: At most this many grids are tried, each with one more decimal. A finer one is needed when the
#: class changes so near the flip that no value of the grid lies between the two.
MOST_GRIDS = 6
#: Each round tries this many values, evenly spread over what is left of the gap.
AT_ONCE = 9


def find_tipping(points: FlipPoints, search: LineSearch, prediction: Array) -> Array:
    """Return for each row the tipping point of the first feature that its flip changes.

    A move that has no size, such as to another category, gives its value at the flip.
    """
    rows = np.flatnonzero(points.is_sized)
    cells = points.first_cell[rows]
    # The class changes between a value that keeps it and one that flips it. A single flip is known
    # to keep it one step earlier. For a joint one, the search begins at the row's own value.
    keeping, flipping = points.start[points.first_cell], points.end[points.first_cell]
    steps = points.step[cells]
    earlier = np.where(points.n_cells[rows] == 1, steps - np.sign(steps), 0)
    earlier_values = points.by_percent(cells, points.plan.percent(earlier))
    keeping[rows] = np.where(earlier, earlier_values, keeping[rows])
    decimals = np.where(points.is_whole, 0, decimals_for(np.abs(flipping - keeping)))
    for _ in range(MOST_GRIDS):
        rows = rows[np.abs(flipping[rows]) * 10.0 ** decimals[rows] < MOST_MULTIPLES]
        keeping[rows], flipping[rows] = _narrowed(
            search, rows, prediction[rows], keeping[rows], flipping[rows], decimals[rows]
        )
        rows = rows[~is_decimal(flipping[rows], decimals[rows])]
        if not len(rows):
            break
        decimals += 1
    return flipping + 0.0  # This turns -0.0 into 0.0.


def _narrowed(
    search: LineSearch, rows: Array, labels: Array, keeping: Array, flipping: Array, decimals: Array
) -> tuple[Array, Array]:
    """Move `keeping` and `flipping` together until no number with these decimals is between them.

    Each row has its class in `labels` at `keeping`, and another at `flipping`. Return both arrays,
    which are changed in place. `rows` index the block, and the other arrays have an entry for each.
    """
    sign = np.sign(flipping - keeping)
    # The gap's ends are counted in multiples of the last decimal, and rise towards the flip.
    low = np.floor(sign * keeping * 10.0**decimals)
    high = np.rint(sign * flipping * 10.0**decimals)
    high += decimal(high, decimals) < sign * flipping
    shares = np.arange(1, AT_ONCE + 1)[:, None] / (AT_ONCE + 1)
    while len(wide := np.flatnonzero(high - low > 1)):
        multiples = np.minimum(low[wide] + np.ceil(shares * (high - low)[wide]), high[wide] - 1)
        values = sign[wide] * decimal(multiples, decimals[wide])
        first = search.first_changes(rows[wide], values, labels[wide])
        keeps, flips = np.flatnonzero(first > 0), np.flatnonzero(first < AT_ONCE)
        # These index `values`: each row's last try that keeps the class, and its first that flips.
        below, above = (first[keeps] - 1, keeps), (first[flips], flips)
        low[wide[keeps]], keeping[wide[keeps]] = multiples[below], values[below]
        high[wide[flips]], flipping[wide[flips]] = multiples[above], values[above]
    return keeping, flipping
