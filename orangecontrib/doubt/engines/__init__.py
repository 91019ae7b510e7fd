"""Fast, exact engines, one file per model family."""

from typing import Any

from ..core.search.engine import Engine

#: What decides an estimator's answer. Replace one on the instance, and it gets no engine.
_PREDICTING = ("predict", "predict_proba", "decision_function")


def engine_for(estimator: Any, large: bool) -> Engine | None:
    """The engine for a fitted estimator of exactly a known class, if there is one."""
    from . import bayes, linear, neighbors, network, svm, thresholds
    from .trees import from_sklearn

    if is_patched(estimator):
        return None
    if (threshold := thresholds.second_class_threshold(estimator)) is not None:
        inner = engine_for(estimator.estimator_, large)
        return inner if inner and inner.set_threshold(threshold) else None
    for family in (linear, svm, network, bayes, from_sklearn, neighbors):
        if engine := family.build(estimator, large):
            return engine
    return None


def is_patched(model: Any, methods: tuple[str, ...] = _PREDICTING) -> bool:
    return any(name in getattr(model, "__dict__", ()) for name in methods)
