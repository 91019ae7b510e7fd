"""What Orange's derived columns are made of, and how to undo a change of units."""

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

_REVERSIBLE = (Normalizer, ReplaceUnknowns, Identity)
#: After these, a column still measures what its source did.
SAME_QUANTITY = (*_REVERSIBLE, ReplaceUnknownsModel, ReplaceUnknownsRandom)


def is_elementwise(compute: object) -> bool:
    """Whether its `transform` alone makes the column from one other."""
    return isinstance(compute, Transformation) and type(compute).__call__ is Transformation.__call__


def projection_of(variable: Variable) -> Any | None:
    """The projection, such as PCA, of which it is a component."""
    compute = variable.compute_value
    if type(compute) is ComputeValueProjector and type(compute.compute_shared) is TransformDomain:
        return compute.compute_shared.projection
    return None


def inputs_of(variable: Variable) -> Sequence[Variable] | None:
    """The columns that a derived one is computed from; None if only its code knows."""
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
    """As lineage, the `transform` that makes the variable from its source."""
    compute = variable.compute_value
    kind = type(compute)
    if source.is_discrete:
        if kind is ReplaceUnknownsRandom:
            return None
        answers = np.asarray(transform(np.append(np.arange(len(source.values)), np.nan)), float)
        return (Lookup(answers),)
    if kind is Normalizer:
        return (Affine(subtract=compute.offset, multiply=compute.factor),)
    if kind is ReplaceUnknowns:
        return (Fill(compute.value),)
    if kind is Discretizer:
        return (Bins(compute.points),)
    return () if kind is Identity else None


def unwrap(variable: Variable) -> list[Variable]:
    """The variable, then each one that it only rescales, fills in or renames."""
    chain = [variable]
    while (
        type(compute := chain[-1].compute_value) in _REVERSIBLE
        and chain[-1].is_continuous
        and compute.variable.is_continuous
        and 0 < abs(getattr(compute, "factor", 1)) < np.inf
    ):
        chain.append(compute.variable)
    return chain


def scalers_of(chain: Sequence[Variable]) -> list[Normalizer]:
    """Return the scalers in a chain from `unwrap`, starting with the one that was applied last."""
    return [v.compute_value for v in chain[:-1] if type(v.compute_value) is Normalizer]


def original_units(chain: Sequence[Variable], values: Array) -> Array:
    """The values of the last variable of the chain, given those of the first."""
    scalers = scalers_of(chain)
    if not scalers:
        return values
    raw = values
    for scaler in scalers:
        raw = raw / scaler.factor + scaler.offset
    # Undoing leaves dust, which would let a zero move. Take the shortest decimal that fits.
    dusty = np.flatnonzero(np.isfinite(raw))
    for decimals in range(16):
        rescaled = rounded = np.round(raw[dusty], decimals) + 0.0
        for scaler in reversed(scalers):
            rescaled = scaler.transform(rescaled)
        fits = rescaled == values[dusty]
        raw[dusty[fits]] = rounded[fits]
        if not len(dusty := dusty[~fits]):
            break
    return raw
