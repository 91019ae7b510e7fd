"""Tries other values for the first feature of some flips: by the engine, where it is sure."""

import numpy as np

from ..model.decision import CHANGED, UNSURE
from ..model.engine import engine_at_work
from ..model.evaluator import Evaluator
from ..model.lineage import travel
from ..util.arrays import Array, groups
from ..util.parallel import on_idle_cores
from .flip_points import FlipPoints

#: Following a row along its values is about as much work as this many single points.
PASSES = 4


class LineSearch:
    def __init__(self, points: FlipPoints, evaluator: Evaluator) -> None:
        self._points, self._evaluator, self._leads = points, evaluator, points.move[points.lead]
        #: (rows) the column that the engine follows; -1 if it cannot
        self._columns = np.full(len(self._leads), -1)
        if (attached := evaluator.attached) is None:
            return
        self._matrix = np.ascontiguousarray(evaluator.matrix)  # its rows are taken often
        if (points.count > 1).any():
            at_flips = points.perturbations(np.arange(len(self._leads)), points.end)
            self._matrix = evaluator.adapter.model_input(at_flips)
            if not evaluator.accepts(self._matrix):
                return
        routes = (attached.routes.get(move.feature, (-1, ())) for move in points.moves)
        columns, self._routes = zip(*routes, strict=True)
        self._columns = np.array(columns)[self._leads]

    def first_changes(self, rows: Array, values: Array, label: Array) -> Array:
        """(rows) the position of the first value with another class than `label`; else their count.

        The rows ascend. Their (values, rows) keep one direction, and may repeat.
        """
        outcomes = np.full(values.shape, UNSURE, np.int8)
        if len(served := np.flatnonzero(self._columns[rows] >= 0)):
            # An engine follows one column at a time, so each batch should hold few columns.
            part = served[np.argsort(self._columns[rows[served]], kind="stable")]
            outcomes[:, part] = self._by_engine(rows[part], values.take(part, axis=1), label[part])
        step, at = _open_points(outcomes, values)
        outcomes[step, at] = self._evaluator.settle(
            outcomes[step, at],
            lambda i: self._points.perturbations(
                rows[at[i]], self._points.end, values[step[i], at[i]]
            ),
            label[at],
        )
        return _first_change(outcomes)

    def _by_engine(self, rows: Array, values: Array, label: Array) -> Array:
        evaluator = self._evaluator
        assert evaluator.attached
        engine = evaluator.attached.engine
        matrix, columns, values = self._matrix[rows], self._columns[rows], values.copy()
        for index, at in groups(self._leads[rows]) if any(self._routes) else ():
            values[:, at] = travel(self._routes[index], values[:, at])
        matrix[np.arange(len(rows)), columns] = values[0]
        outcomes = np.empty(values.shape, np.int8)

        def follow(share: slice) -> None:
            for part in evaluator.batches(share.stop - share.start, matrix.shape[1] + engine.work):
                own = slice(share.start + part.start, share.start + part.stop)
                with engine_at_work():
                    bounds = engine.along(matrix[own], columns[own], values[:, own])
                outcomes[:, own] = evaluator.compare(label[own], bounds)

        on_idle_cores(follow, len(rows), PASSES * engine.work)
        return outcomes


def _first_change(outcomes: Array) -> Array:
    flips = outcomes == CHANGED
    return np.where(flips.any(axis=0), flips.argmax(axis=0), len(flips))


def _open_points(outcomes: Array, values: Array) -> tuple[Array, Array]:
    """The steps and the rows of the unsure values before each row's first change, each once."""
    unsure = outcomes == UNSURE
    unsure[1:] &= values[1:] != values[:-1]
    unsure &= np.arange(len(values))[:, None] < _first_change(outcomes)
    at, step = np.nonzero(unsure.T)
    return step, at
