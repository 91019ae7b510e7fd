"""Names and numbers as text."""

from collections.abc import Iterable

from .aliases import Name

#: A spreadsheet takes a cell that starts with one of these for a formula.
FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def exact(value: float) -> str:
    """The shortest text that reads back as the same number."""
    return repr(float(value)).removesuffix(".0")


def rounded(value: float, digits: int = 7) -> str:
    return exact(float(f"{value:.{digits}g}") if abs(value) < 10**digits else round(value, 0))


def feature_name(name: Name) -> str:
    return name if isinstance(name, str) else f"column {name}"


def opening(class_name: str) -> str:
    """A class name that is safe at the start of a spreadsheet's cell."""
    return f"“{class_name}”" if class_name.startswith(FORMULA_STARTS) else class_name


def listing(names: Iterable[Name], most: int = 6) -> str:
    """Quote names for a message, cutting a long list short."""
    quoted = [f"'{name}'" for name in names]
    more = f" and {len(quoted) - most} more" if len(quoted) > most else ""
    return ", ".join(quoted[:most]) + more


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'' if count == 1 else 's'}"
