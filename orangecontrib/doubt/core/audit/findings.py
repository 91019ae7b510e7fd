"""All the figures of one audit. Its words, plots and note are made from these."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ..util.arrays import Array, groups
from ..util.words import feature_name
from .facts import Facts
from .protected import Gap, Protected, widest_gap
from .rates import Rate
from .segments import Segments


class Part(NamedTuple):
    """Some rows, with a rate that belongs to them."""

    name: str
    rate: Rate
    positions: Array


class Gaps(NamedTuple):
    decision: Gap | None
    doubt: Gap | None
    errors: Gap | None


@dataclass(frozen=True, eq=False)
class Findings:
    facts: Facts
    segments: Segments
    protected: Sequence[Protected]
    #: The class whose rate is compared between groups.
    decision: str
    #: The nearest flips: each one's row of the data, and its sentence.
    examples: Sequence[tuple[int, str]]

    @cached_property
    def doubt(self) -> Rate:
        return self.facts.rate(self.facts.result.doubt)

    @cached_property
    def by_decision(self) -> list[Part]:
        """The doubt rate of each predicted class, the highest first."""
        facts = self.facts
        parts = (
            Part(facts.decisions[code], facts.rate(facts.result.doubt, positions), positions)
            for code, positions in groups(facts.decided)
        )
        return sorted(parts, key=lambda part: -np.nan_to_num(part.rate.share))

    @cached_property
    def by_input(self) -> list[Part]:
        """The rows that each feature flips, the most first."""
        result = self.facts.result
        parts = (
            Part(feature_name(name), self.facts.rate(flips), np.flatnonzero(flips))
            for name, flips in zip(result.plan.tried, result.involved, strict=True)
            if flips.any()
        )
        return sorted(parts, key=lambda part: -part.rate.weight)

    @cached_property
    def gaps(self) -> list[Gaps]:
        """For each protected attribute."""
        return [
            Gaps(
                widest_gap(each.groups, [group.decided[self.decision] for group in each.groups]),
                widest_gap(each.groups, [group.doubt for group in each.groups]),
                widest_gap(each.groups, [group.errors for group in each.groups]),
            )
            for each in self.protected
        ]
