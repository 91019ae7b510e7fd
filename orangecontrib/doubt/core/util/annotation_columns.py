"""The columns that an analysis adds to the user's data, as a plain dictionary of arrays.

They become a pandas frame or the metas of an Orange Table. The Table is made from the dictionary
directly, because building a frame takes longer than computing the columns.
"""

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from .arrays import Array

if TYPE_CHECKING:
    import pandas as pd


class Coded(NamedTuple):
    """A column of categories."""

    #: Each row's index into `values`, or -1 if it has no value.
    codes: Array
    values: Sequence[str]


#: The columns by name. One that is not `Coded` holds numbers, or texts as objects.
AnnotationColumns = dict[str, Array | Coded]


def as_frame(columns: AnnotationColumns) -> "pd.DataFrame":
    """Return the columns as a frame, in which the `Coded` ones are categorical."""
    import pandas as pd  # here, as it takes long to import

    series = {}
    for name, column in columns.items():
        series[name] = pd.Categorical.from_codes(*column) if isinstance(column, Coded) else column
    return pd.DataFrame(series)


def as_columns(frame: "pd.DataFrame | AnnotationColumns") -> AnnotationColumns:
    """Return a frame's columns as a dictionary of arrays. A dictionary is returned as it is.

    Categories become `Coded`, numbers and flags become floats, and a missing text becomes "".
    """
    if isinstance(frame, dict):
        return frame
    columns: AnnotationColumns = {}
    for name, column in frame.items():
        if column.dtype.name == "category":
            columns[str(name)] = Coded(column.cat.codes.to_numpy(), list(column.cat.categories))
        elif column.dtype.kind in "iufb":
            columns[str(name)] = column.to_numpy(float)
        else:
            columns[str(name)] = column.fillna("").to_numpy(object)
    return columns
