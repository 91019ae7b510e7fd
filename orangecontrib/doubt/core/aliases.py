"""The type names that every layer shares."""

from typing import Any

from numpy.typing import NDArray

Array = NDArray[Any]
#: A column's name, or its index in an array.
Name = Any
