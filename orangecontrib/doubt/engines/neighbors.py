"""The engine for scikit-learn's k nearest neighbours. `families.py` offers it each estimator.

It measures each judged row's distance to all training *points* once. The loops in
`compiled/neighbors.py` then update only the few distances that can matter as one column moves.

An engine is a fast stand-in that bounds a model's scores, which here are shares of the vote.
"""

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

#: Two unequal shares of an unweighted vote differ by far more than this.
_TIE_MARGIN = 1e-9
#: SciPy's names for the metrics, in the order in which the compiled loops number them.
_METRICS = ("euclidean", "cityblock", "chebyshev")
#: scikit-learn's other names for them. Mahalanobis's distance is Euclid's after whitening.
_ALIASES = {
    "l2": "euclidean",
    "mahalanobis": "euclidean",
    "l1": "cityblock",
    "manhattan": "cityblock",
}
#: A covariance with a higher condition number gives distances that are mostly rounding.
MAX_CONDITION = 1e8


class NeighborsEngine(Engine):
    """Bounds each class's share of the neighbours' vote; of two classes, only the second's."""

    name = "k-NN"

    def __init__(
        self, model: Any, labels: Array, n_classes: int, fractions: Array | None = None
    ) -> None:
        """Copy the training points of a fitted model. `labels` are the indices of their classes.

        With `fractions`, each point gives that much of its vote to its class, the rest to class 0.
        """
        self.metric = _ALIASES.get(model.effective_metric_, model.effective_metric_)
        #: Rows are multiplied by this matrix before distances are measured, unless it is None.
        self.projection = _whitening(model)
        self.points = np.array(dense(model._fit_X), order="C")
        #: The model's own rounding may exceed that of a plain distance by this factor.
        self.error_factor = 1.0
        if self.projection is not None:
            self.error_factor = float(np.linalg.cond(self.projection)) ** 2 * len(self.projection)
            self.points = self.points @ self.projection
        self.squared_norms = np.einsum("ij,ij->i", self.points, self.points)
        self.labels, self.n_classes = labels.astype(np.int64), n_classes
        self.k, self.weighted = int(model.n_neighbors), model.weights == "distance"
        self.whole_votes = fractions is None
        self.fractions = np.ones(len(labels)) if fractions is None else fractions
        self.error = 0.0 if self.whole_votes and not self.weighted else _TIE_MARGIN
        self.work = len(self.points)

    def after_projection(self, weights: Array) -> Engine | None:
        """Return the engine for rows that are multiplied by `weights` first, if it is Euclidean."""
        if self.metric != "euclidean":
            return None
        engine = copy.copy(self)
        engine.projection = weights if self.projection is None else weights @ self.projection
        return engine

    def _geometry(self, rows: Array, columns: Array, shifts: Array) -> Any:
        """Return the `Geometry` of these rows: their squared distances to the points, and more.

        The return type is Any because importing `Geometry` at the top would load Numba.
        `shifts` has each step's change, down and up, as (moving columns, 2, steps, rows).
        Under a projection it is scaled in place, to the distance that the projected row moves.
        """
        from .compiled.neighbors import Geometry

        magnitudes, width = np.abs(rows), max(rows.shape[1], self.points.shape[1])
        if self.projection is None:
            row_values, point_values = rows.T[columns], self.points.T[columns]
        else:  # Moving a column moves the projected row along that column's row of the matrix.
            lengths = np.linalg.norm(self.projection[columns], axis=1, keepdims=True)
            directions = np.nan_to_num(self.projection[columns] / lengths)
            shifts *= lengths[..., None, None]
            rows, magnitudes = rows @ self.projection, magnitudes @ np.abs(self.projection)
            row_values, point_values = directions @ rows.T, directions @ self.points.T
        reach = np.abs(shifts[:, :, -1]).max(axis=1)
        # The rounding in a squared distance grows with `scale`, the size of its largest terms.
        if self.metric == "euclidean":
            distances = (-2 * rows) @ self.points.T
            row_norms, point_norms = np.einsum("ij,ij->i", rows, rows), self.squared_norms
            scale = (np.linalg.norm(magnitudes, axis=1) + reach.max(axis=0)) ** 2
            scale += point_norms.max()
        else:
            distances = cdist(rows, self.points, self.metric)
            scale = (magnitudes.sum(axis=1) + reach.max(axis=0) + distances.max(axis=1)) ** 2
            distances *= distances
            row_norms, point_norms = np.zeros(len(rows)), np.zeros(len(self.points))
        return Geometry(
            distances=distances,
            row_norms=row_norms,
            point_norms=point_norms,
            errors=scale * (4 * (width + 8) * self.error_factor * np.finfo(float).eps) + 1e-290,
            row_values=np.ascontiguousarray(row_values),
            point_values=np.ascontiguousarray(point_values),
            reach=reach,
            order=np.ascontiguousarray(np.argsort(-reach.T)),
            metric=_METRICS.index(self.metric),
            rows=np.array(rows, order="C"),
            points=self.points,
        )

    def sweep(self, matrix: Array, columns: Array, grid: Grid) -> Sweep:
        """Return bounds on the shares as each of `columns` alone takes the grid's values."""
        from .compiled.neighbors import Voting, sweep_neighbors

        shifts = grid.whole() - matrix.T[columns][:, None, None]
        geometry = self._geometry(matrix, columns, shifts)
        # This tells the compiled loops how the k nearest points vote.
        voting = Voting(
            self.labels, self.fractions, self.whole_votes, self.n_classes, self.k, self.weighted
        )
        n_scores = 1 if self.n_classes == 2 else self.n_classes
        table = StepTable.blank(shifts.shape, n_scores, exact=False)
        sweep_neighbors(geometry, voting, shifts, table)
        return TabulatedSweep(table, self.error)


def _whitening(model: Any) -> Array | None:
    """Return the matrix that turns the model's Mahalanobis distance into a Euclidean one.

    It is None for another metric, or if the covariance is asymmetric or nearly singular.
    """
    if model.effective_metric_ != "mahalanobis":
        return None
    parameters = model.effective_metric_params_
    is_inverse = "VI" in parameters
    matrix = np.atleast_2d(parameters["VI" if is_inverse else "V"])
    if not np.allclose(matrix, matrix.T, 1e-12, 0):
        return None
    values, vectors = np.linalg.eigh(matrix)
    if not 0 < values[-1] < MAX_CONDITION * values[0]:
        return None
    return vectors * values ** (0.5 if is_inverse else -0.5)


def _knows_metric(model: Any) -> bool:
    """Return whether the engine can compute the model's distance."""
    if (metric := model.effective_metric_) == "mahalanobis":
        return _whitening(model) is not None
    return metric in (*_METRICS, *_ALIASES) and not model.metric_params


def _is_supported(model: Any, class_name: str) -> bool:
    """Return whether the model is of exactly this class, with settings that the engine handles."""
    return (
        may_compile("neighbors")
        and is_exactly(model, "sklearn.neighbors", class_name)
        and _knows_metric(model)
        and model.weights in ("uniform", "distance", None)
        and model.n_neighbors <= model.n_samples_fit_
        and model._fit_X.dtype != np.float32
        and math.prod(model._fit_X.shape) <= MAX_DENSE
        and model._y.ndim == 1
    )


def classifier(estimator: Any) -> DecomposedModel | None:
    """Return the engine and decision rule of a KNeighborsClassifier; None if it is unsupported."""
    if not _is_supported(estimator, "KNeighborsClassifier"):
        return None
    engine = NeighborsEngine(estimator, estimator._y, len(estimator.classes_))
    margin = 0 if engine.weighted else _TIE_MARGIN  # It gives an exact tie to the first class.
    link = Shares(slack=1e-7 if engine.weighted else SLACK)  # A weight is unsure near distance 0.
    decision = Bands.at([0.5 + margin]) if engine.n_classes == 2 else Highest(tie_break=margin)
    return DecomposedModel(engine, decision, link)


def regressor(estimator: Any) -> DecomposedModel | None:
    """Return the engine for a KNeighborsRegressor's number; None if it is unsupported.

    The neighbours' mean is computed as a vote between the lowest and the highest target, in which
    each point splits its vote according to where its own target lies between those two.
    """
    if not _is_supported(estimator, "KNeighborsRegressor") or estimator._y.dtype == np.float32:
        return None
    targets = estimator._y.astype(float)
    low, width = targets.min(), np.ptp(targets) or 1.0
    # There are two classes. Each point gives its fraction to class 1, the highest target.
    vote = NeighborsEngine(estimator, np.ones(len(targets)), 2, (targets - low) / width)
    return DecomposedModel.of_number(weighted_sum([vote], [width], low))
