"""The engine for trees, forests and boosting."""

from collections.abc import Sequence

import numpy as np

from ...core.aliases import Array
from ...core.decision import Bounds, sign_or_highest
from ...core.search.engine import Engine, Sweep
from ...core.search.grid import Grid
from ..scorer import ScoreAt, Scorer
from ..tabulated import StepTable, TabulatedSweep
from .neutral import Forest, Tree

_CHILDREN = ("left", "right", "missing")
_NODE = np.dtype(
    [("threshold", "f8"), *((name, "u4") for name in ("column", *_CHILDREN))], align=True
)


class TreeEngine(Engine):
    """Walks each tree once per row, and branches only where a threshold cuts a path."""

    name = "trees"
    takes_missing = True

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
        self.work = int(np.log2(sizes).sum())

    def scorer(self, score_at: ScoreAt | None) -> Scorer:
        """For a classifier: the sign of one score decides, or the highest of several."""
        return Scorer(self, sign_or_highest(len(self.forest.offset)), score_at, self.slack)

    def box(self, low: Array, high: Array) -> Bounds:
        from ..compiled.trees import bound_trees

        low, high = (np.ascontiguousarray(end.astype(self.precision), float) for end in (low, high))
        bounds = np.zeros((2, len(self.forest.offset), len(low)))
        bound_trees(self.forest, low, high, bounds)
        lower, upper = bounds + self.forest.offset[:, None]
        return Bounds(lower - self.error, upper + self.error)

    def sweep(self, matrix: Array, columns: Array, grid: Grid) -> Sweep:
        from ..compiled.trees import sweep_trees

        feature_of = np.full(matrix.shape[1], -1, np.int64)
        feature_of[columns] = np.arange(len(columns))
        steps = grid.whole()
        if self.precision is not np.float64:
            matrix, steps[:] = matrix.astype(self.precision), steps.astype(self.precision)
        spans = np.empty((*matrix.shape, 3))
        spans[..., 0] = spans[..., 1] = spans[..., 2] = matrix
        down, up = steps[:, 0, -1].T, steps[:, 1, -1].T
        spans[:, columns, 1], spans[:, columns, 2] = np.minimum(down, up), np.maximum(down, up)
        table = StepTable.blank(steps.shape, len(self.forest.offset), exact=True)
        sweep_trees(self.forest, spans, feature_of, steps.reshape(-1, *steps.shape[2:]), table)
        return TabulatedSweep(table, self.error)


def averaging(trees: Sequence[Tree], precision: type[np.floating] = np.float32) -> Scorer:
    """For trees whose leaves hold class probabilities."""
    n_classes = trees[0].value.shape[1]
    if n_classes != 2:
        return TreeEngine(trees, np.zeros(n_classes), precision).scorer(None)
    halves = [tree._replace(value=(tree.value[:, 1:] - 0.5) / len(trees)) for tree in trees]
    return TreeEngine(halves, np.zeros(1), precision).scorer(_above_half)


def _above_half(probability: float) -> float:
    return probability - 0.5
