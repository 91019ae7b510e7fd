"""Tree walks for points and for boxes."""

from typing import NamedTuple

import numpy as np

from ...core.model.engine import Boxes
from ...core.util.arrays import Array
from ..common.neutral_tree import Forest
from . import compiled
from .trees import NOWHERE

#: The gap of a tree whose leaves differ, but not in the weighted sum.
SLIGHT = 1e-200


class LeafGaps(NamedTuple):
    """A tree's gap is between the best and the worst leaf that a box reaches.

    Each tree votes, with its gap, for the first threshold that cuts the box.
    """

    #: (boxes) the sum of the best leaves
    most: Array
    #: (boxes, sides) the votes
    gaps: Array
    #: (boxes, sides) by how much the best leaves above the thresholds beat those below, and
    #: the same without signs
    pulls: Array
    tugs: Array
    #: (boxes, sides) the widest single gap, and the threshold that it voted for
    widest: Array
    threshold: Array

    @classmethod
    def blank(cls, n_boxes: int, n_sides: int) -> "LeafGaps":
        return cls(np.zeros(n_boxes), *np.zeros((5, n_boxes, n_sides)))


@compiled
def add_leaves(forest: Forest, points: Array, scores: Array) -> None:
    roots, nodes, value, _ = forest
    for root in roots:
        for row in range(len(points)):
            at = root
            while nodes[at].column != NOWHERE:
                node = nodes[at]
                x, edge = points[row, node.column], node.threshold
                at = node.left if x <= edge else node.right if x > edge else node.missing
            for score in range(value.shape[1]):
                scores[row, score] += value[at, score]


@compiled
def tally_leaves(forest: Forest, outputs: Array, boxes: Boxes, tally: LeafGaps) -> None:
    """Leaves with equal (nodes, ...) `outputs` are the same to the model."""
    roots, nodes, value, _ = forest
    low, high, sides, weights = boxes
    side_of = np.zeros(low.shape[1], np.uint32)
    for side in range(len(sides)):
        side_of[sides[side]] = side
    most, gaps, pulls, tugs, widest, threshold = tally
    waiting = np.empty(len(nodes), np.uint32)
    for root in roots:
        for box in range(len(low)):
            below, above, worst, differ = -np.inf, -np.inf, np.inf, False
            fork = first_leaf = NOWHERE
            at, count, is_above = root, 0, False
            while True:
                while nodes[at].column != NOWHERE:
                    node = nodes[at]
                    x, edge = low[box, node.column], node.threshold
                    if (x <= edge) & (edge < high[box, node.column]):
                        fork = at if fork == NOWHERE else fork
                        waiting[count] = node.right
                        count += 1
                    at = node.left if x <= edge else node.right if x > edge else node.missing
                first_leaf = at if first_leaf == NOWHERE else first_leaf
                total = 0.0
                for score in range(value.shape[1]):
                    total += weights[box, score] * value[at, score]
                if not differ and at != first_leaf:
                    for index in range(outputs.shape[1]):
                        differ |= outputs[at, index] != outputs[first_leaf, index]
                if is_above:
                    above = max(above, total)
                else:
                    below = max(below, total)
                worst = min(worst, total)
                if not count:
                    break
                count -= 1  # the first to wait is the upper side of the first fork
                at, is_above = waiting[count], is_above or count == 0
            best = max(below, above)
            most[box] += best
            if differ and fork != NOWHERE:
                gap, side = max(SLIGHT, best - worst), side_of[nodes[fork].column]
                gaps[box, side] += gap
                pulls[box, side] += above - below
                tugs[box, side] += abs(above - below)
                if gap > widest[box, side]:
                    widest[box, side], threshold[box, side] = gap, nodes[fork].threshold
