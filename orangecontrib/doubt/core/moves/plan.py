"""The plan: the moves to try, frozen."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, fields, replace
from functools import cached_property
from typing import Any

import numpy as np

from ..aliases import Array, Name
from ..cutoffs import Cutoffs
from ..errors import DoubtError
from ..saving import FORMAT, PUBLIC_MODULE, check_format
from .nudge import Nudge, make_steps
from .percent import PercentMove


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
    def moves(self) -> list[PercentMove]:
        """One for each feature."""
        return [PercentMove(*pair, self.steps, self.full_limit) for pair in self.nudges.items()]

    def covers(self, other: "Plan") -> bool:
        """Whether `other` is this plan, cut short at one of its steps."""
        rescaled = self.full_limit != other.full_limit and any(
            nudge.by == "units" for nudge in self.nudges.values()
        )
        return (
            list(self.nudges.items()) == list(other.nudges.items())
            and (self.step, self.joint, self.cutoffs) == (other.step, other.joint, other.cutoffs)
            and other.limit in self.steps
            and not rescaled
        )

    def within(self, limit: float) -> "Plan":
        make_steps(limit, self.step)
        if limit > self.limit:
            raise DoubtError(
                f"This analysis went up to {self.limit:g}%. Run it again for {limit:g}%."
            )
        return replace(self, limit=float(limit))

    def to_data(self) -> dict[str, Any]:
        """The plan in numbers, text, lists and dictionaries, as saved models hold it."""
        return {"format": FORMAT, **asdict(self)}

    @classmethod
    def from_data(cls, data: Mapping[str, Any]) -> "Plan":
        check_format(data)
        own = {field.name: data[field.name] for field in fields(cls) if field.name in data}
        if "format" in data:  # 0.1.0 saved the objects themselves
            own["nudges"] = {name: Nudge(**nudge) for name, nudge in data["nudges"].items()}
        return cls(**own)

    def __getstate__(self) -> dict[str, Any]:
        return self.to_data()

    def __setstate__(self, state: Mapping[str, Any]) -> None:
        vars(self).update(vars(self.from_data(state)))
