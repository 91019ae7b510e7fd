"""The type names that every layer shares, and a group-by for arrays."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
#: A column's name, or its index in an array.
Name = Any


def groups(keys: Array) -> Iterator[tuple[int, Array]]:
    """Yield each key that occurs, in ascending order, with the ascending positions that hold it.

    The keys are small integers that are not negative.
    """
    order = np.argsort(keys, kind="stable")
    ends = np.cumsum(np.bincount(keys)).tolist()
    for key, (start, end) in enumerate(zip([0, *ends], ends, strict=False)):
        if end > start:
            yield key, order[start:end]
