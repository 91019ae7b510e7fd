"""Reads the columns of a separate reference: the rows, often of training, that scale the nudges.

`entry.py` calls this when the user gives one. It must have the columns of the judged rows.
"""

from typing import Any

import numpy as np

from ...core.features.reference import Reference
from ...core.model.columns import groups_of
from ...core.model.sample import Sample
from ...core.util.arrays import Name
from ...core.util.errors import DoubtError
from .adapter import SklearnAdapter
from .data import codes_of, column_of, is_frame, labels_of, names_of, stored_columns


def reader_of(reference: Any, adapter: SklearnAdapter) -> Reference:
    """Return a function that gives the reference's values for a column of the adapter's data.

    Columns are matched by name if both are frames, and otherwise by position.
    """
    names, reference_names = names_of(adapter.data), names_of(reference)
    by_name = is_frame(reference) and is_frame(adapter.data)
    if not by_name and len(reference_names) != len(names):
        raise DoubtError("The reference must have the same columns as the data.")
    counterparts = dict(zip(names, names if by_name else reference_names, strict=True))
    numeric = {column.name for column in stored_columns(reference) if column.numeric}
    groups = {group.name: group for group in groups_of(adapter.columns)}

    def read(name: Name) -> Sample:
        """Return the reference's numbers for a column, or its codes with their labels."""
        if group := groups.get(name):
            codes = group.codes(lambda dummy: column_of(reference, counterparts[dummy]))
            return Sample(codes, group.categories)
        counterpart = counterparts[name]
        has_labels = counterpart in reference_names and counterpart not in numeric
        # A column that is missing in all judged rows only looks numeric.
        if has_labels and adapter.categories(name) is None and np.isnan(adapter.values(name)).all():
            adapter.expect_labels(name, labels_of(reference, counterpart))
        is_numeric = adapter.categories(name) is None
        if counterpart not in (numeric if is_numeric else reference_names):
            kind = "numeric column" if is_numeric else "column"
            raise DoubtError(f"The reference has no {kind} '{name}'. Add it.")
        if is_numeric:
            return Sample(adapter.unmarked(name, column_of(reference, counterpart)))
        labels = adapter.labels_in(reference, name, counterpart)
        return Sample(codes_of(reference, counterpart, labels), labels)

    return read
