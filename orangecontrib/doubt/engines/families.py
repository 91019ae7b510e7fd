"""Finds the engine for a fitted scikit-learn-style estimator, by trying each model family.

The adapters call `decompose`, then `found_engine`. A family is a module whose `classifier` and
`regressor` return a `DecomposedModel`, or None for an estimator that is not theirs. An
`InputBinder` connects the engine to the model's preprocessing.

An *engine* is a fast stand-in that bounds a model's scores, and a *decision* turns scores into a
class. To *decompose* a model is to split it into those two.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from ..core.model.adapter import FoundEngine
from ..core.model.cutoffs import Cutoffs
from ..core.model.decision import Bands
from ..core.model.engine import AttachedEngine
from ..core.model.lineage import Lineage
from ..core.util.arrays import Array
from . import neighbors, thresholds
from .additive import bayes, linear
from .common.decomposed_model import DecomposedModel
from .common.recognition import is_patched
from .ensembles import Decomposers, decompose_ensemble
from .network import engine as network
from .preprocessing.input_binder import InputBinder
from .svm import from_libsvm
from .trees import from_catboost, from_lightgbm, from_sklearn, from_xgboost

_TREE_FAMILIES = (from_sklearn, from_xgboost, from_lightgbm, from_catboost)
_REGRESSOR_FAMILIES = (linear, from_libsvm, network, *_TREE_FAMILIES, neighbors)
_CLASSIFIER_FAMILIES = (*_REGRESSOR_FAMILIES, bayes)


def decompose(
    estimator: Any, cutoffs: Cutoffs, binder: InputBinder | None = None
) -> DecomposedModel | None:
    """Return the estimator's engine and decision, or None unless it is of exactly a known class.

    With `cutoffs` it is a regressor, whose classes are the bands between them. Without a `binder`,
    the engine reads the estimator's own input, and ensembles of other models get none.
    """
    if not cutoffs:
        return _decompose(estimator, binder, is_regressor=False)
    if decomposed := _decompose(estimator, binder, is_regressor=True):
        return replace(decomposed, decision=Bands.at(cutoffs))
    if is_patched(estimator):
        return None
    # AdaBoost predicts a weighted median, so its engine depends on the cutoffs.
    decomposed = from_sklearn.median_regressor(estimator, cutoffs)
    return binder.bind(decomposed) if binder else decomposed


def _decompose(
    estimator: Any, binder: InputBinder | None, is_regressor: bool
) -> DecomposedModel | None:
    """Try the estimator as a threshold wrapper, as each family, and as an ensemble."""
    if is_patched(estimator):
        return None
    if (threshold := thresholds.second_class_threshold(estimator)) is not None:
        inner = _decompose(estimator.estimator_, binder, is_regressor)
        return inner and inner.with_threshold(threshold)
    for family in _REGRESSOR_FAMILIES if is_regressor else _CLASSIFIER_FAMILIES:
        if decomposed := (family.regressor if is_regressor else family.classifier)(estimator):
            return binder.bind(decomposed) if binder else decomposed
    return decompose_ensemble(estimator, _decomposers(binder, is_regressor)) if binder else None


def _decomposers(binder: InputBinder, is_regressor: bool) -> Decomposers:
    """Return the functions by which an ensemble decomposes the estimators in it."""

    def member(estimator: Any, subset: Sequence[int] | None = None) -> DecomposedModel | None:
        """Decompose a member, which may be a pipeline, and may get only a subset of the columns."""
        opened = binder.open(estimator, subset)
        return opened and _decompose(*opened, is_regressor)

    def final(estimator: Any) -> DecomposedModel | None:
        """Decompose a stack's final estimator, unless it takes some of its input for categories."""
        decomposed = _decompose(estimator, None, is_regressor)
        if decomposed and decomposed.reader and decomposed.reader.recoded:
            return None
        return decomposed

    return Decomposers(member, final, replace(binder, is_shared=True).bind)


def found_engine(
    decomposed: DecomposedModel | None, labels: Array, binder: InputBinder
) -> FoundEngine | None:
    """Pack the engine, and the way to make its matrix, in the form that a model adapter keeps.

    `labels` has the model's label for each of the decision's classes. The adapter later adds the
    routes: for each feature, the monotone preprocessing steps that turn it into its column.
    """
    if decomposed is None:
        return None
    layout, outputs = binder.layout, decomposed.outputs()
    exactly = decomposed.link.exactly if decomposed.link else None
    # The empty mapping is for those routes, and `exactly` turns scores into probabilities.
    attached = AttachedEngine(decomposed.engine, decomposed.decision, labels, {}, outputs, exactly)
    # With the engine go how its columns are made, their reader, and the members' preprocessing.
    return FoundEngine(attached, Lineage(layout.columns), layout.read, layout.member_lineages)
