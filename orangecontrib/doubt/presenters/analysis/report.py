"""Sums up an `AnalysisBuilder` for Sensitivity Doubt's headline, report and command line."""

from typing import Any

from ...core.explain.coverage import tally_words
from ...core.util.words import exact
from .builder import AnalysisBuilder

NO_ANSWER = "No answer: see the red message below"


def headline_text(builder: AnalysisBuilder) -> str:
    """Return the selected model's answer in a sentence, or else the reason that there is none."""
    if builder.headline:
        return builder.headline
    if builder.error or builder.failures:
        return NO_ANSWER
    lacking = []
    if builder.inputs.judged is None:
        lacking.append("the rows to judge to Data")
    if not builder.sources:
        lacking.append("a Learner or a Model")
    return f"Connect {', and '.join(lacking)}" if lacking else "Working…"


def summary_lines(builder: AnalysisBuilder) -> list[str]:
    """Return each model's counts, the headline and the caption; nothing if there is no answer."""
    tallies = [f"{run.name}: {tally_words(run.result)}" for run in builder.runs.values()]
    return [*tallies, builder.headline + ".", builder.caption] if tallies else []


def settings_facts(builder: AnalysisBuilder, limit: float, step: float) -> dict[str, Any]:
    """Return the items that open the report, by their titles. One that does not apply is None."""
    run, threshold = builder.runs[builder.selected], builder.options.threshold
    is_validated = builder.inputs.test_data is None and any(s.is_learner for s in builder.sources)
    return {
        "Answer": builder.headline,
        "Target": run.result.models.first.target_name,
        "Limit": f"{limit:g}%, in steps of {step:g}%",
        "Covered": builder.caption,
        "Judged by": run.judged_by(),
        "Validation": builder.inputs.validation if is_validated else None,
        "Cut-offs": "; ".join(map(exact, builder.cutoffs)) or None,
        "Threshold": threshold and f"{threshold[0]} from {threshold[1]:.0%}",
    }
