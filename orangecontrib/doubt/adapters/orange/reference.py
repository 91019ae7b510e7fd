"""Reads the reference: the rows, usually the training data, that give scales and typical values.

The planner of nudges and the search for ways ask for its columns by the names that they have in the
adapter's data. So rescaling is undone, and dummies are restored to categories, as they are there.
"""

from Orange.data import Domain, Table

from ...core.features.reference import Reference, judged_rows_as_reference
from ...core.model.adapter import ModelAdapter
from ...core.model.columns import groups_of
from ...core.model.sample import Sample
from ...core.util.arrays import Name
from .dummies import TableDummies
from .nodes import Values
from .trace import OrangeTrace


def reference_of(reference: Table | None, adapter: ModelAdapter) -> Reference:
    """Return a function that reads a column of `reference` by name, in its original units.

    A column that `reference` lacks is read from the adapter's own rows, if there are enough.
    """
    from_judged = judged_rows_as_reference(adapter.sample)
    if reference is None or not len(reference):
        return from_judged
    table = TableDummies(reference, groups_of(adapter.columns)).restored(reference)
    trace, values = OrangeTrace(table), Values(table)

    def read(name: Name) -> Sample:
        if _lacks(table.domain, name, adapter):
            return from_judged(name)
        variable = table.domain[name]
        categories = variable.values if variable.is_discrete else None
        return Sample(values.read(trace.origin(name)), categories)

    return read


def features_lacking(reference: Table | None, adapter: ModelAdapter) -> set[Name]:
    """Return the features that `reference_of` has to read from the judged rows instead."""
    names = {column.name for column in adapter.columns}
    if reference is None or not len(reference):
        return names
    domain = TableDummies(reference, groups_of(adapter.columns)).restored(reference).domain
    return {name for name in names if _lacks(domain, name, adapter)}


def _lacks(domain: Domain, name: Name, adapter: ModelAdapter) -> bool:
    """Tell whether the column is absent, is text, or is not of the kind that the adapter has."""
    if name not in domain or domain[name].is_string:
        return True
    return domain[name].is_continuous != (adapter.categories(name) is None)
