"""Freezes what the user asked for, and the default rule, into a plan."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from ..aliases import Name
from ..columns import Column
from ..cutoffs import Cutoffs
from ..errors import DoubtError
from ..words import listing
from .nudge import Nudge, make_steps
from .plan import Plan
from .rule import Choice, Reference, choose, known_values, spread_of

Features = Iterable[Name] | Mapping[Name, Nudge] | None


@dataclass(frozen=True)
class Settings:
    """What the user asks for. All but the last are the arguments of `analyze`."""

    features: Features = None
    limit: float = 5
    step: float = 1
    joint: bool = False
    cutoffs: Cutoffs = ()
    #: Where the user overrules the default rule; None switches a feature off.
    overrides: Mapping[Name, Nudge | None] = field(default_factory=dict)

    def check(self) -> None:
        """Refuse what is wrong whatever the data, before any model is fitted."""
        make_steps(self.limit, self.step)


class Planner:
    def __init__(self, columns: Sequence[Column], reference: Reference) -> None:
        self._columns, self._reference = columns, reference

    @cached_property
    def choices(self) -> list[Choice]:
        """What the default rule does with each column."""
        return [choose(column, self._reference) for column in self._columns]

    def plan(self, settings: Settings) -> Plan:
        settings.check()
        nudges = {name: self._with_spread(name, n) for name, n in self._nudges(settings).items()}
        limit = float(settings.limit)
        return Plan(
            nudges, limit, float(settings.step), bool(settings.joint), limit, settings.cutoffs
        )

    def _nudges(self, settings: Settings) -> dict[Name, Nudge]:
        if settings.features is not None:
            return _given_nudges(self._columns, settings.features)
        numeric = {column.name for column in self._columns if column.numeric}
        overrides = {name: n for name, n in settings.overrides.items() if name in numeric}
        # Once the user has chosen features, those without a scale are simply not among them.
        refusals = [c.refusal for c in self.choices if c.refusal and c.column.name not in overrides]
        if refusals and not any(overrides.values()):
            raise refusals[0]
        if not overrides:
            return _default_nudges(self.choices)
        nudges = {c.column.name: overrides.get(c.column.name, c.nudge) for c in self.choices}
        return _given_nudges(self._columns, {name: n for name, n in nudges.items() if n})

    def _with_spread(self, name: Name, nudge: Nudge) -> Nudge:
        if nudge.by != "spread" or nudge.spread is not None:
            return nudge
        values = known_values(self._reference(name))
        if not len(values) or not np.ptp(values):
            raise DoubtError(
                f"'{name}' has no spread in the reference data. "
                "Nudge it by its value or by a tolerance."
            )
        return replace(nudge, spread=spread_of(values))


def _default_nudges(choices: Sequence[Choice]) -> dict[Name, Nudge]:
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
