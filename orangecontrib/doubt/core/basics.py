"""The error and the type names that every layer shares."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

from numpy.typing import NDArray

Array = NDArray[Any]
#: A column's name, or its index in an array.
Name = Any
#: New values by column, one per question to the model. NaN leaves a value alone.
Changes = Mapping[Name, Array]
#: Told the fraction done. It cancels the work by raising.
Progress = Callable[[float], object]


class DoubtError(ValueError):
    """Input that cannot be analysed. The message names the cause and the cure."""


class Cancelled(Exception):
    """For a progress callback to raise."""


def listing(names: Iterable[Name], most: int = 6) -> str:
    """Quote names for a message, cutting a long list short."""
    quoted = [f"'{name}'" for name in names]
    more = f" and {len(quoted) - most} more" if len(quoted) > most else ""
    return ", ".join(quoted[:most]) + more


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'' if count == 1 else 's'}"


def portion(progress: Progress | None, index: float, count: float) -> Progress:
    """The progress of one of `count` equal parts of a job."""
    return lambda done: progress and progress((index + done) / count)
