"""Reads the judged columns from other rows, for their scales."""

from functools import cache, lru_cache

from Orange.data import Table

from ...core.features.reference import Reference, judged_rows_as_reference
from ...core.model.adapter import ModelAdapter
from ...core.model.columns import groups_of
from ...core.model.sample import Sample
from ...core.util.arrays import Name
from .dummies import TableDummies
from .nodes import Values
from .trace import OrangeTrace

#: A plan reads each column several times, but all of a wide table might not fit in memory.
RECENT_COLUMNS = 64


def reference_of(reference: Table | None, adapter: ModelAdapter) -> Reference:
    """In the columns' original units. What `reference` lacks comes from the judged rows."""
    from_judged = judged_rows_as_reference(adapter.sample)
    if reference is None or not len(reference):
        return from_judged

    @cache
    def traced() -> tuple[Table, OrangeTrace, Values]:
        table = TableDummies(reference, groups_of(adapter.columns)).restored(reference)
        return table, OrangeTrace(table), Values(table)

    @lru_cache(RECENT_COLUMNS)
    def read(name: Name) -> Sample:
        table, trace, values = traced()
        if name not in table.domain or (variable := table.domain[name]).is_string:
            return from_judged(name)
        if variable.is_continuous != (adapter.categories(name) is None):
            return from_judged(name)
        return Sample(
            values.read(trace.origin(name)), variable.values if variable.is_discrete else None
        )

    return read


def features_lacking(reference: Table | None, adapter: ModelAdapter) -> set[Name]:
    """Return the features that `reference_of` has to read from the judged rows instead."""
    names = {column.name for column in adapter.columns}
    if reference is None or not len(reference):
        return names
    domain = TableDummies(reference, groups_of(adapter.columns)).restored(reference).domain
    return {
        name
        for name in names
        if name not in domain
        or domain[name].is_string
        or domain[name].is_continuous != (adapter.categories(name) is None)
    }
