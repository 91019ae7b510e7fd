"""A `Rate` is the share of some rows that are *marked*, for example as doubtful or as wrong.

Every percentage in an audit is one. Its interval is Wilson's score interval (Wilson, 1927), and two
rates are compared by Fisher's exact test.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import special, stats

from ..util.words import percent
from .counts import Counts, MarkedRows

#: This is the significance level: how often chance alone may pass for a finding.
SIGNIFICANCE = 0.05
#: Fewer rows than this are no segment, and no end of a range of rates.
FEWEST_ROWS = 10


@dataclass(frozen=True, eq=False)
class Rate:
    """The marked share of a set of rows. The share uses weights; `count` and `total` are rows."""

    counts: Counts

    @classmethod
    def of(cls, marks: MarkedRows) -> "Rate":
        """Return the marked share of these rows."""
        return cls(marks.counts())

    @property
    def count(self) -> int:
        """The number of marked rows."""
        return int(self.counts.rows[1])

    @property
    def total(self) -> int:
        """The number of all rows, marked or not."""
        return int(self.counts.size)

    @property
    def weight(self) -> float:
        """The weight of the marked rows, which is their number if rows have no weights."""
        return float(self.counts.weights[1])

    @property
    def is_known(self) -> bool:
        """Whether there is a share at all, which takes a row with some weight."""
        return bool(self.counts.weights.any())

    @property
    def share(self) -> float:
        """The marked rows' share of the weight, or NaN if there is no weight."""
        return self.weight / float(self.counts.weights.sum()) if self.is_known else np.nan

    @cached_property
    def interval(self) -> tuple[float, float]:
        """The ends of Wilson's 95% score interval, for the effective number of rows, or NaN."""
        if not self.is_known:
            return np.nan, np.nan
        share = self.share
        # In the usual notation, this is z² / n.
        pull = float(special.ndtri(1 - SIGNIFICANCE / 2)) ** 2 / self.counts.effective_size()
        centre = (share + pull / 2) / (1 + pull)
        half = (pull * share * (1 - share) + pull**2 / 4) ** 0.5 / (1 + pull)
        return centre - half if share > 0 else 0.0, centre + half if share < 1 else 1.0

    @property
    def count_words(self) -> str:
        """The marked rows and all rows, as in "12 of 80"."""
        return f"{self.count:,} of {self.total:,}"

    def differs_from_rest(self, whole: "Rate") -> float:
        """Return the two-sided p-value of Fisher's exact test against the rest of `whole`."""
        table = np.rint(self.counts.table(whole.counts)).astype(int)
        return float(stats.fisher_exact(table).pvalue)

    def columns(self, name: str) -> dict[str, float]:
        """Return the share and the ends of its interval, by the names of their columns."""
        return dict(zip(column_names(name), (self.share, *self.interval), strict=True))

    def __str__(self) -> str:
        return percent(self.share)


def column_names(name: str) -> list[str]:
    """Return the names of the columns that hold a rate and the ends of its interval."""
    return [name, f"{name}, low", f"{name}, high"]
