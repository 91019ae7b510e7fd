"""What If's ways: those of the model that will decide, for the rows of an Analysis."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from Orange.data import Table

from ...adapters.orange.adapter import OrangeAdapter
from ...adapters.orange.reference import features_lacking, reference_of
from ...adapters.orange.tables import with_metas
from ...core.model.decision import Bands
from ...core.recourse.advice import Advice, Way
from ...core.recourse.request import Request
from ...core.recourse.search import WaySearch
from ...core.recourse.ways import Ways, applied
from ...core.util.arrays import Array, groups
from ...core.util.progress import Progress, portion
from ...core.util.words import ROW_NUMBER
from ...engines.recourse.solvers import solver_for
from ..analysis.analysis import Analysis, ModelRun

#: How a way may change a feature.
FREE, FIXED, UP, DOWN = "", "fixed", "up", "down"
#: The share of the full effort that a first look at a case gets.
GLANCE = 0.02
#: An edit cancels the work on the list, and loses at most this many rows of it.
ROWS_AT_ONCE = 64


class Wish(NamedTuple):
    #: A class's name; empty for each row's runner-up.
    wanted: str
    probability: float | None
    locks: Mapping[str, str]

    def named(self, lock: str) -> tuple[str, ...]:
        return tuple(name for name, own in self.locks.items() if own == lock)


class CaseAdvice(NamedTuple):
    wanted: int
    #: The class that the case has in the Analysis, where its fold's model may have judged it.
    judged: int
    advice: Advice
    #: The single changes that would do, besides those among the advice.
    singles: tuple[Way, ...]
    #: The features that a way cannot change, as their values are unknown.
    unknown: tuple[str, ...]
    #: Whether the search goes on.
    is_glance: bool = False


class Decider:
    """The model that will decide: a learner's is fitted on all the data."""

    def __init__(self, analysis: Analysis, run: ModelRun) -> None:
        self.analysis, self.run = analysis, run
        self._adapter: OrangeAdapter | None = None

    def words(self) -> str:
        return f"the {self.run.name} model" + " fitted on all the data" * bool(self.run.final_model)

    def adapter(self, progress: Progress) -> OrangeAdapter:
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
    """For one wish. It keeps what it has worked out. Positions are among the judged rows."""

    def __init__(self, decider: Decider, wish: Wish) -> None:
        self.decider, self.wish, self._result = decider, wish, decider.run.result
        self._searches: dict[int, WaySearch] = {}
        self._advice: dict[int, Advice] = {}
        self._cases: dict[int, CaseAdvice] = {}

    def wanted(self, positions: Array) -> Array:
        names, result = self.decider.analysis.class_names, self._result
        if self.wish.wanted:
            return np.full(len(positions), names.index(self.wish.wanted))
        decision_scores = self.decider.run.probabilities[positions]
        if cutoffs := result.plan.cutoffs:
            decision_scores = Bands.at(cutoffs).decision_scores(
                result.models.numbers()[positions, None]
            )
        is_own = result.prediction[positions, None] == np.arange(len(names))
        return np.where(is_own, -np.inf, decision_scores).argmax(axis=1)

    def _search(self, wanted: int, progress: Progress) -> WaySearch:
        if wanted not in self._searches:
            adapter, wish = self.decider.adapter(progress), self.wish
            free = {column.name for column in adapter.columns if not column.follows}
            fixed, up, down = (
                tuple(name for name in wish.named(lock) if name in free)
                for lock in (FIXED, UP, DOWN)
            )
            # As on the sliders, a number has no more decimals than the data.
            request = Request(wanted, fixed, up, down, wish.probability, rounded=True)
            training = self.decider.analysis.training
            reference, lacking = (
                reference_of(training, adapter),
                features_lacking(training, adapter),
            )
            self._searches[wanted] = WaySearch(adapter, reference, request, solver_for, lacking)
        return self._searches[wanted]

    def case(self, position: int, progress: Progress, glance: bool) -> CaseAdvice:
        """A `glance` is quick, and says whether a full search could do better."""
        known = self._cases.get(position)
        if known and (glance or not known.is_glance):
            return known
        wanted, row = int(self.wanted(np.array([position]))[0]), self._result.rows[[position]]
        search = self._search(wanted, progress)
        if (advice := self._advice.get(position)) is None:
            (advice,) = search.advice(row, progress, GLANCE if glance else 1)
        is_glance = glance and position not in self._advice and advice.cut_short
        listed = {tuple(shift.feature for shift in way.shifts) for way in advice.ways}
        (singles,) = search.singles(row, progress)
        others = tuple(way for way in singles if (way.shifts[0].feature,) not in listed)
        adapter = search.adapter.take(row)
        unknown = tuple(own.name for own in search.actions if np.isnan(adapter.values(own.name)[0]))
        if not is_glance:
            self._advice[position] = advice
        judged = int(self._result.prediction[position])
        self._cases[position] = CaseAdvice(wanted, judged, advice, others, unknown, is_glance)
        return self._cases[position]

    def _advise(self, positions: Array, progress: Progress) -> Sequence[Advice]:
        left = np.array([p for p in positions.tolist() if p not in self._advice], int)
        parts = [
            (wanted, left[own[first : first + ROWS_AT_ONCE]])
            for wanted, own in groups(self.wanted(left))
            for first in range(0, len(own), ROWS_AT_ONCE)
        ]
        for index, (wanted, part) in enumerate(parts):
            share = portion(progress, index, len(parts))
            found = self._search(wanted, share).advice(self._result.rows[part], share)
            self._advice.update(zip(part.tolist(), found, strict=True))
        return [self._advice[position] for position in positions.tolist()]

    def table(self, positions: Array, progress: Progress) -> Table:
        """A line for each way: the case with that way applied."""
        advice, rows = self._advise(positions, progress), self._result.rows[positions]
        adapter = self.decider.adapter(progress)
        ways = Ways(adapter.take(rows), advice)
        cases, _, each = zip(*ways.lines(), strict=True)
        at, frame = np.array(cases), ways.to_frame().drop(columns=["Changes", "Ranges"])
        frame[ROW_NUMBER] = rows[at] + 1
        frame["Cost"] = frame["Cost"].replace(np.inf, np.nan)
        frame["Optimal"] = pd.Categorical.from_codes(frame["Optimal"].astype(int), ["no", "yes"])
        names = self.decider.analysis.class_names
        frame.insert(1, "Wanted", pd.Categorical.from_codes(self.wanted(positions)[at], names))
        table = with_metas(applied(adapter.take(rows[at]), each), frame)
        table.name = "Ways"
        return table
