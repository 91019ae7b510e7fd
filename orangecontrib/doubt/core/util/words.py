"""Writes names, numbers and lists as text, for messages, sentences and column headings."""

import math
from collections.abc import Iterable

from .arrays import Name

#: A spreadsheet takes a cell that starts with one of these for a formula.
FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
ROW_NUMBER = "Row number"
#: Names of our columns that the user's own data may well have too.
_COMMON_NAMES = {ROW_NUMBER, "Cause", "Probability", "Proven"}


def exact(value: float) -> str:
    """Return the shortest text that reads back as the same number."""
    return repr(float(value)).removesuffix(".0")


def rounded(value: float, digits: int = 7) -> str:
    """Return the value with so many significant digits, or as a whole number if it has more."""
    text = format(value, f".{digits}g")
    return exact(round(value, 0)) if "e+" in text else text


def feature_name(name: Name) -> str:
    """Return a feature's name for a sentence. An array's column 3 is "column 3"."""
    return name if isinstance(name, str) else f"column {name}"


def formula_safe(name: str) -> str:
    """Return the name, in quotes if a spreadsheet would take a cell that it opens for a formula."""
    return f"“{name}”" if name.startswith(FORMULA_STARTS) else name


def short_list(texts: Iterable[str], most: int) -> str:
    """Return "a, b, c", or "a, b and 7 more" if there are more than `most` texts."""
    texts = list(texts)
    more = f" and {len(texts) - most} more" if len(texts) > most else ""
    return ", ".join(texts[:most]) + more


def listing(names: Iterable[Name], most: int = 6) -> str:
    """Return a short list of the names in quotes, for a message."""
    return short_list((f"'{name}'" for name in names), most)


def series(texts: Iterable[str], last_joint: str) -> str:
    """Return the texts with commas between them, but with `last_joint` before the last."""
    texts = list(texts)
    return last_joint.join(filter(None, (", ".join(texts[:-1]), *texts[-1:])))


def percent(share: float, finest: int = 1) -> str:
    """Return a share as a percentage that is never rounded to none or to all.

    Shares below a tenth get `finest` decimals, and the others get none.
    """
    if math.isnan(share):
        return "–"
    smallest = 0.01 / 10**finest
    if 0 < share < smallest / 2:
        return f"under {smallest:.{finest}%}"
    if 0.995 <= share < 1:
        return "over 99%"
    return f"{share:.{finest if 0 < share < 0.0995 else 0}%}"


def counted(count: int, noun: str) -> str:
    """Return the count with its noun, as in "1 row" and "2 rows"."""
    return f"{count} {noun}{'' if count == 1 else 's'}"


def unique_names(taken: Iterable[Name], names: Iterable[str]) -> list[str]:
    """Return `names` for new columns, numbered as in "Doubt (1)" where they clash with `taken`.

    If the data was annotated before, all names get the same number, so that they read as one set.
    If only everyday names such as "Cause" clash, only those are numbered.
    """
    taken, names = set(taken), list(names)

    def free(group: list[str]) -> list[str]:
        """Return the group as it is, or else with the lowest number that avoids every clash."""
        numbered, number = group, 0
        while taken.intersection(numbered):
            number += 1
            numbered = [f"{name} ({number})" for name in group]
        return numbered

    if taken.intersection(names) <= _COMMON_NAMES:
        return [free([name])[0] for name in names]
    return free(names)


def decisions(count: int) -> str:
    """Return a count of decisions, as in "1 decision" and "1,200 decisions"."""
    return "1 decision" if count == 1 else f"{count:,} decisions"
