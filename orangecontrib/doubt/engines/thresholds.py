"""Reads scikit-learn's wrappers that move a binary classifier's decision threshold.

They need no engine of their own: `families.py` gives the inner model's engine another decision.
"""

from typing import Any

from .common.recognition import is_exactly


def is_wrapper(model: Any) -> bool:
    """Return whether the model is one of scikit-learn's threshold wrappers, and is fitted."""
    names = ("FixedThresholdClassifier", "TunedThresholdClassifierCV")
    return is_exactly(model, "sklearn.model_selection", *names) and hasattr(model, "estimator_")


def second_class_threshold(model: Any) -> float | None:
    """Return the probability of the second class from which a threshold wrapper predicts it.

    Return None for any other model, and for a threshold on the decision function.
    """
    if not is_wrapper(model) or not hasattr(model.estimator_, "predict_proba"):
        return None
    if model.response_method not in ("auto", "predict_proba"):
        return None
    if hasattr(model, "best_threshold_"):
        threshold, positive = model.best_threshold_, model._curve_scorer._get_pos_label()
    else:
        threshold, positive = 0.5 if model.threshold == "auto" else model.threshold, model.pos_label
    # Which class wins a tie does not matter, as engines leave ties to the model.
    return float(1 - threshold if positive == model.classes_[0] else threshold)
