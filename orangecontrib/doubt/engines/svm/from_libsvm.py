"""Reads scikit-learn's SVMs, which keep libsvm's layout."""

import itertools
import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from ...core.aliases import Array
from ...core.decision import SIGN, Votes
from ...core.matrices import dense
from ...core.search.engine import Engine
from ..limits import MAX_DENSE
from ..linear import LinearEngine
from ..recognition import is_exactly
from ..scorer import Scorer, logit
from .polynomial import PolynomialEngine
from .radial import RadialEngine

#: libsvm solves for its probabilities by iteration, to about this accuracy.
PLATT_SLACK = 0.01
#: More classes than this make more pairs than sharing the work can pay for.
MAX_CLASSES = 12


def _linear_engine(svm: Any, vectors: Array, duals: Array) -> Engine:
    # libsvm keeps the weights as a sum that may cancel badly.
    return LinearEngine(duals @ vectors, svm.intercept_, np.abs(duals) @ np.abs(vectors))


_KERNELS: dict[str, Callable[[Any, Array, Array], Engine]] = {
    "linear": _linear_engine,
    "poly": PolynomialEngine,
    "rbf": RadialEngine,
}


def _engine(svm: Any, duals: Array) -> Engine | None:
    if svm.kernel not in _KERNELS or not 0 < math.prod(svm.support_vectors_.shape) <= MAX_DENSE:
        return None
    return _KERNELS[svm.kernel](svm, dense(svm.support_vectors_), duals)


def _pair_duals(svm: Any) -> Array:
    """(scores, vectors): libsvm's packed coefficients, laid out by pair of classes."""
    packed = dense(svm.dual_coef_)
    if len(svm.classes_) == 2:
        return packed
    edges = np.append(0, np.cumsum(svm.n_support_))
    pairs = list(itertools.combinations(range(len(svm.classes_)), 2))
    duals = np.zeros((len(pairs), packed.shape[1]))
    for row, (first, second) in zip(duals, pairs, strict=True):
        for own, other in ((first, second - 1), (second, first)):
            row[edges[own] : edges[own + 1]] = packed[other, edges[own] : edges[own + 1]]
    return duals


def _platt_score(slope: Array, offset: Array, probability: float) -> float | None:
    """Invert Platt's sigmoid, which libsvm fits for the first class."""
    if len(slope) != 1 or not slope[0] < 0:
        return None
    return float((logit(probability) - offset[0]) / -slope[0])


def classifier(estimator: Any, large: bool) -> Scorer | None:
    if not is_exactly(estimator, "sklearn.svm", "SVC", "NuSVC"):
        return None
    n_classes = len(estimator.classes_)
    if (estimator.break_ties and n_classes > 2) or n_classes > MAX_CLASSES:
        return None
    if (engine := _engine(estimator, _pair_duals(estimator))) is None:
        return None
    score_at = partial(_platt_score, estimator._probA, estimator._probB)
    return Scorer(engine, SIGN if n_classes == 2 else Votes(n_classes), score_at, PLATT_SLACK)


def regressor(estimator: Any, large: bool) -> Engine | None:
    if not is_exactly(estimator, "sklearn.svm", "SVR", "NuSVR"):
        return None
    return _engine(estimator, dense(estimator.dual_coef_))
