"""Sensitivity Doubt's background job, which makes the widget's outputs in stages.

What users look at first is ready first: the Analysis, then the tables, then the Hesitant Model
(which needs one more fit), and last the chances of change, which are slow.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from ...core.util.arrays import Array
from ...core.util.progress import Progress, portion
from .builder import AnalysisBuilder
from .evaluation import evaluation_results
from .review import listed_chances, review_list


class Stage(NamedTuple):
    """What is ready so far."""

    builder: AnalysisBuilder
    #: The values to send, by their attribute's name in the widget's `Outputs`.
    outputs: dict[str, Any]
    #: Each judged row's chance of change under the selected model; None until the last stage.
    chances: Array | None = None


def compute_stages(
    builder: AnalysisBuilder, results_form: int, progress: Progress, show: Callable[[Stage], None]
) -> Stage:
    """Run the builder, pass each early stage to `show`, and return the last one.

    `results_form` indexes `evaluation.FORMS`. If no model gives an answer, there are no outputs.
    """
    builder.run(lambda done: progress(0.7 * done))
    if (analysis := builder.analysis) is None:
        return Stage(builder, {})
    # Each stage gets a new dictionary, as the widget reads it on another thread.
    outputs: dict[str, Any] = {"analysis": analysis}
    show(Stage(builder, outputs))

    result = builder.runs[builder.selected].result
    table = analysis.to_table(portion(progress, 7, 10))
    outputs = outputs | {
        "data": table,
        "doubtful": review_list(table, result, np.full(len(result), np.nan)),
        "results": evaluation_results(analysis, results_form),
        "feature_scores": analysis.feature_scores(),
    }
    show(Stage(builder, outputs))

    outputs = outputs | {"hesitant": builder.hesitant_model(portion(progress, 8, 10))}
    show(Stage(builder, outputs))

    chances = listed_chances(result, portion(progress, 9, 10))
    return Stage(builder, outputs | {"doubtful": review_list(table, result, chances)}, chances)
