"""The plan: which moves to try, with all that they need from the reference rows frozen in.

`Planner` makes it, the searches follow it, and a saved model stores it, so that a row gets the same
verdict later and without the reference.

A *move* gives the values that one feature is tried at, down and up, and a `Nudge` holds the
settings from which a feature's moves are made. The *reference* rows are usually the training rows.
A *flip* is a change of the predicted class.
"""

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

#: Takes a column's name and some of its categories, and returns their codes in a model's adapter.
#: It leaves out those that the model cannot take.
Encode = Callable[[Name, Sequence[Any]], Array]


class Fills(TypedDict):
    """The typical values, numbers or categories, that are tried in place of a missing one."""

    values: tuple[Any, ...]
    is_number: bool


@dataclass(frozen=True, eq=False)
class Plan:
    """All that decides a row's verdict, besides the row and the model."""

    __module__ = PUBLIC_MODULE

    #: How each nudged feature moves.
    nudges: Mapping[Name, Nudge]
    #: The largest move, and the distance between two steps, in percent.
    limit: float
    step: float
    #: Whether the numbers may also move all at once.
    joint: bool
    #: The limit at which tolerances are reached. It stays as it is when `within` lowers the limit.
    full_limit: float
    #: The cut-offs that turn a regression's number into a class.
    cutoffs: Cutoffs = ()
    #: The lowest and the highest value in the reference, for each feature that tries one unit.
    ranges: Mapping[Name, tuple[float, float]] = field(default_factory=dict)
    #: The values that each swapped feature can take, in their order.
    categories: Mapping[Name, tuple[Any, ...]] = field(default_factory=dict)
    #: What each feature is tried at if it is missing, or None if too few rows were there to tell.
    fills: Mapping[Name, Fills | None] = field(default_factory=dict)
    #: The categories that the reference holds as dummy columns. Plans before format 3 have none.
    dummies: DummyGroups = ()

    @cached_property
    def features(self) -> list[Name]:
        return list(self.nudges)

    @cached_property
    def steps(self) -> Array:
        """The size of each step in percent, ascending. The last is the limit."""
        return make_steps(self.limit, self.step)

    def percent(self, steps: Array) -> Array:
        """Return the signed percents of signed step numbers. Step 0 is no move, and gives 0."""
        return np.sign(steps) * np.append(0.0, self.steps)[np.abs(steps)]

    @cached_property
    def sized(self) -> list[PercentMove]:
        """The moves that have a size, and so join a joint search. They come first in `moves`."""
        numbers = (pair for pair in self.nudges.items() if not pair[1].swaps)
        return [PercentMove(*pair, self.steps, self.full_limit) for pair in numbers]

    @cached_property
    def moves(self) -> list[Move]:
        """All the moves, in the order in which equally near flips rank.

        Their categories have placeholder codes. To compute values, use `moves_for`.
        """
        return self.moves_for(lambda name, labels: np.arange(len(labels), dtype=float))

    def moves_for(self, encode: Encode) -> list[Move]:
        """Return the sized, unit, category and fill moves, with categories coded by `encode`."""
        moves: list[Move] = [*self.sized]
        for name, (low, high) in self.ranges.items():
            nudge = self.nudges[name]
            low = low if nudge.low is None else max(low, nudge.low)
            high = high if nudge.high is None else min(high, nudge.high)
            moves.append(UnitMove(name, low, high, mirrors_negatives=nudge.by == "value"))
        for name, labels in self.categories.items():
            neighbors_only = self.nudges[name].by == "neighbor"
            moves.append(CategoryMove(name, encode(name, labels), neighbors_only))
        for name, fills in self.fills.items():
            if fills:
                values, is_number = fills["values"], fills["is_number"]
                typical = np.array(values) if is_number else encode(name, values)
                moves.append(FillMove(name, typical, is_number))
        return moves

    def stored_as_numbers(self) -> dict[Name, bool]:
        """Return, for each column that is tried, whether its values are numbers and not text."""
        values = {name: fills["values"] for name, fills in self.fills.items() if fills}
        values.update(self.categories)
        return dict.fromkeys(self.nudges, True) | {
            name: not any(isinstance(value, str) for value in tried)
            for name, tried in values.items()
        }

    def positions(self, name: Name) -> list[int]:
        """Return the positions in `moves` of a feature's moves, ascending."""
        return self._positions.get(name, [])

    @cached_property
    def _positions(self) -> dict[Name, list[int]]:
        """The positions in `moves` of each feature's moves."""
        positions: dict[Name, list[int]] = {}
        for position, move in enumerate(self.moves):
            positions.setdefault(move.feature, []).append(position)
        return positions

    @cached_property
    def tried(self) -> list[Name]:
        """The nudged features, followed by those that move only where they are missing."""
        return list(dict.fromkeys((*self.nudges, *self._positions)))

    def covers(self, other: "Plan") -> bool:
        """Return whether `other` is this plan with its limit at one of this plan's steps.

        The result for `other` can then be filtered from this plan's, without a new search.
        """
        rescales = any(nudge.has_own_size for nudge in self.nudges.values())
        cut = replace(self, limit=other.limit, full_limit=other.full_limit)
        return (
            cut.to_data() == other.to_data()
            and self.features == other.features
            and other.limit in self.steps
            and not (rescales and self.full_limit != other.full_limit)
        )

    def within(self, limit: float) -> "Plan":
        """Return this plan with a lower limit, or the same. A higher one is refused."""
        make_steps(limit, self.step)  # It refuses a limit that is not valid.
        if limit > self.limit:
            raise DoubtError(
                f"This analysis went up to {self.limit:g}%. Run it again for {limit:g}%."
            )
        return replace(self, limit=float(limit))

    def renamed(self, names: Mapping[Name, Name]) -> "Plan":
        """Return the plan for renamed data. `names` maps each column's old name to its new one.

        A category that was made of dummies is no column of the data, and keeps its name.
        """
        names = {group.name: group.name for group in self.dummies} | dict(names)
        changes: dict[str, Any] = {"dummies": tuple(group.renamed(names) for group in self.dummies)}
        for key in ("nudges", "ranges", "categories", "fills"):
            changes[key] = {names[name]: value for name, value in getattr(self, key).items()}
        return replace(self, **changes)

    def to_data(self) -> dict[str, Any]:
        """Return the plan as numbers, text, tuples and dictionaries, as saved models hold it."""
        return {"format": FORMAT, **asdict(self)}

    @classmethod
    def from_data(cls, data: Mapping[str, Any]) -> "Plan":
        """Return the plan that `to_data` wrote, in this release or an earlier one."""
        check_format(data)
        saved = {field.name: data[field.name] for field in fields(cls) if field.name in data}
        if "format" in data:  # Release 0.1.0 wrote no format, and saved the objects themselves.
            saved["nudges"] = {name: Nudge(**nudge) for name, nudge in data["nudges"].items()}
            saved["dummies"] = tuple(DummyGroup(**group) for group in data.get("dummies", ()))
        return cls(**saved)

    def __getstate__(self) -> dict[str, Any]:
        return self.to_data()

    def __setstate__(self, state: Mapping[str, Any]) -> None:
        vars(self).update(vars(self.from_data(state)))
