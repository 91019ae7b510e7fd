"""Is the flag worth heeding? Counts at every limit, beside two baselines.

Everything is counted once, so moving the limit costs the same for any number of rows.
Level 0 is no limit: nothing is flagged.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import stats

from ..aliases import Array
from ..result import Result
from ..words import counted
from .measures import (
    accuracy,
    constant_cost,
    correct,
    gain_lift_ks,
    measures,
    ratio,
    total,
    total_cost,
)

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


class Advice(NamedTuple):
    level: int
    #: Per row, on rows that had no say in the choice.
    cost: float
    cost_without: float


class Scorecard:
    def __init__(self, result: Result, actual: Array, margin: Array, n_classes: int) -> None:
        """`actual` has a class index for each judged row, or -1."""
        self.limits = np.append(0.0, result.plan.steps)
        self.size, self.n_classes = len(result), n_classes
        never = len(self.limits)
        level = np.where(result.doubt, result.nearest_step, never).astype(int)
        self.flagged = np.cumsum(np.bincount(level, minlength=never))[:never]

        # As many rows by lowest margin; ties are broken at random, not by the file's order.
        shuffle = np.random.default_rng(0).permutation(self.size)
        rank = np.argsort(np.lexsort((shuffle, margin)))
        self.levels = np.array([level, np.searchsorted(self.flagged, rank, side="right")])

        self.has_folds = len(np.unique(result.fold)) > 1
        self._fold = result.fold if self.has_folds else shuffle % PARTS
        self._cell = np.where(actual < 0, n_classes, actual) * n_classes + result.prediction
        self._wrong = (actual >= 0) & (actual != result.prediction)
        self._labelled = actual >= 0
        self.labelled = int(self._labelled.sum())
        # (folds, levels, actual, predicted); the last actual class stands for unlabelled
        self._doubt, self._by_margin = (self._up_to(levels) for levels in self.levels)
        self._all = self._up_to(np.zeros(self.size, int))
        self._untested = self._all - self._up_to(result.first_tested())
        # (levels) rows and errors that only the flag picks, then only the margin
        self._only = [
            [self._between(own, other, rows) for rows in (self._labelled, self._wrong)]
            for own, other in (self.levels, self.levels[::-1])
        ]

    def _up_to(self, levels: Array) -> Array:
        shape = (self._fold.max() + 1, len(self.limits) + 1, self.n_classes + 1, self.n_classes)
        cells = (self._fold * shape[1] + levels) * (shape[2] * shape[3]) + self._cell
        counts = np.bincount(cells, minlength=int(np.prod(shape))).reshape(shape)
        return counts.cumsum(axis=1)[:, :-1]

    def _between(self, own: Array, other: Array, rows: Array) -> Array:
        """How many of `rows` are picked by `own` but not yet by `other`, at each level."""
        rows = rows & (own < other)
        enter, leave = (np.bincount(x[rows], minlength=len(self.limits) + 1) for x in (own, other))
        return np.cumsum(enter - leave)[:-1]

    def _rejected(self) -> tuple[Array, Array]:
        """(methods, levels, actual, predicted) rejected labelled rows, and all of them."""
        everyone = self._all[:, 0, :-1].sum(axis=0)
        random = everyone * (self.flagged / self.size)[:, None, None]
        pooled = (counts[:, :, :-1].sum(axis=0) for counts in (self._doubt, self._by_margin))
        return np.array([*pooled, random]), everyone

    @staticmethod
    def _cost(everyone: Array, rejected: Array, costs: Costs) -> Array:
        reviewed = costs.review + np.diag(costs.matrix)[:, None]
        return total_cost(everyone - rejected, costs.matrix) + total_cost(rejected, reviewed)

    def curves(self, costs: Costs) -> dict[str, Array]:
        """(methods, levels) for each curve. Without labels, only the first two are known."""
        rate = np.tile(self.flagged / self.size, (len(METHODS), 1))
        rejected, everyone = self._rejected()
        right = correct(rejected)
        gain, lift, ks = gain_lift_ks(
            total(rejected) - right, right, total(everyone) - correct(everyone), correct(everyone)
        )
        return {
            "Doubt rate": rate,
            "Coverage": 1 - rate,
            "Remaining error": 1 - accuracy(everyone - rejected),
            "Errors caught": gain,
            "Lift": lift,
            "K-S": ks,
            "Cost": ratio(self._cost(everyone, rejected, costs), total(everyone)),
        }

    def scores(self, level: int, costs: Costs, target: int | None) -> dict[str, float]:
        """The table's row. "± x" is the standard deviation of x over the folds."""
        everyone, doubt, untested = (c[:, level] for c in (self._all, self._doubt, self._untested))
        untested = untested * (level > 0)
        stable = everyone - doubt - untested
        errors, caught = (total(c[:, :-1]) - correct(c[:, :-1]) for c in (everyone, doubt))
        shares = {"Doubt rate": (total(doubt), total(everyone))}
        row = {"Rows": self.size, "Doubtful": total(doubt).sum(), "Untested": total(untested).sum()}
        if self.labelled:
            for name, counts in (("all", everyone), ("stable", stable), ("doubtful", doubt)):
                shares[f"Accuracy, {name}"] = correct(counts[:, :-1]), total(counts[:, :-1])
            shares["Errors caught"] = caught, errors
        for name, (parts, wholes) in shares.items():
            by_fold = ratio(parts, wholes)[wholes > 0]
            spread = by_fold.std(ddof=1) if self.has_folds and len(by_fold) > 1 else np.nan
            row |= {name: ratio(parts.sum(), wholes.sum()), f"± {name}": spread}
            row |= {f"{name}: count": parts.sum(), f"{name}: of": wholes.sum()}
        if self.labelled:
            pooled, rejected = everyone[:, :-1].sum(axis=0), doubt[:, :-1].sum(axis=0)
            by_margin = self._by_margin[:, level, :-1].sum(axis=0)
            cost = self._cost(pooled, rejected, costs)
            row["Caught by margin"] = ratio(total(by_margin) - correct(by_margin), errors.sum())
            row |= measures(pooled - rejected, target)
            row |= {
                "Cost": cost / self.labelled,
                "Gain": constant_cost(pooled, costs.matrix) - cost,
            }
        return {name: float(value) for name, value in row.items()}

    def advise(self, costs: Costs) -> Advice:
        """The cheapest limit. Each fold is priced at the limit that the others choose."""
        by_fold = self._cost(self._all[:, :, :-1], self._doubt[:, :, :-1], costs)
        pooled = by_fold.sum(axis=0)
        chosen = np.round(pooled - by_fold, 9).argmin(axis=1)  # the lowest of equal limits
        cost = by_fold[np.arange(len(chosen)), chosen].sum()
        level = int(np.round(pooled, 9).argmin())
        return Advice(level, cost / self.labelled, pooled[0] / self.labelled)

    def catch(self, level: int) -> tuple[int, int, Array]:
        """Of the labelled rows: how many are flagged, how many wrong, and each method's catch."""
        rejected, everyone = self._rejected()
        caught = total(rejected[:, level]) - correct(rejected[:, level])
        return int(total(rejected[0, level])), int(total(everyone) - correct(everyone)), caught

    def verdict(self, level: int) -> str:
        """In words, how the flag did against the baselines."""
        rows, errors, (doubt, margin, random) = self.catch(level)
        if not rows or not errors:
            return "No labelled row is doubtful." if errors else "The model made no errors."
        chance = stats.hypergeom(self.labelled, errors, rows)
        beats_chance = 2 * min(chance.sf(doubt - 1), chance.cdf(doubt)) < SIGNIFICANCE
        # The rows that both pick say nothing about which is better.
        table = [(wrong[level], picked[level] - wrong[level]) for picked, wrong in self._only]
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

    def by_group(self, groups: Array, count: int) -> tuple[Array, Array]:
        """For group indices (-1 for none): sizes, and (2, levels, groups) rows picked."""
        known, width = groups >= 0, len(self.limits) + 1
        picked = [
            np.bincount(levels[known] * count + groups[known], minlength=width * count)
            .reshape(width, count)
            .cumsum(axis=0)
            for levels in self.levels
        ]
        return picked[0][-1], np.array(picked)[:, :-1]
