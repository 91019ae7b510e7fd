"""Writes the sentence of each doubtful row, as the last step of `flips.py`.

An example is "risk: bad. It would be good if amount were 7947 or less (it is 8065)." A *cell* is
one value that a flip changes. The plots and the advice share the words for classes and values.
"""

import math
from functools import cache
from typing import Any

import numpy as np

from ..features.moves import PercentMove
from ..model.adapter import ModelAdapter
from ..util.arrays import Array, Name
from ..util.words import exact, feature_name, formula_safe, rounded
from .extent import Extent
from .flip_points import FlipPoints
from .shorten import ShownFlips

#: Numbers that differ by less than this share are written in full.
CLOSE = 1e-5
#: This is said of an exact tie, where the model gave the row's own class when it was asked again.
EITHER_WAY = "The model answers either way"


def verdict_words(adapter: ModelAdapter, label: Any) -> str:
    """Return the target's name with the name of a class, such as "risk: bad"."""
    return f"{formula_safe(adapter.target_name or 'Prediction')}: {adapter.class_name(label)}"


def value_words(adapter: ModelAdapter, name: Name, value: float, beside: float = np.nan) -> str:
    """Return a feature's value as text: "unknown", a category in quotes, or a number.

    A number gets enough digits to differ from the one that is printed `beside` it.
    """
    if math.isnan(value):
        return "unknown"
    category = adapter.value_name(name, value)
    return _number_words(value, beside) if category is None else f"“{category}”"


def _number_words(value: float, beside: float) -> str:
    """Return a number as text, rounded unless it is very close to the one `beside` it."""
    return exact(value) if abs(value - beside) <= CLOSE * abs(value) else rounded(value)


def _range_words(start: float, value: float, edge: float, ends_near: bool, ends_far: bool) -> str:
    """Return the values that give the new class, such as "7 or more" or "between 7 and 9".

    The number moved from `start` to `value`, and the new class is known to hold up to `edge`. The
    flags tell whether the class changes again just past the edge, or somewhere further on.
    """
    if edge == value:
        return f"exactly {exact(value)}" if ends_near else exact(value)
    if ends_near:
        return f"between {exact(min(value, edge))} and {exact(max(value, edge))}"
    beyond, direction = ("more", "up") if value > start else ("less", "down")
    checked = f", checked {direction} to {exact(edge)}" if ends_far else ""
    return f"{exact(value)} or {beyond}{checked}"


def flip_sentences(
    points: FlipPoints, prediction: Array, shown: ShownFlips, extent: Extent
) -> tuple[list[str], list[str]]:
    """Return each row's condition, such as "amount were 7947 or less", and its whole sentence."""
    adapter = points.adapter
    extents = list(zip(*(field.tolist() for field in extent), strict=True))

    @cache
    def beginning(label: Any, new_label: Any) -> str:
        """Return a sentence's words up to its condition."""
        would = f"It would be {adapter.class_name(new_label)}"
        return f"{verdict_words(adapter, label)}. {would if new_label != label else EITHER_WAY} if "

    conditions = [""] * len(prediction)
    sentences = list(map(beginning, prediction.tolist(), shown.label.tolist()))
    names = [feature_name(move.feature) for move in points.moves]
    cells = points.row, points.move, points.start, shown.values, points.is_one_number[points.row]
    for row, index, start, value, is_one_number in zip(*(c.tolist() for c in cells), strict=True):
        if is_one_number:
            new, old = _range_words(start, value, *extents[row]), _number_words(start, value)
        else:
            move = points.moves[index]
            is_sized = isinstance(move, PercentMove)
            new = exact(value) if is_sized else value_words(adapter, move.feature, value)
            old = value_words(adapter, move.feature, start, value)
        clause = f"{' and ' if conditions[row] else ''}{names[index]} were {new}"
        conditions[row] += clause
        sentences[row] += f"{clause} (it is {old})"
    return conditions, [f"{sentence}." for sentence in sentences]
