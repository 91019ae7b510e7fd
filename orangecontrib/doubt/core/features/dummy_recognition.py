"""Recognises the dummy columns (the one-hot encoding) of a category by their names and values.

`pandas.get_dummies` leaves no record of what it did, and neither does Orange once the data is
saved, so the adapters call `find_groups`. A *flag* is a column of zeros and ones. Flags are taken
for one category if their names share a prefix and no row has two of them set. Orange's "home=own"
says plainly what it is. "home_own" might be any flag, so there the rows must rule out coincidence.
"""

import math
import os
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from ..model.dummies import DummyGroup, DummyGroups, group_of_each
from ..model.sample import Sample
from ..util.arrays import Array, Name
from ..util.words import unique_names
from .reference import MIN_REFERENCE

#: What may stand between a category's name and its value. The likeliest come first.
SEPARATORS = "=_:|/#.- "
#: What pandas, polars and scikit-learn call the dummy that marks a missing value.
MISSING_LABELS = frozenset({"nan", "NaN", "NaT", "<NA>", "null"})
#: These prefixes begin the names of separate facts, such as has_car and has_phone.
FLAG_PREFIXES = frozenset({"has", "have", "had", "is", "was", "can"})
#: Columns are one category only if independent flags would so rarely fail to overlap.
SIGNIFICANCE = 0.001


@dataclass(frozen=True)
class _Flag:
    """A column of zeros and ones, kept as row numbers because wide tables are mostly zeros."""

    n_rows: int
    #: The rows that hold 1, and those that hold neither 0 nor 1.
    ones: Array
    unknown: Array


def _as_flag(values: Array | None) -> _Flag | None:
    """Return the column as a flag, or None if it is none. An imputed mean counts as unknown."""
    # A flag has at most four values: 0, 1, NaN and a mean. Most other columns fail this at once.
    if values is None or len(np.unique(values[:20])) > 4:
        return None
    measured = Sample(values).measured()
    if not len(measured) or not ((measured == 0) | (measured == 1)).all():
        return None
    ones = values == 1
    return _Flag(len(values), np.flatnonzero(ones), np.flatnonzero(~ones & (values != 0)))


def find_groups(
    names: Sequence[Name], read: Callable[[Name], Array | None], taken: Iterable[Name]
) -> DummyGroups:
    """Return the categories that the columns `names` encode, in the order of their first dummies.

    `read` gives a column of the reference (usually the training rows) as numbers, or None if the
    column holds something else.
    `taken` are all the names in the data, which a category must not be given.
    """
    flag_of = cache(lambda name: _as_flag(read(name)))
    families = _sharing_a_prefix(name for name in names if isinstance(name, str))
    groups: list[DummyGroup] = []
    grouped: set[Name] = set()
    taken = set(taken)
    # The second pass finds job_a and job_b, once job_type_x and job_type_y are out of their way.
    # It also finds dummies that are too rare to prove anything, by where they stand.
    for _ in range(2):
        enclosed = _enclosed(names, groups)
        for family in families:
            flags = {n: flag for n in family if n not in grouped and (flag := flag_of(n))}
            candidates = (
                _as_group(subset, is_enclosed=subset is flags and enclosed.issuperset(flags))
                for subset in _exclusive_sets(flags)
            )
            group = next(filter(None, candidates), None)
            if group is None:
                continue
            if group.name in taken:
                (name,) = unique_names(taken, [f"{group.name} (category)"])
                group = replace(group, name=name)
            groups.append(group)
            grouped.update(group.columns)
            taken.add(group.name)
    place = {name: place for place, name in enumerate(names)}
    return tuple(sorted(groups, key=lambda group: place[group.columns[0]]))


def _enclosed(names: Sequence[Name], groups: Sequence[DummyGroup]) -> set[Name]:
    """Return the names between the first and the last dummy of the groups with a dropped level.

    An encoder writes all its dummies in one block, so these are most likely its work too.
    """
    dummies = group_of_each(group for group in groups if group.base is not None)
    places = [place for place, name in enumerate(names) if name in dummies]
    return set(names[places[0] : places[-1]]) if places else set()


def _sharing_a_prefix(names: Iterable[str]) -> list[tuple[str, ...]]:
    """Return the sets of names that agree up to a separator, the largest first.

    A name may be in several sets. Only one with "=" can form a set on its own.
    """
    by_prefix = defaultdict(list)
    for name in names:
        if "=" in name:
            ends = [name.index("=")]
        else:
            ends = [index for index, character in enumerate(name) if character in SEPARATORS]
        for end in ends:
            by_prefix[name[: end + 1]].append(name)
    sets = (tuple(alike) for prefix, alike in by_prefix.items() if len(alike) > 1 or "=" in prefix)
    return sorted(dict.fromkeys(sets), key=len, reverse=True)


def _times_set(flags: Iterable[_Flag]) -> Array:
    """Return how many of the flags are set in each row."""
    flags = list(flags)
    return np.bincount(np.concatenate([flag.ones for flag in flags]), minlength=flags[0].n_rows)


def _exclusive_sets(flags: dict[str, _Flag]) -> Iterator[dict[str, _Flag]]:
    """Yield the sets of these flags in which no row has two set.

    That is all of them if they never overlap. Otherwise it is all but one stray flag that causes
    every overlap, such as home_phone beside home_own and home_rent.
    """
    if not flags:
        return
    times = _times_set(flags.values())
    if times.max() <= 1:
        yield flags
    elif times.max() == 2 and len(flags) > 2:
        overlaps, covered = np.count_nonzero(times == 2), np.count_nonzero(times)
        # Leaving out the rarest one first keeps the set that covers the most rows.
        for stray in sorted(flags, key=lambda name: len(flags[name].ones)):
            ones = flags[stray].ones
            # A stray is in every overlap, and meets the others about as often as chance has it.
            by_chance = len(ones) * (covered - len(ones) + overlaps) / len(times)
            if np.count_nonzero(times[ones] == 2) == overlaps >= by_chance / 2:
                yield {name: flag for name, flag in flags.items() if name != stray}


def _as_group(flags: dict[str, _Flag], is_enclosed: bool) -> DummyGroup | None:
    """Return the category that flags which never overlap encode, or None if it may be chance.

    Flags that are enclosed by other categories' dummies are spared the test of significance.
    If some rows have no flag set, they get a value of their own, the dropped level.
    """
    prefix, separator = _prefix_of(list(flags))
    name = prefix.rstrip(separator + " ")
    has_value = _times_set(flags.values()) > 0
    is_known = np.ones(len(has_value), bool)
    for flag in flags.values():
        is_known[flag.unknown] = False
    if not name or name.endswith(("<", ">", "!")):  # A name such as "age>=18" is a condition.
        return None
    if separator != "=":
        counts = [int(is_known[flag.ones].sum()) for flag in flags.values()]
        n_rows = int(is_known.sum())
        if len(flags) < 2 or n_rows < MIN_REFERENCE or name.lower() in FLAG_PREFIXES:
            return None
        if not is_enclosed and _chance_of_no_overlap(counts, n_rows) > SIGNIFICANCE:
            return None
    texts = [column[len(prefix) :] for column in flags]
    labels = tuple(None if text in MISSING_LABELS else text for text in texts)
    base = None
    if (is_known & ~has_value).any():
        (base,) = unique_names(texts, ["none of these" if "other" in texts else "other"])
    group = DummyGroup(name, tuple(flags), labels, base)
    return group if len(group.categories) > 1 else None


def _prefix_of(names: list[str]) -> tuple[str, str]:
    """Return what the names have before the value, such as "home_", and the separator in that.

    Both are empty if the names share no separator.
    """
    shared = os.path.commonprefix(names)
    separator = next((character for character in SEPARATORS if character in shared), "")
    if not separator:
        return "", ""
    end = 1 + (shared.index("=") if separator == "=" else shared.rindex(separator))
    start_of_value = shared[end:].lstrip()  # Spaces after the separator belong to the prefix.
    return shared.removesuffix(start_of_value), separator


def _chance_of_no_overlap(counts: Sequence[int], n_rows: int) -> float:
    """Return the probability that independent flags, set in `counts` rows each, never overlap.

    Each flag in turn must draw all its rows from those that are still free, which is a
    hypergeometric probability. For two flags, this is Fisher's exact test.
    """

    def log_draws(rows: int, count: int) -> float:
        """Return the log of the number of ways to draw `count` of the rows in order."""
        return math.lgamma(rows + 1) - math.lgamma(rows - count + 1)

    log_chance, free = 0.0, n_rows
    for count in counts:
        log_chance += log_draws(free, count) - log_draws(n_rows, count)
        free -= count
    return math.exp(log_chance)
