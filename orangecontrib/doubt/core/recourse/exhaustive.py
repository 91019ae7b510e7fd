"""Proofs for any model, where few features may change."""

import math

import numpy as np

from ..model.engine import Boxes, engine_at_work
from ..util.arrays import Array
from .candidate_evaluator import CandidateEvaluator
from .solver import Solution

#: A row with no more points than this has them all tried.
MOST_POINTS = 5000
#: The most boxes that are bounded for a row.
MOST_BOXES = 1500


def has_few_points(evaluator: CandidateEvaluator, row: int) -> bool:
    return (
        math.prod((evaluator.action_set.max_steps[:, row].sum(axis=0) + 1).tolist()) <= MOST_POINTS
    )


def try_every_point(evaluator: CandidateEvaluator, row: int, count: int) -> Solution:
    action_set = evaluator.action_set
    down, up = action_set.max_steps[:, row]
    free = np.flatnonzero(down + up)
    points = action_set.zeros(math.prod((down + up + 1).tolist()))
    if len(free):
        points[:, free] = np.indices((down + up + 1)[free]).reshape(len(free), -1).T - down[free]
    rows = np.full(len(points), row)
    points = points[np.argsort(action_set.costs(rows, points), kind="stable")]
    points = points[evaluator.evaluate(rows, points).reached]
    ways: list[Array] = []
    while len(points) and len(ways) < count:
        ways.append(points[0])
        points = points[~points[:, points[0] != 0].all(axis=1)]
    # Trying points says nothing of the values between them.
    off_grid_cost = 0 if action_set.is_continuous[free].any() else math.inf
    return Solution(ways, proven=True, finished=True, off_grid_cost=off_grid_cost)


def can_bound(evaluator: CandidateEvaluator) -> bool:
    context = evaluator.context
    if context is None or context.encoded_actions is None or not context.attached.decision.convex:
        return False
    return all(
        encoded.is_monotone or encoded.action.is_category for encoded in context.encoded_actions
    )


def bound_boxes(evaluator: CandidateEvaluator, row: int, radius: float) -> Solution:
    """Branch and bound, by the engine's peaks, for a way that costs less than `radius`.

    Each step of a fine lever also stands for the values from there to the next step outwards, so
    that two halves of a box leave nothing out between them.
    """
    action_set, spent, off_grid_cost = evaluator.action_set, 0, math.inf
    best: list[Array] = []
    low, high = -action_set.max_steps[0, [row]], action_set.max_steps[1, [row]]
    actions = np.arange(low.shape[1])
    while len(low):
        if (spent := spent + len(low)) > MOST_BOXES:
            return Solution(best, proven=False, finished=False)
        rows, nearest = np.full(len(low), row), np.clip(0, low, high)
        own = action_set.step_costs(row, actions, nearest)
        costs, reached = own.sum(axis=1), evaluator.evaluate(rows, nearest).reached
        if (cheaper := reached & (costs < radius)).any():
            best, radius = [nearest[cheaper][costs[cheaper].argmin()]], costs[cheaper].min()
        down, up = action_set.affordable(rows, (radius * (1 - 1e-9) - costs)[:, None] + own)
        low, high = np.maximum(low, -down), np.minimum(high, up)
        is_open = ~reached & (low <= high).all(axis=1)
        outer_low = np.maximum(
            low - (action_set.is_continuous & (low <= 0)), -action_set.max_steps[0, row]
        )
        outer_high = np.minimum(
            high + (action_set.is_continuous & (high >= 0)), action_set.max_steps[1, row]
        )
        is_open &= (outer_low < outer_high).any(axis=1)
        if not is_open.any():
            break
        is_open[is_open] = _may_reach(evaluator, row, outer_low[is_open], outer_high[is_open])
        can_split = (low < high).any(axis=1)
        off_grid_cost = costs[is_open & ~can_split].min(initial=off_grid_cost)
        low, high = low[is_open & can_split], high[is_open & can_split]
        widths = np.where(action_set.is_category, high > low, (high - low) * action_set.step_cost)
        each, side = np.arange(len(low)), np.where(high > low, widths, -1).argmax(axis=1)
        middle = (low[each, side] + high[each, side]) // 2
        low, high = np.tile(low, (2, 1)), np.tile(high, (2, 1))
        high[each, side], low[len(each) + each, side] = middle, middle + 1
    return Solution(best, proven=True, finished=True, off_grid_cost=off_grid_cost)


def _may_reach(evaluator: CandidateEvaluator, row: int, low: Array, high: Array) -> Array:
    assert evaluator.context
    attached, goal, encoded_actions = evaluator.context
    assert encoded_actions
    rows, action_set = np.full(len(low), row), evaluator.action_set
    corners = [evaluator.inputs(rows, end) for end in (low, high, np.clip(0, low, high))]
    least, most = np.min(corners, axis=0), np.max(corners, axis=0)
    free = np.flatnonzero(action_set.is_free(row))
    for action in map(
        int, free[action_set.is_category[free]]
    ):  # its columns need not follow its order
        encoded, positions = encoded_actions[action], np.arange(action_set.actions[action].count)
        steps = action_set.steps_to(row, action, positions)
        for step, values in zip(steps, encoded.at(positions), strict=True):
            inside = np.ix_((low[:, action] <= step) & (step <= high[:, action]), encoded.columns)
            least[inside] = np.minimum(least[inside], values)
            most[inside] = np.maximum(most[inside], values)
    sides = np.concatenate([encoded_actions[action].columns for action in free.tolist()])
    may = np.ones(len(low), bool)
    for part in evaluator.batches(len(low)):
        for weights, offset in zip(goal.weights, goal.offsets, strict=True):
            boxes = Boxes(least[part], most[part], sides, np.tile(weights, (len(rows[part]), 1)))
            with engine_at_work():
                may[part] &= ~(attached.engine.upper_bound(boxes).most + offset < -goal.tolerance)
    return may
