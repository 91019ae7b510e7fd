"""Link functions, by which a model turns its scores into probabilities.

They are monotone, so interval arithmetic takes bounds on scores to bounds on probabilities. A
fixed `slack` then widens those for rounding. Arrays have the scores or classes on their first
axis. With two classes there is one score, and only the second class's probability is given.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np
from scipy.special import expit, logit, softmax

from ...core.model.decision import Bounds
from ...core.util.arrays import Array

#: How far rounding can move a probability that was computed in double precision.
SLACK = 1e-9


def _widened(probabilities: Bounds, slack: float) -> Bounds:
    """Widen the bounds by `slack`, within 0 and 1. A NaN bound becomes 0 or 1."""
    return Bounds(np.fmax(probabilities.lower - slack, 0), np.fmin(probabilities.upper + slack, 1))


def normalised(weights: Bounds) -> Bounds:
    """Return bounds on each class's share of the sum of non-negative weights.

    A share is lowest where its own weight is lowest and all the others are highest.
    """
    lower, upper = weights
    others = 1 - np.eye(len(lower))
    others_lower, others_upper = (np.tensordot(others, bound, 1) for bound in weights)
    return _widened(Bounds(lower / (lower + others_upper), upper / (upper + others_lower)), SLACK)


def for_each_class(probabilities: Bounds) -> Bounds:
    """Return bounds for every class, adding the first of two if only the second is given."""
    lower, upper = probabilities
    if len(lower) > 1:
        return probabilities
    return Bounds(np.concatenate((1 - upper, lower)), np.concatenate((1 - lower, upper)))


def log_odds(logs: Bounds) -> Bounds:
    """Return `Logistic` scores, given bounds on the classes' log-probabilities.

    Two classes get one score, the second's less the first's. Otherwise `logs` is returned as it is.
    """
    lower, upper = logs
    return Bounds(lower[1:] - upper[:1], upper[1:] - lower[:1]) if len(lower) == 2 else logs


@dataclass(frozen=True)
class Link(ABC):
    """A function from `scale * scores + offset` to probabilities."""

    #: This must be positive.
    scale: float = 1
    #: How far the model's own probabilities may be from the formula's.
    slack: float = SLACK
    offset: float = 0

    def scaled(self, scores: Array) -> Array:
        """Return the scores after the scale and the offset, ready for the link's own function."""
        return self.scale * scores + self.offset

    @abstractmethod
    def formula(self, scores: Array) -> Array:
        """Return the probabilities for these scores."""

    def score_at(self, probability: float) -> float | None:
        """Return the score at which the second of two classes has this probability, if known."""
        return None

    def between(self, scores: Bounds) -> Bounds:
        """Return bounds on the model's probabilities, given bounds on its scores.

        This holds if each probability rises with its own score alone. Other links override it.
        """
        return _widened(Bounds(*map(self.formula, scores)), self.slack)

    def exactly(self, scores: Array) -> Array | None:
        """Return the model's own probabilities to double precision, or None if that cannot be."""
        return self.formula(scores) if self.slack < 10 * SLACK else None


class Shares(Link):
    """The identity link: the scaled scores are the probabilities, as a forest's votes are."""

    def formula(self, scores: Array) -> Array:
        """Return the scaled scores, which are the probabilities already."""
        return self.scaled(scores)

    def score_at(self, probability: float) -> float:
        """Return the score at which the second of two classes has this probability."""
        return (probability - self.offset) / self.scale


class Logistic(Link):
    """The softmax of the scaled scores, or the sigmoid of a single one."""

    def formula(self, scores: Array) -> Array:
        """Return each class's probability or, for a single score, only the second class's."""
        scores = self.scaled(scores)
        return expit(scores) if len(scores) == 1 else softmax(scores, axis=0)

    def score_at(self, probability: float) -> float:
        """Return the score at which the second of two classes has this probability."""
        return float(logit(np.clip(probability, 0, 1)) - self.offset) / self.scale

    def between(self, scores: Bounds) -> Bounds:
        """Return bounds on the probabilities. Under the softmax, each falls as the others rise."""
        if len(scores.lower) == 1:
            return super().between(scores)
        top = scores.upper.max(axis=0)  # Subtracting it keeps the exponential from overflowing.
        weights = Bounds(*(np.exp(self.scale * (bound - top)) for bound in scores))
        return _widened(normalised(weights), self.slack)


class Sigmoids(Link):
    """One against the rest: each class has a sigmoid, and they are divided by their sum."""

    def formula(self, scores: Array) -> Array:
        """Return each class's sigmoid as a share of the sum over the classes."""
        weights = expit(self.scaled(scores))
        return weights / weights.sum(axis=0)

    def between(self, scores: Bounds) -> Bounds:
        """Return bounds on each class's share of the sigmoids, given bounds on the scores."""
        return normalised(Bounds(*(expit(self.scaled(bound)) for bound in scores)))
