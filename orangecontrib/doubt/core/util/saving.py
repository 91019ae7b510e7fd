"""Keeps pickled models readable by later releases, although the code that made them has moved."""

import sys
from collections.abc import Mapping
from typing import Any

from .errors import DoubtError

#: A pickle names each class by its `__module__`. This one stays, wherever the code moves.
PUBLIC_MODULE = "orangecontrib.doubt"
#: The version of the saved data. 0.1.0 wrote none.
FORMAT = 3
#: The modules that earlier releases' pickles name and that have moved, with their former folders.
FORMER_MODULES = (
    *("core.nudge", "core.plan", "core.evaluate.folds"),
    *("orange", "orange.elimination", "orange.hesitant", "scikit", "scikit.estimator"),
)


def check_format(data: Mapping[str, Any]) -> None:
    """Raise a DoubtError if the saved data comes from a newer release than this one."""
    if data.get("format", 1) > FORMAT:
        raise DoubtError("This model was saved by a newer Orange3-Doubt. Upgrade the add-on.")


def answer_to_former_modules() -> None:
    """Make each former module an alias of the package, in which old pickles find their classes."""
    for name in FORMER_MODULES:
        sys.modules[f"{PUBLIC_MODULE}.{name}"] = sys.modules[PUBLIC_MODULE]
