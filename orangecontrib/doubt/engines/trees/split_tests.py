"""Splits that are not one threshold, such as a set of categories, as several thresholds."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

import numpy as np

from ...core.util.arrays import Array
from ..common.neutral_tree import Tree

#: The answers that lead to the split's own children.
LEFT, RIGHT = "left", "right"


class SplitTest(NamedTuple):
    """Each answer is LEFT, RIGHT or another question."""

    column: int
    threshold: float
    at_or_below: "SplitTest | str"
    above: "SplitTest | str"
    missing: "SplitTest | str"


def codes_in(bitset: Array) -> list[int]:
    """From 32-bit words, the lowest bit first."""
    bits = np.unpackbits(bitset.astype("<u4").view(np.uint8), bitorder="little")
    return np.flatnonzero(bits).tolist()


def is_among(column: int, codes: Iterable[int], then: str, missing: str) -> SplitTest:
    """Whole numbers that are among the codes get the answer `then`, and all others the other."""
    chosen = set(codes)
    # Where a run of chosen codes starts or ends.
    edges = sorted({code - 0.5 for code in chosen} ^ {code + 0.5 for code in chosen})
    answers = (LEFT if then == RIGHT else RIGHT, then)

    def halving(first: int, last: int) -> SplitTest | str:
        if first == last:
            return answers[first % 2]
        middle = (first + last) // 2
        below, above = halving(first, middle), halving(middle + 1, last)
        return SplitTest(column, edges[middle], below, above, missing)

    top = halving(0, len(edges))
    return top if isinstance(top, SplitTest) else SplitTest(column, 0, top, top, missing)


def asking(tree: Tree, tests: Mapping[int, SplitTest]) -> Tree:
    """The tree in which these nodes ask these questions. Their children are then shared."""
    if not tests:
        return tree
    nodes = list(zip(*(field.tolist() for field in tree[:5]), strict=True))

    def node_of(test: SplitTest, children: dict[int | str, int]) -> tuple:
        for answer in test[2:]:
            if isinstance(answer, SplitTest) and id(answer) not in children:
                nodes.append(node_of(answer, children))
                children[id(answer)] = len(nodes) - 1
        leads = (children[a if isinstance(a, str) else id(a)] for a in test[2:])
        return test.column, test.threshold, *leads

    for node, test in tests.items():
        nodes[node] = node_of(test, {LEFT: nodes[node][2], RIGHT: nodes[node][3]})
    value = np.zeros((len(nodes), tree.value.shape[1]))
    value[: len(tree.value)] = tree.value
    column, threshold, left, right, missing = map(np.array, zip(*nodes, strict=True))
    return Tree(column, threshold, left, right, missing, value)
