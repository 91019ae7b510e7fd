"""Branch and bound: finds a point of another class in each box, or proves that there is none.

A box is cut until an engine's bounds clear each part, or a point in one flips. Many boxes are
searched at once, but each by its own count of rounds and bounds, so none affects another.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ...model.decision import CHANGED, SAME, UNSURE
from ...model.engine import coarse
from ...util.arrays import Array
from .space import Region, Space

#: Roughly the most values that the parts in hand may have together, and those of one box.
POOL_CELLS = 1_000_000
#: Each round cuts this share of the parts that a box has had so far: dive first, then widen.
WIDENING = 1 / 16
MAX_ROUNDS = 200
#: A call to the model is dear, so ties wait for every such round.
ASKING_ROUND = 16
#: A point is moved this share of the way to its part's centre, to be clear of thresholds.
INWARD = 1e-6

#: A part is to be cut; or ties all over, so that the model can speak for all of it; or is only
#: a point that ties.
_OPEN, _TIED, _TIED_POINT = range(3)

#: Given some boxes and a point in each: whether the model flips near it, and where that was.
Ask = Callable[[Array, Array], tuple[Array, Array]]


class BoxOutcomes(NamedTuple):
    #: (boxes) SAME if proven, CHANGED if a flip was found, or UNSURE
    outcome: Array
    #: (boxes, sides) that flip
    point: Array


class _Parts(NamedTuple):
    """Parts of boxes in which one rival may still win."""

    box: Array
    rival: Array
    low: Array
    high: Array
    point: Array
    #: The higher, the sooner it is cut.
    promise: Array
    side: Array
    cut: Array
    state: Array

    def take(self, which: Array) -> "_Parts":
        return _Parts(*(field[which] for field in self))

    def plus(self, other: "_Parts") -> "_Parts":
        return _Parts(*map(np.concatenate, zip(self, other, strict=True)))

    def ranks(self) -> Array:
        """Each part's place in its own box, from 0 for the most promising."""
        order = np.lexsort((-self.promise, self.box))
        boxes, ranks = self.box[order], np.empty(len(order), int)
        ranks[order] = np.arange(len(order)) - np.searchsorted(boxes, boxes)
        return ranks

    def best(self) -> "_Parts":
        """The most promising of each box."""
        return self.take(self.ranks() == 0)


def search_boxes(space: Space, region: Region, budget: int, ask: Ask) -> BoxOutcomes:
    """`budget` is about how many parts of one box may be bounded, besides the whole."""
    n_boxes, n_sides = region.ends.shape[1:]
    search = _BranchAndBound(space, region, min(budget, POOL_CELLS // n_sides), ask)
    at_once = max(1, POOL_CELLS // (n_sides * space.rivals.offset.shape[1]))
    for first in range(0, n_boxes, at_once):
        search.run(search.roots(np.arange(first, min(first + at_once, n_boxes))), 0)
    outcome = np.select([search.found, search.given_up], [CHANGED, UNSURE], SAME)
    return BoxOutcomes(outcome, search.point)


class _BranchAndBound:
    def __init__(self, space: Space, region: Region, budget: int, ask: Ask) -> None:
        self._space, self._region, self._budget, self._ask = space, region, budget, ask
        self._spent = np.zeros(len(region.rows), int)
        self.found, self.given_up = np.zeros((2, len(region.rows)), bool)
        self.point = np.full(region.ends.shape[1:], np.nan)

    def roots(self, boxes: Array) -> _Parts:
        offsets = self._space.rivals.offset[self._space.own[self._region.rows[boxes]]]
        at, rival = np.nonzero(offsets > -np.inf)
        return self._examine(boxes[at], rival, *self._region.ends[:, boxes[at]])

    def run(self, parts: _Parts, rounds: int) -> None:
        """Finish these boxes, which have had as many rounds; half of them first, if too many."""
        while len(parts.box):
            if parts.low.size > POOL_CELLS and parts.box.min() < parts.box.max():
                is_early = parts.box <= (parts.box.min() + parts.box.max()) // 2
                early, parts = parts.take(is_early), parts.take(~is_early)
                self.run(early, rounds)
                continue
            rounds += 1
            is_open = parts.state == _OPEN
            is_spent = (self._spent[parts.box] >= self._budget) | (rounds > MAX_ROUNDS)
            self.given_up[parts.box[is_open & is_spent]] = True
            chosen = is_open & ~is_spent & (parts.ranks() <= WIDENING * self._spent[parts.box])
            waiting = ~chosen & ~(is_open & is_spent)
            if rounds % ASKING_ROUND == 0 or not chosen.any():
                self._ask_about(parts.take(~is_open))
                waiting &= is_open
                chosen &= ~self.found[parts.box]
            halves = self._halves(parts.take(chosen))
            parts = parts.take(waiting & ~self.found[parts.box]).plus(halves)

    def _halves(self, parts: _Parts) -> _Parts:
        if not len(parts.box):
            return parts
        self._spent += 2 * np.bincount(parts.box, minlength=len(self._spent))
        below, above = self._space.around(self._region, parts.box, parts.side, parts.cut)
        low, high = np.repeat(parts.low, 2, axis=0), np.repeat(parts.high, 2, axis=0)
        lower_half = 2 * np.arange(len(below))
        high[lower_half, parts.side], low[lower_half + 1, parts.side] = below, above
        return self._examine(np.repeat(parts.box, 2), np.repeat(parts.rival, 2), low, high)

    def _examine(self, box: Array, rival: Array, low: Array, high: Array) -> _Parts:
        """Bound each part, and try a point in it. Returns those that this leaves undecided."""
        space, rows = self._space, self._region.rows
        upper_bound = space.upper_bounds(rows[box], rival, low, high)
        state = np.where(upper_bound.flat | ~(low < high).any(axis=1), _TIED, _OPEN)
        parts = _Parts(
            box,
            rival,
            low,
            high,
            upper_bound.point,
            upper_bound.most,
            upper_bound.side,
            upper_bound.cut,
            state,
        )
        parts = self._aimed(parts.take(~(upper_bound.most < 0)))
        outcome, leads = space.try_points(rows[parts.box], parts.point)
        lead = leads[np.arange(len(leads)), parts.rival]
        promise = coarse(parts.promise) + coarse(lead)
        parts = parts._replace(promise=np.where(parts.state == _OPEN, promise, -np.inf))
        if (flips := outcome == CHANGED).any():
            best = parts._replace(promise=promise).take(flips).best()
            self.found[best.box], self.point[best.box] = True, self._inside(best)

        # A flat part is settled by its point, unless that ties.
        undecided = ~self.found[parts.box] & ((parts.state == _OPEN) | (outcome == UNSURE))
        if not space.decision.convex:  # a class can lose to one rival, and still win
            beaten = np.flatnonzero(undecided & (lead > 0))
            ends = parts.low[beaten], parts.high[beaten]
            undecided[beaten] = ~space.keeps_class(rows[parts.box[beaten]], *ends)
        if not (ties := undecided & (outcome == UNSURE) & (parts.state == _OPEN)).any():
            return parts.take(undecided)
        points = parts.take(ties).best()
        points.state[:], points.promise[:] = _TIED_POINT, -np.inf
        return parts.take(undecided).plus(points)

    def _aimed(self, parts: _Parts) -> _Parts:
        """With points that the features can take, and cuts that leave something either side."""
        low, high, side, cut = parts.low, parts.high, parts.side, parts.cut
        origin = self._space.origin[self._region.rows[parts.box]]
        wanted = np.clip(np.where(np.isnan(parts.point), origin, parts.point), low, high)
        point, each = self._possible(parts, wanted), np.arange(len(side))
        # A bound that counts on an impossible value stays loose until that is cut out.
        impossible = (point < wanted) | (point > wanted)
        if len(at := np.flatnonzero(impossible.any(axis=1))):
            side[at] = impossible[at].argmax(axis=1)
            cut[at] = wanted[at, side[at]]
        if len(at := np.flatnonzero(~(low[each, side] < high[each, side]))):
            side[at] = np.nan_to_num(high[at] - low[at]).argmax(axis=1)
            cut[at] = (low[at, side[at]] + high[at, side[at]]) / 2
        cut = np.fmin(np.fmax(cut, low[each, side]), np.nextafter(high[each, side], -np.inf))
        return parts._replace(point=point, side=side, cut=cut)

    def _possible(self, parts: _Parts, points: Array) -> Array:
        """The nearest points that the features can take. The ends of a part always can be."""
        at, sides = np.nonzero(self._space.whole & (parts.low < points) & (points < parts.high))
        if len(at):
            points, values = points.copy(), points[at, sides]
            below, above = self._space.around(self._region, parts.box[at], sides, values)
            points[at, sides] = np.where(values - below <= above - values, below, above)
        return points

    def _inside(self, parts: _Parts) -> Array:
        """The parts' points, away from the cuts."""
        low, high = self._region.ends[:, parts.box]
        origin = self._space.origin[self._region.rows[parts.box]]
        centre = (parts.low + parts.high) / 2
        is_on_cut = (parts.point != low) & (parts.point != high) & (parts.point != origin)
        share = is_on_cut * np.where(parts.state == _TIED, 0.5, INWARD)[:, None]
        return self._possible(parts, parts.point + share * (centre - parts.point))

    def _ask_about(self, ties: _Parts) -> None:
        if not len(ties.box):
            return
        points = self._inside(ties)
        flips, reached = self._ask(ties.box, points)
        has_missed = ((reached < ties.low) | (reached > ties.high)).any(axis=1)
        self.given_up[ties.box[has_missed & (ties.state == _TIED)]] = True
        first = ties._replace(point=points).take(flips).best()
        self.found[first.box], self.point[first.box] = True, first.point
