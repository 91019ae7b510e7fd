"""Restores the category that dummy columns were made from, so that they change together."""

import numpy as np
from Orange.data import DiscreteVariable, Domain, Table, Variable
from Orange.preprocess.transformation import Indicator, Indicator1

from ..core.aliases import Array
from .derivation import original_units, unwrap
from .tables import bare_table


class Dummies:
    """The dummy columns of a table whose categories it no longer has."""

    def __init__(self, data: Table) -> None:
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
        if not self._chains:
            return data
        columns = np.full((len(data), len(self._chains)), np.nan)
        for column, (category, chains) in zip(columns.T, self._chains.items(), strict=True):
            dummies = np.transpose([original_units(c, data.get_column(c[0])) for c in chains])
            for code, pattern in reversed(list(enumerate(self._patterns(category)))):
                column[(dummies == pattern).all(axis=1)] = code
        old = data.domain
        table = bare_table(
            Domain(old.attributes, old.class_vars, (*old.metas, *self._chains)),
            data.X,
            np.hstack((data.metas.astype(object), columns)),
        )
        with table.unlocked_reference():
            table.Y = data.Y
        return table
