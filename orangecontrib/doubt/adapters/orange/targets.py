"""Reads the target of Orange's Tables and Models as classes.

The classes of a numeric target are its bands: the intervals between the user's cut-offs.
"""

from collections.abc import Iterable

import numpy as np
from Orange.base import Model
from Orange.data import Domain, Table, Variable

from ...core.model.cutoffs import Cutoffs, band_names
from ...core.util.arrays import Array


def classes_of(domain: Domain, cutoffs: Cutoffs) -> tuple[str, ...]:
    """Return the names of the bands if there are cut-offs, else the target's values, if any."""
    if cutoffs:
        return tuple(band_names(cutoffs))
    return domain.class_var.values if domain.has_discrete_class else ()


def labelled(data: Table) -> Array:
    """Return a mask of the rows whose target is known."""
    if data.domain.class_var is None:
        return np.zeros(len(data), bool)
    return ~np.isnan(data.get_column(data.domain.class_var))


def actual_classes(data: Table, cutoffs: Cutoffs) -> Array:
    """Return each row's true class as an index into `classes_of`, or -1 if it is unlabelled."""
    actual, known = np.full(len(data), -1), labelled(data)
    if known.any():
        targets = data.get_column(data.domain.class_var)[known]
        actual[known] = np.digitize(targets, cutoffs) if cutoffs else targets
    return actual


def target_of(inputs: Iterable[Table | Model | None]) -> Variable | None:
    """Return the target of the first table or model that has one, or else None."""
    targets = (v for given in inputs if given is not None for v in given.domain.class_vars)
    return next(targets, None)
