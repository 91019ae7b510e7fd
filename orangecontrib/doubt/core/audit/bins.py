"""Cuts a column into *bins*, the groups that an audit compares.

A bin is a category, a *band* of numbers, or the missing values. Bands come from equal-frequency
binning, with the edges moved to round numbers. The segment search and the comparison of protected
groups both call `bins_of`.
"""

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
from ..util.words import feature_name, formula_safe, rounded

#: A column with no more different numbers than this has a band for each.
FEW_VALUES = 10
#: An edge may leave its quantile by this share of the rows, to be a round number.
LEEWAY = 0.03
MISSING = "missing"


class Attribute(NamedTuple):
    """A column of the data, whether or not the model reads it."""

    name: Name
    #: This returns its values in all rows of the data, on demand, as the data may be wide.
    read: Callable[[], Sample]
    #: This writes a value that stands for something else, as a number may for a date.
    text: Callable[[Any], str] | None = None


def attribute_of(adapter: ModelAdapter, column: Column) -> Attribute:
    """Return a column that the model knows as an attribute, which reads from the adapter."""
    name = column.name

    def categories() -> Sample:
        """Return the column as indices into a list of its categories."""
        values, labels = adapter.sample(name)
        if labels is not None:
            return Sample(values, tuple(labels))
        known = np.isfinite(values)  # These categories are stored as numbers.
        codes = np.unique(values[known])
        return Sample(np.where(known, np.searchsorted(codes, values), np.nan), codes.tolist())

    def category_text(label: Any) -> str:
        """Return a category's name. Those that the dummy columns cannot tell apart share one."""
        labels = adapter.categories(name) or ()
        text = adapter.value_name(name, labels.index(label)) if label in labels else None
        return text or label_text(label)

    def date(code: float) -> str:
        """Return the date that a code stands for, to the second, and without a midnight."""
        return str(adapter.value_name(name, code)).removesuffix(" 00:00:00")[:19]

    if column.role is Role.CATEGORY:
        return Attribute(name, categories, category_text)
    return Attribute(name, lambda: Sample(adapter.values(name)), None if column.numeric else date)


def label_text(label: Any) -> str:
    """Return a category or a number as text, without the rounding noise of a float."""
    return rounded(label, 12) if isinstance(label, float) else str(label)


@dataclass(frozen=True, eq=False)
class AttributeBins:
    """The bins of one column. None is empty, and that of the missing values, if any, is last."""

    name: Name
    #: The index of each row's bin.
    codes: Array
    #: The category or the median of each bin of known values.
    values: Sequence[Any]
    #: This writes one value as text.
    text: Callable[[Any], str]

    def __len__(self) -> int:
        return int(self.codes.max()) + 1

    @property
    def n_known(self) -> int:
        """The number of bins without that of the missing values."""
        return len(self.values)

    def label(self, first: int, last: int) -> str:
        """Return the name of the bins from `first` to `last`. For categories, the two are equal."""
        return MISSING if first == self.n_known else self.text(self.values[first])

    def condition(self, first: int, last: int) -> str:
        """Return the clause that a row lies in these bins, such as "age is 30 to 39"."""
        label = self.label(first, last)
        if first < self.n_known and not isinstance(self, NumberBins):
            label = f"“{label}”"
        return f"{formula_safe(feature_name(self.name))} is {label}"


@dataclass(frozen=True, eq=False)
class NumberBins(AttributeBins):
    """The bands of a column of numbers or dates, in rising order."""

    #: The value at which each band after the first begins.
    edges: Array
    #: Whether each band holds one number only.
    is_single: Array
    #: Whether all values and edges are whole, so that a band can be named by its last value.
    whole: bool
    is_date: bool

    def label(self, first: int, last: int) -> str:
        """Return the range of the bands from `first` to `last`, such as "under 30" or "5 to 9"."""
        if first == self.n_known or (first == last and self.is_single[first]):
            return super().label(first, last)
        under, more = ("before", "later") if self.is_date else ("under", "more")
        if first == 0:
            return "known" if last == len(self.edges) else f"{under} {self.text(self.edges[last])}"
        start = self.text(self.edges[first - 1])
        if last == len(self.edges):
            return f"{start} or {more}"
        if self.whole:
            return f"{start} to {self.text(self.edges[last] - 1)}"
        return f"{start} to {under} {self.text(self.edges[last])}"


def bins_of(attribute: Attribute, rows: Array, n_bands: int) -> AttributeBins:
    """Return a column's bins for these rows of the data. Numbers get about `n_bands` bands."""
    values, categories = attribute.read()
    values, text = values[rows], attribute.text or label_text
    known = ~np.isnan(values)
    distinct, inverse, counts = np.unique(values[known], return_inverse=True, return_counts=True)
    if categories is not None:
        labels = [categories[int(code)] for code in distinct]
        return AttributeBins(attribute.name, _codes(known, inverse, len(distinct)), labels, text)

    ordered, is_date = np.repeat(distinct, counts), attribute.text is not None
    edges = distinct[1:]
    if len(distinct) > FEW_VALUES:
        edges = _edges(ordered, distinct, counts, n_bands, is_date)
    # These are the indices in `ordered` of each band's first value, and of its last.
    starts = np.searchsorted(ordered, np.append(distinct[:1], edges))
    ends = np.append(starts[1:], len(ordered))[: len(starts)] - 1
    # The positional fields are the name, each row's bin, each band's median, the writer and edges.
    return NumberBins(
        attribute.name,
        _codes(known, np.digitize(distinct, edges)[inverse], len(starts)),
        ordered[(starts + ends) // 2].tolist(),
        text,
        edges,
        is_single=ordered[starts] == ordered[ends],
        whole=not is_date and is_whole(np.append(distinct, edges)),
        is_date=is_date,
    )


def _codes(known: Array, bins: Array, n_known: int) -> Array:
    """Return each row's bin: from `bins` where its value is `known`, and else `n_known`."""
    codes = np.full(len(known), n_known, np.int32)
    codes[known] = bins
    return codes


def _edges(ordered: Array, distinct: Array, counts: Array, n_bands: int, is_date: bool) -> Array:
    """Return the inner edges of about `n_bands` bands of equal size, none of them empty.

    `ordered` is the sorted column, and `counts` tells how often each `distinct` value occurs. Each
    edge is the roundest number in a window around its quantile. Dates are not rounded.
    """
    shares = np.arange(1, n_bands)[:, None] / n_bands + (-LEEWAY, 0, LEEWAY)
    windows = ordered[(shares * len(ordered)).astype(int)].tolist()
    # A value that fills a band alone, such as a zero, would else swallow those above it.
    after_common = np.flatnonzero(counts[:-1] >= len(ordered) / n_bands) + 1
    windows += [[value] * 3 for value in distinct[after_common].tolist()]
    edges = np.unique([window[1] if is_date else _roundest(*window) for window in windows])
    n_below, first = np.unique(np.searchsorted(distinct, edges), return_index=True)
    return edges[first[n_below > 0]]


def _roundest(low: float, near: float, high: float) -> float:
    """Return the shortest rounding of `near` that lies between `low` and `high`, inclusive.

    If `near` is whole, so is the rounding.
    """
    for value in roundings(near, halves=True):
        if low <= value <= high and (value % 1 == 0 or near % 1 != 0):
            return value
    return near
