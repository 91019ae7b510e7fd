"""The features that a way may change, each with its possible values in order."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ..aliases import Array, Name
from ..columns import Role, as_categories, levels_of
from ..errors import DoubtError
from ..explain.decimals import MOST_MULTIPLES, decimal, decimals_of
from ..judge import Judge
from ..misread import hides_numbers
from ..moves.reference import Reference, Sample
from ..moves.rule import MOST_CATEGORIES, Choice, categories_of, choose_all, is_whole
from .request import Request

MOST_LEVERS = 1000
#: Numbers that need not be whole go in steps of at most this share of their deviation.
FINENESS = 1e-4
#: How many of the reference's rows are kept, as places to start a search from.
EXAMPLES = 200


@dataclass(frozen=True, eq=False)
class Lever:
    """Its values have positions from 0. They are `listed`, or the multiples of a decimal."""

    name: Name
    #: The reference's standard deviation; 0 for a category.
    deviation: float
    #: Values from evenly spread rows of the reference.
    examples: Array
    listed: Array | None = None
    decimals: float = 0
    multiples: tuple[float, float] = (0, 0)
    #: Whether its steps only stand in for a continuum.
    is_fine: bool = False
    #: The codes of the categories that a row may not leave.
    kept: tuple[float, ...] = ()

    @property
    def is_category(self) -> bool:
        return not self.deviation

    @cached_property
    def count(self) -> int:
        first, last = self.multiples
        return int(last - first) + 1 if self.listed is None else len(self.listed)

    def value_at(self, positions: Array) -> Array:
        if self.listed is not None:
            return self.listed[positions]
        return decimal(self.multiples[0] + positions, np.array(self.decimals))

    def around(self, values: Array) -> tuple[Array, Array]:
        """The last position before each value, and the first after it. These may not exist."""
        if self.listed is None:
            nearest = np.rint(np.nan_to_num(values) * 10.0**self.decimals) - self.multiples[0]
            nearest = np.clip(nearest, 0, self.count - 1).astype(np.int64)
            there = self.value_at(nearest)
            return nearest - (there >= values), nearest + (there <= values)
        if not self.is_category:
            return self.listed.searchsorted(values) - 1, self.listed.searchsorted(values, "right")
        matches = values[:, None] == self.listed
        own = np.where(matches.any(axis=1), matches.argmax(axis=1), -1)
        return np.maximum(own - 1, -1), own + 1


def levers_of(judge: Judge, reference: Reference, request: Request) -> list[Lever]:
    """What the default rule moves, and the categories, unless they are fixed."""
    fixed = as_categories(request.fixed, judge.columns)
    free = [c for c in judge.columns if c.read and not c.follows and c.name not in fixed]
    computed = (c.name for c in judge.columns if c.follows and not c.level)
    if bound := [name for name in computed if name in _limited(request)]:
        raise DoubtError(
            f"'{bound[0]}' is computed from other features, and follows them. Limit those instead."
        )
    choices = choose_all(free, reference, paper=False)
    found = (_lever(judge, choice, reference, request.rounded) for choice in choices)
    limited = (_limited_by_dummies(lever, judge, request) for lever in found if lever)
    levers = [lever for lever in limited if lever.count > 0]
    if len(levers) > MOST_LEVERS:
        raise DoubtError(
            f"{len(levers)} features could change, and at most {MOST_LEVERS} can be searched. "
            "Fix those that cannot be changed, or select fewer."
        )
    return levers


def _limited(request: Request) -> Sequence[Name]:
    return (*request.fixed, *request.up, *request.down)


def _limited_by_dummies(lever: Lever, judge: Judge, request: Request) -> Lever:
    """If a dummy may only rise, no row leaves its category. If it may only fall, none enters."""
    if not lever.is_category or lever.listed is None:
        return lever
    levels = levels_of(judge.columns)

    def codes(names: Sequence[Name]) -> Array:
        named = [levels[name] for name in names if name in levels]
        labels = [
            label for category, label in named if category == lever.name and label is not None
        ]
        return judge.encode(lever.name, labels)

    listed = lever.listed[~np.isin(lever.listed, codes(request.down))]
    return replace(lever, listed=listed, kept=tuple(codes(request.up)))


def _lever(judge: Judge, choice: Choice, reference: Reference, rounded: bool) -> Lever | None:
    column = choice.column
    if choice.refusal:
        raise choice.refusal
    if column.role is Role.NUMBER and (choice.nudge or choice.is_category):
        return _number(column.name, reference(column.name), choice.is_category, rounded)
    if not choice.is_category:
        return None
    labels = categories_of(column, reference)
    if hides_numbers(labels) or len(labels) > MOST_CATEGORIES:
        return None
    codes = judge.encode(column.name, labels)
    return Lever(column.name, 0, _coded_examples(judge, column.name, reference), codes)


def _spread_out(values: Array) -> Array:
    return values[np.linspace(0, len(values) - 1, EXAMPLES).astype(int)]


def _coded_examples(judge: Judge, name: Name, reference: Reference) -> Array:
    try:
        sample = reference(name)
    except DoubtError:  # the model's own list of the categories is enough
        return np.full(EXAMPLES, np.nan)
    examples = _spread_out(sample.values)
    if sample.categories is None:
        return examples
    coded = np.full(EXAMPLES, np.nan)
    for code in np.unique(examples[np.isfinite(examples)]):
        for own in judge.encode(name, [sample.categories[int(code)]]):
            coded[examples == code] = own
    return coded


def _number(name: Name, sample: Sample, is_flag: bool, rounded: bool) -> Lever:
    values, deviation = sample.measured(), float(sample.known().std())
    if not 0 < deviation < np.inf:
        raise DoubtError(f"'{name}' has values too large or too small to measure. Rescale it.")
    examples, ends = _spread_out(sample.values), np.array([values.min(), values.max()])
    if is_flag:
        return Lever(name, deviation, examples, listed=ends)
    fine = max(np.ceil(-np.log10(FINENESS * deviation)), 0)
    own = 0 if is_whole(values) else decimals_of(np.unique(values)).max() if rounded else np.inf
    decimals = min(own, fine, np.floor(np.log10(MOST_MULTIPLES / np.abs(ends).max())))
    first, last = np.rint(ends * 10.0**decimals)
    first += decimal(first, np.array(decimals)) < ends[0]
    last -= decimal(last, np.array(decimals)) > ends[1]
    return Lever(name, deviation, examples, None, decimals, (first, last), decimals < own)
