"""The ways in which a class can lose, each as a difference of scores."""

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
            # A band's rivals are the band above and the band below. One that is absent never leads.
            low, high = np.array(decision.edges).T
            offset = np.column_stack((np.append(-low, -np.inf), np.append(-np.inf, high)))
            plus = np.broadcast_to((n_scores - 1, n_scores), offset.shape)
            return cls(plus, plus[:, ::-1], offset, n_scores)
        n_classes = decision.n_classes if isinstance(decision, Votes) else n_scores
        classes, rivals = np.indices((n_classes, n_classes - 1))
        rivals += rivals >= classes  # skip the class itself
        if isinstance(decision, Votes):
            # A pair's score is the lead of its first class, and the negative of its second's.
            pairs = np.full((n_classes, n_classes), n_scores)
            pairs[np.triu_indices(n_classes, 1)] = np.arange(n_scores)
            plus, minus = pairs[rivals, classes], pairs[classes, rivals]
            return cls(plus, minus, np.zeros(rivals.shape), n_scores)
        assert isinstance(decision, Highest)
        return cls(rivals, classes, decision.handicap * (classes - rivals), n_scores)

    def weights(self, own: Array, rival: Array) -> Array:
        """(n, scores) the weights that give each lead, less its offset."""
        scores = np.arange(self.n_scores)
        added, taken = self.plus[own, rival, None], self.minus[own, rival, None]
        return (scores == added).astype(float) - (scores == taken)

    def leads(self, own: Array, scores: Array) -> Array:
        """(n, rivals) from (scores, n)."""
        padded = np.vstack((scores, np.zeros(len(own))))
        points = np.arange(len(own))[:, None]
        added, subtracted = padded[self.plus[own], points], padded[self.minus[own], points]
        return added - subtracted + self.offset[own]
