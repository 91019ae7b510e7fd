"""Fits Orange's learners repeatably, and never on the rows that they will judge.

`FoldFitter` fits a learner on each fold of some `DataInputs`. Both `validate` (through entry.py)
and the Sensitivity Doubt widget fit in this way, so they give the same models.
"""

import inspect
import threading
import time
from collections.abc import Callable
from contextvars import ContextVar
from dataclasses import dataclass
from functools import cached_property
from typing import TypeVar

import numpy as np
from Orange import preprocess
from Orange.base import Learner, Model, SklLearner
from Orange.classification.calibration import ThresholdClassifier
from Orange.data import Table
from Orange.data.filter import HasClass
from Orange.modelling import Fitter

from ...core.evaluate.parallel_fitting import fits_side_by_side
from ...core.evaluate.validation import Folds, Validation, check_classes
from ...core.model.adapter import ModelAdapter
from ...core.model.folds import FoldModels
from ...core.run import fit_fold_models
from ...core.util.arrays import Array
from ...core.util.errors import DoubtError
from ...core.util.progress import Progress
from ...core.util.words import listing
from .checks import check_data, check_same_classes, classes_in
from .copies import same_rows_of
from .targets import classes_of, labelled

T = TypeVar("T")
SEED = 0
#: The preprocessors that Orange's learners use by default. They are safe to run on several threads.
_DEFAULT_STEPS = {
    HasClass, preprocess.Continuize, preprocess.RemoveNaNColumns, preprocess.SklImpute,
    preprocess.Normalize, preprocess.AdaptiveNormalize,
}  # fmt: skip
#: The progress callback of the running fit. Orange passes none to preprocessors, so the slow
#: `RandElimination` reads it from here in order to notice a cancel.
FIT_PROGRESS: ContextVar[Progress | None] = ContextVar("fit_progress", default=None)


@dataclass(frozen=True, eq=False)
class DataInputs:
    """The rows to train on and to judge, and the validation scheme that keeps them apart."""

    data: Table | None
    test_data: Table | None
    validation: Validation
    #: It is fitted on each fold's training rows, before the learner's own preprocessing.
    preprocessor: preprocess.Preprocess | None = None

    def is_same(self, other: "DataInputs") -> bool:
        """Tell whether both hold the very same tables and preprocessor, and equal schemes."""
        names = ("data", "test_data", "preprocessor")
        same = all(getattr(self, name) is getattr(other, name) for name in names)
        return same and self.validation == other.validation

    @property
    def judged(self) -> Table:
        """The rows to analyse: the test data if there is any, else the data."""
        return self.data if self.test_data is None else self.test_data

    @cached_property
    def folds(self) -> Folds:
        """The training rows of each fold, and the fold of each judged row."""
        if self.data is None:
            raise DoubtError("A learner needs training rows. Connect them to Data.")
        return divide(self.data, self.test_data, self.validation)


class FoldFitter:
    """Fits one learner on rows of `inputs.data`, and keeps each model so that it is fitted once."""

    def __init__(self, learner: Learner, inputs: DataInputs) -> None:
        self._learner, self._inputs = learner, inputs
        self._data: Table = inputs.data
        #: These three dictionaries are keyed by the bytes of the training rows' indices.
        self._models: dict[bytes, Model] = {}
        self._seconds: dict[bytes, float] = {}
        self._locks: dict[bytes, threading.Lock] = {}

    def fold_models(self, bind: Callable[[Model], ModelAdapter], progress: Progress) -> FoldModels:
        """Return a model for each fold. `bind` joins a fitted model to the rows to judge."""
        inputs = self._inputs
        models = fit_fold_models(inputs.folds, self.fit, bind, progress, self._may_use_threads())
        models.scheme = str(inputs.validation) if inputs.test_data is None else "separate test data"
        return models

    def fold_seconds(self) -> float:
        """Return how long the fits of `fold_models` took in all."""
        return sum(self._seconds[rows.tobytes()] for rows in self._inputs.folds.training)

    def fit(self, rows: Array, progress: Progress) -> Model:
        """Return the model of the training rows at these indices, fitting it if need be."""
        key = rows.tobytes()
        # A cancelled job may still be fitting these rows. The next job waits for that fit.
        with self._locks.setdefault(key, threading.Lock()):
            if key not in self._models:
                began = time.perf_counter()
                self._models[key] = self._fit_anew(self._data[rows], progress)
                self._seconds[key] = time.perf_counter() - began
            return self._models[key]

    def _fit_anew(self, training: Table, progress: Progress) -> Model:
        """Preprocess the rows and fit a seeded copy of the learner on them."""
        token, preprocessor = FIT_PROGRESS.set(progress), self._inputs.preprocessor
        try:
            learner = seeded(self._learner, training.domain.has_continuous_class)
            return learner(training if preprocessor is None else preprocessor(training))
        except ValueError as error:  # XGBoost refuses training rows that lack a class.
            absent = set(classes_of(training.domain, ())) - set(classes_in(training))
            if isinstance(error, DoubtError) or "classes" not in str(error) or not absent:
                raise
            raise DoubtError(
                f"Its training rows have no class {listing(sorted(absent))}, "
                "which it cannot do without. "
                "Remove that class with Select Rows, or merge it with another in Edit Domain."
            ) from error
        finally:
            FIT_PROGRESS.reset(token)

    def _may_use_threads(self) -> bool:
        """Tell whether fitting the folds on several threads is quicker, and gives the same models.

        That is known only of Orange's wrappers of scikit-learn, with their default preprocessing.
        """
        learner = seeded(self._learner, self._data.domain.has_continuous_class)
        return (
            self._inputs.preprocessor is None
            and isinstance(learner, SklLearner)
            and type(learner).__module__.startswith("Orange.")
            and set(map(type, learner.active_preprocessors)) <= _DEFAULT_STEPS
            and fits_side_by_side([(learner.__wraps__, learner.params)], self._data.X.size)
        )


def divide(data: Table, test_data: Table | None, validation: Validation) -> Folds:
    """Return which rows of `data` train each fold's model, and which fold judges each row.

    The judged rows are those of `test_data` or, without it, those of `data`. No model is trained
    on a row that it judges, or on a copy of one (a row with the same id or values).
    """
    check_training(data)
    # The ids cover the rows of `data` and then those of `test_data`; copies share one.
    target, copy_ids = data.domain.class_var, same_rows_of(data, test_data)
    values = data.get_column(target)
    if test_data is None:
        return validation.divide(values, copy_ids, target.str_val if target.is_discrete else None)
    if target in test_data.domain.class_vars:
        check_same_classes(classes_in(data), test_data)
    return validation.divide_with_test(values, copy_ids, target.is_discrete)


def check_training(data: Table) -> None:
    """Raise DoubtError unless the data has rows, and one target with at least two values."""
    check_data(data)
    if data.domain.class_var is None:
        raise DoubtError("Training needs a target variable. Choose one in File or Select Columns.")
    check_classes(len(np.unique(data.Y[labelled(data)])))


def seeded(learner: Learner, regression: bool = False) -> Learner:
    """Return a copy of the learner with a fixed `random_state`, unless the user has set one.

    Learners inside it are seeded too. A Fitter, which is what Orange's widgets send, is replaced
    by its classifier or, for `regression`, by its regressor.
    """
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
    for attribute, value in list(vars(learner).items()):
        if attribute in ("base_learner", "aggregate") and isinstance(value, Learner):
            setattr(learner, attribute, seeded(value, regression))
        elif attribute == "learners":
            learner.learners = [seeded(member, regression) for member in value]
    return learner


def shallow_copy(original: T) -> T:
    """Return a new object that shares the original's attributes.

    `copy.copy` would use the pickling hooks, which Orange's Curve Fit learner makes raise an error
    if its formula is a Python function.
    """
    copy = object.__new__(type(original))
    vars(copy).update(vars(original))
    return copy


def with_threshold(model: Model, target: str, threshold: float) -> Model:
    """Wrap a two-class model so that it predicts the class `target` from this probability on."""
    classes = classes_of(model.domain, ())
    if len(classes) != 2 or target not in classes:
        raise DoubtError(f"A threshold needs two classes, one of them '{target}'.")
    if not 0 < threshold < 1:
        raise DoubtError(f"The threshold is a probability between 0 and 1, not {threshold!r}.")
    # Orange's threshold is for the second class, which wins a tie. The 1e-12 lets the first win it.
    return ThresholdClassifier(model, threshold if target == classes[1] else 1 - threshold + 1e-12)
