"""Puts flips into words."""

import math
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from ..features.moves import PercentMove
from ..model.adapter import ModelAdapter
from ..util.arrays import Array, Name
from ..util.words import exact, feature_name, opening, rounded
from .extent import Extent
from .flip_points import FlipPoints
from .shorten import Shown

#: Numbers that differ by less than this share are written in full.
CLOSE = 1e-5
EITHER_WAY = "The model answers either way"


def verdict_words(adapter: ModelAdapter, label: Any) -> str:
    """Such as "risk: bad"."""
    return f"{opening(adapter.target_name or 'Prediction')}: {adapter.class_name(label)}"


def value_words(adapter: ModelAdapter, name: Name, value: float, beside: float = np.nan) -> str:
    """A number gets enough digits to differ from the one `beside` it."""
    if math.isnan(value):
        return "unknown"
    if (category := adapter.value_name(name, value)) is not None:
        return f"“{category}”"
    return exact(value) if abs(value - beside) <= CLOSE * abs(value) else rounded(value)


def _range_words(start: float, value: float, edge: float, ends_near: bool, ends_far: bool) -> str:
    if edge == value:
        return f"exactly {exact(value)}" if ends_near else exact(value)
    if ends_near:
        return f"between {exact(min(value, edge))} and {exact(max(value, edge))}"
    beyond, way = ("more", "up") if value > start else ("less", "down")
    # The class changes somewhere past the edge, but not at it.
    checked = f", checked {way} to {exact(edge)}" if ends_far else ""
    return f"{exact(value)} or {beyond}{checked}"


class Wording(NamedTuple):
    """For each row."""

    #: Such as "amount were 7947 or less".
    condition: Array
    sentence: Array


def _cell_words(points: FlipPoints, shown: Shown, extent: Extent) -> tuple[Array, Array]:
    """(cells) each one's new value and its own. The commonest kind takes the shortest way."""
    adapter, start, values = points.adapter, points.start, shown.values
    new, old = np.empty((2, len(start)), object)
    rows = np.flatnonzero(points.is_one_number)
    cells = points.lead[rows]
    facts = (start[cells], values[cells], *(part[rows] for part in extent))
    new[cells] = list(map(_range_words, *(fact.tolist() for fact in facts)))
    old[cells] = list(map(rounded, start[cells].tolist()))
    is_left = np.abs(start - values) <= CLOSE * np.abs(start)
    is_left |= ~points.is_one_number[points.row]
    for cell in np.flatnonzero(is_left).tolist():
        move, value = points.moves[points.move[cell]], values.item(cell)
        if new[cell] is None:
            is_sized = isinstance(move, PercentMove)
            new[cell] = exact(value) if is_sized else value_words(adapter, move.feature, value)
        old[cell] = value_words(adapter, move.feature, start.item(cell), value)
    return new, old


def explain_flips(points: FlipPoints, own: Array, shown: Shown, extent: Extent) -> Wording:
    """For each of the judge's rows, all of which flip."""
    adapter, (new, old) = points.adapter, _cell_words(points, shown, extent)
    subjects = np.array([f"{feature_name(move.feature)} were " for move in points.moves], object)
    conditions = subjects[points.move] + new
    clauses = conditions + " (it is " + old + ")"
    if len(conditions) > len(own):
        later = np.diff(points.row, prepend=-1) == 0
        for words in (conditions, clauses):
            words[later] = " and " + words[later]
        conditions, clauses = (np.add.reduceat(w, points.lead) for w in (conditions, clauses))

    @cache
    def opening_words(label: Any, other: Any) -> str:
        would = f"It would be {adapter.class_name(other)}"
        return f"{verdict_words(adapter, label)}. {would if other != label else EITHER_WAY} if "

    openings = np.array(list(map(opening_words, own.tolist(), shown.label.tolist())), object)
    return Wording(conditions, openings + clauses + ".")
