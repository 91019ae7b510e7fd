"""Holds a finished search to the untraced model: all its nearest flips, and a sample of the rest.

The sample has about the same number of points for one row as for a million. With few rows, it
holds every step of every move.
"""

from typing import NamedTuple

import numpy as np

from ..aliases import Array
from ..decision import CHANGED, SAME, UNSURE, changed
from ..evaluator import Evaluator
from ..grouping import groups
from ..judge import Fingerprint, Judge
from ..jury import Jury, dispatch_to_judges
from ..moves.move import differs
from ..moves.plan import Plan
from ..probes import boundary_probes, rare_rows, structure_probes
from ..progress import Progress
from ..questions import Change, Questions
from ..result import Result
from .engine import AttachedEngine
from .flip_points import FlipPoints
from .grid import MoveGrid

#: For each predicted class, this many of the rows nearest the boundary are in the sample.
NEAREST_ROWS = 4
#: If the sample's rows have no more single moves than the first, all are probed; else the second.
ALL_MOVES, SAMPLED_MOVES = 400, 64
#: The probes in which all numbers move at once.
JOINT_PROBES = 16


class _Block(NamedTuple):
    """What the result says of a block of rows: those of the sample first, then doubtful ones."""

    plan: Plan
    attached: AttachedEngine | None
    prediction: Array
    nearest_move: Array
    sized_percents: Array
    #: (moves, 2, sampled rows) the first step that flips; 0 if none.
    first_steps: Array
    #: (sampled rows) the last step whose box is proven; 0 if none.
    proven_to: Array


def verify_search(
    result: Result,
    jury: Jury,
    engines: list[AttachedEngine | None],
    margins: Array,
    progress: Progress | None,
) -> None:
    """Raise an EngineFailure on any mismatch, and leave each judge with its fingerprint.

    `engines` has one for each judge. `margins` tells how far each row is from the boundary, and
    is NaN where no engine served it.
    """
    jobs = []
    by_engine = ~np.isnan(margins)
    for key, positions in groups(2 * result.fold + by_engine):
        fold, attached = key // 2, engines[key // 2] if key % 2 else None
        judge, sample = jury.judges[fold], _sample(result, jury, positions, margins)
        doubtful = positions[result.doubt[positions]]
        if attached is None and not judge.uses_lineage:  # the model itself has found them
            doubtful = doubtful[:0]
        blocks = jury.blocks(doubtful, len(result.plan.moves)) or [doubtful]
        jobs.append((fold, attached, sample, blocks[0]))
        jobs += [(fold, attached, sample[:0], block) for block in blocks[1:]]

    def piece(attached: AttachedEngine | None, sample: Array, doubtful: Array) -> tuple:
        at = np.append(sample, doubtful)
        proven_to = 0 * sample if result.proven_to is None else result.proven_to[sample]
        return jury.judge_for(at), _Block(
            result.plan,
            attached,
            result.prediction[at],
            result.nearest_move[doubtful],
            result.sized_percents[doubtful],
            result.first_steps[:, :, sample],
            proven_to,
        )

    pieces = (piece(*job[1:]) for job in jobs)
    fingerprints = dispatch_to_judges(_verify_block, pieces, len(jobs), progress)
    for (fold, *_), fingerprint in zip(jobs, fingerprints, strict=True):
        jury.judges[fold].fingerprint = fingerprint or jury.judges[fold].fingerprint


def _sample(result: Result, jury: Jury, positions: Array, margins: Array) -> Array:
    """Return the rows to probe: each class's nearest to the boundary, then the rare ones."""
    nearness, prediction = margins[positions], result.prediction[positions]
    if np.isnan(nearness[0]):  # without an engine, only the flips tell where the boundary is
        nearness = result.first_doubted()[positions]
    nearest = []
    classes = jury.judges[result.fold[positions[0]]].classes
    for label in dict.fromkeys(prediction.tolist()) if classes is None else classes:
        own = np.flatnonzero(prediction == label)
        if len(own) > NEAREST_ROWS:
            own = own[np.argpartition(nearness[own], NEAREST_ROWS)[:NEAREST_ROWS]]
        nearest += own.tolist()
    rare = rare_rows(jury.judges[result.fold[positions[0]]], result.rows[positions])
    return positions[list(dict.fromkeys([*nearest, *rare.tolist()]))]


def _verify_block(judge: Judge, block: _Block) -> Fingerprint | None:
    evaluator, prediction = Evaluator(judge, block.attached), block.prediction
    n_sampled = len(block.proven_to)
    points = FlipPoints(judge, block.plan, block.nearest_move, block.sized_percents, n_sampled)
    flips = points.questions(np.arange(len(block.nearest_move)), points.end)
    if not n_sampled:
        evaluator.require(flips, changed(prediction[flips.rows], evaluator.untraced.labels(flips)))
        return None

    sample = np.arange(n_sampled)
    moves, outcomes = _single_probes(judge, block)
    parts, claims = [Questions(sample), moves], [np.full(n_sampled, SAME), outcomes]
    if evaluator.has_shortcuts:
        joint, outcomes = _joint_probes(judge, block)
        further = [boundary_probes(evaluator, moves, prediction), structure_probes(judge, sample)]
        parts += [joint, *further]
        claims += [outcomes, np.full(sum(map(len, further)), UNSURE)]
    probes = Questions.joined(parts)
    labels, fingerprint = evaluator.check(probes, flips, boxes=block.plan.joint)
    claimed = np.concatenate([*claims, np.full(len(flips), CHANGED)])
    asked = Questions.joined([probes, flips])
    found = changed(prediction[asked.rows], labels)
    evaluator.require(asked, (claimed == UNSURE) | (found == (claimed == CHANGED)))
    return fingerprint


def _single_probes(judge: Judge, block: _Block) -> tuple[Questions, Array]:
    """Return steps of single moves of the sampled rows, and the outcome that the search claims.

    The first steps that flip come first, as they lead to the boundary.
    """
    moves, n_sampled = judge.moves_of(block.plan), len(block.proven_to)
    read = {column.name for column in judge.columns if column.read}
    random, found = np.random.default_rng(0), []
    # A grid needs moves with as many steps each.
    for n_steps, alike in groups(np.array([move.n_steps for move in moves])):
        alike = alike[[moves[index].feature in read for index in alike]]
        if not len(alike) or not n_steps:
            continue
        raw = judge.values_of([moves[index].feature for index in alike])[:, :n_sampled]
        values = MoveGrid([moves[index] for index in alike], raw).whole()
        cells = np.flatnonzero(differs(raw[:, None, None], values))
        if len(cells) > ALL_MOVES:
            cells = random.choice(cells, ALL_MOVES + 1, replace=False)
        first_steps = block.first_steps[alike]
        move, side, row = np.nonzero(first_steps)
        flipping = np.ravel_multi_index(
            (move, side, first_steps[move, side, row] - 1, row), values.shape
        )
        move, side, step, row = np.unravel_index(np.union1d(cells, flipping), values.shape)
        first = first_steps[move, side, row].astype(int)
        is_before = (first == 0) | (step + 1 < first)
        outcome = np.select([is_before, step + 1 == first], [SAME, CHANGED], UNSURE)
        found.append((row, alike[move], values[move, side, step, row], outcome))
    if not found:
        return Questions(np.empty(0, int)), np.empty(0, int)
    row, move, value, outcome = map(np.concatenate, zip(*found, strict=True))
    order = random.permutation(len(row))
    flips, others = order[outcome[order] == CHANGED], order[outcome[order] != CHANGED]
    if len(order) > ALL_MOVES:
        flips = flips[: SAMPLED_MOVES // 4]
        others = others[: SAMPLED_MOVES - len(flips)]
    order, names = np.append(flips, others), [move.feature for move in moves]
    return Questions.one_change_each(row[order], names, move[order], value[order]), outcome[order]


def _joint_probes(judge: Judge, block: _Block) -> tuple[Questions, Array]:
    """Return points at which all numbers move at once, and the outcome that the search claims.

    Half are corners of a box. It is the row's largest proven one, or else that of the limit.
    """
    plan, random = block.plan, np.random.default_rng(0)
    rows = np.arange(JOINT_PROBES if plan.sized else 0) % len(block.proven_to)
    is_proven = block.proven_to[rows] > 0
    sizes = np.where(is_proven, plan.percent(block.proven_to[rows]), plan.limit)
    shares = random.uniform(-1, 1, (len(plan.sized), len(rows)))
    shares[:, ::2] = np.sign(shares[:, ::2])
    changes = {}
    for move, own in zip(plan.sized, shares, strict=True):
        start = judge.values(move.feature)[rows]
        end = move.by_percent(start, own * sizes)
        if (moved := differs(start, end)).any():
            changes[move.feature] = Change.where(moved, end)
    return Questions(rows, changes), np.where(is_proven, SAME, UNSURE)
