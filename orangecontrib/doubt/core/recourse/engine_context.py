"""An engine, made ready for one request."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from ..model.adapter import ModelAdapter
from ..model.engine import AttachedEngine, engine_at_work
from ..util.arrays import Array
from .actions import Lever, example_perturbations
from .encoded_actions import Feed, feeds_of
from .goal import Goal, goal_of, with_probability


class Guide(NamedTuple):
    attached: AttachedEngine
    goal: Goal
    #: One for each lever, or None if they cannot be told apart in the model's columns.
    feeds: Sequence[Feed] | None

    def serves(self, origin: Array, matrix: Array) -> Array:
        """Which rows it can be trusted with, given their levers' values and the engine's input."""
        with engine_at_work():
            served = self.attached.engine.accepted_rows(matrix)
        for feed, values in zip(self.feeds or (), origin.T, strict=False):
            served &= feed.explains(values, matrix)
        return served


def guide_for(
    adapter: ModelAdapter, levers: Sequence[Lever], label: Any, probability: float | None
) -> Guide | None:
    # Engines decide what is proven, so that must not hang on what is loaded already.
    attached = adapter.attach_engine((), large=True)
    if attached is None or not attached.engine.bounds_boxes or not levers:
        return None
    first, probes = adapter.take(np.zeros(1, int), adapter.tick), example_perturbations(levers)
    if (matrix := first.matrix()) is None:
        return None
    with engine_at_work():
        goal = goal_of(attached, label, len(attached.engine.at(matrix).lower))
        feeds = feeds_of(adapter, levers)
    if goal and probability is not None:
        given = first.probabilities(probes)[:, adapter.classes == label].sum(axis=1)
        with engine_at_work():
            scores = np.mean(attached.engine.at(first.model_input(probes)), axis=0)
            goal = with_probability(goal, probability, scores, given)
    return Guide(attached, goal, feeds) if goal else None
