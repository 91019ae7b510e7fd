"""Trees, forests and boosting, in one neutral form."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from ...core.aliases import Array
from ...core.search.engine import Grid, Sweep
from ..common import ScoreEngine, compiled_sweep

_CHILDREN = ("left", "right", "missing")
_NODE = np.dtype(
    [("threshold", "f8"), *((name, "u4") for name in ("column", *_CHILDREN))], align=True
)


class Tree(NamedTuple):
    """Node 0 is the root. A value at or below the threshold goes left."""

    #: Negative in a leaf.
    column: Array
    threshold: Array
    left: Array
    right: Array
    #: The child that a missing value goes to.
    missing: Array
    #: (nodes, scores) what a leaf adds to the scores
    value: Array


class TreeEngine(ScoreEngine):
    """Walks each tree once per row, and branches only where a threshold cuts a run."""

    name = "trees"
    takes_missing = True

    def __init__(
        self,
        trees: Sequence[Tree],
        offset: Array,
        link: Callable[[float], float] | None,
        precision: type[np.floating] = np.float32,
        sums: type[np.floating] = np.float64,
    ) -> None:
        """`precision` is what the model rounds its input to; `sums`, what it adds in."""
        sizes = [len(tree.column) for tree in trees]
        self.roots = np.cumsum([0, *sizes[:-1]], dtype=np.uint32)
        column, threshold, *children, value = map(np.concatenate, zip(*trees, strict=True))
        self.nodes = np.empty(len(column), _NODE)
        self.nodes["threshold"], self.nodes["column"] = threshold, np.maximum(column, -1)
        shift = np.repeat(self.roots, sizes)
        for name, child in zip(_CHILDREN, children, strict=True):
            self.nodes[name] = child + shift
        self.value = np.ascontiguousarray(value, dtype=float)
        self.offset = np.array(offset, dtype=float).ravel()
        self.link, self.precision = link, precision

        largest = np.maximum.reduceat(np.abs(self.value), self.roots)
        total = largest.sum(axis=0) + np.abs(self.offset) + 1
        terms = np.count_nonzero(largest, axis=0) + 16
        self.error = float((total * terms).max() * np.finfo(sums).eps) + 1e-10
        self.slack = 16 * float(np.finfo(sums).eps) + 1e-9
        self.work = int(np.log2(sizes).sum())

    def score_at(self, probability: float) -> float | None:
        return self.link(probability) if self.link and len(self.offset) == 1 else None

    def box_classes(self, low: Array, high: Array) -> Array:
        from ..compiled.trees import bound_trees

        low, high = (np.ascontiguousarray(end.astype(self.precision), float) for end in (low, high))
        bounds = np.zeros((2, len(self.offset), len(low)))
        bound_trees(self.roots, self.nodes, self.value, low, high, bounds)
        lower, upper = bounds + self.offset[:, None]
        return self.decide(lower - self.error, upper + self.error)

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
        forest = (self.roots, self.nodes, self.value, self.offset, *self.band, self.error)
        by_run = steps.reshape(-1, *steps.shape[2:])
        return compiled_sweep(sweep_trees, steps.shape, *forest, spans, feature_of, by_run)


def averaging(trees: Sequence[Tree], precision: type[np.floating] = np.float32) -> TreeEngine:
    """The engine for trees whose leaves hold class probabilities."""
    n_classes = trees[0].value.shape[1]
    if n_classes != 2:
        return TreeEngine(trees, np.zeros(n_classes), None, precision)
    halves = [tree._replace(value=(tree.value[:, 1:] - 0.5) / len(trees)) for tree in trees]
    return TreeEngine(halves, np.zeros(1), _above_half, precision)


def _above_half(probability: float) -> float:
    return probability - 0.5
