"""How one feature moves, and by which steps."""

import math
from dataclasses import dataclass
from numbers import Real

import numpy as np

from ..aliases import Array
from ..errors import DoubtError
from ..saving import PUBLIC_MODULE

MAX_STEPS = 1000
MAX_LIMIT = 1000


def _is_number(value: object) -> bool:
    return isinstance(value, Real) and math.isfinite(value)


def _require_positive(what: str, value: float | None) -> None:
    if value is None or not _is_number(value) or value <= 0:
        raise DoubtError(f"The {what} must be a number above zero, not {value!r}.")


@dataclass(frozen=True)
class Nudge:
    """How a feature moves.

    `by` is "value" (percent of the value itself), "spread" (percent of `spread`,
    by default the reference's 1st to 99th percentile) or "units" (a `tolerance`
    reached at the limit). Giving `spread` or `tolerance` implies it.
    `whole` keeps to whole numbers; `low` and `high` bound the moved value.
    """

    __module__ = PUBLIC_MODULE

    by: str = "value"
    tolerance: float | None = None
    spread: float | None = None
    whole: bool = False
    low: float | None = None
    high: float | None = None

    def __post_init__(self) -> None:
        if self.by not in ("value", "spread", "units"):
            raise DoubtError(f"Nudge by 'value', 'spread' or 'units', not {self.by!r}.")
        for by, what in (("units", "tolerance"), ("spread", "spread")):
            if getattr(self, what) is not None:
                if self.by not in ("value", by):
                    raise DoubtError("Give a Nudge a tolerance or a spread, not both.")
                _require_positive(what, getattr(self, what))
                object.__setattr__(self, "by", by)
        if self.by == "units":
            _require_positive("tolerance", self.tolerance)
        if not all(b is None or _is_number(b) for b in (self.low, self.high)):
            raise DoubtError("A bound must be a finite number, or None for no bound.")
        if self.low is not None and self.high is not None and self.low > self.high:
            raise DoubtError(f"The lower bound {self.low:g} is above the upper, {self.high:g}.")

    def __str__(self) -> str:
        parts = [f"± {self.tolerance:g}" if self.by == "units" else f"% of {self.by}"]
        if self.whole:
            parts.append("whole")
        if self.low is not None:
            parts.append(f"≥ {self.low:g}")
        if self.high is not None:
            parts.append(f"≤ {self.high:g}")
        return ", ".join(parts)


def make_steps(limit: float, step: float) -> Array:
    """The multiples of `step` below `limit`, then the limit itself."""
    _require_positive("limit", limit)
    _require_positive("step", step)
    if limit > MAX_LIMIT:
        raise DoubtError(f"The limit is in percent and can be at most {MAX_LIMIT}.")
    if limit / step > MAX_STEPS + 1e-9:
        raise DoubtError(
            f"A limit of {limit:g}% in steps of {step:g}% makes more than "
            f"{MAX_STEPS} steps each way. Use a larger step."
        )
    count = math.ceil(limit / step - 1e-9)
    # Through text, so that three steps of 0.1 are 0.3.
    below = [float(f"{index * step:.12g}") for index in range(1, count)]
    return np.array([*below, limit], dtype=float)
