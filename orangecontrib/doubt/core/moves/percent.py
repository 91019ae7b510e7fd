"""The paper's move: a number goes up and down by steps of a percent."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..aliases import Array, Name
from .move import signed
from .nudge import Nudge

#: The most numbers that are worked out in one call. These still fit in the processor's cache.
RUN_CELLS = 50_000


@dataclass(frozen=True, eq=False)
class PercentMove:
    feature: Name
    nudge: Nudge
    #: The size of each step.
    percents: Array
    #: The percent at which a tolerance is reached.
    full_limit: float

    @property
    def cause(self) -> str:
        return {"value": "percent", "spread": "spread", "units": "tolerance"}[self.nudge.by]

    @property
    def n_steps(self) -> int:
        return len(self.percents)

    def value_at(self, values: Array, sign: Array | int, step: Array | int) -> Array:
        return self.by_percent(values, sign * self.percents[step - 1])

    def real_percent(self, percent: Any) -> Any:
        """What a step on the limit's scale amounts to for this feature."""
        own = self.nudge.percent
        return percent if own is None else percent * own / self.full_limit

    def by_percent(self, values: Array, percent: Array | float) -> Array:
        nudge = self.nudge
        with np.errstate(over="ignore"):
            if nudge.tolerance is not None:
                moved = values + nudge.tolerance * (percent / self.full_limit)
            elif nudge.spread is not None:
                moved = values + nudge.spread * percent / 100
            else:
                moved = values * (100 + self.real_percent(percent))
                moved /= 100
        if nudge.low is not None:  # a value already out of bounds is not pulled in
            np.maximum(moved, np.minimum(values, nudge.low), out=moved)
        if nudge.high is not None:
            np.minimum(moved, np.maximum(values, nudge.high), out=moved)
        if nudge.whole:  # towards the value, so that no move exceeds its step
            below = np.floor(moved)
            np.maximum(below, values, out=below)
            np.minimum(below, np.ceil(moved, out=moved), out=moved)
        return moved

    def size(self, signed_step: int) -> str:
        percent = np.sign(signed_step) * self.percents[abs(signed_step) - 1]
        if self.nudge.tolerance is not None:
            return signed(self.nudge.tolerance * percent / self.full_limit)
        of_what = " of spread" if self.nudge.by == "spread" else ""
        return f"{signed(self.real_percent(percent))}%{of_what}"


def alike_runs(moves: Sequence[object], cells_each: int) -> Iterator[slice]:
    """Neighbours that move by one rule, so that one call can serve a run of many features."""
    nudges = [move.nudge if isinstance(move, PercentMove) else None for move in moves]
    start, longest = 0, RUN_CELLS // cells_each
    for end, nudge in enumerate([*nudges[1:], None], 1):
        if nudge is None or nudge != nudges[start] or end - start >= longest:
            yield slice(start, end)
            start = end
