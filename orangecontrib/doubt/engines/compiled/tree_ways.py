"""Branch and bound with a Lagrangian bound, for the cheapest point at which a forest meets a goal.

`recourse/trees.py` calls `leaves_within` and then `search_leaves`, for one row and radius of cost.
A point has a signed step for each action, where 0 keeps the row's own value. An (actions, 2) box is
a set of points: a number has its lowest and highest step, and a category has a set of bits and a 0.
Bit 0 is the row's own value, and bit p + 1 is position p. A leaf's conditions have the same form.
"""

from typing import NamedTuple

import numpy as np

from ...core.recourse.engine_context import Goal
from ...core.util.arrays import Array
from ..common.neutral_tree import Forest
from . import compiled
from .trees import NOWHERE

#: For the bound, a number's extra cost is put into this many bins, in each direction.
BINS = 16
#: An action has this many slots for gains: one for each such bin, or for each bit of a category.
SLOTS = 64
#: A branch is chosen by its gain for its cost, to which this share of the spare cost is added.
BIAS = 0.5
#: The most levels of a tree or boxes on the stack, and the most ties that are kept.
MAX_DEPTH, MAX_TIES = 400, 2000
#: The most leaves and conditions that one search holds.
MAX_CELLS = 4_000_000


class Splits(NamedTuple):
    """The test at each node of the forest, as a test on an action."""

    #: The action that changes the node's column; -1 if none does.
    action: Array
    #: For a number, the last position on the low side. For a category, the bits that go left.
    cut: Array
    #: Whether a number's low positions go to the left child.
    low_goes_left: Array

    @classmethod
    def blank(cls, count: int) -> "Splits":
        """Return splits for `count` nodes, none of which belongs to an action yet."""
        return cls(np.full(count, -1, np.int32), np.zeros(count, np.int64), np.ones(count, bool))


class RowInput(NamedTuple):
    """One row: its input to the model, and its slice of the `ActionSet`."""

    inputs: Array
    #: These are (2, actions), down and up: where the first step lands, and the number of steps.
    first_position: Array
    max_steps: Array
    #: The (3, 2, actions) stack of the action set's `first_cost`, `base_cost` and `last_cost`.
    prices: Array
    step_cost: Array
    is_category: Array


class Leaves(NamedTuple):
    """The leaves that a row can reach, tree by tree, with the conditions for reaching each."""

    #: A (leaves, 4) array of the tree, the node, and where its conditions start and stop.
    table: Array
    #: A (conditions, 3) array of an action and its two entries of a box.
    conditions: Array
    #: The least cost of meeting each condition.
    costs: Array
    #: This is False if the leaves were too many or too deep to list.
    is_complete: bool


class Stack(NamedTuple):
    """The state of a depth-first search, kept in arrays so that the search can be paused."""

    #: The (boxes, actions, 2) boxes that wait.
    boxes: Array
    #: A (boxes, 3) array of indices into the `pool`: where a box's candidate leaves start and stop,
    #: and where it will write those that it can reach.
    spans: Array
    #: The lists of leaves of all the boxes, as rows of `Leaves.table`.
    pool: Array
    #: The cheapest point so far that surely meets the goal; all zeros if there is none.
    best: Array
    #: The points that were too close to the goal's boundary to call without the model.
    ties: Array

    @classmethod
    def start(cls, case: RowInput, n_leaves: int) -> "Stack":
        """Return a stack with one box, which holds all the row's points and all the leaves."""
        box = whole_box(case)
        boxes = np.empty((MAX_DEPTH, *box.shape), np.int64)
        spans, pool = np.empty((MAX_DEPTH, 3), np.int64), np.empty(8 * n_leaves, np.int64)
        boxes[0], spans[0], pool[:n_leaves] = box, (0, n_leaves, 0), np.arange(n_leaves)
        best, ties = np.zeros(len(box), np.int64), np.empty((MAX_TIES, len(box)), np.int64)
        return cls(boxes, spans, pool, best, ties)


class Gains(NamedTuple):
    """What the trees may gain if an action moves as far as a slot. All are (actions, slots)."""

    total: Array
    #: The least extra cost of getting there, infinite for an unused slot, and its step or bit.
    cost: Array
    step: Array
    #: What the last tree to add to the total has put in, and which tree that was.
    last_gain: Array
    last_tree: Array


@compiled
def whole_box(case: RowInput) -> Array:
    """Return the (actions, 2) box that holds every point which the row may move to."""
    box = np.zeros((len(case.step_cost), 2), np.int64)
    for action in range(len(box)):
        down, up = case.max_steps[0, action], case.max_steps[1, action]
        box[action, 0], box[action, 1] = -down, up
        if case.is_category[action]:
            before = ((1 << down) - 1) << 1
            after = ((1 << up) - 1) << (case.first_position[1, action] + 1)
            box[action, 0], box[action, 1] = 1 | before | after, 0
    return box


@compiled
def _cost_of(prices: Array, step_cost: Array, action: int, step: int) -> float:
    """Return the cost of moving an action by a signed step, as `ActionSet.step_costs` does."""
    side = int(step > 0)
    cost = prices[1, side, action] + abs(step) * step_cost[action]
    return min(max(cost, prices[0, side, action]), prices[2, side, action]) if step else 0.0


@compiled
def _doubled(array: Array) -> Array:
    """Return the array at twice its length, to make space for more entries."""
    return np.concatenate((array, array))


@compiled
def leaves_within(forest: Forest, splits: Splits, case: RowInput, radius: float) -> Leaves:
    """Return the leaves that the row can reach for less than `radius`, with their conditions.

    Each tree is walked depth first. Both branches are followed where a free action decides.
    """
    roots, nodes = forest.roots, forest.nodes
    inputs, first_position, max_steps, prices, step_cost, is_category = case
    whole = whole_box(case)
    table, conditions = np.empty((1024, 4), np.int64), np.empty((4096, 3), np.int64)
    costs, n_leaves, n_conditions = np.empty(4096), 0, 0
    # A waiting branch has its node, its depth and the condition that leads to it. Its costs are
    # those of its whole path, and of that condition.
    size = MAX_DEPTH + 2
    waiting, waiting_costs = np.empty((size, 5), np.int64), np.empty((size, 2))
    path, path_costs = np.empty((size, 3), np.int64), np.empty(size)
    last_leaf = np.full(len(whole), -1)
    for tree in range(len(roots)):
        waiting[0, 0], waiting[0, 1], waiting_costs[0, 0], count = roots[tree], 0, 0, 1
        while count:
            count -= 1
            index, depth, spent = waiting[count, 0], waiting[count, 1], waiting_costs[count, 0]
            for k in range(3):
                path[depth, k] = waiting[count, 2 + k]
            path_costs[depth] = waiting_costs[count, 1]
            # Follow the row's own values down to a leaf, or to a node that a free action decides.
            while nodes[index].column != NOWHERE:
                node, action = nodes[index], splits.action[index]
                if action >= 0 and max_steps[0, action] + max_steps[1, action] > 0:
                    break
                x, edge = inputs[node.column], node.threshold
                child = node.left if x <= edge else node.right if x > edge else node.missing
                index = np.int64(child)
            if depth >= MAX_DEPTH or n_leaves + n_conditions > MAX_CELLS:
                return Leaves(table[:0], conditions, costs, False)

            if nodes[index].column == NOWHERE:
                if n_leaves == len(table):
                    table = _doubled(table)
                if n_conditions + depth > len(costs):
                    conditions, costs = _doubled(conditions), _doubled(costs)
                table[n_leaves, 0], table[n_leaves, 1] = tree, index
                table[n_leaves, 2] = n_conditions
                # An action's deepest condition implies its earlier ones, so only that is kept.
                for level in range(depth, 0, -1):
                    if last_leaf[path[level, 0]] != n_leaves:
                        last_leaf[path[level, 0]] = n_leaves
                        for k in range(3):
                            conditions[n_conditions, k] = path[level, k]
                        costs[n_conditions] = path_costs[level]
                        n_conditions += 1
                table[n_leaves, 3] = n_conditions
                n_leaves += 1
                continue

            # Narrow the path's condition on this action for each child, and push those in reach.
            node, action, cut = nodes[index], splits.action[index], splits.cut[index]
            low, high, paid = whole[action, 0], whole[action, 1], 0.0
            for level in range(depth, 0, -1):
                if path[level, 0] == action:
                    low, high, paid = path[level, 1], path[level, 2], path_costs[level]
                    break
            x, low_goes_left = inputs[node.column], splits.low_goes_left[index]
            row_goes_left = x <= node.threshold or (x != x and node.missing == node.left)
            for goes_left in (True, False):
                if is_category[action]:
                    bits = (cut if goes_left else ~cut & ~1) | (goes_left == row_goes_left)
                    first, last = low & bits, 0
                    is_empty, cost = first == 0, 1.0 - (first & 1)
                else:
                    if row_goes_left == low_goes_left:
                        last_low_step = max(cut - first_position[1, action] + 1, 0)
                    else:
                        last_low_step = min(cut - first_position[0, action] - 1, -1)
                    first, last = max(low, last_low_step + 1), high
                    if goes_left == low_goes_left:
                        first, last = low, min(high, last_low_step)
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
def _cheapest_point(case: RowInput, box: Array, banned: Array, point: Array, paid: Array) -> float:
    """Write the box's cheapest point to `point` and its costs to `paid`, and return their sum.

    `banned` is a (ways, actions) mask of earlier ways. The cost is infinite if the point uses all
    the actions of one. If it uses all but one, that action is fixed in the box, in place.
    """
    cost = 0.0
    for action in range(len(box)):
        low, high = box[action, 0], box[action, 1]
        if not case.is_category[action]:
            step = min(max(0, low), high)
        elif low & 1:
            step = 0
        else:  # A category that has moved has a single bit.
            position = 0
            while low >> (position + 2):
                position += 1
            below, above = case.first_position[0, action], case.first_position[1, action]
            step = position - above + 1 if position >= above else position - below - 1
        point[action] = step
        paid[action] = _cost_of(case.prices, case.step_cost, action, step)
        cost += paid[action]
    for way in range(len(banned)):
        n_unused, unused = 0, 0
        for action in range(len(box)):
            if banned[way, action] and point[action] == 0:
                n_unused, unused = n_unused + 1, action
        if n_unused == 0:
            return np.inf
        if n_unused == 1:  # A category keeps only bit 0, and a number only step 0.
            box[unused, 0], box[unused, 1] = case.is_category[unused], 0
    return cost


@compiled
def _filter_leaves(
    leaves: Leaves, is_category: Array, box: Array, paid: Array, spare: float, live: Array,
    kept: Array, dearest: Array,
) -> int:  # fmt: skip
    """Write to `kept` the `live` leaves that the box reaches for less than `spare` extra cost.

    Return their number. `paid` has each action's cost at the box's cheapest point. `dearest` gets
    the dearest condition that each kept leaf still needs, or -1 if that point lies in the leaf.
    """
    table, conditions, costs, _ = leaves
    count = 0
    for leaf in live:
        total, max_extra, max_index = 0.0, -1.0, -1
        for index in range(table[leaf, 2], table[leaf, 3]):
            action, low, high = conditions[index, 0], conditions[index, 1], conditions[index, 2]
            first, last = box[action, 0], box[action, 1]
            if is_category[action]:
                is_disjoint, must_move = (low & first) == 0, (first & 1) > (low & 1)
            else:
                step = min(max(0, first), last)
                is_disjoint, must_move = low > last or high < first, low > step or high < step
            if must_move:
                extra = 1.0 if is_category[action] else costs[index] - paid[action]
                total += extra
                if extra > max_extra:
                    max_extra, max_index = extra, index
            if is_disjoint or total >= spare:
                total = np.inf
                break
        if total < spare:
            kept[count], dearest[count] = leaf, max_index
            count += 1
    return count


@compiled
def _margin(goal: Goal, index: int, scores: Array, weights: Array) -> float:
    """Return the margin of the goal's constraint `index` at the scores, and write its `weights`.

    The index after the linear constraints stands for the least log-odds under softmax. Its weights
    are its gradient at these scores, which bounds its gain from above because it is concave.
    """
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
def _credit_gains(
    value: Array, leaves: Leaves, is_category: Array, box: Array, paid: Array, spare: float,
    live: Array, dearest: Array, current: Array, weights: Array, gains: Gains,
) -> float:  # fmt: skip
    """Fill `gains`, by crediting each `live` leaf's gain to the `dearest` change that it needs.

    A leaf gains the weighted difference of its `value` from that of its tree's `current` leaf. A
    slot takes only the best gain of each tree. Return the sum of every tree's best gain. Both are
    upper bounds on what the box can gain for the `spare` cost, beyond what is `paid`.
    """
    table, conditions, costs, _ = leaves
    total, min_cost, steps, last_gain, last_tree = gains
    for action in range(len(total)):
        for slot in range(SLOTS):
            total[action, slot], min_cost[action, slot], last_tree[action, slot] = 0, np.inf, -1
    summed, best, best_tree = 0.0, 0.0, -1
    for i in range(len(live)):
        tree, node, index = table[live[i], 0], table[live[i], 1], dearest[i]
        gain = 0.0
        for score in range(len(weights)):
            gain += weights[score] * (value[node, score] - value[current[tree], score])
        if gain <= 0:
            continue
        if tree != best_tree:
            best, best_tree = 0.0, tree
        summed, best = summed + max(gain - best, 0), max(best, gain)
        action, low, high = conditions[index, 0], conditions[index, 1], conditions[index, 2]
        if is_category[action]:
            bits, slot = low & box[action, 0], 1
        else:  # The gain counts in the bin of its cost, and in all dearer bins of that direction.
            extra, rises = max(costs[index] - paid[action], 0), low > 0
            slot = rises * BINS + min(int(extra / spare * BINS), BINS - 1)
            bits = (1 << ((rises + 1) * BINS)) - 1
            if extra < min_cost[action, slot]:
                min_cost[action, slot], steps[action, slot] = extra, low if rises else high
        while bits >> slot:
            if (bits >> slot) & 1:
                before = last_gain[action, slot] if last_tree[action, slot] == tree else 0.0
                if gain > before:
                    total[action, slot] += gain - before
                    last_gain[action, slot], last_tree[action, slot] = gain, tree
                if is_category[action]:
                    min_cost[action, slot], steps[action, slot] = 1, 1 << slot
            slot += 1
    return summed


@compiled
def _choose_branch(gains: Gains, spare: float, need: float, used: Array) -> int:
    """Return the flat index of the slot to branch on; -1 if `spare` cost cannot gain the `need`.

    Choosing one slot for each action is a multiple-choice knapsack. Its Lagrangian bound is, for
    any price of cost, `price * spare` plus each action's best `gain - price * cost`. A few rounds
    of bisection on the price make that bound low. `used` is scratch space for the slots' indices.
    """
    total, cost, count = gains.total.ravel(), gains.cost.ravel(), 0
    for slot in range(len(cost)):
        if cost[slot] < np.inf:
            used[count] = slot
            count += 1
    price, low_price, high_price = max(need, 1e-300) / spare, 0.0, np.inf
    for _ in range(6):
        bound, spent, action, best_profit, best_cost = price * spare, 0.0, -1, 0.0, 0.0
        for slot in used[:count]:
            if slot // SLOTS != action:
                action, best_profit, best_cost = slot // SLOTS, 0.0, 0.0
            profit = total[slot] - price * cost[slot]
            if profit > best_profit:
                bound, spent = bound + profit - best_profit, spent + cost[slot] - best_cost
                best_profit, best_cost = profit, cost[slot]
        if bound < need:
            return -1
        if spent > spare:
            low_price = price
        else:
            high_price = price
        price = 2 * price if high_price == np.inf else (low_price + high_price) / 2
    chosen, best_merit = -1, -np.inf
    for slot in used[:count]:
        merit = total[slot] / (cost[slot] + BIAS * spare)
        if merit > best_merit:
            chosen, best_merit = slot, merit
    return chosen


@compiled
def search_leaves(
    forest: Forest, leaves: Leaves, case: RowInput, goal: Goal, banned: Array, stack: Stack,
    state: tuple[float, int, int], budget: int,
) -> tuple[float, int, int, int]:  # fmt: skip
    """Run branch and bound until the stack is empty, the budget is spent, or an array is full.

    Each box's cheapest point is scored. If it meets the goal, it becomes `stack.best` and the
    radius shrinks to its cost. Otherwise the box is pruned by its bound, or split in two. No point
    may use all the actions of a `banned` way. `state` is the radius, the number of boxes and the
    number of ties. Return their new values, and the work done.
    """
    value, table, is_category = forest.value, leaves.table, case.is_category
    boxes, spans, pool, best, ties = stack
    radius, count, n_ties = state
    n_actions, n_leaves, work = len(best), len(table), 0
    shape = (n_actions, SLOTS)
    steps, last_tree = np.empty(shape, np.int64), np.empty(shape, np.int64)
    gains = Gains(np.empty(shape), np.empty(shape), steps, np.empty(shape), last_tree)
    point, paid = np.empty(n_actions, np.int64), np.empty(n_actions)
    scores, weights = np.empty(len(forest.offset)), np.empty(len(forest.offset))
    current, dearest = np.empty(len(forest.roots), np.int64), np.empty(n_leaves, np.int64)
    scratch = np.empty(n_actions * SLOTS, np.int64)
    n_constraints = len(goal.offsets) + (goal.log_odds > -np.inf)
    while count:
        top = count - 1
        box, start, stop, out = boxes[top], spans[top, 0], spans[top, 1], spans[top, 2]
        is_full = count == MAX_DEPTH or n_ties == len(ties) or out + n_leaves > len(pool)
        if work >= budget or is_full:
            break
        count, cost = top, _cheapest_point(case, box, banned, point, paid)
        if cost >= radius:
            continue
        work += stop - start + 4 * n_actions
        # Sums of costs round differently in another order, so a little is added.
        spare = radius - cost + 1e-12 * radius
        live, kept = pool[start:stop], pool[out:]
        n_live = _filter_leaves(leaves, is_category, box, paid, spare, live, kept, dearest)
        live = kept[:n_live]
        # The point lies in the one leaf of each tree that needs no further change.
        for score in range(len(scores)):
            scores[score] = forest.offset[score]
        for index in range(n_live):
            if dearest[index] < 0:
                node = current[table[live[index], 0]] = table[live[index], 1]
                for score in range(len(scores)):
                    scores[score] += value[node, score]

        worst = np.inf
        for index in range(n_constraints):
            worst = min(worst, _margin(goal, index, scores, weights))
        if worst >= -goal.tolerance:
            is_tie = worst <= goal.tolerance
            # If these are equal, the point is the row itself, or was noted before a split.
            if out != start:
                noted = ties[n_ties] if is_tie else best
                for action in range(n_actions):
                    noted[action] = point[action]
                n_ties += is_tie
            if not is_tie:
                radius = cost * (1 - 1e-11)
                continue

        # Bound the gain of the most violated constraint or, in a tie, of any that is close.
        slot = -1
        for index in range(n_constraints):
            margin = _margin(goal, index, scores, weights)
            if margin > goal.tolerance or (margin > worst and worst < -goal.tolerance):
                continue
            need = -margin - goal.tolerance
            max_gain = _credit_gains(
                value, leaves, is_category, box, paid, spare, live, dearest, current, weights, gains
            )
            slot = _choose_branch(gains, spare, need, scratch) if max_gain >= need else -1
            if slot >= 0 or need > 0:
                break
        if slot < 0:
            continue

        # Split the box at the slot's step. The half that takes the step is searched first.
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
            spans[level, 0], spans[level, 1] = out, out + n_live
        spans[count, 2], spans[count + 1, 2] = out, out + n_live
        count += 2
    return radius, count, n_ties, work
