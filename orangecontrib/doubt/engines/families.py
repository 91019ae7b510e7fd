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
from .common.decomposed_model import Scorer
from .common.recognition import is_patched
from .ensembles import Parts, ensemble_scorer
from .preprocessing.input_binder import Socket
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


def scorer_for(
    estimator: Any, cutoffs: Cutoffs, large: bool, socket: Socket | None = None
) -> Scorer | None:
    """For a fitted estimator of exactly a known class. Only a `large` job may compile.

    Without a socket, its engine reads the estimator's own input, and ensembles get none.
    """
    if not cutoffs:
        return _scorer(estimator, False, large, socket)
    if scorer := _scorer(estimator, True, large, socket):
        return replace(scorer, decision=Bands.at(cutoffs))
    if is_patched(estimator):
        return None
    return _plugged(from_sklearn.median_regressor(estimator, cutoffs, large), socket)


def _plugged(scorer: Scorer | None, socket: Socket | None) -> Scorer | None:
    return socket.plug(scorer) if socket else scorer


def _scorer(estimator: Any, numbers: bool, large: bool, socket: Socket | None) -> Scorer | None:
    """With `numbers`, for a regressor."""
    if is_patched(estimator):
        return None
    if (threshold := thresholds.second_class_threshold(estimator)) is not None:
        inner = _scorer(estimator.estimator_, numbers, large, socket)
        return inner and inner.with_threshold(threshold)
    readers = (
        [f.regressor for f in _FAMILIES] if numbers else [f.classifier for f in (*_FAMILIES, bayes)]
    )
    for read in readers:
        if scorer := read(estimator, large):
            return _plugged(scorer, socket)
    return ensemble_scorer(estimator, _parts(numbers, large, socket)) if socket else None


def _parts(numbers: bool, large: bool, socket: Socket) -> Parts:
    def member(estimator: Any, subset: Sequence[int] | None = None) -> Scorer | None:
        opened = socket.open(estimator, subset)
        return opened and _scorer(opened[0], numbers, large, opened[1])

    def last(estimator: Any) -> Scorer | None:
        scorer = _scorer(estimator, numbers, large, None)
        return None if scorer and scorer.reader and scorer.reader.recoded else scorer

    return Parts(member, last, replace(socket, is_shared=True).plug)


def found_engine(scorer: Scorer | None, labels: Array, socket: Socket) -> FoundEngine | None:
    """As a judge keeps it. `labels` are those of the decision's classes."""
    if scorer is None:
        return None
    wiring, link = socket.wiring, scorer.link
    attached = AttachedEngine(
        scorer.engine, scorer.decision, labels, {}, scorer.outputs(), link.exactly if link else None
    )
    return FoundEngine(attached, Lineage(wiring.columns), wiring.read, wiring.member_lineages)
