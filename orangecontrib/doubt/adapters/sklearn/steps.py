"""Describes the columns that each known transformer makes of its input, for `trace.py`.

A column's *sources* are the user's columns that affect it. Its *route* is the chain of simple
operations (`Affine`, `Fill`, `Clip`, `Bins`, `Lookup`) that computes it from its one source. An
*opaque* column has no route, so that only the model's own code can compute it.
"""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.feature_selection import SelectorMixin

from ...core.model.lineage import Affine, Bins, Clip, Fill, Lookup, Mix, ModelColumn, Route, Step
from ...core.util.arrays import Name
from ...engines.preprocessing.projections import projection_weights
from .data import is_number
from .roles import roles_of


class TracedColumn(NamedTuple):
    """One column at some stage of a model, with what is known of where it came from."""

    #: Its sources and its route.
    column: ModelColumn
    #: The user's column whose distinct values stay distinct in it. Bins and dummies have none.
    origin: Name | None = None
    #: Whether it still holds the very values of its origin.
    intact: bool = False
    #: Whether the origin is only presumed, because unknown code stands in between.
    presumed: bool = False
    #: Whether all steps up to it are understood, and so known to be free of randomness.
    understood: bool = True

    def rescaled(self, route: Route | None) -> "TracedColumn":
        """Return the column after a scaler, which keeps its origin. None is an unknown route."""
        column = self.column.then(*route) if route else self.column.opaque()
        return self._replace(column=column, intact=False)

    def derived(self, *steps: Step) -> "TracedColumn":
        """Return a new column without origin, computed by these steps; opaque if there are none."""
        return TracedColumn(self.rescaled(steps).column, understood=self.understood)


Columns = list[TracedColumn]
#: A function from a fitted transformer and its input columns to its output columns.
_Tracer = Callable[[Any, Columns], Columns]


def mixed(columns: Iterable[TracedColumn]) -> TracedColumn:
    """Return an opaque column that depends on all of these, in a way that is not understood."""
    sources = frozenset().union(*{traced.column.sources for traced in columns})
    return TracedColumn(ModelColumn(sources, None), understood=False)


def _scaler(route_of: Callable[[Any, int], Route | None]) -> _Tracer:
    """Return the tracer of a step that rescales its column i by `route_of(step, i)`."""
    return lambda step, columns: [c.rescaled(route_of(step, i)) for i, c in enumerate(columns)]


def _standard(step: Any, index: int) -> Route:
    """Return the route by which a StandardScaler scales the column at this index."""
    offset = step.mean_[index] if step.with_mean else 0
    return (Affine(offset, step.scale_[index] if step.with_std else 1),)


def _robust(step: Any, index: int) -> Route:
    """Return the route by which a RobustScaler scales the column at this index."""
    offset = step.center_[index] if step.with_centering else 0
    return (Affine(offset, step.scale_[index] if step.with_scaling else 1),)


def _max_abs(step: Any, index: int) -> Route:
    """Return the route by which a MaxAbsScaler scales the column at this index."""
    clip = [Clip(-1, 1)] if getattr(step, "clip", False) else []
    return (Affine(divide=step.scale_[index]), *clip)


def _min_max(step: Any, index: int) -> Route:
    """Return the route by which a MinMaxScaler scales the column at this index."""
    clip = [Clip(*step.feature_range)] if step.clip else []
    return (Affine(multiply=step.scale_[index], add=step.min_[index]), *clip)


def _expander(width_of: Callable[[Any], int]) -> _Tracer:
    """Return the tracer of a step that turns each column into `width_of(step)` opaque ones."""
    return lambda step, columns: [c.derived() for c in columns for _ in range(width_of(step))]


def _looks_for_nan(step: Any) -> bool:
    """Return whether an imputer's or indicator's mark for a missing value is NaN.

    A route knows of no other mark, so the columns of any other such step must be opaque.
    """
    return step.missing_values is not None and bool(pd.isna(step.missing_values))


def _indicators(indicator: Any, columns: Columns) -> Columns:
    """Return the columns of a MissingIndicator: 1 for a missing value, else 0.

    `indicator` is None for an imputer that adds no such columns.
    """
    if indicator is None:
        return []
    # Every number falls in the only bin, and a lookup's last entry is for NaN.
    route = (Bins(()), Lookup(np.arange(2.0))) if _looks_for_nan(indicator) else ()
    return [columns[index].derived(*route) for index in indicator.features_]


def _dummy(codes: Sequence[float], n_bins: int) -> Lookup:
    """Return the step that gives 1 for the bins with these codes, and 0 for the others."""
    return Lookup(np.append(np.isin(np.arange(n_bins), codes), np.nan))


def _binned(step: Any, columns: Columns) -> Columns:
    """Return the columns after a KBinsDiscretizer: each input's bin, or a dummy for each bin."""
    outputs = []
    for traced, edges in zip(columns, step.bin_edges_, strict=True):
        bins, n_bins = Bins(edges[1:-1]), len(edges) - 1
        if step.dtype not in (None, np.float64):  # It rounds the values first, and a route cannot.
            outputs += [traced.derived()] * (1 if step.encode == "ordinal" else n_bins)
        elif step.encode == "ordinal":
            outputs.append(traced.derived(bins))
        else:
            outputs += [traced.derived(bins, _dummy([code], n_bins)) for code in range(n_bins)]
    return outputs


def _binarized(step: Any, columns: Columns) -> Columns:
    """Return the columns after a Binarizer: 1 strictly above its threshold, else 0."""
    return [traced.derived(Bins([np.nextafter(step.threshold, np.inf)])) for traced in columns]


def _one_hot_groups(step: Any, index: int) -> list[list[Any]]:
    """Return, for each column that the encoder makes of one input, the categories that set it.

    The infrequent categories share one column, which comes last.
    """
    known = step.categories_[index]
    infrequent = getattr(step, "infrequent_categories_", None)
    rare = [] if infrequent is None or infrequent[index] is None else list(infrequent[index])
    groups = [[category] for category in known if category not in rare]
    if rare:
        groups.append(rare)
    if step.drop_idx_ is not None and step.drop_idx_[index] is not None:
        dropped = known[step.drop_idx_[index]]
        groups = [group for group in groups if dropped not in group]
    return groups


def _one_hot(step: Any, columns: Columns) -> Columns:
    """Return the columns after a OneHotEncoder. Only the dummies of binned numbers get routes."""
    outputs = []
    for index, (traced, width) in enumerate(zip(columns, step._n_features_outs, strict=True)):
        last_step = (traced.column.route or [None])[-1]
        n_bins = len(last_step.edges) + 1 if isinstance(last_step, Bins) else 0
        # A bin that was empty in training gives zeros only if unknown categories are ignored.
        if n_bins and (
            step.handle_unknown == "ignore" or set(range(n_bins)) <= set(step.categories_[index])
        ):
            outputs += [traced.derived(_dummy(g, n_bins)) for g in _one_hot_groups(step, index)]
        else:
            outputs += [traced.derived()] * width
    return outputs


def _projected(step: Any, columns: Columns) -> Columns | None:
    """Return the weighted sums that a linear projection such as PCA makes; None for other steps."""
    if (matrix := projection_weights(step)) is None:
        return None
    inputs, sources = [traced.column for traced in columns], mixed(columns).column.sources
    understood = all(traced.understood for traced in columns)
    return [
        TracedColumn(ModelColumn(sources, None, Mix(inputs, weights)), understood=understood)
        for weights in matrix.T
    ]


def _simply_imputed(step: Any, columns: Columns) -> Columns:
    """Return the columns after a SimpleImputer, followed by its indicators of missing values.

    A column's route gains a `Fill` if the imputer replaces NaN by a number. The column becomes
    opaque if the imputer replaces another mark, such as -1.
    """
    filled = []
    for traced, value in zip(columns, step.statistics_, strict=True):
        if value != value and not step.keep_empty_features:
            continue  # It drops the columns that were empty in training.
        if not _looks_for_nan(step):
            traced = traced._replace(column=traced.column.opaque())
        elif is_number(value):
            traced = traced._replace(column=traced.column.then(Fill(float(value))))
        # A text filler adds no `Fill`, as routes compute only with numbers. It serves columns of
        # text, and `SklearnAdapter` makes those opaque whatever their route.
        filled.append(traced)
    return filled + _indicators(step.indicator_, columns)


def _jointly_imputed(step: Any, columns: Columns, had_values: Sequence[bool]) -> Columns:
    """Return the columns after an imputer that estimates a missing value from all other columns.

    Each keeps its origin, but depends on all. `had_values` says for each input column whether it
    had any value in training.
    """
    mixture = mixed(columns).column
    filled = [
        traced._replace(column=mixture, understood=False)
        for traced, is_kept in zip(columns, had_values, strict=True)
        if is_kept or step.keep_empty_features
    ]
    return filled + _indicators(step.indicator_, columns)


#: The tracer for each of scikit-learn's transformers, by the name of its class.
_TRACERS: dict[str, _Tracer] = {
    "StandardScaler": _scaler(_standard),
    "RobustScaler": _scaler(_robust),
    "MaxAbsScaler": _scaler(_max_abs),
    "MinMaxScaler": _scaler(_min_max),
    "PowerTransformer": _scaler(lambda step, index: None),
    "QuantileTransformer": _scaler(lambda step, index: None),
    "OneHotEncoder": _one_hot,
    "OrdinalEncoder": _expander(lambda step: 1),
    "TargetEncoder": _expander(lambda step: len(step.encodings_) // step.n_features_in_),
    "KBinsDiscretizer": _binned,
    "Binarizer": _binarized,
    "SplineTransformer": _expander(lambda step: step.n_features_out_ // step.n_features_in_),
    "MissingIndicator": _indicators,
    "SimpleImputer": _simply_imputed,
    "KNNImputer": lambda step, columns: _jointly_imputed(step, columns, step._valid_mask),
    "IterativeImputer": lambda step, columns: _jointly_imputed(
        step, columns, pd.notna(step.initial_imputer_.statistics_)
    ),
}


def transformed(step: Any, columns: Columns) -> Columns | None:
    """Return the columns after a library's fitted transformer; None if it is not understood."""
    if getattr(type(step), "transform", None) is SelectorMixin.transform:
        return [columns[index] for index in step.get_support(indices=True)]
    return _TRACERS.get(type(step).__name__, _projected)(step, columns)


def transformed_by_name(step: Any, columns: Columns) -> Columns | None:
    """Return the columns after a step of feature-engine or category_encoders, else None.

    These steps work on the columns that they were told of, and pass the others on under the same
    names. Knowing that lets a later step's categories be traced back to the user's columns. What
    the step computes stays opaque.
    """
    library, _, module = type(step).__module__.partition(".")
    if library not in ("feature_engine", "category_encoders"):
        return None
    try:
        inputs = dict(zip(step.feature_names_in_, columns, strict=True))
        output_names = list(step.get_feature_names_out())
    except (AttributeError, ValueError):  # A wrapper may not tell its columns.
        return None
    encoded = {step.feature_names_in_[index] for index in roles_of(step).categories}
    touched = getattr(step, "variables_", None) or getattr(step, "cols", inputs)
    mixture, outputs = mixed(columns), []
    for name in output_names:
        if name not in inputs or name in encoded:
            outputs.append(mixture)
            continue
        traced = inputs[name]._replace(column=mixture.column, understood=False)
        if name in touched and module.startswith("imputation"):
            traced = traced._replace(intact=False)  # It has gained a value that is not the user's.
        elif name in touched and not module.startswith("selection"):
            traced = traced._replace(presumed=True)  # It may have been binned, for example.
        outputs.append(traced)
    return outputs
