"""Splits positions by a small whole key."""

from collections.abc import Iterator

import numpy as np

from .aliases import Array


def groups(keys: Array) -> Iterator[tuple[int, Array]]:
    """Each key that occurs, with its positions."""
    order = np.argsort(keys, kind="stable")
    ends = np.cumsum(np.bincount(keys)).tolist()
    for key, (start, end) in enumerate(zip([0, *ends], ends, strict=False)):
        if end > start:
            yield key, order[start:end]
