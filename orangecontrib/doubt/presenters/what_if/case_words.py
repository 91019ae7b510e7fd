"""Puts the Simulator's results for an edited case into words, for What If and its report.

A case is the row that the user edits. A *track* is what happens when one feature varies alone.
"""

from collections.abc import Mapping, Sequence

import numpy as np

from ...core.model.cutoffs import number_in_band
from ...core.util.words import exact, rounded
from ..analysis.analysis import Analysis, ModelRun
from .simulator import Answer, EditableFeature, Simulator, Track

#: Smaller effects are not shown. It is a probability, or a share of the predicted numbers' range.
NEGLIGIBLE = 0.005


def number_range(run: ModelRun) -> tuple[float, float]:
    """Return the lowest and the highest number that a regression model predicted."""
    numbers = run.result.models.numbers()
    return numbers.min(), numbers.max()


def answer_words(analysis: Analysis, run: ModelRun, answer: Answer) -> str:
    """Return the target, its prediction and the verdict, such as "risk: bad (doubt)"."""
    prediction = analysis.class_names[answer.label]
    if answer.number is not None:
        prediction = f"{number_in_band(answer.number, analysis.cutoffs)}, which is {prediction}"
    return f"{run.result.models.first.target_name}: {prediction} ({answer.verdict})"


def effect_words(
    analysis: Analysis, run: ModelRun, answer: Answer, tracks: Sequence[Track]
) -> list[str]:
    """Return a phrase for each track's effect on the answer, such as "towards bad by 0.12".

    The phrase is empty if the effect is negligible.
    """
    classes, label = analysis.class_names, answer.label
    towards = f"towards {classes[label]}"
    away = f"towards {classes[1 - label]}" if len(classes) == 2 else f"away from {classes[label]}"
    least = NEGLIGIBLE * (1 if answer.number is None else np.ptp(number_range(run)))

    def words(effect: float) -> str:
        if answer.number is None:
            return f"{towards if effect > 0 else away} by {abs(effect):.2f}"
        return f"{'raises' if effect > 0 else 'lowers'} it by {rounded(abs(effect), 2)}"

    return [words(effect) if effect and abs(effect) >= least else "" for _, effect in tracks]


def edit_lines(
    simulator: Simulator, features: Sequence[EditableFeature], edits: Mapping[str, float]
) -> list[tuple[str, str, str]]:
    """Return the name, the original value and the new value of each edited feature, as texts."""

    def text(feature: EditableFeature, value: float) -> str:
        if np.isnan(value):
            return "unknown"
        return feature.categories[int(value)] if feature.categories else exact(value)

    edited = (feature for feature in features if feature.name in edits)
    return [(f.name, text(f, simulator.original(f.name)), text(f, edits[f.name])) for f in edited]
