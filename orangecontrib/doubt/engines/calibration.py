"""Engines for calibrated probabilities: Platt's sigmoid, isotonic regression, temperature scaling.

Each wraps the engine of the model that was calibrated, for scikit-learn or for Orange. The curves
are monotone, so the ends of a score's interval bound its probability. A `slack` widens the result
for the model's rounding. With two classes, only the second's probability is given.

An engine is a fast stand-in that bounds a model's scores. `Bounds` have the scores on axis 0.
"""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from ..core.model.decision import Bounds
from ..core.model.engine import Engine
from ..core.util.arrays import Array
from .common.composed import through
from .common.links import Logistic, for_each_class, log_odds, normalised
from .common.recognition import is_exactly

#: scikit-learn adds this to a probability before it takes the logarithm.
_LOG_EPSILON = 1e-12


def calibrated(scores: Engine | None, calibrators: Sequence[Any], slack: float) -> Engine | None:
    """Return an engine for the calibrated probabilities, or None if a calibrator is unknown."""
    if scores is None or not calibrators or not all(map(_is_known, calibrators)):
        return None
    return through(scores, partial(_calibrated, calibrators, slack))


def _is_known(calibrator: Any) -> bool:
    """Return whether it is scikit-learn's sigmoid, or an isotonic curve that clips its input."""
    if is_exactly(calibrator, "sklearn.isotonic", "IsotonicRegression"):
        return calibrator.out_of_bounds == "clip"
    return is_exactly(calibrator, "sklearn.calibration", "_SigmoidCalibration")


def _curve(calibrator: Any, scores: Array) -> Array:
    """Return what a sigmoid or isotonic calibrator predicts, for scores of any shape."""
    if hasattr(calibrator, "a_"):
        return 1 / (1 + np.exp(float(calibrator.a_) * scores + float(calibrator.b_)))
    return np.interp(scores, calibrator.X_thresholds_, calibrator.y_thresholds_)


def _calibrated(calibrators: Sequence[Any], slack: float, scores: Bounds) -> Bounds:
    """Return bounds on the probabilities: each class's curve, divided by the sum of them all."""
    if len(calibrators) == 2:  # Orange calibrates both of two classes.
        scores = for_each_class(scores)
    ends = [np.array(list(map(_curve, calibrators, end))) for end in scores]
    # A curve may fall. It can also pass 1, as Orange fits it to the indices of the classes.
    lower, upper = np.minimum(*ends), np.maximum(*ends)
    weights = Bounds(np.fmax(lower - slack, 0), upper + slack * (1 + upper))
    if len(calibrators) == 1:
        return weights
    lower, upper = normalised(weights)
    return Bounds(lower[1:], upper[1:]) if len(calibrators) == 2 else Bounds(lower, upper)


def tempered(scores: Engine, beta: float, method: str, slack: float) -> Engine:
    """Return an engine for temperature scaling, at the inverse temperature `beta`.

    `method` names the estimator's method whose output `scores` bounds.
    """
    return through(scores, partial(_tempered, beta, method, slack))


def _tempered(beta: float, method: str, slack: float, scores: Bounds) -> Bounds:
    """Return bounds on the softmax of `beta` times the scores.

    If the scores are probabilities, their logarithms are taken first.
    """
    if method == "predict_proba":
        scores = log_odds(Bounds(*(np.log(end + _LOG_EPSILON) for end in for_each_class(scores))))
    elif len(scores.lower) == 1:  # The first class gets the score's negative, doubling the gap.
        beta *= 2
    return Logistic(beta, slack).between(scores)
