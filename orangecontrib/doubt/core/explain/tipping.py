"""Narrows a flip down to the value at which the class changes."""

from typing import NamedTuple

import numpy as np

from ..aliases import Array, Changes
from ..decision import changed
from ..errors import DoubtError
from ..judge import Judge
from ..moves.plan import Plan
from ..search.single import read_values

#: Further decimals to try when the boundary is closer to the step than the first grid.
FINER_TRIES = 6


class Tipping(NamedTuple):
    """The nearest flips of some rows. Of a joint move, the first feature is narrowed."""

    feature: Array
    #: (rows, features) the values before and after the move
    start: Array
    end: Array
    label: Array
    #: A short decimal that the model itself confirmed to flip, and the class there.
    value: Array
    value_label: Array


def find_tipping(judge: Judge, plan: Plan, prediction: Array, moves: Array) -> Tipping:
    """`moves` are the signed steps that flip each of the subject's rows."""
    rows = np.arange(len(judge))
    raw = read_values(judge, plan)
    changes = moved_values(plan, raw, moves)
    label = judge.labels(rows, changes)
    feature = (moves != 0).argmax(axis=1)
    # A single flip is known to lie within its last step; a joint one is not.
    single = np.count_nonzero(moves, axis=1) == 1
    end = _after(plan, raw, changes)
    safe = _after(plan, raw, moved_values(plan, raw, (moves - np.sign(moves)) * single[:, None]))
    if np.count_nonzero(label == prediction) > len(rows) / 2 + 1:
        raise DoubtError("The model has changed since this analysis. Run it again.")

    safe, value, value_label = safe[rows, feature], end[rows, feature], label.copy()
    whole = np.array([nudge.whole for nudge in plan.nudges.values()])[feature]
    decimals = np.where(whole, 0, _decimals(np.abs(value - safe)))
    sign = np.sign(value - safe)
    rough = np.ones(len(rows), bool)
    for _ in range(FINER_TRIES):
        # Bisect over whole multiples of the last decimal, counted along the move.
        low = np.floor(sign * safe * 10.0**decimals)
        high = np.rint(sign * value * 10.0**decimals)
        rough &= np.abs(high) < 2**52
        searching = rough.copy()
        rough &= _on_grid(high, decimals) != sign * value
        high += rough & (_on_grid(high, decimals) < sign * value)
        while len(part := np.flatnonzero(searching & (high - low > 1))):
            middle = (low[part] + high[part]) // 2
            trial = sign[part] * _on_grid(middle, decimals[part])
            question = {
                name: np.where(feature[part] == index, trial, changes[name][part])
                for index, name in enumerate(plan.features)
                if name in changes
            }
            answer = judge.labels(part, question)
            flips = changed(prediction[part], answer)
            hit, miss = part[flips], part[~flips]
            value_label = value_label.astype(np.result_type(value_label, answer), copy=False)
            high[hit], value[hit], value_label[hit] = middle[flips], trial[flips], answer[flips]
            low[miss], safe[miss] = middle[~flips], trial[~flips]
            rough[hit] = False
        decimals = decimals + 1
    return Tipping(feature, raw.T, end, label, value + 0.0, value_label)


def moved_values(plan: Plan, raw: Array, moves: Array) -> Changes:
    """The changes that (rows, features) `moves` make to (features, rows) values."""
    percent = plan.percent(moves.T)
    return {
        name: np.where(percent[index] != 0, plan.move(index, raw[index], percent[index]), np.nan)
        for index, name in enumerate(plan.features)
        if percent[index].any()
    }


def _after(plan: Plan, raw: Array, changes: Changes) -> Array:
    values = raw.copy()
    for index, name in enumerate(plan.features):
        if name in changes:
            values[index] = np.where(np.isnan(changes[name]), raw[index], changes[name])
    return values.T


def _decimals(width: Array) -> Array:
    """Enough to cut a step in ten or more; whole units, unless the step is huge."""
    needed = np.ceil(1 - np.log10(np.maximum(width, 1e-20)) - 1e-9)
    return np.where(needed >= 0, needed, np.minimum(needed + 3, 0))


def _on_grid(multiple: Array, decimals: Array) -> Array:
    """Exactly the number that the decimal would be read as."""
    return multiple * 10.0 ** np.maximum(-decimals, 0) / 10.0 ** np.maximum(decimals, 0)
