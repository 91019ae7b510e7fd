"""`Ways`, which `recourse` returns: the advice for all rows, as arrays, a frame or changed data.

The What If widget also builds one for its output table. Nothing here asks the model.

A way is a set of changes, called shifts, after which the model gives the wanted answer.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from ..model.adapter import ModelAdapter
from ..model.perturbations import Change
from ..util.arrays import Array, Name
from ..util.words import ROW_NUMBER, feature_name, formula_safe
from .advice import Advice, Shift, Way

if TYPE_CHECKING:
    import pandas as pd

COLUMNS = (ROW_NUMBER, "Way", "Cost", "Optimal", "Features", "Changes", "Ranges", "Sentence")


@dataclass(frozen=True, eq=False, repr=False)
class Ways:
    """The cheapest ways to the wanted answer, for each row of the data."""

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
        """Whether each row has a way. One with the wanted answer has a way without changes."""
        return np.array([bool(row.ways) for row in self.advice], bool)

    @property
    def optimal(self) -> Array:
        """For each row, whether it is proven that no way is cheaper, or that there is none."""
        return np.array([row.proven for row in self.advice], bool)

    @property
    def impossible(self) -> Array:
        """Whether each row is proven to have no way."""
        return self.optimal & ~self.found

    @property
    def cost(self) -> Array:
        """The cost of each row's cheapest way; 0 if it needs none, infinite if none was found."""
        return np.array([row.cost for row in self.advice], float)

    def best(self) -> Any:
        """Return the data, in the form it came in, with each row's cheapest way applied."""
        return apply_ways(self.adapter, [row.ways[0] if row.ways else None for row in self.advice])

    def lines(self) -> list[tuple[int, int, Way | None]]:
        """Return (row, rank from 1, way) for every way, and (row, 0, None) for a row with none."""
        return [
            (row, rank, way)
            for row, advice in enumerate(self.advice)
            for rank, way in (enumerate(advice.ways, 1) if advice.ways else [(0, None)])
        ]

    def to_frame(self) -> "pd.DataFrame":
        """Return a frame with a line for each way, and one for each row that has none."""
        import pandas as pd  # It is imported here, as that takes long.

        return pd.DataFrame([self._line(*line) for line in self.lines()], columns=COLUMNS)

    def _line(self, row: int, rank: int, way: Way | None) -> tuple[Any, ...]:
        """Return the cells of one line of the frame, in the order of `COLUMNS`."""
        advice, shifts = self.advice[row], way.shifts if way else ()
        return (
            row + 1,
            rank,
            way.cost if way else np.inf,
            bool(advice.proven and rank <= 1),
            formula_safe(", ".join(feature_name(shift.feature) for shift in shifts)),
            {shift.feature: self._value(shift.feature, shift.value) for shift in shifts},
            {shift.feature: self._range(shift) for shift in shifts},
            way.sentence if way else advice.no_way_sentence(),
        )

    def _value(self, name: Name, value: float) -> Any:
        """Return a feature's value as the user knows it: a number, or the category of a code."""
        categories = self.adapter.categories(name)
        return value if categories is None else categories[int(value)]

    def _range(self, shift: Shift) -> Any:
        """Return the values at which a change works: a (low, high) pair, or the categories."""
        values = [shift.value, *shift.alternatives]
        if shift.is_category:
            return [self._value(shift.feature, value) for value in values]
        return min(values), max(values)


def apply_ways(adapter: ModelAdapter, ways: Sequence[Way | None]) -> Any:
    """Return the adapter's data with one way applied to each row. None leaves a row as it is."""
    cells: dict[Name, dict[int, float]] = {}
    for row, way in enumerate(ways):
        for shift in way.shifts if way else ():
            cells.setdefault(shift.feature, {})[row] = shift.value
    changes = {
        name: Change(np.array(list(by_row)), np.array(list(by_row.values())))
        for name, by_row in cells.items()
    }
    return adapter.with_changes(changes)
