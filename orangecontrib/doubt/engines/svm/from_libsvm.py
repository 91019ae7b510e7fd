"""Builds the engine for scikit-learn's SVC, NuSVC, SVR and NuSVR, which keep libsvm's layout.

`families.py` calls `classifier` and `regressor`. A score is `duals @ kernel(vectors, row) + bias`,
where the duals are the coefficients of the support vectors. A classifier has a score for each pair
of classes, and the pairs vote.

An engine is a fast stand-in that bounds a model's scores. To *decompose* a model is to split it
into an engine and the decision that turns scores into a class.
"""

import itertools
import math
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

#: With more classes there are so many pairs that an engine is no faster than the model.
MAX_CLASSES = 12


def _engine(svm: Any, duals: Array) -> Engine | None:
    """Return the engine for the SVM's kernel, or None for another kernel or too many vectors."""
    is_known = svm.kernel in ("linear", "poly", "rbf")
    if not is_known or not 0 < math.prod(svm.support_vectors_.shape) <= MAX_DENSE:
        return None
    vectors = dense(svm.support_vectors_)
    if svm.kernel == "linear":  # libsvm sums over the vectors, whose terms may cancel badly.
        return LinearEngine(duals @ vectors, svm.intercept_, np.abs(duals) @ np.abs(vectors))
    return (PolynomialEngine if svm.kernel == "poly" else RadialEngine)(svm, vectors, duals)


def _pair_duals(svm: Any) -> Array:
    """Return the (pairs of classes, vectors) coefficients, unpacked from libsvm's layout.

    libsvm sorts the vectors by class, and gives each a coefficient for every class but its own.
    """
    packed = dense(svm.dual_coef_)
    if len(svm.classes_) == 2:
        return packed
    edges = np.append(0, np.cumsum(svm.n_support_))
    pairs = list(itertools.combinations(range(len(svm.classes_)), 2))
    duals = np.zeros((len(pairs), packed.shape[1]))
    for row, (first, second) in zip(duals, pairs, strict=True):
        for label, opponent in ((first, second - 1), (second, first)):
            vectors = slice(edges[label], edges[label + 1])
            row[vectors] = packed[opponent, vectors]
    return duals


def _link(svm: Any) -> Link | None:
    """Return the link to a two-class SVM's probability, or None unless it rises with the score.

    libsvm fits its sigmoid for the first class, and the link is for the second.
    """
    slope, offset = svm._probA, svm._probB
    return Platt(-slope[0], offset=offset[0]) if len(slope) == 1 and slope[0] < 0 else None


def _one_vs_rest(n_classes: int, pairs: Bounds) -> Bounds:
    """Return bounds on scikit-learn's one-vs-rest decision function, given the pairs' scores.

    A class gets its number of votes, plus its summed scores squeezed to less than a third.
    """
    # Each is (2, classes, ...), with the lower bound first.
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
    """Decompose an SVC or NuSVC that decides by libsvm's votes, or return None."""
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
    margins = unchanged if by_pairs else partial(_one_vs_rest, n_classes)
    return DecomposedModel(engine, Votes(n_classes), margins=margins)


def regressor(estimator: Any) -> DecomposedModel | None:
    """Decompose an SVR or NuSVR, or return None."""
    if not is_exactly(estimator, "sklearn.svm", "SVR", "NuSVR"):
        return None
    return DecomposedModel.of_number(_engine(estimator, dense(estimator.dual_coef_)))
