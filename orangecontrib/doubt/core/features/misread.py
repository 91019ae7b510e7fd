"""Spots columns that a file's reader took for something else than their author meant.

Numbers such as "1,5" or "$20" are read as categories, and would silently never be nudged. The
adapters use these heuristics to warn the user, and the planner to refuse swapping such a column.
"""

import re
import unicodedata
from collections.abc import Iterable

import numpy as np

from ..util.arrays import Array, Name
from ..util.words import listing

#: A number that any reader can parse.
_PLAIN = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?")
_UNIT = r"(?:\s?(?:[$€£¥%]|zł|lei))?"
#: A number that may have separators, a currency, a percent sign or an accountant's brackets.
_FORMATTED = re.compile(rf"\(?[-+−]?{_UNIT}\s?[-+−]?\d[\d.,'’\s]*(?:[eE][-+]?\d+)?{_UNIT}[-)]?")
#: A date such as 31.12.2020, which would otherwise pass for a formatted number.
_DOTTED_DATE = re.compile(r"\d{1,4}\.\s?\d{1,2}\.\s?\d{1,4}\.?")
#: Fewer distinct plain numbers than this may well be codes of categories.
_MANY = 10
#: With this many distinct numbers or dates, one stray word among them is taken for a mistake.
_FEW = 3
#: The usual spellings of a missing value, and a spreadsheet's errors such as #DIV/0!.
_NO_VALUE = re.compile(r"n[./]?a\.?|null|nan|missing|-+|–|—|#.+", re.IGNORECASE)

_DAY = r"(?:0?[1-9]|[12]\d|3[01])(?:st|nd|rd|th)?"
_MONTH = r"(?:0?[1-9]|1[0-2]|(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*)"
_FULL_YEAR = r"(?:1[89]|2[01])\d\d"
_YEAR = rf"(?:{_FULL_YEAR}|\d\d)"
_WORD = r"[^\W\d_]{3,}"
_GAP = r"(?:[-./,]\s?|\s)"
_DATE_ORDERS = (
    f"{_DAY}{_GAP}{_MONTH}{_GAP}{_YEAR}",
    f"{_MONTH}{_GAP}{_DAY}{_GAP}{_YEAR}",
    f"{_FULL_YEAR}{_GAP}{_MONTH}{_GAP}{_DAY}",
    rf"{_DAY}\.?\s{_WORD}\.?\s{_FULL_YEAR}",  # The month's name may be in any language.
    rf"{_FULL_YEAR}年{_MONTH}月{_DAY}日",
)
#: A date in any usual spelling, perhaps after a weekday or before a time of day.
_SPELT_DATE = re.compile(
    rf"(?:{_WORD}\.?,\s)?(?:{'|'.join(_DATE_ORDERS)})\.?(?:(?:,?\s+|T)\d\d?[:.]\d\d.*)?",
    re.IGNORECASE,
)


def _distinct_texts(values: Iterable[object]) -> set[str]:
    """Return the distinct strings among the values, stripped, and without the empty one."""
    return {text for value in values if isinstance(value, str) and (text := value.strip())}


def hides_dates(values: Iterable[object]) -> bool:
    """Return whether the distinct values of a text or categorical column are mostly dates."""
    texts = {text for text in _distinct_texts(values) if not _NO_VALUE.fullmatch(text)}
    n_dates = sum(_SPELT_DATE.fullmatch(text) is not None for text in texts)
    strays_allowed = max(len(texts) / 5, 1 if n_dates >= _FEW else 0)
    return n_dates > 0 and len(texts) - n_dates <= strays_allowed


def hides_numbers(values: Iterable[object]) -> bool:
    """Return whether a text or categorical column holds numbers that were not read as such.

    Something must have stopped the reader: a format such as "1,5", or a few stray words. Plain
    numbers alone were made categories on purpose.
    """
    texts = _distinct_texts(values)
    plain = {text for text in texts if _PLAIN.fullmatch(text)}
    others = texts - plain
    words = [t for t in others if not _FORMATTED.fullmatch(t) or _DOTTED_DATE.fullmatch(t)]
    if len(words) < len(others):  # Some are formatted numbers.
        return len(words) <= max(len(texts) / 5, 1 if len(texts) > _FEW else 0)
    has_one_stray = len(words) == 1 and len(plain) >= _FEW
    if has_one_stray and (_NO_VALUE.fullmatch(words[0]) or not _are_codes(plain)):
        return True
    return 0 < len(words) <= len(texts) / 5 and len(plain) >= _MANY


def _are_codes(texts: Iterable[str]) -> bool:
    """Return whether these numbers look like codes: whole, and small or as dense as years are."""
    numbers = np.array(list(map(float, texts)))
    is_short = np.abs(numbers).max() < 100 or np.ptp(numbers) < 3 * len(numbers)
    return bool(is_short and (numbers == np.rint(numbers)).all())


def splits_thousands(values: Array) -> bool:
    """Return whether a dot between thousands seems to have been read as a decimal point.

    If 1.169 stands for 1169, the column has small numbers with three decimals, larger whole
    numbers, and nothing from 1000 up.
    """
    values = np.abs(values[np.isfinite(values)])
    whole = values == np.rint(values)
    if whole.all() or not whole.any() or values.max() >= 1000:
        return False
    fractions = values[~whole]
    return bool(
        fractions.min() > 1
        and np.allclose(fractions * 1000, np.rint(fractions * 1000), 0, 1e-6)
        and not np.allclose(fractions * 100, np.rint(fractions * 100), 0, 1e-6)
        and np.median(values[whole]) > max(100, 3 * np.median(fractions))
    )


def lookalikes(categories: Iterable[str]) -> list[str]:
    """Return the first two categories that differ only in case, spacing or a full stop, or []."""
    seen: dict[str, str] = {}
    for category in categories:
        plain = re.sub(r"[\s\0]+", "", unicodedata.normalize("NFKC", category)).casefold()
        first = seen.setdefault(plain.rstrip("."), category)
        if first != category:
            return [first, category]
    return []


def ends_in_totals(numbers: Array) -> bool:
    """Return whether the last row of a (rows, columns) array holds the totals of the others.

    That must be so in more than half of the columns in which the last row has a value.
    """
    if len(numbers) < _MANY or not numbers.size:
        return False
    sums = np.nansum(numbers[:-1], axis=0)
    filled = np.isfinite(numbers[-1])
    matches = np.isclose(numbers[-1], sums, 1e-6, 0) & (sums > np.fmax.reduce(numbers[:-1]))
    return bool(matches.sum() > filled.sum() / 2)


def misread_messages(hidden: list[Name], split: list[Name]) -> list[str]:
    """Return the warnings about misread numbers, if there are any.

    The `hidden` columns were read as text, and the `split` ones had a dot between thousands.
    """
    cure = "Load the file with CSV File Import, and set its number separators and header row."
    causes = (
        (hidden, "Numbers in {} were read as text or categories, so they are not nudged.",
         "Decimal commas, thousands separators, units or stray words cause this."),
        (split, "Numbers in {} seem too small.",
         "A dot between thousands, as in 1.169, was probably read as a decimal point."),
    )  # fmt: skip
    return [f"{what.format(listing(n, 12))}\n{cause}\n{cure}" for n, what, cause in causes if n]


def date_messages(names: list[Name], cure: str) -> list[str]:
    """Return the warning about these columns of dates, if there are any."""
    what = f"Dates in {listing(names, 12)} were read as text or categories, not as times."
    cause = "Their spelling, or a stray word among them, causes this."
    return [f"{what}\n{cause}\n{cure}"] if names else []
