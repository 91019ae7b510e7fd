"""Where `analyze`, `recourse` and `validate` in api.py hand over Orange's models and learners.

Both functions return the models, joined to a copy of the data, and the reference: a function that
gives a column of the rows from which scales and typical values are read.
"""

from functools import partial

from Orange.base import Learner, Model
from Orange.data import Table

from ...core.evaluate.validation import Validation
from ...core.features.reference import Reference
from ...core.model.cutoffs import Cutoffs, check_kind
from ...core.model.folds import FoldModels
from ...core.util.progress import Progress
from .adapter import OrangeAdapter
from .checks import check_data, check_model_classes
from .dummies import groups_in
from .learners import DataInputs, FoldFitter, check_training
from .reference import reference_of


def models_of_fitted(
    model: Model, data: Table, reference: Table | None, cutoffs: Cutoffs
) -> tuple[FoldModels, Reference]:
    """Let one fitted model judge all rows. The reference is by default its training data."""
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
    """Fit the learner on each fold of the data, which is also the reference."""
    check_training(data)
    inputs = DataInputs(data, None, validation)
    _ = inputs.folds  # This raises if the rows cannot be divided.
    check_kind(data.domain.has_continuous_class, cutoffs)
    bind = partial(OrangeAdapter, data=data.copy(), cutoffs=cutoffs, groups=groups_in(data, data))
    models = FoldFitter(learner, inputs).fold_models(bind, progress)
    return models, models.first.sample
