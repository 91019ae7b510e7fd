"""Estimates the chance that a row's class changes if all its nudged numbers are measured again.

`ExplainedResult` calls it. The method is Monte Carlo: a *draw* is a uniform point in the row's
*box*, the ranges of its numbers at the limit. Draws come in rounds of Latin hypercube samples
(McKay and others, 1979), until a Clopper–Pearson interval is narrow enough. Every row gets the same
draws, so its answer does not depend on the other rows.

A *flip* is a change of the predicted class. A *block* is the rows that one worker handles, and
*sized* moves are those that go by a percent or a tolerance. An *engine* and the *lineage* are our
fast copies of the model and of its preprocessing.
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
from .row_blocks import RowBlock, ask_in_blocks

#: A round has this many draws, and a row gets at most this many rounds.
ROUND, MOST_ROUNDS = 512, 9
#: Drawing stops when a chance is known to within ERROR, with a confidence of 1 - RISK.
ERROR, RISK = 0.03, 1e-4
#: A proof is given up after this many parts of the box, as drawing is then cheaper.
PROOF_PARTS = 32
#: At most this many rows are handled between two reports of progress.
BLOCK_ROWS = 500
#: In each block, the engine is compared with the user's own model at this many draws.
CHECKED_DRAWS = 32
#: A rough estimate shares out about ROUGH_DRAWS draws. Each row's number is within ROUGH_RANGE.
ROUGH_DRAWS, ROUGH_RANGE = 100_000, (2, 128)


@lru_cache(maxsize=MOST_ROUNDS)
def _latin_hypercube(seed: int, n_features: int) -> Array:
    """Return one round's (features, draws) sample of the unit cube."""
    order, jitter = np.random.default_rng(seed).random((2, n_features, ROUND), np.float32)
    return (order.argsort(axis=1, kind="stable") + jitter) / ROUND


@cache
def _is_settled(draws: int) -> Array:
    """Return a mask that tells for each count of flips, from 0 to `draws`, if drawing can stop.

    It can if the exact (Clopper–Pearson) interval lies within ERROR of the observed share.
    """
    from scipy.stats import binom  # It takes long to import.

    flips = np.arange(draws + 1)
    low, high = np.clip(flips / draws + ERROR * SIGNS[:, None], 0, 1)
    not_lower = (low == 0) | (binom.sf(flips - 1, draws, low) < RISK / 2)
    not_higher = (high == 1) | (binom.cdf(flips, draws, high) < RISK / 2)
    return not_lower & not_higher


class _BoxSampler:
    """Draws points from the boxes of a block's rows. Its `rows` are indices into the block."""

    def __init__(self, block: RowBlock) -> None:
        self._block, plan = block, block.plan
        read = {column.name for column in block.adapter.columns if column.read}
        #: The box has an axis for each sized move whose feature the model reads.
        self._axes = [index for index, move in enumerate(plan.sized) if move.feature in read]
        self._moves = [plan.sized[index] for index in self._axes]
        self._whole = np.array([move.nudge.whole for move in self._moves])
        starts = block.adapter.values_of([move.feature for move in self._moves])
        ends = [
            move.by_percent(values, plan.limit * SIGNS[:, None])
            for move, values in zip(self._moves, starts, strict=True)
        ]
        #: These are the (axes, rows) corners of the boxes.
        self._low, self._high = np.min(ends, axis=1), np.max(ends, axis=1)

    def unproven(self, rows: Array) -> Array:
        """Return those of the rows whose box a short branch and bound cannot prove free of flips.

        A proof only saves time: a row that has one would not flip at any draw.
        """
        evaluator, plan, _, prediction = self._block
        box = Box(evaluator, self._moves, prediction)
        if box.space is None:
            return rows
        outcome = box.search(rows, np.full(len(rows), plan.limit), PROOF_PARTS).outcome
        return rows[outcome != SAME]

    def flips(self, rows: Array, round_: int, draws: Array) -> Array:
        """Return how many draws flip each row. `draws` has (rows, count) indices into the round."""
        evaluator, plan, _, prediction = self._block
        count, flips = draws.shape[1], np.zeros(len(rows), int)
        shares = _latin_hypercube(round_, len(plan.sized))[self._axes]
        # A draw is held twice: as its shares, and as its values.
        for batch in evaluator.batches(len(rows), 2 * count * len(self._moves)):
            perturbations = self._perturbations(rows[batch], shares[:, draws[batch]])
            flips[batch] = evaluator.flips(perturbations, prediction).reshape(-1, count).sum(axis=1)
        return flips

    def check(self, boxes: bool) -> None:
        """Raise if the user's own model contradicts the engine or the lineage at a few draws.

        Raise too if the model no longer gives the rows their classes. `boxes` also tests the
        engine's bounds, on which proofs rest.
        """
        evaluator, plan, _, prediction = self._block
        rows, draws = np.arange(len(prediction)), np.arange(CHECKED_DRAWS)
        shares = _latin_hypercube(0, len(plan.sized))[self._axes][:, draws, None]
        probes = self._perturbations(draws * len(rows) // CHECKED_DRAWS, shares)
        labels, _ = evaluator.check(probes, Perturbations(rows), boxes)
        evaluator.require(Perturbations(rows), labels[len(probes) :] == prediction)

    def _perturbations(self, rows: Array, shares: Array) -> Perturbations:
        """Return the points that lie these (axes, rows, draws) shares along the boxes' sides.

        The points are ordered by row. On an axis of whole numbers, each number is equally likely.
        """
        low, high, whole = self._low[:, rows, None], self._high[:, rows, None], self._whole
        with np.errstate(invalid="ignore"):  # An infinite value has no range, and stays as it is.
            start = np.where(whole[:, None, None], np.floor(low), low)
            end = np.where(whole[:, None, None], np.ceil(high) + 1, high)
            values = start + shares * (end - start)
        values[whole] = np.floor(values[whole])
        values = np.clip(values, low, high, out=values).reshape(len(whole), -1)
        has_range = np.repeat((low < high)[..., 0], shares.shape[2], axis=1)
        changes = {
            self._moves[axis].feature: Change.where(has_range[axis], values[axis])
            for axis in np.flatnonzero(has_range.any(axis=1))
        }
        return Perturbations(np.repeat(rows, shares.shape[2]), changes)


def _precise_chances(provable: Array, block: RowBlock) -> Array:
    """Return the chances of a block's rows, each from as many rounds of draws as it needs.

    `provable` marks the rows of the whole result for which a proof of no flip is tried first.
    """
    sampler, provable = _BoxSampler(block), provable[block.positions]
    sampler.check(boxes=bool(provable.any()))
    pending = np.flatnonzero(~provable)
    if provable.any():
        pending = np.union1d(pending, sampler.unproven(np.flatnonzero(provable)))
    flips, chances = np.zeros(len(provable), int), np.zeros(len(provable))
    for round_ in range(MOST_ROUNDS):
        if not len(pending):
            break
        every_draw = np.broadcast_to(np.arange(ROUND), (len(pending), ROUND))
        flips[pending] += sampler.flips(pending, round_, every_draw)
        draws = (round_ + 1) * ROUND
        chances[pending] = flips[pending] / draws
        pending = pending[~_is_settled(draws)[flips[pending]]]
    return chances


def _rough_chances(count: int, block: RowBlock) -> Array:
    """Return the chances of a block's rows, each from `count` draws of the first round."""
    # The rows take turns at the draws, so that their errors cancel in a sum.
    draws = (block.positions[:, None] * count + np.arange(count)) % ROUND
    sampler = _BoxSampler(block)
    sampler.check(boxes=False)
    return sampler.flips(np.arange(len(draws)), 0, draws) / count


class Chances:
    """Estimates the flip chances of a result's rows on demand, and remembers them."""

    def __init__(self, result: Result, models: FoldModels) -> None:
        """Start with a chance of 0 for the rows that cannot flip, and an unknown one for the rest.

        A row cannot flip if none of its numbers can move, or if the search that moves all numbers
        at once has proven every step up to the limit.
        """
        self._result, self._models = result, models
        sized = slice(len(result.plan.sized))
        # `nearest_move` is (rows, moves), with the step of each move in the row's flip, or 0.
        self._has_no_flip = ~result.nearest_move[:, sized].any(axis=1)
        # `first_moving_step` is (moves, rows), and 0 where a move never changes the value.
        can_move = result.first_moving_step[sized].any(axis=0)
        can_change = ~self._has_no_flip | can_move
        if result.proven_to is not None:  # It counts the steps that are proven to hold no flip.
            can_change &= result.proven_to < len(result.plan.steps)
        #: This holds each row's precise chance, or NaN until that has been estimated.
        self._known = np.where(can_change, np.nan, 0.0)
        self._can_change = np.flatnonzero(can_change)
        self._rough: Array | None = None

    def _fill(self, out: Array, work: Any, blocks: list[Array], progress: Progress | None) -> None:
        """Run `work` on each block of positions, and write the chances that it gives to `out`."""
        answers = ask_in_blocks(work, self._result, self._models, blocks, progress)
        for block, chances in zip(blocks, answers, strict=True):
            out[block] = chances

    def precise(self, positions: Any, progress: Progress | None) -> Array:
        """Return the chances at these positions in the result, each within ERROR of the truth."""
        positions = np.arange(len(self._known))[positions]
        unknown = np.unique(positions[np.isnan(self._known[positions])])
        blocks = self._models.blocks(unknown, 4 * len(self._result.plan.sized))
        blocks = [part for block in blocks for part in split(block, BLOCK_ROWS)]
        self._fill(self._known, partial(_precise_chances, self._has_no_flip), blocks, progress)
        return self._known[positions]

    def rough(self, progress: Progress | None) -> Array:
        """Return all rows' chances from a few draws each. That is quick, and right in a sum."""
        if self._rough is None:
            count = int(np.clip(ROUGH_DRAWS // len(self._known), *ROUGH_RANGE))
            blocks = self._models.blocks(self._can_change, 4 * len(self._result.plan.sized))
            rough = np.zeros(len(self._known))
            self._fill(rough, partial(_rough_chances, count), blocks, progress)
            self._rough = rough
        return self._rough


def chance_words(chance: float) -> str:
    """Return a chance in whole percents. It comes from draws, so it is never 0% or 100%."""
    return percent(min(max(chance, 0.001), 0.999), finest=0)
