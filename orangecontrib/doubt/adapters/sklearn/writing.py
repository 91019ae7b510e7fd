"""Writes changed values into a copy of the user's own kind of data, for `SklearnAdapter`.

A model may depend on its input's types, so each column keeps its type if that can hold the new
values. If an integer column cannot, it takes its *fraction type*, which is double by default. A
`Change` holds one column's new values, and the positions of the rows that get them.
"""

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
from .data import as_narwhals, dtypes_of, is_frame, numpy_type, take_rows

_DOUBLE = np.dtype(float)
#: A NumPy type for each of some columns.
Types = dict[Name, np.dtype]


def narrow_types(data: Any, companions: Mapping[Name, frozenset[Name | None]]) -> Types:
    """Return the type of each column in which the model gets floats of less than double precision.

    An integer column counts by the type that it shares with its `companions`, the columns that go
    into the same step. If it became a double, the step would compute in another precision than it
    does for the user.
    """
    types = {name: numpy_type(dtype) for name, dtype in dtypes_of(data).items()}
    numeric = {name: dtype for name, dtype in types.items() if dtype.kind in "iufb"}
    common_types = {
        names: np.result_type(*{numeric.get(name, _DOUBLE) for name in names})
        for names in set(companions.values())
    }
    for name, names in companions.items():
        if types[name].kind in "iu":
            types[name] = common_types[names]
    return {name: t for name, t in types.items() if t.kind == "f" and t.itemsize < _DOUBLE.itemsize}


def with_changes(data: Any, perturbations: Perturbations, fraction_types: Types) -> Any:
    """Return the perturbations' rows in the form of `data`, with their new numbers or labels."""
    if not is_frame(data):
        return _changed_matrix(data, perturbations, fraction_types)
    frame, changes = take_rows(data, perturbations.rows), perturbations.changes
    if isinstance(frame, pd.DataFrame):
        for name, change in changes.items():
            frame[name] = _changed_pandas(frame[name], change, fraction_types.get(name, _DOUBLE))
        return frame
    frame = as_narwhals(frame)
    columns = [
        _changed_narwhals(frame[name], change, fraction_types.get(name, _DOUBLE))
        for name, change in changes.items()
    ]
    return (frame.with_columns(columns) if columns else frame).to_native()


def _type_for(values: Array, dtype: np.dtype, fraction_type: np.dtype) -> np.dtype:
    """Return a column's `dtype` if that can hold these values, or else a wider one that can."""
    is_text = values.dtype == object and len(values) > 0 and isinstance(values[0], str)
    if dtype.kind == "f" and is_text:  # The column looked numeric because it was all missing.
        return np.dtype(object)
    if dtype.kind in "iub" and values.dtype.kind in "iuf":
        with np.errstate(invalid="ignore"):
            return dtype if (values.astype(dtype) == values).all() else fraction_type
    return np.result_type(dtype, values.astype(str)) if dtype.kind == "U" else dtype


def _like_cells(values: Array, cells: Array) -> Array:
    """Return floats as Decimals, or as ints where whole, to match the object column `cells`."""
    if cells.dtype != object or values.dtype.kind != "f":
        return values
    sample = next((cell for cell in cells if not pd.isna(cell)), None)
    if isinstance(sample, Decimal):
        return np.array([Decimal(repr(value)) for value in values.tolist()])
    if isinstance(sample, int | np.integer):
        return np.array([int(v) if v.is_integer() else v for v in values.tolist()], object)
    return values


def _changed_matrix(matrix: Any, perturbations: Perturbations, fraction_types: Types) -> Any:
    """Return the perturbed rows of a dense or sparse matrix, in a type that holds all changes."""
    changes, dtype = dict(perturbations.changes), matrix.dtype
    for name, (positions, values) in changes.items():
        dtype = _type_for(values, dtype, fraction_types.get(name, _DOUBLE))
        if matrix.dtype == object:
            changes[name] = Change(positions, _like_cells(values, matrix[:, name]))
    changed = patched(matrix.astype(dtype, copy=False), perturbations.rows, changes)
    return type(matrix)(changed) if sp.issparse(matrix) else changed


def _changed_pandas(series: pd.Series, change: Change, fraction_type: np.dtype) -> Any:
    """Return a changed copy of a pandas column, which stays sparse, categorical or nullable.

    The copy is an array or a Series, either of which can be assigned to a frame's column.
    """
    dtype, (positions, values) = series.dtype, change
    new_type = _type_for(values, numpy_type(dtype), fraction_type)
    if isinstance(dtype, np.dtype | pd.SparseDtype):
        cells = series.to_numpy().astype(new_type)
        Change(positions, _like_cells(values, cells)).write(cells)
        if isinstance(dtype, pd.SparseDtype):
            return pd.arrays.SparseArray(cells, fill_value=dtype.fill_value)
        # pandas would infer another type for a bare array of objects.
        return pd.Series(cells, series.index, object) if new_type.kind == "O" else cells
    if isinstance(dtype, pd.CategoricalDtype):
        series = series.cat.add_categories(pd.Index(values).difference(dtype.categories))
    elif new_type != numpy_type(dtype) or dtype.type is Decimal:  # A decimal has too few digits.
        new_type, is_arrow = fraction_type, dtype.name.endswith("[pyarrow]")
        series = series.astype(f"{new_type.name}[pyarrow]" if is_arrow else new_type.name.title())
    array = series.array.copy()
    array[positions] = values.astype(new_type)
    return array


def _changed_narwhals(series: Any, change: Change, fraction_type: np.dtype) -> Any:
    """Return a changed copy of a Polars or Arrow column, given as a Narwhals series."""
    dtype, (positions, values) = numpy_type(series.dtype), change
    is_untyped = series.dtype == nw.Unknown and values.dtype.kind == "f"  # It has only nulls.
    is_too_narrow = _type_for(values, dtype, fraction_type) not in (dtype, object)
    if is_untyped or is_too_narrow or series.dtype == nw.Decimal:
        series = series.cast(nw.Float32 if fraction_type == np.float32 else nw.Float64)
    are_labels = values.dtype.kind in "OU"
    cells = values.tolist() if are_labels else values
    new = nw.new_series(series.name, cells, backend=series.implementation)
    if are_labels and series.dtype in (nw.Categorical, nw.Enum, nw.String):
        # Arrow can write text only into a column of plain strings.
        return series.cast(nw.String).scatter(positions, new).cast(series.dtype)
    return series.scatter(positions, new.cast(series.dtype))
