"""Reads scikit-learn's SVMs, which keep libsvm's layout."""

import itertools
import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from ...core.model.decision import SIGN, Bounds, Votes
from ...core.model.engine import Engine
from ...core.model.matrices import dense
from ...core.util.arrays import Array
from ..additive.linear import LinearEngine
from ..common.decomposed_model import DecomposedModel, unchanged
from ..common.limits import MAX_DENSE, ROUNDING
from ..common.links import Link
from ..common.recognition import is_exactly
from .platt import Platt
from .polynomial import PolynomialEngine
from .radial import RadialEngine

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


def _link(svm: Any) -> Link | None:
    """libsvm fits its sigmoid for the first class."""
    slope, offset = svm._probA, svm._probB
    return Platt(-slope[0], offset=offset[0]) if len(slope) == 1 and slope[0] < 0 else None


def _against_the_rest(n_classes: int, pairs: Bounds) -> Bounds:
    """scikit-learn's decision function: each class's votes, and a little for their strength."""
    votes, strength = np.zeros((2, 2, n_classes, *pairs.lower.shape[1:]))
    for pair, (first, second) in enumerate(itertools.combinations(range(n_classes), 2)):
        ends = np.array([pairs.lower[pair], pairs.upper[pair]])
        votes[:, first] += ends >= 0
        votes[:, second] += ends[::-1] < 0
        strength[:, first] += ends
        strength[:, second] -= ends[::-1]
    lower, upper = votes + strength / (3 * (np.abs(strength) + 1))
    return Bounds(lower - ROUNDING, upper + ROUNDING)


def classifier(estimator: Any) -> DecomposedModel | None:
    if not is_exactly(estimator, "sklearn.svm", "SVC", "NuSVC"):
        return None
    n_classes = len(estimator.classes_)
    if (estimator.break_ties and n_classes > 2) or n_classes > MAX_CLASSES:
        return None
    if (engine := _engine(estimator, _pair_duals(estimator))) is None:
        return None
    if n_classes == 2:
        return DecomposedModel(engine, SIGN, _link(estimator), unchanged)
    by_pairs = estimator.decision_function_shape == "ovo"
    margins = unchanged if by_pairs else partial(_against_the_rest, n_classes)
    return DecomposedModel(engine, Votes(n_classes), margins=margins)


def regressor(estimator: Any) -> DecomposedModel | None:
    if not is_exactly(estimator, "sklearn.svm", "SVR", "NuSVR"):
        return None
    return DecomposedModel.of_number(_engine(estimator, dense(estimator.dual_coef_)))
