"""The paper's move: a number goes up and down by steps of a percent."""

from dataclasses import dataclass

import numpy as np

from ..aliases import Array, Name
from ..words import feature_name, rounded
from .nudge import Nudge


@dataclass(frozen=True, eq=False)
class PercentMove:
    feature: Name
    nudge: Nudge
    #: The size of each step.
    percents: Array
    #: The percent at which a tolerance is reached.
    full_limit: float

    @property
    def n_steps(self) -> int:
        return len(self.percents)

    def value_at(self, values: Array, sign: Array | int, step: Array | int) -> Array:
        return self.by_percent(values, sign * self.percents[step - 1])

    def by_percent(self, values: Array, percent: Array | float) -> Array:
        nudge = self.nudge
        with np.errstate(over="ignore"):
            if nudge.tolerance is not None:
                moved = values + nudge.tolerance * (percent / self.full_limit)
            elif nudge.spread is not None:
                moved = values + nudge.spread * percent / 100
            else:
                moved = values * (100 + percent)
                moved /= 100
        if nudge.low is not None:  # a value already out of bounds is not pulled in
            np.maximum(moved, np.minimum(values, nudge.low), out=moved)
        if nudge.high is not None:
            np.minimum(moved, np.maximum(values, nudge.high), out=moved)
        if nudge.whole:  # towards the value, so that no move exceeds its step
            moved = np.where(
                moved > values,
                np.maximum(np.floor(moved), values),
                np.minimum(np.ceil(moved), values),
            )
        return moved

    def words(self, start: float, end: float, step: int) -> str:
        nudge, percent = self.nudge, self.percents[step - 1]
        way = "higher" if end > start else "lower"
        if nudge.by == "units" or nudge.whole or end in (nudge.low, nudge.high):
            size = f"{rounded(abs(end - start))} {way}"
        elif nudge.by == "spread":
            size = f"{way} by {percent:g}% of its spread"
        else:
            size = f"{percent:g}% {way}"
        digits = 7 if abs(end - start) > 1e-5 * abs(start) else 14
        values = f"{rounded(start, digits)} → {rounded(end, digits)}"
        return f"{feature_name(self.feature)} were {size} ({values})"
