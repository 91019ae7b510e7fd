"""The seam between the search and the model-specific engines."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..aliases import Array
from ..moves.plan import Plan

#: In place of a class: too close to call, so the model is asked.
UNSURE = -1
#: In place of a class: whatever the step before gave.
SAME = -2
SIGNS = np.array([-1.0, 1.0])

#: The preprocessing of one column: elementwise, monotone, and exactly the model's.
Route = Sequence[Callable[[Array], Array]]


def travel(route: Route, values: Array) -> Array:
    flat = values.ravel()  # Orange's transformations expect a column
    for transform in route:
        flat = transform(flat)
    return flat.reshape(values.shape)


class Paths(NamedTuple):
    """A run is all the steps of one feature, one way, in one row. Sorted by feature."""

    feature: Array
    side: Array
    row: Array

    @classmethod
    def where(cls, mask: Array) -> "Paths":
        """The runs marked in a (features, 2, rows) mask."""
        return cls(*np.unravel_index(np.flatnonzero(mask), mask.shape))


class Sweep(NamedTuple):
    """An engine's answer, in indices of the estimator's classes."""

    #: (rows) the class before any nudge
    base: Array
    #: The runs that may change it. All others are proven not to.
    runs: Paths
    #: (steps, runs) the class at each step
    classes: Array


class Grid:
    """The values that nudges give to a block of rows, after `routes`."""

    def __init__(
        self, plan: Plan, features: Sequence[int], raw: Array, routes: Sequence[Route]
    ) -> None:
        self._plan, self._features, self._raw, self._routes = plan, features, raw, routes
        self.n_steps = len(plan.steps)

    def _values(self, index: int, rows: Array | slice, percent: Array) -> Array:
        feature = self._features[index]
        values = self._plan.move(feature, self._raw[feature, rows], percent)
        return travel(self._routes[index], values)

    def at(self, steps: Array) -> Array:
        """(features, 2, steps, rows): every row, both ways."""
        percent = SIGNS[:, None, None] * steps[:, None]
        values = np.empty((len(self._features), 2, len(steps), self._raw.shape[1]))
        for index in range(len(values)):
            values[index] = self._values(index, slice(None), percent)
        return values

    def whole(self) -> Array:
        return self.at(self._plan.steps)

    def ends(self) -> Array:
        """(features, 2, rows): the last step. All others lie between it and the row."""
        return self.at(self._plan.steps[-1:])[:, :, 0]

    def of(self, runs: Paths) -> Array:
        """(steps, runs)"""
        values = np.empty((self.n_steps, len(runs.row)))
        edges = np.searchsorted(runs.feature, np.arange(len(self._features) + 1))
        for index in np.flatnonzero(np.diff(edges)):
            part = slice(edges[index], edges[index + 1])
            percent = self._plan.steps[:, None] * SIGNS[runs.side[part]]
            values[:, part] = self._values(int(index), runs.row[part], percent)
        return values


class Engine(ABC):
    """Works out a model's answers to many one-column changes by sharing their work."""

    name: str
    #: Roughly how many numbers it handles per row; blocks are sized by it.
    work = 0
    takes_missing = False
    #: Whether each class wins in a convex region, which makes the joint search exact.
    convex = False

    @abstractmethod
    def sweep(self, matrix: Array, columns: Array, grid: Grid) -> Sweep:
        """Judge the rows of `matrix` as each of `columns` goes through the grid."""

    def class_scores(self, matrix: Array) -> Array:
        """(rows, classes) linear scores, which a `convex` engine must give."""
        raise NotImplementedError

    def box_classes(self, low: Array, high: Array) -> Array:
        """For each row, the class that holds everywhere between two matrices, or UNSURE."""
        return np.full(len(low), UNSURE)

    @abstractmethod
    def set_threshold(self, probability: float) -> bool:
        """Answer the second class from this probability on; False if it cannot."""


@dataclass(frozen=True)
class AttachedEngine:
    """An engine, with the way from the user's features to its columns."""

    engine: Engine
    #: The label of each of the estimator's classes.
    labels: Array
    #: By position in the plan, for the features that reach exactly one column.
    routes: Mapping[int, tuple[int, Route]]
