"""Puts flips into words."""

import numpy as np

from ..aliases import Array, Name
from ..judge import Judge
from ..moves.nudge import Nudge
from ..moves.plan import Plan
from ..words import exact, feature_name, opening, rounded
from .tipping import Tipping


def describe_move(name: Name, nudge: Nudge, percent: float, start: float, end: float) -> str:
    """Such as "amount were 1% higher (5000 → 5050)"."""
    way = "higher" if end > start else "lower"
    if nudge.by == "units" or nudge.whole or end in (nudge.low, nudge.high):
        size = f"{rounded(abs(end - start))} {way}"
    elif nudge.by == "spread":
        size = f"{way} by {abs(percent):g}% of its spread"
    else:
        size = f"{abs(percent):g}% {way}"
    digits = 7 if abs(end - start) > 1e-5 * abs(start) else 14
    return f"{feature_name(name)} were {size} ({rounded(start, digits)} → {rounded(end, digits)})"


def explain_flips(
    judge: Judge, plan: Plan, prediction: Array, moves: Array, tipping: Tipping
) -> list[str]:
    """One sentence for each of the subject's rows, all of which flip."""
    nudges = list(plan.nudges.values())
    # Strings, not lists: many new containers would set off a pause of the garbage collector.
    conditions = [""] * len(prediction)
    moved = np.nonzero(moves)
    fields = (*moved, plan.percent(moves[moved]), tipping.start[moved], tipping.end[moved])
    for row, feature, percent, start, end in zip(*(f.tolist() for f in fields), strict=True):
        move = describe_move(plan.features[feature], nudges[feature], percent, start, end)
        conditions[row] += f" and {move}" if conditions[row] else move
    name, joint = judge.class_name, np.count_nonzero(moves, axis=1) > 1
    return [
        f"{opening(name(prediction[row]))}, but {name(tipping.label[row])} if {condition}; "
        f"{'with the others moved, ' if joint[row] else ''}{name(tipping.value_label[row])} from "
        f"{feature_name(plan.features[tipping.feature[row]])} {exact(tipping.value[row])}"
        for row, condition in enumerate(conditions)
    ]
