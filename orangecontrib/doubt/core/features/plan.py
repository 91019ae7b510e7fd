"""The plan: the moves to try, frozen."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass, field, fields, replace
from functools import cached_property
from typing import Any, TypedDict

import numpy as np

from ..model.cutoffs import Cutoffs
from ..model.dummies import DummyGroup, DummyGroups
from ..util.arrays import Array, Name
from ..util.errors import DoubtError
from ..util.saving import FORMAT, PUBLIC_MODULE, check_format
from .moves import CategoryMove, FillMove, Move, PercentMove, UnitMove
from .nudges import Nudge, make_steps

#: Gives a column's categories as a judge codes them, without those that it cannot take.
Encode = Callable[[Name, Sequence[Any]], Array]


class Fills(TypedDict):
    """What a missing value is tried at."""

    values: tuple[Any, ...]
    is_number: bool


@dataclass(frozen=True, eq=False)
class Plan:
    """All that decides a row's verdict, besides the row and the model."""

    __module__ = PUBLIC_MODULE

    nudges: Mapping[Name, Nudge]
    limit: float
    step: float
    joint: bool
    #: The limit at which tolerances are reached. It outlives `within`.
    full_limit: float
    #: For a model that predicts numbers.
    cutoffs: Cutoffs = ()
    #: The least and the most in the reference, for the features that try one unit.
    ranges: Mapping[Name, tuple[float, float]] = field(default_factory=dict)
    #: The values that each swapped feature can take, in their order.
    categories: Mapping[Name, tuple[Any, ...]] = field(default_factory=dict)
    #: None where there were too few rows to tell.
    fills: Mapping[Name, Fills | None] = field(default_factory=dict)
    #: The categories that the reference holds as dummy columns. Plans before format 3 have none.
    dummies: DummyGroups = ()

    @cached_property
    def features(self) -> list[Name]:
        return list(self.nudges)

    @cached_property
    def steps(self) -> Array:
        return make_steps(self.limit, self.step)

    def percent(self, steps: Array) -> Array:
        """Signed step numbers as signed percents; step 0 is no move."""
        return np.sign(steps) * np.append(0.0, self.steps)[np.abs(steps)]

    @cached_property
    def sized(self) -> list[PercentMove]:
        """The moves that have a size, and so join a joint search. They come first in `moves`."""
        numbers = (pair for pair in self.nudges.items() if not pair[1].swaps)
        return [PercentMove(*pair, self.steps, self.full_limit) for pair in numbers]

    @cached_property
    def moves(self) -> list[Move]:
        """In the order in which equally near flips rank. For their values, use `moves_for`."""
        return self.moves_for(lambda name, labels: np.arange(len(labels), dtype=float))

    def moves_for(self, encode: Encode) -> list[Move]:
        moves: list[Move] = [*self.sized]
        for name, (low, high) in self.ranges.items():
            nudge = self.nudges[name]
            low = low if nudge.low is None else max(low, nudge.low)
            high = high if nudge.high is None else min(high, nudge.high)
            moves.append(UnitMove(name, low, high, mirrors_negatives=nudge.by == "value"))
        for name, labels in self.categories.items():
            moves.append(
                CategoryMove(name, encode(name, labels), self.nudges[name].by == "neighbor")
            )
        for name, fills in self.fills.items():
            if fills and fills["is_number"]:
                moves.append(FillMove(name, np.array(fills["values"]), is_number=True))
            elif fills:
                moves.append(FillMove(name, encode(name, fills["values"]), is_number=False))
        return moves

    def stored_as_numbers(self) -> dict[Name, bool]:
        """For each column that is tried, whether its values are numbers, and not text."""
        values = {name: fills["values"] for name, fills in self.fills.items() if fills}
        values.update(self.categories)
        return dict.fromkeys(self.nudges, True) | {
            name: not any(isinstance(value, str) for value in tried)
            for name, tried in values.items()
        }

    def positions(self, name: Name) -> list[int]:
        """Those of a feature's moves in `moves`."""
        return self._positions.get(name, [])

    @cached_property
    def _positions(self) -> dict[Name, list[int]]:
        positions: dict[Name, list[int]] = {}
        for position, move in enumerate(self.moves):
            positions.setdefault(move.feature, []).append(position)
        return positions

    @cached_property
    def tried(self) -> list[Name]:
        """The features, then the others whose missing values are filled."""
        return list(dict.fromkeys((*self.nudges, *self._positions)))

    def covers(self, other: "Plan") -> bool:
        """Whether `other` is this plan, cut short at one of its steps."""
        rescales = any(nudge.has_own_size for nudge in self.nudges.values())
        cut = replace(self, limit=other.limit, full_limit=other.full_limit)
        return (
            cut.to_data() == other.to_data()
            and self.features == other.features
            and other.limit in self.steps
            and not (rescales and self.full_limit != other.full_limit)
        )

    def within(self, limit: float) -> "Plan":
        make_steps(limit, self.step)
        if limit > self.limit:
            raise DoubtError(
                f"This analysis went up to {self.limit:g}%. Run it again for {limit:g}%."
            )
        return replace(self, limit=float(limit))

    def renamed(self, names: Mapping[Name, Name]) -> "Plan":
        """`names` has the data's columns. A category that was made of dummies keeps its name."""
        names = {group.name: group.name for group in self.dummies} | dict(names)
        by_name = ("nudges", "ranges", "categories", "fills")
        parts: dict[str, Any] = {
            part: {names[name]: value for name, value in getattr(self, part).items()}
            for part in by_name
        }
        return replace(self, dummies=tuple(g.renamed(names) for g in self.dummies), **parts)

    def to_data(self) -> dict[str, Any]:
        """The plan in numbers, text, lists and dictionaries, as saved models hold it."""
        return {"format": FORMAT, **asdict(self)}

    @classmethod
    def from_data(cls, data: Mapping[str, Any]) -> "Plan":
        check_format(data)
        own = {field.name: data[field.name] for field in fields(cls) if field.name in data}
        if "format" in data:  # 0.1.0 wrote none, and saved the objects themselves
            own["nudges"] = {name: Nudge(**nudge) for name, nudge in data["nudges"].items()}
            own["dummies"] = tuple(DummyGroup(**group) for group in data.get("dummies", ()))
        return cls(**own)

    def __getstate__(self) -> dict[str, Any]:
        return self.to_data()

    def __setstate__(self, state: Mapping[str, Any]) -> None:
        vars(self).update(vars(self.from_data(state)))
