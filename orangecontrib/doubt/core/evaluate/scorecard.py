"""Is the flag worth heeding? Counts at every limit, beside two baselines.

A level is a limit's step number. Level 0 is no limit: nothing is flagged.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import stats

from ..search.result import Result
from ..util.arrays import Array
from ..util.words import counted
from .measures import constant_cost, gain_lift_ks, measures, ratio, total_cost

#: The flag, then rejecting as many rows by lowest probability margin, and at random.
METHODS = ("doubt", "lowest margin", "random")
#: Without folds, the limit is chosen and priced on this many random parts of the rows.
PARTS = 5
SIGNIFICANCE = 0.05


@dataclass(frozen=True, eq=False)
class Costs:
    #: (actual, predicted)
    matrix: Array
    #: Of one review, which is taken to end in the right class.
    review: float


class LimitAdvice(NamedTuple):
    level: int
    #: Per row, on rows that had no say in the choice.
    cost: float
    cost_without: float


class Tally(NamedTuple):
    """How many rows of some kind there are, and how many of them are labelled and wrong."""

    rows: Array
    labelled: Array
    errors: Array

    def at(self, level: int) -> "Tally":
        return Tally(*(counts[:, level] for counts in self))

    def without(self, other: "Tally") -> "Tally":
        return Tally(*(own - less for own, less in zip(self, other, strict=True)))


class Scorecard:
    def __init__(self, result: Result, actual: Array, margin: Array, n_classes: int) -> None:
        """`actual` has a class index for each judged row, or -1."""
        self.limits = np.append(0.0, result.plan.steps)
        self.size, self.n_classes = len(result), n_classes
        self._actual, self._predicted = actual, result.prediction
        self._labelled = actual >= 0
        self._wrong = self._labelled & (actual != result.prediction)
        self.labelled, self._errors = int(self._labelled.sum()), int(self._wrong.sum())

        shuffle = np.random.default_rng(0).permutation(self.size)
        self.has_folds = len(np.unique(result.fold)) > 1
        self._fold = result.fold if self.has_folds else shuffle % PARTS

        # (rows) the level from which the flag picks each row
        self._flagged_from = result.first_doubted()
        # (folds, levels) for each of the tallies
        self._all = self._tally(np.zeros(self.size, int))
        self._tested = self._tally(result.first_tested())
        self._doubt = self._tally(self._flagged_from)
        self.flagged = self._doubt.rows.sum(axis=0)

        # As many rows by lowest margin; ties are broken at random, not by the file's order.
        rank = np.argsort(np.lexsort((shuffle, margin)))
        self._margin_from = np.searchsorted(self.flagged, rank, side="right")
        self._by_margin = self._tally(self._margin_from)
        self._by_both = self._tally(np.maximum(self._flagged_from, self._margin_from))

        #: How many decisions would change if measured again, once `count_changes` was told.
        self.changes: float | None = None
        self._changes_caught = np.full((len(METHODS), len(self.limits)), np.nan)

    def count_changes(self, chances: Array) -> None:
        """From each row's chance of a change, which needs no labels."""
        self._changes_caught = ratio(self._picked_sums(chances), chances.sum())
        self.changes = float(chances.sum())

    def _picked_sums(self, weights: Array) -> Array:
        """(methods, levels) the sum of `weights` over the rows that each method rejects."""
        doubt = self._by_fold(self._flagged_from, weights).sum(axis=0)
        margin = self._by_fold(self._margin_from, weights).sum(axis=0)
        return np.array([doubt, margin, weights.sum() * self.flagged / self.size])

    def _by_fold(self, levels: Array, weights: Array) -> Array:
        """(folds, levels) the sum of `weights`, with each row counting from its level on."""
        width = len(self.limits) + 1  # the last is for rows that never count
        count = self._fold.max() + 1
        sums = np.bincount(self._fold * width + levels, weights, count * width)
        return sums.reshape(count, width).cumsum(axis=1)[:, :-1]

    def _tally(self, levels: Array) -> Tally:
        kinds = np.ones(self.size), self._labelled, self._wrong
        return Tally(*(self._by_fold(levels, kind).astype(int) for kind in kinds))

    def _confusion(self, rows: Array) -> Array:
        cells = self._actual[rows] * self.n_classes + self._predicted[rows]
        return np.bincount(cells, minlength=self.n_classes**2).reshape(self.n_classes, -1)

    def _picked(self) -> tuple[Array, Array]:
        """(methods, levels) the labelled rows that each method rejects, and the errors in them."""
        return self._picked_sums(self._labelled), self._picked_sums(self._wrong)

    def _row_costs(self, costs: Costs) -> tuple[Array, Array]:
        """(rows) what the model's answer costs, and how much more a review would."""
        answer = costs.matrix[self._actual, self._predicted]
        review = costs.review + costs.matrix[self._actual, self._actual]
        return answer * self._labelled, (review - answer) * self._labelled

    def _cost_curves(self, costs: Costs) -> Array:
        answer, extra = self._row_costs(costs)
        return ratio(answer.sum() + self._picked_sums(extra), self.labelled)

    def curves(self, costs: Costs) -> dict[str, Array]:
        """(methods, levels) for each curve. Without labels, only the first three are known."""
        rate = np.tile(self.flagged / self.size, (len(METHODS), 1))
        rows, caught = self._picked()
        gain, lift, ks = gain_lift_ks(
            caught, rows - caught, self._errors, self.labelled - self._errors
        )
        return {
            "Doubt rate": rate,
            "Coverage": 1 - rate,
            "Changes caught": self._changes_caught,
            "Remaining error": ratio(self._errors - caught, self.labelled - rows),
            "Errors caught": gain,
            "Lift": lift,
            "K-S": ks,
            "Cost": self._cost_curves(costs),
        }

    def scores(self, level: int, costs: Costs, target: int | None) -> dict[str, float]:
        """The table's row. "± x" is the standard deviation of x over the folds."""
        everyone, doubt = self._all.at(level), self._doubt.at(level)
        tested = self._tested.at(level) if level else everyone
        stable, untested = tested.without(doubt), everyone.without(tested)
        shares = {"Doubt rate": (doubt.rows, everyone.rows)}
        row = {"Rows": self.size, "Doubtful": doubt.rows.sum(), "Untested": untested.rows.sum()}
        if self.changes is not None:
            row["Changes expected"] = self.changes
            row["Changes caught"], row["Changes caught by margin"], _ = self._changes_caught[
                :, level
            ]
        if self.labelled:
            for name, tally in (("all", everyone), ("stable", stable), ("doubtful", doubt)):
                shares[f"Accuracy, {name}"] = tally.labelled - tally.errors, tally.labelled
            shares["Errors caught"] = doubt.errors, everyone.errors
        for name, (parts, wholes) in shares.items():
            by_fold = ratio(parts, wholes)[wholes > 0]
            spread = by_fold.std(ddof=1) if self.has_folds and len(by_fold) > 1 else np.nan
            row |= {name: ratio(parts.sum(), wholes.sum()), f"± {name}": spread}
            row |= {f"{name}: count": parts.sum(), f"{name}: of": wholes.sum()}
        if self.labelled:
            pooled = self._confusion(self._labelled)
            rejected = self._confusion(self._labelled & (self._flagged_from <= level))
            reviewed = costs.review + np.diag(costs.matrix)[:, None]
            cost = total_cost(pooled - rejected, costs.matrix) + total_cost(rejected, reviewed)
            row["Caught by margin"] = ratio(self._by_margin.at(level).errors.sum(), self._errors)
            row |= measures(pooled - rejected, target)
            row |= {
                "Cost": cost / self.labelled,
                "Gain": constant_cost(pooled, costs.matrix) - cost,
            }
        return {name: float(value) for name, value in row.items()}

    def advise(self, costs: Costs) -> LimitAdvice:
        """The cheapest limit. Each fold is priced at the limit that the others choose."""
        answer, extra = self._row_costs(costs)
        by_fold = self._by_fold(self._flagged_from, extra)
        pooled = by_fold.sum(axis=0)
        chosen = _cheapest(pooled - by_fold, extra)
        cost = answer.sum() + by_fold[np.arange(len(chosen)), chosen].sum()
        level = int(_cheapest(pooled, extra))
        return LimitAdvice(level, cost / self.labelled, answer.sum() / self.labelled)

    def catch(self, level: int) -> tuple[int, int, Array]:
        """Of the labelled rows: how many are flagged, how many wrong, and each method's catch."""
        rows, caught = self._picked()
        return int(rows[0, level]), self._errors, caught[:, level]

    def verdict(self, level: int) -> str:
        """In words, how the flag did against the baselines."""
        rows, errors, (doubt, margin, random) = self.catch(level)
        if not rows or not errors:
            return "No labelled row is doubtful." if errors else "The model made no errors."
        chance = stats.hypergeom(self.labelled, errors, rows)
        beats_chance = 2 * min(chance.sf(doubt - 1), chance.cdf(doubt)) < SIGNIFICANCE
        # The rows that both pick say nothing about which is better.
        alone = (t.without(self._by_both).at(level) for t in (self._doubt, self._by_margin))
        table = [(own.errors.sum(), (own.labelled - own.errors).sum()) for own in alone]
        differs = stats.fisher_exact(table).pvalue < SIGNIFICANCE

        def judged(clear: bool, rival: float, name: str) -> str:
            if not clear:
                return f"too few rows to tell it from {name}"
            return f"{'better' if doubt > rival else 'worse'} than {name}"

        return (
            f"Doubt caught {doubt:.0f} of {counted(errors, 'error')} in {counted(rows, 'row')}; "
            f"lowest margin {margin:.0f}, random {random:.1f}. "
            f"Verdict: {judged(differs, margin, 'lowest margin')}; "
            f"{judged(beats_chance, random, 'random')}."
        )


def _cheapest(sums: Array, terms: Array) -> Array:
    """The lowest of the levels that cost the least, but for the rounding of `terms` in `sums`."""
    noise = 1e-11 * np.abs(terms).sum()
    return (sums <= sums.min(axis=-1, keepdims=True) + noise).argmax(axis=-1)
