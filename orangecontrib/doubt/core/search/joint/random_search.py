"""Hunts for flips where nothing can be proven, steered by the model's own scores."""

from typing import NamedTuple

import numpy as np

from ...model.engine import coarse
from ...util.arrays import Array
from .box import Box

#: A round's random tries: this many for each feature, within these bounds.
TRIES, FEWEST_TRIES, MOST_TRIES = 3, 30, 180
#: A row whose scores answer to the moves may take this many times the rounds of a flat one.
CLIMBING = 3


class Shell(NamedTuple):
    """The moves of one step: their largest percent is above `inner`, and up to `outer`."""

    step: int
    inner: float
    outer: float


class _Tries(NamedTuple):
    """Each is a row's best heading times `turn`, plus `fresh`. Both are (tries, features)."""

    turn: Array
    fresh: Array
    #: (tries) how far out it lies, as a share of the shell's outer size
    reach: Array


class RandomSearch:
    """Each row keeps its best heading, a share from −1 to 1 for each feature, from step to step."""

    def __init__(self, box: Box, moving_from: Array) -> None:
        """`moving_from` is (rows, features): the first step that changes the value; 0 if none."""
        self._box, self._moving_from = box, moving_from
        self._heading = np.ones(moving_from.shape)
        #: (rows) the highest and the lowest lead of a rival that this step has seen
        self._best, self._worst = np.empty((2, box.n_rows))

    def search(self, rows: Array, shell: Shell, rounds: int) -> Array:
        """(rows, features) a flip in the shell, or zeros. No `rounds` means one try."""
        self._best[rows], self._worst[rows] = -np.inf, np.inf
        percents = shell.outer * _stretched(self._heading[rows] * self._movable(rows, shell))
        found = self._box.model_flips(rows, percents)
        left = np.flatnonzero(~found & percents.any(axis=1))
        for done in range(rounds * CLIMBING):
            if not len(left):
                break
            tries = _tries(self._box.n_features, shell, done)
            for part in self._box.batches(len(left), len(tries.reach) + self._box.n_features):
                percents[left[part]] = shell.outer * self._round(rows[left[part]], tries, shell)
            found[left] = self._box.model_flips(rows[left], percents[left])
            best, swing = self._best[rows[left]], self._swing(rows[left])
            # A lead that moves little, beside how far it has to go, is not worth another round.
            goes_on = np.where(swing > 0, best > -2 * swing, done + 1 < rounds)
            left = left[goes_on & ~found[left]]
        return percents * found[:, None]

    def _movable(self, rows: Array, shell: Shell) -> Array:
        return (self._moving_from[rows] > 0) & (self._moving_from[rows] <= shell.step)

    def _swing(self, rows: Array) -> Array:
        return self._best[rows] - self._worst[rows]

    def _round(self, rows: Array, tries: _Tries, shell: Shell) -> Array:
        """(rows, features) each row's most promising shares."""
        movable = self._movable(rows, shell)
        drawn = (self._heading[rows, None] * tries.turn + tries.fresh) * movable[:, None]
        shares = self._pick(rows, _stretched(drawn) * tries.reach[:, None], shell)
        climbs = (self._swing(rows) > 0) & self._box.has_scores
        if climbs.any():
            shares[climbs] = self._climb(rows[climbs], shares[climbs], shell)
        return shares

    def _climb(self, rows: Array, drawn: Array, shell: Shell) -> Array:
        """Turn the best heading's features round: the one that helps most, or all that help."""
        heading = _stretched(self._heading[rows] * self._movable(rows, shell))
        features = np.arange(heading.shape[1])
        turns = (
            1 - 2 * (features[part, None] == features) for part in self._box.batches(len(features))
        )
        alone = np.hstack([self._leads(rows, heading[:, None] * turn, shell) for turn in turns])
        helps_most = features == alone.argmax(axis=1)[:, None]
        helps = alone > self._best[rows, None]
        turned = (np.where(which, -heading, heading) for which in (helps, helps_most))
        return self._pick(rows, np.stack((*turned, drawn), axis=1), shell)

    def _pick(self, rows: Array, shares: Array, shell: Shell) -> Array:
        """Each row's best of (rows, tries, features), which becomes its heading if no worse."""
        leads = self._leads(rows, shares, shell)
        best, lead = shares[np.arange(len(rows)), leads.argmax(axis=1)], leads.max(axis=1)
        replaced = (lead >= self._best[rows])[:, None] & self._movable(rows, shell)
        self._heading[rows] = np.where(replaced, best, self._heading[rows])
        self._best[rows] = np.maximum(self._best[rows], lead)
        self._worst[rows] = np.minimum(self._worst[rows], leads.min(axis=1))
        return best

    def _leads(self, rows: Array, shares: Array, shell: Shell) -> Array:
        """(rows, tries) from (rows, tries, features)."""
        percents = shell.outer * shares.reshape(-1, shares.shape[2])
        leads = self._box.model_leads(np.repeat(rows, shares.shape[1]), percents)
        return coarse(leads).reshape(shares.shape[:2])


def _stretched(shares: Array) -> Array:
    """Scaled so that the largest is ±1."""
    return shares / np.maximum(np.abs(shares).max(axis=-1, keepdims=True), 1e-300)


def _tries(n_features: int, shell: Shell, done: int) -> _Tries:
    """The same for all rows, so that no verdict depends on another row."""
    random = np.random.default_rng((shell.step, done))
    count = min(max(TRIES * n_features, FEWEST_TRIES), MOST_TRIES) // 6
    shape, inner = (count, n_features), shell.inner / shell.outer
    corners, slants = random.choice((-1.0, 1.0), (2, *shape))
    turned = np.where(random.random(shape) < 0.25, -1.0, 1.0)
    if done == 0:
        turned[0] = corners[0] = 1
    redrawn = random.random(shape) < 0.3
    # Spread evenly over the shell, so that a narrow island between two steps is hit.
    between = inner + (1 - inner) * (np.arange(count) + random.uniform(0.01, 1)) / count
    kinds: list[tuple[Array | float, ...]] = [
        (turned, 0.0, 1.0),  # corners near the best one, to climb
        (0.0, corners, 1.0),  # any corners, to get off a plateau
        (0.0, -corners, 1.0),
    ]
    if done % 3:  # then mostly corners again, where most flips are
        kinds += [(0.0, slants, 1.0), (0.0, -slants, 1.0)]
        kinds += [(~redrawn, redrawn * random.uniform(-1, 1, shape), 1.0)]  # near the best one
    else:
        kinds += [(0.0, slants, between), (0.0, -slants, between)]
        kinds += [(0.0, random.uniform(-1, 1, shape), between)]
    turn, fresh, reach = zip(*kinds, strict=True)
    return _Tries(
        np.vstack([np.broadcast_to(part, shape) for part in turn]),
        np.vstack([np.broadcast_to(part, shape) for part in fresh]),
        np.concatenate([np.broadcast_to(part, count) for part in reach]),
    )
