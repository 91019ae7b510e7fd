"""Describes the user's own columns, as a model sees them.

An adapter makes a `Column` for each by tracing the model's preprocessing. The planner reads them to
choose what is nudged, and how. A dummy is a column of zeros and ones for one value of a category.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from enum import Enum
from typing import Any

from ..util.arrays import Name
from ..util.words import listing
from .dummies import DummyGroup, DummyGroups, Level


class Role(Enum):
    """What a column's values mean to the model. The value is what the user reads."""

    NUMBER = "numeric"
    CATEGORY = "categorical"
    TEXT = "text"
    DATE = "date or time"


@dataclass(frozen=True)
class Column:
    """One of the user's own columns, as far as it is known without its values."""

    name: Name
    role: Role = Role.NUMBER
    #: Whether it is stored as numbers, as codes and dates may be. Only these can move by steps.
    numeric: bool = True
    #: Whether its categories are known to be bins, of which only neighbours are alike.
    ordered: bool = False
    #: The reason, in words for the user, why it is not nudged by default. It is empty if there is
    #: none other than its role.
    left_out: str = ""
    #: What the user should know about its origin.
    note: str = ""
    #: Whether the model reads it.
    read: bool = True
    #: Whether it is recomputed when other columns move, and so cannot be moved by itself.
    follows: bool = False
    #: The values that the model knows, in its order, if it tells them.
    categories: tuple[Any, ...] = ()
    #: If this is a category that was recognised in the data's dummy columns, this holds those.
    dummies: DummyGroup | None = None
    #: If this is a dummy that follows its category, this is the value that it stands for.
    level: Level | None = None


def as_dummy(column: Column, level: Level) -> Column:
    """Return the column described as a dummy, which changes only when its category does."""
    reason = f"follows {listing([level.category])}"
    return replace(column, level=level, follows=True, left_out=reason)


def groups_of(columns: Iterable[Column]) -> DummyGroups:
    """Return the categories that were recognised in dummy columns."""
    return tuple(column.dummies for column in columns if column.dummies)


def levels_of(columns: Iterable[Column]) -> dict[Name, Level]:
    """Map the name of each dummy column to the category and the value that it stands for."""
    return {column.name: column.level for column in columns if column.level}


def as_categories(names: Iterable[Name], columns: Iterable[Column]) -> tuple[Name, ...]:
    """Return the names, with each dummy's replaced by its category's, and none of them twice."""
    levels = levels_of(columns)
    return tuple(dict.fromkeys(levels[n].category if n in levels else n for n in names))


def shared_columns(descriptions: Iterable[Sequence[Column]]) -> list[Column]:
    """Merge several models' descriptions of one data set into one `Column` for each name.

    A model that does not read a column has no say in it, unless no model reads it.
    """
    merged: dict[Name, Column] = {}
    for columns in descriptions:
        for column in columns:
            known = merged.setdefault(column.name, column)
            if column.read and column != known:
                merged[column.name] = _merged(known, column) if known.read else column
    return list(merged.values())


def _merged(first: Column, second: Column) -> Column:
    """Return one description of a column on which two models differ.

    It is a category if it is one to either model, and has all the values that either knows.
    """
    fuller, other = sorted((first.categories, second.categories), key=len, reverse=True)
    column = first if first.role is Role.CATEGORY else second
    return replace(column, categories=tuple(dict.fromkeys((*fuller, *other))))


def as_names(given: Any) -> tuple[Name, ...]:
    """Return a tuple of names from None, one feature or several. Orange's variables will do."""
    if given is None:
        return ()
    several = isinstance(given, Iterable) and not isinstance(given, str)
    return tuple(getattr(feature, "name", feature) for feature in (given if several else [given]))
