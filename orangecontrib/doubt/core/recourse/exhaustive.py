"""Proofs for any model, where few features may change."""

import math

import numpy as np

from ..model.engine import Boxes, engine_at_work
from ..util.arrays import Array
from .candidate_evaluator import Trials
from .solver import Solution

#: A row with no more points than this has them all tried.
MOST_POINTS = 5000
#: The most boxes that are bounded for a row.
MOST_BOXES = 1500


def has_few_points(trials: Trials, row: int) -> bool:
    return math.prod((trials.room.most[:, row].sum(axis=0) + 1).tolist()) <= MOST_POINTS


def try_every_point(trials: Trials, row: int, count: int) -> Solution:
    room = trials.room
    down, up = room.most[:, row]
    free = np.flatnonzero(down + up)
    points = room.blank(math.prod((down + up + 1).tolist()))
    if len(free):
        points[:, free] = np.indices((down + up + 1)[free]).reshape(len(free), -1).T - down[free]
    rows = np.full(len(points), row)
    points = points[np.argsort(room.costs(rows, points), kind="stable")]
    points = points[trials.test(rows, points).reached]
    ways: list[Array] = []
    while len(points) and len(ways) < count:
        ways.append(points[0])
        points = points[~points[:, points[0] != 0].all(axis=1)]
    # Trying points says nothing of the values between them.
    unseen_cost = 0 if room.is_fine[free].any() else math.inf
    return Solution(ways, proven=True, finished=True, unseen_cost=unseen_cost)


def can_bound(trials: Trials) -> bool:
    guide = trials.guide
    if guide is None or guide.feeds is None or not guide.attached.decision.convex:
        return False
    return all(feed.is_monotone or feed.lever.is_category for feed in guide.feeds)


def bound_boxes(trials: Trials, row: int, radius: float) -> Solution:
    """Branch and bound, by the engine's peaks, for a way that costs less than `radius`.

    Each step of a fine lever also stands for the values from there to the next step outwards, so
    that two halves of a box leave nothing out between them.
    """
    room, spent, unseen_cost = trials.room, 0, math.inf
    best: list[Array] = []
    low, high = -room.most[0, [row]], room.most[1, [row]]
    levers = np.arange(low.shape[1])
    while len(low):
        if (spent := spent + len(low)) > MOST_BOXES:
            return Solution(best, proven=False, finished=False)
        rows, nearest = np.full(len(low), row), np.clip(0, low, high)
        own = room.step_costs(row, levers, nearest)
        costs, reached = own.sum(axis=1), trials.test(rows, nearest).reached
        if (cheaper := reached & (costs < radius)).any():
            best, radius = [nearest[cheaper][costs[cheaper].argmin()]], costs[cheaper].min()
        down, up = room.affordable(rows, (radius * (1 - 1e-9) - costs)[:, None] + own)
        low, high = np.maximum(low, -down), np.minimum(high, up)
        is_open = ~reached & (low <= high).all(axis=1)
        outer_low = np.maximum(low - (room.is_fine & (low <= 0)), -room.most[0, row])
        outer_high = np.minimum(high + (room.is_fine & (high >= 0)), room.most[1, row])
        is_open &= (outer_low < outer_high).any(axis=1)
        if not is_open.any():
            break
        is_open[is_open] = _may_reach(trials, row, outer_low[is_open], outer_high[is_open])
        can_split = (low < high).any(axis=1)
        unseen_cost = costs[is_open & ~can_split].min(initial=unseen_cost)
        low, high = low[is_open & can_split], high[is_open & can_split]
        widths = np.where(room.is_category, high > low, (high - low) * room.step_cost)
        each, side = np.arange(len(low)), np.where(high > low, widths, -1).argmax(axis=1)
        middle = (low[each, side] + high[each, side]) // 2
        low, high = np.tile(low, (2, 1)), np.tile(high, (2, 1))
        high[each, side], low[len(each) + each, side] = middle, middle + 1
    return Solution(best, proven=True, finished=True, unseen_cost=unseen_cost)


def _may_reach(trials: Trials, row: int, low: Array, high: Array) -> Array:
    assert trials.guide
    attached, goal, feeds = trials.guide
    assert feeds
    rows, room = np.full(len(low), row), trials.room
    corners = [trials.inputs(rows, end) for end in (low, high, np.clip(0, low, high))]
    least, most = np.min(corners, axis=0), np.max(corners, axis=0)
    free = np.flatnonzero(room.is_free(row))
    for lever in map(int, free[room.is_category[free]]):  # its columns need not follow its order
        feed, positions = feeds[lever], np.arange(room.levers[lever].count)
        steps = room.steps_to(row, lever, positions)
        for step, values in zip(steps, feed.at(positions), strict=True):
            inside = np.ix_((low[:, lever] <= step) & (step <= high[:, lever]), feed.columns)
            least[inside] = np.minimum(least[inside], values)
            most[inside] = np.maximum(most[inside], values)
    sides = np.concatenate([feeds[lever].columns for lever in free.tolist()])
    may = np.ones(len(low), bool)
    for part in trials.batches(len(low)):
        for weights, offset in zip(goal.weights, goal.offsets, strict=True):
            boxes = Boxes(least[part], most[part], sides, np.tile(weights, (len(rows[part]), 1)))
            with engine_at_work():
                may[part] &= ~(attached.engine.upper_bound(boxes).most + offset < -goal.slack)
    return may
