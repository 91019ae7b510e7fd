"""The values that moves give to a block of rows, laid out for an engine."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ..util.arrays import Array
from .lineage import Route, travel

ALL = slice(None)


class Paths(NamedTuple):
    """A path is all the steps of one move, one way, in one row. Sorted by move."""

    move: Array
    side: Array
    row: Array

    @classmethod
    def where(cls, mask: Array) -> "Paths":
        """The paths marked in a (moves, 2, rows) mask."""
        return cls(*np.unravel_index(np.flatnonzero(mask), mask.shape))

    def take(self, positions: Array | slice) -> "Paths":
        return Paths(self.move[positions], self.side[positions], self.row[positions])

    def by_move(self) -> Iterator[tuple[int, slice]]:
        """Each move that has paths, and where they stand."""
        if len(self.move):
            edges = np.searchsorted(self.move, np.arange(self.move[-1] + 2))
            for move in np.flatnonzero(np.diff(edges)).tolist():
                yield move, slice(edges[move], edges[move + 1])


class Grid(ABC):
    """For some columns, the values along two paths that lead away from each row's own."""

    n_steps: int

    @abstractmethod
    def whole(self) -> Array:
        """(columns, 2, steps, rows), as a new array."""

    @abstractmethod
    def ends(self) -> Array:
        """(columns, 2, rows): the last step. All others lie between it and the row."""

    @abstractmethod
    def of(self, paths: Paths, steps: slice = ALL) -> Array:
        """(steps, paths), as a new array."""

    def at(self, paths: Paths, step: int) -> Array:
        return self.of(paths, slice(step, step + 1))[0]


class ListedGrid(Grid):
    def __init__(self, values: Array) -> None:
        self._values, self.n_steps = values, values.shape[2]

    def whole(self) -> Array:
        return self._values.copy()

    def ends(self) -> Array:
        return self._values[:, :, -1]

    def of(self, paths: Paths, steps: slice = ALL) -> Array:
        return self._values[paths.move, paths.side, steps, paths.row].T


class RoutedGrid(Grid):
    """Some of a grid's columns, each taken along a monotone route."""

    def __init__(self, grid: Grid, moves: Array, routes: Sequence[Route]) -> None:
        self._grid, self._moves, self._routes = grid, moves, routes
        self.n_steps = grid.n_steps

    def _routed(self, values: Array) -> Array:
        values = values[self._moves]
        for route, column in zip(self._routes, values, strict=True):
            travel(route, column)
        return values

    def whole(self) -> Array:
        return self._routed(self._grid.whole())

    def ends(self) -> Array:
        return self._routed(self._grid.ends())

    def of(self, paths: Paths, steps: slice = ALL) -> Array:
        values = self._grid.of(paths._replace(move=self._moves[paths.move]), steps)
        for index, part in paths.by_move():
            travel(self._routes[index], values[:, part])
        return values
