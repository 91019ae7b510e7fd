"""The one-at-a-time search: the first step of each move that changes the class."""

from typing import NamedTuple

import numpy as np

from ..aliases import Array
from ..decision import CHANGED, UNSURE
from ..errors import DoubtError
from ..judge import Judge
from ..moves.move import SIGNS, differs
from ..moves.plan import Plan
from ..questions import Questions
from ..words import listing
from .engine import AttachedEngine, Engine, EngineFailure, engine_at_work
from .grid import Grid, Paths
from .outcomes import find_outcomes

#: Numbers beyond this overflow somewhere in most models: they get no engine.
HUGE = 1e30
AUDITED_ROWS = 16


class Singles(NamedTuple):
    prediction: Array
    #: (moves, 2, rows) the first step that flips; 0 if none
    first_steps: Array
    #: (moves, rows) the first step that changes the value; 0 if none
    moving_from: Array
    by_engine: bool


def search_singly(
    judge: Judge, plan: Plan, attached: AttachedEngine | None, audit: bool
) -> Singles:
    """Search one block of rows. With `audit`, the model vouches for a sample of them."""
    search = _Search(judge, plan)
    by_engine = attached is not None and search.use_engine(attached, audit)
    if not by_engine:
        search.prediction = _predict_steadily(judge)
    search.ask_about_the_rest()
    return Singles(search.prediction, search.first_steps, search.moving_from, by_engine)


class _Search:
    prediction: Array

    def __init__(self, judge: Judge, plan: Plan) -> None:
        self._judge, self._moves = judge, plan.moves
        self._raw = judge.values_of(plan.features)
        self._grid = Grid(self._moves, self._raw)
        #: (moves, 2, rows) the paths that are still to be followed
        self._open = self._paths_that_move()
        self.first_steps = np.zeros(self._open.shape, np.min_scalar_type(-len(plan.steps) - 2))
        self.moving_from = self._first_moving_steps()

    def _paths_that_move(self) -> Array:
        """Whether the last step changes a value that the model reads."""
        ends, finite = self._grid.ends(), np.isfinite(self._raw)[:, None]
        if (overflow := np.isinf(ends) & finite).any():
            names = [self._moves[i].feature for i in np.flatnonzero(overflow.any(axis=(1, 2)))]
            raise DoubtError(f"{listing(names)} has values too large to nudge. Rescale it.")
        moves = (ends != self._raw[:, None]) & finite
        unread = {column.name for column in self._judge.columns if not column.read}
        moves[[move.feature in unread for move in self._moves]] = False
        return moves

    def _first_moving_steps(self) -> Array:
        first = (self._open[:, 0] | self._open[:, 1]).astype(self.first_steps.dtype)
        for move, values, own in zip(self._moves, self._raw, first, strict=True):
            # Whole and rounded numbers may need several steps, or never get anywhere.
            if not (move.nudge.whole or move.feature in self._judge.inexact):
                continue
            rows = np.flatnonzero(own)
            for step in range(1, move.n_steps + 1):
                if not len(rows):
                    break
                ends = move.value_at(values[rows], SIGNS[:, None], step)
                ends = self._judge.as_asked(move.feature, ends)
                rows = rows[~differs(values[rows], ends).any(axis=0)]
                own[rows] += 1
            own[rows] = 0
        return first

    def use_engine(self, attached: AttachedEngine, audit: bool) -> bool:
        """Predict, and follow the paths that it serves; False if it cannot take the rows."""
        matrix = self._judge.matrix()
        if matrix is None or not _is_safe(matrix, attached.engine):
            return False
        served = np.flatnonzero([move.feature in attached.routes for move in self._moves])
        moves = [self._moves[index] for index in served]
        columns, routes = zip(*(attached.routes[move.feature] for move in moves), strict=True)
        grid = Grid(moves, self._raw[served], routes)
        with engine_at_work():
            sweep = attached.engine.sweep(matrix, np.array(columns), grid)
            own = attached.decision.classes(sweep.start)
        _confirm(self._judge, attached, matrix, own, audit)
        self.prediction = attached.labels[own]
        with engine_at_work():
            paths, steps = find_outcomes(sweep, grid, attached.decision, own, self._open[served])
        self._finish(paths._replace(move=served[paths.move]), steps)
        self._open[served] = False
        return True

    def ask_about_the_rest(self) -> None:
        if self._open.any():
            paths = Paths.where(self._open)
            self._finish(paths, np.full((self._moves[0].n_steps, len(paths.row)), UNSURE, np.int8))

    def _finish(self, paths: Paths, outcomes: Array) -> None:
        """Ask the model about the unsure (steps, paths) that could be a first flip."""
        flips, unsure = outcomes == CHANGED, outcomes == UNSURE
        if len(pending := np.flatnonzero(unsure.any(axis=0))):
            part = paths.take(pending)
            values = self._grid.of(part)
            # Whole numbers and bounds repeat values; each is asked once.
            asked = differs(np.vstack((self._raw[part.move, part.row], values[:-1])), values)
            asked &= unsure[:, pending] & ~np.logical_or.accumulate(flips[:, pending])
            path, step = np.nonzero(asked.T)
            if len(path):
                names = [move.feature for move in self._moves]
                rows, new = part.row[path], values[step, path]
                questions = Questions.one_change_each(rows, names, part.move[path], new)
                flips[step, pending[path]] = self._judge.flips(questions, self.prediction)
        self.first_steps[paths] = np.where(flips.any(axis=0), flips.argmax(axis=0) + 1, 0)


def _is_safe(matrix: Array, engine: Engine) -> bool:
    if -HUGE < matrix.min() <= matrix.max() < HUGE:
        return True
    return engine.takes_missing and not (np.abs(matrix) >= HUGE).any()


def _confirm(
    judge: Judge, attached: AttachedEngine, matrix: Array, own: Array, audit: bool
) -> None:
    """Have the model settle the unsure classes in `own`, and check some of the others."""
    asked = own == UNSURE
    if audit:
        asked[:: -(-len(asked) // AUDITED_ROWS)] = True
    if attached.engine.takes_missing and np.isnan(matrix.min()):  # the model may refuse them
        asked[np.isnan(matrix).any(axis=1).argmax()] = True
    if len(rows := np.flatnonzero(asked)):
        matches = judge.labels(Questions(rows))[:, None] == attached.labels
        truth = matches.argmax(axis=1)
        if not matches.any(axis=1).all() or ((own[rows] != truth) & (own[rows] != UNSURE)).any():
            raise EngineFailure("the model contradicted it")
        own[rows] = truth


def _predict_steadily(judge: Judge) -> Array:
    rows = np.arange(len(judge))
    prediction = judge.labels(Questions(rows))
    if not judge.repeatable:
        again = np.resize(rows, max(len(rows), 64))  # few rows are asked many times
        if judge.flips(Questions(again), prediction).any():
            raise DoubtError(
                "The model gives different classes for the same row, so its noise would pass "
                "for doubt. Remove the random step, such as imputing with random values."
            )
    return prediction
