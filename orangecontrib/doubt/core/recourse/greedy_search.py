"""Finds cheap ways for any model, without proving them cheapest.

It climbs towards the goal by the changes that gain most for their cost, pulls what it finds
back towards the row, and then tries to trade each change for a cheaper one. Many rows are
searched at once, but none affects another.
"""

from typing import NamedTuple

import numpy as np

from ..util.arrays import Array
from .actions import EXAMPLES
from .candidate_evaluator import Trials, Variants
from .candidates import Found, cheapest_of_each
from .line_scan import Lines, Scanner, counting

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


class Hunt:
    def __init__(self, trials: Trials, scanner: Scanner, count: int) -> None:
        self._trials, self._room, self._scanner = trials, trials.room, scanner
        #: Some will turn out to be the same way, so more are followed up than are wanted.
        self._count, self._kept = count, count + 1
        #: (rows, levers) those that a climb must do without
        self._locked = np.zeros(self._room.origin.shape, bool)

    def run(self, rows: Array, known: Found) -> Found:
        room = self._room
        found = known.plus(self._afresh(rows, known.least_costs(room), self._kept))
        trading = rows
        for _ in range(TRADES):
            before = found.least_costs(room)
            best = found.take(np.isin(found.rows, trading)).cheapest(room, 1)
            found = found.plus(self._pulled(self._traded(best)))
            trading = np.flatnonzero(found.least_costs(room) < 0.99 * before)
        # A finer look at the single changes that would still be cheaper.
        found = found.plus(self._scanner.singles(rows, found.least_costs(room)[rows]))
        for _ in range(self._count - 1):
            found = found.plus(self._unlike(found.take(np.isin(found.rows, rows))))
        return found

    def _afresh(self, rows: Array, least: Array, count: int) -> Found:
        """Up to `count` ways from each kind of start. `least` is each block row's cost to beat."""
        found = self._climbed(rows, least, count)
        # A model without smooth scores gives a climb little to go by.
        is_lost = ~np.isin(rows, found.rows) | (not self._scanner.is_smooth)
        return self._pulled(found.plus(self._like_examples(rows[is_lost], count)))

    def _unlike(self, found: Found) -> Found:
        """For the rows that have too few ways: climbs without the dearest change of each."""
        room, ways = self._room, found.distinct(self._room, self._count)
        ways = ways.take(np.bincount(ways.rows)[ways.rows] < self._count)
        costs = room.step_costs(ways.rows[:, None], np.arange(len(room.levers)), ways.points)
        dearest = costs.argmax(axis=1)
        rows = np.unique(ways.rows[~self._locked[ways.rows, dearest]])
        self._locked[ways.rows, dearest] = True
        return self._afresh(rows, np.full(len(room.origin), np.inf), 2)

    def _round(self, rows: Array, bases: Array, margins: Array, limits: Array) -> _Round:
        """Tries each lever at the values that keep a base's whole cost within its limit."""
        room = self._room
        own = room.step_costs(rows[:, None], np.arange(bases.shape[1]), bases)
        most = room.affordable(rows, (limits - own.sum(axis=1))[:, None] + own)
        lines = self._scanner.lines_from(most * ~self._locked[rows])
        is_listed = room.is_category[lines.lever] | (lines.last <= len(RUNGS))
        line, rank = counting(np.where(is_listed, lines.last, len(RUNGS)))
        # Along a number that has moved already, the rungs start from where it is.
        start = np.clip(bases[lines.base, lines.lever] * lines.sign, 0, lines.last)[line]
        rungs = np.ceil(RUNGS[rank % len(RUNGS)] * (lines.last[line] - start)).astype(np.int64)
        variants = lines.variants(line, np.where(is_listed[line], rank + 1, start + rungs))
        variants = variants.take(variants.step != bases[variants.base, variants.lever])
        reached, margin = self._trials.vary(rows, bases, variants, steer=True)
        extra = room.step_costs(rows[variants.base], variants.lever, variants.step)
        extra -= own[variants.base, variants.lever]
        return _Round(variants, extra, margin - margins[variants.base], reached)

    def _arrivals(
        self, rows: Array, bases: Array, margins: Array, tried: _Round
    ) -> tuple[Found, Array]:
        """The changes that reached the goal, and about what they will cost once pulled back."""
        variants, extra, gain = (
            tried.variants.take(tried.reached),
            *(f[tried.reached] for f in tried[1:3]),
        )
        lacking = -margins[variants.base]
        is_partial = ~self._room.is_category[variants.lever] & (gain > lacking) & (lacking > 0)
        share = np.divide(lacking, gain, out=np.ones(len(gain)), where=is_partial & (extra > 0))
        costs = self._room.costs(rows, bases)[variants.base] + share * extra
        kept = cheapest_of_each(variants.base * bases.shape[1] + variants.lever, costs)
        kept = kept[cheapest_of_each(variants.base[kept], costs[kept], self._kept)]
        return Found(rows[variants.base[kept]], variants.take(kept).of(bases)), costs[kept]

    def _climbed(self, rows: Array, least: Array, count: int) -> Found:
        room, bases = self._room, self._room.blank(len(rows))
        margins = self._trials.test(rows, bases, steer=True).margin
        found, costs, strides = Found(rows[:0], bases[:0]), np.empty(0), -margins / 4
        for _ in range(CLIMBS):
            tried = self._round(rows, bases, margins, np.maximum(OVERSHOOT * least[rows], 1e-9))
            arrivals, likely = self._arrivals(rows, bases, margins, tried)
            found, costs = found.plus(arrivals), np.append(costs, likely)
            np.minimum.at(least, arrivals.rows, likely)
            base = tried.variants.base
            is_dear = room.costs(rows, bases)[base] + tried.extra >= OVERSHOOT * least[rows[base]]
            gain = np.where(tried.reached | is_dear, 0, tried.gain)
            most = np.zeros(len(rows))
            np.maximum.at(most, base, gain)
            # Tiny gains, however cheap, would take too many rounds.
            worthy = np.flatnonzero((gain > 0) & (gain >= np.minimum(strides, most / 2)[base]))
            prices = np.maximum(tried.extra[worthy], 0) / gain[worthy]
            if not len(chosen := worthy[cheapest_of_each(base[worthy], prices)]):
                break
            bases, going = tried.variants.take(chosen).of(bases), base[chosen]
            rows, margins, strides = rows[going], margins[going] + gain[chosen], strides[going]
        return found.cheapest(room, count, costs)

    def _like_examples(self, rows: Array, count: int) -> Found:
        """Each row, made as like each of the reference's examples as it may be."""
        room = self._room
        if not len(rows):
            return Found(rows, room.blank(0))
        positions = np.array([lever.around(lever.examples)[1] - 1 for lever in room.levers]).T
        is_known = np.isfinite([lever.examples for lever in room.levers]).T
        found = Found(rows[:0], room.blank(0))
        for part in self._trials.batches(len(rows) * EXAMPLES):
            at, example = np.divmod(np.arange(*part.indices(len(rows) * EXAMPLES)), EXAMPLES)
            own = rows[at]
            steps = room.steps_to(own[:, None], np.arange(len(room.levers)), positions[example])
            steps *= is_known[example] & ~self._locked[own]
            points = np.clip(steps, -room.most[0, own], room.most[1, own])
            found = found.plus(Found(own, points).take(self._trials.test(own, points).reached))
        return found.take(cheapest_of_each(found.rows, room.costs(*found), count))

    def _traded(self, best: Found) -> Found:
        """With one change dropped or halved, and made up for by another."""
        room, (way, lever) = self._room, np.nonzero(best.points)
        halves = (best.points[way, lever] / 2).astype(np.int64) * ~room.is_category[lever]
        drops, halved = Variants(way, lever, 0 * halves), Variants(way, lever, halves)
        less = Variants(*map(np.concatenate, zip(drops, halved.take(halves != 0), strict=True)))
        less = less.take(np.count_nonzero(less.of(best.points), axis=1) > 0)  # not the row itself
        rows, bases = best.rows[less.base], less.of(best.points)
        margins = self._trials.test(rows, bases, steer=True).margin
        tried = self._round(rows, bases, margins, OVERSHOOT * room.costs(*best)[less.base])
        tried = tried._replace(
            reached=tried.reached & (tried.variants.lever != less.lever[tried.variants.base])
        )
        found, costs = self._arrivals(rows, bases, margins, tried)
        return found.cheapest(room, self._kept - 1, costs)

    def _pulled(self, found: Found) -> Found:
        """Each point, drawn back towards its row for as long as it reaches the goal."""
        room, rows, points = self._room, found.rows, found.points.copy()
        moving = np.arange(len(rows))
        for _ in range(PULLS + points.shape[1]):
            at, lever = np.nonzero(points[moving])
            if not len(at):
                break
            way, steps = moving[at], points[moving[at], lever]
            nearer = self._nearer(rows, points, Variants(way, lever, steps))
            saving = room.step_costs(rows[way], lever, steps)
            saving -= room.step_costs(rows[way], lever, nearer)
            chosen = cheapest_of_each(way, -saving)
            chosen = chosen[saving[chosen] > 0]
            moving = way[chosen]
            points[moving, lever[chosen]] = nearer[chosen]
        return Found(rows, points)

    def _nearer(self, rows: Array, points: Array, changes: Variants) -> Array:
        """For each change, the least step that would do in its place. Dropping comes first."""
        needless = self._trials.vary(rows, points, changes._replace(step=0 * changes.step)).reached
        nearer, sign = changes.step * ~needless, np.sign(changes.step)
        at = np.flatnonzero(
            ~np.isin(changes.base, changes.base[needless])
            & ~self._room.is_category[changes.lever]
            & (np.abs(changes.step) > 1)
        )
        back = changes._replace(step=changes.step - sign).take(at)
        has_slack = self._trials.vary(rows, points, back).reached
        at, back = at[has_slack], back.take(has_slack)
        lines = Lines(back.base, back.lever, sign[at], np.ones_like(at), np.abs(back.step))
        steps = self._scanner.first_where(rows, points, lines, True, PULLING_POINTS)
        nearer[at] = np.where(steps > 0, sign[at] * steps, nearer[at])
        return nearer
