"""The few operations that must treat dense and sparse matrices alike."""

from typing import Any

import numpy as np
import scipy.sparse as sp

from .aliases import Array, Changes


def dense(matrix: Any) -> Array:
    return np.asarray(matrix.toarray() if sp.issparse(matrix) else matrix, dtype=float)


def by_columns(matrix: Any) -> Any:
    """The form of a matrix that `column` reads."""
    return matrix.tocsc() if sp.issparse(matrix) else matrix


def column(matrix: Any, index: int) -> Array:
    if not sp.issparse(matrix):
        return np.asarray(matrix[:, index], dtype=float)
    part = slice(*matrix.indptr[index : index + 2])  # SciPy's own slicing is far slower
    return np.bincount(matrix.indices[part], matrix.data[part], matrix.shape[0]).astype(float)


def patched(matrix: Any, rows: Array, columns: Changes) -> Any:
    """Some rows of a dense or sparse matrix, with whole columns replaced."""
    if not sp.issparse(matrix):
        result = matrix.take(rows, axis=0)
        for index, values in columns.items():
            result[:, index] = values
        return result
    old = matrix[rows].tocoo()
    kept = ~np.isin(old.col, list(columns))
    entries = [(old.data[kept], old.row[kept], old.col[kept])]
    for index, values in columns.items():
        filled = np.flatnonzero(values)
        entries.append((values[filled], filled, np.full(len(filled), index)))
    values, row, column = map(np.concatenate, zip(*entries, strict=True))
    return sp.csr_matrix((values, (row, column)), shape=old.shape)
