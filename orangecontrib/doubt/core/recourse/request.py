"""What the user asks for: the wanted answer, and what may not change."""

from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any

import numpy as np

from ..model.adapter import ModelAdapter
from ..util.arrays import Name
from ..util.errors import DoubtError
from ..util.words import listing

MOST_WAYS = 20


@dataclass(frozen=True)
class Request:
    to: Any
    fixed: tuple[Name, ...] = ()
    up: tuple[Name, ...] = ()
    down: tuple[Name, ...] = ()
    probability: float | None = None
    count: int = 3
    #: Whether numbers keep to the decimals that the reference has.
    rounded: bool = False

    def check(self, adapter: ModelAdapter) -> None:
        names = [column.name for column in adapter.columns]
        if unknown := [name for name in (*self.fixed, *self.up, *self.down) if name not in names]:
            raise DoubtError(
                f"The data has no feature {listing(unknown)}. It has {listing(names)}."
            )
        if both := [name for name in self.up if name in self.down]:
            raise DoubtError(
                f"{listing(both)} is in both up and down. Name it in one of them, or in fixed."
            )
        if not isinstance(self.count, Integral) or not 1 <= self.count <= MOST_WAYS:
            raise DoubtError(
                f"Give count as a whole number from 1 to {MOST_WAYS}, not as {self.count!r}."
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
        """The wanted class as the judge's label. It may be given by its name."""
        to = self.to
        if not np.isscalar(to):
            raise DoubtError(f"Give to as one class, not as {to!r}.")
        classes = adapter.classes
        if classes is None and not isinstance(
            classes := getattr(adapter.model, "classes_", None), np.ndarray
        ):
            return to  # a function does not tell its classes
        names = [adapter.class_name(label) for label in classes]
        for label, name in zip(classes.tolist(), names, strict=True):
            if to == (name if isinstance(to, str) else label):
                return label
        raise DoubtError(f"The model has no class {to!r}. Choose one of {listing(names, 12)}.")
