"""Categories that the data holds only as dummy columns of zeros and ones, as after `get_dummies`.

Moving one dummy by itself would give a row that cannot exist. So the adapters offer each group as
one categorical feature, and write a change of it into all its columns. The groups are found by
`features/dummy_recognition.py`.
"""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from ..util.arrays import Array, Name


class Level(NamedTuple):
    """The category, and the value of it, that one dummy column stands for."""

    category: Name
    #: None if the dummy marks a missing value.
    label: str | None


@dataclass(frozen=True)
class DummyGroup:
    """A category that the data holds only as dummy columns."""

    name: str
    columns: tuple[Name, ...]
    #: The value that each column stands for; None if it marks a missing value.
    labels: tuple[str | None, ...]
    #: The value that has no column, as with `drop_first`; None if every row has a dummy set.
    base: str | None = None

    @property
    def categories(self) -> tuple[str, ...]:
        """The category's values, with the one that has no column first. Codes index these."""
        return tuple(label for label in (self.base, *self.labels) if label is not None)

    def codes(self, read: Callable[[Name], Array]) -> Array:
        """Return the index of each row's category, given a function that reads a dummy by name.

        It is NaN where the row is marked as missing, or its dummies stand for no single value.
        """
        n_rows = len(read(self.columns[0]))
        codes = np.full(n_rows, np.nan if self.base is None else 0.0)
        is_set, is_unclear = np.zeros((2, n_rows), bool)
        for column in self.columns:
            values = read(column)
            ones = values == 1
            # A row is unclear if it has a second one, or a value other than zero and one.
            is_unclear |= np.where(ones, is_set, values != 0)
            is_set |= ones
            codes[ones] = self._code_of(column)
        return np.where(is_unclear, np.nan, codes)

    def dummy(self, column: Name, codes: Array) -> Array:
        """Return the zeros and ones of one dummy column, for rows with these category indices."""
        return (codes == self._code_of(column)).astype(float)

    def level_of(self, column: Name) -> Level:
        """Return the category, and the value of it, that this dummy column stands for."""
        return Level(self.name, self.labels[self.columns.index(column)])

    def _code_of(self, column: Name) -> float:
        """Return the index of the category that a dummy stands for, or NaN for missing values."""
        label = self.level_of(column).label
        return np.nan if label is None else self.categories.index(label)

    def renamed(self, names: Mapping[Name, Name]) -> "DummyGroup":
        """Return the group with its columns renamed. `names` maps each old name to the new."""
        return replace(self, columns=tuple(names[column] for column in self.columns))


DummyGroups = tuple[DummyGroup, ...]


def group_of_each(groups: Iterable[DummyGroup]) -> dict[Name, DummyGroup]:
    """Map the name of each dummy to its group."""
    return {column: group for group in groups for column in group.columns}
