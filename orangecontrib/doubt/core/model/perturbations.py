"""What a model is asked about: copies of rows, each with some of its values changed.

Each such copy is a perturbation, or a point. The searches build them, and a `ModelAdapter` answers
them. Only the changes are stored, by column and in the user's units, so many points of a wide table
take little memory. A category is given by its index.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from ..util.arrays import Array, Name, groups


class Change(NamedTuple):
    """The new values of one column, for those points that change it."""

    #: The positions of those points, ascending.
    at: Array
    values: Array

    @classmethod
    def where(cls, mask: Array, values: Array) -> "Change":
        """Return the change of the points in `mask`. Both arrays have an entry for every point."""
        return cls(np.flatnonzero(mask), values[mask])

    def write(self, column: Array) -> Array:
        """Put the new values into an array that has an entry for every point, and return it."""
        column[slice(None) if len(self.at) == len(column) else self.at] = self.values
        return column


class Cells(NamedTuple):
    """Changes as three parallel arrays: a point's position, a column's index and the new value.

    They are sorted by point.
    """

    perturbation: Array
    column: Array
    value: Array


@dataclass(frozen=True)
class Perturbations:
    """A list of points, each of which is a row of the data with any number of changes."""

    #: The index of the row that each point starts from. Rows may repeat.
    rows: Array
    #: The new values, by the name of the user's column.
    changes: Mapping[Name, Change] = field(default_factory=dict)

    @classmethod
    def of_cells(cls, rows: Array, names: Sequence[Name], cells: Cells) -> "Perturbations":
        """Return the points that start from `rows` and have the changes in `cells`.

        A cell's column is an index into `names`. A name may occur there more than once.
        """
        # Map each index into `names` to the first one that has the same name.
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
        """Return points of which the `i`th is `rows[i]` with `names[which[i]]` at `values[i]`."""
        return cls.of_cells(rows, names, Cells(np.arange(len(rows)), which, values))

    @classmethod
    def joined(cls, parts: Sequence["Perturbations"]) -> "Perturbations":
        """Return all the points of the parts, in their order."""
        pieces: dict[Name, list[Change]] = {}
        start = 0
        for part in parts:
            for name, (points, values) in part.changes.items():
                pieces.setdefault(name, []).append(Change(points + start, values))
            start += len(part)
        changes = {}
        for name, column_changes in pieces.items():
            changes[name] = Change(*map(np.concatenate, zip(*column_changes, strict=True)))
        return cls(np.concatenate([part.rows for part in parts]), changes)

    def __len__(self) -> int:
        return len(self.rows)

    def take(self, positions: Array) -> "Perturbations":
        """Return the points at these positions, which must ascend."""
        new_position = np.full(len(self), -1)
        new_position[positions] = np.arange(len(positions))
        changes = {}
        for name, (points, values) in self.changes.items():
            if (kept := new_position[points] >= 0).any():
                changes[name] = Change(new_position[points[kept]], values[kept])
        return Perturbations(self.rows[positions], changes)

    def part(self, start: int, stop: int) -> "Perturbations":
        """Return the points from `start` up to `stop`, which may lie past the end."""
        changes = {}
        for name, (points, values) in self.changes.items():
            first, last = points.searchsorted((start, stop))
            if last > first:
                changes[name] = Change(points[first:last] - start, values[first:last])
        return Perturbations(self.rows[start:stop], changes)
