"""The Analysis: what Sensitivity Doubt sends, and the other widgets view."""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import pandas as pd
from Orange.data import Table

from ..core.aliases import Array
from ..core.cutoffs import Cutoffs
from ..core.explained import ExplainedResult
from ..core.progress import Progress, portion
from .tables import frame_table, with_metas
from .targets import actual_classes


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


@dataclass(frozen=True, eq=False)
class Analysis:
    data: Table
    class_names: tuple[str, ...]
    runs: tuple[ModelRun, ...]
    #: The run that was selected in Sensitivity Doubt.
    selected: int = 0
    _tables: list[Table] = field(default_factory=list, init=False, repr=False)

    @property
    def limit(self) -> float:
        return self.runs[0].result.limit

    @property
    def cutoffs(self) -> Cutoffs:
        return self.runs[0].result.plan.cutoffs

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
        if not self._tables:
            frames = [
                run.result.annotations(portion(progress, index, len(self.runs))).add_prefix(
                    self._prefix(run)
                )
                for index, run in enumerate(self.runs)
            ]
            self._tables.append(with_metas(self.data, pd.concat(frames, axis=1)))
        return self._tables[0]

    def feature_scores(self) -> Table:
        """For each nudged feature, how many rows it flips."""
        plan = self.runs[0].result.plan
        columns: dict[str, object] = {
            "Feature": plan.features,
            "Nudge": [str(nudge) for nudge in plan.nudges.values()],
        }
        for run in self.runs:
            prefix, result = self._prefix(run), run.result
            flipped = result.involved.sum(axis=1)
            down, up = np.count_nonzero(result.first_steps, axis=2).T
            columns |= {
                f"{prefix}Rows flipped": flipped,
                f"{prefix}Share flipped": flipped / len(result),
                f"{prefix}Flipped down": down,
                f"{prefix}Flipped up": up,
            }
        return frame_table(pd.DataFrame(columns), "Feature scores")
