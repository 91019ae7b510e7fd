"""Turns the user's settings into a `Plan`, and refuses those that cannot be followed.

Every interface gets its `Planner` from `run.planner_for`. The features are the user's own choice,
or else the default rule's. Their spreads, ranges, categories and typical values are read from the
reference rows here, once.

The plan is the frozen list of the values that each feature is tried at. A `Nudge` says how one
feature moves. The *reference* rows are usually the training rows. A *dummy* is a column of zeros
and ones for one value of a category.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from ..model.columns import Column, Role, as_names, groups_of, levels_of
from ..model.cutoffs import Cutoffs
from ..util.arrays import Name
from ..util.errors import DoubtError
from ..util.words import listing, short_list
from .default_rule import Choice, categories_of, choose_all
from .misread import hides_numbers
from .nudges import MAX_STEPS, Nudge, make_steps
from .plan import Fills, Plan
from .reference import Reference, TooFewRows

Features = Iterable[Name] | Mapping[Name, Nudge] | None


@dataclass(frozen=True)
class Settings:
    """What the user asks for: the arguments of `analyze`, then what only the widget offers."""

    #: The names of the features to nudge, or a nudge for each. None leaves it to the default rule.
    features: Features = None
    limit: float = 5
    step: float = 1
    joint: bool = False
    #: Whether missing values are tried at typical ones. With None, they are if `features` is None.
    missing: bool | None = None
    cutoffs: Cutoffs = ()
    #: The nudges by which the user overrules the default rule. None holds a feature still.
    overrides: Mapping[Name, Nudge | None] = field(default_factory=dict)
    #: Whether the default rule moves every number by percent of its value, as the paper does.
    paper: bool = False

    def check(self) -> None:
        """Refuse what is wrong whatever the data, before any model is fitted."""
        make_steps(self.limit, self.step)
        if self.missing not in (None, True, False):
            raise DoubtError(f"missing is True, False or None, not {self.missing!r}.")


class Planner:
    """Makes the plan for some columns, from the user's settings and the reference rows."""

    def __init__(self, columns: Sequence[Column], reference: Reference, settings: Settings) -> None:
        settings.check()
        self._columns = {column.name: column for column in columns}
        self._reference, self._settings = reference, settings

    @cached_property
    def choices(self) -> list[Choice]:
        """What the default rule does with each column."""
        return choose_all(list(self._columns.values()), self._reference, self._settings.paper)

    def plan(self) -> Plan:
        """Return the plan, or raise a DoubtError that says why there can be none."""
        settings = self._settings
        nudges = {name: self._with_spread(name, nudge) for name, nudge in self._nudges().items()}
        fills_missing = settings.features is None if settings.missing is None else settings.missing
        return Plan(
            nudges=nudges,
            limit=float(settings.limit),
            step=float(settings.step),
            joint=bool(settings.joint),
            full_limit=float(settings.limit),
            cutoffs=settings.cutoffs,
            ranges={name: self._range(name) for name, nudge in nudges.items() if nudge.unit},
            categories={name: self._swaps(name) for name, nudge in nudges.items() if nudge.swaps},
            fills=self._fills() if fills_missing else {},
            dummies=groups_of(self._columns.values()),
        )

    def _nudges(self) -> dict[Name, Nudge]:
        """Return the user's features or else the default rule's, with the user's overrides."""
        if self._settings.features is not None:
            return _given_nudges(self._columns, self._settings.features)
        movable = {choice.column.name for choice in self.choices if choice.if_asked}
        overrides = swaps_by_category(self._columns.values(), self._settings.overrides)
        overrides = {name: nudge for name, nudge in overrides.items() if name in movable}
        # Once the user has chosen features, those without a scale are simply not among them.
        refusals = [c.refusal for c in self.choices if c.refusal and c.column.name not in overrides]
        if refusals and not any(overrides.values()):
            raise refusals[0]
        nudges = {c.column.name: overrides.get(c.column.name, c.nudge) for c in self.choices}
        if not any(nudges.values()) and not overrides:
            reasons = short_list((f"'{c.column.name}' ({c.reason})" for c in self.choices), 6)
            raise DoubtError(
                "No feature can be nudged. Add a number or a category, or choose features yourself."
                + (f"\nLeft out: {reasons}" if self.choices else "")
            )
        return _given_nudges(self._columns, {name: n for name, n in nudges.items() if n})

    def _with_spread(self, name: Name, nudge: Nudge) -> Nudge:
        """Return the nudge, with the reference's spread filled in if it needs one and has none."""
        if nudge.by != "spread" or nudge.spread is not None:
            return nudge
        sample = self._reference(name)
        if not len(sample.known()) or not np.ptp(sample.known()):
            raise DoubtError(
                f"'{name}' has no spread in the reference data. "
                "Nudge it by its value or by a tolerance."
            )
        return replace(nudge, spread=sample.spread())

    def _range(self, name: Name) -> tuple[float, float]:
        """Return the lowest and the highest known value in the reference; (inf, -inf) if none."""
        values = self._reference(name).known()
        return float(values.min(initial=np.inf)), float(values.max(initial=-np.inf))

    def _swaps(self, name: Name) -> tuple[Any, ...]:
        """Return the values that a category is swapped to. Refuse too many, or misread numbers."""
        values = categories_of(self._columns[name], self._reference)
        if hides_numbers(values):
            raise DoubtError(
                f"'{name}' holds numbers that were read as categories, so it cannot be swapped.\n"
                "Load the file with CSV File Import, and set its number separators."
            )
        if len(values) > MAX_STEPS:
            raise DoubtError(
                f"'{name}' has {len(values)} values, and at most {MAX_STEPS} can be tried. "
                "Leave it out, or merge its rare values."
            )
        return values

    def _fills(self) -> dict[Name, Fills | None]:
        """Return what each column is tried at if missing: its deciles or its commonest categories.

        A column has None if the reference has too few rows to tell.
        """
        fills: dict[Name, Fills | None] = {}
        for name, column in self._columns.items():
            if column.read and not column.follows and column.role in (Role.NUMBER, Role.CATEGORY):
                try:
                    sample = self._reference(name)
                except TooFewRows:  # The search raises it if a value does turn out to be missing.
                    fills[name] = None
                    continue
                is_number = column.role is Role.NUMBER
                values = sample.deciles() if is_number else sample.commonest()
                if values:
                    fills[name] = {"values": values, "is_number": is_number}
        return fills


def _given_nudges(columns: Mapping[Name, Column], features: Iterable[Name]) -> dict[Name, Nudge]:
    """Return the nudge of each chosen feature, or raise a DoubtError if the choice is not valid.

    `features` maps names to nudges, or only lists names, which then move by percent of value.
    """
    names = as_names(features)
    if not names:
        raise DoubtError("No feature is chosen. Choose at least one.")
    if unknown := [name for name in names if name not in columns]:
        raise DoubtError(f"The data has no feature {listing(unknown)}. It has {listing(columns)}.")
    if len(set(names)) < len(names):
        twice = dict.fromkeys(name for name in names if names.count(name) > 1)
        raise DoubtError(f"{listing(twice)} is chosen twice. Name each feature once.")
    nudges = list(features.values()) if isinstance(features, Mapping) else [Nudge()] * len(names)
    if not all(isinstance(nudge, Nudge) for nudge in nudges):
        raise DoubtError("Map each feature to a Nudge, such as Nudge(tolerance=2).")
    chosen = {columns[name].name: nudge for name, nudge in zip(names, nudges, strict=True)}
    chosen = {name: n for name, n in swaps_by_category(columns.values(), chosen).items() if n}
    immovable = [name for name, nudge in chosen.items() if not _can_follow(columns[name], nudge)]
    if immovable:
        raise DoubtError(
            f"Only numeric features can be nudged by steps. Leave out {listing(immovable)}, "
            'or give a category Nudge("category").'
        )
    return chosen


def swaps_by_category(
    columns: Iterable[Column], nudges: Mapping[Name, Nudge | None]
) -> dict[Name, Nudge | None]:
    """Return the nudges, with those that name a dummy column moved to its category.

    To swap a dummy, or to hold it still (None), is to do that to the whole category, unless the
    category has an entry of its own. A dummy that is nudged as a number keeps its entry.
    """
    levels = levels_of(columns)
    result: dict[Name, Nudge | None] = {}
    for name, nudge in nudges.items():
        if name not in levels or (nudge and not nudge.swaps):
            result[name] = nudge
        elif (category := levels[name].category) not in nudges:
            result[category] = Nudge("category") if nudge else result.get(category)
    return result


def _can_follow(column: Column, nudge: Nudge) -> bool:
    """Return whether a column can move so: numbers take any nudge, and a category only a swap."""
    return column.numeric or (nudge.swaps and column.role is Role.CATEGORY)
