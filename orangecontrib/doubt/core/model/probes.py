"""Chooses the points at which a wrong engine or lineage is most likely to show.

They are the rows with rare values, both sides of each bin's edge, both sides of the boundary
between the classes, and changes of the columns that the model is thought not to read.
"""

from collections.abc import Iterator

import numpy as np

from ..util.arrays import Array, Name
from ..util.errors import DoubtError
from .adapter import ModelAdapter
from .columns import Role
from .decision import CHANGED, SAME
from .engine import EngineFailure, engine_at_work
from .evaluator import Evaluator
from .lineage import Affine, Bins, Clip, Route, travel
from .perturbations import Cells, Perturbations

#: The most rows with rare values: this share of the rows, but within these bounds.
RARE_SHARE, RARE_BOUNDS = 0.01, (48, 1000)
#: The values beside edges share this many probes, unless one feature alone has more.
EDGE_PROBES = 64
#: A probe lies this far from an edge, relative to the size of the values there.
EDGE_GAP = 1e-9
#: The boundary is looked for along this many features. Smooth scores give an error away anywhere,
#: but those of trees and tables only beside a threshold.
SMOOTH_SEGMENTS, STEPPED_SEGMENTS = 4, 32
#: The multiples of a move at which another class is first looked for.
STRETCHES = np.array([0.0, 1, 2, 4, 16])
#: Each round of the search for the boundary cuts what is left of a segment into this many parts.
PARTS, ROUNDS = 16, 3


def rare_rows(adapter: ModelAdapter, rows: Array) -> Array:
    """Return positions in `rows` that hold each category, a missing value, a zero or an extreme.

    If there are too many such values, the rarest are kept.
    """
    positions: list[int] = []
    counts: list[int] = []
    for column in adapter.columns:
        if not column.read or column.role not in (Role.NUMBER, Role.CATEGORY):
            continue
        values = adapter.values(column.name)
        values = values if len(rows) == len(values) else values[rows]
        if column.role is Role.CATEGORY:
            kinds = _rare_categories(values, adapter.categories(column.name) is not None)
        else:
            kinds = _rare_numbers(np.ascontiguousarray(values))
        for position, count in kinds:
            positions.append(position)
            counts.append(count)
    rarest_first = np.array(positions, int)[np.argsort(counts, kind="stable")]
    most = int(np.clip(RARE_SHARE * len(rows), *RARE_BOUNDS))
    return np.array(list(dict.fromkeys(rarest_first.tolist()))[:most], int)


def _rare_categories(values: Array, are_indices: bool) -> Iterator[tuple[int, int]]:
    """Return the position of one row with each value, missing ones too, and how many have it."""
    if are_indices:
        keys = np.fmax(values + 1, 0).astype(np.intp)
    else:
        keys = np.unique(values, return_inverse=True)[1]
    counts, last = np.bincount(keys), np.empty(keys.max() + 1, int)
    last[keys] = np.arange(len(keys))
    return zip(last[counts > 0].tolist(), counts[counts > 0].tolist(), strict=True)


def _rare_numbers(values: Array) -> Iterator[tuple[int, int]]:
    """Yield the position of a missing value, a zero and both extremes, and how common each is.

    Every column has extremes, so they count as the commonest.
    """
    low, high = int(values.argmin()), int(values.argmax())
    if np.isnan(values[low]):
        is_missing = np.isnan(values)
        yield low, int(np.count_nonzero(is_missing))
        if is_missing.all():
            return
        low, high = int(np.nanargmin(values)), int(np.nanargmax(values))
    if values[low] <= 0 and len(zeros := np.flatnonzero(values == 0)):
        yield int(zeros[0]), len(zeros)
    yield from ((low, len(values)), (high, len(values)))


def structure_probes(adapter: ModelAdapter, rows: Array) -> Perturbations:
    """Return changes of these rows that test what the lineage says of edges and unread columns."""
    values = _beside_edges(adapter)
    for column in adapter.columns:
        if not (column.read or column.follows) and (column.numeric or column.categories):
            values[column.name] = _other_values(adapter, column.name)
    sizes = [len(own) for own in values.values()]
    if not sum(sizes):
        return Perturbations(rows[:0])
    # The values are dealt out in turn, so that no probe gets two of one feature.
    count = max(min(EDGE_PROBES, sum(sizes)), *sizes)
    probe, feature = np.arange(sum(sizes)) % count, np.repeat(np.arange(len(sizes)), sizes)
    order = np.argsort(probe, kind="stable")
    cells = Cells(probe[order], feature[order], np.concatenate(list(values.values()))[order])
    return Perturbations.of_cells(np.resize(rows, count), list(values), cells)


def _other_values(adapter: ModelAdapter, name: Name) -> Array:
    """Return two values far apart, of a column that should make no difference."""
    if (categories := adapter.categories(name)) is not None:
        return np.unique([0.0, len(categories) - 1.0])[: len(categories)]
    values = adapter.values(name)
    if not len(values := values[np.isfinite(values)]):
        return values
    low, high = values.min(), values.max()
    return np.array([low, high] if low < high else [low + 1, 2 * low])


def _beside_edges(adapter: ModelAdapter) -> dict[Name, Array]:
    """Return, for each number that is binned or clipped, values on both sides of each edge."""
    numbers = {c.name for c in adapter.columns if c.numeric and c.role is Role.NUMBER}
    found: dict[Name, set[float]] = {}
    for lineage in adapter.all_lineages() if adapter.uses_lineage or adapter.engine_work() else ():
        for sources, route, _ in lineage.columns:
            if route and sources <= numbers:
                found.setdefault(next(iter(sources)), set()).update(_edges_of(route))
    return {name: np.array(sorted(own)) for name, own in found.items() if own}


def _edges_of(route: Route) -> Iterator[float]:
    """Yield the user's values just below and above each edge of a route's bins and clips."""
    for index, step in enumerate(route):
        if not isinstance(step, Bins | Clip):
            continue
        scaling = tuple(earlier for earlier in route[:index] if isinstance(earlier, Affine))
        zero, one = travel(scaling, np.array([0.0, 1.0])).tolist()
        for edge in step.edges if isinstance(step, Bins) else step:
            if one != zero and np.isfinite(value := (edge - zero) / (one - zero)):
                gap = EDGE_GAP * (abs(value) + abs(zero / (one - zero))) or EDGE_GAP
                # Just past a clip's edge, the value is much the same whether it is clipped or not.
                gap = gap if isinstance(step, Bins) else 0.1 / abs(one - zero)
                yield from (value - gap, value + gap)
        if isinstance(step, Bins):  # later steps work on the bins' numbers
            return


def _can_preprocess(adapter: ModelAdapter, perturbations: Perturbations) -> bool:
    """Whether the model's own steps in front of the engine take these values."""
    try:
        with engine_at_work():
            adapter.model_input(perturbations)
    except EngineFailure as failure:
        if not isinstance(failure.__cause__, DoubtError):
            raise
        return False
    return True


def boundary_probes(evaluator: Evaluator, moves: Perturbations, prediction: Array) -> Perturbations:
    """Return pairs of points that lie just either side of the boundary that the shortcuts claim.

    Each of the `moves` changes one feature, and the first for each feature are tried. A move is
    stretched until it changes the class, and the change is then narrowed down by multisection.
    """
    adapter, attached = evaluator.adapter, evaluator.attached
    is_smooth = attached is not None and not attached.engine.takes_missing
    numbers = {c.name for c in adapter.columns if c.numeric and c.role is Role.NUMBER and c.read}
    names = [name for name in moves.changes if name in numbers]
    names = names[: SMOOTH_SEGMENTS if is_smooth else STEPPED_SEGMENTS]
    candidates = []
    for index, name in enumerate(names):
        at, ends = moves.changes[name]
        starts = adapter.values(name)[moves.rows[at]]
        for own in np.flatnonzero(np.isfinite(starts))[:4].tolist():
            candidates.append((index, moves.rows[at[own]], starts[own], ends[own]))
    if not candidates:
        return Perturbations(moves.rows[:0])
    features, rows, low, high = map(np.array, zip(*candidates, strict=True))

    def perturbations_at(values: Array) -> Perturbations:
        """`values` is (segments, points)."""
        each = values.shape[1]
        return Perturbations.one_change_each(
            np.repeat(rows, each), names, np.repeat(features, each), values.ravel()
        )

    # Only an engine is asked beyond the moves: the model might refuse such values.
    stretched = perturbations_at(low[:, None] + STRETCHES * (high - low)[:, None])
    shares = STRETCHES if attached and _can_preprocess(adapter, stretched) else STRETCHES[:2]
    for round_ in range(1 + ROUNDS):
        values = low[:, None] + shares * (high - low)[:, None]
        values[:, shares == 1] = high[:, None]
        perturbations = perturbations_at(values)
        if attached:
            outcomes = evaluator.outcomes(perturbations, prediction[perturbations.rows])
        else:
            outcomes = np.where(adapter.flips(perturbations, prediction), CHANGED, SAME)
        outcomes = outcomes.reshape(values.shape)
        first_change = (outcomes == CHANGED).argmax(axis=1)
        is_before = (outcomes == SAME) & (np.arange(len(shares)) < first_change[:, None])
        last_same = np.where(is_before, np.arange(len(shares)), 0).max(axis=1)
        kept = np.flatnonzero(first_change > 0)
        if round_ == 0:  # one segment for each feature is enough
            kept = kept[np.unique(features[kept], return_index=True)[1]]
        features, rows = features[kept], rows[kept]
        low, high = values[kept, last_same[kept]], values[kept, first_change[kept]]
        if not len(kept):
            break
        shares = np.linspace(0, 1, PARTS + 1)
    return perturbations_at(np.column_stack((low, high)))
