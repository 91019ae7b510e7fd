"""Finds the copies of a row in one Table, or in two."""

from typing import Any

import numpy as np
import scipy.sparse as sp
from Orange.data import Domain, Table, Variable

from ...core.evaluate.copies import same_rows
from ...core.util.arrays import Array
from .targets import labelled


def same_rows_of(training: Table, test: Table | None = None) -> Array:
    """`same_rows` for the training rows and then the test rows, by the features they share."""
    tables = [training] if test is None else [training, test]
    features = [
        variable
        for variable in training.domain.attributes
        if variable.compute_value is not None or all(variable in t.domain for t in tables)
    ]
    return same_rows(
        [_columns(table, features) for table in tables],
        np.concatenate([_target(table, training.domain.class_var) for table in tables]),
        np.concatenate([table.ids for table in tables]),
    )


def count_seen(training: Table, judged: Table) -> int:
    """How many of the judged rows were training rows."""
    trained, own = np.split(same_rows_of(training, judged), [len(training)])
    return int(np.isin(own, trained[labelled(training)]).sum())


def _columns(table: Table, features: list[Variable]) -> Any:
    """In the order of `features` and of their values."""
    if sp.issparse(table.X) and set(features) <= set(table.domain.attributes):
        # Orange's conversion might make it dense.
        return table.X.tocsr()[:, [table.domain.index(feature) for feature in features]]
    return table.transform(Domain(features)).X


def _target(table: Table, target: Variable) -> Array:
    if target not in table.domain:
        return np.full(len(table), np.nan)
    return table.get_column(target).astype(float)
