"""An engine, made ready for one request."""

from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from scipy.special import expit, logit, logsumexp, softmax

from ..model.adapter import ModelAdapter
from ..model.class_margins import ClassMargins
from ..model.decision import Bands, Highest, Votes
from ..model.engine import AttachedEngine, engine_at_work
from ..util.arrays import Array
from .actions import Action, example_perturbations
from .encoded_actions import EncodedAction, encode_actions

#: How far a model's probabilities may stray from their formula: in double and single precision.
STRAYS = 1e-10, 2e-6


class Goal(NamedTuple):
    """Each condition's margin is a weighted sum of the scores, plus an offset.

    The goal is reached where all are above `slack`, and missed where one is below minus that,
    unless the decision is by votes. Between those, only the model can tell.
    """

    #: (conditions, scores) and (conditions)
    weights: Array
    offsets: Array
    tolerance: float
    #: The wanted class among the decision's.
    wanted: int
    #: The least log-odds of that class against all others together; -inf if any will do.
    log_odds: float = -np.inf

    def margin(self, scores: Array) -> Array:
        """(n) the least margin, from (scores, n)."""
        least = (self.weights @ scores + self.offsets[:, None]).min(axis=0)
        if self.log_odds == -np.inf:
            return least
        others = logsumexp(np.delete(scores, self.wanted, axis=0), axis=0)
        return np.minimum(least, scores[self.wanted] - others - self.log_odds)

    def tangent(self, scores: Array) -> tuple[Array, float]:
        """A further condition that the odds imply, and that is exact at these scores."""
        others = np.where(np.arange(len(scores)) == self.wanted, -np.inf, scores)
        weights = -softmax(others)
        weights[self.wanted] = 1
        return weights, scores[self.wanted] - logsumexp(others) - self.log_odds - weights @ scores

    def also(self, weights: Array, offset: float, slack: float) -> "Goal":
        return self._replace(
            weights=np.vstack((self.weights, weights)),
            offsets=np.append(self.offsets, offset),
            tolerance=max(self.tolerance, slack),
        )


def goal_of(attached: AttachedEngine, label: Any, n_scores: int) -> Goal | None:
    """None if the class is not one region of the scores that we can describe."""
    decision, matches = attached.decision, np.flatnonzero(attached.labels == label)
    if len(matches) != 1 or not isinstance(decision, Bands | Highest | Votes):
        return None
    own, rivals = int(matches[0]), ClassMargins.of(decision, n_scores)
    real = np.flatnonzero(rivals.offset[own] > -np.inf)
    widths = np.ptp(decision.edges, axis=1) if isinstance(decision, Bands) else np.zeros(1)
    if not len(real) or not np.isfinite(widths).all():
        return None
    weights = -rivals.weights(np.full(len(real), own), real)
    return Goal(weights, -rivals.offset[own, real], float(widths.max()), own)


def with_probability(goal: Goal, least: float, scores: Array, given: Array) -> Goal | None:
    """The goal with a least probability, if a known formula gives the model's own.

    `given` are the wanted class's probabilities at some (scores, n).
    """
    # Every S-shaped curve fits probabilities that are all 0 or 1.
    is_telling = least < 1 and ((given > 0.001) & (given < 0.999)).any()
    odds, stretch = logit(least), 1 / max(least * (1 - least), 1e-300)
    for stray, tolerance in zip(STRAYS, (1e-12, 1e-4), strict=True):
        fits = partial(np.allclose, given, rtol=0, atol=tolerance)
        if len(scores) == 1:
            sign = np.array([1.0 if goal.wanted else -1.0])
            if fits(0.5 + sign @ scores):
                return goal.also(sign, 0.5 - least, stray)
            if is_telling and fits(expit(sign @ scores)):
                return goal.also(sign, -odds, stray * stretch)
        elif goal.wanted < len(scores):
            total, is_own = scores.sum(axis=0), np.arange(len(scores)) == goal.wanted
            if (total > 0).all() and fits(scores[goal.wanted] / total):
                return goal.also(is_own - least, 0, stray * total.max())
            if is_telling and fits(softmax(scores, axis=0)[goal.wanted]):
                return goal._replace(log_odds=odds, tolerance=max(goal.tolerance, stray * stretch))
    return None


class EngineContext(NamedTuple):
    attached: AttachedEngine
    goal: Goal
    #: One for each lever, or None if they cannot be told apart in the model's columns.
    encoded_actions: Sequence[EncodedAction] | None

    def serves(self, origin: Array, matrix: Array) -> Array:
        """Which rows it can be trusted with, given their levers' values and the engine's input."""
        with engine_at_work():
            served = self.attached.engine.accepted_rows(matrix)
        for encoded, values in zip(self.encoded_actions or (), origin.T, strict=False):
            served &= encoded.explains(values, matrix)
        return served


def context_for(
    adapter: ModelAdapter, actions: Sequence[Action], label: Any, probability: float | None
) -> EngineContext | None:
    # Engines decide what is proven, so that must not hang on what is loaded already.
    attached = adapter.attach_engine((), large=True)
    if attached is None or not attached.engine.bounds_boxes or not actions:
        return None
    first, probes = adapter.take(np.zeros(1, int), adapter.tick), example_perturbations(actions)
    if (matrix := first.matrix()) is None:
        return None
    with engine_at_work():
        goal = goal_of(attached, label, len(attached.engine.at(matrix).lower))
        encoded_actions = encode_actions(adapter, actions)
    if goal and probability is not None:
        given = first.probabilities(probes)[:, adapter.classes == label].sum(axis=1)
        with engine_at_work():
            scores = np.mean(attached.engine.at(first.model_input(probes)), axis=0)
            goal = with_probability(goal, probability, scores, given)
    return EngineContext(attached, goal, encoded_actions) if goal else None
