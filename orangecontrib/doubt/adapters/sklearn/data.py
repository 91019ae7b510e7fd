"""Reads arrays, sparse matrices and data frames alike. They stay what the user gave.

Frames other than pandas' are read through Narwhals.
"""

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

_NUMPY_TYPES = {
    getattr(nw, name): np.dtype(name.lower())
    for kind, sizes in (("Int", (8, 16, 32, 64)), ("UInt", (8, 16, 32, 64)), ("Float", (32, 64)))
    for name in (f"{kind}{size}" for size in sizes)
} | {kind: np.dtype("M8") for kind in (nw.Date, nw.Datetime, nw.Duration)}


def as_data(data: Any, what: str = "data") -> Any:
    """A frame, a 2-D array or a CSR matrix that is safe from later changes."""
    if isinstance(data, pd.DataFrame):
        if data.columns.has_duplicates:
            twice = data.columns[data.columns.duplicated()].unique()
            raise DoubtError(f"The {what} has several columns named {listing(twice)}. Rename them.")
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
    try:
        array = np.array(data)
    except ValueError as error:
        raise DoubtError(f"The rows of the {what} differ in length.") from error
    # NumPy makes text of the numbers in a list that also holds text.
    return np.array(data, object) if array.dtype.kind == "U" and isinstance(data, list) else array


def is_frame(data: Any) -> bool:
    return not (isinstance(data, np.ndarray) or sp.issparse(data))


def neutral(frame: Any) -> Any:
    return nw.from_native(frame, eager_only=True)


def names_of(data: Any) -> list[Name]:
    if not is_frame(data):
        return list(range(data.shape[1]))
    return list((data if isinstance(data, pd.DataFrame) else neutral(data)).columns)


def take_rows(data: Any, rows: Array) -> Any:
    if isinstance(data, pd.DataFrame):
        return data.take(rows)
    return neutral(data)[rows].to_native() if is_frame(data) else data[rows]


def take_columns(frame: Any, names: list[Name]) -> Any:
    if isinstance(frame, pd.DataFrame):
        return frame[names]
    return neutral(frame).select(names).to_native()


def cells_of(data: Any, name: Name) -> Array:
    """A column of a frame or a dense array, whatever it holds."""
    if not is_frame(data):
        return data[:, name]
    return (data[name] if isinstance(data, pd.DataFrame) else neutral(data)[name]).to_numpy()


def column_of(data: Any, name: Name) -> Array:
    """A column of numbers, as floats."""
    if sp.issparse(data):
        return column(data, name)
    cells = cells_of(data, name)
    if cells.dtype == object:
        cells = np.where(pd.isna(cells), np.nan, cells)
    return np.asarray(cells, float)


def labels_of(data: Any, name: Name) -> list[Any]:
    """The values of a column of categories: in its own order if it has one, else sorted."""
    dtype = dtypes_of(data)[name]
    if isinstance(dtype, pd.CategoricalDtype | nw.Enum):
        return list(dtype.categories)
    return pd.Categorical(cells_of(data, name)).categories.tolist()


def order_of(data: Any, name: Name) -> list[Any]:
    """The categories, if the column's type says that they have an order."""
    dtype = dtypes_of(data)[name]
    has_order = isinstance(dtype, nw.Enum) or getattr(dtype, "ordered", False)
    return list(dtype.categories) if has_order else []


def codes_of(data: Any, name: Name, labels: list[Any]) -> Array:
    """Each row's index among the labels, with NaN for a missing value."""
    codes = pd.Index(labels, dtype=object).get_indexer(cells_of(data, name).astype(object))
    return np.where(codes < 0, np.nan, codes)


def numpy_type(dtype: Any) -> np.dtype:
    """The NumPy type nearest to a column's own; object if it is not one of numbers or times."""
    if isinstance(dtype, np.dtype):
        return dtype
    if isinstance(dtype, nw.dtypes.DType):
        return _NUMPY_TYPES.get(type(dtype), np.dtype(object))
    if isinstance(dtype, pd.DatetimeTZDtype):
        return dtype.base
    inner = dtype.subtype if isinstance(dtype, pd.SparseDtype) else dtype
    inner = getattr(inner, "numpy_dtype", inner)
    return inner if isinstance(inner, np.dtype) else np.dtype(object)


def dtypes_of(data: Any) -> dict[Name, Any]:
    """In the terms of the data's own library."""
    if not is_frame(data):
        return dict.fromkeys(names_of(data), data.dtype)
    return dict(data.dtypes.items() if isinstance(data, pd.DataFrame) else neutral(data).schema)


def pandas_categoricals(data: Any) -> set[Name]:
    """Return the names of the columns that have pandas' category type."""
    return {name for name, own in dtypes_of(data).items() if isinstance(own, pd.CategoricalDtype)}


def stored_columns(data: Any) -> list[Column]:
    """The columns, as far as the way they are stored tells."""
    return [_stored_column(data, name, dtype) for name, dtype in dtypes_of(data).items()]


def _stored_column(data: Any, name: Name, dtype: Any) -> Column:
    kind = numpy_type(dtype).kind
    if kind in "iuf" or (kind == "b" and not is_frame(data)):
        return Column(name)
    if kind in "mM":
        return Column(name, Role.DATE, numeric=False)
    if kind == "O" and not isinstance(dtype, pd.CategoricalDtype | nw.Categorical | nw.Enum):
        cells = cells_of(data, name)
        if not isinstance(cells[0], Hashable):  # lists, say
            return Column(name, Role.TEXT, numeric=False)
        if not isinstance(cells[0], str):  # which spares most texts a search
            known = cells[~pd.isna(cells)]
            if all(map(is_number, known)):  # if none is known, only the user can say
                return Column(name, Role.NUMBER if len(known) else Role.CATEGORY)
    return Column(name, Role.CATEGORY, numeric=False)


def is_number(value: Any) -> bool:
    return isinstance(value, Real | Decimal) and not isinstance(value, bool)


def as_pandas(data: Any) -> pd.DataFrame:
    """A new frame."""
    if sp.issparse(data):
        return pd.DataFrame.sparse.from_spmatrix(data)
    if isinstance(data, pd.DataFrame | np.ndarray):
        return pd.DataFrame(data, copy=True)
    return pd.DataFrame({name: cells_of(data, name) for name in names_of(data)})  # without Arrow
