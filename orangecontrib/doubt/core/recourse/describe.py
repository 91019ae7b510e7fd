"""Turns the points that a search found into ways that a user can follow.

`search.py` calls three stages in order: `round_ways` shortens the numbers, `confirm_ways` has the
model confirm each point, and `describe_ways` finds how far each change may go and writes it down.
A point has a signed step for each action, where 0 keeps the row's own value. It reaches the goal if
the model gives the wanted answer there.

An action is one feature that may change, and a step is a position on its grid of values, counted
from the row's own. A change is one non-zero step of a point. A way is a point as the user sees it,
with a `Shift` for each change. A block is the rows that one worker handles.
"""

from itertools import islice

import numpy as np

from ..util.arrays import Array, groups
from ..util.numbers import round_towards
from .action_set import ActionSet
from .advice import Shift, Way, way_of
from .candidate_evaluator import CandidateEvaluator
from .candidates import Candidates, Variants, changes_in
from .line_scan import Lines, LineScanner, ragged_arange

#: A range is a claim, so it is sampled at this many steps or more, even where a search uses fewer.
RANGE_SAMPLES = 24


def round_ways(evaluator: CandidateEvaluator, found: Candidates) -> Candidates:
    """Return the points with each number at its shortest rounding that still reaches the goal."""
    action_set, rows, points = evaluator.action_set, found.rows, found.points.copy()
    for index in np.flatnonzero(points.any(axis=0)).tolist():
        # `index` is an action, and `ways` indexes the points that change it.
        ways = np.flatnonzero(points[:, index])
        steps = points[ways, index]
        both = [_roundings(action_set, rows[ways], index, steps, out) for out in (True, False)]
        # `options` is (ways, roundings), with the fewest decimals first. A way tries only the
        # roundings before the first one that equals its present step.
        options = np.stack(both, axis=1).reshape(-1, len(ways)).T
        is_too_long = np.logical_or.accumulate(options == steps[:, None], axis=1)
        way, option = np.nonzero((options != 0) & ~is_too_long)
        if len(way):
            variants = Variants(ways[way], np.full(len(way), index), options[way, option])
            holding = variants.take(evaluator.try_variants(rows, points, variants).reached)
            changed, first = np.unique(holding.base, return_index=True)
            points[changed, index] = holding.step[first]
    return Candidates(rows, points)


def _roundings(
    action_set: ActionSet, rows: Array, index: int, steps: Array, outwards: bool
) -> Array:
    """Return (decimals, steps) steps of action `index`, rounded to ever more decimals.

    They are rounded `outwards` from the row's own value, or else towards it. Where that would
    leave the range or undo the change, the step is 0.
    """
    action, sign = action_set.actions[index], np.sign(steps)
    if action.listed is not None:
        return steps[None]
    values = action.value_at(action_set.positions(rows, index, steps))
    decimals = np.arange(action.usual_decimals, action.decimals + 1)[:, None]
    values = round_towards(values, sign if outwards else -sign, decimals)
    rounded = action_set.steps_to(rows, index, action.position_of(values))
    is_inside = (action.ends[0] <= values) & (values <= action.ends[1])
    return np.where(is_inside & (np.sign(rounded) == sign), rounded, 0)


def confirm_ways(evaluator: CandidateEvaluator, found: Candidates) -> Candidates:
    """Return the points that the user's model accepts, without the changes that they don't need."""
    rows, points = found.rows, found.points.copy()
    holds, unsettled = np.zeros(len(rows), bool), np.arange(len(rows))
    while len(unsettled):
        # One call to the model tries each point without each of its changes, and as it is.
        index, action = np.nonzero(points[unsettled])
        drops = Variants(unsettled[index], action, np.zeros_like(index))
        answers = evaluator.confirm(
            np.append(rows[drops.base], rows[unsettled]),
            np.vstack((drops.apply(points), points[unsettled])),
        )
        needless, holds[unsettled] = np.split(answers, [len(index)])
        # Each point drops only its first needless change, and is then tried again.
        unsettled, first = np.unique(drops.base[needless], return_index=True)
        points[unsettled, action[needless][first]] = 0
    return Candidates(rows, points).take(holds)


def describe_ways(
    evaluator: CandidateEvaluator, scanner: LineScanner, found: Candidates
) -> list[tuple[Way, ...]]:
    """Turn each confirmed point in `found` into a `Way`, and return a tuple of ways for each row.

    A row's ways keep their order in `found`, and a row without points gets an empty tuple.

    Each change gets its alternatives: other values that still reach the goal while the point's
    other changes stay as they are. A number has at most one, the furthest that it may go, and a
    category may have several. They are first searched for, then confirmed by the user's model, and
    last written into the shifts.
    """
    action_set, (rows, points) = evaluator.action_set, found
    # `way`, `action` and `step` have an entry for each change. `way` indexes `rows` and `points`.
    changes = changes_in(points)
    way, action, step = changes
    is_category = action_set.is_category[action]
    # These index the changes: the numeric ones, and the categorical ones.
    numbers, categories = np.flatnonzero(~is_category), np.flatnonzero(is_category)
    # `ends` has each numeric change's furthest step. The change is capped if the goal is lost
    # beyond that step, and sure if no value before that step can miss the goal unseen.
    is_capped, is_sure = np.zeros(len(way), bool), np.ones(len(way), bool)
    ends, is_capped[numbers], is_sure[numbers] = _range_ends(
        evaluator, scanner, found, changes.take(numbers)
    )
    # `others` has the steps to other categories that would do, and `which` indexes `categories`.
    which, others = _other_categories(evaluator, found, changes.take(categories))

    # Pool the alternative steps of both kinds, and keep those that the model confirms. `owner` has
    # the index of each one's change. A range that ends at the change itself gives no alternative.
    owner, steps = np.append(numbers, categories[which]), np.append(ends, others)
    is_new = steps != step[owner]
    owner, steps = owner[is_new], steps[is_new]
    further = Variants(way[owner], action[owner], steps)
    holds = evaluator.confirm(rows[further.base], further.apply(points))
    values = action_set.values(rows[further.base], further.action, steps)
    alternatives: list[tuple[float, ...]] = [()] * len(way)
    for change, value in zip(owner[holds], values[holds].tolist(), strict=True):
        alternatives[change] += (value,)

    # This yields a `Shift` for each change. The fields are its feature, old value, new value,
    # alternatives and three flags.
    shifts = map(
        Shift,
        [action_set.names[index] for index in action],
        action_set.origin[rows[way], action].tolist(),
        action_set.values(rows[way], action, step).tolist(),
        alternatives,
        is_category.tolist(),
        is_capped.tolist(),
        is_sure.tolist(),
    )
    # The shifts are in the order of their points, so each point takes as many as it has changes.
    ways: list[tuple[Way, ...]] = [()] * len(evaluator.adapter)
    for row, point, cost in zip(rows, points, action_set.costs(*found).tolist(), strict=True):
        taken = tuple(islice(shifts, int(np.count_nonzero(point))))
        ways[row] += (way_of(evaluator.adapter, taken, cost),)
    return ways


def _range_ends(
    evaluator: CandidateEvaluator, scanner: LineScanner, found: Candidates, changes: Variants
) -> tuple[Array, Array, Array]:
    """Find how much further each numeric change of the points can go and still reach the goal.

    Return three arrays with an entry for each change: the furthest such step, whether the goal is
    lost beyond that step, and whether the goal surely holds at every value up to that step.
    """
    action_set, (base, action, step) = evaluator.action_set, changes
    rows, sign = found.rows[base], np.sign(step)
    last = action_set.max_steps[(sign > 0).astype(int), rows, action]
    # Each line runs outwards, from one step past the change to the last step allowed.
    lines = Lines(base, action, sign, np.abs(step) + 1, last)
    n_samples = max(scanner.n_samples, RANGE_SAMPLES)
    # This is the first unsigned step at which the goal is missed, or 0 if none was seen.
    lost = scanner.first_where(*found, lines, False, n_samples)
    ends = sign * np.where(lost > 0, lost - 1, last)
    # Round each end inwards, to the fewest decimals at which the range still holds the change.
    for index, in_group in groups(action):
        options = _roundings(action_set, rows[in_group], index, ends[in_group], outwards=False)
        options = np.vstack((options, ends[in_group]))
        first = (np.abs(options) >= np.abs(step[in_group])).argmax(axis=0)
        ends[in_group] = options[first, np.arange(len(in_group))]
    return ends, lost > 0, scanner.is_complete(lines, n_samples)


def _other_categories(
    evaluator: CandidateEvaluator, found: Candidates, changes: Variants
) -> tuple[Array, Array]:
    """Try each categorical change of the points at every allowed value.

    Return the pairs that still reach the goal, as the change's index and the step.
    """
    down, up = evaluator.action_set.max_steps[:, found.rows[changes.base], changes.action]
    owner, rank = ragged_arange(down + up)
    steps = rank - down[owner] + (rank >= down[owner])  # This skips 0, the row's own value.
    holds = evaluator.try_variants(*found, changes.take(owner)._replace(step=steps)).reached
    return owner[holds], steps[holds]
