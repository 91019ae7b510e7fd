"""Looks for joint flips where nothing can be proven, by random search with hill climbing.

The joint search calls it for one step after another, and the model's own scores steer it. A move
is given in *shares* of the step's size, from -1 to 1 for each feature. Its *lead* is by how much
the best other class then outscores the predicted one. Each row keeps its best move, its
*direction*, from step to step.

A *flip* is a change of the predicted class. `rows` are positions in the block of rows that one
worker handles.
"""

from typing import NamedTuple

import numpy as np

from ...model.engine import coarse
from ...util.arrays import Array
from .box import Box

#: A round has about this many random tries for each feature, within these bounds.
TRIES_PER_FEATURE, MIN_TRIES, MAX_TRIES = 3, 30, 180
#: A row whose lead responds to the moves may take this many times the rounds of one that does not.
CLIMBING = 3


class Shell(NamedTuple):
    """The moves of one step: their largest percent is above `inner`, and up to `outer`."""

    step: int
    inner: float
    outer: float


class _Tries(NamedTuple):
    """Random moves. Each is a row's direction times `factor`, plus `offset`, scaled to `radius`."""

    #: Both are (tries, features).
    factor: Array
    offset: Array
    #: The largest share of each try, as (tries, 1).
    radius: Array


class RandomSearch:
    """The random search of a block of rows."""

    def __init__(self, box: Box, first_moving_step: Array) -> None:
        """`first_moving_step` is (rows, features): the first step that changes a value, or 0."""
        self._box, self._first_moving_step = box, first_moving_step
        self._direction = np.ones(first_moving_step.shape)
        #: The highest and the lowest lead that each row has met at the current step.
        self._best, self._worst = np.empty((2, box.n_rows))

    def search(self, rows: Array, shell: Shell, rounds: int) -> Array:
        """Return a flip in the shell for each row, as (rows, features) percents; zeros for none.

        Each row's direction is tried first, and with 0 `rounds` nothing else is.
        """
        self._best[rows], self._worst[rows] = -np.inf, np.inf
        percents = shell.outer * self._directions(rows, shell)
        flips = self._box.model_flips(rows, percents)
        active = np.flatnonzero(~flips & percents.any(axis=1))
        for done in range(rounds * CLIMBING):
            if not len(active):
                break
            tries = _draw_tries(self._box.n_features, shell, done)
            for batch in self._box.batches(len(active), len(tries.radius) + self._box.n_features):
                indices = active[batch]
                percents[indices] = shell.outer * self._round(rows[indices], tries, shell)
            flips[active] = self._box.model_flips(rows[active], percents[active])
            best, worst = self._best[rows[active]], self._worst[rows[active]]
            # A lead that varies little, beside how far it has to go, is not worth another round.
            goes_on = np.where(best > worst, best > -2 * (best - worst), done + 1 < rounds)
            active = active[goes_on & ~flips[active]]
        return percents * flips[:, None]

    def _movable(self, rows: Array, shell: Shell) -> Array:
        """Return a (rows, features) mask of the values that can move by the shell's step."""
        return (self._first_moving_step[rows] > 0) & (self._first_moving_step[rows] <= shell.step)

    def _directions(self, rows: Array, shell: Shell) -> Array:
        """Return the rows' directions without the values that cannot move, scaled to reach ±1."""
        return _normalized(self._direction[rows] * self._movable(rows, shell))

    def _round(self, rows: Array, tries: _Tries, shell: Shell) -> Array:
        """Score the tries, climb where the lead responds, and return each row's best shares."""
        drawn = self._direction[rows, None] * tries.factor + tries.offset
        drawn = _normalized(drawn * self._movable(rows, shell)[:, None]) * tries.radius
        shares = self._pick(rows, drawn, shell)
        climbs = (self._best[rows] > self._worst[rows]) & self._box.has_scores
        if climbs.any():
            shares[climbs] = self._climb(rows[climbs], shares[climbs], shell)
        return shares

    def _climb(self, rows: Array, drawn: Array, shell: Shell) -> Array:
        """Take a step of hill climbing, and return each row's best shares.

        Each feature of a row's direction is reversed alone, to see whether that raises the lead.
        The best of three is kept: all that help reversed, only the best reversed, or `drawn`.
        """
        direction = self._directions(rows, shell)
        features, leads = np.arange(self._box.n_features), np.empty(direction.shape)
        for batch in self._box.batches(len(features)):
            signs = np.where(features[batch, None] == features, -1, 1)
            leads[:, batch] = self._leads(rows, direction[:, None] * signs, shell)
        all_reversed = np.where(leads > self._best[rows, None], -direction, direction)
        best_reversed = np.where(features == leads.argmax(axis=1)[:, None], -direction, direction)
        return self._pick(rows, np.stack((all_reversed, best_reversed, drawn), axis=1), shell)

    def _pick(self, rows: Array, shares: Array, shell: Shell) -> Array:
        """Return each row's try with the highest lead, of (rows, tries, features) shares.

        It becomes the row's direction, unless a better one was met at this step.
        """
        leads = self._leads(rows, shares, shell)
        best, lead = shares[np.arange(len(rows)), leads.argmax(axis=1)], leads.max(axis=1)
        replaced = (lead >= self._best[rows])[:, None] & self._movable(rows, shell)
        self._direction[rows] = np.where(replaced, best, self._direction[rows])
        self._best[rows] = np.maximum(self._best[rows], lead)
        self._worst[rows] = np.minimum(self._worst[rows], leads.min(axis=1))
        return best

    def _leads(self, rows: Array, shares: Array, shell: Shell) -> Array:
        """Return the model's (rows, tries) leads at (rows, tries, features) shares."""
        percents = shell.outer * shares.reshape(-1, shares.shape[2])
        leads = self._box.model_leads(np.repeat(rows, shares.shape[1]), percents)
        return coarse(leads).reshape(shares.shape[:2])


def _normalized(shares: Array) -> Array:
    """Return the shares scaled along the last axis, so that the largest is ±1. All zeros stay."""
    return shares / np.maximum(np.abs(shares).max(axis=-1, keepdims=True), 1e-300)


def _draw_tries(n_features: int, shell: Shell, rounds_done: int) -> _Tries:
    """Return a round's random tries, of six kinds in equal numbers.

    They are the same for all rows, so that no verdict depends on another row.
    """
    random = np.random.default_rng((shell.step, rounds_done))
    count = min(max(TRIES_PER_FEATURE * n_features, MIN_TRIES), MAX_TRIES) // 6
    shape, inner = (count, n_features), shell.inner / shell.outer
    corners, more_corners = random.choice((-1.0, 1.0), (2, *shape))
    reversals = np.where(random.random(shape) < 0.25, -1.0, 1.0)
    if rounds_done == 0:
        reversals[0] = corners[0] = 1
    redrawn = random.random(shape) < 0.3
    # These radii are spread evenly over the shell, to hit a narrow island between two steps.
    between = inner + (1 - inner) * (np.arange(count)[:, None] + random.uniform(0.01, 1)) / count
    anywhere = random.uniform(-1, 1, shape)
    zero, outer = np.zeros(shape), np.ones((count, 1))
    # Corners near the row's direction help it climb, and random ones get it off a plateau.
    # Each kind is the (factor, offset, radius) of a `_Tries`.
    kinds = [(reversals, zero, outer), (zero, corners, outer), (zero, -corners, outer)]
    if rounds_done % 3:  # Most flips are at corners, so two rounds in three stay at the outside.
        kinds += [(zero, more_corners, outer), (zero, -more_corners, outer)]
        kinds += [(~redrawn, redrawn * anywhere, outer)]
    else:
        kinds += [(zero, offset, between) for offset in (more_corners, -more_corners, anywhere)]
    return _Tries(*map(np.vstack, zip(*kinds, strict=True)))
