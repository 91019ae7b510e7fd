"""Writes a `Decision` as linear inequalities on the scores, which an engine can bound over a box.

A rival of a class is another class that could take its place, and its lead is how far it is ahead.
The joint search proves that a class is kept by showing that all leads stay negative. The search for
ways uses the same inequalities as its goal.

An *engine* is a fast stand-in that bounds the model's scores. A *way* is a counterfactual: changes
after which the model gives the wanted answer. A decision takes the `Highest` score, counts the
`Votes` of pairs of classes, or puts a predicted number into one of some `Bands`.
"""

from typing import NamedTuple

import numpy as np

from ..util.arrays import Array
from .decision import Bands, Decision, Highest, Votes


class ClassMargins(NamedTuple):
    """The lead of each class's rivals, as `scores[plus] - scores[minus] + offset`.

    The three arrays are (classes, rivals). A class is sure to win where all its rivals' leads are
    negative.
    """

    #: The indices of the two scores. The index `n_scores`, one past the last, stands for zero.
    plus: Array
    minus: Array
    offset: Array
    n_scores: int

    @classmethod
    def of(cls, decision: Decision, n_scores: int) -> "ClassMargins":
        """Return the leads for a decision that is made from `n_scores` scores."""
        # Each branch builds `plus`, `minus` and `offset`, in that order.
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
        return cls(rivals, classes, decision.tie_break * (classes - rivals), n_scores)

    def weights(self, classes: Array, rival: Array) -> Array:
        """Return the (points, scores) weights that give each lead, apart from its offset.

        For each point, `classes` has its class and `rival` has an index among that class's rivals.
        """
        scores = np.arange(self.n_scores)
        added, subtracted = self.plus[classes, rival, None], self.minus[classes, rival, None]
        return (scores == added).astype(float) - (scores == subtracted)

    def leads(self, classes: Array, scores: Array) -> Array:
        """Return the (points, rivals) leads over each point's class, from (scores, points)."""
        padded = np.vstack((scores, np.zeros(len(classes))))
        points = np.arange(len(classes))[:, None]
        added, subtracted = padded[self.plus[classes], points], padded[self.minus[classes], points]
        return added - subtracted + self.offset[classes]
