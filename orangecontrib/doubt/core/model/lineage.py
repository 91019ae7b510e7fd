"""Our copy of a model's preprocessing: how each of its columns is made from the user's columns.

Users nudge a feature in their own units, but the estimator reads it scaled, imputed or binned. The
adapters trace that preprocessing, in Orange or in scikit-learn, into this one form. A nudge then
costs only the columns that it reaches, and an engine can follow it.
- A step is one operation on one column: `Affine`, `Fill`, `Clip`, `Bins` or `Lookup`. Its `apply`
  works in place on an array of floats, and gives exactly what the library does, rounding included.
- A route is a tuple of steps. The empty route leaves the values as they are.
- A `ModelColumn` says which of the user's columns it comes from, and by which route if that is
  known.
- A `Lineage` holds all the columns of one model.
"""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ..util.arrays import Array, Name
from .matrices import patched
from .perturbations import Change, Perturbations


class Affine(NamedTuple):
    """A step that scales values. It has four operations, so that it rounds as the library does."""

    subtract: float = 0
    divide: float = 1
    multiply: float = 1
    add: float = 0

    def apply(self, values: Array) -> None:
        # A scaler uses only some of them, and each one is a pass over a large array.
        if self.subtract:
            values -= self.subtract
        if self.divide != 1:
            values /= self.divide
        if self.multiply != 1:
            values *= self.multiply
        if self.add:
            values += self.add


class Fill(NamedTuple):
    """A step that replaces missing values with a constant, as an imputer does."""

    value: float

    def apply(self, values: Array) -> None:
        if (is_missing := np.isnan(values)).any():
            values[is_missing] = self.value


class Clip(NamedTuple):
    """A step that keeps values between two limits."""

    low: float
    high: float

    def apply(self, values: Array) -> None:
        np.clip(values, self.low, self.high, out=values)


class Bins(NamedTuple):
    """A step that replaces a value with its bin: the number of edges at or below it.

    A missing value stays missing.
    """

    edges: Sequence[float]

    def apply(self, values: Array) -> None:
        bins = np.zeros(values.shape)
        for edge in self.edges:  # for the usual few edges, this beats a binary search
            bins += values >= edge
        np.copyto(values, bins, where=~np.isnan(values))


class Lookup(NamedTuple):
    """A step that replaces the code of a category or a bin with its entry in a table.

    One column of a one-hot encoding is such a step. It is the only step that is not monotone.
    """

    #: The result for each code. The last entry is for a missing value.
    table: Array

    def apply(self, values: Array) -> None:
        codes = np.fmin(values, len(self.table) - 1)  # NaN becomes the last position
        values[...] = self.table.take(codes.astype(np.intp))


Step = Affine | Fill | Clip | Bins | Lookup
Route = tuple[Step, ...]


def apply_route(route: Route, values: Array) -> Array:
    """Apply the route's steps to `values`, in place, and return that same array."""
    for step in route:
        step.apply(values)
    return values


def joined(first: Route, second: Route) -> Route:
    """Return the route that takes `first` and then `second`.

    Steps after a lookup are applied to its table instead, so a lookup is always a route's last
    step.
    """
    if first and isinstance(last := first[-1], Lookup):
        return (*first[:-1], Lookup(apply_route(second, last.table.copy())))
    return (*first, *second)


def monotone_part(route: Route) -> Route:
    """Return the route without its lookup, which can only be the last step."""
    return route[:-1] if route and isinstance(route[-1], Lookup) else route


def binning(route: Route) -> Route | None:
    """Return the route up to and including its first `Bins` step, or None if it has none."""
    for index, step in enumerate(route):
        if isinstance(step, Bins):
            return route[: index + 1]
    return None


def same_bins(binnings: Sequence[Route], start: Array, values: Array) -> Array:
    """Return a (steps, paths) mask of the values that lie in the same bins as the one before.

    Each column of the (steps, paths) `values` is a series that begins after its entry in `start`.
    Each of the `binnings` is a route that ends in bins, and all of them must agree.
    """
    same = np.ones(values.shape, bool)
    # The dummies of a binned feature share one `Bins` step, which need be tried only once.
    for route in {id(route[-1]): route for route in binnings}.values():
        bins = apply_route(route, np.vstack((start, values)))
        same &= bins[1:] == bins[:-1]
    return same


@dataclass(frozen=True, eq=False)
class Mix:
    """A weighted sum of other columns plus a constant, such as a principal component.

    The constant is not kept, because only changes of the sum are worked out from this.
    """

    inputs: Sequence["ModelColumn"]
    weights: Array

    def then(self, steps: Route) -> "Mix | None":
        """Return the sum after these further steps, or None if it is then no longer linear."""
        # A sum is never missing, so filling it changes nothing.
        if not all(isinstance(step, Affine | Fill) for step in steps):
            return None
        slope = math.prod(s.multiply / s.divide for s in steps if isinstance(s, Affine))
        return Mix(self.inputs, slope * self.weights)


class ModelColumn(NamedTuple):
    """One column of the estimator's input, and how it is made from the user's columns."""

    #: The names of the user's columns on which it depends.
    sources: frozenset[Name]
    #: The steps that make it from its one source, or None if no such route is known.
    route: Route | None
    #: Set in place of a route if the column is a weighted sum of others.
    mix: Mix | None = None

    def then(self, *steps: Step) -> "ModelColumn":
        """Return the column that results when these further steps are applied to this one."""
        if self.route is None:
            return ModelColumn(self.sources, None, self.mix and self.mix.then(steps))
        return ModelColumn(self.sources, joined(self.route, steps))

    def opaque(self) -> "ModelColumn":
        """Return a column with the same sources, which only the model's own code can compute."""
        return ModelColumn(self.sources, None)


class Lineage:
    """All the columns of an estimator's input, with an index from the user's columns to them.

    A `name` is always one of the user's columns, and a position is an index into `columns`.
    """

    def __init__(self, columns: Sequence[ModelColumn]) -> None:
        self.columns = columns
        self._reached: dict[Name, list[int]] = {}
        for position, column in enumerate(columns):
            for name in column.sources:
                self._reached.setdefault(name, []).append(position)

    def reached(self, name: Name) -> list[int]:
        """Return the positions of the model's columns that depend on the user's column."""
        return self._reached.get(name, [])

    def monotone_route(self, name: Name) -> tuple[int, Route] | None:
        """Return the position of the one column that a feature becomes, and the route there.

        Return None unless there is exactly one, with a known and monotone route. Only then does a
        move in one direction stay a move in one direction, as an engine's sweep needs.
        """
        if len(positions := self.reached(name)) != 1:
            return None
        route = self.columns[positions[0]].route
        if route is None or any(isinstance(step, Lookup) for step in route):
            return None
        return positions[0], route

    def binnings(self, name: Name) -> list[Route]:
        """Return the routes by which a feature is binned, one for each column that it reaches.

        The list is empty if any of those columns is not known to depend on the bins alone.
        """
        routes = [binning(self.columns[position].route or ()) for position in self.reached(name)]
        return [route for route in routes if route] if all(routes) else []

    def knows(self, names: Iterable[Name]) -> bool:
        """Return whether every column that these features reach has a known route."""
        reached = (position for name in names for position in self.reached(name))
        return all(self.columns[position].route is not None for position in reached)

    def fill(self, columns: Array, name: Name, values: Array) -> None:
        """Write into `columns` all that known routes make of one feature's values.

        `columns` is the model's input transposed, as (columns, rows).
        """
        for position in self.reached(name):
            if (route := self.columns[position].route) is not None:
                columns[position] = values
                apply_route(route, columns[position])

    def patched(self, matrix: Any, perturbations: Perturbations) -> Any:
        """Return the model's (points, columns) input for the perturbed rows.

        `matrix` is its dense or sparse input for the unchanged rows. Only the changed cells are
        computed, so `knows` must hold for all the changed features.
        """
        changes = {}
        for name, (points, values) in perturbations.changes.items():
            for position in self.reached(name):
                route = self.columns[position].route
                assert route is not None
                changes[position] = Change(points, apply_route(route, values.astype(float)))
        return patched(matrix, perturbations.rows, changes)
