"""Puts flips into words."""

from typing import Any, NamedTuple

import numpy as np

from ..aliases import Array, Name
from ..judge import Judge
from ..moves.percent import PercentMove
from ..words import exact, feature_name, opening, rounded
from .extent import Extent
from .points import FlipPoints
from .shorten import Shown


def verdict_words(judge: Judge, label: Any) -> str:
    """Such as "risk: bad"."""
    return f"{opening(judge.target_name or 'Prediction')}: {judge.class_name(label)}"


def value_words(judge: Judge, name: Name, value: float, beside: float = np.nan) -> str:
    """A number gets enough digits to differ from the one `beside` it."""
    if np.isnan(value):
        return "unknown"
    if (category := judge.value_name(name, value)) is not None:
        return f"“{category}”"
    return exact(value) if abs(value - beside) <= 1e-5 * abs(value) else rounded(value)


def _range_words(start: float, value: float, edge: float, ends_near: bool, ends_far: bool) -> str:
    if edge == value:
        return f"exactly {exact(value)}" if ends_near else exact(value)
    if ends_near:
        return f"between {exact(min(value, edge))} and {exact(max(value, edge))}"
    onwards, until = ("or more", "up to") if value > start else ("or less", "down to")
    return (
        f"{exact(value)} {onwards}, {until} {exact(edge)}"
        if ends_far
        else f"{exact(value)} {onwards}"
    )


class Wording(NamedTuple):
    """For each row."""

    #: Such as "amount were 7947 or less".
    condition: list[str]
    sentence: list[str]


def explain_flips(points: FlipPoints, own: Array, shown: Shown, extent: Extent) -> Wording:
    """For each of the judge's rows, all of which flip."""
    judge, is_single = points.judge, (points.count == 1).tolist()
    # Strings, not lists: many new containers would set off a pause of the garbage collector.
    conditions, clauses = [""] * len(own), [""] * len(own)
    edges, ends_near, ends_far = (part.tolist() for part in extent)
    cells = (points.row, points.move, points.start, shown.values)
    for row, index, start, value in zip(*(part.tolist() for part in cells), strict=True):
        move = points.moves[index]
        if not isinstance(move, PercentMove):
            new = value_words(judge, move.feature, value)
        elif is_single[row]:
            new = _range_words(start, value, edges[row], ends_near[row], ends_far[row])
        else:
            new = exact(value)
        condition = f"{feature_name(move.feature)} were {new}"
        joint = " and " if conditions[row] else ""
        conditions[row] += joint + condition
        clauses[row] += (
            f"{joint}{condition} (it is {value_words(judge, move.feature, start, value)})"
        )
    sentences = [
        f"{verdict_words(judge, label)}. It would be {judge.class_name(other)} if {clause}."
        if other != label
        else f"{verdict_words(judge, label)}. The model answers either way if {clause}."
        for label, other, clause in zip(own, shown.label, clauses, strict=True)
    ]
    return Wording(conditions, sentences)
