"""Fits Orange's learners repeatably, and never on the rows that they will judge."""

import inspect
from contextvars import ContextVar
from typing import TypeVar

import numpy as np
from Orange.base import Learner, Model, SklLearner
from Orange.classification.calibration import ThresholdClassifier
from Orange.data import Table
from Orange.data.filter import HasClass
from Orange.modelling import Fitter
from Orange.preprocess import (
    AdaptiveNormalize,
    Continuize,
    Normalize,
    Preprocess,
    RemoveNaNColumns,
    SklImpute,
)

from ...core.evaluate.parallel_fitting import fits_side_by_side
from ...core.evaluate.validation import Folds, Validation, check_classes
from ...core.util.arrays import Array
from ...core.util.errors import DoubtError
from ...core.util.progress import Progress
from ...core.util.words import listing
from .checks import check_data, check_same_classes, classes_in
from .copies import same_rows_of
from .targets import classes_of, labelled

T = TypeVar("T")
SEED = 0
#: The learners' own preprocessing.
_PLAIN_STEPS = {HasClass, Continuize, RemoveNaNColumns, SklImpute, Normalize, AdaptiveNormalize}
#: Lets our slow preprocessor hear of a cancel; Orange passes preprocessors no callback.
CANCEL: ContextVar[Progress | None] = ContextVar("cancel", default=None)


def shallow_copy(thing: T) -> T:
    """Not by `copy.copy`, which Orange's Curve Fit refuses if it holds a function."""
    other = object.__new__(type(thing))
    vars(other).update(vars(thing))
    return other


def seeded(learner: Learner, regression: bool = False) -> Learner:
    """A copy of the learner whose randomness is fixed, unless the user fixed it."""
    name = learner.name
    if isinstance(learner, Fitter) and type(learner).__call__ is Learner.__call__:
        learner = learner.get_learner(Fitter.REGRESSION if regression else Fitter.CLASSIFICATION)
    learner = shallow_copy(learner)
    learner.name = name
    if isinstance(learner, SklLearner):
        params = dict(learner.params)
        accepted = {*params, *inspect.signature(learner.__wraps__.__init__).parameters}
        if "random_state" in accepted and params.get("random_state") is None:
            params["random_state"] = SEED
        learner.params = params
    for part, value in list(vars(learner).items()):
        if part in ("base_learner", "aggregate") and isinstance(value, Learner):
            setattr(learner, part, seeded(value, regression))
        elif part == "learners":
            learner.learners = [seeded(member, regression) for member in value]
    return learner


def fit_on(
    learner: Learner,
    data: Table,
    rows: Array,
    progress: Progress | None = None,
    preprocessor: Preprocess | None = None,
) -> Model:
    token = CANCEL.set(progress)
    try:
        learner = seeded(learner, data.domain.has_continuous_class)
        return learner(data[rows] if preprocessor is None else preprocessor(data[rows]))
    except ValueError as error:  # XGBoost needs every class
        absent = set(classes_of(data.domain, ())) - set(classes_in(data[rows]))
        if isinstance(error, DoubtError) or "classes" not in str(error) or not absent:
            raise
        raise DoubtError(
            f"Its training rows have no class {listing(sorted(absent))}, "
            "which it cannot do without. "
            "Remove that class with Select Rows, or merge it with another in Edit Domain."
        ) from error
    finally:
        CANCEL.reset(token)


def check_training(data: Table) -> None:
    check_data(data)
    if data.domain.class_var is None:
        raise DoubtError("Training needs a target variable. Choose one in File or Select Columns.")
    check_classes(len(np.unique(data.Y[labelled(data)])))


def divide(data: Table, test_data: Table | None, validation: Validation) -> Folds:
    """Which rows of `data` train each model, and which judges each test row.

    A copy of a row never trains its judge.
    """
    check_training(data)
    target, same = data.domain.class_var, same_rows_of(data, test_data)
    values = data.get_column(target)
    if test_data is None:
        return validation.divide(values, same, target.str_val if target.is_discrete else None)
    if target in test_data.domain.class_vars:
        check_same_classes(classes_in(data), test_data)
    return validation.divide_with_test(values, same, target.is_discrete)


def with_threshold(model: Model, target: str, threshold: float) -> Model:
    """The model that answers `target` from this probability of it on."""
    values = classes_of(model.domain, ())
    if len(values) != 2 or target not in values:
        raise DoubtError(f"A threshold needs two classes, one of them '{target}'.")
    if not 0 < threshold < 1:
        raise DoubtError(f"The threshold is a probability between 0 and 1, not {threshold!r}.")
    # Orange's wrapper speaks of the second class, and gives it the draw.
    cut = threshold if target == values[1] else 1 - threshold + 1e-12
    return ThresholdClassifier(model, cut)


def is_shareable(learner: Learner, data: Table, preprocessor: Preprocess | None = None) -> bool:
    """Whether its folds may be fitted side by side."""
    own = seeded(learner, data.domain.has_continuous_class)
    if preprocessor is not None or not isinstance(own, SklLearner):
        return False
    is_oranges = type(own).__module__.startswith("Orange.")
    is_plain = {type(each) for each in own.active_preprocessors} <= _PLAIN_STEPS
    return is_oranges and is_plain and fits_side_by_side([(own.__wraps__, own.params)], data.X.size)
