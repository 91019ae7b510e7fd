"""Finds cheap ways for any model, without proving them cheapest.

It climbs towards the goal by the changes that gain most for their cost, pulls what it finds
back towards the row, and then tries to trade each change for a cheaper one. Many rows are
searched at once, but none affects another.
"""

from typing import NamedTuple

import numpy as np

from ..util.arrays import Array
from .actions import EXAMPLES
from .candidate_evaluator import CandidateEvaluator, Variants
from .candidates import Candidates, cheapest_per_key
from .line_scan import Lines, LineScanner, ragged_arange

#: The shares of its room, each way, at which a number is tried in one round.
RUNGS = np.array([0.06, 0.2, 0.5, 1])
CLIMBS, TRADES, PULLS = 40, 4, 60
#: A climb goes on until it costs this many times the cheapest way so far.
OVERSHOOT = 1.25
PULLING_POINTS = 4


class _Round(NamedTuple):
    """Single changes of some base points, and how they fared."""

    variants: Variants
    #: What each adds to its base's cost, and to its margin.
    extra: Array
    gain: Array
    reached: Array


class GreedySearch:
    def __init__(self, evaluator: CandidateEvaluator, scanner: LineScanner, count: int) -> None:
        self._evaluator, self._action_set, self._scanner = evaluator, evaluator.action_set, scanner
        #: Some will turn out to be the same way, so more are followed up than are wanted.
        self._count, self._kept = count, count + 1
        #: (rows, levers) those that a climb must do without
        self._locked = np.zeros(self._action_set.origin.shape, bool)

    def run(self, rows: Array, known: Candidates) -> Candidates:
        action_set = self._action_set
        found = known.plus(self._afresh(rows, known.min_costs(action_set), self._kept))
        trading = rows
        for _ in range(TRADES):
            before = found.min_costs(action_set)
            best = found.take(np.isin(found.rows, trading)).cheapest(action_set, 1)
            found = found.plus(self._pulled(self._traded(best)))
            trading = np.flatnonzero(found.min_costs(action_set) < 0.99 * before)
        # A finer look at the single changes that would still be cheaper.
        found = found.plus(self._scanner.singles(rows, found.min_costs(action_set)[rows]))
        for _ in range(self._count - 1):
            found = found.plus(self._unlike(found.take(np.isin(found.rows, rows))))
        return found

    def _afresh(self, rows: Array, least: Array, count: int) -> Candidates:
        """Up to `count` ways from each kind of start. `least` is each block row's cost to beat."""
        found = self._climbed(rows, least, count)
        # A model without smooth scores gives a climb little to go by.
        is_lost = ~np.isin(rows, found.rows) | (not self._scanner.is_smooth)
        return self._pulled(found.plus(self._like_examples(rows[is_lost], count)))

    def _unlike(self, found: Candidates) -> Candidates:
        """For the rows that have too few ways: climbs without the dearest change of each."""
        action_set, ways = self._action_set, found.distinct(self._action_set, self._count)
        ways = ways.take(np.bincount(ways.rows)[ways.rows] < self._count)
        costs = action_set.step_costs(
            ways.rows[:, None], np.arange(len(action_set.actions)), ways.points
        )
        dearest = costs.argmax(axis=1)
        rows = np.unique(ways.rows[~self._locked[ways.rows, dearest]])
        self._locked[ways.rows, dearest] = True
        return self._afresh(rows, np.full(len(action_set.origin), np.inf), 2)

    def _round(self, rows: Array, bases: Array, margins: Array, limits: Array) -> _Round:
        """Tries each lever at the values that keep a base's whole cost within its limit."""
        action_set = self._action_set
        own = action_set.step_costs(rows[:, None], np.arange(bases.shape[1]), bases)
        most = action_set.affordable(rows, (limits - own.sum(axis=1))[:, None] + own)
        lines = self._scanner.lines_from(most * ~self._locked[rows])
        is_listed = action_set.is_category[lines.action] | (lines.last <= len(RUNGS))
        line, rank = ragged_arange(np.where(is_listed, lines.last, len(RUNGS)))
        # Along a number that has moved already, the rungs start from where it is.
        start = np.clip(bases[lines.base, lines.action] * lines.sign, 0, lines.last)[line]
        rungs = np.ceil(RUNGS[rank % len(RUNGS)] * (lines.last[line] - start)).astype(np.int64)
        variants = lines.variants(line, np.where(is_listed[line], rank + 1, start + rungs))
        variants = variants.take(variants.step != bases[variants.base, variants.action])
        reached, margin = self._evaluator.try_variants(rows, bases, variants, margins=True)
        extra = action_set.step_costs(rows[variants.base], variants.action, variants.step)
        extra -= own[variants.base, variants.action]
        return _Round(variants, extra, margin - margins[variants.base], reached)

    def _arrivals(
        self, rows: Array, bases: Array, margins: Array, tried: _Round
    ) -> tuple[Candidates, Array]:
        """The changes that reached the goal, and about what they will cost once pulled back."""
        variants, extra, gain = (
            tried.variants.take(tried.reached),
            *(f[tried.reached] for f in tried[1:3]),
        )
        lacking = -margins[variants.base]
        is_partial = (
            ~self._action_set.is_category[variants.action] & (gain > lacking) & (lacking > 0)
        )
        share = np.divide(lacking, gain, out=np.ones(len(gain)), where=is_partial & (extra > 0))
        costs = self._action_set.costs(rows, bases)[variants.base] + share * extra
        kept = cheapest_per_key(variants.base * bases.shape[1] + variants.action, costs)
        kept = kept[cheapest_per_key(variants.base[kept], costs[kept], self._kept)]
        return Candidates(rows[variants.base[kept]], variants.take(kept).apply(bases)), costs[kept]

    def _climbed(self, rows: Array, least: Array, count: int) -> Candidates:
        action_set, bases = self._action_set, self._action_set.zeros(len(rows))
        margins = self._evaluator.evaluate(rows, bases, margins=True).margin
        found, costs, strides = Candidates(rows[:0], bases[:0]), np.empty(0), -margins / 4
        for _ in range(CLIMBS):
            tried = self._round(rows, bases, margins, np.maximum(OVERSHOOT * least[rows], 1e-9))
            arrivals, likely = self._arrivals(rows, bases, margins, tried)
            found, costs = found.plus(arrivals), np.append(costs, likely)
            np.minimum.at(least, arrivals.rows, likely)
            base = tried.variants.base
            is_dear = (
                action_set.costs(rows, bases)[base] + tried.extra >= OVERSHOOT * least[rows[base]]
            )
            gain = np.where(tried.reached | is_dear, 0, tried.gain)
            most = np.zeros(len(rows))
            np.maximum.at(most, base, gain)
            # Tiny gains, however cheap, would take too many rounds.
            worthy = np.flatnonzero((gain > 0) & (gain >= np.minimum(strides, most / 2)[base]))
            prices = np.maximum(tried.extra[worthy], 0) / gain[worthy]
            if not len(chosen := worthy[cheapest_per_key(base[worthy], prices)]):
                break
            bases, going = tried.variants.take(chosen).apply(bases), base[chosen]
            rows, margins, strides = rows[going], margins[going] + gain[chosen], strides[going]
        return found.cheapest(action_set, count, costs)

    def _like_examples(self, rows: Array, count: int) -> Candidates:
        """Each row, made as like each of the reference's examples as it may be."""
        action_set = self._action_set
        if not len(rows):
            return Candidates(rows, action_set.zeros(0))
        positions = np.array(
            [action.neighbors(action.examples)[1] - 1 for action in action_set.actions]
        ).T
        is_known = np.isfinite([action.examples for action in action_set.actions]).T
        found = Candidates(rows[:0], action_set.zeros(0))
        for part in self._evaluator.batches(len(rows) * EXAMPLES):
            at, example = np.divmod(np.arange(*part.indices(len(rows) * EXAMPLES)), EXAMPLES)
            own = rows[at]
            steps = action_set.steps_to(
                own[:, None], np.arange(len(action_set.actions)), positions[example]
            )
            steps *= is_known[example] & ~self._locked[own]
            points = np.clip(steps, -action_set.max_steps[0, own], action_set.max_steps[1, own])
            found = found.plus(
                Candidates(own, points).take(self._evaluator.evaluate(own, points).reached)
            )
        return found.take(cheapest_per_key(found.rows, action_set.costs(*found), count))

    def _traded(self, best: Candidates) -> Candidates:
        """With one change dropped or halved, and made up for by another."""
        action_set, (way, action) = self._action_set, np.nonzero(best.points)
        halves = (best.points[way, action] / 2).astype(np.int64) * ~action_set.is_category[action]
        drops, halved = Variants(way, action, 0 * halves), Variants(way, action, halves)
        less = Variants(*map(np.concatenate, zip(drops, halved.take(halves != 0), strict=True)))
        less = less.take(
            np.count_nonzero(less.apply(best.points), axis=1) > 0
        )  # not the row itself
        rows, bases = best.rows[less.base], less.apply(best.points)
        margins = self._evaluator.evaluate(rows, bases, margins=True).margin
        tried = self._round(rows, bases, margins, OVERSHOOT * action_set.costs(*best)[less.base])
        tried = tried._replace(
            reached=tried.reached & (tried.variants.action != less.action[tried.variants.base])
        )
        found, costs = self._arrivals(rows, bases, margins, tried)
        return found.cheapest(action_set, self._kept - 1, costs)

    def _pulled(self, found: Candidates) -> Candidates:
        """Each point, drawn back towards its row for as long as it reaches the goal."""
        action_set, rows, points = self._action_set, found.rows, found.points.copy()
        moving = np.arange(len(rows))
        for _ in range(PULLS + points.shape[1]):
            at, action = np.nonzero(points[moving])
            if not len(at):
                break
            way, steps = moving[at], points[moving[at], action]
            nearer = self._nearer(rows, points, Variants(way, action, steps))
            saving = action_set.step_costs(rows[way], action, steps)
            saving -= action_set.step_costs(rows[way], action, nearer)
            chosen = cheapest_per_key(way, -saving)
            chosen = chosen[saving[chosen] > 0]
            moving = way[chosen]
            points[moving, action[chosen]] = nearer[chosen]
        return Candidates(rows, points)

    def _nearer(self, rows: Array, points: Array, changes: Variants) -> Array:
        """For each change, the least step that would do in its place. Dropping comes first."""
        needless = self._evaluator.try_variants(
            rows, points, changes._replace(step=0 * changes.step)
        ).reached
        nearer, sign = changes.step * ~needless, np.sign(changes.step)
        at = np.flatnonzero(
            ~np.isin(changes.base, changes.base[needless])
            & ~self._action_set.is_category[changes.action]
            & (np.abs(changes.step) > 1)
        )
        back = changes._replace(step=changes.step - sign).take(at)
        has_slack = self._evaluator.try_variants(rows, points, back).reached
        at, back = at[has_slack], back.take(has_slack)
        lines = Lines(back.base, back.action, sign[at], np.ones_like(at), np.abs(back.step))
        steps = self._scanner.first_where(rows, points, lines, True, PULLING_POINTS)
        nearer[at] = np.where(steps > 0, sign[at] * steps, nearer[at])
        return nearer
