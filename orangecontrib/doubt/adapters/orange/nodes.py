"""The graph of columns that a trace yields, and its values for some rows."""

import zlib
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from Orange.data import Table, Variable
from Orange.data.util import SharedComputeValue
from Orange.preprocess.impute import ReplaceUnknownsRandom

from ...core.model.lineage import Mix, ModelColumn, Route, joined
from ...core.model.matrices import by_columns, column, dense
from ...core.model.perturbations import Perturbations
from ...core.util.arrays import Array
from ...engines.preprocessing.projections import projection_weights
from .derivation import original_units, projection_of, steps_of
from .tables import table_of


@dataclass(eq=False)
class Node:
    variable: Variable
    inputs: tuple["Node", ...] = ()
    #: Makes it from its one input. Otherwise the variable's `compute_value` does.
    transform: Callable[[Array], Array] | None = None
    #: If the data holds it: the chain from that column down to this variable.
    stored: list[Variable] | None = None
    #: The user's column that it is, if any.
    name: str | None = None
    #: Whether its stored values come from elsewhere than its inputs do, and may disagree.
    unproven: bool = False
    #: The user's columns whose changes reach it.
    sources: frozenset[str] = field(init=False)

    def __post_init__(self) -> None:
        own = frozenset([] if self.name is None else [self.name])
        self.sources = own.union(*(node.sources for node in self.inputs))

    @property
    def draws(self) -> bool:
        """Whether it fills in random values."""
        return type(getattr(self.transform, "__self__", None)) is ReplaceUnknownsRandom

    @cached_property
    def is_random(self) -> bool:
        return not self.stored and (self.draws or any(node.is_random for node in self.inputs))

    @cached_property
    def route(self) -> Route | None:
        """The steps from the user's column to this node, if they are all that makes it."""
        if len(self.sources) != 1:
            return None
        if self.name is not None:
            return ()
        if self.transform is None or self.unproven:
            return None
        source = self.inputs[0]
        before, steps = source.route, steps_of(self.variable, source.variable, self.transform)
        return None if before is None or steps is None else joined(before, steps)


class Values:
    """The values of nodes in some rows. What a change does not touch is computed once."""

    def __init__(self, data: Table) -> None:
        self._data, self._x = data, by_columns(data.X)
        self._base: dict[object, Any] = {}
        self._agrees: dict[Node, Array] = {}

    def base(self, node: Node) -> Array:
        if node not in self._base:
            self._base[node] = self.read(node) if node.stored else self._from_inputs(node)
        return self._base[node]

    def _from_inputs(self, node: Node) -> Array:
        """Compute the node for all unchanged rows from its inputs, even if the data holds it."""
        return self._compute(node, list(map(self.base, node.inputs)), slice(None), self._base)

    def read(self, node: Node) -> Array:
        """A stored node's values, without keeping them."""
        assert node.stored
        index = self._data.domain.index(node.stored[0].name)
        in_x = 0 <= index < self._x.shape[1]
        values = column(self._x, index) if in_x else self._data.get_column(index)
        return original_units(node.stored, values)

    def agrees(self, node: Node) -> Array:
        """The rows in which a stored column is what its inputs give."""
        if node not in self._agrees:
            computed, stored = self._from_inputs(node), self.base(node)
            if node.variable.is_primitive():
                self._agrees[node] = np.isclose(computed, stored, 1e-7, 1e-9, equal_nan=True)
            else:
                self._agrees[node] = computed == stored
        return self._agrees[node]

    def changed(self, nodes: Iterable[Node], perturbations: Perturbations) -> list[Array]:
        memo: dict[object, Any] = {}
        return [self._changed(node, perturbations, memo) for node in nodes]

    def _changed(self, node: Node, perturbations: Perturbations, memo: dict[object, Any]) -> Array:
        if node in memo:
            return memo[node]
        rows, changes = perturbations.rows, perturbations.changes
        reaching = [name for name in node.sources if name in changes and name != node.name]
        if reaching:
            inputs = [self._changed(source, perturbations, memo) for source in node.inputs]
            values = self._compute(node, inputs, rows, memo)
            if node.stored:
                follows = np.zeros(len(rows), bool)
                for name in reaching:
                    follows[changes[name].at] = True
                if node.unproven:
                    follows &= self.agrees(node)[rows]
                values = np.where(follows, values, self.base(node)[rows])
        else:
            values = self.base(node)[rows]
        if node.name in changes:
            changes[node.name].write(values)
        memo[node] = values
        return values

    def _compute(
        self, node: Node, inputs: list[Array], rows: Array | slice, memo: dict[object, Any]
    ) -> Array:
        compute = node.variable.compute_value
        count = len(self._data) if isinstance(rows, slice) else len(rows)
        sources = (source.variable for source in node.inputs)
        if node.draws:
            values = np.where(np.isnan(inputs[0]), self._draw(compute)[rows], inputs[0])
        elif node.transform is not None:
            values = node.transform(inputs[0])
        elif compute is None:
            values = np.full(count, np.nan)
        elif node.inputs and (projection := projection_of(node.variable)):
            key = id(projection), id(node.inputs[0])
            if key not in memo:  # made once for all its components, and without a slow Domain
                memo[key] = projection.transform(np.array(inputs, float).T)
            values = memo[key][:, compute.feature]
        elif isinstance(compute, SharedComputeValue) and node.inputs:
            key = id(compute.compute_shared), id(node.inputs[0])
            if key not in memo:
                table = table_of(sources, inputs, count)
                memo[key] = table, compute.compute_shared(table)
            values = compute(*memo[key])
        else:
            values = compute(table_of(sources, inputs, count))
        return np.asarray(values, dtype=float if node.variable.is_primitive() else object).ravel()

    def _draw(self, imputer: ReplaceUnknownsRandom) -> Array:
        """A random imputer's values, held still: each row's own values decide its draw."""
        salt = imputer.variable.name.encode()
        rows = dense(self._data.X)
        lots = [zlib.crc32(np.nan_to_num(row).tobytes() + salt) / 2**32 for row in rows]
        drawn = np.searchsorted(np.cumsum(imputer.sample_prob)[:-1], lots, side="right")
        return drawn if imputer.variable.is_discrete else np.asarray(imputer.distribution)[0, drawn]


def model_columns(nodes: Iterable[Node]) -> list[ModelColumn]:
    """As lineage. The components of one projection share their inputs."""
    projections: dict[int, tuple[list[ModelColumn], Array | None]] = {}

    def column_of(node: Node) -> ModelColumn:
        if node.route is not None or node.unproven or not node.inputs:
            return ModelColumn(node.sources, node.route)
        source, compute = node.inputs[0], node.variable.compute_value
        if projection := projection_of(node.variable):
            if id(projection) not in projections:
                inputs = [ModelColumn(each.sources, each.route) for each in node.inputs]
                projections[id(projection)] = inputs, projection_weights(projection.proj)
            inputs, weights = projections[id(projection)]
            mix = None if weights is None else Mix(inputs, weights[:, compute.feature])
            return ModelColumn(node.sources, None, mix)
        if node.transform and (before := column_of(source)).mix:
            steps = steps_of(node.variable, source.variable, node.transform)
            return before.opaque() if steps is None else before.then(*steps)
        return ModelColumn(node.sources, None)

    return list(map(column_of, nodes))
