"""Finds What If's ways: the changes to a row of an Analysis that would give it another class.

`CaseJob` calls `Adviser` in the worker thread, and that calls the recourse search, `WaySearch`. A
position is an index among the rows that the Analysis judged, and a row is one in the data.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from Orange.data import Table

from ...adapters.orange.adapter import OrangeAdapter
from ...adapters.orange.reference import features_lacking, reference_of
from ...adapters.orange.tables import with_metas
from ...core.model.adapter import ModelAdapter
from ...core.model.columns import levels_of
from ...core.model.decision import Bands
from ...core.recourse.advice import Advice, Way
from ...core.recourse.request import Request
from ...core.recourse.search import WaySearch
from ...core.recourse.ways import Ways, apply_ways
from ...core.util.arrays import Array, groups
from ...core.util.progress import Progress, portion
from ...core.util.words import ROW_NUMBER
from ...engines.recourse.solvers import solver_for
from ..analysis.analysis import Analysis, ModelRun

#: The locks, which say how a way may change a feature.
FREE, FIXED, UP, DOWN = "", "fixed", "up", "down"
#: The share of the full effort that the quick first search for a case gets.
PREVIEW_EFFORT = 0.02
#: The Ways table is worked out in batches of this many rows. An edit cancels only one batch.
ROWS_AT_ONCE = 64


class WayOptions(NamedTuple):
    """What the user asks of the ways."""

    #: The name of the class to reach. If it is empty, each row aims at its runner-up.
    wanted: str
    #: The least probability that the wanted class must reach, if any.
    probability: float | None
    #: The lock of each feature that is not free, by the feature's name.
    locks: Mapping[str, str]

    def named(self, lock: str) -> tuple[str, ...]:
        """Return the names of the features that have this lock."""
        return tuple(name for name in self.locks if self.locks[name] == lock)


def locks_by_category(locks: Mapping[str, str], adapter: ModelAdapter) -> dict[str, str]:
    """Return the locks, with any lock on a dummy column turned into one that fixes its category.

    Older workflows may name a dummy (one-hot) column, where now only its category has a control.
    """
    levels = levels_of(adapter.columns)
    fixed = {levels[name].category: FIXED for name in locks if name in levels}
    return fixed | {name: lock for name, lock in locks.items() if name not in levels}


class CaseAdvice(NamedTuple):
    """All that What If shows and reports about the ways for one case."""

    #: The index of the class that the ways lead to.
    wanted: int
    #: The class that the case has in the Analysis, where its fold's model may have judged it.
    predicted: int
    advice: Advice
    #: The single changes that would do, besides those among the advice.
    singles: tuple[Way, ...]
    #: The features that a way cannot change, as their values are unknown.
    unknown: tuple[str, ...]
    #: Whether it comes from a quick search that a full one may improve on.
    is_preview: bool


class DecidingModel:
    """The model that will decide in practice, which the ways must hold for.

    For a learner, that is a model fitted on all the data, and not one of the folds' models.
    """

    def __init__(self, analysis: Analysis, run: ModelRun) -> None:
        self.analysis, self.run = analysis, run
        self._adapter: OrangeAdapter | None = None

    def words(self) -> str:
        """Return a phrase that names the model in a sentence."""
        name = f"the {self.run.name} model"
        return f"{name} fitted on all the data" if self.run.final_model else name

    def adapter(self, progress: Progress) -> OrangeAdapter:
        """Return the model's adapter over all the data. The first call fits it, if need be."""
        if self._adapter is None:
            analysis, adapter = self.analysis, self.run.result.models.first
            if self.run.final_model:
                model = self.run.final_model(lambda _: progress(0))
                groups = self.run.result.plan.dummies
                adapter = OrangeAdapter(
                    model, analysis.data, analysis.cutoffs, analysis.class_names, groups=groups
                )
            assert isinstance(adapter, OrangeAdapter)
            self._adapter = adapter
        return self._adapter


class Adviser:
    """Finds the ways for one model and one set of options, and keeps what it has found."""

    def __init__(self, model: DecidingModel, options: WayOptions) -> None:
        self.model, self.options, self._result = model, options, model.run.result
        #: The searches are kept by the wanted class, and the advice by the row's position.
        self._searches: dict[int, WaySearch] = {}
        self._advice: dict[int, Advice] = {}
        self._cases: dict[int, CaseAdvice] = {}

    def wanted(self, positions: Array) -> Array:
        """Return the index of the class that each of these rows aims at, with shape (positions,).

        Unless the options name a class, it is the runner-up: the best of those not predicted.
        """
        names, result = self.model.analysis.class_names, self._result
        if self.options.wanted:
            return np.full(len(positions), names.index(self.options.wanted))
        scores = self.model.run.probabilities[positions]
        if cutoffs := result.plan.cutoffs:
            scores = Bands.at(cutoffs).decision_scores(result.models.numbers()[positions, None])
        is_predicted = result.prediction[positions, None] == np.arange(len(names))
        return np.where(is_predicted, -np.inf, scores).argmax(axis=1)

    def _search(self, wanted: int, progress: Progress) -> WaySearch:
        """Return the search for ways to the class `wanted`, which is set up on first use."""
        if wanted not in self._searches:
            adapter, options = self.model.adapter(progress), self.options
            inputs = {column.name for column in adapter.columns if not column.follows}
            fixed, up, down = (
                tuple(name for name in options.named(lock) if name in inputs)
                for lock in (FIXED, UP, DOWN)
            )
            # As on the sliders, `rounded` gives a number no more decimals than the data.
            # The request names the class to reach, and the features that are fixed or one-way.
            request = Request(wanted, fixed, up, down, options.probability, rounded=True)
            training = self.model.analysis.training
            reference = reference_of(training, adapter)
            lacking = features_lacking(training, adapter)
            self._searches[wanted] = WaySearch(adapter, reference, request, solver_for, lacking)
        return self._searches[wanted]

    def case(self, position: int, progress: Progress, preview: bool) -> CaseAdvice:
        """Return the advice for the row at `position`.

        With `preview`, the search gets a small part of the effort. If that was not enough to
        finish, the advice has `is_preview` set, and a later call without `preview` searches again.
        """
        known = self._cases.get(position)
        if known and (preview or not known.is_preview):
            return known
        wanted, row = int(self.wanted(np.array([position]))[0]), self._result.rows[[position]]
        search = self._search(wanted, progress)
        if (advice := self._advice.get(position)) is None:
            (advice,) = search.advice(row, progress, PREVIEW_EFFORT if preview else 1)
        is_preview = preview and position not in self._advice and advice.cut_short
        listed = {tuple(shift.feature for shift in way.shifts) for way in advice.ways}
        (singles,) = search.singles(row, progress)
        others = tuple(way for way in singles if (way.shifts[0].feature,) not in listed)
        adapter = search.adapter.take(row)
        unknown = tuple(a.name for a in search.actions if np.isnan(adapter.values(a.name)[0]))
        if not is_preview:
            self._advice[position] = advice
        predicted = int(self._result.prediction[position])
        self._cases[position] = CaseAdvice(wanted, predicted, advice, others, unknown, is_preview)
        return self._cases[position]

    def _advise(self, positions: Array, progress: Progress) -> Sequence[Advice]:
        """Return the advice for each position, searching only for those that have none yet."""
        pending = np.array([p for p in positions.tolist() if p not in self._advice], int)
        batches = [
            (wanted, pending[indices[first : first + ROWS_AT_ONCE]])
            for wanted, indices in groups(self.wanted(pending))
            for first in range(0, len(indices), ROWS_AT_ONCE)
        ]
        for index, (wanted, batch) in enumerate(batches):
            report = portion(progress, index, len(batches))
            advice = self._search(wanted, report).advice(self._result.rows[batch], report)
            self._advice.update(zip(batch.tolist(), advice, strict=True))
        return [self._advice[position] for position in positions.tolist()]

    def table(self, positions: Array, progress: Progress) -> Table:
        """Return the Ways output, with a line for each way: the case as that way changes it."""
        advice, rows = self._advise(positions, progress), self._result.rows[positions]
        adapter = self.model.adapter(progress)
        ways = Ways(adapter.take(rows), advice)
        # For each line of the table, these hold its index in `positions`, and its way.
        cases, _, line_ways = zip(*ways.lines(), strict=True)
        indices, frame = np.array(cases), ways.to_frame().drop(columns=["Changes", "Ranges"])
        frame[ROW_NUMBER] = rows[indices] + 1
        frame["Cost"] = frame["Cost"].replace(np.inf, np.nan)
        frame["Optimal"] = pd.Categorical.from_codes(frame["Optimal"].astype(int), ["no", "yes"])
        wanted, names = self.wanted(positions)[indices], self.model.analysis.class_names
        frame.insert(1, "Wanted", pd.Categorical.from_codes(wanted, names))
        table = with_metas(apply_ways(adapter.take(rows[indices]), line_ways), frame)
        table.name = "Ways"
        return table
