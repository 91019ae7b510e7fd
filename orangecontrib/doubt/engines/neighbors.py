"""k nearest neighbours by Euclidean distance: measure once, then follow a few candidates."""

import math
from typing import Any

import numpy as np

from ..core.aliases import Array
from ..core.decision import Bands, Highest
from ..core.matrices import dense
from ..core.search.engine import Engine, Sweep
from ..core.search.grid import Grid
from .composed import weighted_sum
from .limits import MAX_DENSE
from .links import Shares
from .recognition import is_exactly, may_compile
from .scorer import Scorer
from .tabulated import StepTable, TabulatedSweep

#: Far less than any two shares of a vote by equal weights can differ by.
_DRAW = 1e-9


class NeighborsEngine(Engine):
    """Its scores are the classes' shares of the vote; of two classes, the second's alone."""

    name = "k-NN"

    def __init__(
        self, model: Any, labels: Array, n_classes: int, parts: Array | None = None
    ) -> None:
        """With `parts`, each point gives only that part of its vote to its class."""
        self.points = dense(model._fit_X)
        self.norms = np.einsum("ij,ij->i", self.points, self.points)
        self.labels, self.n_classes = labels.astype(np.int64), n_classes
        self.k, self.weighted = int(model.n_neighbors), model.weights == "distance"
        self.is_whole = parts is None
        self.parts = np.ones(len(labels)) if parts is None else parts
        self.error = 0.0 if self.is_whole and not self.weighted else _DRAW
        self.work = len(self.points)

    def sweep(self, matrix: Array, columns: Array, grid: Grid) -> Sweep:
        from .compiled.neighbors import Electorate, Geometry, sweep_neighbors

        values = np.ascontiguousarray(matrix.T[columns])
        shifts = grid.whole() - values[:, None, None]
        norms = np.einsum("ij,ij->i", matrix, matrix)
        reach = np.abs(shifts[:, :, -1]).max(axis=1)
        size = (np.sqrt(norms) + reach.max(axis=0)) ** 2 + self.norms.max()
        geometry = Geometry(
            products=(-2 * matrix) @ self.points.T,
            row_norms=norms,
            point_norms=self.norms,
            error=size * (4 * (matrix.shape[1] + 8) * np.finfo(float).eps) + 1e-290,
            row_values=values,
            point_values=np.ascontiguousarray(self.points.T[columns]),
            reach=reach,
            order=np.ascontiguousarray(np.argsort(-reach.T)),
        )
        electorate = Electorate(
            self.labels, self.parts, self.is_whole, self.n_classes, self.k, self.weighted
        )
        n_scores = 1 if self.n_classes == 2 else self.n_classes
        table = StepTable.blank(shifts.shape, n_scores, exact=False)
        sweep_neighbors(geometry, electorate, shifts, table)
        return TabulatedSweep(table, self.error)


def _is_served(model: Any) -> bool:
    return (
        model.effective_metric_ in ("euclidean", "l2")
        and not model.metric_params
        and model.weights in ("uniform", "distance", None)
        and model.n_neighbors <= model.n_samples_fit_
        and model._fit_X.dtype != np.float32
        and math.prod(model._fit_X.shape) <= MAX_DENSE
        and model._y.ndim == 1
    )


def classifier(estimator: Any, large: bool) -> Scorer | None:
    if not (
        may_compile("neighbors", large)
        and is_exactly(estimator, "sklearn.neighbors", "KNeighborsClassifier")
        and _is_served(estimator)
    ):
        return None
    engine = NeighborsEngine(estimator, estimator._y, len(estimator.classes_))
    draw = 0 if engine.weighted else _DRAW  # which goes to the first class
    if engine.n_classes == 2:
        return Scorer(engine, Bands.at([0.5 + draw]), Shares())
    return Scorer(engine, Highest(handicap=draw), Shares())


def regressor(estimator: Any, large: bool) -> Scorer | None:
    """A mean is a vote between the lowest and the highest target, which each point splits."""
    if not (
        may_compile("neighbors", large)
        and is_exactly(estimator, "sklearn.neighbors", "KNeighborsRegressor")
        and _is_served(estimator)
        and estimator._y.dtype != np.float32
    ):
        return None
    targets = estimator._y.astype(float)
    low, width = targets.min(), np.ptp(targets) or 1.0
    vote = NeighborsEngine(estimator, np.ones(len(targets)), 2, (targets - low) / width)
    return Scorer.of_number(weighted_sum([vote], [width], low))
