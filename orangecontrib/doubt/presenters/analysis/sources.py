"""The learners and models that are connected to Sensitivity Doubt, with the work done for each.

The widget runs again after every change of a control. A `ModelSource` outlives those runs, so that
a new limit or nudge needs no new fit, and a lower limit needs no new search.

A *plan* is the frozen list of moves. A *move* is the values that one feature is tried at, and a
*flip* is a change of the predicted class.
"""

import time
from dataclasses import replace

import numpy as np
from Orange.base import Learner, Model

from ...adapters.orange.adapter import OrangeAdapter
from ...adapters.orange.learners import DataInputs, FoldFitter, with_threshold
from ...adapters.orange.targets import labelled
from ...core.explain.explained_result import ExplainedResult
from ...core.features.plan import Plan
from ...core.model.cutoffs import Cutoffs
from ...core.model.decision import Bands
from ...core.model.dummies import DummyGroups
from ...core.model.folds import FoldModels
from ...core.run import run_plan
from ...core.util.arrays import Array
from ...core.util.progress import Progress, portion
from .analysis import ModelRun

#: A class's name and the probability from which it is predicted; None for the model's own rule.
ClassThreshold = tuple[str, float] | None
#: This many rows are explained before anything is shown: more than a screen or a report holds.
FIRST_EXPLAINED = 100


class ModelSource:
    """A learner or a fitted model, which is its `source`, with one set of inputs."""

    def __init__(self, source: Learner | Model, inputs: DataInputs) -> None:
        self.source, self.inputs = source, inputs
        self.is_learner = isinstance(source, Learner)
        #: Only a learner uses it.
        self._fitter = FoldFitter(source, inputs)
        #: The last answer of `models`, under the arguments that it depends on.
        self._last_models: dict[object, FoldModels] = {}
        #: The last search. A plan that differs only by a lower limit is read from it.
        self._last_run: ModelRun | None = None

    def final_model(self, threshold: ClassThreshold, progress: Progress) -> Model:
        """Return the model, or the learner fitted on all labelled rows, with the threshold."""
        model = self.source
        if self.is_learner:
            progress(0)
            model = self._fitter.fit(np.flatnonzero(labelled(self.inputs.data)), progress)
        return with_threshold(model, *threshold) if threshold else model

    def models(
        self,
        class_names: tuple[str, ...],
        threshold: ClassThreshold,
        cutoffs: Cutoffs,
        groups: DummyGroups,
        progress: Progress,
    ) -> FoldModels:
        """Return the one model, or the learner's model for each fold, joined to the judged rows.

        Labels will index `class_names`. `groups` are the categories found in dummy columns.
        """

        def bind(model: Model) -> OrangeAdapter:
            """Return an adapter that joins a fitted model, with any threshold, to the rows."""
            model = with_threshold(model, *threshold) if threshold else model
            return OrangeAdapter(model, self.inputs.judged, cutoffs, class_names, groups=groups)

        key = class_names, threshold, cutoffs, groups
        if (models := self._last_models.get(key)) is None:
            if self.is_learner:
                models = self._fitter.fold_models(bind, progress)
            else:
                models = FoldModels([bind(self.source)])
            self._last_models = {key: models}
        return models

    def run(self, name: str, models: FoldModels, plan: Plan, progress: Progress) -> ModelRun:
        """Search the plan's moves for flips, unless the last search already covers them."""
        last = self._last_run
        if last is None or last.result.models is not models or not last.result.plan.covers(plan):
            began = time.perf_counter()
            result = run_plan(models, plan, progress=portion(progress, 0, 3))
            seconds = time.perf_counter() - began
            if self.is_learner:
                seconds += self._fitter.fold_seconds()
            # The widgets show verdicts long before all sentences, so the verdicts must be final.
            result.confirm(lambda _: progress(1 / 3))
            probabilities, margin = _confidence(result, portion(progress, 1, 3))
            self._last_run = last = ModelRun(name, result, probabilities, margin, seconds)
        result = last.result.within(plan.limit)
        # Explaining asks the model again. If that fails, it must fail here, as this model's error.
        result.flips(np.sort(result.most_fragile()[:FIRST_EXPLAINED]), portion(progress, 2, 3))
        return replace(last, name=name, result=result)


def _confidence(result: ExplainedResult, progress: Progress) -> tuple[Array, Array]:
    """Return the probabilities, shaped (judged rows, classes), and each row's margin.

    The margin is the decision score of the predicted class, less the highest of any other class.
    """
    probabilities, adapter = result.models.probabilities(progress), result.models.first
    assert isinstance(adapter, OrangeAdapter)
    if adapter.cutoffs:
        scores = Bands.at(adapter.cutoffs).decision_scores(result.models.numbers(progress)[:, None])
    else:
        scores = adapter.decision_scores_at(probabilities)
    is_predicted = result.prediction[:, None] == np.arange(scores.shape[1])
    return probabilities, scores[is_predicted] - np.where(is_predicted, -np.inf, scores).max(axis=1)
