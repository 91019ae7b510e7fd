"""The search that moves one feature at a time: it finds the first step that changes the class.

`blocks` runs it on each block of rows. A *path* is all the steps of one move, down or up, in one
row, so a mask of paths is (moves, 2, rows). An engine *sweeps* the paths of the features that it
can follow, which bounds the model's scores along many paths at once. The model is then asked about
the steps that those bounds leave unsure, and about all the other paths.

A *move* gives the values that one feature is tried at, and the *plan* is the frozen list of moves.
*Sized* moves go by percents, and *fills* try typical values for a missing one. An engine is a fast
stand-in for the model. It *follows* a feature that has a *route*: monotone preprocessing that turns
the feature into one input column.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ...features.moves import UNIT, FillMove, SteppedValues
from ...features.plan import Plan
from ...model.decision import UNSURE
from ...model.engine import AttachedEngine, Sweep, guard_engine
from ...model.evaluator import Evaluator
from ...model.grid import Paths, RoutedGrid
from ...model.lineage import apply_route, same_bins
from ...model.perturbations import Perturbations
from ...util.arrays import Array, Name
from .first_flips import FirstFlips
from .movable_mask import MovableMask
from .move_grid import MoveGrid
from .outcomes import Outcomes, find_outcomes
from .unit_steps import UnitThenSteps, split_off_units


class SingleFlips(NamedTuple):
    """What the search found in a block of rows. Steps count from 1, and 0 stands for none."""

    #: The model's label for each row as it is.
    prediction: Array
    #: The first step that changes the class, down and up, as (moves, 2, rows).
    first_steps: Array
    #: The first step that changes the value, as (moves, rows).
    first_moving_step: Array
    #: A (moves, rows) mask of where "up" lowers the value, as a percent of a negative one does.
    mirrored: Array
    #: How far each row's scores are from giving another class, or NaN without an engine.
    margin: Array
    #: The model's probability of each row's class, or NaN where no engine can tell it.
    probability: Array


class SingleSearch:
    """The search of one block of rows, which are those of the evaluator. Call `run` once."""

    def __init__(self, evaluator: Evaluator, plan: Plan) -> None:
        self._evaluator, self._plan, self._adapter = evaluator, plan, evaluator.adapter
        self._moves = plan.moves_for(self._adapter.encode)
        self._movable = MovableMask(self._adapter, plan, self._moves)
        #: The value that each move starts from, as (moves, rows) in the user's units.
        self._raw = self._movable.raw
        self._grid = MoveGrid(self._moves, self._raw)
        #: A (moves, 2, rows) mask of the paths that have not been followed yet.
        self._pending = self._movable.paths.copy()
        self._flips = FirstFlips(self._grid)
        self._probability, self._margin = np.full((2, len(self._adapter)), np.nan)

    def run(self) -> SingleFlips:
        """Predict each row and follow every path: by the engine, if any, and then by the model."""
        if self._evaluator.attached:
            self._use_engine(self._evaluator.attached)
        else:
            self._prediction = self._evaluator.predict()
        n_steps = np.array([move.n_steps for move in self._moves])
        for count in np.unique(n_steps[self._pending.any(axis=(1, 2))]).tolist():
            paths = Paths.where(self._pending & (n_steps == count)[:, None, None])
            self._flips.record(self._all_unsure(paths, count))
        self._flips.settle([move.feature for move in self._moves], self._changes_class)
        steps = self._flips.steps, self._movable.first_moving_steps(), self._movable.mirrored()
        return SingleFlips(self._prediction, *steps, self._margin, self._probability)

    def _use_engine(self, attached: AttachedEngine) -> None:
        """Predict the rows by the engine, and sweep the moves of the features that it follows."""
        sized = np.flatnonzero([move.feature in attached.routes for move in self._plan.sized])
        moves = [self._moves[index] for index in sized]
        # A move of one unit shares the sweep of its feature's sized move. -1 stands for none.
        unit_of = {move.feature: i for i, move in enumerate(self._moves) if move.kind is UNIT}
        units = np.array([unit_of.get(move.feature, -1) for move in moves])
        stepped: Sequence[SteppedValues] = moves
        if (units >= 0).any():
            unit_moves = (self._moves[index] if index >= 0 else None for index in units)
            stepped = list(map(UnitThenSteps, unit_moves, moves))
        matrix, names = self._evaluator.matrix, [move.feature for move in moves]
        sweep = _sweep(attached, matrix, names, stepped, self._raw[sized]) if moves else None

        start = sweep.start if sweep else self._evaluator.bounds_at(matrix)
        self._prediction = self._evaluator.predict(start)
        #: Each row's predicted class, as an index among the engine's classes.
        self._classes = attached.classes_of(self._prediction)
        with guard_engine():
            self._probability = attached.probability_of(self._classes, start)
            # A row without finite bounds could be anywhere, so it counts as on the boundary.
            self._margin = np.nan_to_num(attached.decision.margin(start.lower))

        if sweep:
            self._follow_steps(attached, sweep, sized, units)
        for index in np.flatnonzero(self._pending.any(axis=(1, 2))).tolist():
            move = self._moves[index]
            if isinstance(move, FillMove) and move.is_number and move.feature in attached.routes:
                self._follow_fills(attached, index)

    def _follow_steps(
        self, attached: AttachedEngine, sweep: Sweep, sized: Array, units: Array
    ) -> None:
        """Record the outcomes of the sweep, and mark its moves as followed.

        For each column of the sweep, `sized` has the position of its sized move, and `units` has
        that of the same feature's unit move, or -1.
        """
        has_unit = units >= 0
        wanted = self._pending[sized]
        wanted[has_unit] |= self._pending[units[has_unit]]
        outcomes = find_outcomes(sweep, attached.decision, self._classes, wanted)
        if has_unit.any():
            for part in split_off_units(outcomes, units, sized, self._grid):
                self._flips.record(part)
        else:
            self._flips.record(outcomes.renumbered(sized))
        self._pending[sized] = self._pending[units[has_unit]] = False

    def _follow_fills(self, attached: AttachedEngine, index: int) -> None:
        """Sweep the move at this position, which tries typical values for a missing number."""
        move, rows = self._moves[index], np.flatnonzero(self._pending[index, 0])
        missing, matrix = self._raw[index, rows], self._evaluator.matrix[rows]
        # A sweep cannot start from a missing value, so it starts from the first step down.
        column, route = attached.routes[move.feature]
        matrix[:, column] = apply_route(route, move.value_at(missing, -1, 1))
        sweep = _sweep(attached, matrix, [move.feature], [move], missing[None])
        wanted = np.ones((1, 2, len(rows)), bool)
        paths, steps, repeats = find_outcomes(sweep, attached.decision, self._classes[rows], wanted)
        repeats = repeats.copy()
        repeats[0] = False  # The model's answer at that start is not known yet.
        # The sweep had one move and only some rows. Number its paths as the whole block does.
        paths = Paths(paths.move + index, paths.side, rows[paths.row])
        self._flips.record(Outcomes(paths, steps, repeats))
        self._pending[index] = False

    def _all_unsure(self, paths: Paths, n_steps: int) -> Outcomes:
        """Return outcomes that leave every step of these paths to the model.

        If the model sees only a feature's bins, a step that stays in them is marked as a repeat,
        so that it is not asked about.
        """
        repeats = np.zeros((n_steps, len(paths.row)), bool)
        for index, part in paths.by_move():
            if binnings := self._adapter.binnings(self._moves[index].feature):
                values = self._grid.of(paths.take(part), slice(n_steps))
                repeats[:, part] = same_bins(binnings, self._raw[index, paths.row[part]], values)
        return Outcomes(paths, np.full(repeats.shape, UNSURE, np.int8), repeats)

    def _changes_class(self, steps: Perturbations, moves: Array) -> Array:
        """Return a mask of the steps that flip. `moves` has the position of each one's move."""
        evaluator, expected = self._evaluator, self._prediction[steps.rows]
        outcomes = np.full(len(steps), UNSURE, np.int8)
        # The engine may decide steps that it did not sweep. Of swept ones, it has no more to say.
        unswept = np.flatnonzero(self._pending.any(axis=(1, 2))[moves])
        if evaluator.bounds_boxes and len(unswept):
            outcomes[unswept] = evaluator.outcomes(steps.take(unswept), expected[unswept])
        return evaluator.settle(outcomes, steps.take, expected)


def _sweep(
    attached: AttachedEngine,
    matrix: Array,
    names: Sequence[Name],
    moves: Sequence[SteppedValues],
    raw: Array,
) -> Sweep:
    """Start the engine's sweep of its input `matrix`, with one move for each named feature.

    The moves start from `raw`, which is (moves, rows) in the user's units. Their values are
    preprocessed along each feature's route to its column of the matrix.
    """
    columns, routes = zip(*(attached.routes[name] for name in names), strict=True)
    grid = RoutedGrid(MoveGrid(moves, raw), np.arange(len(moves)), routes)
    with guard_engine():
        return attached.engine.sweep(matrix, np.array(columns), grid)
