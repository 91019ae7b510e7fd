"""What the overview shows: for each doubtful row, feature and direction, the nearest flip."""

from collections.abc import Sequence

import numpy as np

from ...core.explain.explained_result import ExplainedResult
from ...core.explain.sentences import value_words, verdict_words
from ...core.features.moves import SIGNS, UNIT
from ...core.util.arrays import Array, Name


class Overview:
    """`rank` is (rows, features, 2): a flip's step, past the last if it has no size, or 0."""

    def __init__(self, result: ExplainedResult, positions: Array, names: Sequence[Name]) -> None:
        self.result, self.positions, self.names = result, positions, names
        plan = result.plan
        alone, nearest = result.rising_steps(positions)
        self.unsized_rank = len(plan.steps) + 1
        self.rank = np.zeros((len(positions), len(names), 2), alone.dtype)
        #: Like `rank`: the position of the move in the plan.
        self._move = np.zeros(self.rank.shape, np.int32)
        #: (rows, features) where another category or a filled value flips, which has no direction
        self.is_listed = np.zeros(self.rank.shape[:2], bool)
        for column, name in enumerate(names):
            for index in reversed(plan.positions(name)):  # so that a sized flip has the last word
                steps = alone[index].T
                if index < len(plan.sized):
                    part = nearest[:, index, None] * SIGNS
                    steps = np.where(part > 0, part, steps)
                elif plan.moves[index].kind is UNIT:
                    steps = (steps > 0) * self.unsized_rank
                else:
                    self.is_listed[:, column] |= steps.any(axis=1)
                    steps = np.repeat(steps.any(axis=1, keepdims=True), 2, 1) * self.unsized_rank
                np.copyto(self.rank[:, column], steps, "unsafe", steps > 0)
                self._move[:, column][steps > 0] = index

    def size(self, row: int, column: int, side: int) -> str:
        rank, move = (
            self.rank[row, column, side],
            self.result.plan.moves[self._move[row, column, side]],
        )
        return move.size(int(SIGNS[side] * (1 if rank == self.unsized_rank else rank)))

    def describe(self, row: int, column: int, side: int) -> str:
        position, name = self.positions[row], self.names[column]
        adapter, index = (
            self.result.models.adapter_for(np.array([position])),
            self._move[row, column, side],
        )
        head = verdict_words(adapter, self.result.prediction[position])
        value = f"{name} is {value_words(adapter, name, adapter.values(name)[0])}."
        if not self.rank[row, column, side]:
            return f"{head}\n{value}"
        nearest = self.result.nearest_move[position]
        if self.is_listed[row, column]:
            how = self.result.plan.moves[index].kind.listed_value.capitalize()
        else:
            how = f"A change of {self.size(row, column, side)}"
        is_joint = nearest[index] != 0 and np.count_nonzero(nearest) > 1
        return f"{head}\n{value} {how} flips it{', together with others' if is_joint else ''}."
