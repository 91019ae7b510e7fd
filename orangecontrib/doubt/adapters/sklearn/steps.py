"""What each of scikit-learn's transformers makes of its columns."""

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


class Traced(NamedTuple):
    """One column at some stage of a model."""

    column: ModelColumn
    #: The user's column whose distinct values stay distinct in it. Bins have none.
    origin: Name | None = None
    #: Whether it still holds the very values of its origin.
    intact: bool = False
    #: Whether the origin is only presumed, as code of the user's own stands in between.
    presumed: bool = False
    #: Whether all steps up to it are understood, and so known to be free of randomness.
    plain: bool = True

    def rescaled(self, route: Route | None) -> "Traced":
        column = self.column.then(*route) if route else self.column.opaque()
        return self._replace(column=column, intact=False)

    def derived(self, *steps: Step) -> "Traced":
        """Some function of this column alone: these steps, if it is known."""
        return Traced(self.column.then(*steps) if steps else self.column.opaque(), plain=self.plain)


Columns = list[Traced]


def mixed(columns: Iterable[Traced]) -> Traced:
    sources = frozenset().union(*{traced.column.sources for traced in columns})
    return Traced(ModelColumn(sources, None), plain=False)


def _scaler(route: Callable[[Any, int], Route | None]) -> Callable[[Any, Columns], Columns]:
    return lambda step, columns: [c.rescaled(route(step, i)) for i, c in enumerate(columns)]


def _standard(step: Any, index: int) -> Route:
    offset = step.mean_[index] if step.with_mean else 0
    return (Affine(offset, step.scale_[index] if step.with_std else 1),)


def _robust(step: Any, index: int) -> Route:
    offset = step.center_[index] if step.with_centering else 0
    return (Affine(offset, step.scale_[index] if step.with_scaling else 1),)


def _max_abs(step: Any, index: int) -> Route:
    clip = [Clip(-1, 1)] if getattr(step, "clip", False) else []
    return (Affine(divide=step.scale_[index]), *clip)


def _min_max(step: Any, index: int) -> Route:
    clip = [Clip(*step.feature_range)] if step.clip else []
    return (Affine(multiply=step.scale_[index], add=step.min_[index]), *clip)


def _expander(widths: Callable[[Any], Any]) -> Callable[[Any, Columns], Columns]:
    """Each column becomes some of its own: one width for all, or one for each."""

    def expand(step: Any, columns: Columns) -> Columns:
        counts = np.broadcast_to(widths(step), len(columns)).tolist()
        return [c.derived() for c, n in zip(columns, counts, strict=True) for _ in range(n)]

    return expand


def _looks_for_nan(step: Any) -> bool:
    """Whether an imputer's or indicator's mark for a missing value is NaN.

    A route knows of no other mark, so the columns of any other such step must be opaque.
    """
    return step.missing_values is not None and bool(pd.isna(step.missing_values))


def _indicators(indicator: Any, columns: Columns) -> Columns:
    if indicator is None:
        return []
    route = (Bins(()), Lookup(np.arange(2.0))) if _looks_for_nan(indicator) else ()
    return [columns[index].derived(*route) for index in indicator.features_]


def _dummy(codes: Sequence[float], n_bins: int) -> Lookup:
    """Return the step that gives 1 for the bins with these codes, and 0 for the others."""
    return Lookup(np.append(np.isin(np.arange(n_bins), codes), np.nan))


def _binned(step: Any, columns: Columns) -> Columns:
    made = []
    for column, edges in zip(columns, step.bin_edges_, strict=True):
        bins, count = Bins(edges[1:-1]), len(edges) - 1
        if step.dtype not in (None, np.float64):  # it rounds the values first
            made += [column.derived()] * (1 if step.encode == "ordinal" else count)
        elif step.encode == "ordinal":
            made.append(column.derived(bins))
        else:
            made += [column.derived(bins, _dummy([index], count)) for index in range(count)]
    return made


def _binarised(step: Any, columns: Columns) -> Columns:
    return [column.derived(Bins([np.nextafter(step.threshold, np.inf)])) for column in columns]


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
    made = []
    for index, (column, count) in enumerate(zip(columns, step._n_features_outs, strict=True)):
        last = (column.column.route or [None])[-1]
        n_bins = len(last.edges) + 1 if isinstance(last, Bins) else 0
        # A bin that was empty in training gives zeros only if unknown categories are ignored.
        if n_bins and (
            step.handle_unknown == "ignore" or set(range(n_bins)) <= set(step.categories_[index])
        ):
            made += [column.derived(_dummy(g, n_bins)) for g in _one_hot_groups(step, index)]
        else:
            made += [column.derived()] * count
    return made


def _projected(step: Any, columns: Columns) -> Columns | None:
    if (weights := projection_weights(step)) is None:
        return None
    inputs, sources = [each.column for each in columns], mixed(columns).column.sources
    plain = all(each.plain for each in columns)
    return [Traced(ModelColumn(sources, None, Mix(inputs, own)), plain=plain) for own in weights.T]


def _simply_imputed(step: Any, columns: Columns) -> Columns:
    filled = []
    for each, value in zip(columns, step.statistics_, strict=True):
        if value != value and not step.keep_empty_features:
            continue  # It drops the columns that were empty in training.
        if not _looks_for_nan(step):
            each = each._replace(column=each.column.opaque())
        elif is_number(value):
            each = each._replace(column=each.column.then(Fill(float(value))))
        filled.append(each)
    return filled + _indicators(step.indicator_, columns)


def _jointly_imputed(step: Any, columns: Columns, was_filled: Sequence[bool]) -> Columns:
    """A known value stays, and a missing one follows all the others."""
    everything = mixed(columns).column
    filled = [
        each._replace(column=everything, plain=False)
        for each, kept in zip(columns, was_filled, strict=True)
        if kept or step.keep_empty_features
    ]
    return filled + _indicators(step.indicator_, columns)


_TRANSFORMERS: dict[str, Callable[[Any, Columns], Columns]] = {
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
    "Binarizer": _binarised,
    "SplineTransformer": _expander(lambda step: step.n_features_out_ // step.n_features_in_),
    "MissingIndicator": _indicators,
    "SimpleImputer": _simply_imputed,
    "KNNImputer": lambda step, columns: _jointly_imputed(step, columns, step._valid_mask),
    "IterativeImputer": lambda step, columns: _jointly_imputed(
        step, columns, pd.notna(step.initial_imputer_.statistics_)
    ),
}


def transformed(step: Any, columns: Columns) -> Columns | None:
    """The columns after a library's fitted `step`; None if it mixes them."""
    if getattr(type(step), "transform", None) is SelectorMixin.transform:
        return [columns[index] for index in step.get_support(indices=True)]
    transform = _TRANSFORMERS.get(type(step).__name__)
    return transform(step, columns) if transform else _projected(step, columns)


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
        outputs = list(step.get_feature_names_out())
    except (AttributeError, ValueError):  # A wrapper may not tell its columns.
        return None
    encoded = {step.feature_names_in_[index] for index in roles_of(step).categories}
    touched = getattr(step, "variables_", None) or getattr(step, "cols", inputs)
    unknown, made = mixed(columns), []
    for name in outputs:
        if name not in inputs or name in encoded:
            made.append(unknown)
            continue
        each = inputs[name]._replace(column=unknown.column, plain=False)
        if name in touched and module.startswith("imputation"):
            each = each._replace(intact=False)  # It has gained a value that is not the user's.
        elif name in touched and not module.startswith("selection"):
            each = each._replace(presumed=True)  # It may have been binned, for example.
        made.append(each)
    return made
