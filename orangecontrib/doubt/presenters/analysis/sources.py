"""Sensitivity Doubt's learners and models, each remembering the work that need not be redone."""

import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from Orange.base import Learner, Model
from Orange.data import Table
from Orange.preprocess import Preprocess

from ...adapters.orange.adapter import OrangeAdapter
from ...adapters.orange.learners import divide, fit_on, is_shareable, with_threshold
from ...adapters.orange.targets import labelled
from ...core.evaluate.validation import Folds, Validation
from ...core.explain.explained_result import ExplainedResult
from ...core.features.plan import Plan
from ...core.model.cutoffs import Cutoffs
from ...core.model.decision import Bands
from ...core.model.dummies import DummyGroups
from ...core.model.folds import FoldModels
from ...core.run import fit_fold_models, run_plan
from ...core.util.arrays import Array
from ...core.util.errors import DoubtError
from ...core.util.progress import Progress, portion
from .analysis import ModelRun

#: A class, and the probability from which it is the answer.
ClassThreshold = tuple[str, float] | None
#: The rows that are explained before anything is shown: more than a screen or a report holds.
FIRST_READ = 100


@dataclass(frozen=True, eq=False)
class DataInputs:
    """The data, and how it is divided."""

    data: Table | None
    test_data: Table | None
    validation: Validation
    #: Fitted on each fold's training rows, before the learner's own preprocessing.
    preprocessor: Preprocess | None = None

    def is_same(self, other: "DataInputs") -> bool:
        names = ("data", "test_data", "preprocessor")
        same = all(getattr(self, name) is getattr(other, name) for name in names)
        return same and self.validation == other.validation

    @property
    def judged(self) -> Table:
        return self.data if self.test_data is None else self.test_data

    @cached_property
    def folds(self) -> Folds:
        if self.data is None:
            raise DoubtError("A learner needs training rows. Connect them to Data.")
        return divide(self.data, self.test_data, self.validation)


class _Timed(NamedTuple):
    value: Any
    seconds: float


def _timed(compute: Callable[[], Any]) -> _Timed:
    began = time.perf_counter()
    return _Timed(compute(), time.perf_counter() - began)


class ModelSource:
    """A learner or a model, with one set of inputs."""

    def __init__(self, source: Learner | Model, inputs: DataInputs) -> None:
        self.source, self.inputs = source, inputs
        self.is_learner = isinstance(source, Learner)
        #: Both by the training rows.
        self._models: dict[bytes, _Timed] = {}
        self._locks: dict[bytes, threading.Lock] = {}
        self._juries: dict[object, FoldModels] = {}
        #: At the highest limit since the jury or the rest of the plan changed.
        self._last: ModelRun | None = None

    def _fitted(self, rows: Array, progress: Progress) -> Model:
        key, inputs = rows.tobytes(), self.inputs
        # A cancelled job may still be fitting; its successor waits for that fit.
        with self._locks.setdefault(key, threading.Lock()):
            if key not in self._models:
                self._models[key] = _timed(
                    lambda: fit_on(self.source, inputs.data, rows, progress, inputs.preprocessor)
                )
            return self._models[key].value

    def _fitting_seconds(self) -> float:
        training = self.inputs.folds.training if self.is_learner else []
        return sum(self._models[rows.tobytes()].seconds for rows in training)

    def final_model(self, threshold: ClassThreshold, progress: Progress) -> Model:
        """The model, or the learner fitted on all of the data."""
        model = self.source
        if self.is_learner:
            progress(0)
            model = self._fitted(np.flatnonzero(labelled(self.inputs.data)), progress)
        return with_threshold(model, *threshold) if threshold else model

    def models(
        self,
        class_names: tuple[str, ...],
        threshold: ClassThreshold,
        cutoffs: Cutoffs,
        groups: DummyGroups,
        progress: Progress,
    ) -> FoldModels:
        def bind(model: Model) -> OrangeAdapter:
            model = with_threshold(model, *threshold) if threshold else model
            return OrangeAdapter(model, self.inputs.judged, cutoffs, class_names, groups=groups)

        key = class_names, threshold, cutoffs, groups
        if (models := self._juries.get(key)) is None:
            if self.is_learner:
                folds, inputs = self.inputs.folds, self.inputs
                shared = is_shareable(self.source, inputs.data, inputs.preprocessor)
                models = fit_fold_models(folds, self._fitted, bind, progress, shared)
                has_test = self.inputs.test_data is not None
                models.scheme = "separate test data" if has_test else str(self.inputs.validation)
            else:
                models = FoldModels([bind(self.source)])
            self._juries = {key: models}
        return models

    def run(self, name: str, models: FoldModels, plan: Plan, progress: Progress) -> ModelRun:
        last = self._last if self._last and self._last.result.models is models else None
        if last is None or not last.result.plan.covers(plan):
            result, seconds = _timed(
                lambda: run_plan(models, plan, progress=portion(progress, 0, 3))
            )
            # The widgets show the verdicts long before all of their sentences.
            result.confirm(lambda _: progress(1 / 3))
            probabilities, margin = _confidence(result, portion(progress, 1, 3))
            seconds += self._fitting_seconds()
            self._last = last = ModelRun(name, result, probabilities, margin, seconds)
        result = last.result.within(plan.limit)
        # The tipping points ask the model, so they can fail too.
        result.flips(np.sort(result.most_fragile()[:FIRST_READ]), portion(progress, 2, 3))
        return replace(last, name=name, result=result)


def _confidence(result: ExplainedResult, progress: Progress) -> tuple[Array, Array]:
    """A ModelRun's probabilities and margins."""
    probabilities, adapter = result.models.probabilities(progress), result.models.first
    assert isinstance(adapter, OrangeAdapter)
    if adapter.cutoffs:
        decision_scores = Bands.at(adapter.cutoffs).decision_scores(
            result.models.numbers(progress)[:, None]
        )
    else:
        decision_scores = adapter.decision_scores_at(probabilities)
    own = result.prediction[:, None] == np.arange(decision_scores.shape[1])
    return probabilities, decision_scores[own] - np.where(own, -np.inf, decision_scores).max(axis=1)
