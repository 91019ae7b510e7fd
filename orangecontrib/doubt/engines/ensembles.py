"""Engines for scikit-learn's models of models: calibration, voting, bagging, stacking, one-vs-rest.

`families.py` calls `decompose_ensemble`. Each builder here repeats how the ensemble combines its
members, by interval arithmetic on their engines' bounds (`common/composed.py`), which also allows
for rounding. A builder returns None if any member has no engine.

An engine is a fast stand-in that bounds a model's scores. To *decompose* a model is to split it
into an engine and the decision that turns scores into a class. A regressor's decision is
`Bands(())`: bands of its prediction, with no cutoffs yet.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp

from ..core.model.decision import Bands, Bounds, Highest, sign_or_highest
from ..core.model.engine import Engine
from ..core.util.arrays import Array
from .additive.linear import LinearEngine
from .calibration import calibrated, tempered
from .common.composed import all_or_empty, side_by_side, through, weighted_sum
from .common.decomposed_model import DecomposedModel, Reader, unchanged
from .common.recognition import is_exactly

#: The handicap that gives a tied vote to the first class. Whole weights differ by far more.
_TIE_BREAK = 1e-6


class Decomposers(NamedTuple):
    """The functions that decompose the estimators in an ensemble. Each may return None."""

    #: Takes a member and, if it gets only some of the columns, their positions.
    member: Callable[..., DecomposedModel | None]
    #: Takes a stack's final estimator, which reads the members' answers.
    final: Callable[[Any], DecomposedModel | None]
    #: Connects an engine that belongs to no member to the ensemble's input.
    bind: Callable[[DecomposedModel], DecomposedModel | None]


def _response(decomposed: DecomposedModel | None, method: str) -> Engine | None:
    """Return an engine for the output of this scikit-learn method, or None if there is none.

    The method "predict" is served only for a regressor.
    """
    if decomposed is None:
        return None
    if method == "decision_function":
        return decomposed.decision_function()
    if method == "predict_proba":
        return decomposed.probabilities()
    return decomposed.engine if decomposed.decision == Bands(()) else None


def _preferred_method(estimator: Any) -> str:
    """Return the method whose scores calibration and one-vs-rest take from this estimator."""
    return "decision_function" if hasattr(estimator, "decision_function") else "predict_proba"


def _knows_all_classes(model: Any, members: Sequence[Any]) -> bool:
    """Return whether the model has several classes, and each member was trained on them all."""
    return all(len(getattr(m, "classes_", ())) == len(model.classes_) > 1 for m in members)


def _predicts_positions(model: Any, member: Any) -> bool:
    """Return whether the member's classes are 0, 1, 2 and so on, in this order.

    An ensemble takes a member's label for a position among its own classes, whereas an engine
    gives a position among the member's. CatBoost does not always sort its classes.
    """
    return np.array_equal(getattr(member, "classes_", ()), np.arange(len(model.classes_)))


def _mean(
    model: Any, members: Sequence[Engine | None], weights: Sequence[float] | None = None
) -> DecomposedModel | None:
    """Decompose a model that averages its members' probabilities or, as a regressor, numbers."""
    if not (engines := all_or_empty(members)):
        return None
    shares = np.array([1] * len(engines) if weights is None else weights, float)
    mean = weighted_sum(engines, list(shares / shares.sum()))
    if hasattr(model, "classes_"):
        return DecomposedModel.of_probabilities(mean, len(model.classes_))
    return DecomposedModel.of_number(mean)


def _pooled(
    model: Any, members: Iterable[DecomposedModel | None], is_soft: bool, weights: Any = None
) -> DecomposedModel | None:
    """Decompose a voting or bagging model. None for `weights` means equal ones.

    Regressors are averaged. Classifiers average their probabilities if `is_soft`, or else vote.
    """
    if not hasattr(model, "classes_"):
        return _mean(model, [_response(member, "predict") for member in members], weights)
    if not _knows_all_classes(model, model.estimators_):
        return None
    if is_soft:
        return _mean(model, [_response(member, "predict_proba") for member in members], weights)
    votes = all_or_empty([m.votes(len(model.classes_)) if m else None for m in members])
    if not votes or not all(_predicts_positions(model, e) for e in model.estimators_):
        return None
    weights = weights or [1] * len(votes)
    tie_break = _TIE_BREAK if all(weight == round(weight) for weight in weights) else 0
    return DecomposedModel(weighted_sum(votes, weights), Highest(tie_break))


def _voting(model: Any, decompose: Decomposers) -> DecomposedModel | None:
    """Decompose a VotingClassifier or a VotingRegressor."""
    members = map(decompose.member, model.estimators_)
    return _pooled(model, members, getattr(model, "voting", "") == "soft", model._weights_not_none)


def _bagging(model: Any, decompose: Decomposers) -> DecomposedModel | None:
    """Decompose a bagging model, each of whose members reads its own subset of the columns."""
    members = map(decompose.member, model.estimators_, map(list, model.estimators_features_))
    return _pooled(model, members, hasattr(model.estimators_[0], "predict_proba"))


def _calibration(model: Any, decompose: Decomposers) -> DecomposedModel | None:
    """Decompose a CalibratedClassifierCV, which averages its folds' calibrated probabilities."""

    def probabilities(fold: Any) -> Engine | None:
        """Return an engine for one fold's calibrated probabilities, or None."""
        member, method = decompose.member(fold.estimator), _preferred_method(fold.estimator)
        if member is None or (scores := _response(member, method)) is None:
            return None
        if fold.method != "temperature":
            return calibrated(scores, fold.calibrators, member.slack)
        return tempered(scores, float(fold.calibrators[0].beta_), method, member.slack)

    folds = model.calibrated_classifiers_
    estimators = [fold.estimator for fold in folds]
    if not _knows_all_classes(model, estimators):
        return None
    # scikit-learn moves each calibrated score to its class's place in the sorted classes.
    if not all(np.array_equal(e.classes_, np.unique(model.classes_)) for e in estimators):
        return None
    return _mean(model, [probabilities(fold) for fold in folds])


def _one_vs_rest(model: Any, decompose: Decomposers) -> DecomposedModel | None:
    """Decompose a OneVsRestClassifier, which has a member for each class, or one for two."""
    if model.multilabel_:
        return None
    members, method = model.estimators_, _preferred_method(model.estimators_[0])
    if not (engines := all_or_empty([_response(decompose.member(m), method) for m in members])):
        return None
    engine = side_by_side(engines)
    if method == "decision_function":
        return DecomposedModel(engine, sign_or_highest(len(members)), margins=unchanged)
    if len(members) == 1:
        return DecomposedModel.of_probabilities(engine, 2)
    return DecomposedModel(engine, Highest())


def stacked(
    members: Sequence[Engine | None], final: DecomposedModel | None
) -> DecomposedModel | None:
    """Decompose a stack, whose `final` estimator reads the members' scores as its columns.

    Bounds on those scores form a box, so the final engine must be able to bound boxes.
    """
    if not (engines := all_or_empty(members)) or final is None or not final.engine.bounds_boxes:
        return None
    engine = through(side_by_side(engines), partial(_final_scores, final.engine))
    return replace(final, engine=engine)


def _final_scores(engine: Engine, inputs: Bounds) -> Bounds:
    """Return (scores, ...) bounds of `engine`, given (columns, ...) bounds on its input.

    They are infinite wherever a bound on the input is not finite.
    """
    low, high = (np.ascontiguousarray(end.reshape(len(end), -1).T) for end in inputs)
    n_boxes, n_columns = low.shape
    unknown = ~(np.isfinite(low) & np.isfinite(high)).all(axis=1)
    low[unknown] = high[unknown] = 0
    if not n_boxes:  # A dummy box lets the engine say how many scores it has.
        low = high = np.zeros((1, n_columns))
    lower, upper = (end[:, :n_boxes] for end in engine.box(low, high, np.arange(n_columns)))
    lower[:, unknown], upper[:, unknown] = -np.inf, np.inf
    return Bounds(*(end.reshape(len(end), *inputs.lower.shape[1:]) for end in (lower, upper)))


def _stacking(model: Any, decompose: Decomposers) -> DecomposedModel | None:
    """Decompose a StackingClassifier or a StackingRegressor."""
    if hasattr(model, "classes_") and not (
        _knows_all_classes(model, model.estimators_)
        and _predicts_positions(model, model.final_estimator_)
    ):
        return None
    pairs = zip(model.estimators_, model.stack_method_, strict=True)
    members = [_response(decompose.member(member), method) for member, method in pairs]
    if (final := decompose.final(model.final_estimator_)) is None:
        return None
    if model.passthrough:  # The stack's own columns follow, as the scores of an identity engine.
        reader = final.reader and Reader(partial(_passed_through, final.reader))
        identity = LinearEngine(np.eye(model.n_features_in_), 0)
        columns = decompose.bind(DecomposedModel(identity, Bands(()), reader=reader))
        members.append(_response(columns, "predict"))
    return stacked(members, final)


def _passed_through(reader: Reader, data: Any) -> Array:
    """Read a stack's own columns as its final estimator does, whose reader may refuse them.

    A sparse matrix reaches that estimator still sparse, and a frame reaches it as an array.
    """
    return reader.read(data if sp.issparse(data) else np.asarray(data))


#: Each builder, with the module and the names of the classes that it serves.
_BUILDERS = {
    _calibration: ("sklearn.calibration", "CalibratedClassifierCV"),
    _voting: ("sklearn.ensemble", "VotingClassifier", "VotingRegressor"),
    _bagging: ("sklearn.ensemble", "BaggingClassifier", "BaggingRegressor"),
    _stacking: ("sklearn.ensemble", "StackingClassifier", "StackingRegressor"),
    _one_vs_rest: ("sklearn.multiclass", "OneVsRestClassifier"),
}


def decompose_ensemble(model: Any, decompose: Decomposers) -> DecomposedModel | None:
    """Return the engine and decision of a known ensemble, or None for any other model."""
    for build, classes in _BUILDERS.items():
        if is_exactly(model, *classes):
            return build(model, decompose)
    return None
