"""Traces every column that an Orange model reads back to the user's own columns.

The adapter builds a trace, which is a graph of `Node`s. Its named nodes are the user's columns in
their original units, and a change of one is carried to all that is computed from it.

A column's chain (see `unwrap`) lists its variable, then the one that this rescales, fills or
renames, and so on. So `chain[0]` is what the data stores, and `chain[-1]` is in the original units.

A stored column *follows* its sources if it is computed again when they change. Its node is
`unproven` if the stored values may differ from what the sources give.
"""

import math
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial

import numpy as np
from Orange.data import DiscreteVariable, Domain, Table, Variable
from Orange.preprocess.discretize import Discretizer
from Orange.preprocess.transformation import Indicator, Indicator1

from ...core.model.columns import Column, Role, as_dummy
from ...core.model.dummies import DummyGroup, DummyGroups, Level, group_of_each
from ...core.util.arrays import Array
from ...core.util.words import listing
from .derivation import SAME_QUANTITY, inputs_of, is_elementwise, scalers_of, unwrap
from .dummies import numbers_of
from .nodes import Node, Values

#: A derived column's formula is tried on at most this many rows.
SAMPLE_ROWS = 200
#: These words mark the note on a derived column that is nudged in place of its sources.
DETACHED = "computed from"


class Lacking(Exception):
    """Raised for columns that can be neither found in the data nor computed from it."""

    def __init__(self, variables: Iterable[Variable]) -> None:
        self.variables = list(variables)


def find_all(variables: Iterable[Variable], find: Callable[[Variable], Node]) -> tuple[Node, ...]:
    """Return `find` of each variable. If any fail, raise one `Lacking` that names all they lack."""
    nodes, lacking = [], []
    for variable in variables:
        try:
            nodes.append(find(variable))
        except Lacking as error:
            lacking += error.variables
    if lacking:
        raise Lacking(lacking)
    return tuple(nodes)


class OrangeTrace:
    """Makes the nodes for one table's columns, and for any that can be computed from them."""

    def __init__(
        self, data: Table, trained: Domain | None = None, groups: DummyGroups = ()
    ) -> None:
        """`trained` is the model's original domain, whose categories may have further values.

        The data must hold the category of each of the `groups` of dummies, as a meta.
        """
        self._data = data
        self._groups, self._group_of = {g.name: g for g in groups}, group_of_each(groups)
        domain = data.domain
        trained_on = () if trained is None else trained.attributes
        #: The values that each category had in training.
        self._trained_values = {v.name: v.values for v in trained_on if v.is_discrete}
        self._columns = {v.name: self._extended(v) for v in (*domain.variables, *domain.metas)}
        self._chains = {name: unwrap(v) for name, v in self._columns.items()}
        #: The chains by the name of the variable that they end in, shortest first.
        self._chains_to: dict[str, list[list[Variable]]] = {}
        for chain in sorted(self._chains.values(), key=len):
            self._chains_to.setdefault(chain[-1].name, []).append(chain)
        self._column_nodes: dict[str, Node] = {}
        self._origins: dict[str, Node] = {}
        #: The answers of `find`, by `id`. Each keeps its variable alive, so that no id is reused.
        self._found: dict[int, tuple[Variable, Node]] = {}

    def _extended(self, variable: Variable) -> Variable:
        """Return the variable; for a plain category, with any values that only training had."""
        known = self._trained_values.get(variable.name, ())
        if not variable.is_discrete or variable.compute_value or set(known) <= set(variable.values):
            return variable
        return DiscreteVariable(variable.name, list(dict.fromkeys((*variable.values, *known))))

    def find(self, variable: Variable) -> Node:
        """Return the node for a model's column, found in the data or computed from it.

        Like Orange, it never undoes a step to get one. It raises `Lacking` if there is no way.
        """
        if id(variable) not in self._found:
            node = self._in_data(variable) or self._derive(variable, self.find)
            self._found[id(variable)] = variable, node
        return self._found[id(variable)][1]

    def origin(self, name: str) -> Node:
        """Return the node of the user's column `name` in its original units.

        A dummy follows its category, and a derived column its sources if the data has them. Of
        several columns that rescale one number, all follow the one with the shortest chain.
        """
        if name not in self._origins:
            chain = self._chains[name]
            plainest = self._plainest_chain(chain[-1])
            if group := self._group_of.get(name):
                transform = partial(_dummy_of, group, name, chain[-1])
                # The dummy is stored in the data, and is computed again from its category.
                node = Node(chain[-1], (self.origin(group.name),), transform, chain, name)
            elif plainest is chain:
                node = self._follower(chain) or Node(chain[-1], stored=chain, name=name)
            else:
                assert plainest is not None
                source = self.origin(plainest[0].name)
                # This stored column copies the plainest one, once both are in original units.
                node = Node(chain[-1], (source,), np.asarray, chain, name, unproven=True)
            self._origins[name] = node
        return self._origins[name]

    def column(self, name: str) -> Node:
        """Return the node of the user's column `name` as the data holds it, perhaps rescaled."""
        if name not in self._column_nodes:
            chain = self._chains[name]
            self._column_nodes[name] = self._reapply(chain, self.origin(name), chain[:1])
        return self._column_nodes[name]

    def _plainest_chain(self, variable: Variable) -> list[Variable] | None:
        """Return the shortest chain of any column that ends in this variable, or else None."""
        chains = self._chains_to.get(variable.name, ())
        return next((chain for chain in chains if chain[-1] == variable), None)

    def _reapply(self, chain: list[Variable], node: Node, stored: list[Variable] | None) -> Node:
        """Return the node of `chain[0]`, by applying the chain's steps to the node of `chain[-1]`.

        `stored` is for the returned node's field of that name: None unless the data holds it.
        """
        for variable in reversed(chain[:-1]):
            stored_as = stored if variable is chain[0] else None
            node = Node(variable, (node,), variable.compute_value.transform, stored_as)
        return node

    def _in_data(self, variable: Variable) -> Node | None:
        """Return the node of the data's column that equals this variable, or else None.

        A category whose values are in another order is recoded.
        """
        column = self._columns.get(variable.name)
        if column is None or not (column is variable or column == variable):
            return None
        node = self.column(column.name)
        if variable.is_discrete and variable.values != column.values:
            return Node(variable, (node,), variable.get_mapper_from(column))
        return node

    def _source(self, variable: Variable) -> Node:
        """Return the node for a derived column's source, which the data may hold rescaled."""
        if node := self._in_data(variable):
            return node
        chain = unwrap(variable)
        if plainest := self._plainest_chain(chain[-1]):
            return self._reapply(chain, self.origin(plainest[0].name), None)
        return self._derive(variable, self._source)

    def _derive(self, variable: Variable, find: Callable[[Variable], Node]) -> Node:
        """Return a node that computes the variable from its inputs, whose nodes `find` gives."""
        compute = variable.compute_value
        if compute is None:
            raise Lacking([variable])
        sources = inputs_of(variable)
        if sources is None:
            return self._derive_opaque(variable)
        transform = compute.transform if is_elementwise(compute) else None
        return Node(variable, find_all(sources, find), transform)

    def _derive_opaque(self, variable: Variable) -> Node:
        """Return the node of a variable whose `compute_value` does not tell what it reads.

        It is given all columns but the target and other such variables. If it then fails, or gives
        only NaN, the variable is `Lacking`.
        """
        plain = [
            self.column(name)
            for name, column in self._columns.items()
            if column not in self._data.domain.class_vars and _is_transparent(column)
        ]
        node = Node(variable, tuple(plain))
        try:
            values = self._sample().base(node)
        except Exception as error:
            raise Lacking([variable]) from error
        if (values != values).all():  # All are NaN. `np.isnan` would refuse text.
            raise Lacking([variable])
        return node

    def _sample(self) -> Values:
        """Return the values of at most `SAMPLE_ROWS` rows, evenly spread through the data."""
        return Values(self._data[:: math.ceil(len(self._data) / SAMPLE_ROWS)])

    def _follower(self, chain: list[Variable]) -> Node | None:
        """Return the node of a stored, derived column that is to follow its sources, or else None.

        The data must have the sources, and they must give the stored value in half the sampled
        rows.
        """
        try:
            derived = self._derive(chain[-1], self._source)
        except Lacking:
            return None
        node = replace(derived, stored=chain, name=chain[0].name, unproven=True)
        return node if node.inputs and self._sample().agrees(node).mean() >= 0.5 else None

    def describe(self, name: str, read: bool) -> Column:
        """Return what is known of one of the user's columns. `read` says if the model reads it."""
        describe = self._as_number if self._columns[name].is_continuous else self._as_category
        follows = bool(self.origin(name).inputs)
        column = replace(describe(name), read=read, follows=follows, dummies=self._groups.get(name))
        level = self._level(name)
        return as_dummy(column, level) if level else column

    def _level(self, name: str) -> Level | None:
        """Return the category and the value that a dummy column stands for, or else None.

        That category must be one of the user's columns, and not itself follow others.
        """
        if group := self._group_of.get(name):
            return group.level_of(name)
        node = self.origin(name)
        compute = node.variable.compute_value
        if type(compute) in (Indicator, Indicator1) and node.inputs and node.inputs[0].name:
            category = node.inputs[0]
            if not category.inputs:
                return Level(category.name, compute.variable.values[compute.value])
        return None

    def _as_category(self, name: str) -> Column:
        """Describe a categorical or text column. Bins whose number the data lacks are ordered."""
        variable = self._columns[name]
        if not variable.is_discrete:
            return Column(name, Role.TEXT, numeric=False)
        binned = type(variable.compute_value) is Discretizer and not self.origin(name).inputs
        note = "binned upstream; to nudge the number, bin it in the learner" if binned else ""
        known = self._trained_values.get(name, variable.values)
        return Column(name, Role.CATEGORY, False, ordered=binned, note=note, categories=known)

    def _as_number(self, name: str) -> Column:
        """Describe a numeric column: its role, any reason to hold it still, and its origin."""
        node, chain = self.origin(name), self._chains[name]
        compute, parents = chain[-1].compute_value, inputs_of(chain[-1])
        role, left_out = Role.NUMBER, ""
        notes = ["in its original units"] if scalers_of(chain) else []
        if chain[-1].is_time:
            role = Role.DATE
        elif is_elementwise(compute) and compute.variable.is_discrete and not node.inputs:
            role, left_out = Role.CATEGORY, "category coded as a number"
        elif node.inputs and compute is not None and parents is None:
            left_out = "follows the other columns"
        elif node.inputs:
            left_out = f"follows {listing(sorted(node.sources - {name}), 3)}"
        elif compute is not None and type(compute) not in SAME_QUANTITY:
            made_of = listing(dict.fromkeys(v.name for v in parents or ()), 3) or "other columns"
            notes.append(f"{DETACHED} {made_of}, which it cannot follow here")
        return Column(name, role, left_out=left_out, note="; ".join(notes))


def _dummy_of(group: DummyGroup, name: str, variable: Variable, codes: Array) -> Array:
    """Return the dummy `name` for these codes of its category, as its `variable` stores it."""
    numbers = group.dummy(name, codes)
    if variable.is_discrete:
        return (numbers[:, None] == numbers_of(variable)).argmax(axis=1)
    return numbers


def _is_transparent(variable: Variable) -> bool:
    """Tell whether the variable is plain, or is derived only by steps whose inputs are known."""
    if variable.compute_value is None:
        return True
    sources = inputs_of(variable)
    return sources is not None and all(map(_is_transparent, sources))
