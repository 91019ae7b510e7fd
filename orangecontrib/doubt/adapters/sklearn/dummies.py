"""Finds the categories that a frame holds as dummy columns, and writes changes into those."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse as sp

from ...core.features.dummy_recognition import find_groups
from ...core.model.columns import Column, Role, as_dummy
from ...core.model.dummies import DummyGroups, group_of_each
from ...core.model.lineage import Mix, ModelColumn
from ...core.model.perturbations import Change
from ...core.util.arrays import Array, Name
from .data import cells_of, column_of, is_frame, names_of


def groups_in(data: Any, reference: Any) -> DummyGroups:
    """The categories among the data's columns, as the rows of the reference show them."""
    if not is_frame(data):  # only names tell which columns belong together
        return ()
    names, own_names = names_of(data), names_of(reference)
    if is_frame(reference):
        own_name = dict(zip(own_names, own_names, strict=True))
    else:
        own_name = dict(zip(names, own_names, strict=False))

    def read(name: Name) -> Array | None:
        try:
            return column_of(reference, own_name[name])
        except (TypeError, ValueError):  # it holds text
            return None

    return find_groups([name for name in names if name in own_name], read, names)


class FrameDummies:
    """The groups whose columns are all in the data. A saved plan may hold others too."""

    def __init__(self, data: Any, groups: DummyGroups) -> None:
        names = set(names_of(data))
        self.groups = {
            group.name: group
            for group in groups
            if names.issuperset(group.columns) and group.name not in names
        }
        self.group_of = group_of_each(self.groups.values())
        #: For each dummy, its 0 and its 1 as the data spells them.
        self._spelling = {name: _zero_and_one(data, name) for name in self.group_of}

    def described(self, stored: Sequence[Column]) -> list[Column]:
        """The data's columns, and then the categories, which their dummies follow."""
        read = {column.name for column in stored if column.read}
        dummies = [
            as_dummy(column, group.level_of(column.name))
            if (group := self.group_of.get(column.name))
            else column
            for column in stored
        ]
        return dummies + [
            Column(
                name,
                Role.CATEGORY,
                numeric=False,
                read=not read.isdisjoint(group.columns),
                categories=group.categories,
                dummies=group,
            )
            for name, group in self.groups.items()
        ]

    def spread(self, changes: Mapping[Name, Change]) -> dict[Name, Change]:
        """Replace each change of a category by the changes of all its dummies."""
        spread = {name: change for name, change in changes.items() if name not in self.groups}
        for name in changes.keys() & self.groups:
            group, (at, codes) = self.groups[name], changes[name]
            for column in group.columns:
                values = self._spelling[column][group.dummy(column, codes).astype(int)]
                spread[column] = _combined(Change(at, values), spread.get(column))
        return spread

    def traced(self, columns: Sequence[ModelColumn]) -> Sequence[ModelColumn]:
        """The model's columns, each with the categories of its dummies among its sources."""
        if not self.groups:
            return columns
        # The components of one projection share their inputs, and engines rely on that.
        inputs: dict[int, Sequence[ModelColumn]] = {}

        def traced(column: ModelColumn) -> ModelColumn:
            categories = {self.group_of[n].name for n in column.sources if n in self.group_of}
            if not categories:
                return column
            if mix := column.mix:
                if id(mix.inputs) not in inputs:
                    inputs[id(mix.inputs)] = self.traced(mix.inputs)
                mix = Mix(inputs[id(mix.inputs)], mix.weights)
            return ModelColumn(column.sources | categories, None, mix)

        return list(map(traced, columns))


def _zero_and_one(data: Any, name: Name) -> Array:
    cells = np.zeros(1) if sp.issparse(data) else cells_of(data, name)
    if cells.dtype.kind in "iuf":
        return np.array([0, 1], cells.dtype)
    sample = next((cell for cell in cells if not pd.isna(cell)), False)
    if isinstance(sample, bool | np.bool_):
        return np.array([False, True], object)
    return np.array(["0", "1"], object) if isinstance(sample, str) else np.array([0.0, 1.0])


def _combined(first: Change, second: Change | None) -> Change:
    """Both changes of one column. Where a question has both, the second one counts."""
    if second is None:
        return first
    at, places = np.unique(np.append(second.at, first.at), return_index=True)
    return Change(at, np.append(second.values, first.values)[places])
