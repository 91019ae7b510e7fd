"""An action: the values that recourse may give to one feature, and the change that costs 1.

The values are in order, and are addressed by their position, from 0. A number's values are usually
a decimal grid, which is computed and never stored. `actionable.py` builds an action for each
feature that may change, from the reference data.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ..features.default_rule import is_whole
from ..model.perturbations import Change, Perturbations
from ..model.sample import Sample
from ..util.arrays import Array, Name
from ..util.errors import DoubtError
from ..util.numbers import MOST_DECIMALS, MOST_MULTIPLES, decimal, decimals_of

#: Numbers that need not be whole go in steps that cost at most this much.
MAX_STEP_COST = 1e-4
#: Many outliers inflate even the clipped deviation, so each decile gets this many steps or more.
STEPS_IN_DECILE = 100
#: Large numbers go in units of 1, unless that takes more than this many digits beyond the needed.
#: A still smaller step would be lost in the rounding error of a model's scores.
SPARE_DIGITS = 5
#: This many of the reference's rows are kept, to start searches from and to test engines on.
EXAMPLES = 200


@dataclass(frozen=True, eq=False)
class Action:
    """A feature that recourse may change, with its possible values at positions from 0.

    The values are `listed`, or else they are a grid: the two `ends`, and every number between
    them that has at most `decimals` decimals.
    """

    name: Name
    #: A number's change of this size costs 1. It is 0 for a category, where any change costs 1.
    deviation: float
    #: The feature's values in `EXAMPLES` evenly spread rows of the reference.
    examples: Array
    #: A category's codes, or the two values of a flag. It is None for a grid.
    listed: Array | None = None
    ends: tuple[float, float] = (0, 0)
    decimals: float = 0
    #: Advice is rounded to the usual decimals where those suffice, and never exceeds the allowed.
    usual_decimals: float = 0
    allowed_decimals: float = 0
    #: The codes of the categories that a row may not leave.
    kept: tuple[float, ...] = ()

    @property
    def is_category(self) -> bool:
        return not self.deviation

    @property
    def is_continuous(self) -> bool:
        """Whether values between those of the grid are allowed too."""
        return self.decimals < self.allowed_decimals

    @cached_property
    def _multiples(self) -> tuple[float, float]:
        """The grid's two ends as whole multiples of its spacing, rounded outwards."""
        low, high = self.ends
        first, last = np.rint(np.array(self.ends) * 10.0**self.decimals)
        return first - (self._decimal(first) > low), last + (self._decimal(last) < high)

    def _decimal(self, multiples: Array) -> Array:
        """Return the numbers that are these multiples of the grid's spacing."""
        return decimal(multiples, np.array(self.decimals))

    @cached_property
    def count(self) -> int:
        """The number of possible values."""
        first, last = self._multiples
        return int(last - first) + 1 if self.listed is None else len(self.listed)

    def evenly_at(self, positions: Array) -> Array:
        """Return the values at positions, as if the grid's ends were rounded outwards.

        Unlike with `value_at`, the first and last steps are then as long as the others.
        """
        if self.listed is not None:
            return self.listed[positions]
        return self._decimal(self._multiples[0] + positions)

    def value_at(self, positions: Array) -> Array:
        """Return the feature's values at these positions, in the user's units."""
        values = self.evenly_at(positions)
        if self.listed is not None:
            return values
        return np.minimum(np.maximum(values, self.ends[0]), self.ends[1])

    def position_of(self, values: Array) -> Array:
        """Return the last position at or below each value, or -1. A category must match exactly."""
        return self.neighbors(values)[1] - 1

    def neighbors(self, values: Array) -> tuple[Array, Array]:
        """Return the last position before each value, and the first position after it.

        They are -1 and `count` where there is none. An unlisted category comes before all others.
        """
        if self.listed is None:
            (low, high), last = self.ends, self.count - 1
            nearest = np.rint(np.nan_to_num(values) * 10.0**self.decimals) - self._multiples[0]
            nearest = np.where(values <= low, 0, np.where(values >= high, last, nearest))
            nearest = np.clip(nearest, 0, last).astype(np.int64)
            on_grid = self.value_at(nearest)
            return nearest - (on_grid >= values), nearest + (on_grid <= values)
        if not self.is_category:
            return self.listed.searchsorted(values) - 1, self.listed.searchsorted(values, "right")
        matches = values[:, None] == self.listed
        positions = np.where(matches.any(axis=1), matches.argmax(axis=1), -1)
        return np.maximum(positions - 1, -1), positions + 1

    def finer(self, extra: int) -> "Action":
        """Return the action with up to `extra` more decimals, as far as allowed and possible."""
        if not self.is_continuous:
            return self
        decimals = min(self.decimals + extra, self.allowed_decimals, _possible_decimals(self.ends))
        return replace(self, decimals=decimals)

    def separating(self, boundaries: Array) -> "Action":
        """Return the action with the fewest decimals that put a value between any two boundaries.

        A value at a boundary counts as below it. Some may be too close for any grid to separate.
        """
        finer = [self.finer(extra) for extra in range(int(np.log10(MOST_MULTIPLES)) + 1)]
        return max(finer, key=lambda action: len(np.unique(action.position_of(boundaries))))


def numeric_action(name: Name, sample: Sample, is_flag: bool, rounded: bool) -> Action:
    """Return the action for a number, whose range and cost come from the reference's `sample`.

    A flag takes only its two values. Whole numbers stay whole, and with `rounded` other numbers
    get no more decimals than the sample has.
    """
    values, deviation = sample.measured(), cost_scale(sample.known())
    if not 0 < deviation < np.inf:
        raise DoubtError(f"'{name}' has values too large or too small to measure. Rescale it.")
    examples, ends = examples_of(sample.values), np.array([values.min(), values.max()])
    if is_flag:
        return Action(name, deviation, examples, listed=as_written(ends) if rounded else ends)
    allowed = written_decimals(values) if rounded else np.inf
    if is_whole(values):
        allowed = 0
    if rounded:  # Single precision stores 0.1 as a little more, and 0.1 is within its range too.
        ends = np.append(ends, as_written(ends))
    low, high = ends.min(), ends.max()
    step = min(MAX_STEP_COST * deviation, _narrowest_decile(values) / STEPS_IN_DECILE)
    needed = np.ceil(-np.log10(step))
    preferred = max(needed, min(needed + SPARE_DIGITS, 0))
    decimals = min(allowed, preferred, _possible_decimals((low, high)))
    # This action is a grid with no listed values. It starts at its usual number of decimals.
    return Action(name, deviation, examples, None, (low, high), decimals, decimals, allowed)


def examples_of(values: Array) -> Array:
    """Return `EXAMPLES` of the values, from evenly spread rows."""
    return values[np.linspace(0, len(values) - 1, EXAMPLES).astype(int)]


def example_perturbations(actions: Sequence[Action]) -> Perturbations:
    """Return `EXAMPLES` copies of row 0, each with the actions' values from a reference row."""
    copies, changes = np.arange(EXAMPLES), {}
    for action in actions:
        positions = np.clip(action.position_of(action.examples), 0, action.count - 1)
        changes[action.name] = Change(copies, action.value_at(positions))
    return Perturbations(np.zeros(EXAMPLES, int), changes)


def _possible_decimals(ends: tuple[float, float]) -> float:
    """Return the most decimals that floats can tell apart everywhere between the ends."""
    return np.floor(np.log10(MOST_MULTIPLES / np.abs(ends).max()))


def cost_scale(values: Array) -> float:
    """Return the change that costs 1: the standard deviation of the winsorised values.

    They are clipped to their 1st and 99th percentiles, so that a few outliers do not make every
    ordinary change free. If that leaves a constant, they are taken as they are.
    """
    low, high = np.percentile(values, (1, 99))
    return float((np.clip(values, low, high) if low < high else values).std())


def _narrowest_decile(values: Array) -> float:
    """Return the least distance between two neighbouring deciles of the distinct values."""
    widths = np.diff(np.percentile(np.unique(values), range(0, 101, 10)))
    return float(widths[widths > 0].min())


def as_written(values: Array) -> Array:
    """Return the values without the noise of single precision: 3.2 for 3.200000047683716.

    A fraction that single precision holds exactly has almost surely passed through it, whatever
    its type is now. It becomes the shortest decimal that single precision reads as the same.
    """
    written = np.array(values, float)
    with np.errstate(over="ignore"):
        is_single = (written.astype(np.float32) == written) & (written != np.rint(written))
    distinct, inverse = np.unique(written[is_single], return_inverse=True)
    written[is_single] = distinct.astype(np.float32).astype(str).astype(float)[inverse]
    return written


def written_decimals(values: Array) -> float:
    """Return the most decimals that any of the values is written with; infinite if very many."""
    decimals = decimals_of(as_written(np.unique(values))).max()
    return float(decimals) if decimals < MOST_DECIMALS else np.inf
