"""Hashes rows, so that `copies` can find the equal ones.

Equal values give equal hashes in a frame, an array or a sparse matrix, and also after Orange has
saved them to a file, which rounds them.
"""

from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse as sp
from pandas.util import hash_array

from ..util.arrays import Array

#: The significant digits that Orange keeps when it saves a file.
DIGITS = 6


def half_hashes(data: Any) -> Array:
    """Return (rows, 2) hashes of each row's first and second half. Their sum is the row's hash.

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
    """Return a column's numbers or, if it holds anything else, hashes of its text; 0 if missing."""
    if column.dtype.kind in "iufb":
        return column.to_numpy(dtype=float, na_value=np.nan)
    return hash_array(column.astype(str).to_numpy(object)) * column.notna().to_numpy()


def _hashes(values: Array, salt: Array) -> Array:
    """Return the hash of each value, mixed with its column's `salt`; 0 if zero or not finite."""
    values = np.asarray(values, float)
    filled = np.isfinite(values) & (values != 0)
    return hash_array(hash_array(_as_saved(np.where(filled, values, 1))) ^ salt) * filled


def _as_saved(values: Array) -> Array:
    """Return nonzero values rounded to `DIGITS` significant digits, as a saved file has them.

    Only decimals are dropped, so that long whole numbers, such as times, stay apart.
    """
    decimals = DIGITS - 1 - np.floor(np.log10(np.abs(values)))
    scale = 10 ** np.clip(decimals, 0, 300)
    return np.rint(values * scale) / scale
