"""The one-at-a-time search: the first step of each move that changes the class."""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ...features.moves import UNIT, FillMove, SteppedValues
from ...features.plan import Plan
from ...model.decision import UNSURE, Decision
from ...model.engine import AttachedEngine, Sweep, engine_at_work
from ...model.evaluator import Evaluator
from ...model.grid import Grid
from ...model.lineage import same_bins
from ...model.perturbations import Perturbations
from ...util.arrays import Array
from .first_flips import FirstFlips, all_unsure
from .movable_mask import MovableMask
from .move_grid import MoveGrid
from .outcomes import Outcomes, find_outcomes, outcomes_from
from .unit_steps import UnitThenSteps, parted


class Singles(NamedTuple):
    prediction: Array
    #: (moves, 2, rows) the first step that flips; 0 if none
    first_steps: Array
    #: (moves, rows) the first step that changes the value; 0 if none
    moving_from: Array
    #: (moves, rows) where the way "up" lowers the value, as a percent of a negative one does
    mirrored: Array
    #: (rows) how far the engine's scores are from another class; NaN without an engine
    margin: Array
    #: (rows) the model's probability of its class, where the engine can tell it; else NaN
    probability: Array


def search_singly(evaluator: Evaluator, plan: Plan) -> Singles:
    """Search one block of rows."""
    search = _SingleSearch(evaluator, plan)
    if evaluator.attached:
        search.use_engine(evaluator.attached)
    else:
        search.prediction = evaluator.predict()
    return search.finish()


class _SingleSearch:
    prediction: Array

    def __init__(self, evaluator: Evaluator, plan: Plan) -> None:
        self._evaluator, self._plan = evaluator, plan
        self._adapter = adapter = evaluator.adapter
        self._moves = plan.moves_for(adapter.encode)
        self._reach = MovableMask(adapter, plan, self._moves)
        self._raw, self._rows = self._reach.raw, np.arange(len(adapter))
        #: (moves, 2, rows) the paths that are still to be followed
        self._open = self._reach.paths.copy()
        self._flips = FirstFlips(len(self._moves), len(adapter))
        self._probability, self._margin = np.full((2, len(adapter)), np.nan)

    def _grid(self, moves: Sequence[int] | Array) -> Grid:
        return MoveGrid([self._moves[index] for index in moves], self._raw[moves])

    def _record(self, outcomes: Outcomes, moves: Array) -> None:
        self._flips.record(outcomes, self._grid(moves), self._raw[moves], moves, self._rows)
        self._open[moves] = False

    def use_engine(self, attached: AttachedEngine) -> None:
        """Predict, and follow the paths that it serves."""
        self._matrix = self._evaluator.matrix
        self._served = np.flatnonzero([m.feature in attached.routes for m in self._plan.sized])
        sweep = self._sweep(attached) if len(self._served) else None
        start = sweep.start if sweep else self._evaluator.bounds_at(self._matrix)
        self.prediction = self._evaluator.predict(start)
        own = attached.classes_of(self.prediction)
        with engine_at_work():
            self._probability = attached.probability_of(own, start)
            # A row without finite bounds could be anywhere, so it counts as on the boundary.
            self._margin = np.nan_to_num(attached.decision.margin(start.lower))
        if sweep:
            self._follow_steps(sweep, attached.decision, own)
        for index in np.flatnonzero(self._open.any(axis=(1, 2))).tolist():
            move = self._moves[index]
            if isinstance(move, FillMove) and move.is_number and move.feature in attached.routes:
                self._follow_fills(index, attached, own)

    @cached_property
    def _units(self) -> Array:
        """For each served move, the position of its feature's unit move; -1 if it has none."""
        units = {move.feature: at for at, move in enumerate(self._moves) if move.kind is UNIT}
        return np.array([units.get(self._moves[index].feature, -1) for index in self._served])

    def _sweep(self, attached: AttachedEngine) -> Sweep:
        moves = [self._moves[index] for index in self._served]
        columns, routes = zip(*(attached.routes[move.feature] for move in moves), strict=True)
        paths: Sequence[SteppedValues] = moves
        if (self._units >= 0).any():
            units = (self._moves[index] if index >= 0 else None for index in self._units)
            paths = list(map(UnitThenSteps, units, moves))
        grid = MoveGrid(paths, self._raw[self._served], routes)
        with engine_at_work():
            return attached.engine.sweep(self._matrix, np.array(columns), grid)

    def _follow_steps(self, sweep: Sweep, decision: Decision, own: Array) -> None:
        served, has_unit = self._served, self._units >= 0
        wanted = self._open[served]
        wanted[has_unit] |= self._open[self._units[has_unit]]
        with engine_at_work():
            outcomes = find_outcomes(sweep, decision, own, wanted)
        if has_unit.any():
            units, outcomes = parted(outcomes, self._grid(served), self._raw[served])
            kept = np.flatnonzero(has_unit[units.paths.move])
            paths = units.paths.take(kept)
            paths = paths._replace(move=(np.cumsum(has_unit) - 1)[paths.move])
            units = Outcomes(paths, units.steps[:, kept], units.repeats[:, kept])
            self._record(units, self._units[has_unit])
        self._record(outcomes, served)

    def _follow_fills(self, index: int, attached: AttachedEngine, own: Array) -> None:
        rows = np.flatnonzero(self._open[index, 0])
        start = self._raw[index, rows][None]
        grid = MoveGrid([self._moves[index]], start)
        name = self._moves[index].feature
        outcomes = outcomes_from(attached, name, self._matrix[rows], grid.whole()[0], own[rows])
        self._flips.record(outcomes, grid, start, np.array([index]), rows)
        self._open[index] = False

    def finish(self) -> Singles:
        """Put all that is still open to the model."""
        self._was_swept = ~self._open.any(axis=(1, 2))
        left = np.flatnonzero(~self._was_swept)
        n_steps = np.array([self._moves[index].n_steps for index in left], int)
        for count in np.unique(n_steps).tolist():
            moves = left[n_steps == count]
            self._record(self._without_repeats(all_unsure(self._open[moves], count), moves), moves)
        self._flips.settle([move.feature for move in self._moves], self._changes_class)
        moving_from = self._reach.first_moving_steps()
        return Singles(
            self.prediction,
            self._flips.steps,
            moving_from,
            self._reach.mirrored(),
            self._margin,
            self._probability,
        )

    def _without_repeats(self, outcomes: Outcomes, moves: Array) -> Outcomes:
        """Whatever the model, a step that stays in its bins need not be asked about."""
        for index, part in outcomes.paths.by_move():
            if binnings := self._adapter.binnings(self._moves[moves[index]].feature):
                paths = outcomes.paths.take(part)
                start, values = self._raw[moves[index], paths.row], self._grid(moves).of(paths)
                outcomes.repeats[:, part] = same_bins(binnings, start, values)
        return outcomes

    def _changes_class(self, perturbations: Perturbations, moves: Array) -> Array:
        evaluator, expected = self._evaluator, self.prediction[perturbations.rows]
        outcomes = np.full(len(perturbations), UNSURE, np.int8)
        # Where its sweep was unsure, the engine has no more to say.
        if evaluator.bounds_boxes and len(unswept := np.flatnonzero(~self._was_swept[moves])):
            outcomes[unswept] = evaluator.outcomes(perturbations.take(unswept), expected[unswept])
        return evaluator.settle(outcomes, perturbations.take, expected)
