"""The seam between the search and the engines, which bound a model's scores."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np

from ..aliases import Array, Name
from ..decision import Bounds, Decision
from ..lineage import Route
from .grid import Grid, Paths


class EngineFailure(Exception):
    """An engine that must not be trusted. The model is then asked everything."""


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

    def tighten(self, paths: Paths, step: int, values: Array) -> Bounds:
        """(scores, paths) at one step, where the columns have these values."""
        lower, upper = self.steps(paths)
        return Bounds(lower[:, step], upper[:, step])

    def repeats(self, paths: Paths) -> Array | bool:
        """(steps, paths) where the model is sure to answer as at the step before."""
        return False


class Engine(ABC):
    """Bounds a model's scores, rounding included, by sharing the work of many changes."""

    name: str
    #: Roughly how many numbers it handles per row; blocks are sized by it.
    work = 0
    takes_missing = False
    #: Whether the scores are linear in the columns. If so, it gives `scores`.
    is_linear = False

    @abstractmethod
    def sweep(self, matrix: Array, columns: Array, grid: Grid) -> Sweep:
        """Follow the rows of `matrix` as each of `columns` goes through the grid."""

    def box(self, low: Array, high: Array) -> Bounds | None:
        """(scores, rows) bounds that hold everywhere between two matrices, if it has any."""
        return None

    def scores(self, matrix: Array) -> Array:
        """(rows, scores)"""
        raise NotImplementedError


@dataclass(frozen=True)
class AttachedEngine:
    """An engine, with the way from the user's features in, and from its scores out."""

    engine: Engine
    decision: Decision
    #: The label of each of the decision's classes.
    labels: Array
    #: For the features that reach exactly one column by monotone steps.
    routes: Mapping[Name, tuple[int, Route]]

    @property
    def is_convex(self) -> bool:
        """Whether each class wins in a convex region, which makes the joint search exact."""
        return self.engine.is_linear and self.decision.convex
