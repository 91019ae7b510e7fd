"""Chooses probes: the points at which a wrong engine or lineage is most likely to show.

They are the rows with rare values, both sides of each bin's edge, both sides of the boundary
between the classes, and changes of the columns that the model is thought not to read. The searches
pass them to `Evaluator.check`, which compares our shortcuts with the user's whole model there.

An *engine* is a fast stand-in that bounds the model's scores, and the *lineage* is our copy of the
model's preprocessing. A *route* is the monotone preprocessing that turns one feature into one
column.
"""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from ..util.arrays import Array, Name
from ..util.errors import DoubtError
from .adapter import ModelAdapter
from .columns import Role
from .decision import CHANGED, SAME
from .engine import EngineFailure, guard_engine
from .evaluator import Evaluator
from .lineage import Affine, Bins, Clip, Route, apply_route
from .perturbations import Cells, Perturbations

#: Rows with rare values are limited to this share of all rows, but to a count within these bounds.
RARE_SHARE, RARE_BOUNDS = 0.01, (48, 1000)
#: The values beside edges share this many probes, unless one feature alone has more.
EDGE_PROBES = 64
#: A probe lies this far from an edge, relative to the size of the values there.
EDGE_GAP = 1e-9
#: The boundary is looked for along this many features. Smooth scores give an error away anywhere,
#: but those of trees and tables only beside a threshold.
SMOOTH_SEGMENTS, STEPPED_SEGMENTS = 4, 32
#: The multiples of a change at which another class is first looked for.
STRETCHES = np.array([0.0, 1, 2, 4, 16])
#: Each round of the search for the boundary cuts what is left of a segment into this many parts.
PARTS, ROUNDS = 16, 3


def rare_rows(adapter: ModelAdapter, rows: Array) -> Array:
    """Pick one example row for each kind of value, and return their positions in `rows`.

    The kinds are each value of a category, common or not, and a number's missing value, zero,
    lowest and highest. Only the columns that the model reads count. The examples of the rarest
    kinds come first, and those past the limit are dropped. `rows` indexes the adapter's rows.
    """
    examples: list[tuple[int, int]] = []  # a row's position, and how many rows are like it
    for column in adapter.columns:
        if column.read and column.role is Role.CATEGORY:
            values = adapter.values(column.name)[rows]
            codes, _ = pd.factorize(values, use_na_sentinel=False)
            counts = np.bincount(codes)
            positions = np.empty(len(counts), int)
            positions[codes] = np.arange(len(codes))  # Each category keeps its last row.
            examples += zip(positions.tolist(), counts.tolist(), strict=True)
        elif column.read and column.role is Role.NUMBER:
            examples += _rare_numbers(adapter.values(column.name)[rows])
    examples.sort(key=lambda example: example[1])
    rarest_first = list(dict.fromkeys(position for position, _ in examples))
    limit = int(np.clip(RARE_SHARE * len(rows), *RARE_BOUNDS))
    return np.array(rarest_first[:limit], int)


def _rare_numbers(values: Array) -> Iterator[tuple[int, int]]:
    """Yield a position and a count for a missing value, a zero and both extremes, if present.

    The count says how many values are of that kind. Every column has extremes, so they are given
    the highest count, and are the first to be dropped.
    """
    is_missing = np.isnan(values)
    for is_special in (is_missing, values == 0):
        if is_special.any():
            yield int(is_special.argmax()), int(np.count_nonzero(is_special))
    if not is_missing.all():
        extremes = (np.nanargmin, np.nanargmax) if is_missing.any() else (np.argmin, np.argmax)
        yield from ((int(find(values)), len(values)) for find in extremes)


def structure_probes(adapter: ModelAdapter, rows: Array) -> Perturbations:
    """Return changes of these rows that test our copy of the model's preprocessing.

    They put values on both sides of the edges of bins and clips, and change the columns that the
    model is thought not to read.
    """
    values = _beside_edges(adapter)
    for column in adapter.columns:
        if not (column.read or column.follows) and (column.numeric or column.categories):
            values[column.name] = _other_values(adapter, column.name)
    sizes = [len(tried) for tried in values.values()]
    if not sum(sizes):
        return Perturbations(rows[:0])
    # The values are dealt out in turn, so that no probe gets two of one feature.
    count = max(min(EDGE_PROBES, sum(sizes)), *sizes)
    probe, feature = np.arange(sum(sizes)) % count, np.repeat(np.arange(len(sizes)), sizes)
    order = np.argsort(probe, kind="stable")
    cells = Cells(probe[order], feature[order], np.concatenate(list(values.values()))[order])
    return Perturbations.of_cells(np.resize(rows, count), list(values), cells)


def _other_values(adapter: ModelAdapter, name: Name) -> Array:
    """Return up to two values, far apart, to try in a column that should make no difference."""
    if (categories := adapter.categories(name)) is not None:
        return np.unique([0.0, len(categories) - 1.0])[: len(categories)]
    values = adapter.sample(name).known()
    if not len(values):
        return values
    low, high = values.min(), values.max()
    return np.array([low, high] if low < high else [low + 1, 2 * low])


def _beside_edges(adapter: ModelAdapter) -> dict[Name, Array]:
    """Return, for each number that is binned or clipped, values on both sides of each edge."""
    if not (adapter.uses_lineage or adapter.engine_work()):
        return {}
    numbers = {c.name for c in adapter.columns if c.numeric and c.role is Role.NUMBER}
    values: dict[Name, set[float]] = {}
    for lineage in adapter.all_lineages():
        for sources, route, _ in lineage.columns:
            if route and sources <= numbers:
                values.setdefault(next(iter(sources)), set()).update(_edges_of(route))
    return {name: np.array(sorted(beside)) for name, beside in values.items() if beside}


def _edges_of(route: Route) -> Iterator[float]:
    """Yield the user's values just below and above each edge of a route's bins and clips."""
    for index, step in enumerate(route):
        if not isinstance(step, Bins | Clip):
            continue
        scaling = tuple(earlier for earlier in route[:index] if isinstance(earlier, Affine))
        # Map each edge back to the user's units, by inverting the scaling in front of it.
        zero, one = apply_route(scaling, np.array([0.0, 1.0])).tolist()
        slope = one - zero
        for edge in step.edges if isinstance(step, Bins) else (step.low, step.high):
            if slope and np.isfinite(value := (edge - zero) / slope):
                gap = EDGE_GAP * (abs(value) + abs(zero / slope)) or EDGE_GAP
                if isinstance(step, Clip):
                    # Just past the edge, a value is much the same whether it is clipped or not.
                    gap = 0.1 / abs(slope)
                yield from (value - gap, value + gap)
        if isinstance(step, Bins):  # later steps work on the bins' numbers
            return


def _can_preprocess(adapter: ModelAdapter, perturbations: Perturbations) -> bool:
    """Return whether the model's own preprocessing takes these points without an error."""
    try:
        with guard_engine():
            adapter.model_input(perturbations)
    except EngineFailure as failure:
        if not isinstance(failure.__cause__, DoubtError):
            raise
        return False
    return True


def boundary_probes(evaluator: Evaluator, moves: Perturbations, prediction: Array) -> Perturbations:
    """Return pairs of points just either side of the class boundary, as our shortcuts place it.

    Each point of `moves` changes one feature, and `prediction` has each row's label. For each
    numeric feature, up to four of those changes are taken as segments that start at the row. A
    segment is stretched until it changes the class. Then the place of that change is narrowed down
    by multisection, which is bisection with more than two parts. A feature gives one pair at most.
    """
    adapter, attached = evaluator.adapter, evaluator.attached
    # An engine that takes missing values is assumed to have stepped scores, as trees do.
    is_smooth = attached is not None and not attached.engine.takes_missing
    numbers = {c.name for c in adapter.columns if c.numeric and c.role is Role.NUMBER and c.read}
    names = [name for name in moves.changes if name in numbers]
    names = names[: SMOOTH_SEGMENTS if is_smooth else STEPPED_SEGMENTS]
    # A segment is an index into `names`, a row, the row's own value and the changed value. The last
    # two become `low` and `high`, whichever of them is greater.
    segments = []
    for index, name in enumerate(names):
        points, ends = moves.changes[name]
        starts = adapter.values(name)[moves.rows[points]]
        for i in np.flatnonzero(np.isfinite(starts))[:4].tolist():
            segments.append((index, moves.rows[points[i]], starts[i], ends[i]))
    if not segments:
        return Perturbations(moves.rows[:0])
    features, rows, low, high = map(np.array, zip(*segments, strict=True))

    def perturbations_at(values: Array) -> Perturbations:
        """Return the points that give each segment's feature its (segments, points) values."""
        row, feature = np.repeat([rows, features], values.shape[1], axis=1)
        return Perturbations.one_change_each(row, names, feature, values.ravel())

    # Only an engine is asked beyond the moves: the model might refuse such values.
    stretched = perturbations_at(low[:, None] + STRETCHES * (high - low)[:, None])
    fractions = STRETCHES if attached and _can_preprocess(adapter, stretched) else STRETCHES[:2]
    for round_ in range(1 + ROUNDS):
        values = low[:, None] + fractions * (high - low)[:, None]
        # Hit the end exactly, whatever the rounding.
        values[:, fractions == 1] = high[:, None]
        perturbations = perturbations_at(values)
        if attached:
            outcomes = evaluator.outcomes(perturbations, prediction[perturbations.rows])
        else:
            outcomes = np.where(adapter.flips(perturbations, prediction), CHANGED, SAME)
        outcomes = outcomes.reshape(values.shape)
        # Keep the segments that change class, each cut down to the part in which it does.
        first_change = (outcomes == CHANGED).argmax(axis=1)
        is_before = (outcomes == SAME) & (np.arange(len(fractions)) < first_change[:, None])
        last_same = np.where(is_before, np.arange(len(fractions)), 0).max(axis=1)
        kept = np.flatnonzero(first_change > 0)
        if round_ == 0:  # one segment for each feature is enough
            kept = kept[np.unique(features[kept], return_index=True)[1]]
        features, rows = features[kept], rows[kept]
        low, high = values[kept, last_same[kept]], values[kept, first_change[kept]]
        if not len(kept):
            break
        fractions = np.linspace(0, 1, PARTS + 1)
    return perturbations_at(np.column_stack((low, high)))
