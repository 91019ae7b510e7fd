"""Compares the groups of a protected attribute, such as sex or age.

The `Auditor` calls `examine` for each attribute. A gap between groups is tested by Fisher's exact
test, with a Bonferroni correction for their number. A *swap* gives a group's rows another group's
value, and a *position* is the index of a row in the result.
"""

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
from .swaps import Swap, find_swaps, unread_swaps

#: A number, such as age, is cut into about this many groups.
N_BANDS = 4


@dataclass(frozen=True, eq=False)
class Group:
    """The rows that share a category or a band of a protected attribute, with their rates."""

    label: str
    positions: Array
    #: The share of the rows that got each class, by the name of that class.
    decided: dict[str, Rate]
    doubt: Rate
    errors: Rate


class Protected(NamedTuple):
    """What the audit found about one protected attribute."""

    name: str
    groups: list[Group]
    #: Whether the model reads it.
    is_read: bool
    #: The list is empty if no other value could be tried, as for free text.
    swaps: list[Swap]

    @property
    def changed(self) -> Array:
        """The positions of the rows whose class some swap changes."""
        return np.unique(np.concatenate([np.empty(0, int), *(s.positions for s in self.swaps)]))


class Gap(NamedTuple):
    """The difference in one measure, such as the doubt rate, between a group and another."""

    measure: str
    group: Group
    rate: Rate
    #: None stands for all the other groups together.
    other: Group | None
    other_rate: Rate
    #: Whether the groups differ significantly.
    is_clear: bool


def widest_gap(measure: str, compared: Sequence[Group], rates: Sequence[Rate]) -> Gap | None:
    """Return the gap to report among the groups' rates, or None if fewer than two are known.

    Each group is tested against all the others together. Among three or more, the highest that
    differs significantly is set against that rest. Otherwise, the highest rate is set against the
    lowest, leaving out small groups if two larger ones remain.
    """
    pairs = [(group, rate) for group, rate in zip(compared, rates, strict=True) if rate.is_known]
    if len(pairs) < 2:
        return None
    pairs.sort(key=lambda pair: -pair[1].share)
    whole = Rate(sum((rate.counts for rate in rates[1:]), rates[0].counts))
    tested = pairs[:1] if len(pairs) == 2 else pairs
    n_tests = len(tested)
    clear = [pair for pair in tested if pair[1].differs_from_rest(whole) * n_tests <= SIGNIFICANCE]
    if clear and len(pairs) > 2:
        group, rate = clear[0]
        return Gap(measure, group, rate, None, Rate(whole.counts - rate.counts), is_clear=True)
    large = [pair for pair in pairs if pair[1].total >= FEWEST_ROWS]
    highest, *_, lowest = large if len(large) > 1 else pairs
    # Each of the two pairs is a group and its rate.
    return Gap(measure, *highest, *lowest, is_clear=bool(clear))


def check_names(facts: Facts, names: Sequence[Name]) -> None:
    """Raise a `DoubtError` if a name to protect is the target, or is no column of the data."""
    if unknown := [name for name in names if name not in facts.attributes]:
        if facts.target_name and facts.target_name in unknown:
            raise DoubtError(f"'{facts.target_name}' is the target, so it cannot be protected.")
        raise DoubtError(
            f"The data has no column {listing(unknown)} to protect. "
            f"It has {listing(facts.attributes)}."
        )


def examine(facts: Facts, name: Name, progress: Progress) -> Protected:
    """Return a protected attribute's groups, and what happens when their values are swapped.

    Raise a `DoubtError` if it has too many values, or holds numbers that were read as categories.
    """
    result = facts.result
    bins = bins_of(facts.attributes[name], result.rows, N_BANDS)
    column = model_columns(result).get(name)
    is_read, values = bool(column and column.read), list(bins.values)
    if column and is_read and not isinstance(bins, NumberBins):
        # Rows are also given the categories that the model knows and the data lacks.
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
    # A column that is read but is neither numeric nor a category, such as text, gets no swaps.
    swaps: list[Swap] = []
    if column is None or not is_read:
        swaps = unread_swaps(bins, facts.weights)
    elif column.numeric or column.role is Role.CATEGORY:
        swaps = find_swaps(result, bins, values, facts.weights, progress)
    compared = [_group(facts, bins.label(code, code), rows) for code, rows in groups(bins.codes)]
    return Protected(feature_name(name), compared, is_read, swaps)


def _group(facts: Facts, label: str, positions: Array) -> Group:
    """Return the group of the rows at these positions.

    It has the share that is predicted as each class, the share in doubt, and the share of errors
    among the rows whose true class is known.
    """
    decided = {
        name: facts.rate(facts.decided == code, positions)
        for code, name in enumerate(facts.decisions)
    }
    doubt = facts.rate(facts.result.doubt, positions)
    errors = facts.rate(facts.wrong, positions[facts.labelled[positions]])
    return Group(label, positions, decided, doubt, errors)
