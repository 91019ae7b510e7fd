"""One run of Sensitivity Doubt, without its interface."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field

import numpy as np
from Orange.data import Table
from Orange.data.util import get_unique_names_duplicates

from ..core.columns import shared_columns
from ..core.errors import DoubtError
from ..core.moves.nudge import Nudge, make_steps
from ..core.moves.planning import default_nudges, make_plan
from ..core.moves.rule import Choice, choose
from ..core.progress import Cancelled, Progress, portion
from ..core.words import counted, listing
from .analysis import Analysis, ModelRun
from .checks import check_data, misread_columns, unseen_categories
from .hesitant import HesitantModel
from .judge import OrangeJudge, reference_of
from .sources import ClassThreshold, DataInputs, ModelSource
from .trace import DETACHED


@dataclass(frozen=True)
class Options:
    limit: float = 5
    step: float = 1
    joint: bool = False
    threshold: ClassThreshold = None
    #: Where the user overrules the default rule; None switches a feature off.
    overrides: Mapping[str, Nudge | None] = field(default_factory=dict)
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
        #: Both by the candidate's position.
        self.runs: dict[int, ModelRun] = {}
        self.failures: dict[int, str] = {}
        self.analysis: Analysis | None = None
        self.error = ""
        self.cautions: list[str] = []
        self.notes: list[str] = []

    @property
    def selected(self) -> int:
        """The selected candidate, or the first that worked."""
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
        make_steps(options.limit, options.step)
        if all(candidate.is_learner for candidate in self.sources) and count:
            _ = inputs.folds  # what stops every learner is said once

        class_names = self._class_names()
        judges: dict[int, tuple[OrangeJudge, ...]] = {}
        for index, candidate in enumerate(self.sources):
            with self._attempt(index):
                share = portion(progress, index, 2 * count)
                judges[index] = candidate.judges(class_names, options.threshold, share)
        if not judges:
            return

        first = next(iter(judges.values()))[0]
        columns = shared_columns(s.columns for folds in judges.values() for s in folds)
        reference = reference_of(self._reference(list(judges)), first)
        self.choices = [choose(column, reference) for column in columns]
        numeric = {column.name for column in columns if column.numeric}
        overrides = {name: n for name, n in options.overrides.items() if name in numeric}
        nudges = {c.column.name: overrides.get(c.column.name, c.nudge) for c in self.choices}
        chosen = (
            {n: v for n, v in nudges.items() if v} if overrides else default_nudges(self.choices)
        )
        plan = make_plan(columns, reference, chosen, options.limit, options.step, options.joint)

        for index, folds in judges.items():
            with self._attempt(index):
                share = portion(progress, count + index, 2 * count)
                run = self.sources[index].run(self.names[index], folds, plan, portion(share, 0, 2))
                # The tipping points ask the model, so they can fail too.
                run.result.nearest_flips(np.flatnonzero(run.result.doubt), portion(share, 1, 2))
                self.runs[index] = run
        if self.runs:
            position = list(self.runs).index(self.selected)
            self.analysis = Analysis(
                inputs.judged, class_names, tuple(self.runs.values()), position
            )
            self._remark(judges)

    def _class_names(self) -> tuple[str, ...]:
        """Those of the judged data first, so that its class column needs no recoding."""
        tables = (self.inputs.judged, self.inputs.data)
        domains = [table.domain for table in tables if table is not None]
        domains += [c.source.domain for c in self.sources if not c.is_learner]
        targets = [domain.class_var for domain in domains if domain.has_discrete_class]
        return tuple(
            dict.fromkeys(v for t in targets if t.name == targets[0].name for v in t.values)
        )

    def _reference(self, working: list[int]) -> Table | None:
        sources = [self.sources[index] for index in working]
        if not any(candidate.is_learner for candidate in sources):
            for candidate in sources:
                if (training := getattr(candidate.source, "original_data", None)) is not None:
                    return training
        return self.inputs.data

    def _remark(self, judges: Mapping[int, Sequence[OrangeJudge]]) -> None:
        judged, result = self.inputs.judged, self.runs[self.selected].result
        for index, run in self.runs.items():
            candidate, model = self.sources[index], judges[index][0].model
            self.cautions += unseen_categories(model.original_domain, judged)
            if self.options.threshold and np.isin(run.probabilities, (0, 1)).all():
                self.cautions.append(
                    f"{run.name} gives only probabilities of 0 and 1, so a threshold does nothing."
                )
            training = getattr(candidate.source, "original_data", None)
            if training is not None and (seen := np.isin(judged.ids, training.ids).sum()):
                self.cautions.append(
                    f"{run.name} was trained on {seen} of the {len(judged)} rows that it judges, "
                    "so it looks better than it is.\nConnect its Learner instead, or Test Data."
                )
            elif candidate.is_learner and self.inputs.test_data and run.result.validated:
                self.notes.append("Test rows that are also in Data were cross-validated.")
        if detached := [
            c.column.name
            for c in self.choices
            if DETACHED in c.column.note and c.column.name in result.plan.nudges
        ]:
            self.cautions.append(
                f"Computed columns are nudged in place of their sources: {listing(detached)}.\n"
                "To nudge the sources, keep them in the data or connect the preprocessing "
                "to the learner."
            )
        if untested := int((~result.tested).sum()):
            self.cautions.append(f"{counted(untested, 'row')} had no value to nudge: untested.")
        if unmoved := int(result.unmoved.sum()):
            self.notes.append(
                f"{unmoved} of {len(result) * len(result.features)} values could not move.\n"
                "They are zero, missing, held by a bound or a whole number, or not read."
            )
        if skipped := len(judged) - len(result):
            self.notes.append(f"{counted(skipped, 'row')} only trained the models: not judged.")
        self.cautions, self.notes = (list(dict.fromkeys(m)) for m in (self.cautions, self.notes))

    def hesitant_model(self, progress: Progress) -> HesitantModel | None:
        with self._attempt(self.selected):
            model = self.sources[self.selected].final_model(self.options.threshold, progress)
            hesitant = HesitantModel(model, self.runs[self.selected].result.plan)
            hesitant.name = f"{self.names[self.selected]}, hesitant"
            return hesitant
        return None
