"""Builds Orange Tables."""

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

from ..core.aliases import Array
from ..core.words import unique_names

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


def table_of(variables: Sequence[Variable], columns: Sequence[Array], count: int) -> Table:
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
    known = np.unique(values[np.isfinite(values)]).tolist()
    return "%.15g" if all(float(f"{value:.15g}") == value for value in known) else "%.17g"


def _as_variable(name: str, column: pd.Series) -> tuple[Variable, Array]:
    if isinstance(column.dtype, pd.CategoricalDtype):
        codes = column.cat.codes.to_numpy(float)
        codes[codes < 0] = np.nan
        return DiscreteVariable(name, list(column.cat.categories)), codes
    if pd.api.types.is_numeric_dtype(column):
        variable, values = ContinuousVariable(name), column.to_numpy(float)
        variable.format_str = "%.10g"
        if any(part in name for part in _EXACT):
            variable.format_str = _lossless_format(values)
            variable._max_round_diff = np.inf  # or it would stop at five decimals
        return variable, values
    return StringVariable(name), column.fillna("").to_numpy(object)


def with_metas(data: Table, frame: pd.DataFrame) -> Table:
    """`data`, unchanged, followed by the frame's columns under unique names."""
    names = unique_names(
        (v.name for v in (*data.domain.variables, *data.domain.metas)), frame.columns
    )
    added = [_as_variable(name, frame.iloc[:, index]) for index, name in enumerate(names)]
    old = data.domain
    metas = np.empty((len(data), len(old.metas) + len(added)), object)
    metas[:, : len(old.metas)] = data.metas.toarray() if sp.issparse(data.metas) else data.metas
    for index, (_, column) in enumerate(added, len(old.metas)):
        metas[:, index] = column
    table = data.copy()
    with table.unlocked_reference():
        table.domain = Domain(
            old.attributes, old.class_vars, old.metas + tuple(v for v, _ in added)
        )
        table.metas = metas
    return table


def frame_table(frame: pd.DataFrame, name: str) -> Table:
    """A table of scores: numbers as attributes, names as metas."""
    variables, columns = zip(*(_as_variable(str(n), c) for n, c in frame.items()), strict=True)
    bare = table_of(variables, columns, len(frame))
    table = Table.from_numpy(bare.domain, bare.X.copy(), metas=bare.metas.copy())
    table.name = name
    return table
