"""Looks inside pipelines, parameter searches and ensembles, without importing their libraries.

`trace.py` and the adapter use it to find a model's preprocessing steps, its final estimator, and
the *members* to which an ensemble passes its input.
"""

import copy
from typing import Any

from ...engines.common.recognition import is_exactly, is_patched
from ...engines.thresholds import is_wrapper
from .roles import reader_for

_PIPELINES = ("sklearn.pipeline", "imblearn.pipeline")
#: The wrappers that answer exactly as an estimator inside them: module, classes and attribute.
_TRANSPARENT = (
    ("sklearn.model_selection", ("GridSearchCV", "RandomizedSearchCV"), "best_estimator_"),
    (
        "sklearn.model_selection._search_successive_halving",
        ("HalvingGridSearchCV", "HalvingRandomSearchCV"),
        "best_estimator_",
    ),
    ("sklearn.frozen", ("FrozenEstimator",), "estimator"),
    (f"{__package__}.estimator", ("DoubtClassifier",), "estimator_"),
)
#: The attributes in which wrappers keep what they have fitted. The first that exists counts.
_MEMBERS = (
    "calibrated_classifiers_", "estimators_", "estimator_", "regressor_", "base_estimator_",
    "estimator",
)  # fmt: skip
_LIBRARIES = ("sklearn", "imblearn", "xgboost", "lightgbm", "catboost")
_METHODS = ("predict", "predict_proba", "decision_function", "transform")


def is_from_library(step: Any) -> bool:
    """Return whether the step's class is of a known library, and no method was replaced on it."""
    module = type(step).__module__
    known = module.partition(".")[0] in _LIBRARIES or module == "orangecontrib.doubt"
    return known and not is_patched(step, _METHODS)


def is_pipeline(model: Any) -> bool:
    """Return whether the model is an unmodified Pipeline of scikit-learn or imbalanced-learn."""
    return is_from_library(model) and any(is_exactly(model, m, "Pipeline") for m in _PIPELINES)


def is_sampler(step: Any) -> bool:
    """Return whether the step resamples rows, which it does only during fitting."""
    return hasattr(step, "fit_resample")


def unwrapped(model: Any) -> Any:
    """Return the innermost estimator that gives the very same answers, such as a search's best."""
    # A DoubtClassifier with cutoffs answers with bands, and not as the regressor inside it.
    if is_from_library(model) and getattr(model, "cutoffs", None) is None:
        for module, names, attribute in _TRANSPARENT:
            if is_exactly(model, module, *names) and hasattr(model, attribute):
                return unwrapped(getattr(model, attribute))
    return model


def steps_of(pipeline: Any) -> list[Any]:
    """Return a pipeline's steps, without their names and without those that do nothing."""
    return [step for _, step in pipeline.steps if step not in (None, "passthrough")]


def split(model: Any) -> tuple[list[Any], Any]:
    """Return a model's preprocessing steps, samplers included, and its final estimator."""
    model = unwrapped(model)
    if is_pipeline(model) and (steps := steps_of(model)):
        inner_steps, final = split(steps[-1])
        return steps[:-1] + inner_steps, final
    if is_wrapper(model) and not is_patched(model):
        # A copy of a threshold wrapper is put around the final estimator alone.
        model = copy.copy(model)
        steps, model.estimator_ = split(model.estimator_)
        return steps, model
    return [], model


def first_step(model: Any) -> Any:
    """Return the innermost step or estimator that is handed the user's data."""
    steps, final = split(model)
    return first_step(steps[0]) if steps else final


def members_of(model: Any) -> list[tuple[Any, Any]]:
    """Return the estimators that a library's wrapper calls, each with its columns' positions.

    The positions are None if a member gets all columns. The list is empty if the model is taken to
    read the columns itself.
    """
    contents = next((vars(model)[name] for name in _MEMBERS if name in vars(model)), None)
    if contents is None:
        return []
    members = list(contents) if isinstance(contents, list | tuple) else [contents]
    if hasattr(members[0], "tree_"):  # A forest's many trees would tell nothing more.
        return []
    if "init_" in vars(model):  # Boosting has its trees, and the model that they start from.
        return [(contents, None), (model.init_, None)]
    subsets = getattr(model, "estimators_features_", [None] * len(members))
    if "support_" in vars(model):  # RFE gives its estimator only the selected columns.
        subsets = [model.get_support(indices=True)]
    return list(zip(members, subsets, strict=True))


def fitted_parts(model: Any) -> list[Any]:
    """Return the fitted steps and models in the attributes of an object of an unknown class."""
    parts = []
    for contents in getattr(model, "__dict__", {}).values():
        if isinstance(contents, dict):
            contents = list(contents.values())
        parts += contents if isinstance(contents, list) else [contents]
    return [part for part in parts if _is_fitted_and_known(part)]


def _is_fitted_and_known(part: Any) -> bool:
    """Return whether the object is a fitted step or model of a class that can be traced."""
    if not (is_from_library(part) or reader_for(part)):
        return False
    first = first_step(part)
    # optbinning does not count its inputs, but has a flag of its own.
    return bool(getattr(first, "n_features_in_", None) or getattr(first, "_is_fitted", 0) is True)
