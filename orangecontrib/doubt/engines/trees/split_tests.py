"""Splits that are not one threshold, such as a set of categories, as several thresholds."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

import numpy as np

from ...core.util.arrays import Array
from ..common.neutral_tree import Tree

#: The answers that lead to the split's own children.
LEFT, RIGHT = "left", "right"


class Question(NamedTuple):
    """Each answer is LEFT, RIGHT or another question."""

    column: int
    threshold: float
    at_or_below: "Question | str"
    above: "Question | str"
    missing: "Question | str"


def codes_in(bitset: Array) -> list[int]:
    """From 32-bit words, the lowest bit first."""
    bits = np.unpackbits(bitset.astype("<u4").view(np.uint8), bitorder="little")
    return np.flatnonzero(bits).tolist()


def is_among(column: int, codes: Iterable[int], then: str, missing: str) -> Question:
    """Whole numbers that are among the codes get the answer `then`, and all others the other."""
    chosen = set(codes)
    # Where a run of chosen codes starts or ends.
    edges = sorted({code - 0.5 for code in chosen} ^ {code + 0.5 for code in chosen})
    answers = (LEFT if then == RIGHT else RIGHT, then)

    def halving(first: int, last: int) -> Question | str:
        if first == last:
            return answers[first % 2]
        middle = (first + last) // 2
        below, above = halving(first, middle), halving(middle + 1, last)
        return Question(column, edges[middle], below, above, missing)

    top = halving(0, len(edges))
    return top if isinstance(top, Question) else Question(column, 0, top, top, missing)


def asking(tree: Tree, questions: Mapping[int, Question]) -> Tree:
    """The tree in which these nodes ask these questions. Their children are then shared."""
    if not questions:
        return tree
    nodes = list(zip(*(field.tolist() for field in tree[:5]), strict=True))

    def node_of(question: Question, children: dict[int | str, int]) -> tuple:
        for answer in question[2:]:
            if isinstance(answer, Question) and id(answer) not in children:
                nodes.append(node_of(answer, children))
                children[id(answer)] = len(nodes) - 1
        leads = (children[a if isinstance(a, str) else id(a)] for a in question[2:])
        return question.column, question.threshold, *leads

    for node, question in questions.items():
        nodes[node] = node_of(question, {LEFT: nodes[node][2], RIGHT: nodes[node][3]})
    value = np.zeros((len(nodes), tree.value.shape[1]))
    value[: len(tree.value)] = tree.value
    column, threshold, left, right, missing = map(np.array, zip(*nodes, strict=True))
    return Tree(column, threshold, left, right, missing, value)
