"""A minimum-cost knapsack, solved by best-first branch and bound on its linear relaxation.

`additive.py` supplies the items: changes of one action each, whose gains in the scores add up. The
goal is one or more constraints on those scores, and an action may use only one of its items. A node
of the search limits the amounts of some items, and its relaxation allows fractions of them. The
node with the lowest relaxed cost is always expanded next, so ways come out cheapest first.

An action is one feature that may change, and a step is a position on its grid of values. A way is a
set of changes that reaches the goal. Work is counted in greedy fills of the knapsack.
"""

import heapq
import itertools
import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

import numpy as np
from scipy.optimize import linprog

from ...core.recourse.engine_context import Goal
from ...core.recourse.solver import Solution
from ...core.util.arrays import Array

#: A linear programme, or a call to the model, counts as this many greedy fills of the knapsack.
PROGRAMME_WORK = 100

#: A node maps the indices of some items to their lowest and highest amounts. The others are free.
Node = dict[int, tuple[int, int]]
#: A relaxed solution maps the index of each item that is used to the cost spent on it.
Spending = dict[int, float]


class Item(NamedTuple):
    """One change of an action. An amount of it moves the action by that many times `step`."""

    action: int
    step: int
    max_amount: int
    #: The costs of an amount of 1, and of the maximum amount.
    first_cost: float
    last_cost: float
    #: An amount between those costs `base_cost`, plus that many times `unit_cost`.
    base_cost: float = 0
    unit_cost: float = 0
    #: Whether a fraction of it is a possible change too, which rounding up then stands in for.
    is_continuous: bool = False

    def cost(self, amount: int) -> float:
        """Return the cost of a whole amount of the item."""
        if amount <= 1:
            return amount * self.first_cost
        if amount == self.max_amount:
            return self.last_cost
        return self.base_cost + amount * self.unit_cost

    def amount(self, cost: float, low: int, high: int) -> float:
        """Return the amount that a cost buys, within the limits and exactly whole at them."""
        if cost <= self.cost(low):
            return low
        if cost >= self.cost(high):
            return high
        if cost <= self.first_cost:
            return cost / self.first_cost
        return min(max((cost - self.base_cost) / self.unit_cost, low), high)


class _Constraint(NamedTuple):
    """One linear constraint of the goal: the spending times the `rates` must reach the `need`."""

    need: float
    #: Each item's gain for a cost of 1.
    rates: list[float]
    #: The indices of the items that gain, with the highest rate first.
    order: list[int]

    def gain(self, spending: Spending) -> float:
        """Return what a spending contributes towards the need."""
        return sum(self.rates[index] * cost for index, cost in spending.items())


class _Unsolved(Exception):
    """A linear programme ended without an answer."""


class Knapsack:
    """The search for one row. It returns points, which have a signed step for each action."""

    def __init__(
        self,
        items: Sequence[Item],
        rates: Array,
        start: Array,
        goal: Goal,
        n_actions: int,
        ask_model: Callable[[Array], bool],
    ) -> None:
        """Set up the problem of moving the scores from `start` into the goal.

        `rates` are the (items, scores) gains for a cost of 1. `ask_model` decides a point that is
        too close to the goal's boundary for the scores to tell.
        """
        self._items, self._rates, self._start, self._goal = items, rates, start, goal
        self._n_actions, self._ask_model, self._work = n_actions, ask_model, 0
        #: The least relaxed cost of the nodes in which a fraction of an item might have sufficed.
        self._off_grid_cost = math.inf
        self._items_of: dict[int, list[int]] = {}
        for index, item in enumerate(items):
            self._items_of.setdefault(item.action, []).append(index)
        self._constraints = list(map(self._constraint, goal.weights, goal.offsets))

    def _constraint(self, weights: Array, offset: float) -> _Constraint:
        """Return the constraint `weights @ scores + offset >= -tolerance`, in terms of items."""
        rates = self._rates @ weights
        order = np.argsort(-rates, kind="stable")[: np.count_nonzero(rates > 0)]
        need = float(-(weights @ self._start + offset) - self._goal.tolerance)
        return _Constraint(need, rates.tolist(), order.tolist())

    def solve(self, count: int, budget: float, tick: Callable[[], object]) -> Solution:
        """Return up to `count` cheapest ways, within a budget of work. `tick` may cancel."""
        ways: list[Array] = []
        used: list[set[int]] = []
        queue: list[tuple[float, int, Node, Spending]] = []
        children: Iterable[Node] = [{}] if self._may_suffice() else []
        order, finished = itertools.count(), False
        with suppress(_Unsolved):
            for n_expanded in itertools.count():
                for node in children:
                    if (spending := self._relax(node)) is not None:
                        heapq.heappush(queue, (sum(spending.values()), next(order), node, spending))
                if not queue or self._work > budget:
                    finished = not queue
                    break
                if n_expanded % 64 == 63:
                    tick()
                *_, node, spending = heapq.heappop(queue)
                point, children = self._expand(node, spending, used)
                if point is not None:
                    ways.append(point)
                    used.append(set(np.flatnonzero(point).tolist()))
                    if finished := len(ways) == count:
                        break
                    children = self._without(node, used[-1])
        # Ways come out cheapest first, so the first is proven even if the search did not finish.
        return Solution(ways, bool(ways) or finished, finished, self._off_grid_cost)

    def _may_suffice(self) -> bool:
        """Return whether each constraint could be met, if every action took its best item for it.

        The relaxation may use several items of one action, so it is slow to find that out.
        """
        max_costs = [item.cost(item.max_amount) for item in self._items]
        for need, rates, _ in self._constraints:
            gains = np.multiply(rates, max_costs).tolist()
            if sum(max(0, *(gains[i] for i in group)) for group in self._items_of.values()) < need:
                return False
        return True

    def _limits(self, node: Node, index: int) -> tuple[int, int]:
        """Return the lowest and the highest amount of an item that a node allows."""
        return node.get(index) or (0, self._items[index].max_amount)

    def _relax(self, node: Node) -> Spending | None:
        """Return the node's cheapest spending with fractions allowed; None if it is infeasible.

        Each constraint is first met alone. If the dearest of those solutions meets the others too,
        it is optimal, and no linear programme is needed.
        """
        minimum = {index: self._items[index].cost(low) for index, (low, _) in node.items() if low}
        fills = []
        for constraint in self._constraints:
            if (fill := self._fill(node, minimum, constraint)) is None:
                return None
            fills.append(fill)
        dearest = max(fills, key=lambda fill: sum(fill.values()))
        for constraint, fill in zip(self._constraints, fills, strict=True):
            if fill is not dearest and constraint.gain(dearest) < constraint.need:
                return self._linear_programme(node)
        return dearest

    def _fill(self, node: Node, minimum: Spending, constraint: _Constraint) -> Spending | None:
        """Return the cheapest spending, from `minimum` up, that meets one constraint, or None.

        This is the fractional knapsack, in which it is optimal to take the best rates first.
        """
        self._work += 1
        spending, need = dict(minimum), constraint.need - constraint.gain(minimum)
        for index in constraint.order:
            if need <= 0:
                break
            rate, spent = constraint.rates[index], minimum.get(index, 0)
            max_cost = self._items[index].cost(self._limits(node, index)[1])
            if need < (max_cost - spent) * rate:
                spending[index] = spent + need / rate
                return spending
            if max_cost:
                spending[index] = max_cost
                need -= (max_cost - spent) * rate
        return spending if need <= 0 else None

    def _linear_programme(self, node: Node) -> Spending | None:
        """Return the node's cheapest fractional spending that meets all constraints, or None."""
        self._work += PROGRAMME_WORK
        needs = np.array([constraint.need for constraint in self._constraints])
        rates = np.array([constraint.rates for constraint in self._constraints])
        ends = [list(map(item.cost, self._limits(node, i))) for i, item in enumerate(self._items)]
        # The solver's tolerances are absolute, so each constraint is scaled to a top rate of 1.
        scale = np.abs(rates).max(axis=1, initial=1e-300)
        result = linprog(np.ones(len(ends)), -rates / scale[:, None], -needs / scale, bounds=ends)
        if result.status == 2:  # It is infeasible.
            return None
        if not result.success:
            raise _Unsolved
        costs = np.clip(result.x, *np.transpose(ends)).tolist()
        return {index: cost for index, cost in enumerate(costs) if cost > 0}

    def _expand(
        self, node: Node, spending: Spending, used: list[set[int]]
    ) -> tuple[Array | None, Iterable[Node]]:
        """Return (way, []) if the node's relaxed spending rounds up to one, else (None, children).

        `used` has the actions of each earlier way. A new way may not use all of any such set.
        """
        items = self._items
        actions = [items[index].action for index in spending]
        for earlier in used:
            if earlier.issubset(actions):
                return None, self._without(node, earlier)
        for index, action in zip(spending, actions, strict=True):
            if actions.count(action) > 1:  # An action can take only one value.
                return None, self._split(node, index, 0)
        amounts = {i: items[i].amount(cost, *self._limits(node, i)) for i, cost in spending.items()}
        fractional = [index for index, amount in amounts.items() if amount % 1]
        for index in fractional:
            if not items[index].is_continuous:
                return None, self._split(node, index, int(amounts[index]))
        whole = {index: math.ceil(amount) for index, amount in amounts.items()}
        trials = [whole]
        # If rounding up lands on the goal's very boundary, one more small step clears it.
        if can_grow := [i for i in fractional if whole[i] < self._limits(node, i)[1]]:
            trials.append(whole | {can_grow[0]: whole[can_grow[0]] + 1})
        for trial in trials:
            if (point := self._point_if_reached(trial)) is not None:
                return point, []
        scores = self._scores(spending)
        if self._goal.log_odds > -np.inf and self._margin(scores) < -self._goal.tolerance - 1e-6:
            # The non-linear constraint is violated: add a cutting plane, and relax the node again.
            self._constraints.append(self._constraint(*self._goal.tangent(scores)))
            return None, [node]
        # The children hold only whole amounts, but a fraction of a continuous item might have done.
        if any(item.is_continuous and self._limits(node, i)[1] for i, item in enumerate(items)):
            self._off_grid_cost = min(self._off_grid_cost, sum(spending.values()))
        if fractional:
            return None, self._split(node, fractional[0], int(amounts[fractional[0]]))
        return None, self._all_but(node, whole)

    def _scores(self, spending: Spending) -> Array:
        """Return the model's scores after a spending."""
        return self._start + np.array(list(spending.values())) @ self._rates[list(spending)]

    def _margin(self, scores: Array) -> float:
        """Return how far one point's scores are inside the goal; negative if they are outside."""
        return float(self._goal.margin(scores[:, None])[0])

    def _point_if_reached(self, amounts: dict[int, int]) -> Array | None:
        """Return the point for these whole amounts of items, or None if it misses the goal."""
        point, items = np.zeros(self._n_actions, np.int64), self._items
        for index, amount in amounts.items():
            point[items[index].action] = amount * items[index].step
        margin = self._margin(self._scores({i: items[i].cost(n) for i, n in amounts.items()}))
        if abs(margin) > self._goal.tolerance:
            return point if margin > 0 else None
        self._work += PROGRAMME_WORK
        return point if self._ask_model(point) else None

    def _restrict(self, node: Node, index: int, low: int, high: int) -> Iterator[Node]:
        """Yield the node with an item's amount kept from `low` to `high`, unless that is empty.

        If the item must then be used, the other items of its action are ruled out.
        """
        old_low, old_high = self._limits(node, index)
        low, high = max(low, old_low), min(high, old_high)
        if low <= high:
            others = self._items_of[self._items[index].action] if low else ()
            yield node | dict.fromkeys(others, (0, 0)) | {index: (low, high)}

    def _split(self, node: Node, index: int, amount: int) -> Iterator[Node]:
        """Yield the node's two branches: with up to `amount` of an item, and with more."""
        yield from self._restrict(node, index, 0, amount)
        yield from self._restrict(node, index, amount + 1, self._items[index].max_amount)

    def _without(self, node: Node, actions: set[int]) -> Iterator[Node]:
        """Yield, for each of the actions that the node can do without, the node without it."""
        for action in sorted(actions):
            indices = self._items_of[action]
            if not any(self._limits(node, index)[0] for index in indices):
                yield node | dict.fromkeys(indices, (0, 0))

    def _all_but(self, node: Node, amounts: dict[int, int]) -> Iterator[Node]:
        """Yield nodes that cover all of this one except the `amounts`, which missed the goal."""
        for index, amount in amounts.items():
            yield from self._restrict(node, index, 0, amount - 1)
            yield from self._restrict(node, index, amount + 1, self._items[index].max_amount)
            # Later nodes keep this item at its amount, so that none of them overlap.
            node = next(self._restrict(node, index, amount, amount))
        for index, item in enumerate(self._items):
            if index not in amounts:
                yield from self._restrict(node, index, 1, item.max_amount)
