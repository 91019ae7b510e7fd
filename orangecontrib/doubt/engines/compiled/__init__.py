"""The loops that Numba compiles. An engine imports its module only when it first needs it.

`trees.py` and `tree_boxes.py` serve the tree engine, `neighbors.py` the k-NN engine, and
`tree_ways.py` the search for the cheapest way through a forest. They spell out their loops in
place of array expressions, which take Numba far longer to compile.
"""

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
    source = Path(function.__code__.co_filename).read_bytes()
    function.__qualname__ += f"_{zlib.crc32(source):x}"
    try:
        return numba.njit(nogil=True, cache=True, error_model="numpy")(function)
    except RuntimeError:  # Neither the install nor the user's cache folder is writable.
        return numba.njit(nogil=True, error_model="numpy")(function)
