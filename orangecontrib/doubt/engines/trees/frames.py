"""Turns a pandas frame with categorical columns into the matrix that XGBoost or LightGBM sees."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ...core.model.matrices import dense
from ...core.util.arrays import Array


def coded_matrix(data: Any, known: Callable[[int, int], Sequence[Any] | None]) -> Array:
    """Return the data as floats, with each category as its index among the known ones, or NaN.

    `known` gets a column's position among all columns, and its position among the categorical
    ones. It returns the categories of training, or None if the frame's own order counts.
    """
    if not hasattr(data, "iloc"):
        return dense(data)
    matrix, n_categorical = np.empty(data.shape), 0
    for index, (_, column) in enumerate(data.items()):
        if column.dtype.name == "category":
            if (categories := known(index, n_categorical)) is not None:
                column = column.cat.set_categories(categories)
            column = column.cat.codes.where(column.notna())
            n_categorical += 1
        elif column.dtype.kind not in "iufb":
            raise ValueError("It reads numbers and categories.")
        matrix[:, index] = column.to_numpy(float, na_value=np.nan)
    return matrix
