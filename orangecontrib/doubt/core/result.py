"""The result of an analysis."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from .aliases import Array, Name
from .explain.sentences import explain_flips
from .explain.tipping import find_tipping
from .judge import Judge
from .moves.plan import Plan
from .parallel import split
from .progress import Progress
from .search.blocks import BLOCK_CELLS, search_all
from .search.single import open_paths, read_values

if TYPE_CHECKING:
    import pandas as pd

VERDICTS = ("stable", "doubt", "untested")
STABLE, DOUBT, UNTESTED = range(3)


def _frozen(array: Array) -> Array:
    array.flags.writeable = False
    return array


@dataclass(frozen=True, eq=False, repr=False)
class Result:
    """What nudging did to each judged row. It never changes."""

    plan: Plan
    #: One per fold, all holding the same data.
    judges: tuple[Judge, ...]
    #: Which rows of the data were judged, in its order, and by which fold's model.
    rows: Array
    fold: Array
    prediction: Array
    #: (features, 2, rows) the number of the first step that flips; 0 if none
    levels: Array
    #: (rows, features) the nearest flip, in signed step numbers
    nearest_move: Array
    #: (rows) how many of the values could not move
    unmoved: Array
    method: str
    #: Whether a row without a flip is proven to have none.
    exhaustive: bool
    validated: bool = False
    #: Shared with the results at lower limits, whose nearest flips are the same.
    memo: dict[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        for value in vars(self).values():
            if isinstance(value, np.ndarray):
                _frozen(value)

    @classmethod
    def compute(
        cls,
        judges: tuple[Judge, ...],
        plan: Plan,
        fold: Array | None = None,
        method: str = "auto",
        progress: Progress | None = None,
    ) -> "Result":
        """Judge each row by the subject that `fold` gives it; -1 skips the row."""
        fold_of_row = np.zeros(len(judges[0]), int) if fold is None else fold
        rows = np.flatnonzero(fold_of_row >= 0)
        found = search_all(judges, plan, rows, fold_of_row[rows], method, progress)
        return cls(plan, judges, rows, fold_of_row[rows], *found, validated=fold is not None)

    def __len__(self) -> int:
        return len(self.rows)

    def __repr__(self) -> str:
        return (
            f"<Result: {self.doubt.sum()} of {len(self)} rows in doubt at {self.limit:g}%, "
            f"{(~self.tested).sum()} untested>"
        )

    @property
    def features(self) -> list[Name]:
        return list(self.plan.features)

    @property
    def limit(self) -> float:
        return self.plan.limit

    def _percent(self, levels: Array) -> Array:
        return _frozen(np.append(np.inf, self.plan.steps)[levels])

    @cached_property
    def first_flip(self) -> Array:
        return self._percent(self.levels.transpose(2, 0, 1))

    @cached_property
    def level(self) -> Array:
        """(rows) the step number of the nearest flip; 0 if none."""
        return _frozen(np.abs(self.nearest_move).max(axis=1))

    @cached_property
    def distance(self) -> Array:
        return self._percent(self.level)

    @cached_property
    def moves(self) -> Array:
        return _frozen(self.plan.percent(self.nearest_move))

    @cached_property
    def doubt(self) -> Array:
        return _frozen(self.level > 0)

    @cached_property
    def tested(self) -> Array:
        return _frozen(self.unmoved < len(self.plan.features))

    @cached_property
    def verdict(self) -> Array:
        """(rows) indices into `VERDICTS`."""
        return _frozen(np.select([self.doubt, self.tested], [DOUBT, STABLE], UNTESTED))

    @cached_property
    def involved(self) -> Array:
        """(features, rows) whether it flips the row, alone or in the joint move."""
        return _frozen(self.levels.any(axis=1) | (self.nearest_move.T != 0))

    def most_fragile(self) -> Array:
        """The positions of the doubtful rows, nearest flip first."""
        doubtful = np.flatnonzero(self.doubt)
        return doubtful[np.argsort(self.level[doubtful], kind="stable")]

    def parts(
        self, positions: Array, progress: Progress | None = None
    ) -> Iterator[tuple[Array, Judge]]:
        """Blocks of `positions`, each with its rows and the model that judged them."""
        done = 0
        for index, judge in enumerate(self.judges):
            own = positions[self.fold[positions] == index]
            for block in split(own, BLOCK_CELLS // judge.width):
                share, done = done / len(positions), done + len(block)
                tick = (lambda share=share: progress(share)) if progress else None
                yield block, judge.take(self.rows[block], tick)

    def nearest_flips(self, positions: Array, progress: Progress | None = None) -> dict[str, Array]:
        """(rows) columns, filled in for at least these doubtful rows. Each is asked about once."""
        if not self.memo:
            kinds: dict[str, Any] = {"done": False, "feature": 0}
            kinds |= dict.fromkeys(("class", "tipping class", "text"))
            kinds |= dict.fromkeys(("Flip from", "Flip to", "Tipping point"), np.nan)
            self.memo.setdefault("flips", {k: np.full(len(self), v) for k, v in kinds.items()})
        known = self.memo["flips"]
        for block, judge in self.parts(positions[~known["done"][positions]], progress):
            flips = (judge, self.plan, self.prediction[block], self.nearest_move[block])
            tipping = find_tipping(*flips)
            lead = (np.arange(len(block)), tipping.feature)
            for name, values in (
                ("feature", tipping.feature),
                ("class", tipping.label),
                ("Flip from", tipping.start[lead]),
                ("Flip to", tipping.end[lead]),
                ("Tipping point", tipping.value),
                ("tipping class", tipping.value_label),
                ("text", explain_flips(*flips, tipping)),
                ("done", True),
            ):
                known[name][block] = values
        return known

    def probabilities(self, progress: Progress | None = None) -> Array:
        """(rows, classes) from the model that judged each row."""
        blocks, parts = zip(
            *(
                (block, judge.probabilities(np.arange(len(block)), {}))
                for block, judge in self.parts(np.arange(len(self)), progress)
            ),
            strict=True,
        )
        return np.concatenate(parts)[np.argsort(np.concatenate(blocks))]

    def first_tested(self) -> Array:
        """(rows) the first step number at which a value moves; past the last if none does."""
        steps = self.plan.steps
        if not any(nudge.whole for nudge in self.plan.nudges.values()):
            return np.where(self.tested, 1, len(steps) + 1)
        return 1 + np.sum([~self.within(step).tested for step in steps], axis=0)

    def within(self, limit: float) -> "Result":
        """The same analysis at a lower limit."""
        plan = self.plan.within(limit)
        count = len(plan.steps)
        if limit == self.limit:
            return self
        if limit != self.plan.steps[count - 1]:  # the limit is always a step, and this is new
            fold = np.full(len(self.judges[0]), -1)
            fold[self.rows] = self.fold
            method = "general" if self.method == "general" else "auto"
            result = Result.compute(self.judges, plan, fold, method)
            return replace(result, validated=self.validated)
        unmoved = self.unmoved
        if any(nudge.whole for nudge in plan.nudges.values()):
            unmoved = unmoved.copy()
            for block, judge in self.parts(np.arange(len(self))):
                movable = open_paths(judge, plan, read_values(judge, plan)).any(axis=1)
                unmoved[block] = np.count_nonzero(~movable, axis=0)
        return replace(
            self,
            plan=plan,
            levels=self.levels * (self.levels <= count),
            nearest_move=self.nearest_move * (self.level <= count)[:, None],
            unmoved=unmoved,
        )

    def annotations(self, progress: Progress | None = None) -> "pd.DataFrame":
        """The annotated columns alone, with a row for each row of the data."""
        from .explain.annotations import annotate

        return annotate(self, progress)

    def to_table(self) -> Any:
        """The data as an Orange Table, with the annotated columns as metas."""
        return self.judges[0].to_table(self.annotations())

    def to_frame(self) -> "pd.DataFrame":
        """The data as a DataFrame, followed by the annotated columns."""
        from .explain.annotations import join

        return join(self.judges[0].to_frame(), self.annotations())
