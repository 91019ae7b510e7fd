"""The sentences that Sensitivity Doubt shows beside its results, which builder.py collects.

A caution becomes a warning in the status bar, and a note becomes information.
"""

from collections.abc import Iterator, Sequence

import numpy as np
from Orange.data import Table

from ...adapters.orange.checks import unseen_categories
from ...adapters.orange.copies import count_seen
from ...adapters.orange.learners import DataInputs
from ...adapters.orange.trace import DETACHED
from ...core.features.default_rule import Choice
from ...core.features.reference import MIN_REFERENCE
from ...core.model.cutoffs import band_names
from ...core.search.result import Result
from ...core.util.words import counted, listing
from .analysis import ModelRun
from .sources import ModelSource


def cautions_on_model(run: ModelRun, source: ModelSource, has_threshold: bool) -> Iterator[str]:
    """Yield cautions on unseen categories, a useless threshold, and judging training rows."""
    judged = source.inputs.judged
    yield from unseen_categories(run.result.models.first.model.original_domain, judged)
    if has_threshold and np.isin(run.probabilities, (0, 1)).all():
        yield f"{run.name} gives only probabilities of 0 and 1, so a threshold does nothing."
    training = getattr(source.source, "original_data", None)
    if training is not None and (seen := count_seen(training, judged)):
        yield (
            f"{run.name} was trained on {seen} of the {len(judged)} rows that it judges, "
            "so it looks better than it is.\nConnect its Learner instead, or Test Data."
        )


def cautions_on_moves(result: Result, choices: Sequence[Choice]) -> Iterator[str]:
    """Yield cautions on nudged computed columns, a useless cut-off, and untested rows."""
    columns = (choice.column for choice in choices if choice.column.name in result.plan.nudges)
    if detached := [column.name for column in columns if DETACHED in column.note]:
        yield (
            f"Computed columns are nudged in place of their sources: {listing(detached)}.\n"
            "To nudge the sources, keep them in the data or connect the preprocessing "
            "to the learner."
        )
    if result.plan.cutoffs and len(result) >= MIN_REFERENCE and not np.ptp(result.prediction):
        band = band_names(result.plan.cutoffs)[result.prediction[0]]
        yield f"Every prediction is {band}. Is the cut-off where a decision changes?"
    if untested := int((~result.tested).sum()):
        yield f"{counted(untested, 'row')} had no value to nudge: untested."


def notes_on(result: Result, inputs: DataInputs) -> Iterator[str]:
    """Yield notes on test rows also in Data, values that cannot move, and unjudged rows."""
    if inputs.test_data is not None and result.validated:
        yield "Test rows that are also in Data were cross-validated."
    if unmoved := int(result.unmoved.sum()):
        yield (
            f"{unmoved} of {len(result) * len(result.features)} values could not move.\n"
            "They are zero or missing, held by a bound, or not read by the model."
        )
    if skipped := len(inputs.judged) - len(result):
        yield f"{counted(skipped, 'row')} only trained the models: not judged."


def reference_words(training: Table | None, inputs: DataInputs) -> str:
    """Return the sentence that says which rows gave the scales. None stands for the judged rows."""
    if training is None:
        return f"Ranges and spreads are those of the {counted(len(inputs.judged), 'judged row')}."
    origin = "Data" if training is inputs.data else "the model's training data"
    return f"Ranges and spreads are those of {origin} ({counted(len(training), 'row')})."
