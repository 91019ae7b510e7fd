"""Engines made of other engines: a function of one's scores, or a weighted sum of several."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from ..core.aliases import Array
from ..core.decision import Bounds
from ..core.search.engine import Engine, Sweep
from ..core.search.grid import Grid, Paths
from .limits import ROUNDING
from .recognition import is_exactly

#: Bounds on the whole's scores, given those on each member's.
Combine = Callable[[Sequence[Bounds]], Bounds]


class ComposedEngine(Engine):
    """All members read the same columns."""

    def __init__(self, members: Sequence[Engine], combine: Combine) -> None:
        self._members, self._combine = members, combine
        self.name = " + ".join(dict.fromkeys(member.name for member in members))
        self.work = sum(member.work for member in members)
        self.takes_missing = all(member.takes_missing for member in members)

    def sweep(self, matrix: Array, columns: Array, grid: Grid) -> Sweep:
        sweeps = [member.sweep(matrix, columns, grid) for member in self._members]
        return _ComposedSweep(sweeps, self._combine)

    def box(self, low: Array, high: Array) -> Bounds | None:
        boxes = [box for member in self._members if (box := member.box(low, high))]
        return self._combine(boxes) if len(boxes) == len(self._members) else None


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
    return ComposedEngine([engine], partial(_through, link, rounding))


def weighted_sum(members: Sequence[Engine], weights: Sequence[float], offset: float = 0) -> Engine:
    return ComposedEngine(members, partial(_summed, weights, offset))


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
