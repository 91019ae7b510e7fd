"""Expresses a split that is not one threshold, such as a set of categories, by several thresholds.

Each node of a `Tree` compares one column with one threshold. A converter describes any other
split as a nested `SplitTest`, and `with_tests` then adds the nodes for it.
"""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

import numpy as np

from ...core.util.arrays import Array
from ..common.neutral_tree import Tree

#: The final outcomes of a test: the left or the right child of the original split.
LEFT, RIGHT = "left", "right"


class SplitTest(NamedTuple):
    """Compares a column with a threshold. Each outcome is LEFT, RIGHT or a further test."""

    column: int
    threshold: float
    at_or_below: "SplitTest | str"
    above: "SplitTest | str"
    missing: "SplitTest | str"


def codes_in(bitset: Array) -> list[int]:
    """Return the positions of the set bits in an array of 32-bit words, lowest bit first."""
    bits = np.unpackbits(bitset.astype("<u4").view(np.uint8), bitorder="little")
    return np.flatnonzero(bits).tolist()


def membership_test(column: int, codes: Iterable[int], members: str, missing: str) -> SplitTest:
    """Return a test that sends these category codes to the side `members`, and others opposite.

    It is a binary search among the runs of consecutive codes. `missing` is the side for NaN.
    """
    codes = set(codes)
    # These lie where a run starts or ends, so the intervals between them are out and in by turns.
    edges = sorted({code - 0.5 for code in codes} ^ {code + 0.5 for code in codes})
    outcomes = (LEFT if members == RIGHT else RIGHT, members)

    def bisect(first: int, last: int) -> SplitTest | str:
        """Return the test that tells apart the intervals from `first` to `last`, inclusive."""
        if first == last:
            return outcomes[first % 2]
        middle = (first + last) // 2
        below, above = bisect(first, middle), bisect(middle + 1, last)
        return SplitTest(column, edges[middle], below, above, missing)

    root = bisect(0, len(edges))
    return root if isinstance(root, SplitTest) else SplitTest(column, 0, root, root, missing)


def with_tests(tree: Tree, tests: Mapping[int, SplitTest]) -> Tree:
    """Return the tree in which the nodes at these indices apply these tests.

    Nested tests are appended as new nodes, so a child may then have several parents.
    """
    if not tests:
        return tree
    nodes = list(zip(*(field.tolist() for field in tree[:5]), strict=True))

    def as_node(test: SplitTest, index_of: dict[int | str, int]) -> tuple:
        """Return a test's node, after appending those of its outcomes that `index_of` lacks."""
        # `index_of` gives the node's index for LEFT, RIGHT and the id of each test added so far.
        outcomes = test[2:]
        keys = [outcome if isinstance(outcome, str) else id(outcome) for outcome in outcomes]
        for key, outcome in zip(keys, outcomes, strict=True):
            if isinstance(outcome, SplitTest) and key not in index_of:
                nodes.append(as_node(outcome, index_of))
                index_of[key] = len(nodes) - 1
        return test.column, test.threshold, *map(index_of.get, keys)

    for index, test in tests.items():
        nodes[index] = as_node(test, {LEFT: nodes[index][2], RIGHT: nodes[index][3]})
    return tree_of(nodes, np.pad(tree.value, ((0, len(nodes) - len(tree.value)), (0, 0))))


def tree_of(nodes: Iterable[tuple], value: Array) -> Tree:
    """Return the tree with these (column, threshold, left, right, missing) nodes and values."""
    return Tree._make([*map(np.array, zip(*nodes, strict=True)), value])
