"""Reads a frame with categories as the boosting libraries do."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ...core.model.matrices import dense
from ...core.util.arrays import Array


def coded(data: Any, known: Callable[[int, int], Sequence[Any] | None]) -> Array:
    """As numbers. A category is its position among the known ones, or NaN.

    `known` gets a column's position among all, and among the categorical ones. Where it gives
    None, the frame's own order counts.
    """
    if not hasattr(data, "iloc"):
        return dense(data)
    matrix, count = np.empty(data.shape), 0
    for index, (_, column) in enumerate(data.items()):
        if column.dtype.name == "category":
            if (categories := known(index, count)) is not None:
                column = column.cat.set_categories(categories)
            column, count = column.cat.codes.where(column.notna()), count + 1
        elif column.dtype.kind not in "iufb":
            raise ValueError("It reads numbers and categories.")
        matrix[:, index] = column.to_numpy(float, na_value=np.nan)
    return matrix
