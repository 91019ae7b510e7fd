"""Finds the family that serves an estimator."""

from typing import Any

from . import bayes, linear, neighbors, network, svm, thresholds
from .recognition import is_patched
from .scorer import Scorer
from .trees import from_sklearn, from_xgboost


def classifier_scorer(estimator: Any, large: bool) -> Scorer | None:
    """For a fitted classifier of exactly a known class. Only a `large` job may compile."""
    if is_patched(estimator):
        return None
    if (threshold := thresholds.second_class_threshold(estimator)) is not None:
        inner = classifier_scorer(estimator.estimator_, large)
        return inner and inner.with_threshold(threshold)
    for family in (linear, svm, network, bayes, from_sklearn, from_xgboost, neighbors):
        if scorer := family.classifier(estimator, large):
            return scorer
    return None
