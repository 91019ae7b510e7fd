"""The Analysis: what Sensitivity Doubt sends, and the other widgets view."""

import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import pandas as pd
from Orange.base import Model
from Orange.data import Table

from ...adapters.orange.tables import frame_table, with_metas
from ...adapters.orange.targets import actual_classes
from ...core.explain.explained_result import ExplainedResult
from ...core.model.cutoffs import Cutoffs
from ...core.search.result import Result
from ...core.util.annotation_columns import AnnotationColumns
from ...core.util.arrays import Array
from ...core.util.progress import Progress, portion
from ...core.util.words import ROW_NUMBER


@dataclass(frozen=True, eq=False)
class ModelRun:
    """One model's or learner's part of an analysis."""

    name: str
    result: ExplainedResult
    #: (judged rows, classes)
    probabilities: Array
    #: (judged rows) how far the probabilities, or the number, are from giving another class
    margin: Array
    seconds: float
    #: For a learner: fits it on all the data, once.
    final_model: Callable[[Progress], Model] | None = None

    def judged_by(self, position: int | None = None) -> str:
        """Which model speaks for one row, or for all."""
        count = len(self.result.models.adapters)
        if count == 1:
            return f"one {self.name} model"
        if position is None:
            return f"{count} {self.name} models, each for the rows of its fold, which it never saw"
        fold = self.result.fold[position] + 1
        return (
            f"the {self.name} model of fold {fold} of {count}, which was trained without this row"
        )


@dataclass(frozen=True, eq=False)
class Analysis:
    data: Table
    class_names: tuple[str, ...]
    runs: tuple[ModelRun, ...]
    #: The run that was selected in Sensitivity Doubt.
    selected: int = 0
    #: The rows that scales were read from; None if those are the judged ones.
    training: Table | None = None
    _tables: list[Table] = field(default_factory=list, init=False, repr=False)
    _making: threading.Lock = field(default_factory=threading.Lock, init=False, repr=False)

    @property
    def limit(self) -> float:
        return self.runs[0].result.limit

    @property
    def cutoffs(self) -> Cutoffs:
        return self.runs[0].result.plan.cutoffs

    @cached_property
    def features(self) -> list[str]:
        """Those that were nudged, then the others that had a missing value to fill."""
        unknown = (name for run in self.runs for name in run.result.unknowns())
        return list(dict.fromkeys((*self.runs[0].result.features, *unknown)))

    @property
    def names(self) -> list[str]:
        return [run.name for run in self.runs]

    @cached_property
    def actual(self) -> Array:
        """Each row's index in `class_names`; -1 if it is unlabelled."""
        return actual_classes(self.data, self.cutoffs)

    def within(self, limit: float) -> "Analysis":
        if limit == self.limit:
            return self
        runs = tuple(replace(run, result=run.result.within(limit)) for run in self.runs)
        return replace(self, runs=runs)

    def _prefix(self, run: ModelRun) -> str:
        return f"{run.name}: " if len(self.runs) > 1 else ""

    def to_table(self, progress: Progress | None = None) -> Table:
        """The data, with every model's annotated columns."""
        with self._making:  # several widgets may ask at once
            if not self._tables:
                columns: AnnotationColumns = {}
                for index, run in enumerate(self.runs):
                    sheet = run.result.sheet(portion(progress, index, len(self.runs)))
                    columns[ROW_NUMBER] = sheet.pop(ROW_NUMBER)
                    columns |= {self._prefix(run) + name: own for name, own in sheet.items()}
                self._tables.append(with_metas(self.data, columns))
        return self._tables[0]

    def feature_scores(self) -> Table:
        """For each feature that was tried, how many rows it flips."""
        plan, names = self.runs[0].result.plan, self.features
        columns: dict[str, object] = {
            "Feature": names,
            "Nudge": [str(plan.nudges.get(name, "only where missing")) for name in names],
        }
        for run in self.runs:
            scores = _feature_scores(run.result, names)
            columns |= {self._prefix(run) + title: values for title, values in scores.items()}
        return frame_table(pd.DataFrame(columns), "Feature scores")


def _feature_scores(result: Result, names: Sequence[str]) -> dict[str, Array]:
    plan = result.plan
    flipped = result.involved[[plan.tried.index(name) for name in names]].sum(axis=1)
    steps, _ = result.rising_steps()
    steps[[bool(move.kind.listed_value) for move in plan.moves]] = 0
    down, up = np.transpose([steps[plan.positions(n)].any(axis=0).sum(axis=1) for n in names])
    scores = {
        "Rows flipped": flipped,
        "Share flipped": flipped / len(result),
        "Flipped down": down,
        "Flipped up": up,
    }
    if plan.fills:
        unknowns = result.unknowns()
        counts = [np.sum(unknowns.get(name, np.zeros((2, 0), int)), axis=1) for name in names]
        scores["Rows missing"], scores["Rows it would settle"] = np.transpose(counts)
    return scores
