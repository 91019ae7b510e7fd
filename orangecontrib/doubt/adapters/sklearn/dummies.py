"""Finds the categories that a frame holds as dummy columns, and writes changes into those.

A frame that was one-hot encoded beforehand has columns such as `job_clerk` and `job_nurse`, which
make up a *group*. `SklearnAdapter` offers each group as one further column, here the category
`job`, so that its dummies only ever change together.
"""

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
    """Return the groups of dummies among the data's columns, as the reference's rows show them."""
    if not is_frame(data):  # Only names tell which columns belong together.
        return ()
    names, reference_names = names_of(data), names_of(reference)
    # A frame's columns are matched by name, and a matrix's by position.
    keys = reference_names if is_frame(reference) else names
    counterparts = dict(zip(keys, reference_names, strict=False))

    def read(name: Name) -> Array | None:
        """Return the reference's numbers for one of the data's columns; None if it holds text."""
        try:
            return column_of(reference, counterparts[name])
        except (TypeError, ValueError):
            return None

    return find_groups([name for name in names if name in counterparts], read, names)


class FrameDummies:
    """Translates between the categories that a frame holds as dummies, and those dummy columns."""

    def __init__(self, data: Any, groups: DummyGroups) -> None:
        """Keep the groups whose dummies are all in the data. A saved plan may have others too."""
        names = set(names_of(data))
        #: The groups by the names of their categories, and below by those of their dummies.
        self.groups = {
            group.name: group
            for group in groups
            if names.issuperset(group.columns) and group.name not in names
        }
        self.group_of = group_of_each(self.groups.values())
        #: For each dummy, the two values by which the data writes 0 and 1.
        self._zero_one = {name: _zero_and_one(data, name) for name in self.group_of}

    def described(self, stored: Sequence[Column]) -> list[Column]:
        """Return the data's columns, with the dummies marked, and then one for each category."""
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

    def expanded(self, changes: Mapping[Name, Change]) -> dict[Name, Change]:
        """Return the changes, with a category's change replaced by a change of each dummy."""
        result = {name: change for name, change in changes.items() if name not in self.groups}
        for name in changes.keys() & self.groups:
            group, (positions, codes) = self.groups[name], changes[name]
            for column in group.columns:
                values = self._zero_one[column][group.dummy(column, codes).astype(int)]
                result[column] = _combined(Change(positions, values), result.get(column))
        return result

    def with_category_sources(self, columns: Sequence[ModelColumn]) -> Sequence[ModelColumn]:
        """Return the estimator's input columns, marked as depending on the categories too.

        Each column lists its `sources`: the data's columns that it is computed from. If `job_clerk`
        is one, `job` is added, so that the column is computed again when the category changes.
        """
        if not self.groups:
            return columns
        # A `Mix` is a weighted sum of columns, such as a component of a PCA. The components of one
        # PCA are recognised by having the same list of inputs, so each list is rebuilt only once.
        inputs: dict[int, Sequence[ModelColumn]] = {}

        def with_categories(column: ModelColumn) -> ModelColumn:
            """Return the column with its dummies' categories among its sources.

            It then has several sources, so the formula that made it from one alone is dropped.
            """
            categories = {self.group_of[n].name for n in column.sources if n in self.group_of}
            if not categories:
                return column
            if mix := column.mix:
                if id(mix.inputs) not in inputs:
                    inputs[id(mix.inputs)] = self.with_category_sources(mix.inputs)
                mix = Mix(inputs[id(mix.inputs)], mix.weights)
            return ModelColumn(column.sources | categories, None, mix)

        return list(map(with_categories, columns))


def _zero_and_one(data: Any, name: Name) -> Array:
    """Return the two values by which a column writes 0 and 1: numbers, booleans or texts."""
    cells = np.zeros(1) if sp.issparse(data) else cells_of(data, name)
    if cells.dtype.kind in "iuf":
        return np.array([0, 1], cells.dtype)
    sample = next((cell for cell in cells if not pd.isna(cell)), False)
    if isinstance(sample, bool | np.bool_):
        return np.array([False, True], object)
    return np.array(["0", "1"], object) if isinstance(sample, str) else np.array([0.0, 1.0])


def _combined(first: Change, second: Change | None) -> Change:
    """Merge two changes of one column. Where both change the same row, the second counts."""
    if second is None:
        return first
    positions, indices = np.unique(np.append(second.at, first.at), return_index=True)
    return Change(positions, np.append(second.values, first.values)[indices])
