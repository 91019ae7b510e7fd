"""Reads arrays, sparse matrices and data frames alike, for the rest of this package.

The data stays of the kind that the user gave, since the model may insist on that. Frames other
than pandas', such as Polars' and Arrow's, are read through Narwhals. A column's *name* is its
position if the data is not a frame.
"""

import re
from collections.abc import Hashable
from decimal import Decimal
from numbers import Real
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd
import scipy.sparse as sp

from ...core.model.columns import Column, Role
from ...core.model.matrices import column
from ...core.util.arrays import Array, Name
from ...core.util.errors import DoubtError
from ...core.util.words import listing


def as_data(data: Any, what: str = "data") -> Any:
    """Return a copy of the data as a frame, a 2-D array or a CSR matrix, or refuse it.

    `what` is the name by which the error messages call it.
    """
    if isinstance(data, pd.DataFrame):
        if data.columns.has_duplicates:
            repeated = listing(data.columns[data.columns.duplicated()].unique())
            raise DoubtError(f"The {what} has several columns named {repeated}. Rename them.")
        data = data.copy()
    elif sp.issparse(data):
        data = data.tocsr(copy=True)
    elif isinstance(frame := nw.from_native(data, pass_through=True), nw.LazyFrame):
        raise DoubtError(f"The {what} is a lazy frame. Collect it first.")
    elif isinstance(frame, nw.DataFrame):
        data = frame.select(nw.all()).to_native()
    else:
        data = _as_array(data, what)
    if len(data.shape) != 2:
        raise DoubtError(
            f"The {what} must be a table of rows and columns: a DataFrame or a 2-D array."
        )
    if not data.shape[0]:
        raise DoubtError(f"The {what} has no rows.")
    return data


def _as_array(data: Any, what: str) -> Array:
    """Return a new array of the data, in which numbers stay numbers beside text."""
    try:
        array = np.array(data)
    except ValueError as error:
        raise DoubtError(f"The rows of the {what} differ in length.") from error
    # NumPy makes text of the numbers in a list that also holds text.
    return np.array(data, object) if array.dtype.kind == "U" and isinstance(data, list) else array


def is_frame(data: Any) -> bool:
    """Return whether data from `as_data` is a frame, and not an array or a sparse matrix."""
    return not (isinstance(data, np.ndarray) or sp.issparse(data))


def as_narwhals(frame: Any) -> Any:
    """Wrap another library's frame in Narwhals' common interface."""
    return nw.from_native(frame, eager_only=True)


def names_of(data: Any) -> list[Name]:
    """Return the names of a frame's columns, or the positions of a matrix's."""
    if not is_frame(data):
        return list(range(data.shape[1]))
    return list((data if isinstance(data, pd.DataFrame) else as_narwhals(data)).columns)


def take_rows(data: Any, rows: Array) -> Any:
    """Return the rows at these positions, as data of the same kind."""
    if isinstance(data, pd.DataFrame):
        return data.take(rows)
    return as_narwhals(data)[rows].to_native() if is_frame(data) else data[rows]


def take_columns(frame: Any, names: list[Name]) -> Any:
    """Return the columns with these names, in this order, as a frame of the same library."""
    if isinstance(frame, pd.DataFrame):
        return frame[names]
    return as_narwhals(frame).select(names).to_native()


def cells_of(data: Any, name: Name) -> Array:
    """Return a column of a frame or a dense array as a NumPy array, whatever it holds."""
    if not is_frame(data):
        return data[:, name]
    return (data[name] if isinstance(data, pd.DataFrame) else as_narwhals(data)[name]).to_numpy()


def column_of(data: Any, name: Name) -> Array:
    """Return a column of numbers as floats, with NaN for a missing value."""
    if sp.issparse(data):
        return column(data, name)
    cells = cells_of(data, name)
    if cells.dtype == object:
        cells = np.where(pd.isna(cells), np.nan, cells)
    return np.asarray(cells, float)


def labels_of(data: Any, name: Name) -> list[Any]:
    """Return a column's categories: as its type lists them, or else its sorted values."""
    dtype = dtypes_of(data)[name]
    if isinstance(dtype, pd.CategoricalDtype | nw.Enum):
        return list(dtype.categories)
    return pd.Categorical(cells_of(data, name)).categories.tolist()


def ordered_categories(data: Any, name: Name) -> list[Any]:
    """Return a column's categories if its type gives them an order, and otherwise none."""
    dtype = dtypes_of(data)[name]
    has_order = isinstance(dtype, nw.Enum) or getattr(dtype, "ordered", False)
    return list(dtype.categories) if has_order else []


def codes_of(data: Any, name: Name, labels: list[Any]) -> Array:
    """Return each row's index among the labels, with NaN for a value that is not among them."""
    codes = pd.Index(labels, dtype=object).get_indexer(cells_of(data, name).astype(object))
    return np.where(codes < 0, np.nan, codes)


def numpy_type(dtype: Any) -> np.dtype:
    """Return the NumPy type nearest to a column's; object unless it is for numbers or times."""
    if isinstance(dtype, np.dtype):
        return dtype
    if isinstance(dtype, nw.dtypes.DType):
        name = type(dtype).__name__.lower()
        if name in ("date", "datetime", "duration"):
            return np.dtype("M8")
        return np.dtype(name if re.fullmatch(r"u?int(8|16|32|64)|float(32|64)", name) else object)
    if isinstance(dtype, pd.DatetimeTZDtype):
        return dtype.base
    inner = dtype.subtype if isinstance(dtype, pd.SparseDtype) else dtype
    inner = getattr(inner, "numpy_dtype", inner)
    return inner if isinstance(inner, np.dtype) else np.dtype(object)


def dtypes_of(data: Any) -> dict[Name, Any]:
    """Return each column's type, as NumPy, pandas or Narwhals gives it."""
    if not is_frame(data):
        return dict.fromkeys(names_of(data), data.dtype)
    return dict(data.dtypes.items() if isinstance(data, pd.DataFrame) else as_narwhals(data).schema)


def pandas_categoricals(data: Any) -> set[Name]:
    """Return the names of the columns that have pandas' category type."""
    return {name for name, kind in dtypes_of(data).items() if isinstance(kind, pd.CategoricalDtype)}


def stored_columns(data: Any) -> list[Column]:
    """Describe each column as far as the data alone tells, without the model."""
    return [_stored_column(data, name, dtype) for name, dtype in dtypes_of(data).items()]


def _stored_column(data: Any, name: Name, dtype: Any) -> Column:
    """Describe a column as numbers, dates, categories or other objects, by its type and cells."""
    kind = numpy_type(dtype).kind
    if kind in "iuf" or (kind == "b" and not is_frame(data)):
        return Column(name)
    if kind in "mM":
        return Column(name, Role.DATE, numeric=False)
    if kind == "O" and not isinstance(dtype, pd.CategoricalDtype | nw.Categorical | nw.Enum):
        cells = cells_of(data, name)
        if not isinstance(cells[0], Hashable):  # It holds lists, for example.
            return Column(name, Role.TEXT, numeric=False)
        if not isinstance(cells[0], str):  # This test spares most columns of text a full scan.
            known = cells[~pd.isna(cells)]
            if all(map(is_number, known)):  # If all are missing, it may be a category too.
                return Column(name, Role.NUMBER if len(known) else Role.CATEGORY)
    return Column(name, Role.CATEGORY, numeric=False)


def is_number(value: Any) -> bool:
    """Return whether the value is a real or decimal number, and not a boolean."""
    return isinstance(value, Real | Decimal) and not isinstance(value, bool)


def as_pandas(data: Any) -> pd.DataFrame:
    """Return the data as a new pandas frame."""
    if sp.issparse(data):
        return pd.DataFrame.sparse.from_spmatrix(data)
    if isinstance(data, pd.DataFrame | np.ndarray):
        return pd.DataFrame(data, copy=True)
    # The frame's own `to_pandas` would need PyArrow.
    return pd.DataFrame({name: cells_of(data, name) for name in names_of(data)})
