"""Calibration, which bends each class's score into a probability, and scales them to add up."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from ..core.model.decision import Bounds
from ..core.model.engine import Engine
from ..core.util.arrays import Array
from .common.composed import through
from .common.links import SLACK, Logistic, for_each_class, normalised
from .common.recognition import is_exactly

#: scikit-learn adds this before it takes a logarithm.
_LEAST_PROBABILITY = 1e-12


def _is_monotone(calibrator: Any) -> bool:
    if is_exactly(calibrator, "sklearn.isotonic", "IsotonicRegression"):
        return calibrator.out_of_bounds == "clip"
    return is_exactly(calibrator, "sklearn.calibration", "_SigmoidCalibration")


def _curve(calibrator: Any, scores: Array) -> Array:
    if hasattr(calibrator, "a_"):
        return 1 / (1 + np.exp(float(calibrator.a_) * scores + float(calibrator.b_)))
    return np.interp(scores, calibrator.X_thresholds_, calibrator.y_thresholds_)


def _calibrated(calibrators: Sequence[Any], slack: float, scores: Bounds) -> Bounds:
    if len(calibrators) == 2:  # Orange calibrates both of two classes
        scores = for_each_class(scores)
    one, other = (np.array(list(map(_curve, calibrators, end))) for end in scores)
    # They can pass 1: Orange fits its curve to the indices of the classes.
    least, most = np.minimum(one, other), np.maximum(one, other)
    weights = Bounds(np.fmax(least - slack, 0), most + slack * (1 + most))
    if len(calibrators) == 1:
        return weights
    lower, upper = normalised(weights)
    return Bounds(lower[1:], upper[1:]) if len(calibrators) == 2 else Bounds(lower, upper)


def calibrated(
    scores: Engine | None, calibrators: Sequence[Any], slack: float = SLACK
) -> Engine | None:
    """Its scores are probabilities; of two classes, the second's."""
    if scores is None or not calibrators or not all(map(_is_monotone, calibrators)):
        return None
    return through(scores, partial(_calibrated, calibrators, slack))


def tempered(scores: Engine, sharpness: float, method: str, slack: float) -> Engine:
    """The same for temperature scaling, of what the estimator's `method` gives."""
    return through(scores, partial(_tempered, sharpness, method == "predict_proba", slack))


def _tempered(sharpness: float, are_probabilities: bool, slack: float, scores: Bounds) -> Bounds:
    if are_probabilities:
        lower, upper = (np.log(end + _LEAST_PROBABILITY) for end in for_each_class(scores))
        scores = Bounds(lower, upper)
        if len(lower) == 2:
            scores = Bounds(lower[1:] - upper[:1], upper[1:] - lower[:1])
    elif len(scores.lower) == 1:  # the first class gets its negative
        sharpness *= 2
    return Logistic(sharpness, slack).between(scores)
