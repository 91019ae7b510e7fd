"""Tells whether points reach the goal: by the engine where it is sure, and by the model elsewhere.

Every search for recourse tries its points here. A point has a signed step for each action, and
comes with the row that it starts from. The engine and the traced preprocessing are shortcuts that
can be wrong, so they are also tested against the user's whole model.

An action is one feature that may change, and a step is a position on its grid of values, where 0
is the row's own. The engine is a fast stand-in that bounds the model's scores. The traced
preprocessing is our copy of the model's, and the untraced model is the user's, run by its own code.
A block is the rows that one worker handles, and a probe is a changed row that tests the shortcuts.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from ..model.adapter import ModelAdapter, log_scores
from ..model.decision import UNSURE, Bounds
from ..model.engine import coarse, guard_engine
from ..model.evaluator import Evaluator
from ..model.perturbations import Perturbations
from ..model.probes import boundary_probes, rare_rows, structure_probes
from ..util.arrays import Array, groups
from ..util.errors import DoubtError
from .action_set import ActionSet
from .actions import example_perturbations
from .candidates import Variants, changes_in
from .engine_context import EngineContext

#: This many probes change one feature, unless the features have more ends and categories.
SINGLE_PROBES = 64
#: This many probes take all their values from rows of the reference.
EXAMPLE_PROBES = 24


class Evaluation(NamedTuple):
    """The outcome at each of some points."""

    #: Whether the model gives the wanted answer.
    reached: Array
    #: How far past the goal the point is, or short of it if negative. No claim rests on this.
    margin: Array


class CandidateEvaluator:
    """Tries points for one block of rows.

    The goal is that the model gives `label`, with at least `probability` if that is not None.
    """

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
        self._evaluator = Evaluator(adapter, context.attached if context else None)
        #: The engine's (rows, columns) input for the rows as they are; None without an engine.
        self.matrix: Any = adapter.matrix() if context else None

    def batches(self, count: int) -> Iterator[slice]:
        """Yield slices of `count` points that are small enough for the processor's cache."""
        width = self.adapter.width + len(self.action_set.actions)
        return self._evaluator.batches(count, width, cached=True)

    def rows_to_change(self, boxes: bool = False) -> Array:
        """Test the shortcuts, and return the rows that do not have the wanted answer yet.

        With `boxes`, the engine's bounds over ranges of values are tested too, for use in proofs.
        """
        evaluator, rows = self._evaluator, np.arange(len(self.adapter))
        labels = evaluator.predict(evaluator.bounds_at(self.matrix) if self.context else None)
        example = labels.tolist()[0]
        if isinstance(example, str) != isinstance(self._label, str):
            raise DoubtError(
                f"The model gives classes such as {example!r}, and never {self._label!r}. "
                "Give to as the model gives it."
            )
        if evaluator.has_shortcuts:
            _verify_shortcuts(evaluator, self.action_set, labels, boxes)
        return rows[~self._is_wanted(self.adapter, Perturbations(rows), labels)]

    def evaluate(self, rows: Array, points: Array, margins: bool = False) -> Evaluation:
        """Return whether each point reaches the goal, and by what margin.

        Without an engine, margins take another call to the model, and are 0 unless asked for.
        """
        reached, is_sure = np.zeros((2, len(rows)), bool)
        margin = np.zeros(len(rows))
        for batch in self.batches(len(rows)):
            some = rows[batch], points[batch]
            if self.context:
                reached[batch], margin[batch], is_sure[batch] = self._by_engine(*some)
            elif margins and self.adapter.classes is not None:
                margin[batch] = self._model_margins(self.action_set.perturbations(*some))
        # Without an engine no point is sure, so the model is asked about them all.
        reached[~is_sure] = self.ask_model(rows[~is_sure], points[~is_sure])
        return Evaluation(reached, coarse(margin).astype(float))

    def try_variants(
        self, rows: Array, bases: Array, variants: Variants, margins: bool = False
    ) -> Evaluation:
        """Return, for each variant, whether it reaches the goal, and by what margin.

        `bases` is a (points, actions) array, and `rows[i]` is the row that `bases[i]` starts from.
        Variant k is `bases[variants.base[k]]`, with the step of `variants.action[k]` replaced by
        `variants.step[k]`. The variants are built in batches, to save memory.

        `margins` asks for margins even without an engine, where they take another call to the
        model and are otherwise 0. With an engine, they are always given.
        """
        reached, margin = np.zeros(len(variants.base), bool), np.zeros(len(variants.base))
        for batch in self.batches(len(reached)):
            some = variants.take(batch)
            points = some.apply(bases)
            reached[batch], margin[batch] = self.evaluate(rows[some.base], points, margins)
        return Evaluation(reached, margin)

    def ask_model(self, rows: Array, points: Array, untraced: bool = False) -> Array:
        """Return a mask of the points at which the model itself gives the wanted answer.

        With `untraced`, the points go through the model's own preprocessing, not our copy of it.
        """
        adapter = self._evaluator.untraced if untraced else self.adapter
        reached = np.empty(len(rows), bool)
        for batch in self.batches(len(rows)):
            perturbations = self.action_set.perturbations(rows[batch], points[batch])
            reached[batch] = self._is_wanted(adapter, perturbations, adapter.labels(perturbations))
        return reached

    def confirm(self, rows: Array, points: Array) -> Array:
        """Return a mask of the points at which the user's whole model gives the wanted answer.

        Raise an EngineFailure if the engine or the traced preprocessing says otherwise.
        """
        reached = self.ask_model(rows, points, untraced=True)
        if self._evaluator.has_shortcuts:
            # An engine does not know of the values that the model takes for missing.
            perturbations = self.action_set.perturbations(rows, points)
            claimed = self.evaluate(rows, points).reached & self._are_possible(perturbations)
            self._evaluator.require(perturbations, claimed == reached)
        return reached

    def inputs(self, rows: Array, points: Array) -> Array:
        """Return the engine's (points, columns) input at the points."""
        assert self.context
        if self.context.encoded_actions is None:
            return self.adapter.model_input(self.action_set.perturbations(rows, points))
        matrix = self.matrix[rows]
        point, action, step = changes_in(points)
        positions = self.action_set.positions(rows[point], action, step)
        for index, in_group in groups(action):
            encoded = self.context.encoded_actions[index]
            matrix[point[in_group, None], encoded.columns] = encoded.at(positions[in_group])
        return matrix

    def scores(self, rows: Array, points: Array) -> Bounds:
        """Return the engine's lower and upper (scores, points) bounds on the model's scores."""
        with guard_engine():
            inputs = self.inputs(rows, points)
        return self._evaluator.bounds_at(inputs)

    def _by_engine(self, rows: Array, points: Array) -> tuple[Array, Array, Array]:
        """Return whether each point reaches the goal, its margin, and whether that is sure."""
        assert self.context
        bounds, goal = self.scores(rows, points), self.context.goal
        with guard_engine():
            classes = self.context.attached.decision.classes(bounds)
            margin = goal.margin((bounds.lower + bounds.upper) / 2)
            is_clear = np.abs(margin) > goal.tolerance + (bounds.upper - bounds.lower).sum(axis=0)
        reached, is_sure = classes == goal.wanted, classes != UNSURE
        if self._probability is not None:
            # The wanted class must also be probable enough. Near that limit, the model decides.
            is_sure &= ~reached | is_clear
            reached &= margin > 0
        return reached, margin, is_sure

    def _are_possible(self, perturbations: Perturbations) -> Array:
        """Return a mask that is False where the model would take a new value for missing."""
        possible = np.ones(len(perturbations), bool)
        for name in self.adapter.inexact.intersection(perturbations.changes):
            indices, values = perturbations.changes[name]
            possible[indices] &= ~np.isnan(self.adapter.as_stored(name, values))
        return possible

    def _probabilities(self, adapter: ModelAdapter, perturbations: Perturbations) -> Array:
        """Return the model's probability of the wanted class for each changed row."""
        is_wanted = adapter.classes == self._label
        return adapter.probabilities(perturbations)[:, is_wanted].sum(axis=1).astype(float)

    def _is_wanted(
        self, adapter: ModelAdapter, perturbations: Perturbations, labels: Array
    ) -> Array:
        """Return a mask of the changed rows that reach the goal, given the model's labels."""
        reached = (labels == self._label) & self._are_possible(perturbations)
        if self._probability is not None and reached.any():
            winners = perturbations.take(np.flatnonzero(reached))
            reached[reached] = self._probabilities(adapter, winners) >= self._probability
        return reached

    def _model_margins(self, perturbations: Perturbations) -> Array:
        """Return the wanted class's lead over its best rival, by the model's own scores.

        If a probability above one half is wanted, return the lead over that, in log-odds.
        """
        if self._probability is not None and self._probability > 0.5:
            given = self._probabilities(self.adapter, perturbations)
            minimum = min(self._probability, 1 - 1e-9)
            return log_scores(given) - log_scores(1 - given) - np.log(minimum / (1 - minimum))
        scores = self.adapter.decision_scores(perturbations)
        is_wanted = self.adapter.classes == self._label
        return scores[:, is_wanted].sum(axis=1) - np.where(is_wanted, -np.inf, scores).max(axis=1)


def _verify_shortcuts(
    evaluator: Evaluator, action_set: ActionSet, prediction: Array, boxes: bool
) -> None:
    """Compare the engine and the traced preprocessing with the whole model, at varied probes.

    `prediction` has the label that the shortcuts gave to each unchanged row. Raise an EngineFailure
    on any mismatch. `boxes` also tests the engine's bounds over ranges of values.
    """
    adapter, rows = evaluator.adapter, np.arange(len(prediction))
    sample = np.union1d(rare_rows(adapter, rows), [0])
    singles = _single_probes(action_set, sample)
    kinds = [
        Perturbations(sample),
        singles,
        boundary_probes(evaluator, singles, prediction),
        structure_probes(adapter, sample),
        example_perturbations(action_set.actions).part(0, EXAMPLE_PROBES),
    ]
    probes = Perturbations.joined(kinds)
    labels, _ = evaluator.check(probes, Perturbations(rows), boxes)
    evaluator.require(Perturbations(rows), labels[len(probes) :] == prediction)


def _single_probes(action_set: ActionSet, rows: Array) -> Perturbations:
    """Return changes of one feature each: to every category, and to a number's ends and between.

    The changes are dealt out to `rows` in turn.
    """
    per_number = max(2, SINGLE_PROBES // max(len(action_set.actions), 1))
    features: list[int] = []
    values: list[float] = []
    for index, action in enumerate(action_set.actions):
        count = action.count if action.is_category else min(per_number, action.count)
        positions = np.linspace(0, action.count - 1, count).astype(np.int64)
        # The ends come first, as a change to an end is the most likely to alter the class.
        values.extend(action.value_at(np.roll(positions, 1)))
        features += [index] * count
    return Perturbations.one_change_each(
        np.resize(rows, len(values)), action_set.names, np.array(features, int), np.array(values)
    )
