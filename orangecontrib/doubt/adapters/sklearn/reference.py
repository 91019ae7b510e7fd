"""Reads the judged columns from other rows, for their scales."""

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
    """By name if both are frames, or else by position."""
    names, own_names = names_of(adapter.data), names_of(reference)
    by_name = is_frame(reference) and is_frame(adapter.data)
    if not by_name and len(own_names) != len(names):
        raise DoubtError("The reference must have the same columns as the data.")
    own_name = dict(zip(names, names if by_name else own_names, strict=True))
    numeric = {column.name for column in stored_columns(reference) if column.numeric}
    groups = {group.name: group for group in groups_of(adapter.columns)}

    def read(name: Name) -> Sample:
        if group := groups.get(name):
            codes = group.codes(lambda column: column_of(reference, own_name[column]))
            return Sample(codes, group.categories)
        own = own_name[name]
        differs = own in own_names and own not in numeric and adapter.categories(name) is None
        if differs and np.isnan(adapter.values(name)).all():
            adapter.expect(name, labels_of(reference, own))
        is_numeric = adapter.categories(name) is None
        if own not in own_names or (is_numeric and own not in numeric):
            kind = "numeric column" if is_numeric else "column"
            raise DoubtError(f"The reference has no {kind} '{name}'. Add it.")
        if is_numeric:
            return Sample(adapter.unmarked(name, column_of(reference, own)))
        labels = adapter.labels_in(reference, name, own)
        return Sample(codes_of(reference, own, labels), labels)

    return read
