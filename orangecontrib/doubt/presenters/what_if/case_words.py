"""What is said of an edited case."""

from collections.abc import Mapping, Sequence

import numpy as np

from ...core.model.cutoffs import number_in_band
from ...core.util.words import exact, rounded
from ..analysis.analysis import Analysis, ModelRun
from .simulator import Answer, Dial, Simulator

#: A smaller effect is not shown: of a probability, or as a share of the predictions' range.
NEGLIGIBLE = 0.005


def number_range(run: ModelRun) -> tuple[float, float]:
    """Of a regression model's predictions."""
    numbers = run.result.models.numbers()
    return numbers.min(), numbers.max()


def answer_words(analysis: Analysis, run: ModelRun, answer: Answer) -> str:
    """Such as "risk: bad (doubt)"."""
    said = analysis.class_names[answer.label]
    if answer.number is not None:
        said = f"{number_in_band(answer.number, analysis.cutoffs)}, which is {said}"
    return f"{run.result.models.first.target_name}: {said} ({answer.verdict})"


def effect_words(
    analysis: Analysis, run: ModelRun, answer: Answer, sizes: Sequence[float]
) -> list[str]:
    """For each feature, what its value does to the answer; empty if next to nothing."""
    classes, own = analysis.class_names, answer.label
    against = f"towards {classes[1 - own]}" if len(classes) == 2 else f"away from {classes[own]}"
    least = NEGLIGIBLE * (1 if answer.number is None else np.ptp(number_range(run)))

    def words(size: float) -> str:
        if answer.number is not None:
            return f"{'raises' if size > 0 else 'lowers'} it by {rounded(abs(size), 2)}"
        return f"{f'towards {classes[own]}' if size > 0 else against} by {abs(size):.2f}"

    return [words(size) if size and abs(size) >= least else "" for size in sizes]


def edit_lines(
    simulator: Simulator, dials: Sequence[Dial], edits: Mapping[str, float]
) -> list[tuple[str, str, str]]:
    """Each edited feature, with its own value and its new one."""

    def text(dial: Dial, value: float) -> str:
        if np.isnan(value):
            return "unknown"
        return dial.categories[int(value)] if dial.categories else exact(value)

    return [
        (dial.name, text(dial, simulator.original(dial.name)), text(dial, edits[dial.name]))
        for dial in dials
        if dial.name in edits
    ]
