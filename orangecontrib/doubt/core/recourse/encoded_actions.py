"""What each action's values become in the model's columns, after preprocessing.

With these, points are written straight into an engine's input, and the solvers turn a model's
thresholds into positions among an action's values. A route is a chain of known preprocessing steps
that makes one column. A cut is the last position before a column passes a threshold.

An action is one feature that recourse may change, and a position indexes its ordered values. An
engine is a fast stand-in that bounds the model's scores. The lineage is our copy of the model's
preprocessing.
"""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from ..model.adapter import ModelAdapter
from ..model.lineage import Affine, Bins, Fill, Lookup, Route, apply_route, joined
from ..model.perturbations import Change, Perturbations
from ..util.arrays import Array
from ..util.batches import batches
from ..util.bisection import Bracket, narrow
from .actions import Action

#: The most values of an action that are put through preprocessing that we cannot see into.
MAX_TABULATED = 20_000
#: A step of the grid is halved this often to locate a threshold, which exhausts a float's digits.
HALVINGS = 56


class Thresholds(NamedTuple):
    """Where a model splits one column that only rises, or only falls, with an action's value."""

    #: This function makes the column from values of the action.
    column_of: Callable[[Array], Array]
    #: The thresholds, in the column's units. A value at one counts as below it.
    edges: Array
    #: For each edge, the action's last position before the column passes it.
    cuts: Array


class EncodedAction:
    """The model's `columns` that depend on one action alone, and how they follow from its values.

    Either each column has a route of known steps, or a (positions, columns) `table` holds them all.
    """

    def __init__(
        self, action: Action, columns: Array, routes: Sequence[Route], table: Array | None = None
    ) -> None:
        self.action, self.columns, self._routes, self._table = action, columns, routes, table
        steps = [step for route in routes for step in route]
        #: Whether each column is an affine function of the action's value.
        self.is_linear = table is None and all(isinstance(s, Affine | Fill) for s in steps)
        #: Whether each column only rises, or only falls, with the action's value.
        self.is_monotone = not any(isinstance(step, Lookup) for step in steps)
        if table is not None:
            rises = np.diff(table, axis=0)
            self.is_monotone = bool(((rises >= 0).all(axis=0) | (rises <= 0).all(axis=0)).all())

    def at(self, positions: Array) -> Array:
        """Return the model's (positions, columns) input at positions among the action's values."""
        if self._table is not None:
            return self._table[positions]
        columns = np.empty((len(self._routes), len(positions)))
        columns[:] = self.action.value_at(positions)
        for route, column in zip(self._routes, columns, strict=True):
            apply_route(route, column)
        return columns.T

    def column_of(self, index: int, values: Array) -> Array:
        """Return one column for any values of a continuous action, which never has a table."""
        return _through(self._routes[index], values)

    def matches(self, categories: Array, matrix: Array) -> Array:
        """Return a mask of the rows whose model input is the encoding of their own category.

        Dummies that come with the data may contradict it. A row of an unlisted category passes.
        """
        positions = self.action.position_of(categories)
        same = np.isclose(self.at(positions), matrix[:, self.columns], 1e-9, 0, equal_nan=True)
        return same.all(axis=1) | (positions < 0)

    def extended(self, routes: Mapping[int, tuple[int, Route]]) -> "EncodedAction":
        """Return the encoding after one more stage of preprocessing.

        `routes` maps each column of that stage to the column that it is made from, and the route.
        """
        index_of = {column: index for index, column in enumerate(self.columns.tolist())}
        fed = {new: (old, route) for new, (old, route) in routes.items() if old in index_of}
        columns = np.array(list(fed), int)
        if self._table is None:
            longer = [joined(self._routes[index_of[old]], route) for old, route in fed.values()]
            return EncodedAction(self.action, columns, longer)
        table = [_through(route, self._table[:, index_of[old]]) for old, route in fed.values()]
        return EncodedAction(self.action, columns, (), np.reshape(table, (-1, self.action.count)).T)

    def cuts(self) -> tuple[Array, Array] | None:
        """Return the positions after which a column changes, and the bin edges that share a step.

        The edges are those that the grid does not separate, in the action's units. Return None if
        a column may change at any of very many values.
        """
        binned = [bins for bins in map(self._bin_edges, self._routes) if bins is not None]
        if binned and len(binned) == len(self._routes):
            cuts = np.unique(np.concatenate([bins.cuts for bins in binned]))
            return cuts, crowded_boundaries(self.action, binned)
        if not _can_tabulate(self.action):
            return None
        changes = np.diff(self.at(np.arange(self.action.count)), axis=0).any(axis=1)
        return np.flatnonzero(changes), np.empty(0)

    def _bin_edges(self, route: Route) -> Thresholds | None:
        """Return where a route's first binning splits the action's values.

        Return None if it has no binning, or if a lookup table reorders the values before it.
        """
        index = next((i for i, step in enumerate(route) if isinstance(step, Bins | Lookup)), None)
        if index is None or not isinstance(bins := route[index], Bins):
            return None
        unbinned = partial(_through, route[:index])
        edges = np.nextafter(np.array(bins.edges, float), -np.inf)
        cuts, _ = crossings(lambda p: unbinned(self.action.value_at(p)), self.action.count, edges)
        return Thresholds(unbinned, edges, cuts)


def _through(route: Route, values: Array) -> Array:
    """Return the values after a route's preprocessing steps, without changing the original."""
    return apply_route(route, values.copy())


def _can_tabulate(action: Action) -> bool:
    """Return whether a table could hold every value that the action may take."""
    return action.count <= MAX_TABULATED and not action.is_continuous


def crowded_boundaries(action: Action, thresholds: Sequence[Thresholds]) -> Array:
    """Return the boundaries that have another within the same step of the action's grid.

    A boundary is the last value of the action before a column passes a threshold. Between two
    crowded ones the model may give an answer that it gives at no value of the grid.
    """
    if not action.is_continuous or not thresholds:
        return np.empty(0)
    shared = _repeated(np.concatenate([column.cuts for column in thresholds]))
    shared = shared[(shared >= 0) & (shared < action.count - 1)]
    located = [_boundaries(action, column, shared) for column in thresholds]
    boundaries = np.unique(np.concatenate(located))
    positions = action.position_of(boundaries)
    return boundaries[np.isin(positions, _repeated(positions))]


def _repeated(values: Array) -> Array:
    """Return the distinct values that occur more than once."""
    distinct, counts = np.unique(values, return_counts=True)
    return distinct[counts > 1]


def _boundaries(action: Action, thresholds: Thresholds, positions: Array) -> Array:
    """Return the action's last value before each threshold whose cut is among `positions`.

    Each is located by bisection, between that position of the grid and the next.
    """
    is_wanted = np.isin(thresholds.cuts, positions)
    edges, cuts = thresholds.edges[is_wanted], thresholds.cuts[is_wanted]
    low, high = action.value_at(cuts), action.value_at(cuts + 1)
    starts_above = thresholds.column_of(low) > edges
    for _ in range(HALVINGS if len(edges) else 0):
        middle = (low + high) / 2
        is_before = (thresholds.column_of(middle) > edges) == starts_above
        low, high = np.where(is_before, middle, low), np.where(is_before, high, middle)
    return low


def crossings(column_at: Callable[[Array], Array], count: int, edges: Array) -> tuple[Array, bool]:
    """Return the last position before a monotone column passes each edge, and whether it rises.

    `column_at` gives the column at positions from 0 to `count` - 1. A value at an edge counts as
    below it. The position is -1 if even the first is past the edge.
    """
    positions = np.array([0, count - 1])
    ends = column_at(positions)
    rises = bool(ends[0] <= ends[1])
    if not rises:
        positions, ends = positions[::-1], ends[::-1]
    inside = (ends[0] <= edges) & (edges < ends[1])
    cuts = np.where((edges >= ends[1]) == rises, count - 1, -1)
    # Each edge between the column's two ends is searched for, starting from the whole range.
    shape = (inside.sum(), 1)
    start = Bracket(np.tile(positions.astype(float), shape).T, np.tile(ends, shape).T)
    bracket = narrow(lambda _, tried: column_at(tried.astype(np.int64)), start, edges[inside], True)
    cuts[inside] = bracket.arguments.min(axis=0)
    return cuts, rises


def encode_actions(adapter: ModelAdapter, actions: Sequence[Action]) -> list[EncodedAction] | None:
    """Return each action's encoding in the model's columns.

    Return None if a column mixes an action with other features, or cannot be followed.
    """
    followers = {column.name for column in adapter.columns if column.follows}
    encoded: dict[Action, EncodedAction] = {}
    # The actions that need a table, by the first row in which their value is known.
    to_tabulate: dict[int, list[Action]] = defaultdict(list)
    for action in actions:
        columns = np.array(adapter.lineage.reached(action.name), int)
        traced = [adapter.lineage.columns[column] for column in columns]
        routes = [column.route for column in traced if column.route is not None]
        others = {name for column in traced for name in column.sources} - {action.name}
        # The data may hold a category's dummies, which `matches` then checks row by row.
        if others and not (action.is_category and others <= followers):
            return None
        if not action.is_category and len(routes) == len(traced):
            encoded[action] = EncodedAction(action, columns, routes)
        elif _can_tabulate(action):
            to_tabulate[int(np.isnan(adapter.values(action.name)).argmin())].append(action)
        else:
            return None
    for row, group in to_tabulate.items():
        encoded |= _tabulate(adapter.take(np.array([row])), group)
    return [encoded[action] for action in actions]


def _tabulate(adapter: ModelAdapter, actions: Sequence[Action]) -> dict[Action, EncodedAction]:
    """Encode actions by putting all their values through the preprocessing, in the adapter's row.

    No two of them share a column, so they can all change at once.
    """
    positions = np.arange(max(action.count for action in actions))
    changes = {
        action.name: Change(positions, action.value_at(np.minimum(positions, action.count - 1)))
        for action in actions
    }
    perturbations = Perturbations(np.zeros_like(positions), changes)
    columns = {action: np.array(adapter.lineage.reached(action.name), int) for action in actions}
    pieces: dict[Action, list[Array]] = defaultdict(list)
    for batch in batches(len(positions), adapter.width, adapter.tick):
        matrix = adapter.model_input(perturbations.part(batch.start, batch.stop))
        for action in actions:
            pieces[action].append(matrix[: max(action.count - batch.start, 0), columns[action]])
    return {a: EncodedAction(a, columns[a], (), np.concatenate(pieces[a])) for a in actions}
