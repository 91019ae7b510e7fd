"""An Orange Model with a Table."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse as sp
from Orange.base import Model
from Orange.data import Domain, Table, Variable, table_to_frame

from ...core.model.adapter import FoundEngine, ModelAdapter, Outputs, log_scores, per_class_scores
from ...core.model.cutoffs import Cutoffs
from ...core.model.decision import Highest, Threshold
from ...core.model.dummies import DummyGroups
from ...core.model.lineage import Lineage, Route
from ...core.model.matrices import patched
from ...core.model.perturbations import Change, Perturbations
from ...core.util.annotation_columns import AnnotationColumns
from ...core.util.arrays import Array, Name
from ...engines.families import found_engine
from ...engines.preprocessing.input_binder import InputBinder
from ...engines.preprocessing.input_layout import InputLayout
from . import recognition
from .checks import check_data, check_model, lacking_error, misread_columns
from .conversion import converted
from .dummies import TableDummies
from .nodes import Node, Values, model_columns
from .tables import bare_table, with_metas
from .targets import classes_of
from .trace import Lacking, OrangeTrace, find_all


class OrangeAdapter(ModelAdapter):
    """Its labels index `class_names`: the data's classes, then any others of the model."""

    def __init__(
        self,
        model: Model,
        data: Table,
        cutoffs: Cutoffs = (),
        class_names: Sequence[str] = (),
        trained: Domain | None = None,
        groups: DummyGroups = (),
    ) -> None:
        """`trained` is the whole model's original domain, if this is one of its members.

        `groups` are the categories that were recognised in the reference's dummy columns.
        """
        super().__init__(cutoffs)
        check_data(data)
        check_model(model, data, cutoffs)
        self.model, self.data = model, data
        own, given = classes_of(model.domain, cutoffs), classes_of(data.domain, cutoffs)
        self.class_names = list(dict.fromkeys((*class_names, *given, *own)))
        self.classes = np.arange(len(self.class_names))
        self._codes = np.array([self.class_names.index(name) for name in own])
        self._estimator = recognition.estimator_of(model)
        threshold = recognition.threshold_of(model)
        self._decision = Highest() if threshold is None else Threshold(threshold)
        self.repeatable = recognition.is_repeatable(model)
        self.runs_foreign_code = not recognition.is_oranges_own(model)

        self.target_name = model.domain.class_var.name
        self._dummies = TableDummies(data, groups)
        self._value_names = self._dummies.value_names()
        restored = self._dummies.restored(data)
        self._trained = model.original_domain if trained is None else trained
        trace = OrangeTrace(restored, self._trained, self._dummies.groups)
        domain = model.domain if recognition.takes_converted(model) else model.original_domain
        # Our own copy: comparing a loaded domain with itself can later recurse without end.
        self._domain = Domain(domain.attributes, domain.class_vars, domain.metas)
        try:
            read_nodes = find_all(recognition.variables_read(model), trace.find)
        except Lacking as error:
            raise lacking_error(error.variables, data.domain) from None
        read = frozenset().union(*(node.sources for node in read_nodes))
        self._nodes = [self._find(trace, variable) for variable in self._domain.attributes]
        # Only a model that we do not know might look at the metas.
        metas = () if self.repeatable else self._domain.metas
        self._meta_nodes = [self._find(trace, variable) for variable in metas]
        self.width = max(len(self._nodes), len(data.domain.attributes), 1)
        self.traced = Lineage(model_columns(self._nodes))

        # Orange treats unstored zeros in ways of its own, so it converts sparse data itself.
        self._sparse = None
        if data.is_sparse():
            matrix = data.transform(model.original_domain).transform(self._domain).X
            self._sparse = matrix.tocsr() if sp.issparse(matrix) else None

        names = [v.name for v in data.domain.attributes]
        names += [v.name for v in data.domain.metas if v.name in read]
        names += [v.name for v in self._dummies.categories]
        self.columns = [trace.describe(name, name in read) for name in names]
        self._origins = {name: trace.origin(name) for name in names}
        self._stored = {name: trace.column(name) for name in names if name in data.domain}

    @staticmethod
    def _find(trace: OrangeTrace, variable: Variable) -> Node:
        try:
            return trace.find(variable)
        except Lacking:  # it is passed along, but never read
            return Node(variable.copy(compute_value=None))

    def __len__(self) -> int:
        return len(self.data)

    def _keep(self, rows: Array) -> None:
        self.data = self.data[rows]
        if self._sparse is not None:
            self._sparse = self._sparse[rows]

    def _share_rows(self, other: "OrangeAdapter") -> None:
        self.data = other.data

    @cached_property
    def _values(self) -> Values:
        return Values(self._dummies.restored(self.data))

    @cached_property
    def _converted(self) -> Any:
        if self._sparse is not None:
            return self._sparse
        matrix = np.empty((len(self._nodes), len(self)))
        routed: set[Name] = set()
        for column, node, traced in zip(matrix, self._nodes, self.traced.columns, strict=True):
            if traced.route is None:
                column[:] = self._values.base(node)
            else:
                routed |= traced.sources
        for name in routed:
            self.traced.fill(matrix, name, self.values(name))
        return matrix.T

    def class_name(self, label: Any) -> str:
        return self.class_names[int(label)]

    def cautions(self) -> list[str]:
        return misread_columns(self.data)

    def variable(self, name: str) -> Variable:
        """The variable of a column in its original units."""
        return self._origins[name].variable

    def values(self, name: Name) -> Array:
        if name not in self._origins:  # a meta that only another model reads
            return np.full(len(self), np.nan)
        return self._values.read(self._origins[name])

    def categories(self, name: Name) -> Sequence[str] | None:
        if name not in self._origins:
            return ()
        variable = self.variable(name)
        return variable.values if variable.is_discrete else None

    def value_name(self, name: Name, value: float) -> str | None:
        names = self._value_names.get(name)
        return names[int(value)] if names else super().value_name(name, value)

    def estimator_input(self, perturbations: Perturbations | None) -> Any:
        return self._converted if perturbations is None else self._input(perturbations)

    def binnings(self, name: Name) -> list[Route]:
        is_meta = any(name in node.sources for node in self._meta_nodes)
        return [] if is_meta or self.data.is_sparse() else super().binnings(name)

    def _engine(self) -> FoundEngine | None:
        binder = InputBinder(InputLayout(), self, OrangeAdapter._open)
        if (found := recognition.decompose_model(self.model, self.cutoffs, binder)) is None:
            return None
        decomposed, labels = found
        # Some trees and discretisers treat a zero that is not stored as something else.
        if self._sparse is not None and decomposed.engine.takes_missing:
            return None
        return found_engine(decomposed, self._codes[labels], binder)

    @staticmethod
    def _open(member: Any, adapter: Any) -> tuple[Any, ModelAdapter | None] | None:
        if not isinstance(member, Model):  # one of a scikit-learn ensemble
            return member, None
        if adapter.data.is_sparse():
            return None
        part = OrangeAdapter(
            member,
            adapter.data,
            adapter.cutoffs,
            trained=adapter._trained,
            groups=adapter._dummies.groups,
        )
        # Inside the model, its draws cannot be held still.
        return (
            None
            if any(node.is_random for node in part._nodes)
            else (member, part.take(np.arange(1)))
        )

    def _input(self, perturbations: Perturbations) -> Any:
        if self.traced.knows(perturbations.changes):
            return self.traced.patched(self._converted, perturbations)
        touched = sorted({p for name in perturbations.changes for p in self.traced.reached(name)})
        columns = self._values.changed([self._nodes[p] for p in touched], perturbations)
        everywhere = np.arange(len(perturbations))
        changes = {p: Change(everywhere, new) for p, new in zip(touched, columns, strict=True)}
        return patched(self._converted, perturbations.rows, changes)

    def distrusted(self) -> "OrangeAdapter":
        adapter = super().distrusted()
        adapter._estimator = None
        return adapter

    def _table(self, perturbations: Perturbations) -> Table:
        """The changed rows in the model's own domain."""
        if self.uses_lineage:
            matrix = self._input(perturbations)
        elif any(node.is_random for node in self._nodes):
            # Orange would impute other random values at each call. The nodes run the same
            # transformations as it does, but hold each row's draw still.
            matrix = np.column_stack(self._values.changed(self._nodes, perturbations))
        else:
            return self._converted_by_orange(self._changed_rows(perturbations))
        metas = None
        if self._meta_nodes:
            metas = np.array(self._values.changed(self._meta_nodes, perturbations), object).T
        return bare_table(self._domain, matrix, metas)

    def _converted_by_orange(self, table: Table) -> Table:
        """Orange goes through the original domain, unless the data is preprocessed already."""
        original = self.model.original_domain
        if table.domain is not original and all(v in table.domain for v in original.attributes):
            table = table.transform(original)
        return (
            table.transform(self._domain) if self._is_distrusted else converted(table, self._domain)
        )

    def _answers_to(self, table: Table) -> Array:
        if (estimator := self._estimator) is not None:  # the model would add probabilities
            answers = self._sharing_cores(lambda rows: estimator.predict(table.X[rows]), len(table))
            return self._as_labels(answers)
        return self._as_labels(np.asarray(self.model(table)))

    def _as_labels(self, answers: Array) -> Array:
        is_coded = not self.cutoffs and not np.isnan(answers).any()
        return self._codes[answers.astype(int)] if is_coded else answers

    def _predict(self, perturbations: Perturbations) -> Array:
        return self._answers_to(self._table(perturbations))

    def _probabilities(self, perturbations: Perturbations) -> Array:
        probabilities = np.zeros((len(perturbations), len(self.class_names)))
        estimator: Any = self._estimator
        if hasattr(estimator, "predict_proba"):  # the model would predict the labels too
            own = self._codes[estimator.classes_.astype(int)]
            probabilities[:, own] = estimator.predict_proba(self._table(perturbations).X)
        else:
            probabilities[:, self._codes] = self.model(self._table(perturbations), Model.Probs)
        return probabilities

    def _outputs(self, perturbations: Perturbations, n_scored: int, margins: bool) -> Outputs:
        table = self._table(perturbations)
        if self.cutoffs:
            return Outputs(np.asarray(self.model(table)), {})
        if not n_scored:
            return Outputs(self._answers_to(table), {})
        answers, probabilities = self.model(table, Model.ValueProbs)
        scores = {"predict_proba": np.zeros((n_scored, len(self.class_names)))}
        scores["predict_proba"][:, self._codes] = probabilities[:n_scored]
        estimator: Any = self._estimator
        wants_margins = margins or not hasattr(estimator, "predict_proba")
        if wants_margins and hasattr(estimator, "decision_function"):
            decision = estimator.decision_function(table.X[:n_scored])
            scores["decision_function"] = decision.reshape(n_scored, -1)
        return Outputs(self._as_labels(np.asarray(answers)), scores)

    def _decision_scores(self, perturbations: Perturbations) -> Array:
        estimator = self._estimator
        if estimator is not None and hasattr(estimator, "decision_function"):
            scores = np.full((len(perturbations), len(self.class_names)), -1e300)
            decision = estimator.decision_function(self._table(perturbations).X)
            scores[:, self._codes[estimator.classes_.astype(int)]] = per_class_scores(decision)
            return scores
        return log_scores(self.decision_scores_at(self._probabilities(perturbations)))

    def decision_scores_at(self, probabilities: Array) -> Array:
        """The probabilities, shifted so that a threshold's class is the highest."""
        decision_scores = probabilities.copy()
        decision_scores[:, self._codes] = self._decision.decision_scores(
            probabilities[:, self._codes]
        )
        return decision_scores

    def _changed_rows(self, perturbations: Perturbations) -> Table:
        """The questions as unlabelled rows of the user's own table. Computed columns follow."""
        old, rows = self.data.domain, perturbations.rows
        nodes = {
            name: node
            for name, node in self._stored.items()
            if not perturbations.changes.keys().isdisjoint(node.sources)
        }
        columns, every_row = (
            self._values.changed(nodes.values(), perturbations),
            np.arange(len(rows)),
        )
        in_attributes, in_metas = {}, {}
        for name, values in zip(nodes, columns, strict=True):
            if (index := old.index(name)) >= 0:
                in_attributes[index] = Change(every_row, values)
            else:
                in_metas[-1 - index] = Change(every_row, values)
        # A category may have been given a value that only the model knew.
        fuller = {n: node.variable for n, node in nodes.items() if node.variable.is_discrete}
        domain = old
        if any(variable is not old[name] for name, variable in fuller.items()):
            attributes, metas = (
                [fuller.get(v.name, v) for v in part] for part in (old.attributes, old.metas)
            )
            domain = Domain(attributes, old.class_vars, metas)
        x, other = self.data.X, self.data.metas
        return bare_table(domain, patched(x, rows, in_attributes), patched(other, rows, in_metas))

    def with_changes(self, changes: Mapping[Name, Change]) -> Table:
        changed = self._changed_rows(Perturbations(np.arange(len(self)), changes))
        table = self.data.copy()
        with table.unlocked_reference():
            table.domain, table.X, table.metas = changed.domain, changed.X, changed.metas
        return table

    def edited(self, changes: Mapping[Name, Change]) -> "OrangeAdapter":
        """The same model, with the changed rows as its data."""
        rows = np.arange(len(self))
        adapter = self.take(rows)
        adapter.data = self.with_changes(changes)
        if self._sparse is not None:
            adapter._sparse = self._input(Perturbations(rows, changes))
        return adapter

    def to_frame(self) -> pd.DataFrame:
        return table_to_frame(self.data, include_metas=True).reset_index(drop=True)

    def to_table(self, annotations: pd.DataFrame | AnnotationColumns) -> Table:
        return with_metas(self.data, annotations)
