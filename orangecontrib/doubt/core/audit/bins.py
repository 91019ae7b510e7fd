"""Cuts a column into the groups that an audit compares: its categories, or bands of its numbers."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ..features.default_rule import is_whole
from ..model.adapter import ModelAdapter
from ..model.columns import Column, Role
from ..model.sample import Sample
from ..util.arrays import Array, Name
from ..util.numbers import roundings
from ..util.words import feature_name, opening, rounded

#: A column with no more different numbers than this has a band for each.
FEW_VALUES = 10
#: An edge may leave its quantile by this share of the rows, to be a round number.
LEEWAY = 0.03
MISSING = "missing"


class Attribute(NamedTuple):
    """A column of the data, whether or not the model reads it."""

    name: Name
    #: Its values in all rows of the data. They are read on demand, as the data may be wide.
    read: Callable[[], Sample]
    #: For values that stand for something else, such as the numbers of dates.
    text: Callable[[Any], str] | None = None


def attribute_of(adapter: ModelAdapter, column: Column) -> Attribute:
    name = column.name

    def categories() -> Sample:
        values, labels = adapter.sample(name)
        if labels is not None:
            return Sample(values, tuple(labels))
        known = np.isfinite(values)  # categories that are stored as numbers
        codes = np.unique(values[known])
        return Sample(np.where(known, np.searchsorted(codes, values), np.nan), codes.tolist())

    def category_text(label: Any) -> str:
        """Values that the remaining dummies cannot tell apart share their names."""
        labels = adapter.categories(name) or ()
        own = adapter.value_name(name, labels.index(label)) if label in labels else None
        return own or label_text(label)

    if column.role is Role.CATEGORY:
        return Attribute(name, categories, category_text)
    if column.numeric:
        return Attribute(name, lambda: Sample(adapter.values(name)))
    # Dates that are not stored as numbers have codes in their order.
    return Attribute(
        name,
        lambda: Sample(adapter.values(name)),
        lambda code: str(adapter.value_name(name, code)).removesuffix(" 00:00:00")[:19],
    )


def label_text(label: Any) -> str:
    return rounded(label, 12) if isinstance(label, float) else str(label)


@dataclass(frozen=True, eq=False)
class AttributeBins:
    """No bin is empty. That of the missing values, if there are any, is the last."""

    name: Name
    #: (rows) each one's bin
    codes: Array
    #: (bins) how many rows each has
    sizes: Array
    #: For each bin of known values: its category, or its median.
    values: Sequence[Any]
    text: Callable[[Any], str]

    @property
    def n_known(self) -> int:
        return len(self.values)

    def label(self, first: int, last: int) -> str:
        """Of these bins and those between them."""
        return MISSING if first == self.n_known else self._label(first, last)

    def _label(self, first: int, last: int) -> str:
        return self.text(self.values[first])

    def _quoted(self, first: int, last: int) -> str:
        return MISSING if first == self.n_known else f"“{self.label(first, last)}”"

    def condition(self, first: int, last: int) -> str:
        return f"{opening(feature_name(self.name))} is {self._quoted(first, last)}"


@dataclass(frozen=True, eq=False)
class NumberBins(AttributeBins):
    #: Where each band after the first begins.
    edges: Array
    #: (bands) whether it holds one number only
    is_single: Array
    whole: bool
    is_date: bool

    def _label(self, first: int, last: int) -> str:
        if first == last and self.is_single[first]:
            return self.text(self.values[first])
        under, more = ("before", "later") if self.is_date else ("under", "more")
        if first == 0:
            return "known" if last == len(self.edges) else f"{under} {self.text(self.edges[last])}"
        start = self.text(self.edges[first - 1])
        if last == len(self.edges):
            return f"{start} or {more}"
        end = self.edges[last]
        return f"{start} to {self.text(end - 1) if self.whole else f'{under} {self.text(end)}'}"

    def _quoted(self, first: int, last: int) -> str:
        return self.label(first, last)


def bins_of(attribute: Attribute, rows: Array, n_bands: int) -> AttributeBins:
    """For these rows of the data. Numbers get about `n_bands` bands of equal size."""
    values, categories = attribute.read()
    values, text = values[rows], attribute.text or label_text
    known = ~np.isnan(values)
    distinct, places, counts = np.unique(values[known], return_inverse=True, return_counts=True)
    if categories is not None:
        codes = _codes(known, places, len(distinct))
        labels = [categories[int(code)] for code in distinct]
        return AttributeBins(attribute.name, codes, np.bincount(codes), labels, text)

    ordered, is_date = np.repeat(distinct, counts), attribute.text is not None
    edges = distinct[1:]
    if len(distinct) > FEW_VALUES:
        edges = _edges(ordered, distinct, counts, n_bands, is_date)
    starts = np.searchsorted(ordered, np.append(distinct[:1], edges))
    ends = np.append(starts[1:], len(ordered))[: len(starts)] - 1
    codes = _codes(known, np.digitize(distinct, edges)[places], len(starts))
    return NumberBins(
        attribute.name,
        codes,
        np.bincount(codes),
        ordered[(starts + ends) // 2].tolist(),
        text,
        edges,
        is_single=ordered[starts] == ordered[ends],
        whole=not is_date and is_whole(np.append(distinct, edges)),
        is_date=is_date,
    )


def _codes(known: Array, bins: Array, n_known: int) -> Array:
    codes = np.full(len(known), n_known, np.int32)
    codes[known] = bins
    return codes


def _edges(ordered: Array, distinct: Array, counts: Array, n_bands: int, is_date: bool) -> Array:
    shares = np.arange(1, n_bands)[:, None] / n_bands + (-LEEWAY, 0, LEEWAY)
    windows = ordered[(shares * len(ordered)).astype(int)].tolist()
    # A value that fills a band alone, such as a zero, would else swallow those above it.
    after_common = np.flatnonzero(counts[:-1] >= len(ordered) / n_bands) + 1
    windows += [[value] * 3 for value in distinct[after_common].tolist()]
    edges = np.unique([window[1] if is_date else _roundest(*window) for window in windows])
    places, first = np.unique(np.searchsorted(distinct, edges), return_index=True)
    return edges[first[places > 0]]


def _roundest(low: float, near: float, high: float) -> float:
    """Return the roundest number from `low` to `high`, which is whole if `near` is."""
    is_whole = near % 1 == 0
    inside = (value for value in roundings(near, halves=True) if low <= value <= high)
    return next((value for value in inside if not (is_whole and value % 1)), near)
