"""The few operations that must treat NumPy arrays and SciPy's sparse matrices alike.

The adapters and the lineage use them on the user's data and on the model's input.

The *lineage* is our copy of the model's preprocessing. A matrix that is typed as Any may be dense
or sparse.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
import scipy.sparse as sp

from ..util.arrays import Array
from .perturbations import Change


def dense(matrix: Any) -> Array:
    """Return a dense or sparse matrix as a NumPy array of floats."""
    return np.asarray(matrix.toarray() if sp.issparse(matrix) else matrix, dtype=float)


def by_columns(matrix: Any) -> Any:
    """Return the matrix in the form that `column` needs, which for a sparse one is CSC."""
    return matrix.tocsc() if sp.issparse(matrix) else matrix


def column(matrix: Any, index: int) -> Array:
    """Return one column of a dense or CSC matrix, as a flat array of floats."""
    if not sp.issparse(matrix):
        return np.asarray(matrix[:, index], dtype=float)
    stored = slice(*matrix.indptr[index : index + 2])  # SciPy's own slicing is far slower
    return np.bincount(matrix.indices[stored], matrix.data[stored], matrix.shape[0]).astype(float)


def patched(matrix: Any, rows: Array, changes: Mapping[int, Change]) -> Any:
    """Return a copy of some rows of a dense or sparse matrix, with some cells changed.

    `changes` maps a column's index to its new values, whose positions count among `rows`. A sparse
    result is CSR, and stores none of the new zeros.
    """
    if not sp.issparse(matrix):
        result = matrix.take(rows, axis=0)
        for index, change in changes.items():
            change.write(result[:, index])
        return result
    old = matrix[rows].tocoo()
    if not changes:
        return old.tocsr()
    new_rows, new_values = map(np.concatenate, zip(*changes.values(), strict=True))
    new_columns = np.repeat(list(changes), [len(change.at) for change in changes.values()])
    replaced = np.isin(
        np.ravel_multi_index((old.row, old.col), old.shape),
        np.ravel_multi_index((new_rows, new_columns), old.shape),
    )
    kept, stored = ~replaced, new_values != 0
    values = np.append(old.data[kept], new_values[stored]).astype(old.dtype)
    row_indices = np.append(old.row[kept], new_rows[stored])
    column_indices = np.append(old.col[kept], new_columns[stored])
    return sp.csr_matrix((values, (row_indices, column_indices)), shape=old.shape)
