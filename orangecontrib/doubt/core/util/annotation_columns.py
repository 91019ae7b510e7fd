"""Named columns for the rows of some data. Making a frame of them takes longer than they do."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from .arrays import Array

if TYPE_CHECKING:
    import pandas as pd


class Coded(NamedTuple):
    """A column of categories."""

    #: Indices into `values`; -1 for none.
    codes: Array
    values: Sequence[str]


#: Any other column holds numbers, or texts as objects.
AnnotationColumns = dict[str, Array | Coded]


def as_frame(sheet: AnnotationColumns) -> "pd.DataFrame":
    import pandas as pd  # here, as it takes long to import

    series = {}
    for name, column in sheet.items():
        series[name] = pd.Categorical.from_codes(*column) if isinstance(column, Coded) else column
    return pd.DataFrame(series)


def as_sheet(frame: "pd.DataFrame | AnnotationColumns") -> AnnotationColumns:
    if isinstance(frame, dict):
        return frame
    sheet: AnnotationColumns = {}
    for name, column in frame.items():
        if column.dtype.name == "category":
            sheet[str(name)] = Coded(column.cat.codes.to_numpy(), list(column.cat.categories))
        elif column.dtype.kind in "iufb":
            sheet[str(name)] = column.to_numpy(float)
        else:
            sheet[str(name)] = column.fillna("").to_numpy(object)
    return sheet
