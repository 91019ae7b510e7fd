"""What is known of the user's own columns."""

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
    #: Why it stays still by default, if not for its role.
    left_out: str = ""
    #: What the user should know about its origin.
    note: str = ""
    read: bool = True
    #: Whether it is recomputed when other columns move.
    follows: bool = False
    #: The values that the model knows, in its order, if it tells them.
    categories: tuple[Any, ...] = ()
    #: For a category that was recognised in the data's dummy columns: those columns.
    dummies: DummyGroup | None = None
    #: For a dummy column that follows its category: the value that it stands for.
    level: Level | None = None


def as_dummy(column: Column, level: Level) -> Column:
    """Describe a column as a dummy, which changes only when its category does."""
    reason = f"follows {listing([level.category])}"
    return replace(column, level=level, follows=True, left_out=reason)


def groups_of(columns: Iterable[Column]) -> DummyGroups:
    """The categories that were recognised in dummy columns."""
    return tuple(column.dummies for column in columns if column.dummies)


def levels_of(columns: Iterable[Column]) -> dict[Name, Level]:
    """Map the name of each dummy column to the category and the value that it stands for."""
    return {column.name: column.level for column in columns if column.level}


def as_categories(names: Iterable[Name], columns: Iterable[Column]) -> tuple[Name, ...]:
    """The names, with each dummy's replaced by its category's, and none of them twice."""
    levels = levels_of(columns)
    return tuple(dict.fromkeys(levels[n].category if n in levels else n for n in names))


def shared_columns(descriptions: Iterable[Sequence[Column]]) -> list[Column]:
    """The columns of one data set as several models see it."""
    merged: dict[Name, Column] = {}
    for columns in descriptions:
        for column in columns:
            known = merged.setdefault(column.name, column)
            if column.read and column != known:
                merged[column.name] = _merged(known, column) if known.read else column
    return list(merged.values())


def _merged(first: Column, second: Column) -> Column:
    """A category to any model is one, with all the values that any of them knows."""
    fuller, other = sorted((first.categories, second.categories), key=len, reverse=True)
    column = first if first.role is Role.CATEGORY else second
    return replace(column, categories=tuple(dict.fromkeys((*fuller, *other))))


def as_names(given: Any) -> tuple[Name, ...]:
    """From None, one feature or several. Orange's variables stand for their names."""
    if given is None:
        return ()
    several = isinstance(given, Iterable) and not isinstance(given, str)
    return tuple(getattr(each, "name", each) for each in (given if several else [given]))
