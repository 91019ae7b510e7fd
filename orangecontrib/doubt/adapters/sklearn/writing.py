"""Writes changed values into the user's own container, and keeps its types where they can."""

from collections.abc import Mapping
from decimal import Decimal
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd
import scipy.sparse as sp

from ...core.model.matrices import patched
from ...core.model.perturbations import Change, Perturbations
from ...core.util.arrays import Array, Name
from .data import dtypes_of, is_frame, neutral, numpy_type, take_rows

_FLOAT = np.dtype(float)


def narrow_types(data: Any, company: Mapping[Name, frozenset[Name | None]]) -> dict[Name, np.dtype]:
    """The columns that hold a fraction in less than double precision, and in what.

    Small integers take the type that they share with their `company`. As doubles, they would
    make the model compute all of those in another precision than it does for the user.
    """
    own = {name: numpy_type(dtype) for name, dtype in dtypes_of(data).items()}
    if not any(map(_is_narrow, own.values())):
        return {}
    numbers = {name: dtype for name, dtype in own.items() if dtype.kind in "iufb"}
    shared = {
        names: np.result_type(*{numbers.get(name, _FLOAT) for name in names})
        for names in set(company.values())
    }
    types = own | {name: shared[names] for name, names in company.items() if own[name].kind in "iu"}
    return {name: dtype for name, dtype in types.items() if _is_narrow(dtype)}


def _is_narrow(dtype: np.dtype) -> bool:
    return dtype.kind == "f" and dtype.itemsize < _FLOAT.itemsize


def with_changes(
    data: Any, perturbations: Perturbations, fractions: Mapping[Name, np.dtype]
) -> Any:
    """The questions' rows in the form of `data`, with their new numbers or labels.

    `fractions` names what an integer column becomes if it cannot hold them, unless a double.
    """
    changes = perturbations.changes
    if not is_frame(data):
        return _changed_matrix(data, perturbations, fractions)
    frame = take_rows(data, perturbations.rows)
    if isinstance(frame, pd.DataFrame):
        for name, change in changes.items():
            frame[name] = _changed_pandas(frame[name], change, fractions.get(name, _FLOAT))
        return frame
    frame = neutral(frame)
    columns = [_changed_series(frame[n], c, fractions.get(n, _FLOAT)) for n, c in changes.items()]
    return (frame.with_columns(columns) if columns else frame).to_native()


def _type_for(values: Array, own: np.dtype, fraction: np.dtype) -> np.dtype:
    """A column's `own` type, or a wider one if that cannot hold the values."""
    if own.kind == "f" and _is_text(values):  # it had only missing values
        return np.dtype(object)
    if own.kind in "iub" and values.dtype.kind in "iuf":
        with np.errstate(invalid="ignore"):
            return own if (values.astype(own) == values).all() else fraction
    return np.result_type(own, values.astype(str)) if own.kind == "U" else own


def _is_text(values: Array) -> bool:
    return values.dtype == object and len(values) > 0 and isinstance(values[0], str)


def _like(cells: Array, values: Array) -> Array:
    """Numbers for a column of objects, as the kind of object that it holds."""
    if cells.dtype != object or values.dtype.kind != "f":
        return values
    sample = next((cell for cell in cells if not pd.isna(cell)), None)
    if isinstance(sample, Decimal):
        return np.array([Decimal(repr(value)) for value in values.tolist()])
    if isinstance(sample, int | np.integer):
        return np.array([int(v) if v.is_integer() else v for v in values.tolist()], object)
    return values


def _changed_matrix(
    matrix: Any, perturbations: Perturbations, fractions: Mapping[Name, np.dtype]
) -> Any:
    rows, changes, dtype = perturbations.rows, dict(perturbations.changes), matrix.dtype
    for name, (at, values) in changes.items():
        dtype = _type_for(values, dtype, fractions.get(name, _FLOAT))
        if matrix.dtype == object:
            changes[name] = Change(at, _like(matrix[:, name], values))
    changed = patched(matrix.astype(dtype, copy=False), rows, changes)
    return type(matrix)(changed) if sp.issparse(matrix) else changed


def _changed_pandas(series: pd.Series, change: Change, fraction: np.dtype) -> Any:
    own, values = series.dtype, change.values
    wanted = _type_for(values, numpy_type(own), fraction)
    if isinstance(own, np.dtype | pd.SparseDtype):
        cells = series.to_numpy().astype(wanted)
        change._replace(values=_like(cells, values)).write(cells)
        if isinstance(own, pd.SparseDtype):
            return pd.arrays.SparseArray(cells, fill_value=own.fill_value)
        return pd.Series(cells, series.index, object) if wanted.kind == "O" else cells
    if isinstance(own, pd.CategoricalDtype):
        series = series.cat.add_categories(pd.Index(values).difference(own.categories))
    elif wanted != numpy_type(own) or own.type is Decimal:  # its decimals are fixed
        wanted = fraction
        arrow = own.name.endswith("[pyarrow]")
        series = series.astype(f"{wanted.name}[pyarrow]" if arrow else wanted.name.title())
    array = series.array.copy()
    array[change.at] = values.astype(wanted)
    return array


def _changed_series(series: Any, change: Change, fraction: np.dtype) -> Any:
    own, values = numpy_type(series.dtype), change.values
    untyped = series.dtype == nw.Unknown and values.dtype.kind == "f"  # it has only nulls
    if (
        untyped
        or series.dtype == nw.Decimal
        or _type_for(values, own, fraction) not in (own, object)
    ):
        series = series.cast(nw.Float32 if fraction == np.float32 else nw.Float64)
    given = values.tolist() if values.dtype.kind in "OU" else values
    new = nw.new_series(series.name, given, backend=series.implementation)
    if values.dtype.kind in "OU" and series.dtype in (nw.Categorical, nw.Enum, nw.String):
        # Arrow writes text only into the one kind of text column.
        return series.cast(nw.String).scatter(change.at, new).cast(series.dtype)
    return series.scatter(change.at, new.cast(series.dtype))
