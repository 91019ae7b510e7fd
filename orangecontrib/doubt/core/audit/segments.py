"""Finds the *segments* of the rows whose doubt rate stands out: a kind of subgroup discovery.

A segment is one condition on a column, or a pair of them, which are its *halves*. All are ranked
by their G statistic, and tested by Fisher's exact test. The single conditions share half of the
significance level, and the pairs share the other half (Bonferroni). The `Auditor` is the caller.

Doubt always gathers at the decision boundary, so the strongest segments often only say where that
is. They are listed, but they may not displace a segment that says who is near the boundary.

A row is in *doubt* if a small change of its values alters its predicted class.
"""

import heapq
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..util.arrays import Array, Name
from ..util.progress import Progress, portion
from .bins import AttributeBins
from .conditions import (
    LEAST_ODDS_RATIO,
    Condition,
    Conditions,
    critical_g,
    fisher_p_value,
    g_statistic,
    stands_out,
)
from .counts import Counts, MarkedRows
from .rates import SIGNIFICANCE, Rate

#: Segments are sought in this many columns: those that say the most alone.
MOST_COLUMNS = 64
MOST_LISTED = 10
#: At most this many candidates are kept: of one column, of the pairs on the boundary, and of the
#: other pairs. The second number is for the pairs of any two columns.
MOST_CANDIDATES, MOST_OF_A_PAIR = 600, 30
#: Two segments are near-duplicates if their rows have a Jaccard index of at least this.
ALIKE = 0.7
#: A segment names at most this many of its near-duplicates.
MOST_ALIKE = 2
#: The predicted class has this name among the columns.
DECISION = "the decision"


class Segment(NamedTuple):
    """Some rows with more doubt than chance explains."""

    #: Its conditions, in words.
    name: str
    #: The indices of its rows in the result.
    positions: Array
    #: The doubt rate of its rows, and that of all the others.
    rate: Rate
    elsewhere: Rate
    #: The p-value, corrected for the number of segments that were tried.
    p_value: float
    #: Whether it is no more than a predicted class.
    is_decision: bool
    #: Conditions on other columns that were dropped, as they pick much the same rows.
    alike: list[str]


class Segments(NamedTuple):
    """The segments that stand out, the strongest first, and the number that were tried."""

    listed: list[Segment]
    tried: int


@dataclass(frozen=True, eq=False)
class _Candidate:
    """One or two conditions that may become a segment."""

    #: Its G statistic against all the other rows.
    strength: float
    conditions: tuple[Condition, ...]
    counts: Counts
    #: Whether it is a pair that is weaker than one of its halves, which it then only narrows.
    is_refinement: bool = False

    @property
    def columns(self) -> set[Name]:
        return {condition.bins.name for condition in self.conditions}

    def holds(self) -> Array:
        """Return a mask of the rows that meet all its conditions."""
        return np.logical_and.reduce([condition.holds() for condition in self.conditions])


def find_segments(
    columns: Iterable[AttributeBins],
    doubt: Array,
    progress: Progress,
    main_inputs: Collection[Name] = (),
    weights: Array | None = None,
) -> Segments:
    """Search the columns for the segments with more doubt than chance explains.

    `doubt` marks the doubtful rows. `main_inputs` names the columns through which most of the doubt
    arises. `progress` is told of the search that follows the reading of the columns.
    """
    search = _SegmentSearch(columns, MarkedRows(doubt, weights), {DECISION, *main_inputs})
    pairs = sorted(search.pairs(portion(progress, 0, 2)), key=lambda pair: -pair.strength)
    candidates = list(search.singles())
    for on_boundary in (False, True):
        candidates += [p for p in pairs if search.on_boundary(p) == on_boundary][:MOST_CANDIDATES]
    # Refinements and the decision come last. Otherwise, one half of a real pair, joined to a strong
    # condition, would displace that pair. The sort is stable, so of equals the simpler comes first.
    candidates.sort(key=lambda c: (c.is_refinement or DECISION in c.columns, -c.strength))
    return Segments(search.select(candidates, portion(progress, 1, 2)), sum(search.tried.values()))


def _strongest(strength: Array, eligible: Array, count: int) -> Array:
    """Return the indices of the `count` strongest entries that `eligible` marks, in that order."""
    indices = np.flatnonzero(eligible)
    return indices[np.argsort(-strength[indices], kind="stable")][:count]


def _without_overlaps(candidates: Iterable[_Candidate]) -> list[_Candidate]:
    """Return the candidates, all on the same columns, without those that overlap an earlier one.

    Two overlap if they do so in each column, so that one is the other with its edges shifted.
    """
    kept: list[_Candidate] = []
    for candidate in candidates:
        if not any(all(map(Condition.overlaps, candidate.conditions, k.conditions)) for k in kept):
            kept.append(candidate)
    return kept


class _SegmentSearch:
    """Makes the candidates for segments, and then selects greedily among them."""

    def __init__(
        self, columns: Iterable[AttributeBins], doubt: MarkedRows, boundary: set[Name]
    ) -> None:
        """Keep the columns with the strongest conditions.

        `boundary` names the predicted class and the inputs behind most of the doubt.
        """
        self._doubt, self._boundary = doubt, boundary
        self._all = doubt.counts()
        #: This counts the segments that could be tried, by their number of conditions.
        self.tried = {1: 0, 2: 0}
        self._columns = heapq.nlargest(
            MOST_COLUMNS, self._counted(columns), lambda c: g_statistic(c.counts, self._all).max()
        )
        self._accepted: dict[_Candidate, Segment] = {}

    def _counted(self, columns: Iterable[AttributeBins]) -> Iterator[Conditions]:
        """Yield the conditions of each column that has any, and count them in `tried`."""
        n_paired = 0
        for bins in columns:
            if conditions := Conditions(bins, self._doubt):
                self.tried[1] += len(conditions)
                self.tried[2] += n_paired * len(conditions.paired)
                n_paired += len(conditions.paired)
                yield conditions

    def on_boundary(self, candidate: _Candidate) -> bool:
        """Tell whether it uses the predicted class, or an input behind most of the doubt."""
        return bool(candidate.columns & self._boundary)

    def _level(self, n_conditions: int) -> float:
        """Return the Bonferroni-corrected significance level for a segment of this length."""
        return SIGNIFICANCE / 2 / max(self.tried[n_conditions], 1)

    def singles(self) -> Iterator[_Candidate]:
        """Yield each column's strongest single conditions that stand out, and do not overlap."""
        for column in self._columns:
            strength = g_statistic(column.counts, self._all)
            passes = stands_out(column.counts, self._all, self._level(1))
            best = _strongest(strength, passes, MOST_CANDIDATES)
            candidates = (_Candidate(strength[i], (column[i],), column.counts[i]) for i in best)
            yield from _without_overlaps(candidates)[:MOST_LISTED]

    def pairs(self, progress: Progress) -> Iterator[_Candidate]:
        """Yield the strongest pairs of conditions for every two columns."""
        merged = [column.merged_bins() for column in self._columns]
        for index, (codes, takes) in enumerate(merged):
            progress((index / len(merged)) ** 2)
            earlier = ((theirs, taken.shape[1]) for theirs, taken in merged[:index])
            for other, table in enumerate(self._doubt.cross_tables(codes, takes.shape[1], earlier)):
                # Two matrix products add up the table's cells that each pair of conditions takes.
                sums = merged[other][1] @ table.sums.transpose(2, 3, 0, 1) @ takes.T
                counts = Counts(sums.transpose(2, 3, 0, 1))
                yield from self._best_pairs(self._columns[other], self._columns[index], counts)

    def _best_pairs(self, one: Conditions, other: Conditions, counts: Counts) -> list[_Candidate]:
        """Return two columns' strongest pairs that pass the G-test: in all rows, and in each half.

        `counts` has the shape (paired conditions of `one`, paired conditions of `other`).
        """
        strength = g_statistic(counts, self._all)
        passed = np.nonzero(strength >= critical_g(self._level(2)))
        if not len(passed[0]):
            return []
        strength, counts = strength[passed], counts[passed]
        # For each pair that passed, these index its two conditions in `one` and in `other`.
        ones, others = one.paired[passed[0]], other.paired[passed[1]]
        halves = one.counts[ones], other.counts[others]
        inside_halves = np.minimum(*(g_statistic(counts, half) for half in halves))
        refines = strength < np.maximum(*(g_statistic(half, self._all) for half in halves))
        best = _strongest(strength, inside_halves >= critical_g(self._level(1)), MOST_OF_A_PAIR)
        return _without_overlaps(
            _Candidate(strength[i], (one[ones[i]], other[others[i]]), counts[i], bool(refines[i]))
            for i in best
        )

    def select(self, candidates: Sequence[_Candidate], progress: Progress) -> list[Segment]:
        """Return the segments to list, the strongest first. Candidates are considered in order."""
        for index, candidate in enumerate(candidates):
            progress(index / len(candidates))
            kinds = [self.on_boundary(accepted) for accepted in self._accepted]
            if kinds.count(self.on_boundary(candidate)) < MOST_LISTED:
                self._consider(candidate)
        ranked = sorted(self._accepted, key=lambda accepted: -accepted.strength)
        # If there are too many, those on the boundary give way until they have half of the places.
        on_boundary = list(filter(self.on_boundary, ranked))
        places = max(MOST_LISTED // 2, MOST_LISTED - (len(ranked) - len(on_boundary)))
        return [self._accepted[c] for c in ranked if c not in on_boundary[places:]][:MOST_LISTED]

    def _consider(self, candidate: _Candidate) -> None:
        """Accept the candidate if it stands out, and says something that those accepted do not.

        A candidate that is not `on_boundary` need not add to the accepted segments that are.
        """
        holds, level = candidate.holds(), self._level(len(candidate.conditions))
        is_single, rivals = len(candidate.conditions) == 1, list(self._accepted)
        if not self.on_boundary(candidate):
            rivals = [rival for rival in rivals if not self.on_boundary(rival)]
        related = [rival for rival in rivals if rival.columns & candidate.columns]
        # A single condition may yield to any near-duplicate, since it is named beside that one.
        for other in self._accepted if is_single else rivals:
            segment = self._accepted[other]
            if _are_alike(holds, segment.positions):
                if is_single and not related and len(segment.alike) < MOST_ALIKE:
                    segment.alike.append(str(candidate.conditions[0]))
                return
        if (
            self._adds_to(related, holds, level)
            and stands_out(candidate.counts, self._all, level)
            and (is_single or self._adds_to_its_halves(candidate, holds, related))
        ):
            self._accepted[candidate] = self._segment(candidate, holds, level)

    def _adds_to(self, related: Sequence[_Candidate], holds: Array, level: float) -> bool:
        """Tell whether the rows in the mask `holds` say more than the `related` accepted segments.

        The rows must stand out inside one related segment, or outside them all. If most of their
        doubt lies in one segment, their odds of doubt must also be clearly above that segment's.
        """
        # A row's stratum is the last related segment that holds it, counted from 1, or else 0.
        rate, strata = Rate.of(self._doubt[holds]), np.zeros(len(holds), int)
        for index, candidate in enumerate(related, 1):
            other = self._accepted[candidate]
            strata[other.positions] = index
            shared = Rate.of(self._doubt[other.positions[holds[other.positions]]]).weight
            if shared >= ALIKE * rate.weight and _odds(rate) < LEAST_ODDS_RATIO * _odds(other.rate):
                return False
        inside = self._doubt[holds].counts_by(strata[holds], len(related) + 1)
        return any(stands_out(inside, self._doubt.counts_by(strata, len(related) + 1), level))

    def _adds_to_its_halves(
        self, pair: _Candidate, holds: Array, related: Sequence[_Candidate]
    ) -> bool:
        """Tell whether a pair, whose rows `holds` marks, stands out inside each of its conditions.

        It is tested in all rows, and again without the rows of the `related` accepted pairs.
        """
        doubt, level, unexplained = self._doubt, self._level(1), np.ones(len(holds), bool)
        for other in related:
            if len(other.conditions) == 2:
                unexplained[self._accepted[other].positions] = False
        return all(
            stands_out(doubt[holds & rows].counts(), doubt[half & rows].counts(), level)
            for half in map(Condition.holds, pair.conditions)
            # As a mask, True keeps all the rows.
            for rows in (True, unexplained)
        )

    def _segment(self, candidate: _Candidate, holds: Array, level: float) -> Segment:
        """Return the segment of a candidate that takes the rows `holds`, and passed at `level`."""
        return Segment(
            " and ".join(map(str, candidate.conditions)),
            np.flatnonzero(holds),
            Rate.of(self._doubt[holds]),
            Rate.of(self._doubt[~holds]),
            p_value=float(fisher_p_value(candidate.counts, self._all) * (SIGNIFICANCE / level)),
            is_decision=candidate.columns == {DECISION},
            alike=[],
        )


def _odds(rate: Rate) -> float:
    """Return the odds, kept finite by half a row on each side (Haldane–Anscombe correction)."""
    count = rate.share * rate.total
    return (count + 0.5) / (rate.total - count + 0.5)


def _are_alike(holds: Array, positions: Array) -> bool:
    """Tell whether two sets of rows, a mask and some indices, reach a Jaccard index of ALIKE."""
    shared = np.count_nonzero(holds[positions])
    return bool(shared >= ALIKE * (np.count_nonzero(holds) + len(positions) - shared))
