"""Evaluates joint moves of a block of rows, in which each feature moves by a signed percent.

The joint search, and the chance of a change, ask here. `rows` are positions in the block and may
repeat. `percents` is (len(rows), features), where 0 leaves a value as it is. *Values* are in the
user's units, and *points* are the same after preprocessing, in the model's input columns.
A *lead* is by how much another class's score exceeds that of the row's predicted class.

A *flip* is a change of the predicted class. An *engine* is a fast stand-in that bounds the model's
scores. A row's *box* holds all its joint moves up to some size.
"""

from collections.abc import Callable, Iterator, Sequence

import numpy as np

from ...features.moves import PercentMove, differs
from ...model.decision import UNSURE
from ...model.evaluator import Evaluator
from ...model.perturbations import Change, Perturbations
from ...util.arrays import Array, groups
from ...util.bisection import Bracket, narrow
from .branch_and_bound import BoxOutcomes, BranchAndBound
from .space import Space

#: To find a point's percents, each direction of a feature's range is cut into this many pieces.
PIECES = 2.0**40

#: Takes the positions of some joint moves, and a (positions, features) mask of the features to put
#: back to the row's own value. Returns a mask of the moves that still flip, and their best leads.
PutBack = Callable[[Array, Array], tuple[Array, Array]]


class Box:
    """The joint moves of the evaluator's rows, whose labels are `prediction`."""

    def __init__(
        self, evaluator: Evaluator, moves: Sequence[PercentMove], prediction: Array
    ) -> None:
        self._evaluator, self._moves, self._prediction = evaluator, moves, prediction
        self._adapter = adapter = evaluator.adapter
        #: The rows' own values, as (rows, features).
        self._raw = adapter.values_of([move.feature for move in moves]).T
        self.n_rows, self.n_features = self._raw.shape
        #: Whether the model gives scores to steer by, and not only labels.
        self.has_scores = adapter.classes is not None
        #: The engine's view of the moves, on which proofs rest. It is None unless an engine can
        #: bound boxes and follows every feature.
        self.space = None
        routes = evaluator.attached.routes if evaluator.attached else {}
        if evaluator.bounds_boxes and all(move.feature in routes for move in moves):
            self.space = Space(evaluator, moves, self._raw, prediction)

    def batches(self, count: int, moves_each: int = 1) -> Iterator[slice]:
        """Yield slices of `count` items that fit in memory, each item having so many moves."""
        # A joint move is held twice: as its percents, and as its values.
        return self._evaluator.batches(count, 2 * self.n_features * moves_each)

    def _moved(self, rows: Array, features: Array, percents: Array) -> Array:
        """Return one moved value for each triple of row, feature index and percent. All are 1-D."""
        values = self._raw[rows, features]
        for feature, indices in groups(features):
            values[indices] = self._moves[feature].by_percent(values[indices], percents[indices])
        return values

    def _values(self, rows: Array, percents: Array) -> Array:
        """Return the moved values, as (len(rows), features). Missing and infinite ones stay."""
        values = self._raw[rows]
        features, moves = np.nonzero(((percents != 0) & np.isfinite(values)).T)
        values[moves, features] = self._moved(rows[moves], features, percents[moves, features])
        return values

    def _points(self, rows: Array, percents: Array) -> Array:
        """Return the moved values after preprocessing, as (len(rows), features)."""
        assert self.space
        return self.space.points(rows, self._values(rows, percents))

    def _perturbations(self, rows: Array, percents: Array) -> Perturbations:
        """Return the moves in the form in which the model is asked about them."""
        values = self._values(rows, percents)
        moved = differs(self._raw[rows], values)
        changes = {
            self._moves[index].feature: Change.where(moved[:, index], values[:, index])
            for index in np.flatnonzero(moved.any(axis=0)).tolist()
        }
        return Perturbations(rows, changes)

    def _settled(self, outcomes: Array, rows: Array, percents: Array) -> Array:
        """Return a mask of the moves that flip, asking the model where `outcomes` is UNSURE."""
        return self._evaluator.settle(
            outcomes, lambda i: self._perturbations(rows[i], percents[i]), self._prediction[rows]
        )

    def model_flips(self, rows: Array, percents: Array) -> Array:
        """Return a mask of the moves that change the class, by asking the model itself."""
        return self._settled(np.full(len(rows), UNSURE), rows, percents)

    def model_leads(self, rows: Array, percents: Array) -> Array:
        """Return the best other class's lead after each move. It steers, but is never a verdict.

        A model without scores gets 0.5 for a flip and -0.5 otherwise.
        """
        if not self.has_scores:
            return self.model_flips(rows, percents) - 0.5
        scores = self._adapter.decision_scores(self._perturbations(rows, percents))
        is_predicted = self._prediction[rows, None] == self._adapter.classes
        predicted_score = np.where(is_predicted, scores, 0).sum(axis=1)
        return np.where(is_predicted, -np.inf, scores).max(axis=1) - predicted_score

    def flips(self, rows: Array, percents: Array) -> Array:
        """Return a mask of the moves that flip: by the engine if it is sure, else by the model."""
        if self.space is None:
            return self.model_flips(rows, percents)
        outcomes, _ = self.space.try_points(rows, self._points(rows, percents))
        return self._settled(outcomes, rows, percents)

    def confirm(self, rows: Array, percents: Array) -> Array:
        """Return a mask of the supposed flips that the model itself confirms.

        An EngineFailure is raised if the model denies a flip of which the engine was sure.
        """
        flips = self.model_flips(rows, percents)
        self._evaluator.require(self._perturbations(rows, percents), flips)
        return flips

    def putting_back(self, rows: Array, percents: Array) -> PutBack:
        """Return a function that tries these moves with some features put back: see `PutBack`.

        With an engine, the moves are preprocessed only once, however often they are tried.
        """

        def by_model(moves: Array, back: Array) -> tuple[Array, Array]:
            trial = rows[moves], percents[moves] * ~back
            flips = self.model_flips(*trial)
            return flips, self.model_leads(*trial) if self.has_scores else flips - 0.5

        space = self.space
        if space is None:
            return by_model
        points = self._points(rows, percents)

        def by_engine(moves: Array, back: Array) -> tuple[Array, Array]:
            trial = np.where(back, space.origin[rows[moves]], points[moves])
            outcomes, leads = space.try_points(rows[moves], trial)
            return self._settled(outcomes, rows[moves], percents[moves] * ~back), leads.max(axis=1)

        return by_engine

    def _ends(self, rows: Array, sizes: Array) -> tuple[Array, Array]:
        """Return the values with all features moved down, and up, by each row's size in percent."""
        percents = np.repeat(sizes[:, None], self.n_features, axis=1)
        return self._values(rows, -percents), self._values(rows, percents)

    def search(self, rows: Array, sizes: Array, budget: int) -> BoxOutcomes:
        """Find a flip, or prove that there is none, with all features moving by up to `sizes`.

        `sizes` has a percent for each row. `budget` is about how many parts of one box may be
        bounded. It needs a `space`.
        """
        assert self.space

        def ask_model(boxes: Array, points: Array) -> tuple[Array, Array]:
            percents = self.percents_of(rows[boxes], sizes[boxes], points)
            return self.model_flips(rows[boxes], percents), self._points(rows[boxes], percents)

        region = self.space.region(rows, *self._ends(rows, sizes))
        return BranchAndBound(self.space, region, budget, ask_model).run()

    def percents_of(self, rows: Array, sizes: Array, points: Array) -> Array:
        """Return the percents, up to each row's size, whose moves come nearest to these points.

        Preprocessing is monotone but has no known inverse, so the percents are found by bisection.
        """
        space = self.space
        assert space
        down, up = (space.points(rows, end) for end in self._ends(rows, sizes))
        moved = differs(space.origin[rows], points)
        # These are shares of the size, and NaN for the values strictly inside the box.
        shares = np.select([~moved, points == up, points == down], [0, 1, -1], np.nan)
        moves, features = inside = np.nonzero(np.isnan(shares))

        def column_at(indices: Array, pieces: Array) -> Array:
            """Return some of the inner values, moved by so many signed pieces and preprocessed."""
            move, feature = moves[indices], features[indices]
            values = self._moved(rows[move], feature, sizes[move] * (pieces / PIECES))
            return space.preprocess(feature, values)

        # Each bracket starts as the whole range, with the lower preprocessed value first.
        ends, targets = np.array((down[inside], up[inside])), points[inside]
        pieces = np.where(ends[0] <= ends[1], PIECES, -PIECES) * np.array([[-1], [1]])
        bracket = narrow(column_at, Bracket(pieces, np.sort(ends, axis=0)), targets, exact=False)
        nearer = np.abs(bracket.values - targets).argmin(axis=0)
        shares[inside] = np.choose(nearer, bracket.arguments) / PIECES
        return shares * sizes[:, None]
