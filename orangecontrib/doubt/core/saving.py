"""What keeps saved models open to later releases."""

from collections.abc import Mapping
from typing import Any

from .basics import DoubtError

#: A pickle names each class by its `__module__`. This one stays, wherever the code moves.
PUBLIC_MODULE = "orangecontrib.doubt"
#: The version of the saved data. 0.1.0 wrote none.
FORMAT = 2


def check_format(data: Mapping[str, Any]) -> None:
    if data.get("format", 1) > FORMAT:
        raise DoubtError("This model was saved by a newer Orange3-Doubt. Upgrade the add-on.")
