"""`DoubtClassifier`: a scikit-learn meta-estimator that can also answer "doubt".

Fitting it freezes a *plan*: which features are nudged, and by how much. `analyze` and
`predict_or_doubt` then run that plan on new rows, through a `SklearnAdapter`.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, MetaEstimatorMixin, clone, is_regressor
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from ...core.explain.explained_result import ExplainedResult
from ...core.features.plan import Plan
from ...core.features.planner import Features, Settings
from ...core.model.adapter import ModelAdapter
from ...core.model.cutoffs import as_cutoffs, check_kind
from ...core.model.folds import FoldModels
from ...core.run import plan_or_warn, run_plan
from ...core.search.result import STABLE, VERDICTS, abstention_names
from ...core.util.arrays import Array
from ...core.util.errors import DoubtError
from ...core.util.saving import PUBLIC_MODULE
from ...core.util.words import listing
from .adapter import SklearnAdapter
from .data import as_data, is_frame, names_of
from .dummies import groups_in


def _inner_has(method: str) -> Callable[[Any], bool]:
    """Return a check, for `available_if`, of whether the wrapped estimator has this method."""
    return lambda self: hasattr(getattr(self, "estimator_", self.estimator), method)


def _check_columns(adapter: ModelAdapter, plan: Plan) -> None:
    """Refuse rows that lack a column which the plan moves, or hold it in the wrong kind."""
    is_numeric = {column.name: column.numeric for column in adapter.columns}
    lacking = [name for name in plan.tried if name not in is_numeric]
    lacking += [move.feature for move in plan.sized if not is_numeric.get(move.feature)]
    if lacking := list(dict.fromkeys(lacking)):
        raise DoubtError(
            f"The data has no {listing(lacking)} of the kind that training had. "
            "Add or convert the column."
        )


class DoubtClassifier(MetaEstimatorMixin, ClassifierMixin, BaseEstimator):
    """A classifier that can also say "doubt". `predict` stays the inner classifier's.

    The other parameters are those of `analyze`. Fitting freezes the nudges, as read
    from the training data, in `plan_`. With `cutoffs`, the inner estimator is a regressor,
    and the classes are the indices of the bands.
    """

    __module__ = PUBLIC_MODULE  # Pickles name this module, so that the code can move.
    #: These are the values for a classifier that was saved before it had these parameters.
    missing: bool | None = None
    cutoffs = None

    def __init__(
        self,
        estimator: Any,
        features: Features = None,
        limit: float = 5,
        step: float = 1,
        joint: bool = False,
        *,
        missing: bool | None = None,
        cutoffs: Any = None,
    ) -> None:
        self.estimator = estimator
        self.features = features
        self.limit = limit
        self.step = step
        self.joint = joint
        self.missing = missing
        self.cutoffs = cutoffs

    def fit(self, X: Any, y: Any, **params: Any) -> "DoubtClassifier":
        """Fit a clone of the estimator, and plan the nudges with `X` as the reference."""
        cutoffs = as_cutoffs(self.cutoffs)
        check_kind(is_regressor(self.estimator), cutoffs)
        self.estimator_ = clone(self.estimator).fit(X, y, **params)
        self.classes_ = np.arange(len(cutoffs) + 1) if cutoffs else self.estimator_.classes_
        for name in ("n_features_in_", "feature_names_in_"):
            self.__dict__.pop(name, None)
            if hasattr(self.estimator_, name):
                setattr(self, name, getattr(self.estimator_, name))
        data = as_data(X)
        models = FoldModels([SklearnAdapter(self.estimator_, data, cutoffs, groups_in(data, data))])
        self._frame_names = names_of(data) if is_frame(data) else None
        settings = Settings(self.features, self.limit, self.step, self.joint, self.missing, cutoffs)
        self.plan_ = plan_or_warn(models, models.first.sample, settings)
        return self

    def predict(self, X: Any) -> Array:
        """Return the inner estimator's classes or, with cutoffs, the indices of its bands."""
        check_is_fitted(self)
        return self._as_classes(self.estimator_.predict(X))

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return the accuracy of `predict`. With cutoffs, `y` holds numbers, which are banded."""
        check_is_fitted(self)
        return super().score(X, self._as_classes(y), sample_weight)

    def _as_classes(self, targets: Any) -> Any:
        """Return the targets as they are or, with cutoffs, as the indices of their bands."""
        return np.digitize(targets, self.plan_.cutoffs) if self.plan_.cutoffs else targets

    @available_if(_inner_has("predict_proba"))
    def predict_proba(self, X: Any) -> Array:
        check_is_fitted(self)
        return self.estimator_.predict_proba(X)

    @available_if(_inner_has("decision_function"))
    def decision_function(self, X: Any) -> Array:
        check_is_fitted(self)
        return self.estimator_.decision_function(X)

    def analyze(self, X: Any) -> ExplainedResult:
        """Nudge the rows of `X` as was planned in `fit`, and return which of them flip."""
        check_is_fitted(self)
        data = as_data(X)
        plan = self._plan_for(data)
        adapter = SklearnAdapter(self.estimator_, data, plan.cutoffs, plan.dummies)
        _check_columns(adapter, plan)
        return run_plan(FoldModels([adapter]), plan)

    def _plan_for(self, data: Any) -> Plan:
        """Return the plan, renamed to this data's columns if they must be matched by position."""
        # Classifiers that earlier versions saved have only scikit-learn's names.
        fitted = getattr(self, "_frame_names", getattr(self, "feature_names_in_", None))
        names, plan = names_of(data), self.plan_
        fitted_on = list(range(len(names)) if fitted is None else fitted)
        needed = set(plan.tried).difference(group.name for group in plan.dummies)
        needed.update(column for group in plan.dummies for column in group.columns)
        by_name = fitted is not None and is_frame(data) and needed <= set(names)
        if not by_name and len(fitted_on) == len(names):
            plan = plan.renamed(dict(zip(fitted_on, names, strict=True)))
        return plan

    def predict_or_doubt(self, X: Any) -> Array:
        """Return each row's class if it is stable, and otherwise "doubt" or "untested".

        If a real class has one of these names, the answer gets a number, as in "doubt (1)".
        """
        result = self.analyze(X)
        names = np.array([VERDICTS[STABLE], *abstention_names(self.classes_)], object)
        verdicts = names[result.verdict]
        return np.where(result.verdict == STABLE, result.prediction.astype(object), verdicts)

    def __sklearn_tags__(self) -> Any:
        """Tell scikit-learn that it takes the same inputs and targets as the inner estimator."""
        from sklearn.utils import get_tags

        tags, inner = super().__sklearn_tags__(), get_tags(self.estimator)
        tags.input_tags = inner.input_tags
        tags.classifier_tags = inner.classifier_tags or tags.classifier_tags
        return tags
