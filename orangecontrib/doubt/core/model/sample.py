"""The values of one column, with the summaries that are read from them.

The column is usually one of the reference: the data from which the planner and the search for ways
learn each feature's scale and typical values.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from ..util.arrays import Array

#: `commonest` returns at most the first number of values. Beyond the second number, it leaves out
#: those whose share of the rows is below the third.
MOST_COMMON, ALWAYS_COMMON, RARE = 9, 3, 0.05


class Sample(NamedTuple):
    """One column's values, numeric or categorical."""

    #: Numbers or, if there are `categories`, indices into those. NaN is missing.
    values: Array
    categories: Sequence[Any] | None = None

    def known(self) -> Array:
        """Return the values that are neither missing nor infinite."""
        return self.values[np.isfinite(self.values)]

    def measured(self) -> Array:
        """Return the known values, without a mean that was imputed among whole numbers.

        Such a mean is the column's only fraction, has more than two decimals, and lies near the
        mean of the rest. Left in, it would hide that the feature is whole.
        """
        values = self.known()
        fractions = values[values != np.rint(values)]
        if not 0 < len(fractions) < len(values) or np.ptp(fractions):
            return values
        fill, whole = fractions[0], values[values != fractions[0]]
        is_mean = fill != round(fill, 2) and abs(fill - whole.mean()) < whole.std() / 2
        return whole if is_mean else values

    def counts(self) -> dict[Any, int]:
        """Return how often each value occurs, in ascending order or in that of the categories."""
        if self.categories is None:
            values, counts = np.unique(self.measured(), return_counts=True)
            return dict(zip(values.tolist(), counts.tolist(), strict=True))
        by_code = np.bincount(self.known().astype(np.intp)).tolist()
        return {label: n for label, n in zip(self.categories, by_code, strict=False) if n}

    def spread(self) -> float:
        """Return the range from the 1st to the 99th percentile, or the full one if that is 0."""
        values = self.known()
        low, high = np.percentile(values, (1, 99))
        return float(high - low or np.ptp(values))

    def deciles(self) -> tuple[float, ...]:
        """Return the nine deciles, without repeats. Each is a value that occurs in the column."""
        values = np.sort(self.known())
        # The k-th decile is the value of rank ceil(k * n / 10), counted from 1.
        places = [-(-tenth * len(values) // 10) - 1 for tenth in range(1, 10)]
        return tuple(dict.fromkeys(values[places].tolist())) if len(values) else ()

    def commonest(self) -> tuple[Any, ...]:
        """Return the most frequent values, commonest first, to try in place of a missing one."""
        counts = self.counts()
        ranked = sorted(counts, key=counts.__getitem__, reverse=True)[:MOST_COMMON]
        min_count = RARE * sum(counts.values())
        frequent = [value for value in ranked[ALWAYS_COMMON:] if counts[value] >= min_count]
        return (*ranked[:ALWAYS_COMMON], *frequent)
