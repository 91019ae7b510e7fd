"""For whom: the groups of a protected attribute, and the gaps between them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..features.default_rule import MOST_CATEGORIES
from ..features.misread import hides_numbers
from ..model.columns import Role
from ..util.arrays import Array, Name, groups
from ..util.errors import DoubtError
from ..util.progress import Progress
from ..util.words import feature_name, listing
from .bins import NumberBins, bins_of
from .facts import Facts, model_columns
from .rates import FEWEST_ROWS, SIGNIFICANCE, Rate
from .swaps import Swap, find_swaps, idle_swaps

#: A number, such as age, is cut into about this many groups.
N_BANDS = 4


class Group(NamedTuple):
    label: str
    positions: Array
    #: By the name of each class that the model gave.
    decided: dict[str, Rate]
    doubt: Rate
    errors: Rate


@dataclass(frozen=True, eq=False)
class Protected:
    name: str
    groups: list[Group]
    is_read: bool
    #: None if the model reads it, but it is of a kind that cannot be changed.
    swaps: list[Swap] | None

    @property
    def changed(self) -> Array:
        """The positions of the rows that some swap changes."""
        return np.unique(
            np.concatenate([np.empty(0, int), *(s.positions for s in self.swaps or ())])
        )


class Gap(NamedTuple):
    """Between two groups or, if it is clear, between one group and all the others."""

    group: Group
    rate: Rate
    other: Group | None
    other_rate: Rate
    is_clear: bool


def widest_gap(each: Sequence[Group], rates: Sequence[Rate]) -> Gap | None:
    """None if there are not two rates to compare."""
    pairs = [(group, rate) for group, rate in zip(each, rates, strict=True) if rate.is_known]
    if len(pairs) < 2:
        return None
    pairs.sort(key=lambda pair: -pair[1].share)
    whole = Rate(sum((rate.tally for rate in rates[1:]), rates[0].tally))
    tested = pairs[:1] if len(pairs) == 2 else pairs
    p_values = [rate.differs_from_rest(whole) for _, rate in tested]
    clear = np.flatnonzero(np.array(p_values) * len(tested) <= SIGNIFICANCE)
    if len(clear) and len(pairs) > 2:
        group, rate = tested[clear[0]]
        return Gap(group, rate, None, whole.without(rate), True)
    large = [pair for pair in pairs if pair[1].total >= FEWEST_ROWS]
    highest, *_, lowest = large if len(large) > 1 else pairs
    return Gap(*highest, *lowest, bool(len(clear)))


def check_names(facts: Facts, names: Sequence[Name]) -> None:
    if unknown := [name for name in names if name not in facts.attributes]:
        if facts.target_name and facts.target_name in unknown:
            raise DoubtError(f"'{facts.target_name}' is the target, so it cannot be protected.")
        raise DoubtError(
            f"The data has no column {listing(unknown)} to protect. "
            f"It has {listing(facts.attributes)}."
        )


def examine(facts: Facts, name: Name, progress: Progress) -> Protected:
    result = facts.result
    bins = bins_of(facts.attributes[name], result.rows, N_BANDS)
    column = model_columns(result).get(name)
    is_read, values = bool(column and column.read), list(bins.values)
    if column and is_read and not isinstance(bins, NumberBins):
        values = list(dict.fromkeys((*values, *column.categories)))
        if hides_numbers(values):
            raise DoubtError(
                f"'{name}' holds numbers that were read as categories, so it has no groups.\n"
                "Load the file with CSV File Import, and set its number separators."
            )
    if len(values) > MOST_CATEGORIES:
        raise DoubtError(
            f"'{name}' has {len(values)} values, and at most {MOST_CATEGORIES} groups can be "
            "compared. Merge its rare values, or do not mark it as protected."
        )
    swaps: list[Swap] | None = None
    if column is None or not is_read:
        swaps = idle_swaps(bins, facts.weights)
    elif column.numeric or column.role is Role.CATEGORY:
        swaps = find_swaps(result, bins, values, facts.weights, progress)
    each = [
        _group(facts, bins.label(code, code), positions) for code, positions in groups(bins.codes)
    ]
    return Protected(feature_name(name), each, is_read, swaps)


def _group(facts: Facts, label: str, positions: Array) -> Group:
    decided = {
        name: facts.rate(facts.decided == code, positions)
        for code, name in enumerate(facts.decisions)
    }
    doubt = facts.rate(facts.result.doubt, positions)
    errors = facts.rate(facts.wrong, positions[facts.labelled[positions]])
    return Group(label, positions, decided, doubt, errors)
