"""Branch and bound: finds a point of another class in each box, or proves that there is none.

`Box.search` calls it. Boxes lie in the model's input columns, with one *side* for each feature.
A *rival* is a way for a row's class to lose, and wins only where its *lead* in score reaches zero.
A box is cut into *parts* until an engine bounds each lead below zero, or a point in a part flips.
Where the scores *tie*, the engine cannot tell the class, and the model is asked.
Many boxes are searched at once, but each counts its own rounds and bounds, so none affects another.

A *flip* is a point at which the row's predicted class changes. An *engine* is a fast stand-in that
bounds the model's scores. A value is *feasible* if its feature can take it: a whole-number feature
takes only its preprocessed whole numbers, and the row's own value.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ...model.decision import CHANGED, SAME, UNSURE
from ...model.engine import coarse
from ...util.arrays import Array
from .space import Region, Space

#: The parts in memory have about this many values at most, as do the parts of any one box.
POOL_CELLS = 1_000_000
#: Each round cuts a box's best part, and this share of the number of parts that it has had so far.
#: The search thus dives first, and widens later.
WIDENING = 1 / 16
MAX_ROUNDS = 200
#: A call to the model is costly, so ties are collected, and asked about once in this many rounds.
ASKING_ROUND = 16
#: A flipping point is moved this share of the way to its part's centre, to be clear of thresholds.
INWARD = 1e-6

#: The states of a part. An open one is to be cut. A flat one has the same scores all over, so if
#: they tie, the model's answer at one point holds for all of it. A tied point is only that point.
_OPEN, _FLAT, _TIED_POINT = range(3)

#: Takes the positions of some boxes and a point in each. It asks the model about the nearest points
#: that moves can reach, and returns a mask of those that flip, and the points themselves.
AskModel = Callable[[Array, Array], tuple[Array, Array]]


class BoxOutcomes(NamedTuple):
    """What the search found in each box."""

    #: SAME if the box is proven to hold no flip, CHANGED if one was found, and otherwise UNSURE.
    outcome: Array
    #: That flip, as (boxes, sides), or NaN if there is none.
    point: Array


class _Parts(NamedTuple):
    """Parts of boxes in each of which one rival may still win. Each array has an entry per part."""

    #: The position of the part's box in the region.
    box: Array
    rival: Array
    #: The part's two corners, and the point to try in it. All are (parts, sides).
    low: Array
    high: Array
    point: Array
    #: The higher it is, the sooner the part is cut.
    priority: Array
    #: The side to cut, and the last value of the lower half.
    side: Array
    cut: Array
    state: Array

    def take(self, which: Array) -> "_Parts":
        return _Parts(*(field[which] for field in self))

    def plus(self, other: "_Parts") -> "_Parts":
        return _Parts(*map(np.concatenate, zip(self, other, strict=True)))

    def ranks(self) -> Array:
        """Return each part's rank among those of its box, from 0 for the highest priority."""
        order = np.lexsort((-self.priority, self.box))
        boxes, ranks = self.box[order], np.empty(len(order), int)
        ranks[order] = np.arange(len(order)) - np.searchsorted(boxes, boxes)
        return ranks

    def best(self) -> "_Parts":
        """Return the part of highest priority in each box."""
        return self.take(self.ranks() == 0)


class BranchAndBound:
    """The search of a region's boxes. In each, about `budget` parts may be bounded."""

    def __init__(self, space: Space, region: Region, budget: int, ask_model: AskModel) -> None:
        n_boxes, n_sides = region.ends.shape[1:]
        self._space, self._region, self._ask_model = space, region, ask_model
        self._budget = min(budget, POOL_CELLS // n_sides)
        #: The number of parts that each box has had bounded, besides the whole.
        self._spent = np.zeros(n_boxes, int)
        #: Masks of the boxes that have a flip, and of those that can no longer be proven.
        self._has_flip, self._given_up = np.zeros((2, n_boxes), bool)
        self._flip = np.full((n_boxes, n_sides), np.nan)

    def run(self) -> BoxOutcomes:
        """Search all the boxes. Each starts as one whole part for each rival of its class."""
        space, (n_boxes, n_sides) = self._space, self._flip.shape
        at_once = max(1, POOL_CELLS // (n_sides * space.n_rivals))
        for first in range(0, n_boxes, at_once):
            classes = space.classes[self._region.rows[first : first + at_once]]
            box, rival = np.nonzero(space.margins.offset[classes] > -np.inf)
            box += first
            self._finish(self._examine(box, rival, *self._region.ends[:, box]), 0)
        outcome = np.select([self._has_flip, self._given_up], [CHANGED, UNSURE], SAME)
        return BoxOutcomes(outcome, self._flip)

    def _finish(self, parts: _Parts, rounds: int) -> None:
        """Cut these parts until each of their boxes is decided, or has used up its budget.

        The boxes have had `rounds` rounds already. If the parts outgrow memory, the first half of
        the boxes is finished first.
        """
        while len(parts.box):
            if parts.low.size > POOL_CELLS and parts.box.min() < parts.box.max():
                is_early = parts.box <= (parts.box.min() + parts.box.max()) // 2
                early, parts = parts.take(is_early), parts.take(~is_early)
                self._finish(early, rounds)
                continue
            rounds += 1
            is_open, spent = parts.state == _OPEN, self._spent[parts.box]
            dropped = is_open & ((spent >= self._budget) | (rounds > MAX_ROUNDS))
            self._given_up[parts.box[dropped]] = True
            chosen = is_open & ~dropped & (parts.ranks() <= WIDENING * spent)
            waiting = ~chosen & ~dropped
            if rounds % ASKING_ROUND == 0 or not chosen.any():
                self._settle_ties(parts.take(~is_open))
                waiting &= is_open
                chosen &= ~self._has_flip[parts.box]
            halves = self._halves(parts.take(chosen))
            parts = parts.take(waiting & ~self._has_flip[parts.box]).plus(halves)

    def _halves(self, parts: _Parts) -> _Parts:
        """Cut each part in two at its `cut`, and return the halves that are still undecided."""
        if not len(parts.box):
            return parts
        self._spent += 2 * np.bincount(parts.box, minlength=len(self._spent))
        below, above = self._space.around(self._region, parts.box, parts.side, parts.cut)
        box, rival, low, high = (np.repeat(field, 2, axis=0) for field in parts[:4])
        lower_half = 2 * np.arange(len(below))
        high[lower_half, parts.side], low[lower_half + 1, parts.side] = below, above
        return self._examine(box, rival, low, high)

    def _examine(self, box: Array, rival: Array, low: Array, high: Array) -> _Parts:
        """Bound the rival's lead in each new part, try a point in it, and note any flip.

        Return the parts that this leaves undecided. If points of a box's open parts tie, the best
        such point is added as a part of its own, to be put to the model. `box` has each part's
        position in the region, and `low` and `high` are its (parts, sides) corners.
        """
        space, rows = self._space, self._region.rows
        bound = space.upper_bounds(rows[box], rival, low, high)
        state = np.where(bound.flat | ~(low < high).any(axis=1), _FLAT, _OPEN)
        # The engine suggests each part's point and cut, and its bound is the first priority.
        parts = _Parts(box, rival, low, high, bound.point, bound.most, bound.side, bound.cut, state)
        parts = self._made_feasible(parts.take(~(bound.most < 0)))  # A bound of NaN proves nothing.

        outcome, leads = space.try_points(rows[parts.box], parts.point)
        lead = leads[np.arange(len(leads)), parts.rival]
        parts = parts._replace(priority=coarse(parts.priority) + coarse(lead))
        if (outcome == CHANGED).any():
            best = parts.take(outcome == CHANGED).best()
            self._has_flip[best.box], self._flip[best.box] = True, self._inner_points(best)
        is_open, is_tied = parts.state == _OPEN, outcome == UNSURE
        parts.priority[~is_open] = -np.inf

        # A flat part is settled by its point, unless that ties.
        undecided = ~self._has_flip[parts.box] & (is_open | is_tied)
        if not space.decision.convex:  # In a vote by pairs, a class can lose one and still win.
            beaten = np.flatnonzero(undecided & (lead > 0))
            ends = parts.low[beaten], parts.high[beaten]
            undecided[beaten] = ~space.keeps_class(rows[parts.box[beaten]], *ends)
        ties = undecided & is_open & is_tied
        if not ties.any():
            return parts.take(undecided)
        points = parts.take(ties).best()
        points.state[:], points.priority[:] = _TIED_POINT, -np.inf
        return parts.take(undecided).plus(points)

    def _made_feasible(self, parts: _Parts) -> _Parts:
        """Return the parts with points that the features can take, and cuts that really divide.

        The engine's suggestions know nothing of whole numbers, and have NaN where any value will
        do. There the row's own value is taken.
        """
        low, high, side, cut = parts.low, parts.high, parts.side, parts.cut
        origin = self._space.origin[self._region.rows[parts.box]]
        wanted = np.clip(np.where(np.isnan(parts.point), origin, parts.point), low, high)
        point, indices = self._nearest_feasible(parts, wanted), np.arange(len(side))
        # A bound that counts on an infeasible value stays loose until that value is cut out.
        infeasible = (point < wanted) | (point > wanted)
        loose = infeasible.any(axis=1)
        side[loose] = infeasible[loose].argmax(axis=1)
        cut[loose] = wanted[loose, side[loose]]
        # A side without width cannot be cut, so the widest one is halved.
        thin = ~(low[indices, side] < high[indices, side])
        side[thin] = np.nan_to_num(high[thin] - low[thin]).argmax(axis=1)
        start, end = low[indices, side], high[indices, side]
        cut[thin] = (start[thin] + end[thin]) / 2
        cut = np.fmin(np.fmax(cut, start), np.nextafter(end, -np.inf))
        return parts._replace(point=point, side=side, cut=cut)

    def _nearest_feasible(self, parts: _Parts, points: Array) -> Array:
        """Return the (parts, sides) `points`, with each value moved to the nearest feasible one.

        Only the sides of whole-number features change. The points are preprocessed, so a feasible
        value need not be whole: `around` finds the one below and the one above, and the lower wins
        a tie. A part's ends are always feasible, so only the values between them are moved.
        """
        is_between = (parts.low < points) & (points < parts.high)
        # Each value to move is given by the index of its part, and by its side.
        indices, sides = np.nonzero(self._space.whole & is_between)
        if len(indices):
            points, values = points.copy(), points[indices, sides]
            below, above = self._space.around(self._region, parts.box[indices], sides, values)
            points[indices, sides] = np.where(values - below <= above - values, below, above)
        return points

    def _inner_points(self, parts: _Parts) -> Array:
        """Return the parts' points, moved towards their centres to be clear of any threshold.

        In a flat part they go halfway. A value at an end of the whole box, or the row's own, stays.
        """
        low, high = self._region.ends[:, parts.box]
        origin = self._space.origin[self._region.rows[parts.box]]
        centre = (parts.low + parts.high) / 2
        may_move = (parts.point != low) & (parts.point != high) & (parts.point != origin)
        share = may_move * np.where(parts.state == _FLAT, 0.5, INWARD)[:, None]
        return self._nearest_feasible(parts, parts.point + share * (centre - parts.point))

    def _settle_ties(self, ties: _Parts) -> None:
        """Ask the model about a point in each of these tied parts, and note the flips.

        If no move reaches into a flat part, the model's answer says nothing of that part, and the
        part's box is given up.
        """
        if not len(ties.box):
            return
        points = self._inner_points(ties)
        flips, reached = self._ask_model(ties.box, points)
        has_missed = ((reached < ties.low) | (reached > ties.high)).any(axis=1)
        self._given_up[ties.box[has_missed & (ties.state == _FLAT)]] = True
        best = ties._replace(point=points).take(flips).best()
        self._has_flip[best.box], self._flip[best.box] = True, best.point
