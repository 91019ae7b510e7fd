"""Spots what a file's reader took for something else than its author meant."""

import re
import unicodedata
from collections.abc import Iterable

import numpy as np

from ..util.arrays import Array, Name
from ..util.words import listing

_PLAIN = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?")
_UNIT = r"(?:\s?(?:[$€£¥%]|zł|lei))?"
_DRESSED = re.compile(rf"\(?[-+−]?{_UNIT}\s?[-+−]?\d[\d.,'’\s]*(?:[eE][-+]?\d+)?{_UNIT}[-)]?")
_DATE = re.compile(r"\d{1,4}\.\s?\d{1,2}\.\s?\d{1,4}\.?")
#: Fewer distinct plain numbers than this may well be codes of categories.
_MANY = 10
#: From this many on, one stray word among them can give them away.
_FEW = 3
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
    return {text for value in values if isinstance(value, str) and (text := value.strip())}


def hides_dates(values: Iterable[object]) -> bool:
    """Whether the distinct values of a text or categorical column are mostly dates."""
    texts = {text for text in _distinct_texts(values) if not _NO_VALUE.fullmatch(text)}
    dates = sum(_SPELT_DATE.fullmatch(text) is not None for text in texts)
    return dates > 0 and len(texts) - dates <= max(len(texts) / 5, dates >= _FEW)


def hides_numbers(values: Iterable[object]) -> bool:
    """Whether the distinct values of a text or categorical column are mostly numbers."""
    texts = _distinct_texts(values)
    plain = {text for text in texts if _PLAIN.fullmatch(text)}
    dressed = {t for t in texts - plain if _DRESSED.fullmatch(t) and not _DATE.fullmatch(t)}
    words = len(texts) - len(plain) - len(dressed)
    if dressed:
        return words <= max(len(texts) / 5, len(texts) > 3)
    if words == 1 and len(plain) >= _FEW:
        (word,) = texts - plain
        if _NO_VALUE.fullmatch(word) or not _are_codes(np.array(list(map(float, plain)))):
            return True
    return 0 < words <= len(texts) / 5 and len(plain) >= _MANY


def _are_codes(numbers: Array) -> bool:
    """Whole numbers that are small, or run on as years do."""
    is_short = np.abs(numbers).max() < 100 or np.ptp(numbers) < 3 * len(numbers)
    return bool(is_short and (numbers == np.rint(numbers)).all())


def splits_thousands(values: Array) -> bool:
    """Whether 1.169 stands for 1169: then small numbers have decimals and large ones none."""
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
    """The first two categories that differ only in letter case, spacing or a full stop."""
    seen: dict[str, str] = {}
    for category in categories:
        plain = re.sub(r"[\s\0]+", "", unicodedata.normalize("NFKC", category)).casefold()
        if (first := seen.setdefault(plain.rstrip("."), category)) != category:
            return [first, category]
    return []


def ends_in_totals(numbers: Array) -> bool:
    """Whether, in most of these columns, the last row is the sum of the others."""
    if len(numbers) < _MANY or not numbers.size:
        return False
    sums = np.nansum(numbers[:-1], axis=0)
    filled = np.isfinite(numbers[-1])
    matches = np.isclose(numbers[-1], sums, 1e-6, 0) & (sums > np.fmax.reduce(numbers[:-1]))
    return bool(matches.sum() > filled.sum() / 2)


def misread_messages(hidden: list[Name], split: list[Name]) -> list[str]:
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
    return (
        [f"{what}\nTheir spelling, or a stray word among them, causes this.\n{cure}"]
        if names
        else []
    )
