"""A model taken apart: the engine for its scores, and what it makes of them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from ...core.model.decision import UNSURE, Bands, Bounds, Decision, Highest
from ...core.model.engine import Engine
from ...core.util.arrays import Array
from .composed import through
from .links import SLACK, Link, Shares

SINGLE_SLACK = 1e-5


class Reader(NamedTuple):
    """For an engine that needs more than the estimator's input as numbers."""

    #: Gives the engine's matrix: the same columns, then any further ones. It raises ValueError
    #: for what the engine must not be trusted with.
    read: Callable[[Any], Array]
    #: The positions of the columns whose values it changes.
    recoded: Sequence[int] = ()
    #: How many further columns it makes from those.
    further: int = 0


@dataclass(frozen=True)
class DecomposedModel:
    """A regressor's one score is its number."""

    engine: Engine
    decision: Decision
    link: Link | None = None
    #: From the scores to scikit-learn's `decision_function`.
    margins: Callable[[Bounds], Bounds] | None = None
    reader: Reader | None = None

    @classmethod
    def of_probabilities(cls, engine: Engine, n_classes: int) -> "DecomposedModel":
        """For the likeliest class. Of two classes, the one score is the second's probability."""
        return cls(engine, Bands.at([0.5]) if n_classes == 2 else Highest(), Shares())

    @classmethod
    def of_number(
        cls, engine: Engine | None, reader: Reader | None = None
    ) -> "DecomposedModel | None":
        """It has no bands yet."""
        return cls(engine, Bands(()), reader=reader) if engine else None

    @property
    def slack(self) -> float:
        """The rounding in the model's own probabilities, which single precision makes larger."""
        return min(self.link.slack, SINGLE_SLACK) if self.link else SLACK

    def with_threshold(self, probability: float) -> "DecomposedModel | None":
        """The same scores, deciding for the second class from this probability on."""
        if (link := self.link) is None or not isinstance(self.decision, Bands):
            return None
        low, high = link.score_at(probability - link.slack), link.score_at(probability + link.slack)
        if low is None or high is None:
            return None
        return replace(self, decision=Bands(((low, high),)))

    def outputs(self) -> dict[str, Callable[[Bounds], Bounds]]:
        """Return functions from bounds on the engine's scores to bounds on the model's outputs.

        The keys are scikit-learn's names for those outputs. The probabilities are enough to show
        an error in the engine, so the decision function only stands in for them.
        """
        outputs: dict[str, Callable[[Bounds], Bounds]] = {}
        if isinstance(self.decision, Bands):
            outputs["predict"] = unchanged
        if self.link:
            outputs["predict_proba"] = self.link.between
        elif self.margins:
            outputs["decision_function"] = self.margins
        return outputs

    def probabilities(self) -> Engine | None:
        return through(self.engine, self.link.between) if self.link else None

    def decision_function(self) -> Engine | None:
        return through(self.engine, self.margins) if self.margins else None

    def votes(self, n_classes: int) -> Engine:
        """A score for each class: 1 if it is the answer, else 0."""
        return through(self.engine, partial(_votes, self.decision, n_classes))


def unchanged(scores: Bounds) -> Bounds:
    return scores


def _votes(decision: Decision, n_classes: int, scores: Bounds) -> Bounds:
    classes = decision.classes(scores)
    won = np.equal.outer(np.arange(n_classes), classes)
    return Bounds(won * 1.0, (won | (classes == UNSURE)) * 1.0)
