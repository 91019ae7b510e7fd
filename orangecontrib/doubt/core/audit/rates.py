"""Shares of rows, with their intervals and their words."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import special, stats

from ..util.words import percent
from .counts import Counts, MarkedRows

#: How often chance alone may pass for a finding.
SIGNIFICANCE = 0.05
#: Fewer rows than this are no segment, and no end of a range of rates.
FEWEST_ROWS = 10


@dataclass(frozen=True, eq=False)
class Rate:
    """The marked share of a set of rows. The share uses weights; `count` and `total` are rows."""

    tally: Counts

    @classmethod
    def of(cls, marks: MarkedRows) -> "Rate":
        return cls(marks.counts())

    @property
    def count(self) -> int:
        return int(self.tally.rows[1])

    @property
    def total(self) -> int:
        return int(self.tally.size)

    @property
    def weight(self) -> float:
        """The weight of the marked rows, which is their number if rows have no weights."""
        return float(self.tally.weights[1])

    @property
    def is_known(self) -> bool:
        """Whether any row counts towards it."""
        return bool(self.tally.weights.any())

    @property
    def share(self) -> float:
        return self.weight / float(self.tally.weights.sum()) if self.is_known else np.nan

    @cached_property
    def interval(self) -> tuple[float, float]:
        """Wilson's interval at 95%, for the effective number of rows."""
        if not self.is_known:
            return np.nan, np.nan
        share = self.share
        pull = float(special.ndtri(1 - SIGNIFICANCE / 2)) ** 2 / self.tally.effective_size()
        centre = (share + pull / 2) / (1 + pull)
        half = (pull * share * (1 - share) + pull**2 / 4) ** 0.5 / (1 + pull)
        return centre - half if share > 0 else 0.0, centre + half if share < 1 else 1.0

    @property
    def counts(self) -> str:
        return f"{self.count:,} of {self.total:,}"

    def without(self, part: "Rate") -> "Rate":
        return Rate(self.tally - part.tally)

    def differs_from_rest(self, whole: "Rate") -> float:
        """Return the p-value of Fisher's exact test against the other rows of `whole`."""
        table = np.rint(self.tally.table(whole.tally)).astype(int)
        return float(stats.fisher_exact(table).pvalue)

    def columns(self, name: str) -> dict[str, float]:
        return dict(zip(column_names(name), (self.share, *self.interval), strict=True))

    def __str__(self) -> str:
        return percent(self.share)


def column_names(name: str) -> list[str]:
    """Return the names of the columns that hold a rate and the ends of its interval."""
    return [name, f"{name}, low", f"{name}, high"]
