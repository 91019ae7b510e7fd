"""Tree walks."""

import numpy as np

from ...core.aliases import Array
from ..tabulated import StepTable
from ..trees.neutral import Forest
from . import compiled

#: The column of a leaf: -1, unsigned. Unsigned indices spare Numba a test for wrapping.
NOWHERE = np.uint32(2**32 - 1)


@compiled
def follow_trees(
    forest: Forest, points: Array, columns: Array, values: Array, scores: Array
) -> None:
    """Write the (scores, steps, rows) as each row's own column goes through its values.

    Those are (rows, steps), and keep one direction.
    """
    roots, nodes, value, offset = forest
    (n_rows, n_steps), n_scores, tile = values.shape, len(offset), 128
    # A difference array, for rows that go through a tree together.
    jumps = np.empty((tile, n_steps + 1, n_scores))
    forks = np.empty((n_steps + 1, 2), np.uint32)
    for top in range(0, n_rows, tile):
        jumps[:] = 0
        for root in roots:
            for row in range(top, min(top + tile, n_rows)):
                begin, n_forks, own = 0, 1, columns[row]
                forks[0, 0], forks[0, 1] = root, n_steps
                while n_forks:  # each walk serves all the steps that reach one leaf
                    n_forks -= 1
                    at, end = forks[n_forks, 0], np.int64(forks[n_forks, 1])
                    while nodes[at].column != NOWHERE:
                        node = nodes[at]
                        x, edge = points[row, node.column], node.threshold
                        if node.column == own:
                            x, last = values[row, begin], end
                            while (values[row, end - 1] > edge) != (x > edge):
                                end -= 1
                            if end < last:
                                forks[n_forks, 0] = node.right if x <= edge else node.left
                                forks[n_forks, 1] = last
                                n_forks += 1
                        at = node.left if x <= edge else node.right if x > edge else node.missing
                    for score in range(n_scores):
                        jumps[row - top, begin, score] += value[at, score]
                        jumps[row - top, end, score] -= value[at, score]
                    begin = end
        for row in range(top, min(top + tile, n_rows)):
            for score in range(n_scores):
                running = offset[score]
                for step in range(n_steps):
                    running += jumps[row - top, step, score]
                    scores[score, step, row] = running


@compiled
def sweep_trees(
    forest: Forest, spans: Array, feature_of: Array, steps: Array, table: StepTable
) -> None:
    """`spans` is (rows, columns, 3): each value, and the least and most that it moves to.

    `steps` is (paths of a row, steps, rows): for each feature, down and then up.
    """
    roots, nodes, value, offset = forest
    (n_paths, n_steps, n_rows), n_scores = steps.shape, len(offset)
    # Rows go through a tree together, while its nodes are in the processor's cache.
    tile = max(1, min(256, 100_000 // (n_paths * n_steps * n_scores)))
    scores, n_lines = np.empty((tile, n_scores)), n_rows
    # A difference array: how the scores change on reaching each step.
    jumps = np.zeros((tile, n_paths, n_steps + 1, n_scores))
    cut = np.zeros((tile, n_paths, n_steps + 1), np.bool_)
    stop = np.full(n_paths, n_steps, np.uint32)
    forks = np.empty((n_paths * n_steps + 1, 4), np.uint32)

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
                        path = 2 * feature_of[node.column]
                        path += (steps[path, n_steps - 1, top + row] > edge) == (x > edge)
                        first = 0
                        for step in range(n_steps):
                            first += (steps[path, step, top + row] > edge) == (x > edge)
                        if first < stop[path]:  # later steps have left this path already
                            forks[n_forks, 0] = node.right if x <= edge else node.left
                            forks[n_forks, 1], forks[n_forks, 2] = path, first
                            forks[n_forks, 3], stop[path] = stop[path], first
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

        n_lines = _tabulate(scores[:count], jumps, cut, top, n_lines, table)


@compiled
def _tabulate(
    scores: Array, jumps: Array, cut: Array, top: int, n_lines: int, table: StepTable
) -> int:
    """Sum a tile's jumps into the table, and clear them. Returns the lines now in use."""
    line_of, lines, _, least, most, repeats = table
    (n_rows, n_scores), n_paths, n_steps = scores.shape, cut.shape[1], lines.shape[1]
    for row in range(n_rows):
        for score in range(n_scores):
            least[score, top + row] = most[score, top + row] = scores[row, score]
            for step in range(n_steps):
                lines[top + row, step, score] = scores[row, score]
                repeats[top + row, step] = True
        for path in range(n_paths):
            if not cut[row, path, n_steps]:
                continue
            line = line_of[path // 2, path % 2, top + row] = n_lines
            n_lines += 1
            for score in range(n_scores):
                running = low = high = scores[row, score]
                for step in range(n_steps):
                    running += jumps[row, path, step, score]
                    jumps[row, path, step, score] = 0
                    lines[line, step, score] = running
                    low, high = min(low, running), max(high, running)
                least[score, line], most[score, line] = low, high
            cut[row, path, n_steps] = False
            for step in range(n_steps):
                repeats[line, step], cut[row, path, step] = not cut[row, path, step], False
    return n_lines
