"""The joint search: every feature may move within the limit at once.

The model's scores only steer the search; a move counts when the model's own label changes.
"""

from typing import NamedTuple

import numpy as np

from ..aliases import Array
from ..judge import Judge
from ..moves.plan import Plan
from ..result import nearest_single
from .box import Box
from .corners import CornerHunt
from .engine import AttachedEngine
from .single import Singles

#: Rounds of the first hunt, and of each later one for a smaller move than was found.
ROUNDS, LATER_ROUNDS = 14, 2


class JointFlips(NamedTuple):
    #: (rows, features) the nearest flip, in signed percents; all zero if none was found
    percents: Array
    #: (rows) the last step whose whole box is proven to hold no flip; 0 if none
    proven_to: Array


def _shrink(box: Box, rows: Array, corners: Array) -> Array:
    """The first step towards each corner that flips."""
    last = np.abs(corners).max(axis=1)
    steps = np.minimum(np.arange(1, last.max() + 1, dtype=corners.dtype), last[:, None])
    path = np.sign(corners)[:, None] * steps[..., None]
    flips = box.flips(rows, path) | (steps == last[:, None])
    return path[np.arange(len(rows)), flips.argmax(axis=1)]


def _prune(box: Box, rows: Array, moves: Array) -> Array:
    """Put back every feature that the flip does not need."""
    everyone = np.arange(len(rows))
    rival = box.leads(rows, moves[:, None])[:, 0].argmax(axis=1)
    order = np.argsort(-box.leads(rows, box.alone(moves))[everyone, :, rival], kind="stable")
    rank = np.argsort(order)
    strongest = moves[:, None] * (rank[:, None] <= np.arange(box.size)[:, None])
    flips = box.flips(rows, strongest)
    flips[:, -1] = True
    moves = strongest[everyone, flips.argmax(axis=1)]
    for feature in order.T[::-1]:
        if len(users := np.flatnonzero(moves[everyone, feature])):
            trial = moves[users]
            trial[np.arange(len(users)), feature[users]] = 0
            still = box.flips(rows[users], trial[:, None])[:, 0]
            moves[users[still]] = trial[still]
    return moves


def search_jointly(
    judge: Judge, plan: Plan, singles: Singles, attached: AttachedEngine | None
) -> JointFlips:
    """The smallest flipping move found for each row, starting from the single ones."""
    box = Box(judge, plan, singles.prediction, attached if singles.by_engine else None)
    moves, movable = (
        nearest_single(singles.first_steps[: box.size]),
        singles.moving_from[: box.size].T > 0,
    )
    # Only a flip below this step would be news.
    known = np.abs(moves).max(axis=1)
    known[known == 0] = len(plan.steps) + 1
    improved = np.zeros(len(moves), bool)
    rows, rounds = np.flatnonzero(movable.sum(axis=1) > 1), ROUNDS
    while len(rows := rows[known[rows] > 1]):
        if not len(rows := rows[box.may_flip(rows, known[rows] - 1)]):
            break
        hunt = CornerHunt(box, rows, known[rows] - 1)
        hunt.run(0 if box.is_convex else rounds)
        if len(rows := rows[hunt.found]):
            moves[rows] = _shrink(box, rows, hunt.corners[hunt.found])
            known[rows] = np.abs(moves[rows]).max(axis=1)
            improved[rows] = True
        rounds = LATER_ROUNDS
    if len(rows := np.flatnonzero(improved)):
        moves[rows] = _prune(box, rows, moves[rows] * movable[rows])
    return JointFlips(plan.percent(moves), (known - 1) * box.is_convex)
