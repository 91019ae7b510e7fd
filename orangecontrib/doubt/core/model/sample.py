"""The values of one column, with the summaries that plans read from them."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from ..util.arrays import Array

#: A missing category is tried at this many values at most. Beyond the first few, rare ones
#: are left out.
MOST_COMMON, ALWAYS_COMMON, RARE = 9, 3, 0.05


class Sample(NamedTuple):
    """One column of the reference."""

    #: Numbers or, if there are `categories`, indices into those. NaN is missing.
    values: Array
    categories: Sequence[Any] | None = None

    def known(self) -> Array:
        return self.values[np.isfinite(self.values)]

    def measured(self) -> Array:
        """The known values, without a mean that was filled in among whole numbers."""
        values = self.known()
        fractions = values[values != np.rint(values)]
        if not 0 < len(fractions) < len(values) or np.ptp(fractions):
            return values
        fill, whole = fractions[0], values[values != fractions[0]]
        is_mean = fill != round(fill, 2) and abs(fill - whole.mean()) < whole.std() / 2
        return whole if is_mean else values

    def counts(self) -> dict[Any, int]:
        """How often each value occurs, in their order."""
        if self.categories is None:
            values, counts = np.unique(self.measured(), return_counts=True)
            return dict(zip(values.tolist(), counts.tolist(), strict=True))
        by_code = np.bincount(self.known().astype(np.intp)).tolist()
        return {label: n for label, n in zip(self.categories, by_code, strict=False) if n}

    def spread(self) -> float:
        values = self.known()
        low, high = np.percentile(values, (1, 99))
        return float(high - low or np.ptp(values))

    def deciles(self) -> tuple[float, ...]:
        """Values that occur, each once."""
        values = np.sort(self.known())
        places = [-(-tenth * len(values) // 10) - 1 for tenth in range(1, 10)]
        return tuple(dict.fromkeys(values[places].tolist())) if len(values) else ()

    def commonest(self) -> tuple[Any, ...]:
        counts = self.counts()
        ranked = sorted(counts, key=counts.__getitem__, reverse=True)[:MOST_COMMON]
        least = RARE * sum(counts.values())
        frequent = [value for value in ranked[ALWAYS_COMMON:] if counts[value] >= least]
        return (*ranked[:ALWAYS_COMMON], *frequent)
