"""Questions to a model: rows, each with some of its values changed."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from .aliases import Array, Name


class Change(NamedTuple):
    """New values of one column, in the user's units."""

    #: The positions of the questions that have one, ascending.
    at: Array
    values: Array

    @classmethod
    def where(cls, changes: Array, values: Array) -> "Change":
        """From a mask and a value for every question."""
        at = np.flatnonzero(changes)
        return cls(at, values if len(at) == len(values) else values[at])

    def write(self, column: Array) -> Array:
        """Put the values into an array with an entry for every question."""
        column[slice(None) if len(self.at) == len(column) else self.at] = self.values
        return column


@dataclass(frozen=True)
class Questions:
    #: The row that each starts from. Rows may repeat.
    rows: Array
    changes: Mapping[Name, Change] = field(default_factory=dict)

    @classmethod
    def one_change_each(
        cls, rows: Array, names: Sequence[Name], which: Array, values: Array
    ) -> "Questions":
        """Each question gives its value to the column `names[which]`."""
        order = np.argsort(which, kind="stable")
        ends = np.cumsum(np.bincount(which))
        changes: dict[Name, Change] = {}
        for name, at in zip(names, np.split(order, ends[:-1]), strict=False):
            if name in changes:  # it is named more than once
                at = np.union1d(changes[name].at, at)
            if len(at):
                changes[name] = Change(at, values[at])
        return cls(rows, changes)

    def __len__(self) -> int:
        return len(self.rows)

    def part(self, start: int, stop: int) -> "Questions":
        if start == 0 and stop >= len(self):
            return self
        changes = {}
        for name, (at, values) in self.changes.items():
            first, last = at.searchsorted((start, stop))
            if last > first:
                changes[name] = Change(at[first:last] - start, values[first:last])
        return Questions(self.rows[start:stop], changes)
