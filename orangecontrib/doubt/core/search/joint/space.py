"""The model's input columns that the nudged features reach, and an engine's bounds over them.

`Box` makes a `Space`, in which the branch and bound works. It has one *side*, or dimension, for
each feature. *Points* are (n, sides) arrays of preprocessed values, each of which belongs to one
of `rows`. A *rival* is a way in which a row's predicted class can lose, usually to one other
class. Its *lead* is a difference of scores, and the class is safe while all leads are negative.

An *engine* is a fast stand-in that bounds the model's scores. A feature's *route* is the monotone
preprocessing that turns it into one input column. A *tick* is a callback that may raise to cancel.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ...features.moves import PercentMove
from ...model.class_margins import ClassMargins
from ...model.decision import SAME
from ...model.engine import Boxes, UpperBound, guard_engine
from ...model.evaluator import Evaluator
from ...model.lineage import apply_route
from ...util.arrays import Array, groups
from ...util.bisection import Bracket, narrow

#: Between two chances to cancel, the hardest boxes may cost this many times a usual batch.
WORST_BATCHES = 100


class Region(NamedTuple):
    """A box around each of some rows."""

    rows: Array
    #: The lower and the upper ends, as (2, boxes, sides).
    ends: Array
    #: The values in the user's units that give those ends.
    user_ends: Array


class Space:
    """The evaluator's rows as its engine sees them. The engine must follow every move's feature."""

    def __init__(
        self, evaluator: Evaluator, moves: Sequence[PercentMove], raw: Array, prediction: Array
    ) -> None:
        """`raw` has the rows' own values, as (rows, moves) in the user's units."""
        attached, matrix = evaluator.attached, evaluator.matrix
        assert attached
        self._evaluator, self._raw, self._engine = evaluator, raw, attached.engine
        self.decision = attached.decision
        #: A mask of the sides whose features move to whole numbers only.
        self.whole = np.array([move.rounds_to_whole for move in moves])
        columns, self._routes = zip(*(attached.routes[move.feature] for move in moves), strict=True)
        self._columns = np.array(columns)
        #: The rows' own points, as (rows, sides).
        self.origin = matrix[:, self._columns]
        #: Each row's predicted class, as an index among the engine's classes.
        self.classes = attached.classes_of(prediction)
        with guard_engine():
            self.margins = ClassMargins.of(self.decision, len(self._engine.at(matrix[:1]).lower))
            #: Roughly how many numbers it takes to bound one box.
            self.box_work = matrix.shape[1] + self._engine.bound_work(len(columns))
        self.n_rivals = self.margins.offset.shape[1]
        self._prepare()

    def _prepare(self) -> None:
        """Let the engine do the long work ahead of its first bound, with chances to cancel.

        The tick stays outside `guard_engine`, which would take a cancel for the engine's failure.
        """
        pieces = self._engine.prepare_upper_bounds()
        while True:
            with guard_engine():
                if next(pieces, "done") == "done":
                    return
            self._evaluator.adapter.tick()

    def _batches(self, count: int) -> Iterator[slice]:
        """Yield slices of `count` boxes or points, as many as the engine should take at once."""
        cells = max(self.box_work, self._engine.worst_bound_work // WORST_BATCHES)
        return self._evaluator.batches(count, cells, cached=True)

    def _inputs(self, rows: Array, points: Array) -> Array:
        """Return the engine's whole input for these rows, with the points written into it."""
        matrix = self._evaluator.matrix[rows]
        matrix[:, self._columns] = points
        return matrix

    def preprocess(self, sides: Array, values: Array) -> Array:
        """Return the user's values as the model reads them. `sides` has the side of each."""
        self._evaluator.adapter.tick()
        result = values.copy()
        for side, indices in groups(sides):
            if self._routes[side]:
                result[indices] = apply_route(self._routes[side], values[indices])
        return result

    def points(self, rows: Array, values: Array) -> Array:
        """Return the points for (len(rows), sides) values in the user's units."""
        points, raw = self.origin[rows], self._raw[rows]
        sides, indices = np.nonzero(((values != raw) & np.isfinite(raw)).T)
        points[indices, sides] = self.preprocess(sides, values[indices, sides])
        return points

    def region(self, rows: Array, down: Array, up: Array) -> Region:
        """Return the boxes that reach from each row to its values `down` and `up`.

        Both are (len(rows), sides) in the user's units. Either may turn out to be the lower end.
        """
        corners = np.array((self.points(rows, down), self.points(rows, up), self.origin[rows]))
        user_ends = np.where(corners[0] <= corners[1], (down, up), (up, down))
        return Region(rows, np.array((corners.min(axis=0), corners.max(axis=0))), user_ends)

    def around(self, region: Region, boxes: Array, sides: Array, values: Array) -> Array:
        """Return the possible values next to each value: the last up to it, and the first above.

        `boxes`, `sides` and the preprocessed `values` are 1-D, and the result is (2, len(values)).
        On most sides, these are the value itself and the next float. A whole-number feature can
        take only its preprocessed whole numbers, which bisection finds, and the row's own value.
        `boxes` are positions in `region`.
        """
        nearest = np.array((values, np.nextafter(values, np.inf)))
        whole = np.flatnonzero(self.whole[sides])
        if not len(whole):
            return nearest
        boxes, sides, values = boxes[whole], sides[whole], values[whole]
        ends = region.user_ends[:, boxes, sides]
        ends = np.where(ends <= ends[::-1], np.floor(ends), np.ceil(ends))  # Round them outwards.
        start = Bracket(ends, np.array([self.preprocess(sides, end) for end in ends]))
        below, above = narrow(lambda i, x: self.preprocess(sides[i], x), start, values, True).values
        origin = self.origin[region.rows[boxes], sides]
        nearest[0, whole] = np.where(origin <= values, np.maximum(below, origin), below)
        nearest[1, whole] = np.where(origin > values, np.minimum(above, origin), above)
        return nearest

    def try_points(self, rows: Array, points: Array) -> tuple[Array, Array]:
        """Return the engine's SAME, CHANGED or UNSURE at each point, and (points, rivals) leads."""
        outcomes, leads = np.empty(len(rows), np.int8), np.empty((len(rows), self.n_rivals))
        for batch in self._batches(len(rows)):
            classes = self.classes[rows[batch]]
            bounds = self._evaluator.bounds_at(self._inputs(rows[batch], points[batch]))
            with guard_engine():
                outcomes[batch] = self.decision.compare(classes, bounds)
                leads[batch] = self.margins.leads(classes, (bounds.lower + bounds.upper) / 2)
        return outcomes, leads

    def upper_bounds(self, rows: Array, rivals: Array, low: Array, high: Array) -> UpperBound:
        """Return an upper bound on one rival's lead in each box from point `low` to `high`."""
        bounds, classes = [], self.classes[rows]
        for batch in self._batches(len(rows)):
            ends = self._inputs(rows[batch], low[batch]), self._inputs(rows[batch], high[batch])
            with guard_engine():
                weights = self.margins.weights(classes[batch], rivals[batch])
                bounds.append(self._engine.upper_bound(Boxes(*ends, self._columns, weights)))
        bound = UpperBound(*map(np.concatenate, zip(*bounds, strict=True)))
        return bound._replace(most=bound.most + self.margins.offset[classes, rivals])

    def keeps_class(self, rows: Array, low: Array, high: Array) -> Array:
        """Return a mask of the boxes in which bounds on all scores together rule out a flip."""
        keeps = np.empty(len(rows), bool)
        for batch in self._batches(len(rows)):
            ends = self._inputs(rows[batch], low[batch]), self._inputs(rows[batch], high[batch])
            with guard_engine():
                bounds = self._engine.box(*ends, self._columns)
                keeps[batch] = self.decision.compare(self.classes[rows[batch]], bounds) == SAME
        return keeps
