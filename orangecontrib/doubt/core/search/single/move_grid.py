"""The grid of values that a plan's moves give to a block of rows."""

from collections.abc import Sequence

import numpy as np

from ...features.moves import SIGNS, SteppedValues, alike_runs
from ...model.grid import ALL, Grid, Paths
from ...model.lineage import Route, travel
from ...util.arrays import Array


class MoveGrid(Grid):
    """Works the values out when they are asked for, as most paths need only their ends."""

    def __init__(
        self, moves: Sequence[SteppedValues], raw: Array, routes: Sequence[Route] = ()
    ) -> None:
        """The moves have as many steps each. `raw` is (moves, rows), in the user's units."""
        self._moves, self._raw = moves, raw
        self._routes = routes or [()] * len(moves)
        self.n_steps = moves[0].n_steps
        self._steps = np.arange(1, self.n_steps + 1)[:, None]
        #: Neighbours that move by one rule share a call.
        self._runs = list(alike_runs(moves, 1))

    def _at(self, steps: Array) -> Array:
        values = np.empty((len(self._moves), 2, len(steps), self._raw.shape[1]))
        for run in alike_runs(self._moves, max(values[0].size, 1)):
            raw = self._raw[run, None, None]
            values[run] = self._moves[run.start].value_at(raw, SIGNS[:, None, None], steps)
        for route, column in zip(self._routes, values, strict=True):
            travel(route, column)
        return values

    def whole(self) -> Array:
        return self._at(self._steps)

    def ends(self) -> Array:
        return self._at(self._steps[-1:])[:, :, 0]

    def of(self, paths: Paths, steps: slice = ALL) -> Array:
        values = np.empty((len(self._steps[steps]), len(paths.row)))
        raw, signs = self._raw[paths.move, paths.row], SIGNS[paths.side]
        for run in self._runs:
            part = slice(*np.searchsorted(paths.move, (run.start, run.stop)))
            if part.stop > part.start:
                move = self._moves[run.start]
                values[:, part] = move.value_at(raw[part], signs[part], self._steps[steps])
        for index, part in paths.by_move() if any(self._routes) else ():
            travel(self._routes[index], values[:, part])
        return values
