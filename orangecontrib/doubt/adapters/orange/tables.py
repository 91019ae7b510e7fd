"""Builds Orange Tables."""

from collections.abc import Iterable, Sequence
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

from ...core.util.annotation_columns import AnnotationColumns, Coded, as_sheet
from ...core.util.arrays import Array
from ...core.util.numbers import MOST_DECIMALS, is_decimal
from ...core.util.words import unique_names

#: Columns whose values, if rounded, might not flip the row.
_EXACT = ("Tipping point", "Flip from", "Flip to")


def bare_table(domain: Domain, x: Any, metas: Array | None = None) -> Table:
    """An unlabelled table for a model to read. `from_numpy` would erase infinite values."""
    count = x.shape[0]
    table = Table()
    with table.unlocked_reference():
        table.domain, table.X = domain, x
        table.Y = np.full((count, len(domain.class_vars)), np.nan)
        table.metas = (
            np.full((count, len(domain.metas)), np.nan, object) if metas is None else metas
        )
        table.W, table.ids, table.attributes = np.empty((count, 0)), np.arange(count), {}
    return table


def table_of(variables: Iterable[Variable], columns: Sequence[Array], count: int) -> Table:
    """The columns as a table: text in the metas, the rest as attributes."""
    pairs = {v.name: (v, column) for v, column in zip(variables, columns, strict=True)}.values()
    numbers = [pair for pair in pairs if pair[0].is_primitive()]
    texts = [pair for pair in pairs if not pair[0].is_primitive()]
    x, metas = (
        np.array([column for _, column in part], dtype).reshape(len(part), count).T
        for part, dtype in ((numbers, float), (texts, object))
    )
    return bare_table(Domain([v for v, _ in numbers], None, [v for v, _ in texts]), x, metas)


def _lossless_format(values: Array) -> str:
    """Orange shows and saves a number as its format gives it. 17 digits always do, but are ugly."""
    known = values[np.isfinite(values) & (values != 0)]
    decimals = 14 - np.floor(np.log10(np.abs(known)))
    is_short = (np.abs(decimals) <= MOST_DECIMALS).all() and is_decimal(known, decimals).all()
    return "%.15g" if is_short else "%.17g"


def _variable(name: str, column: Array | Coded) -> Variable:
    if isinstance(column, Coded):
        return DiscreteVariable(name, column.values)
    if column.dtype == object:
        return StringVariable(name)
    variable = ContinuousVariable(name)
    variable.format_str = "%.10g"
    if any(part in name for part in _EXACT):
        variable.format_str = _lossless_format(column)
        variable._max_round_diff = np.inf  # or it would stop at five decimals
    return variable


def _cells(column: Array | Coded) -> Array:
    """Return the column's values as a Table holds them: texts, or floats with NaN for missing."""
    if isinstance(column, Coded):
        return np.where(column.codes < 0, np.nan, column.codes)
    return column if column.dtype == object else column + 0.0  # Adding also turns -0 into 0.


def with_metas(data: Table, columns: pd.DataFrame | AnnotationColumns) -> Table:
    """`data`, unchanged, followed by the columns under unique names."""
    old, sheet = data.domain, as_sheet(columns)
    names = unique_names((v.name for v in (*old.variables, *old.metas)), sheet)
    added = tuple(map(_variable, names, sheet.values()))
    metas = np.empty((len(data), len(old.metas) + len(added)), object)
    metas[:, : len(old.metas)] = data.metas.toarray() if sp.issparse(data.metas) else data.metas
    for index, column in enumerate(sheet.values(), len(old.metas)):
        metas[:, index] = _cells(column)
    table = data.copy()
    with table.unlocked_reference():
        table.domain = Domain(old.attributes, old.class_vars, old.metas + added)
        table.metas = metas
    return table


def frame_table(frame: pd.DataFrame, name: str) -> Table:
    """A table of scores: numbers as attributes, names as metas."""
    sheet = as_sheet(frame)
    variables = list(map(_variable, sheet, sheet.values()))
    bare = table_of(variables, list(map(_cells, sheet.values())), len(frame))
    table = Table.from_numpy(bare.domain, bare.X.copy(), metas=bare.metas.copy())
    table.name = name
    return table
