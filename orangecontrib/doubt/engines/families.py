"""Finds the family that serves an estimator."""

from dataclasses import replace
from typing import Any

from ..core.cutoffs import Cutoffs
from ..core.decision import Bands
from . import bayes, linear, neighbors, network, thresholds
from .composed import weighted_mean
from .recognition import is_exactly, is_patched
from .scorer import Scorer
from .svm import from_libsvm
from .trees import from_sklearn, from_xgboost


def scorer_for(estimator: Any, cutoffs: Cutoffs, large: bool) -> Scorer | None:
    """For a fitted estimator of exactly a known class. Only a `large` job may compile."""
    if not cutoffs:
        return _classifier_scorer(estimator, large)
    if scorer := _regressor_scorer(estimator, large):
        return replace(scorer, decision=Bands.at(cutoffs))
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


def _regressor_scorer(estimator: Any, large: bool) -> Scorer | None:
    if is_patched(estimator):
        return None
    if is_exactly(estimator, "sklearn.ensemble", "VotingRegressor"):
        members = [_regressor_scorer(member, large) for member in estimator.estimators_]
        served = [member.engine for member in members if member]
        weights = estimator._weights_not_none
        return Scorer.of_number(weighted_mean(served, weights)) if all(members) else None
    for family in (linear, from_libsvm, network, from_sklearn, from_xgboost, neighbors):
        if scorer := family.regressor(estimator, large):
            return scorer
    return None
