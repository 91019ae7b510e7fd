"""The values that single moves give to a block of rows, laid out for an engine's sweep.

A move changes one column. In each row it has two paths, down (side 0) and up (side 1), and a path
is a series of values, or steps, that lead ever further from the row's own. A whole grid is thus
(moves, 2, steps, rows). Most paths need only their last step, so a grid gives its parts on demand.

An *engine* is a fast stand-in for the model, and its *sweep* bounds the scores along many paths at
once. A *route* is the monotone preprocessing that turns one feature into one of the model's
columns.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ..util.arrays import Array
from .lineage import Route, apply_route

ALL = slice(None)


class Paths(NamedTuple):
    """Some paths, sorted by move, as three index arrays with one entry for each path."""

    move: Array
    side: Array
    row: Array

    @classmethod
    def where(cls, mask: Array) -> "Paths":
        """Return the paths that are marked in a (moves, 2, rows) mask."""
        return cls(*np.unravel_index(np.flatnonzero(mask), mask.shape))

    def take(self, positions: Array | slice) -> "Paths":
        return Paths(self.move[positions], self.side[positions], self.row[positions])

    def by_move(self) -> Iterator[tuple[int, slice]]:
        """Yield each move that has paths, with the slice of these arrays that holds them."""
        if len(self.move):
            edges = np.searchsorted(self.move, np.arange(self.move[-1] + 2))
            for move in np.flatnonzero(np.diff(edges)).tolist():
                yield move, slice(edges[move], edges[move + 1])


class Grid(ABC):
    """The values along both paths of some moves, for each row of a block."""

    n_steps: int

    @abstractmethod
    def whole(self) -> Array:
        """Return all the values, as a new (moves, 2, steps, rows) array."""

    @abstractmethod
    def ends(self) -> Array:
        """Return each path's last and farthest value, as a new (moves, 2, rows) array."""

    @abstractmethod
    def of(self, paths: Paths, steps: slice = ALL) -> Array:
        """Return the values of the given paths, as a new (steps, paths) array."""

    def at(self, paths: Paths, step: int) -> Array:
        """Return the value of each of the given paths at one step, counted from 0."""
        return self.of(paths, slice(step, step + 1))[0]


class ListedGrid(Grid):
    """A grid whose values are all given, as a (moves, 2, steps, rows) array."""

    def __init__(self, values: Array) -> None:
        self._values, self.n_steps = values, values.shape[2]

    def whole(self) -> Array:
        """Return a copy of all the values, as (moves, 2, steps, rows)."""
        return self._values.copy()

    def ends(self) -> Array:
        """Return a copy of each path's last value, as (moves, 2, rows)."""
        return self._values[:, :, -1].copy()

    def of(self, paths: Paths, steps: slice = ALL) -> Array:
        """Return the values of the given paths, as (steps, paths)."""
        return self._values[paths.move, paths.side, steps, paths.row].T


class RoutedGrid(Grid):
    """Some of another grid's moves, with their values taken through monotone preprocessing."""

    def __init__(self, grid: Grid, moves: Array, routes: Sequence[Route]) -> None:
        """`moves` are indices into `grid`, and `routes` has the preprocessing steps of each."""
        self._grid, self._moves, self._routes = grid, moves, routes
        self.n_steps = grid.n_steps

    def _routed(self, values: Array) -> Array:
        """Return the chosen moves of the inner grid's (moves, ...) values, preprocessed."""
        if not np.array_equal(self._moves, np.arange(len(values))):
            values = values[self._moves]
        for route, column in zip(self._routes, values, strict=True):
            apply_route(route, column)  # This works in place.
        return values

    def whole(self) -> Array:
        """Return all the values after preprocessing, as (moves, 2, steps, rows)."""
        return self._routed(self._grid.whole())

    def ends(self) -> Array:
        """Return each path's last value after preprocessing, as (moves, 2, rows)."""
        return self._routed(self._grid.ends())

    def of(self, paths: Paths, steps: slice = ALL) -> Array:
        """Return the preprocessed values of the given paths, as (steps, paths)."""
        values = self._grid.of(paths._replace(move=self._moves[paths.move]), steps)
        for index, span in paths.by_move():
            apply_route(self._routes[index], values[:, span])
        return values
