"""Plugs the engine of one estimator into the wiring of the whole model."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from ...core.model.adapter import ModelAdapter
from ...core.model.engine import Engine
from ...core.model.lineage import ModelColumn, Route, monotone_part
from ...core.model.matrices import dense
from ...core.util.arrays import Array, Name
from ..common.decomposed_model import DecomposedModel, Reader
from .input_layout import InputLayout, Supply
from .mapped import behind_map
from .routed import RoutedEngine, is_direct

#: Takes a member of a judge's model apart: into its last estimator and, if it has preprocessing
#: of its own, a judge that follows the user's columns through that. None if it cannot.
Opener = Callable[[Any, ModelAdapter], tuple[Any, ModelAdapter | None] | None]


@dataclass(frozen=True)
class InputBinder:
    """Where an estimator gets its columns from."""

    layout: InputLayout
    #: The whole model's judge.
    adapter: ModelAdapter
    opener: Opener
    #: Whether other engines read the wiring too.
    is_shared: bool = False
    #: The judge of the member whose preprocessing comes last, if any.
    part: ModelAdapter | None = None
    #: The positions of the columns that the estimator gets; None for all.
    subset: Sequence[int] | None = None

    @property
    def source(self) -> ModelAdapter:
        return self.adapter if self.part is None else self.part

    def open(
        self, member: Any, subset: Sequence[int] | None = None
    ) -> "tuple[Any, InputBinder] | None":
        """A member's last estimator, with its socket."""
        if (opened := self.opener(member, self.source)) is None:
            return None
        estimator, part = opened
        if part is not None:
            self.layout.member_lineages.append(part.traced)
        if self.subset is not None:
            subset = self.subset if subset is None else [self.subset[index] for index in subset]
        if part is not None and subset is not None:  # its own judge gives it all the columns
            if list(subset) != list(range(len(self.source.traced.columns))):
                return None
            subset = None
        return estimator, replace(
            self, is_shared=True, part=self.part if part is None else part, subset=subset
        )

    def plug(self, decomposed: DecomposedModel | None) -> DecomposedModel | None:
        """The same, reading the wiring's matrix in place of its estimator's input."""
        if decomposed is None:
            return None
        reader = decomposed.reader or Reader(dense)
        if reader.recoded and self.subset is not None:
            return None
        columns, supply = (
            self._columns(reader),
            Supply(self.part, reader.read, self.subset is not None),
        )
        places = range(len(columns)) if self.subset is None else self.subset
        plug = _Plug(self, supply, [(place, columns[place]) for place in places], decomposed.engine)
        if self.is_shared or plug.is_needed():
            engine = plug.engine()
        else:
            self.layout.keep(supply, columns)
            engine = decomposed.engine
        return replace(decomposed, engine=engine, reader=None) if engine else None

    def _columns(self, reader: Reader) -> list[ModelColumn]:
        columns = list(self.source.traced.columns)
        for place in reader.recoded:
            columns[place] = columns[place].opaque()
        coded = frozenset().union(*(columns[place].sources for place in reader.recoded))
        return columns + [ModelColumn(coded, None)] * reader.further


class _Wire(NamedTuple):
    """One of the wiring's columns, on its way to an engine."""

    position: int
    route: Route = ()


class _Plug:
    def __init__(
        self,
        binder: InputBinder,
        supply: Supply,
        columns: list[tuple[int, ModelColumn]],
        inner: Engine,
    ) -> None:
        """`columns` are the engine's, each with its place in the supply."""
        self._layout, self._supply, self._columns, self._inner = (
            binder.layout,
            supply,
            columns,
            inner,
        )
        #: The terms of each sum. The components of one projection share theirs.
        self._sums = {id(c.mix.inputs): c.mix.inputs for _, c in columns if c.mix}
        terms = [c for _, c in columns] + [term for each in self._sums.values() for term in each]
        numbers = {c.name for c in binder.adapter.columns if c.numeric} - binder.adapter.inexact
        #: For the features that the engine is to follow.
        self._routes: dict[Name, list[Route]] = {}
        for term in terms:
            if term.route is not None and term.sources <= numbers:
                self._routes.setdefault(next(iter(term.sources)), []).append(term.route)
        if not inner.bounds_boxes:  # so it can follow only one column at a time
            self._routes = {name: own for name, own in self._routes.items() if is_direct(own)}

    def is_needed(self) -> bool:
        """Whether some feature is more than one column in its own order."""
        return any(
            self._sums or len(routes) > 1 or monotone_part(routes[0]) is not routes[0]
            for routes in self._routes.values()
        )

    def _wire(self, column: ModelColumn, is_anchor: bool = False) -> _Wire | None:
        if column.route is None or not column.sources <= self._routes.keys():
            return None
        return _Wire(self._layout.feature(next(iter(column.sources)), is_anchor), column.route)

    def engine(self) -> Engine | None:
        """A sum is its supplied value, plus the change of the terms that have routes."""
        wires: list[_Wire] = []
        changes: list[Array] = []
        unrouted: dict[int, frozenset[Name]] = {}
        for key, terms in self._sums.items():
            weights = np.zeros((len(terms), len(self._columns)))
            for index, (_, column) in enumerate(self._columns):
                if column.mix and column.mix.inputs is terms:
                    weights[:, index] = column.mix.weights
            unrouted[key] = frozenset().union(*(t.sources for t in terms if not self._wire(t)))
            for term, row in zip(terms, weights, strict=True):
                if (moving := self._wire(term)) and (anchor := self._wire(term, True)):
                    wires += [moving, anchor]
                    changes += [row, -row]
        for place, column in self._columns:
            sources = unrouted[id(column.mix.inputs)] if column.mix else column.sources
            wires.append(
                self._wire(column) or _Wire(self._layout.supplied(self._supply, place, sources))
            )
        inner: Engine | None = self._inner
        if changes:
            inner = behind_map(self._inner, np.vstack((changes, np.eye(len(self._columns)))))
        return inner and RoutedEngine(inner, *zip(*wires, strict=True))
