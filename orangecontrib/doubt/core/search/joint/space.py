"""The model's columns that some features reach, and what an engine says about them."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ...model.class_margins import ClassMargins
from ...model.decision import SAME
from ...model.engine import Boxes, UpperBound, engine_at_work
from ...model.evaluator import Evaluator
from ...model.lineage import travel
from ...util.arrays import Array, Name, groups
from ...util.bisection import Bracket, narrow

#: Boxes that an engine finds hard may cost this many times a usual batch, between two chances
#: to cancel.
WORST_BATCHES = 100


class Region(NamedTuple):
    """A box for each of some rows."""

    rows: Array
    #: (2, rows, sides) the lower and the upper ends, and the user's values that give them
    ends: Array
    user_ends: Array


class BoxPoints(NamedTuple):
    #: (points) SAME, CHANGED or UNSURE
    outcome: Array
    #: (points, rivals) how far each is ahead of the row's own class
    leads: Array


class Space:
    """Has a side for each feature. Points are (n, sides), in the units of the model's columns."""

    def __init__(
        self, evaluator: Evaluator, features: Sequence[Name], whole: Array, prediction: Array
    ) -> None:
        """`whole` marks the features that move to whole numbers only."""
        adapter, attached, matrix = evaluator.adapter, evaluator.attached, evaluator.matrix
        assert attached
        self._evaluator, self._matrix, self._tick, self.whole = (
            evaluator,
            matrix,
            adapter.tick,
            whole,
        )
        self.engine, self.decision = attached.engine, attached.decision
        columns, self._routes = zip(*(attached.routes[name] for name in features), strict=True)
        self._columns = np.array(columns)
        self._raw = adapter.values_of(features).T
        self.origin = matrix[:, self._columns]
        self.own = attached.classes_of(prediction)
        with engine_at_work():
            self.rivals = ClassMargins.of(self.decision, len(self.engine.at(matrix[:1]).lower))
            #: Roughly how many numbers one box costs.
            self.box_work = matrix.shape[1] + self.engine.bound_work(len(columns))
        self._prepare()

    def _prepare(self) -> None:
        pieces, end = self.engine.prepare_upper_bounds(), object()
        while True:
            with engine_at_work():
                if next(pieces, end) is end:
                    return
            self._tick()

    def _parts(self, count: int) -> Iterator[slice]:
        cells = max(self.box_work, self.engine.worst_bound_work // WORST_BATCHES)
        return self._evaluator.batches(count, cells, cached=True)

    def _full(self, rows: Array, points: Array) -> Array:
        matrix = self._matrix[rows]
        matrix[:, self._columns] = points
        return matrix

    def travel(self, sides: Array, values: Array) -> Array:
        """Each of the user's values as that of its side's column."""
        self._tick()
        result = values.copy()
        for side, own in groups(sides):
            if self._routes[side]:
                result[own] = travel(self._routes[side], values[own])
        return result

    def points(self, rows: Array, values: Array) -> Array:
        """From (n, sides) values in the user's units."""
        points = self.origin[rows]
        sides, at = np.nonzero(((values != self._raw[rows]) & np.isfinite(self._raw[rows])).T)
        points[at, sides] = self.travel(sides, values[at, sides])
        return points

    def region(self, rows: Array, one_end: Array, other_end: Array) -> Region:
        """The boxes between two sets of the user's values, which lie either side of the rows."""
        one, other, origin = (
            self.points(rows, one_end),
            self.points(rows, other_end),
            self.origin[rows],
        )
        low = np.minimum(np.minimum(one, other), origin)
        high = np.maximum(np.maximum(one, other), origin)
        user_ends = np.where(one <= other, (one_end, other_end), (other_end, one_end))
        return Region(rows, np.array((low, high)), user_ends)

    def around(self, region: Region, boxes: Array, sides: Array, values: Array) -> Array:
        """(2, n) the last value up to each that its side can take, and the first above it."""
        nearest = np.array((values, np.nextafter(values, np.inf)))
        if len(at := np.flatnonzero(self.whole[sides])):
            boxes, sides, values = boxes[at], sides[at], values[at]
            ends = region.user_ends[:, boxes, sides]
            ends = np.where(ends <= ends[::-1], np.floor(ends), np.ceil(ends))
            start = Bracket(ends, self.travel(np.tile(sides, 2), ends.ravel()).reshape(2, -1))
            below, above = narrow(lambda i, x: self.travel(sides[i], x), start, values, True).values
            # A row's own value need not be whole.
            own = self.origin[region.rows[boxes], sides]
            nearest[0, at] = np.where(own <= values, np.maximum(below, own), below)
            nearest[1, at] = np.where(own > values, np.minimum(above, own), above)
        return nearest

    def try_points(self, rows: Array, points: Array) -> BoxPoints:
        outcome = np.empty(len(rows), np.int8)
        leads = np.empty((len(rows), self.rivals.offset.shape[1]))
        for part in self._parts(len(rows)):
            own = self.own[rows[part]]
            bounds = self._evaluator.bounds_at(self._full(rows[part], points[part]))
            with engine_at_work():
                outcome[part] = self.decision.compare(own, bounds)
                leads[part] = self.rivals.leads(own, (bounds.lower + bounds.upper) / 2)
        return BoxPoints(outcome, leads)

    def upper_bounds(self, rows: Array, rivals: Array, low: Array, high: Array) -> UpperBound:
        """Of a rival's lead in each box."""
        upper_bounds = []
        for part in self._parts(len(rows)):
            own, rival = self.own[rows[part]], rivals[part]
            ends = self._full(rows[part], low[part]), self._full(rows[part], high[part])
            with engine_at_work():
                upper_bound = self.engine.upper_bound(
                    Boxes(*ends, self._columns, self.rivals.weights(own, rival))
                )
                upper_bounds.append(
                    upper_bound._replace(most=upper_bound.most + self.rivals.offset[own, rival])
                )
        return UpperBound(*map(np.concatenate, zip(*upper_bounds, strict=True)))

    def keeps_class(self, rows: Array, low: Array, high: Array) -> Array:
        """Whether the bounds on all scores together leave each box to its row's own class."""
        keeps = np.empty(len(rows), bool)
        for part in self._parts(len(rows)):
            ends = self._full(rows[part], low[part]), self._full(rows[part], high[part])
            with engine_at_work():
                bounds = self.engine.box(*ends, self._columns)
                keeps[part] = self.decision.compare(self.own[rows[part]], bounds) == SAME
        return keeps
