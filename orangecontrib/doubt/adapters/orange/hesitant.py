"""A model that answers with a class, or says that it is not sure."""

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
    """The classes, then "doubt" and "untested" under names that no class has."""
    return [*class_names, *abstention_names(class_names)]


def class_or_verdict(result: Result, n_classes: int) -> Array:
    """Each judged row's index in `with_verdicts`: its class only if it is stable."""
    return np.where(result.verdict == STABLE, result.prediction, n_classes + result.verdict - 1)


def _without_rows(model: Model) -> Model:
    """A copy without the training rows that Orange keeps for its viewers."""
    model = shallow_copy(model)
    model.original_data = None
    vars(model).pop("instances", None)
    for part, value in list(vars(model).items()):
        if isinstance(value, Model):
            setattr(model, part, _without_rows(value))
        elif part == "models":
            model.models = [_without_rows(member) for member in value]
    return model


class HesitantModel(Model):
    """`model`'s class for stable rows; "doubt" or "untested" for the others.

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
        plan = self.plan.to_data()
        return {"format": FORMAT, "name": self.name, "base_model": self.base_model, "plan": plan}

    def __setstate__(self, state: dict[str, Any]) -> None:
        check_format(state)
        plan = Plan.from_data(state["plan"]) if "format" in state else state["plan"]
        HesitantModel.__init__(self, state["base_model"], plan)
        self.name = state["name"]

    @property
    def predicts_bands(self) -> bool:
        """Whether its classes are the bands between the cut-offs of a numeric target."""
        return bool(self.plan.cutoffs)

    def get_backmappers(self, data: Table) -> tuple[None, list[int]]:
        return None, []

    def analyze(self, data: Table) -> ExplainedResult:
        """The full result for these rows, with their explanations."""
        adapter = self._adapter(data)
        if self._lost(adapter):  # such as components, which the model makes from their sources
            adapter = self._adapter(data.transform(self.original_domain))
        if lost := self._lost(adapter):
            raise DoubtError(
                f"The model nudges {listing(lost)}, which the data lacks. "
                "Add or rename the column, as with Edit Domain."
            )
        return run_plan(FoldModels([adapter]), self.plan)

    def _adapter(self, data: Table) -> OrangeAdapter:
        plan = self.plan
        return OrangeAdapter(
            self.base_model, data, plan.cutoffs, self._class_names, groups=plan.dummies
        )

    def _lost(self, adapter: OrangeAdapter) -> list[Name]:
        """The plan's columns that the judge lacks, or holds as another kind."""
        held = {column.name: column.numeric for column in adapter.columns}
        wanted = self.plan.stored_as_numbers()
        absent = [name for name in self.plan.features if name not in held]
        return absent + [name for name in wanted if held.get(name, wanted[name]) != wanted[name]]

    def __call__(self, data: Table | Instance, ret: int = Model.Value) -> Any:
        if self.predicts_bands:
            leave_out_the_error_column()
        one = isinstance(data, Instance)
        table = Table.from_list(data.domain, [data]) if one else data
        count = len(self._class_names)
        values, probabilities = np.empty(len(table)), np.zeros((len(table), count + 2))
        if len(table):
            result = self.analyze(table)
            values[:] = class_or_verdict(result, count)
            if ret != Model.Value:
                probabilities[:, :count] = result.models.probabilities()[:, :count]
        answers = (values[0], probabilities[0]) if one else (values, probabilities)
        return answers if ret == Model.ValueProbs else answers[ret]
