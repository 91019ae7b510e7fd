"""The moves: each gives the other values that one feature is tried at.

A `Plan` makes them, and the searches and the explanations use them. A move has two paths from a
row's value, down (sign -1) and up (sign 1), whose steps are numbered from 1. A feature may have
several moves: by percent, by one unit, and to typical values where it is missing.

The *limit* is the size of the last step, in percent. A `Nudge` holds the settings by which one
feature moves.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

import numpy as np

from ..util.arrays import Array, Name
from ..util.words import rounded
from .nudges import Nudge

#: The signs of the two paths. An axis of length 2 always has down first, then up.
SIGNS = np.array([-1, 1])


class Kind(NamedTuple):
    """What is known of all the moves of one kind."""

    #: Its name in `Result.cause`.
    cause: str
    #: What the widgets and the Cause column call it.
    label: str
    #: For a kind whose values are only a list, none of them above or below the row's own, this is
    #: what such a value is called. It is empty for the kinds that move up and down.
    listed_value: str = ""


#: Every kind, in the order of the Cause column's values.
KINDS = (
    PERCENT := Kind("percent", "% of value"),
    SPREAD := Kind("spread", "% of spread"),
    TOLERANCE := Kind("tolerance", "tolerance"),
    UNIT := Kind("unit", "one unit"),
    CATEGORY := Kind("category", "other category", "another value"),
    MISSING := Kind("missing", "unknown value", "a typical value"),
)
#: The kind of a `PercentMove`, for each `by` of its `Nudge`.
SIZED_KINDS = {"value": PERCENT, "spread": SPREAD, "units": TOLERANCE}


class SteppedValues(Protocol):
    """The values that one feature may take in place of a row's own.

    They lie along two paths, down and up, and are numbered from 1. A later step is never
    nearer to the start than an earlier one. A step that cannot be taken gives the start.
    """

    @property
    def n_steps(self) -> int:
        """The number of steps along each path."""

    def value_at(self, values: Array, sign: Array | int, step: Array | int) -> Array:
        """Return a new array of the `values` moved to a step. The arguments broadcast."""


class Move(SteppedValues, Protocol):
    """A feature's stepped values, with what the search and the explanations need to know."""

    @property
    def feature(self) -> Name: ...

    @property
    def kind(self) -> Kind: ...

    @property
    def rounds_to_whole(self) -> bool:
        """Whether its steps are rounded to whole numbers, so that the first may change nothing."""

    @property
    def mirrors_negatives(self) -> bool:
        """Whether "up" lowers a negative value, as adding a percent of that value does."""

    def size(self, signed_step: int) -> str:
        """Return a step's short label, such as "−3%" or "+1". Positive is towards higher values."""


def moved(move: Move, values: Array, signed_steps: Array) -> Array:
    """Return the values after steps that are negative for down, and 0 for no move."""
    steps = np.maximum(np.abs(signed_steps), 1)
    return np.where(signed_steps == 0, values, move.value_at(values, np.sign(signed_steps), steps))


def differs(start: Array, end: Array) -> Array:
    """Return a mask of the values that a step changed. An `end` that is NaN is no change."""
    return (end != start) & (end == end)


def signed(size: float, digits: int = 3) -> str:
    """Return a rounded number with its sign, such as "+1.5" or "−3"."""
    return f"{'+' if size > 0 else '−'}{rounded(abs(size), digits)}"


#: One call computes at most this many values, so that they stay in the processor's cache.
RUN_CELLS = 50_000


@dataclass(frozen=True, eq=False)
class PercentMove:
    """Moves a number by the plan's steps: in percent of its value or spread, or to a tolerance."""

    feature: Name
    nudge: Nudge
    #: The size of each step, in percent on the limit's scale.
    percents: Array
    #: The percent on that scale at which the nudge's tolerance, or its own percent, is reached.
    full_limit: float

    @property
    def kind(self) -> Kind:
        return SIZED_KINDS[self.nudge.by]

    @property
    def n_steps(self) -> int:
        return len(self.percents)

    @property
    def rounds_to_whole(self) -> bool:
        return self.nudge.whole

    @property
    def mirrors_negatives(self) -> bool:
        return self.nudge.by == "value"

    def value_at(self, values: Array, sign: Array | int, step: Array | int) -> Array:
        """Return the values moved by the percent of this step, down or up as `sign` says."""
        return self.by_percent(values, sign * self.percents[step - 1])

    def real_percent(self, percent: Any) -> Any:
        """Return a percent on the limit's scale, rescaled if the feature has a percent of its own.

        With a limit of 5% and `Nudge(percent=10)`, 1 gives 2. It takes a number or an array, and
        returns the same kind.
        """
        at_limit = self.nudge.percent
        return percent if at_limit is None else percent * at_limit / self.full_limit

    def by_percent(self, values: Array, percent: Array | float) -> Array:
        """Return the values moved by any signed percent on the limit's scale, not only by a step.

        They keep within the nudge's bounds, and to whole numbers if it asks for those.
        """
        nudge = self.nudge
        with np.errstate(over="ignore"):
            if nudge.tolerance is not None:
                moved = values + nudge.tolerance * (percent / self.full_limit)
            elif nudge.spread is not None:
                moved = values + nudge.spread * percent / 100
            else:
                moved = values * (100 + self.real_percent(percent))
                moved /= 100
        if nudge.low is not None:  # A value that is out of bounds already is not pulled in.
            np.maximum(moved, np.minimum(values, nudge.low), out=moved)
        if nudge.high is not None:
            np.minimum(moved, np.maximum(values, nudge.high), out=moved)
        if nudge.whole:  # Round towards the start, so that no move exceeds its step.
            below = np.floor(moved)
            np.maximum(below, values, out=below)
            np.minimum(below, np.ceil(moved, out=moved), out=moved)
        return moved

    def size(self, signed_step: int) -> str:
        """Return a step's label, such as "−3%", "+3% of spread" or, for a tolerance, "+0.4"."""
        percent = np.sign(signed_step) * self.percents[abs(signed_step) - 1]
        if self.nudge.tolerance is not None:
            return signed(self.nudge.tolerance * percent / self.full_limit)
        of_what = " of spread" if self.nudge.by == "spread" else ""
        return f"{signed(self.real_percent(percent))}%{of_what}"


def alike_runs(moves: Sequence[object], cells_each: int) -> Iterator[slice]:
    """Yield slices of consecutive moves with equal nudges, so that one call can move them all.

    Any move but a `PercentMove` is alone in its slice. A move computes `cells_each` values, and a
    slice of several computes at most `RUN_CELLS`.
    """
    nudges = [move.nudge if isinstance(move, PercentMove) else None for move in moves]
    start, longest = 0, RUN_CELLS // cells_each
    for end, nudge in enumerate([*nudges[1:], None], 1):
        if nudge is None or nudge != nudges[start] or end - start >= longest:
            yield slice(start, end)
            start = end


@dataclass(frozen=True, eq=False)
class UnitMove:
    """Moves a number to the next whole number, down or up."""

    feature: Name
    #: A step that would leave this range is not taken.
    low: float
    high: float
    #: Whether "up" lowers a negative value. It does if the feature's `PercentMove` does, so that
    #: the search can follow both moves along the same path.
    mirrors_negatives: bool

    kind = UNIT
    n_steps = 1
    rounds_to_whole = False

    def value_at(self, values: Array, sign: Array | int, step: Array | int) -> Array:
        """Return the next whole number down or up, or the value itself if that is out of range."""
        direction = np.multiply(sign, step, dtype=float)
        if self.mirrors_negatives and (values < 0).any():
            direction = np.where(values < 0, -direction, direction)
        # This is floor + 1 going up, and ceiling - 1 going down. Adding 0.0 turns -0.0 into 0.0.
        moved = direction * (np.floor(direction * values) + 1) + 0.0
        return np.where((self.low <= moved) & (moved <= self.high), moved, values)

    def size(self, signed_step: int) -> str:
        """Return the step's label, which is "+1" or "−1"."""
        return signed(signed_step)


@dataclass(frozen=True, eq=False)
class CategoryMove:
    """Swaps a category: down goes through the values before the row's, and up those after it."""

    feature: Name
    #: The category's values in their order, as the model's adapter codes them.
    codes: Array
    #: Whether only the values beside the row's own are tried.
    neighbors_only: bool

    kind = CATEGORY
    rounds_to_whole = mirrors_negatives = False

    @property
    def n_steps(self) -> int:
        return 1 if self.neighbors_only else max(len(self.codes), 1)

    def value_at(self, values: Array, sign: Array | int, step: Array | int) -> Array:
        """Return the codes `step` places before or after each value, stopping at the ends."""
        start = self._positions(values)
        wanted: Array = start + sign * step
        if not len(self.codes):
            return np.broadcast_to(values, wanted.shape).copy()
        # A value that is not among the codes comes before them all, but has no neighbours.
        stays = np.isnan(values) | ((start < 0) & ((wanted < 0) | self.neighbors_only))
        return np.where(stays, values, self.codes.take(wanted, mode="clip"))

    def _positions(self, values: Array) -> Array:
        """Return the position of each value in `codes`, or -1 if it is not there."""
        order = np.argsort(self.codes)
        positions = np.append(order, -1)[np.searchsorted(self.codes[order], values)]
        return np.where(np.append(self.codes, np.nan)[positions] == values, positions, -1)

    def size(self, signed_step: int) -> str:
        """Return the label that all steps share, as a swap has no size."""
        return "other value"


@dataclass(frozen=True, eq=False)
class FillMove:
    """Tries typical values in place of a missing one. A known value does not move.

    The first step down is the most typical value, and both paths lead away from it.
    """

    feature: Name
    #: Numbers in rising order, or the codes of categories with the commonest first.
    typical: Array
    is_number: bool

    kind = MISSING
    rounds_to_whole = mirrors_negatives = False

    @property
    def middle(self) -> int:
        """The position in `typical` of the most typical value: the middle one, or the commonest."""
        return (len(self.typical) - 1) // 2 if self.is_number else 0

    @property
    def n_steps(self) -> int:
        """The length of the longer path. The path down includes the middle value."""
        return max(self.middle + 1, len(self.typical) - self.middle - 1)

    def value_at(self, values: Array, sign: Array | int, step: Array | int) -> Array:
        """Return the values, with each missing one replaced by the typical value at this step."""
        wanted = self.middle + np.where(sign < 0, 1 - step, step)
        fills = np.append(self.typical, np.nan)[np.clip(wanted, 0, len(self.typical) - 1)]
        return np.where(np.isnan(values), fills, values)

    def size(self, signed_step: int) -> str:
        """Return the label that all steps share, as filling a missing value has no size."""
        return "unknown"
