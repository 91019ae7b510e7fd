"""Engines made of other engines: a function of one's scores, or a weighted sum of several."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np

from ..core.aliases import Array
from ..core.decision import Bounds
from ..core.search.engine import Boxes, Engine, Peak, Sweep
from ..core.search.grid import Grid, Paths
from .limits import ROUNDING
from .recognition import is_exactly

#: Bounds on the whole's scores, given those on each member's.
Combine = Callable[[Sequence[Bounds]], Bounds]


class ComposedEngine(Engine):
    """All members read the same columns."""

    def __init__(self, members: Sequence[Engine], combine: Combine, pulls: Sequence[float]) -> None:
        """`pulls` say roughly how the whole's scores follow each member's. They only steer."""
        self._members, self._combine, self._pulls = members, combine, pulls
        self.bounds_boxes = all(member.bounds_boxes for member in members)
        self.worst_peak_work = 3 * sum(member.worst_peak_work for member in members)
        self.name = " + ".join(dict.fromkeys(member.name for member in members))
        self.work = sum(member.work for member in members)
        self.takes_missing = all(member.takes_missing for member in members)

    def sweep(self, matrix: Array, columns: Array, grid: Grid) -> Sweep:
        sweeps = [member.sweep(matrix, columns, grid) for member in self._members]
        return _ComposedSweep(sweeps, self._combine)

    def at(self, points: Array) -> Bounds:
        return self._combine([member.at(points) for member in self._members])

    def peak(self, boxes: Boxes) -> Peak:
        """The member that gains most from a cut says where to look and to cut."""
        parts = [member.box(boxes.low, boxes.high, boxes.sides) for member in self._members]
        lower, upper = self._combine(parts)
        most = (boxes.weights * np.where(boxes.weights > 0, upper.T, lower.T)).sum(axis=1)
        peaks = [
            member.peak(boxes._replace(weights=pull * boxes.weights))
            for member, pull in zip(self._members, self._pulls, strict=True)
        ]
        each = Peak(*map(np.array, zip(*peaks, strict=True)))
        leader = each.gain.argmax(axis=0), np.arange(len(most))
        led = Peak(*(field[leader] for field in each))
        return led._replace(most=most, flat=np.logical_and.reduce(each.flat))

    def peak_work(self, n_sides: int) -> int:
        return 3 * sum(member.peak_work(n_sides) for member in self._members)

    def prepare_peaks(self) -> Iterator[None]:
        for member in self._members:
            yield from member.prepare_peaks()


class _ComposedSweep(Sweep):
    def __init__(self, sweeps: Sequence[Sweep], combine: Combine) -> None:
        self._sweeps, self._combine = sweeps, combine
        self.start = combine([sweep.start for sweep in sweeps])
        self.tighten_at_once = min(filter(None, (s.tighten_at_once for s in sweeps)), default=0)

    def spans(self) -> Bounds:
        return self._combine([sweep.spans() for sweep in self._sweeps])

    def steps(self, paths: Paths) -> Bounds:
        return self._combine([sweep.steps(paths) for sweep in self._sweeps])

    def tighten(self, paths: Paths, step: int, values: Array) -> Bounds:
        return self._combine([sweep.tighten(paths, step, values) for sweep in self._sweeps])

    def repeats(self, paths: Paths) -> Array | bool:
        repeats: Array | bool = True
        for sweep in self._sweeps:
            repeats = repeats & sweep.repeats(paths)
        return repeats


def linked(engine: Engine, link: Callable[[Array], Array], rounding: float = ROUNDING) -> Engine:
    """Each score goes through `link`, which never falls. `rounding` is its relative error."""
    return ComposedEngine([engine], partial(_through, link, rounding), [1])


def weighted_sum(members: Sequence[Engine], weights: Sequence[float], offset: float = 0) -> Engine:
    return ComposedEngine(members, partial(_summed, weights, offset), weights)


def with_link_of(loss: Any, engine: Engine) -> Engine | None:
    """From raw scores to the predictions of a scikit-learn regressor with this loss."""
    if is_exactly(loss.link, "sklearn._loss.link", "LogLink"):
        return linked(engine, np.exp)
    return engine if is_exactly(loss.link, "sklearn._loss.link", "IdentityLink") else None


def _through(link: Callable[[Array], Array], rounding: float, parts: Sequence[Bounds]) -> Bounds:
    lower, upper = map(link, parts[0])
    return Bounds(lower - rounding * np.abs(lower), upper + rounding * np.abs(upper))


def _summed(weights: Sequence[float], offset: float, parts: Sequence[Bounds]) -> Bounds:
    lower = np.full(parts[0].lower.shape, offset - ROUNDING * abs(offset))
    upper = np.full(lower.shape, offset + ROUNDING * abs(offset))
    for weight, part in zip(weights, parts, strict=True):
        least, most = (weight * bound for bound in (part if weight >= 0 else reversed(part)))
        lower += least - ROUNDING * np.abs(least)
        upper += most + ROUNDING * np.abs(most)
    return Bounds(lower, upper)
