"""Builds Orange Tables: bare ones for models to read, and annotated ones for users."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse as sp
from Orange.data import (
    ContinuousVariable,
    DiscreteVariable,
    Domain,
    StringVariable,
    Table,
    Variable,
)

from ...core.util.annotation_columns import AnnotationColumns, Coded, as_columns
from ...core.util.arrays import Array
from ...core.util.numbers import MOST_DECIMALS, is_decimal
from ...core.util.words import unique_names

#: Columns with these words in their names are never rounded, as they might then not flip the row.
_EXACT = ("Tipping point", "Flip from", "Flip to")


def bare_table(domain: Domain, x: Any, metas: Array | None = None) -> Table:
    """Return an unlabelled table around `x`. `Table.from_numpy` would erase infinite values."""
    count, table = x.shape[0], Table()
    if metas is None:
        metas = np.full((count, len(domain.metas)), np.nan, object)
    with table.unlocked_reference():
        table.domain, table.X, table.metas = domain, x, metas
        table.Y = np.full((count, len(domain.class_vars)), np.nan)
        table.W, table.ids, table.attributes = np.empty((count, 0)), np.arange(count), {}
    return table


def table_of(variables: Sequence[Variable], columns: Sequence[Array], count: int) -> Table:
    """Return the columns as a bare table of `count` rows: text as metas, the rest as attributes.

    A variable that is given twice appears once.
    """
    column_of = {v.name: column for v, column in zip(variables, columns, strict=True)}
    distinct = {v.name: v for v in variables}.values()
    numbers = [v for v in distinct if v.is_primitive()]
    texts = [v for v in distinct if not v.is_primitive()]
    x = np.array([column_of[v.name] for v in numbers], float).reshape(len(numbers), count).T
    metas = np.array([column_of[v.name] for v in texts], object).reshape(len(texts), count).T
    return bare_table(Domain(numbers, None, texts), x, metas)


def _lossless_format(values: Array) -> str:
    """Return a format in which Orange shows and saves these numbers without rounding them.

    That has 15 digits if they are enough. 17 always are, but they print 0.1 as 0.10000000000000001.
    """
    known = values[np.isfinite(values) & (values != 0)]
    decimals = 14 - np.floor(np.log10(np.abs(known)))
    is_short = (np.abs(decimals) <= MOST_DECIMALS).all() and is_decimal(known, decimals).all()
    return "%.15g" if is_short else "%.17g"


def _variable(name: str, column: Array | Coded) -> Variable:
    """Return a categorical, text or numeric variable, whichever suits the column."""
    if isinstance(column, Coded):
        return DiscreteVariable(name, column.values)
    if column.dtype == object:
        return StringVariable(name)
    variable = ContinuousVariable(name)
    variable.format_str = "%.10g"
    if any(words in name for words in _EXACT):
        variable.format_str = _lossless_format(column)
        variable._max_round_diff = np.inf  # Otherwise Orange would stop at five decimals.
    return variable


def _cells(column: Array | Coded) -> Array:
    """Return the column's values as a Table's metas hold them: as objects, with NaN for missing.

    Equal codes, zeros and NaNs share one object, as one for each cell costs much time and memory.
    """
    if isinstance(column, Coded):
        return np.array([*map(float, range(len(column.values))), np.nan], object)[column.codes]
    if column.dtype == object:
        return column
    is_missing = np.isnan(column)
    cells = np.array([0.0, np.nan], object)[is_missing.astype(int)]
    others = np.flatnonzero(~is_missing & (column != 0))
    cells[others] = column[others].astype(float)
    return cells


def with_metas(data: Table, annotations: pd.DataFrame | AnnotationColumns) -> Table:
    """Return a copy of the data with the annotations as further metas, under unique names."""
    old, columns = data.domain, as_columns(annotations)
    names = unique_names((v.name for v in (*old.variables, *old.metas)), columns)
    added = tuple(map(_variable, names, columns.values()))
    metas = np.empty((len(data), len(old.metas) + len(added)), object)
    metas[:, : len(old.metas)] = data.metas.toarray() if sp.issparse(data.metas) else data.metas
    for index, column in enumerate(columns.values(), len(old.metas)):
        metas[:, index] = _cells(column)
    table = data.copy()
    with table.unlocked_reference():
        table.domain = Domain(old.attributes, old.class_vars, old.metas + added)
        table.metas = metas
    return table


def frame_table(frame: pd.DataFrame, name: str) -> Table:
    """Return a frame as a Table with this name: text as metas, the rest as attributes."""
    columns = as_columns(frame)
    variables = list(map(_variable, columns, columns.values()))
    bare = table_of(variables, list(map(_cells, columns.values())), len(frame))
    table = Table.from_numpy(bare.domain, bare.X.copy(), metas=bare.metas.copy())
    table.name = name
    return table
