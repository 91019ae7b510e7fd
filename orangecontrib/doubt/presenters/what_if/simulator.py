"""One case with its values edited, put to the model that judged it."""

import copy
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from Orange.data import Table

from ...adapters.orange.adapter import OrangeAdapter
from ...core.explain.explained_result import ExplainedResult
from ...core.features.moves import SIGNS
from ...core.features.plan import Plan
from ...core.model.folds import FoldModels
from ...core.model.perturbations import Change, Perturbations
from ...core.model.sample import Sample
from ...core.recourse.actions import as_written, written_decimals
from ...core.run import run_plan
from ...core.util.arrays import Array
from ...core.util.numbers import rounded_along
from ...core.util.progress import Progress
from ...core.util.words import ROW_NUMBER

#: Points along a slider's track, and quantiles of the data that stand for typical values.
TRACK_POINTS, TYPICAL_POINTS = 81, 9
MOST_DIALS = 200


class Dial(NamedTuple):
    """A feature that can be edited."""

    name: str
    #: Empty if it is numeric.
    categories: tuple[str, ...]
    #: The values along its track: every category, or an even spread over the data's range.
    track: Array
    typical: Array
    decimals: int
    #: Whether the model reads it, so that a way might change it.
    is_read: bool = True


class Answer(NamedTuple):
    label: int
    probabilities: Array
    #: What a regression model predicts.
    number: float | None
    verdict: str
    explanation: str
    table: Table
    result: ExplainedResult


class Track(NamedTuple):
    labels: Array
    #: How much higher the predicted class's probability, or the predicted number, is than
    #: with a typical value here.
    support: float


def dials_of(result: ExplainedResult, progress: Progress) -> list[Dial]:
    """The editable features: the nudged ones first. Computed columns follow by themselves."""
    adapter = result.models.first
    dials: list[Dial] = []
    assert isinstance(adapter, OrangeAdapter)
    columns = sorted(
        adapter.columns, key=lambda c: (c.name not in result.plan.nudges, not c.numeric)
    )
    read = {c.name for each in result.models.adapters for c in each.columns if c.read}
    for column in columns:
        progress(0)
        variable = adapter.variable(column.name)
        if column.follows or variable.is_string or variable.is_time or len(dials) > MOST_DIALS:
            continue
        values = adapter.values(column.name)
        values = np.sort(values[np.isfinite(values)])
        if not len(values):
            continue
        typical = values[
            ((np.arange(TYPICAL_POINTS) + 0.5) / TYPICAL_POINTS * len(values)).astype(int)
        ]
        if variable.is_discrete:
            track = np.arange(len(variable.values), dtype=float)
            dial = Dial(column.name, variable.values, track, typical, 0)
        else:
            dial = _slider(result.plan, column.name, values, typical)
        dials.append(dial._replace(is_read=column.name in read))
    return dials


def _slider(plan: Plan, name: str, values: Array, typical: Array) -> Dial:
    """Its values are possible ones: no finer than those of the data, which are sorted."""
    ends = as_written(values[[0, -1]])
    for move in plan.sized:
        if move.feature == name:  # wide enough for every nudge, so that no flip is off the track
            ends = move.value_at(ends, SIGNS[:, None], move.n_steps)
    low, high = (ends.min(), ends.max()) if np.ptp(ends) else (ends.min(), ends.min() + 1)
    finest = np.clip(3 - np.floor(np.log10(high - low)), 0, 12)
    decimals = int(min(written_decimals(Sample(values).measured()), finest))
    low, high = rounded_along(np.array([low, high]), np.array([1, -1]), np.array(decimals))
    track = np.unique(np.round(np.linspace(low, high, TRACK_POINTS), decimals))
    return Dial(name, (), track if len(track) > 1 else np.array([low, low + 1]), typical, decimals)


class Simulator:
    def __init__(self, result: ExplainedResult, position: int) -> None:
        adapter = result.models.adapter_for(np.array([position]))
        assert isinstance(adapter, OrangeAdapter)
        self._adapter, self._plan = adapter, result.plan
        self._row = result.rows[position]

    def asking(self, adapter: OrangeAdapter) -> "Simulator":
        """The same case, put to another model. The judge holds all the data."""
        other = copy.copy(self)
        other._adapter = adapter.take(np.array([self._row]))
        return other

    def original(self, name: str) -> float:
        """The case's own value, as a person would write it."""
        return float(as_written(self._adapter.values(name))[0])

    def _edited(self, edits: Mapping[str, float], progress: Progress) -> OrangeAdapter:
        first = np.zeros(1, int)
        changes = {
            name: Change(first, np.array([v], float))
            for name, v in edits.items()
            if v != self.original(name)  # the data may hold that with more digits than are shown
        }
        adapter = self._adapter.edited(changes)
        adapter.tick = lambda: progress(0)
        return adapter

    def answer(self, edits: Mapping[str, float], progress: Progress) -> Answer:
        adapter = self._edited(edits, progress)
        result = run_plan(FoldModels([adapter]), self._plan, progress=lambda _: progress(0))
        annotations = result.annotations().assign(**{ROW_NUMBER: self._row + 1})
        return Answer(
            int(result.prediction[0]),
            result.models.probabilities()[0],
            result.models.numbers()[0] if self._plan.cutoffs else None,
            annotations["Doubt"][0],
            annotations["Explanation"][0],
            adapter.to_table(annotations),
            result,
        )

    def tracks(
        self, edits: Mapping[str, float], dials: Sequence[Dial], answer: Answer, progress: Progress
    ) -> list[Track]:
        adapter = self._edited(edits, progress)

        def perturbation(values: list[Array]) -> Perturbations:
            owner = np.repeat(np.arange(len(dials)), [len(part) for part in values])
            flat = np.concatenate(values)
            names = [dial.name for dial in dials]
            return Perturbations.one_change_each(np.zeros(len(flat), int), names, owner, flat)

        labels = adapter.labels(perturbation([dial.track for dial in dials]))
        typical = perturbation([dial.typical for dial in dials])
        if answer.number is None:
            own, usual = (
                answer.probabilities[answer.label],
                adapter.probabilities(typical)[:, answer.label],
            )
        else:
            own, usual = answer.number, adapter.predict(typical)
        edges = np.cumsum([len(dial.track) for dial in dials])[:-1]
        support = own - usual.reshape(len(dials), -1).mean(axis=1)
        return list(map(Track, np.split(labels, edges), support))
