"""k nearest neighbours: measure once, then follow a few candidates."""

import copy
import math
from typing import Any

import numpy as np
from scipy.spatial.distance import cdist

from ..core.model.decision import Bands, Highest
from ..core.model.engine import Engine, Sweep
from ..core.model.grid import Grid
from ..core.model.matrices import dense
from ..core.util.arrays import Array
from .common.composed import weighted_sum
from .common.decomposed_model import DecomposedModel
from .common.limits import MAX_DENSE
from .common.links import SLACK, Shares
from .common.recognition import is_exactly, may_compile
from .common.tabulated import StepTable, TabulatedSweep

#: Far less than any two shares of a vote by equal weights can differ by.
_DRAW = 1e-9
#: SciPy's names for the metrics. The compiled loops know them by their place in `_KINDS`.
_KINDS = ("euclidean", "cityblock", "chebyshev")
_METRICS = {
    "l2": "euclidean",
    "mahalanobis": "euclidean",
    "l1": "cityblock",
    "manhattan": "cityblock",
}
#: A covariance nearer to singular than this gives distances that are mostly rounding.
MAX_CONDITION = 1e8


class NeighborsEngine(Engine):
    """Its scores are the classes' shares of the vote; of two classes, the second's alone."""

    name = "k-NN"

    def __init__(
        self, model: Any, labels: Array, n_classes: int, parts: Array | None = None
    ) -> None:
        """With `parts`, each point gives only that part of its vote to its class."""
        self.metric = _METRICS.get(model.effective_metric_, model.effective_metric_)
        #: Rows are multiplied by this first, if it is set.
        self.front = _whitening(model)
        self.points = np.array(dense(model._fit_X), order="C")
        #: By how much the model's own rounding may exceed that of a plain distance.
        self.roughness = 1.0
        if self.front is not None:
            self.roughness = float(np.linalg.cond(self.front)) ** 2 * len(self.front)
            self.points = self.points @ self.front
        self.norms = np.einsum("ij,ij->i", self.points, self.points)
        self.labels, self.n_classes = labels.astype(np.int64), n_classes
        self.k, self.weighted = int(model.n_neighbors), model.weights == "distance"
        self.is_whole = parts is None
        self.parts = np.ones(len(labels)) if parts is None else parts
        self.error = 0.0 if self.is_whole and not self.weighted else _DRAW
        self.work = len(self.points)

    def behind(self, weights: Array) -> Engine | None:
        if self.metric != "euclidean":
            return None
        folded = copy.copy(self)
        folded.front = weights if self.front is None else weights @ self.front
        return folded

    def _geometry(self, matrix: Array, columns: Array, shifts: Array) -> Any:
        """Scales the shifts, in place, to the distance that they take a row."""
        from .compiled.neighbors import Geometry

        extent, width = np.abs(matrix), max(matrix.shape[1], self.points.shape[1])
        if self.front is None:
            row_values, point_values = matrix.T[columns], self.points.T[columns]
        else:  # a column's move then leads along its row of the map
            lengths = np.linalg.norm(self.front[columns], axis=1, keepdims=True)
            ways, shifts[:] = (
                np.nan_to_num(self.front[columns] / lengths),
                shifts * lengths[..., None, None],
            )
            matrix, extent = matrix @ self.front, extent @ np.abs(self.front)
            row_values, point_values = ways @ matrix.T, ways @ self.points.T
        reach = np.abs(shifts[:, :, -1]).max(axis=1)
        if self.metric == "euclidean":
            products, norms = (-2 * matrix) @ self.points.T, np.einsum("ij,ij->i", matrix, matrix)
            point_norms, size = (
                self.norms,
                (np.linalg.norm(extent, axis=1) + reach.max(axis=0)) ** 2 + self.norms.max(),
            )
        else:
            products = cdist(matrix, self.points, self.metric)
            size = (extent.sum(axis=1) + reach.max(axis=0) + products.max(axis=1)) ** 2
            norms, point_norms = np.zeros(len(matrix)), np.zeros(len(self.points))
            products *= products
        return Geometry(
            products=products,
            row_norms=norms,
            point_norms=point_norms,
            error=size * (4 * (width + 8) * self.roughness * np.finfo(float).eps) + 1e-290,
            row_values=np.ascontiguousarray(row_values),
            point_values=np.ascontiguousarray(point_values),
            reach=reach,
            order=np.ascontiguousarray(np.argsort(-reach.T)),
            metric=_KINDS.index(self.metric),
            rows=np.array(matrix, order="C"),
            points=self.points,
        )

    def sweep(self, matrix: Array, columns: Array, grid: Grid) -> Sweep:
        from .compiled.neighbors import Electorate, sweep_neighbors

        shifts = grid.whole() - matrix.T[columns][:, None, None]
        geometry = self._geometry(matrix, columns, shifts)
        electorate = Electorate(
            self.labels, self.parts, self.is_whole, self.n_classes, self.k, self.weighted
        )
        n_scores = 1 if self.n_classes == 2 else self.n_classes
        table = StepTable.blank(shifts.shape, n_scores, exact=False)
        sweep_neighbors(geometry, electorate, shifts, table)
        return TabulatedSweep(table, self.error)


def _whitening(model: Any) -> Array | None:
    """The map after which Mahalanobis's distance is Euclid's, unless that cannot be trusted."""
    if model.effective_metric_ != "mahalanobis":
        return None
    given = model.effective_metric_params_
    matrix = np.atleast_2d(given["VI"] if "VI" in given else given["V"])
    if not np.allclose(matrix, matrix.T, 1e-12, 0):
        return None
    values, vectors = np.linalg.eigh(matrix)
    if not 0 < values[-1] < MAX_CONDITION * values[0]:
        return None
    return vectors * values ** (0.5 if "VI" in given else -0.5)


def _knows_metric(model: Any) -> bool:
    if (metric := model.effective_metric_) == "mahalanobis":
        return _whitening(model) is not None
    return (
        isinstance(metric, str)
        and _METRICS.get(metric, metric) in _KINDS
        and not model.metric_params
    )


def _is_served(model: Any) -> bool:
    return (
        _knows_metric(model)
        and model.weights in ("uniform", "distance", None)
        and model.n_neighbors <= model.n_samples_fit_
        and model._fit_X.dtype != np.float32
        and math.prod(model._fit_X.shape) <= MAX_DENSE
        and model._y.ndim == 1
    )


def classifier(estimator: Any) -> DecomposedModel | None:
    if not (
        may_compile("neighbors")
        and is_exactly(estimator, "sklearn.neighbors", "KNeighborsClassifier")
        and _is_served(estimator)
    ):
        return None
    engine = NeighborsEngine(estimator, estimator._y, len(estimator.classes_))
    draw = 0 if engine.weighted else _DRAW  # which goes to the first class
    link = Shares(slack=1e-7 if engine.weighted else SLACK)  # a weight is unsure near distance 0
    if engine.n_classes == 2:
        return DecomposedModel(engine, Bands.at([0.5 + draw]), link)
    return DecomposedModel(engine, Highest(handicap=draw), link)


def regressor(estimator: Any) -> DecomposedModel | None:
    """A mean is a vote between the lowest and the highest target, which each point splits."""
    if not (
        may_compile("neighbors")
        and is_exactly(estimator, "sklearn.neighbors", "KNeighborsRegressor")
        and _is_served(estimator)
        and estimator._y.dtype != np.float32
    ):
        return None
    targets = estimator._y.astype(float)
    low, width = targets.min(), np.ptp(targets) or 1.0
    vote = NeighborsEngine(estimator, np.ones(len(targets)), 2, (targets - low) / width)
    return DecomposedModel.of_number(weighted_sum([vote], [width], low))
