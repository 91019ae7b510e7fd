"""Which values of a block of rows the moves can change at all."""

from collections.abc import Sequence

import numpy as np

from ...features.moves import PERCENT, SIGNS, UNIT, FillMove, Move, PercentMove, alike_runs, differs
from ...features.plan import Plan
from ...features.reference import too_few_rows
from ...model.adapter import ModelAdapter
from ...util.arrays import Array
from ...util.errors import DoubtError


class MovableMask:
    def __init__(self, adapter: ModelAdapter, plan: Plan, moves: Sequence[Move]) -> None:
        self._adapter, self._plan, self._moves = adapter, plan, moves
        read = {column.name for column in adapter.columns if column.read}
        #: (moves, rows) the values in the user's units
        self.raw = np.zeros((len(moves), len(adapter)))
        #: (moves, 2, rows) whether the last step changes a value that the model reads
        self.paths = np.zeros((len(moves), 2, len(adapter)), bool)
        for name in read.intersection(plan.tried):
            self.raw[plan.positions(name)] = adapter.values(name)
        for run in alike_runs(moves, 2 * len(adapter)):
            self.paths[run] = self._move_at_all(moves[run], self.raw[run, None])
        self.paths[[move.feature not in read for move in moves]] = False
        for name, fills in plan.fills.items():
            if fills is None and name in read and np.isnan(adapter.values(name)).any():
                raise too_few_rows(name)

    @staticmethod
    def _move_at_all(alike: Sequence[Move], values: Array) -> Array:
        if isinstance(move := alike[0], FillMove):
            return np.isnan(values) & (len(move.typical) > 0)
        ends, finite = move.value_at(values, SIGNS[:, None], move.n_steps), np.isfinite(values)
        if (overflows := np.isinf(ends) & finite).any():
            name = alike[int(overflows.any(axis=(1, 2)).argmax())].feature
            raise DoubtError(
                f"'{name}' has values too large to nudge. Hold it still, or rescale it."
            )
        return (ends != values) & finite

    def first_moving_steps(self) -> Array:
        """(moves, rows); 0 if none does."""
        first = (self.paths[:, 0] | self.paths[:, 1]).astype(np.int16)
        for index, move in enumerate(self._moves):
            is_whole = isinstance(move, PercentMove) and move.nudge.whole
            # Whole and rounded numbers may need several steps, or never get anywhere.
            if is_whole or move.feature in self._adapter.inexact:
                rows = np.flatnonzero((first[index] > 0) & ~self._moves_by_unit(move))
                self._count_idle_steps(move, self.raw[index], first[index], rows)
        return first

    def _moves_by_unit(self, move: Move) -> Array | np.bool_:
        """Such rows are tested at every limit, so only a joint search needs their exact step."""
        plan = self._plan
        if plan.joint or move.feature not in plan.ranges or move.feature in self._adapter.inexact:
            return np.False_
        down, up = self.paths[plan.positions(move.feature)[1]]
        return down | up

    def _count_idle_steps(self, move: Move, values: Array, first: Array, rows: Array) -> None:
        for step in range(1, move.n_steps + 1):
            if not len(rows):
                break
            ends = move.value_at(values[rows], SIGNS[:, None], step)
            ends = self._adapter.as_asked(move.feature, ends)
            rows = rows[~differs(values[rows], ends).any(axis=0)]
            first[rows] += 1
        first[rows] = 0

    def mirrored(self) -> Array:
        """(moves, rows) where the way "up" lowers the value."""
        nudges = self._plan.nudges
        by_value = [
            move.kind in (PERCENT, UNIT) and nudges[move.feature].by == "value"
            for move in self._moves
        ]
        return (self.raw < 0) & np.array(by_value)[:, None]
