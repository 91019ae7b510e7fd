"""Tries points: by the engine where it is sure, and by the model elsewhere."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from ..model.adapter import ModelAdapter, log_scores
from ..model.decision import UNSURE, Bounds
from ..model.engine import coarse, engine_at_work
from ..model.evaluator import Evaluator
from ..model.perturbations import Cells, Perturbations
from ..model.probes import boundary_probes, rare_rows, structure_probes
from ..util.arrays import Array, groups
from ..util.errors import DoubtError
from .action_set import ActionSet
from .actions import example_perturbations
from .engine_context import EngineContext

#: The probes that change one feature, unless the features have more ends and categories.
SINGLE_PROBES = 64
#: The probes that take all their values from rows of the reference.
EXAMPLE_PROBES = 24


class Evaluation(NamedTuple):
    reached: Array
    #: How far past the goal each point is. It only steers.
    margin: Array


class Variants(NamedTuple):
    """Points that each differ from a base point in one lever."""

    base: Array
    action: Array
    step: Array

    def take(self, which: Array | slice) -> "Variants":
        return Variants(self.base[which], self.action[which], self.step[which])

    def apply(self, bases: Array) -> Array:
        points = bases[self.base]
        points[np.arange(len(points)), self.action] = self.step
        return points


class CandidateEvaluator:
    """For a block of rows. Its methods take points, with the row that each starts from."""

    def __init__(
        self,
        adapter: ModelAdapter,
        action_set: ActionSet,
        label: Any,
        probability: float | None,
        context: EngineContext | None,
    ) -> None:
        self.adapter, self.action_set, self.context = adapter, action_set, context
        self._label, self._probability = label, probability
        self.evaluator, self.tick = (
            Evaluator(adapter, context.attached if context else None),
            adapter.tick,
        )
        #: The model's input for the rows as they are, if there is a guide.
        self.matrix: Any = adapter.matrix() if context else None

    def batches(self, count: int) -> Iterator[slice]:
        return self.evaluator.batches(
            count, self.adapter.width + len(self.action_set.actions), cached=True
        )

    def ask_model(self, rows: Array, points: Array, adapter: ModelAdapter | None = None) -> Array:
        """Whether the model gives the wanted answer, by the block's own judge or by another."""
        adapter, reached = self.adapter if adapter is None else adapter, np.empty(len(rows), bool)
        for part in self.batches(len(rows)):
            perturbations = self.action_set.perturbations(rows[part], points[part])
            reached[part] = self._is_wanted(adapter, perturbations, adapter.labels(perturbations))
        return reached

    def rows_to_change(self, boxes: bool = False) -> Array:
        """Check the shortcuts, and return the rows that do not have the wanted answer yet.

        `boxes` tells whether a proof may rest on the engine's bounds over boxes.
        """
        evaluator, rows = self.evaluator, np.arange(len(self.adapter))
        labels = evaluator.predict(evaluator.bounds_at(self.matrix) if self.context else None)
        if isinstance(example := labels.tolist()[0], str) != isinstance(self._label, str):
            raise DoubtError(
                f"The model gives classes such as {example!r}, and never {self._label!r}. "
                "Give to as the model gives it."
            )
        if evaluator.has_shortcuts:
            verify_shortcuts(evaluator, self.action_set, labels, boxes)
        return rows[~self._is_wanted(self.adapter, Perturbations(rows), labels)]

    def confirm(self, rows: Array, points: Array) -> Array:
        """Return the untraced model's answers, which no shortcut may contradict."""
        reached = self.ask_model(rows, points, self.evaluator.untraced)
        if self.evaluator.has_shortcuts:
            # An engine does not know of the values that the model takes for missing.
            perturbations = self.action_set.perturbations(rows, points)
            claimed = self.evaluate(rows, points).reached & self._are_possible(perturbations)
            self.evaluator.require(perturbations, claimed == reached)
        return reached

    def evaluate(self, rows: Array, points: Array, margins: bool = False) -> Evaluation:
        """Margins come from the model only if they are needed to `steer`."""
        tried, is_sure = (
            Evaluation(np.zeros(len(rows), bool), np.zeros(len(rows))),
            np.zeros(len(rows), bool),
        )
        for part in self.batches(len(rows)):
            if self.context:
                (tried.reached[part], tried.margin[part]), is_sure[part] = self._by_engine(
                    rows[part], points[part]
                )
            elif margins and self.adapter.classes is not None:
                tried.margin[part] = self._margin(
                    self.action_set.perturbations(rows[part], points[part])
                )
        tried.reached[~is_sure] = self.ask_model(rows[~is_sure], points[~is_sure])
        return tried._replace(margin=coarse(tried.margin).astype(float))

    def try_variants(
        self, rows: Array, bases: Array, variants: Variants, margins: bool = False
    ) -> Evaluation:
        """`rows` are those of the `bases`."""
        tried = Evaluation(np.zeros(len(variants.base), bool), np.zeros(len(variants.base)))
        for part in self.batches(len(variants.base)):
            some = variants.take(part)
            tried.reached[part], tried.margin[part] = self.evaluate(
                rows[some.base], some.apply(bases), margins
            )
        return tried

    def inputs(self, rows: Array, points: Array) -> Array:
        """The model's columns."""
        assert self.context
        if self.context.encoded_actions is None:
            return self.adapter.model_input(self.action_set.perturbations(rows, points))
        matrix, (at, actions) = self.matrix[rows], np.nonzero(points)
        positions = self.action_set.positions(rows[at], actions, points[at, actions])
        for index, own in groups(actions):
            encoded = self.context.encoded_actions[index]
            matrix[at[own, None], encoded.columns] = encoded.at(positions[own])
        return matrix

    def scores(self, rows: Array, points: Array) -> Bounds:
        with engine_at_work():
            inputs = self.inputs(rows, points)
        return self.evaluator.bounds_at(inputs)

    def _by_engine(self, rows: Array, points: Array) -> tuple[Evaluation, Array]:
        """With where it is sure."""
        assert self.context
        bounds, goal = self.scores(rows, points), self.context.goal
        with engine_at_work():
            classes = self.context.attached.decision.classes(bounds)
            margin = goal.margin((bounds.lower + bounds.upper) / 2)
            is_clear = np.abs(margin) > goal.tolerance + (bounds.upper - bounds.lower).sum(axis=0)
        reached, is_sure = classes == goal.wanted, classes != UNSURE
        if self._probability is not None:
            is_sure &= ~reached | is_clear
            reached &= margin > 0
        return Evaluation(reached, margin), is_sure

    def _are_possible(self, perturbations: Perturbations) -> Array:
        """A value that the model takes for missing is no advice."""
        possible = np.ones(len(perturbations), bool)
        for name in self.adapter.inexact.intersection(perturbations.changes):
            at, values = perturbations.changes[name]
            possible[at] &= ~np.isnan(self.adapter.as_asked(name, values))
        return possible

    def _chances(self, adapter: ModelAdapter, perturbations: Perturbations) -> Array:
        return adapter.probabilities(perturbations)[:, adapter.classes == self._label].sum(axis=1)

    def _is_wanted(
        self, adapter: ModelAdapter, perturbations: Perturbations, labels: Array
    ) -> Array:
        reached = (labels == self._label) & self._are_possible(perturbations)
        if self._probability is not None and len(at := np.flatnonzero(reached)):
            chances = self._chances(adapter, perturbations.take(at))
            reached[at] = chances.astype(float) >= self._probability
        return reached

    def _margin(self, perturbations: Perturbations) -> Array:
        if self._probability is not None and self._probability > 0.5:
            chances = self._chances(self.adapter, perturbations).astype(float)
            least = min(self._probability, 1 - 1e-9)
            return log_scores(chances) - log_scores(1 - chances) - np.log(least / (1 - least))
        decision_scores, own = (
            self.adapter.decision_scores(perturbations),
            self.adapter.classes == self._label,
        )
        return decision_scores[:, own].sum(axis=1) - np.where(own, -np.inf, decision_scores).max(
            axis=1
        )


def verify_shortcuts(
    evaluator: Evaluator, action_set: ActionSet, prediction: Array, boxes: bool
) -> None:
    """Raise an EngineFailure on any mismatch. `boxes` also tests the engine's bounds over boxes."""
    adapter, rows = evaluator.adapter, np.arange(len(prediction))
    sample = np.union1d(rare_rows(adapter, rows), [0])
    moves = _single_probes(action_set, sample)
    parts = [
        Perturbations(sample),
        moves,
        boundary_probes(evaluator, moves, prediction),
        structure_probes(adapter, sample),
        example_perturbations(action_set.actions).part(0, EXAMPLE_PROBES),
    ]
    probes = Perturbations.joined(parts)
    labels, _ = evaluator.check(probes, Perturbations(rows), boxes)
    evaluator.require(Perturbations(rows), labels[len(probes) :] == prediction)


def _single_probes(action_set: ActionSet, rows: Array) -> Perturbations:
    """Return changes of one feature each: to every category, and to a number's ends and between.

    The rows take turns.
    """
    spread = max(2, SINGLE_PROBES // max(len(action_set.actions), 1))
    features, values = [np.empty(0, int)], [np.empty(0)]
    for index, action in enumerate(action_set.actions):
        count = action.count if action.is_category else min(spread, action.count)
        positions = np.linspace(0, action.count - 1, count).astype(np.int64)
        # The ends come first, as the boundary is most likely to lie before one of them.
        values.append(action.value_at(np.roll(positions, 1)))
        features.append(np.full(count, index))
    feature, value = np.concatenate(features), np.concatenate(values)
    cells = Cells(np.arange(len(feature)), feature, value)
    return Perturbations.of_cells(
        np.resize(rows, len(feature)), [x.name for x in action_set.actions], cells
    )
