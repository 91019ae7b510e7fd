"""scikit-learn's models of models. Each is a few lines on top of its members' engines."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp

from ..core.model.decision import SIGN, Bands, Bounds, Highest
from ..core.model.engine import Engine
from ..core.util.arrays import Array
from .additive.linear import LinearEngine
from .calibration import calibrated, tempered
from .common.composed import side_by_side, through, weighted_mean, weighted_sum
from .common.decomposed_model import DecomposedModel, Reader, unchanged
from .common.recognition import is_exactly

#: Far less than any two sums of whole weights can differ by.
_DRAW = 1e-6


class Parts(NamedTuple):
    """Finds the scorers of a model's parts."""

    #: Of a member, which may get only the columns at some positions.
    member: Callable[..., DecomposedModel | None]
    #: Of a last estimator, which reads the members' answers and not the user's columns.
    last: Callable[[Any], DecomposedModel | None]
    #: Lets a scorer that is not a member's read the model's columns.
    plug: Callable[[DecomposedModel], DecomposedModel | None]


def _all(engines: Sequence[Engine | None]) -> list[Engine]:
    """None unless there is one for each."""
    return [engine for engine in engines if engine] if all(engines) else []


def _response(decomposed: DecomposedModel | None, method: str) -> Engine | None:
    if decomposed is None:
        return None
    if method == "decision_function":
        return decomposed.decision_function()
    if method == "predict_proba":
        return decomposed.probabilities()
    return decomposed.engine if decomposed.decision == Bands(()) else None


def _strongest_method(estimator: Any) -> str:
    return "decision_function" if hasattr(estimator, "decision_function") else "predict_proba"


def _knows_all_classes(model: Any, members: Sequence[Any]) -> bool:
    return all(len(getattr(each, "classes_", ())) == len(model.classes_) > 1 for each in members)


def _predicts_positions(model: Any, member: Any) -> bool:
    """Whether the member's classes are 0, 1, 2 and so on, in this order.

    An ensemble takes a member's label for a position among its own classes, whereas an engine
    gives a position among the member's. CatBoost does not always sort its classes.
    """
    return np.array_equal(getattr(member, "classes_", ()), np.arange(len(model.classes_)))


def _mean_probability(
    model: Any, members: Sequence[Engine | None], weights: Sequence[float] | None = None
) -> DecomposedModel | None:
    if not (engines := _all(members)):
        return None
    return DecomposedModel.of_probabilities(weighted_mean(engines, weights), len(model.classes_))


def _majority(
    model: Any, members: list[DecomposedModel | None], weights: Sequence[float]
) -> DecomposedModel | None:
    if not all(members) or not all(_predicts_positions(model, e) for e in model.estimators_):
        return None
    votes = [member.votes(len(model.classes_)) for member in members if member]
    is_whole = all(weight == round(weight) for weight in weights)
    return DecomposedModel(weighted_sum(votes, weights), Highest(handicap=_DRAW * is_whole))


def _calibration(model: Any, parts: Parts) -> DecomposedModel | None:
    def one(fold: Any) -> Engine | None:
        decomposed, method = parts.member(fold.estimator), _strongest_method(fold.estimator)
        if (scores := _response(decomposed, method)) is None or decomposed is None:
            return None
        if fold.method != "temperature":
            return calibrated(scores, fold.calibrators, decomposed.slack)
        return tempered(scores, float(fold.calibrators[0].beta_), method, decomposed.slack)

    folds = model.calibrated_classifiers_
    estimators = [fold.estimator for fold in folds]
    if not _knows_all_classes(model, estimators):
        return None
    # scikit-learn moves each calibrated score to its class's place in the sorted classes.
    if not all(np.array_equal(each.classes_, np.unique(model.classes_)) for each in estimators):
        return None
    return _mean_probability(model, [one(fold) for fold in folds])


def _voting(model: Any, parts: Parts) -> DecomposedModel | None:
    decomposed_members, weights = (
        list(map(parts.member, model.estimators_)),
        model._weights_not_none,
    )
    if not _knows_all_classes(model, model.estimators_):
        return None
    if model.voting == "soft":
        return _mean_probability(
            model, [_response(s, "predict_proba") for s in decomposed_members], weights
        )
    return _majority(model, decomposed_members, weights or [1] * len(decomposed_members))


def _voting_regressor(model: Any, parts: Parts) -> DecomposedModel | None:
    engines = _all([_response(parts.member(member), "predict") for member in model.estimators_])
    return DecomposedModel.of_number(
        weighted_mean(engines, model._weights_not_none) if engines else None
    )


def _bagged(model: Any, parts: Parts) -> list[DecomposedModel | None]:
    return list(map(parts.member, model.estimators_, map(list, model.estimators_features_)))


def _bagging(model: Any, parts: Parts) -> DecomposedModel | None:
    if not _knows_all_classes(model, model.estimators_):
        return None
    decomposed_members = _bagged(model, parts)
    if hasattr(model.estimators_[0], "predict_proba"):
        return _mean_probability(model, [_response(s, "predict_proba") for s in decomposed_members])
    return _majority(model, decomposed_members, [1] * len(decomposed_members))


def _bagging_regressor(model: Any, parts: Parts) -> DecomposedModel | None:
    engines = _all([_response(decomposed, "predict") for decomposed in _bagged(model, parts)])
    return DecomposedModel.of_number(weighted_mean(engines) if engines else None)


def _one_against_the_rest(model: Any, parts: Parts) -> DecomposedModel | None:
    members, method = model.estimators_, _strongest_method(model.estimators_[0])
    if model.multilabel_ or not (
        engines := _all([_response(parts.member(member), method) for member in members])
    ):
        return None
    engine = side_by_side(engines)
    if method == "decision_function":
        return DecomposedModel(engine, SIGN if len(members) == 1 else Highest(), margins=unchanged)
    return (
        DecomposedModel.of_probabilities(engine, 2)
        if len(members) == 1
        else DecomposedModel(engine, Highest())
    )


def stacked(
    answers: Sequence[Engine | None], last: DecomposedModel | None
) -> DecomposedModel | None:
    """`last` reads the members' scores as its columns."""
    if not (engines := _all(answers)) or last is None or not last.engine.bounds_boxes:
        return None
    return replace(last, engine=through(side_by_side(engines), partial(_read_by, last.engine)))


def _read_by(engine: Engine, answers: Bounds) -> Bounds:
    low, high = (np.ascontiguousarray(end.reshape(len(end), -1).T) for end in answers)
    unknown = ~(np.isfinite(low) & np.isfinite(high)).all(axis=1)
    low[unknown] = high[unknown] = 0
    if not len(low):  # it still has to say how many scores there are
        low = high = np.zeros((1, low.shape[1]))
    lower, upper = (
        end[:, : len(unknown)] for end in engine.box(low, high, np.arange(low.shape[1]))
    )
    lower[:, unknown], upper[:, unknown] = -np.inf, np.inf
    return Bounds(*(end.reshape(len(end), *answers.lower.shape[1:]) for end in (lower, upper)))


def _stacking(model: Any, parts: Parts) -> DecomposedModel | None:
    is_classifier = hasattr(model, "classes_")
    if is_classifier and not (
        _knows_all_classes(model, model.estimators_)
        and _predicts_positions(model, model.final_estimator_)
    ):
        return None
    pairs = zip(model.estimators_, model.stack_method_, strict=True)
    answers = [_response(parts.member(member), method) for member, method in pairs]
    if (last := parts.last(model.final_estimator_)) is None:
        return None
    if model.passthrough:
        reader = last.reader and Reader(partial(_passed_through, last.reader))
        columns = DecomposedModel(
            LinearEngine(np.eye(model.n_features_in_), 0), Bands(()), reader=reader
        )
        answers.append(_response(parts.plug(columns), "predict"))
    return stacked(answers, last)


def _passed_through(reader: Reader, data: Any) -> Array:
    """Read a stack's own columns as its last estimator does, whose reader may refuse them.

    A sparse matrix reaches that estimator still sparse, and a frame reaches it as an array.
    """
    return reader.read(data if sp.issparse(data) else np.asarray(data))


_BUILDERS: dict[tuple[str, str], Callable[[Any, Parts], DecomposedModel | None]] = {
    ("sklearn.calibration", "CalibratedClassifierCV"): _calibration,
    ("sklearn.ensemble", "VotingClassifier"): _voting,
    ("sklearn.ensemble", "VotingRegressor"): _voting_regressor,
    ("sklearn.ensemble", "BaggingClassifier"): _bagging,
    ("sklearn.ensemble", "BaggingRegressor"): _bagging_regressor,
    ("sklearn.ensemble", "StackingClassifier"): _stacking,
    ("sklearn.ensemble", "StackingRegressor"): _stacking,
    ("sklearn.multiclass", "OneVsRestClassifier"): _one_against_the_rest,
}


def decompose_ensemble(model: Any, parts: Parts) -> DecomposedModel | None:
    build = next((build for kind, build in _BUILDERS.items() if is_exactly(model, *kind)), None)
    return build(model, parts) if build else None
