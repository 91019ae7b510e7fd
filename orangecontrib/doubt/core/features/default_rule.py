"""The default rule: which features move, and how, if the user does not say.

`choose_all` decides for each column, from its role in the model and its values in the reference
rows. The planner follows its choices, and the widgets show their reasons. "The paper" is
Trzęsiok's, in which every chosen number moves by percent of its value.

A `Nudge` says how one feature moves. The *reference* rows are the training rows where those are at
hand, and otherwise the judged rows.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from ..model.columns import Column, Role
from ..model.sample import Sample
from ..util.arrays import Array, Name
from .misread import hides_numbers
from .nudges import Nudge
from .reference import MIN_REFERENCE, Reference, TooFewRows

#: Matches names such as "id", "row_no", "id_client" and "clientId".
_IDENTIFIER = re.compile(r"(?i:(^|[\W_])(id|uid|key|index|no|nr)\.?$|^id[\W_])|[a-z](Id|ID)$")

#: With more values than this, a column holds names or text, and not categories.
MOST_CATEGORIES = 100


@dataclass(frozen=True)
class Choice:
    """What the default rule does with a column, and why."""

    column: Column
    #: How it moves by default, or None if it is held still.
    nudge: Nudge | None
    #: Why, in words for the user.
    reason: str
    #: How it moves if it is held still by default and the user asks for it, or None if it cannot.
    if_asked: Nudge | None = None
    #: The error, if there were too few rows to apply the rule. The user must then choose.
    refusal: TooFewRows | None = field(default=None, compare=False)

    @property
    def is_category(self) -> bool:
        """Whether the column moves by a swap to other values, when it is asked to move."""
        return self.if_asked is not None and self.if_asked.swaps


def choose_all(columns: Sequence[Column], reference: Reference, paper: bool) -> list[Choice]:
    """Return the choice for each column. Categories move only if no number can.

    With `paper`, the numbers that move all do so by percent of their value, and no category moves.
    """
    choices = [_choose(column, reference) for column in columns]
    if paper:
        reason = "as in the paper"
        return [replace(c, nudge=Nudge(), reason=reason) if c.nudge else c for c in choices]
    if any(choice.nudge or choice.refusal for choice in choices):
        return choices
    return [_as_last_resort(choice, reference) for choice in choices]


def _choose(column: Column, reference: Reference) -> Choice:
    """Return the choice for one column: only a number that the model reads moves by default."""
    nudge = None
    if_asked = Nudge() if column.numeric else None
    if column.role is Role.CATEGORY and not column.follows:
        if_asked = Nudge("neighbor" if column.ordered else "category")
    elif column.level:  # Asking for a dummy column swaps its category.
        if_asked = Nudge("category")
    if column.left_out or column.role is not Role.NUMBER:
        reason = column.left_out or column.role.value
    elif not column.read:
        reason = "not read by the model"
    else:
        try:
            nudge, reason = _choose_by_values(column.name, reference(column.name))
        except TooFewRows as refusal:
            return Choice(column, None, "too few rows to read its scale from", if_asked, refusal)
        if nudge and nudge.swaps:  # A number with two values is held still, as a category is.
            nudge, if_asked = None, nudge
    return Choice(column, nudge, "; ".join(filter(None, (reason, column.note))), if_asked)


def _as_last_resort(choice: Choice, reference: Reference) -> Choice:
    """Return the choice for when no number can move: a category is then swapped, if it can be."""
    column = choice.column
    if not (choice.is_category and column.read) or column.follows:
        return choice
    values = categories_of(column, reference)
    if hides_numbers(values):
        return replace(choice, reason="numbers that were read as categories")
    if not 2 <= len(values) <= MOST_CATEGORIES:
        return replace(choice, reason="constant" if len(values) < 2 else "too many values")
    return replace(choice, nudge=choice.if_asked, reason=f"{choice.reason}; no number can move")


def categories_of(column: Column, reference: Reference) -> tuple[Any, ...]:
    """Return a category's values in order: those that the model knows, or else the reference's."""
    return column.categories or tuple(reference(column.name).counts())


def _choose_by_values(name: Name, sample: Sample) -> tuple[Nudge | None, str]:
    """Return the nudge that suits a number's reference values, or None for none, and the reason.

    A percent of the value suits a ratio scale. If the values can be negative, or vary little
    beside their mean, a percent of their spread is used.
    """
    values = sample.measured()
    if not len(values):
        return None, "no known values"
    low, high = values.min(), values.max()
    if low == high:
        return None, "constant"
    if not ((values > low) & (values < high)).any() and len(values) > 2:
        return Nudge("category"), "has only two values"
    whole = is_whole(values)
    if whole and len(values) >= MIN_REFERENCE and _is_identifier(name, values, high - low):
        return None, "row identifier"
    kind = "whole numbers" if whole else "numbers"
    if low < 0:
        return Nudge(spread=sample.spread(), unit=whole), f"{kind}, some negative"
    if values.std() < 0.1 * values.mean():
        return Nudge(spread=sample.spread(), unit=whole, low=0), f"{kind} in a narrow band"
    return Nudge(unit=whole), f"{kind} from zero up"


def is_whole(values: Array) -> bool:
    """Return whether all the values are whole numbers."""
    return bool((values == np.rint(values)).all())


def _is_identifier(name: Name, values: Array, span: float) -> bool:
    """Return whether whole numbers identify rows: none repeats, and they are dense or so named.

    `span` is the highest value minus the lowest.
    """
    # Measurements this dense would repeat about five times or more.
    too_dense = len(values) ** 2 >= 10 * span
    if not (too_dense or _IDENTIFIER.search(str(name))):
        return False
    # Most columns repeat within their first values, which spares sorting them all.
    return all(len(np.unique(part)) == len(part) for part in (values[:100], values))
