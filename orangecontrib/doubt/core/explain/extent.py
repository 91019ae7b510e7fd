"""How far a flip holds beyond its tipping point. With trees, the class often flips back."""

from contextlib import suppress
from typing import NamedTuple

import numpy as np

from ..aliases import Array
from ..errors import DoubtError
from ..grouping import groups
from ..judge import Judge
from ..moves.move import Move
from ..moves.percent import PercentMove
from ..moves.plan import Plan
from ..search.audit import is_safe
from ..search.engine import AttachedEngine, EngineFailure
from ..search.first_flips import FirstFlips, all_unsure
from ..search.grid import ListedGrid
from ..search.outcomes import outcomes_from
from .decimals import decimals_of, rounded_along
from .points import FlipPoints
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


def find_extent(
    points: FlipPoints, plan: Plan, shown: Shown, attached: AttachedEngine | None
) -> Extent:
    """Of the flips of one feature by a sized move. Any other's edge is its own value."""
    extent = Extent(shown.values[points.lead], *np.zeros((2, len(shown.label)), bool))
    for index, rows in groups(points.move[points.lead]):
        move, rows = points.moves[index], rows[points.count[rows] == 1]
        if not isinstance(move, PercentMove) or not len(rows):
            continue
        values = _onwards(move, plan, points, shown, rows)
        try:
            first = _first_changes(points.judge, attached, move, rows, values, shown.label[rows])
        except DoubtError:  # the model refuses such values, so nothing is claimed for them
            continue
        ends_near = (first > 0) & (first <= NEAR_POINTS + 1)
        extent.ends_near[rows], extent.ends_far[rows] = ends_near, (first > 0) & ~ends_near
        last = np.select([ends_near, first > 0], [np.maximum(first - 2, 0), NEAR_POINTS], -1)
        edge = values[last, np.arange(len(rows))]
        back = np.sign(points.start[points.lead[rows]] - values[0])
        extent.edge[rows] = rounded_along(edge, back, decimals_of(values[0]))
    return extent


def _onwards(move: PercentMove, plan: Plan, points: FlipPoints, shown: Shown, rows: Array) -> Array:
    """(points, rows) possible values, from the shown one on."""
    cells = points.lead[rows]
    start, first, sign = points.start[cells], shown.values[cells], np.sign(points.step[cells])
    way, (low, high) = np.sign(first - start), plan.ranges.get(move.feature, (-np.inf, np.inf))

    def end(further: float) -> Array:
        percent = plan.percent(points.step[cells]) + sign * further
        if move.nudge.by == "value":  # not through zero
            percent = np.maximum(percent, -99 / move.real_percent(1))
        reached = np.clip(move.by_percent(start, percent), low, high)
        return way * np.maximum(way * reached, way * first)

    near = np.linspace(first, end(NEAR), NEAR_POINTS + 1)
    values = np.vstack((near, np.linspace(near[-1], end(FAR), FAR_POINTS + 1)[1:]))
    if move.nudge.whole:
        values[1:] = way * np.floor(way * values[1:])
    return way * np.maximum.accumulate(way * values)


def _first_changes(
    judge: Judge,
    attached: AttachedEngine | None,
    move: Move,
    rows: Array,
    values: Array,
    label: Array,
) -> Array:
    """(rows) the number of the first point with another class than `label`; 0 if none."""
    both_ways = np.array([values, np.broadcast_to(values[0], values.shape)])
    outcomes = all_unsure(np.ones((1, 1, len(rows)), bool), len(values))
    matrix = judge.matrix() if attached and move.feature in attached.routes else None
    if attached and matrix is not None and is_safe(matrix[rows], attached.engine):
        own = (label[:, None] == attached.labels).argmax(axis=1)
        with suppress(EngineFailure):
            outcomes = outcomes_from(attached, move.feature, matrix[rows], both_ways, own)
    flips = FirstFlips(1, len(judge), len(values))
    flips.record(outcomes, ListedGrid(both_ways[None]), values[:1], np.zeros(1, int), rows)
    labels = np.empty(len(judge), label.dtype)
    labels[rows] = label
    flips.settle([move.feature], lambda questions, _: judge.flips(questions, labels))
    return flips.steps[0, 0, rows]
