"""scikit-learn's threshold wrappers."""

from typing import Any

from .common.recognition import is_exactly


def is_wrapper(model: Any) -> bool:
    names = ("FixedThresholdClassifier", "TunedThresholdClassifierCV")
    return is_exactly(model, "sklearn.model_selection", *names) and hasattr(model, "estimator_")


def second_class_threshold(model: Any) -> float | None:
    """The probability from which a wrapper answers its second class, if it goes by one."""
    if not is_wrapper(model) or not hasattr(model.estimator_, "predict_proba"):
        return None
    if model.response_method not in ("auto", "predict_proba"):
        return None
    if hasattr(model, "best_threshold_"):
        threshold, positive = model.best_threshold_, model._curve_scorer._get_pos_label()
    else:
        threshold, positive = 0.5 if model.threshold == "auto" else model.threshold, model.pos_label
    # Who gets a draw does not matter, as engines leave draws to the model.
    return float(1 - threshold if positive == model.classes_[0] else threshold)
