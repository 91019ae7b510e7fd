"""Hunts for a corner of the box that flips a row, steered by the model's scores."""

import itertools

import numpy as np

from ..aliases import Array
from .box import Box

#: Corners tried in a round, per feature.
TRIES = 4
#: Rounds after which a row is given up if no corner has changed its scores at all.
FLAT_ROUNDS = 5
#: Rival classes that get a corner of their own, unless the search must be exact.
RIVALS = 3


class CornerHunt:
    """Climbs from corner to corner of each row's box, towards a rival class."""

    def __init__(self, box: Box, rows: Array, steps: Array) -> None:
        self._box, self._rows = box, rows
        self._all_up = np.repeat(steps[:, None], box.size, axis=1)
        #: The best corner so far, and whether it flips the row.
        self.corners, self.found = self._all_up.copy(), np.zeros(len(rows), bool)
        self._best_lead = np.full(len(rows), -np.inf)
        self._up = box.leads(rows, box.alone(self._all_up))
        self._down = box.leads(rows, box.alone(-self._all_up))
        self._worst_lead = np.minimum(self._up, self._down).max(axis=2).min(axis=1)

    def run(self, rounds: int) -> None:
        """With no further `rounds`, every rival is tried, which is exact for a linear model."""
        active = np.arange(len(self._rows))
        self._try(active, self._along_the_slopes(RIVALS if rounds else None))
        for done, turns in enumerate(_turns(self._box.size, rounds, self.corners.dtype)):
            active = active[~(self.found | self._hopeless(done))[active]]
            if not len(active):
                break
            self._try(active, self.corners[active, None] * turns)

    def _along_the_slopes(self, most_rivals: int | None) -> Array:
        """For each of the nearest rivals, the corner where each feature goes its way."""
        n_rivals = max(self._up.shape[2] - 1, 1)
        nearest_first = np.argsort(-np.maximum(self._up, self._down).max(axis=1), axis=1)
        rivals = nearest_first[:, :n_rivals][:, :most_rivals]
        goes_up = np.take_along_axis(self._up >= self._down, rivals[:, None], axis=2)
        return np.where(goes_up.transpose(0, 2, 1), self._all_up[:, None], -self._all_up[:, None])

    def _try(self, active: Array, candidates: Array) -> None:
        """Put each row's most promising candidate to the model, and keep it if it is better."""
        rows = self._rows[active]
        leads = self._box.leads(rows, candidates).max(axis=2)
        self._worst_lead[active] = np.minimum(self._worst_lead[active], leads.min(axis=1))
        leader, lead = candidates[np.arange(len(rows)), leads.argmax(axis=1)], leads.max(axis=1)
        self.found[active] = self._box.flips(rows, leader[:, None])[:, 0]
        better = self.found[active] | (lead >= self._best_lead[active])
        self.corners[active[better]] = leader[better]
        self._best_lead[active[better]] = lead[better]

    def _hopeless(self, rounds_done: int) -> Array:
        """The rows whose lead moves little beside how far it has to go, or not at all."""
        swing = self._best_lead - self._worst_lead
        too_far = (rounds_done > 0) & (self._best_lead < -2 * swing)
        return np.where(swing > 1e-9, too_far, rounds_done >= FLAT_ROUNDS)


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
