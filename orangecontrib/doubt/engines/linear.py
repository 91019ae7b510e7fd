"""Linear models: a score moves in proportion to the step."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ..core.aliases import Array
from ..core.matrices import dense
from ..core.search.engine import Grid, Paths, Sweep
from .common import ROUNDING, ScoreEngine, is_exactly, logit, unsettled

_MODELS = ("LogisticRegression", "LogisticRegressionCV", "SGDClassifier", "Perceptron")
_RIDGES = ("RidgeClassifier", "RidgeClassifierCV")


class LinearEngine(ScoreEngine):
    name = "linear"
    convex = True

    def __init__(
        self, weights: Any, bias: Any, link: Callable[[float], float | None] | None = None
    ) -> None:
        self.weights = np.atleast_2d(dense(weights))
        self.bias = np.broadcast_to(bias, len(self.weights)).astype(float)[:, None]
        self.sizes = np.abs(self.weights)
        self.link = link
        self.work = 4 * len(self.weights) ** 2

    def score_at(self, probability: float) -> float | None:
        return self.link(probability) if self.link else None

    def class_scores(self, matrix: Array) -> Array:
        scores = matrix @ self.weights.T + self.bias.T
        return scores if len(self.weights) > 1 else scores * (0, 1)

    def sweep(self, matrix: Array, columns: Array, grid: Grid) -> Sweep:
        start = matrix.T[columns]
        shift = grid.ends() - start[:, None]
        scores = self.weights @ matrix.T + self.bias
        reach = np.abs(shift).max(axis=1)
        size = self.sizes @ np.abs(matrix).T + self.sizes[:, columns] @ reach
        error = ROUNDING * (size + np.abs(self.bias))
        base = self.decide_near(scores, error)
        slopes = self.weights[:, columns]

        # In a convex region, what holds at both ends of a run holds all along it.
        at_ends = np.empty(shift.shape, base.dtype)
        for index, slope in enumerate(slopes.T):
            ends = scores[:, None] + slope[:, None, None] * shift[index]
            lower, upper = ends - error[:, None], ends + error[:, None]
            if not self.convex:
                lower = np.minimum(lower, (scores - error)[:, None])
                upper = np.maximum(upper, (scores + error)[:, None])
            at_ends[index] = self.decide(lower, upper)
        runs = Paths.where(unsettled(base, at_ends))
        moved = slopes[:, None, runs.feature] * (grid.of(runs) - start[runs.feature, runs.row])
        moved += scores[:, None, runs.row]
        return Sweep(base, runs, self.decide_near(moved, error[:, None, runs.row]))


def build(estimator: Any, large: bool) -> LinearEngine | None:
    if is_exactly(estimator, "sklearn.naive_bayes", "MultinomialNB"):
        weights, bias = estimator.feature_log_prob_, estimator.class_log_prior_
        engine = LinearEngine(weights, bias) if len(bias) > 1 else None
    elif (
        is_exactly(estimator, "sklearn.linear_model", *_MODELS, *_RIDGES)
        or is_exactly(estimator, "sklearn.svm", "LinearSVC")
        or is_exactly(estimator, "sklearn.discriminant_analysis", "LinearDiscriminantAnalysis")
    ):
        logistic = getattr(estimator, "loss", "log_loss") == "log_loss"
        # Old scikit-learn doubles the score of a two-class multinomial model.
        logistic &= getattr(estimator, "multi_class", "") != "multinomial"
        logistic &= hasattr(estimator, "predict_proba") and len(estimator.classes_) == 2
        engine = LinearEngine(estimator.coef_, estimator.intercept_, logit if logistic else None)
    else:
        engine = None
    return engine
