"""Names and numbers as text."""

import itertools
from collections.abc import Iterable

from .arrays import Name

#: A spreadsheet takes a cell that starts with one of these for a formula.
FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
ROW_NUMBER = "Row number"
#: Annotated columns that users' own data may well have.
_COMMON_NAMES = {ROW_NUMBER, "Cause", "Probability", "Proven"}


def exact(value: float) -> str:
    """The shortest text that reads back as the same number."""
    return repr(float(value)).removesuffix(".0")


def rounded(value: float, digits: int = 7) -> str:
    text = format(value, f".{digits}g")
    return exact(round(value, 0)) if "e+" in text else text


def feature_name(name: Name) -> str:
    return name if isinstance(name, str) else f"column {name}"


def opening(name: str) -> str:
    """A name that is safe at the start of a spreadsheet's cell."""
    return f"“{name}”" if name.startswith(FORMULA_STARTS) else name


def listing(names: Iterable[Name], most: int = 6) -> str:
    """Quote names for a message, cutting a long list short."""
    quoted = [f"'{name}'" for name in names]
    more = f" and {len(quoted) - most} more" if len(quoted) > most else ""
    return ", ".join(quoted[:most]) + more


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'' if count == 1 else 's'}"


def unique_names(taken: Iterable[Name], names: Iterable[str]) -> list[str]:
    """Names for the annotated columns. If they are there already, all get the same number."""
    taken, names = set(taken), list(names)

    def free(group: list[str]) -> list[str]:
        numbered = ([f"{name} ({number})" for name in group] for number in itertools.count(1))
        return next(own for own in itertools.chain([group], numbered) if taken.isdisjoint(own))

    if taken.intersection(names) <= _COMMON_NAMES:
        return [free([name])[0] for name in names]
    return free(names)


def decisions(count: int) -> str:
    return f"{count:,} decision{'s' * (count != 1)}"
