"""Reads the judged columns from other rows, for their scales."""

from typing import Any

from ..core.aliases import Array, Name
from ..core.errors import DoubtError
from ..core.matrices import by_columns
from ..core.moves.rule import Reference
from .data import as_data, column_of, is_frame, names_of, stored_columns
from .judge import ScikitJudge


def reader_of(reference: Any, judge: ScikitJudge) -> Reference:
    """By name if both are frames, or else by position."""
    reference = by_columns(as_data(reference, "reference"))
    names, own_names = names_of(judge.data), names_of(reference)
    by_name = is_frame(reference) and is_frame(judge.data)
    if not by_name and len(own_names) != len(names):
        raise DoubtError("The reference must have the same columns as the data.")
    own_name = dict(zip(names, names if by_name else own_names, strict=True))
    numeric = {column.name for column in stored_columns(reference) if column.numeric}

    def read(name: Name) -> Array:
        if own_name[name] not in numeric:
            raise DoubtError(f"The reference has no numeric column '{name}'. Add it.")
        return judge.unmarked(name, column_of(reference, own_name[name]))

    return read
