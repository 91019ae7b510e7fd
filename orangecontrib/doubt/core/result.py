"""The result of a search, as plain data."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from .aliases import Array, Name
from .moves.move import SIGNS
from .moves.plan import Plan

VERDICTS = ("stable", "doubt", "untested")
STABLE, DOUBT, UNTESTED = range(3)


def _frozen(array: Array) -> Array:
    array.flags.writeable = False
    return array


def nearest_single(first_steps: Array) -> Array:
    """(rows, moves) the nearest flip among (moves, 2, rows) first steps, signed."""
    count = first_steps.shape[2]
    flat = first_steps.reshape(-1, count)
    rows = np.flatnonzero(flat.any(axis=0))
    flips = flat[:, rows]
    best = np.where(flips > 0, flips, np.iinfo(flat.dtype).max).argmin(axis=0)
    nearest = np.zeros((count, len(first_steps)), flat.dtype)
    nearest[rows, best // 2] = flat[best, rows] * SIGNS[best % 2]
    return nearest


@dataclass(frozen=True, eq=False, repr=False)
class Result:
    """What nudging did to each judged row. It never changes."""

    plan: Plan
    #: Which rows of the data were judged, in its order, and by which fold's model.
    rows: Array
    fold: Array
    validated: bool
    prediction: Array
    #: (moves, 2, rows) the first step that flips, down and up; 0 if none
    first_steps: Array
    #: (moves, rows) the first step that changes the value; 0 if none
    moving_from: Array
    #: Of a joint search: (rows, features) the nearest flip in signed percents, and (rows) the
    #: last step whose whole box is proven to hold none.
    joint_percents: Array | None
    proven_to: Array | None
    method: str

    def __post_init__(self) -> None:
        for value in vars(self).values():
            if isinstance(value, np.ndarray):
                _frozen(value)

    def __len__(self) -> int:
        return len(self.rows)

    def __repr__(self) -> str:
        return (
            f"<Result: {self.doubt.sum()} of {len(self)} rows in doubt at {self.limit:g}%, "
            f"{(~self.tested).sum()} untested>"
        )

    @property
    def features(self) -> list[Name]:
        return list(self.plan.features)

    @property
    def limit(self) -> float:
        return self.plan.limit

    def _percent(self, steps: Array) -> Array:
        return _frozen(np.append(np.inf, self.plan.steps)[steps])

    @cached_property
    def first_flip(self) -> Array:
        return self._percent(self.first_steps.transpose(2, 0, 1))

    @cached_property
    def nearest_move(self) -> Array:
        """(rows, moves) the nearest flip, in signed steps. A part of a step counts as one."""
        if self.joint_percents is None:
            return _frozen(nearest_single(self.first_steps))
        steps = np.searchsorted(np.append(0, self.plan.steps), np.abs(self.joint_percents))
        return _frozen((np.sign(self.joint_percents) * steps).astype(self.first_steps.dtype))

    @cached_property
    def exhaustive(self) -> bool:
        """Whether every row without a flip is proven to have none."""
        if self.proven_to is None:
            return True
        return bool((self.doubt | ~self.tested | (self.proven_to >= len(self.plan.steps))).all())

    @cached_property
    def nearest_step(self) -> Array:
        """(rows) the step number of the nearest flip; 0 if none."""
        return _frozen(np.abs(self.nearest_move).max(axis=1))

    @cached_property
    def distance(self) -> Array:
        return self._percent(self.nearest_step)

    @cached_property
    def moves(self) -> Array:
        if self.joint_percents is not None:
            return self.joint_percents
        return _frozen(self.plan.percent(self.nearest_move))

    @cached_property
    def doubt(self) -> Array:
        return _frozen(self.nearest_step > 0)

    @cached_property
    def unmoved(self) -> Array:
        """(rows) how many of the values could not move."""
        return _frozen(np.count_nonzero(self.moving_from == 0, axis=0))

    @cached_property
    def tested(self) -> Array:
        return _frozen(self.unmoved < len(self.plan.features))

    @cached_property
    def verdict(self) -> Array:
        """(rows) indices into `VERDICTS`."""
        return _frozen(np.select([self.doubt, self.tested], [DOUBT, STABLE], UNTESTED))

    @cached_property
    def involved(self) -> Array:
        """(features, rows) whether it flips the row, alone or in the joint move."""
        return _frozen(self.first_steps.any(axis=1) | (self.nearest_move.T != 0))

    def most_fragile(self) -> Array:
        """The positions of the doubtful rows, nearest flip first."""
        doubtful = np.flatnonzero(self.doubt)
        return doubtful[np.argsort(self.nearest_step[doubtful], kind="stable")]

    def first_tested(self) -> Array:
        """(rows) the first step at which a value moves; past the last if none does."""
        never = len(self.plan.steps) + 1
        return np.where(self.moving_from > 0, self.moving_from, never).min(axis=0).astype(int)

    def up_to(self, limit: float) -> "Result":
        """Without what lies beyond `limit`, which is one of the plan's steps."""
        plan = self.plan.within(limit)
        count = len(plan.steps)
        joint_percents = self.joint_percents
        if joint_percents is not None:
            joint_percents = np.where((self.nearest_step <= count)[:, None], joint_percents, 0)
        return replace(
            self,
            plan=plan,
            first_steps=self.first_steps * (self.first_steps <= count),
            moving_from=self.moving_from * (self.moving_from <= count),
            joint_percents=joint_percents,
        )
