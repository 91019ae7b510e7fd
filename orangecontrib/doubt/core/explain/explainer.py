"""Asks the models what a result alone cannot tell."""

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
from .row_blocks import Rows, ask_in_blocks

_CREATING = threading.Lock()


def _confirm_block(rows: Rows, steps: Array, percents: Array) -> Cells:
    points = FlipPoints(rows.adapter, rows.plan, steps, percents)
    flips = points.perturbations(np.arange(len(steps)), points.end)
    rows.evaluator.require(flips, changed(rows.prediction, rows.evaluator.untraced.labels(flips)))
    return Cells(rows.positions[points.row], points.move, points.end)


class Explainer:
    """Positions are those of the result's rows. Each flip is worked out once."""

    def __init__(self, result: Result, models: FoldModels) -> None:
        self.result, self.models = result, models
        #: Those that found the result. The jury replaces them if a model contradicts a shortcut.
        self.adapters = models.adapters
        self._is_known = np.zeros(len(result), bool)
        self._store: Flips | None = None

    @property
    def _known(self) -> Flips:
        """Made on first use, as it is far larger than the result; several widgets may ask."""
        with _CREATING:
            if self._store is None:
                self._store = Flips.blank(len(self.result))
        return self._store

    def for_result(self, result: Result) -> "Explainer":
        """For the same rows at another limit. It knows the flips that stayed the same."""
        other = Explainer(result, self.models)
        known = np.flatnonzero(self._is_known)
        same = known[(result.nearest_move[known] == self.result.nearest_move[known]).all(axis=1)]
        if len(same):
            other._known.put(same, self._known.take(same))
            other._is_known[same] = True
        return other

    def flips(self, positions: Array, progress: Progress | None = None) -> Flips:
        """Of these doubtful rows."""
        unknown = positions[~self._is_known[positions]]
        if blocks := self.models.blocks(unknown, len(self.result.plan.moves)):
            result = self.result
            by_row = result.nearest_move, result.sized_percents
            answers = ask_in_blocks(explain_rows, result, self.models, blocks, progress, by_row)
            for block, flips in zip(blocks, answers, strict=True):
                self._known.put(block, flips)
                self._is_known[block] = True
        return self._known.take(positions)

    def known_sentence(self, position: int) -> str | None:
        """Without asking the model."""
        return self._known.sentence[position] if self._is_known[position] else None

    def confirmed_changes(self, progress: Progress | None = None) -> list[Cells]:
        """Return the new values of the nearest flips, once the untraced model has confirmed them.

        There is one item for each block of rows. Its questions are positions in the result.
        """
        result = self.result
        blocks = self.models.blocks(np.flatnonzero(result.doubt), len(result.plan.moves))
        by_row = result.nearest_move, result.sized_percents
        return ask_in_blocks(_confirm_block, result, self.models, blocks, progress, by_row)

    def flipped(self) -> Any:
        """The data, with each doubtful row's nearest flip applied."""
        result = self.result
        if not (parts := self.confirmed_changes()):
            return self.models.first.with_changes({})
        cells = Cells(*map(np.concatenate, zip(*parts, strict=True)))
        cells = cells._replace(perturbation=result.rows[cells.perturbation])
        order = np.argsort(cells.perturbation, kind="stable")
        names = [move.feature for move in result.plan.moves]
        rows = np.arange(len(self.models.first))
        perturbations = Perturbations.of_cells(rows, names, Cells(*(part[order] for part in cells)))
        return self.models.first.with_changes(perturbations.changes)
