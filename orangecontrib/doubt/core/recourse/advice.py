"""The result of recourse for one row, as plain data and in words.

A way is a counterfactual: a set of changes, called shifts, after which the model gives the wanted
answer. `describe.py` builds the ways, and `Ways` and the What If widget show them.
"""

import math
from collections.abc import Iterable
from typing import NamedTuple

from ..explain.sentences import value_words
from ..model.adapter import ModelAdapter
from ..util.arrays import Name
from ..util.words import exact, feature_name, series, short_list

#: The most features that one list in a sentence names.
MAX_NAMES = 12
DECIMALS_WORDS = "Numbers were given no more decimals than the data has."


class Shift(NamedTuple):
    """One feature's change from `start` to `value`, in the user's units or as category codes."""

    feature: Name
    start: float
    value: float
    #: Other values that would do, with the way's other changes as they are: the furthest number up
    #: to which the way holds, or the other categories.
    alternatives: tuple[float, ...]
    is_category: bool
    #: Whether the way stops holding before the number reaches the end of the reference's range.
    is_capped: bool = False
    #: Whether the way holds for every number up to the furthest, and not only for those tried.
    is_sure: bool = True


class Way(NamedTuple):
    """Changes that together give the wanted answer, with their total cost and their sentence."""

    shifts: tuple[Shift, ...]
    cost: float
    sentence: str


class Advice(NamedTuple):
    """One row's ways, and what is known about them."""

    #: The cheapest comes first. A row with the wanted answer has one way, which changes nothing.
    ways: tuple[Way, ...]
    #: Whether no way is cheaper than the first or, if there is none, that there is no way.
    proven: bool
    #: Whether more effort might have given a better answer.
    cut_short: bool = False
    #: Whether a way, or a cheaper one, may lie between the points of the grid that was searched.
    needs_finer_grid: bool = False
    #: Whether numbers with fractions were kept to the decimals that the reference has.
    keeps_decimals: bool = False
    #: For a row without ways, this has each feature that could not change, with the reason.
    held: tuple[tuple[Name, str], ...] = ()
    #: For a row without ways, whether a range was read from the judged rows for lack of others.
    needs_training_rows: bool = False

    @property
    def cost(self) -> float:
        """The cost of the cheapest way; infinite if there is none."""
        return self.ways[0].cost if self.ways else math.inf

    def no_way_sentence(self) -> str:
        """Return the sentences for a row without ways: how sure that is, and what was held."""
        if self.proven:
            words = "There is no way, within the allowed changes and the range of the data."
        elif self.needs_training_rows:
            words = (
                "No way was found within the range of these rows. The training rows may show one."
            )
        else:
            words = "No way was found, though there may be one."
        if self.keeps_decimals:
            words += f" {DECIMALS_WORDS}"
        names_by_reason: dict[str, list[Name]] = {}
        for name, reason in self.held:
            names_by_reason.setdefault(reason, []).append(name)
        lists = [f"{feature_list(names)} ({reason})" for reason, names in names_by_reason.items()]
        return f"{words} Held as they are: {'; '.join(lists)}." if lists else words


def feature_list(features: Iterable[Name]) -> str:
    """Return the features as a list for a sentence, which is cut short if it is long."""
    return short_list(map(feature_name, features), MAX_NAMES)


def _shift_words(adapter: ModelAdapter, shift: Shift) -> str:
    """Return a clause such as "raise age from 30 to 35 (or anywhere up to 60)"."""
    name = feature_name(shift.feature)
    start = value_words(adapter, shift.feature, shift.start, shift.value)
    if shift.is_category:
        values = [shift.value, *shift.alternatives]
        new, *others = dict.fromkeys(value_words(adapter, shift.feature, v) for v in values)
        words = f"change {name} from {start} to {new}"
        if len(others) > 3:
            others = [*others[:2], f"{len(others) - 2} others"]
        return f"{words} (or to {series(others, ' or ')})" if others else words
    rises, value = shift.value > shift.start, exact(shift.value)
    words = f"{'raise' if rises else 'lower'} {name} from {start} to"
    if not shift.alternatives:
        return f"{words} exactly {value}" if shift.is_capped else f"{words} {value}"
    extent = "or anywhere up to" if rises else "or anywhere down to"
    if shift.is_capped:
        extent = "but no higher than" if rises else "but no lower than"
    caveat = "" if shift.is_sure else ", as far as tried"
    return f"{words} {value} ({extent} {exact(shift.alternatives[0])}{caveat})"


def way_of(adapter: ModelAdapter, shifts: tuple[Shift, ...], cost: float) -> Way:
    """Return the way that makes these changes, with its sentence."""
    if not shifts:
        return Way((), 0.0, "Nothing needs to change.")
    words = series((_shift_words(adapter, shift) for shift in shifts), ", and ")
    return Way(shifts, cost, f"{words[0].upper()}{words[1:]}.")
