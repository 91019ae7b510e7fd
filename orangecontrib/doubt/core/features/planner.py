"""Freezes what the user asked for, and the default rule, into a plan."""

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

    features: Features = None
    limit: float = 5
    step: float = 1
    joint: bool = False
    missing: bool | None = None
    cutoffs: Cutoffs = ()
    #: Where the user overrules the default rule; None switches a feature off.
    overrides: Mapping[Name, Nudge | None] = field(default_factory=dict)
    #: Whether the default rule gives way to the paper's.
    paper: bool = False

    def check(self) -> None:
        """Refuse what is wrong whatever the data, before any model is fitted."""
        make_steps(self.limit, self.step)
        if self.missing not in (None, True, False):
            raise DoubtError(f"missing is True, False or None, not {self.missing!r}.")


class Planner:
    def __init__(self, columns: Sequence[Column], reference: Reference, settings: Settings) -> None:
        settings.check()
        self._columns = {column.name: column for column in columns}
        self._reference, self._settings = reference, settings

    @cached_property
    def choices(self) -> list[Choice]:
        """What the default rule does with each column."""
        return choose_all(list(self._columns.values()), self._reference, self._settings.paper)

    def plan(self) -> Plan:
        settings = self._settings
        nudges = {name: self._with_spread(name, nudge) for name, nudge in self._nudges().items()}
        is_default = settings.features is None
        return Plan(
            nudges=nudges,
            limit=float(settings.limit),
            step=float(settings.step),
            joint=bool(settings.joint),
            full_limit=float(settings.limit),
            cutoffs=settings.cutoffs,
            ranges={name: self._range(name) for name, nudge in nudges.items() if nudge.unit},
            categories={name: self._swaps(name) for name, nudge in nudges.items() if nudge.swaps},
            fills=self._fills()
            if (is_default if settings.missing is None else settings.missing)
            else {},
            dummies=groups_of(self._columns.values()),
        )

    def _nudges(self) -> dict[Name, Nudge]:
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
            raise _nothing_moves(self.choices)
        return _given_nudges(self._columns, {name: n for name, n in nudges.items() if n})

    def _with_spread(self, name: Name, nudge: Nudge) -> Nudge:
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
        values = self._reference(name).known()
        return float(values.min(initial=np.inf)), float(values.max(initial=-np.inf))

    def _swaps(self, name: Name) -> tuple[Any, ...]:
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
        fills: dict[Name, Fills | None] = {}
        for name, column in self._columns.items():
            if column.read and not column.follows and column.role in (Role.NUMBER, Role.CATEGORY):
                try:
                    sample = self._reference(name)
                except TooFewRows:  # which matters only once a value is missing
                    fills[name] = None
                    continue
                is_number = column.role is Role.NUMBER
                if values := sample.deciles() if is_number else sample.commonest():
                    fills[name] = {"values": values, "is_number": is_number}
        return fills


def _nothing_moves(choices: Sequence[Choice]) -> DoubtError:
    reasons = short_list((f"'{choice.column.name}' ({choice.reason})" for choice in choices), 6)
    return DoubtError(
        "No feature can be nudged. Add a number or a category, or choose features yourself."
        + (f"\nLeft out: {reasons}" if choices else "")
    )


def _given_nudges(columns: Mapping[Name, Column], features: Iterable[Name]) -> dict[Name, Nudge]:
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
    check_movable(columns, chosen)
    return chosen


def swaps_by_category(
    columns: Iterable[Column], nudges: Mapping[Name, Nudge | None]
) -> dict[Name, Nudge | None]:
    """To swap a dummy, or to hold it still (None), is to do that to its whole category.

    What is said of the category itself comes first. A dummy may still be nudged as a number.
    """
    levels = levels_of(columns)
    result: dict[Name, Nudge | None] = {}
    for name, nudge in nudges.items():
        if name not in levels or (nudge and not nudge.swaps):
            result[name] = nudge
        elif (category := levels[name].category) not in nudges:
            result[category] = Nudge("category") if nudge else result.get(category)
    return result


def check_movable(columns: Mapping[Name, Column], nudges: Mapping[Name, Nudge]) -> None:
    fixed = [
        name
        for name, nudge in nudges.items()
        if not (columns[name].numeric or (nudge.swaps and columns[name].role is Role.CATEGORY))
    ]
    if fixed:
        raise DoubtError(
            f"Only numeric features can be nudged by steps. Leave out {listing(fixed)}, "
            'or give a category Nudge("category").'
        )
