"""Asks the models what a result alone cannot tell."""

import threading
from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from ..aliases import Array
from ..judge import Judge
from ..jury import Jury
from ..parallel import split
from ..progress import Progress
from ..questions import Questions
from ..result import Result
from ..search.blocks import BLOCK_CELLS
from .sentences import explain_flips
from .tipping import find_tipping

_CREATING = threading.Lock()


class Flips(NamedTuple):
    """Some rows' nearest flips. Of a joint move, the values are its first feature's."""

    #: The position of the move in the plan.
    lead: Array
    start: Array
    end: Array
    label: Array
    tipping_point: Array
    tipping_label: Array
    sentence: Array

    @classmethod
    def blank(cls, count: int) -> "Flips":
        start, end, tipping_point = np.full((3, count), np.nan)
        label, tipping_label, sentence = np.full((3, count), None)
        return cls(np.zeros(count, int), start, end, label, tipping_point, tipping_label, sentence)

    def take(self, positions: Array | int) -> "Flips":
        return Flips(*(field[positions] for field in self))

    def put(self, positions: Array, flips: "Flips") -> None:
        for field, values in zip(self, flips, strict=True):
            field[positions] = values


class Explainer:
    """Positions are those of the result's rows. Each flip is worked out once."""

    def __init__(self, result: Result, jury: Jury) -> None:
        self.result, self.jury = result, jury
        self._is_known = np.zeros(len(result), bool)
        self._store: Flips | None = None
        self._numbers: Array | None = None

    @property
    def _known(self) -> Flips:
        """Made on first use, as it is far larger than the result; several widgets may ask."""
        with _CREATING:
            if self._store is None:
                self._store = Flips.blank(len(self.result))
        return self._store

    def for_result(self, result: Result) -> "Explainer":
        """For the same rows at another limit. It knows the flips that stayed the same."""
        other = Explainer(result, self.jury)
        other._numbers = self._numbers
        known = np.flatnonzero(self._is_known)
        same = known[(result.nearest_move[known] == self.result.nearest_move[known]).all(axis=1)]
        if len(same):
            other._known.put(same, self._known.take(same))
            other._is_known[same] = True
        return other

    def blocks(self, positions: Array, progress: Progress | None) -> Iterator[tuple[Array, Judge]]:
        """Blocks of `positions`, each with its rows and the model that judged them."""
        done = 0
        for index, judge in enumerate(self.jury.judges):
            own = positions[self.jury.fold[positions] == index]
            for block in split(own, BLOCK_CELLS // judge.width):
                tick = partial(progress, done / len(positions)) if progress else None
                yield block, judge.take(self.jury.rows[block], tick)
                done += len(block)

    def flips(self, positions: Array, progress: Progress | None = None) -> Flips:
        """Of these doubtful rows."""
        result, known = self.result, self._known
        for block, judge in self.blocks(positions[~self._is_known[positions]], progress):
            prediction, steps = result.prediction[block], result.nearest_move[block]
            tipping = find_tipping(judge, result.plan, prediction, steps)
            lead = (np.arange(len(block)), tipping.lead)
            sentences = explain_flips(judge, result.plan, prediction, steps, tipping)
            flips = Flips(
                lead=tipping.lead,
                start=tipping.start[lead],
                end=tipping.end[lead],
                label=tipping.label,
                tipping_point=tipping.value,
                tipping_label=tipping.value_label,
                sentence=np.array(sentences, object),
            )
            known.put(block, flips)
            self._is_known[block] = True
        return known.take(positions)

    def _for_all_rows(
        self, ask: Callable[[Judge, Questions], Array], progress: Progress | None
    ) -> Array:
        positions, answers = [], []
        for block, judge in self.blocks(np.arange(len(self.result)), progress):
            positions.append(block)
            answers.append(ask(judge, Questions(np.arange(len(block)))))
        return np.concatenate(answers)[np.argsort(np.concatenate(positions))]

    def numbers(self, progress: Progress | None = None) -> Array:
        """(rows) what a regression model predicts."""
        if self._numbers is None:
            self._numbers = self._for_all_rows(Judge.predict, progress).astype(float)
        return self._numbers

    def probabilities(self, progress: Progress | None = None) -> Array:
        """(rows, classes) from the model that judged each row."""
        if cutoffs := self.result.plan.cutoffs:  # as a judge would, but without asking again
            return np.eye(len(cutoffs) + 1)[self.result.prediction]
        return self._for_all_rows(self._probabilities, progress)

    def _probabilities(self, judge: Judge, questions: Questions) -> Array:
        """A fold's model may not have met a rare class, which then gets zero."""
        own = judge.probabilities(questions)
        if judge.classes is None or len(self.jury.judges) == 1:
            return own
        classes = np.unique(np.concatenate([np.asarray(j.classes) for j in self.jury.judges]))
        return own @ (judge.classes[:, None] == classes)
