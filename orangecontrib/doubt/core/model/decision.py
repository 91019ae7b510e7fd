"""Turns bounds on a model's scores into its class, or into UNSURE if they are too wide to tell.

An engine gives the `Bounds`, and a `Decision` is the model's rule for picking a class: the highest
score, pairwise votes, or the band that one score falls in. The two are kept apart so that any
engine works with any rule. The `Evaluator` asks the model itself about whatever is UNSURE.

A class is an index from 0 here, and not the model's own label. Scores lie along the first axis of
an array unless a docstring says otherwise, and the other axes may have any shape.
"""

import itertools
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..util.arrays import Array

#: The outcomes at a point: its class is not known, is the expected one, or is another. UNSURE also
#: stands in for a class that the bounds cannot tell.
UNSURE, SAME, CHANGED = -1, 0, 1


class Bounds(NamedTuple):
    """The lowest and the highest that some scores can be, as two (scores, ...) arrays."""

    lower: Array
    upper: Array

    @classmethod
    def around(cls, scores: Array, error: Array | float) -> "Bounds":
        """Return the bounds `scores - error` and `scores + error`."""
        # Reductions over the first axis are slow unless it is the outermost in memory.
        return cls(np.subtract(scores, error, order="C"), np.add(scores, error, order="C"))

    def widened_by(self, lowest: Array, highest: Array) -> "Bounds":
        """Widen these (scores, rows) bounds, to hold on the way to a change of the scores.

        The full change lies between `lowest` and `highest`, which are (scores, ..., rows), as the
        result is. The result also holds for any part of that change, down to none.
        """
        shape = (len(lowest), *[1] * (lowest.ndim - 2), -1)
        lower, upper = self.lower.reshape(shape), self.upper.reshape(shape)
        lowest, highest = np.minimum(lowest, 0), np.maximum(highest, 0)
        return Bounds(np.add(lowest, lower, out=lowest), np.add(highest, upper, out=highest))


def changed(expected: Array, labels: Array) -> Array:
    """Return a mask of the labels that differ from the expected ones. This defines a flip."""
    return labels != expected


class Decision(ABC):
    """The rule by which a model picks its class from its scores."""

    #: Whether a class that wins at two sets of scores wins everywhere between them.
    convex = True

    @abstractmethod
    def classes(self, bounds: Bounds) -> Array:
        """Return the class that wins for all scores within the bounds, or else UNSURE.

        The bounds are (scores, ...), and the result has their shape without the first axis.
        """

    @abstractmethod
    def margin(self, scores: Array) -> Array:
        """Return how far each row lies from a change of class, given its (scores, rows)."""

    def decision_scores(self, scores: Array) -> Array:
        """Turn (rows, scores) into (rows, classes) numbers that rise as a class gets ahead.

        Searches use them to steer towards another class. They never decide a label.
        """
        return scores

    def compare(self, expected: Array, bounds: Bounds) -> Array:
        """Return SAME, CHANGED or UNSURE for each point of the (scores, ..., rows) bounds.

        `expected` has the class of each row, with which the class within the bounds is compared.
        """
        classes = self.classes(bounds)
        return np.where(classes == UNSURE, np.int8(UNSURE), changed(expected, classes))


@dataclass(frozen=True)
class Highest(Decision):
    """Each class has a score, and the highest wins, as in most classifiers."""

    #: The score of class `i` is lowered by `i` times this, so that a draw goes to the first class
    #: and is not UNSURE. Set it only where unequal scores differ by far more, as counts do.
    tie_break: float = 0

    def classes(self, bounds: Bounds) -> Array:
        """Return the one class that can have the highest score, or UNSURE if several can."""
        lower, upper = bounds
        if self.tie_break:
            handicaps = self.tie_break * np.arange(len(lower)).reshape(-1, *[1] * (lower.ndim - 1))
            lower, upper = lower - handicaps, upper - handicaps
        may_win = ~(upper < lower.max(axis=0))  # so a class with a NaN bound may win too
        # Where only one class may win, this sum is its index. It is far quicker than `argmax`.
        winner = sum(np.int16(index) * mask for index, mask in enumerate(may_win))
        return np.where(may_win.sum(axis=0, dtype=np.int16) == 1, winner, np.int16(UNSURE))

    def margin(self, scores: Array) -> Array:
        """Return the gap between each row's two highest scores, from (scores, rows)."""
        return np.ptp(np.sort(scores, axis=0)[-2:], axis=0)


@dataclass(frozen=True)
class Votes(Decision):
    """One-against-one voting, as in libsvm: the class that wins the most pairs wins.

    Each pair of classes has a score, in the order (0, 1), (0, 2), ..., (1, 2), and so on. A
    positive score is a vote for the first of the pair. A draw goes to the first class.
    """

    n_classes: int
    convex = False

    def classes(self, bounds: Bounds) -> Array:
        """Bound each class's count of votes, and return the class that surely has the most."""
        min_votes = np.zeros((self.n_classes, *bounds.lower.shape[1:]), np.int16)
        max_votes = min_votes + np.int16(self.n_classes - 1)
        for pair, (first, second) in enumerate(itertools.combinations(range(self.n_classes), 2)):
            first_wins, second_wins = bounds.lower[pair] > 0, bounds.upper[pair] < 0
            min_votes[first] += first_wins
            min_votes[second] += second_wins
            max_votes[first] -= second_wins
            max_votes[second] -= first_wins
        return Highest(tie_break=1 / self.n_classes).classes(Bounds(min_votes, max_votes))

    def margin(self, scores: Array) -> Array:
        """Return how near each row is to losing or gaining a vote, from (scores, rows)."""
        return np.abs(scores).min(axis=0)


@dataclass(frozen=True)
class Bands(Decision):
    """Edges cut the last score into bands, and the class is the band that the score falls in.

    This serves two classes with one score, and a regression with cut-offs. Band 0 is the lowest.
    """

    #: The edges in ascending order. Each is given as the interval in which it is known to lie.
    edges: tuple[tuple[float, float], ...]

    @classmethod
    def at(cls, cutoffs: Sequence[float]) -> "Bands":
        """Return the bands between cut-offs that are known exactly."""
        return Bands(tuple((cutoff, cutoff) for cutoff in cutoffs))

    def classes(self, bounds: Bounds) -> Array:
        """Return the band that holds both bounds, or UNSURE if they touch an edge."""
        lower, upper = bounds.lower[-1], bounds.upper[-1]
        band, sure = np.zeros(lower.shape, np.int16), np.ones(lower.shape, bool)
        for low, high in self.edges:
            above = lower > high
            band += above
            sure &= above | (upper < low)
        return np.where(sure, band, np.int16(UNSURE))

    def margin(self, scores: Array) -> Array:
        """Return the distance of each row's last score from the nearest edge."""
        return np.min([np.abs(scores[-1] - low) for low, _ in self.edges], axis=0)

    def decision_scores(self, scores: Array) -> Array:
        """Turn (rows, scores) into (rows, bands) numbers, which are highest for the row's band."""
        # Each band is ahead of the one below by how far the score is past their edge.
        past = scores[:, -1:] - np.mean(self.edges, axis=1)
        return np.pad(np.cumsum(past, axis=1), ((0, 0), (1, 0)))


class Threshold(Bands):
    """Two classes, of which the second wins if its probability reaches a threshold."""

    def __init__(self, probability: float) -> None:
        super().__init__(((probability, probability),))

    def decision_scores(self, scores: Array) -> Array:
        """Shift the (rows, 2) probabilities so that they are equal at the threshold."""
        probability = self.edges[0][0]
        return scores + (probability, 1 - probability)


#: The usual rule for two classes with one score: the second wins if the score is positive.
SIGN = Bands.at([0.0])


def sign_or_highest(n_scores: int) -> Decision:
    """Return scikit-learn's usual rule: the sign of one score, or the highest of several."""
    return SIGN if n_scores == 1 else Highest()
