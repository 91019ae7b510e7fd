"""Gives numbers their usual decimals back, wherever the model's answer allows it.

A grid may have been refined to see between close thresholds, and its ends may have any number of
decimals. Most ways do not need those digits, and a person should not have to read them.
"""

import numpy as np

from ..aliases import Array
from ..explain.decimals import rounded_along
from ..grouping import groups
from .found import Found
from .room import Room
from .trials import Trials, Variants


def _roundings(room: Room, rows: Array, index: int, steps: Array, outwards: bool) -> Array:
    """Return (decimals, n) steps of one lever, rounded to ever more decimals from the usual.

    They are rounded away from the row's own value, or towards it. Where that would leave the
    range or undo the change, the step is 0.
    """
    lever, sign = room.levers[index], np.sign(steps)
    if lever.listed is not None:
        return steps[None]
    values = lever.value_at(room.positions(rows, index, steps))
    decimals = np.arange(lever.usual_decimals, lever.decimals + 1)[:, None]
    values = rounded_along(values, sign if outwards else -sign, decimals)
    rounded = room.steps_to(rows, index, lever.around(values)[1] - 1)
    is_inside = (lever.ends[0] <= values) & (values <= lever.ends[1])
    return np.where(is_inside & (np.sign(rounded) == sign), rounded, 0)


def rounded_ways(trials: Trials, found: Found) -> Found:
    """Return the points with each number at its shortest rounding that still reaches the goal."""
    room, rows, points = trials.room, found.rows, found.points.copy()
    for index in np.flatnonzero(points.any(axis=0)).tolist():
        ways = np.flatnonzero(points[:, index])
        steps = points[ways, index]
        both = [_roundings(room, rows[ways], index, steps, outwards) for outwards in (True, False)]
        # (ways, options) with the fewest decimals first, up to the first that changes nothing
        options = np.stack(both, axis=1).reshape(-1, len(ways)).T
        way, option = np.nonzero((options != 0) & ~np.cumsum(options == steps[:, None], 1, bool))
        if len(way):
            variants = Variants(ways[way], np.full(len(way), index), options[way, option])
            holding = variants.take(trials.vary(rows, points, variants).reached)
            changed, first = np.unique(holding.base, return_index=True)
            points[changed, index] = holding.step[first]
    return Found(rows, points)


def rounded_edges(room: Room, rows: Array, changes: Variants, edges: Array) -> Array:
    """Return the far end of each change's range, at its shortest rounding within that range."""
    edges = edges.copy()
    for index, own in groups(changes.lever):
        options = _roundings(room, rows[changes.base[own]], index, edges[own], outwards=False)
        options = np.vstack((options, edges[own]))
        first = (np.abs(options) >= np.abs(changes.step[own])).argmax(axis=0)
        edges[own] = options[first, np.arange(len(own))]
    return edges
