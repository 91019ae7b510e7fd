"""Freezes what the user asked for, and the default rule, into a plan."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

import numpy as np

from ..aliases import Name
from ..columns import Column
from ..errors import DoubtError
from ..words import listing
from .nudge import Nudge, make_steps
from .plan import Plan
from .rule import Choice, Reference, choose, known_values, spread_of

Features = Iterable[Name] | Mapping[Name, Nudge] | None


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
            values = known_values(reference(name))
            if not len(values) or not np.ptp(values):
                raise DoubtError(
                    f"'{name}' has no spread in the reference data. "
                    "Nudge it by its value or by a tolerance."
                )
            nudges[name] = replace(nudge, spread=spread_of(values))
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
