"""The default rule: which features move, and how."""

import re
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ..aliases import Array, Name
from ..columns import Column, Role
from .nudge import Nudge

#: With fewer known values than this, the reference says nothing about a feature.
MIN_REFERENCE = 20
UNREAD = "not read by the model"
_IDENTIFIER = re.compile(r"(?i:(^|[\W_])(id|uid|key|index|no|nr)\.?$|^id[\W_])|[a-z](Id|ID)$")

Reference = Callable[[Name], Array]


@dataclass(frozen=True)
class Choice:
    """What the default rule does with a column, and why."""

    column: Column
    nudge: Nudge | None
    reason: str


def choose(column: Column, reference: Reference) -> Choice:
    """Apply the default rule to one column."""
    nudge = None
    if column.left_out or column.role is not Role.NUMBER:
        reason = column.left_out or column.role.value
    elif not column.read:
        reason = UNREAD
    else:
        nudge, reason = _choose_by_values(column.name, known_values(reference(column.name)))
    return Choice(column, nudge, "; ".join(filter(None, (reason, column.note))))


def known_values(values: Array) -> Array:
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
        return Nudge(spread=spread_of(values)), "has negative values"
    if values.std() < 0.1 * values.mean():
        return Nudge(spread=spread_of(values)), "varies in a narrow band"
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


def spread_of(values: Array) -> float:
    low, high = np.percentile(values, (1, 99))
    return float(high - low or np.ptp(values))
