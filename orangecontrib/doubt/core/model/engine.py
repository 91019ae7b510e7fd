"""The interface between the searches and the engines, which bound a model's scores quickly.

Asking a model about every nudge of every row is slow. An engine knows the inside of one family of
models, and shares work between nearby points. It returns `Bounds` that are sure to hold the model's
own scores, rounding included. It knows nothing of classes: a `Decision` turns the bounds into a
class, and the model is asked wherever they are too wide to tell. The engines themselves are in
`engines/`.

A score is a number from which the model picks its class, such as a logit. A matrix is (rows,
columns) in the model's own columns, after preprocessing. An engine answers in three ways:
- `at` bounds the scores at single points.
- `sweep` bounds them along paths. A path is the series of values, or steps, that one column of one
  row takes as it moves down or up. The search for single flips uses this.
- `upper_bound` and `box` bound them over boxes, in which many columns vary at once, each within an
  interval. The joint search proves with these that no flip exists.
"""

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

#: Values beyond this overflow somewhere in most models, so no engine accepts them.
HUGE = 1e30
#: Bounds this close together differ only by rounding, so their middle can stand for the score.
TIGHT = 1e-6


#: Whether the job for which this thread is building an engine is large enough to wait for Numba.
IS_LARGE_JOB = ContextVar("is_large_job", default=False)


class EngineFailure(Exception):
    """Raised when an engine, or our copy of the preprocessing, cannot be trusted.

    `with_fallback` catches it, and runs the job again by asking the model about everything.
    """


@contextmanager
def guard_engine() -> Iterator[None]:
    """Turn any exception in the block, other than a MemoryError, into an EngineFailure.

    Engines read what libraries keep private, so a new release can break one in any way. That should
    cost the user time, and not the analysis.
    """
    try:
        with np.errstate(all="ignore"):  # what overflows comes out as unsure
            yield
    except MemoryError:
        raise
    except Exception as error:
        raise EngineFailure(f"{type(error).__name__}: {error}") from error


def coarse(values: Array) -> Array:
    """Return the values in single precision, clipped to ±1e30, with NaN as the lowest.

    Searches rank their candidates by such values. In double precision, rounding noise that depends
    on the batch would choose between candidates that are really equal.
    """
    return np.fmin(np.fmax(values, -1e30), 1e30).astype(np.float32)


class Sweep(ABC):
    """Bounds on the scores of a block of rows, as one column at a time moves away from its value.

    Each column of each row has two paths, down and up, whose values come from a `Grid`. The search
    calls `spans`, `steps` and `tighten` in that order. Each costs more than the one before, and is
    asked only about what that one left undecided.
    """

    #: The (scores, rows) bounds before anything has moved.
    start: Bounds
    #: How many paths `tighten` takes in one call. It is 0 if that gives no more than `steps` does.
    tighten_at_once = 0

    @abstractmethod
    def spans(self) -> Bounds:
        """Return (scores, columns, 2, rows) bounds that each hold at all the steps of a path.

        The axis of length 2 is the direction: down, then up.
        """

    @abstractmethod
    def steps(self, paths: Paths) -> Bounds:
        """Return (scores, steps, paths) bounds at each step of the given paths."""

    def tighten(self, paths: Paths, step: int) -> Bounds:
        """Return the tightest (scores, paths) bounds at one step, counted from 0.

        Engines whose `steps` only approximates override this with a full evaluation.
        """
        lower, upper = self.steps(paths)
        return Bounds(lower[:, step], upper[:, step])

    def repeats(self, paths: Paths) -> Array | bool:
        """Return a (steps, paths) mask of where the model must answer as at the step before.

        The model need not be asked again there. A plain False means that no such step is known.
        """
        return False


class Boxes(NamedTuple):
    """Axis-aligned boxes in the model's columns, each with a weighted sum of scores to bound.

    The sum is usually one class's lead over another, with weights of 1 and -1. A side is a column
    in which the boxes may have some width.
    """

    #: The lowest and the highest corner of each box, both as (boxes, columns).
    low: Array
    high: Array
    #: The indices of the columns in which `low` and `high` may differ.
    sides: Array
    #: The weight of each score in each box's sum, as (boxes, scores).
    weights: Array

    def ends(self) -> tuple[Array, Array]:
        """Return the low and the high end of each side, both as (boxes, sides)."""
        return self.low[:, self.sides], self.high[:, self.sides]

    def centre(self) -> Array:
        """Return the (boxes, columns) middle of each box."""
        return (self.low + self.high) / 2

    def radius(self) -> Array:
        """Return half the width of each side, as (boxes, sides)."""
        low, high = self.ends()
        return (high - low) / 2

    def size(self) -> Array:
        """Return each column's largest magnitude, as (boxes, columns). Rounding grows with it."""
        return np.maximum(np.abs(self.low), np.abs(self.high))

    def corner(self, slopes: Array) -> Array:
        """Return the corner at which a linear function with these slopes is highest.

        The slopes and the result are (boxes, sides). Where a slope is zero, the result is NaN.
        """
        low, high = self.ends()
        return np.where(slopes > 0, high, np.where(slopes < 0, low, np.nan))


class UpperBound(NamedTuple):
    """How high each box's weighted sum of scores can get, with hints for branch and bound.

    Proofs rest on `most` and `flat`, so those must be right. The other fields only say where to
    look for a flip and how to split the box. Each field has one entry for each box.
    """

    #: No point of the box has a higher sum than this.
    most: Array
    #: A guess at where the sum is highest, as (boxes, sides). It is NaN where any value will do.
    point: Array
    #: Where to split the box: an index into its sides, the last value of the lower part, and an
    #: estimate of how much the split would lower the bound.
    side: Array
    cut: Array
    gain: Array
    #: Whether the model computes the very same numbers all over the box.
    flat: Array

    @classmethod
    def halving(cls, boxes: Boxes, most: Array, point: Array, gains: Array) -> "UpperBound":
        """Return a bound that advises cutting each box in half, across its most useful side.

        `gains` is (boxes, sides), and estimates how much a cut of each side would lower the bound.
        This suits smooth scores, which have no thresholds to cut at.
        """
        side = coarse(gains).argmax(axis=1)
        rows, column = np.arange(len(side)), boxes.sides[side]
        cut = (boxes.low[rows, column] + boxes.high[rows, column]) / 2
        return cls(most, point, side, cut, gains[rows, side], np.zeros(len(side), bool))


class Engine(ABC):
    """Bounds the scores of one fitted model, faster than the model could compute them.

    A subclass needs only `name` and `sweep`. To support proofs, it also sets `bounds_boxes`, and
    overrides `at` and `upper_bound`. Bounds may be loose, but must always hold the score that the
    model itself would compute, with its rounding.
    """

    #: The engine's name, as users see it.
    name: str
    #: Roughly how many numbers it handles for a row. Blocks of rows are sized by this.
    work = 0
    #: Whether it accepts rows with NaN.
    takes_missing = False
    #: Whether it has `upper_bound` and a quick `at`, on which proofs rest.
    bounds_boxes = False
    #: The most numbers that `upper_bound` handles for a box, if wide ones cost far more than usual.
    worst_bound_work = 0

    def accepts(self, matrix: Array) -> bool:
        """Return whether no value is huge, and none is missing unless the engine takes those."""
        if -HUGE < matrix.min() <= matrix.max() < HUGE:
            return True
        return self.takes_missing and not (np.abs(matrix) >= HUGE).any()

    def accepted_rows(self, matrix: Array) -> Array:
        """Return a mask of the rows of the matrix that the engine can be trusted with."""
        if self.accepts(matrix):
            return np.ones(len(matrix), bool)
        return np.array([self.accepts(row[None]) for row in matrix])

    def after_projection(self, weights: Array) -> "Engine | None":
        """Return an engine that scores `x` as this one scores `x @ weights`, or else None.

        A linear model, for one, can fold a projection such as PCA into its own weights.
        """
        return None

    @abstractmethod
    def sweep(self, matrix: Array, columns: Array, grid: Grid) -> Sweep:
        """Return the bounds for the rows of `matrix`, as each of `columns` moves by itself.

        `columns` holds indices into the matrix. The grid has the values for each, in that order.
        """

    def along(self, matrix: Array, columns: Array, values: Array) -> Bounds:
        """Return (scores, steps, rows) bounds as each row moves one column of its own.

        Row `i` gives the values `values[:, i]` to the column `columns[i]`. The matrix holds the
        first of them already, and later ones lead ever further away.
        """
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
        """Return how high each box's weighted sum can get. It needs `bounds_boxes`."""
        raise NotImplementedError

    def bound_work(self, n_sides: int) -> int:
        """Return roughly how many numbers `upper_bound` handles for a box with so many sides."""
        return self.work

    def prepare_upper_bounds(self) -> Iterator[None]:
        """Do any long set-up for `upper_bound`, yielding often so that the caller can cancel."""
        yield from ()

    def box(self, low: Array, high: Array, sides: Array) -> Bounds:
        """Return (scores, rows) bounds over the box between each row of `low` and of `high`.

        The two matrices differ only in the columns `sides`. Each score is bounded from above by
        `upper_bound`, and from below by the upper bound of its negative.
        """

        def highest(weights: Array) -> Array:
            return self.upper_bound(Boxes(low, high, sides, np.tile(weights, (len(low), 1)))).most

        unit_weights = np.eye(len(self.at(low[:1]).lower))
        return Bounds(
            np.array([-highest(-weights) for weights in unit_weights]),
            np.array([highest(weights) for weights in unit_weights]),
        )


@dataclass(frozen=True)
class AttachedEngine:
    """An engine, with all that connects it to one model's features, classes and outputs."""

    engine: Engine
    #: The rule that turns the engine's scores into a class.
    decision: Decision
    #: The model's label for each of the decision's classes.
    labels: Array
    #: For each feature that a sweep can follow: the index of the one column that it becomes, and
    #: the monotone preprocessing steps that lead there.
    routes: Mapping[Name, tuple[int, Route]]
    #: Functions that turn bounds on the engine's scores into bounds on what the model returns, by
    #: the name of scikit-learn's method, such as "predict_proba". They serve to test the engine.
    outputs: Mapping[str, Callable[[Bounds], Bounds]]
    #: Turns (scores, rows) into the model's (classes, rows) probabilities, if that is known. Of two
    #: classes, it may give only the second's.
    probabilities: Callable[[Array], Array | None] | None = None

    def classes_of(self, labels: Array) -> Array:
        """Return the index of each of the model's labels among the decision's classes."""
        return (labels[:, None] == self.labels).argmax(axis=1)

    def probability_of(self, classes: Array, scores: Bounds) -> Array:
        """Return the model's probability of each row's class, from (scores, rows) bounds.

        It is NaN where only the model can tell: if the bounds are wide, or if it is not known how
        scores become probabilities.
        """
        lower, upper = scores
        by_class = self.probabilities((lower + upper) / 2) if self.probabilities else None
        if by_class is None:
            return np.full(len(classes), np.nan)
        if len(by_class) == 1:
            by_class = np.vstack((1 - by_class, by_class))
        chosen = by_class[classes, np.arange(len(classes))]
        return np.where((upper - lower).max(axis=0) < TIGHT, chosen, np.nan)
