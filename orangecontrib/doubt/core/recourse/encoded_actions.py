"""What each lever's values become in the model's columns."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from ..model.adapter import ModelAdapter
from ..model.lineage import Affine, Bins, Fill, Lookup, Route, joined, travel
from ..model.perturbations import Change, Perturbations
from ..util.arrays import Array
from ..util.bisection import Bracket, narrow
from .actions import Action

#: The most values of a lever that are put through preprocessing that we cannot see into.
MOST_TABULATED = 20_000
TABLE_CELLS = 2_000_000
#: A step of the grid is halved this often to locate a threshold, which exhausts a float's digits.
HALVINGS = 56


class Thresholds(NamedTuple):
    """Where a model splits a column that only rises, or only falls, with a lever."""

    #: Makes the column from values of the lever.
    column_of: Callable[[Array], Array]
    #: A value at an edge counts as below it.
    edges: Array
    #: For each edge, the lever's last position before the column passes it.
    cuts: Array


class EncodedAction:
    """The columns that one lever makes alone: by known routes, or else from a table."""

    def __init__(
        self, action: Action, columns: Array, routes: Sequence[Route], table: Array | None
    ) -> None:
        self.action, self.columns, self._routes, self._table = action, columns, routes, table
        steps = [step for route in routes for step in route]
        #: Whether the columns are in proportion to the lever.
        self.is_linear = table is None and all(isinstance(s, Affine | Fill) for s in steps)
        #: Whether each column only rises, or only falls.
        self.is_monotone = not any(isinstance(step, Lookup) for step in steps)
        if table is not None:
            rises = np.diff(table, axis=0)
            self.is_monotone = bool(((rises >= 0).all(axis=0) | (rises <= 0).all(axis=0)).all())

    def at(self, positions: Array) -> Array:
        """(positions, columns)"""
        if self._table is not None:
            return self._table[positions]
        columns = np.empty((len(self._routes), len(positions)))
        columns[:] = self.action.value_at(positions)
        for route, column in zip(self._routes, columns, strict=True):
            travel(route, column)
        return columns.T

    def explains(self, values: Array, matrix: Array) -> Array:
        """Which rows have the columns that their own category gives, if it is a listed one."""
        if not self.action.is_category:
            return np.ones(len(values), bool)
        positions = self.action.neighbors(values)[1] - 1
        same = np.isclose(self.at(positions), matrix[:, self.columns], 1e-9, 0, equal_nan=True)
        return same.all(axis=1) | (positions < 0)

    def extended(self, routes: Mapping[int, tuple[int, Route]]) -> "EncodedAction":
        """The feed of further columns, given the column and the route that each is made by."""
        own = {column: index for index, column in enumerate(self.columns.tolist())}
        fed = {new: (own[old], route) for new, (old, route) in routes.items() if old in own}
        columns = np.array(list(fed), int)
        if self._table is None:
            longer = [joined(self._routes[index], route) for index, route in fed.values()]
            return EncodedAction(self.action, columns, longer, None)
        table = [travel(route, self._table[:, index].copy()) for index, route in fed.values()]
        return EncodedAction(
            self.action, columns, (), np.reshape(table, (len(fed), self.action.count)).T
        )

    def column_of(self, index: int, values: Array) -> Array:
        """One of its columns for any values of a fine lever, which never has a table."""
        return _through(self._routes[index], values)

    def cuts(self) -> tuple[Array, Array] | None:
        """Return the positions after which a column changes, and its `crowded_boundaries`.

        None means that a column may change at any of very many values.
        """
        binned = [bins for bins in map(self._bins_of, self._routes) if bins is not None]
        if binned and len(binned) == len(self._routes):
            cuts = np.unique(np.concatenate([bins.cuts for bins in binned]))
            return cuts, crowded_boundaries(self.action, binned)
        if not _can_tabulate(self.action):
            return None
        changes = np.diff(self.at(np.arange(self.action.count)), axis=0).any(axis=1)
        return np.flatnonzero(changes), np.empty(0)

    def _bins_of(self, route: Route) -> Thresholds | None:
        for index, step in enumerate(route):
            if isinstance(step, Lookup):
                break
            if isinstance(step, Bins):
                before, action = partial(_through, route[:index]), self.action
                edges = np.nextafter(np.array(step.edges, float), -np.inf)
                cuts, _ = crossings(partial(_at, before, action), action.count, edges)
                return Thresholds(before, edges, cuts)
        return None


def _through(route: Route, values: Array) -> Array:
    return travel(route, values.copy())


def _at(column_of: Callable[[Array], Array], action: Action, positions: Array) -> Array:
    return column_of(action.value_at(positions))


def _can_tabulate(action: Action) -> bool:
    """A table must hold every value that a way may take."""
    return action.count <= MOST_TABULATED and not action.is_continuous


def crowded_boundaries(action: Action, thresholds: Sequence[Thresholds]) -> Array:
    """Return the boundaries that have another within the same step of the lever's grid.

    A boundary is the last value of the lever before a column passes a threshold. Between two
    crowded ones the model may give an answer that it gives at no value of the grid.
    """
    if not action.is_continuous or not thresholds:
        return np.empty(0)
    shared = _repeated(np.concatenate([own.cuts for own in thresholds]))
    shared = shared[(shared >= 0) & (shared < action.count - 1)]
    found = [_boundaries(action, own, np.isin(own.cuts, shared)) for own in thresholds]
    boundaries = np.unique(np.concatenate(found))
    next_positions = action.neighbors(boundaries)[1]
    return boundaries[np.isin(next_positions, _repeated(next_positions))]


def _repeated(values: Array) -> Array:
    distinct, counts = np.unique(values, return_counts=True)
    return distinct[counts > 1]


def _boundaries(action: Action, thresholds: Thresholds, which: Array) -> Array:
    """Locate some of the thresholds by bisection, each within its own step of the grid."""
    edges, cuts = thresholds.edges[which], thresholds.cuts[which]
    low, high = action.value_at(cuts), action.value_at(cuts + 1)
    starts_above = thresholds.column_of(low) > edges
    for _ in range(HALVINGS if len(edges) else 0):
        middle = (low + high) / 2
        is_before = (thresholds.column_of(middle) > edges) == starts_above
        low, high = np.where(is_before, middle, low), np.where(is_before, high, middle)
    return low


def crossings(column_at: Callable[[Array], Array], count: int, edges: Array) -> tuple[Array, bool]:
    """For a monotone column: the last position before it passes each edge, and whether it rises.

    A value at an edge counts as below it. The position is -1 if even the first is past it.
    """
    ends = column_at(np.array([0, count - 1]))
    rises = bool(ends[0] <= ends[1])
    order = slice(None, None, 1 if rises else -1)
    low, high = ends[order]
    inside = (low <= edges) & (edges < high)
    cuts = np.where((edges >= high) == rises, count - 1, -1)
    if n_inside := int(inside.sum()):
        arguments, values = np.array([0.0, count - 1])[order], ends[order]
        start = Bracket(*(np.repeat(pair[:, None], n_inside, 1) for pair in (arguments, values)))
        found = narrow(lambda _, at: column_at(at.astype(np.int64)), start, edges[inside], True)
        cuts[inside] = found.arguments.min(axis=0)
    return cuts, rises


def encode_actions(adapter: ModelAdapter, actions: Sequence[Action]) -> list[EncodedAction] | None:
    """None if a column mixes a lever with other features, or cannot be followed."""
    followers = {column.name for column in adapter.columns if column.follows}
    encoded_actions: dict[Action, EncodedAction] = {}
    #: The levers to tabulate, by the first row in which they are known.
    waiting: dict[int, list[Action]] = {}
    for action in actions:
        columns = np.array(adapter.lineage.reached(action.name), int)
        traced = [adapter.lineage.columns[column] for column in columns]
        routes = [column.route for column in traced if column.route is not None]
        others = {name for column in traced for name in column.sources} - {action.name}
        # The data may hold a category's dummies, which `explains` then checks row by row.
        if others and not (action.is_category and others <= followers):
            return None
        if not action.is_category and len(routes) == len(traced):
            encoded_actions[action] = EncodedAction(action, columns, routes, None)
        elif _can_tabulate(action):
            waiting.setdefault(int(np.isnan(adapter.values(action.name)).argmin()), []).append(
                action
            )
        else:
            return None
    for row, own in waiting.items():
        encoded_actions.update(zip(own, _tables(adapter.take(np.array([row])), own), strict=True))
    return [encoded_actions[action] for action in actions]


def _tables(adapter: ModelAdapter, actions: Sequence[Action]) -> list[EncodedAction]:
    """No two share a column, so one pass through the preprocessing serves them all."""
    longest = max(action.count for action in actions)
    each = np.arange(longest)
    changes = {
        action.name: Change(each, action.value_at(np.minimum(each, action.count - 1)))
        for action in actions
    }
    perturbations, size = (
        Perturbations(np.zeros(longest, int), changes),
        TABLE_CELLS // adapter.width + 1,
    )
    columns = [np.array(adapter.lineage.reached(action.name), int) for action in actions]
    parts: list[list[Array]] = [[] for _ in actions]
    for start in range(0, longest, size):
        matrix = adapter.model_input(perturbations.part(start, start + size))
        for action, own, part in zip(actions, columns, parts, strict=True):
            part.append(matrix[: max(action.count - start, 0), own])
    return [
        EncodedAction(action, own, (), np.concatenate(part))
        for action, own, part in zip(actions, columns, parts, strict=True)
    ]
