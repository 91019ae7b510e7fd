"""Finds where the class first changes as the first feature of a flip runs through given values.

`tipping.py` and `extent.py` choose the values. The other features of a joint flip stay at their
flipped values. The engine decides what it can, and the model is asked about the rest. An *outcome*
compares a point's class with an expected one, and is SAME, CHANGED or UNSURE.
"""

import numpy as np

from ..model.decision import CHANGED, UNSURE
from ..model.engine import guard_engine
from ..model.evaluator import Evaluator
from ..model.lineage import apply_route
from ..model.perturbations import Perturbations
from ..util.arrays import Array, groups
from ..util.parallel import on_idle_cores
from .flip_points import FlipPoints

#: Following a row along its values is about as much work as this many single points.
PASSES = 4


class LineSearch:
    """Tries other values for the first feature of each flip in a block of rows."""

    def __init__(self, points: FlipPoints, evaluator: Evaluator) -> None:
        """Prepare the engine's input, if there is an engine and it accepts the flipped rows."""
        self._points, self._evaluator = points, evaluator
        #: This holds the engine's column for each row's feature, or -1 if it cannot follow that.
        self._columns = np.full(len(points.first_move), -1)
        if (attached := evaluator.attached) is None:
            return
        self._matrix = np.ascontiguousarray(evaluator.matrix)  # Its rows are taken often.
        if (points.n_cells > 1).any():
            flipped = points.perturbations(np.arange(len(self._columns)), points.end)
            self._matrix = evaluator.adapter.model_input(flipped)
            if not evaluator.accepts(self._matrix):
                return
        # A route is the preprocessing that leads from a feature to the engine's column.
        routes = (attached.routes.get(move.feature, (-1, ())) for move in points.moves)
        columns, self._routes = zip(*routes, strict=True)
        self._columns = np.array(columns)[points.first_move]

    def first_changes(self, rows: Array, values: Array, expected: Array) -> Array:
        """Return for each row the index of its first value whose class is not the `expected` one.

        The index is `len(values)` if there is none. `rows` ascend. `values` is (steps, rows), and
        each row's values keep one direction, but may repeat.
        """
        outcomes = np.full(values.shape, UNSURE, np.int8)
        served = np.flatnonzero(self._columns[rows] >= 0)
        if len(served):
            # An engine follows one column at a time, so each batch should hold few columns.
            served = served[np.argsort(self._columns[rows[served]], kind="stable")]
            by_column = values.take(served, axis=1)
            outcomes[:, served] = self._by_engine(rows[served], by_column, expected[served])
        step, index = _open_points(outcomes, values)

        def perturbations_at(chosen: Array) -> Perturbations:
            points, first_values = self._points, values[step[chosen], index[chosen]]
            return points.perturbations(rows[index[chosen]], points.end, first_values)

        settle = self._evaluator.settle
        outcomes[step, index] = settle(outcomes[step, index], perturbations_at, expected[index])
        return _first_change(outcomes)

    def _by_engine(self, rows: Array, values: Array, expected: Array) -> Array:
        """Return the engine's (steps, rows) outcomes at the values, given in the user's units."""
        evaluator = self._evaluator
        assert evaluator.attached
        engine = evaluator.attached.engine
        matrix, columns, values = self._matrix[rows], self._columns[rows], values.copy()
        if any(self._routes):
            for move, members in groups(self._points.first_move[rows]):
                values[:, members] = apply_route(self._routes[move], values[:, members])
        matrix[np.arange(len(rows)), columns] = values[0]
        outcomes = np.empty(values.shape, np.int8)

        def fill_outcomes(share: slice) -> None:
            """Fill in the outcomes of one core's share of the rows."""
            for part in evaluator.batches(share.stop - share.start, matrix.shape[1] + engine.work):
                batch = slice(share.start + part.start, share.start + part.stop)
                with guard_engine():
                    bounds = engine.along(matrix[batch], columns[batch], values[:, batch])
                outcomes[:, batch] = evaluator.compare(expected[batch], bounds)

        on_idle_cores(fill_outcomes, len(rows), PASSES * engine.work)
        # A long move can leave a sweep unsure, as it does for an SVM's series. The bounds at one
        # point alone are tighter, and still far cheaper than asking the model.
        if engine.bounds_boxes:
            step, index = _open_points(outcomes, values)
            for part in evaluator.batches(len(index), matrix.shape[1]):
                steps, chosen = step[part], index[part]
                points = matrix[chosen]
                points[np.arange(len(points)), columns[chosen]] = values[steps, chosen]
                bounds = evaluator.bounds_at(points)
                outcomes[steps, chosen] = evaluator.compare(expected[chosen], bounds)
        return outcomes


def _open_points(outcomes: Array, values: Array) -> tuple[Array, Array]:
    """Return the step and the row of each UNSURE point in (steps, rows) that still matters.

    A value that repeats the one before it does not matter, and nor does one past a known change.
    """
    unsure = outcomes == UNSURE
    if unsure.any():
        unsure[1:] &= values[1:] != values[:-1]
        unsure &= np.arange(len(values))[:, None] < _first_change(outcomes)
    row, step = np.nonzero(unsure.T)
    return step, row


def _first_change(outcomes: Array) -> Array:
    """Return each row's first CHANGED step in (steps, rows) outcomes, or the number of steps."""
    flips = outcomes == CHANGED
    return np.where(flips.any(axis=0), flips.argmax(axis=0), len(flips))
