"""Doubt in scikit-learn's own terms: a meta-estimator, and validation."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin, MetaEstimatorMixin, clone, is_classifier
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from ..core.aliases import Array
from ..core.errors import DoubtError
from ..core.evaluate.folds import Folds, Validation
from ..core.moves.planning import Features, make_plan
from ..core.result import STABLE, VERDICTS, Result
from ..core.saving import PUBLIC_MODULE
from .data import as_data, take_rows
from .judge import ScikitJudge


def _inner_has(method: str) -> Callable[[Any], bool]:
    return lambda self: hasattr(getattr(self, "estimator_", self.estimator), method)


class DoubtClassifier(MetaEstimatorMixin, ClassifierMixin, BaseEstimator):
    """A classifier that can also say "doubt". `predict` stays the inner classifier's.

    The other parameters are those of `analyze`. Fitting freezes the nudges, as read
    from the training data, in `plan_`.
    """

    __module__ = PUBLIC_MODULE

    def __init__(
        self,
        estimator: Any,
        features: Features = None,
        limit: float = 5,
        step: float = 1,
        joint: bool = False,
    ) -> None:
        self.estimator = estimator
        self.features = features
        self.limit = limit
        self.step = step
        self.joint = joint

    def fit(self, X: Any, y: Any, **params: Any) -> "DoubtClassifier":
        self.estimator_ = clone(self.estimator).fit(X, y, **params)
        self.classes_ = self.estimator_.classes_
        for name in ("n_features_in_", "feature_names_in_"):
            self.__dict__.pop(name, None)
            if hasattr(self.estimator_, name):
                setattr(self, name, getattr(self.estimator_, name))
        judge = ScikitJudge(self.estimator_, as_data(X))
        settings = (self.limit, self.step, self.joint)
        self.plan_ = make_plan(judge.columns, judge.values, self.features, *settings)
        return self

    def predict(self, X: Any) -> Array:
        check_is_fitted(self)
        return self.estimator_.predict(X)

    @available_if(_inner_has("predict_proba"))
    def predict_proba(self, X: Any) -> Array:
        check_is_fitted(self)
        return self.estimator_.predict_proba(X)

    @available_if(_inner_has("decision_function"))
    def decision_function(self, X: Any) -> Array:
        check_is_fitted(self)
        return self.estimator_.decision_function(X)

    def analyze(self, X: Any) -> Result:
        check_is_fitted(self)
        return Result.compute((ScikitJudge(self.estimator_, as_data(X)),), self.plan_)

    def predict_or_doubt(self, X: Any) -> Array:
        """Each row's class if it is stable; else "doubt" or "untested"."""
        result = self.analyze(X)
        verdicts = np.array(VERDICTS, object)[result.verdict]
        return np.where(result.verdict == STABLE, result.prediction.astype(object), verdicts)

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import get_tags

        tags, inner = super().__sklearn_tags__(), get_tags(self.estimator)
        tags.input_tags, tags.classifier_tags = inner.input_tags, inner.classifier_tags
        return tags


def fitter(
    estimator: Any, data: Any, target: Any, validation: Validation
) -> tuple[Callable[[Array], Any], Folds]:
    """A function that fits a seeded clone on some rows, and the folds to call it with."""
    if not isinstance(estimator, BaseEstimator) or not is_classifier(estimator):
        raise DoubtError("validate needs an Orange learner or a scikit-learn classifier.")
    data, target = as_data(data), np.asarray(target)
    if target.shape != data.shape[:1]:
        raise DoubtError("Give validate one label per row as the target.")
    labelled = ~pd.isna(target)
    codes, classes = pd.factorize(target, sort=True)
    classes = np.array(classes.tolist())
    seeds = {
        name: 0
        for name, value in estimator.get_params().items()
        if name.endswith("random_state") and value is None
    }

    def fit(rows: Array) -> Any:
        return clone(estimator).set_params(**seeds).fit(take_rows(data, rows), classes[codes[rows]])

    return fit, validation.divide(codes, labelled, lambda code: str(classes[code]))
