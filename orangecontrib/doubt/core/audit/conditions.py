"""The conditions that segments are made of, and the tests of whether their doubt stands out.

`segments.py` is the caller. A *condition* says that a column's value lies in a run of bins. Its
rows are compared with the others in a 2×2 table of doubt. The likelihood-ratio statistic of the
G-test ranks and sifts the tables, and Fisher's exact test, one-sided, decides.

A row is in *doubt* if a small change alters its predicted class. A *bin* is a category, a *band* of
numbers, or the missing values. A *segment* is the rows that meet one or two conditions.
"""

from typing import NamedTuple

import numpy as np
from scipy import special, stats

from ..util.arrays import Array
from .bins import AttributeBins, NumberBins
from .counts import Counts, MarkedRows
from .rates import FEWEST_ROWS

#: The odds of doubt must be this many times those elsewhere. Many rows make trifles significant.
LEAST_ODDS_RATIO = 1.5
#: Of a column's categories, only this many of the commonest join pairs.
PAIRED_CATEGORIES = 20


def g_statistic(counts: Counts, among: Counts) -> Array:
    """Return the G statistic of each set of rows, against the others `among` which it lies.

    It is 0 unless the set has FEWEST_ROWS rows, and LEAST_ODDS_RATIO times the others' odds.
    """
    inside, rest = counts.table(among)
    both = inside + rest
    shares = both / np.maximum(both.sum(axis=-1, keepdims=True), 1e-300)
    statistic = 2 * sum(
        special.rel_entr(line, line.sum(axis=-1, keepdims=True) * shares).sum(axis=-1)
        for line in (inside, rest)
    )
    # Both odds are multiplied by both denominators, which may be 0.
    odds, other_odds = inside[..., 1] * rest[..., 0], rest[..., 1] * inside[..., 0]
    is_clear = (odds >= LEAST_ODDS_RATIO * other_odds) & (odds > 0) & (counts.size >= FEWEST_ROWS)
    return np.where(is_clear, statistic, 0)


def fisher_p_value(counts: Counts, among: Counts) -> Array:
    """Return the probability of as much doubt or more in a random subset of the rows `among`."""
    inside, rest = map(np.rint, counts.table(among))
    both = inside + rest
    return stats.hypergeom.sf(inside[..., 1] - 1, both.sum(-1), both[..., 1], inside.sum(-1))


def stands_out(counts: Counts, among: Counts, level: float) -> Array:
    """Tell whether each set has clearly more doubt than the others `among` which it lies.

    It must pass both the G-test and Fisher's exact test at the significance `level`.
    """
    passes = g_statistic(counts, among) >= critical_g(level)
    return passes & (fisher_p_value(counts, among) <= level) if passes.any() else passes


def critical_g(level: float) -> float:
    """Return the critical value of a one-sided G-test: a quick sieve before the exact test."""
    return float(special.ndtri(level) ** 2)


class Condition(NamedTuple):
    """The condition that a column's value lies in the bins from `first` to `last`, inclusive."""

    bins: AttributeBins
    first: int
    last: int

    def holds(self) -> Array:
        """Return a mask of the rows that meet it."""
        return (self.bins.codes >= self.first) & (self.bins.codes <= self.last)

    def overlaps(self, other: "Condition") -> bool:
        """Tell whether both are on the same column, and share a bin."""
        return self.bins is other.bins and self.first <= other.last and other.first <= self.last

    def __str__(self) -> str:
        return self.bins.condition(self.first, self.last)


class Conditions:
    """All the conditions that are tried on one column: each bin, and each run of bands."""

    def __init__(self, bins: AttributeBins, doubt: MarkedRows) -> None:
        """Count the doubt under each condition, and drop those that take too few rows, or all."""
        self.bins = bins
        first = last = np.arange(len(bins))
        if isinstance(bins, NumberBins):
            runs = np.triu_indices(bins.n_known, 1)
            first, last = np.append(first, runs[0]), np.append(last, runs[1])
        by_bin = doubt.counts_by(bins.codes, len(bins)).sums
        cumulative = Counts(np.concatenate([np.zeros_like(by_bin[:1]), by_bin.cumsum(axis=0)]))
        counts = cumulative[last + 1] - cumulative[first]
        kept = (counts.size >= FEWEST_ROWS) & (counts.size < len(doubt))
        self._first, self._last, self.counts = first[kept], last[kept], counts[kept]
        #: These are the indices of the conditions that are also tried in pairs.
        self.paired = self._paired()

    def __len__(self) -> int:
        return len(self._first)

    def __getitem__(self, index: int) -> Condition:
        return Condition(self.bins, int(self._first[index]), int(self._last[index]))

    def _paired(self) -> Array:
        """Return the indices of the conditions to try in pairs, which would else be too many.

        They are the commonest categories, or the runs that are open-ended or have coarse edges.
        """
        if not isinstance(self.bins, NumberBins):
            return np.argsort(-self.counts.size, kind="stable")[:PAIRED_CATEGORIES]
        first, last, n_bands = self._first, self._last, self.bins.n_known
        is_open_ended = (first == 0) | (last >= n_bands - 1)
        is_coarse = (n_bands <= 5) | ((first % 2 == 0) & (last % 2 == 1))
        return np.flatnonzero(is_open_ended | is_coarse)

    def merged_bins(self) -> tuple[Array, Array]:
        """Merge the bins that no paired condition tells apart, to keep tables of pairs small.

        Return each row's merged bin, and a (paired conditions, merged bins) matrix that is 1 where
        the condition takes the bin.
        """
        bins = np.arange(len(self.bins))
        takes = (self._first[self.paired, None] <= bins) & (bins <= self._last[self.paired, None])
        takes, merged = np.unique(takes, axis=1, return_inverse=True)
        return merged.ravel()[self.bins.codes], takes.astype(float)
