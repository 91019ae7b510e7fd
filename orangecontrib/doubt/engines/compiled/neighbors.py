"""Neighbour searches."""

from typing import NamedTuple

import numpy as np

from ...core.util.arrays import Array
from ..common.tabulated import StepTable
from . import compiled

#: The rows of a tally.
LEAST, MOST, TIED = range(3)
#: How the differences of the columns make a distance: their squares' sum, their sum, the largest.
SQUARES, SUM, LARGEST = range(3)


class Geometry(NamedTuple):
    """Where the rows lie among the training points."""

    #: (rows, points) with both norms added, the squared distances
    products: Array
    row_norms: Array
    point_norms: Array
    #: (rows) a bound on the rounding in a squared distance
    error: Array
    #: (features, rows) and (features, points) the columns that move
    row_values: Array
    point_values: Array
    #: (features, rows) how far each value moves at most
    reach: Array
    #: (rows, features) the farthest move first
    order: Array
    metric: int
    #: (rows, columns) and (points, columns), which only the largest difference needs
    rows: Array
    points: Array


class Electorate(NamedTuple):
    #: (points) the class that each votes for
    labels: Array
    #: (points) the part of its vote that it gives; the rest goes to the first class
    parts: Array
    #: Whether all parts are 1. Sums of other numbers depend on their order.
    is_whole: bool
    n_classes: int
    k: int
    #: Whether a vote counts by its nearness.
    weighted: bool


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
def _weights(distance: float, error: float) -> tuple[float, float]:
    """The least and the most that a vote from this distance² can weigh."""
    return 1 / np.sqrt(distance + error), 1 / np.sqrt(max(distance - error, 1e-300))


@compiled
def _count_votes(
    electorate: Electorate, points: Array, distances: Array, count: int, error: float,
    nearest: Array, tally: Array,
) -> None:  # fmt: skip
    """Put each class's least and most votes in `tally`, however ties for a place are broken."""
    labels, parts, is_whole, n_classes, places, weighted = electorate
    edge, n_tied = _nearest(distances, count, nearest), 0
    for label in range(n_classes):
        tally[LEAST, label] = tally[MOST, label] = tally[TIED, label] = 0
    for index in range(count):
        distance = distances[index]
        if distance > edge + 2 * error:
            continue
        label = labels[points[index]]
        part = 1.0 if is_whole else parts[points[index]]
        if distance < edge - 2 * error:
            places -= 1
            least, most = _weights(distance, error) if weighted else (1.0, 1.0)
            tally[LEAST, label] += least * part
            tally[MOST, label] += most * part
            if not is_whole:
                tally[LEAST, 0] += least * (1 - part)
                tally[MOST, 0] += most * (1 - part)
        else:
            n_tied += 1
            tally[TIED, label] += part
            tally[TIED, 0] += 1 - part
    lightest, heaviest = _weights(edge, 3 * error) if weighted else (1.0, 1.0)
    for label in range(n_classes):
        tally[LEAST, label] += lightest * max(0, places - n_tied + tally[TIED, label])
        tally[MOST, label] += heaviest * min(places, tally[TIED, label])


@compiled
def _radius(edge: float, reach: float, error: float) -> float:
    """By the triangle inequality, no move brings a neighbour from beyond this distance²."""
    return (np.sqrt(max(edge, 0.0) + 4 * error) + 2 * reach) ** 2 + 4 * error


@compiled
def _moved(metric: int, level: float, slope: float, shift: float) -> float:
    """A squared distance after a shift.

    With squares, `level` is the one before and `slope` twice the gap in the moving column.
    Otherwise they are the distance in the other columns, and the gap.
    """
    if metric == SQUARES:
        return level + shift * (slope + shift)
    gap = abs(slope + shift)
    return (level + gap if metric == SUM else max(level, gap)) ** 2


@compiled
def sweep_neighbors(
    geometry: Geometry, electorate: Electorate, shifts: Array, table: StepTable
) -> None:
    products, row_norms, point_norms, errors, row_values, point_values, reach, order = geometry[:8]
    metric, rows, points = geometry[8:]
    labels, _, is_whole, n_classes, k, weighted = electorate
    line_of, lower, upper, least, most, repeats = table
    n_steps, n_rows, n_points = shifts.shape[2], shifts.shape[3], len(labels)
    n_lines, n_scores = n_rows, len(least)
    # The points that may be neighbours: after any move, along one path, and at one step.
    near, rivals, voters = np.empty((3, n_points + 1), np.uint32)
    level, slope, moved = np.empty((3, n_points + 1))
    neighbours, leaders, nearest = np.empty((3, k), np.int64)
    tally = np.empty((3, n_classes))

    # Inner functions, as passing arrays to others would cost more than the work.
    def share(label: int, bound: int) -> float:
        own = total = tally[bound, label]
        if not weighted:
            return own / k
        for other in range(n_classes):
            total += tally[MOST - bound, other] * (other != label)
        return own / total

    def record(line: int, step: int) -> None:
        for score in range(n_scores):
            label = n_classes - n_scores + score
            low = lower[line, step, score] = share(label, LEAST)
            high = upper[line, step, score] = share(label, MOST)
            least[score, line] = min(least[score, line], low) if step else low
            most[score, line] = max(most[score, line], high) if step else high
        repeats[line, step] = is_whole and line < n_rows

    def level_and_slope(row: int, point: int, gap: float) -> tuple[float, float]:
        if metric == SQUARES:
            return products[row, point], 2 * gap
        if metric == SUM:
            return np.sqrt(products[row, point]) - abs(gap), gap
        if gap * gap < products[row, point]:
            return np.sqrt(products[row, point]), gap
        largest = second = 0.0
        for index in range(rows.shape[1]):
            other = abs(rows[row, index] - points[point, index])
            largest, second = max(largest, other), max(second, min(largest, other))
        return second, gap

    for row in range(n_rows):
        distances, error = products[row], errors[row]
        for point in range(n_points):
            distances[point] += row_norms[row] + point_norms[point]
        edge = _nearest(distances, n_points, neighbours)
        n_near, radius = 0, _radius(edge, reach[order[row, 0], row], error)
        for point in range(n_points):
            near[n_near] = point
            n_near += distances[point] <= radius
        for index in range(n_near):
            moved[index] = distances[near[index]]
        _count_votes(electorate, near, moved, n_near, error, nearest, tally)
        for step in range(n_steps):
            record(row, step)
        one_label = labels[neighbours[0]]

        for feature in order[row]:  # the farthest move first, so that the list only shrinks
            count, radius = 0, _radius(edge, reach[feature, row], error)
            for index in range(n_near):
                near[count] = near[index]
                count += distances[near[index]] <= radius
            n_near = count
            x, column = row_values[feature, row], point_values[feature]
            for side in range(2):
                far = shifts[feature, side, n_steps - 1, row]
                if far == 0:
                    continue
                # With squares, less the shift² that all share, each distance is a line in the
                # shift. One above the present neighbours' at both ends is above them throughout.
                ceiling = -np.inf
                for place in range(k):
                    kept = neighbours[place]
                    own, gradient = level_and_slope(row, kept, x - column[kept])
                    ceiling = max(ceiling, _moved(metric, own, gradient, far))
                count, unanimous = 0, is_whole
                for index in range(n_near):
                    point = near[index]
                    own, gradient = level_and_slope(row, point, x - column[point])
                    if metric == SQUARES:
                        behind = min(own - edge, _moved(metric, own, gradient, far) - ceiling)
                    else:  # where it comes nearest, against the neighbours at their farthest
                        shift = min(max(-gradient, min(far, 0.0)), max(far, 0.0))
                        behind = _moved(metric, own, gradient, shift) - max(edge, ceiling)
                    if behind <= 4 * error:
                        rivals[count], level[count], slope[count] = point, own, gradient
                        unanimous &= labels[point] == one_label
                        count += 1
                if unanimous or (count == k and not weighted):
                    continue
                line_of[feature, side, row], n_before = n_lines, 0
                for place in range(k):
                    leaders[place] = neighbours[place]
                for step in range(n_steps):
                    # Only what is as near as the last step's neighbours can take their place.
                    shift, ceiling = shifts[feature, side, step, row], -np.inf
                    for place in range(k):
                        kept = leaders[place]
                        own, gradient = level_and_slope(row, kept, x - column[kept])
                        ceiling = max(ceiling, _moved(metric, own, gradient, shift))
                    n_voters, ceiling = 0, ceiling + 4 * error
                    for index in range(count):
                        distance = _moved(metric, level[index], slope[index], shift)
                        moved[n_voters], voters[n_voters] = distance, rivals[index]
                        n_voters += distance <= ceiling
                    if weighted or not n_voters == n_before == k:  # else the votes stand
                        _count_votes(electorate, voters, moved, n_voters, error, nearest, tally)
                        for place in range(k):
                            leaders[place] = voters[nearest[place]]
                    n_before = n_voters
                    record(n_lines, step)
                n_lines += 1
