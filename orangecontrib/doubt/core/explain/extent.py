"""Finds how far a flip holds beyond its tipping point. With trees, the class often flips back.

`flips.py` calls it, so that a sentence can choose between "or more" and "between". The class is
sampled at close points over a *near* stretch past the flip, and at a few over a *far* one.

A *flip* is a change of the predicted class, and its *tipping point* is the value at which the class
changes. A *cell* is one value that a flip changes. `rows` index the rows of `FlipPoints`.
"""

from contextlib import suppress
from typing import NamedTuple

import numpy as np

from ..util.arrays import Array, groups
from ..util.errors import DoubtError
from ..util.numbers import decimals_of, round_towards
from .flip_points import FlipPoints
from .line_search import LineSearch
from .shorten import ShownFlips

#: This many points are tried in the near stretch, and in the far one.
NEAR_POINTS, FAR_POINTS = 24, 8
#: The stretches end this many percent past the flip's step. The limit has no say, so that a row's
#: sentence is the same at every limit.
NEAR, FAR = 10, 100


class Extent(NamedTuple):
    """How far the new class holds. Each field has an entry for each row."""

    #: A value up to which every point that was tried gives the new class.
    edge: Array
    #: Whether the class changes again in the near stretch, and whether only in the far one.
    ends_near: Array
    ends_far: Array


def find_extent(points: FlipPoints, shown: ShownFlips, search: LineSearch) -> Extent:
    """Return the extent of each flip of one number. Any other flip's edge is its shown value."""
    edge = shown.values[points.first_cell]
    ends_near, ends_far = np.zeros((2, len(edge)), bool)

    def extend(rows: Array) -> None:
        """Fill in the edges of these rows, and where their new class ends."""
        cells = points.first_cell[rows]
        first = shown.values[cells]
        values = _values_beyond(points, rows, first)
        # The first value is known to have the new class. It is the edge if the second has not.
        # `change` indexes `values`: it is each row's first value that has another class.
        change = search.first_changes(rows, values[1:], shown.label[rows]) + 1
        ends = change < len(values)
        ends_near[rows], ends_far[rows] = change <= NEAR_POINTS, ends & (change > NEAR_POINTS)
        last = np.where(ends, np.minimum(change - 1, NEAR_POINTS), -1)
        back = np.sign(points.start[cells] - first)
        edge[rows] = round_towards(values[last, np.arange(len(rows))], back, decimals_of(first))

    rows = np.flatnonzero(points.is_one_number)
    try:
        if len(rows):
            extend(rows)
    except DoubtError:  # The model refuses far values of some feature. Claim nothing for that one.
        for _, members in groups(points.first_move[rows]):
            with suppress(DoubtError):
                extend(rows[members])
    return Extent(edge, ends_near, ends_far)


def _values_beyond(points: FlipPoints, rows: Array, first: Array) -> Array:
    """Return the (points, rows) values to try: `first`, the near stretch, and then the far one.

    They lead away from the row's own value, stay in the feature's range where the plan has one,
    and are whole if the feature is.
    """
    plan, cells, moves = points.plan, points.first_cell[rows], points.first_move[rows]
    ranges = [plan.ranges.get(move.feature, (-np.inf, np.inf)) for move in plan.sized]
    low, high = np.array(ranges)[moves].T
    # A percent of the value must not take it through zero.
    floors = [-99 / m.real_percent(1) if m.nudge.by == "value" else -np.inf for m in plan.sized]
    steps, sign = points.step[cells], np.sign(first - points.start[cells])
    percents = plan.percent(steps) + np.sign(steps) * np.array([[NEAR], [FAR]])
    ends = points.by_percent(cells, np.maximum(percents, np.array(floors)[moves]))
    # From here on, values are multiplied by the sign of their move, so that they all rise.
    first = sign * first
    near, far = np.maximum(sign * np.clip(ends, low, high), first)
    values = np.empty((1 + NEAR_POINTS + FAR_POINTS, len(rows)))
    values[: NEAR_POINTS + 1] = _evenly_spaced(first, near, NEAR_POINTS)
    values[NEAR_POINTS:] = _evenly_spaced(near, np.maximum(far, near), FAR_POINTS)
    whole = points.is_whole[rows]
    values[:, whole] = np.maximum(np.floor(values[:, whole]), first[whole])
    values *= sign
    return values


def _evenly_spaced(low: Array, high: Array, count: int) -> Array:
    """Return (count + 1, rows) values from exactly `low` to exactly `high`.

    `np.linspace(low, high)` will not do, as its rounding of one row depends on the other rows.
    """
    values = np.linspace(0, 1, count + 1)[:, None] * (high - low)
    values += low
    values[-1] = high
    return values
