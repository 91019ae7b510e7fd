"""The engine for linear models, whose scores are `weights @ row + bias`.

Interval arithmetic is exact here: a score moves in proportion to a step, and is highest in a
corner of a box. For rounding, each bound is widened by `ROUNDING` times the sum of the terms'
absolute values. `families.py` calls `classifier` and `regressor`.

An engine is a fast stand-in that bounds a model's scores. A box gives each column an interval, and
its *sides* are the columns in which it has width. A *path* is the steps that one column of one row
takes, down or up. To *decompose* a model is to split it into an engine and a decision rule.
"""

from typing import Any

import numpy as np

from ...core.model.decision import Bounds, sign_or_highest
from ...core.model.engine import Boxes, Engine, Sweep, UpperBound
from ...core.model.grid import Grid, Paths
from ...core.model.matrices import dense
from ...core.util.arrays import Array
from ..common.composed import with_link_of
from ..common.decomposed_model import DecomposedModel, unchanged
from ..common.limits import ROUNDING
from ..common.links import Link, Logistic, Sigmoids
from ..common.recognition import is_exactly

_CLASSIFIERS = (
    "LogisticRegression", "LogisticRegressionCV", "SGDClassifier", "Perceptron", "RidgeClassifier",
    "RidgeClassifierCV",
)  # fmt: skip
_REGRESSORS = (
    "LinearRegression", "Ridge", "RidgeCV", "Lasso", "LassoCV", "ElasticNet", "ElasticNetCV",
    "Lars", "LassoLars", "SGDRegressor", "HuberRegressor", "QuantileRegressor", "BayesianRidge",
    "ARDRegression", "TheilSenRegressor", "PoissonRegressor", "GammaRegressor", "TweedieRegressor",
)  # fmt: skip


class LinearEngine(Engine):
    """Bounds `weights @ row + bias`, for (scores, columns) weights."""

    name = "linear"
    bounds_boxes = True

    def __init__(self, weights: Any, bias: Any, sizes: Array | None = None) -> None:
        """If each weight is itself a sum, `sizes` has the sum of its terms' absolute values.

        Those terms may cancel, so the model's rounding can be larger than the weights suggest.
        """
        self.weights = np.atleast_2d(dense(weights))
        self.bias = np.broadcast_to(bias, len(self.weights)).astype(float)[:, None]
        self.sizes = np.abs(self.weights) if sizes is None else sizes
        self.work = 4 * len(self.weights) ** 2

    def rounding(self, magnitudes: Array) -> Array:
        """Return (scores, rows) bounds on the rounding, for rows up to these absolute values."""
        return ROUNDING * (self.sizes @ magnitudes.T + np.abs(self.bias))

    def at(self, points: Array) -> Bounds:
        """Return (scores, rows) bounds at the rows of `points`."""
        return Bounds.around(self.weights @ points.T + self.bias, self.rounding(np.abs(points)))

    def after_projection(self, weights: Array) -> Engine:
        """Return the engine for rows that are multiplied by `weights` first, as by a PCA."""
        sizes = self.sizes @ np.abs(weights).T
        return LinearEngine(self.weights @ weights.T, self.bias[:, 0], sizes)

    def box(self, low: Array, high: Array, sides: Array) -> Bounds:
        """Return (scores, boxes) bounds over the boxes between the rows of `low` and `high`."""
        radius = np.abs(self.weights) @ (high - low).T / 2 + self.rounding(np.maximum(-low, high))
        return Bounds.around(self.weights @ (low + high).T / 2 + self.bias, radius)

    def upper_bound(self, boxes: Boxes) -> UpperBound:
        """Bound each box's weighted sum of scores by its value in the highest corner."""
        slopes = boxes.weights @ self.weights
        highest = np.maximum(slopes * boxes.low, slopes * boxes.high).sum(axis=1)
        highest += boxes.weights @ self.bias[:, 0]
        highest += (np.abs(boxes.weights) * self.rounding(boxes.size()).T).sum(axis=1)
        slopes = slopes[:, boxes.sides]
        gains = np.abs(slopes) * boxes.radius()
        return UpperBound.halving(boxes, highest, boxes.corner(slopes), gains)

    def bound_work(self, n_sides: int) -> int:
        """Return roughly how many numbers `upper_bound` handles for a box, whatever its sides."""
        return 4 * len(self.weights)

    def sweep(self, matrix: Array, columns: Array, grid: Grid) -> Sweep:
        """Return bounds on the rows' scores as each of `columns` alone takes the grid's values."""
        return _LinearSweep(self, matrix, columns, grid)


class _LinearSweep(Sweep):
    """Adds the moving column's weight times its shift to the scores of the unchanged row."""

    def __init__(self, engine: LinearEngine, matrix: Array, columns: Array, grid: Grid) -> None:
        self._grid, self._values = grid, matrix.T[columns]
        #: The shift at each path's last step, down and up, as (columns, 2, rows).
        self._shifts = grid.ends() - self._values[:, None]
        self._slopes = engine.weights[:, columns]
        self._scores = engine.weights @ matrix.T + engine.bias
        shift_sizes = engine.sizes[:, columns] @ np.abs(self._shifts).max(axis=1)
        self._error = engine.rounding(np.abs(matrix)) + ROUNDING * shift_sizes
        self.start = Bounds.around(self._scores, self._error)

    def spans(self) -> Bounds:
        """Return (scores, columns, 2, rows) bounds from each path's start to its last step."""
        change = self._slopes[:, :, None, None] * self._shifts
        return self.start.widened_by(change, change)

    def steps(self, paths: Paths) -> Bounds:
        """Return (scores, steps, paths) bounds at each step of these paths."""
        shifts = self._grid.of(paths) - self._values[paths.move, paths.row]
        scores = self._slopes[:, None, paths.move] * shifts
        scores += self._scores[:, None, paths.row]
        return Bounds.around(scores, self._error[:, None, paths.row])


def _link(estimator: Any, n_scores: int) -> Link | None:
    """Return the link to the classifier's probabilities, or None unless they are logistic."""
    loss = getattr(estimator, "loss", "log_loss")
    if not hasattr(estimator, "predict_proba") or loss != "log_loss":
        return None
    scheme = getattr(estimator, "multi_class", "")  # Only old scikit-learn has this parameter.
    if n_scores == 1:  # A multinomial model takes the softmax of the score and its negative.
        return Logistic(2 if scheme == "multinomial" else 1)
    is_one_vs_rest = scheme == "ovr" or getattr(estimator, "solver", "liblinear") == "liblinear"
    return Sigmoids() if is_one_vs_rest else Logistic()


def classifier(estimator: Any) -> DecomposedModel | None:
    """Decompose a linear classifier, or return None for any other estimator.

    Multinomial naive Bayes counts as one, since its log-probabilities are linear in the columns.
    """
    if is_exactly(estimator, "sklearn.naive_bayes", "MultinomialNB"):
        weights, bias, sizes = estimator.feature_log_prob_, estimator.class_log_prior_, None
        if len(bias) < 2:
            return None
        if len(bias) == 2:  # The one score is the difference of the two log-probabilities.
            sizes = np.abs(weights).sum(axis=0)[None]
            weights, bias = np.diff(weights, axis=0), np.diff(bias)
        engine = LinearEngine(weights, bias, sizes)
        return DecomposedModel(engine, sign_or_highest(len(bias)), Logistic())
    if not (
        is_exactly(estimator, "sklearn.linear_model", *_CLASSIFIERS)
        or is_exactly(estimator, "sklearn.svm", "LinearSVC")
        or is_exactly(estimator, "sklearn.discriminant_analysis", "LinearDiscriminantAnalysis")
    ):
        return None
    engine = LinearEngine(estimator.coef_, estimator.intercept_)
    n_scores = len(engine.weights)
    return DecomposedModel(engine, sign_or_highest(n_scores), _link(estimator, n_scores), unchanged)


def regressor(estimator: Any) -> DecomposedModel | None:
    """Decompose a linear or generalised linear regressor of one target, or return None."""
    if not (
        is_exactly(estimator, "sklearn.linear_model", *_REGRESSORS)
        or is_exactly(estimator, "sklearn.svm", "LinearSVR")
    ):
        return None
    engine = LinearEngine(estimator.coef_, estimator.intercept_)
    if len(engine.weights) > 1:
        return None
    loss = getattr(estimator, "_base_loss", None)
    return DecomposedModel.of_number(with_link_of(loss, engine) if loss else engine)
