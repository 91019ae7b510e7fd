"""Questions about moving several features at once.

A joint move is a signed step number for each feature: negative for down, and 0 for none.
"""

from typing import Any

import numpy as np

from ..aliases import Array
from ..decision import UNSURE
from ..judge import Judge
from ..lineage import travel
from ..moves.move import moved
from ..moves.plan import Plan
from ..questions import Change, Questions
from .engine import AttachedEngine


class Box:
    """All joint moves of one block of rows. Its methods take (rows, candidates, features)."""

    def __init__(
        self, judge: Judge, plan: Plan, prediction: Array, attached: AttachedEngine | None
    ) -> None:
        """The engine, if any, must serve every feature that the model reads."""
        self._judge, self._features, self._prediction = (
            judge,
            [move.feature for move in plan.sized],
            prediction,
        )
        self._attached = attached
        self._matrix: Any = judge.matrix() if attached else None
        self.size, count = len(plan.sized), len(plan.steps)
        self.is_convex = attached is not None and attached.is_convex
        signed_steps = np.roll(np.arange(-count, count + 1), -count)
        raw = judge.values_of(self._features)
        #: (features, rows, signed steps), with negative steps counted from the end
        self._values = np.array(
            [moved(move, x[:, None], signed_steps) for move, x in zip(plan.sized, raw, strict=True)]
        )

    def _questions(self, rows: Array, candidates: Array) -> Questions:
        repeated, width = np.repeat(rows, candidates.shape[1]), self._values.shape[2]
        by_feature = np.ascontiguousarray(candidates.reshape(-1, self.size).T)
        changes = {}
        for name, values, steps in zip(self._features, self._values, by_feature, strict=True):
            if len(at := np.flatnonzero(steps)):
                places = repeated[at] * width + steps[at] % np.int32(width)
                changes[name] = Change(at, values.take(places))
        return Questions(repeated, changes)

    def may_flip(self, rows: Array, step: Array) -> Array:
        """False for the rows in which the engine rules out any flip up to their step."""
        if self._attached is None:
            return np.ones(len(rows), bool)
        low = self._matrix[rows]
        high = low.copy()
        for name, values in zip(self._features, self._values, strict=True):
            if name in self._attached.routes:
                column, route = self._attached.routes[name]
                ends = travel(route, values[rows, np.array([-step, step])])
                low[:, column], high[:, column] = ends.min(axis=0), ends.max(axis=0)
        with np.errstate(all="ignore"):
            bounds = self._attached.engine.box(low, high)
        if bounds is None:
            return np.ones(len(rows), bool)
        return self._attached.decision.classes(bounds) == UNSURE

    def flips(self, rows: Array, candidates: Array) -> Array:
        flips = self._judge.flips(self._questions(rows, candidates), self._prediction)
        return flips.reshape(candidates.shape[:2])

    def leads(self, rows: Array, candidates: Array) -> Array:
        """(rows, candidates, classes): how far each class is ahead of the row's own."""
        judge, attached = self._judge, self._attached
        if attached and self.is_convex:  # probabilities could flatten a slope
            matrix = judge.lineage.patched(self._matrix, self._questions(rows, candidates))
            standings = attached.decision.standings(attached.engine.scores(matrix))
            classes = attached.labels
        elif judge.classes is not None:
            standings, classes = judge.standings(self._questions(rows, candidates)), judge.classes
        else:
            return self.flips(rows, candidates)[..., None].astype(float)
        standings = standings.reshape(*candidates.shape[:2], -1)
        own = (self._prediction[rows, None] == classes)[:, None]
        return np.where(own, -np.inf, standings - (standings * own).sum(axis=2, keepdims=True))

    def alone(self, moves: Array) -> Array:
        """Each feature's share of (rows, features) moves, as a candidate."""
        return moves[:, None] * np.eye(self.size, dtype=moves.dtype)
