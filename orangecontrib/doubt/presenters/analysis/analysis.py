"""The Analysis: what Sensitivity Doubt sends, and what the other widgets show.

builder.py makes it. It holds the judged data and a `ModelRun` for each model, all under one plan.

The *plan* is the frozen list of moves. A *move* is the values that one feature is tried at, down
and up, and a *flip* is a change of the predicted class.
"""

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
    #: The probability of each class, shaped (judged rows, classes).
    probabilities: Array
    #: For each judged row, how far its probabilities or its number are from giving another class.
    margin: Array
    #: How long the fits and the search took.
    seconds: float
    #: For a learner, a function that returns it fitted on all the data. None for a fitted model.
    final_model: Callable[[Progress], Model] | None = None

    def judged_by(self, position: int | None = None) -> str:
        """Return words for the model that judged the row at this position, or all rows if None."""
        count = len(self.result.models.adapters)
        if count == 1:
            return f"one {self.name} model"
        if position is None:
            return f"{count} {self.name} models, each for the rows of its fold, which it never saw"
        fold = self.result.fold[position] + 1
        model = f"the {self.name} model of fold {fold} of {count}"
        return f"{model}, which was trained without this row"


@dataclass(frozen=True, eq=False)
class Analysis:
    """The results of one or more models for the same data, with the same nudges."""

    data: Table
    class_names: tuple[str, ...]
    runs: tuple[ModelRun, ...]
    #: The index of the run that was selected in Sensitivity Doubt.
    selected: int = 0
    #: The rows that scales were read from; None if those are the judged ones.
    training: Table | None = None
    #: It holds the answer of `to_table` once that is made, as the class is frozen.
    _tables: list[Table] = field(default_factory=list, init=False, repr=False)
    _lock: threading.Lock = field(default_factory=threading.Lock, init=False, repr=False)

    @property
    def limit(self) -> float:
        return self.runs[0].result.limit

    @property
    def cutoffs(self) -> Cutoffs:
        return self.runs[0].result.plan.cutoffs

    @cached_property
    def features(self) -> list[str]:
        """The features that were nudged, then any others that had a missing value to fill."""
        unknown = (name for run in self.runs for name in run.result.unknowns())
        return list(dict.fromkeys((*self.runs[0].result.features, *unknown)))

    @property
    def names(self) -> list[str]:
        return [run.name for run in self.runs]

    @cached_property
    def actual(self) -> Array:
        """Each row's true class as an index into `class_names`, or -1 if it is unlabelled."""
        return actual_classes(self.data, self.cutoffs)

    def within(self, limit: float) -> "Analysis":
        """Return the same analysis at a lower limit."""
        if limit == self.limit:
            return self
        runs = tuple(replace(run, result=run.result.within(limit)) for run in self.runs)
        return replace(self, runs=runs)

    def _titled(self, run: ModelRun, columns: dict) -> dict:
        """Put the model's name before the titles of its columns, if there are several models."""
        prefix = f"{run.name}: " if len(self.runs) > 1 else ""
        return {prefix + title: values for title, values in columns.items()}

    def to_table(self, progress: Progress | None = None) -> Table:
        """Return the data with every model's annotations as metas. The table is made only once."""
        with self._lock:  # Several widgets may ask at once.
            if not self._tables:
                columns: AnnotationColumns = {}
                for index, run in enumerate(self.runs):
                    added = run.result.annotated_columns(portion(progress, index, len(self.runs)))
                    columns[ROW_NUMBER] = added.pop(ROW_NUMBER)
                    columns |= self._titled(run, added)
                self._tables.append(with_metas(self.data, columns))
        return self._tables[0]

    def feature_scores(self) -> Table:
        """Return a table with a row for each feature, and how it was nudged (changed a little).

        For each model, it counts the rows whose predicted class changes when that feature is
        lowered or raised, or when its missing value is filled in.
        """
        plan, names = self.runs[0].result.plan, self.features
        columns: dict[str, object] = {
            "Feature": names,
            "Nudge": [str(plan.nudges.get(name, "only where missing")) for name in names],
        }
        for run in self.runs:
            columns |= self._titled(run, _feature_scores(run.result, names))
        return frame_table(pd.DataFrame(columns), "Feature scores")


def _feature_scores(result: Result, names: Sequence[str]) -> dict[str, Array]:
    """Return one model's columns of the Feature Scores, by title, with a value for each name."""
    plan = result.plan
    flipped = result.involved[[plan.tried.index(name) for name in names]].sum(axis=1)
    # The first step that flips, or 0, shaped (moves, down and up, rows).
    steps, _ = result.rising_steps()
    # Another category, or a filled value, is neither down nor up.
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
