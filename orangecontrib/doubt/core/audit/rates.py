"""Shares of rows, with their intervals and their words."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import stats

from ..aliases import Array

#: How often chance alone may pass for a finding.
SIGNIFICANCE = 0.05
#: Fewer rows than this are no segment, and no end of a range of rates.
FEWEST_ROWS = 10


@dataclass(frozen=True)
class Rate:
    count: int
    total: int

    @classmethod
    def of(cls, marks: Array) -> "Rate":
        return cls(int(np.count_nonzero(marks)), len(marks))

    @property
    def share(self) -> float:
        return self.count / self.total if self.total else np.nan

    @cached_property
    def interval(self) -> tuple[float, float]:
        """Wilson's, at 95%."""
        if not self.total:
            return np.nan, np.nan
        low, high = stats.binomtest(self.count, self.total).proportion_ci(method="wilson")
        return float(low), float(high)

    @property
    def counts(self) -> str:
        return f"{self.count:,} of {self.total:,}"

    def without(self, part: "Rate") -> "Rate":
        return Rate(self.count - part.count, self.total - part.total)

    def differs_from(self, other: "Rate") -> float:
        """The p-value of Fisher's exact test."""
        table = [(rate.count, rate.total - rate.count) for rate in (self, other)]
        return float(stats.fisher_exact(table).pvalue)

    def columns(self, name: str) -> dict[str, float]:
        low, high = self.interval
        return {name: self.share, f"{name}, low": low, f"{name}, high": high}

    def __str__(self) -> str:
        return percent(self.share)


def percent(share: float) -> str:
    """Never rounded to none or all."""
    if np.isnan(share):
        return "–"
    if 0 < share < 0.0005:
        return "under 0.1%"
    if 0.995 <= share < 1:
        return "over 99%"
    return f"{share:.1%}" if 0 < share < 0.0995 else f"{share:.0%}"
