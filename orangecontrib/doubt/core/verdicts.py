"""What a model that hesitates answers in place of a class."""

from collections.abc import Iterable
from typing import Any

from .result import VERDICTS
from .words import unique_names


def abstention_names(classes: Iterable[Any]) -> list[str]:
    """Return "doubt" and "untested", each with a number after it if a class has that name."""
    taken = [str(label) for label in classes]
    return [unique_names(taken, [name])[0] for name in VERDICTS[1:]]
