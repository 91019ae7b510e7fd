"""Neighbour searches."""

import numpy as np

from ...core.aliases import Array
from ...core.search.engine import SAME, UNSURE
from . import compiled


@compiled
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


@compiled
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


@compiled
def _radius(edge: float, reach: float, error: float) -> float:
    """By the triangle inequality, no move brings a neighbour from beyond this distance²."""
    return (np.sqrt(max(edge, 0.0) + 4 * error) + 2 * reach) ** 2 + 4 * error


@compiled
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
