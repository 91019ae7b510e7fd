"""All the figures of one audit.

The `Auditor` makes the `Findings`, and the summary, the charts and the note only read them. A
*position* is the index of a row in the result, and a *decision* is a predicted class.

To *flip* a row is to change its decision, and a row is in *doubt* if a small change flips it.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ..util.arrays import Array, groups
from ..util.words import feature_name
from .facts import Facts
from .protected import Gap, Group, Protected, widest_gap
from .rates import Rate
from .segments import Segments


class NamedRate(NamedTuple):
    """A rate, with the name and the positions of the rows that it is about."""

    name: str
    rate: Rate
    positions: Array


@dataclass(frozen=True, eq=False)
class Findings:
    """What the audit's searches found, and the rates that follow from its facts."""

    facts: Facts
    segments: Segments
    protected: Sequence[Protected]
    #: The name of the class whose rate is compared between groups.
    decision: str
    #: The most fragile rows, each as its index in the data and its sentence.
    examples: Sequence[tuple[int, str]]

    @cached_property
    def doubt(self) -> Rate:
        """The doubt rate of all rows."""
        return self.facts.rate(self.facts.result.doubt)

    @cached_property
    def by_decision(self) -> list[NamedRate]:
        """The doubt rate of each predicted class, the highest first."""
        facts = self.facts
        rates = (
            NamedRate(facts.decisions[code], facts.rate(facts.result.doubt, positions), positions)
            for code, positions in groups(facts.decided)
        )
        return sorted(rates, key=lambda named: -np.nan_to_num(named.rate.share))

    @cached_property
    def by_input(self) -> list[NamedRate]:
        """For each feature that flips any rows, their share of all rows, the highest first."""
        result = self.facts.result
        rates = (
            NamedRate(feature_name(name), self.facts.rate(flips), np.flatnonzero(flips))
            for name, flips in zip(result.plan.tried, result.involved, strict=True)
            if flips.any()
        )
        return sorted(rates, key=lambda named: -named.rate.weight)

    @cached_property
    def gaps(self) -> list[list[Gap]]:
        """The gaps between the groups of each attribute in `protected`."""
        return [self._widest_gaps(protected.groups) for protected in self.protected]

    def _widest_gaps(self, compared: list[Group]) -> list[Gap]:
        """Return the widest gaps between an attribute's groups in doubt, decisions and errors.

        A measure is left out if fewer than two groups have a rate for it.
        """
        decision = self.decision
        measures = {
            "doubt rate": [group.doubt for group in compared],
            f"share of “{decision}” decisions": [group.decided[decision] for group in compared],
            "error rate": [group.errors for group in compared],
        }
        gaps = (widest_gap(name, compared, rates) for name, rates in measures.items())
        return [gap for gap in gaps if gap]
