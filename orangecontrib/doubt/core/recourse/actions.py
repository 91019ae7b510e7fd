"""The features that a way may change, each with its possible values in order."""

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
FINENESS = 1e-4
#: Many outliers inflate even the clipped deviation, so each decile gets this many steps or more.
STEPS_IN_DECILE = 100
#: Large numbers go in units of 1, unless that takes more than this many digits beyond the needed.
#: A still smaller step would be lost in the rounding error of a model's scores.
SPARE_DIGITS = 5
#: How many of the reference's rows are kept, as places to start a search from.
EXAMPLES = 200


@dataclass(frozen=True, eq=False)
class Action:
    """A feature that a way may change. Its values have positions from 0.

    They are `listed`, or else they are a grid: the two `ends`, and every multiple of a decimal
    that lies between them.
    """

    name: Name
    #: The change that costs 1; 0 for a category.
    deviation: float
    #: Values from evenly spread rows of the reference.
    examples: Array
    listed: Array | None = None
    ends: tuple[float, float] = (0, 0)
    #: The decimals of the grid.
    decimals: float = 0
    #: The decimals that a way is given in wherever they suffice, and the most that it may have.
    usual_decimals: float = 0
    allowed_decimals: float = 0
    #: The codes of the categories that a row may not leave.
    kept: tuple[float, ...] = ()

    @property
    def is_category(self) -> bool:
        return not self.deviation

    @property
    def is_continuous(self) -> bool:
        """Whether a way may also take values that lie between those of the grid."""
        return self.decimals < self.allowed_decimals

    @cached_property
    def _multiples(self) -> tuple[float, float]:
        """The multiples that the ends take the place of: each is at its end or just beyond it."""
        low, high = self.ends
        first, last = np.rint(np.array(self.ends) * 10.0**self.decimals)
        return first - (self._decimal(first) > low), last + (self._decimal(last) < high)

    def _decimal(self, multiples: Array) -> Array:
        return decimal(multiples, np.array(self.decimals))

    @cached_property
    def count(self) -> int:
        first, last = self._multiples
        return int(last - first) + 1 if self.listed is None else len(self.listed)

    def evenly_at(self, positions: Array) -> Array:
        """Like `value_at`, but with a whole step to each end, so that all steps are equal."""
        if self.listed is not None:
            return self.listed[positions]
        return self._decimal(self._multiples[0] + positions)

    def value_at(self, positions: Array) -> Array:
        values = self.evenly_at(positions)
        if self.listed is not None:
            return values
        return np.minimum(np.maximum(values, self.ends[0]), self.ends[1])

    def finer(self, more: int) -> "Action":
        """Return it with up to `more` further decimals, as far as they are allowed and possible."""
        if not self.is_continuous:
            return self
        most = min(self.allowed_decimals, _possible_decimals(self.ends))
        return replace(self, decimals=min(self.decimals + more, most))

    def separating(self, boundaries: Array) -> "Action":
        """Return it with the fewest decimals that put a value between each two `boundaries`.

        A value at a boundary counts as below it. Some may be too close for any grid to separate.
        """

        def n_separate(action: Action) -> int:
            return len(np.unique(action.neighbors(boundaries)[1]))

        finer = [self.finer(more) for more in range(int(np.log10(MOST_MULTIPLES)) + 1)]
        return max(finer, key=n_separate)

    def neighbors(self, values: Array) -> tuple[Array, Array]:
        """The last position before each value, and the first after it. These may not exist."""
        if self.listed is None:
            (low, high), last = self.ends, self.count - 1
            nearest = np.rint(np.nan_to_num(values) * 10.0**self.decimals) - self._multiples[0]
            nearest = np.where(values <= low, 0, np.where(values >= high, last, nearest))
            nearest = np.clip(nearest, 0, last).astype(np.int64)
            there = self.value_at(nearest)
            return nearest - (there >= values), nearest + (there <= values)
        if not self.is_category:
            return self.listed.searchsorted(values) - 1, self.listed.searchsorted(values, "right")
        matches = values[:, None] == self.listed
        own = np.where(matches.any(axis=1), matches.argmax(axis=1), -1)
        return np.maximum(own - 1, -1), own + 1


def example_perturbations(actions: Sequence[Action]) -> Perturbations:
    """The first row, with every lever set as in the reference's examples."""
    each, changes = np.arange(EXAMPLES), {}
    for action in actions:
        positions = np.clip(action.neighbors(action.examples)[1] - 1, 0, action.count - 1)
        changes[action.name] = Change(each, action.value_at(positions))
    return Perturbations(np.zeros(EXAMPLES, int), changes)


def examples_of(values: Array) -> Array:
    return values[np.linspace(0, len(values) - 1, EXAMPLES).astype(int)]


def numeric_action(name: Name, sample: Sample, is_flag: bool, rounded: bool) -> Action:
    values, deviation = sample.measured(), cost_scale(sample.known())
    if not 0 < deviation < np.inf:
        raise DoubtError(f"'{name}' has values too large or too small to measure. Rescale it.")
    examples, ends = examples_of(sample.values), np.array([values.min(), values.max()])
    if is_flag:
        return Action(name, deviation, examples, listed=as_written(ends) if rounded else ends)
    allowed = 0 if is_whole(values) else written_decimals(values) if rounded else np.inf
    if rounded:  # single precision stores 0.1 as a little more, and 0.1 is within its range too
        ends = np.append(ends, as_written(ends))
    low, high = ends.min(), ends.max()
    step = min(FINENESS * deviation, narrowest_decile(values) / STEPS_IN_DECILE)
    needed = np.ceil(-np.log10(step))
    in_units = max(needed, min(needed + SPARE_DIGITS, 0))
    decimals = min(allowed, in_units, _possible_decimals((low, high)))
    return Action(name, deviation, examples, None, (low, high), decimals, decimals, allowed)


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


def narrowest_decile(values: Array) -> float:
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
    distinct, which = np.unique(written[is_single], return_inverse=True)
    written[is_single] = distinct.astype(np.float32).astype(str).astype(float)[which]
    return written


def written_decimals(values: Array) -> float:
    """Return the most decimals that any of the values is written with; infinite if very many."""
    most = decimals_of(as_written(np.unique(values))).max()
    return float(most) if most < MOST_DECIMALS else np.inf
