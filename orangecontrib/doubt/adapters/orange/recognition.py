"""Recognises Orange's models for the adapter: what they read, and which engine serves them.

An engine computes a model's scores from its parameters, far quicker than the model does. A
`DecomposedModel` is an engine with the rule that turns scores into a class, and an `InputBinder`
connects it to the user's columns. A subclass or patch that may predict otherwise gets no engine.
"""

from dataclasses import replace
from typing import Any

import numpy as np
from Orange.base import CatGBModel, Model, SklModel
from Orange.classification.calibration import CalibratedClassifier, ThresholdClassifier
from Orange.classification.naive_bayes import NaiveBayesModel
from Orange.classification.rules import CN2Classifier
from Orange.data import Variable
from Orange.ensembles.stack import StackedModel
from Orange.tree import TreeModel

from ...core.model.cutoffs import Cutoffs
from ...core.model.decision import Bands
from ...core.model.engine import Engine
from ...core.util.arrays import Array
from ...engines.additive.bayes import TableBayes
from ...engines.calibration import calibrated
from ...engines.common.composed import through
from ...engines.common.decomposed_model import DecomposedModel
from ...engines.common.links import for_each_class
from ...engines.common.recognition import is_patched, may_compile
from ...engines.ensembles import stacked
from ...engines.families import decompose
from ...engines.preprocessing.input_binder import InputBinder
from ...engines.trees import from_catboost, from_orange
from .targets import classes_of

#: The methods by which an Orange model converts its input and output, and those that predict.
_CALLING = ("__call__", "data_to_model_domain", "backmap_value", "get_backmappers")
_PREDICTING = ("predict", "predict_storage", "get_values")


def _acts_as(model: Model, base: type, methods: tuple[str, ...] = _CALLING + _PREDICTING) -> bool:
    """Tell whether the model is a `base` whose `methods` are neither overridden nor patched."""
    return (
        isinstance(model, base)
        and not is_patched(model, methods)
        and all(getattr(type(model), m, None) is getattr(base, m, None) for m in methods)
    )


def _innermost(model: Model) -> Model:
    """Return the model inside any thresholds and calibrations, which pass their input on to it."""
    while _acts_as(model, ThresholdClassifier) or _acts_as(model, CalibratedClassifier):
        model = model.base_model
    return model


def takes_converted(model: Model) -> bool:
    """Tell whether the model may be given preprocessed rows, in its own `domain`."""
    model = _innermost(model)
    return _acts_as(model, Model, _CALLING) or _acts_as(model, CatGBModel)


def variables_read(model: Model) -> list[Variable]:
    """Return the variables that the model reads. Those of a stack are its members'."""
    model = _innermost(model)
    if _acts_as(model, StackedModel):
        return [variable for member in model.models for variable in variables_read(member)]
    return list((model.domain if takes_converted(model) else model.original_domain).attributes)


def estimator_of(model: Model) -> Any | None:
    """Return the scikit-learn estimator whose labels are the model's, or else None."""
    return model.skl_model if _acts_as(model, SklModel) else None


def is_repeatable(model: Model) -> bool:
    """Tell whether the model's answer is known to depend on its preprocessed features alone."""
    model = _innermost(model)
    estimator_class = type(estimator_of(model))
    if estimator_class.__module__.split(".")[0] in ("sklearn", "xgboost"):
        return "Dummy" not in estimator_class.__name__  # A DummyClassifier may answer at random.
    return any(_acts_as(model, base) for base in (TreeModel, CatGBModel, NaiveBayesModel))


def is_oranges_own(model: Model) -> bool:
    """Tell whether the model, and each model inside it, is of an unpatched class from Orange."""
    inside = [*vars(model).values(), *getattr(model, "models", ())]
    return (
        type(model).__module__.startswith("Orange.")
        and not is_patched(model, _CALLING + _PREDICTING)
        and all(is_oranges_own(member) for member in inside if isinstance(member, Model))
    )


def threshold_of(model: Model) -> float | None:
    """Return a threshold model's probability for its second class; None for any other model."""
    return model.threshold if _acts_as(model, ThresholdClassifier) else None


def decompose_model(
    model: Model, cutoffs: Cutoffs, binder: InputBinder | None
) -> tuple[DecomposedModel, Array] | None:
    """Return the decomposed model, and for each of its classes the index among the target's.

    The answer is None if no engine serves the model. Without a `binder`, the engine reads the
    model's preprocessed columns as they are.
    """
    labels = np.arange(len(classes_of(model.domain, cutoffs)))
    decomposed: DecomposedModel | None = None
    if (threshold := threshold_of(model)) is not None:
        while threshold_of(model) is not None:  # Of nested thresholds, only the outermost decides.
            model = model.base_model
        inner = _for_all_classes(model, cutoffs, binder)
        decomposed = inner and inner.with_threshold(threshold)
    elif (estimator := estimator_of(model)) is not None:
        if (decomposed := decompose(estimator, cutoffs, binder)) and not cutoffs:
            labels = estimator.classes_.astype(int)
    elif len(labels) < 2:
        return None
    elif _acts_as(model, CalibratedClassifier):
        decomposed = _calibrated(model, _for_all_classes(model.base_model, (), binder))
    elif _acts_as(model, StackedModel):
        decomposed = _stacked(model, cutoffs, binder) if binder else None
    elif decomposed := _decompose_native(model, cutoffs):
        decomposed = binder.bind(decomposed) if binder else decomposed
    return (decomposed, labels) if decomposed else None


def _decompose_native(model: Model, cutoffs: Cutoffs) -> DecomposedModel | None:
    """Decompose a model that is no scikit-learn estimator, or return None if no engine can."""
    if _acts_as(model, NaiveBayesModel) and model.log_cont_prob is not None:
        return TableBayes(model.class_prob, model.log_cont_prob).decomposed()
    if _acts_as(model, TreeModel) and may_compile("trees"):
        return from_orange.decomposed(model, cutoffs)
    if _acts_as(model, CN2Classifier) and may_compile("trees"):
        return from_orange.decompose_rules(model)
    if _acts_as(model, CatGBModel) and cutoffs:  # Orange gives it every value as text.
        decomposed = from_catboost.regressor(model.cat_model, str)
        return decomposed and replace(decomposed, decision=Bands.at(cutoffs))
    if _acts_as(model, CatGBModel):
        # Training may have lacked a class, and class weights can leave the classes unsorted.
        in_order = np.arange(len(model.domain.class_var.values))
        if np.array_equal(np.asarray(model.cat_model.classes_, float), in_order):
            return from_catboost.classifier(model.cat_model, str)
    return None


def _for_all_classes(
    model: Model, cutoffs: Cutoffs, binder: InputBinder | None
) -> DecomposedModel | None:
    """Return the decomposed model; None if it has no engine, or its training lacked a class."""
    decomposed, labels = decompose_model(model, cutoffs, binder) or (None, ())
    return decomposed if len(labels) == len(classes_of(model.domain, cutoffs)) else None


def _calibrated(model: Model, base: DecomposedModel | None) -> DecomposedModel | None:
    """Decompose a calibrated classifier, given its decomposed base model, or return None."""
    engine = calibrated(base.probabilities(), model.calibrators, base.slack) if base else None
    return DecomposedModel.of_probabilities(engine, len(model.calibrators)) if engine else None


def _stacked(model: Model, cutoffs: Cutoffs, binder: InputBinder) -> DecomposedModel | None:
    """Decompose a stack into its members and their aggregator; None if any has no engine."""

    def member_engine(member: Model) -> Engine | None:
        """Return an engine for what a member passes on: its number, votes or probabilities."""
        opened = binder.open(member)
        if not (decomposed := opened and _for_all_classes(member, cutoffs, opened[1])):
            return None
        if cutoffs:  # A regressor's score must be its number, which AdaBoost's is not.
            return decomposed.engine if isinstance(decomposed.decision, Bands) else None
        estimator = estimator_of(member)
        if estimator is not None and not hasattr(estimator, "predict_proba"):
            return decomposed.votes(len(member.domain.class_var.values))
        probabilities = decomposed.probabilities()
        return probabilities and through(probabilities, for_each_class)

    # Orange writes the members' answers straight into a table of the aggregator's converted
    # domain, so that model's own preprocessing is never applied. One that expects categories
    # would get fractions for codes, which no engine reads as it does.
    aggregator = model.aggregate
    if not takes_converted(aggregator) or aggregator.domain.has_discrete_attributes():
        return None
    decomposed = _for_all_classes(aggregator, cutoffs, None)
    if decomposed is None or (decomposed.reader and decomposed.reader.recoded):
        return None
    return stacked(list(map(member_engine, model.models)), decomposed)
