"""The learners and models under study, each remembering the work that need not be redone."""

import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, TypeVar

import numpy as np
from Orange.base import Learner, Model
from Orange.data import Table
from Orange.preprocess import Preprocess

from ..core.aliases import Array
from ..core.errors import DoubtError
from ..core.evaluate.folds import Folds, Validation
from ..core.moves.plan import Plan
from ..core.progress import Progress, portion
from ..core.result import Result
from .analysis import ModelRun
from .judge import OrangeJudge
from .learners import divide, fit_on, labelled, with_threshold

T = TypeVar("T")
#: A class, and the probability from which it is the answer.
ClassThreshold = tuple[str, float] | None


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


class ModelSource:
    """A learner or a model on one bench."""

    def __init__(self, source: Learner | Model, inputs: DataInputs) -> None:
        self.source, self.inputs = source, inputs
        self.is_learner = isinstance(source, Learner)
        self._memo: dict[Any, tuple[Any, Any, float]] = {}
        self._locks: dict[Any, threading.Lock] = {}
        self._last: tuple[Any, Result, float] | None = None

    def _remember(self, slot: Any, key: Any, compute: Callable[[], T]) -> T:
        # A cancelled job may still be fitting; its successor waits for that fit.
        with self._locks.setdefault(slot, threading.Lock()):
            if slot not in self._memo or self._memo[slot][0] != key:
                began = time.perf_counter()
                self._memo[slot] = key, compute(), time.perf_counter() - began
            return self._memo[slot][1]

    def _fit(self, slot: Any, rows: Array, progress: Progress) -> Model:
        progress(0)
        data, preprocessor = self.inputs.data, self.inputs.preprocessor
        fit = partial(fit_on, self.source, data, rows, preprocessor, progress)
        return self._remember(slot, None, fit)

    def models(self, progress: Progress) -> list[Model]:
        """One for each fold."""
        if not self.is_learner:
            return [self.source]
        training = self.inputs.folds.training
        return [
            self._fit(index, rows, portion(progress, index, len(training)))
            for index, rows in enumerate(training)
        ]

    def final_model(self, threshold: ClassThreshold, progress: Progress) -> Model:
        """The model, or the learner fitted on all of the data."""
        model = self.source
        if self.is_learner:
            rows = np.flatnonzero(labelled(self.inputs.data))
            last = self.inputs.folds.training[-1]
            slot = len(self.inputs.folds.training) - 1 if np.array_equal(rows, last) else "all"
            model = self._fit(slot, rows, progress)
        return with_threshold(model, *threshold) if threshold else model

    def judges(
        self, class_names: tuple[str, ...], threshold: ClassThreshold, progress: Progress
    ) -> tuple[OrangeJudge, ...]:
        models = self.models(progress)

        def bind() -> tuple[OrangeJudge, ...]:
            cut = [with_threshold(m, *threshold) if threshold else m for m in models]
            return tuple(OrangeJudge(m, self.inputs.judged, class_names) for m in cut)

        return self._remember("subjects", (class_names, threshold), bind)

    def run(
        self, name: str, judges: tuple[OrangeJudge, ...], plan: Plan, progress: Progress
    ) -> ModelRun:
        if self._last and self._last[0] is judges and self._last[1].plan.covers(plan):
            _, full, seconds = self._last
        else:
            began = time.perf_counter()
            single = not self.is_learner or (self.inputs.test_data and len(judges) == 1)
            fold = None if single else self.inputs.folds.fold_of_row
            full = Result.compute(judges, plan, fold, progress=portion(progress, 0, 2))
            seconds = time.perf_counter() - began
            self._last = judges, full, seconds
        probabilities = self._remember(
            "probabilities", judges, lambda: full.probabilities(portion(progress, 1, 2))
        )
        seconds += sum(self._memo[i][2] for i in range(len(judges)) if i in self._memo)
        margin = _margin(judges[0].standings(probabilities), full.prediction)
        return ModelRun(name, full.within(plan.limit), probabilities, margin, seconds)


def _margin(probabilities: Array, prediction: Array) -> Array:
    own = prediction[:, None] == np.arange(probabilities.shape[1])
    return probabilities[own] - np.where(own, 0, probabilities).max(axis=1)
