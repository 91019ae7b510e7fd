"""Tries points: by the engine where it is sure, and by the model elsewhere."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from ..aliases import Array
from ..decision import UNSURE, Bounds
from ..errors import DoubtError
from ..grouping import groups
from ..judge import Judge, log_scores
from ..questions import Questions
from ..search.audit import predict_steadily
from ..search.engine import EngineFailure, coarse, engine_at_work
from .guide import Guide
from .room import Room

#: Roughly the most numbers in the points that are tried at once.
BATCH_CELLS = 400_000
#: And in one pass of an engine: few enough to stay in the processor's cache.
PASS_CELLS = 300_000


class Tried(NamedTuple):
    reached: Array
    #: How far past the goal each point is. It only steers.
    margin: Array


class Variants(NamedTuple):
    """Points that each differ from a base point in one lever."""

    base: Array
    lever: Array
    step: Array

    def take(self, which: Array | slice) -> "Variants":
        return Variants(self.base[which], self.lever[which], self.step[which])

    def of(self, bases: Array) -> Array:
        points = bases[self.base]
        points[np.arange(len(points)), self.lever] = self.step
        return points


class Trials:
    """For a block of rows. Its methods take points, with the row that each starts from."""

    def __init__(
        self, judge: Judge, room: Room, label: Any, probability: float | None, guide: Guide | None
    ) -> None:
        self.judge, self.room, self.guide = judge, room, guide
        self._label, self._probability = label, probability
        self.tick = judge.tick or (lambda: None)
        #: The model's input for the rows as they are, if there is a guide.
        self.matrix: Any = judge.matrix() if guide else None

    def batches(self, count: int) -> Iterator[slice]:
        size = max(BATCH_CELLS // (self.judge.width + len(self.room.levers)), 1)
        for first in range(0, count, size):
            self.tick()
            yield slice(first, first + size)

    def ask(self, rows: Array, points: Array) -> Array:
        """Whether the model itself gives the wanted answer."""
        reached = np.empty(len(rows), bool)
        for part in self.batches(len(rows)):
            questions = self.room.questions(rows[part], points[part])
            reached[part] = self._is_wanted(questions, self.judge.labels(questions))
        return reached

    def lacking(self) -> Array:
        """The rows that do not have the wanted answer yet."""
        judge, rows = self.judge, np.arange(len(self.judge))
        # An engine's model is known to be steady.
        labels = judge.labels(Questions(rows)) if self.guide else predict_steadily(judge)
        if isinstance(example := labels.tolist()[0], str) != isinstance(self._label, str):
            raise DoubtError(
                f"The model gives classes such as {example!r}, and never {self._label!r}. "
                "Give to as the model gives it."
            )
        reached = self._is_wanted(Questions(rows), labels)
        self._audit(rows, self.room.blank(len(rows)), reached)
        return rows[~reached]

    def confirm(self, rows: Array, points: Array) -> Array:
        """The model's answers, which an engine must not contradict."""
        reached = self.ask(rows, points)
        self._audit(rows, points, reached)
        return reached

    def _audit(self, rows: Array, points: Array, reached: Array) -> None:
        for part in self.batches(len(rows) if self.guide else 0):
            tried, is_sure = self._by_engine(rows[part], points[part])
            differs = is_sure & (tried.reached != reached[part])
            questions = self.room.questions(rows[part][differs], points[part][differs])
            if self._are_possible(questions).any():
                raise EngineFailure("the model contradicted it")

    def test(self, rows: Array, points: Array, steer: bool = False) -> Tried:
        """Margins come from the model only if they are needed to `steer`."""
        tried, is_sure = (
            Tried(np.zeros(len(rows), bool), np.zeros(len(rows))),
            np.zeros(len(rows), bool),
        )
        for part in self.batches(len(rows)):
            if self.guide:
                (tried.reached[part], tried.margin[part]), is_sure[part] = self._by_engine(
                    rows[part], points[part]
                )
            elif steer and self.judge.classes is not None:
                tried.margin[part] = self._margin(self.room.questions(rows[part], points[part]))
        tried.reached[~is_sure] = self.ask(rows[~is_sure], points[~is_sure])
        return tried._replace(margin=coarse(tried.margin).astype(float))

    def vary(self, rows: Array, bases: Array, variants: Variants, steer: bool = False) -> Tried:
        """`rows` are those of the `bases`."""
        tried = Tried(np.zeros(len(variants.base), bool), np.zeros(len(variants.base)))
        for part in self.batches(len(variants.base)):
            some = variants.take(part)
            tried.reached[part], tried.margin[part] = self.test(
                rows[some.base], some.of(bases), steer
            )
        return tried

    def inputs(self, rows: Array, points: Array) -> Array:
        """The model's columns."""
        assert self.guide
        if self.guide.feeds is None:
            return self.judge.model_input(self.room.questions(rows, points))
        matrix, (at, levers) = self.matrix[rows], np.nonzero(points)
        positions = self.room.positions(rows[at], levers, points[at, levers])
        for index, own in groups(levers):
            feed = self.guide.feeds[index]
            matrix[at[own, None], feed.columns] = feed.at(positions[own])
        return matrix

    def scores(self, rows: Array, points: Array) -> Bounds:
        assert self.guide
        engine = self.guide.attached.engine
        with engine_at_work():
            inputs, size = self.inputs(rows, points), max(PASS_CELLS // (engine.work + 1), 32)
            parts = [engine.at(inputs[first : first + size]) for first in range(0, len(rows), size)]
        return Bounds(*map(np.hstack, zip(*parts, strict=True)))

    def _by_engine(self, rows: Array, points: Array) -> tuple[Tried, Array]:
        """With where it is sure."""
        assert self.guide
        bounds, goal = self.scores(rows, points), self.guide.goal
        with engine_at_work():
            classes = self.guide.attached.decision.classes(bounds)
            margin = goal.margin((bounds.lower + bounds.upper) / 2)
            is_clear = np.abs(margin) > goal.slack + (bounds.upper - bounds.lower).sum(axis=0)
        reached, is_sure = classes == goal.own, classes != UNSURE
        if self._probability is not None:
            is_sure &= ~reached | is_clear
            reached &= margin > 0
        return Tried(reached, margin), is_sure

    def _are_possible(self, questions: Questions) -> Array:
        """A value that the model takes for missing is no advice."""
        possible = np.ones(len(questions), bool)
        for name in self.judge.inexact.intersection(questions.changes):
            at, values = questions.changes[name]
            possible[at] &= ~np.isnan(self.judge.as_asked(name, values))
        return possible

    def _chances(self, questions: Questions) -> Array:
        return self.judge.probabilities(questions)[:, self.judge.classes == self._label].sum(axis=1)

    def _is_wanted(self, questions: Questions, labels: Array) -> Array:
        reached = (labels == self._label) & self._are_possible(questions)
        if self._probability is not None and len(at := np.flatnonzero(reached)):
            reached[at] = self._chances(questions.take(at)).astype(float) >= self._probability
        return reached

    def _margin(self, questions: Questions) -> Array:
        if self._probability is not None and self._probability > 0.5:
            chances = self._chances(questions).astype(float)
            least = min(self._probability, 1 - 1e-9)
            return log_scores(chances) - log_scores(1 - chances) - np.log(least / (1 - least))
        standings, own = self.judge.standings(questions), self.judge.classes == self._label
        return standings[:, own].sum(axis=1) - np.where(own, -np.inf, standings).max(axis=1)
