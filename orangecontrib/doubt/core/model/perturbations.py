"""Questions to a model: rows, each with some of its values changed."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from ..util.arrays import Array, Name, groups


class Change(NamedTuple):
    """New values of one column, in the user's units."""

    #: The positions of the questions that have one, ascending.
    at: Array
    values: Array

    @classmethod
    def where(cls, changes: Array, values: Array) -> "Change":
        """From a mask and a value for every question."""
        return cls(np.flatnonzero(changes), values[changes])

    def write(self, column: Array) -> Array:
        """Put the values into an array with an entry for every question."""
        column[self.at] = self.values
        return column


class Cells(NamedTuple):
    """New values, each for one column of one question. Ascending by question."""

    perturbation: Array
    column: Array
    value: Array


@dataclass(frozen=True)
class Perturbations:
    #: The row that each starts from. Rows may repeat.
    rows: Array
    changes: Mapping[Name, Change] = field(default_factory=dict)

    @classmethod
    def of_cells(cls, rows: Array, names: Sequence[Name], cells: Cells) -> "Perturbations":
        """`names` are those of the cells' columns, and may repeat."""
        firsts: dict[Name, int] = {}
        first_of = np.array([firsts.setdefault(name, i) for i, name in enumerate(names)], int)
        changes = {}
        for column, in_column in groups(first_of[cells.column]):
            changes[names[column]] = Change(cells.perturbation[in_column], cells.value[in_column])
        return cls(rows, changes)

    @classmethod
    def one_change_each(
        cls, rows: Array, names: Sequence[Name], which: Array, values: Array
    ) -> "Perturbations":
        """Each question gives its value to the column `names[which]`."""
        return cls.of_cells(rows, names, Cells(np.arange(len(rows)), which, values))

    @classmethod
    def joined(cls, parts: Sequence["Perturbations"]) -> "Perturbations":
        """Return all the questions of the parts, in their order."""
        pieces: dict[Name, list[Change]] = {}
        start = 0
        for part in parts:
            for name, (at, values) in part.changes.items():
                pieces.setdefault(name, []).append(Change(at + start, values))
            start += len(part)
        changes = {}
        for name, column_changes in pieces.items():
            changes[name] = Change(*map(np.concatenate, zip(*column_changes, strict=True)))
        return cls(np.concatenate([part.rows for part in parts]), changes)

    def __len__(self) -> int:
        return len(self.rows)

    def take(self, positions: Array) -> "Perturbations":
        """`positions` are ascending."""
        new_position = np.full(len(self), -1)
        new_position[positions] = np.arange(len(positions))
        changes = {}
        for name, (at, values) in self.changes.items():
            if (kept := new_position[at] >= 0).any():
                changes[name] = Change(new_position[at[kept]], values[kept])
        return Perturbations(self.rows[positions], changes)

    def part(self, start: int, stop: int) -> "Perturbations":
        changes = {}
        for name, (at, values) in self.changes.items():
            first, last = at.searchsorted((start, stop))
            if last > first:
                changes[name] = Change(at[first:last] - start, values[first:last])
        return Perturbations(self.rows[start:stop], changes)
