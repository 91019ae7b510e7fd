"""Has Orange convert a table to a model's domain, with less of its bookkeeping."""

import numpy as np
from Orange.data import Domain, Table
from Orange.preprocess.transformation import Transformation

from .tables import bare_table


class _QuickColumns(Table):
    """A table that is quick to hand out one column.

    Each step of Orange's preprocessing gets its input by converting the whole table to a domain of
    one variable. Planning those conversions takes far longer than the steps themselves, and
    `get_column` gives the same values with no plan.
    """

    def transform(self, domain: Domain) -> Table:
        if len(domain.attributes) == 1 and not domain.class_vars and not domain.metas:
            (variable,) = domain.attributes
            is_at_hand = variable in self.domain or isinstance(
                variable.compute_value, Transformation
            )
            if is_at_hand and not variable.sparse and not self.is_sparse():
                column = np.array(self.get_column(variable), float)
                return bare_table(domain, column[:, None])
        return Table.from_table(domain, self)


def converted(table: Table, domain: Domain) -> Table:
    """Return `table.transform(domain)`. Every `compute_value` runs as it does there."""
    return Table.from_table(domain, _QuickColumns.from_table_rows(table, slice(None)))
