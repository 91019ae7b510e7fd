"""Engines made of other engines: a function of one's scores, or a weighted sum of several."""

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

#: Bounds on the whole's scores, given those on each member's.
Combine = Callable[[Sequence[Bounds]], Bounds]


#: Roughly how many numbers a member's sweep holds on to, per row.
KEPT_WORK = 100
#: A member's pull on the whole where none shows, as on a plateau.
FAINT_PULL = 1e-6


class ComposedEngine(Engine):
    """All members read the same columns."""

    def __init__(self, members: Sequence[Engine], combine: Combine) -> None:
        self._members, self._combine = members, combine
        self.bounds_boxes = all(member.bounds_boxes for member in members)
        self.worst_bound_work = 3 * sum(member.worst_bound_work for member in members)
        names = (name for member in members for name in member.name.split(" + "))
        self.name = " + ".join(dict.fromkeys(names))
        # The members work one after the other, but each keeps its bounds.
        self.work = max(member.work for member in members) + KEPT_WORK * (len(members) - 1)
        self.takes_missing = all(member.takes_missing for member in members)

    def accepts(self, matrix: Array) -> bool:
        return all(member.accepts(matrix) for member in self._members)

    def behind(self, weights: Array) -> Engine | None:
        members = [member.behind(weights) for member in self._members]
        folded = [member for member in members if member]
        return ComposedEngine(folded, self._combine) if all(members) else None

    def sweep(self, matrix: Array, columns: Array, grid: Grid) -> Sweep:
        sweeps = [member.sweep(matrix, columns, grid) for member in self._members]
        return _ComposedSweep(sweeps, self._combine)

    def at(self, points: Array) -> Bounds:
        return self._combine([member.at(points) for member in self._members])

    def box(self, low: Array, high: Array, sides: Array) -> Bounds:
        return self._combine([member.box(low, high, sides) for member in self._members])

    def _pulls(self, parts: list[Bounds], weights: Array) -> Iterator[Array]:
        """For each member, (boxes, scores) roughly how the weighted sum follows its scores."""
        ends = [Bounds(*(np.clip(np.nan_to_num(end), -1e6, 1e6) for end in p)) for p in parts]
        middles = [(lower + upper) / 2 for lower, upper in ends]

        def total(index: int, score: int, values: Array) -> Array:
            points = [*middles[:index], middles[index].copy(), *middles[index + 1 :]]
            points[index][score] = values
            whole = self._combine([Bounds(point, point) for point in points])
            return (weights.T * (whole.lower + whole.upper)).sum(axis=0) / 2

        for index, (lower, upper) in enumerate(ends):
            rises = [
                total(index, score, upper[score]) - total(index, score, lower[score])
                for score in range(len(lower))
            ]
            pulls = np.nan_to_num(np.array(rises) / (upper - lower), posinf=0, neginf=0).T
            pulls[~pulls.any(axis=1), -1] = FAINT_PULL
            yield pulls

    def upper_bound(self, boxes: Boxes) -> UpperBound:
        """The member that gains most from a cut says where to look and to cut."""
        parts = [member.box(boxes.low, boxes.high, boxes.sides) for member in self._members]
        lower, upper = self._combine(parts)
        most = (boxes.weights * np.where(boxes.weights > 0, upper.T, lower.T)).sum(axis=1)
        upper_bounds = [
            member.upper_bound(boxes._replace(weights=pulls))
            for member, pulls in zip(self._members, self._pulls(parts, boxes.weights), strict=True)
        ]
        each = UpperBound(*map(np.array, zip(*upper_bounds, strict=True)))
        leader = np.where(each.flat, -1, each.gain).argmax(axis=0), np.arange(len(most))
        led = UpperBound(*(field[leader] for field in each))
        point = led.point
        for other in each.point:  # where the leader does not care
            point = np.where(np.isnan(point), other, point)
        return led._replace(most=most, point=point, flat=np.logical_and.reduce(each.flat))

    def bound_work(self, n_sides: int) -> int:
        return 3 * sum(member.bound_work(n_sides) for member in self._members)

    def prepare_upper_bounds(self) -> Iterator[None]:
        for member in self._members:
            yield from member.prepare_upper_bounds()


class _ComposedSweep(Sweep):
    def __init__(self, sweeps: Sequence[Sweep], combine: Combine) -> None:
        self._sweeps, self._combine = sweeps, combine
        self.start = combine([sweep.start for sweep in sweeps])
        self.tighten_at_once = min(filter(None, (s.tighten_at_once for s in sweeps)), default=0)

    def spans(self) -> Bounds:
        return self._combine([sweep.spans() for sweep in self._sweeps])

    def steps(self, paths: Paths) -> Bounds:
        return self._combine([sweep.steps(paths) for sweep in self._sweeps])

    def tighten(self, paths: Paths, step: int) -> Bounds:
        return self._combine([sweep.tighten(paths, step) for sweep in self._sweeps])

    def repeats(self, paths: Paths) -> Array | bool:
        repeats: Array | bool = True
        for sweep in self._sweeps:
            repeats = repeats & sweep.repeats(paths)
        return repeats


def through(engine: Engine, function: Callable[[Bounds], Bounds]) -> Engine:
    return ComposedEngine([engine], partial(_of_one, function))


def side_by_side(members: Sequence[Engine]) -> Engine:
    """All their scores, in order."""
    return ComposedEngine(members, _concatenated)


def linked(engine: Engine, link: Callable[[Array], Array], rounding: float = ROUNDING) -> Engine:
    """Each score goes through `link`, which never falls. `rounding` is its relative error."""
    return through(engine, partial(_rising, link, rounding))


def weighted_sum(members: Sequence[Engine], weights: Sequence[float], offset: float = 0) -> Engine:
    return ComposedEngine(members, partial(_summed, weights, offset))


def weighted_mean(members: Sequence[Engine], weights: Sequence[float] | None = None) -> Engine:
    shares = np.array([1] * len(members) if weights is None else weights, float)
    return weighted_sum(members, list(shares / shares.sum()))


def with_link_of(loss: Any, engine: Engine) -> Engine | None:
    """From raw scores to the predictions of a scikit-learn regressor with this loss."""
    if is_exactly(loss.link, "sklearn._loss.link", "LogLink"):
        return linked(engine, np.exp)
    return engine if is_exactly(loss.link, "sklearn._loss.link", "IdentityLink") else None


def _of_one(function: Callable[[Bounds], Bounds], parts: Sequence[Bounds]) -> Bounds:
    return function(parts[0])


def _concatenated(parts: Sequence[Bounds]) -> Bounds:
    return Bounds(*map(np.concatenate, zip(*parts, strict=True)))


def _rising(link: Callable[[Array], Array], rounding: float, scores: Bounds) -> Bounds:
    lower, upper = map(link, scores)
    return Bounds(lower - rounding * np.abs(lower), upper + rounding * np.abs(upper))


def _summed(weights: Sequence[float], offset: float, parts: Sequence[Bounds]) -> Bounds:
    lower = np.full(parts[0].lower.shape, offset - ROUNDING * abs(offset))
    upper = np.full(lower.shape, offset + ROUNDING * abs(offset))
    for weight, part in zip(weights, parts, strict=True):
        least, most = (weight * bound for bound in (part if weight >= 0 else reversed(part)))
        lower += least - ROUNDING * np.abs(least)
        upper += most + ROUNDING * np.abs(most)
    return Bounds(lower, upper)
