"""What a model answers about some points, and how two such answers are compared.

`ModelAdapter.outputs` makes an `Outputs`. The `Evaluator` compares them to test our copy of the
preprocessing, and keeps one in a `Fingerprint` to notice if the model is refitted later.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ..util.arrays import Array
from ..util.errors import DoubtError


class Outputs(NamedTuple):
    """A model's labels for some points, and its scores for the first few of them."""

    #: The class of each point or, with cut-offs, the index of its band.
    labels: Array
    #: Arrays of shape (scored points, scores), by the name of scikit-learn's method for them:
    #: "predict" for a regression's number, "predict_proba" or "decision_function". A model may
    #: give none.
    scores: dict[str, Array]

    def scores_match(self, other: "Outputs") -> bool:
        """Return whether `other` has all these scores, apart from single-precision rounding."""
        return all(
            name in other.scores
            and scores.shape == other.scores[name].shape
            and np.allclose(scores, other.scores[name], rtol=1e-6, atol=1e-7, equal_nan=True)
            for name, scores in self.scores.items()
        )


class Fingerprint(NamedTuple):
    """What the user's model answered at some points during an analysis."""

    #: Asks the model about the same points. Its argument says whether to include the decision
    #: function.
    ask_again: Callable[[bool], Outputs]
    outputs: Outputs

    def check_unchanged(self) -> None:
        """Raise a DoubtError if the model now answers otherwise, as it does after a refit."""
        then = self.outputs
        now = self.ask_again("decision_function" in then.scores)
        is_same = then.scores_match(now) if then.scores else np.array_equal(then.labels, now.labels)
        if not is_same:
            raise DoubtError("The model has changed since this analysis. Run it again.")
