"""Decisions: how scores become a class, and whether that class is still the row's own."""

import itertools
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..util.arrays import Array

#: The outcomes of a move. UNSURE also stands for a class that is too close to call.
UNSURE, SAME, CHANGED = -1, 0, 1


class Bounds(NamedTuple):
    """The least and the most that scores can be. The first axis is the scores'."""

    lower: Array
    upper: Array

    @classmethod
    def around(cls, scores: Array, error: Array | float) -> "Bounds":
        # Reductions over the first axis are slow unless it is the outermost in memory.
        return cls(np.subtract(scores, error, order="C"), np.add(scores, error, order="C"))

    def reaching(self, least: Array, most: Array) -> "Bounds":
        """From (scores, rows) bounds, those for all changes up to (scores, ..., rows) ones."""
        shape = (len(least), *[1] * (least.ndim - 2), -1)
        lower, upper = self.lower.reshape(shape), self.upper.reshape(shape)
        return Bounds(lower + np.minimum(least, 0), upper + np.maximum(most, 0))


def changed(own: Array, labels: Array) -> Array:
    """Whether the model's answers are other classes than the rows' own."""
    return labels != own


class Decision(ABC):
    """The rule by which a model picks its class from its scores."""

    #: Whether a class that wins at two sets of scores wins everywhere between them.
    convex = True

    @abstractmethod
    def classes(self, bounds: Bounds) -> Array:
        """The class that wins for all scores within the bounds, or UNSURE."""

    @abstractmethod
    def margin(self, scores: Array) -> Array:
        """Return how far each of the (scores, rows) lies from the nearest change of class."""

    def decision_scores(self, scores: Array) -> Array:
        """(rows, classes) from (rows, scores): the further ahead a class is, the higher."""
        return scores

    def compare(self, own: Array, bounds: Bounds) -> Array:
        """SAME, CHANGED or UNSURE. `own` has a class for each entry of the last axis."""
        classes = self.classes(bounds)
        return np.where(classes == UNSURE, np.int8(UNSURE), changed(own, classes))


@dataclass(frozen=True)
class Highest(Decision):
    """Each class has a score, and the highest wins."""

    #: If set, a draw goes to the first class. Unequal scores must then differ by far more.
    handicap: float = 0

    def classes(self, bounds: Bounds) -> Array:
        lower, upper = bounds
        if self.handicap:
            handicaps = self.handicap * np.arange(len(lower)).reshape(-1, *[1] * (lower.ndim - 1))
            lower, upper = lower - handicaps, upper - handicaps
        may_win = ~(upper < lower.max(axis=0))  # written so, a class whose bound is NaN may win
        return np.where(may_win.sum(axis=0) == 1, may_win.argmax(axis=0), UNSURE)

    def margin(self, scores: Array) -> Array:
        return np.ptp(np.sort(scores, axis=0)[-2:], axis=0)


@dataclass(frozen=True)
class Votes(Decision):
    """libsvm's: each pair of classes has a score, which votes for the first if positive."""

    n_classes: int
    convex = False

    def classes(self, bounds: Bounds) -> Array:
        fewest = np.zeros((self.n_classes, *bounds.lower.shape[1:]), np.int16)
        most = fewest + np.int16(self.n_classes - 1)
        for pair, (first, second) in enumerate(itertools.combinations(range(self.n_classes), 2)):
            first_wins, second_wins = bounds.lower[pair] > 0, bounds.upper[pair] < 0
            fewest[first] += first_wins
            fewest[second] += second_wins
            most[first] -= second_wins
            most[second] -= first_wins
        return Highest(handicap=1 / self.n_classes).classes(Bounds(fewest, most))

    def margin(self, scores: Array) -> Array:
        return np.abs(scores).min(axis=0)


@dataclass(frozen=True)
class Bands(Decision):
    """One score, whose class is the number of edges at or below it."""

    #: Ascending. Each is known to lie between its two numbers.
    edges: tuple[tuple[float, float], ...]

    @classmethod
    def at(cls, cutoffs: Sequence[float]) -> "Bands":
        return Bands(tuple((cutoff, cutoff) for cutoff in cutoffs))

    def classes(self, bounds: Bounds) -> Array:
        lower, upper = bounds.lower[-1], bounds.upper[-1]
        band, sure = np.zeros(lower.shape, np.int16), np.ones(lower.shape, bool)
        for low, high in self.edges:
            above = lower > high
            band += above
            sure &= above | (upper < low)
        return np.where(sure, band, UNSURE)

    def margin(self, scores: Array) -> Array:
        return np.min([np.abs(scores[-1] - low) for low, _ in self.edges], axis=0)

    def decision_scores(self, scores: Array) -> Array:
        # Each band is ahead of the one below by how far the score is past their edge.
        past = scores[:, -1:] - np.mean(self.edges, axis=1)
        return np.pad(np.cumsum(past, axis=1), ((0, 0), (1, 0)))


class Threshold(Bands):
    """Two probabilities: the second class wins from this one of its own on."""

    def __init__(self, probability: float) -> None:
        super().__init__(((probability, probability),))

    def decision_scores(self, scores: Array) -> Array:
        probability = self.edges[0][0]
        return scores + (probability, 1 - probability)


#: The usual rule for two classes and one score.
SIGN = Bands.at([0.0])


def sign_or_highest(n_scores: int) -> Decision:
    return SIGN if n_scores == 1 else Highest()
