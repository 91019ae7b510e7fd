"""The chance that a row's class changes if all its nudged numbers are measured again.

Every row gets the same draws, so its answer does not depend on its company. A proof only saves
time: a row that has one would not flip at any draw.
"""

from functools import cache, lru_cache, partial
from typing import Any

import numpy as np

from ..features.moves import SIGNS
from ..model.decision import SAME
from ..model.folds import FoldModels
from ..model.perturbations import Change, Perturbations
from ..search.joint.box import Box
from ..search.result import Result
from ..util.arrays import Array
from ..util.parallel import split
from ..util.progress import Progress
from ..util.words import percent
from .row_blocks import Rows, ask_in_blocks

#: Draws come in rounds, until a chance is known to within ERROR, but for this RISK.
ROUND, MOST_ROUNDS = 512, 9
ERROR, RISK = 0.03, 1e-4
#: A proof is given up after this many parts of the box, as drawing is then cheaper.
PROOF_PARTS = 32
#: The most rows between two reports of progress.
BLOCK_ROWS = 500
#: The draws of a block at which the engine is held to the untraced model.
CHECKED_DRAWS = 32
#: About how many draws all rows share for a rough estimate, and the fewest and most for one.
ROUGH_DRAWS, ROUGH_RANGE = 100_000, (2, 128)


@lru_cache(maxsize=MOST_ROUNDS)
def _shares(round_: int, n_features: int) -> Array:
    """(features, draws) how far along its range each lies: a Latin hypercube."""
    order, jitter = np.random.default_rng(round_).random((2, n_features, ROUND), np.float32)
    return (order.argsort(axis=1, kind="stable") + jitter) / ROUND


@cache
def _is_settled(draws: int) -> Array:
    """For each count of flips: whether its exact (Clopper–Pearson) interval is narrow enough."""
    from scipy.stats import binom  # here, as it takes long to import

    flips = np.arange(draws + 1)
    low, high = np.clip(flips / draws + ERROR * SIGNS[:, None], 0, 1)
    not_lower = (low == 0) | (binom.sf(flips - 1, draws, low) < RISK / 2)
    not_higher = (high == 1) | (binom.cdf(flips, draws, high) < RISK / 2)
    return not_lower & not_higher


class _Ranges:
    """The values that each number of some rows can take."""

    def __init__(self, rows: Rows) -> None:
        self._rows, plan = rows, rows.plan
        read = {column.name for column in rows.adapter.columns if column.read}
        self._sides = [side for side, move in enumerate(plan.sized) if move.feature in read]
        self._moves = [plan.sized[side] for side in self._sides]
        self._whole = np.array([move.nudge.whole for move in self._moves])
        raw = rows.adapter.values_of([move.feature for move in self._moves])
        ends = [
            move.by_percent(values, plan.limit * SIGNS[:, None])
            for move, values in zip(self._moves, raw, strict=True)
        ]
        #: (moves, rows)
        self._low, self._high = np.min(ends, axis=1), np.max(ends, axis=1)

    def unproven(self, wanted: Array) -> Array:
        """Those of these rows whose whole box cannot quickly be proven to hold no flip."""
        evaluator, plan, _, prediction = self._rows
        box = Box(evaluator, self._moves, prediction)
        if box.space is None:
            return wanted
        outcome = box.search(wanted, np.full(len(wanted), plan.limit), PROOF_PARTS).outcome
        return wanted[outcome != SAME]

    def flips(self, rows: Array, round_: int, draws: Array) -> Array:
        """(rows) how many of their (rows, count) draws from this round flip them."""
        count, flips = draws.shape[1], np.zeros(len(rows), int)
        shares = _shares(round_, len(self._rows.plan.sized))[self._sides]
        evaluator, _, _, prediction = self._rows
        # A draw is held twice: as its shares, and as its values.
        for part in evaluator.batches(len(rows), 2 * count * len(self._moves)):
            perturbations = self._perturbations(rows[part], shares[:, draws[part]])
            flips[part] = evaluator.flips(perturbations, prediction).reshape(-1, count).sum(axis=1)
        return flips

    def check(self, boxes: bool) -> None:
        """Hold the shortcuts to the untraced model at a few draws, and the model to its classes."""
        evaluator, plan, _, prediction = self._rows
        rows, draws = np.arange(len(prediction)), np.arange(CHECKED_DRAWS)
        shares = _shares(0, len(plan.sized))[self._sides][:, draws, None]
        probes = self._perturbations(draws * len(rows) // CHECKED_DRAWS, shares)
        labels, _ = evaluator.check(probes, Perturbations(rows), boxes)
        evaluator.require(Perturbations(rows), labels[len(probes) :] == prediction)

    def _perturbations(self, rows: Array, shares: Array) -> Perturbations:
        """`shares` are (moves, rows, draws)."""
        low, high, whole = self._low[:, rows, None], self._high[:, rows, None], self._whole
        with np.errstate(invalid="ignore"):  # an infinite value has no range, and stays
            start = np.where(whole[:, None, None], np.floor(low), low)
            end = np.where(whole[:, None, None], np.ceil(high) + 1, high)
            values = start + shares * (end - start)
        values[whole] = np.floor(values[whole])
        values = np.clip(values, low, high, out=values).reshape(len(whole), -1)
        has_range = np.repeat((low < high)[..., 0], shares.shape[2], axis=1)
        changes = {
            self._moves[index].feature: Change.where(has_range[index], values[index])
            for index in np.flatnonzero(has_range.any(axis=1))
        }
        return Perturbations(np.repeat(rows, shares.shape[2]), changes)


def _precise(may_be_proven: Array, rows: Rows) -> Array:
    ranges, may = _Ranges(rows), may_be_proven[rows.positions]
    ranges.check(boxes=bool(may.any()))
    pending = np.flatnonzero(~may)
    if may.any():
        pending = np.union1d(pending, ranges.unproven(np.flatnonzero(may)))
    flips, chances = np.zeros(len(may), int), np.zeros(len(may))
    for round_ in range(MOST_ROUNDS):
        if not len(pending):
            break
        every_draw = np.broadcast_to(np.arange(ROUND), (len(pending), ROUND))
        flips[pending] += ranges.flips(pending, round_, every_draw)
        draws = (round_ + 1) * ROUND
        chances[pending] = flips[pending] / draws
        pending = pending[~_is_settled(draws)[flips[pending]]]
    return chances


def _rough(count: int, rows: Rows) -> Array:
    # The rows take turns at the draws, so that their errors cancel in a sum.
    draws = (rows.positions[:, None] * count + np.arange(count)) % ROUND
    ranges = _Ranges(rows)
    ranges.check(boxes=False)
    return ranges.flips(np.arange(len(draws)), 0, draws) / count


class Chances:
    """Positions are those of the result's rows. Each chance is worked out once."""

    def __init__(self, result: Result, models: FoldModels) -> None:
        self._result, self._models = result, models
        sized = slice(len(result.plan.sized))
        #: Having no single flip says nothing of the box. Only a joint search has proven any.
        self._may_be_proven = np.count_nonzero(result.nearest_move[:, sized], axis=1) == 0
        can_change = ~self._may_be_proven | result.moving_from[sized].any(axis=0)
        if result.proven_to is not None:
            can_change &= result.proven_to < len(result.plan.steps)
        self._known = np.where(can_change, np.nan, 0.0)
        self._can_change = np.flatnonzero(can_change)
        self._rough: Array | None = None

    def _put(self, into: Array, work: Any, blocks: list[Array], progress: Progress | None) -> None:
        answers = ask_in_blocks(work, self._result, self._models, blocks, progress)
        for block, chances in zip(blocks, answers, strict=True):
            into[block] = chances

    def of(self, positions: Any, progress: Progress | None = None) -> Array:
        """Each within ERROR of the truth."""
        positions = np.arange(len(self._known))[positions]
        unknown = np.unique(positions[np.isnan(self._known[positions])])
        blocks = self._models.blocks(unknown, 4 * len(self._result.plan.sized))
        blocks = [part for block in blocks for part in split(block, BLOCK_ROWS)]
        self._put(self._known, partial(_precise, self._may_be_proven), blocks, progress)
        return self._known[positions]

    def roughly(self, progress: Progress | None = None) -> Array:
        """(rows) from a few draws each: right in a sum over many rows, and far quicker."""
        if self._rough is None:
            count = int(np.clip(ROUGH_DRAWS // len(self._known), *ROUGH_RANGE))
            blocks = self._models.blocks(self._can_change, 4 * len(self._result.plan.sized))
            rough = np.zeros(len(self._known))
            self._put(rough, partial(_rough, count), blocks, progress)
            self._rough = rough
        return self._rough


def chance_words(chance: float) -> str:
    """Return a chance in whole percents. It comes from draws, so it is never 0% or 100%."""
    return percent(min(max(chance, 0.001), 0.999), finest=0)
