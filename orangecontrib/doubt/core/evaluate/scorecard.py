"""Tells whether the doubt flag is worth heeding, at every limit and beside two baselines.

The Doubt Score widget makes a `Scorecard` for each model. The flag *rejects* the doubtful rows,
that is, sends them for review. Each baseline rejects as many rows: those of lowest probability
margin, or random ones. A *level* is a limit's step number, and at level 0 nothing is flagged.

A *limit* is the largest change of a value that is allowed, in percent. A row is *doubtful* at a
limit if a change within it alters the predicted class.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import stats

from ..search.result import Result
from ..util.arrays import Array
from ..util.words import counted
from .measures import constant_cost, gain_lift_ks, measures, ratio, total_cost

#: The ways to reject rows. An axis of methods has them in this order.
METHODS = ("doubt", "lowest margin", "random")
#: Without folds, the rows are divided into this many random ones to cross-validate the limit.
RANDOM_FOLDS = 5
SIGNIFICANCE = 0.05


@dataclass(frozen=True, eq=False)
class Costs:
    """What the user says that decisions cost."""

    #: The cost of each answer, as (actual classes, predicted classes).
    matrix: Array
    #: The cost of one review, which is taken to end in the right class.
    review: float


class LimitAdvice(NamedTuple):
    """The cheapest limit, as its level, and what it saves."""

    level: int
    #: The cost per row with such a limit, measured on rows that had no say in choosing it.
    cost: float
    #: The cost per row if nothing is reviewed.
    cost_without: float


class RowCounts(NamedTuple):
    """The number of some rows, of the labelled ones among them, and of the model's errors.

    Each is (folds, levels), or (folds,) for one level.
    """

    rows: Array
    labelled: Array
    errors: Array

    def at(self, level: int) -> "RowCounts":
        """Return the counts of each fold at one level."""
        return RowCounts(*np.array(self)[..., level])

    def without(self, subset: "RowCounts") -> "RowCounts":
        """Return the counts of these rows less those of a subset of them."""
        return RowCounts(*np.subtract(self, subset))


class Scorecard:
    """Counts, curves and costs of rejecting one result's doubtful rows, at each of its limits."""

    def __init__(self, result: Result, actual: Array, margin: Array, n_classes: int) -> None:
        """Count the rows that each method rejects at each level.

        For each judged row, `actual` has its true class index, or -1 if that is unknown. `margin`
        has the model's probability margin, which is low where the model is unsure.
        """
        #: The limit of each level, in percent.
        self.limits = np.append(0.0, result.plan.steps)
        self.size, self.n_classes = len(result), n_classes
        self._actual, self._predicted = actual, result.prediction
        self._labelled = actual >= 0
        self._wrong = self._labelled & (actual != result.prediction)
        #: The number of rows whose class is known, and of those that the model got wrong.
        self.labelled, self._errors = int(self._labelled.sum()), int(self._wrong.sum())

        shuffle = np.random.default_rng(0).permutation(self.size)
        self.has_folds = len(np.unique(result.fold)) > 1
        self._fold = result.fold if self.has_folds else shuffle % RANDOM_FOLDS

        #: The level from which the flag rejects each row.
        self._flagged_from = result.first_doubted()
        self._all = self._counts(np.zeros(self.size, int))
        self._tested = self._counts(result.first_tested())
        self._doubt = self._counts(self._flagged_from)
        #: The number of doubtful rows at each level.
        self.flagged = self._doubt.rows.sum(axis=0)

        # Ties in the margin are broken at random, and not by the file's order.
        rank = np.argsort(np.lexsort((shuffle, margin)))
        #: The level from which the baseline of lowest margin rejects each row.
        self._margin_from = np.searchsorted(self.flagged, rank, side="right")
        self._by_margin = self._counts(self._margin_from)
        self._by_both = self._counts(np.maximum(self._flagged_from, self._margin_from))

        #: How many decisions would change if measured again. It is None until `count_changes`.
        self.changes: float | None = None
        self._changes_caught = np.full((len(METHODS), len(self.limits)), np.nan)

    def count_changes(self, chances: Array) -> None:
        """Note how many decisions would change if measured again, and each method's share of them.

        `chances` has each row's probability of a change, so this needs no labels.
        """
        self._changes_caught = ratio(self._rejected(chances), chances.sum())
        self.changes = float(chances.sum())

    def _rejected(self, weights: Array) -> Array:
        """Return the sum of the rows' `weights` over the rejected rows, as (methods, levels)."""
        doubt = self._by_fold(self._flagged_from, weights).sum(axis=0)
        margin = self._by_fold(self._margin_from, weights).sum(axis=0)
        return np.array([doubt, margin, weights.sum() * self.flagged / self.size])

    def _by_fold(self, levels: Array, weights: Array) -> Array:
        """Return (folds, levels) sums of `weights`, with each row counting from its level on."""
        width = len(self.limits) + 1  # The last column is for the rows that never count.
        n_folds = self._fold.max() + 1
        sums = np.bincount(self._fold * width + levels, weights, n_folds * width)
        return sums.reshape(n_folds, width).cumsum(axis=1)[:, :-1]

    def _counts(self, levels: Array) -> RowCounts:
        """Return (folds, levels) counts, with each row counting from its entry in `levels` on."""
        masks = np.ones(self.size), self._labelled, self._wrong
        return RowCounts(*(self._by_fold(levels, mask).astype(int) for mask in masks))

    def _confusion(self, mask: Array) -> Array:
        """Return the (actual, predicted) confusion matrix of some labelled rows."""
        cells = self._actual[mask] * self.n_classes + self._predicted[mask]
        return np.bincount(cells, minlength=self.n_classes**2).reshape(self.n_classes, -1)

    def _row_costs(self, costs: Costs) -> tuple[Array, Array]:
        """Return each answer's cost, and how much more a review would cost; 0 if unlabelled."""
        answer = costs.matrix[self._actual, self._predicted]
        review = costs.review + costs.matrix[self._actual, self._actual]
        return answer * self._labelled, (review - answer) * self._labelled

    def curves(self, costs: Costs) -> dict[str, Array]:
        """Return each curve by name, as (methods, levels). All but the first three need labels."""
        rate = np.tile(self.flagged / self.size, (len(METHODS), 1))
        rejected, caught = self._rejected(self._labelled), self._rejected(self._wrong)
        n_right = self.labelled - self._errors
        gain, lift, ks = gain_lift_ks(caught, rejected - caught, self._errors, n_right)
        answer, extra = self._row_costs(costs)
        return {
            "Doubt rate": rate,
            "Coverage": 1 - rate,
            "Changes caught": self._changes_caught,
            "Remaining error": ratio(self._errors - caught, self.labelled - rejected),
            "Errors caught": gain,
            "Lift": lift,
            "K-S": ks,
            "Cost": ratio(answer.sum() + self._rejected(extra), self.labelled),
        }

    def scores(self, level: int, costs: Costs, target: int | None) -> dict[str, float]:
        """Return the model's row of the table of scores at one level, by the columns' names.

        A share "x" comes with "± x", its standard deviation over the folds, and with "x: count"
        and "x: of", its numerator and denominator. Precision and the like are measured on the rows
        that are not rejected, for the class `target` or, with None, over all classes.
        """
        everyone, doubt = self._all.at(level), self._doubt.at(level)
        tested = self._tested.at(level) if level else everyone
        stable, untested = tested.without(doubt), everyone.without(tested)
        shares = {"Doubt rate": (doubt.rows, everyone.rows)}
        row = {"Rows": self.size, "Doubtful": doubt.rows.sum(), "Untested": untested.rows.sum()}
        if self.changes is not None:
            row["Changes expected"] = self.changes
            row["Changes caught"], row["Changes caught by margin"] = self._changes_caught[:2, level]
        if self.labelled:
            for name, counts in (("all", everyone), ("stable", stable), ("doubtful", doubt)):
                shares[f"Accuracy, {name}"] = counts.labelled - counts.errors, counts.labelled
            shares["Errors caught"] = doubt.errors, everyone.errors
        for name, (parts, wholes) in shares.items():
            by_fold = ratio(parts, wholes)[wholes > 0]
            deviation = by_fold.std(ddof=1) if self.has_folds and len(by_fold) > 1 else np.nan
            row |= {name: ratio(parts.sum(), wholes.sum()), f"± {name}": deviation}
            row |= {f"{name}: count": parts.sum(), f"{name}: of": wholes.sum()}
        if self.labelled:
            pooled = self._confusion(self._labelled)
            rejected = self._confusion(self._labelled & (self._flagged_from <= level))
            review_costs = costs.review + np.diag(costs.matrix)[:, None]
            cost = total_cost(pooled - rejected, costs.matrix) + total_cost(rejected, review_costs)
            row["Caught by margin"] = ratio(self._by_margin.at(level).errors.sum(), self._errors)
            row |= measures(pooled - rejected, target)
            row["Cost"] = cost / self.labelled
            row["Gain"] = constant_cost(pooled, costs.matrix) - cost
        return {name: float(value) for name, value in row.items()}

    def advise(self, costs: Costs) -> LimitAdvice:
        """Return the cheapest limit, with its cross-validated cost.

        Each fold is priced at the limit that is cheapest for the other folds.
        """
        answer, extra = self._row_costs(costs)
        by_fold = self._by_fold(self._flagged_from, extra)
        pooled = by_fold.sum(axis=0)
        chosen = _cheapest(pooled - by_fold, extra)
        cost = answer.sum() + by_fold[np.arange(len(chosen)), chosen].sum()
        level = int(_cheapest(pooled, extra))
        return LimitAdvice(level, cost / self.labelled, answer.sum() / self.labelled)

    def catch(self, level: int) -> tuple[int, int, Array]:
        """Return how many labelled rows are flagged, all the errors, and each method's catch.

        A method's catch is the number of errors among the rows that it rejects at this level.
        """
        n_flagged = int(self._doubt.labelled[:, level].sum())
        return n_flagged, self._errors, self._rejected(self._wrong)[:, level]

    def verdict(self, level: int) -> str:
        """Return sentences on how many errors the flag caught, and whether it beat the baselines.

        It is compared with random rows by a hypergeometric test, and with the lowest margin by
        Fisher's exact test.
        """
        rows, errors, (doubt, margin, random) = self.catch(level)
        if not rows or not errors:
            return "No labelled row is doubtful." if errors else "The model made no errors."
        chance = stats.hypergeom(self.labelled, errors, rows)
        p_random = 2 * min(chance.sf(doubt - 1), chance.cdf(doubt))
        # The rows that both methods reject say nothing about which is better.
        alone = (c.without(self._by_both).at(level) for c in (self._doubt, self._by_margin))
        table = [(only.errors.sum(), (only.labelled - only.errors).sum()) for only in alone]
        p_margin = stats.fisher_exact(table).pvalue

        def compared(p_value: float, baseline_catch: float, name: str) -> str:
            if p_value < SIGNIFICANCE:
                return f"{'better' if doubt > baseline_catch else 'worse'} than {name}"
            return f"too few rows to tell it from {name}"

        return (
            f"Doubt caught {doubt:.0f} of {counted(errors, 'error')} in {counted(rows, 'row')}; "
            f"lowest margin {margin:.0f}, random {random:.1f}. "
            f"Verdict: {compared(p_margin, margin, 'lowest margin')}; "
            f"{compared(p_random, random, 'random')}."
        )


def _cheapest(costs: Array, terms: Array) -> Array:
    """Return the lowest level at which `costs`, whose last axis is the levels, is least.

    The costs are sums of some of the `terms`, and count as equal if only rounding parts them.
    """
    noise = 1e-11 * np.abs(terms).sum()
    return (costs <= costs.min(axis=-1, keepdims=True) + noise).argmax(axis=-1)
