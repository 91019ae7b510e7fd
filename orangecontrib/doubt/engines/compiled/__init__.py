"""The loops that Numba compiles, imported on first use. Plain loops compile fastest."""

import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba


def compiled(function: Callable[..., Any]) -> Any:
    """Compile a function to run without Python's lock, and cache the result on disk.

    An upgrade leaves the old cache behind, and Numba fails on one that names a class which has
    since moved. The cache is named after the function, so the name gets a checksum of the source.
    """
    function.__qualname__ += f"_{zlib.crc32(Path(function.__code__.co_filename).read_bytes()):x}"
    try:
        return numba.njit(nogil=True, cache=True, error_model="numpy")(function)
    except RuntimeError:  # Neither the install nor the user's cache folder is writable.
        return numba.njit(nogil=True, error_model="numpy")(function)
