"""The joint search: every feature may move within the limit at once.

Moves are (rows, features) arrays of signed step numbers. The model's scores only
steer the search; a move counts when the model's own label changes.
"""

import itertools
from typing import Any

import numpy as np

from ..aliases import Array, Changes
from ..decision import UNSURE, changed
from ..judge import Judge
from ..matrices import patched
from ..moves.plan import Plan
from .engine import AttachedEngine
from .grid import travel
from .single import Found, nearest_single, read_values

#: Corners tried in a round, per feature.
TRIES = 4
#: Rounds of the first hunt, and of each later one for a smaller move than was found.
ROUNDS, LATER_ROUNDS = 14, 2
#: Rounds after which a row is given up if no corner has changed its scores at all.
FLAT_ROUNDS = 5
#: Rival classes that get a corner of their own, unless the search must be exact.
RIVALS = 3


class _Box:
    """Questions about (rows, candidates, features) moves in one block of rows."""

    def __init__(
        self, judge: Judge, plan: Plan, prediction: Array, attached: AttachedEngine | None
    ) -> None:
        self.judge, self.plan, self.prediction = judge, plan, prediction
        self.attached = attached
        self.matrix: Any = judge.matrix() if attached else None
        self.size, steps = len(plan.features), len(plan.steps)
        # (features, rows, levels), with negative levels counted from the end
        percent = plan.percent(np.roll(np.arange(-steps, steps + 1), -steps))
        raw = read_values(judge, plan)
        self.values = np.array([plan.move(i, x[:, None], percent) for i, x in enumerate(raw)])
        self.values[:, :, 0] = raw

    def _question(self, rows: Array, moves: Array) -> tuple[Array, Changes]:
        levels = self.values.shape[2]
        at = rows[:, None] * levels + np.moveaxis(moves, 2, 0) % np.int32(levels)
        values = (own.take(places).ravel() for own, places in zip(self.values, at, strict=True))
        return np.repeat(rows, moves.shape[1]), dict(zip(self.plan.features, values, strict=True))

    def may_flip(self, rows: Array, level: Array) -> Array:
        """False for the rows in whose box the engine rules out any flip."""
        if self.attached is None:
            return np.ones(len(rows), bool)
        low = self.matrix[rows]
        high = low.copy()
        for feature, (column, route) in self.attached.routes.items():
            ends = travel(route, self.values[feature, rows, np.array([-level, level])])
            low[:, column], high[:, column] = ends.min(axis=0), ends.max(axis=0)
        bounds = self.attached.engine.box(low, high)
        if bounds is None:
            return np.ones(len(rows), bool)
        return self.attached.decision.classes(bounds) == UNSURE

    def flips(self, rows: Array, moves: Array) -> Array:
        repeated, changes = self._question(rows, moves)
        flipped = changed(self.prediction[repeated], self.judge.labels(repeated, changes))
        return flipped.reshape(moves.shape[:2])

    def leads(self, rows: Array, moves: Array) -> Array:
        """(rows, candidates, classes): how far each class is ahead of the row's own."""
        repeated, changes = self._question(rows, moves)
        if self.attached and self.attached.is_convex:  # probabilities could flatten a slope
            columns = {
                column: travel(route, changes[self.plan.features[feature]])
                for feature, (column, route) in self.attached.routes.items()
            }
            scores = self.attached.engine.scores(patched(self.matrix, repeated, columns))
            scores = self.attached.decision.standings(scores)
            classes = self.attached.labels
        elif self.judge.classes is None:
            return self.flips(rows, moves)[..., None].astype(float)
        else:
            scores, classes = self.judge.scores(repeated, changes), self.judge.classes
        scores = scores.reshape(*moves.shape[:2], -1)
        own = (self.prediction[rows, None] == classes)[:, None]
        return np.where(own, -np.inf, scores - (scores * own).sum(axis=2, keepdims=True))

    def alone(self, moves: Array) -> Array:
        """Each feature's share of the (rows, features) moves, as a candidate."""
        return moves[:, None] * np.eye(self.size, dtype=moves.dtype)


def _hunt(box: _Box, rows: Array, level: Array, rounds: int) -> tuple[Array, Array]:
    """Look for a corner at each row's `level` that flips it: (found, corners)."""
    top = np.repeat(level[:, None], box.size, axis=1)
    up, down = box.leads(rows, box.alone(top)), box.leads(rows, box.alone(-top))
    # For a linear model, each rival's best corner follows the slopes.
    rivals = np.argsort(-np.maximum(up, down).max(axis=1), axis=1)
    rivals = rivals[:, : min(max(up.shape[2] - 1, 1), RIVALS if rounds else up.shape[2])]
    rising = np.take_along_axis(up >= down, rivals[:, None], axis=2).transpose(0, 2, 1)
    candidates = np.where(rising, top[:, None], -top[:, None])

    best, best_lead = top.copy(), np.full(len(rows), -np.inf)
    found = np.zeros(len(rows), bool)
    active = np.arange(len(rows))
    worst_lead = np.minimum(up, down).max(axis=2).min(axis=1)
    for index, turns in enumerate([*_turns(box.size, rounds, top.dtype), None]):
        leads = box.leads(rows[active], candidates).max(axis=2)
        worst_lead[active] = np.minimum(worst_lead[active], leads.min(axis=1))
        leader = candidates[np.arange(len(active)), leads.argmax(axis=1)]
        found[active] = box.flips(rows[active], leader[:, None])[:, 0]
        better = found[active] | (leads.max(axis=1) >= best_lead[active])
        best[active[better]] = leader[better]
        best_lead[active[better]] = leads.max(axis=1)[better]
        # Give up on a row whose lead moves little beside how far it has to go.
        swing = best_lead - worst_lead
        hopeless = np.where(
            swing > 1e-9, (index > 0) & (best_lead < -2 * swing), index >= FLAT_ROUNDS
        )
        active = active[~(found | hopeless)[active]]
        if turns is None or not len(active):
            break
        candidates = best[active, None] * turns
    return found, best


def _turns(size: int, rounds: int, dtype: np.dtype) -> list[Array]:
    """For each round, the signs that turn the best corner into the next candidates.

    They are the same for all rows, so that no verdict depends on another row.
    """
    if rounds and 2**size <= min(rounds, FLAT_ROUNDS) * TRIES * size:
        return [np.array(list(itertools.product((1, -1), repeat=size))[1:], dtype)]
    random = np.random.default_rng(0)
    # Neighbours climb a slope; leaps get off the plateaus of trees.
    chances = np.repeat(np.linspace(0.2, 0.5, TRIES - 1), size)[:, None]
    turned = [
        np.vstack((np.eye(size, dtype=bool), random.random((len(chances), size)) < chances))
        for _ in range(rounds)
    ]
    return [np.where(mask, -1, 1).astype(dtype) for mask in turned]


def _shrink(box: _Box, rows: Array, corners: Array) -> Array:
    """The first step towards each corner that flips."""
    level = np.abs(corners).max(axis=1)
    steps = np.minimum(np.arange(1, level.max() + 1, dtype=corners.dtype), level[:, None])
    path = np.sign(corners)[:, None] * steps[..., None]
    flips = box.flips(rows, path) | (steps == level[:, None])
    return path[np.arange(len(rows)), flips.argmax(axis=1)]


def _prune(box: _Box, rows: Array, moves: Array) -> Array:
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
    judge: Judge, plan: Plan, found: Found, attached: AttachedEngine | None
) -> Array:
    """The smallest flipping move found for each row, starting from the single ones.

    The `attached`, if any, must serve every feature that the model reads.
    """
    attached = attached if found.by_engine else None
    box = _Box(judge, plan, found.prediction, attached)
    convex = attached is not None and attached.is_convex
    moves = nearest_single(found.levels)
    level = np.abs(moves).max(axis=1)
    level[level == 0] = len(plan.steps) + 1
    improved = np.zeros(len(moves), bool)
    rows = np.flatnonzero(found.movable.sum(axis=0) > 1)
    rounds = ROUNDS
    while len(rows := rows[level[rows] > 1]):
        if not len(rows := rows[box.may_flip(rows, level[rows] - 1)]):
            break
        hit, corners = _hunt(box, rows, level[rows] - 1, 0 if convex else rounds)
        if len(rows := rows[hit]):
            moves[rows] = _shrink(box, rows, corners[hit])
            level[rows] = np.abs(moves[rows]).max(axis=1)
            improved[rows] = True
        rounds = LATER_ROUNDS
    if len(rows := np.flatnonzero(improved)):
        moves[rows] = _prune(box, rows, moves[rows] * found.movable.T[rows])
    return moves
