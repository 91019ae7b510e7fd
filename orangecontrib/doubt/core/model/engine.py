"""The seam between the search and the engines, which bound a model's scores."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..util.arrays import Array, Name, groups
from .decision import Bounds, Decision
from .grid import Grid, ListedGrid, Paths
from .lineage import Route

#: Numbers beyond this overflow somewhere in most models: they get no engine.
HUGE = 1e30
#: Bounds this close together hold only rounding, so the score is in their middle.
TIGHT = 1e-6


#: Whether the job for which this thread is building an engine is large enough to wait for Numba.
IS_LARGE_JOB = ContextVar("is_large_job", default=False)


class EngineFailure(Exception):
    """An engine, or the lineage, must not be trusted. The model is then asked everything."""


@contextmanager
def engine_at_work() -> Iterator[None]:
    """Engines read what libraries keep private, so any surprise in one is its failure."""
    try:
        with np.errstate(all="ignore"):  # what overflows comes out as unsure
            yield
    except MemoryError:
        raise
    except Exception as error:
        raise EngineFailure(f"{type(error).__name__}: {error}") from error


def coarse(guides: Array) -> Array:
    """Finite and in single precision, so that a batch's rounding does not choose between equals."""
    return np.fmin(np.fmax(guides, -1e30), 1e30).astype(np.float32)


class Sweep(ABC):
    """The scores of a block of rows, as one column at a time goes through a grid.

    The search asks from cheap to dear, each time about what is still open.
    """

    #: (scores, rows) before any move
    start: Bounds
    #: How many paths `tighten` takes at once; 0 if it knows no more than `steps`.
    tighten_at_once = 0

    @abstractmethod
    def spans(self) -> Bounds:
        """(scores, columns, 2, rows) bounds that hold at all steps, down and up."""

    @abstractmethod
    def steps(self, paths: Paths) -> Bounds:
        """(scores, steps, paths)"""

    def tighten(self, paths: Paths, step: int) -> Bounds:
        """(scores, paths) at one step, counted from 0."""
        lower, upper = self.steps(paths)
        return Bounds(lower[:, step], upper[:, step])

    def repeats(self, paths: Paths) -> Array | bool:
        """(steps, paths) where the model is sure to answer as at the step before."""
        return False


class Boxes(NamedTuple):
    """Boxes in the model's columns, each with a weighted sum of the scores to be bounded."""

    #: (boxes, columns)
    low: Array
    high: Array
    #: The columns in which `low` and `high` may differ.
    sides: Array
    #: (boxes, scores)
    weights: Array

    def ends(self) -> tuple[Array, Array]:
        """(boxes, sides)"""
        return self.low[:, self.sides], self.high[:, self.sides]

    def centre(self) -> Array:
        """(boxes, columns)"""
        return (self.low + self.high) / 2

    def radius(self) -> Array:
        """(boxes, sides)"""
        low, high = self.ends()
        return (high - low) / 2

    def size(self) -> Array:
        """(boxes, columns) the largest magnitudes, by which rounding grows."""
        return np.maximum(np.abs(self.low), np.abs(self.high))

    def corner(self, slopes: Array) -> Array:
        """(boxes, sides) the end that each slope rises to; NaN where there is no slope."""
        low, high = self.ends()
        return np.where(slopes > 0, high, np.where(slopes < 0, low, np.nan))


class UpperBound(NamedTuple):
    """How high each box's sum can get. Proofs rest on `most` and `flat`; the rest only steers."""

    most: Array
    #: (boxes, sides) where the sum may be highest; NaN where any value will do
    point: Array
    #: The side to cut, the last value of its lower part, and about how much that would help.
    side: Array
    cut: Array
    gain: Array
    #: Whether the model computes the very same numbers all over the box.
    flat: Array

    @classmethod
    def halving(cls, boxes: Boxes, most: Array, point: Array, gains: Array) -> "UpperBound":
        """For smooth scores: cut in the middle of the side with the most (boxes, sides) gain."""
        side = coarse(gains).argmax(axis=1)
        each, column = np.arange(len(side)), boxes.sides[side]
        cut = (boxes.low[each, column] + boxes.high[each, column]) / 2
        return cls(most, point, side, cut, gains[each, side], np.zeros(len(side), bool))


class Engine(ABC):
    """Bounds a model's scores, rounding included, by sharing the work of many changes."""

    name: str
    #: Roughly how many numbers it handles per row; blocks are sized by it.
    work = 0
    takes_missing = False
    #: Whether it gives `upper_bound` and a quick `at`, on which proofs rest.
    bounds_boxes = False
    #: The most numbers that `upper_bound` handles for a box, if wide ones cost far more than usual.
    worst_bound_work = 0

    def accepts(self, matrix: Array) -> bool:
        """Whether it can be trusted with these rows."""
        if -HUGE < matrix.min() <= matrix.max() < HUGE:
            return True
        return self.takes_missing and not (np.abs(matrix) >= HUGE).any()

    def accepted_rows(self, matrix: Array) -> Array:
        """Return a mask of the rows that it can be trusted with."""
        if self.accepts(matrix):
            return np.ones(len(matrix), bool)
        return np.array([self.accepts(row[None]) for row in matrix])

    def behind(self, weights: Array) -> "Engine | None":
        """The engine for rows that are multiplied by this matrix first, if it can take that in."""
        return None

    @abstractmethod
    def sweep(self, matrix: Array, columns: Array, grid: Grid) -> Sweep:
        """Follow the rows of `matrix` as each of `columns` goes through the grid."""

    def along(self, matrix: Array, columns: Array, values: Array) -> Bounds:
        parts = []
        for column, rows in groups(columns):
            # A grid has two sides. The values go on the first, and the second stays at the start.
            moving = values[:, rows]
            grid = ListedGrid(np.array([[moving, np.broadcast_to(moving[0], moving.shape)]]))
            zeros = np.zeros(len(rows), int)
            paths = Paths(zeros, zeros, np.arange(len(rows)))
            parts.append(self.sweep(matrix[rows], np.array([column]), grid).steps(paths))
        # The parts are sorted by column, so put the rows back in their order.
        order = np.argsort(np.argsort(columns, kind="stable"))
        return Bounds(*np.concatenate(parts, axis=-1)[..., order])

    def at(self, points: Array) -> Bounds:
        """Return (scores, rows) bounds at the rows of a matrix.

        An engine that has nothing quicker starts a sweep in which no value moves.
        """
        still = ListedGrid(np.tile(points[:, 0], (1, 2, 1, 1)))
        return self.sweep(points, np.zeros(1, int), still).start

    def upper_bound(self, boxes: Boxes) -> UpperBound:
        raise NotImplementedError

    def bound_work(self, n_sides: int) -> int:
        """Roughly how many numbers `upper_bound` handles per box."""
        return self.work

    def prepare_upper_bounds(self) -> Iterator[None]:
        """Does ahead the long work that the first `upper_bound` would, pausing for a cancel."""
        yield from ()

    def box(self, low: Array, high: Array, sides: Array) -> Bounds:
        """(scores, rows) bounds between two matrices, which differ in these columns at most."""

        def most(weights: Array) -> Array:
            return self.upper_bound(Boxes(low, high, sides, np.tile(weights, (len(low), 1)))).most

        each_score = np.eye(len(self.at(low[:1]).lower))
        return Bounds(
            np.array([-most(-weights) for weights in each_score]),
            np.array([most(weights) for weights in each_score]),
        )


@dataclass(frozen=True)
class AttachedEngine:
    """An engine, with the way from the user's features in, and from its scores out."""

    engine: Engine
    decision: Decision
    #: The label of each of the decision's classes.
    labels: Array
    #: For the features that reach exactly one column by monotone steps.
    routes: Mapping[Name, tuple[int, Route]]
    #: From bounds on its scores to bounds on those of the model, by the names in `Outputs`.
    outputs: Mapping[str, Callable[[Bounds], Bounds]]
    #: From scores to the model's own probabilities, if those can be told; of two, the second's.
    probabilities: Callable[[Array], Array | None] | None = None

    def classes_of(self, labels: Array) -> Array:
        """Their indices among the decision's classes."""
        return (labels[:, None] == self.labels).argmax(axis=1)

    def probability_of(self, classes: Array, scores: Bounds) -> Array:
        lower, upper = scores
        by_class = self.probabilities((lower + upper) / 2) if self.probabilities else None
        if by_class is None:
            return np.full(len(classes), np.nan)
        if len(by_class) == 1:
            by_class = np.vstack((1 - by_class, by_class))
        chosen = by_class[classes, np.arange(len(classes))]
        return np.where((upper - lower).max(axis=0) < TIGHT, chosen, np.nan)
