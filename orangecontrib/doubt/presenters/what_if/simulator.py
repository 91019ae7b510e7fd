"""Predicts one case of What If with the user's edits, and describes the features to be edited.

`CaseJob` calls it in the worker thread. Edits map a feature's name to its new value, which is in
the user's units or is a category's code.

The *plan* lists the moves, which are the values that each feature is nudged to. A *flip* is a
change of the predicted class, and a *way* is a set of changes that gives the wanted class.
"""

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
from ...core.util.numbers import round_towards
from ...core.util.progress import Progress
from ...core.util.words import ROW_NUMBER

#: How many values are tried along a slider, and how many quantiles stand for typical values.
TRACK_POINTS, TYPICAL_POINTS = 81, 9
#: The most features that get a control.
MAX_FEATURES = 200


class EditableFeature(NamedTuple):
    """A feature that gets a slider or a list in What If."""

    name: str
    #: The names of its categories, which are none if it is numeric.
    categories: tuple[str, ...]
    #: The values along its control: every category's code, or an even spread over its range.
    track: Array
    #: Evenly spaced quantiles of its values in the data.
    typical: Array
    #: How many decimals the slider's values are rounded to.
    decimals: int
    #: Whether the model reads it, so that a way might change it.
    is_read: bool


class Answer(NamedTuple):
    """The model's prediction for the edited case, and whether that is doubtful."""

    #: The index of the predicted class.
    label: int
    probabilities: Array
    #: What a regression model predicts. It is None for a classifier.
    number: float | None
    #: Such as "doubt" or "stable".
    verdict: str
    explanation: str
    #: The edited row with its annotations, for the Data output.
    table: Table
    result: ExplainedResult


class Track(NamedTuple):
    """What happens to the prediction when one feature of the case varies alone."""

    #: The predicted class at each value of `EditableFeature.track`.
    labels: Array
    #: How much higher the predicted class's probability, or the predicted number, is than
    #: with a typical value here.
    effect: float


def editable_features(result: ExplainedResult, progress: Progress) -> list[EditableFeature]:
    """Return the features to edit: the nudged ones first, and numbers before categories.

    Left out are texts, times, columns with no known value, and computed columns, which follow their
    sources. It stops at one more than `MAX_FEATURES`, so that the caller sees the excess.
    """
    adapter, nudged = result.models.first, result.plan.nudges
    assert isinstance(adapter, OrangeAdapter)
    read = {c.name for fold in result.models.adapters for c in fold.columns if c.read}
    quantiles = (np.arange(TYPICAL_POINTS) + 0.5) / TYPICAL_POINTS
    features: list[EditableFeature] = []
    for column in sorted(adapter.columns, key=lambda c: (c.name not in nudged, not c.numeric)):
        progress(0)
        name, variable = column.name, adapter.variable(column.name)
        if column.follows or variable.is_string or variable.is_time or len(features) > MAX_FEATURES:
            continue
        values = adapter.values(name)
        values = np.sort(values[np.isfinite(values)])
        if not len(values):
            continue
        if variable.is_discrete:
            categories = variable.values
            track, decimals = np.arange(len(categories), dtype=float), 0
        else:
            categories = ()
            track, decimals = _slider_values(result.plan, name, values)
        typical = values[(quantiles * len(values)).astype(int)]
        features.append(EditableFeature(name, categories, track, typical, decimals, name in read))
    return features


def _slider_values(plan: Plan, name: str, sorted_values: Array) -> tuple[Array, int]:
    """Return two or more rising values for a feature's slider, and their number of decimals.

    They span the feature's values in the data and every nudge of those, so that no flip is off
    the slider. They have no more decimals than the data, or than four digits of that span need.
    """
    ends = as_written(sorted_values[[0, -1]])
    for move in plan.sized:
        if move.feature == name:
            ends = move.value_at(ends, SIGNS[:, None], move.n_steps)
    low, high = (ends.min(), ends.max()) if np.ptp(ends) else (ends.min(), ends.min() + 1)
    finest = np.clip(3 - np.floor(np.log10(high - low)), 0, 12)
    decimals = int(min(written_decimals(Sample(sorted_values).measured()), finest))
    low, high = round_towards(np.array([low, high]), np.array([1, -1]), np.array(decimals))
    track = np.unique(np.round(np.linspace(low, high, TRACK_POINTS), decimals))
    return track if len(track) > 1 else np.array([low, low + 1]), decimals


class Simulator:
    """Predicts the judged row at `position` with some of its values replaced.

    It asks the model that judged the row, or else `other`, which must hold all the data.
    """

    def __init__(
        self, result: ExplainedResult, position: int, other: OrangeAdapter | None = None
    ) -> None:
        self._plan, self._row = result.plan, result.rows[position]
        if other is None:
            adapter = result.models.adapter_for(np.array([position]))
        else:
            adapter = other.take(result.rows[[position]])
        assert isinstance(adapter, OrangeAdapter)
        self._adapter = adapter

    def original(self, name: str) -> float:
        """Return the case's unedited value, without the stray digits of single precision."""
        return float(as_written(self._adapter.values(name))[0])

    def _edited(self, edits: Mapping[str, float], progress: Progress) -> OrangeAdapter:
        """Return an adapter whose one row is the case with the edits applied.

        An edit back to the value that is shown is skipped, as the data may hold more digits.
        """
        changes = {
            name: Change(np.zeros(1, int), np.array([value], float))
            for name, value in edits.items()
            if value != self.original(name)
        }
        adapter = self._adapter.edited(changes)
        adapter.tick = lambda: progress(0)
        return adapter

    def answer(self, edits: Mapping[str, float], progress: Progress) -> Answer:
        """Predict the edited case, and test it for doubt with the nudges of the Analysis."""
        adapter = self._edited(edits, progress)
        result = run_plan(FoldModels([adapter]), self._plan, progress=progress)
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
        self, edits: Mapping[str, float], features: Sequence[EditableFeature], answer: Answer,
        progress: Progress,
    ) -> list[Track]:  # fmt: skip
        """Return a Track for each feature, by varying it alone in the edited case.

        The argument `answer` is what the method of that name returned for the same edits.
        """
        if not features:
            return []
        adapter, names = self._edited(edits, progress), [feature.name for feature in features]

        def perturbations(values: list[Array]) -> Perturbations:
            """Return a copy of the case for each value, given an array of values per feature."""
            columns = np.repeat(np.arange(len(names)), list(map(len, values)))
            rows = np.zeros_like(columns)
            return Perturbations.one_change_each(rows, names, columns, np.concatenate(values))

        tracks = [feature.track for feature in features]
        labels = adapter.labels(perturbations(tracks))
        typical = perturbations([feature.typical for feature in features])
        if answer.number is None:
            score = answer.probabilities[answer.label]
            typical_scores = adapter.probabilities(typical)[:, answer.label]
        else:
            score, typical_scores = answer.number, adapter.predict(typical)
        effects = score - typical_scores.reshape(len(names), -1).mean(axis=1)
        edges = np.cumsum(list(map(len, tracks)))[:-1]
        return list(map(Track, np.split(labels, edges), effects))
