"""The engine for decision trees, forests and boosting: a model whose scores are sums of leaves.

The `from_*` modules convert each library's model into a list of `Tree`s and build a `TreeEngine`
from it. This file lays those out in flat arrays and accounts for rounding. The walks themselves
are in `compiled/trees.py` and `compiled/tree_boxes.py`.

An engine is a fast stand-in that bounds a model's scores. A box gives each column an interval, and
its *sides* are the columns in which it has width.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from ...core.model.decision import Bands, Bounds, Highest, sign_or_highest
from ...core.model.engine import Boxes, Engine, Sweep, UpperBound
from ...core.model.grid import Grid
from ...core.util.arrays import Array
from ..common.decomposed_model import DecomposedModel
from ..common.links import Link, Shares
from ..common.neutral_tree import Forest, Tree
from ..common.tabulated import StepTable, TabulatedSweep

#: Probabilities that are multiples of this add up without rounding.
_EXACT_UNIT = 1 / 64
#: No rounding can explain a lead of this much in probability.
_CLEAR_LEAD = 1e-6
_CHILDREN = ("left", "right", "missing")
#: A node, as the compiled loops read it. A leaf's column of -1 wraps round to their NOWHERE.
_NODE = np.dtype(
    [("threshold", "f8"), *((name, "u4") for name in ("column", *_CHILDREN))], align=True
)


class TreeEngine(Engine):
    """Bounds scores that are an offset plus the value of one leaf from each tree."""

    name = "trees"
    takes_missing = bounds_boxes = True

    def __init__(
        self,
        trees: Sequence[Tree],
        precision: type[np.floating] = np.float32,
        offset: Array | float = 0,
        sum_precision: type[np.floating] = np.float64,
    ) -> None:
        """Join the trees into one array of nodes, and bound the rounding in the model's sums.

        The model rounds its input to `precision`, and adds up its leaves in `sum_precision`.
        """
        sizes = [len(tree.column) for tree in trees]
        roots = np.cumsum([0, *sizes[:-1]], dtype=np.uint32)
        column, threshold, *children, value = map(np.concatenate, zip(*trees, strict=True))
        nodes = np.empty(len(column), _NODE)
        nodes["threshold"], nodes["column"] = threshold, np.maximum(column, -1)
        for name, child in zip(_CHILDREN, children, strict=True):
            nodes[name] = child + np.repeat(roots, sizes)
        value, self.n_scores = np.ascontiguousarray(value, float), value.shape[1]
        self.forest = Forest(roots, nodes, value, np.zeros(self.n_scores) + np.ravel(offset))
        self.precision = precision
        #: The model's own numbers for each node. Leaves with equal ones are the same to the model.
        self.leaf_outputs = value

        epsilon = float(np.finfo(sum_precision).eps)
        largest_leaves = np.maximum.reduceat(np.abs(value), roots)
        largest_sum = largest_leaves.sum(axis=0) + np.abs(offset) + 1
        n_terms = np.count_nonzero(largest_leaves, axis=0) + 16
        #: Rounding may move the model's own scores by this much.
        self.error = float((largest_sum * n_terms).max() * epsilon) + 1e-10
        #: This bounds the rounding in the function that the model applies to its scores.
        self.link_error = 16 * epsilon + 1e-9
        self.work, self.worst_bound_work = int(np.log2(sizes).sum()), len(nodes)

    def as_classifier(
        self, link: Link | None, margins: Callable[[Bounds], Bounds] | None = None
    ) -> DecomposedModel:
        """Return a model that decides by the sign of a single score, or by the highest of several.

        `link` turns the scores into probabilities, and `margins` into the `decision_function`.
        """
        link = link and replace(link, slack=self.link_error)
        return DecomposedModel(self, sign_or_highest(self.n_scores), link, margins)

    def _rounded(self, matrix: Array) -> Array:
        """Return the values as the model rounds them, but stored as contiguous doubles."""
        return np.ascontiguousarray(matrix.astype(self.precision, copy=False), float)

    def _last_going_left(self, thresholds: Array) -> Array:
        """Return, for each threshold, the highest double that the model rounds to it or below."""
        if self.precision is np.float64:
            return thresholds
        below, up = thresholds.astype(self.precision), self.precision(np.inf)
        below = np.where(below > thresholds, np.nextafter(below, -up), below)
        # Rounding changes direction halfway to the next number, and that point may go either way.
        middle = (below.astype(float) + np.nextafter(below, up)) / 2
        rounds_up = middle.astype(self.precision) > below
        return np.where(rounds_up, np.nextafter(middle, -np.inf), middle)

    def at(self, points: Array) -> Bounds:
        """Return (scores, points) bounds on the scores at the rows of a matrix."""
        from ..compiled.tree_boxes import add_leaves

        scores = np.tile(self.forest.offset, (len(points), 1))
        add_leaves(self.forest, self._rounded(points), scores)
        return Bounds.around(scores.T, self.error)

    def upper_bound(self, boxes: Boxes) -> UpperBound:
        """Bound each box's weighted sum of scores by the best leaf that it reaches in each tree.

        The result also suggests a corner at which the sum may be high, and a threshold at which
        to cut the box for a tighter bound.
        """
        from ..compiled.tree_boxes import LeafTally, tally_leaves

        low, high = self._rounded(boxes.low), self._rounded(boxes.high)
        weights = np.ascontiguousarray(boxes.weights, float)
        # The loop fills in a bound for each box, and five (boxes, sides) arrays to choose a cut by.
        tally = LeafTally(np.zeros(len(low)), *np.zeros((5, len(low), len(boxes.sides))))
        tally_leaves(self.forest, self.leaf_outputs, Boxes(low, high, boxes.sides, weights), tally)
        rounding = np.abs(weights).sum(axis=1) * self.error
        bound = tally.bound + weights @ self.forest.offset + rounding
        # A tree's gap is its best reachable leaf less its worst. Its rise is its best leaf above
        # the split that cuts the box, less its best below. Both are summed for each side.
        # A cut helps most where gaps are wide, and where the trees' rises differ in sign.
        side = (tally.gaps + (tally.absolute_rises - np.abs(tally.rises))).argmax(axis=1)
        chosen = np.arange(len(side)), side
        cut, gain = self._last_going_left(tally.threshold[chosen]), tally.gaps[chosen]
        # `side` indexes `boxes.sides`. A box is flat if no tree's output varies in it.
        return UpperBound(bound, boxes.corner(tally.rises), side, cut, gain, flat=gain == 0)

    def sweep(self, matrix: Array, columns: Array, grid: Grid) -> Sweep:
        """Return the rows' scores as each of `columns` alone takes the grid's values."""
        from ..compiled.trees import sweep_trees

        # This gives each of the matrix's columns its index in `columns`, or -1 if it does not move.
        feature_of = np.full(matrix.shape[1], -1, np.int64)
        feature_of[columns] = np.arange(len(columns))
        steps = grid.whole()
        table = StepTable.blank(steps.shape, self.n_scores, exact=True)
        # `by_path` is (columns × 2 directions, steps, rows). `is_single` means single precision.
        by_path, is_single = steps.reshape(-1, *steps.shape[2:]), self.precision is not np.float64
        # Numba would compile the loops again for another memory layout or type.
        by_column = np.require(matrix.T, float, ["C", "W"])
        sweep_trees(self.forest, by_column, feature_of, by_path, is_single, table)
        return TabulatedSweep(table, self.error)


def _near_ties_are_exact(trees: Sequence[Tree]) -> bool:
    """Return whether any two classes with almost equal mean probabilities are exactly tied.

    That holds for a forest whose leaves add up without rounding, and for a single tree in which
    each leaf has either a tie or a clear winner.
    """
    leaves = np.concatenate([tree.value[tree.column < 0] for tree in trees])
    if len(trees) > 1:
        return len(trees) <= _EXACT_UNIT / _CLEAR_LEAD and not (leaves % _EXACT_UNIT).any()
    gaps = leaves.max(axis=1, keepdims=True) - leaves
    return bool(((gaps == 0) | (gaps > _CLEAR_LEAD)).all())


def averaging_classifier(trees: Sequence[Tree], precision: type[np.floating]) -> DecomposedModel:
    """Return the model that averages the class probabilities in these trees' leaves."""
    n_classes = trees[0].value.shape[1]
    # This margin gives a tie to the first class. Without it, ties are left to the model.
    margin = _CLEAR_LEAD / (2 * n_classes) if _near_ties_are_exact(trees) else 0
    if n_classes != 2:
        decomposed = TreeEngine(trees, precision).as_classifier(Shares(1 / len(trees)))
        return replace(decomposed, decision=Highest(tie_break=margin))
    # Two classes need only one score: the second's probability, less a half.
    centred = [tree._replace(value=(tree.value[:, 1:] - 0.5) / len(trees)) for tree in trees]
    engine = TreeEngine(centred, precision)
    # Centring loses the last bits, by which the model may break a tie.
    engine.leaf_outputs = np.concatenate([tree.value for tree in trees])
    return replace(engine.as_classifier(Shares(offset=0.5)), decision=Bands.at([margin]))
