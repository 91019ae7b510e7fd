"""The run behind every interface: fit a jury, plan the moves, search them."""

import warnings
from collections.abc import Callable, Sequence
from typing import Any

from .evaluate.validation import Folds
from .explain.explained_result import ExplainedResult
from .explain.explainer import Explainer
from .features.plan import Plan
from .features.planner import Planner, Settings
from .features.reference import Reference
from .model.adapter import ModelAdapter
from .model.columns import shared_columns
from .model.folds import FoldModels
from .search.blocks import search_all
from .util.arrays import Array
from .util.parallel import dispatch
from .util.progress import Progress, portion


def fit_fold_models(
    folds: Folds,
    fit: Callable[[Array, Progress], Any],
    bind: Callable[[Any], ModelAdapter],
    progress: Progress | None,
    side_by_side: bool = False,
) -> FoldModels:
    """`fit` makes a model from some training rows, and `bind` gives it the rows to judge."""
    count = len(folds.training)
    if side_by_side:
        models = dispatch(
            lambda rows, _: fit(rows, lambda done: None), folds.training, count, progress, here=True
        )
        return FoldModels(list(map(bind, models)), folds.fold_of_row)
    adapters = []
    for index, rows in enumerate(folds.training):
        share = portion(progress, index, count)
        share(0)
        adapters.append(bind(fit(rows, share)))
    return FoldModels(adapters, folds.fold_of_row)


def planner_for(juries: Sequence[FoldModels], reference: Reference, settings: Settings) -> Planner:
    """Models that are compared share one plan."""
    columns = shared_columns(adapter.columns for models in juries for adapter in models.adapters)
    return Planner(columns, reference, settings)


def plan_or_warn(models: FoldModels, reference: Reference, settings: Settings) -> Plan:
    """For callers in Python, who are told of misread data by warnings."""
    if settings.features is None:
        for caution in models.first.cautions():
            warnings.warn(caution, stacklevel=3)
    return planner_for([models], reference, settings).plan()


def run_plan(
    models: FoldModels, plan: Plan, method: str = "auto", progress: Progress | None = None
) -> ExplainedResult:
    return ExplainedResult.of(Explainer(search_all(models, plan, method, progress), models))
