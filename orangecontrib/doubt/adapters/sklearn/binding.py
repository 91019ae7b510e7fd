"""Checks that a model is fitted and suits the data, when a `SklearnAdapter` is made for both."""

from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, is_classifier, is_regressor
from sklearn.exceptions import NotFittedError
from sklearn.utils.validation import check_is_fitted

from ...core.model.cutoffs import Cutoffs, check_kind
from ...core.util.arrays import Name
from ...core.util.errors import DoubtError
from ...core.util.words import listing
from .data import is_frame, names_of, take_rows
from .declared import fitted_names
from .trace import SklearnTrace
from .wrappers import first_step, is_from_library


def predictor_of(model: Any, cutoffs: Cutoffs) -> Any:
    """Return the model's `predict` method, or the model itself if it is a function.

    It refuses an unfitted estimator, a regressor without cutoffs, and a classifier with them.
    """
    if isinstance(model, BaseEstimator):
        if (regressor := is_regressor(model)) or is_classifier(model):
            check_kind(regressor, cutoffs)
        if hasattr(model, "fit") and is_from_library(model):
            try:
                check_is_fitted(model)
            except NotFittedError as error:
                raise DoubtError("The model is not fitted. Call its fit method first.") from error
    predict = getattr(model, "predict", model)
    if isinstance(model, type) or not callable(predict):
        raise DoubtError(
            "The model must be a fitted classifier, or a function that returns labels."
        )
    return predict


def input_names(model: Any, data: Any) -> list[Name]:
    """Return the names of the columns to give to the model, in order.

    They are all the data's columns, unless the model refuses those. Then they are the ones that it
    was fitted on, of which the data may lack only those that the model never reads.
    """
    names, first = names_of(data), first_step(model)
    fitted = fitted_names(first) if is_frame(data) else None
    if fitted is None:
        # A CatBoost model that was loaded from a file says that it has 0 columns.
        expected = getattr(first, "n_features_in_", 0) or len(names)
        if expected != len(names):
            raise DoubtError(
                f"The model was fitted on {expected} columns, but the data has {len(names)}."
            )
        return names
    if fitted in (names, list(map(str, names))) or _accepts(model, data):
        return names
    needed = SklearnTrace(model, fitted, by_name=True).read
    if lacking := [name for name in fitted if name in needed and name not in names]:
        raise DoubtError(
            f"The model needs {listing(lacking)}, which the data lacks. Add or rename the column."
        )
    return [name for name in fitted if name in names]


def _accepts(model: Any, data: Any) -> bool:
    """Return whether the model can predict the data's first row as it is."""
    try:
        model.predict(take_rows(data, np.arange(1)))
    except Exception:  # Each library refuses in its own way.
        return False
    return True
