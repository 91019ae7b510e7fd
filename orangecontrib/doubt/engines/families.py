"""Finds the family that serves an estimator."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from ..core.model.adapter import FoundEngine
from ..core.model.cutoffs import Cutoffs
from ..core.model.decision import Bands
from ..core.model.engine import AttachedEngine
from ..core.model.lineage import Lineage
from ..core.util.arrays import Array
from . import neighbors, network, thresholds
from .additive import bayes, linear
from .common.decomposed_model import DecomposedModel
from .common.recognition import is_patched
from .ensembles import Parts, decompose_ensemble
from .preprocessing.input_binder import InputBinder
from .svm import from_libsvm
from .trees import from_catboost, from_lightgbm, from_sklearn, from_xgboost

_FAMILIES = (
    linear,
    from_libsvm,
    network,
    from_sklearn,
    from_xgboost,
    from_lightgbm,
    from_catboost,
    neighbors,
)


def decompose(
    estimator: Any, cutoffs: Cutoffs, binder: InputBinder | None = None
) -> DecomposedModel | None:
    """For a fitted estimator of exactly a known class.

    Without a socket, its engine reads the estimator's own input, and ensembles get none.
    """
    if not cutoffs:
        return _decomposed(estimator, False, binder)
    if decomposed := _decomposed(estimator, True, binder):
        return replace(decomposed, decision=Bands.at(cutoffs))
    if is_patched(estimator):
        return None
    return _plugged(from_sklearn.median_regressor(estimator, cutoffs), binder)


def _plugged(
    decomposed: DecomposedModel | None, binder: InputBinder | None
) -> DecomposedModel | None:
    return binder.plug(decomposed) if binder else decomposed


def _decomposed(
    estimator: Any, numbers: bool, binder: InputBinder | None
) -> DecomposedModel | None:
    """With `numbers`, for a regressor."""
    if is_patched(estimator):
        return None
    if (threshold := thresholds.second_class_threshold(estimator)) is not None:
        inner = _decomposed(estimator.estimator_, numbers, binder)
        return inner and inner.with_threshold(threshold)
    readers = (
        [f.regressor for f in _FAMILIES] if numbers else [f.classifier for f in (*_FAMILIES, bayes)]
    )
    for read in readers:
        if decomposed := read(estimator):
            return _plugged(decomposed, binder)
    return decompose_ensemble(estimator, _parts(numbers, binder)) if binder else None


def _parts(numbers: bool, binder: InputBinder) -> Parts:
    def member(estimator: Any, subset: Sequence[int] | None = None) -> DecomposedModel | None:
        opened = binder.open(estimator, subset)
        return opened and _decomposed(opened[0], numbers, opened[1])

    def last(estimator: Any) -> DecomposedModel | None:
        decomposed = _decomposed(estimator, numbers, None)
        return (
            None if decomposed and decomposed.reader and decomposed.reader.recoded else decomposed
        )

    return Parts(member, last, replace(binder, is_shared=True).plug)


def found_engine(
    decomposed: DecomposedModel | None, labels: Array, binder: InputBinder
) -> FoundEngine | None:
    """As a judge keeps it. `labels` are those of the decision's classes."""
    if decomposed is None:
        return None
    layout, link = binder.layout, decomposed.link
    attached = AttachedEngine(
        decomposed.engine,
        decomposed.decision,
        labels,
        {},
        decomposed.outputs(),
        link.exactly if link else None,
    )
    return FoundEngine(attached, Lineage(layout.columns), layout.read, layout.member_lineages)
