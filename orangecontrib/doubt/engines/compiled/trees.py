"""Tree walks."""

import numpy as np

from ...core.aliases import Array
from ...core.search.engine import SAME, UNSURE
from . import compiled

#: The column of a leaf: -1, unsigned. Unsigned indices spare Numba a test for wrapping.
NOWHERE = np.uint32(2**32 - 1)


@compiled
def _leader(scores: Array, low: float, high: float, error: float) -> int:
    if len(scores) == 1:
        return 0 if scores[0] + error < low else 1 if scores[0] - error > high else UNSURE
    best = 0
    for index in range(1, len(scores)):
        if scores[index] > scores[best]:
            best = index
    for index in range(len(scores)):
        if index != best and not scores[index] + 2 * error < scores[best]:
            return UNSURE
    return best


@compiled
def sweep_trees(
    roots: Array, nodes: Array, value: Array, offset: Array,
    low: float, high: float, error: float,
    spans: Array, feature_of: Array, steps: Array,
    base: Array, risky: Array, classes: Array,
) -> None:  # fmt: skip
    """`spans` is (rows, columns, 3): each value, and the least and most that it moves to.

    `steps` is (2 × features, steps, rows).
    """
    (n_runs, n_steps, n_rows), n_scores = steps.shape, len(offset)
    # Rows go through a tree together, while its nodes are in the processor's cache.
    tile = max(1, min(256, 100_000 // (n_runs * n_steps * n_scores)))
    scores, running = np.empty((tile, n_scores)), np.empty(n_scores)
    # A difference array: how the scores change on reaching each step.
    jumps = np.zeros((tile, n_runs, n_steps + 1, n_scores))
    cut = np.zeros((tile, n_runs, n_steps + 1), np.bool_)
    stop = np.full(n_runs, n_steps, np.uint32)
    forks = np.empty((n_runs * n_steps + 1, 4), np.uint32)

    for top in range(0, n_rows, tile):
        count, span = min(tile, n_rows - top), spans[top:]
        for row in range(count):
            for score in range(n_scores):
                scores[row, score] = offset[score]

        for root in roots:
            for row in range(count):
                leaf, n_forks = root, 0
                while nodes[leaf].column != NOWHERE:
                    node = nodes[leaf]
                    x, edge = span[row, node.column, 0], node.threshold
                    if (span[row, node.column, 1] <= edge) & (edge < span[row, node.column, 2]):
                        run = 2 * feature_of[node.column]
                        run += (steps[run, n_steps - 1, top + row] > edge) == (x > edge)
                        first = 0
                        for step in range(n_steps):
                            first += (steps[run, step, top + row] > edge) == (x > edge)
                        if first < stop[run]:  # later steps have left this path already
                            forks[n_forks, 0] = node.right if x <= edge else node.left
                            forks[n_forks, 1], forks[n_forks, 2] = run, first
                            forks[n_forks, 3], stop[run] = stop[run], first
                            n_forks += 1
                    leaf = node.left if x <= edge else node.right if x > edge else node.missing
                for score in range(n_scores):
                    scores[row, score] += value[leaf, score]

                while n_forks:
                    n_forks -= 1
                    at, own = forks[n_forks, 0], forks[n_forks, 1]
                    begin, end = forks[n_forks, 2], forks[n_forks, 3]
                    stop[own] = n_steps
                    while nodes[at].column != NOWHERE:
                        node = nodes[at]
                        x, edge = span[row, node.column, 0], node.threshold
                        if feature_of[node.column] == own // 2:
                            x, last = steps[own, begin, top + row], end
                            while (steps[own, end - 1, top + row] > edge) != (x > edge):
                                end = np.uint32(end - 1)
                            if end < last:
                                forks[n_forks, 0] = node.right if x <= edge else node.left
                                forks[n_forks, 1], forks[n_forks, 2] = own, end
                                forks[n_forks, 3] = last
                                n_forks += 1
                        at = node.left if x <= edge else node.right if x > edge else node.missing
                    cut[row, own, begin] = cut[row, own, n_steps] = True
                    for score in range(n_scores):
                        change = value[at, score] - value[leaf, score]
                        jumps[row, own, begin, score] += change
                        jumps[row, own, end, score] -= change

        for row in range(count):
            start = base[top + row] = _leader(scores[row], low, high, error)
            for run in range(n_runs):
                if not cut[row, run, n_steps]:
                    continue
                cut[row, run, n_steps] = False
                for score in range(n_scores):
                    running[score] = scores[row, score]
                for step in range(n_steps):
                    answer = SAME
                    if cut[row, run, step]:
                        cut[row, run, step] = False
                        for score in range(n_scores):
                            running[score] += jumps[row, run, step, score]
                            jumps[row, run, step, score] = 0
                        answer = _leader(running, low, high, error)
                        if answer != start or answer == UNSURE:
                            risky[run // 2, run % 2, top + row] = True
                    classes[run // 2, run % 2, top + row, step] = answer


@compiled
def bound_trees(
    roots: Array, nodes: Array, value: Array, low: Array, high: Array, bounds: Array
) -> None:
    """Add to (2, scores, rows) `bounds` the extremes of the leaves that each box reaches."""
    n_scores = value.shape[1]
    waiting = np.empty(len(nodes), np.uint32)
    least, most = np.empty(n_scores), np.empty(n_scores)
    for root in roots:
        for row in range(len(low)):
            for score in range(n_scores):
                least[score], most[score] = np.inf, -np.inf
            waiting[0], count = root, 1
            while count:
                count -= 1
                at = waiting[count]
                while nodes[at].column != NOWHERE:
                    node = nodes[at]
                    x, edge = low[row, node.column], node.threshold
                    if x <= edge < high[row, node.column]:
                        waiting[count] = node.right
                        count += 1
                    at = node.left if x <= edge else node.right if x > edge else node.missing
                for score in range(n_scores):
                    least[score] = np.minimum(least[score], value[at, score])
                    most[score] = np.maximum(most[score], value[at, score])
            for score in range(n_scores):
                bounds[0, score, row] += least[score]
                bounds[1, score, row] += most[score]
