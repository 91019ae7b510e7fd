"""What the user asks of recourse: the wanted answer, and the constraints on the changes.

`recourse` and the What If widget build a `Request`, and `WaySearch` checks it against the model.
"""

from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any

import numpy as np

from ..model.adapter import ModelAdapter
from ..util.arrays import Array, Name
from ..util.errors import DoubtError
from ..util.words import listing

MAX_WAYS = 20


@dataclass(frozen=True)
class Request:
    """The arguments of `recourse` that say what is wanted and what may change."""

    #: The wanted class, as a label or by its name.
    to: Any
    #: The features that may not change, may only rise, and may only fall.
    fixed: tuple[Name, ...] = ()
    up: tuple[Name, ...] = ()
    down: tuple[Name, ...] = ()
    #: The least probability that the wanted class must have, besides being the model's answer.
    probability: float | None = None
    #: The most ways to find for a row.
    count: int = 3
    #: Whether numbers keep to the decimals that the reference has.
    rounded: bool = False

    @property
    def constrained(self) -> tuple[Name, ...]:
        """The features that are fixed, or may move in one direction only."""
        return (*self.fixed, *self.up, *self.down)

    def check(self, adapter: ModelAdapter) -> None:
        """Raise a DoubtError if the request contradicts itself, the data or the model."""
        names = [column.name for column in adapter.columns]
        if unknown := [name for name in self.constrained if name not in names]:
            raise DoubtError(
                f"The data has no feature {listing(unknown)}. It has {listing(names)}."
            )
        if both := [name for name in self.up if name in self.down]:
            raise DoubtError(
                f"{listing(both)} is in both up and down. Name it in one of them, or in fixed."
            )
        if not isinstance(self.count, Integral) or not 1 <= self.count <= MAX_WAYS:
            raise DoubtError(
                f"Give count as a whole number from 1 to {MAX_WAYS}, not as {self.count!r}."
            )
        if self.probability is None:
            return
        if not isinstance(self.probability, Real) or not 0 < self.probability <= 1:
            raise DoubtError(
                f"Give probability as a number above 0 and up to 1, not as {self.probability!r}."
            )
        if adapter.cutoffs or not adapter.has_probabilities:
            raise DoubtError("This model gives no probabilities. Leave probability out.")

    def label(self, adapter: ModelAdapter) -> Any:
        """Return the model's label for the wanted class, which may be given by its name."""
        to, classes = self.to, listed_classes(adapter)
        if not np.isscalar(to):
            raise DoubtError(f"Give to as one class, not as {to!r}.")
        if classes is None:
            return to
        names = [adapter.class_name(label) for label in classes]
        for label, name in zip(classes.tolist(), names, strict=True):
            if to == (name if isinstance(to, str) else label):
                return label
        raise DoubtError(f"The model has no class {to!r}. Choose one of {listing(names, 12)}.")


def listed_classes(adapter: ModelAdapter) -> Array | None:
    """Return the model's classes; None if it does not list them, as a plain function does not."""
    if adapter.classes is not None:
        return adapter.classes
    classes = getattr(adapter.model, "classes_", None)
    return classes if isinstance(classes, np.ndarray) else None
