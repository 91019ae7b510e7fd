"""Questions about moving several features at once, by a signed percent each."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np

from ...features.moves import PercentMove, differs
from ...model.decision import UNSURE
from ...model.evaluator import Evaluator
from ...model.perturbations import Change, Perturbations
from ...util.arrays import Array, groups
from ...util.bisection import Bracket, narrow
from .branch_and_bound import BoxOutcomes, search_boxes
from .space import Space

#: To find a point's percents, each range is cut into twice this many pieces.
PIECES = 2.0**40

#: Given some moves' positions, and the features to put back in each: flips and leads.
PutBack = Callable[[Array, Array], tuple[Array, Array]]


class Box:
    """All joint moves of one block of rows. Percents are (n, features), and 0 leaves a value."""

    def __init__(
        self, evaluator: Evaluator, moves: Sequence[PercentMove], prediction: Array
    ) -> None:
        self._evaluator, self._moves, self._prediction = evaluator, moves, prediction
        self._adapter = adapter = evaluator.adapter
        features = [move.feature for move in moves]
        self._raw = adapter.values_of(features).T
        self.n_rows, self.n_features = self._raw.shape
        #: Whether the model gives more than labels to steer by.
        self.has_scores = adapter.classes is not None
        #: None unless an engine bounds boxes and follows every move. Nothing can then be proven.
        self.space = None
        routes = evaluator.attached.routes if evaluator.attached else {}
        if evaluator.bounds_boxes and all(name in routes for name in features):
            whole = np.array([move.nudge.whole for move in moves])
            self.space = Space(evaluator, features, whole, prediction)

    def batches(self, count: int, each: int = 1) -> Iterator[slice]:
        """Cuts `count` things, of `each` moves, into as many as fit in memory."""
        # A move is held twice: as its percents, and as its values.
        return self._evaluator.batches(count, 2 * self.n_features * each)

    def _moved(self, rows: Array, features: Array, percents: Array) -> Array:
        """One value for each row, feature and percent."""
        values = self._raw[rows, features]
        for feature, own in groups(features):
            values[own] = self._moves[feature].by_percent(values[own], percents[own])
        return values

    def values(self, rows: Array, percents: Array) -> Array:
        values = self._raw[rows]
        features, at = np.nonzero(((percents != 0) & np.isfinite(values)).T)
        values[at, features] = self._moved(rows[at], features, percents[at, features])
        return values

    def _perturbations(self, rows: Array, percents: Array) -> Perturbations:
        values = self.values(rows, percents)
        moved = differs(self._raw[rows], values)
        changes = {
            self._moves[index].feature: Change.where(moved[:, index], values[:, index])
            for index in np.flatnonzero(moved.any(axis=0)).tolist()
        }
        return Perturbations(rows, changes)

    def _settled(self, outcomes: Array, rows: Array, percents: Array) -> Array:
        return self._evaluator.settle(
            outcomes, lambda at: self._perturbations(rows[at], percents[at]), self._prediction[rows]
        )

    def model_flips(self, rows: Array, percents: Array) -> Array:
        return self._settled(np.full(len(rows), UNSURE), rows, percents)

    def leads_by_class(self, rows: Array, percents: Array) -> Array:
        """(n, classes) how far each is ahead of the row's own: a guide, never a verdict."""
        if not self.has_scores:
            return self.model_flips(rows, percents)[:, None] - 0.5
        decision_scores = self._adapter.decision_scores(self._perturbations(rows, percents))
        own = self._prediction[rows, None] == self._adapter.classes
        return np.where(
            own, -np.inf, decision_scores - np.where(own, decision_scores, 0).sum(axis=1)[:, None]
        )

    def model_leads(self, rows: Array, percents: Array) -> Array:
        return self.leads_by_class(rows, percents).max(axis=1)

    def flips(self, rows: Array, percents: Array) -> Array:
        """By the engine where it is sure, and by the model elsewhere."""
        if self.space is None:
            return self.model_flips(rows, percents)
        points = self.space.points(rows, self.values(rows, percents))
        return self._settled(self.space.try_points(rows, points).outcome, rows, percents)

    def confirm(self, rows: Array, percents: Array) -> Array:
        """Return whether the model itself flips, which it must wherever the engine is sure."""
        flips = self.model_flips(rows, percents)
        self._evaluator.require(self._perturbations(rows, percents), flips)
        return flips

    def putting_back(self, rows: Array, percents: Array) -> PutBack:
        """Tries these moves with some features left out, without working out the rest again."""
        space = self.space
        if space is None:

            def by_model(at: Array, back: Array) -> tuple[Array, Array]:
                trial = rows[at], percents[at] * ~back
                flips = self.model_flips(*trial)
                return flips, self.model_leads(*trial) if self.has_scores else flips - 0.5

            return by_model
        points, origin = space.points(rows, self.values(rows, percents)), space.origin[rows]

        def by_engine(at: Array, back: Array) -> tuple[Array, Array]:
            trial = points[at]
            trial[back] = origin[at][back]
            outcome, leads = space.try_points(rows[at], trial)
            return self._settled(outcome, rows[at], percents[at] * ~back), leads.max(axis=1)

        return by_engine

    def _ends(self, rows: Array, sizes: Array) -> tuple[Array, Array]:
        up = np.repeat(sizes[:, None], self.n_features, axis=1)
        return self.values(rows, -up), self.values(rows, up)

    def search(self, rows: Array, sizes: Array, budget: int) -> BoxOutcomes:
        """Search each row's box, in which every feature moves by up to its size in percent."""
        space = self.space
        assert space is not None

        def ask(boxes: Array, points: Array) -> tuple[Array, Array]:
            own = rows[boxes]
            percents = self.percents_of(own, sizes[boxes], points)
            return self.model_flips(own, percents), space.points(own, self.values(own, percents))

        region = space.region(rows, *self._ends(rows, sizes))
        return search_boxes(space, region, budget, ask)

    def percents_of(self, rows: Array, sizes: Array, points: Array) -> Array:
        """The moves, up to these sizes, that come nearest to some points of the space."""
        space = self.space
        assert space is not None
        down, up = (space.points(rows, end) for end in self._ends(rows, sizes))
        moved = differs(space.origin[rows], points)
        percents = np.select([~moved, points == up, points == down], [0, 1, -1], np.nan)
        at, sides = np.nonzero(np.isnan(percents))

        def column_at(which: Array, pieces: Array) -> Array:
            own, features = at[which], sides[which]
            values = self._moved(rows[own], features, sizes[own] * (pieces / PIECES))
            return space.travel(features, values)

        ends, targets = np.array((down[at, sides], up[at, sides])), points[at, sides]
        pieces = np.where(ends[0] <= ends[1], PIECES, -PIECES) * np.array([[-1], [1]])
        found = narrow(column_at, Bracket(pieces, np.sort(ends, axis=0)), targets, exact=False)
        nearer = np.abs(found.values - targets).argmin(axis=0)
        percents[at, sides] = found.arguments[nearer, np.arange(len(at))] / PIECES
        return percents * sizes[:, None]
