"""A quicker `Table.transform`, for when the adapter lets Orange preprocess the changed rows.

It runs the same preprocessing steps, with less of Orange's bookkeeping. That matters most for few
rows and many columns.
"""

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
        """Return the table in `domain`, by a shortcut if that is one dense column."""
        if len(domain.attributes) == 1 and not domain.class_vars and not domain.metas:
            (variable,) = domain.attributes
            is_simple = isinstance(variable.compute_value, Transformation)
            if (is_simple or variable in self.domain) and not (variable.sparse or self.is_sparse()):
                column = np.array(self.get_column(variable), float)
                return bare_table(domain, column[:, None])
        return Table.from_table(domain, self)


def converted(table: Table, domain: Domain) -> Table:
    """Return `table.transform(domain)`. Every `compute_value` runs as it does there."""
    return Table.from_table(domain, _QuickColumns.from_table_rows(table, slice(None)))
