"""Turns the arguments of `analyze`, `recourse` and `validate` into what the core runs on.

`api.py` calls this for every model that is not Orange's. Each function returns the `FoldModels`,
which hold an adapter for each fitted model, and the `Reference`, which reads the rows that set
the scales of the nudges.
"""

import math
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone, is_classifier, is_regressor

from ...core.evaluate.copies import same_rows
from ...core.evaluate.parallel_fitting import fits_side_by_side
from ...core.evaluate.validation import Validation
from ...core.features.reference import Reference, judged_rows_as_reference
from ...core.model.cutoffs import Cutoffs, check_kind
from ...core.model.folds import FoldModels
from ...core.model.matrices import by_columns
from ...core.run import fit_fold_models
from ...core.util.arrays import Array
from ...core.util.errors import DoubtError
from ...core.util.progress import Progress
from ...core.util.words import listing
from .adapter import SklearnAdapter
from .data import as_data, as_pandas, is_frame, take_rows
from .dummies import groups_in
from .reference import reader_of


def models_of_fitted(
    model: Any, data: Any, reference: Any, cutoffs: Cutoffs
) -> tuple[FoldModels, Reference]:
    """Bind a fitted model to the rows to judge. Without a `reference`, those serve as one."""
    data = as_data(data)
    if reference is None:
        adapter = SklearnAdapter(model, data, cutoffs, groups_in(data, data))
        return FoldModels([adapter]), judged_rows_as_reference(adapter.sample)
    reference = by_columns(as_data(reference, "reference"))
    adapter = SklearnAdapter(model, data, cutoffs, groups_in(data, reference))
    return FoldModels([adapter]), reader_of(reference, adapter)


def models_of_learner(
    estimator: Any,
    data: Any,
    target: Any,
    validation: Validation,
    cutoffs: Cutoffs,
    progress: Progress,
) -> tuple[FoldModels, Reference]:
    """Fit a clone of the estimator for each fold of the validation. The data is the reference.

    Every `random_state` that is None becomes 0, so that the same call gives the same answer.
    """
    if not hasattr(estimator, "get_params") or not (
        is_classifier(estimator) or is_regressor(estimator)
    ):
        raise DoubtError("validate needs an Orange learner or a scikit-learn estimator.")
    check_kind(is_regressor(estimator), cutoffs)
    data, target, target_name = as_data(data), np.asarray(target), getattr(target, "name", None)
    if target.shape != data.shape[:1]:
        raise DoubtError("Give validate one label per row as the target.")
    codes, classes = pd.factorize(target, sort=True)
    classes = np.array(classes.tolist())  # Numbers that were stored as objects get their own type.
    parameters = estimator.get_params()
    seeds = {p: 0 for p in parameters if p.endswith("random_state") and parameters[p] is None}

    def fit(rows: Array, _: Progress) -> Any:
        """Return a seeded clone that is fitted on these rows."""
        model, labels = clone(estimator).set_params(**seeds), classes[codes[rows]]
        try:
            return model.fit(take_rows(data, rows), labels)
        except ValueError as error:  # XGBoost needs every class.
            if cutoffs or not len(absent := np.setdiff1d(classes, labels)):
                raise
            raise DoubtError(
                f"A fold has no training rows of class {listing(absent)}, and fitting failed: "
                f"{error}\nAdd rows of that class, or remove it."
            ) from error

    codes_or_nan = np.where(codes < 0, np.nan, codes)
    class_name = None if cutoffs else lambda code: str(classes[int(code)])
    copies = same_rows([as_pandas(data) if is_frame(data) else data], codes_or_nan)
    folds = validation.divide(codes_or_nan, copies, class_name)
    nested = [estimator, *(value for value in parameters.values() if hasattr(value, "fit"))]
    in_parallel = fits_side_by_side([(type(e), vars(e)) for e in nested], math.prod(data.shape))
    bind = partial(SklearnAdapter, data=data, cutoffs=cutoffs, groups=groups_in(data, data))
    models = fit_fold_models(folds, fit, bind, progress, in_parallel)
    models.scheme, models.target = str(validation), target.copy()
    for adapter in models.adapters:
        adapter.target_name = "" if target_name is None else str(target_name)
    return models, models.first.sample
