"""Tests an engine, or our copy of the preprocessing (the lineage), against the user's whole model.

The `Evaluator` calls these with probes, which are perturbed rows that `probes.py` chooses, and with
the `truth`: the whole model's outputs at those. A wrong copy of a model is off in its scores at
most points, while its labels still agree. So scores are compared wherever the model gives any.

An *engine* is a fast stand-in that bounds the model's scores: at points, over boxes, or by a
*sweep* along *paths*, on each of which one column of one row moves. A *route* is the monotone
preprocessing that turns one feature into one column.
"""

from collections.abc import Iterator

import numpy as np

from ..util.arrays import Array
from .adapter import ModelAdapter
from .decision import UNSURE, Bounds
from .engine import AttachedEngine, Engine, EngineFailure, guard_engine
from .grid import ListedGrid, Paths
from .lineage import apply_route
from .outputs import Outputs
from .perturbations import Perturbations

#: A score may lie this far outside the engine's bounds, relative to its size.
TOLERANCE = 1e-7
#: Bounding a box is slow, so at most this many probes get one.
MOST_BOXES = 24

#: The positions of some probes, and the engine's (scores, positions) bounds at those.
Claim = tuple[Array, Bounds]


def compare_lineage(adapter: ModelAdapter, probes: Perturbations, truth: Outputs) -> None:
    """Raise an EngineFailure unless the model also gives `truth` by way of the lineage."""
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
    """Raise an EngineFailure unless the engine's bounds at the probes hold the model's answers.

    The engine is asked in each way that the searches use: at points, by a sweep and, if `boxes` is
    set, over boxes. Probes that it does not accept are skipped.
    """
    engine, matrix = attached.engine, adapter.matrix()
    assert matrix is not None
    with guard_engine():
        points = adapter.model_input(probes)
        accepted = np.flatnonzero(engine.accepted_rows(points))
        probes, points = probes.take(accepted), points[accepted]
        origins = matrix[probes.rows]
        claims = [(np.arange(len(points)), engine.at(points))]
        claims += _sweep_claims(adapter, attached, probes, origins)
        if boxes and engine.bounds_boxes:
            claims += _box_claims(engine, origins, points)
        claims = [(accepted[positions], bounds) for positions, bounds in claims]
        is_right = all(_holds(adapter, attached, truth, claim) for claim in claims)
    if not is_right:
        raise EngineFailure("the model contradicted it")


def _holds(adapter: ModelAdapter, attached: AttachedEngine, truth: Outputs, claim: Claim) -> bool:
    """Return whether a claim's bounds allow the model's labels and scores.

    A claim has the positions of some of the probes in `truth`, and (scores, positions) bounds
    there.
    """
    positions, bounds = claim
    classes = attached.decision.classes(bounds)
    if ((classes != UNSURE) & (attached.labels[classes] != truth.labels[positions])).any():
        return False
    for name in attached.outputs.keys() & truth.scores.keys():
        lower, upper = attached.outputs[name](bounds)
        scores = truth.scores[name][positions].T
        if name == "predict_proba":
            # Put the model's probabilities in the order of the decision's classes.
            scores = scores[(attached.labels[:, None] == adapter.classes).argmax(axis=1)]
            # The result shows this probability in place of the model's, where it is known.
            winners = np.maximum(classes, 0)  # any class will do for an unsure one
            shown = attached.probability_of(winners, bounds)
            given = scores[winners, np.arange(len(positions))]
            if (np.abs(shown - given) > 1e-5).any():
                return False
            scores = scores[-len(lower) :]  # of two classes, an engine has only the second
        tolerance = TOLERANCE * (1 + np.abs(scores))
        if scores.shape != lower.shape:
            return False
        if ((scores < lower - tolerance) | (scores > upper + tolerance)).any():
            return False
    return True


def _sweep_claims(
    adapter: ModelAdapter, attached: AttachedEngine, probes: Perturbations, origins: Array
) -> Iterator[Claim]:
    """Yield a sweep's bounds for the probes that change one feature which the engine follows.

    `origins` is the engine's (probes, columns) input before the change. There is one claim for each
    of the sweep's methods.
    """
    # For each probe, find the engine's column that changes, and its new value after preprocessing.
    n_changes, column = np.zeros(len(probes), int), np.full(len(probes), -1)
    moved = np.empty(len(probes))
    for name, (changing, values) in probes.changes.items():
        n_changes[changing] += 1
        if name in attached.routes:
            column[changing], route = attached.routes[name]
            known = np.isfinite(adapter.values(name)[probes.rows[changing]])
            moved[changing] = np.where(known, apply_route(route, values.astype(float)), np.nan)
    swept = np.flatnonzero((n_changes == 1) & (column >= 0) & np.isfinite(moved))
    if not len(swept):
        return
    swept = swept[np.argsort(column[swept], kind="stable")]  # paths are sorted by their move
    # Each probe becomes a row with one path of one step. All its other paths stay at the row.
    columns, move = np.unique(column[swept], return_inverse=True)
    paths = Paths(move, np.zeros(len(swept), int), np.arange(len(swept)))
    values = np.tile(origins[swept].T[columns][:, None, None], (1, 2, 1, 1))
    values[move, 0, 0, paths.row] = moved[swept]
    sweep = attached.engine.sweep(origins[swept], columns, ListedGrid(values))
    yield swept, Bounds(*(end[:, move, 0, paths.row] for end in sweep.spans()))
    yield swept, Bounds(*(end[:, 0] for end in sweep.steps(paths)))
    if sweep.tighten_at_once:
        first = slice(sweep.tighten_at_once)
        yield swept[first], sweep.tighten(paths.take(first), 0)


def _box_claims(engine: Engine, origins: Array, points: Array) -> Iterator[Claim]:
    """Yield the bounds over boxes that have a row and its probe as opposite corners.

    `origins` and `points` are the engine's (probes, columns) input before and after the change. An
    evenly spaced sample is taken of the probes that change no value to or from a missing one.
    """
    differs = (origins != points) & ~(np.isnan(origins) & np.isnan(points))
    boxed = np.flatnonzero(~(differs & np.isnan(origins + points)).any(axis=1))
    boxed = boxed[:: max(1, -(-len(boxed) // MOST_BOXES))]
    sides = np.flatnonzero(differs[boxed].any(axis=0))
    if len(sides):
        low, high = (
            np.minimum(origins[boxed], points[boxed]),
            np.maximum(origins[boxed], points[boxed]),
        )
        # Subclasses may have a quicker `box`, but the base class uses `upper_bound`, as proofs do.
        yield boxed, Engine.box(engine, low, high, sides)
