"""Decides whether a proof over a grid also covers the values between its points."""

import numpy as np

from ..aliases import Array
from .levers import FINENESS
from .room import Room
from .solver import Solution, Solver

#: An unseen way must be cheaper by more than this, for each change, to void a proof. Some allowance
#: is needed, because there is no least number above a threshold.
TOLERANCE = 2 * FINENESS


def unseen_cost(room: Room, row: int, solution: Solution, solver: Solver | None) -> float:
    """Return the least cost at which a way may lie unseen between the points of the grid."""
    is_free = room.is_free(row)
    # Floats run out of digits when a range is huge beside its deviation.
    if (is_free & room.is_fine & (room.step_cost > TOLERANCE)).any():
        return 0
    least = solution.unseen_cost
    for lever, boundaries in solver.crowded.items() if solver else ():
        changes = boundaries - room.origin[row, lever]
        is_allowed = room.most[(changes >= 0).astype(int), row, lever] > 0
        costs = np.abs(changes[is_allowed]) / room.levers[lever].deviation
        least = costs.min(initial=least)
    return least


def is_undercut(costs: Array, points: Array, unseen: float) -> bool:
    """Whether an unseen way could be cheaper than all these ways of a row, or be its only one."""
    allowances = TOLERANCE * np.count_nonzero(points, axis=1)
    return bool(unseen < (costs - allowances).min(initial=np.inf))
