"""Boils rows down to numbers that are equal where their values are, however they are stored."""

from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse as sp
from pandas.util import hash_array

from ..util.arrays import Array

#: The significant digits that Orange keeps when it saves a file.
DIGITS = 6


def fingerprints(data: Any) -> Array:
    """(rows, 2) for the first and the second half of the columns; their sum is the row's.

    Zeros and missing values add nothing, so a sparse matrix is read as it is.
    """
    count, width = data.shape
    halves = np.zeros((count, 2), np.uint64)
    half = 2 * np.arange(width) // max(width, 1)
    salt = hash_array(np.arange(1, width + 1))
    if sp.issparse(data):
        cells = data.tocoo()
        np.add.at(halves, (cells.row, half[cells.col]), _hashes(cells.data, salt[cells.col]))
    else:
        for index, (_, column) in enumerate(pd.DataFrame(data).items()):
            halves[:, half[index]] += _hashes(_as_numbers(column), salt[index])
    return halves


def _as_numbers(column: pd.Series) -> Array:
    if column.dtype.kind in "iufb":
        return column.to_numpy(dtype=float, na_value=np.nan)
    return hash_array(column.astype(str).to_numpy(object)) * column.notna().to_numpy()


def _hashes(values: Array, salt: Array) -> Array:
    values = np.asarray(values, float)
    filled = np.isfinite(values) & (values != 0)
    return hash_array(hash_array(_as_saved(np.where(filled, values, 1))) ^ salt) * filled


def _as_saved(values: Array) -> Array:
    """Only decimals are dropped, so that long whole numbers, such as times, stay apart."""
    decimals = DIGITS - 1 - np.floor(np.log10(np.abs(values)))
    scale = 10 ** np.clip(decimals, 0, 300)
    return np.rint(values * scale) / scale
