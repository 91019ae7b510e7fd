"""Recognises the transformers that multiply the rows by a matrix, such as PCA.

The adapters call this as they trace a model's preprocessing, to record each component as a
weighted sum of columns. `input_binder.py` then lets an engine follow a change through that sum.
"""

from typing import Any

import numpy as np

from ...core.model.matrices import dense
from ...core.util.arrays import Array
from ..common.recognition import is_exactly

_RANDOM = ("GaussianRandomProjection", "SparseRandomProjection")


def projection_weights(step: Any) -> Array | None:
    """Return the step's (columns, components) matrix, or None if it is no known projection.

    The mean that it subtracts is left out, as only changes of the components are needed.
    """
    is_orange_pca = is_exactly(step, "Orange.projection.pca", "ImprovedPCA")
    if is_orange_pca or is_exactly(step, "sklearn.decomposition", "PCA", "IncrementalPCA"):
        scale = np.sqrt(step.explained_variance_) if step.whiten else np.ones(1)
        return dense(step.components_).T / np.maximum(scale, np.finfo(scale.dtype).eps)
    is_random = is_exactly(step, "sklearn.random_projection", *_RANDOM)
    if is_random or is_exactly(step, "sklearn.decomposition", "TruncatedSVD", "FastICA"):
        return dense(step.components_).T
    if is_exactly(step, "sklearn.discriminant_analysis", "LinearDiscriminantAnalysis"):
        return dense(step.scalings_)[:, : step._max_components]
    return None
