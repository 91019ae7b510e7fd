"""The layout of the matrix that a model's engines read, and the code that fills it.

It is the estimator's own input, as long as there is one estimator and each feature makes one of
its columns. Otherwise it has the raw features, from which the engines make what columns they can,
and the other columns as the model's own preprocessing supplies them. `InputBinder` adds the
columns, and the model adapter calls `read`.

An *engine* is a fast stand-in that bounds a model's scores. An *adapter* holds a model and its
rows, and `Perturbations` are some of those rows with changed values. A `ModelColumn` has the
features that a column depends on, and the known steps that make it, or None if those are unknown.
"""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp

from ...core.model.adapter import ModelAdapter
from ...core.model.lineage import Lineage, ModelColumn
from ...core.model.perturbations import Perturbations
from ...core.util.arrays import Array, Name


class EstimatorInput(NamedTuple):
    """Says how to get one estimator's preprocessed input, as a matrix for its engine."""

    #: The adapter of an ensemble's member with its own preprocessing; None for the whole model's.
    member_adapter: ModelAdapter | None
    #: Turns the estimator's input into the matrix.
    read: Callable[[Any], Array]
    #: Whether the ensemble turns a data frame into an array before the estimator gets it.
    as_array: bool

    def matrix(self, adapter: ModelAdapter, perturbations: Perturbations | None) -> Array:
        """Return the matrix for these changed rows or, given None, for all the adapter's rows."""
        if self.member_adapter is not None:
            adapter = adapter.member_adapter(self.member_adapter)
        data = adapter.estimator_input(perturbations)
        return self.read(np.asarray(data) if self.as_array and not sp.issparse(data) else data)


class InputLayout:
    """The columns of the engines' matrix, collected as each engine asks for those it needs."""

    def __init__(self) -> None:
        #: How each column of the matrix depends on the user's features.
        self.columns: list[ModelColumn] = []
        #: The traced preprocessing of the ensemble's members that have their own.
        self.member_lineages: list[Lineage] = []
        #: The position in the matrix of each (feature, is_anchor).
        self._features: dict[tuple[Name, bool], int] = {}
        #: For each estimator's input, a map from its columns to their positions in the matrix.
        self._supplied: dict[EstimatorInput, dict[int, int]] = {}
        self._only: EstimatorInput | None = None

    def use_only(self, source: EstimatorInput, columns: Sequence[ModelColumn]) -> None:
        """Make the matrix simply this estimator's input, which has these columns."""
        self._only, self.columns = source, list(columns)

    def feature(self, name: Name, is_anchor: bool) -> int:
        """Return the position of a column with the feature's raw values, adding it if it is new.

        An anchor is a second copy that engines never move. It keeps the value from which the
        supplied columns were computed.
        """
        if (name, is_anchor) not in self._features:
            self._features[name, is_anchor] = len(self.columns)
            self.columns.append(ModelColumn(frozenset(() if is_anchor else [name]), ()))
        return self._features[name, is_anchor]

    def supplied(self, source: EstimatorInput, column: int, features: frozenset[Name]) -> int:
        """Return the position of a column of an estimator's input, adding it if it is new.

        `features` are those that affect the column in a way that no engine can follow.
        """
        position = self._supplied.setdefault(source, {}).setdefault(column, len(self.columns))
        if position == len(self.columns):
            self.columns.append(ModelColumn(frozenset(), None))
        self.columns[position] = ModelColumn(self.columns[position].sources | features, None)
        return position

    def read(self, adapter: ModelAdapter, perturbations: Perturbations | None) -> Array:
        """Return the (rows, columns) matrix for these changed rows or, given None, for all rows."""
        if self._only:
            return self._only.matrix(adapter, perturbations)
        rows = np.arange(len(adapter)) if perturbations is None else perturbations.rows
        columns = np.empty((len(self.columns), len(rows)))
        for (name, _), position in self._features.items():
            columns[position] = adapter.values(name)[rows]
            if perturbations is not None and name in perturbations.changes:
                perturbations.changes[name].write(columns[position])
        for source, positions in self._supplied.items():
            matrix = source.matrix(adapter, perturbations)
            columns[list(positions.values())] = matrix.T[list(positions)]
        return np.ascontiguousarray(columns.T)
