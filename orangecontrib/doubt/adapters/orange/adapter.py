"""The `ModelAdapter` for an Orange Model with a Table: it asks the model about changed rows.

The core makes changes to the user's columns, in their original units. `Perturbations` list rows
(which may repeat) with such changes. A trace (trace.py) gives a `Node` for each of the model's
columns, by which the changes are carried through its preprocessing. `traced` holds the same as a
`Lineage`, which is quicker, but knows only simple steps such as scaling and one-hot coding.
"""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse as sp
from Orange.base import Model
from Orange.data import Domain, Table, Variable, table_to_frame

from ...core.model.adapter import FoundEngine, ModelAdapter, log_scores, per_class_scores
from ...core.model.cutoffs import Cutoffs
from ...core.model.decision import Highest, Threshold
from ...core.model.dummies import DummyGroups
from ...core.model.lineage import Lineage, Route
from ...core.model.matrices import patched
from ...core.model.outputs import Outputs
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
    """An Orange model with the rows that it judges. Its labels are indices into `class_names`."""

    def __init__(
        self,
        model: Model,
        data: Table,
        cutoffs: Cutoffs = (),
        class_names: Sequence[str] = (),
        trained: Domain | None = None,
        groups: DummyGroups = (),
    ) -> None:
        """Check that the model suits the data, and trace its columns back to the user's.

        `class_names` come first among the labels, so that several models can share theirs; the
        data's and the model's other classes follow. If the model is a member of an ensemble,
        `trained` is the ensemble's original domain. `groups` are the categories that were
        recognised in dummy columns.
        """
        super().__init__(cutoffs)
        check_data(data)
        check_model(model, data, cutoffs)
        self.model, self.data = model, data
        in_model, in_data = classes_of(model.domain, cutoffs), classes_of(data.domain, cutoffs)
        self.class_names = list(dict.fromkeys((*class_names, *in_data, *in_model)))
        self.classes = np.arange(len(self.class_names))
        #: The label of each of the model's classes, in the model's order.
        self._labels = np.array([self.class_names.index(name) for name in in_model])
        #: The scikit-learn estimator inside the model, if it may be asked directly; else None.
        self._estimator: Any = recognition.estimator_of(model)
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
        # It is copied, as comparing an unpickled domain with itself can recurse without end.
        self._domain = Domain(domain.attributes, domain.class_vars, domain.metas)
        try:
            read_nodes = find_all(recognition.variables_read(model), trace.find)
        except Lacking as error:
            raise lacking_error(error.variables, data.domain) from None
        read = frozenset().union(*(node.sources for node in read_nodes))
        #: The node of each column of the model's input.
        self._nodes = [self._find(trace, variable) for variable in self._domain.attributes]
        # Only a model of an unknown kind might look at the metas.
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
        #: The node of each of the user's columns in its original units, and as the data holds it.
        self._origins = {name: trace.origin(name) for name in names}
        self._stored = {name: trace.column(name) for name in names if name in data.domain}

    @staticmethod
    def _find(trace: OrangeTrace, variable: Variable) -> Node:
        """Return the node of one of the model's columns; an all-NaN one if the data lacks it."""
        try:
            return trace.find(variable)
        except Lacking:  # The model's domain has this column, but the model never reads it.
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
        """The values of the trace's nodes in this adapter's rows."""
        return Values(self._dummies.restored(self.data))

    @cached_property
    def _converted(self) -> Any:
        """The unchanged rows after preprocessing, shaped (rows, model's columns).

        The lineage fills the columns for which it knows a route from one of the user's columns. The
        others are computed from their nodes.
        """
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
        """Return the variable of one of the user's columns, as it was before any rescaling."""
        return self._origins[name].variable

    def values(self, name: Name) -> Array:
        """Return a column in its original units, or as indices into its categories."""
        if name not in self._origins:  # It is a meta that only another model reads.
            return np.full(len(self), np.nan)
        return self._values.read(self._origins[name])

    def categories(self, name: Name) -> Sequence[str] | None:
        """Return the values of a categorical column, or None for any other column of the data."""
        if name not in self._origins:
            return ()
        variable = self.variable(name)
        return variable.values if variable.is_discrete else None

    def value_name(self, name: Name, value: float) -> str | None:
        """Return the name of a category's value, or None for a number.

        Values that the data's dummy columns cannot tell apart share a name, such as "a or b".
        """
        names = self._value_names.get(name)
        return names[int(value)] if names else super().value_name(name, value)

    def estimator_input(self, perturbations: Perturbations | None) -> Any:
        return self._converted if perturbations is None else self._changed_input(perturbations)

    def binnings(self, name: Name) -> list[Route]:
        """Return the routes by which a column is binned; none unless the model sees only bins."""
        is_meta = any(name in node.sources for node in self._meta_nodes)
        return [] if is_meta or self.data.is_sparse() else super().binnings(name)

    def _engine(self) -> FoundEngine | None:
        """Return an engine that computes the model's scores, or None if none can serve it."""
        binder = InputBinder(InputLayout(), self, OrangeAdapter._open_member)
        if (recognised := recognition.decompose_model(self.model, self.cutoffs, binder)) is None:
            return None
        decomposed, model_classes = recognised
        # Some trees and discretisers treat a zero that is not stored as something else.
        if self._sparse is not None and decomposed.engine.takes_missing:
            return None
        return found_engine(decomposed, self._labels[model_classes], binder)

    @staticmethod
    def _open_member(member: Any, adapter: Any) -> tuple[Any, ModelAdapter | None] | None:
        """Return a member of the ensemble of `adapter`, with an adapter for its preprocessing.

        That adapter is None for a bare estimator, which has no preprocessing. It keeps only one
        row, as it is given the ensemble's rows when it is used. The whole answer is None if no
        engine can follow the member.
        """
        if not isinstance(member, Model):  # It is a member of a scikit-learn ensemble.
            return member, None
        if adapter.data.is_sparse():
            return None
        trained, groups = adapter._trained, adapter._dummies.groups
        inner = OrangeAdapter(member, adapter.data, adapter.cutoffs, trained=trained, groups=groups)
        if any(node.is_random for node in inner._nodes):
            return None  # Values that are imputed at random inside a model cannot be held still.
        return member, inner.take(np.arange(1))

    def _changed_input(self, perturbations: Perturbations) -> Any:
        """Return the perturbed rows after preprocessing, shaped (perturbations, columns)."""
        if self.traced.knows(perturbations.changes):
            return self.traced.patched(self._converted, perturbations)
        reached = sorted({i for name in perturbations.changes for i in self.traced.reached(name)})
        changes = self._recomputed({index: self._nodes[index] for index in reached}, perturbations)
        return patched(self._converted, perturbations.rows, changes)

    def _recomputed(self, nodes: dict[int, Node], perturbations: Perturbations) -> dict:
        """Return a `Change` under each key of `nodes`, with that node's values in every row."""
        columns = self._values.changed(nodes.values(), perturbations)
        all_rows = np.arange(len(perturbations))
        return {key: Change(all_rows, values) for key, values in zip(nodes, columns, strict=True)}

    def distrusted(self) -> "OrangeAdapter":
        """Return a copy that always calls the whole Orange model, never the estimator inside it."""
        adapter = super().distrusted()
        adapter._estimator = None
        return adapter

    def _model_table(self, perturbations: Perturbations) -> Table:
        """Return the perturbed rows as a table in the model's own, preprocessed domain."""
        if self.uses_lineage:
            matrix = self._changed_input(perturbations)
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
        """Return the table in the model's domain, preprocessed by Orange's own code.

        It goes through the model's original domain first, unless it is preprocessed already.
        """
        original = self.model.original_domain
        if table.domain is not original and all(v in table.domain for v in original.attributes):
            table = table.transform(original)
        convert = Table.transform if self._is_distrusted else converted
        return convert(table, self._domain)

    def _predict_table(self, table: Table) -> Array:
        """Return the label, or the predicted number, for each row of a preprocessed table."""
        if (estimator := self._estimator) is not None:  # Orange would compute probabilities too.
            answers = self._sharing_cores(lambda rows: estimator.predict(table.X[rows]), len(table))
            return self._as_labels(answers)
        return self._as_labels(np.asarray(self.model(table)))

    def _as_labels(self, answers: Array) -> Array:
        """Turn the model's class indices into labels. Numbers, or answers with a NaN, stay."""
        is_coded = not self.cutoffs and not np.isnan(answers).any()
        return self._labels[answers.astype(int)] if is_coded else answers

    def _predict(self, perturbations: Perturbations) -> Array:
        return self._predict_table(self._model_table(perturbations))

    def _probabilities(self, perturbations: Perturbations) -> Array:
        """Return the probabilities, shaped (perturbations, classes); 0 for a class it never saw."""
        table, estimator = self._model_table(perturbations), self._estimator
        probabilities = np.zeros((len(table), len(self.class_names)))
        if hasattr(estimator, "predict_proba"):  # Orange would compute the labels too.
            labels = self._labels[estimator.classes_.astype(int)]
            probabilities[:, labels] = estimator.predict_proba(table.X)
        else:
            probabilities[:, self._labels] = self.model(table, Model.Probs)
        return probabilities

    def _outputs(self, perturbations: Perturbations, n_scored: int, margins: bool) -> Outputs:
        """Return the labels or numbers of all perturbations, and scores for the first `n_scored`.

        The scores are a classifier's probabilities. Its decision function is added if `margins`
        asks for it, or if the estimator has no probabilities of its own.
        """
        table = self._model_table(perturbations)
        if self.cutoffs:
            return Outputs(np.asarray(self.model(table)), {})
        if not n_scored:
            return Outputs(self._predict_table(table), {})
        answers, probabilities = self.model(table, Model.ValueProbs)
        scores = {"predict_proba": np.zeros((n_scored, len(self.class_names)))}
        scores["predict_proba"][:, self._labels] = probabilities[:n_scored]
        estimator = self._estimator
        wants_margins = margins or not hasattr(estimator, "predict_proba")
        if wants_margins and hasattr(estimator, "decision_function"):
            decision = estimator.decision_function(table.X[:n_scored])
            scores["decision_function"] = decision.reshape(n_scored, -1)
        return Outputs(self._as_labels(np.asarray(answers)), scores)

    def _decision_scores(self, perturbations: Perturbations) -> Array:
        """Return how much the model leans to each class, shaped (perturbations, classes).

        That is the estimator's decision function if it has one, else the log of the probabilities.
        """
        estimator = self._estimator
        if hasattr(estimator, "decision_function"):
            # A class that the estimator never saw gets a score that cannot win.
            scores = np.full((len(perturbations), len(self.class_names)), -1e300)
            decision = estimator.decision_function(self._model_table(perturbations).X)
            scores[:, self._labels[estimator.classes_.astype(int)]] = per_class_scores(decision)
            return scores
        return log_scores(self.decision_scores_at(self._probabilities(perturbations)))

    def decision_scores_at(self, probabilities: Array) -> Array:
        """Return the (rows, classes) probabilities, shifted so that the predicted class is highest.

        They change only for a model with a threshold.
        """
        scores = probabilities.copy()
        scores[:, self._labels] = self._decision.decision_scores(probabilities[:, self._labels])
        return scores

    def _changed_rows(self, perturbations: Perturbations) -> Table:
        """Return the perturbed rows as an unlabelled table with the columns of the user's data.

        Columns that are computed from the changed ones, such as formulas, are computed again.
        """
        domain, rows = self.data.domain, perturbations.rows
        nodes = {
            domain.index(name): node
            for name, node in self._stored.items()
            if not perturbations.changes.keys().isdisjoint(node.sources)
        }
        changes = self._recomputed(nodes, perturbations)
        # Orange gives the metas the indices -1, -2 and so on.
        x = patched(self.data.X, rows, {i: change for i, change in changes.items() if i >= 0})
        metas = patched(self.data.metas, rows, {-1 - i: c for i, c in changes.items() if i < 0})
        # A category may have been given a value that only the model knows, and the data lacks.
        extended = {
            domain[index].name: node.variable
            for index, node in nodes.items()
            if node.variable.is_discrete and node.variable is not domain[index]
        }
        if extended:
            attributes = [extended.get(v.name, v) for v in domain.attributes]
            meta_variables = [extended.get(v.name, v) for v in domain.metas]
            domain = Domain(attributes, domain.class_vars, meta_variables)
        return bare_table(domain, x, metas)

    def with_changes(self, changes: Mapping[Name, Change]) -> Table:
        """Return a copy of the data with these changes, which keeps its labels, weights and ids."""
        changed = self._changed_rows(Perturbations(np.arange(len(self)), changes))
        table = self.data.copy()
        with table.unlocked_reference():
            table.domain, table.X, table.metas = changed.domain, changed.X, changed.metas
        return table

    def edited(self, changes: Mapping[Name, Change]) -> "OrangeAdapter":
        """Return an adapter of the same model, whose data has these changes."""
        rows = np.arange(len(self))
        adapter = self.take(rows)
        adapter.data = self.with_changes(changes)
        if self._sparse is not None:
            adapter._sparse = self._changed_input(Perturbations(rows, changes))
        return adapter

    def to_frame(self) -> pd.DataFrame:
        return table_to_frame(self.data, include_metas=True).reset_index(drop=True)

    def to_table(self, annotations: pd.DataFrame | AnnotationColumns) -> Table:
        return with_metas(self.data, annotations)
