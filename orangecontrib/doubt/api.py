"""The public functions `analyze`, `recourse` and `validate`.

Each checks its arguments, has the adapter for Orange or for scikit-learn wrap the model, and hands
over to the core. An adapter is imported only when it is needed, so that a user of scikit-learn
never waits for Orange to load.
"""

import sys
import warnings
from collections.abc import Hashable
from typing import Any

from .core.evaluate.validation import Validation
from .core.explain.explained_result import ExplainedResult
from .core.features.planner import Features, Settings
from .core.features.reference import Reference
from .core.model.columns import as_names
from .core.model.cutoffs import Cutoffs, as_cutoffs
from .core.model.folds import FoldModels
from .core.recourse.request import Request
from .core.recourse.ways import Ways
from .core.run import plan_or_warn, run_plan
from .core.util.errors import DoubtError
from .core.util.progress import Progress, portion


def is_orange(thing: Any, module: str, name: str) -> bool:
    """Return whether `thing` is an instance of the class `name` in one of Orange's modules.

    This never imports Orange. If the module is not loaded, no such instance can exist.
    """
    return isinstance(thing, getattr(sys.modules.get(module), name, ()))


def analyze(
    model: Any,
    data: Any,
    features: Features = None,
    limit: float = 5,
    step: float = 1,
    joint: bool = False,
    reference: Any = None,
    method: str = "auto",
    progress: Progress | None = None,
    *,
    missing: bool | None = None,
    cutoffs: Any = None,
) -> ExplainedResult:
    """Nudge each feature of each row, and find where the model's class changes.

    model, data: an Orange Model with a Table; or a fitted scikit-learn estimator
        or a function that predicts, with a DataFrame or an array.
    features: None for the default rule; names (indices for an array) to nudge by
        percent of their value; or a mapping of names to `Nudge`.
    limit, step: in percent. The limit itself is always a step.
    joint: let all features move at once, too.
    reference: the data that scales are read from. By default the model's training
        data, if it has any, else `data`.
    method: "auto", or "general" to use no model-specific engine.
    progress: called with the fraction done, from any thread; raise in it to cancel.
    missing: try typical values where one is missing. None is on for the default features.
    cutoffs: for a model that predicts numbers. Its class is the band that they fall in.
    """
    settings = Settings(features, limit, step, joint, missing, as_cutoffs(cutoffs))
    settings.check()
    models, scales = _models_of_fitted(model, data, reference, settings.cutoffs)
    return run_plan(models, plan_or_warn(models, scales, settings), method, progress)


def _models_of_fitted(
    model: Any, data: Any, reference: Any, cutoffs: Cutoffs
) -> tuple[FoldModels, Reference]:
    """Wrap a fitted model of either library, and return it with the source of feature scales."""
    if is_orange(model, "Orange.base", "Learner"):
        raise DoubtError("This is a learner. Fit it first, or give it to validate.")
    if is_orange(model, "Orange.base", "Model"):
        from .adapters.orange import entry as orange

        return orange.models_of_fitted(model, data, reference, cutoffs)
    if is_orange(data, "Orange.data", "Table"):
        raise DoubtError(
            "An Orange Table needs an Orange model. Give this one an array or a frame."
        )
    from .adapters.sklearn import entry as scikit

    return scikit.models_of_fitted(model, data, reference, cutoffs)


def recourse(
    model: Any,
    data: Any,
    to: Any,
    *,
    fixed: Any = (),
    up: Any = (),
    down: Any = (),
    probability: float | None = None,
    count: int = 3,
    reference: Any = None,
    progress: Progress | None = None,
    cutoffs: Any = None,
    rounded: bool = False,
) -> Ways:
    """Find, for each row, the cheapest changes after which the model gives the class `to`.

    A way costs the sum of its changes. A number's is counted in the reference's standard
    deviation, after clipping to the 1st and 99th percentiles; another category costs 1.
    `model`, `data`, `progress` and `cutoffs` are as in `analyze`.

    to: a class as the model gives it, or its name. With cutoffs, a band's index or name.
    fixed, up, down: the features that may not change, may only rise, and may only fall.
    probability: the least that the class must have, besides being the model's answer.
    count: the most ways for a row, each with another set of features.
    reference: the data that ranges and deviations are read from. By default the model's
        training data, if it has any, else `data`. Then it is never proven that there is no way.
    rounded: keep numbers to the decimals that the reference has. Whole ones always stay whole.
    """
    from .core.recourse.search import WaySearch
    from .core.recourse.vetting import vet_advice
    from .engines.recourse.solvers import solver_for

    _check_progress(progress)
    request = Request(
        to, as_names(fixed), as_names(up), as_names(down), probability, count, bool(rounded)
    )
    models, scales = _models_of_fitted(model, data, reference, as_cutoffs(cutoffs))
    for caution in models.first.cautions():
        warnings.warn(caution, stacklevel=2)
    # The features whose range is known only from `data`, and so cannot support a proof.
    from_judged_rows = {c.name for c in models.first.columns} if reference is None else set()
    if is_orange(model, "Orange.base", "Model"):
        from .adapters.orange.reference import features_lacking

        training = getattr(model, "original_data", None) if reference is None else reference
        from_judged_rows = features_lacking(training, models.first)
    search = WaySearch(models.first, scales, request, solver_for, from_judged_rows)
    return Ways(models.first, vet_advice(search, scales, search.advice(models.rows, progress)))


def validate(
    learner: Any,
    data: Any,
    target: Any = None,
    validation: Validation | None = None,
    features: Features = None,
    limit: float = 5,
    step: float = 1,
    joint: bool = False,
    progress: Progress | None = None,
    *,
    missing: bool | None = None,
    cutoffs: Any = None,
) -> ExplainedResult:
    """Like `analyze`, with each row judged by a model that was fitted without it.

    learner, data, target: an Orange Learner with a Table; or a scikit-learn
        estimator with its inputs and targets. Rows with a missing label are judged too.
    validation: by default, five-fold cross-validation, stratified if there are classes.
    """
    cutoffs = as_cutoffs(cutoffs)
    settings = Settings(features, limit, step, joint, missing, cutoffs)
    settings.check()
    # Refuse arguments that slipped into another's place, before any model is fitted.
    if isinstance(target, Validation) or isinstance(features, Validation):
        raise DoubtError("The Validation is in the wrong place. Write validation=Validation(...).")
    if not isinstance(joint, Hashable) or joint not in (True, False):
        raise DoubtError(f"Give joint as True or False, not as {joint!r}.")
    _check_progress(progress)
    validation, fitting = _as_validation(validation), portion(progress, 0, 2)
    if is_orange(learner, "Orange.base", "Learner"):
        from .adapters.orange import entry as orange

        if target is not None:
            raise DoubtError(
                "An Orange learner takes its target from the Table. Leave the target out, "
                "and name the other arguments, as in features=[...]."
            )
        models, scales = orange.models_of_learner(learner, data, validation, cutoffs, fitting)
    elif is_orange(learner, "Orange.base", "Model"):
        raise DoubtError("This model is fitted already. Give its learner, or give it to analyze.")
    elif is_orange(data, "Orange.data", "Table"):
        raise DoubtError(
            "An Orange Table needs an Orange learner. Give this one an array or a frame."
        )
    else:
        from .adapters.sklearn import entry as scikit

        models, scales = scikit.models_of_learner(
            learner, data, target, validation, cutoffs, fitting
        )
    plan = plan_or_warn(models, scales, settings)
    return run_plan(models, plan, progress=portion(progress, 1, 2))


def _check_progress(progress: Any) -> None:
    if progress is not None and not callable(progress):
        raise DoubtError(f"Give progress as a function, not as {progress!r}, or leave it out.")


def _as_validation(given: Any) -> Validation:
    """Return the user's `Validation`, or the default for None. Refuse settings that conflict."""
    default = Validation()
    if given is None:
        return default
    if not isinstance(given, Validation):
        raise DoubtError(
            f"The validation cannot be {given!r}. Write, say, validation=Validation('split') "
            "or validation=Validation(folds=10), and name the other arguments."
        )
    if given.scheme == "split" and given.folds != default.folds:
        raise DoubtError("A split has no folds. Give its share, as in train=0.8.")
    if given.scheme != "split" and given.train != default.train:
        raise DoubtError(
            f"Only a split has a training share. Write Validation('split', train={given.train})."
        )
    return given
