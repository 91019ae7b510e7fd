"""The conditions that segments are made of, and how far a count of doubt stands out."""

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


def strength_of(counts: Counts, among: Counts) -> Array:
    """The likelihood ratio statistic, where the doubt rate clearly exceeds the others'; else 0."""
    own, rest = counts.table(among)
    both = own + rest
    shares = both / np.maximum(both.sum(axis=-1, keepdims=True), 1e-300)
    strength = 2 * sum(
        special.rel_entr(line, line.sum(axis=-1, keepdims=True) * shares).sum(axis=-1)
        for line in (own, rest)
    )
    odds, other_odds = own[..., 1] * rest[..., 0], rest[..., 1] * own[..., 0]
    is_clear = (odds >= LEAST_ODDS_RATIO * other_odds) & (odds > 0) & (counts.size >= FEWEST_ROWS)
    return np.where(is_clear, strength, 0)


def p_value_of(counts: Counts, among: Counts) -> Array:
    """The probability of as much doubt or more, by Fisher's exact test."""
    own, rest = map(np.rint, counts.table(among))
    both = own + rest
    return stats.hypergeom.sf(own[..., 1] - 1, both.sum(axis=-1), both[..., 1], own.sum(axis=-1))


def stand_out(counts: Counts, among: Counts, level: float) -> Array:
    """Whether the rate is clearly higher than that of the others `among` which they are."""
    is_strong = strength_of(counts, among) >= least_strength(level)
    return is_strong & (p_value_of(counts, among) <= level) if is_strong.any() else is_strong


def least_strength(level: float) -> float:
    """A quick sieve: what is weaker does not pass the exact test at this level."""
    return float(special.ndtri(level) ** 2)


class Condition(NamedTuple):
    """A column's value lies in these bins, or between them."""

    bins: AttributeBins
    first: int
    last: int

    def holds(self) -> Array:
        return (self.bins.codes >= self.first) & (self.bins.codes <= self.last)

    def overlaps(self, other: "Condition") -> bool:
        return self.bins is other.bins and self.first <= other.last and other.first <= self.last

    def __str__(self) -> str:
        return self.bins.condition(self.first, self.last)


class Conditions:
    """All that are tried on one column: each category, or each run of bands."""

    def __init__(self, bins: AttributeBins, doubt: MarkedRows) -> None:
        self.bins, count = bins, len(bins.sizes)
        first = last = np.arange(count)
        if isinstance(bins, NumberBins):
            runs = np.triu_indices(bins.n_known, 1)
            first, last = np.append(first, runs[0]), np.append(last, runs[1])
        by_bin = doubt.counts_by(bins.codes, count).sums
        before = Counts(np.concatenate([np.zeros_like(by_bin[:1]), by_bin.cumsum(axis=0)]))
        counts = before[last + 1] - before[first]
        kept = (counts.size >= FEWEST_ROWS) & (counts.size < len(doubt))
        self._first, self._last, self.counts = first[kept], last[kept], counts[kept]
        #: The indices of those that join pairs.
        self.paired = self._paired()

    def __len__(self) -> int:
        return len(self._first)

    def __getitem__(self, index: int) -> Condition:
        return Condition(self.bins, int(self._first[index]), int(self._last[index]))

    def _paired(self) -> Array:
        if not isinstance(self.bins, NumberBins):
            return np.argsort(-self.counts.size, kind="stable")[:PAIRED_CATEGORIES]
        first, last, count = self._first, self._last, self.bins.n_known
        is_open_ended = (first == 0) | (last >= count - 1)
        is_coarse = (count <= 5) | ((first % 2 == 0) & (last % 2 == 1))
        return np.flatnonzero(is_open_ended | is_coarse)

    def cells(self) -> tuple[Array, Array]:
        """Few codes for the rows, and (paired conditions, codes) which each condition takes."""
        each = np.arange(len(self.bins.sizes))
        takes = (self._first[self.paired, None] <= each) & (each <= self._last[self.paired, None])
        takes, cell_of_bin = np.unique(takes, axis=1, return_inverse=True)
        return cell_of_bin.ravel()[self.bins.codes], takes.astype(float)
