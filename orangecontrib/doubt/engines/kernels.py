"""The compiled loops of the tree and k-NN engines. Plain loops compile fastest.

Both fill `base` (rows), mark in `risky` (features, 2, rows) the runs that may
change it, and give `classes` (features, 2, rows, steps) for those runs.
"""

from collections.abc import Callable
from typing import Any

import numba
import numpy as np

from ..core.basics import Array
from ..core.engine import SAME, UNSURE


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
    roots: Array, links: Array, threshold: Array, value: Array, offset: Array,
    low: float, high: float, error: float,
    matrix: Array, feature_of: Array, steps: Array,
    base: Array, risky: Array, classes: Array,
) -> None:  # fmt: skip
    n_features, _, n_steps, n_rows = steps.shape
    n_scores = len(offset)
    path = np.empty((2 * n_features, n_steps))
    least, most = np.empty(matrix.shape[1]), np.empty(matrix.shape[1])
    # A difference array: how the scores change on reaching each step.
    jumps = np.zeros((2 * n_features, n_steps + 1, n_scores))
    cut = np.zeros((2 * n_features, n_steps + 1), np.bool_)
    stop = np.full(2 * n_features, n_steps)
    forks = np.empty((2 * n_features * n_steps + 1, 4), np.int64)
    scores, running = np.empty(n_scores), np.empty(n_scores)

    for row in range(n_rows):
        x = matrix[row]
        for column in range(len(x)):
            least[column] = most[column] = x[column]
            if feature_of[column] >= 0:
                for side in range(2):
                    run = 2 * feature_of[column] + side
                    for step in range(n_steps):
                        path[run, step] = steps[feature_of[column], side, step, row]
                    least[column] = min(least[column], path[run, n_steps - 1])
                    most[column] = max(most[column], path[run, n_steps - 1])
        for score in range(n_scores):
            scores[score] = offset[score]

        for node in roots:
            n_forks = 0
            while links[node, 0] >= 0:
                column, edge = links[node, 0], threshold[node]
                left = x[column] <= edge or (links[node, 3] != 0 and x[column] != x[column])
                if least[column] <= edge < most[column]:
                    for run in range(2 * feature_of[column], 2 * feature_of[column] + 2):
                        first = stop[run]  # later steps have left this path already
                        while first > 0 and (path[run, first - 1] <= edge) != left:
                            first -= 1
                        if first < stop[run]:
                            forks[n_forks, 0], forks[n_forks, 1] = links[node, 1 + left], run
                            forks[n_forks, 2], forks[n_forks, 3] = first, stop[run]
                            stop[run] = first
                            n_forks += 1
                node = links[node, 2 - left]
            leaf = node
            for score in range(n_scores):
                scores[score] += value[leaf, score]

            while n_forks:
                n_forks -= 1
                node, run = forks[n_forks, 0], forks[n_forks, 1]
                first, last = forks[n_forks, 2], forks[n_forks, 3]
                stop[run] = n_steps
                while links[node, 0] >= 0:
                    column, edge = links[node, 0], threshold[node]
                    if feature_of[column] == run // 2:
                        left, end = path[run, first] <= edge, last
                        while (path[run, last - 1] <= edge) != left:
                            last -= 1
                        if last < end:
                            forks[n_forks, 0], forks[n_forks, 1] = links[node, 1 + left], run
                            forks[n_forks, 2], forks[n_forks, 3] = last, end
                            n_forks += 1
                    else:
                        left = x[column] <= edge or (links[node, 3] != 0 and x[column] != x[column])
                    node = links[node, 2 - left]
                cut[run, first] = cut[run, n_steps] = True
                for score in range(n_scores):
                    change = value[node, score] - value[leaf, score]
                    jumps[run, first, score] += change
                    jumps[run, last, score] -= change

        base[row] = _leader(scores, low, high, error)
        for run in range(2 * n_features):
            if cut[run, n_steps]:
                for score in range(n_scores):
                    running[score] = scores[score]
                for step in range(n_steps):
                    answer = SAME
                    if cut[run, step]:
                        for score in range(n_scores):
                            running[score] += jumps[run, step, score]
                            jumps[run, step, score] = 0
                        answer = _leader(running, low, high, error)
                        if answer != base[row] or answer == UNSURE:
                            risky[run // 2, run % 2, row] = True
                    classes[run // 2, run % 2, row, step] = answer
                    cut[run, step] = False
                cut[run, n_steps] = False


@_compiled
def _nearest(distances: Array, count: int, nearest: Array) -> float:
    """Put the indices of the smallest distances in `nearest`; return the largest of them."""
    k, worst = len(nearest), np.inf
    for index in range(count):
        if distances[index] < worst or index < k:
            place = min(index, k - 1)
            while place and distances[nearest[place - 1]] > distances[index]:
                nearest[place] = nearest[place - 1]
                place -= 1
            nearest[place] = index
            worst = distances[nearest[min(index, k - 1)]]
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
def sweep_neighbors(
    products: Array, own: Array, norms: Array, error: Array, reach: Array,
    points: Array, targets: Array, k: int, weighted: bool, scale: Array,
    start: Array, shifts: Array,
    base: Array, risky: Array, classes: Array,
) -> None:  # fmt: skip
    """Squared distances are `products` + `own` + `norms`; `points` is (features, training)."""
    n_features, _, n_steps, n_rows = shifts.shape
    n_points = len(norms)
    near, near_distance = np.empty(n_points, np.int64), np.empty(n_points)
    level, slope, moved = np.empty(n_points), np.empty(n_points), np.empty(n_points)
    labels = np.empty(n_points, np.int64)
    neighbours, scratch = np.empty(k, np.int64), np.empty(k, np.int64)
    tally = np.empty((3, scale.shape[1]))

    for row in range(n_rows):
        distances, slack = products[row], error[row]
        for point in range(n_points):
            distances[point] += own[row] + norms[point]
        edge = _nearest(distances, n_points, neighbours)
        # By the triangle inequality, no move brings a point from beyond this radius.
        radius = (np.sqrt(max(edge, 0.0) + 4 * slack) + 2 * reach[row]) ** 2 + 4 * slack
        n_near = 0
        for point in range(n_points):
            if distances[point] <= radius:
                near[n_near], near_distance[n_near] = point, distances[point]
                labels[n_near] = targets[point]
                n_near += 1
        base[row] = _vote(near_distance, labels, n_near, slack, weighted, scale, scratch, tally)

        for feature in range(n_features):
            x, column = start[feature, row], points[feature]
            for side in range(2):
                far = shifts[feature, side, n_steps - 1, row]
                if not far != 0:
                    continue
                # Less the shift², which all share, each distance is a line in the shift.
                # One above the present neighbours' at both ends is above them throughout.
                ceiling = -np.inf
                for point in neighbours:
                    ceiling = max(ceiling, distances[point] + 2 * far * (x - column[point]))
                count, rivals = 0, 0
                for index in range(n_near):
                    distance, gradient = near_distance[index], 2 * (x - column[near[index]])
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
