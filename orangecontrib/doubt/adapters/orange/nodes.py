"""The graph of columns that trace.py builds, and the values of its nodes in some rows.

A `Node` is a column, with the nodes that it is computed from. `Values` evaluates nodes, for the
rows as they are or with changes to the user's columns. `model_columns` turns nodes into the core's
lineage, our copy of the model's preprocessing. In that, a route is a series of simple steps from
one of the user's columns.
"""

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
    """One column: of the user's data, of the model's input, or a step between them."""

    variable: Variable
    inputs: tuple["Node", ...] = ()
    #: The function that makes it from its one input. If None, the variable's `compute_value` does.
    transform: Callable[[Array], Array] | None = None
    #: None unless the data holds it. The list then starts with the data's variable, which may be
    #: rescaled, and leads back to this node's `variable`.
    stored: list[Variable] | None = None
    #: Its name if it is one of the user's columns, which are those that a nudge may change.
    name: str | None = None
    #: Whether its stored values may differ from what its inputs give, as a stale formula's do.
    unproven: bool = False
    #: The names of the user's columns whose changes reach it.
    sources: frozenset[str] = field(init=False)

    def __post_init__(self) -> None:
        itself = frozenset([] if self.name is None else [self.name])
        self.sources = itself.union(*(node.sources for node in self.inputs))

    @property
    def imputes_randomly(self) -> bool:
        """Whether this step fills in missing values at random."""
        return type(getattr(self.transform, "__self__", None)) is ReplaceUnknownsRandom

    @cached_property
    def is_random(self) -> bool:
        """Whether Orange would compute it with a random imputation, here or in an earlier step."""
        return not self.stored and (self.imputes_randomly or any(n.is_random for n in self.inputs))

    @cached_property
    def route(self) -> Route | None:
        """The lineage steps that make it from one of the user's columns; None if there are none.

        A user's column that depends on no other has the empty route.
        """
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
    """The values of nodes in the rows of one table. Unchanged values are computed only once."""

    def __init__(self, data: Table) -> None:
        self._data, self._x = data, by_columns(data.X)
        #: The unchanged values by node, and the work that `_compute` shares between nodes.
        self._base: dict[object, Any] = {}
        self._agrees: dict[Node, Array] = {}

    def base(self, node: Node) -> Array:
        """Return the node's values in the unchanged rows, and keep them."""
        if node not in self._base:
            self._base[node] = self.read(node) if node.stored else self._from_inputs(node)
        return self._base[node]

    def _from_inputs(self, node: Node) -> Array:
        """Compute the node for all unchanged rows from its inputs, even if the data holds it."""
        return self._compute(node, list(map(self.base, node.inputs)), slice(None), self._base)

    def read(self, node: Node) -> Array:
        """Return the values of a node that the data holds, in the units of the node's variable."""
        assert node.stored
        index = self._data.domain.index(node.stored[0].name)
        in_x = 0 <= index < self._x.shape[1]
        values = column(self._x, index) if in_x else self._data.get_column(index)
        return original_units(node.stored, values)

    def agrees(self, node: Node) -> Array:
        """Return a mask of the rows in which a stored column equals what its inputs give."""
        if node not in self._agrees:
            computed, stored = self._from_inputs(node), self.base(node)
            if node.variable.is_primitive():
                self._agrees[node] = np.isclose(computed, stored, 1e-7, 1e-9, equal_nan=True)
            else:
                self._agrees[node] = computed == stored
        return self._agrees[node]

    def changed(self, nodes: Iterable[Node], perturbations: Perturbations) -> list[Array]:
        """Return for each node its value in each perturbation, which is a row with some changes."""
        memo: dict[object, Any] = {}
        return [self._changed(node, perturbations, memo) for node in nodes]

    def _changed(self, node: Node, perturbations: Perturbations, memo: dict[object, Any]) -> Array:
        """Return one node's value in each perturbation. `memo` holds the nodes done so far.

        The node is computed again if any of its sources changed. A direct change of the node's own
        column is written afterwards, and so wins.
        """
        if node in memo:
            return memo[node]
        rows, changes = perturbations.rows, perturbations.changes
        changed_sources = [name for name in node.sources if name in changes and name != node.name]
        if changed_sources:
            inputs = [self._changed(source, perturbations, memo) for source in node.inputs]
            values = self._compute(node, inputs, rows, memo)
            if node.stored:  # It keeps its stored value in the rows where no source changes.
                follows = np.zeros(len(rows), bool)
                for name in changed_sources:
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
        """Return the node's values for these `rows`, given the values of its `inputs` in them.

        `memo` holds work that nodes share for these rows, such as a projection. A node with no way
        to be computed is all NaN.
        """
        compute = node.variable.compute_value
        count = len(self._data) if isinstance(rows, slice) else len(rows)
        sources = [source.variable for source in node.inputs]
        if node.imputes_randomly:
            values = np.where(np.isnan(inputs[0]), self._draw(compute)[rows], inputs[0])
        elif node.transform is not None:
            values = node.transform(inputs[0])
        elif compute is None:
            values = np.full(count, np.nan)
        elif node.inputs and (projection := projection_of(node.variable)):
            key = id(projection), id(node.inputs[0])
            if key not in memo:  # Project once for all components, without making a slow Domain.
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
        """Return for every row a value from a random imputer's distribution, the same each time.

        A hash of the row picks the quantile. Fresh draws would change labels and so fake doubt.
        """
        salt = imputer.variable.name.encode()
        rows = dense(self._data.X)
        quantiles = [zlib.crc32(np.nan_to_num(row).tobytes() + salt) / 2**32 for row in rows]
        drawn = np.searchsorted(np.cumsum(imputer.sample_prob)[:-1], quantiles, side="right")
        return drawn if imputer.variable.is_discrete else np.asarray(imputer.distribution)[0, drawn]


def model_columns(nodes: Iterable[Node]) -> list[ModelColumn]:
    """Return each node as a column of the lineage, which says how the user's columns make it.

    A column has a route, or a mix (a weighted sum, as in PCA), or neither if only Orange's code can
    compute it. The components of one projection share their list of inputs.
    """
    projections: dict[int, tuple[list[ModelColumn], Array | None]] = {}

    def column_of(node: Node) -> ModelColumn:
        """Return one node's column, with its route or else its mix, if it has either."""
        if node.route is not None or node.unproven or not node.inputs:
            return ModelColumn(node.sources, node.route)
        source, compute = node.inputs[0], node.variable.compute_value
        if projection := projection_of(node.variable):
            if id(projection) not in projections:
                inputs = [ModelColumn(term.sources, term.route) for term in node.inputs]
                projections[id(projection)] = inputs, projection_weights(projection.proj)
            inputs, weights = projections[id(projection)]
            mix = None if weights is None else Mix(inputs, weights[:, compute.feature])
            return ModelColumn(node.sources, None, mix)
        if node.transform and (before := column_of(source)).mix:
            steps = steps_of(node.variable, source.variable, node.transform)
            return before.opaque() if steps is None else before.then(*steps)
        return ModelColumn(node.sources, None)

    return list(map(column_of, nodes))
