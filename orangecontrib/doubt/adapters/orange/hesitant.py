"""The Hesitant Model: an Orange model that answers with a class, or says that it is not sure.

Sensitivity Doubt sends one, and users save it or connect it to Predictions. It holds a model and a
plan of nudges, and analyses whatever rows it is asked about.

A *plan* is the frozen list of the small changes (nudges) that are tried on each row.
"""

from typing import Any

import numpy as np
from Orange.base import Model
from Orange.data import DiscreteVariable, Domain, Instance, Table

from ...core.explain.explained_result import ExplainedResult
from ...core.features.plan import Plan
from ...core.model.cutoffs import check_kind
from ...core.model.folds import FoldModels
from ...core.run import run_plan
from ...core.search.result import STABLE, Result, abstention_names
from ...core.util.arrays import Array, Name
from ...core.util.errors import DoubtError
from ...core.util.saving import FORMAT, PUBLIC_MODULE, check_format
from ...core.util.words import listing
from .adapter import OrangeAdapter
from .learners import shallow_copy
from .predictions import leave_out_the_error_column
from .targets import classes_of


def with_verdicts(class_names: Any) -> list[str]:
    """Return the classes, then "doubt" and "untested" under names that no class has."""
    return [*class_names, *abstention_names(class_names)]


def class_or_verdict(result: Result, n_classes: int) -> Array:
    """Return each judged row's class if it is stable, else the index of "doubt" or "untested".

    Those two are `n_classes` and `n_classes + 1`, as in the list from `with_verdicts`.
    """
    return np.where(result.verdict == STABLE, result.prediction, n_classes + result.verdict - 1)


def _without_rows(model: Model) -> Model:
    """Return a copy of the model and its members without the training rows that Orange keeps."""
    model = shallow_copy(model)
    model.original_data = None
    vars(model).pop("instances", None)
    for attribute, value in list(vars(model).items()):
        if isinstance(value, Model):
            setattr(model, attribute, _without_rows(value))
        elif attribute == "models":
            model.models = [_without_rows(member) for member in value]
    return model


class HesitantModel(Model):
    """Predicts the class of `model` for stable rows, and "doubt" or "untested" for the others.

    `plan` is a result's `plan`. Its nudges stay as they are, whatever rows come.
    """

    __module__ = PUBLIC_MODULE

    def __init__(self, model: Model, plan: Plan) -> None:
        target = model.domain.class_var
        check_kind(target.is_continuous, plan.cutoffs)
        self._class_names = classes_of(model.domain, plan.cutoffs)
        # Under the target's own name, Orange would map "doubt" back to a real class.
        answer = DiscreteVariable(f"{target.name} or doubt", with_verdicts(self._class_names))
        super().__init__(Domain([], answer), model.original_domain)
        self.base_model = _without_rows(model)
        self.plan = plan
        self.name = f"{getattr(model, 'name', 'model')}, hesitant"

    def __getstate__(self) -> dict[str, Any]:
        """Return what is pickled, with the plan as plain data so that later releases read it."""
        plan = self.plan.to_data()
        return {"format": FORMAT, "name": self.name, "base_model": self.base_model, "plan": plan}

    def __setstate__(self, state: dict[str, Any]) -> None:
        """Rebuild the model from a pickle of this release or an earlier one."""
        check_format(state)
        # Version 0.1.0 wrote no format, and pickled the Plan itself.
        plan = Plan.from_data(state["plan"]) if "format" in state else state["plan"]
        HesitantModel.__init__(self, state["base_model"], plan)
        self.name = state["name"]

    @property
    def predicts_bands(self) -> bool:
        """Whether its classes are the bands between the cut-offs of a numeric target."""
        return bool(self.plan.cutoffs)

    def get_backmappers(self, data: Table) -> tuple[None, list[int]]:
        """Tell Orange not to map the answers to the data's classes, which lack "doubt"."""
        return None, []

    def analyze(self, data: Table) -> ExplainedResult:
        """Return the full result for these rows, with their explanations."""
        adapter = self._adapter(data)
        if self._lacking_columns(adapter):  # Orange may compute them, as it does PCA's components.
            adapter = self._adapter(data.transform(self.original_domain))
        if lacking := self._lacking_columns(adapter):
            raise DoubtError(
                f"The model nudges {listing(lacking)}, which the data lacks. "
                "Add or rename the column, as with Edit Domain."
            )
        return run_plan(FoldModels([adapter]), self.plan)

    def _adapter(self, data: Table) -> OrangeAdapter:
        """Return an adapter that joins the base model to these rows."""
        cutoffs, groups = self.plan.cutoffs, self.plan.dummies
        return OrangeAdapter(self.base_model, data, cutoffs, self._class_names, groups=groups)

    def _lacking_columns(self, adapter: OrangeAdapter) -> list[Name]:
        """Return the plan's columns that the adapter's data lacks, or holds as another kind."""
        is_numeric = {column.name: column.numeric for column in adapter.columns}
        absent = [name for name in self.plan.features if name not in is_numeric]
        expected = self.plan.stored_as_numbers().items()
        return absent + [name for name, kind in expected if is_numeric.get(name, kind) != kind]

    def __call__(self, data: Table | Instance, ret: int = Model.Value) -> Any:
        """Return the answers, the probabilities or both, as `ret` asks of any Orange model.

        The probabilities are the base model's, followed by zeros for "doubt" and "untested".
        """
        if self.predicts_bands:
            leave_out_the_error_column()
        is_one_row = isinstance(data, Instance)
        table = Table.from_list(data.domain, [data]) if is_one_row else data
        n_classes = len(self._class_names)
        values, probabilities = np.empty(len(table)), np.zeros((len(table), n_classes + 2))
        if len(table):
            result = self.analyze(table)
            values[:] = class_or_verdict(result, n_classes)
            if ret != Model.Value:
                probabilities[:, :n_classes] = result.models.probabilities()[:, :n_classes]
        answers = (values[0], probabilities[0]) if is_one_row else (values, probabilities)
        return answers if ret == Model.ValueProbs else answers[ret]
