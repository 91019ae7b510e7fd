"""Sensitivity Doubt's Doubtful Data: one model's doubtful rows, as a list for review.

A row's chance of change is how likely another class is if its numbers were measured again, each off
by up to the limit.
"""

import numpy as np
from Orange.data import Table

from ...adapters.orange.tables import with_metas
from ...core.explain.explained_result import ExplainedResult
from ...core.util.arrays import Array
from ...core.util.progress import Progress

CHANCE = "Chance of change"
#: Each chance takes thousands of predictions, so only the most fragile rows get one.
MOST_CHANCES = 500


def listed_chances(result: ExplainedResult, progress: Progress) -> Array:
    """Return each judged row's chance of change; NaN but for the most fragile doubtful rows.

    All are NaN if the plan nudges no number.
    """
    chances = np.full(len(result), np.nan)
    if result.plan.sized:
        positions = result.most_fragile()[:MOST_CHANCES]
        chances[positions] = result.chances(positions, progress)
    return chances


def review_list(annotated: Table, result: ExplainedResult, chances: Array) -> Table | None:
    """Return the doubtful rows of the annotated data with their chances; None if there are none.

    `chances` has a value for each judged row.
    """
    if not result.doubt.any():
        return None
    doubtful = annotated[result.rows[result.doubt]]
    if not result.plan.sized:  # No number is nudged, so there are no chances.
        return doubtful
    return with_metas(doubtful, {CHANCE: np.round(chances[result.doubt], 2)})
