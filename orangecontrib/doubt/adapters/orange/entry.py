"""The juries for Orange's models and learners, when they are called from Python."""

from functools import partial

from Orange.base import Learner, Model
from Orange.data import Table

from ...core.evaluate.validation import Validation
from ...core.features.reference import Reference
from ...core.model.cutoffs import Cutoffs, check_kind
from ...core.model.folds import FoldModels
from ...core.run import fit_fold_models
from ...core.util.progress import Progress
from .adapter import OrangeAdapter
from .checks import check_data, check_model_classes
from .dummies import groups_in
from .learners import divide, fit_on, is_shareable
from .reference import reference_of


def models_of_fitted(
    model: Model, data: Table, reference: Table | None, cutoffs: Cutoffs
) -> tuple[FoldModels, Reference]:
    check_data(data)
    check_model_classes(model, data)
    if reference is None:
        reference = getattr(model, "original_data", None)
    else:
        check_data(reference, "reference")
    adapter = OrangeAdapter(model, data.copy(), cutoffs, groups=groups_in(data, reference))
    return FoldModels([adapter]), reference_of(reference, adapter)


def models_of_learner(
    learner: Learner, data: Table, validation: Validation, cutoffs: Cutoffs, progress: Progress
) -> tuple[FoldModels, Reference]:
    folds = divide(data, None, validation)
    check_kind(data.domain.has_continuous_class, cutoffs)
    bind = partial(OrangeAdapter, data=data.copy(), cutoffs=cutoffs, groups=groups_in(data, data))
    models = fit_fold_models(
        folds, partial(fit_on, learner, data), bind, progress, is_shareable(learner, data)
    )
    models.scheme = str(validation)
    return models, models.first.sample
