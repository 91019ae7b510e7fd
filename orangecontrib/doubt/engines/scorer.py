"""A model taken apart: the engine for its scores, and the decision that it makes on them."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

from ..core.decision import Bands, Decision
from ..core.search.engine import Engine

#: The one score that gives a probability of the second class, if that is known.
ScoreAt = Callable[[float], float | None]


def logit(probability: float) -> float:
    if not 0 < probability < 1:
        return math.copysign(math.inf, probability - 0.5)
    return math.log(probability / (1 - probability))


@dataclass(frozen=True)
class Scorer:
    engine: Engine
    decision: Decision
    score_at: ScoreAt | None = None
    #: How far the model's own probabilities may stray from `score_at`.
    slack: float = 1e-9

    def with_threshold(self, probability: float) -> "Scorer | None":
        """The same scores, deciding for the second class from this probability on."""
        if self.score_at is None or not isinstance(self.decision, Bands):
            return None
        low, high = self.score_at(probability - self.slack), self.score_at(probability + self.slack)
        if low is None or high is None:
            return None
        return replace(self, decision=Bands(((low, high),)))
