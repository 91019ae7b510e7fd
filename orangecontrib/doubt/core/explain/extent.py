"""How far a flip holds beyond its tipping point. With trees, the class often flips back."""

from contextlib import suppress
from typing import NamedTuple

import numpy as np

from ..features.plan import Plan
from ..util.arrays import Array, groups
from ..util.errors import DoubtError
from ..util.numbers import decimals_of, rounded_along
from .flip_points import FlipPoints
from .line_search import LineSearch
from .shorten import Shown

#: The points tried near the flip, and from there on.
NEAR_POINTS, FAR_POINTS = 24, 8
#: How many percent past the flip's step each kind goes. The limit has no say, so that a
#: row's sentence is the same at every limit.
NEAR, FAR = 10, 100


class Extent(NamedTuple):
    """For each row."""

    #: The furthest value up to which every point that was tried gives the new class.
    edge: Array
    #: Whether the class changes again within the near points, or only in the far ones.
    ends_near: Array
    ends_far: Array


def find_extent(points: FlipPoints, plan: Plan, shown: Shown, probe: LineSearch) -> Extent:
    """Of the flips of one feature by a sized move. Any other's edge is its own value."""
    extent = Extent(shown.values[points.lead], *np.zeros((2, len(shown.label)), bool))
    rows = np.flatnonzero(points.is_one_number)
    try:
        _extend(extent, rows, points, plan, shown, probe)
    except DoubtError:  # the model refuses some such values, so nothing is claimed for those
        for _, own in groups(points.move[points.lead[rows]]):
            with suppress(DoubtError):
                _extend(extent, rows[own], points, plan, shown, probe)
    return extent


def _extend(
    extent: Extent, rows: Array, points: FlipPoints, plan: Plan, shown: Shown, probe: LineSearch
) -> None:
    if not len(rows):
        return
    cells = points.lead[rows]
    first = shown.values[cells]
    values = _onwards(points, plan, rows, first)
    # The shown value is known to have the class, and is only there to be its own edge.
    change = probe.first_changes(rows, values[1:], shown.label[rows]) + 1
    ends_near, ends = change <= NEAR_POINTS, change < len(values)
    extent.ends_near[rows], extent.ends_far[rows] = ends_near, ends & ~ends_near
    last = np.where(ends, np.minimum(change - 1, NEAR_POINTS), -1)
    back = np.sign(points.start[cells] - first)
    extent.edge[rows] = rounded_along(values[last, np.arange(len(rows))], back, decimals_of(first))


def _onwards(points: FlipPoints, plan: Plan, rows: Array, first: Array) -> Array:
    """(points, rows) possible values, from the first on."""
    cells = points.lead[rows]
    ranges = [plan.ranges.get(move.feature, (-np.inf, np.inf)) for move in plan.sized]
    low, high = np.array(ranges)[points.move[cells]].T
    # A percent of the value does not go through zero.
    floors = [-99 / m.real_percent(1) if m.nudge.by == "value" else -np.inf for m in plan.sized]
    steps, way = points.step[cells], np.sign(first - points.start[cells])
    percents = plan.percent(steps) + np.sign(steps) * np.array([[NEAR], [FAR]])
    ends = points.by_percent(cells, np.maximum(percents, np.array(floors)[points.move[cells]]))
    # From here on, values are counted along the way, so that they rise.
    first = way * first
    near, far = np.maximum(way * np.clip(ends, low, high), first)
    values = np.empty((1 + NEAR_POINTS + FAR_POINTS, len(rows)))
    values[: NEAR_POINTS + 1] = _between(first, near, NEAR_POINTS)
    values[NEAR_POINTS:] = _between(near, np.maximum(far, near), FAR_POINTS)
    if (whole := points.is_whole[rows]).any():
        np.copyto(values, np.maximum(np.floor(values), first), where=whole)
    values *= way
    return values


def _between(low: Array, high: Array, count: int) -> Array:
    """(count + 1, rows) with both ends exact."""
    values = np.linspace(0, 1, count + 1)[:, None] * (high - low)
    values += low
    values[-1] = high
    return values
