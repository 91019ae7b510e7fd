"""The ways in which a class can lose, each as a difference of scores."""

import itertools
from typing import NamedTuple

import numpy as np

from ..util.arrays import Array
from .decision import Bands, Decision, Highest, Votes


class ClassMargins(NamedTuple):
    """A rival's lead is one score minus another, plus an offset. All are (classes, rivals).

    A class is sure to win where all its rivals' leads are negative.
    """

    #: The positions of the two scores. That after the last stands for zero.
    plus: Array
    minus: Array
    offset: Array
    n_scores: int

    @classmethod
    def of(cls, decision: Decision, n_scores: int) -> "ClassMargins":
        if isinstance(decision, Bands):
            return cls._of_bands(decision, n_scores)
        if isinstance(decision, Votes):
            return cls._of_votes(decision.n_classes, n_scores)
        assert isinstance(decision, Highest)
        others = _others(n_scores)
        own = np.broadcast_to(np.arange(n_scores)[:, None], others.shape)
        return cls(others, own, decision.handicap * (own - others), n_scores)

    @classmethod
    def _of_bands(cls, bands: Bands, n_scores: int) -> "ClassMargins":
        """The band above, and the band below."""
        low, high = np.array(bands.edges).T
        offset = np.column_stack((np.append(-low, -np.inf), np.append(-np.inf, high)))
        plus = np.broadcast_to((n_scores - 1, n_scores), offset.shape)
        return cls(plus, plus[:, ::-1], offset, n_scores)

    @classmethod
    def _of_votes(cls, n_classes: int, n_scores: int) -> "ClassMargins":
        plus = np.full((n_classes, n_classes), n_scores)
        for pair, (first, second) in enumerate(itertools.combinations(range(n_classes), 2)):
            plus[second, first] = pair
        places = np.arange(n_classes)[:, None], _others(n_classes)
        return cls(plus[places], plus.T[places], np.zeros(places[1].shape), n_scores)

    def weights(self, own: Array, rival: Array) -> Array:
        """(n, scores) the weights that give each lead, less its offset."""
        scores = np.arange(self.n_scores)
        added, taken = self.plus[own, rival, None], self.minus[own, rival, None]
        return (scores == added).astype(float) - (scores == taken)

    def leads(self, own: Array, scores: Array) -> Array:
        """(n, rivals) from (scores, n)."""
        padded, each = np.vstack((scores, np.zeros(len(own)))), np.arange(len(own))[:, None]
        return padded[self.plus[own], each] - padded[self.minus[own], each] + self.offset[own]


def _others(n_classes: int) -> Array:
    """(classes, classes − 1) for each class, all the others."""
    places = np.arange(n_classes - 1)
    return places + (places >= np.arange(n_classes)[:, None])
