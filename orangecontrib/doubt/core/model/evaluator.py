"""The one place where the class at a point is decided: by the engine, and then by the model.

An engine and the lineage are our copies of what a library does, and a copy can be wrong. So the
evaluator also holds them to the user's whole, untraced model. If they differ from it, the job is
run again without them: a wrong copy costs time, but does not change the answer.
"""

import warnings
from collections.abc import Callable, Iterator
from functools import cached_property, partial
from typing import TypeVar

import numpy as np

from ..util.arrays import Array
from ..util.batches import batches
from ..util.errors import DoubtError
from .adapter import ModelAdapter
from .consistency import compare_engine, compare_lineage
from .decision import CHANGED, UNSURE, Bounds, changed
from .engine import AttachedEngine, EngineFailure, engine_at_work
from .outputs import Fingerprint, Outputs
from .perturbations import Perturbations

T = TypeVar("T")
#: However few the rows are, a model that might be noisy is asked about this many.
REPEATED_ROWS = 64


def with_fallback(job: Callable[[], T], distrust: Callable[[], object]) -> T:
    """Run a job. If an engine or the lineage fails, call `distrust`, and run the job again.

    The warning comes last, because the second run may show that the model itself refuses the data.
    """
    try:
        return job()
    except EngineFailure as failure:
        message = f"The fast engine failed on this model ({failure}). The model is asked instead."
    distrust()
    answer = job()
    warnings.warn(message, RuntimeWarning, stacklevel=4)
    return answer


class Evaluator:
    """Answers questions about one judge's rows.

    An outcome is SAME, CHANGED or UNSURE, and compares a point's class with an expected one.
    """

    def __init__(self, adapter: ModelAdapter, attached: AttachedEngine | None) -> None:
        self.adapter, self._offered = adapter, attached

    @cached_property
    def attached(self) -> AttachedEngine | None:
        """The engine, unless there is none or it cannot take these rows."""
        matrix = self.adapter.matrix() if self._offered else None
        return self._offered if matrix is not None and self.accepts(matrix) else None

    @property
    def matrix(self) -> Array:
        """The engine's (rows, columns) input for the rows as they are."""
        matrix = self.adapter.matrix()
        assert matrix is not None
        return matrix

    @property
    def bounds_boxes(self) -> bool:
        """Whether there is an engine that can prove a box, and is quick at single points."""
        return self.attached is not None and self.attached.engine.bounds_boxes

    @property
    def has_shortcuts(self) -> bool:
        """Whether an engine or the lineage stands between the questions and the model."""
        return self._offered is not None or self.adapter.uses_lineage

    def accepts(self, points: Array) -> bool:
        """Whether the engine can be trusted with all the rows of this matrix."""
        assert self._offered
        with engine_at_work():
            return self._offered.engine.accepts(points)

    def batches(self, count: int, cells_each: int, cached: bool = False) -> Iterator[slice]:
        return batches(count, cells_each, self.adapter.tick, cached)

    def predict(self, start: Bounds | None = None) -> Array:
        """Return each row's label. `start` has the engine's bounds for the rows, if it serves."""
        if start is None or self.attached is None:
            return self._predict_steadily()
        with engine_at_work():
            classes = self.attached.decision.classes(start)
        if len(unsure := np.flatnonzero(classes == UNSURE)):
            matches = self.adapter.labels(Perturbations(unsure))[:, None] == self.attached.labels
            if not matches.any(axis=1).all():
                raise EngineFailure("the model gave a class that it does not know")
            classes[unsure] = matches.argmax(axis=1)
        return self.attached.labels[classes]

    def _predict_steadily(self) -> Array:
        """Ask the model, and refuse one whose answers vary, as that would pass for doubt."""
        adapter, rows = self.adapter, np.arange(len(self.adapter))
        prediction = adapter.labels(Perturbations(rows))
        if adapter.repeatable:
            return prediction
        again = np.resize(rows, max(len(rows), REPEATED_ROWS))
        # Noise that is seeded anew at each call shows only when the rows change places. The
        # libraries' own models have none, but may break an exact tie by a row's place.
        if adapter.runs_foreign_code:
            again = np.random.default_rng(0).permutation(again)
        if adapter.flips(Perturbations(again), prediction).any():
            raise DoubtError(
                "The model gives different classes for the same row, so its noise would pass "
                "for doubt. Remove the random step, such as imputing with random values."
            )
        return prediction

    def bounds_at(self, points: Array) -> Bounds:
        """Return the engine's (scores, points) bounds at the rows of a matrix that it accepts."""
        assert self.attached
        engine, parts = self.attached.engine, []
        for part in self.batches(len(points), points.shape[1] + engine.work, cached=True):
            with engine_at_work():
                parts.append(engine.at(points[part]))
        return Bounds(*np.concatenate(parts, axis=-1))

    def compare(self, expected: Array, bounds: Bounds) -> Array:
        """Return the outcomes of bounds. `expected` has a label for each entry of the last axis."""
        assert self.attached
        with engine_at_work():
            return self.attached.decision.compare(self.attached.classes_of(expected), bounds)

    def outcomes(self, perturbations: Perturbations, expected: Array) -> Array:
        """Return the engine's outcome for each question, given the label expected of each."""
        outcomes = np.full(len(perturbations), UNSURE, np.int8)
        if not self.attached:
            return outcomes
        for part in self.batches(len(perturbations), self.adapter.width):
            with engine_at_work():
                points = self.adapter.model_input(perturbations.part(part.start, part.stop))
            if self.accepts(points):
                outcomes[part] = self.compare(expected[part], self.bounds_at(points))
        return outcomes

    def settle(
        self, outcomes: Array, perturbations_at: Callable[[Array], Perturbations], expected: Array
    ) -> Array:
        """Return a mask of the points that change class, asking the model about the unsure ones.

        `perturbations_at` gives the questions for some of the points, by their ascending positions.
        """
        flips, unsure = outcomes == CHANGED, np.flatnonzero(outcomes == UNSURE)
        for part in self.batches(len(unsure), self.adapter.width):
            at = unsure[part]
            flips[at] = changed(expected[at], self.adapter.labels(perturbations_at(at)))
        return flips

    def flips(self, perturbations: Perturbations, prediction: Array) -> Array:
        """Return a mask of the questions whose class is not the `prediction` for their row."""
        expected, outcomes = prediction[perturbations.rows], np.full(len(perturbations), UNSURE)
        if self.bounds_boxes:
            outcomes = self.outcomes(perturbations, expected)
        return self.settle(outcomes, perturbations.take, expected)

    @cached_property
    def untraced(self) -> ModelAdapter:
        """The judge that asks the user's whole model, with no engine and no lineage."""
        return self.adapter.untraced()

    def require(self, perturbations: Perturbations, holds: Array) -> None:
        """Fail unless the untraced model has agreed with every claim about these questions.

        `holds` is the mask of those claims. One denial is excused: an exact tie, which a model
        such as k-NN breaks either way, depending on the batch. The engine is unsure of a tie, and
        the lineage gives the model's own answers when both are asked in the same batch.
        """
        if holds.all():
            return
        if self.adapter.fingerprint:
            self.adapter.fingerprint.check_unchanged()
        denied = perturbations.take(np.flatnonzero(~holds))
        if self.attached:
            any_label = np.repeat(self.attached.labels[:1], len(denied))
            if (self.outcomes(denied, any_label) != UNSURE).any():
                raise EngineFailure("the model contradicted it")
        if self.adapter.uses_lineage:
            compare_lineage(self.adapter, denied, self.untraced.outputs(denied, len(denied)))

    def check(
        self, probes: Perturbations, others: Perturbations | None = None, boxes: bool = False
    ) -> tuple[Array, Fingerprint]:
        """Hold the engine and the lineage to the untraced model's scores at the probes.

        `boxes` also tests the bounds on which proofs rest. Returns that model's labels for the
        probes and then for the `others`, which share their call if they are few. Also returns
        its fingerprint.
        """
        others = others or Perturbations(probes.rows[:0])
        sharing = self.untraced.first_batch
        perturbations = Perturbations.joined([probes, others.part(0, sharing)])
        margins = self.attached is not None and "decision_function" in self.attached.outputs
        try:
            labels, scores = self.untraced.outputs(perturbations, len(probes), margins)
            if len(others) > sharing:
                labels = np.append(labels, self.untraced.labels(others.part(sharing, len(others))))
        except DoubtError as refusal:
            if not self.has_shortcuts:
                raise
            # The analysis may have no need of that point. The next run asks only what it needs.
            raise EngineFailure("the model refused a test of it") from refusal
        truth = Outputs(labels[: len(probes)], scores)
        try:
            if self.attached:
                compare_engine(self.adapter, self.attached, probes, truth, boxes)
            elif self.adapter.uses_lineage:
                compare_lineage(self.adapter, probes, truth)
        except EngineFailure:
            if self.adapter.fingerprint:
                self.adapter.fingerprint.check_unchanged()
            raise
        rows, places = np.unique(probes.rows, return_inverse=True)
        asked = Perturbations(places, probes.changes)
        ask_again = partial(self.untraced.take(rows).outputs, asked, len(asked))
        return labels, Fingerprint(ask_again, truth)
