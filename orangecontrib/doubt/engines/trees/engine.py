"""The engine for trees, forests and boosting."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from ...core.model.decision import Bands, Bounds, Highest, sign_or_highest
from ...core.model.engine import Boxes, Engine, Sweep, UpperBound
from ...core.model.grid import Grid
from ...core.util.arrays import Array
from ..common.decomposed_model import DecomposedModel
from ..common.links import Link, Shares
from ..common.neutral_tree import Forest, Tree
from ..common.tabulated import StepTable, TabulatedSweep

#: Shares in steps of one over this add up without rounding.
_COARSEST = 64
#: A lead that no rounding can explain.
_CLEAR = 1e-6
_CHILDREN = ("left", "right", "missing")
_NODE = np.dtype(
    [("threshold", "f8"), *((name, "u4") for name in ("column", *_CHILDREN))], align=True
)


class TreeEngine(Engine):
    """Walks each tree once per row, and branches only where a threshold cuts a path."""

    name = "trees"
    takes_missing = bounds_boxes = True
    #: Each tree's (nodes, ...) own numbers, if its values were rounded from them.
    sources: Sequence[Array] = ()

    def __init__(
        self,
        trees: Sequence[Tree],
        offset: Array,
        precision: type[np.floating] = np.float32,
        sums: type[np.floating] = np.float64,
    ) -> None:
        """`precision` is what the model rounds its input to; `sums`, what it adds in."""
        sizes = [len(tree.column) for tree in trees]
        roots = np.cumsum([0, *sizes[:-1]], dtype=np.uint32)
        column, threshold, *children, value = map(np.concatenate, zip(*trees, strict=True))
        nodes = np.empty(len(column), _NODE)
        nodes["threshold"], nodes["column"] = threshold, np.maximum(column, -1)
        for name, child in zip(_CHILDREN, children, strict=True):
            nodes[name] = child + np.repeat(roots, sizes)
        value, offset = np.ascontiguousarray(value, float), np.array(offset, float).ravel()
        self.forest, self.precision = Forest(roots, nodes, value, offset), precision

        largest = np.maximum.reduceat(np.abs(value), roots)
        total = largest.sum(axis=0) + np.abs(offset) + 1
        terms = np.count_nonzero(largest, axis=0) + 16
        self.error = float((total * terms).max() * np.finfo(sums).eps) + 1e-10
        self.slack = 16 * float(np.finfo(sums).eps) + 1e-9
        self.work, self.worst_bound_work = int(np.log2(sizes).sum()), len(nodes)

    def decomposed(
        self, link: Link | None, margins: Callable[[Bounds], Bounds] | None = None
    ) -> DecomposedModel:
        """For a classifier: the sign of one score decides, or the highest of several."""
        link = link and replace(link, slack=self.slack)
        return DecomposedModel(self, sign_or_highest(len(self.forest.offset)), link, margins)

    @cached_property
    def _outputs(self) -> Array:
        """In a tie, their last bits choose the class."""
        outputs = np.concatenate(self.sources) if self.sources else self.forest.value
        return np.ascontiguousarray(outputs, float)

    def _rounded(self, matrix: Array) -> Array:
        return np.ascontiguousarray(matrix.astype(self.precision, copy=False), float)

    def _last_going_left(self, thresholds: Array) -> Array:
        """The highest values that the model rounds to no more than these."""
        if self.precision is np.float64:
            return thresholds
        below, up = thresholds.astype(self.precision), self.precision(np.inf)
        below = np.where(below > thresholds, np.nextafter(below, -up), below)
        middle = (below.astype(float) + np.nextafter(below, up)) / 2
        return np.where(
            middle.astype(self.precision) > below, np.nextafter(middle, -np.inf), middle
        )

    def at(self, points: Array) -> Bounds:
        from ..compiled.tree_boxes import add_leaves

        scores = np.tile(self.forest.offset, (len(points), 1))
        add_leaves(self.forest, self._rounded(points), scores)
        return Bounds.around(scores.T, self.error)

    def upper_bound(self, boxes: Boxes) -> UpperBound:
        from ..compiled.tree_boxes import LeafGaps, tally_leaves

        tally = LeafGaps.blank(len(boxes.low), len(boxes.sides))
        low, high = self._rounded(boxes.low), self._rounded(boxes.high)
        weights = np.ascontiguousarray(boxes.weights, float)
        tally_leaves(self.forest, self._outputs, Boxes(low, high, boxes.sides, weights), tally)
        most = tally.most + weights @ self.forest.offset + np.abs(weights).sum(axis=1) * self.error
        # A cut helps most where the trees want opposite sides of it.
        side = (tally.gaps + (tally.tugs - np.abs(tally.pulls))).argmax(axis=1)
        chosen = np.arange(len(side)), side
        cut, gain = self._last_going_left(tally.threshold[chosen]), tally.gaps[chosen]
        return UpperBound(most, boxes.corner(tally.pulls), side, cut, gain, flat=gain == 0)

    def sweep(self, matrix: Array, columns: Array, grid: Grid) -> Sweep:
        from ..compiled.trees import sweep_trees

        feature_of = np.full(matrix.shape[1], -1, np.int64)
        feature_of[columns] = np.arange(len(columns))
        steps = grid.whole()
        table = StepTable.blank(steps.shape, len(self.forest.offset), exact=True)
        by_path, single = steps.reshape(-1, *steps.shape[2:]), self.precision is not np.float64
        # One layout and one type, so that the loops are compiled only once.
        by_column = np.require(matrix.T, float, ["C", "W"])
        sweep_trees(self.forest, by_column, feature_of, by_path, single, table)
        return TabulatedSweep(table, self.error)


def _draws_exactly(trees: Sequence[Tree]) -> bool:
    """Whether classes that are all but level are sure to be level in the model's own sums too."""
    leaves = np.concatenate([tree.value[tree.column < 0] for tree in trees])
    if len(trees) > 1:
        return len(trees) <= 1 / (_COARSEST * _CLEAR) and not (leaves % (1 / _COARSEST)).any()
    gaps = leaves.max(axis=1, keepdims=True) - leaves
    return bool(((gaps == 0) | (gaps > _CLEAR)).all())


def averaging(trees: Sequence[Tree], precision: type[np.floating] = np.float32) -> DecomposedModel:
    """For trees whose leaves hold class probabilities."""
    n_classes = trees[0].value.shape[1]
    # A draw goes to the first class.
    draw = _CLEAR / (2 * n_classes) if _draws_exactly(trees) else 0
    if n_classes != 2:
        decomposed = TreeEngine(trees, np.zeros(n_classes), precision).decomposed(
            Shares(1 / len(trees))
        )
        return replace(decomposed, decision=Highest(handicap=draw))
    halves = [tree._replace(value=(tree.value[:, 1:] - 0.5) / len(trees)) for tree in trees]
    engine = TreeEngine(halves, np.zeros(1), precision)
    engine.sources = [tree.value for tree in trees]
    return replace(engine.decomposed(Shares(offset=0.5)), decision=Bands.at([draw]))
