"""An engine, prepared for one request, with the wanted answer as constraints on its scores.

`WaySearch` builds the context once. With it, points are scored without asking the model, and the
solvers prove ways cheapest. Without it, the model is asked about every point.

An engine is a fast stand-in that bounds the model's scores. A way is a set of changes after which
the model gives the wanted answer. An action is one feature that may change, and a point picks a
value for each action.
"""

from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from scipy.special import expit, logit, logsumexp, softmax

from ..model.adapter import ModelAdapter
from ..model.class_margins import ClassMargins
from ..model.decision import Bands, Highest, Votes
from ..model.engine import AttachedEngine, guard_engine
from ..util.arrays import Array
from .actions import Action, example_perturbations
from .encoded_actions import EncodedAction, encode_actions

#: For double and for single precision: how far a model's probabilities are taken to stray from
#: their formula, and how closely a formula must match them to be accepted.
PRECISIONS = (1e-10, 1e-12), (2e-6, 1e-4)


class Goal(NamedTuple):
    """The wanted answer, as constraints whose margins are `weights @ scores + offsets`.

    The goal is reached where all margins exceed `tolerance`. It is missed where a margin is below
    `-tolerance`, unless the decision is by votes. Anywhere else, only the model can tell.
    """

    #: These are (constraints, scores) and (constraints).
    weights: Array
    offsets: Array
    tolerance: float
    #: The index of the wanted class among the decision's classes.
    wanted: int
    #: One non-linear constraint: the least log-odds of that class under softmax; -inf for none.
    log_odds: float = -np.inf

    def margin(self, scores: Array) -> Array:
        """Return each point's lowest margin over all constraints, from (scores, points)."""
        linear = (self.weights @ scores + self.offsets[:, None]).min(axis=0)
        if self.log_odds == -np.inf:
            return linear
        others = logsumexp(np.delete(scores, self.wanted, axis=0), axis=0)
        return np.minimum(linear, scores[self.wanted] - others - self.log_odds)

    def tangent(self, scores: Array) -> tuple[Array, float]:
        """Return the weights and offset of the log-odds constraint, linearised at these scores.

        The log-odds are concave, so this cutting plane excludes no point that reaches the goal.
        """
        others = np.where(np.arange(len(scores)) == self.wanted, -np.inf, scores)
        weights = -softmax(others)
        weights[self.wanted] = 1
        return weights, scores[self.wanted] - logsumexp(others) - self.log_odds - weights @ scores

    def with_constraint(self, weights: Array, offset: float, tolerance: float) -> "Goal":
        """Return the goal with one more linear constraint, and at least this tolerance."""
        return self._replace(
            weights=np.vstack((self.weights, weights)),
            offsets=np.append(self.offsets, offset),
            tolerance=max(self.tolerance, tolerance),
        )


class EngineContext(NamedTuple):
    """An engine, the goal in terms of its scores, and the actions in terms of its columns."""

    attached: AttachedEngine
    goal: Goal
    #: This is None if the actions cannot be told apart in the model's columns.
    encoded_actions: Sequence[EncodedAction] | None

    def serves(self, adapter: ModelAdapter) -> Array:
        """Return a mask of the rows with which the engine and the encodings can be trusted."""
        if (matrix := adapter.matrix()) is None:
            return np.zeros(len(adapter), bool)
        with guard_engine():
            served = self.attached.engine.accepted_rows(matrix)
        for encoded in self.encoded_actions or ():
            if encoded.action.is_category:
                served &= encoded.matches(adapter.values(encoded.action.name), matrix)
        return served


def context_for(
    adapter: ModelAdapter, actions: Sequence[Action], label: Any, probability: float | None
) -> EngineContext | None:
    """Return the context for reaching `label`, with at least `probability` if that is given.

    Return None if the model has no suitable engine, or the goal cannot be put as constraints.
    """
    # What is proven depends on the engine, so the choice must not hang on what is loaded already.
    attached = adapter.attach_engine((), large=True)
    if attached is None or not attached.engine.bounds_boxes or not actions:
        return None
    first_row = adapter.take(np.zeros(1, int), adapter.tick)
    if (matrix := first_row.matrix()) is None:
        return None
    with guard_engine():
        goal = _class_goal(attached, label, len(attached.engine.at(matrix).lower))
        encoded_actions = encode_actions(adapter, actions)
    if goal and probability is not None:
        probes = example_perturbations(actions)
        observed = first_row.probabilities(probes)[:, adapter.classes == label].sum(axis=1)
        with guard_engine():
            scores = np.mean(attached.engine.at(first_row.model_input(probes)), axis=0)
            goal = _with_probability(goal, probability, scores, observed)
    return EngineContext(attached, goal, encoded_actions) if goal else None


def _class_goal(attached: AttachedEngine, label: Any, n_scores: int) -> Goal | None:
    """Return the constraints under which `label` beats each rival class.

    Return None if the class is not one region of the scores that linear constraints describe.
    """
    decision, matches = attached.decision, np.flatnonzero(attached.labels == label)
    if len(matches) != 1 or not isinstance(decision, Bands | Highest | Votes):
        return None
    wanted, margins = int(matches[0]), ClassMargins.of(decision, n_scores)
    rivals = np.flatnonzero(margins.offset[wanted] > -np.inf)
    # The edge between two bands may be known only to within an interval.
    tolerance = np.ptp(decision.edges, axis=1).max() if isinstance(decision, Bands) else 0
    if not len(rivals) or not np.isfinite(tolerance):
        return None
    weights = -margins.weights(np.full(len(rivals), wanted), rivals)
    return Goal(weights, -margins.offset[wanted, rivals], float(tolerance), wanted)


def _with_probability(goal: Goal, minimum: float, scores: Array, observed: Array) -> Goal | None:
    """Return the goal with the constraint that the wanted class has a `minimum` probability.

    `observed` holds the model's probabilities of that class at some (scores, points). They must
    match an offset, a sigmoid, a share of the total or a softmax; otherwise None is returned.
    """
    # Every S-shaped curve fits probabilities that are all 0 or 1.
    shows_curve = minimum < 1 and ((observed > 0.001) & (observed < 0.999)).any()
    log_odds, slope = logit(minimum), 1 / max(minimum * (1 - minimum), 1e-300)
    for error, closeness in PRECISIONS:
        fits = partial(np.allclose, observed, rtol=0, atol=closeness)
        # A single score speaks for class 1, and against class 0.
        if len(scores) == 1:
            sign = np.array([1.0 if goal.wanted else -1.0])
            if fits(0.5 + sign @ scores):
                return goal.with_constraint(sign, 0.5 - minimum, error)
            if shows_curve and fits(expit(sign @ scores)):
                return goal.with_constraint(sign, -log_odds, error * slope)
        elif goal.wanted < len(scores):
            total, is_wanted = scores.sum(axis=0), np.arange(len(scores)) == goal.wanted
            if (total > 0).all() and fits(scores[goal.wanted] / total):
                return goal.with_constraint(is_wanted - minimum, 0, error * total.max())
            if shows_curve and fits(softmax(scores, axis=0)[goal.wanted]):
                tolerance = max(goal.tolerance, error * slope)
                return goal._replace(log_odds=log_odds, tolerance=tolerance)
    return None
