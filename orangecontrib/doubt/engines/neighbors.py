"""k nearest neighbours by Euclidean distance: measure once, then follow a few candidates."""

import math
from typing import Any

import numpy as np

from ..core.aliases import Array
from ..core.matrices import dense
from ..core.search.engine import Grid, Sweep
from .common import MAX_DENSE, ScoreEngine, compiled_sweep, is_exactly, may_compile


class NeighborsEngine(ScoreEngine):
    name = "k-NN"

    def __init__(self, model: Any) -> None:
        self.points = dense(model._fit_X)
        self.norms = np.einsum("ij,ij->i", self.points, self.points)
        self.targets = np.array(model._y, dtype=np.int64)
        self.n_classes, self.k = len(model.classes_), int(model.n_neighbors)
        self.weighted = model.weights == "distance"
        self.work = len(self.points)

    def score_at(self, probability: float) -> float | None:
        return probability if self.n_classes == 2 else None

    def sweep(self, matrix: Array, columns: Array, grid: Grid) -> Sweep:
        from .compiled.neighbors import sweep_neighbors

        start = np.ascontiguousarray(matrix.T[columns])
        shifts = grid.whole() - start[:, None, None]
        own = np.einsum("ij,ij->i", matrix, matrix)
        reach = np.abs(shifts[:, :, -1]).max(axis=1)
        order = np.ascontiguousarray(np.argsort(-reach.T))
        size = (np.sqrt(own) + reach.max(axis=0)) ** 2 + self.norms.max()
        error = size * (4 * (matrix.shape[1] + 8) * np.finfo(float).eps) + 1e-290

        # Each class's votes are multiplied by (least, most) and compared.
        scale = np.ones((2, self.n_classes))
        if self.band != ScoreEngine.band:
            low, high = np.clip(self.band, 0, 1)
            scale[:] = (low, 1 - high), (high + 1e-12, 1 - low + 1e-12)
        elif self.weighted:
            scale[1] += 1e-9
        else:
            scale -= 1e-9 * np.arange(self.n_classes)  # a draw goes to the first class
        distances = ((-2 * matrix) @ self.points.T, own, self.norms, error, reach, order)
        points = np.ascontiguousarray(self.points.T[columns])
        voting = (self.targets, self.k, self.weighted, scale)
        arguments = (*distances, points, *voting, start, shifts)
        return compiled_sweep(sweep_neighbors, shifts.shape, *arguments)


def build(estimator: Any, large: bool) -> NeighborsEngine | None:
    if (
        may_compile("neighbors", large)
        and is_exactly(estimator, "sklearn.neighbors", "KNeighborsClassifier")
        and estimator.effective_metric_ in ("euclidean", "l2")
        and not estimator.metric_params
        and estimator.weights in ("uniform", "distance", None)
        and not estimator.outputs_2d_
        and estimator.n_neighbors <= estimator.n_samples_fit_
        and estimator._fit_X.dtype != np.float32
        and math.prod(estimator._fit_X.shape) <= MAX_DENSE
    ):
        return NeighborsEngine(estimator)
    return None
