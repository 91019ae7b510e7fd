"""The one place where the class at a point is decided: by the engine, and then by the model.

Every search makes an `Evaluator` for a block of rows. The engine's bounds decide most points
quickly, and the model is asked about those that they leave UNSURE.

The engine and the lineage (our copy of the preprocessing) are shortcuts, and a shortcut can be
wrong. So `check` and `require` compare them with the untraced model: the user's whole model, run on
the user's own columns by its own code. A mismatch raises an EngineFailure, and `with_fallback` runs
the job again without them. A wrong shortcut thus costs time, but does not change the answer.

An *engine* is a fast stand-in that bounds the model's scores. A *block* is the rows that one worker
handles. *Probes* are points chosen to show up a wrong shortcut.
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
from .engine import AttachedEngine, EngineFailure, guard_engine
from .outputs import Fingerprint, Outputs
from .perturbations import Perturbations

T = TypeVar("T")
#: A model that might be noisy is asked again about at least this many rows, repeating some if need
#: be.
REPEATED_ROWS = 64


def with_fallback(job: Callable[[], T], distrust: Callable[[], object]) -> T:
    """Return `job()`. If it raises an EngineFailure, call `distrust`, run it again, and warn.

    `distrust` must switch off the engine and the lineage that the job uses. The warning comes last,
    because the second run may show that the model itself refuses the data.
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
    """Decides the class of perturbed copies of one adapter's rows, as cheaply as it can.

    A point is one perturbed row. Its outcome is SAME, CHANGED or UNSURE, and compares its class
    with an expected label, which is usually the prediction for the unchanged row.
    """

    def __init__(self, adapter: ModelAdapter, attached: AttachedEngine | None) -> None:
        """`attached` is the engine on offer, or None to ask the model about everything."""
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
        """Whether an engine or the lineage does some of the model's work, and needs checking."""
        return self._offered is not None or self.adapter.uses_lineage

    def accepts(self, points: Array) -> bool:
        """Return whether the engine can be trusted with all the rows of this matrix."""
        assert self._offered
        with guard_engine():
            return self._offered.engine.accepts(points)

    def batches(self, count: int, cells_each: int, cached: bool = False) -> Iterator[slice]:
        """Yield slices of `count` items that fit in memory, with a chance to cancel before each.

        An item takes `cells_each` numbers. With `cached`, a slice fits in the processor's cache.
        """
        return batches(count, cells_each, self.adapter.tick, cached)

    def predict(self, start: Bounds | None = None) -> Array:
        """Return the model's label for each unchanged row.

        If `start` has the engine's (scores, rows) bounds for those rows, the model is asked only
        about the ones that the bounds leave undecided.
        """
        if start is None or self.attached is None:
            return self._predict_by_model()
        with guard_engine():
            classes = self.attached.decision.classes(start)
        if len(unsure := np.flatnonzero(classes == UNSURE)):
            matches = self.adapter.labels(Perturbations(unsure))[:, None] == self.attached.labels
            if not matches.any(axis=1).all():
                raise EngineFailure("the model gave a class that it does not know")
            classes[unsure] = matches.argmax(axis=1)
        return self.attached.labels[classes]

    def _predict_by_model(self) -> Array:
        """Return the model's own label for each row, and refuse a model whose answers vary.

        Such noise would pass for doubt, so a model that might have any is asked twice.
        """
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
        engine, bounds = self.attached.engine, []
        for batch in self.batches(len(points), points.shape[1] + engine.work, cached=True):
            with guard_engine():
                bounds.append(engine.at(points[batch]))
        return Bounds(*np.concatenate(bounds, axis=-1))

    def compare(self, expected: Array, bounds: Bounds) -> Array:
        """Return SAME, CHANGED or UNSURE for each point of (scores, ..., rows) bounds.

        `expected` has the model's label for each row, with which the bounds' class is compared.
        """
        assert self.attached
        with guard_engine():
            return self.attached.decision.compare(self.attached.classes_of(expected), bounds)

    def outcomes(self, perturbations: Perturbations, expected: Array) -> Array:
        """Return SAME, CHANGED or UNSURE for each point, by the engine alone.

        `expected` has a label for each point. All are UNSURE if there is no engine, and so is any
        batch of points that it does not accept.
        """
        outcomes = np.full(len(perturbations), UNSURE, np.int8)
        if not self.attached:
            return outcomes
        for batch in self.batches(len(perturbations), self.adapter.width):
            with guard_engine():
                points = self.adapter.model_input(perturbations.part(batch.start, batch.stop))
            if self.accepts(points):
                outcomes[batch] = self.compare(expected[batch], self.bounds_at(points))
        return outcomes

    def settle(
        self, outcomes: Array, perturbations_at: Callable[[Array], Perturbations], expected: Array
    ) -> Array:
        """Return a mask of the points that change class, asking the model about the unsure ones.

        `outcomes` and the `expected` labels have an entry for each point. `perturbations_at` takes
        ascending positions and builds those points, so that the others need never be built.
        """
        flips, unsure = outcomes == CHANGED, np.flatnonzero(outcomes == UNSURE)
        for batch in self.batches(len(unsure), self.adapter.width):
            points = unsure[batch]
            flips[points] = changed(expected[points], self.adapter.labels(perturbations_at(points)))
        return flips

    def flips(self, perturbations: Perturbations, prediction: Array) -> Array:
        """Return a mask of the points whose class is not the `prediction` for their row.

        The engine is tried first if it is quick at single points, and the model is asked the rest.
        """
        expected, outcomes = prediction[perturbations.rows], np.full(len(perturbations), UNSURE)
        if self.bounds_boxes:
            outcomes = self.outcomes(perturbations, expected)
        return self.settle(outcomes, perturbations.take, expected)

    @cached_property
    def untraced(self) -> ModelAdapter:
        """The adapter that asks the user's whole model, with no engine and no lineage."""
        return self.adapter.untraced()

    def require(self, perturbations: Perturbations, holds: Array) -> None:
        """Raise an EngineFailure if a shortcut is to blame for a claim that the model denied.

        The caller has made a claim about each point, and `holds` marks those that the untraced
        model confirmed. A denial is excused only as an exact tie, which a model such as k-NN breaks
        either way, depending on the batch. At a tie the engine is unsure, and the lineage gives the
        model's own answers when both are asked in the same batch.

        If the model has been refitted since the analysis, raise a DoubtError instead.
        """
        if holds.all():
            return
        if self.adapter.fingerprint:
            self.adapter.fingerprint.check_unchanged()
        denied = perturbations.take(np.flatnonzero(~holds))
        if self.attached:
            # Only whether the engine is sure matters here, so any label will do as the expected
            # one.
            any_label = np.repeat(self.attached.labels[:1], len(denied))
            if (self.outcomes(denied, any_label) != UNSURE).any():
                raise EngineFailure("the model contradicted it")
        if self.adapter.uses_lineage:
            compare_lineage(self.adapter, denied, self.untraced.outputs(denied, len(denied)))

    def check(
        self, probes: Perturbations, others: Perturbations | None = None, boxes: bool = False
    ) -> tuple[Array, Fingerprint]:
        """Test the engine or the lineage against the untraced model's scores at the probes.

        Raise an EngineFailure on a mismatch. `boxes` also tests the bounds on which proofs rest.
        `others` are further points of which the caller wants only the labels. They share the
        probes' call as far as they fit, because each call to a whole model is slow.

        Return the untraced model's labels, for the probes and then for the others, and a
        fingerprint by which a later refit of the model can be noticed.
        """
        others = others or Perturbations(probes.rows[:0])
        n_shared = self.untraced.first_batch
        perturbations = Perturbations.joined([probes, others.part(0, n_shared)])
        margins = self.attached is not None and "decision_function" in self.attached.outputs
        try:
            labels, scores = self.untraced.outputs(perturbations, len(probes), margins)
            if len(others) > n_shared:
                labels = np.append(labels, self.untraced.labels(others.part(n_shared, len(others))))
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
        # The fingerprint keeps only the rows that the probes start from.
        rows, positions = np.unique(probes.rows, return_inverse=True)
        asked = Perturbations(positions, probes.changes)
        ask_again = partial(self.untraced.take(rows).outputs, asked, len(asked))
        return labels, Fingerprint(ask_again, truth)
