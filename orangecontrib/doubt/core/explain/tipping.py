"""Narrows a flip down to the value at which the class changes."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..aliases import Array
from ..decision import changed
from ..errors import DoubtError
from ..judge import Judge
from ..moves.move import moved
from ..moves.plan import Plan
from ..questions import Change, Questions

#: Further decimals to try when the boundary is closer to the step than the first grid.
FINER_TRIES = 6


class Tipping(NamedTuple):
    """The nearest flips of some rows. Of a joint move, the first feature is narrowed."""

    #: (rows) the position of that feature's move in the plan
    lead: Array
    #: (rows, moves) the values before and after the flip
    start: Array
    end: Array
    label: Array
    #: A short decimal that the model itself confirmed to flip, and the class there.
    value: Array
    value_label: Array


def moved_values(plan: Plan, start: Array, steps: Array) -> Array:
    """(rows, moves) values after as many signed steps."""
    end = start.copy()
    for index in np.flatnonzero(steps.any(axis=0)):
        rows = np.flatnonzero(steps[:, index])
        end[rows, index] = moved(plan.moves[index], start[rows, index], steps[rows, index])
    return end


def questions_about(plan: Plan, rows: Array, steps: Array, end: Array) -> Questions:
    """Gives each of `rows` its `end` values, wherever it has a step."""
    changes = {
        plan.moves[index].feature: Change.where(steps[:, index], end[:, index])
        for index in np.flatnonzero(steps.any(axis=0))
    }
    return Questions(rows, changes)


def find_tipping(judge: Judge, plan: Plan, prediction: Array, steps: Array) -> Tipping:
    """`steps` are the signed steps that flip each of the judge's rows."""
    rows, lead = np.arange(len(judge)), (steps != 0).argmax(axis=1)
    start = judge.values_of(plan.features).T
    end = moved_values(plan, start, steps)
    label = judge.labels(questions_about(plan, rows, steps, end))
    if np.count_nonzero(~changed(prediction, label)) > len(rows) / 2 + 1:
        raise DoubtError("The model has changed since this analysis. Run it again.")

    def ask(part: Array, values: Array) -> Array:
        trial = end[part]
        trial[np.arange(len(part)), lead[part]] = values
        return judge.labels(questions_about(plan, part, steps[part], trial))

    # A single flip is known to lie within its last step; a joint one is not.
    is_single = np.count_nonzero(steps, axis=1) == 1
    before = moved_values(plan, start, (steps - np.sign(steps)) * is_single[:, None])
    bisection = _Bisection(ask, prediction, before[rows, lead], end[rows, lead], label.copy())
    bisection.run(whole=np.array([move.nudge.whole for move in plan.moves])[lead])
    return Tipping(lead, start, end, label, bisection.flipping + 0.0, bisection.label)


@dataclass
class _Bisection:
    """For each row, closes the gap between a value that keeps its class and one that flips it."""

    #: The classes of some rows, given a value for each.
    ask: Callable[[Array, Array], Array]
    own: Array
    keeping: Array
    flipping: Array
    #: The class at `flipping`.
    label: Array

    def run(self, whole: Array) -> None:
        """Ends with `flipping` a short decimal."""
        decimals = np.where(whole, 0, _decimals(np.abs(self.flipping - self.keeping)))
        rows = np.arange(len(self.own))
        for _ in range(FINER_TRIES):
            # Beyond this, floats cannot tell neighbouring decimals apart.
            rows = rows[np.abs(self.flipping[rows]) * 10.0 ** decimals[rows] < 2**52]
            self._bisect(rows, decimals[rows])
            rows = rows[~_is_decimal(self.flipping[rows], decimals[rows])]
            decimals = decimals + 1

    def _bisect(self, rows: Array, decimals: Array) -> None:
        """Search the multiples of the last decimal, counted along the move."""
        sign = np.sign(self.flipping[rows] - self.keeping[rows])
        low = np.floor(sign * self.keeping[rows] * 10.0**decimals)
        high = np.rint(sign * self.flipping[rows] * 10.0**decimals)
        high += _decimal(high, decimals) < sign * self.flipping[rows]
        while len(part := np.flatnonzero(high - low > 1)):
            middle = (low[part] + high[part]) // 2
            flips = self._try(rows[part], sign[part] * _decimal(middle, decimals[part]))
            high[part[flips]], low[part[~flips]] = middle[flips], middle[~flips]

    def _try(self, rows: Array, values: Array) -> Array:
        labels = self.ask(rows, values)
        flips = changed(self.own[rows], labels)
        self.label = self.label.astype(np.result_type(self.label, labels), copy=False)
        self.flipping[rows[flips]], self.label[rows[flips]] = values[flips], labels[flips]
        self.keeping[rows[~flips]] = values[~flips]
        return flips


def _decimals(width: Array) -> Array:
    """Enough to cut a step in ten or more; whole units, unless the step is huge."""
    needed = np.ceil(1 - np.log10(np.maximum(width, 1e-20)) - 1e-9)
    return np.where(needed >= 0, needed, np.minimum(needed + 3, 0))


def _decimal(multiple: Array, decimals: Array) -> Array:
    """Exactly the number that the decimal would be read as."""
    return multiple * 10.0 ** np.maximum(-decimals, 0) / 10.0 ** np.maximum(decimals, 0)


def _is_decimal(values: Array, decimals: Array) -> Array:
    return _decimal(np.rint(values * 10.0**decimals), decimals) == values
