"""What every kind of move offers the search and the explanations."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

import numpy as np

from ..util.arrays import Array, Name
from ..util.words import rounded
from .nudges import Nudge

#: Down, then up.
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
    """The values that one feature may take in place of its own.

    They lie along two paths, down and up, and are numbered from 1. A later step is never
    nearer to the start than an earlier one. A step that cannot be taken gives the start.
    """

    @property
    def n_steps(self) -> int:
        """Each way."""

    def value_at(self, values: Array, sign: Array | int, step: Array | int) -> Array:
        """A new array. The arguments broadcast."""


class Move(SteppedValues, Protocol):
    """Those values, with their words."""

    @property
    def feature(self) -> Name: ...

    @property
    def kind(self) -> Kind: ...

    def size(self, signed_step: int) -> str:
        """In a few letters, such as "−3%" or "+1". Positive is towards higher values."""


def moved(move: Move, values: Array, signed_steps: Array) -> Array:
    """The values after steps that are negative for down, and 0 for none."""
    steps = np.maximum(np.abs(signed_steps), 1)
    return np.where(signed_steps == 0, values, move.value_at(values, np.sign(signed_steps), steps))


def differs(start: Array, end: Array) -> Array:
    """Whether a step changed the value. A missing value that stays missing has not changed."""
    return (end != start) & (end == end)


def signed(size: float, digits: int = 3) -> str:
    return f"{'+' if size > 0 else '−'}{rounded(abs(size), digits)}"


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
    def kind(self) -> Kind:
        return SIZED_KINDS[self.nudge.by]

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


@dataclass(frozen=True, eq=False)
class UnitMove:
    feature: Name
    #: The least and the most that it may become.
    low: float
    high: float
    #: Whether a negative value goes down on the way "up", as it does by percent of value.
    #: The search can then follow this move and that one along the same path.
    mirrors_negatives: bool

    kind = UNIT
    n_steps = 1

    def value_at(self, values: Array, sign: Array | int, step: Array | int) -> Array:
        way = np.multiply(sign, step, dtype=float)
        if self.mirrors_negatives and (values < 0).any():
            way = way * (1 - 2 * (values < 0))
        moved = way * (np.floor(way * values) + 1) + 0.0
        return np.where((self.low <= moved) & (moved <= self.high), moved, values)

    def size(self, signed_step: int) -> str:
        return signed(signed_step)


@dataclass(frozen=True, eq=False)
class CategoryMove:
    """Down goes through the values before the row's own, and up through those after it."""

    feature: Name
    #: The values in their order, as the judge codes them.
    codes: Array
    neighbors_only: bool

    kind = CATEGORY

    @property
    def n_steps(self) -> int:
        return 1 if self.neighbors_only else max(len(self.codes), 1)

    def value_at(self, values: Array, sign: Array | int, step: Array | int) -> Array:
        own = self._positions(values)
        # A value that is not among them stands before them all, but has no neighbours.
        wanted: Array = own + sign * step
        stays = np.isnan(values) | ((own < 0) & ((wanted < 0) | self.neighbors_only))
        if not len(self.codes):
            return np.broadcast_to(values, wanted.shape).copy()
        return np.where(stays, values, self.codes[np.clip(wanted, 0, len(self.codes) - 1)])

    def _positions(self, values: Array) -> Array:
        order = np.append(np.argsort(self.codes), -1)
        found = order[np.searchsorted(self.codes[order[:-1]], values)]
        return np.where(np.append(self.codes, np.nan)[found] == values, found, -1)

    def size(self, signed_step: int) -> str:
        return "other value"


@dataclass(frozen=True, eq=False)
class FillMove:
    """The first step down is the most typical value, and both paths lead away from it."""

    feature: Name
    #: Numbers in rising order, or the codes of categories with the commonest first.
    typical: Array
    is_number: bool

    kind = MISSING

    @property
    def middle(self) -> int:
        return (len(self.typical) - 1) // 2 if self.is_number else 0

    @property
    def n_steps(self) -> int:
        return max(self.middle + 1, len(self.typical) - self.middle - 1)

    def value_at(self, values: Array, sign: Array | int, step: Array | int) -> Array:
        wanted: Array = self.middle + sign * step + (np.asarray(sign) < 0)
        fills = np.append(self.typical, np.nan)[np.clip(wanted, 0, len(self.typical) - 1)]
        return np.where(np.isnan(values), fills, values)

    def size(self, signed_step: int) -> str:
        return "unknown"
