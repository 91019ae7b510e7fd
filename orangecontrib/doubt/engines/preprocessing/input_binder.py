"""Connects the engine of one estimator to the matrix that all of a model's engines share.

`families.py` and the adapters pass each engine through `InputBinder.bind`. Where a feature feeds
several columns, or the model has several estimators, the engine is wrapped so that it makes its
own columns from the features. A column is made either by a *route*, a chain of known steps on one
feature (scaling, imputing, binning), or by a *mix*, a weighted sum of columns such as a principal
component. Any other column is *supplied*: the model's own preprocessing computes it.

An *engine* is a fast stand-in that bounds a model's scores. It *follows* a feature if it computes
the effect of a change itself. The *layout* lists the columns of the shared matrix. An *adapter*
holds a model, its rows and its *traced* preprocessing, which is our copy of the model's steps.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ...core.model.adapter import ModelAdapter
from ...core.model.engine import Engine
from ...core.model.lineage import ModelColumn, Route
from ...core.model.matrices import dense
from ...core.util.arrays import Array, Name
from ..common.decomposed_model import DecomposedModel, Reader
from .input_layout import EstimatorInput, InputLayout
from .mapped import behind_map
from .routed import RoutedEngine, is_direct, is_monotone

#: Takes a member of an ensemble, and the ensemble's adapter. Returns the member's final estimator
#: and, if it has preprocessing of its own, an adapter that traces that. Returns None if it cannot.
Opener = Callable[[Any, ModelAdapter], tuple[Any, ModelAdapter | None] | None]


@dataclass(frozen=True)
class InputBinder:
    """Knows where one estimator gets its columns from, and connects its engine to them."""

    layout: InputLayout
    #: The adapter of the whole model.
    adapter: ModelAdapter
    opener: Opener
    #: Whether other engines read the layout's matrix too, as in an ensemble.
    is_shared: bool = False
    #: The adapter of the innermost member around the estimator that has its own preprocessing.
    member_adapter: ModelAdapter | None = None
    #: The positions of the columns that the estimator gets; None for all.
    subset: Sequence[int] | None = None

    @property
    def source(self) -> ModelAdapter:
        """The adapter whose traced columns are the estimator's input."""
        return self.adapter if self.member_adapter is None else self.member_adapter

    def open(
        self, member: Any, subset: Sequence[int] | None = None
    ) -> "tuple[Any, InputBinder] | None":
        """Return the final estimator of an ensemble's member, and the binder for that estimator.

        `subset` has the positions of the ensemble's columns that the member gets. Return None if
        the member's own preprocessing cannot be traced.
        """
        if (opened := self.opener(member, self.source)) is None:
            return None
        estimator, adapter = opened
        if self.subset is not None:
            subset = self.subset if subset is None else [self.subset[index] for index in subset]
        if adapter is None:
            return estimator, replace(self, is_shared=True, subset=subset)
        self.layout.member_lineages.append(adapter.traced)
        # The member's adapter feeds its preprocessing all the columns, so no subset can apply.
        if subset is not None and list(subset) != list(range(len(self.source.traced.columns))):
            return None
        return estimator, replace(self, is_shared=True, member_adapter=adapter, subset=None)

    def bind(self, decomposed: DecomposedModel | None) -> DecomposedModel | None:
        """Return a copy whose engine reads the layout's matrix, not the estimator's input.

        The columns that it needs are added to the layout. Return None if that cannot be done.
        """
        if decomposed is None:
            return None
        reader = decomposed.reader or Reader(dense)
        # A reader numbers the estimator's own columns, whereas a subset is taken after reading.
        if reader.recoded and self.subset is not None:
            return None
        router = _Router(self, reader, decomposed.engine)
        if self.is_shared or router.is_needed():
            engine = router.engine()
            return replace(decomposed, engine=engine, reader=None) if engine else None
        self.layout.use_only(router.input, router.columns)
        return replace(decomposed, reader=None)


def _engine_columns(adapter: ModelAdapter, reader: Reader) -> list[ModelColumn]:
    """Return how each column of the reader's matrix is made. What it recodes has no route."""
    columns = list(adapter.traced.columns)
    for position in reader.recoded:
        columns[position] = columns[position].opaque()
    sources = frozenset().union(*(columns[position].sources for position in reader.recoded))
    return columns + [ModelColumn(sources, None)] * reader.further


class _Router:
    """Works out how one engine's columns are made from the layout's, and wraps the engine."""

    def __init__(self, binder: InputBinder, reader: Reader, inner: Engine) -> None:
        self._layout, self._inner = binder.layout, inner
        self.input = EstimatorInput(binder.member_adapter, reader.read, binder.subset is not None)
        available = _engine_columns(binder.source, reader)
        #: The engine's columns, and their positions in `input`.
        self._positions = range(len(available)) if binder.subset is None else binder.subset
        self.columns = [available[position] for position in self._positions]
        #: The terms of each mix, by their id. The components of one projection share theirs.
        self._mixes = {id(c.mix.inputs): c.mix.inputs for c in self.columns if c.mix}
        terms = [term for inputs in self._mixes.values() for term in inputs]
        numeric = {c.name for c in binder.adapter.columns if c.numeric} - binder.adapter.inexact
        #: The routes that start at each feature which the engine is to follow.
        self._routes: dict[Name, list[Route]] = {}
        for column in (*self.columns, *terms):
            if column.route is not None and column.sources <= numeric:
                self._routes.setdefault(next(iter(column.sources)), []).append(column.route)
        if not inner.bounds_boxes:  # Such an engine can follow only one moving column at a time.
            self._routes = {name: r for name, r in self._routes.items() if is_direct(r)}

    def is_needed(self) -> bool:
        """Return whether the engine must be wrapped even if it is the model's only one.

        It must if a followed feature has several routes or a non-monotone one, or if any feature
        is followed and some column is a mix.
        """
        return any(
            self._mixes or len(routes) > 1 or not is_monotone(routes[0])
            for routes in self._routes.values()
        )

    def _routed(self, column: ModelColumn, is_anchor: bool = False) -> tuple[int, Route] | None:
        """Return the position in the layout of the column's feature, and the route from there.

        Return None if the feature is not followed. With `is_anchor`, the position is that of a
        copy of the feature that never moves.
        """
        if column.route is None or not column.sources <= self._routes.keys():
            return None
        return self._layout.feature(next(iter(column.sources)), is_anchor), column.route

    def engine(self) -> Engine | None:
        """Return the engine wrapped so that it reads the layout's matrix, or None if it cannot.

        A mix is its supplied value plus, for each term with a route, the term's weight times its
        change: its value from the moving feature minus that from the unmoved copy, the anchor.
        """
        inputs: list[tuple[int, Route]] = []  # Each is a position in the layout, and a route.
        changes: list[Array] = []  # These say what the first inputs add to the engine's columns.
        # For each mix, by the id of its terms, these are the features of the terms with no route.
        unrouted: dict[int, frozenset[Name]] = {}
        for key, terms in self._mixes.items():
            weights = np.zeros((len(terms), len(self.columns)))
            for index, column in enumerate(self.columns):
                if column.mix and column.mix.inputs is terms:
                    weights[:, index] = column.mix.weights
            unrouted[key] = frozenset().union(*(t.sources for t in terms if not self._routed(t)))
            for term, row in zip(terms, weights, strict=True):
                if (moving := self._routed(term)) and (anchor := self._routed(term, True)):
                    inputs += [moving, anchor]
                    changes += [row, -row]
        for position, column in zip(self._positions, self.columns, strict=True):
            sources = unrouted[id(column.mix.inputs)] if column.mix else column.sources
            routed = self._routed(column)
            inputs.append(routed or (self._layout.supplied(self.input, position, sources), ()))
        inner: Engine | None = self._inner
        # `inputs` now has a (moving, anchor) pair for each routed term, then the engine's columns.
        if changes:
            inner = behind_map(self._inner, np.vstack((changes, np.eye(len(self.columns)))))
        return inner and RoutedEngine(inner, *zip(*inputs, strict=True))
