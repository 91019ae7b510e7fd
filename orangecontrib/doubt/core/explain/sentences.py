"""Puts flips into words."""

import numpy as np

from ..aliases import Array
from ..judge import Judge
from ..moves.plan import Plan
from ..words import exact, feature_name, opening
from .tipping import Tipping


def explain_flips(
    judge: Judge, plan: Plan, prediction: Array, steps: Array, tipping: Tipping
) -> list[str]:
    """One sentence for each of the judge's rows, all of which flip."""
    # Strings, not lists: many new containers would set off a pause of the garbage collector.
    conditions = [""] * len(prediction)
    taken = np.nonzero(steps)
    fields = (*taken, np.abs(steps[taken]), tipping.start[taken], tipping.end[taken])
    for row, index, step, start, end in zip(*(f.tolist() for f in fields), strict=True):
        words = plan.moves[index].words(start, end, step)
        conditions[row] += f" and {words}" if conditions[row] else words
    name, joint = judge.class_name, np.count_nonzero(steps, axis=1) > 1
    return [
        f"{opening(name(prediction[row]))}, but {name(tipping.label[row])} if {condition}; "
        f"{'with the others moved, ' if joint[row] else ''}{name(tipping.value_label[row])} from "
        f"{feature_name(plan.features[tipping.lead[row]])} {exact(tipping.value[row])}"
        for row, condition in enumerate(conditions)
    ]
