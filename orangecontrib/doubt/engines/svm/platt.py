"""libsvm's probabilities for two classes."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from ...core.util.arrays import Array
from ..common.links import Link, logit

#: It keeps the sigmoid this far from 0 and 1.
_MARGIN = 1e-7
#: Its solver stops at this error, or after so many rounds.
_TOLERANCE, _ROUNDS = 0.005 / 2, 100


@dataclass(frozen=True)
class Platt(Link):
    """A sigmoid, which libsvm then only approaches, by its solver for any number of classes."""

    slack: float = 0.01
    offset: float = 0

    def formula(self, scores: Array) -> Array:
        return expit(self.scale * scores + self.offset)

    def score_at(self, probability: float) -> float:
        return (logit(probability) - self.offset) / self.scale

    def exactly(self, scores: Array) -> Array:
        """Retraces that solver: Wu, Lin and Weng's second method, from even odds."""
        second = np.clip(self.formula(scores[0]), _MARGIN, 1 - _MARGIN)
        # It shrinks (pull · shares)², which is zero at the sigmoid's own shares.
        pull, shares = np.array([second, second - 1]), np.full((2, len(second)), 0.5)
        left = np.arange(len(second))
        for _ in range(_ROUNDS):
            miss = (pull[:, left] * shares[:, left]).sum(axis=0)
            left = left[np.abs(miss * (pull[:, left] - miss)).max(axis=0) >= _TOLERANCE]
            if not len(left):
                break
            for index in range(2):
                miss, own = (pull[:, left] * shares[:, left]).sum(axis=0), pull[index, left]
                change = miss * (miss - own) / own**2
                shares[index, left] += change
                shares[:, left] /= 1 + change
        return shares[1:]
