"""A target's classes, whether they are its own values or the bands between cut-offs."""

from collections.abc import Iterable

import numpy as np
from Orange.base import Model
from Orange.data import Domain, Table, Variable

from ...core.model.cutoffs import Cutoffs, band_names
from ...core.util.arrays import Array


def classes_of(domain: Domain, cutoffs: Cutoffs) -> tuple[str, ...]:
    if cutoffs:
        return tuple(band_names(cutoffs))
    return domain.class_var.values if domain.has_discrete_class else ()


def labelled(data: Table) -> Array:
    if data.domain.class_var is None:
        return np.zeros(len(data), bool)
    return ~np.isnan(data.get_column(data.domain.class_var))


def actual_classes(data: Table, cutoffs: Cutoffs) -> Array:
    """Each row's index in `classes_of`; -1 if it is unlabelled."""
    actual, known = np.full(len(data), -1), labelled(data)
    if known.any():
        targets = data.get_column(data.domain.class_var)[known]
        actual[known] = np.digitize(targets, cutoffs) if cutoffs else targets
    return actual


def target_of(inputs: Iterable[Table | Model | None]) -> Variable | None:
    """That of the first input that has one."""
    targets = (v for each in inputs if each is not None for v in each.domain.class_vars)
    return next(targets, None)
