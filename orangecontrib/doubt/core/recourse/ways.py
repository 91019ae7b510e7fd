"""What `recourse` returns."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from ..model.adapter import ModelAdapter
from ..model.perturbations import Change
from ..util.arrays import Array, Name
from ..util.words import ROW_NUMBER, feature_name, opening
from .advice import Advice, Shift, Way

if TYPE_CHECKING:
    import pandas as pd

COLUMNS = (ROW_NUMBER, "Way", "Cost", "Optimal", "Features", "Changes", "Ranges", "Sentence")


@dataclass(frozen=True, eq=False, repr=False)
class Ways:
    """For each row of the data, the cheapest ways to the wanted answer. It asks no model."""

    adapter: ModelAdapter
    advice: Sequence[Advice]

    def __len__(self) -> int:
        return len(self.advice)

    def __repr__(self) -> str:
        found, optimal = self.found, self.optimal
        return (
            f"Ways({len(self)} rows: {found.sum()} with a way, {(found & optimal).sum()} of them "
            f"proven cheapest; {self.impossible.sum()} proven to have none)"
        )

    @property
    def found(self) -> Array:
        return np.array([bool(own.ways) for own in self.advice], bool)

    @property
    def optimal(self) -> Array:
        """Whether it is proven that no way is cheaper or, if none was found, that there is none."""
        return np.array([own.proven for own in self.advice], bool)

    @property
    def impossible(self) -> Array:
        return self.optimal & ~self.found

    @property
    def cost(self) -> Array:
        """Of the cheapest way; 0 if the row needs none, and infinite if none was found."""
        return np.array([own.cost for own in self.advice], float)

    def best(self) -> Any:
        """The data, in the form it came in, with each row's cheapest way applied."""
        return applied(self.adapter, [own.ways[0] if own.ways else None for own in self.advice])

    def lines(self) -> list[tuple[int, int, Way | None]]:
        """Each way with its row and its rank from 1. A row without any has one line, of rank 0."""
        return [
            (row, rank, way)
            for row, own in enumerate(self.advice)
            for rank, way in (enumerate(own.ways, 1) if own.ways else [(0, None)])
        ]

    def to_frame(self) -> "pd.DataFrame":
        """A line for each way, and one for each row that has none."""
        import pandas as pd  # here, as it takes long to import

        return pd.DataFrame([self._line(*line) for line in self.lines()], columns=COLUMNS)

    def _line(self, row: int, rank: int, way: Way | None) -> tuple[Any, ...]:
        advice, shifts = self.advice[row], way.shifts if way else ()
        return (
            row + 1,
            rank,
            way.cost if way else np.inf,
            bool(advice.proven and rank <= 1),
            opening(", ".join(feature_name(shift.feature) for shift in shifts)),
            {shift.feature: self._value(shift.feature, shift.value) for shift in shifts},
            {shift.feature: self._range(shift) for shift in shifts},
            way.sentence if way else advice.lack(),
        )

    def _value(self, name: Name, value: float) -> Any:
        categories = self.adapter.categories(name)
        return value if categories is None else categories[int(value)]

    def _range(self, shift: Shift) -> Any:
        """A number's least and most, or the list of a category's values."""
        values = [shift.value, *shift.alternatives]
        if shift.is_category:
            return [self._value(shift.feature, value) for value in values]
        return min(values), max(values)


def applied(adapter: ModelAdapter, ways: Sequence[Way | None]) -> Any:
    """The judge's data, with a way for each row."""
    cells: dict[Name, list[tuple[int, float]]] = {}
    for row, way in enumerate(ways):
        for shift in way.shifts if way else ():
            cells.setdefault(shift.feature, []).append((row, shift.value))
    return adapter.with_changes(
        {name: Change(*map(np.array, zip(*own, strict=True))) for name, own in cells.items()}
    )
