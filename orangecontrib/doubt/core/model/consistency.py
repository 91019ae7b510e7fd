"""Compares what an engine or the lineage gives at some probes with the untraced model's outputs.

A wrong copy of a model is off in its scores at most points, while its labels still agree. So scores
are compared wherever the model gives any, and labels always. `probes.py` chooses the points.
"""

from collections.abc import Iterator

import numpy as np

from ..util.arrays import Array
from .adapter import ModelAdapter
from .decision import UNSURE, Bounds
from .engine import AttachedEngine, Engine, EngineFailure, engine_at_work
from .grid import ListedGrid, Paths
from .lineage import travel
from .outputs import Outputs
from .perturbations import Perturbations

#: A score may lie this far outside the engine's bounds, relative to its size.
TOLERANCE = 1e-7
#: Bounding a box is dear, so at most this many probes get one.
MOST_BOXES = 24

#: The positions of some probes, and the engine's (scores, probes) bounds at those.
Claim = tuple[Array, Bounds]


def compare_lineage(adapter: ModelAdapter, probes: Perturbations, truth: Outputs) -> None:
    """Fail unless the model answers the same when the lineage does its preprocessing."""
    outputs = adapter.outputs(probes, len(probes), "decision_function" in truth.scores)
    if not truth.scores_match(outputs):
        raise EngineFailure("the model's scores contradicted its copy of the preprocessing")
    if not np.array_equal(outputs.labels, truth.labels):
        raise EngineFailure("the model contradicted its copy of the preprocessing")


def compare_engine(
    adapter: ModelAdapter,
    attached: AttachedEngine,
    probes: Perturbations,
    truth: Outputs,
    boxes: bool,
) -> None:
    engine, matrix = attached.engine, adapter.matrix()
    assert matrix is not None
    with engine_at_work():
        points = adapter.model_input(probes)
        accepted = np.flatnonzero(engine.accepted_rows(points))
        probes, points = probes.take(accepted), points[accepted]
        origins = matrix[probes.rows]
        claims = [(np.arange(len(points)), engine.at(points))]
        claims += _sweep_claims(adapter, attached, probes, origins)
        if boxes and engine.bounds_boxes:
            claims += _box_claims(engine, origins, points)
        holds = [_holds(adapter, attached, truth, accepted[at], bounds) for at, bounds in claims]
    if not all(holds):
        raise EngineFailure("the model contradicted it")


def _holds(
    adapter: ModelAdapter, attached: AttachedEngine, truth: Outputs, at: Array, own: Bounds
) -> bool:
    """Whether the model's labels and scores at these probes are those that the bounds allow."""
    classes = attached.decision.classes(own)
    if ((classes != UNSURE) & (attached.labels[classes] != truth.labels[at])).any():
        return False
    for name in attached.outputs.keys() & truth.scores.keys():
        lower, upper = attached.outputs[name](own)
        scores = truth.scores[name][at].T
        if name == "predict_proba":
            scores = scores[(attached.labels[:, None] == adapter.classes).argmax(axis=1)]
            # The result shows this probability in place of the model's, where it is known.
            winners = np.maximum(classes, 0)  # any class will do for an unsure one
            shown = attached.probability_of(winners, own)
            given = scores[winners, np.arange(len(at))]
            if (np.abs(shown - given) > 1e-5).any():
                return False
            scores = scores[-len(lower) :]  # of two classes, an engine has only the second
        slack = TOLERANCE * (1 + np.abs(scores))
        if scores.shape != lower.shape:
            return False
        if ((scores < lower - slack) | (scores > upper + slack)).any():
            return False
    return True


def _sweep_claims(
    adapter: ModelAdapter, attached: AttachedEngine, probes: Perturbations, origins: Array
) -> Iterator[Claim]:
    """Yield a sweep's bounds for the probes that change one feature which the engine follows."""
    n_changes, column = np.zeros(len(probes), int), np.full(len(probes), -1)
    moved = np.empty(len(probes))
    for name, (at, values) in probes.changes.items():
        n_changes[at] += 1
        if name in attached.routes:
            column[at], route = attached.routes[name]
            known = np.isfinite(adapter.values(name)[probes.rows[at]])
            moved[at] = np.where(known, travel(route, values.astype(float)), np.nan)
    at = np.flatnonzero((n_changes == 1) & (column >= 0))
    at = at[np.isfinite(moved[at])]
    if not len(at):
        return
    at = at[np.argsort(column[at], kind="stable")]  # paths are sorted by their move
    columns, move = np.unique(column[at], return_inverse=True)
    paths = Paths(move, np.zeros(len(at), int), np.arange(len(at)))
    values = np.tile(origins[at].T[columns][:, None, None], (1, 2, 1, 1))
    values[move, 0, 0, paths.row] = moved[at]
    sweep = attached.engine.sweep(origins[at], columns, ListedGrid(values))
    yield at, Bounds(*(end[:, move, 0, paths.row] for end in sweep.spans()))
    yield at, Bounds(*(end[:, 0] for end in sweep.steps(paths)))
    if sweep.tighten_at_once:
        first = slice(sweep.tighten_at_once)
        yield at[first], sweep.tighten(paths.take(first), 0)


def _box_claims(engine: Engine, origins: Array, points: Array) -> Iterator[Claim]:
    """Yield the bounds over boxes that reach from some of the rows to their probes."""
    differs = (origins != points) & ~(np.isnan(origins) & np.isnan(points))
    at = np.flatnonzero(~(differs & np.isnan(origins + points)).any(axis=1))
    at = at[:: max(1, -(-len(at) // MOST_BOXES))]
    sides = np.flatnonzero(differs[at].any(axis=0))
    if len(sides):
        low, high = np.minimum(origins[at], points[at]), np.maximum(origins[at], points[at])
        # Subclasses may have a quicker `box`, but this one goes by `upper_bound`, as proofs do.
        yield at, Engine.box(engine, low, high, sides)
