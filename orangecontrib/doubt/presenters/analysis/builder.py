"""Builds Sensitivity Doubt's Analysis from its inputs, without the interface."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np
from Orange.data import Table
from Orange.data.util import get_unique_names_duplicates

from ...adapters.orange.adapter import OrangeAdapter
from ...adapters.orange.checks import check_data, check_model_classes, misread_columns
from ...adapters.orange.dummies import groups_in
from ...adapters.orange.hesitant import HesitantModel
from ...adapters.orange.learners import DataInputs
from ...adapters.orange.reference import reference_of
from ...adapters.orange.targets import labelled, target_of
from ...core.explain.coverage import headline, stable_words
from ...core.features.default_rule import Choice
from ...core.features.planner import Settings
from ...core.model.cutoffs import Cutoffs, band_names, round_cutoff
from ...core.model.folds import FoldModels
from ...core.model.perturbations import Perturbations
from ...core.run import planner_for
from ...core.util.arrays import Name
from ...core.util.errors import DoubtError
from ...core.util.progress import Cancelled, Progress, portion
from .analysis import Analysis, ModelRun
from .remarks import cautions_on_model, cautions_on_moves, notes_on, reference_words
from .sources import ClassThreshold, ModelSource


@dataclass(frozen=True)
class Options:
    settings: Settings = field(default_factory=Settings)
    threshold: ClassThreshold = None
    selected: int = 0


class AnalysisBuilder:
    """`run` fills in the attributes, as far as the inputs allow."""

    def __init__(
        self, inputs: DataInputs, sources: Sequence[ModelSource], options: Options
    ) -> None:
        self.inputs, self.sources, self.options = inputs, list(sources), options
        self.names = get_unique_names_duplicates(
            [str(getattr(c.source, "name", "model")) for c in sources]
        )
        self.choices: list[Choice] = []
        #: Those of the options or, if the target is numeric, a default.
        self.cutoffs = options.settings.cutoffs
        #: Both by the source's position.
        self.runs: dict[int, ModelRun] = {}
        self.failures: dict[int, str] = {}
        self.analysis: Analysis | None = None
        #: The selected model's answer, in a sentence.
        self.headline = ""
        #: What "stable" covers, and where the scales were read from.
        self.caption = ""
        self.error = ""
        self.cautions: list[str] = []
        self.notes: list[str] = []

    @property
    def selected(self) -> int:
        """The selected source, or the first that worked."""
        wanted = self.options.selected
        return wanted if wanted in self.runs else next(iter(self.runs), wanted)

    @contextmanager
    def _attempt(self, index: int) -> Iterator[None]:
        try:
            yield
        except Cancelled:
            raise
        except Exception as error:  # a learner can fail in any way; the others go on
            self.failures[index] = str(error) or type(error).__name__

    def run(self, progress: Progress) -> None:
        try:
            self._run(progress)
        except DoubtError as error:
            self.error = str(error)

    def _run(self, progress: Progress) -> None:
        inputs, options, count = self.inputs, self.options, len(self.sources)
        for table, what in ((inputs.data, "data"), (inputs.test_data, "test data")):
            if table is not None:
                self.cautions += [m for m in misread_columns(table) if m not in self.cautions]
                check_data(table, what)
        options.settings.check()
        if all(source.is_learner for source in self.sources) and count:
            _ = inputs.folds  # what stops every learner is said once

        self.cutoffs = self.cutoffs or self._default_cutoffs()
        class_names = self._class_names()
        groups = groups_in(inputs.judged, self._reference(list(range(count)))) if count else ()
        juries: dict[int, FoldModels] = {}
        for index, source in enumerate(self.sources):
            with self._attempt(index):
                check_model_classes(source.source, inputs.judged)
                share = portion(progress, index, 2 * count)
                juries[index] = source.models(
                    class_names, options.threshold, self.cutoffs, groups, share
                )
        if not juries:
            return

        training = self._reference(list(juries))
        reference = reference_of(training, next(iter(juries.values())).first)
        planner = planner_for(
            list(juries.values()), reference, replace(options.settings, cutoffs=self.cutoffs)
        )
        self.choices = planner.choices
        plan = planner.plan()

        for index, models in juries.items():
            with self._attempt(index):
                share = portion(progress, count + index, 2 * count)
                source = self.sources[index]
                run = source.run(self.names[index], models, plan, share)
                final = partial(source.final_model, options.threshold)
                self.runs[index] = replace(run, final_model=final) if source.is_learner else run
        if self.runs:
            position = list(self.runs).index(self.selected)
            self.analysis = Analysis(
                inputs.judged, class_names, tuple(self.runs.values()), position, training
            )
            self._remark(training)

    def rows_flipped(self) -> dict[Name, int]:
        """By each feature that was tried, for the selected model."""
        if self.analysis is None:
            return {}
        result = self.runs[self.selected].result
        counts = dict(zip(result.plan.tried, result.involved.sum(axis=1).tolist(), strict=True))
        return {name: counts[name] for name in self.analysis.features}

    def _default_cutoffs(self) -> Cutoffs:
        """For a numeric target: by its known values or, failing those, the predicted ones."""
        models = [each.source for each in self.sources if not each.is_learner]
        tables = [
            self._reference(list(range(len(self.sources)))),
            self.inputs.data,
            self.inputs.judged,
        ]
        target = target_of([self.inputs.data, self.inputs.test_data, *models])
        if target is None or not target.is_continuous:
            return ()
        for table in tables:
            if table is not None and table.domain.class_var == target and labelled(table).any():
                return (round_cutoff(table.get_column(target)),)
        for model in models:
            with suppress(Exception):  # the analysis will say what is wrong with this model
                adapter = OrangeAdapter(model, self.inputs.judged, (0.0,))
                return (round_cutoff(adapter.predict(Perturbations(np.arange(len(adapter))))),)
        return (0.0,)

    def _class_names(self) -> tuple[str, ...]:
        """Those of the judged data first, so that its class column needs no recoding."""
        if self.cutoffs:
            return tuple(band_names(self.cutoffs))
        tables = (self.inputs.judged, self.inputs.data)
        domains = [table.domain for table in tables if table is not None]
        domains += [c.source.domain for c in self.sources if not c.is_learner]
        targets = [domain.class_var for domain in domains if domain.has_discrete_class]
        return tuple(
            dict.fromkeys(v for t in targets if t.name == targets[0].name for v in t.values)
        )

    def _reference(self, working: list[int]) -> Table | None:
        sources = [self.sources[index] for index in working]
        if not any(source.is_learner for source in sources):
            for source in sources:
                if (training := getattr(source.source, "original_data", None)) is not None:
                    return training
            if self.inputs.test_data is None:  # then Data is what is judged
                return None
        return self.inputs.data

    def _remark(self, training: Table | None) -> None:
        result, has_threshold = self.runs[self.selected].result, bool(self.options.threshold)
        model = f"{self.names[self.selected]}: " if len(self.sources) > 1 else ""
        self.headline = model + headline(result, [choice.column for choice in self.choices])
        self.caption = f"{stable_words(result)} {reference_words(training, self.inputs)}"
        for index, run in self.runs.items():
            self.cautions += cautions_on_model(run, self.sources[index], has_threshold)
        self.cautions = list(
            dict.fromkeys([*self.cautions, *cautions_on_moves(result, self.choices)])
        )
        self.notes = list(notes_on(result, self.inputs))

    def hesitant_model(self, progress: Progress) -> HesitantModel | None:
        with self._attempt(self.selected):
            model = self.sources[self.selected].final_model(self.options.threshold, progress)
            hesitant = HesitantModel(model, self.runs[self.selected].result.plan)
            hesitant.name = f"{self.names[self.selected]}, hesitant"
            return hesitant
        return None
