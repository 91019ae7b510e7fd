"""The default rule: which features move, and how."""

import re
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ..aliases import Array, Name
from ..columns import Column, Role
from ..errors import DoubtError
from ..words import counted
from .nudge import Nudge

#: Fewer known values than this say nothing about a scale, unless the model was trained on them.
MIN_REFERENCE = 20
UNREAD = "not read by the model"
_IDENTIFIER = re.compile(r"(?i:(^|[\W_])(id|uid|key|index|no|nr)\.?$|^id[\W_])|[a-z](Id|ID)$")

Reference = Callable[[Name], Array]


class TooFewRows(DoubtError):
    """A scale would have to be guessed."""


@dataclass(frozen=True)
class Choice:
    """What the default rule does with a column, and why."""

    column: Column
    nudge: Nudge | None
    reason: str
    #: Set if the rule could not be applied, so that the user must choose.
    refusal: TooFewRows | None = None


def judged_rows_as_reference(read: Reference) -> Reference:
    """For when the training rows are not at hand. It refuses to guess from a handful."""

    def guarded(name: Name) -> Array:
        values = read(name)
        count = len(known_values(values))
        if count < MIN_REFERENCE and (count or len(values) < MIN_REFERENCE):
            raise TooFewRows(
                f"The model does not carry its training data, and {counted(count, 'value')} of "
                f"'{name}' cannot tell its scale.\nConnect the training rows to Data and these "
                "to Test Data, or choose the features.\nIn Python, give reference= or features=."
            )
        return values

    return guarded


def choose(column: Column, reference: Reference) -> Choice:
    """Apply the default rule to one column."""
    nudge = None
    if column.left_out or column.role is not Role.NUMBER:
        reason = column.left_out or column.role.value
    elif not column.read:
        reason = UNREAD
    else:
        try:
            nudge, reason = _choose_by_values(column.name, known_values(reference(column.name)))
        except TooFewRows as refusal:
            return Choice(column, None, "too few rows to read its scale from", refusal)
    return Choice(column, nudge, "; ".join(filter(None, (reason, column.note))))


def known_values(values: Array) -> Array:
    return values[np.isfinite(values)]


def _choose_by_values(name: Name, values: Array) -> tuple[Nudge | None, str]:
    if not len(values):
        return None, "no known values"
    low, high = values.min(), values.max()
    if low == high:
        return None, "constant"
    if not ((values > low) & (values < high)).any() and len(values) > 2:
        return None, "two-valued flag"
    if len(values) >= MIN_REFERENCE and _is_identifier(name, values, high - low):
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
