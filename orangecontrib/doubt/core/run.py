"""The run behind every interface: fit a jury, plan the moves, search them."""

import warnings
from collections.abc import Callable, Sequence
from typing import Any

from .aliases import Array
from .columns import shared_columns
from .evaluate.folds import Folds
from .explain.explainer import Explainer
from .explained import ExplainedResult
from .judge import Judge
from .jury import Jury
from .moves.plan import Plan
from .moves.planning import Planner, Settings
from .moves.reference import Reference
from .parallel import dispatch
from .progress import Progress, portion
from .search.blocks import search_all


def fit_jury(
    folds: Folds,
    fit: Callable[[Array, Progress], Any],
    bind: Callable[[Any], Judge],
    progress: Progress | None,
    side_by_side: bool = False,
) -> Jury:
    """`fit` makes a model from some training rows, and `bind` gives it the rows to judge."""
    count = len(folds.training)
    if side_by_side:
        unheard = portion(None, 0, 1)
        models = dispatch(
            lambda rows, _: fit(rows, unheard), folds.training, count, progress, here=True
        )
        return Jury(list(map(bind, models)), folds.fold_of_row)
    judges = []
    for index, rows in enumerate(folds.training):
        share = portion(progress, index, count)
        share(0)
        judges.append(bind(fit(rows, share)))
    return Jury(judges, folds.fold_of_row)


def planner_for(juries: Sequence[Jury], reference: Reference, settings: Settings) -> Planner:
    """Models that are compared share one plan."""
    columns = shared_columns(judge.columns for jury in juries for judge in jury.judges)
    return Planner(columns, reference, settings)


def plan_or_warn(jury: Jury, reference: Reference, settings: Settings) -> Plan:
    """For callers in Python, who are told of misread data by warnings."""
    if settings.features is None:
        for caution in jury.first.cautions():
            warnings.warn(caution, stacklevel=3)
    return planner_for([jury], reference, settings).plan()


def run_plan(
    jury: Jury, plan: Plan, method: str = "auto", progress: Progress | None = None
) -> ExplainedResult:
    return ExplainedResult.of(Explainer(search_all(jury, plan, method, progress), jury))
