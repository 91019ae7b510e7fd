"""The joint search of models that 0.1.0 saved, which must go on answering as they did.

It climbs from corner to corner of the limit's box, and proves nothing. Never tune it.
"""

import itertools

import numpy as np

from ...util.arrays import Array
from .box import Box
from .sparsify import sparsify

#: Corners tried in a round, per feature.
TRIES = 4
#: The rounds, and those after which a row is given up if no corner has changed its scores.
ROUNDS, FLAT_ROUNDS = 14, 5
#: Rival classes that get a corner of their own.
RIVALS = 3


def flips_at_corners(box: Box, rows: Array, sizes: Array) -> Array:
    """(rows, features) percents; zeros for none. `sizes` has each step's, from step 0."""
    percents = np.zeros((len(rows), box.n_features))
    for part in box.batches(len(rows), TRIES * FLAT_ROUNDS * box.n_features):
        hunt = _CornerHunt(box, rows[part], sizes[-1])
        hunt.run()
        percents[part] = hunt.corners * hunt.found[:, None]
    # Take each corner in to the first step at which it flips.
    left, steps = np.flatnonzero(percents.any(axis=1)), np.full(len(rows), len(sizes) - 1)
    found = left
    for step in range(1, len(sizes) - 1):
        flips = box.model_flips(rows[left], np.sign(percents[left]) * sizes[step])
        steps[left[flips]], left = step, left[~flips]
    corners = np.sign(percents[found]) * sizes[steps[found], None]
    percents[found] = sparsify(box, rows[found], corners, steps[found], sizes)
    return percents


class _CornerHunt:
    def __init__(self, box: Box, rows: Array, limit: float) -> None:
        self._box, self._rows, self._limit = box, rows, limit
        #: The best corner so far, and whether it flips the row.
        self.corners, self.found = np.zeros((len(rows), box.n_features)), np.zeros(len(rows), bool)
        self._best_lead = np.full(len(rows), -np.inf)
        alone = np.tile(limit * np.eye(box.n_features), (len(rows), 1, 1))
        self._up, self._down = self._leads(rows, alone), self._leads(rows, -alone)
        self._worst_lead = np.minimum(self._up, self._down).max(axis=2).min(axis=1)

    def _leads(self, rows: Array, candidates: Array) -> Array:
        """(rows, candidates, classes)"""
        repeated = np.repeat(rows, candidates.shape[1])
        leads = self._box.leads_by_class(repeated, candidates.reshape(len(repeated), -1))
        return leads.reshape(*candidates.shape[:2], -1)

    def run(self) -> None:
        active = np.arange(len(self._rows))
        self._try(active, self._along_the_slopes())
        for done, turns in enumerate(_turns(self._box.n_features)):
            active = active[~(self.found | self._hopeless(done))[active]]
            if not len(active):
                break
            self._try(active, self.corners[active, None] * turns)

    def _along_the_slopes(self) -> Array:
        """For each of the nearest rivals, the corner where each feature goes its way."""
        nearest_first = np.argsort(-np.maximum(self._up, self._down).max(axis=1), axis=1)
        rivals = nearest_first[:, : min(max(self._up.shape[2] - 1, 1), RIVALS)]
        goes_up = np.take_along_axis(self._up >= self._down, rivals[:, None], axis=2)
        return np.where(goes_up.transpose(0, 2, 1), self._limit, -self._limit)

    def _try(self, active: Array, candidates: Array) -> None:
        """Put each row's most promising candidate to the model, and keep it if it is better."""
        rows = self._rows[active]
        leads = self._leads(rows, candidates).max(axis=2)
        self._worst_lead[active] = np.minimum(self._worst_lead[active], leads.min(axis=1))
        leader, lead = candidates[np.arange(len(rows)), leads.argmax(axis=1)], leads.max(axis=1)
        self.found[active] = self._box.model_flips(rows, leader)
        better = self.found[active] | (lead >= self._best_lead[active])
        self.corners[active[better]] = leader[better]
        self._best_lead[active[better]] = lead[better]

    def _hopeless(self, rounds_done: int) -> Array:
        """The rows whose lead moves little beside how far it has to go, or not at all."""
        swing = self._best_lead - self._worst_lead
        too_far = (rounds_done > 0) & (self._best_lead < -2 * swing)
        return np.where(swing > 1e-9, too_far, rounds_done >= FLAT_ROUNDS)


def _turns(size: int) -> list[Array]:
    """For each round, the signs that turn the best corner into the next candidates.

    They are the same for all rows, so that no verdict depends on another row.
    """
    if 2**size <= FLAT_ROUNDS * TRIES * size:
        return [np.array(list(itertools.product((1, -1), repeat=size))[1:])]
    random = np.random.default_rng(0)
    # Neighbours climb a slope; leaps get off the plateaus of trees.
    chances = np.repeat(np.linspace(0.2, 0.5, TRIES - 1), size)[:, None]
    turned = [
        np.vstack((np.eye(size, dtype=bool), random.random((len(chances), size)) < chances))
        for _ in range(ROUNDS)
    ]
    return [np.where(mask, -1, 1) for mask in turned]
