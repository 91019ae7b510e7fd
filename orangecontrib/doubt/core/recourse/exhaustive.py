"""Proofs of the cheapest way for models without a solver, where few features may change.

`search.py` enumerates a row's points if they are few, and otherwise tries branch and bound with the
engine's upper bounds. A point has a signed step for each action, where 0 keeps the row's own value.
A box is a `low` and a `high` point, and holds all the points between them. The goal is the model's
wanted answer.

A way is a point that reaches the goal. An action is one feature that may change, and a step is a
position on its grid of values. The engine is a fast stand-in that bounds the model's scores.
"""

import math

import numpy as np

from ..model.engine import Boxes, guard_engine
from ..util.arrays import Array
from .candidate_evaluator import CandidateEvaluator
from .candidates import Candidates
from .solver import Solution

#: A row with no more points than this has them all tried.
MAX_POINTS = 5000
#: The most boxes that are bounded for a row.
MAX_BOXES = 1500


def has_few_points(evaluator: CandidateEvaluator, row: int) -> bool:
    """Return whether the row's action set is small enough to try every point of it."""
    n_values = evaluator.action_set.max_steps[:, row].sum(axis=0) + 1
    return math.prod(n_values.tolist()) <= MAX_POINTS


def try_every_point(evaluator: CandidateEvaluator, row: int, count: int) -> Solution:
    """Return the row's `count` cheapest ways, by trying its whole action set."""
    action_set = evaluator.action_set
    down, up = action_set.max_steps[:, row]
    free, n_values = np.flatnonzero(down + up), down + up + 1
    points = action_set.zeros(n_values.prod())
    if len(free):
        points[:, free] = np.indices(n_values[free]).reshape(len(free), -1).T - down[free]
    rows = np.full(len(points), row)
    found = Candidates(rows, points).take(evaluator.evaluate(rows, points).reached)
    ways = list(found.distinct(action_set, count).points)
    # Trying points says nothing of the values between them.
    off_grid_cost = 0 if action_set.is_continuous[free].any() else math.inf
    return Solution(ways, proven=True, finished=True, off_grid_cost=off_grid_cost)


def can_bound(evaluator: CandidateEvaluator) -> bool:
    """Return whether `bound_boxes` applies: a box of steps must map to a box of model columns."""
    context = evaluator.context
    if context is None or context.encoded_actions is None or not context.attached.decision.convex:
        return False
    return all(code.is_monotone or code.action.is_category for code in context.encoded_actions)


def bound_boxes(evaluator: CandidateEvaluator, row: int, radius: float) -> Solution:
    """Search by branch and bound for the row's cheapest way that costs less than `radius`.

    Each round tries every box's cheapest point, drops the boxes in which the engine rules out the
    goal, and halves the others. Each step of a continuous action also stands for the values from
    there to the next step outwards, so that two halves of a box leave nothing out between them.
    """
    action_set, n_boxes, off_grid_cost = evaluator.action_set, 0, math.inf
    best: list[Array] = []
    max_down, max_up = action_set.max_steps[:, [row]]
    low, high = -max_down, max_up
    while len(low):
        n_boxes += len(low)
        if n_boxes > MAX_BOXES:
            return Solution(best, proven=False, finished=False)
        rows, nearest = np.full(len(low), row), np.clip(0, low, high)
        action_costs = action_set.action_costs(rows, nearest)
        costs, reached = action_costs.sum(axis=1), evaluator.evaluate(rows, nearest).reached
        if (cheaper := reached & (costs < radius)).any():
            best, radius = [nearest[cheaper][costs[cheaper].argmin()]], costs[cheaper].min()

        # Shrink each box to the steps that could still beat the best way.
        spare = radius * (1 - 1e-9) - costs
        down, up = action_set.affordable(rows, spare[:, None] + action_costs)
        low, high = np.maximum(low, -down), np.minimum(high, up)
        # The outer box adds a step outwards, to cover the values between a continuous grid's steps.
        outer_low = np.maximum(low - (action_set.is_continuous & (low <= 0)), -max_down)
        outer_high = np.minimum(high + (action_set.is_continuous & (high >= 0)), max_up)
        is_open = ~reached & (low <= high).all(axis=1) & (outer_low < outer_high).any(axis=1)
        if not is_open.any():
            break
        is_open[is_open] = _may_reach(evaluator, row, outer_low[is_open], outer_high[is_open])
        can_split = (low < high).any(axis=1)
        # An open box of one point missed the goal there, but may reach it short of the next step.
        off_grid_cost = costs[is_open & ~can_split].min(initial=off_grid_cost)

        # Halve each open box along the action whose range costs most.
        low, high = low[is_open & can_split], high[is_open & can_split]
        widths = np.where(action_set.is_category, 1, (high - low) * action_set.step_cost)
        box, action = np.arange(len(low)), np.where(high > low, widths, -1).argmax(axis=1)
        middle = (low[box, action] + high[box, action]) // 2
        low, high = np.tile(low, (2, 1)), np.tile(high, (2, 1))
        high[box, action], low[len(box) + box, action] = middle, middle + 1
    return Solution(best, proven=True, finished=True, off_grid_cost=off_grid_cost)


def _may_reach(evaluator: CandidateEvaluator, row: int, low: Array, high: Array) -> Array:
    """Return a mask of the row's boxes in which the engine's bounds do not rule out the goal.

    `low` and `high` are the (boxes, actions) steps at the boxes' ends.
    """
    assert evaluator.context
    attached, goal, encoded_actions = evaluator.context
    assert encoded_actions
    rows, action_set = np.full(len(low), row), evaluator.action_set
    corners = [evaluator.inputs(rows, end) for end in (low, high, np.clip(0, low, high))]
    lower, upper = np.min(corners, axis=0), np.max(corners, axis=0)
    free = np.flatnonzero(action_set.is_free(row))
    # A category's columns need not follow its order, so every value within the box is included.
    for action in free[action_set.is_category[free]].tolist():
        encoded = encoded_actions[action]
        positions = np.arange(encoded.action.count)
        steps = action_set.steps_to(row, action, positions)
        for step, values in zip(steps, encoded.at(positions), strict=True):
            inside = np.ix_((low[:, action] <= step) & (step <= high[:, action]), encoded.columns)
            lower[inside] = np.minimum(lower[inside], values)
            upper[inside] = np.maximum(upper[inside], values)
    columns = np.concatenate([encoded_actions[action].columns for action in free.tolist()])
    ruled_out = np.zeros(len(low), bool)
    for batch in evaluator.batches(len(low)):
        for weights, offset in zip(goal.weights, goal.offsets, strict=True):
            n_boxes = len(rows[batch])
            boxes = Boxes(lower[batch], upper[batch], columns, np.tile(weights, (n_boxes, 1)))
            with guard_engine():
                bound = attached.engine.upper_bound(boxes)
                ruled_out[batch] |= bound.most + offset < -goal.tolerance
    return ~ruled_out
