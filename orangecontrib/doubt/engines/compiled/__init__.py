"""The engines' compiled loops, imported on first use. Plain loops compile fastest.

A sweep fills `base` (rows), marks in `risky` (features, 2, rows) the runs that may
change it, and gives `classes` (features, 2, rows, steps) for those runs.
"""

from collections.abc import Callable
from typing import Any

import numba


def compiled(function: Callable[..., Any]) -> Any:
    try:
        return numba.njit(nogil=True, cache=True, error_model="numpy")(function)
    except RuntimeError:  # neither the install nor the user's cache folder is writable
        return numba.njit(nogil=True, error_model="numpy")(function)
