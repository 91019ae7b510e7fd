"""Linear models: a score moves in proportion to the step."""

from typing import Any

import numpy as np

from ...core.model.decision import SIGN, Bounds, Highest, sign_or_highest
from ...core.model.engine import Boxes, Engine, Sweep, UpperBound
from ...core.model.grid import Grid, Paths
from ...core.model.matrices import dense
from ...core.util.arrays import Array
from ..common.composed import with_link_of
from ..common.decomposed_model import DecomposedModel, unchanged
from ..common.limits import ROUNDING
from ..common.links import Link, Logistic, Sigmoids
from ..common.recognition import is_exactly

_MODELS = ("LogisticRegression", "LogisticRegressionCV", "SGDClassifier", "Perceptron")
_RIDGES = ("RidgeClassifier", "RidgeClassifierCV")
_REGRESSORS = (
    "LinearRegression", "Ridge", "RidgeCV", "Lasso", "LassoCV", "ElasticNet", "ElasticNetCV",
    "Lars", "LassoLars", "SGDRegressor", "HuberRegressor", "QuantileRegressor", "BayesianRidge",
    "ARDRegression", "TheilSenRegressor",
)  # fmt: skip
_GENERALISED = ("PoissonRegressor", "GammaRegressor", "TweedieRegressor")


class LinearEngine(Engine):
    name = "linear"
    bounds_boxes = True

    def __init__(self, weights: Any, bias: Any, sizes: Array | None = None) -> None:
        """`sizes` are those of the terms that make each weight, if they may cancel."""
        self.weights = np.atleast_2d(dense(weights))
        self.bias = np.broadcast_to(bias, len(self.weights)).astype(float)[:, None]
        self.sizes = np.abs(self.weights) if sizes is None else sizes
        self.work = 4 * len(self.weights) ** 2

    def _rounding(self, sizes: Array) -> Array:
        return ROUNDING * (self.sizes @ sizes.T + np.abs(self.bias))

    def at(self, points: Array) -> Bounds:
        return Bounds.around(self.weights @ points.T + self.bias, self._rounding(np.abs(points)))

    def behind(self, weights: Array) -> Engine:
        sizes = self.sizes @ np.abs(weights).T
        return LinearEngine(self.weights @ weights.T, self.bias[:, 0], sizes)

    def box(self, low: Array, high: Array, sides: Array) -> Bounds:
        reach = np.abs(self.weights) @ (high - low).T / 2 + self._rounding(np.maximum(-low, high))
        return Bounds.around(self.weights @ (low + high).T / 2 + self.bias, reach)

    def upper_bound(self, boxes: Boxes) -> UpperBound:
        slopes = boxes.weights @ self.weights
        most = np.maximum(slopes * boxes.low, slopes * boxes.high).sum(axis=1)
        most += boxes.weights @ self.bias[:, 0]
        most += (np.abs(boxes.weights) * self._rounding(boxes.size()).T).sum(axis=1)
        slopes = slopes[:, boxes.sides]
        return UpperBound.halving(
            boxes, most, boxes.corner(slopes), np.abs(slopes) * boxes.radius()
        )

    def bound_work(self, n_sides: int) -> int:
        return 4 * len(self.weights)

    def sweep(self, matrix: Array, columns: Array, grid: Grid) -> Sweep:
        return _LinearSweep(self, matrix, columns, grid)


class _LinearSweep(Sweep):
    def __init__(self, engine: LinearEngine, matrix: Array, columns: Array, grid: Grid) -> None:
        self._grid, self._values = grid, matrix.T[columns]
        self._shifts = grid.ends() - self._values[:, None]
        self._slopes = engine.weights[:, columns]
        self._scores = engine.weights @ matrix.T + engine.bias
        reach = np.abs(self._shifts).max(axis=1)
        size = engine.sizes @ np.abs(matrix).T + engine.sizes[:, columns] @ reach
        self._error = ROUNDING * (size + np.abs(engine.bias))
        self.start = Bounds.around(self._scores, self._error)

    def spans(self) -> Bounds:
        change = self._slopes[:, :, None, None] * self._shifts
        return self.start.reaching(change, change)

    def steps(self, paths: Paths) -> Bounds:
        shifts = self._grid.of(paths) - self._values[paths.move, paths.row]
        scores = self._slopes[:, None, paths.move] * shifts
        scores += self._scores[:, None, paths.row]
        return Bounds.around(scores, self._error[:, None, paths.row])


def _link(estimator: Any, n_scores: int) -> Link | None:
    loss = getattr(estimator, "loss", "log_loss")
    if not hasattr(estimator, "predict_proba") or loss != "log_loss":
        return None
    scheme = getattr(estimator, "multi_class", "")  # of old scikit-learn
    if n_scores == 1:
        return Logistic(2 if scheme == "multinomial" else 1)
    is_each_alone = scheme == "ovr" or getattr(estimator, "solver", "liblinear") == "liblinear"
    return Sigmoids() if is_each_alone else Logistic()


def classifier(estimator: Any) -> DecomposedModel | None:
    if is_exactly(estimator, "sklearn.naive_bayes", "MultinomialNB"):
        weights, bias = estimator.feature_log_prob_, estimator.class_log_prior_
        if len(bias) == 2:
            weights, sizes = np.diff(weights, axis=0), np.abs(weights).sum(axis=0)[None]
            return DecomposedModel(LinearEngine(weights, np.diff(bias), sizes), SIGN, Logistic())
        return (
            DecomposedModel(LinearEngine(weights, bias), Highest(), Logistic())
            if len(bias) > 1
            else None
        )
    if not (
        is_exactly(estimator, "sklearn.linear_model", *_MODELS, *_RIDGES)
        or is_exactly(estimator, "sklearn.svm", "LinearSVC")
        or is_exactly(estimator, "sklearn.discriminant_analysis", "LinearDiscriminantAnalysis")
    ):
        return None
    engine = LinearEngine(estimator.coef_, estimator.intercept_)
    n_scores = len(engine.weights)
    return DecomposedModel(engine, sign_or_highest(n_scores), _link(estimator, n_scores), unchanged)


def regressor(estimator: Any) -> DecomposedModel | None:
    if not (
        is_exactly(estimator, "sklearn.linear_model", *_REGRESSORS, *_GENERALISED)
        or is_exactly(estimator, "sklearn.svm", "LinearSVR")
    ):
        return None
    engine = LinearEngine(estimator.coef_, estimator.intercept_)
    if len(engine.weights) > 1:  # several targets
        return None
    loss = getattr(estimator, "_base_loss", None)
    return DecomposedModel.of_number(with_link_of(loss, engine) if loss else engine)
