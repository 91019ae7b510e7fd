"""Turns points into ways: the model confirms each, and is asked how far it holds."""

import numpy as np

from ..util.arrays import Array, groups
from ..util.numbers import rounded_along
from .action_set import ActionSet
from .advice import Shift, Way, way_of
from .candidate_evaluator import CandidateEvaluator, Variants
from .candidates import Candidates
from .line_scan import Lines, LineScanner, ragged_arange

#: A range is a claim, so it gets a closer look than a search does.
RANGE_POINTS = 24


def confirm_ways(evaluator: CandidateEvaluator, found: Candidates) -> Candidates:
    """The points that the model accepts, without the changes that it does not need."""
    rows, points = found.rows, found.points.copy()
    holds, unsettled = np.zeros(len(rows), bool), np.arange(len(rows))
    while len(unsettled):
        # In one call to the model: each point without each of its changes, and as it is.
        at, action = np.nonzero(points[unsettled])
        drops = Variants(unsettled[at], action, np.zeros_like(at))
        answers = evaluator.confirm(
            np.append(rows[drops.base], rows[unsettled]),
            np.vstack((drops.apply(points), points[unsettled])),
        )
        needless, holds[unsettled] = np.split(answers, [len(at)])
        unsettled, first = np.unique(drops.base[needless], return_index=True)
        points[unsettled, action[needless][first]] = 0
    return Candidates(rows, points).take(holds)


def describe_ways(
    evaluator: CandidateEvaluator, scanner: LineScanner, found: Candidates
) -> list[Way]:
    action_set, (rows, points) = evaluator.action_set, found
    way, action = np.nonzero(points)
    changes = Variants(way, action, points[way, action])
    is_category = action_set.is_category[action]
    onwards: list[list[float]] = [[] for _ in way]
    ends, is_sure = np.zeros(len(way), bool), np.ones(len(way), bool)

    numbers, categories = np.flatnonzero(~is_category), np.flatnonzero(is_category)
    edges, ends[numbers], is_sure[numbers] = _edges(
        evaluator, scanner, found, changes.take(numbers)
    )
    owner, others = _other_categories(evaluator, found, changes.take(categories))
    owner, steps = np.append(numbers, categories[owner]), np.append(edges, others)
    is_new = steps != changes.step[owner]
    further = changes.take(owner)._replace(step=steps).take(is_new)
    holds = evaluator.confirm(rows[further.base], further.apply(points))
    values = action_set.values(rows[further.base], further.action, further.step)
    for change, value in zip(owner[is_new][holds].tolist(), values[holds].tolist(), strict=True):
        onwards[change].append(value)

    starts, values = (
        action_set.origin[rows[way], action],
        action_set.values(rows[way], action, changes.step),
    )
    shifts: list[list[Shift]] = [[] for _ in rows]
    fields = (way, action, starts, values, is_category, ends, is_sure)
    for more, (at, index, start, value, *facts) in zip(
        onwards, zip(*(field.tolist() for field in fields), strict=True), strict=True
    ):
        shifts[at].append(Shift(action_set.actions[index].name, start, value, tuple(more), *facts))
    costs = action_set.costs(rows, points).tolist()
    return [way_of(evaluator.adapter, tuple(own), c) for own, c in zip(shifts, costs, strict=True)]


def _edges(
    evaluator: CandidateEvaluator, scanner: LineScanner, found: Candidates, changes: Variants
) -> tuple[Array, Array, Array]:
    """Each number's last step that holds, whether there are more, and whether that is sure."""
    sign = np.sign(changes.step)
    last = evaluator.action_set.max_steps[
        (sign > 0).astype(int), found.rows[changes.base], changes.action
    ]
    lines = Lines(changes.base, changes.action, sign, np.abs(changes.step) + 1, last)
    points = max(scanner.points, RANGE_POINTS)
    lost = scanner.first_where(*found, lines, False, points)
    edges = sign * np.where(lost > 0, lost - 1, last)
    edges = rounded_edges(evaluator.action_set, found.rows, changes, edges)
    return edges, lost > 0, scanner.is_complete(lines, points)


def _other_categories(
    evaluator: CandidateEvaluator, found: Candidates, changes: Variants
) -> tuple[Array, Array]:
    """The positions of some changes, and each step that would do in their place."""
    down, up = evaluator.action_set.max_steps[:, found.rows[changes.base], changes.action]
    owner, rank = ragged_arange(down + up)
    steps = rank - down[owner] + (rank >= down[owner])
    holds = evaluator.try_variants(*found, changes.take(owner)._replace(step=steps)).reached
    return owner[holds], steps[holds]


def _roundings(
    action_set: ActionSet, rows: Array, index: int, steps: Array, outwards: bool
) -> Array:
    """Return (decimals, n) steps of one lever, rounded to ever more decimals from the usual.

    They are rounded away from the row's own value, or towards it. Where that would leave the
    range or undo the change, the step is 0.
    """
    action, sign = action_set.actions[index], np.sign(steps)
    if action.listed is not None:
        return steps[None]
    values = action.value_at(action_set.positions(rows, index, steps))
    decimals = np.arange(action.usual_decimals, action.decimals + 1)[:, None]
    values = rounded_along(values, sign if outwards else -sign, decimals)
    rounded = action_set.steps_to(rows, index, action.neighbors(values)[1] - 1)
    is_inside = (action.ends[0] <= values) & (values <= action.ends[1])
    return np.where(is_inside & (np.sign(rounded) == sign), rounded, 0)


def round_ways(evaluator: CandidateEvaluator, found: Candidates) -> Candidates:
    """Return the points with each number at its shortest rounding that still reaches the goal."""
    action_set, rows, points = evaluator.action_set, found.rows, found.points.copy()
    for index in np.flatnonzero(points.any(axis=0)).tolist():
        ways = np.flatnonzero(points[:, index])
        steps = points[ways, index]
        both = [
            _roundings(action_set, rows[ways], index, steps, outwards) for outwards in (True, False)
        ]
        # (ways, options) with the fewest decimals first, up to the first that changes nothing
        options = np.stack(both, axis=1).reshape(-1, len(ways)).T
        way, option = np.nonzero((options != 0) & ~np.cumsum(options == steps[:, None], 1, bool))
        if len(way):
            variants = Variants(ways[way], np.full(len(way), index), options[way, option])
            holding = variants.take(evaluator.try_variants(rows, points, variants).reached)
            changed, first = np.unique(holding.base, return_index=True)
            points[changed, index] = holding.step[first]
    return Candidates(rows, points)


def rounded_edges(action_set: ActionSet, rows: Array, changes: Variants, edges: Array) -> Array:
    """Return the far end of each change's range, at its shortest rounding within that range."""
    edges = edges.copy()
    for index, own in groups(changes.action):
        options = _roundings(action_set, rows[changes.base[own]], index, edges[own], outwards=False)
        options = np.vstack((options, edges[own]))
        first = (np.abs(options) >= np.abs(changes.step[own])).argmax(axis=0)
        edges[own] = options[first, np.arange(len(own))]
    return edges
