"""How the model's columns are made from the user's, as data. Both libraries give this form.

A step computes exactly what the model's own preprocessing does, rounding included. It works
in place, as the arrays are large.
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
    """These operations, in this order."""

    subtract: float = 0
    divide: float = 1
    multiply: float = 1
    add: float = 0

    def apply(self, values: Array) -> None:
        values -= self.subtract
        values /= self.divide
        values *= self.multiply
        values += self.add


class Fill(NamedTuple):
    """Replaces missing values."""

    value: float

    def apply(self, values: Array) -> None:
        values[np.isnan(values)] = self.value


class Clip(NamedTuple):
    low: float
    high: float

    def apply(self, values: Array) -> None:
        np.clip(values, self.low, self.high, out=values)


class Bins(NamedTuple):
    """The number of edges at or below the value."""

    edges: Sequence[float]

    def apply(self, values: Array) -> None:
        bins = np.zeros(values.shape)
        for edge in self.edges:  # for the usual few, far faster than a search
            bins += values >= edge
        np.copyto(values, bins, where=~np.isnan(values))


class Lookup(NamedTuple):
    """A value for each category's code. The only step that is not monotone."""

    #: Its last entry is for a missing value.
    table: Array

    def apply(self, values: Array) -> None:
        codes = np.fmin(values, len(self.table) - 1)  # NaN becomes the last position
        values[...] = self.table.take(codes.astype(np.intp))


Step = Affine | Fill | Clip | Bins | Lookup
Route = tuple[Step, ...]


def travel(route: Route, values: Array) -> Array:
    """Take `values` through the steps, in place."""
    for step in route:
        step.apply(values)
    return values


def joined(first: Route, second: Route) -> Route:
    """One after the other. Whatever follows a lookup is worked into its table."""
    if first and isinstance(last := first[-1], Lookup):
        return (*first[:-1], Lookup(travel(second, last.table.copy())))
    return (*first, *second)


def monotone_part(route: Route) -> Route:
    """All steps but a lookup, which can only be the last."""
    return route[:-1] if route and isinstance(route[-1], Lookup) else route


def binning(route: Route) -> Route | None:
    for index, step in enumerate(route):
        if isinstance(step, Bins):
            return route[: index + 1]
    return None


def same_bins(binnings: Sequence[Route], start: Array, values: Array) -> Array:
    """(steps, paths) where the values fall in the same bins as at the step before."""
    same = np.ones(values.shape, bool)
    for route in {id(route[-1]): route for route in binnings}.values():  # dummies share theirs
        bins = travel(route, np.vstack((start, values)))
        same &= bins[1:] == bins[:-1]
    return same


@dataclass(frozen=True, eq=False)
class Mix:
    """A weighted sum of columns, but for a constant."""

    inputs: Sequence["ModelColumn"]
    weights: Array

    def then(self, steps: Route) -> "Mix | None":
        if not all(isinstance(step, Affine | Fill) for step in steps):  # it is never missing
            return None
        slope = math.prod(s.multiply / s.divide for s in steps if isinstance(s, Affine))
        return Mix(self.inputs, slope * self.weights)


class ModelColumn(NamedTuple):
    #: The user's columns whose changes reach it.
    sources: frozenset[Name]
    #: How it is made from its one source; None if only the model's own code knows.
    route: Route | None
    #: Set if it is made from several, as a principal component is.
    mix: Mix | None = None

    def then(self, *steps: Step) -> "ModelColumn":
        if self.route is None:
            return ModelColumn(self.sources, None, self.mix and self.mix.then(steps))
        return ModelColumn(self.sources, joined(self.route, steps))

    def opaque(self) -> "ModelColumn":
        return ModelColumn(self.sources, None)


class Lineage:
    def __init__(self, columns: Sequence[ModelColumn]) -> None:
        self.columns = columns
        self._reached: dict[Name, list[int]] = {}
        for position, column in enumerate(columns):
            for name in column.sources:
                self._reached.setdefault(name, []).append(position)

    def reached(self, name: Name) -> list[int]:
        """The positions of the model's columns that a change of the user's column reaches."""
        return self._reached.get(name, [])

    def monotone_route(self, name: Name) -> tuple[int, Route] | None:
        """The one column that the user's becomes, and how, if that keeps values in order."""
        if len(positions := self.reached(name)) != 1:
            return None
        route = self.columns[positions[0]].route
        if route is None or any(isinstance(step, Lookup) for step in route):
            return None
        return positions[0], route

    def binnings(self, name: Name) -> list[Route]:
        """The ways in which the user's column is binned; none unless the model sees only bins."""
        found = [binning(self.columns[position].route or ()) for position in self.reached(name)]
        return [route for route in found if route] if all(found) else []

    def knows(self, names: Iterable[Name]) -> bool:
        """Whether `patched` can answer for changes of all these columns of the user's."""
        reached = (position for name in names for position in self.reached(name))
        return all(self.columns[position].route is not None for position in reached)

    def fill(self, columns: Array, name: Name, values: Array) -> None:
        for position in self.reached(name):
            if (route := self.columns[position].route) is not None:
                columns[position] = values
                travel(route, columns[position])

    def patched(self, matrix: Any, perturbations: Perturbations) -> Any:
        """The model's input for each question, given that for the unchanged rows."""
        changes = {}
        for name, (at, values) in perturbations.changes.items():
            for position in self.reached(name):
                route = self.columns[position].route
                assert route is not None
                changes[position] = Change(at, travel(route, values.astype(float)))
        return patched(matrix, perturbations.rows, changes)
