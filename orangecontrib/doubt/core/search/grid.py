"""The values that moves give to a block of rows, laid out for an engine."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ..aliases import Array
from ..moves.plan import Plan

SIGNS = np.array([-1.0, 1.0])

#: The preprocessing of one column: elementwise, monotone, and exactly the model's.
Route = Sequence[Callable[[Array], Array]]


def travel(route: Route, values: Array) -> Array:
    flat = values.ravel()  # Orange's transformations expect a column
    for transform in route:
        flat = transform(flat)
    return flat.reshape(values.shape)


class Paths(NamedTuple):
    """A path is all the steps of one feature, one way, in one row. Sorted by feature."""

    feature: Array
    side: Array
    row: Array

    @classmethod
    def where(cls, mask: Array) -> "Paths":
        """The paths marked in a (features, 2, rows) mask."""
        return cls(*np.unravel_index(np.flatnonzero(mask), mask.shape))

    def take(self, positions: Array | slice) -> "Paths":
        return Paths(self.feature[positions], self.side[positions], self.row[positions])

    def by_feature(self) -> Iterator[tuple[int, slice]]:
        """Each feature that has paths, and where they stand."""
        if len(self.feature):
            edges = np.searchsorted(self.feature, np.arange(self.feature[-1] + 2))
            for feature in np.flatnonzero(np.diff(edges)).tolist():
                yield feature, slice(edges[feature], edges[feature + 1])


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

    def of(self, paths: Paths) -> Array:
        """(steps, paths)"""
        values = np.empty((self.n_steps, len(paths.row)))
        for index, part in paths.by_feature():
            percent = self._plan.steps[:, None] * SIGNS[paths.side[part]]
            values[:, part] = self._values(index, paths.row[part], percent)
        return values
