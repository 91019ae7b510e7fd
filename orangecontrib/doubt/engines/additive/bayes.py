"""The engines for naive Bayes: Orange's tables of categories, and scikit-learn's GaussianNB.

A class's log-probability is its prior plus one term for each column. So a step swaps one term,
and over a box each column is maximised on its own, which is exact. For rounding, each bound is
widened by `ROUNDING` times the sum of the terms' absolute values.

An engine is a fast stand-in that bounds a model's scores. A box gives each column an interval, and
its *sides* are the columns in which it has width. A *path* is the steps that one column of one row
takes, down or up, and a *move* is that column's index among the moving ones.
"""

from abc import abstractmethod
from collections.abc import Sequence
from typing import Any

import numpy as np

from ...core.model.decision import SIGN, Bounds, Highest
from ...core.model.engine import Boxes, Engine, Sweep, UpperBound
from ...core.model.grid import ALL, Grid, Paths
from ...core.util.arrays import Array
from ..common.decomposed_model import DecomposedModel
from ..common.limits import ROUNDING
from ..common.links import Logistic, log_odds
from ..common.recognition import is_exactly

#: The columns along the last axis of some values. A list of one means that all are in that column.
Columns = slice | list[int]


class BayesEngine(Engine):
    """Its scores are the joint log-probabilities or, with two classes, their difference."""

    name = "naive Bayes"
    bounds_boxes = True
    #: The part of each class's log-probability that does not depend on the row.
    prior: Array

    @abstractmethod
    def terms(self, values: Array, columns: Columns = ALL) -> Array:
        """Return what 2-D values add to the log-probabilities, as (classes, *values.shape)."""

    @abstractmethod
    def turning_points(self, boxes: Boxes, weights: Array) -> list[Array]:
        """Return (boxes, columns) matrices of the inner values at which a column may peak.

        What peaks is the sum of its terms, weighted by the (boxes, classes) `weights`.
        """

    @abstractmethod
    def span(self, column: int, start: Array, ends: Array) -> Bounds:
        """Return (classes, 2, rows) bounds on the term between `start` and the (2, rows) `ends`."""

    def as_scores(self, logs: Bounds) -> Bounds:
        """Return bounds on the scores, given bounds on the classes' log-probabilities."""
        return log_odds(logs)

    def summed(self, lower: Array, upper: Array) -> tuple[Bounds, Array]:
        """Add up bounds on (classes, rows, columns) terms.

        Return bounds on the scores, and on the (classes, rows) rounding of the log-probabilities.
        """
        prior = self.prior[:, None]
        error = ROUNDING * (1 + np.abs(prior) + np.maximum(-lower, upper).sum(axis=2))
        logs = Bounds(prior + lower.sum(axis=2) - error, prior + upper.sum(axis=2) + error)
        return self.as_scores(logs), error

    def at(self, points: Array) -> Bounds:
        """Return (scores, rows) bounds at the rows of `points`."""
        terms = self.terms(points)
        return self.summed(terms, terms)[0]

    def upper_bound(self, boxes: Boxes) -> UpperBound:
        """Maximise each box's weighted sum of scores, by taking each column at its best value."""
        # With two classes, the one score is the second's log-probability less the first's.
        weights = boxes.weights if len(self.prior) > 2 else boxes.weights * (-1, 1)
        point = boxes.low
        lower = upper = self.terms(point)
        best = worst = np.einsum("bk,kbc->bc", weights, lower)  # (boxes, columns)
        for values in (boxes.high, *self.turning_points(boxes, weights)):
            terms = self.terms(values)
            lower, upper = np.minimum(lower, terms), np.maximum(upper, terms)
            weighted = np.einsum("bk,kbc->bc", weights, terms)
            point = np.where(weighted > best, values, point)
            best, worst = np.maximum(best, weighted), np.minimum(worst, weighted)
        scores, error = self.summed(lower, upper)
        highest = best.sum(axis=1) + weights @ self.prior + (np.abs(weights) * error.T).sum(axis=1)
        highest[np.isinf(scores.upper).any(axis=0)] = np.inf
        gains = (best - worst)[:, boxes.sides]
        point = np.where(gains > 0, point[:, boxes.sides], np.nan)
        return UpperBound.halving(boxes, highest, point, gains)

    def bound_work(self, n_sides: int) -> int:
        """Return roughly how many numbers `upper_bound` handles for a box with so many sides."""
        return self.work * n_sides

    def sweep(self, matrix: Array, columns: Array, grid: Grid) -> Sweep:
        """Return bounds on the rows' scores as each of `columns` alone takes the grid's values."""
        return _BayesSweep(self, matrix, columns, grid)

    def decomposed(self) -> DecomposedModel:
        """Return this engine with the decision and the probabilities of naive Bayes."""
        return DecomposedModel(self, SIGN if len(self.prior) == 2 else Highest(), Logistic())


class _BayesSweep(Sweep):
    """Replaces the moving column's term in the log-probabilities of the unchanged row."""

    def __init__(self, engine: BayesEngine, matrix: Array, columns: Array, grid: Grid) -> None:
        self._engine, self._matrix, self._columns, self._grid = engine, matrix, columns, grid
        terms = engine.terms(matrix)
        self.start, self._error = engine.summed(terms, terms)
        logs = engine.prior[:, None] + terms.sum(axis=2)
        #: For each moving column, the (classes, rows) log-probabilities without its term.
        self._others = [logs - terms[..., column] for column in columns]

    def _scores(self, move: int, rows: Array | slice, terms: Bounds) -> Bounds:
        """Return bounds on the scores, if a moving column has these (classes, n, rows) terms."""
        others = self._others[move][:, None, rows]
        error = self._error[:, None, rows] + ROUNDING * np.abs(terms.lower)
        logs = Bounds(others + terms.lower - error, others + terms.upper + error)
        return self._engine.as_scores(logs)

    def spans(self) -> Bounds:
        """Return (scores, columns, 2, rows) bounds from each path's start to its last step."""
        ends = self._grid.ends()
        lower, upper = np.empty((2, len(self.start.lower), *ends.shape))
        for move, column in enumerate(self._columns):
            terms = self._engine.span(column, self._matrix[:, column], ends[move])
            lower[:, move], upper[:, move] = self._scores(move, ALL, terms)
        return Bounds(lower, upper)

    def steps(self, paths: Paths) -> Bounds:
        """Return (scores, steps, paths) bounds at each step of these paths."""
        values = self._grid.of(paths)
        lower, upper = np.empty((2, len(self.start.lower), *values.shape))
        for move, group in paths.by_move():
            terms = self._engine.terms(values[:, group], [self._columns[move]])
            scores = self._scores(move, paths.row[group], Bounds(terms, terms))
            lower[..., group], upper[..., group] = scores
        return Bounds(lower, upper)


class TableBayes(BayesEngine):
    """Orange's naive Bayes, which looks each column's term up by its category's code."""

    takes_missing = True

    def __init__(self, prior: Array, tables: Sequence[Array]) -> None:
        """Take the classes' probabilities, and each column's (classes, categories) terms."""
        with np.errstate(divide="ignore"):
            self.prior = np.maximum(np.log(prior), -1e6)
        self.work = 4 * len(prior)
        padded = [np.pad(table, ((0, 0), (0, 1))) for table in tables]
        #: All the tables side by side. Each ends with zeros, which a missing value adds.
        self.table = np.hstack([np.empty((len(prior), 0)), *padded])
        widths = np.array([table.shape[1] for table in padded], np.intp)
        #: For each column, the positions in `table` of its missing value and first category.
        self._missing = np.cumsum(widths) - 1
        self._first = self._missing - widths + 1

    def terms(self, values: Array, columns: Columns = ALL) -> Array:
        """Look up each category code's (classes, *values.shape) terms. A NaN gives zeros."""
        positions = np.fmin(np.floor(values) + self._first[columns], self._missing[columns])
        return self.table.take(positions.astype(np.intp), axis=1)

    def turning_points(self, boxes: Boxes, weights: Array) -> list[Array]:
        """Return a (boxes, columns) matrix for each category between the ends of the boxes."""
        first = np.floor(boxes.low)
        widest = int(np.nan_to_num(boxes.high - first).max())
        return [np.minimum(first + code, boxes.high) for code in range(1, widest)]

    def span(self, column: int, start: Array, ends: Array) -> Bounds:
        """Bound the term by the column's whole table, except on paths that keep their category."""
        table = self.table[:, None, None, self._first[column] : self._missing[column] + 1]
        stays, term = ends == start, self.terms(start[None], [column])
        return Bounds(np.where(stays, term, table.min(-1)), np.where(stays, term, table.max(-1)))

    def as_scores(self, logs: Bounds) -> Bounds:
        """Return bounds on the scores, infinite where Orange's `exp` may under- or overflow."""
        lower, upper = log_odds(logs)
        unsafe = (logs.lower.max(axis=0) < -600) | (logs.upper.max(axis=0) > 600)
        if unsafe.any():
            lower, upper = np.where(unsafe, -np.inf, lower), np.where(unsafe, np.inf, upper)
        return Bounds(lower, upper)


class GaussianBayes(BayesEngine):
    """scikit-learn's GaussianNB, in which a term is a parabola that peaks at the class's mean."""

    def __init__(self, model: Any) -> None:
        self.means, self.variances = model.theta_, model.var_
        self.prior = np.log(model.class_prior_) - np.log(2 * np.pi * model.var_).sum(axis=1) / 2
        self.work = 4 * len(self.prior)

    def terms(self, values: Array, columns: Columns = ALL) -> Array:
        """Return -(value - mean)² / (2 variance) for each class, as (classes, *values.shape)."""
        deviations = values - self.means[:, None, columns]
        return deviations**2 * (-0.5 / self.variances[:, None, columns])

    def turning_points(self, boxes: Boxes, weights: Array) -> list[Array]:
        """Return the vertex of each column's weighted sum of parabolas, clipped to the box."""
        vertex = (weights @ (self.means / self.variances)) / (weights @ (1 / self.variances))
        return [np.fmin(np.fmax(vertex, boxes.low), boxes.high)]

    def span(self, column: int, start: Array, ends: Array) -> Bounds:
        """Bound the term by its values at both ends, or by 0 where the path passes the mean."""
        near, far = self.terms(start[None], [column]), self.terms(ends, [column])
        mean = self.means[:, column, None, None]
        passes_mean = (start - mean) * (ends - mean) <= 0
        return Bounds(np.minimum(near, far), np.where(passes_mean, 0, np.maximum(near, far)))


def classifier(estimator: Any) -> DecomposedModel | None:
    """Decompose a GaussianNB in double precision with no zero variance or prior, or return None."""
    if (
        is_exactly(estimator, "sklearn.naive_bayes", "GaussianNB")
        and estimator.var_.dtype == estimator.class_prior_.dtype == np.float64
        and len(estimator.classes_) > 1
        and estimator.var_.all()
        and estimator.class_prior_.all()
    ):
        return GaussianBayes(estimator).decomposed()
    return None
