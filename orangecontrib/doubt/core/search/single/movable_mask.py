"""Works out which values of a block of rows the moves can change at all.

A zero cannot move by percent, nor a value past its bound, and only a missing value can be filled.
`SingleSearch` skips such paths, and a row in which nothing moves is reported as untested.

A *move* gives the values that one feature is tried at, and the *plan* is the frozen list of moves.
A *path* is all the steps of one move, down or up, in one row.
"""

from collections.abc import Sequence

import numpy as np

from ...features.moves import SIGNS, FillMove, Move, alike_runs, differs
from ...features.plan import Plan
from ...features.reference import too_few_rows
from ...model.adapter import ModelAdapter
from ...util.arrays import Array
from ...util.errors import DoubtError


class MovableMask:
    """Where, and from which step on, each of the plan's moves changes the adapter's rows."""

    def __init__(self, adapter: ModelAdapter, plan: Plan, moves: Sequence[Move]) -> None:
        """Raise a DoubtError if a value overflows, or is missing with no typical ones to try."""
        self._adapter, self._plan, self._moves = adapter, plan, moves
        read = {column.name for column in adapter.columns if column.read}
        #: The value that each move starts from, as (moves, rows) in the user's units. It is 0 for
        #: a feature that the model does not read.
        self.raw = np.zeros((len(moves), len(adapter)))
        #: A (moves, 2, rows) mask of where the last step, down and up, changes a value that the
        #: model reads.
        self.paths = np.zeros((len(moves), 2, len(adapter)), bool)
        for name in read.intersection(plan.tried):
            self.raw[plan.positions(name)] = adapter.values(name)
        for run in alike_runs(moves, 2 * len(adapter)):
            self.paths[run] = _can_move(moves[run], self.raw[run, None])
        self.paths[[move.feature not in read for move in moves]] = False
        for name, fills in plan.fills.items():
            if fills is None and name in read and np.isnan(adapter.values(name)).any():
                raise too_few_rows(name)

    def first_moving_steps(self) -> Array:
        """Return the first step that changes each value, as (moves, rows), or 0 if none does.

        That is step 1, unless the value is rounded: to a whole number by the move, or to the
        precision in which the data holds it. The steps are then tried in turn.
        """
        first = self.paths.any(axis=1).astype(np.int16)
        for index, move in enumerate(self._moves):
            if not (move.rounds_to_whole or move.feature in self._adapter.inexact):
                continue
            rows = np.flatnonzero((first[index] > 0) & ~self._moves_by_unit(move))
            for step in range(1, move.n_steps + 1):
                if not len(rows):
                    break
                values = self.raw[index, rows]
                ends = move.value_at(values, SIGNS[:, None], step)
                rows = rows[~differs(values, self._adapter.as_stored(move.feature, ends)).any(0)]
                first[index, rows] += 1
            first[index, rows] = 0
        return first

    def _moves_by_unit(self, move: Move) -> Array | np.bool_:
        """Return a mask of the rows whose exact first moving step is not needed, or False for none.

        These are the rows in which the move's feature also moves by one unit, so that they count
        as tested at every limit. A joint search does need the exact step.
        """
        plan = self._plan
        if plan.joint or move.feature not in plan.ranges or move.feature in self._adapter.inexact:
            return np.False_
        # A feature's first move goes by percent, and its second by one unit.
        unit_position = plan.positions(move.feature)[1]
        return self.paths[unit_position].any(axis=0)

    def mirrored(self) -> Array:
        """Return a (moves, rows) mask of where "up" lowers the value, as +5% of -100 does."""
        return (self.raw < 0) & np.array([[move.mirrors_negatives] for move in self._moves])


def _can_move(moves: Sequence[Move], values: Array) -> Array:
    """Return a mask of where the last step, down and up, changes the value.

    The moves all follow one rule. `values` is (moves, 1, rows), and the mask broadcasts to
    (moves, 2, rows).
    """
    move = moves[0]
    if isinstance(move, FillMove):
        return np.isnan(values) & (len(move.typical) > 0)
    ends, finite = move.value_at(values, SIGNS[:, None], move.n_steps), np.isfinite(values)
    overflows = (np.isinf(ends) & finite).any(axis=(1, 2))
    if overflows.any():
        name = moves[int(overflows.argmax())].feature
        raise DoubtError(f"'{name}' has values too large to nudge. Hold it still, or rescale it.")
    return (ends != values) & finite
