"""`Nudge`, by which the user or the default rule says how one feature moves, and a limit's steps.

A nudge only describes. The plan turns it into the moves of `moves.py`, which compute the values.
"""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from numbers import Real

import numpy as np

from ..util.arrays import Array
from ..util.errors import DoubtError
from ..util.saving import PUBLIC_MODULE
from ..util.words import listing

#: A move has at most this many steps each way.
MAX_STEPS = 1000
#: The highest limit, in percent.
MAX_LIMIT = 1000
#: The values of `Nudge.by` for a number, each with the option that implies it.
_SIZED = {"value": "percent", "spread": "spread", "units": "tolerance"}
#: The values of `Nudge.by` for a category, each with its description for the user.
SWAPS = {"category": "any other value", "neighbor": "the next value"}


def _is_number(value: object) -> bool:
    return isinstance(value, Real) and math.isfinite(value)


def _require_positive(what: str, value: float | None) -> None:
    if value is None or not _is_number(value) or value <= 0:
        raise DoubtError(f"The {what} must be a number above zero, not {value!r}.")


@dataclass(frozen=True)
class Nudge:
    """How a feature moves.

    A number moves `by` "value" (percent of the value itself), "spread" (percent of `spread`,
    by default the reference's 1st to 99th percentile) or "units" (a `tolerance` reached at
    the limit). Giving `spread` or `tolerance` implies it. With `percent`, the limit stands
    for that percent of the value. `whole` keeps to whole numbers, and `unit` also tries one
    more and one less. `low` and `high` bound the moved value.

    A category moves by "category" to each other value, or by "neighbor" to those beside it.
    """

    __module__ = PUBLIC_MODULE

    by: str = "value"
    tolerance: float | None = None
    spread: float | None = None
    whole: bool = False
    low: float | None = None
    high: float | None = None
    percent: float | None = None
    unit: bool = False

    def __post_init__(self) -> None:
        """Refuse options that conflict, and set `by` and `whole` where other options imply them."""
        if self.by not in (*_SIZED, *SWAPS):
            raise DoubtError(f"Nudge by one of {listing((*_SIZED, *SWAPS))}, not {self.by!r}.")
        sizes = {size: by for by, size in _SIZED.items() if getattr(self, size) is not None}
        has_bound = self.low is not None or self.high is not None
        if self.swaps and (sizes or self.whole or self.unit or has_bound):
            raise DoubtError("Another category has no size, so its Nudge takes no other option.")
        for size, by in sizes.items():
            if len(sizes) > 1 or self.by not in ("value", by):
                raise DoubtError("Give a Nudge one of a tolerance, a spread and a percent.")
            _require_positive(size, getattr(self, size))
            object.__setattr__(self, "by", by)
        if self.by == "units":
            _require_positive("tolerance", self.tolerance)
        if (self.percent or 0) > MAX_LIMIT:
            raise DoubtError(f"A feature's own percent can be at most {MAX_LIMIT}.")
        if self.unit:
            object.__setattr__(self, "whole", True)
        if not all(b is None or _is_number(b) for b in (self.low, self.high)):
            raise DoubtError("A bound must be a finite number, or None for no bound.")
        if self.low is not None and self.high is not None and self.low > self.high:
            raise DoubtError(f"The lower bound {self.low:g} is above the upper, {self.high:g}.")

    @property
    def swaps(self) -> bool:
        """Whether it gives another category, and not a nearby number."""
        return self.by in SWAPS

    @property
    def has_own_size(self) -> bool:
        """Whether it has a tolerance or a percent of its own, which it reaches at any limit."""
        return self.tolerance is not None or self.percent is not None

    def __str__(self) -> str:
        if self.swaps:
            return SWAPS[self.by]
        if self.has_own_size:
            parts = [f"± {self.tolerance:g}" if self.tolerance else f"± {self.percent:g}%"]
        else:
            parts = [f"% of {self.by}"]
        if self.whole:
            parts.append("whole, and ± 1" if self.unit else "whole")
        if self.low is not None:
            parts.append(f"≥ {self.low:g}")
        if self.high is not None:
            parts.append(f"≤ {self.high:g}")
        return ", ".join(parts)


def make_steps(limit: float, step: float) -> Array:
    """Return the steps in percent: the multiples of `step` below `limit`, then the limit itself."""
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
    return np.array([*multiples(step, range(1, count)), limit], dtype=float)


def multiples(step: float, counts: Iterable[int]) -> list[float]:
    """Return `step` times each count, rounded to 12 digits so that three steps of 0.1 are 0.3."""
    return [float(f"{count * step:.12g}") for count in counts]
