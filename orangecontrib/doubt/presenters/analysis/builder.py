"""Builds Sensitivity Doubt's Analysis from its inputs, without the interface.

stages.py runs an `AnalysisBuilder` in the background, and the widget then shows its attributes. A
source is one of the connected learners or models. One that fails does not stop the others.

A *plan* is the frozen list of the small changes (nudges) to try, and a *flip* is a change of the
predicted class.
"""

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
    """What the user chose in the widget, apart from the validation."""

    settings: Settings = field(default_factory=Settings)
    threshold: ClassThreshold = None
    #: The position of the source that the user selected.
    selected: int = 0


class AnalysisBuilder:
    """One run of the widget. `run` fills in the attributes, as far as the inputs allow."""

    def __init__(
        self, inputs: DataInputs, sources: Sequence[ModelSource], options: Options
    ) -> None:
        self.inputs, self.sources, self.options = inputs, list(sources), options
        names = [str(getattr(source.source, "name", "model")) for source in sources]
        self.names = get_unique_names_duplicates(names)
        #: What the default rule does with each column.
        self.choices: list[Choice] = []
        #: The user's cut-offs or, if there are none and the target is numeric, a default one.
        self.cutoffs = options.settings.cutoffs
        #: The run of each source that worked, and the error of each other, by its position.
        self.runs: dict[int, ModelRun] = {}
        self.failures: dict[int, str] = {}
        self.analysis: Analysis | None = None
        #: The selected model's answer, in a sentence.
        self.headline = ""
        #: What "stable" covers, and where the scales were read from.
        self.caption = ""
        #: The message of an error that stopped all models.
        self.error = ""
        self.cautions: list[str] = []
        self.notes: list[str] = []

    @property
    def selected(self) -> int:
        """The position of the selected source or, if that has no run, of the first that has one."""
        wanted = self.options.selected
        return wanted if wanted in self.runs else next(iter(self.runs), wanted)

    @contextmanager
    def _attempt(self, index: int) -> Iterator[None]:
        """Record any error in the block as the failure of the source at `index`, and go on."""
        try:
            yield
        except Cancelled:
            raise
        except Exception as error:  # A learner can fail in any way.
            self.failures[index] = str(error) or type(error).__name__

    def run(self, progress: Progress) -> None:
        """Fit and search each source. Bad input ends up in `error` or `failures`, not raised."""
        try:
            self._check_inputs()
            self.cutoffs = self.cutoffs or self._default_cutoffs()
            if fitted := self._fit(portion(progress, 0, 2)):
                self._search(fitted, portion(progress, 1, 2))
        except DoubtError as error:
            self.error = str(error)

    def _check_inputs(self) -> None:
        """Collect cautions on the tables, and raise DoubtError for what would stop every model."""
        for table, what in ((self.inputs.data, "data"), (self.inputs.test_data, "test data")):
            if table is not None:
                self.cautions += [m for m in misread_columns(table) if m not in self.cautions]
                check_data(table, what)
        self.options.settings.check()
        if self.sources and all(source.is_learner for source in self.sources):
            _ = self.inputs.folds  # If the rows cannot be divided, say so once for all learners.

    def _fit(self, progress: Progress) -> dict[int, FoldModels]:
        """Return the fitted models of each source that gives any, by the source's position."""
        judged, threshold, names = self.inputs.judged, self.options.threshold, self._class_names()
        groups = groups_in(judged, self._reference(self.sources)) if self.sources else ()
        fitted = {}
        for index, source in enumerate(self.sources):
            with self._attempt(index):
                check_model_classes(source.source, judged)
                share = portion(progress, index, len(self.sources))
                fitted[index] = source.models(names, threshold, self.cutoffs, groups, share)
        return fitted

    def _search(self, fitted: dict[int, FoldModels], progress: Progress) -> None:
        """Make one plan of nudges for all fitted models, run it on each, and form the Analysis."""
        training = self._reference([self.sources[index] for index in fitted])
        all_models = list(fitted.values())
        settings = replace(self.options.settings, cutoffs=self.cutoffs)
        planner = planner_for(all_models, reference_of(training, all_models[0].first), settings)
        self.choices = planner.choices
        plan = planner.plan()
        for index, models in fitted.items():
            with self._attempt(index):
                source, share = self.sources[index], portion(progress, index, len(self.sources))
                run = source.run(self.names[index], models, plan, share)
                final = partial(source.final_model, self.options.threshold)
                self.runs[index] = replace(run, final_model=final) if source.is_learner else run
        if self.runs:
            runs, shown = tuple(self.runs.values()), list(self.runs).index(self.selected)
            self.analysis = Analysis(self.inputs.judged, self._class_names(), runs, shown, training)
            self._write_remarks(training)

    def rows_flipped(self) -> dict[Name, int]:
        """Return how many rows each feature flips under the selected model."""
        if self.analysis is None:
            return {}
        result = self.runs[self.selected].result
        counts = dict(zip(result.plan.tried, result.involved.sum(axis=1).tolist(), strict=True))
        return {name: counts[name] for name in self.analysis.features}

    def _default_cutoffs(self) -> Cutoffs:
        """Return one round cut-off for a numeric target, and none for any other.

        It is chosen from the target's known values or, if there are none, from a model's
        predictions.
        """
        models = [source.source for source in self.sources if not source.is_learner]
        target = target_of([self.inputs.data, self.inputs.test_data, *models])
        if target is None or not target.is_continuous:
            return ()
        for table in (self._reference(self.sources), self.inputs.data, self.inputs.judged):
            if table is not None and table.domain.class_var == target and labelled(table).any():
                return (round_cutoff(table.get_column(target)),)
        for model in models:
            with suppress(Exception):  # The analysis will say what is wrong with this model.
                adapter = OrangeAdapter(model, self.inputs.judged, (0.0,))
                return (round_cutoff(adapter.predict(Perturbations(np.arange(len(adapter))))),)
        return (0.0,)

    def _class_names(self) -> tuple[str, ...]:
        """Return the classes of all tables and models, or the bands between the cut-offs.

        Those of the judged data come first, so that its class column needs no recoding.
        """
        if self.cutoffs:
            return tuple(band_names(self.cutoffs))
        tables = (self.inputs.judged, self.inputs.data)
        domains = [table.domain for table in tables if table is not None]
        domains += [source.source.domain for source in self.sources if not source.is_learner]
        targets = [domain.class_var for domain in domains if domain.has_discrete_class]
        alike = [target for target in targets if target.name == targets[0].name]
        return tuple(dict.fromkeys(value for target in alike for value in target.values))

    def _reference(self, sources: Sequence[ModelSource]) -> Table | None:
        """Return the rows to read scales from for these sources; None for the judged rows.

        With a learner they are Data. Fitted models use the first training data that one of them
        carries. If none does, they use the Data input, provided that Test Data is what is judged.
        """
        if not any(source.is_learner for source in sources):
            for source in sources:
                if (training := getattr(source.source, "original_data", None)) is not None:
                    return training
            if self.inputs.test_data is None:  # Then Data holds the judged rows.
                return None
        return self.inputs.data

    def _write_remarks(self, training: Table | None) -> None:
        """Write the headline, caption, cautions and notes. Scales were read from `training`."""
        result, has_threshold = self.runs[self.selected].result, bool(self.options.threshold)
        model = f"{self.names[self.selected]}: " if len(self.sources) > 1 else ""
        self.headline = model + headline(result, [choice.column for choice in self.choices])
        self.caption = f"{stable_words(result)} {reference_words(training, self.inputs)}"
        for index, run in self.runs.items():
            self.cautions += cautions_on_model(run, self.sources[index], has_threshold)
        self.cautions += cautions_on_moves(result, self.choices)
        self.cautions = list(dict.fromkeys(self.cautions))
        self.notes = list(notes_on(result, self.inputs))

    def hesitant_model(self, progress: Progress) -> HesitantModel | None:
        """Return the selected source's Hesitant Model, or None if fitting it on all rows fails."""
        with self._attempt(self.selected):
            model = self.sources[self.selected].final_model(self.options.threshold, progress)
            hesitant = HesitantModel(model, self.runs[self.selected].result.plan)
            hesitant.name = f"{self.names[self.selected]}, hesitant"
            return hesitant
        return None
