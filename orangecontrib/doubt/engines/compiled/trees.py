"""Tree walks."""

from typing import Any

import numpy as np

from ...core.util.arrays import Array
from ..common.neutral_tree import Forest
from ..common.tabulated import StepTable
from . import compiled

#: The column of a leaf: -1, unsigned. Unsigned indices spare Numba a test for wrapping.
NOWHERE = np.uint32(2**32 - 1)
#: The fields of a fork: some steps of one path of one row, and the node that they have reached.
ROW, PATH, BEGIN, END, NODE = range(5)


@compiled
def sweep_trees(
    forest: Forest, matrix: Array, feature_of: Array, steps: Array, single: bool, table: StepTable
) -> None:
    """Fill the table with the scores at every step of every path.

    `matrix` is (columns, rows), and `feature_of` gives each column's place among those that move,
    or -1. `steps` is (paths of a row, steps, rows): for each feature, down and then up. `single`
    tells whether the model rounds its input to single precision.

    Each row walks down each tree once. Where a threshold cuts one of its paths, the steps beyond
    it fork off, and walk on by themselves.
    """
    roots, nodes, value, offset = forest
    (n_paths, n_steps, n_rows), n_scores = steps.shape, len(offset)
    # Rows go through a tree together, while its nodes are in the processor's cache.
    tile = max(1, min(64, 100_000 // (n_paths * n_steps * n_scores)))
    scores, n_lines = np.empty((tile, n_scores)), n_rows
    # A difference array: how the scores change on reaching each step.
    jumps = np.zeros((tile, n_paths, n_steps + 1, n_scores))
    cut = np.zeros((tile, n_paths, n_steps + 1), np.bool_)
    # How many steps of each path still walk with their row.
    stop = np.full((tile, n_paths), n_steps, np.uint32)
    leaves = np.empty(tile, np.uint32)
    own_steps, span = np.empty((tile, n_paths, n_steps)), np.empty((tile, len(matrix), 3))
    forks = np.empty((tile * n_paths * n_steps, 5), np.uint32)
    walking = np.empty(max(len(forks), tile), np.uint32)

    for top in range(0, n_rows, tile):
        count = min(tile, n_rows - top)
        _load_tile(matrix, feature_of, steps, single, top, own_steps[:count], span)
        for row in range(count):
            for score in range(n_scores):
                scores[row, score] = offset[score]

        for root in roots:
            leaves[:count] = root
            n_forks = 0
            if nodes[root].column != NOWHERE:
                n_forks = _walk_rows(
                    nodes, span, feature_of, own_steps, leaves[:count], stop, forks, walking
                )
                n_forks = _walk_forks(nodes, span, feature_of, own_steps, forks, n_forks, walking)
            for row in range(count):
                for score in range(n_scores):
                    scores[row, score] += value[leaves[row], score]
            for fork in range(n_forks):
                row, path = forks[fork, ROW], forks[fork, PATH]
                begin, end = forks[fork, BEGIN], forks[fork, END]
                stop[row, path] = n_steps
                cut[row, path, begin] = cut[row, path, n_steps] = True
                for score in range(n_scores):
                    change = value[forks[fork, NODE], score] - value[leaves[row], score]
                    jumps[row, path, begin, score] += change
                    jumps[row, path, end, score] -= change

        n_lines = _tabulate(scores[:count], jumps, cut, top, n_lines, table)


@compiled
def _load_tile(
    matrix: Array,
    feature_of: Array,
    steps: Array,
    single: bool,
    top: int,
    own_steps: Array,
    span: Array,
) -> None:
    """Copy the rows from `top` on, rounded as the model rounds them, into arrays that stay cached.

    `own_steps` is (rows, paths, steps). `span` is (rows, columns, 3): each value, and the least
    and the most that it moves to.
    """
    n_rows, n_paths, n_steps = own_steps.shape
    for path in range(n_paths):
        for step in range(n_steps):
            for row in range(n_rows):
                x = steps[path, step, top + row]
                own_steps[row, path, step] = np.float32(x) if single else x
    for row in range(n_rows):
        for column in range(len(feature_of)):
            x, feature = matrix[column, top + row], feature_of[column]
            down = up = span[row, column, 0] = np.float32(x) if single else x
            if feature >= 0:
                down, up = own_steps[row, 2 * feature, -1], own_steps[row, 2 * feature + 1, -1]
            span[row, column, 1], span[row, column, 2] = min(down, up), max(down, up)


@compiled
def _child(node: Any, x: float) -> np.uint32:
    """Return the node that a value goes to.

    All three are read first, so that the choice is made without a jump that is hard to predict.
    """
    left, right, missing = node.left, node.right, node.missing
    child = right if x > node.threshold else left
    return missing if x != x else child


@compiled
def _walk_rows(
    nodes: Array,
    span: Array,
    feature_of: Array,
    steps: Array,
    at: Array,
    stop: Array,
    forks: Array,
    walking: Array,
) -> int:
    """Take each row from its node in `at` to its leaf, and return how many forks that has listed.

    All rows go down one level at a time, so that the processor can overlap their steps.
    """
    n_walking, n_forks, n_steps = len(at), 0, steps.shape[2]
    for row in range(n_walking):
        walking[row] = row
    while n_walking:
        n_left = 0
        for index in range(n_walking):
            row = walking[index]
            node = nodes[at[row]]
            x, edge = span[row, node.column, 0], node.threshold
            if (span[row, node.column, 1] <= edge) & (edge < span[row, node.column, 2]):
                path = 2 * feature_of[node.column]
                path += (steps[row, path, n_steps - 1] > edge) == (x > edge)
                first = 0
                for step in range(n_steps):
                    first += (steps[row, path, step] > edge) == (x > edge)
                if first < stop[row, path]:  # later steps have left this path already
                    forks[n_forks, ROW], forks[n_forks, PATH] = row, path
                    forks[n_forks, NODE] = node.left + node.right - _child(node, x)
                    forks[n_forks, BEGIN], forks[n_forks, END] = first, stop[row, path]
                    stop[row, path] = first
                    n_forks += 1
            at[row] = child = _child(node, x)
            walking[n_left] = row
            n_left += nodes[child].column != NOWHERE
        n_walking = n_left
    return n_forks


@compiled
def _walk_forks(
    nodes: Array,
    span: Array,
    feature_of: Array,
    steps: Array,
    forks: Array,
    n_forks: int,
    walking: Array,
) -> int:
    """Take each fork to its leaf, one level at a time, and return how many there are by then.

    A fork splits again wherever a threshold lies among its steps.
    """
    n_walking = n_started = 0
    while True:
        for fork in range(n_started, n_forks):
            walking[n_walking] = fork
            n_walking += nodes[forks[fork, NODE]].column != NOWHERE
        if not n_walking:
            return n_forks
        n_started, n_left = n_forks, 0
        for index in range(n_walking):
            fork = walking[index]
            row, path, node = forks[fork, ROW], forks[fork, PATH], nodes[forks[fork, NODE]]
            x, edge = span[row, node.column, 0], node.threshold
            if feature_of[node.column] == path // 2:
                x, end = steps[row, path, forks[fork, BEGIN]], forks[fork, END]
                while (steps[row, path, end - 1] > edge) != (x > edge):
                    end = np.uint32(end - 1)
                if end < forks[fork, END]:
                    forks[n_forks, ROW], forks[n_forks, PATH] = row, path
                    forks[n_forks, NODE] = node.left + node.right - _child(node, x)
                    forks[n_forks, BEGIN], forks[n_forks, END] = end, forks[fork, END]
                    forks[fork, END] = end
                    n_forks += 1
            forks[fork, NODE] = child = _child(node, x)
            walking[n_left] = fork
            n_left += nodes[child].column != NOWHERE
        n_walking = n_left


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
