"""Reads how Orange derives one column from others, and undoes changes of units.

A derived `Variable` has a `compute_value`, which Orange calls with a table to get the column.
trace.py and nodes.py use these functions to look inside the kinds of it that are known.

A *route* is a series of simple steps, such as `Affine` or `Fill`, that turns one column into
another. Routes make up the *lineage*, which is our copy of the model's preprocessing.
"""

import sys
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from Orange.data import Variable
from Orange.preprocess.discretize import Discretizer
from Orange.preprocess.impute import ReplaceUnknowns, ReplaceUnknownsModel, ReplaceUnknownsRandom
from Orange.preprocess.transformation import Identity, Normalizer, Transformation
from Orange.projection.base import ComputeValueProjector, TransformDomain

from ...core.model.lineage import Affine, Bins, Fill, Lookup, Route
from ...core.util.arrays import Array

#: The steps that `unwrap` looks through: rescaling, filling with a constant, and renaming.
_REVERSIBLE = (Normalizer, ReplaceUnknowns, Identity)
#: After these steps, a column still measures what its source did.
SAME_QUANTITY = (*_REVERSIBLE, ReplaceUnknownsModel, ReplaceUnknownsRandom)


def is_elementwise(compute: object) -> bool:
    """Tell whether a `compute_value` only applies its `transform` to one other column."""
    return isinstance(compute, Transformation) and type(compute).__call__ is Transformation.__call__


def projection_of(variable: Variable) -> Any | None:
    """Return the projection, such as PCA, of which the variable is a component, or else None."""
    compute = variable.compute_value
    if type(compute) is ComputeValueProjector and type(compute.compute_shared) is TransformDomain:
        return compute.compute_shared.projection
    return None


def inputs_of(variable: Variable) -> Sequence[Variable] | None:
    """Return the columns that a variable is computed from; None if there are none that we know."""
    compute = variable.compute_value
    if is_elementwise(compute):
        return [compute.variable]
    if type(compute) is ReplaceUnknownsModel:
        # Its model converts whatever it is given to its original domain first.
        return [compute.variable, *compute.model.original_domain.attributes]
    if projection := projection_of(variable):
        return projection.pre_domain.attributes
    # A Formula column can exist only if its widget's module, which needs Qt, is loaded.
    formulas = sys.modules.get("Orange.widgets.data.owfeatureconstructor")
    if formulas and type(compute) is formulas.FeatureFunc:
        return [source for _, source in compute.args]
    return None


def steps_of(
    variable: Variable, source: Variable, transform: Callable[[Array], Array]
) -> Route | None:
    """Return as lineage steps the `transform` that makes `variable` from `source`.

    Any fixed function of a category becomes a lookup table. None means that no steps express it.
    """
    compute = variable.compute_value
    kind = type(compute)
    if source.is_discrete:
        if kind is ReplaceUnknownsRandom:
            return None
        codes = np.append(np.arange(len(source.values)), np.nan)
        return (Lookup(np.asarray(transform(codes), float)),)
    if kind is Normalizer:
        return (Affine(subtract=compute.offset, multiply=compute.factor),)
    if kind is ReplaceUnknowns:
        return (Fill(compute.value),)
    if kind is Discretizer:
        return (Bins(compute.points),)
    return () if kind is Identity else None


def unwrap(variable: Variable) -> list[Variable]:
    """Return the variable's chain: itself, the variable that it rescales, fills or renames, etc.

    The last variable of the chain is the column in its original units.
    """
    compute = variable.compute_value
    if (
        type(compute) in _REVERSIBLE
        and variable.is_continuous
        and compute.variable.is_continuous
        and 0 < abs(getattr(compute, "factor", 1)) < np.inf
    ):
        return [variable, *unwrap(compute.variable)]
    return [variable]


def scalers_of(chain: Sequence[Variable]) -> list[Normalizer]:
    """Return the scalers in a chain from `unwrap`, starting with the one that was applied last."""
    return [v.compute_value for v in chain[:-1] if type(v.compute_value) is Normalizer]


def original_units(chain: Sequence[Variable], values: Array) -> Array:
    """Return the values of the last variable of a chain from `unwrap`, given those of the first."""
    scalers = scalers_of(chain)
    if not scalers:
        return values
    raw = values
    for scaler in scalers:
        raw = raw / scaler.factor + scaler.offset
    # Inverting a scaler can turn 0 into 1e-17, which would then be nudged. So snap each value to
    # the shortest decimal that scales to exactly the stored value.
    pending = np.flatnonzero(np.isfinite(raw))
    for decimals in range(16):
        rescaled = rounded = np.round(raw[pending], decimals) + 0.0
        for scaler in reversed(scalers):
            rescaled = scaler.transform(rescaled)
        fits = rescaled == values[pending]
        raw[pending[fits]] = rounded[fits]
        pending = pending[~fits]
        if not len(pending):
            break
    return raw
