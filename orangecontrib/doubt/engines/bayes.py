"""Naive Bayes: each column adds its own term to the scores, so a nudge swaps one term."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import Any

import numpy as np

from ..core.aliases import Array
from ..core.search.engine import UNSURE, Grid, Paths, Sweep
from .common import ROUNDING, ScoreEngine, is_exactly, logit, unsettled


class BayesEngine(ScoreEngine):
    name = "naive Bayes"
    prior: Array

    @abstractmethod
    def term(self, column: int, values: Array) -> Array:
        """(classes, ...) what these values add to the log-probabilities."""

    @abstractmethod
    def span(self, column: int, start: Array, ends: Array) -> tuple[Array, Array]:
        """Bounds on the terms between `start` and each of `ends`."""

    def score_at(self, probability: float) -> float | None:
        return logit(probability) if len(self.prior) == 2 else None

    def classify(self, lower: Array, upper: Array) -> Array:
        if len(lower) == 2:
            return self.decide(lower[1:] - upper[:1], upper[1:] - lower[:1])
        return self.decide(lower, upper)

    def sweep(self, matrix: Array, columns: Array, grid: Grid) -> Sweep:
        scores = np.repeat(self.prior[:, None], len(matrix), axis=1)
        size = np.ones_like(scores)
        for column, values in enumerate(matrix.T):
            scores += (term := self.term(column, values))
            size += np.abs(term)
        error = ROUNDING * size
        base = self.classify(scores - error, scores + error)

        ends = grid.ends()
        rests = [scores - self.term(column, matrix[:, column]) for column in columns]
        risky = np.empty(ends.shape, bool)
        for index, (column, rest) in enumerate(zip(columns, rests, strict=True)):
            lower, upper = self.span(column, matrix[:, column], ends[index])
            bounded = self._with(rest[:, None], error[:, None], lower, upper)
            risky[index] = unsettled(base, bounded) & (ends[index] != matrix[:, column])
        runs = Paths.where(risky)
        values = grid.of(runs)
        classes = np.empty(values.shape, base.dtype)
        for index in np.unique(runs.feature).tolist():
            part = runs.feature == index
            rows, term = runs.row[part], self.term(columns[index], values[:, part])
            classes[:, part] = self._with(
                rests[index][:, None, rows], error[:, None, rows], term, term
            )
        return Sweep(base, runs, classes)

    def _with(self, rest: Array, error: Array, lower: Array, upper: Array) -> Array:
        error = error + ROUNDING * np.abs(lower)
        return self.classify(rest + lower - error, rest + upper + error)


class TableBayes(BayesEngine):
    """Orange's: a (classes, categories) table per column; a missing value adds nothing."""

    takes_missing = True

    def __init__(self, prior: Array, tables: Sequence[Array]) -> None:
        with np.errstate(divide="ignore"):
            self.prior = np.maximum(np.log(prior), -1e6)
        self.tables = [np.column_stack((table, np.zeros(len(prior)))) for table in tables]
        self.work = 4 * len(prior)

    def term(self, column: int, values: Array) -> Array:
        table = self.tables[column]
        return table.take(np.fmin(values, table.shape[1] - 1).astype(np.intp), axis=1)

    def span(self, column: int, start: Array, ends: Array) -> tuple[Array, Array]:
        table = self.tables[column][:, None, None]
        shape = (len(table), *ends.shape)
        return np.broadcast_to(table.min(-1), shape), np.broadcast_to(table.max(-1), shape)

    def classify(self, lower: Array, upper: Array) -> Array:
        # The model exponentiates its sums, which fails out here.
        safe = (lower.max(axis=0) > -600) & (upper.max(axis=0) < 600)
        return np.where(safe, super().classify(lower, upper), np.int16(UNSURE))


class GaussianBayes(BayesEngine):
    def __init__(self, model: Any) -> None:
        self.means, self.variances = model.theta_, model.var_
        self.prior = np.log(model.class_prior_) - np.log(2 * np.pi * model.var_).sum(axis=1) / 2
        self.work = 4 * len(self.prior)

    def term(self, column: int, values: Array) -> Array:
        shape = (-1, *[1] * values.ndim)
        deviation = values - self.means[:, column].reshape(shape)
        return deviation**2 * (-0.5 / self.variances[:, column]).reshape(shape)

    def span(self, column: int, start: Array, ends: Array) -> tuple[Array, Array]:
        near, far = self.term(column, start)[:, None], self.term(column, ends)
        mean = self.means[:, column, None, None]
        passes_peak = (start - mean) * (ends - mean) <= 0
        return np.minimum(near, far), np.where(passes_peak, 0, np.maximum(near, far))


def build(estimator: Any, large: bool) -> BayesEngine | None:
    if (
        is_exactly(estimator, "sklearn.naive_bayes", "GaussianNB")
        and estimator.var_.dtype == estimator.class_prior_.dtype == np.float64
        and len(estimator.classes_) > 1
        and estimator.var_.all()
        and estimator.class_prior_.all()
    ):
        return GaussianBayes(estimator)
    return None
