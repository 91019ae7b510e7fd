"""An engine, made ready for one request."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from ..model.adapter import ModelAdapter
from ..model.engine import AttachedEngine, engine_at_work
from ..util.arrays import Array
from .actions import Action, example_perturbations
from .encoded_actions import EncodedAction, encode_actions
from .goal import Goal, goal_of, with_probability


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
