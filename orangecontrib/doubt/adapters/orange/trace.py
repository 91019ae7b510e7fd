"""Traces every column that a model sees back to the user's own columns.

The result is a graph of nodes. Its named nodes are the user's columns, in their
original units; a change to one is carried to all that is computed from it.
"""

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

#: Rows on which a derived column must prove that its formula still gives its values.
SAMPLE_ROWS = 200
#: Opens the note on a derived column that is nudged in place of its sources.
DETACHED = "computed from"


class Lacking(Exception):
    """Columns that can be neither found in the data nor computed from it."""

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
    def __init__(
        self, data: Table, trained: Domain | None = None, groups: DummyGroups = ()
    ) -> None:
        """A category gets the further values that it had where the model was `trained`.

        The data has the categories of `groups` restored, and their dummies follow them.
        """
        self._data = data
        self._groups, self._group_of = {g.name: g for g in groups}, group_of_each(groups)
        domain = data.domain
        trained_on = () if trained is None else trained.attributes
        self._known = {v.name: v.values for v in trained_on if v.is_discrete}
        self._columns = {v.name: self._completed(v) for v in (*domain.variables, *domain.metas)}
        self._chains = {name: unwrap(v) for name, v in self._columns.items()}
        # Of the columns that show the same origin, the plainest one stands for it.
        self._owners: dict[str, list[list[Variable]]] = {}
        for chain in sorted(self._chains.values(), key=len):
            self._owners.setdefault(chain[-1].name, []).append(chain)
        self._column_nodes: dict[str, Node] = {}
        self._origins: dict[str, Node] = {}
        self._found: dict[int, tuple[Variable, Node]] = {}

    def _completed(self, variable: Variable) -> Variable:
        known = self._known.get(variable.name, ())
        if not variable.is_discrete or variable.compute_value or set(known) <= set(variable.values):
            return variable
        return DiscreteVariable(variable.name, list(dict.fromkeys((*variable.values, *known))))

    def find(self, variable: Variable) -> Node:
        """The node for a model's column. Like Orange, it never undoes a step to get one."""
        if id(variable) not in self._found:
            node = self._in_data(variable) or self._derive(variable, self.find)
            self._found[id(variable)] = variable, node
        return self._found[id(variable)][1]

    def origin(self, name: str) -> Node:
        """The user's column `name` in its original units."""
        if name not in self._origins:
            chain = self._chains[name]
            owner = self._owner(chain[-1])
            if group := self._group_of.get(name):
                transform = partial(_dummy_of, group, name, chain[-1])
                node = Node(chain[-1], (self.origin(group.name),), transform, chain, name)
            elif owner is chain:
                node = self._follower(chain) or Node(chain[-1], stored=chain, name=name)
            else:
                assert owner is not None
                source = self.origin(owner[0].name)
                node = Node(chain[-1], (source,), np.asarray, chain, name, unproven=True)
            self._origins[name] = node
        return self._origins[name]

    def column(self, name: str) -> Node:
        """The user's column `name` as the data holds it."""
        if name not in self._column_nodes:
            chain = self._chains[name]
            self._column_nodes[name] = self._wrap(chain, self.origin(name), chain[:1])
        return self._column_nodes[name]

    def _owner(self, variable: Variable) -> list[Variable] | None:
        return next((c for c in self._owners.get(variable.name, ()) if c[-1] == variable), None)

    def _wrap(self, chain: list[Variable], node: Node, stored: list[Variable] | None) -> Node:
        for variable in reversed(chain[:-1]):
            held = stored if variable is chain[0] else None
            node = Node(variable, (node,), variable.compute_value.transform, held)
        return node

    def _in_data(self, variable: Variable) -> Node | None:
        column = self._columns.get(variable.name)
        if column is None or not (column is variable or column == variable):
            return None
        node = self.column(column.name)
        if variable.is_discrete and variable.values != column.values:
            return Node(variable, (node,), variable.get_mapper_from(column))
        return node

    def _source(self, variable: Variable) -> Node:
        """The node for a derived column's source, which the data may hold rescaled."""
        if node := self._in_data(variable):
            return node
        chain = unwrap(variable)
        if owner := self._owner(chain[-1]):
            return self._wrap(chain, self.origin(owner[0].name), None)
        return self._derive(variable, self._source)

    def _derive(self, variable: Variable, find: Callable[[Variable], Node]) -> Node:
        compute = variable.compute_value
        if compute is None:
            raise Lacking([variable])
        sources = inputs_of(variable)
        if sources is None:
            return self._derive_blindly(variable)
        transform = compute.transform if is_elementwise(compute) else None
        return Node(variable, find_all(sources, find), transform)

    def _derive_blindly(self, variable: Variable) -> Node:
        """Code that we cannot see into is given every plain column, and must yield something."""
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
        if (values != values).all():
            raise Lacking([variable])
        return node

    def _sample(self) -> Values:
        return Values(self._data[:: -(-len(self._data) // SAMPLE_ROWS)])

    def _follower(self, chain: list[Variable]) -> Node | None:
        """The node of a derived column whose sources are at hand and still explain it."""
        try:
            derived = self._derive(chain[-1], self._source)
        except Lacking:
            return None
        node = Node(chain[-1], derived.inputs, derived.transform, chain, chain[0].name, True)
        return node if node.inputs and self._sample().agrees(node).mean() >= 0.5 else None

    def describe(self, name: str, read: bool) -> Column:
        column = self._describe(name, read)
        if level := self._level(name):
            return as_dummy(column, level)
        return replace(column, dummies=self._groups[name]) if name in self._groups else column

    def _level(self, name: str) -> Level | None:
        """What the column stands for, if it is a dummy that follows one of the features."""
        if group := self._group_of.get(name):
            return group.level_of(name)
        node = self.origin(name)
        compute = node.variable.compute_value
        if type(compute) in (Indicator, Indicator1) and node.inputs and node.inputs[0].name:
            category = node.inputs[0]
            if not category.inputs:
                return Level(category.name, compute.variable.values[compute.value])
        return None

    def _describe(self, name: str, read: bool) -> Column:
        variable, chain = self._columns[name], self._chains[name]
        node, origin = self.origin(name), chain[-1]
        if not variable.is_continuous:
            role = Role.CATEGORY if variable.is_discrete else Role.TEXT
            binned = type(variable.compute_value) is Discretizer and not node.inputs
            note = "binned upstream; to nudge the number, bin it in the learner" if binned else ""
            return Column(
                name,
                role,
                numeric=False,
                categories=self._known.get(name, variable.values) if variable.is_discrete else (),
                ordered=binned,
                note=note,
                read=read,
                follows=bool(node.inputs),
            )
        parents = inputs_of(origin) or ()
        role, left_out = Role.NUMBER, ""
        notes = ["in its original units"] if scalers_of(chain) else []
        if origin.is_time:
            role = Role.DATE
        elif is_elementwise(origin.compute_value) and parents[0].is_discrete and not node.inputs:
            role, left_out = Role.CATEGORY, "category coded as a number"
        elif node.inputs:
            blind = inputs_of(origin) is None and origin.compute_value is not None
            sources = "the other columns" if blind else listing(sorted(node.sources - {name}), 3)
            left_out = f"follows {sources}"
        elif origin.compute_value is not None and type(origin.compute_value) not in SAME_QUANTITY:
            made_of = listing(dict.fromkeys(v.name for v in parents), 3) or "other columns"
            notes.append(f"{DETACHED} {made_of}, which it cannot follow here")
        note, follows = "; ".join(notes), bool(node.inputs)
        return Column(name, role, left_out=left_out, note=note, read=read, follows=follows)


def _dummy_of(group: DummyGroup, name: str, variable: Variable, codes: Array) -> Array:
    """The values of the dummy `name` for these categories, as its `variable` codes them."""
    numbers = group.dummy(name, codes)
    if variable.is_discrete:
        return (numbers[:, None] == numbers_of(variable)).argmax(axis=1)
    return numbers


def _is_transparent(variable: Variable) -> bool:
    if variable.compute_value is None:
        return True
    sources = inputs_of(variable)
    return sources is not None and all(map(_is_transparent, sources))
