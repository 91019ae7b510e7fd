"""Tries other values for the first feature of some flips: by the engine, where it is sure."""

from collections.abc import Iterator

import numpy as np

from ..aliases import Array
from ..decision import CHANGED, UNSURE, changed
from ..grouping import groups
from ..lineage import travel
from ..search.audit import is_safe
from ..search.engine import AttachedEngine, engine_at_work
from ..search.outcomes import POINT_CELLS
from .points import FlipPoints


class Probe:
    def __init__(self, points: FlipPoints, attached: AttachedEngine | None) -> None:
        self._points, self._attached = points, attached
        judge, self._leads = points.judge, points.move[points.lead]
        matrix = judge.matrix() if attached else None
        if matrix is not None and (points.count > 1).any():
            matrix = judge.model_input(points.questions(np.arange(len(judge)), points.end))
        if attached is None or matrix is None or not is_safe(matrix, attached.engine):
            self._attached = None
            return
        self._matrix = matrix
        routes = (attached.routes.get(move.feature, (-1, ())) for move in points.moves)
        columns, self._routes = zip(*routes, strict=True)
        #: (rows) the column that the engine follows; -1 if it cannot
        self._columns = np.array(columns)[self._leads]

    @property
    def has_engine(self) -> bool:
        return self._attached is not None

    def first_changes(self, rows: Array, values: Array, label: Array) -> Array:
        """(rows) the position of the first value with another class than `label`; else their count.

        The rows ascend. Their (values, rows) keep one direction, and may repeat.
        """
        outcomes = np.full(values.shape, UNSURE, np.int8)
        if self._attached and len(served := np.flatnonzero(self._columns[rows] >= 0)):
            part = slice(None) if len(served) == len(rows) else served
            outcomes[:, part] = self._by_engine(rows[part], values[:, part], label[part])
        step, at = _open_points(outcomes, values)
        if len(at):
            labels = self._points.labels_with_lead(rows[at], values[step, at])
            outcomes[step, at] = changed(label[at], labels)
        return _first_change(outcomes)

    def _by_engine(self, rows: Array, values: Array, label: Array) -> Array:
        assert self._attached
        engine, decision = self._attached.engine, self._attached.decision
        own = self._attached.classes_of(label)
        matrix, columns, values = self._matrix[rows], self._columns[rows], values.copy()
        for index, at in groups(self._leads[rows]) if any(self._routes) else ():
            values[:, at] = travel(self._routes[index], values[:, at])
        matrix[np.arange(len(rows)), columns] = values[0]
        outcomes = np.empty(values.shape, np.int8)
        size = max(1, POINT_CELLS // (matrix.shape[1] + engine.work))
        for part in self._parts(len(rows), size):
            with engine_at_work():
                bounds = engine.along(matrix[part], columns[part], values[:, part])
                outcomes[:, part] = decision.compare(own[part], bounds)
        if engine.bounds_boxes:  # a point alone may have tighter bounds
            step, at = _open_points(outcomes, values)
            for part in self._parts(len(at), size):
                points = matrix[at[part]]
                points[np.arange(len(points)), columns[at[part]]] = values[step[part], at[part]]
                with engine_at_work():
                    sure = decision.compare(own[at[part]], engine.at(points))
                outcomes[step[part], at[part]] = sure
        return outcomes

    def _parts(self, count: int, size: int) -> Iterator[slice]:
        for first in range(0, count, size):
            if tick := self._points.judge.tick:
                tick()
            yield slice(first, first + size)


def _first_change(outcomes: Array) -> Array:
    flips = outcomes == CHANGED
    return np.where(flips.any(axis=0), flips.argmax(axis=0), len(flips))


def _open_points(outcomes: Array, values: Array) -> tuple[Array, Array]:
    """The steps and the rows of the unsure values before each row's first change, each once."""
    unsure = outcomes == UNSURE
    if not unsure.any():
        return np.empty(0, int), np.empty(0, int)
    unsure[1:] &= values[1:] != values[:-1]
    unsure &= np.arange(len(values))[:, None] < _first_change(outcomes)
    at, step = np.nonzero(unsure.T)
    return step, at
