"""Checks the search of a block of rows against the user's whole model, at a sample of points.

A search rests on our copies of the model: an engine, and the traced preprocessing. `blocks` calls
`verify_block` to compare them with the model itself. A *probe* is one point of the sample, and its
*claim* is the outcome that the search implies there: SAME class, CHANGED, or UNSURE for no claim.
The flips that are printed are all confirmed later, with their explanations.

An *engine* is a fast stand-in that bounds the model's scores. A *move* gives the values that one
feature is tried at, and a *flip* is a change of the predicted class. `sample` holds positions in
the block.
"""

import numpy as np

from ..features.moves import differs
from ..features.plan import Plan
from ..model.adapter import ModelAdapter
from ..model.decision import CHANGED, SAME, UNSURE, changed
from ..model.evaluator import Evaluator
from ..model.outputs import Fingerprint
from ..model.perturbations import Change, Perturbations
from ..model.probes import boundary_probes, structure_probes
from ..util.arrays import Array, groups
from .joint.search import JointFlips
from .single.move_grid import MoveGrid
from .single.search import SingleFlips

#: For each predicted class, this many of the rows nearest the boundary are in the sample.
NEAREST_ROWS = 4
#: If the sampled rows have at most `ALL_STEPS` single steps, all are probed. Otherwise,
#: `SAMPLED_STEPS` of them are.
ALL_STEPS, SAMPLED_STEPS = 400, 64
#: This many probes move all numbers at once, and up to this many joint flips are probed.
JOINT_PROBES = 16


def verify_block(
    evaluator: Evaluator, plan: Plan, singles: SingleFlips, joint: JointFlips | None, rare: Array
) -> Fingerprint:
    """Return the model's answers, or raise an EngineFailure if they contradict the search.

    The probes start from the rows nearest the boundary, and from those at the positions `rare`.
    """
    adapter, prediction = evaluator.adapter, singles.prediction
    sample = np.array(list(dict.fromkeys([*_nearest_rows(singles), *rare.tolist()])))
    steps, step_claims = _single_probes(adapter, plan, sample, singles.first_steps)
    parts, claims = [Perturbations(sample), steps], [np.full(len(sample), SAME), step_claims]
    if evaluator.has_shortcuts:
        together, joint_claims = _joint_probes(adapter, plan, sample, joint)
        further = [boundary_probes(evaluator, steps, prediction), structure_probes(adapter, sample)]
        parts += [together, *further]
        claims += [joint_claims, np.full(sum(map(len, further)), UNSURE)]
    probes, claimed = Perturbations.joined(parts), np.concatenate(claims)
    labels, fingerprint = evaluator.check(probes, boxes=plan.joint)
    flips = changed(prediction[probes.rows], labels)
    evaluator.require(probes, (claimed == UNSURE) | (flips == (claimed == CHANGED)))
    return fingerprint


def _nearest_rows(singles: SingleFlips) -> list[int]:
    """Return the positions of the few rows of each predicted class that are nearest to a flip."""
    distance = singles.margin
    if np.isnan(distance[0]):  # Without an engine, only the flips tell where the boundary is.
        steps = singles.first_steps
        distance = np.where(steps > 0, steps, np.inf).min(axis=(0, 1))
    nearest = []
    for label in classes_in(singles.prediction):
        rows = np.flatnonzero(singles.prediction == label)
        if len(rows) > NEAREST_ROWS:
            rows = rows[np.argpartition(distance[rows], NEAREST_ROWS)[:NEAREST_ROWS]]
        nearest += rows.tolist()
    return nearest


def classes_in(labels: Array) -> list[object]:
    """Return each label that occurs, once. They need not be of a kind that can be sorted."""
    return list(dict.fromkeys(labels.tolist()))


def _single_probes(
    adapter: ModelAdapter, plan: Plan, sample: Array, first_steps: Array
) -> tuple[Perturbations, Array]:
    """Return probes that each take a step of one move in a sampled row, and their claims.

    `first_steps` has the first step that flips, or 0, as (moves, 2, rows). Steps before that one
    are claimed to keep the class, and nothing is claimed of those after it. The probes that flip
    come first, as they lead to the boundary.
    """
    moves = plan.moves_for(adapter.encode)
    names = [move.feature for move in moves]
    read = {column.name for column in adapter.columns if column.read}
    random, candidates = np.random.default_rng(0), []
    for n_steps, group in groups(np.array([move.n_steps for move in moves])):
        group = group[[names[index] in read for index in group]]
        if not len(group) or not n_steps:
            continue
        raw = np.array([adapter.values(names[index])[sample] for index in group])
        values = MoveGrid([moves[index] for index in group], raw).whole()  # (moves, 2, steps, rows)
        # `cells` and `flipping` are flat indices into `values`.
        cells = np.flatnonzero(differs(raw[:, None, None], values))
        if len(cells) > ALL_STEPS:
            cells = random.choice(cells, ALL_STEPS + 1, replace=False)
        firsts = first_steps[:, :, sample][group]
        flipping = np.flatnonzero(firsts[:, :, None] == np.arange(1, n_steps + 1)[:, None])
        move, side, step, row = np.unravel_index(np.union1d(cells, flipping), values.shape)
        first = firsts[move, side, row]
        is_before = (first == 0) | (step + 1 < first)
        claim = np.select([is_before, step + 1 == first], [SAME, CHANGED], UNSURE)
        # A candidate is a row of the block, a position in `moves`, the new value and the claim.
        candidates.append((sample[row], group[move], values[move, side, step, row], claim))
    if not candidates:
        return Perturbations(np.empty(0, int)), np.empty(0, int)

    row, move, value, claim = map(np.concatenate, zip(*candidates, strict=True))
    order = random.permutation(len(row))
    flips, others = order[claim[order] == CHANGED], order[claim[order] != CHANGED]
    if len(order) > ALL_STEPS:
        flips = flips[: SAMPLED_STEPS // 4]
        others = others[: SAMPLED_STEPS - len(flips)]
    kept = np.append(flips, others)
    return Perturbations.one_change_each(row[kept], names, move[kept], value[kept]), claim[kept]


def _joint_probes(
    adapter: ModelAdapter, plan: Plan, sample: Array, joint: JointFlips | None
) -> tuple[Perturbations, Array]:
    """Return probes in which all numbers move at once, and their claims.

    Some are flips that a joint search found. The others lie in a sampled row's largest proven box,
    or else in that of the limit, and half of those are corners.
    """
    rows = np.resize(sample, JOINT_PROBES if plan.sized else 0)
    proven_to = joint.proven_to[rows] if joint else np.zeros(len(rows), int)
    shares = np.random.default_rng(0).uniform(-1, 1, (len(rows), len(plan.sized)))
    shares[::2] = np.sign(shares[::2])
    percents = shares * np.where(proven_to > 0, plan.percent(proven_to), plan.limit)[:, None]
    claims = np.where(proven_to > 0, SAME, UNSURE)
    if joint:
        flipped = np.flatnonzero(np.count_nonzero(joint.percents, axis=1) > 1)[:JOINT_PROBES]
        rows, percents = np.append(rows, flipped), np.vstack((percents, joint.percents[flipped]))
        claims = np.append(claims, np.full(len(flipped), CHANGED))
    changes = {}
    for move, percent in zip(plan.sized, percents.T, strict=True):
        start = adapter.values(move.feature)[rows]
        end = move.by_percent(start, percent)
        moved = differs(start, end) & (percent != 0)
        if moved.any():
            changes[move.feature] = Change.where(moved, end)
    return Perturbations(rows, changes), claims
