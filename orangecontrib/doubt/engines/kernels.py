"""The compiled loops of the tree and k-NN engines. Plain loops compile fastest.

The sweeps fill `base` (rows), mark in `risky` (features, 2, rows) the runs that may
change it, and give `classes` (features, 2, rows, steps) for those runs.
"""

from collections.abc import Callable
from typing import Any

import numba
import numpy as np

from ..core.basics import Array
from ..core.engine import SAME, UNSURE

#: The column of a leaf: -1, unsigned. Unsigned indices spare Numba a test for wrapping.
NOWHERE = np.uint32(2**32 - 1)


def _compiled(function: Callable[..., Any]) -> Any:
    try:
        return numba.njit(nogil=True, cache=True, error_model="numpy")(function)
    except RuntimeError:  # neither the install nor the user's cache folder is writable
        return numba.njit(nogil=True, error_model="numpy")(function)


@_compiled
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


@_compiled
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


@_compiled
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


@_compiled
def _nearest(distances: Array, count: int, nearest: Array) -> float:
    """Put the indices of the smallest distances in `nearest`; return the largest of them."""
    k, worst = len(nearest), np.inf
    for index in range(count):
        if distances[index] < worst:
            place = min(index, k - 1)
            while place and distances[nearest[place - 1]] > distances[index]:
                nearest[place] = nearest[place - 1]
                place -= 1
            nearest[place] = index
            worst = distances[nearest[k - 1]] if index >= k - 1 else np.inf
    return worst


@_compiled
def _vote(
    distances: Array, targets: Array, count: int, error: float,
    weighted: bool, scale: Array, nearest: Array, tally: Array,
) -> int:  # fmt: skip
    """The class that wins however the model breaks ties for the last places."""
    edge = _nearest(distances, count, nearest)
    n_classes = scale.shape[1]
    for label in range(n_classes):
        tally[0, label] = tally[1, label] = tally[2, label] = 0
    places, tied = len(nearest), 0
    for index in range(count):
        distance, label = distances[index], targets[index]
        if distance < edge - 2 * error:
            places -= 1
            tally[0, label] += (distance + error) ** -0.5 if weighted else 1
            tally[1, label] += max(distance - error, 1e-300) ** -0.5 if weighted else 1
        elif distance <= edge + 2 * error:
            tied += 1
            tally[2, label] += 1
    lightest = (edge + 3 * error) ** -0.5 if weighted else 1.0
    heaviest = max(edge - 3 * error, 1e-300) ** -0.5 if weighted else 1.0
    best = 0
    for label in range(n_classes):
        tally[0, label] += lightest * max(0, places - tied + tally[2, label])
        tally[1, label] += heaviest * min(places, tally[2, label])
        tally[0, label] *= scale[0, label]
        tally[1, label] *= scale[1, label]
        if tally[0, label] > tally[0, best]:
            best = label
    for label in range(n_classes):
        if label != best and not tally[1, label] < tally[0, best]:
            return UNSURE
    return best


@_compiled
def _radius(edge: float, reach: float, error: float) -> float:
    """By the triangle inequality, no move brings a neighbour from beyond this distance²."""
    return (np.sqrt(max(edge, 0.0) + 4 * error) + 2 * reach) ** 2 + 4 * error


@_compiled
def sweep_neighbors(
    products: Array, own: Array, norms: Array, error: Array, reach: Array, order: Array,
    points: Array, targets: Array, k: int, weighted: bool, scale: Array,
    start: Array, shifts: Array,
    base: Array, risky: Array, classes: Array,
) -> None:  # fmt: skip
    """Squared distances are `products` + `own` + `norms`; `points` is (features, training)."""
    n_features, _, n_steps, n_rows = shifts.shape
    n_points = len(norms)
    near = np.empty(n_points + 1, np.uint32)
    level, slope, moved = np.empty(n_points), np.empty(n_points), np.empty(n_points)
    labels = np.empty(n_points, np.int64)
    neighbours, scratch = np.empty(k, np.int64), np.empty(k, np.int64)
    tally = np.empty((3, scale.shape[1]))

    for row in range(n_rows):
        distances, slack = products[row], error[row]
        for point in range(n_points):
            distances[point] += own[row] + norms[point]
        edge = _nearest(distances, n_points, neighbours)
        n_near, radius = 0, _radius(edge, reach[order[row, 0], row], slack)
        for point in range(n_points):
            near[n_near] = point
            n_near += distances[point] <= radius
        for index in range(n_near):
            moved[index], labels[index] = distances[near[index]], targets[near[index]]
        base[row] = _vote(moved, labels, n_near, slack, weighted, scale, scratch, tally)

        for feature in order[row]:  # the farthest move first, so that the list only shrinks
            count, radius = 0, _radius(edge, reach[feature, row], slack)
            for index in range(n_near):
                near[count] = near[index]
                count += distances[near[index]] <= radius
            n_near = count
            x, column = start[feature, row], points[feature]
            for side in range(2):
                far = shifts[feature, side, n_steps - 1, row]
                if far == 0:
                    continue
                # Less the shift², which all share, each distance is a line in the shift.
                # One above the present neighbours' at both ends is above them throughout.
                ceiling = -np.inf
                for kept in neighbours:
                    ceiling = max(ceiling, distances[kept] + 2 * far * (x - column[kept]))
                count, rivals = 0, 0
                for index in range(n_near):
                    distance, gradient = distances[near[index]], 2 * (x - column[near[index]])
                    if min(distance - edge, distance + far * gradient - ceiling) <= 4 * slack:
                        level[count], slope[count] = distance, gradient
                        labels[count] = targets[near[index]]
                        rivals += labels[count] != base[row]
                        count += 1
                if not rivals or (count == k and not weighted and base[row] != UNSURE):
                    continue
                flipped = False
                for step in range(n_steps):
                    answer = SAME
                    if not flipped:
                        shift = shifts[feature, side, step, row]
                        for index in range(count):
                            moved[index] = level[index] + shift * (slope[index] + shift)
                        answer = _vote(moved, labels, count, slack, weighted, scale, scratch, tally)
                        if answer != base[row] or answer == UNSURE:
                            risky[feature, side, row] = True
                            flipped = answer != UNSURE and base[row] != UNSURE
                    classes[feature, side, row, step] = answer
