"""The data behind Doubt Plot's Overview, a heat map that `OverviewFigure` draws.

For each doubtful row, feature and direction, it holds the nearest flip.

A *flip* is a change of the predicted class. A *move* is the values that one feature is tried at,
and the *plan* lists the moves. A *sized* move goes by steps of some percent.
"""

from collections.abc import Sequence

import numpy as np

from ...core.explain.explained_result import ExplainedResult
from ...core.explain.sentences import value_words, verdict_words
from ...core.features.moves import SIGNS, UNIT
from ...core.util.arrays import Array, Name


class Overview:
    """The flips of the judged rows at `positions`, by the features in `names`.

    `rank` has shape (rows, features, 2), where side 0 lowers the value and side 1 raises it. It
    holds the step of the nearest flip, or 0 if there is none. A flip by one unit, another category
    or a fill has no step, and gets `unsized_rank`, which is one past the last step.
    """

    def __init__(self, result: ExplainedResult, positions: Array, names: Sequence[Name]) -> None:
        self.result, self.positions, self.names = result, positions, names
        plan = result.plan
        first_steps, nearest = result.rising_steps(positions)
        self.unsized_rank = len(plan.steps) + 1
        self.rank = np.zeros((len(positions), len(names), 2), first_steps.dtype)
        #: For each entry of `rank`, this is the index in the plan of the move that flips.
        self._move = np.zeros(self.rank.shape, np.int32)
        #: A (rows, features) mask of the flips by a category or a fill, which have no direction.
        self.is_listed = np.zeros(self.rank.shape[:2], bool)
        for column, name in enumerate(names):
            # The sized move comes last, so that its flip overwrites one that has no size.
            for index in reversed(plan.positions(name)):
                steps = first_steps[index].T
                if index < len(plan.sized):
                    nearest_steps = nearest[:, index, None] * SIGNS
                    steps = np.where(nearest_steps > 0, nearest_steps, steps)
                elif plan.moves[index].kind is UNIT:
                    steps = (steps > 0) * self.unsized_rank
                else:
                    self.is_listed[:, column] |= steps.any(axis=1)
                    steps = np.repeat(steps.any(axis=1, keepdims=True), 2, 1) * self.unsized_rank
                np.copyto(self.rank[:, column], steps, "unsafe", steps > 0)
                self._move[:, column][steps > 0] = index

    def size(self, row: int, column: int, side: int) -> str:
        """Return the size of the flip at this entry of `rank` in a few letters, such as "−3%"."""
        rank = self.rank[row, column, side]
        move = self.result.plan.moves[self._move[row, column, side]]
        return move.size(int(SIGNS[side] * (1 if rank == self.unsized_rank else rank)))

    def describe(self, row: int, column: int, side: int) -> str:
        """Return the tooltip for this entry of `rank`: the prediction, the value and any flip."""
        position, name = self.positions[row], self.names[column]
        adapter = self.result.models.adapter_for(np.array([position]))
        index = self._move[row, column, side]
        verdict = verdict_words(adapter, self.result.prediction[position])
        value = f"{name} is {value_words(adapter, name, adapter.values(name)[0])}."
        if not self.rank[row, column, side]:
            return f"{verdict}\n{value}"
        nearest = self.result.nearest_move[position]
        if self.is_listed[row, column]:
            how = self.result.plan.moves[index].kind.listed_value.capitalize()
        else:
            how = f"A change of {self.size(row, column, side)}"
        is_joint = nearest[index] != 0 and np.count_nonzero(nearest) > 1
        together = ", together with others" if is_joint else ""
        return f"{verdict}\n{value} {how} flips it{together}."
