"""What is known of the user's own columns."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from enum import Enum
from typing import Any

from .aliases import Name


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
    #: Whether it is stored as numbers, as codes and dates may be. Only these can be nudged.
    numeric: bool = True
    #: The number that the model takes for a missing value.
    missing_mark: float | None = None
    #: Why it stays still by default, if not for its role.
    left_out: str = ""
    #: What the user should know about its origin.
    note: str = ""
    read: bool = True
    #: Whether it is recomputed when other columns move.
    follows: bool = False
    #: The values that the model knows, in its order, if it tells them.
    categories: tuple[Any, ...] = ()


def shared_columns(descriptions: Iterable[Sequence[Column]]) -> list[Column]:
    """The columns of one data set as several models see it: read if any reads them."""
    merged: dict[Name, Column] = {}
    for columns in descriptions:
        merged.update((c.name, c) for c in columns if c.read or c.name not in merged)
    return list(merged.values())
