"""Which features move and how: the default rule, and the plan frozen from it."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from .basics import Array, DoubtError, Name, listing
from .nudge import Nudge, make_steps
from .saving import FORMAT, PUBLIC_MODULE, check_format

#: With fewer known values than this, the reference says nothing about a feature.
MIN_REFERENCE = 20
UNREAD = "not read by the model"
_IDENTIFIER = re.compile(r"(?i:(^|[\W_])(id|uid|key|index|no|nr)\.?$|^id[\W_])|[a-z](Id|ID)$")

Features = Iterable[Name] | Mapping[Name, Nudge] | None
Reference = Callable[[Name], Array]


@dataclass(frozen=True)
class Column:
    """One of the user's own columns, as far as it is known without its values."""

    name: Name
    numeric: bool = True
    #: Why it stays still by default, if it does.
    left_out: str = ""
    #: What the user should know about its origin.
    note: str = ""
    read: bool = True
    #: Whether it is recomputed when other columns move.
    follows: bool = False


@dataclass(frozen=True)
class Choice:
    """What the default rule does with a column, and why."""

    column: Column
    nudge: Nudge | None
    reason: str


@dataclass(frozen=True, eq=False)
class Plan:
    """All that decides a row's verdict, besides the row and the model."""

    __module__ = PUBLIC_MODULE

    nudges: Mapping[Name, Nudge]
    limit: float
    step: float
    joint: bool
    #: The limit at which tolerances are reached. It outlives `within`.
    full_limit: float

    @cached_property
    def features(self) -> list[Name]:
        return list(self.nudges)

    @cached_property
    def steps(self) -> Array:
        return make_steps(self.limit, self.step)

    def percent(self, levels: Array) -> Array:
        """Signed step numbers as signed percents; level 0 is no move."""
        return np.sign(levels) * np.append(0.0, self.steps)[np.abs(levels)]

    def move(self, feature: int, values: Array, percent: Array | float) -> Array:
        return self.nudges[self.features[feature]].apply(values, percent, self.full_limit)

    def covers(self, other: "Plan") -> bool:
        """Whether `other` is this plan, cut short at one of its steps."""
        rescaled = self.full_limit != other.full_limit and any(
            nudge.by == "units" for nudge in self.nudges.values()
        )
        return (
            list(self.nudges.items()) == list(other.nudges.items())
            and (self.step, self.joint) == (other.step, other.joint)
            and other.limit in self.steps
            and not rescaled
        )

    def within(self, limit: float) -> "Plan":
        make_steps(limit, self.step)
        if limit > self.limit:
            raise DoubtError(
                f"This analysis went up to {self.limit:g}%. Run it again for {limit:g}%."
            )
        return replace(self, limit=float(limit))

    def to_data(self) -> dict[str, Any]:
        """The plan in numbers, text, lists and dictionaries, as saved models hold it."""
        return {"format": FORMAT, **asdict(self)}

    @classmethod
    def from_data(cls, data: Mapping[str, Any]) -> "Plan":
        check_format(data)
        nudges = data["nudges"]
        if "format" in data:  # 0.1.0 saved the objects themselves
            nudges = {name: Nudge(**fields) for name, fields in nudges.items()}
        return cls(nudges, data["limit"], data["step"], data["joint"], data["full_limit"])

    def __getstate__(self) -> dict[str, Any]:
        return self.to_data()

    def __setstate__(self, state: Mapping[str, Any]) -> None:
        vars(self).update(vars(self.from_data(state)))


def shared_columns(descriptions: Iterable[Sequence[Column]]) -> list[Column]:
    """The columns of one data set as several models see it: read if any reads them."""
    merged: dict[Name, Column] = {}
    for columns in descriptions:
        merged.update((c.name, c) for c in columns if c.read or c.name not in merged)
    return list(merged.values())


def choose(column: Column, reference: Reference) -> Choice:
    """Apply the default rule to one column."""
    nudge, reason = None, column.left_out or ("" if column.read else UNREAD)
    if not reason:
        nudge, reason = _choose_by_values(column.name, _known(reference(column.name)))
    return Choice(column, nudge, "; ".join(filter(None, (reason, column.note))))


def _known(values: Array) -> Array:
    return values[np.isfinite(values)]


def _choose_by_values(name: Name, values: Array) -> tuple[Nudge | None, str]:
    if len(values) < MIN_REFERENCE:
        return Nudge(), "too few values to judge its scale"
    low, high = values.min(), values.max()
    if low == high:
        return None, "constant"
    if not ((values > low) & (values < high)).any():
        return None, "two-valued flag"
    if _is_identifier(name, values, high - low):
        return None, "row identifier"
    if low < 0:
        return Nudge(spread=_spread(values)), "has negative values"
    if values.std() < 0.1 * values.mean():
        return Nudge(spread=_spread(values)), "varies in a narrow band"
    return Nudge(), "ratio scale"


def _is_identifier(name: Name, values: Array, span: float) -> bool:
    # Measurements this dense would repeat about five times or more.
    too_dense = len(values) ** 2 >= 10 * span
    if not (too_dense or _IDENTIFIER.search(str(name))):
        return False
    # Most columns give themselves away in their first values, which saves a sort.
    return all(
        (part == np.rint(part)).all() and len(np.unique(part)) == len(part)
        for part in (values[:100], values)
    )


def _spread(values: Array) -> float:
    low, high = np.percentile(values, (1, 99))
    return float(high - low or np.ptp(values))


def make_plan(
    columns: Sequence[Column],
    reference: Reference,
    features: Features,
    limit: float,
    step: float,
    joint: bool,
) -> Plan:
    """Settle the features, and read each spread from the reference."""
    make_steps(limit, step)
    if features is None:
        nudges = default_nudges([choose(column, reference) for column in columns])
    else:
        nudges = _given_nudges(columns, features)
    for name, nudge in nudges.items():
        if nudge.by == "spread" and nudge.spread is None:
            values = _known(reference(name))
            if not len(values) or not np.ptp(values):
                raise DoubtError(
                    f"'{name}' has no spread in the reference data. "
                    "Nudge it by its value or by a tolerance."
                )
            nudges[name] = replace(nudge, spread=_spread(values))
    return Plan(nudges, float(limit), float(step), bool(joint), float(limit))


def default_nudges(choices: Sequence[Choice]) -> dict[Name, Nudge]:
    nudges = {c.column.name: c.nudge for c in choices if c.nudge}
    if not nudges:
        reasons = ", ".join(f"'{c.column.name}' ({c.reason})" for c in choices[:6])
        raise DoubtError(
            "There are no numeric features to nudge. Add one, or choose features yourself."
            + (f"\nLeft out: {reasons}{', …' if len(choices) > 6 else ''}" if choices else "")
        )
    return nudges


def _given_nudges(columns: Sequence[Column], features: Iterable[Name]) -> dict[Name, Nudge]:
    single = isinstance(features, str) or not isinstance(features, Iterable)
    given = [features] if single else list(features)
    names = [getattr(feature, "name", feature) for feature in given]  # Orange's variables
    by_name = {column.name: column for column in columns}
    if not names:
        raise DoubtError("No feature is chosen. Choose at least one numeric feature.")
    if unknown := [name for name in names if name not in by_name]:
        raise DoubtError(f"The data has no feature {listing(unknown)}. It has {listing(by_name)}.")
    if len(set(names)) < len(names):
        twice = dict.fromkeys(name for name in names if names.count(name) > 1)
        raise DoubtError(f"{listing(twice)} is chosen twice. Name each feature once.")
    if fixed := [name for name in names if not by_name[name].numeric]:
        raise DoubtError(f"Only numeric features can be nudged. Leave out {listing(fixed)}.")
    nudges = list(features.values()) if isinstance(features, Mapping) else [Nudge()] * len(names)
    if not all(isinstance(nudge, Nudge) for nudge in nudges):
        raise DoubtError("Map each feature to a Nudge, such as Nudge(tolerance=2).")
    return {by_name[name].name: nudge for name, nudge in zip(names, nudges, strict=True)}
