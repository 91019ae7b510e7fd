"""Naive Bayes: each column adds its own term to the scores, so a nudge swaps one term."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import Any

import numpy as np

from ...core.model.decision import SIGN, Bounds, Highest
from ...core.model.engine import Boxes, Engine, Sweep, UpperBound
from ...core.model.grid import Grid, Paths
from ...core.util.arrays import Array
from ..common.decomposed_model import DecomposedModel
from ..common.limits import ROUNDING
from ..common.links import Logistic
from ..common.recognition import is_exactly


class BayesEngine(Engine):
    """Its scores are the log-probabilities or, of two classes, their difference."""

    name = "naive Bayes"
    bounds_boxes = True
    prior: Array

    @abstractmethod
    def term(self, column: int, values: Array) -> Array:
        """(classes, ...) what these values add to the log-probabilities."""

    @abstractmethod
    def terms(self, points: Array) -> Array:
        """(classes, rows, columns) the terms of all columns at once."""

    @abstractmethod
    def turning_points(self, boxes: Boxes, weights: Array) -> list[Array]:
        """Matrices that hold, with the ends, every value at which a sum of terms can peak."""

    @abstractmethod
    def span(self, column: int, start: Array, ends: Array) -> Bounds:
        """Bounds on the terms between `start` and each of `ends`."""

    def as_scores(self, logs: Bounds) -> Bounds:
        if len(self.prior) > 2:
            return logs
        return Bounds(logs.lower[1:] - logs.upper[:1], logs.upper[1:] - logs.lower[:1])

    def _summed(self, least: Array, most: Array) -> tuple[Bounds, Array]:
        """The scores between two sets of terms, and the (classes, rows) rounding in them."""
        prior = self.prior[:, None]
        error = ROUNDING * (1 + np.abs(prior) + np.maximum(-least, most).sum(axis=2))
        logs = Bounds(prior + least.sum(axis=2) - error, prior + most.sum(axis=2) + error)
        return self.as_scores(logs), error

    def at(self, points: Array) -> Bounds:
        terms = self.terms(points)
        return self._summed(terms, terms)[0]

    def upper_bound(self, boxes: Boxes) -> UpperBound:
        """Each column is at its best whatever the others do, so the bound is reached."""
        weights = boxes.weights if len(self.prior) > 2 else boxes.weights * (-1, 1)
        point, least = boxes.low, self.terms(boxes.low)
        most = least
        best = worst = np.einsum("bk,kbc->bc", weights, least)
        for values in (boxes.high, *self.turning_points(boxes, weights)):
            terms = self.terms(values)
            least, most = np.minimum(least, terms), np.maximum(most, terms)
            summed = np.einsum("bk,kbc->bc", weights, terms)
            point = np.where(summed > best, values, point)
            best, worst = np.maximum(best, summed), np.minimum(worst, summed)
        scores, error = self._summed(least, most)
        top = best.sum(axis=1) + weights @ self.prior + (np.abs(weights) * error.T).sum(axis=1)
        top[np.isinf(scores.upper).any(axis=0)] = np.inf
        gains = (best - worst)[:, boxes.sides]
        return UpperBound.halving(
            boxes, top, np.where(gains > 0, point[:, boxes.sides], np.nan), gains
        )

    def bound_work(self, n_sides: int) -> int:
        return self.work * n_sides

    def sweep(self, matrix: Array, columns: Array, grid: Grid) -> Sweep:
        return _BayesSweep(self, matrix, columns, grid)

    def decomposed(self) -> DecomposedModel:
        return DecomposedModel(self, SIGN if len(self.prior) == 2 else Highest(), Logistic())


class _BayesSweep(Sweep):
    def __init__(self, engine: BayesEngine, matrix: Array, columns: Array, grid: Grid) -> None:
        self._engine, self._matrix, self._columns, self._grid = engine, matrix, columns, grid
        logs = np.repeat(engine.prior[:, None], len(matrix), axis=1)
        size = np.ones_like(logs)
        for column, values in enumerate(matrix.T):
            logs += (term := engine.term(column, values))
            size += np.abs(term)
        self._error = ROUNDING * size
        #: For each moving column, the sum without its term.
        self._rests = [logs - engine.term(column, matrix[:, column]) for column in columns]
        self.start = engine.as_scores(Bounds.around(logs, self._error))

    def _with_terms(self, rest: Array, error: Array, terms: Bounds) -> Bounds:
        error = error + ROUNDING * np.abs(terms.lower)
        return self._engine.as_scores(
            Bounds(rest + terms.lower - error, rest + terms.upper + error)
        )

    def spans(self) -> Bounds:
        ends = self._grid.ends()
        lower, upper = np.empty((2, len(self.start.lower), *ends.shape))
        for index, column in enumerate(self._columns):
            terms = self._engine.span(column, self._matrix[:, column], ends[index])
            rest, error = self._rests[index][:, None], self._error[:, None]
            lower[:, index], upper[:, index] = self._with_terms(rest, error, terms)
        return Bounds(lower, upper)

    def steps(self, paths: Paths) -> Bounds:
        values = self._grid.of(paths)
        lower, upper = np.empty((2, len(self.start.lower), *values.shape))
        for index, part in paths.by_move():
            rows = paths.row[part]
            term = self._engine.term(self._columns[index], values[:, part])
            rest, error = self._rests[index][:, None, rows], self._error[:, None, rows]
            lower[..., part], upper[..., part] = self._with_terms(rest, error, Bounds(term, term))
        return Bounds(lower, upper)


class TableBayes(BayesEngine):
    """Orange's: a (classes, categories) table per column; a missing value adds nothing."""

    takes_missing = True

    def __init__(self, prior: Array, tables: Sequence[Array]) -> None:
        with np.errstate(divide="ignore"):
            self.prior = np.maximum(np.log(prior), -1e6)
        self.tables = [np.column_stack((table, np.zeros(len(prior)))) for table in tables]
        self.work = 4 * len(prior)
        #: All tables side by side, and where each has its first category and its missing value.
        self._joined = np.hstack([np.empty((len(prior), 0)), *self.tables])
        widths = np.array([table.shape[1] for table in self.tables], np.intp)
        self._missing = np.cumsum(widths) - 1
        self._first = self._missing - widths + 1

    def terms(self, points: Array) -> Array:
        places = np.fmin(np.floor(points) + self._first, self._missing)
        return self._joined.take(places.astype(np.intp), axis=1)

    def turning_points(self, boxes: Boxes, weights: Array) -> list[Array]:
        first = np.floor(boxes.low)
        widest = int(np.nan_to_num(boxes.high - first).max())
        return [np.minimum(first + code, boxes.high) for code in range(1, widest)]

    def term(self, column: int, values: Array) -> Array:
        table = self.tables[column]
        return table.take(np.fmin(values, table.shape[1] - 1).astype(np.intp), axis=1)

    def span(self, column: int, start: Array, ends: Array) -> Bounds:
        table, stays = self.tables[column][:, None, None], ends == start
        own = self.term(column, start)[:, None]
        return Bounds(np.where(stays, own, table.min(-1)), np.where(stays, own, table.max(-1)))

    def as_scores(self, logs: Bounds) -> Bounds:
        lower, upper = super().as_scores(logs)
        # The model exponentiates its sums, which fails out here.
        unsafe = (logs.lower.max(axis=0) < -600) | (logs.upper.max(axis=0) > 600)
        if unsafe.any():
            lower, upper = np.where(unsafe, -np.inf, lower), np.where(unsafe, np.inf, upper)
        return Bounds(lower, upper)


class GaussianBayes(BayesEngine):
    def __init__(self, model: Any) -> None:
        self.means, self.variances = model.theta_, model.var_
        self.prior = np.log(model.class_prior_) - np.log(2 * np.pi * model.var_).sum(axis=1) / 2
        self.work = 4 * len(self.prior)

    def terms(self, points: Array) -> Array:
        return (points - self.means[:, None]) ** 2 * (-0.5 / self.variances[:, None])

    def turning_points(self, boxes: Boxes, weights: Array) -> list[Array]:
        vertex = (weights @ (self.means / self.variances)) / (weights @ (1 / self.variances))
        return [np.fmin(np.fmax(vertex, boxes.low), boxes.high)]

    def term(self, column: int, values: Array) -> Array:
        shape = (-1, *[1] * values.ndim)
        deviation = values - self.means[:, column].reshape(shape)
        return deviation**2 * (-0.5 / self.variances[:, column]).reshape(shape)

    def span(self, column: int, start: Array, ends: Array) -> Bounds:
        near, far = self.term(column, start)[:, None], self.term(column, ends)
        mean = self.means[:, column, None, None]
        passes_peak = (start - mean) * (ends - mean) <= 0
        return Bounds(np.minimum(near, far), np.where(passes_peak, 0, np.maximum(near, far)))


def classifier(estimator: Any) -> DecomposedModel | None:
    if (
        is_exactly(estimator, "sklearn.naive_bayes", "GaussianNB")
        and estimator.var_.dtype == estimator.class_prior_.dtype == np.float64
        and len(estimator.classes_) > 1
        and estimator.var_.all()
        and estimator.class_prior_.all()
    ):
        return GaussianBayes(estimator).decomposed()
    return None
