"""Holds the search of a block of rows to the untraced model, at a sample of its points.

The sample has about as many points for one row as for thousands. With few rows, it holds every step
of every move. The flips that are printed are all confirmed later, with their explanations.
"""

import numpy as np

from ..features.moves import differs
from ..features.plan import Plan
from ..model.adapter import Fingerprint, ModelAdapter
from ..model.decision import CHANGED, SAME, UNSURE, changed
from ..model.evaluator import Evaluator
from ..model.perturbations import Change, Perturbations
from ..model.probes import boundary_probes, structure_probes
from ..util.arrays import Array, groups
from .joint.search import JointFlips
from .single.move_grid import MoveGrid
from .single.search import Singles

#: For each predicted class, this many of the rows nearest the boundary are in the sample.
NEAREST_ROWS = 4
#: If the sample's rows have no more single moves than the first, all are probed; else the second.
ALL_MOVES, SAMPLED_MOVES = 400, 64
#: The probes in which all numbers move at once, and the most joint flips that are probed.
JOINT_PROBES = 16


def verify_block(
    evaluator: Evaluator, plan: Plan, singles: Singles, joint: JointFlips | None, rare: Array
) -> Fingerprint:
    """Raise an EngineFailure on any mismatch, or else return the model's fingerprint.

    `rare` are the positions of rows with rare values, which join the sample.
    """
    adapter, prediction = evaluator.adapter, singles.prediction
    sample = np.array(list(dict.fromkeys([*_nearest_rows(singles), *rare.tolist()])))
    moves, outcomes = _single_probes(adapter, plan, sample, singles.first_steps[:, :, sample])
    parts, claims = [Perturbations(sample), moves], [np.full(len(sample), SAME), outcomes]
    if evaluator.has_shortcuts:
        together, outcomes = _joint_probes(adapter, plan, sample, joint)
        further = [boundary_probes(evaluator, moves, prediction), structure_probes(adapter, sample)]
        parts += [together, *further]
        claims += [outcomes, np.full(sum(map(len, further)), UNSURE)]
    probes, claimed = Perturbations.joined(parts), np.concatenate(claims)
    labels, fingerprint = evaluator.check(probes, boxes=plan.joint)
    found = changed(prediction[probes.rows], labels)
    evaluator.require(probes, (claimed == UNSURE) | (found == (claimed == CHANGED)))
    return fingerprint


def _nearest_rows(singles: Singles) -> list[int]:
    """Return the rows of each predicted class that lie nearest the boundary."""
    distance = singles.margin
    if np.isnan(distance[0]):  # without an engine, only the flips tell where the boundary is
        steps = singles.first_steps.reshape(-1, len(distance))
        distance = np.where(steps > 0, steps, np.inf).min(axis=0)
    nearest = []
    for label in classes_in(singles.prediction):
        own = np.flatnonzero(singles.prediction == label)
        if len(own) > NEAREST_ROWS:
            own = own[np.argpartition(distance[own], NEAREST_ROWS)[:NEAREST_ROWS]]
        nearest += own.tolist()
    return nearest


def classes_in(labels: Array) -> list[object]:
    """Return each label that occurs, once. They need not be of a kind that can be sorted."""
    return list(dict.fromkeys(labels.tolist()))


def _single_probes(
    adapter: ModelAdapter, plan: Plan, sample: Array, sampled_steps: Array
) -> tuple[Perturbations, Array]:
    """Return steps of single moves of the sampled rows, and the outcome that the search claims.

    `sampled_steps` is (moves, 2, sampled rows): the first step that flips, or 0.
    The first steps that flip come first, as they lead to the boundary.
    """
    moves = plan.moves_for(adapter.encode)
    read = {column.name for column in adapter.columns if column.read}
    random, found = np.random.default_rng(0), []
    # A grid needs moves with as many steps each.
    for n_steps, alike in groups(np.array([move.n_steps for move in moves])):
        alike = alike[[moves[index].feature in read for index in alike]]
        if not len(alike) or not n_steps:
            continue
        raw = np.array([adapter.values(moves[index].feature)[sample] for index in alike])
        values = MoveGrid([moves[index] for index in alike], raw).whole()
        cells = np.flatnonzero(differs(raw[:, None, None], values))
        if len(cells) > ALL_MOVES:
            cells = random.choice(cells, ALL_MOVES + 1, replace=False)
        first_steps = sampled_steps[alike]
        move, side, row = np.nonzero(first_steps)
        flipping = np.ravel_multi_index(
            (move, side, first_steps[move, side, row] - 1, row), values.shape
        )
        move, side, step, row = np.unravel_index(np.union1d(cells, flipping), values.shape)
        first = first_steps[move, side, row].astype(int)
        is_before = (first == 0) | (step + 1 < first)
        outcome = np.select([is_before, step + 1 == first], [SAME, CHANGED], UNSURE)
        found.append((sample[row], alike[move], values[move, side, step, row], outcome))
    if not found:
        return Perturbations(np.empty(0, int)), np.empty(0, int)
    row, move, value, outcome = map(np.concatenate, zip(*found, strict=True))
    order = random.permutation(len(row))
    flips, others = order[outcome[order] == CHANGED], order[outcome[order] != CHANGED]
    if len(order) > ALL_MOVES:
        flips = flips[: SAMPLED_MOVES // 4]
        others = others[: SAMPLED_MOVES - len(flips)]
    order, names = np.append(flips, others), [move.feature for move in moves]
    return Perturbations.one_change_each(row[order], names, move[order], value[order]), outcome[
        order
    ]


def _joint_probes(
    adapter: ModelAdapter, plan: Plan, sample: Array, joint: JointFlips | None
) -> tuple[Perturbations, Array]:
    """Return points at which all numbers move at once, and the outcome that the search claims.

    Some are flips that a joint search found. The others lie in a sampled row's largest proven box,
    or else in that of the limit, and half of those are corners.
    """
    rows = np.resize(sample, JOINT_PROBES if plan.sized else 0)
    proven_to = joint.proven_to[rows] if joint else np.zeros(len(rows), int)
    shares = np.random.default_rng(0).uniform(-1, 1, (len(rows), len(plan.sized)))
    shares[::2] = np.sign(shares[::2])
    percents = shares * np.where(proven_to > 0, plan.percent(proven_to), plan.limit)[:, None]
    outcomes = np.where(proven_to > 0, SAME, UNSURE)
    if joint:
        flipped = np.flatnonzero(np.count_nonzero(joint.percents, axis=1) > 1)[:JOINT_PROBES]
        rows, percents = np.append(rows, flipped), np.vstack((percents, joint.percents[flipped]))
        outcomes = np.append(outcomes, np.full(len(flipped), CHANGED))
    changes = {}
    for move, own in zip(plan.sized, percents.T, strict=True):
        start = adapter.values(move.feature)[rows]
        end = move.by_percent(start, own)
        if (moved := differs(start, end) & (own != 0)).any():
            changes[move.feature] = Change.where(moved, end)
    return Perturbations(rows, changes), outcomes
