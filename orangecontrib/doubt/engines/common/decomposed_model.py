"""A fitted model, split into an engine for its scores and the rules that read those scores.

The `classifier` and `regressor` functions of each model family return a `DecomposedModel`.
Ensembles build theirs from their members', and `families.py` hands the result to the adapter.

An engine is a fast stand-in that bounds the scores, such as logits, from which a model picks its
class. `Bands` is the decision that cuts a single score into intervals, one for each class.
"""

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

#: How far rounding can move a probability that was computed in single precision.
SINGLE_SLACK = 1e-5


class Reader(NamedTuple):
    """Makes an engine's matrix of an estimator's input, if converting to floats is not enough."""

    #: Returns the matrix: the input's columns, then any further ones. It raises ValueError for
    #: input that the engine must not be trusted with.
    read: Callable[[Any], Array]
    #: The positions of the columns whose values it changes, such as categories to codes.
    recoded: Sequence[int] = ()
    #: How many further columns it makes from the recoded ones.
    further: int = 0


@dataclass(frozen=True)
class DecomposedModel:
    """An engine that bounds a model's scores, with the ways from scores to the model's outputs."""

    engine: Engine
    #: Turns scores into a class. For a regressor, the classes are bands of its prediction.
    decision: Decision
    #: Turns scores into probabilities; None if the model has none that can be bounded.
    link: Link | None = None
    #: Turns bounds on the scores into bounds on scikit-learn's `decision_function`.
    margins: Callable[[Bounds], Bounds] | None = None
    #: None if the engine reads the estimator's input as it is.
    reader: Reader | None = None

    @classmethod
    def of_probabilities(cls, engine: Engine, n_classes: int) -> "DecomposedModel":
        """Return a classifier whose scores are probabilities, and whose likeliest class wins.

        With two classes there is one score, the probability of the second.
        """
        return cls(engine, Bands.at([0.5]) if n_classes == 2 else Highest(), Shares())

    @classmethod
    def of_number(
        cls, engine: Engine | None, reader: Reader | None = None
    ) -> "DecomposedModel | None":
        """Return a regressor whose one score is its prediction, or None without an engine.

        Its decision has no cutoffs yet; the caller sets them.
        """
        return cls(engine, Bands(()), reader=reader) if engine else None

    @property
    def slack(self) -> float:
        """How far rounding can move the model's own probabilities.

        The cap leaves out the rest of a link's slack, such as the tolerance of libsvm's solver.
        """
        return min(self.link.slack, SINGLE_SLACK) if self.link else SLACK

    def with_threshold(self, probability: float) -> "DecomposedModel | None":
        """Return a copy that decides for the second of two classes from this probability on.

        The threshold becomes an interval of scores, in which rounding leaves the class unsure.
        Return None if the probability cannot be turned into a score.
        """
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
        """Return an engine for `predict_proba` (of two classes, the second's only), or None."""
        return through(self.engine, self.link.between) if self.link else None

    def decision_function(self) -> Engine | None:
        """Return an engine for scikit-learn's `decision_function`, or None."""
        return through(self.engine, self.margins) if self.margins else None

    def votes(self, n_classes: int) -> Engine:
        """Return an engine with a score for each class: 1 if it is predicted, else 0."""
        return through(self.engine, partial(_votes, self.decision, n_classes))


def unchanged(scores: Bounds) -> Bounds:
    """Return the bounds as they are, for a model whose output is the engine's scores."""
    return scores


def _votes(decision: Decision, n_classes: int, scores: Bounds) -> Bounds:
    """Return bounds on the one-hot prediction. Where it is unsure, all range from 0 to 1."""
    classes = decision.classes(scores)
    won = np.equal.outer(np.arange(n_classes), classes)
    return Bounds(won * 1.0, (won | (classes == UNSURE)) * 1.0)
