"""The compiled loops by which `TreeEngine` scores points, and bounds the scores over boxes.

A box gives each column a range, and its *sides* are the columns whose range may be more than one
value. The bound is the sum of each tree's best reachable leaf, as in Veritas (Devos and others,
2021). A node is a leaf if its column is NOWHERE.
"""

from typing import NamedTuple

import numpy as np

from ...core.model.engine import Boxes
from ...core.util.arrays import Array
from ..common.neutral_tree import Forest
from . import compiled
from .trees import NOWHERE

#: The gap of a tree whose reachable leaves differ, but not in their weighted sum. It must not be
#: 0, which would claim that the model is constant over the box.
SLIGHT = 1e-200


class LeafTally(NamedTuple):
    """The bound for each box, and the evidence for choosing where to cut the box in two.

    A tree's *gap* is the difference between the best and the worst leaf that the box reaches. It
    is credited to the tree's first split that cuts the box. The tree's *rise* is its best leaf
    above that split less its best leaf below. All fields but the first are (boxes, sides).
    """

    #: For each box, the sum of the trees' best leaves.
    bound: Array
    #: The sums of the gaps, of the rises, and of the rises' absolute values.
    gaps: Array
    rises: Array
    absolute_rises: Array
    #: The widest gap of a single tree, and the threshold of that tree's split.
    widest: Array
    threshold: Array


@compiled
def add_leaves(forest: Forest, points: Array, scores: Array) -> None:
    """Add to the (points, scores) array the values of the leaves that each point reaches."""
    roots, nodes, value, _ = forest
    for root in roots:
        for row in range(len(points)):
            index = root
            while nodes[index].column != NOWHERE:
                node = nodes[index]
                x, cut = points[row, node.column], node.threshold
                index = node.left if x <= cut else node.right if x > cut else node.missing
            for score in range(value.shape[1]):
                scores[row, score] += value[index, score]


@compiled
def tally_leaves(forest: Forest, outputs: Array, boxes: Boxes, tally: LeafTally) -> None:
    """Visit, depth first, all leaves that each box reaches, and fill a `tally` of zeros.

    A leaf is worth its scores, weighted by the box's weights. `outputs` has a row for each node:
    two leaves are the same to the model only if their rows are equal.
    """
    roots, nodes, value, _ = forest
    low, high, sides, weights = boxes
    side_of = np.zeros(low.shape[1], np.uint32)
    for side in range(len(sides)):
        side_of[sides[side]] = side
    bound, gaps, rises, absolute_rises, widest, threshold = tally
    stack = np.empty(len(nodes), np.uint32)
    for root in roots:
        for box in range(len(low)):
            best_below, best_above, worst, leaves_differ = -np.inf, -np.inf, np.inf, False
            first_split = first_leaf = NOWHERE
            index, n_stacked, is_above = root, 0, False
            while True:
                # Follow the box's lowest corner, and stack each right child that it also reaches.
                while nodes[index].column != NOWHERE:
                    node = nodes[index]
                    x, cut = low[box, node.column], node.threshold
                    if (x <= cut) & (cut < high[box, node.column]):
                        first_split = index if first_split == NOWHERE else first_split
                        stack[n_stacked] = node.right
                        n_stacked += 1
                    index = node.left if x <= cut else node.right if x > cut else node.missing
                first_leaf = index if first_leaf == NOWHERE else first_leaf
                worth = 0.0
                for score in range(value.shape[1]):
                    worth += weights[box, score] * value[index, score]
                if not leaves_differ and index != first_leaf:
                    for output in range(outputs.shape[1]):
                        leaves_differ |= outputs[index, output] != outputs[first_leaf, output]
                if is_above:
                    best_above = max(best_above, worth)
                else:
                    best_below = max(best_below, worth)
                worst = min(worst, worth)
                if not n_stacked:
                    break
                n_stacked -= 1
                # The bottom of the stack is the right child of the first split.
                index, is_above = stack[n_stacked], is_above or n_stacked == 0
            best = max(best_below, best_above)
            bound[box] += best
            if leaves_differ and first_split != NOWHERE:
                gap, side = max(SLIGHT, best - worst), side_of[nodes[first_split].column]
                gaps[box, side] += gap
                rises[box, side] += best_above - best_below
                absolute_rises[box, side] += abs(best_above - best_below)
                if gap > widest[box, side]:
                    widest[box, side], threshold[box, side] = gap, nodes[first_split].threshold
