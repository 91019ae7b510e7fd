"""Traces each input column through a Pipeline to its final estimator."""

import copy
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from sklearn import preprocessing
from sklearn.compose import ColumnTransformer
from sklearn.feature_selection import SelectorMixin
from sklearn.impute import SimpleImputer
from sklearn.pipeline import Pipeline

from ..core.aliases import Name
from ..core.lineage import Affine, Clip, Fill, Lineage, ModelColumn, Route, Step
from ..engines.recognition import is_patched
from ..engines.thresholds import is_wrapper

_ENCODERS = (preprocessing.OneHotEncoder, preprocessing.OrdinalEncoder, preprocessing.TargetEncoder)


class _Traced(NamedTuple):
    """One column at some stage of the pipeline."""

    column: ModelColumn
    #: Whether its source is taken for categories.
    encoded: bool = False

    def then(self, *steps: Step) -> "_Traced":
        return self._replace(column=self.column.then(*steps))


def _column_steps(step: Any, index: int) -> Route | None:
    """What a column-by-column transformer does, in its own order of operations."""
    kind = type(step)
    if kind is preprocessing.StandardScaler:
        offset = step.mean_[index] if step.with_mean else 0
        return (Affine(offset, step.scale_[index] if step.with_std else 1),)
    if kind is preprocessing.RobustScaler:
        offset = step.center_[index] if step.with_centering else 0
        return (Affine(offset, step.scale_[index] if step.with_scaling else 1),)
    if kind is preprocessing.MaxAbsScaler and not getattr(step, "clip", False):
        return (Affine(divide=step.scale_[index]),)
    if kind is preprocessing.MinMaxScaler:
        clip = [Clip(*step.feature_range)] if step.clip else []
        return (Affine(multiply=step.scale_[index], add=step.min_[index]), *clip)
    return None


def _imputed(step: SimpleImputer, columns: list[_Traced]) -> list[_Traced] | None:
    if step.add_indicator or step.missing_values is not np.nan:
        return None
    return [
        column.then(Fill(value)) if isinstance(value, float) else column
        for column, value in zip(columns, step.statistics_, strict=True)
        if value == value  # it drops the columns that were empty
    ]


def _mixed(columns: list[_Traced], encoded: bool = False) -> _Traced:
    sources = frozenset().union(*(traced.column.sources for traced in columns))
    direct = all(traced.column.route is not None for traced in columns)
    encoded = (encoded and direct) or all(traced.encoded for traced in columns)
    return _Traced(ModelColumn(sources, None), encoded)


def follow(step: Any, columns: list[_Traced]) -> list[_Traced] | _Traced:
    """The columns after a fitted `step`; one for them all if they are untraceable."""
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
        return [column.then(*_column_steps(step, i) or ()) for i, column in enumerate(columns)]
    return _mixed(columns, kind in _ENCODERS)


def follow_all(steps: list[Any], columns: list[_Traced]) -> list[_Traced] | _Traced:
    for step in steps:
        traced = follow(step, columns)
        if isinstance(traced, _Traced):
            return traced
        columns = traced
    return columns


def _branches(step: ColumnTransformer, columns: list[_Traced]) -> list[_Traced] | _Traced:
    if step.transformer_weights:
        return _mixed(columns)
    result: list[_Traced] = []
    for name, branch, _ in step.transformers_:
        place = step.output_indices_[name]
        if width := place.stop - place.start:
            inputs = [columns[index] for index in step._transformer_to_input_indices[name]]
            traced = follow(branch, inputs)
            if not isinstance(traced, _Traced) and len(traced) != width:
                traced = _mixed(inputs)
            result += [traced] * width if isinstance(traced, _Traced) else traced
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

    def __init__(self, model: Any, names: Sequence[Name]) -> None:
        self.steps, self.estimator = _split(model)
        start = [_Traced(ModelColumn(frozenset([name]), ())) for name in names]
        traced = follow_all(self.steps, start)
        #: Whether every step is understood, and so known to be free of randomness.
        self.plain = isinstance(traced, list) and all(
            each.column.route is not None or each.encoded for each in traced
        )
        columns = traced if isinstance(traced, list) else [traced]
        self.lineage = Lineage([each.column for each in columns])
        #: The user's columns that are taken for categories.
        self.encoded = {name for each in columns if each.encoded for name in each.column.sources}

    def transform(self, data: Any) -> Any:
        for step in self.steps:
            data = step.transform(data)
        return data
