"""The public functions: they tell the libraries apart and hand over to the core."""

import sys
import warnings
from collections.abc import Callable
from functools import partial
from typing import Any

from .core.aliases import Array
from .core.columns import shared_columns
from .core.errors import DoubtError
from .core.evaluate.folds import Validation
from .core.judge import Judge
from .core.moves.nudge import make_steps
from .core.moves.plan import Plan
from .core.moves.planning import Features, make_plan
from .core.moves.rule import Reference
from .core.progress import Progress, portion
from .core.result import Result


def _is_orange(thing: Any, module: str, name: str) -> bool:
    return isinstance(thing, getattr(sys.modules.get(module), name, ()))


def bind(model: Any, data: Any, reference: Any = None) -> tuple[Judge, Reference]:
    """The model with its own copy of the data, and a reader of the reference's columns."""
    if _is_orange(model, "Orange.base", "Learner"):
        raise DoubtError("This is a learner. Fit it first, or give it to validate.")
    if _is_orange(model, "Orange.base", "Model"):
        from .orange.checks import check_data
        from .orange.judge import OrangeJudge, reference_of

        check_data(data)
        if reference is not None:
            check_data(reference, "reference")
        judge = OrangeJudge(model, data.copy())
        training = getattr(model, "original_data", None)
        return judge, reference_of(training if reference is None else reference, judge)
    if _is_orange(data, "Orange.data", "Table"):
        raise DoubtError(
            "An Orange Table needs an Orange model. Give this one an array or a frame."
        )

    from .scikit.data import as_data, reader_of
    from .scikit.judge import ScikitJudge

    scikit = ScikitJudge(model, as_data(data))
    return scikit, scikit.values if reference is None else reader_of(reference, scikit.data)


def _plan(judges: list[Judge], reference: Reference, features: Features, *settings: Any) -> Plan:
    if features is None:
        for caution in judges[0].cautions():
            warnings.warn(caution, stacklevel=3)
    return make_plan(shared_columns([s.columns for s in judges]), reference, features, *settings)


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
) -> Result:
    """Nudge each numeric feature of each row, and find where the model's class changes.

    model, data: an Orange Model with a Table; or a fitted scikit-learn classifier
        or a function that returns labels, with a DataFrame or an array.
    features: None for the default rule; names (indices for an array) to nudge by
        percent of their value; or a mapping of names to `Nudge`.
    limit, step: in percent. The limit itself is always a step.
    joint: let all features move at once, too.
    reference: the data that scales are read from. By default the model's training
        data, if it has any, else `data`.
    method: "auto", or "general" to use no model-specific engine.
    progress: called with the fraction done, from any thread; raise in it to cancel.
    """
    make_steps(limit, step)
    judge, scales = bind(model, data, reference)
    plan = _plan([judge], scales, features, limit, step, joint)
    return Result.compute((judge,), plan, None, method, progress)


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
) -> Result:
    """Like `analyze`, with each row judged by a model that was fitted without it.

    learner, data, target: an Orange Learner with a Table; or a scikit-learn
        classifier with its inputs and labels. Rows with a missing label are judged too.
    validation: by default, five-fold stratified cross-validation.
    """
    make_steps(limit, step)
    validation = validation or Validation()
    fit: Callable[[Array], Any]
    if _is_orange(learner, "Orange.base", "Learner"):
        from .orange.learners import divide, fit_on

        fit, folds = partial(fit_on, learner, data), divide(data, None, validation)
    else:
        from .scikit.estimator import fitter

        fit, folds = fitter(learner, data, target, validation)
    judges: list[Judge] = []
    for index, rows in enumerate(folds.training):
        portion(progress, index, 2 * len(folds.training))(0)
        judge, _ = bind(fit(rows), data)
        judge.data = judges[0].data if judges else judge.data
        judges.append(judge)
    plan = _plan(judges, judges[0].values, features, limit, step, joint)
    return Result.compute(tuple(judges), plan, folds.fold_of_row, "auto", portion(progress, 1, 2))
