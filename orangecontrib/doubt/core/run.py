"""The three stages of an analysis: fit a model for each fold, plan the moves, and search them.

The Python functions, the scikit-learn estimator and the widgets all go through these. A plan says
which features move and how far. A reference is the data from which their scales are read.
"""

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
    """Fit a model on each fold's training rows, and return them with the fold of each row.

    `fit` makes a model from the indices of some rows, and `bind` wraps it in an adapter with the
    data to judge. `side_by_side` fits the folds on several threads, and reports only whole fits.
    """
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


def planner_for(models: Sequence[FoldModels], reference: Reference, settings: Settings) -> Planner:
    """Return one planner for all the models that are compared, so that they get the same moves."""
    columns = shared_columns(adapter.columns for folds in models for adapter in folds.adapters)
    return Planner(columns, reference, settings)


def plan_or_warn(models: FoldModels, reference: Reference, settings: Settings) -> Plan:
    """Return the plan for these models.

    If the default rule chooses the features, first warn of any data that seems to have been
    misread.
    """
    if settings.features is None:
        for caution in models.first.cautions():
            warnings.warn(caution, stacklevel=3)
    return planner_for([models], reference, settings).plan()


def run_plan(
    models: FoldModels, plan: Plan, method: str = "auto", progress: Progress | None = None
) -> ExplainedResult:
    """Search the plan's moves for flips, and return a result that can explain them.

    The `method` is "auto", or "general" to use no engine.
    """
    return ExplainedResult.of(Explainer(search_all(models, plan, method, progress), models))
