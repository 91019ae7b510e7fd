"""Greedy search for cheap ways with any model, without a proof that they are the cheapest.

`search.py` runs it on the rows that no exact method finished, many at once but independently. It
climbs by the changes that gain most margin for their cost, shrinks what it finds back towards the
row, and then tries to swap each change for a cheaper one. A point has a signed step for each
action, where 0 keeps the row's own value. Its margin is positive about where it reaches the goal,
which is the model's wanted answer. Arrays of points come with the `rows` that they start from.

A way, or counterfactual, is a point that reaches the goal. An action is one feature that may
change, and a step is a position on its grid of values. A block is the rows that one worker handles.
"""

from typing import NamedTuple

import numpy as np

from ..util.arrays import Array
from .actions import EXAMPLES
from .candidate_evaluator import CandidateEvaluator
from .candidates import Candidates, Variants, changes_in, cheapest_per_key
from .line_scan import Lines, LineScanner, ragged_arange

#: In one round, a number is tried at these shares of the distance that it can still go.
SHARES = np.array([0.06, 0.2, 0.5, 1])
#: The most rounds of climbing, of swapping, and (besides one for each action) of shrinking.
CLIMB_ROUNDS, SWAP_ROUNDS, SHRINK_ROUNDS = 40, 4, 60
#: A climb goes on until it costs this many times the cheapest way so far.
OVERSHOOT = 1.25
#: This many steps are sampled at first, to shorten a change.
SHRINK_SAMPLES = 4


class _Neighborhood(NamedTuple):
    """Single changes of some base points, and how each fared."""

    variants: Variants
    #: What each change adds to its base's cost, and to its base's margin.
    extra_cost: Array
    gain: Array
    reached: Array


class GreedySearch:
    """Looks for `count` ways for each row of the evaluator's block."""

    def __init__(self, evaluator: CandidateEvaluator, scanner: LineScanner, count: int) -> None:
        self._evaluator, self._action_set = evaluator, evaluator.action_set
        self._scanner, self._count = scanner, count
        #: A (rows, actions) mask of the actions that a climb must do without.
        self._banned = np.zeros(self._action_set.origin.shape, bool)

    def run(self, rows: Array, known: Candidates) -> Candidates:
        """Return the `known` counterfactuals, and all that the search finds for these rows."""
        action_set = self._action_set
        # Some will turn out to be the same way, so one more is followed up than is wanted.
        found = known.plus(self._search(rows, known.min_costs(action_set), self._count + 1))
        improving = rows
        for _ in range(SWAP_ROUNDS):
            before = found.min_costs(action_set)
            best = found.take(np.isin(found.rows, improving))
            best = best.cheapest(action_set.costs(*best), 1)
            found = found.plus(self._shrink(self._swap(best)))
            improving = np.flatnonzero(found.min_costs(action_set) < 0.99 * before)
        # Take a finer look at the single changes that would still be cheaper.
        found = found.plus(self._scanner.singles(rows, found.min_costs(action_set)[rows]))
        for _ in range(self._count - 1):
            found = found.plus(self._diversify(found.take(np.isin(found.rows, rows))))
        return found

    def _search(self, rows: Array, best_costs: Array, count: int) -> Candidates:
        """Return up to `count` ways for each row by climbing, and as many from reference rows.

        `best_costs` has the cost to beat for every row of the block.
        """
        found = self._climb(rows, best_costs, count)
        if self._scanner.is_smooth:  # Without smooth scores, a climb has too little to go by.
            rows = rows[~np.isin(rows, found.rows)]
        return self._shrink(found.plus(self._from_examples(rows, count)))

    def _diversify(self, found: Candidates) -> Candidates:
        """Return new ways for the rows with too few, after banning each way's dearest action."""
        ways = found.distinct(self._action_set, self._count)
        ways = ways.take(np.bincount(ways.rows)[ways.rows] < self._count)
        dearest = self._action_set.action_costs(*ways).argmax(axis=1)
        rows = np.unique(ways.rows[~self._banned[ways.rows, dearest]])
        self._banned[ways.rows, dearest] = True
        return self._search(rows, np.full(len(self._banned), np.inf), 2)

    def _explore(self, rows: Array, bases: Array, margins: Array, budgets: Array) -> _Neighborhood:
        """Try single changes of each base point that keep its whole cost within its budget.

        A category is tried at every value, and a number at a few. `margins` are the bases' own.
        """
        action_set = self._action_set
        paid = action_set.action_costs(rows, bases)
        max_steps = action_set.affordable(rows, (budgets - paid.sum(axis=1))[:, None] + paid)
        # A line is one action of one base, in one direction. Below, each trial has the index of its
        # `line`, and its `rank` among that line's trials.
        lines = Lines.up_to(max_steps * ~self._banned[rows])
        tries_all = action_set.is_category[lines.action] | (lines.last <= len(SHARES))
        line, rank = ragged_arange(np.where(tries_all, lines.last, len(SHARES)))
        # Along a number that has moved already, the shares count from where it is.
        start = np.clip(bases[lines.base, lines.action] * lines.sign, 0, lines.last)[line]
        further = np.ceil(SHARES[rank % len(SHARES)] * (lines.last[line] - start)).astype(np.int64)
        variants = lines.variants(line, np.where(tries_all[line], rank + 1, start + further))
        variants = variants.take(variants.step != bases[variants.base, variants.action])
        reached, margin = self._evaluator.try_variants(rows, bases, variants, margins=True)
        base, action, step = variants
        extra_cost = action_set.step_costs(rows[base], action, step) - paid[base, action]
        return _Neighborhood(variants, extra_cost, margin - margins[base], reached)

    def _successes(
        self, rows: Array, bases: Array, margins: Array, tried: _Neighborhood
    ) -> tuple[Candidates, Array]:
        """Return each base's cheapest changes that reached the goal, and their estimated costs.

        A number that overshot will be shrunk later, so its cost is interpolated to a margin of 0.
        """
        variants = tried.variants.take(tried.reached)
        base, action, _ = variants
        extra, gain = tried.extra_cost[tried.reached], tried.gain[tried.reached]
        need = -margins[base]
        overshot = ~self._action_set.is_category[action] & (gain > need) & (need > 0) & (extra > 0)
        share = np.divide(need, gain, out=np.ones(len(gain)), where=overshot)
        costs = self._action_set.costs(rows, bases)[base] + share * extra
        # Keep the cheapest change for each base and action, and then each base's cheapest few.
        kept = cheapest_per_key(base * bases.shape[1] + action, costs)
        kept = kept[cheapest_per_key(base[kept], costs[kept], self._count + 1)]
        return Candidates(rows[base[kept]], variants.take(kept).apply(bases)), costs[kept]

    def _climb(self, rows: Array, best_costs: Array, count: int) -> Candidates:
        """Return up to `count` counterfactuals for each row, by greedy ascent of the margin.

        Each round notes the changes that reach the goal, and moves on by the other change that
        costs least for its gain. `best_costs`, one for every row of the block, is lowered in place.
        """
        action_set, bases = self._action_set, self._action_set.zeros(len(rows))
        margins = self._evaluator.evaluate(rows, bases, margins=True).margin
        found, costs, good_gain = Candidates(rows[:0], bases[:0]), np.empty(0), -margins / 4
        for _ in range(CLIMB_ROUNDS):
            budgets = np.maximum(OVERSHOOT * best_costs[rows], 1e-9)
            tried = self._explore(rows, bases, margins, budgets)
            successes, estimates = self._successes(rows, bases, margins, tried)
            found, costs = found.plus(successes), np.append(costs, estimates)
            np.minimum.at(best_costs, successes.rows, estimates)
            base = tried.variants.base
            total_cost = action_set.costs(rows, bases)[base] + tried.extra_cost
            is_dear = total_cost >= OVERSHOOT * best_costs[rows[base]]
            gain = np.where(tried.reached | is_dear, 0, tried.gain)
            max_gain = np.zeros(len(rows))
            np.maximum.at(max_gain, base, gain)
            # Tiny gains, however cheap, would take too many rounds.
            useful = np.flatnonzero((gain > 0) & (gain >= np.fmin(good_gain, max_gain / 2)[base]))
            if not len(useful):
                break
            prices = np.maximum(tried.extra_cost[useful], 0) / gain[useful]
            chosen = useful[cheapest_per_key(base[useful], prices)]
            # `going` indexes the bases that climb on. Those without a useful change drop out.
            bases, going = tried.variants.take(chosen).apply(bases), base[chosen]
            rows, margins, good_gain = rows[going], margins[going] + gain[chosen], good_gain[going]
        return found.cheapest(costs, count)

    def _from_examples(self, rows: Array, count: int) -> Candidates:
        """Return each row's `count` cheapest counterfactuals among copies of reference rows.

        A copy takes the reference row's values as far as the action set allows.
        """
        action_set, actions = self._action_set, self._action_set.actions
        found = Candidates(rows[:0], action_set.zeros(0))
        if not len(rows):
            return found
        positions = np.transpose([action.position_of(action.examples) for action in actions])
        is_known = np.isfinite([action.examples for action in actions]).T
        for batch in self._evaluator.batches(len(rows) * EXAMPLES):
            index, example = np.divmod(np.arange(batch.start, batch.stop), EXAMPLES)
            row = rows[index]
            steps = action_set.steps_to(row[:, None], np.arange(len(actions)), positions[example])
            steps *= is_known[example] & ~self._banned[row]
            down, up = action_set.max_steps[:, row]
            copies = Candidates(row, np.clip(steps, -down, up))
            found = found.plus(copies.take(self._evaluator.evaluate(*copies).reached))
        return found.take(cheapest_per_key(found.rows, action_set.costs(*found), count))

    def _swap(self, best: Candidates) -> Candidates:
        """Return counterfactuals in which one change is dropped or halved, and another makes up."""
        action_set, changes = self._action_set, changes_in(best.points)
        dropped = changes._replace(step=0 * changes.step)
        halved = changes._replace(step=(changes.step / 2).astype(np.int64))
        halved = halved.take((halved.step != 0) & ~action_set.is_category[halved.action])
        reduced = Variants(*np.hstack((dropped, halved)))
        reduced = reduced.take(reduced.apply(best.points).any(axis=1))  # Leave out the row itself.
        rows, bases = best.rows[reduced.base], reduced.apply(best.points)
        margins = self._evaluator.evaluate(rows, bases, margins=True).margin
        budgets = OVERSHOOT * action_set.costs(*best)[reduced.base]
        tried = self._explore(rows, bases, margins, budgets)
        # Only another action may make up for the reduced one.
        tried.reached[tried.variants.action == reduced.action[tried.variants.base]] = False
        found, costs = self._successes(rows, bases, margins, tried)
        return found.cheapest(costs, self._count)

    def _shrink(self, found: Candidates) -> Candidates:
        """Return the points, each drawn back towards its row for as long as it reaches the goal.

        In each round, a point shortens or drops the one change that saves most.
        """
        action_set, rows, points = self._action_set, found.rows, found.points.copy()
        # This indexes the points that may still shrink.
        moving = np.arange(len(rows))
        for _ in range(SHRINK_ROUNDS + points.shape[1]):
            index, action, step = changes_in(points[moving])
            if not len(index):
                break
            point = moving[index]
            shorter = self._shortest_steps(rows, points, Variants(point, action, step))
            saving = action_set.step_costs(rows[point], action, step)
            saving -= action_set.step_costs(rows[point], action, shorter)
            chosen = cheapest_per_key(point, -saving)
            chosen = chosen[saving[chosen] > 0]
            moving = point[chosen]
            points[moving, action[chosen]] = shorter[chosen]
        return Candidates(rows, points)

    def _shortest_steps(self, rows: Array, points: Array, changes: Variants) -> Array:
        """Return, for each change of the points, the shortest step that would do in its place.

        Dropping comes first: if a point can do without a change, that step becomes 0, and none of
        the point's other changes is shortened in this call.
        """
        base, action, step = changes
        dropped = Variants(base, action, 0 * step)
        needless = self._evaluator.try_variants(rows, points, dropped).reached
        shortest, sign = step * ~needless, np.sign(step)
        is_long = ~self._action_set.is_category[action] & (np.abs(step) > 1)
        which = np.flatnonzero(is_long & ~np.isin(base, base[needless]))
        # Only the changes that hold with one step less are worth a scan.
        one_less = Variants(base, action, step - sign).take(which)
        which = which[self._evaluator.try_variants(rows, points, one_less).reached]
        lines = Lines(base, action, sign, np.ones_like(step), np.abs(step) - 1).take(which)
        first = self._scanner.first_where(rows, points, lines, True, SHRINK_SAMPLES)
        shortest[which] = np.where(first > 0, sign[which] * first, step[which])
        return shortest
