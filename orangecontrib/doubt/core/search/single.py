"""The one-at-a-time search: the first step of each feature that changes the class."""

from typing import NamedTuple

import numpy as np

from ..aliases import Array
from ..decision import CHANGED, UNSURE, changed
from ..errors import DoubtError
from ..judge import Judge
from ..moves.plan import Plan
from ..words import listing
from .engine import AttachedEngine
from .grid import SIGNS, Grid, Paths
from .outcomes import find_outcomes

#: Numbers beyond this overflow somewhere in most models: they get no engine.
HUGE = 1e30
AUDITED_ROWS = 16


class EngineMismatch(Exception):
    """The model contradicted its engine, which must not be trusted."""


class Found(NamedTuple):
    prediction: Array
    #: (features, 2, rows) the number of the first step that flips; 0 if none
    levels: Array
    #: (features, rows) whether the value could move at all
    movable: Array
    by_engine: bool


def read_values(judge: Judge, plan: Plan) -> Array:
    """(features, rows) the values to nudge."""
    return np.array([judge.values(name) for name in plan.features], dtype=float)


def open_paths(judge: Judge, plan: Plan, raw: Array) -> Array:
    """(features, 2, rows): whether the limit moves a value that the model reads."""
    ends = _raw_grid(plan, raw).ends()
    finite = np.isfinite(raw)[:, None]
    if (overflow := np.isinf(ends) & finite).any():
        names = [plan.features[index] for index in np.flatnonzero(overflow.any(axis=(1, 2)))]
        raise DoubtError(f"{listing(names)} has values too large to nudge. Rescale it.")
    live = (ends != raw[:, None]) & finite
    unread = {column.name for column in judge.columns if not column.read}
    live[[name in unread for name in plan.features]] = False
    return live


def _raw_grid(plan: Plan, raw: Array) -> Grid:
    return Grid(plan, range(len(raw)), raw, [()] * len(raw))


def search(judge: Judge, plan: Plan, attached: AttachedEngine | None, audit: bool) -> Found:
    """Search one block of rows. With `audit`, the model vouches for a sample of them."""
    raw = read_values(judge, plan)
    live = open_paths(judge, plan, raw)
    levels = np.zeros(live.shape, np.min_scalar_type(-len(plan.steps) - 2))
    left = live.copy()
    prediction = None
    if attached is not None:
        prediction = _search_by_engine(judge, plan, attached, raw, left, levels, audit)
    by_engine = prediction is not None
    if prediction is None:
        prediction = _predict_steadily(judge)
    if left.any():
        paths = Paths.where(left)
        unknown = np.ones((len(plan.steps), len(paths.row)), bool)
        levels[paths] = _first_flips(judge, plan, raw, prediction, paths, ~unknown, unknown)
    return Found(prediction, levels, live[:, 0] | live[:, 1], by_engine)


def _predict_steadily(judge: Judge) -> Array:
    rows = np.arange(len(judge))
    prediction = judge.labels(rows, {})
    if not judge.repeatable:
        again = np.resize(rows, max(len(rows), 64))  # few rows are asked many times
        if (judge.labels(again, {}) != prediction[again]).any():
            raise DoubtError(
                "The model gives different classes for the same row, so its noise would pass "
                "for doubt. Remove the random step, such as imputing with random values."
            )
    return prediction


def _search_by_engine(
    judge: Judge,
    plan: Plan,
    attached: AttachedEngine,
    raw: Array,
    left: Array,
    levels: Array,
    audit: bool,
) -> Array | None:
    """Fill `levels`, and strike from `left`, the features that the engine can serve."""
    engine, features = attached.engine, list(attached.routes)
    columns, routes = zip(*attached.routes.values(), strict=True)
    if (matrix := judge.matrix()) is None:
        return None
    asked = np.zeros(len(judge), bool)
    if not -HUGE < matrix.min() <= matrix.max() < HUGE:
        if not engine.takes_missing or (np.abs(matrix) >= HUGE).any():
            return None
        asked[np.isnan(matrix).any(axis=1).argmax()] = True  # the model may refuse them
    grid = Grid(plan, features, raw, routes)
    with np.errstate(all="ignore"):  # what overflows comes out as unsure
        sweep = engine.sweep(matrix, np.array(columns), grid)
        own = attached.decision.classes(sweep.start)

    asked |= own == UNSURE
    if audit:
        asked[:: -(-len(asked) // AUDITED_ROWS)] = True
    if len(rows := np.flatnonzero(asked)):
        matches = judge.labels(rows, {})[:, None] == attached.labels
        truth = matches.argmax(axis=1)
        if not matches.any(axis=1).all() or ((own[rows] != truth) & (own[rows] >= 0)).any():
            raise EngineMismatch
        own[rows] = truth
    prediction = attached.labels[own]

    with np.errstate(all="ignore"):
        paths, steps = find_outcomes(sweep, grid, attached.decision, own, left[features])
    paths = paths._replace(feature=np.array(features)[paths.feature])
    flipped, unsure = steps == CHANGED, steps == UNSURE
    levels[paths] = _first_flips(judge, plan, raw, prediction, paths, flipped, unsure)
    left[features] = False
    return prediction


def _first_flips(
    judge: Judge,
    plan: Plan,
    raw: Array,
    prediction: Array,
    paths: Paths,
    flipped: Array,
    unknown: Array,
) -> Array:
    """Ask the model about the `unknown` (steps, paths) that could be a first flip."""
    if len(pending := np.flatnonzero(unknown.any(axis=0))):
        part = Paths(*(field[pending] for field in paths))
        values = _raw_grid(plan, raw).of(part)
        # Whole numbers and bounds repeat values; each is asked once.
        fresh = values != np.vstack((raw[part.feature, part.row], values[:-1]))
        fresh &= unknown[:, pending] & ~np.logical_or.accumulate(flipped[:, pending])
        run, step = np.nonzero(fresh.T)
        if len(run):
            rows = part.row[run]
            labels = judge.labels_with(plan, rows, part.feature[run], values[step, run])
            flipped[step, pending[run]] = changed(prediction[rows], labels)
    return np.where(flipped.any(axis=0), flipped.argmax(axis=0) + 1, 0)


def nearest_single(levels: Array) -> Array:
    """(rows, features) the nearest flip of (features, 2, rows) levels, signed."""
    count = levels.shape[2]
    flat = levels.reshape(-1, count)
    rows = np.flatnonzero(flat.any(axis=0))
    flips = flat[:, rows]
    best = np.where(flips > 0, flips, np.iinfo(levels.dtype).max).argmin(axis=0)
    moves = np.zeros((count, len(levels)), levels.dtype)
    moves[rows, best // 2] = flat[best, rows] * SIGNS[best % 2]
    return moves
