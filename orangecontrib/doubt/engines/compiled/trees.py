"""The compiled loops of `TreeEngine.sweep`: a forest's scores as one feature at a time moves.

A *path* is the steps of one feature of one row in one direction; feature f has paths 2f (down)
and 2f + 1 (up). Each row walks down each tree once, and its steps walk with it. Where a threshold
cuts a path, the steps beyond it leave as a *fork*, which walks on by itself. Rows are handled in
*tiles* of up to 64, which go through a tree together while its nodes are in the processor's cache.
"""

from typing import Any

import numpy as np

from ...core.util.arrays import Array
from ..common.neutral_tree import Forest
from ..common.tabulated import StepTable
from . import compiled

#: The column of a leaf, and the index of no node. It is -1 as an unsigned number, because Numba
#: tests every signed index for being negative.
NOWHERE = np.uint32(2**32 - 1)
#: The columns of `forks`: the steps from BEGIN up to END of a ROW's PATH have reached NODE.
ROW, PATH, BEGIN, END, NODE = range(5)
#: The last axis of `cells`: a row's value in a column, and the range that its steps cover.
VALUE, LOW, HIGH = range(3)


@compiled
def sweep_trees(
    forest: Forest, matrix: Array, feature_of: Array, grid: Array, single: bool, table: StepTable
) -> None:
    """Fill the table with the scores at every step of every path.

    `matrix` is (columns, rows), and `feature_of` gives each column's place among those that move,
    or -1. `grid` has the moved values, as (paths, steps, rows). `single` tells whether the model
    rounds its input to single precision.
    """
    roots, nodes, value, offset = forest
    (n_paths, n_steps, n_rows), n_scores = grid.shape, len(offset)
    tile = max(1, min(64, 100_000 // (n_paths * n_steps * n_scores)))
    scores, n_lines = np.empty((tile, n_scores)), n_rows
    # This is a difference array: it tells how the scores change on reaching each step.
    jumps = np.zeros((tile, n_paths, n_steps + 1, n_scores))
    # This marks the steps at which a fork begins. The last entry marks a path that has any.
    forked = np.zeros((tile, n_paths, n_steps + 1), np.bool_)
    # This counts the steps of each path that still walk with their row.
    n_kept = np.full((tile, n_paths), n_steps, np.uint32)
    leaves = np.empty(tile, np.uint32)
    steps, cells = np.empty((tile, n_paths, n_steps)), np.empty((tile, len(matrix), 3))
    forks = np.empty((tile * n_paths * n_steps, 5), np.uint32)
    queue = np.empty(max(len(forks), tile), np.uint32)

    for start in range(0, n_rows, tile):
        count = min(tile, n_rows - start)
        _load_tile(matrix, feature_of, grid, single, start, steps[:count], cells)
        for row in range(count):
            for score in range(n_scores):
                scores[row, score] = offset[score]

        for root in roots:
            leaves[:count] = root
            n_forks = 0
            if nodes[root].column != NOWHERE:
                n_forks = _walk_rows(
                    nodes, cells, feature_of, steps, leaves[:count], n_kept, forks, queue
                )
                n_forks = _walk_forks(nodes, cells, feature_of, steps, forks, n_forks, queue)
            for row in range(count):
                for score in range(n_scores):
                    scores[row, score] += value[leaves[row], score]
            for fork in range(n_forks):
                row, path = forks[fork, ROW], forks[fork, PATH]
                begin, end = forks[fork, BEGIN], forks[fork, END]
                n_kept[row, path] = n_steps
                forked[row, path, begin] = forked[row, path, n_steps] = True
                for score in range(n_scores):
                    change = value[forks[fork, NODE], score] - value[leaves[row], score]
                    jumps[row, path, begin, score] += change
                    jumps[row, path, end, score] -= change

        n_lines = _tabulate(scores[:count], jumps, forked, start, n_lines, table)


@compiled
def _load_tile(
    matrix: Array, feature_of: Array, grid: Array, single: bool, start: int,
    steps: Array, cells: Array,
) -> None:  # fmt: skip
    """Copy the rows from `start` on, rounded as the model rounds them, into the tile's arrays.

    `grid` goes into `steps`, which is (rows, paths, steps). `matrix` goes into `cells`, which is
    (rows, columns, 3): each VALUE, and the LOW and HIGH end of the range that it moves through.
    """
    n_rows, n_paths, n_steps = steps.shape
    for path in range(n_paths):
        for step in range(n_steps):
            for row in range(n_rows):
                x = grid[path, step, start + row]
                steps[row, path, step] = np.float32(x) if single else x
    for row in range(n_rows):
        for column in range(len(feature_of)):
            x, feature = matrix[column, start + row], feature_of[column]
            down = up = cells[row, column, VALUE] = np.float32(x) if single else x
            if feature >= 0:
                down, up = steps[row, 2 * feature, -1], steps[row, 2 * feature + 1, -1]
            cells[row, column, LOW], cells[row, column, HIGH] = min(down, up), max(down, up)


@compiled
def _child(node: Any, x: float) -> np.uint32:
    """Return the index of the child that a node sends this value to.

    All three are read first, so that the choice is made without a jump that is hard to predict.
    """
    left, right, missing = node.left, node.right, node.missing
    child = right if x > node.threshold else left
    return missing if x != x else child


@compiled
def _walk_rows(
    nodes: Array, cells: Array, feature_of: Array, steps: Array,
    node_of: Array, n_kept: Array, forks: Array, queue: Array,
) -> int:  # fmt: skip
    """Move each row's entry in `node_of` down to its leaf, and return the number of forks made.

    Steps that go the other way at a split are listed in `forks`, and taken off the row's `n_kept`.
    All rows go down one level at a time, so that the processor can overlap their work; `queue` is
    scratch space for those that have not reached a leaf.
    """
    n_queued, n_forks, n_steps = len(node_of), 0, steps.shape[2]
    for row in range(n_queued):
        queue[row] = row
    while n_queued:
        n_unfinished = 0
        for index in range(n_queued):
            row = queue[index]
            node = nodes[node_of[row]]
            x, cut = cells[row, node.column, VALUE], node.threshold
            if (cells[row, node.column, LOW] <= cut) & (cut < cells[row, node.column, HIGH]):
                # If the first path ends on the row's side of the threshold, the second crosses it.
                path = 2 * feature_of[node.column]
                path += (steps[row, path, n_steps - 1] > cut) == (x > cut)
                crossing = 0
                for step in range(n_steps):
                    crossing += (steps[row, path, step] > cut) == (x > cut)
                if crossing < n_kept[row, path]:  # Later steps have left in earlier forks.
                    forks[n_forks, ROW], forks[n_forks, PATH] = row, path
                    forks[n_forks, NODE] = node.left + node.right - _child(node, x)  # The other.
                    forks[n_forks, BEGIN], forks[n_forks, END] = crossing, n_kept[row, path]
                    n_kept[row, path] = crossing
                    n_forks += 1
            node_of[row] = child = _child(node, x)
            queue[n_unfinished] = row
            n_unfinished += nodes[child].column != NOWHERE
        n_queued = n_unfinished
    return n_forks


@compiled
def _walk_forks(
    nodes: Array, cells: Array, feature_of: Array, steps: Array,
    forks: Array, n_forks: int, queue: Array,
) -> int:  # fmt: skip
    """Move each fork down to its leaf, one level at a time, and return the new number of forks.

    Wherever a threshold lies among a fork's steps, the steps beyond it become a further fork.
    `queue` is scratch space for the forks that have not reached a leaf.
    """
    n_queued = n_started = 0
    while True:
        for fork in range(n_started, n_forks):
            queue[n_queued] = fork
            n_queued += nodes[forks[fork, NODE]].column != NOWHERE
        if not n_queued:
            return n_forks
        n_started, n_unfinished = n_forks, 0
        for index in range(n_queued):
            fork = queue[index]
            row, path, node = forks[fork, ROW], forks[fork, PATH], nodes[forks[fork, NODE]]
            x, cut = cells[row, node.column, VALUE], node.threshold
            if feature_of[node.column] == path // 2:
                x, end = steps[row, path, forks[fork, BEGIN]], forks[fork, END]
                while (steps[row, path, end - 1] > cut) != (x > cut):
                    end = np.uint32(end - 1)
                if end < forks[fork, END]:
                    forks[n_forks, ROW], forks[n_forks, PATH] = row, path
                    forks[n_forks, NODE] = node.left + node.right - _child(node, x)  # The other.
                    forks[n_forks, BEGIN], forks[n_forks, END] = end, forks[fork, END]
                    forks[fork, END] = end
                    n_forks += 1
            forks[fork, NODE] = child = _child(node, x)
            queue[n_unfinished] = fork
            n_unfinished += nodes[child].column != NOWHERE
        n_queued = n_unfinished


@compiled
def _tabulate(
    scores: Array, jumps: Array, forked: Array, start: int, n_lines: int, table: StepTable
) -> int:
    """Write a tile's results into the table, and return the number of lines now in use.

    Row `start + i` has the line of that number, with its unmoved `scores` at every step. Each path
    that has forked gets a new line, with the running sums of its `jumps` added. `jumps` and
    `forked` are cleared for the next tile.
    """
    line_of, lines, _, lowest, highest, repeats = table
    (n_rows, n_scores), n_paths, n_steps = scores.shape, forked.shape[1], lines.shape[1]
    for row in range(n_rows):
        for score in range(n_scores):
            lowest[score, start + row] = highest[score, start + row] = scores[row, score]
            for step in range(n_steps):
                lines[start + row, step, score] = scores[row, score]
                repeats[start + row, step] = True
        for path in range(n_paths):
            if not forked[row, path, n_steps]:
                continue
            line = line_of[path // 2, path % 2, start + row] = n_lines
            n_lines += 1
            for score in range(n_scores):
                running = low = high = scores[row, score]
                for step in range(n_steps):
                    running += jumps[row, path, step, score]
                    jumps[row, path, step, score] = 0
                    lines[line, step, score] = running
                    low, high = min(low, running), max(high, running)
                lowest[score, line], highest[score, line] = low, high
            forked[row, path, n_steps] = False
            for step in range(n_steps):
                repeats[line, step], forked[row, path, step] = not forked[row, path, step], False
    return n_lines
