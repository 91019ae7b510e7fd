"""The result of a search, as plain data."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from ..features.moves import MISSING
from ..features.plan import Plan
from ..util.arrays import Array, Name
from ..util.words import unique_names
from .single.first_flips import nearest_single

VERDICTS = ("stable", "doubt", "untested")
STABLE, DOUBT, UNTESTED = range(3)


def _frozen(array: Array) -> Array:
    array.flags.writeable = False
    return array


@dataclass(frozen=True, eq=False, repr=False)
class Result:
    """What nudging did to each judged row. It never changes. Its moves are the plan's."""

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
    #: (moves, rows) where the way "up" lowers the value, as a percent of a negative one does
    mirrored: Array
    #: Of a joint search: (rows, sized moves) the nearest flip in signed percents, and (rows) the
    #: last step whose whole box is proven to hold none.
    joint_percents: Array | None
    proven_to: Array | None
    method: str
    #: (rows) the model's probability of its prediction, where an engine could tell it; else NaN
    engine_probability: Array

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

    def _by_feature(self, of_sized: Array, blank: float) -> Array:
        """From (rows, sized moves, ...) to (rows, features, ...)."""
        is_sized = [not nudge.swaps for nudge in self.plan.nudges.values()]
        if all(is_sized):
            return _frozen(of_sized)
        values = np.full((len(self), len(is_sized), *of_sized.shape[2:]), blank)
        values[:, is_sized] = of_sized
        return _frozen(values)

    @property
    def _n_sized(self) -> int:
        return len(self.plan.sized)

    @cached_property
    def first_flip(self) -> Array:
        steps = self.first_steps[: self._n_sized].transpose(2, 0, 1)
        return self._by_feature(np.append(np.inf, self.plan.steps)[steps], np.inf)

    @cached_property
    def nearest_move(self) -> Array:
        """(rows, moves) the nearest flip, in signed steps. A part of a step counts as one."""
        count = self._n_sized
        nearest = np.zeros((len(self), len(self.first_steps)), self.first_steps.dtype)
        if self.joint_percents is not None:
            steps = np.searchsorted(np.append(0, self.plan.steps), np.abs(self.joint_percents))
            nearest[:, :count] = np.sign(self.joint_percents) * steps
        elif count:
            nearest[:, :count] = nearest_single(self.first_steps[:count])
        rows = np.flatnonzero(self._flips_without_size & ~nearest[:, :count].any(axis=1))
        if len(rows):  # their steps cannot be compared, so the first move that flips is taken
            move = count + self.first_steps[count:, :, rows].any(axis=1).argmax(axis=0)
            nearest[rows, move] = nearest_single(self.first_steps[move, :, rows].T[None])[:, 0]
        return _frozen(nearest)

    @cached_property
    def _flips_without_size(self) -> Array:
        return np.asarray(self.first_steps[self._n_sized :].any(axis=(0, 1)))

    @cached_property
    def nearest_step(self) -> Array:
        """(rows) the step of the nearest flip: past the last if it has no size, and 0 if none."""
        sized = np.abs(self.nearest_move[:, : self._n_sized]).max(axis=1, initial=0)
        unsized = (sized == 0) & self._flips_without_size
        return _frozen(np.where(unsized, len(self.plan.steps) + 1, sized))

    @cached_property
    def lead(self) -> Array:
        """(rows) the position of the nearest flip's move; of a joint one, the first."""
        return _frozen((self.nearest_move != 0).argmax(axis=1))

    @cached_property
    def cause(self) -> Array:
        causes = np.array([move.kind.cause for move in self.plan.moves])
        return _frozen(np.where(self.doubt, causes[self.lead], ""))

    @cached_property
    def distance(self) -> Array:
        return _frozen(np.array([np.inf, *self.plan.steps, self.limit])[self.nearest_step])

    @cached_property
    def sized_percents(self) -> Array:
        """(rows, sized moves) the nearest flip, in signed percents."""
        if self.joint_percents is not None:
            return self.joint_percents
        percents = np.zeros((len(self), self._n_sized))
        percents[self.doubt] = self.plan.percent(self.nearest_move[self.doubt, : self._n_sized])
        return _frozen(percents)

    @cached_property
    def moves(self) -> Array:
        return self._by_feature(self.sized_percents, 0.0)

    @cached_property
    def doubt(self) -> Array:
        return _frozen(self.nearest_step > 0)

    @cached_property
    def unmoved(self) -> Array:
        """(rows) how many of the features' values could not move."""
        unmoved = np.zeros(len(self), int)
        for name in self.plan.features:
            unmoved += ~self.moving_from[self.plan.positions(name)].any(axis=0)
        return _frozen(unmoved)

    @cached_property
    def tested(self) -> Array:
        return _frozen(self.moving_from.any(axis=0) | self.doubt)

    @cached_property
    def proven(self) -> Array:
        proven = self.tested & ~self.doubt
        if self.proven_to is not None:
            is_still = ~self.moving_from[: self._n_sized].any(axis=0)  # its box is a point
            proven &= (self.proven_to >= len(self.plan.steps)) | is_still
        return _frozen(proven)

    @cached_property
    def undecided(self) -> Array:
        """(rows) where a joint search found no flip, but could not rule one out."""
        return _frozen(self.tested & ~self.doubt & ~self.proven)

    @property
    def exhaustive(self) -> bool:
        """Whether every tested row without a flip is proven to have none."""
        return not self.undecided.any()

    @cached_property
    def verdict(self) -> Array:
        """(rows) indices into `VERDICTS`. An undecided row counts as stable here."""
        return _frozen(np.select([self.doubt, self.tested], [DOUBT, STABLE], UNTESTED))

    def rising_steps(self, positions: Array | slice = slice(None)) -> tuple[Array, Array]:
        """`first_steps` and `nearest_move` of some rows, with up always towards higher values."""
        mirrored, first = self.mirrored[:, positions], self.first_steps[:, :, positions]
        nearest = self.nearest_move[positions]
        return (
            np.where(mirrored[:, None], first[:, ::-1], first),
            np.where(mirrored.T, -nearest, nearest),
        )

    @cached_property
    def involved(self) -> Array:
        """(tried features, rows) whether it flips the row, alone or in the joint move."""
        by_move = self.first_steps.any(axis=1) | (self.nearest_move.T != 0)
        plan = self.plan
        return _frozen(np.array([by_move[plan.positions(name)].any(axis=0) for name in plan.tried]))

    def unknowns(self) -> dict[Name, tuple[Array, Array]]:
        """By filled feature: the (rows) in which it is missing, and those that it can flip."""
        return {
            move.feature: (self.moving_from[index] > 0, self.first_steps[index].any(axis=0))
            for index, move in enumerate(self.plan.moves)
            if move.kind is MISSING and self.moving_from[index].any()
        }

    def most_fragile(self) -> Array:
        """The positions of the doubtful rows, nearest flip first."""
        doubtful = np.flatnonzero(self.doubt)
        return doubtful[np.argsort(self.nearest_step[doubtful], kind="stable")]

    def first_doubted(self) -> Array:
        """(rows) the first step at which a row is in doubt; past the last if it never is."""
        step = np.where(self.doubt, self.nearest_step, len(self.plan.steps) + 1)
        return np.where(self._flips_without_size, 1, step).astype(int)

    def first_tested(self) -> Array:
        """(rows) the first step at which a value moves; past the last if none does."""
        sized, never = self.moving_from[: self._n_sized], len(self.plan.steps) + 1
        first = np.where(sized > 0, sized, never).min(axis=0, initial=never)
        first = np.where(self.moving_from[self._n_sized :].any(axis=0), 1, first)
        return np.minimum(first, self.first_doubted())

    def up_to(self, limit: float) -> "Result":
        """Without what lies beyond `limit`, which is one of the plan's steps."""
        plan = self.plan.within(limit)
        first_steps, moving_from = self.first_steps.copy(), self.moving_from.copy()
        for steps in (first_steps[: self._n_sized], moving_from[: self._n_sized]):
            steps *= steps <= len(plan.steps)
        percents = self.joint_percents
        if percents is not None:
            percents = np.where((self.nearest_step <= len(plan.steps))[:, None], percents, 0)
        return replace(
            self,
            plan=plan,
            first_steps=first_steps,
            moving_from=moving_from,
            joint_percents=percents,
        )


def abstention_names(classes: Iterable[Any]) -> list[str]:
    """Return "doubt" and "untested", each with a number after it if a class has that name."""
    taken = [str(label) for label in classes]
    return [unique_names(taken, [name])[0] for name in VERDICTS[1:]]
