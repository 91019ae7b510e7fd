"""The compiled loops of `NeighborsEngine`: k-NN votes, as one feature at a time is shifted.

A *row* is a judged row, a *point* is a training row, and a *path* is the steps of one feature of
one row, either down or up. Every distance here is squared, whatever the metric, unless it says
otherwise. Distances that differ by no more than their rounding count as tied, and the bounds on
the votes hold however the model breaks such ties.
"""

from typing import NamedTuple

import numpy as np

from ...core.util.arrays import Array
from ..common.tabulated import StepTable
from . import compiled

#: A tally is (3, classes): each class's fewest votes, its most, and its votes among tied points.
LOWER, UPPER, TIED = range(3)
EUCLIDEAN, MANHATTAN, CHEBYSHEV = range(3)


class Geometry(NamedTuple):
    """Where the rows lie among the training points, before any shift."""

    #: The squared distances, (rows, points), once the row's and the point's norm are added. The
    #: sweep does that in place, a row at a time, which saves two passes over a large array.
    distances: Array
    row_norms: Array
    point_norms: Array
    #: For each row, a bound on the rounding in its squared distances.
    errors: Array
    #: The coordinates along the moving features, (features, rows) and (features, points).
    row_values: Array
    point_values: Array
    #: The size of each value's largest shift, (features, rows).
    reach: Array
    #: Each row's features, sorted by falling `reach`, (rows, features).
    order: Array
    #: EUCLIDEAN, MANHATTAN or CHEBYSHEV.
    metric: int
    #: All coordinates, (rows, columns) and (points, columns). Only CHEBYSHEV reads them.
    rows: Array
    points: Array


class Voting(NamedTuple):
    """How the k nearest points vote."""

    #: The index of the class that each point votes for.
    labels: Array
    #: The fraction of its vote that each point gives to its class. The rest goes to class 0.
    fractions: Array
    #: Whether all fractions are 1. Otherwise the model's sum depends on the neighbours' order.
    whole_votes: bool
    n_classes: int
    k: int
    #: Whether a vote is weighted by the inverse of the distance.
    weighted: bool


@compiled
def _find_nearest(distances: Array, count: int, nearest: Array) -> float:
    """Fill `nearest` with the indices of the smallest of the first `count` distances.

    This is an insertion sort that keeps `len(nearest)` items. It returns the largest one kept.
    """
    k, kth_distance = len(nearest), np.inf
    for index in range(count):
        if distances[index] < kth_distance:
            rank = min(index, k - 1)
            while rank and distances[nearest[rank - 1]] > distances[index]:
                nearest[rank] = nearest[rank - 1]
                rank -= 1
            nearest[rank] = index
            kth_distance = distances[nearest[k - 1]] if index >= k - 1 else np.inf
    return kth_distance


@compiled
def _weight_bounds(distance: float, error: float) -> tuple[float, float]:
    """Return the lowest and highest weight of a vote from a squared distance of this error."""
    return 1 / np.sqrt(distance + error), 1 / np.sqrt(max(distance - error, 1e-300))


@compiled
def _count_votes(
    voting: Voting, points: Array, distances: Array, count: int, error: float,
    nearest: Array, tally: Array,
) -> None:  # fmt: skip
    """Put each class's fewest and most votes in `tally`, and the k nearest in `nearest`.

    The candidates are the first `count` of `points`, at these `distances`. Those that are clearly
    nearer than the k-th all vote. Any of those tied with the k-th may take the remaining places.
    """
    labels, fractions, whole_votes, n_classes, open_places, weighted = voting
    kth_distance, n_tied = _find_nearest(distances, count, nearest), 0
    for label in range(n_classes):
        tally[LOWER, label] = tally[UPPER, label] = tally[TIED, label] = 0
    for index in range(count):
        distance = distances[index]
        if distance > kth_distance + 2 * error:
            continue
        label = labels[points[index]]
        fraction = 1.0 if whole_votes else fractions[points[index]]
        if distance < kth_distance - 2 * error:
            open_places -= 1
            lightest, heaviest = _weight_bounds(distance, error) if weighted else (1.0, 1.0)
            tally[LOWER, label] += lightest * fraction
            tally[UPPER, label] += heaviest * fraction
            if not whole_votes:
                tally[LOWER, 0] += lightest * (1 - fraction)
                tally[UPPER, 0] += heaviest * (1 - fraction)
        else:
            n_tied += 1
            tally[TIED, label] += fraction
            tally[TIED, 0] += 1 - fraction
    lightest, heaviest = _weight_bounds(kth_distance, 3 * error) if weighted else (1.0, 1.0)
    for label in range(n_classes):
        tally[LOWER, label] += lightest * max(0, open_places - n_tied + tally[TIED, label])
        tally[UPPER, label] += heaviest * min(open_places, tally[TIED, label])


@compiled
def _search_radius(kth_distance: float, reach: float, error: float) -> float:
    """Return the squared distance beyond which a shift of up to `reach` finds no new neighbour.

    By the triangle inequality, a point comes nearer by `reach` at most, and the k-th neighbour
    recedes by as much.
    """
    return (np.sqrt(max(kth_distance, 0.0) + 4 * error) + 2 * reach) ** 2 + 4 * error


@compiled
def _shifted_distance(metric: int, base: float, gap: float, shift: float) -> float:
    """Return the squared distance to a point after the row is shifted along one feature.

    `gap` is the row's value of that feature less the point's. For EUCLIDEAN, `base` is the squared
    distance before the shift. For the others it is the plain distance over all other columns.
    """
    if metric == EUCLIDEAN:
        return base + shift * (2 * gap + shift)
    gap = abs(gap + shift)
    return (base + gap if metric == MANHATTAN else max(base, gap)) ** 2


@compiled
def sweep_neighbors(geometry: Geometry, voting: Voting, shifts: Array, table: StepTable) -> None:
    """Fill the table with bounds on the classes' shares of the vote, at every step of every path.

    `shifts` is (features, 2, steps, rows). The table gets a line for each unshifted row, and one
    for each path along which the vote may change. Three ever shorter lists keep this quick: the
    points that are `near` enough for some shift of the row, the `candidates` that may be
    neighbours somewhere along one path, and the `voters` that may be neighbours at one step.
    """
    distances, row_norms, point_norms, errors, row_values, point_values = geometry[:6]
    reach, order, metric, rows, points = geometry[6:]
    labels, _, whole_votes, n_classes, k, weighted = voting
    line_of, lower, upper, lowest, highest, repeats = table
    n_steps, n_rows, n_points = shifts.shape[2], shifts.shape[3], len(labels)
    n_lines, n_scores = n_rows, len(lowest)
    near, candidates, voters = np.empty((3, n_points + 1), np.uint32)
    # `bases` and `gaps` belong to the candidates, and `measured` holds the voters' distances.
    bases, gaps, measured = np.empty((3, n_points + 1))
    neighbors, last_neighbors, nearest = np.empty((3, k), np.int64)
    tally = np.empty((3, n_classes))

    # These are inner functions, because passing the arrays would cost more than their work.
    def share(label: int, bound: int) -> float:
        """Return the LOWER or UPPER bound on a class's share of the votes in the tally."""
        votes = total = tally[bound, label]
        if not weighted:
            return votes / k
        for other in range(n_classes):
            total += tally[UPPER - bound, other] * (other != label)
        return votes / total

    def record(line: int, step: int) -> None:
        """Write the tally's shares into the table, and update the line's range over its steps."""
        for score in range(n_scores):
            label = n_classes - n_scores + score  # Of two classes, only the second has a score.
            low = lower[line, step, score] = share(label, LOWER)
            high = upper[line, step, score] = share(label, UPPER)
            lowest[score, line] = min(lowest[score, line], low) if step else low
            highest[score, line] = max(highest[score, line], high) if step else high
        repeats[line, step] = whole_votes and line < n_rows

    def base_and_gap(row: int, feature: int, point: int) -> tuple[float, float]:
        """Return what `_shifted_distance` needs to know of a row and a point."""
        gap = row_values[feature, row] - point_values[feature, point]
        distance = distances[row, point]
        if metric == EUCLIDEAN:
            return distance, gap
        if metric == MANHATTAN:
            return np.sqrt(distance) - abs(gap), gap
        if gap * gap < distance:
            return np.sqrt(distance), gap
        # This feature has the largest difference, so the others have the second largest.
        largest = second = 0.0
        for column in range(rows.shape[1]):
            difference = abs(rows[row, column] - points[point, column])
            largest, second = max(largest, difference), max(second, min(largest, difference))
        return second, gap

    def farthest_neighbor(row: int, feature: int, shift: float) -> float:
        """Return the squared distance from the shifted row to the farthest of `last_neighbors`.

        A point that is farther away cannot be among the k nearest.
        """
        farthest = -np.inf
        for rank in range(k):
            base, gap = base_and_gap(row, feature, last_neighbors[rank])
            farthest = max(farthest, _shifted_distance(metric, base, gap, shift))
        return farthest

    for row in range(n_rows):
        row_distances, error = distances[row], errors[row]
        for point in range(n_points):
            row_distances[point] += row_norms[row] + point_norms[point]
        kth_distance = _find_nearest(row_distances, n_points, neighbors)
        n_near, radius = 0, _search_radius(kth_distance, reach[order[row, 0], row], error)
        # Each list is filled without a branch: an entry stays only if the count moves past it.
        for point in range(n_points):
            near[n_near] = point
            n_near += row_distances[point] <= radius
        for index in range(n_near):
            measured[index] = row_distances[near[index]]
        _count_votes(voting, near, measured, n_near, error, nearest, tally)
        for step in range(n_steps):
            record(row, step)
        nearest_label = labels[neighbors[0]]

        for feature in order[row]:  # The largest reach comes first, so `near` only shrinks.
            count, radius = 0, _search_radius(kth_distance, reach[feature, row], error)
            for index in range(n_near):
                near[count] = near[index]
                count += row_distances[near[index]] <= radius
            n_near = count
            for side in range(2):
                end = shifts[feature, side, n_steps - 1, row]
                if end == 0:
                    continue
                for rank in range(k):
                    last_neighbors[rank] = neighbors[rank]
                ceiling = farthest_neighbor(row, feature, end)
                count, unanimous = 0, whole_votes
                for index in range(n_near):
                    point = near[index]
                    base, gap = base_and_gap(row, feature, point)
                    if metric == EUCLIDEAN:
                        # But for the shift² that all share, each distance is linear in the shift.
                        # A point that is behind the neighbours at both ends stays behind them.
                        at_end = _shifted_distance(metric, base, gap, end)
                        behind = min(base - kth_distance, at_end - ceiling)
                    else:  # Compare the point at its nearest with the neighbours at their farthest.
                        shift = min(max(-gap, min(end, 0.0)), max(end, 0.0))
                        closest = _shifted_distance(metric, base, gap, shift)
                        behind = closest - max(kth_distance, ceiling)
                    if behind <= 4 * error:
                        candidates[count], bases[count], gaps[count] = point, base, gap
                        unanimous &= labels[point] == nearest_label
                        count += 1
                if unanimous or (count == k and not weighted):
                    continue  # The vote cannot change, so the path shares the row's line.
                line_of[feature, side, row], n_before = n_lines, 0
                for step in range(n_steps):
                    shift = shifts[feature, side, step, row]
                    n_voters, ceiling = 0, farthest_neighbor(row, feature, shift) + 4 * error
                    for index in range(count):
                        distance = _shifted_distance(metric, bases[index], gaps[index], shift)
                        measured[n_voters], voters[n_voters] = distance, candidates[index]
                        n_voters += distance <= ceiling
                    if weighted or not n_voters == n_before == k:  # Otherwise the tally stands.
                        _count_votes(voting, voters, measured, n_voters, error, nearest, tally)
                        for rank in range(k):
                            last_neighbors[rank] = voters[nearest[rank]]
                    n_before = n_voters
                    record(n_lines, step)
                n_lines += 1
