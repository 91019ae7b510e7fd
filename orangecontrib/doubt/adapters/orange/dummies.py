"""Restores the category that dummy columns were made from, so that they change together."""

from collections.abc import Mapping
from functools import partial

import numpy as np
from Orange.data import DiscreteVariable, Domain, Table, Variable
from Orange.preprocess.transformation import Indicator, Indicator1

from ...core.features.dummy_recognition import find_groups
from ...core.model.adapter import ModelAdapter
from ...core.model.columns import levels_of
from ...core.model.dummies import DummyGroups
from ...core.util.arrays import Array, Name
from .derivation import original_units, unwrap
from .tables import bare_table

#: How the values of a categorical dummy may be spelt, in lower case.
_NUMBERS = {"0": 0.0, "0.0": 0.0, "false": 0.0, "1": 1.0, "1.0": 1.0, "true": 1.0}


def numbers_of(variable: DiscreteVariable) -> Array:
    """(values) what each value of a categorical dummy stands for: 0, 1, or else infinity."""
    return np.array([_NUMBERS.get(value.lower(), np.inf) for value in variable.values])


def _read_plain(data: Table, name: Name) -> Array:
    """A dummy that has no formula, as zeros and ones."""
    variable, values = data.domain[name], data.get_column(name)
    if variable.is_continuous:
        return original_units(unwrap(variable), values)
    numbers = np.append(numbers_of(variable), np.nan)
    return numbers[np.nan_to_num(values, nan=-1).astype(int)]


def _plain_features(data: Table) -> list[str]:
    """Those that are not computed from other columns, as none is once the data was saved."""
    return [
        variable.name
        for variable in (() if data.is_sparse() else data.domain.attributes)
        if not variable.is_time and unwrap(variable)[-1].compute_value is None
    ]


def groups_in(data: Table, reference: Table | None) -> DummyGroups:
    """The categories among the data's plain columns, as the rows of the reference show them."""
    rows = data if reference is None or not len(reference) else reference

    def read(name: Name) -> Array | None:
        variable = rows.domain[name]
        if variable.is_discrete and sorted(numbers_of(variable)) != [0, 1]:
            return None
        return _read_plain(rows, name)

    shared = set(_plain_features(data))
    names = [name for name in _plain_features(rows) if name in shared]
    taken = (v.name for t in (data, rows) for v in (*t.domain.variables, *t.domain.metas))
    return find_groups(names, read, taken)


def edits_by_category(edits: Mapping[str, float], adapter: ModelAdapter) -> dict[str, float]:
    """Translate a saved workflow's edits: to set a dummy is to choose its category's value."""
    levels = levels_of(adapter.columns)
    result = {name: value for name, value in edits.items() if name not in levels}
    for name in (name for name in edits if name in levels):
        category, label = levels[name]
        text = adapter.value_name(name, edits[name]) or str(float(edits[name]))
        if _NUMBERS.get(text.lower()) == 1 and len(codes := adapter.encode(category, [label])):
            result.setdefault(str(category), float(codes[0]))
    return result


class TableDummies:
    """The dummy columns of a table whose categories it no longer has."""

    def __init__(self, data: Table, groups: DummyGroups = ()) -> None:
        """Dummies that Orange computed tell their category. `groups` are those that cannot."""
        plain = set(_plain_features(data)) if groups else set()
        self.groups = tuple(
            group
            for group in groups
            if plain.issuperset(group.columns) and group.name not in data.domain
        )
        self._recognised = [DiscreteVariable(g.name, g.categories) for g in self.groups]
        #: For each category, its dummies as the chains that `unwrap` gives.
        self._chains: dict[DiscreteVariable, list[list[Variable]]] = {}
        for variable in () if data.is_sparse() else data.domain.attributes:
            chain = unwrap(variable)
            compute = chain[-1].compute_value
            if (
                type(compute) in (Indicator, Indicator1)
                and compute.variable.name not in data.domain
            ):
                self._chains.setdefault(compute.variable, []).append(chain)

    @property
    def categories(self) -> list[DiscreteVariable]:
        return [*self._chains, *self._recognised]

    def _patterns(self, category: DiscreteVariable) -> Array:
        """(values, dummies) what the dummies are for each value."""
        codes = np.arange(len(category.values), dtype=float)
        return np.transpose([c[-1].compute_value.transform(codes) for c in self._chains[category]])

    def value_names(self) -> dict[str, list[str]]:
        """Values that the remaining dummies cannot tell apart share their names."""
        names = {}
        for category in self._chains:
            patterns, values = self._patterns(category), np.array(category.values)
            names[category.name] = [
                " or ".join(values[(patterns == p).all(axis=1)]) for p in patterns
            ]
        return names

    def restored(self, data: Table) -> Table:
        """The data, with those categories as further metas."""
        if not self.categories:
            return data
        columns = np.full((len(data), len(self._chains)), np.nan)
        for column, (category, chains) in zip(columns.T, self._chains.items(), strict=True):
            dummies = np.transpose([original_units(c, data.get_column(c[0])) for c in chains])
            for code, pattern in reversed(list(enumerate(self._patterns(category)))):
                column[(dummies == pattern).all(axis=1)] = code
        recognised = [group.codes(partial(_read_plain, data)) for group in self.groups]
        old = data.domain
        table = bare_table(
            Domain(old.attributes, old.class_vars, (*old.metas, *self.categories)),
            data.X,
            np.column_stack((data.metas.astype(object), columns, *recognised)),
        )
        with table.unlocked_reference():
            table.Y = data.Y
        return table
