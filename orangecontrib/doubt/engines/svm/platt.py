"""The link from a two-class SVM's score to its probability, as libsvm computes it.

libsvm fits Platt's sigmoid, but then passes its value through the iterative solver that couples
pairs of classes (Wu, Lin and Weng, 2004, second method). That stops early, so the probability is
only close to the sigmoid.
"""

from dataclasses import dataclass

import numpy as np

from ...core.util.arrays import Array
from ..common.links import Logistic

#: libsvm keeps the sigmoid this far from 0 and 1.
_MARGIN = 1e-7
#: Its solver stops at this error, or after this many rounds.
_TOLERANCE, _ROUNDS = 0.005 / 2, 100


@dataclass(frozen=True)
class Platt(Logistic):
    """A sigmoid, with enough slack to cover the error of libsvm's solver."""

    slack: float = 0.01

    def exactly(self, scores: Array) -> Array:
        """Return the second class's (1, rows) probabilities, by retracing libsvm's solver.

        From even odds, it minimises `(terms @ shares)²`, which is zero at the sigmoid's value.
        """
        second = np.clip(self.formula(scores)[0], _MARGIN, 1 - _MARGIN)
        terms, shares = np.array([second, second - 1]), np.full((2, len(second)), 0.5)
        rows = np.arange(len(second))  # These have not converged yet.
        for _ in range(_ROUNDS):
            residual = (terms[:, rows] * shares[:, rows]).sum(axis=0)
            rows = rows[np.abs(residual * (terms[:, rows] - residual)).max(axis=0) >= _TOLERANCE]
            if not len(rows):
                break
            for index in range(2):
                residual, term = (terms[:, rows] * shares[:, rows]).sum(axis=0), terms[index, rows]
                change = residual * (residual - term) / term**2
                shares[index, rows] += change
                shares[:, rows] /= 1 + change
        return shares[1:]
