"""Engines made of other engines, for ensembles, calibration and link functions.

The method is interval arithmetic: each member bounds its own scores, and a function combines
those intervals and widens them for its own rounding. This ignores that the members move together,
so the result is true but may be loose. `Bounds` have the scores on their first axis.

An engine is a fast stand-in that bounds a model's scores. A box gives each column an interval, and
its *sides* are the columns in which it has width. A *path* is the steps that one column of one row
takes, down or up. A *flip* is a change of the predicted class.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np

from ...core.model.decision import Bounds
from ...core.model.engine import Boxes, Engine, Sweep, UpperBound
from ...core.model.grid import Grid, Paths
from ...core.util.arrays import Array
from .limits import ROUNDING
from .recognition import is_exactly

#: Takes one `Bounds` for each member's scores, and returns bounds on the combined scores.
Combine = Callable[..., Bounds]

#: Roughly how many numbers per row a member's sweep keeps while the other members work.
KEPT_WORK = 100
#: The slope that a member is given where it has no measurable effect, as on a plateau.
FAINT_SLOPE = 1e-6


class ComposedEngine(Engine):
    """Bounds a function of the scores of member engines, which all read the same matrix."""

    def __init__(self, members: Sequence[Engine], combine: Combine) -> None:
        self._members, self._combine = members, combine
        self.bounds_boxes = all(member.bounds_boxes for member in members)
        self.worst_bound_work = 3 * sum(member.worst_bound_work for member in members)
        names = (name for member in members for name in member.name.split(" + "))
        self.name = " + ".join(dict.fromkeys(names))
        self.work = max(member.work for member in members) + KEPT_WORK * (len(members) - 1)
        self.takes_missing = all(member.takes_missing for member in members)

    def accepts(self, matrix: Array) -> bool:
        """Return whether every member can be trusted with all the rows of the matrix."""
        return all(member.accepts(matrix) for member in self._members)

    def after_projection(self, weights: Array) -> Engine | None:
        """Return the engine for rows that are multiplied by `weights` first, or None.

        Every member must be able to fold the weights into its own parameters.
        """
        folded = all_or_empty([member.after_projection(weights) for member in self._members])
        return ComposedEngine(folded, self._combine) if folded else None

    def sweep(self, matrix: Array, columns: Array, grid: Grid) -> Sweep:
        """Return bounds on the rows' scores as each of `columns` alone takes the grid's values."""
        sweeps = [member.sweep(matrix, columns, grid) for member in self._members]
        return _ComposedSweep(sweeps, self._combine)

    def at(self, points: Array) -> Bounds:
        """Return (scores, rows) bounds at the rows of `points`."""
        return self._combine(*(member.at(points) for member in self._members))

    def box(self, low: Array, high: Array, sides: Array) -> Bounds:
        """Return (scores, boxes) bounds over the boxes between the rows of `low` and `high`."""
        return self._combine(*(member.box(low, high, sides) for member in self._members))

    def _slopes(self, member_bounds: list[Bounds], weights: Array) -> Iterator[Array]:
        """Yield, for each member, how the weighted sum of the combined scores follows its scores.

        The (boxes, member's scores) slopes are finite differences from one end of a score's bounds
        to the other, with all other scores in the middle of theirs. They only steer the search.
        """
        finite = [np.clip(np.nan_to_num(bounds), -1e6, 1e6) for bounds in member_bounds]
        middles = [(lower + upper) / 2 for lower, upper in finite]

        def total(member: int, score: int, values: Array) -> Array:
            """Return the weighted sum if one score of one member has these values."""
            points = [*middles[:member], middles[member].copy(), *middles[member + 1 :]]
            points[member][score] = values
            combined = self._combine(*(Bounds(point, point) for point in points))
            return (weights.T * (combined.lower + combined.upper)).sum(axis=0) / 2

        for member, (lower, upper) in enumerate(finite):
            rises = [
                total(member, score, upper[score]) - total(member, score, lower[score])
                for score in range(len(lower))
            ]
            slopes = np.nan_to_num(np.array(rises) / (upper - lower), posinf=0, neginf=0).T
            slopes[~slopes.any(axis=1), -1] = FAINT_SLOPE
            yield slopes

    def upper_bound(self, boxes: Boxes) -> UpperBound:
        """Bound each box's weighted sum of scores by combining the members' intervals.

        The member that gains most from a cut says where to look for a flip, and where to cut.
        """
        bounds = [member.box(boxes.low, boxes.high, boxes.sides) for member in self._members]
        lower, upper = self._combine(*bounds)
        highest = (boxes.weights * np.where(boxes.weights > 0, upper.T, lower.T)).sum(axis=1)
        answers = [
            member.upper_bound(boxes._replace(weights=slopes))
            for member, slopes in zip(
                self._members, self._slopes(bounds, boxes.weights), strict=True
            )
        ]
        stacked = UpperBound(*map(np.array, zip(*answers, strict=True)))  # (members, boxes, ...)
        # This is the index of a member for each box. A member that is flat is constant in the box.
        leader = np.where(stacked.flat, -1, stacked.gain).argmax(axis=0)
        chosen = UpperBound(*(field[leader, np.arange(len(leader))] for field in stacked))
        point = chosen.point
        for other in stacked.point:  # The others fill in the sides that the leader leaves as NaN.
            point = np.where(np.isnan(point), other, point)
        return chosen._replace(most=highest, point=point, flat=stacked.flat.all(axis=0))

    def bound_work(self, n_sides: int) -> int:
        """Return roughly how many numbers `upper_bound` handles for a box with so many sides.

        Each member counts three times: for both ends of its interval, and for choosing the cut.
        """
        return 3 * sum(member.bound_work(n_sides) for member in self._members)

    def prepare_upper_bounds(self) -> Iterator[None]:
        """Run each member's set-up for `upper_bound`, yielding so that a user can cancel."""
        for member in self._members:
            yield from member.prepare_upper_bounds()


class _ComposedSweep(Sweep):
    """Passes each request on to the members' sweeps, and combines their bounds."""

    def __init__(self, sweeps: Sequence[Sweep], combine: Combine) -> None:
        self._sweeps, self._combine = sweeps, combine
        self.start = combine(*(sweep.start for sweep in sweeps))
        self.tighten_at_once = min(filter(None, (s.tighten_at_once for s in sweeps)), default=0)

    def spans(self) -> Bounds:
        """Return (scores, columns, 2, rows) bounds that hold at all steps of each path."""
        return self._combine(*(sweep.spans() for sweep in self._sweeps))

    def steps(self, paths: Paths) -> Bounds:
        """Return (scores, steps, paths) bounds at each step of these paths."""
        return self._combine(*(sweep.steps(paths) for sweep in self._sweeps))

    def tighten(self, paths: Paths, step: int) -> Bounds:
        """Return (scores, paths) bounds at one step, as narrow as the members can make them."""
        return self._combine(*(sweep.tighten(paths, step) for sweep in self._sweeps))

    def repeats(self, paths: Paths) -> Array | bool:
        """Return a (steps, paths) mask of where every member answers as at the step before."""
        repeats: Array | bool = True
        for sweep in self._sweeps:
            repeats = repeats & sweep.repeats(paths)
        return repeats


def all_or_empty(engines: Sequence[Engine | None]) -> list[Engine]:
    """Return the engines, or an empty list if any of them is None."""
    return [engine for engine in engines if engine] if all(engines) else []


def through(engine: Engine, function: Callable[[Bounds], Bounds]) -> Engine:
    """Return an engine whose bounds are those of `engine`, passed through `function`."""
    return ComposedEngine([engine], function)


def side_by_side(members: Sequence[Engine]) -> Engine:
    """Return an engine whose scores are those of all the members, in order."""
    return ComposedEngine(members, _concatenated)


def linked(engine: Engine, link: Callable[[Array], Array], rounding: float = ROUNDING) -> Engine:
    """Return an engine for `link(score)`, given a non-decreasing link and its relative error."""
    return through(engine, partial(_monotone, link, rounding))


def weighted_sum(members: Sequence[Engine], weights: Sequence[float], offset: float = 0) -> Engine:
    """Return an engine for `offset` plus the weighted sum of the members' scores."""
    return ComposedEngine(members, partial(_summed, weights, offset))


def with_link_of(loss: Any, engine: Engine) -> Engine | None:
    """Return an engine for the predictions of a scikit-learn regressor with this loss.

    `engine` bounds its raw scores. A link other than the identity or the logarithm gives None.
    """
    if is_exactly(loss.link, "sklearn._loss.link", "LogLink"):
        return linked(engine, np.exp)
    return engine if is_exactly(loss.link, "sklearn._loss.link", "IdentityLink") else None


def _concatenated(*members: Bounds) -> Bounds:
    """Join the members' bounds along the axis of the scores."""
    return Bounds(*map(np.concatenate, zip(*members, strict=True)))


def _monotone(link: Callable[[Array], Array], rounding: float, scores: Bounds) -> Bounds:
    """Apply a non-decreasing function to both bounds, and widen them by its relative error."""
    lower, upper = map(link, scores)
    return Bounds(lower - rounding * np.abs(lower), upper + rounding * np.abs(upper))


def _summed(weights: Sequence[float], offset: float, *members: Bounds) -> Bounds:
    """Return bounds on `offset` plus the weighted sum, widened for the rounding of each term."""
    lower = np.full(members[0].lower.shape, offset - ROUNDING * abs(offset))
    upper = np.full(lower.shape, offset + ROUNDING * abs(offset))
    for weight, bounds in zip(weights, members, strict=True):
        low, high = (weight * end for end in (bounds if weight >= 0 else reversed(bounds)))
        lower += low - ROUNDING * np.abs(low)
        upper += high + ROUNDING * np.abs(high)
    return Bounds(lower, upper)
