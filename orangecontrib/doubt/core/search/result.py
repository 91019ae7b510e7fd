"""The result of a search, as plain data, and all that follows from it without the model.

`blocks.search_all` makes a `Result`. The explanations, the scorecard and the widgets read it.
A *move* is one of `plan.moves`. The *sized* moves, whose steps are percents up to the limit, come
first. The others (one unit, another category, a filled value) have no size, and count at every
limit. Steps are numbered from 1, and 0 stands for none. A *flip* is a change of the class.

The *plan* is the frozen list of moves, each giving the values that one feature is tried at. A
*position* is an index into the judged `rows`. A step's *box* holds all joint moves up to its size.
An *engine* is a fast stand-in for the model.
"""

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
    """Make the array read-only, and return it."""
    array.flags.writeable = False
    return array


@dataclass(frozen=True, eq=False, repr=False)
class Result:
    """What nudging did to each judged row. It never changes, and its arrays are read-only."""

    plan: Plan
    #: The indices in the data of the judged rows, ascending.
    rows: Array
    #: The fold whose model judged each row.
    fold: Array
    #: Whether the rows were divided among folds, and not all given to one model.
    validated: bool
    #: The model's label for each row as it is.
    prediction: Array
    #: The first step that flips, down and up, as (moves, 2, rows).
    first_steps: Array
    #: The first step that changes the value, as (moves, rows).
    first_moving_step: Array
    #: A (moves, rows) mask of where "up" lowers the value, as a percent of a negative one does.
    mirrored: Array
    #: The nearest flip in signed percents, as (rows, sized moves). None without a joint search.
    joint_percents: Array | None
    #: Each row's last step whose whole box is proven to hold no flip. None without a joint search.
    proven_to: Array | None
    #: The names of the engines that were used, or "general" for none.
    method: str
    #: The model's probability of each row's prediction, or NaN where no engine could tell it.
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

    def _by_feature(self, by_move: Array, blank: float) -> Array:
        """Widen (rows, sized moves, ...) to (rows, features, ...), with `blank` for categories."""
        is_sized = [not nudge.swaps for nudge in self.plan.nudges.values()]
        if all(is_sized):  # A copy would double the largest array of an analysis.
            return _frozen(by_move)
        values = np.full((len(self), len(is_sized), *by_move.shape[2:]), blank)
        values[:, is_sized] = by_move
        return _frozen(values)

    @property
    def _n_sized(self) -> int:
        return len(self.plan.sized)

    @cached_property
    def first_flip(self) -> Array:
        """The smallest percent that flips, down and up, as (rows, features, 2); inf if none."""
        steps = self.first_steps[: self._n_sized].transpose(2, 0, 1)
        return self._by_feature(np.append(np.inf, self.plan.steps)[steps], np.inf)

    @cached_property
    def nearest_move(self) -> Array:
        """Each row's nearest flip in signed steps, as (rows, moves); 0 for a move not in it.

        Only a joint flip has several moves, and its percents are rounded up to whole steps. A move
        without a size is the nearest only if no sized move flips.
        """
        n_sized = self._n_sized
        nearest = np.zeros((len(self), len(self.first_steps)), self.first_steps.dtype)
        if self.joint_percents is not None:
            steps = np.searchsorted(np.append(0, self.plan.steps), np.abs(self.joint_percents))
            nearest[:, :n_sized] = np.sign(self.joint_percents) * steps
        elif n_sized:
            nearest[:, :n_sized] = nearest_single(self.first_steps[:n_sized])
        rows = np.flatnonzero(self._flips_without_size & ~nearest.any(axis=1))
        if len(rows):  # Such moves' steps cannot be compared, so the first that flips is taken.
            move = n_sized + self.first_steps[n_sized:, :, rows].any(axis=1).argmax(axis=0)
            nearest[rows, move] = nearest_single(self.first_steps[move, :, rows].T[None])[:, 0]
        return _frozen(nearest)

    @cached_property
    def _flips_without_size(self) -> Array:
        """A mask of the rows that one unit, another category or a filled value flips."""
        return np.asarray(self.first_steps[self._n_sized :].any(axis=(0, 1)))

    @cached_property
    def nearest_step(self) -> Array:
        """The step of each row's nearest flip: one past the last if it has no size, 0 if none."""
        sized = np.abs(self.nearest_move[:, : self._n_sized]).max(axis=1, initial=0)
        unsized = (sized == 0) & self._flips_without_size
        return _frozen(np.where(unsized, len(self.plan.steps) + 1, sized))

    @cached_property
    def lead_move(self) -> Array:
        """The position in `plan.moves` of the first move in each row's nearest flip; 0 if none."""
        return _frozen((self.nearest_move != 0).argmax(axis=1))

    @cached_property
    def cause(self) -> Array:
        """The kind of move that gives each row's nearest flip, such as "percent"; "" if none."""
        causes = np.array([move.kind.cause for move in self.plan.moves])
        return _frozen(np.where(self.doubt, causes[self.lead_move], ""))

    @cached_property
    def distance(self) -> Array:
        """The percent of each row's nearest flip: the limit if it has no size, and inf if none."""
        return _frozen(np.array([np.inf, *self.plan.steps, self.limit])[self.nearest_step])

    @cached_property
    def sized_percents(self) -> Array:
        """Each row's nearest flip in signed percents, as (rows, sized moves); zeros if none."""
        if self.joint_percents is not None:
            return self.joint_percents
        percents = np.zeros((len(self), self._n_sized))
        percents[self.doubt] = self.plan.percent(self.nearest_move[self.doubt, : self._n_sized])
        return _frozen(percents)

    @cached_property
    def moves(self) -> Array:
        """Each row's nearest flip in signed percents, as (rows, features); zeros if none."""
        return self._by_feature(self.sized_percents, 0.0)

    @cached_property
    def doubt(self) -> Array:
        """A mask of the rows that some move flips."""
        return _frozen(self.nearest_step > 0)

    @cached_property
    def unmoved(self) -> Array:
        """For each row, the number of nudged features whose value no move could change."""
        unmoved = np.zeros(len(self), int)
        for name in self.plan.features:
            unmoved += ~self.first_moving_step[self.plan.positions(name)].any(axis=0)
        return _frozen(unmoved)

    @cached_property
    def tested(self) -> Array:
        """A mask of the rows in which at least one value could move."""
        return _frozen(self.first_moving_step.any(axis=0) | self.doubt)

    @cached_property
    def proven(self) -> Array:
        """A mask of the tested rows that no step flips nor, if joint, any point of the box."""
        proven = self.tested & ~self.doubt
        if self.proven_to is not None:
            is_still = ~self.first_moving_step[: self._n_sized].any(
                axis=0
            )  # Its box is a single point.
            proven &= (self.proven_to >= len(self.plan.steps)) | is_still
        return _frozen(proven)

    @cached_property
    def undecided(self) -> Array:
        """A mask of the rows in which a joint search found no flip, but could not rule one out."""
        return _frozen(self.tested & ~self.doubt & ~self.proven)

    @property
    def exhaustive(self) -> bool:
        """Whether every tested row without a flip is proven to have none."""
        return not self.undecided.any()

    @cached_property
    def verdict(self) -> Array:
        """Each row's verdict, as an index into `VERDICTS`. An undecided row counts as stable."""
        return _frozen(np.select([self.doubt, self.tested], [DOUBT, STABLE], UNTESTED))

    def rising_steps(self, positions: Array | slice = slice(None)) -> tuple[Array, Array]:
        """Return `first_steps` and `nearest_move` of some rows, with "up" meaning a higher value.

        That swaps down and up where a negative value moves by percent.
        """
        mirrored, first = self.mirrored[:, positions], self.first_steps[:, :, positions]
        nearest = self.nearest_move[positions]
        first = np.where(mirrored[:, None], first[:, ::-1], first)
        return first, np.where(mirrored.T, -nearest, nearest)

    @cached_property
    def involved(self) -> Array:
        """A (`plan.tried`, rows) mask of the features that flip a row, alone or in a joint flip."""
        by_move = self.first_steps.any(axis=1) | (self.nearest_move.T != 0)
        plan = self.plan
        return _frozen(np.array([by_move[plan.positions(name)].any(axis=0) for name in plan.tried]))

    def unknowns(self) -> dict[Name, tuple[Array, Array]]:
        """Return two masks of rows for each feature that has missing values which were filled.

        The first marks where it is missing, and the second where a typical value flips the row.
        """
        return {
            move.feature: (self.first_moving_step[index] > 0, self.first_steps[index].any(axis=0))
            for index, move in enumerate(self.plan.moves)
            if move.kind is MISSING and self.first_moving_step[index].any()
        }

    def most_fragile(self) -> Array:
        """Return the positions of the doubtful rows, nearest flip first."""
        doubtful = np.flatnonzero(self.doubt)
        return doubtful[np.argsort(self.nearest_step[doubtful], kind="stable")]

    def first_doubted(self) -> Array:
        """Return the first step at which each row is in doubt; one past the last if it never is."""
        step = np.where(self.doubt, self.nearest_step, len(self.plan.steps) + 1)
        return np.where(self._flips_without_size, 1, step).astype(int)

    def first_tested(self) -> Array:
        """Return the first step at which each row is tested; one past the last if it never is."""
        sized, never = self.first_moving_step[: self._n_sized], len(self.plan.steps) + 1
        first = np.where(sized > 0, sized, never).min(axis=0, initial=never)
        first = np.where(self.first_moving_step[self._n_sized :].any(axis=0), 1, first)
        return np.minimum(first, self.first_doubted())

    def up_to(self, limit: float) -> "Result":
        """Return the result without what lies beyond `limit`, which is one of the plan's steps."""
        plan = self.plan.within(limit)
        first_steps, first_moving_step = self.first_steps.copy(), self.first_moving_step.copy()
        for steps in (first_steps[: self._n_sized], first_moving_step[: self._n_sized]):
            steps[steps > len(plan.steps)] = 0
        percents = self.joint_percents
        if percents is not None:
            percents = np.where((self.nearest_step <= len(plan.steps))[:, None], percents, 0)
        return replace(
            self,
            plan=plan,
            first_steps=first_steps,
            first_moving_step=first_moving_step,
            joint_percents=percents,
        )


def abstention_names(classes: Iterable[Any]) -> list[str]:
    """Return "doubt" and "untested", each with a number after it if a class has that name."""
    taken = [str(label) for label in classes]
    return [unique_names(taken, [name])[0] for name in VERDICTS[1:]]
