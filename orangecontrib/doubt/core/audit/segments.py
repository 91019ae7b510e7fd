"""Finds the segments of the rows whose doubt rate stands out.

Half of the risk of a false finding goes to the single conditions and half to the pairs. Each
half is shared among all that could have been tried (Bonferroni).

Doubt always gathers at the decision boundary, so the strongest segments often only say where that
is. They are listed, but they may not displace a segment that says who is near the boundary.
"""

import heapq
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ..util.arrays import Array, Name
from ..util.progress import Progress, portion
from .bins import AttributeBins
from .conditions import (
    LEAST_ODDS_RATIO,
    Condition,
    Conditions,
    least_strength,
    p_value_of,
    stand_out,
    strength_of,
)
from .counts import Counts, MarkedRows
from .rates import SIGNIFICANCE, Rate

#: Segments are sought in this many columns: those that say the most alone.
MOST_COLUMNS = 64
MOST_LISTED = 10
#: The strongest candidates that are held against those listed: of each kind, and of two columns.
MOST_CANDIDATES, MOST_OF_A_PAIR = 600, 30
#: Two segments are near-duplicates if they share this much of the rows that either has.
ALIKE = 0.7
MOST_ALIKE = 2
#: The name of the predicted class among the columns.
DECISION = "the decision"


class Segment(NamedTuple):
    name: str
    #: Those of its rows in the result.
    positions: Array
    rate: Rate
    elsewhere: Rate
    #: Allowing for the number of segments tried.
    p_value: float
    #: Whether it is no more than a predicted class.
    is_decision: bool
    #: Conditions on other columns that were dropped, as they pick much the same rows.
    alike: list[str]


class Segments(NamedTuple):
    #: The most telling first.
    listed: list[Segment]
    tried: int


class _Candidate(NamedTuple):
    strength: float
    conditions: tuple[Condition, ...]
    counts: Counts
    #: Whether it is a pair that is weaker than one of its halves, which it then only narrows.
    is_refinement: bool = False

    @property
    def columns(self) -> set[Name]:
        return {condition.bins.name for condition in self.conditions}

    def holds(self) -> Array:
        return np.logical_and.reduce([condition.holds() for condition in self.conditions])

    def overlaps(self, other: "_Candidate") -> bool:
        """Whether it is the other with its edges shifted."""
        return len(self.conditions) == len(other.conditions) and all(
            own.overlaps(theirs)
            for own, theirs in zip(self.conditions, other.conditions, strict=True)
        )


class _Accepted(NamedTuple):
    candidate: _Candidate
    segment: Segment


def find_segments(
    columns: Iterable[AttributeBins],
    doubt: Array,
    progress: Progress,
    main_inputs: Collection[Name] = (),
    weights: Array | None = None,
) -> Segments:
    """Search the columns for the segments with more doubt than chance explains.

    `main_inputs` names the columns through which most of the doubt arises. `progress` is told of
    the search that follows the reading of the columns.
    """
    search = _SegmentSearch(columns, MarkedRows(doubt, weights), {DECISION, *main_inputs})
    pairs = sorted(search.pairs(portion(progress, 0, 2)), key=lambda each: -each.strength)
    candidates = list(search.singles())
    for kind in (False, True):
        candidates += [each for each in pairs if search.on_boundary(each) == kind][:MOST_CANDIDATES]
    # Refinements and the decision come last. Otherwise, one half of a real pair, joined to a strong
    # condition, would displace that pair. The sort is stable, so of equals the simpler comes first.
    candidates.sort(key=lambda c: (c.is_refinement or DECISION in c.columns, -c.strength))
    return Segments(search.listed(candidates, portion(progress, 1, 2)), sum(search.tried.values()))


def _apart(candidates: Iterable[_Candidate]) -> list[_Candidate]:
    """Of those that overlap, the first."""
    kept: list[_Candidate] = []
    for candidate in candidates:
        if not any(candidate.overlaps(other) for other in kept):
            kept.append(candidate)
    return kept


class _SegmentSearch:
    def __init__(
        self, columns: Iterable[AttributeBins], doubt: MarkedRows, boundary: set[Name]
    ) -> None:
        self._doubt, self._boundary = doubt, boundary
        self._all = doubt.counts()
        #: By the number of conditions in a segment.
        self.tried = {1: 0, 2: 0}
        self._columns = heapq.nlargest(
            MOST_COLUMNS,
            self._counted(columns),
            lambda own: strength_of(own.counts, self._all).max(),
        )

    def _counted(self, columns: Iterable[AttributeBins]) -> Iterator[Conditions]:
        paired = 0
        for bins in columns:
            if len(own := Conditions(bins, self._doubt)):
                self.tried[1] += len(own)
                self.tried[2] += paired * len(own.paired)
                paired += len(own.paired)
                yield own

    def on_boundary(self, candidate: _Candidate) -> bool:
        """Tell whether it rests on the decision, or on a main input."""
        return bool(candidate.columns & self._boundary)

    def _level(self, n_conditions: int) -> float:
        return SIGNIFICANCE / 2 / max(self.tried[n_conditions], 1)

    def singles(self) -> Iterator[_Candidate]:
        for own in self._columns:
            strength = strength_of(own.counts, self._all)
            passed = np.flatnonzero(stand_out(own.counts, self._all, self._level(1)))
            best = passed[np.argsort(-strength[passed], kind="stable")][:MOST_CANDIDATES]
            yield from _apart(_Candidate(strength[i], (own[i],), own.counts[i]) for i in best)[
                :MOST_LISTED
            ]

    def pairs(self, progress: Progress) -> Iterator[_Candidate]:
        cells = [own.cells() for own in self._columns]
        for index, (codes, takes) in enumerate(cells):
            progress((index / len(cells)) ** 2)
            earlier = ((theirs, taken.shape[1]) for theirs, taken in cells[:index])
            for other, table in enumerate(self._doubt.cross_tables(codes, takes.shape[1], earlier)):
                # Two matrix products add up the cells that each pair of conditions takes.
                sums = cells[other][1] @ table.sums.transpose(2, 3, 0, 1) @ takes.T
                counts = Counts(sums.transpose(2, 3, 0, 1))
                yield from self._best_pairs(self._columns[other], self._columns[index], counts)

    def _best_pairs(self, one: Conditions, other: Conditions, counts: Counts) -> list[_Candidate]:
        """`counts` are (one's paired conditions, the other's)."""
        strength = strength_of(counts, self._all)
        places = np.nonzero(strength >= least_strength(self._level(2)))
        if not len(places[0]):
            return []
        strength, counts = strength[places], counts[places]
        ones, others = one.paired[places[0]], other.paired[places[1]]
        halves = one.counts[ones], other.counts[others]
        inside_halves = np.minimum(*(strength_of(counts, half) for half in halves))
        says_more = inside_halves >= least_strength(self._level(1))
        refines = strength < np.maximum(*(strength_of(half, self._all) for half in halves))
        best = np.flatnonzero(says_more)
        best = best[np.argsort(-strength[best], kind="stable")][:MOST_OF_A_PAIR]
        return _apart(
            _Candidate(
                strength[i],
                (one[ones[i]], other[others[i]]),
                counts[i],
                bool(refines[i]),
            )
            for i in best
        )

    def _says_more_than_its_halves(self, candidate: _Candidate, kin: Sequence[_Accepted]) -> bool:
        """Test a pair inside each half: in all rows, and in those that no listed pair explains."""
        if len(candidate.conditions) == 1:
            return True
        holds, unexplained = candidate.holds(), np.ones(len(self._doubt), bool)
        for other in kin:
            if len(other.candidate.conditions) == 2:
                unexplained[other.segment.positions] = False
        return all(
            stand_out(self._counts(holds & rows), self._counts(half & rows), self._level(1))
            for half in (condition.holds() for condition in candidate.conditions)
            for rows in (True, unexplained)
        )

    def _counts(self, rows: Array) -> Counts:
        return self._doubt[rows].counts()

    def _adds_to(self, kin: Sequence[Segment], holds: Array, level: float) -> bool:
        """Whether it says more than the listed segments that share a column with it."""
        own, parts = Rate.of(self._doubt[holds]), np.zeros(len(holds), int)
        for index, other in enumerate(kin, 1):
            parts[other.positions] = index
            shared = Rate.of(self._doubt[other.positions[holds[other.positions]]]).weight
            if shared >= ALIKE * own.weight and _odds(own) < LEAST_ODDS_RATIO * _odds(other.rate):
                return False
        # It must stand out inside one of them, or outside them all.
        inside = self._doubt[holds].counts_by(parts[holds], len(kin) + 1)
        return bool(stand_out(inside, self._doubt.counts_by(parts, len(kin) + 1), level).any())

    def listed(self, candidates: Sequence[_Candidate], progress: Progress) -> list[Segment]:
        """Choose the segments to list from the candidates, which are considered in their order."""
        accepted: list[_Accepted] = []
        for index, candidate in enumerate(candidates):
            progress(index / len(candidates))
            kind = self.on_boundary(candidate)
            if sum(self.on_boundary(each.candidate) == kind for each in accepted) < MOST_LISTED:
                self._consider(candidate, accepted)
        accepted.sort(key=lambda each: -each.candidate.strength)
        # If there are too many, those on the boundary give way until they have half of the places.
        on_boundary = [each for each in accepted if self.on_boundary(each.candidate)]
        places = max(MOST_LISTED // 2, MOST_LISTED - (len(accepted) - len(on_boundary)))
        dropped = {id(each) for each in on_boundary[places:]}
        return [each.segment for each in accepted if id(each) not in dropped][:MOST_LISTED]

    def _consider(self, candidate: _Candidate, accepted: list[_Accepted]) -> None:
        """Add the candidate to `accepted` if it says something that they do not."""
        holds, level = candidate.holds(), self._level(len(candidate.conditions))
        is_single, rivals = len(candidate.conditions) == 1, accepted
        if not self.on_boundary(candidate):
            rivals = [each for each in accepted if not self.on_boundary(each.candidate)]
        kin = [each for each in rivals if each.candidate.columns & candidate.columns]
        # A single condition is not lost to its twin, since it is named beside it.
        others = (each.segment for each in (accepted if is_single else rivals))
        if twin := next((other for other in others if _are_alike(holds, other.positions)), None):
            if is_single and not kin and len(twin.alike) < MOST_ALIKE:
                twin.alike.append(str(candidate.conditions[0]))
        elif (
            self._adds_to([each.segment for each in kin], holds, level)
            and stand_out(candidate.counts, self._all, level)
            and self._says_more_than_its_halves(candidate, kin)
        ):
            accepted.append(_Accepted(candidate, self._segment(candidate, holds)))

    def _segment(self, candidate: _Candidate, holds: Array) -> Segment:
        allowance = SIGNIFICANCE / self._level(len(candidate.conditions))
        return Segment(
            " and ".join(map(str, candidate.conditions)),
            np.flatnonzero(holds),
            Rate.of(self._doubt[holds]),
            Rate.of(self._doubt[~holds]),
            float(p_value_of(candidate.counts, self._all) * allowance),
            all(condition.bins.name == DECISION for condition in candidate.conditions),
            alike=[],
        )


def _odds(rate: Rate) -> float:
    """Return the odds with half a row added to each side, which keeps them finite."""
    count = rate.share * rate.total
    return (count + 0.5) / (rate.total - count + 0.5)


def _are_alike(holds: Array, positions: Array) -> bool:
    shared = np.count_nonzero(holds[positions])
    return bool(shared >= ALIKE * (np.count_nonzero(holds) + len(positions) - shared))
