"""Links: how a model turns its scores into probabilities.

Of two classes, only the second's probability is given.
"""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np
from scipy.special import expit, softmax

from ...core.model.decision import Bounds
from ...core.util.arrays import Array

#: How far probabilities stray by rounding, if they are computed in double precision.
SLACK = 1e-9


def logit(probability: float) -> float:
    if not 0 < probability < 1:
        return math.copysign(math.inf, probability - 0.5)
    return math.log(probability / (1 - probability))


def widened(probabilities: Bounds, slack: float) -> Bounds:
    """What is not known is somewhere from 0 to 1."""
    return Bounds(np.fmax(probabilities.lower - slack, 0), np.fmin(probabilities.upper + slack, 1))


def normalised(weights: Bounds) -> Bounds:
    """Each one's share of their sum."""
    others = 1 - np.eye(len(weights.lower))
    fewest, most = (np.tensordot(others, bound, 1) for bound in weights)
    lower, upper = weights
    return widened(Bounds(lower / (lower + most), upper / (upper + fewest)), SLACK)


def for_each_class(probabilities: Bounds) -> Bounds:
    """With the first of two classes too."""
    lower, upper = probabilities
    if len(lower) > 1:
        return probabilities
    return Bounds(np.concatenate((1 - upper, lower)), np.concatenate((1 - lower, upper)))


@dataclass(frozen=True)
class Link(ABC):
    #: The scores are multiplied by this first. It is positive.
    scale: float = 1
    #: How far the model's own probabilities may stray from the formula.
    slack: float = SLACK

    @abstractmethod
    def formula(self, scores: Array) -> Array:
        """Unless `between` is overridden, each probability rises with its own score alone."""

    def score_at(self, probability: float) -> float | None:
        """The one score of two classes that gives this probability."""
        return None

    def between(self, scores: Bounds) -> Bounds:
        return widened(Bounds(*map(self.formula, scores)), self.slack)

    def exactly(self, scores: Array) -> Array | None:
        """The model's own probabilities, to double precision, if the link can tell them."""
        return self.formula(scores) if self.slack < 10 * SLACK else None


@dataclass(frozen=True)
class Shares(Link):
    """The scores are the probabilities, but for a scale and an offset."""

    offset: float = 0

    def formula(self, scores: Array) -> Array:
        return self.scale * scores + self.offset

    def score_at(self, probability: float) -> float:
        return (probability - self.offset) / self.scale


class Logistic(Link):
    """The scores are log-odds: softmax, or the sigmoid of a single one."""

    def formula(self, scores: Array) -> Array:
        scores = self.scale * scores
        return expit(scores) if len(scores) == 1 else softmax(scores, axis=0)

    def score_at(self, probability: float) -> float:
        return logit(probability) / self.scale

    def between(self, scores: Bounds) -> Bounds:
        if len(scores.lower) == 1:
            return super().between(scores)
        top = scores.upper.max(axis=0)
        weights = Bounds(*(np.exp(self.scale * (bound - top)) for bound in scores))
        return widened(normalised(weights), self.slack)


class Sigmoids(Link):
    """One against the rest: each class has a sigmoid, and they are scaled to add up to 1."""

    def formula(self, scores: Array) -> Array:
        weights = expit(self.scale * scores)
        return weights / weights.sum(axis=0)

    def between(self, scores: Bounds) -> Bounds:
        return normalised(Bounds(*(expit(self.scale * bound) for bound in scores)))
