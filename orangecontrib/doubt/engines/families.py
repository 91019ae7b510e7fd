"""Finds the family that serves an estimator."""

from typing import Any

import numpy as np

from ..core.cutoffs import Cutoffs
from ..core.decision import Bands
from ..core.search.engine import Engine
from . import bayes, linear, neighbors, network, thresholds
from .composed import weighted_sum
from .recognition import is_exactly, is_patched
from .scorer import Scorer
from .svm import from_libsvm
from .trees import from_sklearn, from_xgboost


def scorer_for(estimator: Any, cutoffs: Cutoffs, large: bool) -> Scorer | None:
    """For a fitted estimator of exactly a known class. Only a `large` job may compile."""
    if not cutoffs:
        return _classifier_scorer(estimator, large)
    if engine := _regressor_engine(estimator, large):
        return Scorer(engine, Bands.at(cutoffs))
    return (
        None if is_patched(estimator) else from_sklearn.median_regressor(estimator, cutoffs, large)
    )


def _classifier_scorer(estimator: Any, large: bool) -> Scorer | None:
    if is_patched(estimator):
        return None
    if (threshold := thresholds.second_class_threshold(estimator)) is not None:
        inner = _classifier_scorer(estimator.estimator_, large)
        return inner and inner.with_threshold(threshold)
    for family in (linear, from_libsvm, network, bayes, from_sklearn, from_xgboost, neighbors):
        if scorer := family.classifier(estimator, large):
            return scorer
    return None


def _regressor_engine(estimator: Any, large: bool) -> Engine | None:
    """Its one score is the predicted number."""
    if is_patched(estimator):
        return None
    if is_exactly(estimator, "sklearn.ensemble", "VotingRegressor"):
        members = [_regressor_engine(member, large) for member in estimator.estimators_]
        weights = np.array(estimator._weights_not_none or [1] * len(members), float)
        served = [member for member in members if member]
        return weighted_sum(served, list(weights / weights.sum())) if all(members) else None
    for family in (linear, from_libsvm, network, from_sklearn, from_xgboost, neighbors):
        if engine := family.regressor(estimator, large):
            return engine
    return None
