"""The list for review: a model's doubtful rows, with their chance of a change."""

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
    """(judged rows) NaN where there is none."""
    chances = np.full(len(result), np.nan)
    if result.plan.sized:
        positions = result.most_fragile()[:MOST_CHANCES]
        chances[positions] = result.chances(positions, progress)
    return chances


def review_list(annotated: Table, result: ExplainedResult, chances: Array) -> Table | None:
    if not result.doubt.any():
        return None
    doubtful = annotated[result.rows[result.doubt]]
    if not result.plan.sized:  # there is no number to measure again
        return doubtful
    return with_metas(doubtful, {CHANCE: np.round(chances[result.doubt], 2)})
