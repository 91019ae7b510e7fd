"""Asks the models about a result's nearest flips, and remembers the answers.

An `ExplainedResult` holds one `Explainer`. A *position* is the index of a row in the result. The
*untraced* model is the user's own, with its own preprocessing and no engine.

A *flip* is a change of a row's values that changes its predicted class, and a row that has one is
*doubtful*. A *block* is the rows that one worker handles. An *engine* and the *lineage* are our
fast copies of the model and of its preprocessing.
"""

import threading
from typing import Any

import numpy as np

from ..model.decision import changed
from ..model.folds import FoldModels
from ..model.perturbations import Cells, Perturbations
from ..search.result import Result
from ..util.arrays import Array
from ..util.progress import Progress
from .flip_points import FlipPoints
from .flips import Flips, explain_rows
from .row_blocks import RowBlock, ask_in_blocks

_CREATING = threading.Lock()


def _confirm_block(block: RowBlock, steps: Array, percents: Array) -> Cells:
    """Return the new values of a block's flips, or raise if the untraced model denies a flip.

    The flips are given as signed (rows, moves) `steps` and (rows, sized moves) `percents`. Each
    returned cell has a position, an index into the plan's moves, and the new value.
    """
    points, evaluator = FlipPoints(block.adapter, block.plan, steps, percents), block.evaluator
    flips = points.perturbations(np.arange(len(steps)), points.end)
    evaluator.require(flips, changed(block.prediction, evaluator.untraced.labels(flips)))
    return Cells(block.positions[points.row], points.move, points.end)


class Explainer:
    """Explains the doubtful rows of one result on demand. Each flip is worked out once."""

    def __init__(self, result: Result, models: FoldModels) -> None:
        self.result, self.models = result, models
        #: The adapters that found the result. If `models` has others by now, a model has
        #: contradicted an engine or the lineage, and the result is out of date.
        self.adapters = models.adapters
        self._is_known = np.zeros(len(result), bool)
        self._store: Flips | None = None

    @property
    def _known(self) -> Flips:
        """The cache of flips, which has an entry for every row, valid where `_is_known`.

        It is made on first use, as it is far larger than the result. Several threads may ask.
        """
        with _CREATING:
            if self._store is None:
                self._store = Flips.blank(len(self.result))
        return self._store

    def for_result(self, result: Result) -> "Explainer":
        """Return an explainer of these rows at another limit, which keeps the unchanged flips."""
        other = Explainer(result, self.models)
        known = np.flatnonzero(self._is_known)
        same = known[(result.nearest_move[known] == self.result.nearest_move[known]).all(axis=1)]
        if len(same):
            other._known.put(same, self._known.take(same))
            other._is_known[same] = True
        return other

    def flips(self, positions: Array, progress: Progress | None = None) -> Flips:
        """Return the tipping points and the sentences of these rows, which must be doubtful."""
        result, unknown = self.result, positions[~self._is_known[positions]]
        if blocks := self.models.blocks(unknown, len(result.plan.moves)):
            by_row = result.nearest_move, result.sized_percents
            answers = ask_in_blocks(explain_rows, result, self.models, blocks, progress, by_row)
            for block, flips in zip(blocks, answers, strict=True):
                self._known.put(block, flips)
                self._is_known[block] = True
        return self._known.take(positions)

    def known_sentence(self, position: int) -> str | None:
        """Return a row's sentence if it has been worked out, or None. The model is not asked."""
        return self._known.sentence[position] if self._is_known[position] else None

    def confirmed_changes(self, progress: Progress | None = None) -> list[Cells]:
        """Return the new values of the nearest flips, once the untraced model has confirmed them.

        There is one item for each block of rows. It holds positions, indices of moves, and values.
        """
        result = self.result
        blocks = self.models.blocks(np.flatnonzero(result.doubt), len(result.plan.moves))
        by_row = result.nearest_move, result.sized_percents
        return ask_in_blocks(_confirm_block, result, self.models, blocks, progress, by_row)

    def flipped(self) -> Any:
        """Return a copy of all the data, with each doubtful row set to its nearest flip's values.

        The other rows stay as they are. The copy has the form that the user gave the data in, such
        as a Table, a DataFrame or an array. The untraced model confirms the flips first.
        """
        result, adapter = self.result, self.models.first
        if not (by_block := self.confirmed_changes()):
            return adapter.with_changes({})
        positions, moves, values = map(np.concatenate, zip(*by_block, strict=True))
        # A cell is one changed value: its row in the data, an index into `names`, and the value.
        # Cells must be sorted by row.
        order = np.argsort(positions, kind="stable")
        cells = Cells(result.rows[positions[order]], moves[order], values[order])
        names = [move.feature for move in result.plan.moves]
        perturbations = Perturbations.of_cells(np.arange(len(adapter)), names, cells)
        return adapter.with_changes(perturbations.changes)
