"""Traces each input column through a Pipeline to its final estimator."""

import copy
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from sklearn import preprocessing
from sklearn.compose import ColumnTransformer
from sklearn.feature_selection import SelectorMixin
from sklearn.impute import SimpleImputer
from sklearn.pipeline import Pipeline

from ..core.aliases import Array
from ..engines.recognition import is_patched
from ..engines.thresholds import is_wrapper

Step = Callable[[Array], Array]
_ENCODERS = (preprocessing.OneHotEncoder, preprocessing.OrdinalEncoder, preprocessing.TargetEncoder)


@dataclass(frozen=True)
class Lineage:
    """Where one column, at some stage of the pipeline, comes from."""

    sources: frozenset[int]
    #: How it is made from its one source, if that is fully known.
    route: tuple[Step, ...] | None
    #: Whether its source is taken for categories.
    encoded: bool = False


def _scale(offset: float, divisor: float, values: Array) -> Array:
    return (values - offset) / divisor


def _stretch(factor: float, offset: float, values: Array) -> Array:
    return values * factor + offset


def _clip(low: float, high: float, values: Array) -> Array:
    return np.clip(values, low, high)


def _fill(value: float, values: Array) -> Array:
    return np.where(np.isnan(values), value, values)


def _column_steps(step: Any, index: int) -> tuple[Step, ...] | None:
    """What a column-by-column transformer does, in its own order of operations."""
    kind = type(step)
    if kind is preprocessing.StandardScaler:
        offset = step.mean_[index] if step.with_mean else 0
        return (partial(_scale, offset, step.scale_[index] if step.with_std else 1),)
    if kind is preprocessing.RobustScaler:
        offset = step.center_[index] if step.with_centering else 0
        return (partial(_scale, offset, step.scale_[index] if step.with_scaling else 1),)
    if kind is preprocessing.MaxAbsScaler and not getattr(step, "clip", False):
        return (partial(_scale, 0, step.scale_[index]),)
    if kind is preprocessing.MinMaxScaler:
        clip = [partial(_clip, *step.feature_range)] if step.clip else []
        return (partial(_stretch, step.scale_[index], step.min_[index]), *clip)
    return None


def _imputed(step: SimpleImputer, columns: list[Lineage]) -> list[Lineage] | None:
    if step.add_indicator or step.missing_values is not np.nan:
        return None
    return [
        _then(column, (partial(_fill, value),)) if isinstance(value, float) else column
        for column, value in zip(columns, step.statistics_, strict=True)
        if value == value  # it drops the columns that were empty
    ]


def _then(column: Lineage, steps: tuple[Step, ...] | None) -> Lineage:
    known = column.route is not None and steps is not None
    return replace(column, route=(*(column.route or ()), *(steps or ())) if known else None)


def _mixed(columns: list[Lineage], encoded: bool = False) -> Lineage:
    sources = frozenset().union(*(column.sources for column in columns))
    direct = all(column.route is not None for column in columns)
    return Lineage(sources, None, (encoded and direct) or all(c.encoded for c in columns))


def follow(step: Any, columns: list[Lineage]) -> list[Lineage] | Lineage:
    """The columns after a fitted `step`; one lineage for them all if they are untraceable."""
    kind = type(step)
    if step is None or step == "passthrough":
        return columns
    if is_patched(step, ("transform",)):
        return _mixed(columns)
    if kind is preprocessing.FunctionTransformer and step.func is None:
        return columns
    if kind is Pipeline:
        return follow_all([part for _, part in step.steps], columns)
    if kind is ColumnTransformer:
        return _branches(step, columns)
    if kind is SimpleImputer:
        return _imputed(step, columns) or _mixed(columns)
    if getattr(kind, "transform", None) is SelectorMixin.transform:
        return [columns[index] for index in step.get_support(indices=True)]
    if columns and _column_steps(step, 0) is not None:
        return [_then(column, _column_steps(step, i)) for i, column in enumerate(columns)]
    return _mixed(columns, kind in _ENCODERS)


def follow_all(steps: list[Any], columns: list[Lineage]) -> list[Lineage] | Lineage:
    for step in steps:
        traced = follow(step, columns)
        if isinstance(traced, Lineage):
            return traced
        columns = traced
    return columns


def _branches(step: ColumnTransformer, columns: list[Lineage]) -> list[Lineage] | Lineage:
    if step.transformer_weights:
        return _mixed(columns)
    result: list[Lineage] = []
    for name, branch, _ in step.transformers_:
        place = step.output_indices_[name]
        if width := place.stop - place.start:
            inputs = [columns[index] for index in step._transformer_to_input_indices[name]]
            traced = follow(branch, inputs)
            if not isinstance(traced, Lineage) and len(traced) != width:
                traced = _mixed(inputs)
            result += [traced] * width if isinstance(traced, Lineage) else traced
    return result


def _split(model: Any) -> tuple[list[Any], Any]:
    """The preprocessing steps, and the estimator that takes their output."""
    if is_patched(model):
        return [], model
    if type(model) is Pipeline:
        steps, final = _split(model.steps[-1][1])
        own = [step for _, step in model.steps[:-1] if step not in (None, "passthrough")]
        return own + steps, final
    if is_wrapper(model):  # a copy of it goes around the last step alone
        model = copy.copy(model)
        steps, model.estimator_ = _split(model.estimator_)
        return steps, model
    return [], model


class PipelineTrace:
    """A model as its preprocessing, its final estimator, and the columns between them."""

    def __init__(self, model: Any, n_columns: int) -> None:
        self.steps, self.estimator = _split(model)
        start = [Lineage(frozenset([index]), ()) for index in range(n_columns)]
        traced = follow_all(self.steps, start)
        self.width = n_columns if isinstance(traced, Lineage) else len(traced)
        #: By input column: the positions and lineages of the columns that it reaches.
        self.reached: dict[int, list[tuple[int, Lineage]]] = {}
        for position, column in enumerate([traced] if isinstance(traced, Lineage) else traced):
            for source in column.sources:
                self.reached.setdefault(source, []).append((position, column))
        #: Whether every step is understood, and so known to be free of randomness.
        self.plain = not isinstance(traced, Lineage) and all(
            column.route is not None or column.encoded for column in traced
        )

    def route(self, source: int) -> tuple[int, tuple[Step, ...]] | None:
        """The one column that `source` becomes, and how."""
        match self.reached.get(source):
            case [(position, Lineage(route=route))] if route is not None:
                return position, route
        return None

    def transform(self, data: Any) -> Any:
        for step in self.steps:
            data = step.transform(data)
        return data
