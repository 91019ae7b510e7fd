"""Looks inside pipelines, searches and ensembles, without importing their libraries."""

import copy
from typing import Any

from ...engines.common.recognition import is_exactly, is_patched
from ...engines.thresholds import is_wrapper
from .roles import has_reader

_PIPELINES = ("sklearn.pipeline", "imblearn.pipeline")
#: Those that answer exactly as the estimator in this attribute.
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
#: Where the libraries' wrappers keep what they have fitted. The first that exists counts.
_MEMBERS = (
    "calibrated_classifiers_", "estimators_", "estimator_", "regressor_", "base_estimator_",
    "estimator",
)  # fmt: skip
_LIBRARIES = ("sklearn", "imblearn", "xgboost", "lightgbm", "catboost")
_METHODS = ("predict", "predict_proba", "decision_function", "transform")


def is_from_library(step: Any) -> bool:
    """Whether all of its code is that of a library whose habits are known."""
    module = type(step).__module__
    known = module.partition(".")[0] in _LIBRARIES or module == "orangecontrib.doubt"
    return known and not is_patched(step, _METHODS)


def is_pipeline(model: Any) -> bool:
    return is_from_library(model) and any(is_exactly(model, m, "Pipeline") for m in _PIPELINES)


def is_sampler(step: Any) -> bool:
    """It acts during fitting alone."""
    return hasattr(step, "fit_resample")


def unwrapped(model: Any) -> Any:
    """The innermost estimator that gives the very same answers."""
    if is_from_library(model) and getattr(model, "cutoffs", None) is None:
        for module, names, attribute in _TRANSPARENT:
            if is_exactly(model, module, *names) and hasattr(model, attribute):
                return unwrapped(getattr(model, attribute))
    return model


def steps_of(pipeline: Any) -> list[Any]:
    return [step for _, step in pipeline.steps if step not in (None, "passthrough")]


def split(model: Any) -> tuple[list[Any], Any]:
    """The steps in front, samplers included, and the estimator that takes their output."""
    model = unwrapped(model)
    if is_pipeline(model) and (own := steps_of(model)):
        steps, final = split(own[-1])
        return own[:-1] + steps, final
    if is_wrapper(model) and not is_patched(model):  # a copy goes around the last step alone
        model = copy.copy(model)
        steps, model.estimator_ = split(model.estimator_)
        return steps, model
    return [], model


def first_reader(model: Any) -> Any:
    """The step that is handed the user's data."""
    steps, final = split(model)
    return first_reader(steps[0]) if steps else final


def members_of(model: Any) -> list[tuple[Any, Any]]:
    """The estimators that a library's wrapper asks, each with the positions of its columns.

    None stands for all columns. There are no members if it reads the columns itself.
    """
    held = next((vars(model)[name] for name in _MEMBERS if name in vars(model)), None)
    if held is None:
        return []
    members = list(held) if isinstance(held, list | tuple) else [held]
    if hasattr(members[0], "tree_"):  # a forest has nothing to tell, and many trees
        return []
    if "init_" in vars(model):  # boosting: its trees, and the model that they start from
        return [(held, None), (model.init_, None)]
    subsets = getattr(model, "estimators_features_", [None] * len(members))
    if "support_" in vars(model):
        subsets = [model.get_support(indices=True)]
    return list(zip(members, subsets, strict=True))


def fitted_parts(thing: Any) -> list[Any]:
    """The fitted models that an object of an unknown class holds, and may well ask."""
    parts = []
    for held in getattr(thing, "__dict__", {}).values():
        if isinstance(held, dict):
            held = list(held.values())
        parts += held if isinstance(held, list) else [held]
    return [part for part in parts if _is_fitted_and_known(part)]


def _is_fitted_and_known(part: Any) -> bool:
    if not (is_from_library(part) or has_reader(part)):
        return False
    reader = first_reader(part)
    # optbinning does not count its inputs, but has a flag of its own.
    return bool(getattr(reader, "n_features_in_", None) or getattr(reader, "_is_fitted", 0) is True)
