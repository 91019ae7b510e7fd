"""Branch and bound for the cheapest amounts of items whose gains add up to a goal.

A part of the problem is relaxed by letting items come in any fraction. The part whose relaxed
cost is lowest is always cut next, so ways come out cheapest first.
"""

import heapq
import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from scipy.optimize import linprog

from ...core.recourse.engine_context import Goal
from ...core.recourse.solver import Solution
from ...core.util.arrays import Array

#: A linear programme takes about as long as this many greedy fills.
PROGRAMME_WORK = 100

#: The least and the most of some items. The others are free.
Part = dict[int, tuple[int, int]]
#: What is spent on each item that is used.
Spending = dict[int, float]


class Item(NamedTuple):
    """One way to move a lever. An amount of it is that many times its `step`."""

    action: int
    step: int
    most: int
    #: The costs of an amount of 1, and of the most.
    first_cost: float
    last_cost: float
    #: An amount between those costs `base_cost`, plus that many times `further_cost`.
    base_cost: float
    further_cost: float
    #: Whether a fraction of it is a possible change too, which rounding up then stands in for.
    is_continuous: bool

    def cost(self, amount: int) -> float:
        if amount <= 1:
            return amount * self.first_cost
        return (
            self.last_cost if amount == self.most else self.base_cost + amount * self.further_cost
        )

    def amount(self, cost: float) -> float:
        if cost <= self.first_cost:
            return cost / self.first_cost
        return (cost - self.base_cost) / self.further_cost


class _Unsolved(Exception):
    """A linear programme ended without an answer."""


class Knapsack:
    def __init__(
        self,
        items: Sequence[Item],
        rates: Array,
        start: Array,
        goal: Goal,
        n_actions: int,
        ask: Callable[[Array], bool],
    ) -> None:
        """`rates` are (items, scores) gains for a cost of 1. `ask` settles a draw."""
        self._items, self._rates, self._start, self._goal = items, rates, start, goal
        self._n_actions, self._ask, self._work = n_actions, ask, 0
        #: The least relaxed cost of the parts that were cut between two amounts of a fine item.
        self._unseen_cost = math.inf
        self._free = [(0, item.most) for item in items]
        self._of_action: dict[int, list[int]] = {}
        for index, item in enumerate(items):
            self._of_action.setdefault(item.action, []).append(index)
        #: For each condition: the gain that it needs, the items' rates, and the best items first.
        self._conditions: list[tuple[float, list[float], list[int]]] = []
        for weights, offset in zip(goal.weights, goal.offsets, strict=True):
            self._add_condition(weights, offset)

    def _add_condition(self, weights: Array, offset: float) -> None:
        rates = self._rates @ weights
        best = np.argsort(-rates, kind="stable")[: np.count_nonzero(rates > 0)]
        need = float(-(weights @ self._start + offset) - self._goal.tolerance)
        self._conditions.append((need, rates.tolist(), best.tolist()))

    def solve(self, count: int, budget: float, tick: Callable[[], object]) -> Solution:
        ways: list[Array] = []
        taken: list[set[int]] = []
        waiting: list[tuple[float, int, Part, Spending]] = []
        parts: list[Part] = [{}] if self._may_suffice() else []
        order = itertools.count()
        try:
            for rounds in itertools.count():
                for part in parts:
                    if (spending := self._relax(part)) is not None:
                        heapq.heappush(
                            waiting, (sum(spending.values()), next(order), part, spending)
                        )
                if not waiting or self._work > budget:
                    break
                if rounds % 64 == 63:
                    tick()
                *_, part, spending = heapq.heappop(waiting)
                point, parts = self._examine(part, spending, taken)
                if point is not None:
                    ways.append(point)
                    taken.append(set(np.flatnonzero(point).tolist()))
                    if len(ways) == count:
                        return self._solution(ways, proven=True, finished=True)
                    parts = list(self._without(part, taken[-1]))
        except _Unsolved:
            return self._solution(ways, proven=bool(ways), finished=False)
        return self._solution(ways, proven=bool(ways) or not waiting, finished=not waiting)

    def _solution(self, ways: list[Array], proven: bool, finished: bool) -> Solution:
        return Solution(ways, proven, finished, self._unseen_cost)

    def _may_suffice(self) -> bool:
        """Whether each condition could be met, with every lever at its best for that one."""
        full = [item.cost(item.most) for item in self._items]
        return all(
            sum(max(0, *(rates[i] * full[i] for i in own)) for own in self._of_action.values())
            >= need
            for need, rates, _ in self._conditions
        )

    def _ends(self, part: Part, index: int) -> tuple[int, int]:
        return part.get(index) or self._free[index]

    def _relax(self, part: Part) -> Spending | None:
        """The cheapest spending with fractions allowed; None if even that fails."""
        least = {index: self._items[index].cost(low) for index, (low, _) in part.items() if low}
        fills = []
        for condition in self._conditions:
            if (fill := self._fill(part, least, *condition)) is None:
                return None
            fills.append(fill)
        if len(fills) == 1:
            return fills[0]
        dearest = max(fills, key=lambda fill: sum(fill.values()))
        for (need, rates, _), fill in zip(self._conditions, fills, strict=True):
            if fill is not dearest and sum(rates[i] * own for i, own in dearest.items()) < need:
                return self._programme(part)
        return dearest

    def _fill(
        self, part: Part, least: Spending, need: float, rates: list[float], best: list[int]
    ) -> Spending | None:
        """For one condition alone, it is cheapest to take the best items first."""
        self._work += 1
        spending = dict(least)
        need -= sum(rates[index] * cost for index, cost in least.items())
        for index in best:
            if need <= 0:
                break
            most, spent = self._items[index].cost(self._ends(part, index)[1]), least.get(index, 0)
            if need < (most - spent) * rates[index]:
                spending[index] = spent + need / rates[index]
                return spending
            if most:
                spending[index] = most
                need -= (most - spent) * rates[index]
        return spending if need <= 0 else None

    def _programme(self, part: Part) -> Spending | None:
        self._work += PROGRAMME_WORK
        needs, rates = (np.array([own[k] for own in self._conditions]) for k in (0, 1))
        ends = [list(map(item.cost, self._ends(part, i))) for i, item in enumerate(self._items)]
        # The solver's tolerances are absolute.
        scale = np.abs(rates).max(axis=1, initial=1e-300)
        result = linprog(np.ones(len(ends)), -rates / scale[:, None], -needs / scale, bounds=ends)
        if result.status not in (0, 2):
            raise _Unsolved
        if result.status == 2:
            return None
        costs = np.clip(result.x, *np.transpose(ends)).tolist()
        return {index: cost for index, cost in enumerate(costs) if cost > 0}

    def _examine(
        self, part: Part, spending: Spending, taken: list[set[int]]
    ) -> tuple[Array | None, list[Part]]:
        """A way, or else the parts that take this one's place."""
        items = self._items
        actions = [items[index].action for index in spending]
        for earlier in taken:
            if earlier.issubset(actions):
                return None, list(self._without(part, earlier))
        for index, action in zip(spending, actions, strict=True):
            if actions.count(action) > 1:  # a lever has only one value
                return None, list(self._cut(part, index, 0))
        amounts = {index: self._amount(part, index, cost) for index, cost in spending.items()}
        broken = [index for index, amount in amounts.items() if amount % 1]
        if coarse := [index for index in broken if not items[index].is_continuous]:
            return None, list(self._cut(part, coarse[0], int(amounts[coarse[0]])))
        whole = {index: math.ceil(amount) for index, amount in amounts.items()}
        # If that ends in a draw, the next fine step will not.
        further = [i for i in broken if whole[i] < self._ends(part, i)[1]]
        for trial in (whole, *(whole | {index: whole[index] + 1} for index in further[:1])):
            if (point := self._accepted(trial)) is not None:
                return point, []
        scores = self._scores(spending)
        if self._goal.log_odds > -np.inf and self._margin(scores) < -self._goal.tolerance - 1e-6:
            self._add_condition(*self._goal.tangent(scores))
            return None, [part]
        # The parts below hold only whole amounts, but a fraction of a fine item might have done.
        if any(item.is_continuous and self._ends(part, i)[1] for i, item in enumerate(items)):
            self._unseen_cost = min(self._unseen_cost, sum(spending.values()))
        if broken:
            return None, list(self._cut(part, broken[0], int(amounts[broken[0]])))
        return None, list(self._all_but(part, whole))

    def _amount(self, part: Part, index: int, cost: float) -> float:
        """Exactly whole at the part's ends, whatever the rounding."""
        item, (low, high) = self._items[index], self._ends(part, index)
        if cost <= item.cost(low) or cost >= item.cost(high):
            return low if cost <= item.cost(low) else high
        return min(max(item.amount(cost), low), high)

    def _scores(self, spending: Spending) -> Array:
        return self._start + np.array(list(spending.values())) @ self._rates[list(spending)]

    def _margin(self, scores: Array) -> float:
        return float(self._goal.margin(scores[:, None])[0])

    def _accepted(self, amounts: dict[int, int]) -> Array | None:
        point, items = np.zeros(self._n_actions, np.int64), self._items
        for index, amount in amounts.items():
            point[items[index].action] = amount * items[index].step
        margin = self._margin(self._scores({i: items[i].cost(n) for i, n in amounts.items()}))
        if abs(margin) > self._goal.tolerance:
            return point if margin > 0 else None
        self._work += PROGRAMME_WORK
        return point if self._ask(point) else None

    def _within(self, part: Part, index: int, low: int, high: int) -> Iterator[Part]:
        """The part with these ends for an item, unless that leaves nothing."""
        own_low, own_high = self._ends(part, index)
        low, high = max(low, own_low), min(high, own_high)
        if low <= high:
            others = self._of_action[self._items[index].action] if low else ()
            yield part | dict.fromkeys(others, (0, 0)) | {index: (low, high)}

    def _cut(self, part: Part, index: int, amount: int) -> Iterator[Part]:
        yield from self._within(part, index, 0, amount)
        yield from self._within(part, index, amount + 1, self._items[index].most)

    def _without(self, part: Part, actions: set[int]) -> Iterator[Part]:
        """For each of the levers, the part in which it stays still."""
        for action in sorted(actions):
            own = self._of_action[action]
            if not any(self._ends(part, index)[0] for index in own):
                yield part | dict.fromkeys(own, (0, 0))

    def _all_but(self, part: Part, amounts: dict[int, int]) -> Iterator[Part]:
        """Parts that hold everything except one point, which the model refused."""
        for index, amount in amounts.items():
            yield from self._within(part, index, 0, amount - 1)
            yield from self._within(part, index, amount + 1, self._items[index].most)
            part = next(self._within(part, index, amount, amount))
        for index, item in enumerate(self._items):
            if index not in amounts:
                yield from self._within(part, index, 1, item.most)
