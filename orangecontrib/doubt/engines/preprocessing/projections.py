"""scikit-learn's transformers that multiply the rows by a matrix."""

from typing import Any

import numpy as np

from ...core.model.matrices import dense
from ...core.util.arrays import Array
from ..common.recognition import is_exactly

_RANDOM = ("GaussianRandomProjection", "SparseRandomProjection")


def projection_weights(step: Any) -> Array | None:
    """(columns, components); None for any other step. What it subtracts does not matter."""
    if is_exactly(step, "sklearn.decomposition", "PCA", "IncrementalPCA") or is_exactly(
        step, "Orange.projection.pca", "ImprovedPCA"
    ):
        scale = np.sqrt(step.explained_variance_) if step.whiten else np.ones(1)
        return dense(step.components_).T / np.maximum(scale, np.finfo(scale.dtype).eps)
    if is_exactly(step, "sklearn.decomposition", "TruncatedSVD", "FastICA") or is_exactly(
        step, "sklearn.random_projection", *_RANDOM
    ):
        return dense(step.components_).T
    if is_exactly(step, "sklearn.discriminant_analysis", "LinearDiscriminantAnalysis"):
        return dense(step.scalings_)[:, : step._max_components]
    return None
