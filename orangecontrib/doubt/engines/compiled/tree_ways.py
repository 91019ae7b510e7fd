"""Branch and bound for the cheapest point at which a forest reaches a goal.

A box has two ends for each lever. For a number they are its least and most step. For a
category the first is a set of bits: bit 0 is the row's own value, and bit p + 1 is position p.
"""

from typing import NamedTuple

import numpy as np

from ...core.recourse.engine_context import Goal
from ...core.util.arrays import Array
from ..common.neutral_tree import Forest
from . import compiled
from .trees import NOWHERE

#: A number's gains are summed over this many stretches of the radius, each way.
STRETCHES = 16
#: A lever has a slot for each of those, or for each bit.
SLOTS = 64
#: A branch is chosen by its gain for its cost, to which this share of what is left is added.
BIAS = 0.5
DEEPEST, MOST_DRAWS = 400, 2000
#: The most leaves and conditions that one search holds.
MOST_CELLS = 4_000_000


class Splits(NamedTuple):
    """Each node's question, as one about a lever."""

    #: -1 if no lever reaches its column.
    action: Array
    #: The last position on the low side, or the bits of the categories that go left.
    cut: Array
    low_goes_left: Array

    @classmethod
    def blank(cls, count: int) -> "Splits":
        return cls(np.full(count, -1, np.int32), np.zeros(count, np.int64), np.ones(count, bool))


class RowInput(NamedTuple):
    """One row: the model's input, and its part of the `ActionSet`."""

    inputs: Array
    first_position: Array
    max_steps: Array
    #: (3, 2, levers) the room's `first_cost`, `base_cost` and `last_cost`
    prices: Array
    step_cost: Array
    is_category: Array


class Leaves(NamedTuple):
    #: (leaves, 4) the tree, the node, and where its conditions start and stop
    table: Array
    #: (conditions, 3) a lever and its two ends
    conditions: Array
    #: (conditions) the cost of meeting each
    costs: Array
    is_complete: bool


class Stack(NamedTuple):
    """A search that can be paused."""

    #: (boxes, levers, 2) those that wait
    boxes: Array
    #: (boxes, 3) where each one's live leaves start and stop in the `pool`, and where it puts
    #: those that it keeps
    places: Array
    pool: Array
    #: The cheapest point so far, and those that were too close to call.
    best: Array
    draws: Array

    @classmethod
    def of(cls, whole: Array, n_leaves: int) -> "Stack":
        boxes, places = (
            np.empty((DEEPEST, *whole.shape), np.int64),
            np.empty((DEEPEST, 3), np.int64),
        )
        boxes[0], places[0] = whole, (0, n_leaves, 0)
        pool = np.empty(8 * n_leaves, np.int64)
        pool[:n_leaves] = np.arange(n_leaves)
        best, draws = np.zeros(len(whole), np.int64), np.empty((MOST_DRAWS, len(whole)), np.int64)
        return cls(boxes, places, pool, best, draws)


class Gains(NamedTuple):
    """(levers, slots) what the trees may gain if a lever gets as far as a slot."""

    total: Array
    #: The least extra cost of getting there, and the step or bit that has it.
    cost: Array
    step: Array
    #: What the tree that was last here put into the total, and which tree that was.
    share: Array
    tree: Array


@compiled
def whole_box(case: RowInput) -> Array:
    box = np.zeros((len(case.step_cost), 2), np.int64)
    for action in range(len(box)):
        down, up = case.max_steps[0, action], case.max_steps[1, action]
        box[action, 0], box[action, 1] = -down, up
        if case.is_category[action]:
            before, after = (
                ((1 << down) - 1) << 1,
                ((1 << up) - 1) << (case.first_position[1, action] + 1),
            )
            box[action, 0], box[action, 1] = 1 | before | after, 0
    return box


@compiled
def _cost_of(prices: Array, step_cost: Array, action: int, step: int) -> float:
    """Return the cost of one step of one lever, as `ActionSet.step_costs` does for many."""
    side = int(step > 0)
    even = prices[1, side, action] + abs(step) * step_cost[action]
    return min(max(even, prices[0, side, action]), prices[2, side, action]) if step else 0.0


@compiled
def _longer(array: Array) -> Array:
    return np.concatenate((array, array))


@compiled
def leaves_within(forest: Forest, splits: Splits, case: RowInput, radius: float) -> Leaves:
    """The leaves that the row can reach for less than `radius`, tree by tree."""
    roots, nodes = forest.roots, forest.nodes
    inputs, nearest, most, prices, step_cost, is_category = case
    whole = whole_box(case)
    table, conditions = np.empty((1024, 4), np.int64), np.empty((4096, 3), np.int64)
    costs, n_leaves, n_conditions = np.empty(4096), 0, 0
    # A branch that waits: its node, its depth, and the lever and two ends that lead to it.
    waiting, waiting_costs = np.empty((DEEPEST + 2, 5), np.int64), np.empty((DEEPEST + 2, 2))
    path, path_costs = np.empty((DEEPEST + 2, 3), np.int64), np.empty(DEEPEST + 2)
    seen_in = np.full(len(whole), -1)
    for tree in range(len(roots)):
        waiting[0, 0], waiting[0, 1], waiting_costs[0, 0], count = roots[tree], 0, 0, 1
        while count:
            count -= 1
            at, depth, spent = waiting[count, 0], waiting[count, 1], waiting_costs[count, 0]
            for k in range(3):
                path[depth, k] = waiting[count, 2 + k]
            path_costs[depth] = waiting_costs[count, 1]
            while nodes[at].column != NOWHERE:
                node, action = nodes[at], splits.action[at]
                if action >= 0 and most[0, action] + most[1, action] > 0:
                    break
                x, edge = inputs[node.column], node.threshold
                at = np.int64(node.left if x <= edge else node.right if x > edge else node.missing)
            if depth >= DEEPEST or n_leaves + n_conditions > MOST_CELLS:
                return Leaves(table[:0], conditions, costs, False)

            if nodes[at].column == NOWHERE:
                if n_leaves == len(table):
                    table = _longer(table)
                if n_conditions + depth > len(costs):
                    conditions, costs = _longer(conditions), _longer(costs)
                table[n_leaves, 0], table[n_leaves, 1] = tree, at
                table[n_leaves, 2] = n_conditions
                for level in range(depth, 0, -1):  # a lever's last condition holds its earlier
                    if seen_in[path[level, 0]] != n_leaves:
                        seen_in[path[level, 0]] = n_leaves
                        for k in range(3):
                            conditions[n_conditions, k] = path[level, k]
                        costs[n_conditions] = path_costs[level]
                        n_conditions += 1
                table[n_leaves, 3] = n_conditions
                n_leaves += 1
                continue

            node, action, cut = nodes[at], splits.action[at], splits.cut[at]
            low, high, paid = whole[action, 0], whole[action, 1], 0.0
            for level in range(depth, 0, -1):
                if path[level, 0] == action:
                    low, high, paid = path[level, 1], path[level, 2], path_costs[level]
                    break
            x, edge = inputs[node.column], node.threshold
            own_left = x <= edge or (x != x and node.missing == node.left)
            for goes_left in (True, False):
                is_own = goes_left == own_left
                if is_category[action]:
                    first, last = low & ((cut if goes_left else ~cut & ~1) | is_own), 0
                    is_empty, cost = first == 0, 1.0 - (first & 1)
                else:
                    if own_left == splits.low_goes_left[at]:
                        step = max(cut - nearest[1, action] + 1, 0)
                    else:
                        step = min(cut - nearest[0, action] - 1, -1)
                    first, last = max(low, step + 1), high
                    if goes_left == splits.low_goes_left[at]:
                        first, last = low, min(high, step)
                    is_empty = first > last
                    cost = _cost_of(prices, step_cost, action, min(max(0, first), last))
                if not is_empty and spent - paid + cost < radius:
                    waiting[count, 0] = node.left if goes_left else node.right
                    waiting[count, 1], waiting[count, 2] = depth + 1, action
                    waiting[count, 3], waiting[count, 4] = first, last
                    waiting_costs[count, 0], waiting_costs[count, 1] = spent - paid + cost, cost
                    count += 1
    return Leaves(table[:n_leaves], conditions, costs, True)


@compiled
def _locate(case: RowInput, box: Array, banned: Array, point: Array, paid: Array) -> float:
    """Finds the box's cheapest point, and returns its cost; infinite if all of it is banned."""
    cost = 0.0
    for action in range(len(box)):
        low, high = box[action, 0], box[action, 1]
        if not case.is_category[action]:
            step = min(max(0, low), high)
        elif low & 1:
            step = 0
        else:  # a category that has moved has a single bit
            position = 0
            while low >> (position + 2):
                position += 1
            below, above = case.first_position[0, action], case.first_position[1, action]
            step = position - above + 1 if position >= above else position - below - 1
        point[action] = step
        paid[action] = _cost_of(case.prices, case.step_cost, action, step)
        cost += paid[action]
    for way in range(len(banned)):
        n_still, still = 0, 0
        for action in range(len(box)):
            if banned[way, action] and point[action] == 0:
                n_still, still = n_still + 1, action
        if n_still == 0:
            return np.inf
        if n_still == 1:
            box[still, 0], box[still, 1] = case.is_category[still], 0
    return cost


@compiled
def _sift(
    leaves: Leaves, is_category: Array, box: Array, paid: Array, left: float, live: Array,
    kept: Array, dearest: Array,
) -> int:  # fmt: skip
    """Keeps the `live` leaves that the box reaches for less than is `left`. Returns how many.

    `dearest` gets the dearest condition that each still needs, or -1 if it holds the point.
    """
    table, conditions, costs, _ = leaves
    count = 0
    for leaf in live:
        extra, most, which = 0.0, -1.0, -1
        for at in range(table[leaf, 2], table[leaf, 3]):
            action, low, high = conditions[at, 0], conditions[at, 1], conditions[at, 2]
            first, last = box[action, 0], box[action, 1]
            if is_category[action]:
                misses, moves = (low & first) == 0, (first & 1) > (low & 1)
            else:
                step = min(max(0, first), last)
                misses, moves = low > last or high < first, low > step or high < step
            if moves:
                more = 1.0 if is_category[action] else costs[at] - paid[action]
                extra += more
                if more > most:
                    most, which = more, at
            if misses or extra >= left:
                extra = np.inf
                break
        if extra < left:
            kept[count], dearest[count] = leaf, which
            count += 1
    return count


@compiled
def _condition(goal: Goal, index: int, scores: Array, weights: Array) -> float:
    """Fills in its weights, and returns its margin. That after the last is `Goal.tangent`."""
    if index < len(goal.offsets):
        margin = goal.offsets[index]
        for score in range(len(scores)):
            weights[score] = goal.weights[index, score]
            margin += weights[score] * scores[score]
        return margin
    top, total = -np.inf, 0.0
    for score in range(len(scores)):
        top = top if score == goal.wanted else max(top, scores[score])
    for score in range(len(scores)):
        weights[score] = 0 if score == goal.wanted else np.exp(scores[score] - top)
        total += weights[score]
    for score in range(len(scores)):
        weights[score] = 1 if score == goal.wanted else -weights[score] / total
    return scores[goal.wanted] - top - np.log(total) - goal.log_odds


@compiled
def _credit(
    value: Array, leaves: Leaves, is_category: Array, box: Array, paid: Array, left: float,
    live: Array, dearest: Array, held: Array, weights: Array, gains: Gains,
) -> float:  # fmt: skip
    """Credits each leaf's gain over the one `held` to the dearest change that it needs.

    Returns the sum of each tree's best gain.
    """
    table, conditions, costs, _ = leaves
    total, cheapest, steps, share, last_tree = gains
    for action in range(len(total)):
        for slot in range(SLOTS):
            total[action, slot], cheapest[action, slot], last_tree[action, slot] = 0, np.inf, -1
    summed, best, best_of = 0.0, 0.0, -1
    for index in range(len(live)):
        tree, node, at = table[live[index], 0], table[live[index], 1], dearest[index]
        gain = 0.0
        for score in range(len(weights)):
            gain += weights[score] * (value[node, score] - value[held[tree], score])
        if gain <= 0:
            continue
        if tree != best_of:
            best, best_of = 0.0, tree
        summed, best = summed + max(gain - best, 0), max(best, gain)
        action, low, high = conditions[at, 0], conditions[at, 1], conditions[at, 2]
        if is_category[action]:
            bits, slot = low & box[action, 0], 1
        else:  # it counts in its own stretch, and in all beyond
            more, rises = max(costs[at] - paid[action], 0), low > 0
            slot = rises * STRETCHES + min(int(more / left * STRETCHES), STRETCHES - 1)
            bits = (1 << ((rises + 1) * STRETCHES)) - 1
            if more < cheapest[action, slot]:
                cheapest[action, slot], steps[action, slot] = more, low if rises else high
        while bits >> slot:
            if (bits >> slot) & 1:
                before = share[action, slot] if last_tree[action, slot] == tree else 0.0
                if gain > before:
                    total[action, slot] += gain - before
                    share[action, slot], last_tree[action, slot] = gain, tree
                if is_category[action]:
                    cheapest[action, slot], steps[action, slot] = 1, 1 << slot
            slot += 1
    return summed


@compiled
def _choose(gains: Gains, left: float, need: float, offers: Array) -> int:
    """The slot to branch on; -1 if no mix of slots gains the `need` for what is `left`.

    At any price for cost, the gain is at most the price of what is left, plus each lever's
    best profit. The price is tuned until that bound is low.
    """
    total, cost, count = gains.total.ravel(), gains.cost.ravel(), 0
    for slot in range(len(cost)):
        if cost[slot] < np.inf:
            offers[count] = slot
            count += 1
    price, cheap, dear = max(need, 1e-300) / left, 0.0, np.inf
    for _ in range(6):
        bound, spent, action, profit, outlay = price * left, 0.0, -1, 0.0, 0.0
        for slot in offers[:count]:
            if slot // SLOTS != action:
                action, profit, outlay = slot // SLOTS, 0.0, 0.0
            own = total[slot] - price * cost[slot]
            if own > profit:
                bound, spent = bound + own - profit, spent + cost[slot] - outlay
                profit, outlay = own, cost[slot]
        if bound < need:
            return -1
        if spent > left:
            cheap = price
        else:
            dear = price
        price = 2 * price if dear == np.inf else (cheap + dear) / 2
    chosen, top = -1, -np.inf
    for slot in offers[:count]:
        merit = total[slot] / (cost[slot] + BIAS * left)
        if merit > top:
            chosen, top = slot, merit
    return chosen


@compiled
def search_leaves(
    forest: Forest, leaves: Leaves, case: RowInput, goal: Goal, banned: Array, stack: Stack,
    state: tuple[float, int, int], budget: int,
) -> tuple[float, int, int, int]:  # fmt: skip
    """Works on the stack until it is empty, or the budget is spent, or an array is full.

    No point may change all the levers of a `banned` way. The `state` is the radius, the number
    of boxes and the number of draws. Returns those, and the work done.
    """
    value, table, is_category = forest.value, leaves.table, case.is_category
    (boxes, places, pool, best, draws), (radius, count, n_draws) = stack, state
    n_actions, n_leaves, work = len(best), len(table), 0
    shape = (n_actions, SLOTS)
    steps, last_tree = np.empty(shape, np.int64), np.empty(shape, np.int64)
    gains = Gains(np.empty(shape), np.empty(shape), steps, np.empty(shape), last_tree)
    point, paid = np.empty(n_actions, np.int64), np.empty(n_actions)
    scores, weights = np.empty(len(forest.offset)), np.empty(len(forest.offset))
    held, dearest = np.empty(len(forest.roots), np.int64), np.empty(n_leaves, np.int64)
    offers = np.empty(n_actions * SLOTS, np.int64)
    n_conditions = len(goal.offsets) + (goal.log_odds > -np.inf)
    while count:
        top = count - 1
        box, start, stop, place = boxes[top], places[top, 0], places[top, 1], places[top, 2]
        is_full = count == DEEPEST or n_draws == len(draws) or place + n_leaves > len(pool)
        if work >= budget or is_full:
            break
        count, cost = top, _locate(case, box, banned, point, paid)
        if cost >= radius:
            continue
        work += stop - start + 4 * n_actions
        # Sums of costs round differently in another order, so a hair is added.
        left = radius - cost + 1e-12 * radius
        n_live = _sift(
            leaves, is_category, box, paid, left, pool[start:stop], pool[place:], dearest
        )
        live = pool[place : place + n_live]
        for score in range(len(scores)):
            scores[score] = forest.offset[score]
        for index in range(n_live):
            if dearest[index] < 0:
                node = held[table[live[index], 0]] = table[live[index], 1]
                for score in range(len(scores)):
                    scores[score] += value[node, score]

        worst = np.inf
        for index in range(n_conditions):
            worst = min(worst, _condition(goal, index, scores, weights))
        if worst >= -goal.tolerance:
            is_draw = worst <= goal.tolerance
            if place != start:  # or it is the row itself, or was noted before its box was cut
                noted = draws[n_draws] if is_draw else best
                for action in range(n_actions):
                    noted[action] = point[action]
                n_draws += is_draw
            if not is_draw:
                radius = cost * (1 - 1e-11)
                continue

        # Any condition that fails must gain. In a draw, it may be any that is close.
        slot = -1
        for index in range(n_conditions):
            margin = _condition(goal, index, scores, weights)
            if margin > goal.tolerance or (margin > worst and worst < -goal.tolerance):
                continue
            need = -margin - goal.tolerance
            most = _credit(
                value, leaves, is_category, box, paid, left, live, dearest, held, weights, gains
            )
            slot = _choose(gains, left, need, offers) if most >= need else -1
            if slot >= 0 or need > 0:
                break
        if slot < 0:
            continue

        # The box stays, without the step. Its part from that step on is searched first.
        action, step, moved = slot // SLOTS, steps[slot // SLOTS, slot % SLOTS], boxes[count + 1]
        for index in range(n_actions):
            moved[index, 0], moved[index, 1] = box[index, 0], box[index, 1]
        if is_category[action]:
            moved[action, 0], box[action, 0] = step, box[action, 0] & ~step
        elif step > 0:
            moved[action, 0], box[action, 1] = step, step - 1
        else:
            moved[action, 1], box[action, 0] = step, step + 1
        for level in (count, count + 1):
            places[level, 0], places[level, 1] = place, place + n_live
        places[count, 2], places[count + 1, 2] = place, place + n_live
        count += 2
    return radius, count, n_draws, work
