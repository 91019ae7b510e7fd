"""The matrix that a model's engines read.

It is the estimator's own input, as long as there is one estimator and each feature makes one of
its columns. Otherwise it has the features themselves, from which the engines make the columns
that have routes, and the other columns as the model's own code gives them.
"""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp

from ...core.model.adapter import ModelAdapter
from ...core.model.lineage import Lineage, ModelColumn
from ...core.model.perturbations import Perturbations
from ...core.util.arrays import Array, Name


class Supply(NamedTuple):
    """An estimator's input, as an engine needs it."""

    #: A member's own judge; None for that of the whole model.
    part: ModelAdapter | None
    read: Callable[[Any], Array]
    #: Whether a wrapper makes an array of a frame on the way.
    as_array: bool = False

    def of(self, adapter: ModelAdapter, perturbations: Perturbations | None) -> Array:
        own = adapter if self.part is None else adapter.part_like(self.part)
        data = own.estimator_input(perturbations)
        return self.read(np.asarray(data) if self.as_array and not sp.issparse(data) else data)


class InputLayout:
    """Its methods add a column, unless that is there already, and return its position."""

    def __init__(self) -> None:
        self.columns: list[ModelColumn] = []
        #: Of the model's members that have preprocessing of their own.
        self.member_lineages: list[Lineage] = []
        self._features: dict[tuple[Name, bool], int] = {}
        self._supplied: dict[Supply, dict[int, int]] = {}
        self._only: Supply | None = None

    def keep(self, supply: Supply, columns: Sequence[ModelColumn]) -> None:
        """Make the matrix simply this input."""
        self._only, self.columns = supply, list(columns)

    def feature(self, name: Name, is_anchor: bool = False) -> int:
        """An engine does not move an anchor: it stays what the supplied columns were made from."""
        if (name, is_anchor) not in self._features:
            self._features[name, is_anchor] = len(self.columns)
            self.columns.append(ModelColumn(frozenset(() if is_anchor else [name]), ()))
        return self._features[name, is_anchor]

    def supplied(self, supply: Supply, place: int, sources: frozenset[Name]) -> int:
        """`sources` are the features that an engine cannot follow into it."""
        positions = self._supplied.setdefault(supply, {})
        if place not in positions:
            positions[place] = len(self.columns)
            self.columns.append(ModelColumn(frozenset(), None))
        known = self.columns[positions[place]].sources
        self.columns[positions[place]] = ModelColumn(known | sources, None)
        return positions[place]

    def read(self, adapter: ModelAdapter, perturbations: Perturbations | None) -> Array:
        if self._only:
            return self._only.of(adapter, perturbations)
        columns = np.empty(
            (len(self.columns), len(adapter if perturbations is None else perturbations))
        )
        for (name, _), position in self._features.items():
            columns[position] = adapter.values(name)[
                slice(None) if perturbations is None else perturbations.rows
            ]
            if perturbations is not None and name in perturbations.changes:
                perturbations.changes[name].write(columns[position])
        for supply, positions in self._supplied.items():
            columns[list(positions.values())] = supply.of(adapter, perturbations).T[list(positions)]
        return np.ascontiguousarray(columns.T)
