"""Finds the copies of a row in one Table or in two, so that no model judges a row that it saw.

This file only reads the Tables. core/evaluate/copies.py decides which equal rows are copies.
"""

from typing import Any

import numpy as np
import scipy.sparse as sp
from Orange.data import Domain, Table, Variable

from ...core.evaluate.copies import same_rows
from ...core.util.arrays import Array
from .targets import labelled


def same_rows_of(training: Table, test: Table | None = None) -> Array:
    """Return a number for each training row and then each test row, which its copies share.

    Rows are compared by their ids, and by the features that both tables have or can compute.
    """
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
    """Return how many of the judged rows are labelled training rows, or copies of them."""
    training_ids, judged_ids = np.split(same_rows_of(training, judged), [len(training)])
    return int(np.isin(judged_ids, training_ids[labelled(training)]).sum())


def _columns(table: Table, features: list[Variable]) -> Any:
    """Return a (rows, features) matrix, with categories coded as in `features`."""
    if sp.issparse(table.X) and set(features) <= set(table.domain.attributes):
        # Orange's conversion might make it dense.
        return table.X.tocsr()[:, [table.domain.index(feature) for feature in features]]
    return table.transform(Domain(features)).X


def _target(table: Table, target: Variable) -> Array:
    """Return the target's column, or all NaN if the table lacks it."""
    if target not in table.domain:
        return np.full(len(table), np.nan)
    return table.get_column(target).astype(float)
