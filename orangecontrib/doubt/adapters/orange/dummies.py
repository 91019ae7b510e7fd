"""Restores the category that dummy (one-hot) columns were made from, so that they change together.

Dummies that Orange computed still name their category in their `compute_value`. Plain ones, as read
from a file, do not: `groups_in` recognises those by their names and values. The adapter then adds
both kinds of category to its data with `TableDummies`.
"""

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

#: The number for each way, in lower case, in which a categorical dummy may spell its values.
_NUMBERS = {"0": 0.0, "0.0": 0.0, "false": 0.0, "1": 1.0, "1.0": 1.0, "true": 1.0}


def numbers_of(variable: DiscreteVariable) -> Array:
    """Return the number that each value of a categorical dummy spells: 0, 1, or else infinity."""
    return np.array([_NUMBERS.get(value.lower(), np.inf) for value in variable.values])


def _read_plain(data: Table, name: Name) -> Array:
    """Return a plain dummy column as zeros and ones, even if it is rescaled or categorical."""
    variable, values = data.domain[name], data.get_column(name)
    if variable.is_continuous:
        return original_units(unwrap(variable), values)
    numbers = np.append(numbers_of(variable), np.nan)
    return numbers[np.nan_to_num(values, nan=-1).astype(int)]


def _plain_features(data: Table) -> list[str]:
    """Return the names of the features that are not computed from others, apart from rescaling.

    Dates are left out, and sparse data has none.
    """
    return [
        variable.name
        for variable in (() if data.is_sparse() else data.domain.attributes)
        if not variable.is_time and unwrap(variable)[-1].compute_value is None
    ]


def groups_in(data: Table, reference: Table | None) -> DummyGroups:
    """Return the groups of the data's plain columns that are the dummies of one category each.

    They are recognised in the rows of `reference` or, if it has none, in the data's own.
    """
    rows = data if reference is None or not len(reference) else reference

    def read(name: Name) -> Array | None:
        """Return a column as numbers; None for a category whose values are not just 0 and 1."""
        variable = rows.domain[name]
        if variable.is_discrete and sorted(numbers_of(variable)) != [0, 1]:
            return None
        return _read_plain(rows, name)

    shared = set(_plain_features(data))
    names = [name for name in _plain_features(rows) if name in shared]
    taken_names = (v.name for t in (data, rows) for v in (*t.domain.variables, *t.domain.metas))
    return find_groups(names, read, taken_names)


def edits_by_category(edits: Mapping[str, float], adapter: ModelAdapter) -> dict[str, float]:
    """Replace the edits of dummy columns in a saved What If by edits of their categories.

    `edits` maps a column's name to its new value. Setting a dummy to 1 chooses the value that it
    stands for, unless the category has an edit already. Other edits of dummies are dropped.
    """
    levels = levels_of(adapter.columns)
    translated = {name: value for name, value in edits.items() if name not in levels}
    for name in (name for name in edits if name in levels):
        category, label = levels[name]
        text = adapter.value_name(name, edits[name]) or str(float(edits[name]))
        if _NUMBERS.get(text.lower()) == 1 and len(codes := adapter.encode(category, [label])):
            translated.setdefault(str(category), float(codes[0]))
    return translated


class TableDummies:
    """The categories that a table holds only as dummy columns."""

    def __init__(self, data: Table, groups: DummyGroups = ()) -> None:
        """Find the dummies that Orange computed, and keep those `groups` that the data has."""
        plain = set(_plain_features(data)) if groups else set()
        self.groups = tuple(
            group
            for group in groups
            if plain.issuperset(group.columns) and group.name not in data.domain
        )
        #: For each category that Orange expanded, its dummies, each as a chain from `unwrap`.
        self._chains: dict[DiscreteVariable, list[list[Variable]]] = {}
        for variable in () if data.is_sparse() else data.domain.attributes:
            chain = unwrap(variable)
            compute = chain[-1].compute_value
            is_dummy = type(compute) in (Indicator, Indicator1)
            if is_dummy and compute.variable.name not in data.domain:
                self._chains.setdefault(compute.variable, []).append(chain)
        recognised = (DiscreteVariable(group.name, group.categories) for group in self.groups)
        #: The variables that `restored` adds.
        self.categories = [*self._chains, *recognised]

    def _patterns(self, category: DiscreteVariable) -> Array:
        """Return the dummies that stand for each value of a category, shaped (values, dummies)."""
        codes = np.arange(len(category.values), dtype=float)
        return np.transpose([c[-1].compute_value.transform(codes) for c in self._chains[category]])

    def value_names(self) -> dict[str, list[str]]:
        """Return the names of the values of each category that Orange expanded.

        If dummies were dropped, values that the rest cannot tell apart are all named "a or b".
        """
        names = {}
        for category in self._chains:
            patterns, values = self._patterns(category), np.array(category.values)
            alike = (values[(patterns == pattern).all(axis=1)] for pattern in patterns)
            names[category.name] = list(map(" or ".join, alike))
        return names

    def restored(self, data: Table) -> Table:
        """Return the data with `categories` as further metas; NaN where dummies match no value."""
        if not self.categories:
            return data
        columns = np.full((len(data), len(self._chains)), np.nan)
        for column, (category, chains) in zip(columns.T, self._chains.items(), strict=True):
            dummies = np.transpose([original_units(c, data.get_column(c[0])) for c in chains])
            # Of values that have the same dummies, the first is written last, and so wins.
            for code, pattern in reversed(list(enumerate(self._patterns(category)))):
                column[(dummies == pattern).all(axis=1)] = code
        recognised = [group.codes(partial(_read_plain, data)) for group in self.groups]
        old = data.domain
        domain = Domain(old.attributes, old.class_vars, (*old.metas, *self.categories))
        metas = np.column_stack((data.metas.astype(object), columns, *recognised))
        table = bare_table(domain, data.X, metas)
        with table.unlocked_reference():
            table.Y = data.Y
        return table
