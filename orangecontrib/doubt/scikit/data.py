"""Reads arrays, sparse matrices and DataFrames alike."""

from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse as sp
from pandas.api import types

from ..core.aliases import Array, Name
from ..core.columns import Role
from ..core.errors import DoubtError
from ..core.matrices import by_columns, column
from ..core.moves.rule import Reference
from ..core.words import listing


def as_data(data: Any, what: str = "data") -> Any:
    """A frame, a 2-D array or a CSR matrix that is safe from later changes."""
    if isinstance(data, pd.DataFrame):
        if data.columns.has_duplicates:
            twice = data.columns[data.columns.duplicated()].unique()
            raise DoubtError(f"The {what} has several columns named {listing(twice)}. Rename them.")
        data = data.copy()
    elif sp.issparse(data):
        data = sp.csr_matrix(data, dtype=float, copy=True)
    else:
        try:
            data = np.array(data)
        except ValueError as error:
            raise DoubtError(f"The rows of the {what} differ in length.") from error
        if data.dtype.kind in "iufb":
            data = data.astype(float, copy=False)
    if data.ndim != 2:
        raise DoubtError(
            f"The {what} must be a table of rows and columns: a DataFrame or a 2-D array."
        )
    if not data.shape[0]:
        raise DoubtError(f"The {what} has no rows.")
    return data


def names_of(data: Any) -> list[Name]:
    return list(data.columns if isinstance(data, pd.DataFrame) else range(data.shape[1]))


def column_of(data: Any, name: Name) -> Array:
    if isinstance(data, pd.DataFrame):
        return data[name].to_numpy(dtype=float, na_value=np.nan)
    return column(data, name)


def reader_of(reference: Any, data: Any) -> Reference:
    """Reads the columns of `data` from `reference`: by name, or else by position."""
    reference = by_columns(as_data(reference, "reference"))
    names = names_of(data)
    by_name = isinstance(reference, pd.DataFrame) and isinstance(data, pd.DataFrame)
    if not by_name and reference.shape[1] != len(names):
        raise DoubtError("The reference must have the same columns as the data.")

    def read(name: Name) -> Array:
        own = name if by_name else names_of(reference)[names.index(name)]
        if (by_name and own not in reference.columns) or role_of(reference, own) is not Role.NUMBER:
            raise DoubtError(f"The reference has no numeric column '{name}'. Add it.")
        return column_of(reference, own)

    return read


def take_rows(data: Any, rows: Array) -> Any:
    return data.take(rows) if isinstance(data, pd.DataFrame) else data[rows]


def role_of(data: Any, name: Name) -> Role:
    """As far as the way it is stored tells."""
    if not isinstance(data, pd.DataFrame):
        if data.dtype == float:
            return Role.NUMBER
        numbers = types.infer_dtype(data[:, name]) in ("integer", "floating", "mixed-integer-float")
        return Role.NUMBER if numbers else Role.CATEGORY
    dtype = data.dtypes[name]
    if dtype.kind in "mM":
        return Role.DATE
    return Role.NUMBER if dtype.kind in "iuf" else Role.CATEGORY
