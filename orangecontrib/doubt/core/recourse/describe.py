"""Turns points into ways: the model confirms each, and is asked how far it holds."""

import numpy as np

from ..util.arrays import Array, groups
from ..util.numbers import rounded_along
from .action_set import Room
from .advice import Shift, Way, way_of
from .candidate_evaluator import Trials, Variants
from .candidates import Found
from .line_scan import Lines, Scanner, counting

#: A range is a claim, so it gets a closer look than a search does.
RANGE_POINTS = 24


def confirmed(trials: Trials, found: Found) -> Found:
    """The points that the model accepts, without the changes that it does not need."""
    rows, points = found.rows, found.points.copy()
    holds, unsettled = np.zeros(len(rows), bool), np.arange(len(rows))
    while len(unsettled):
        # In one call to the model: each point without each of its changes, and as it is.
        at, lever = np.nonzero(points[unsettled])
        drops = Variants(unsettled[at], lever, np.zeros_like(at))
        answers = trials.confirm(
            np.append(rows[drops.base], rows[unsettled]),
            np.vstack((drops.of(points), points[unsettled])),
        )
        needless, holds[unsettled] = np.split(answers, [len(at)])
        unsettled, first = np.unique(drops.base[needless], return_index=True)
        points[unsettled, lever[needless][first]] = 0
    return Found(rows, points).take(holds)


def described(trials: Trials, scanner: Scanner, found: Found) -> list[Way]:
    room, (rows, points) = trials.room, found
    way, lever = np.nonzero(points)
    changes = Variants(way, lever, points[way, lever])
    is_category = room.is_category[lever]
    onwards: list[list[float]] = [[] for _ in way]
    ends, is_sure = np.zeros(len(way), bool), np.ones(len(way), bool)

    numbers, categories = np.flatnonzero(~is_category), np.flatnonzero(is_category)
    edges, ends[numbers], is_sure[numbers] = _edges(trials, scanner, found, changes.take(numbers))
    owner, others = _other_categories(trials, found, changes.take(categories))
    owner, steps = np.append(numbers, categories[owner]), np.append(edges, others)
    is_new = steps != changes.step[owner]
    further = changes.take(owner)._replace(step=steps).take(is_new)
    holds = trials.confirm(rows[further.base], further.of(points))
    values = room.values(rows[further.base], further.lever, further.step)
    for change, value in zip(owner[is_new][holds].tolist(), values[holds].tolist(), strict=True):
        onwards[change].append(value)

    starts, values = room.origin[rows[way], lever], room.values(rows[way], lever, changes.step)
    shifts: list[list[Shift]] = [[] for _ in rows]
    fields = (way, lever, starts, values, is_category, ends, is_sure)
    for more, (at, index, start, value, *facts) in zip(
        onwards, zip(*(field.tolist() for field in fields), strict=True), strict=True
    ):
        shifts[at].append(Shift(room.levers[index].name, start, value, tuple(more), *facts))
    costs = room.costs(rows, points).tolist()
    return [way_of(trials.adapter, tuple(own), c) for own, c in zip(shifts, costs, strict=True)]


def _edges(
    trials: Trials, scanner: Scanner, found: Found, changes: Variants
) -> tuple[Array, Array, Array]:
    """Each number's last step that holds, whether there are more, and whether that is sure."""
    sign = np.sign(changes.step)
    last = trials.room.most[(sign > 0).astype(int), found.rows[changes.base], changes.lever]
    lines = Lines(changes.base, changes.lever, sign, np.abs(changes.step) + 1, last)
    points = max(scanner.points, RANGE_POINTS)
    lost = scanner.first_where(*found, lines, False, points)
    edges = sign * np.where(lost > 0, lost - 1, last)
    edges = rounded_edges(trials.room, found.rows, changes, edges)
    return edges, lost > 0, scanner.is_complete(lines, points)


def _other_categories(trials: Trials, found: Found, changes: Variants) -> tuple[Array, Array]:
    """The positions of some changes, and each step that would do in their place."""
    down, up = trials.room.most[:, found.rows[changes.base], changes.lever]
    owner, rank = counting(down + up)
    steps = rank - down[owner] + (rank >= down[owner])
    holds = trials.vary(*found, changes.take(owner)._replace(step=steps)).reached
    return owner[holds], steps[holds]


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
