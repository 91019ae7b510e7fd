"""The `ModelAdapter` for a scikit-learn estimator or a function, with an array or a data frame.

The core gives it *perturbations*: rows of the data with some values changed, in which a category
is a *code*, its index in `categories`. The adapter writes those into data of the user's own kind
and calls the model. Where the trace knows the *route* from a column to the final estimator's
input, it patches that input and skips the preprocessing. An *opaque* column has no known route.

The *lineage* is our copy of the preprocessing, made of those routes. An *engine* is a fast stand-in
that bounds the model's scores. A *tick* is a callback that may raise to cancel.
"""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse as sp
from sklearn.base import BaseEstimator, is_regressor
from sklearn.pipeline import Pipeline

from ...core.features.misread import date_messages, hides_dates, hides_numbers, misread_messages
from ...core.model.adapter import FoundEngine, ModelAdapter, log_scores, per_class_scores
from ...core.model.columns import Column, Role, groups_of
from ...core.model.cutoffs import Cutoffs
from ...core.model.decision import Decision, Highest, Threshold
from ...core.model.dummies import DummyGroups
from ...core.model.lineage import Fill, Lineage, ModelColumn, Route
from ...core.model.matrices import by_columns
from ...core.model.outputs import Outputs
from ...core.model.perturbations import Change, Perturbations
from ...core.util.annotation_columns import AnnotationColumns
from ...core.util.arrays import Array, Name
from ...core.util.batches import BATCH_CELLS
from ...core.util.errors import DoubtError
from ...core.util.progress import Tick, never_cancel
from ...engines.families import decompose, found_engine
from ...engines.preprocessing.input_binder import InputBinder
from ...engines.preprocessing.input_layout import InputLayout
from ...engines.thresholds import second_class_threshold
from .binding import input_names, predictor_of
from .data import (
    as_pandas,
    cells_of,
    codes_of,
    column_of,
    is_frame,
    labels_of,
    names_of,
    ordered_categories,
    pandas_categoricals,
    stored_columns,
    take_columns,
    take_rows,
)
from .dummies import FrameDummies
from .trace import CategoryUse, SklearnTrace
from .wrappers import is_sampler, split
from .writing import narrow_types, with_changes


class SklearnAdapter(ModelAdapter):
    """A fitted estimator or a function, bound to the rows that it judges."""

    def __init__(
        self, model: Any, data: Any, cutoffs: Cutoffs = (), groups: DummyGroups = ()
    ) -> None:
        """Check the model against the data, trace it, and describe how the model uses each column.

        `groups` are the categories that were recognised in the reference's dummy columns.
        """
        super().__init__(cutoffs)
        self.model, self.data = model, data
        self._predictor = predictor_of(model, cutoffs)
        self._names = names_of(data)
        #: The labels of the columns that are not stored as numbers. Copies of the adapter share
        #: these lists, which only grow, so that a code means the same to all of them.
        self._categories: dict[Name, list[Any]] = {}
        #: The categories that the model knows for each column; none if it does not tell.
        self._known: dict[Name, tuple[Any, ...]] = {}
        self._dummies = FrameDummies(data, groups)
        for name, group in self._dummies.groups.items():
            self._categories[name], self._known[name] = list(group.categories), group.categories
        self.columns = []  # If the model raises an error below, its message reads these.
        with self.asking():
            self._input_names = input_names(model, data)
            trace = self._trace = SklearnTrace(
                model, self._input_names, is_frame(data), pandas_categoricals(data)
            )
        narrow = narrow_types(data, trace.companions)
        #: The types of the columns that the model reads in less than double precision.
        self._narrow = {name: narrow[name] for name in narrow.keys() & trace.read}
        self.inexact = frozenset(self._narrow).union(trace.missing_marks)
        self.width = max(len(self._names), len(trace.columns))
        stored = stored_columns(data)
        self._numeric = {column.name for column in stored if column.numeric}
        self.traced = Lineage(self._dummies.with_category_sources(list(self._model_columns())))
        self.columns = self._dummies.described([self._describe(column) for column in stored])
        reads_all = all(column.read for column in self.columns)
        self.uses_lineage = bool(trace.understood and trace.steps) or not reads_all
        self.runs_foreign_code = trace.has_foreign_code

        #: The method whose scores, one for each class, guide a search; None if there is none.
        self._score_method = next(
            (name for name in ("decision_function", "predict_proba") if hasattr(model, name)), None
        )
        if getattr(trace.estimator, "decision_function_shape", "") == "ovo":
            self._score_method = None  # Its scores are for pairs of classes.
        self._decision: Decision = Highest()
        if (threshold := second_class_threshold(trace.estimator)) is not None:
            self._score_method, self._decision = "predict_proba", Threshold(threshold)
        classes = getattr(model, "classes_", None)
        if self._score_method and not cutoffs and isinstance(classes, np.ndarray):
            self.classes = classes
        self.has_probabilities = self.classes is not None and hasattr(model, "predict_proba")

    def _model_columns(self) -> Iterator[ModelColumn]:
        """Yield the final estimator's input columns, each opaque unless its route is exact.

        A route computes with numbers in double precision, and takes only NaN for missing.
        """
        columns = [traced.column for traced in self._trace.columns]
        if not self._trace.understood:
            # No engine will read them, so columns that mix the same sources may as well be one.
            mixed = dict.fromkeys(column for column in columns if len(column.sources) > 1)
            columns = [column for column in columns if len(column.sources) == 1] + list(mixed)
        for column in columns:
            if column.route is not None:
                computes = not all(isinstance(step, Fill) for step in column.route)
                inexact = self.inexact if computes else self._trace.missing_marks.keys()
                if not (column.sources <= self._numeric and inexact.isdisjoint(column.sources)):
                    column = column.opaque()
            yield column

    def _describe(self, stored: Column) -> Column:
        """Return a column's description, completed by the role and categories that the model has.

        The categories are also kept in `_known`.
        """
        name = stored.name
        uses = [use for use in self._trace.category_uses.get(name, ()) if self._holds(use, stored)]
        known = self._known[name] = next((use.values for use in uses if use.values), ())
        if not self._trace.placeholders.get(name, set()).isdisjoint(known):
            known = ()  # Only the reference can tell whether an imputer's filler is real too.
        elif known and not stored.numeric:  # An encoder has sorted them, so restore their order.
            ordered = [value for value in ordered_categories(self.data, name) if value in known]
            known = tuple(dict.fromkeys((*ordered, *known)))
        role = Role.CATEGORY if uses and stored.role is Role.NUMBER else stored.role
        return replace(stored, role=role, categories=known, read=name in self._trace.read)

    def _holds(self, use: CategoryUse, stored: Column) -> bool:
        """Return whether a step that takes a column for categories does get the user's values.

        The user's own code may come before the step, and bin or recode them. Such a use is
        believed of a numeric column if most of its values are among those that the step gets.
        """
        if not use.presumed or not stored.numeric:
            return not use.presumed
        values = self.values(stored.name)
        known = np.array(use.values or self._preprocessed_column(stored.name), object)
        is_known = np.isin(values, pd.to_numeric(known, errors="coerce"))
        return 2 * is_known.sum() > np.isfinite(values).sum()

    def _preprocessed_column(self, name: Name) -> Any:
        """Return the preprocessed column of this name as an array; () if there is no such one."""
        frame = self._transformed if self._trace.steps else None
        return cells_of(frame, name) if isinstance(frame, pd.DataFrame) and name in frame else ()

    def __len__(self) -> int:
        return self.data.shape[0]

    def _keep(self, rows: Array) -> None:
        """Narrow this copy of the adapter down to these rows."""
        # All copies share the list of a column's categories, so make it while all rows are here.
        for column in self.columns:
            if column.read and column.role is Role.CATEGORY:
                self.categories(column.name)
        self.data = take_rows(self.data, rows)

    def preprocess_once(self) -> None:
        """Preprocess all rows now, if they fit in a batch, so that `take` can reuse the result.

        A call to a pipeline's steps costs milliseconds, however few the rows are.
        """
        if self._trace.understood and self._trace.steps and len(self) * self.width <= BATCH_CELLS:
            self.estimator_input(None)

    def take(self, rows: Array, tick: Tick = never_cancel) -> "SklearnAdapter":
        """Return an adapter for only these rows, with their preprocessed form if that is cached."""
        subset = super().take(rows, tick)
        if "_transformed" in vars(self) and self._trace.understood:
            vars(subset)["_transformed"] = take_rows(self._transformed, rows)
        return subset

    def _share_rows(self, other: "SklearnAdapter") -> None:
        """Point this new adapter at another's rows, and code their categories as that one does."""
        self.data, self._categories, self._numeric = other.data, other._categories, other._numeric

    @cached_property
    def _by_columns(self) -> Any:
        """The data, converted to CSC if it is sparse, so that a column is quick to read."""
        return by_columns(self.data)

    def values(self, name: Name) -> Array:
        """Return a column as floats: its numbers, or its categories' codes. NaN is missing."""
        if group := self._dummies.groups.get(name):
            return group.codes(partial(column_of, self._by_columns))
        if (categories := self.categories(name)) is not None:
            return codes_of(self.data, name, categories)
        return self.unmarked(name, column_of(self._by_columns, name))

    def categories(self, name: Name) -> list[Any] | None:
        """Return the labels that a column's codes stand for; None if it is stored as numbers."""
        if name in self._numeric:
            return None
        if name not in self._categories:
            self._categories[name] = self.labels_in(self.data, name, name)
        return self._categories[name]

    def encode(self, name: Name, labels: Sequence[Any]) -> Array:
        """Return the codes of these labels, leaving out any that the model's own list lacks.

        A label that none of these rows has gets a new code.
        """
        self.expect_labels(name, labels)
        if (categories := self.categories(name)) is not None:
            present = set(categories)
            categories += [label for label in labels if label not in present]
        known = set(self._known.get(name) or labels)
        return super().encode(name, [label for label in labels if label in known])

    def expect_labels(self, name: Name, labels: Sequence[Any]) -> None:
        """Prepare a column to take these labels, or refuse text for one that holds numbers.

        A column that is all missing looks numeric, until text is meant for it.
        """
        if name in self._numeric and any(isinstance(label, str) for label in labels):
            if not np.isnan(self.values(name)).all():
                raise DoubtError(f"'{name}' holds numbers here, but text in the training data.")
            self._numeric.discard(name)

    def labels_in(self, data: Any, name: Name, name_in_data: Name) -> list[Any]:
        """Return the categories that `data` has for a column, without marks of missing like "?"."""
        marks = self._trace.missing_texts.get(name, ())
        return [label for label in labels_of(data, name_in_data) if label not in marks]

    def _decoded(self, changes: Mapping[Name, Change]) -> dict[Name, Change]:
        """Return the changes as the data stores them: codes become labels, or dummy columns."""
        decoded = dict(changes)
        for name in changes.keys() - self._numeric - self._dummies.groups.keys():
            positions, codes = changes[name]
            labels = np.array(self.categories(name), object)
            decoded[name] = Change(positions, labels[codes.astype(int)])
        return self._dummies.expanded(decoded)

    def with_changes(self, changes: Mapping[Name, Change]) -> Any:
        """Return a copy of all the data with these changes, in the form in which it came."""
        perturbations = Perturbations(np.arange(len(self)), self._decoded(changes))
        return with_changes(self.data, perturbations, self._fraction_types)

    def unmarked(self, name: Name, values: Array) -> Array:
        """Return a column's values with NaN for those that the model takes for missing, like -1."""
        if name not in self._trace.missing_marks:
            return values
        if name in self._trace.negative_is_missing:
            values = np.where(values < 0, np.nan, values)
        marks = self._rounded(name, np.array(list(self._trace.missing_marks[name])))
        return np.where(np.isin(self._rounded(name, values), marks), np.nan, values)

    def _rounded(self, name: Name, values: Array) -> Array:
        """Return the values in the precision in which the model gets this column."""
        with np.errstate(over="ignore"):
            return values.astype(self._narrow.get(name, float), copy=False)

    def as_stored(self, name: Name, values: Array) -> Array:
        """Return new values as the model would see them: rounded, or NaN if taken for missing."""
        return self.unmarked(name, self._rounded(name, values).astype(float))

    def _perturbed_data(self, perturbations: Perturbations) -> Any:
        """Return the perturbed rows as input for the whole model, in the user's kind of data.

        A change is skipped if the model does not read its column, or would take it for missing.
        """
        read = self._trace.read if self.uses_lineage else set(self._input_names)
        changes = self._decoded(perturbations.changes)
        changes = {name: change for name, change in changes.items() if name in read}
        for name in changes.keys() & self._trace.missing_marks:
            positions, values = changes[name]
            if values.dtype.kind == "f":
                kept = ~np.isnan(self.unmarked(name, values))
                changes[name] = Change(positions[kept], values[kept])
        data = self.data
        if self._input_names != self._names:
            data = take_columns(data, self._input_names)
        data = with_changes(data, Perturbations(perturbations.rows, changes), self._fraction_types)
        if isinstance(data, pd.DataFrame):
            data.index = pd.RangeIndex(len(data))
        return data

    @cached_property
    def _fraction_types(self) -> dict[Name, np.dtype]:
        """The type that each integer column takes when it gets a fraction, unless that is double.

        An array for CatBoost becomes one of objects, so that its categories can stay integers.
        """
        if isinstance(self.data, np.ndarray) and self._trace.needs_integer_codes:
            return dict.fromkeys(self._names, np.dtype(object))
        return self._narrow

    @cached_property
    def _transformed(self) -> Any:
        """The unchanged rows after the model's preprocessing, as its final estimator gets them."""
        with self.asking():
            return self._trace.transform(self._perturbed_data(Perturbations(np.arange(len(self)))))

    def estimator_input(self, perturbations: Perturbations | None) -> Any:
        """Return the final estimator's input for the perturbations, or with None for all rows.

        It is an array, a sparse matrix or a frame: whichever the model's last step gives.
        """
        if perturbations is None:
            return self._transformed
        if self._can_patch(perturbations.changes):
            return self.traced.patched(self._transformed, perturbations)
        with self.asking():
            return self._trace.transform(self._perturbed_data(perturbations))

    def _can_patch(self, names: Collection[Name]) -> bool:
        """Return whether changes of these columns can follow known routes into `_transformed`."""
        return (
            self.uses_lineage
            and self._trace.understood
            and self._numeric.issuperset(names)
            and self.inexact.isdisjoint(names)
            and self.traced.knows(names)
            and type(self._transformed) is np.ndarray
            and self._transformed.dtype == float
        )

    def binnings(self, name: Name) -> list[Route]:
        """Return the routes that bin a column; none unless the model sees only its bins.

        The routes are given only if they also serve to patch the estimator's input, because only
        then are they checked against the model.
        """
        binnings = super().binnings(name)
        return binnings if binnings and self._can_patch([name]) else []

    def _engine(self) -> FoundEngine | None:
        """Return a fast engine for the model; None if its estimator or its steps allow none."""
        estimator, binder = self._trace.estimator, InputBinder(InputLayout(), self, _open_member)
        decomposed = self._trace.understood and decompose(estimator, self.cutoffs, binder)
        if not decomposed:
            return None
        # An engine is right about single-precision data only if it rounds its input likewise.
        precision = np.dtype(getattr(decomposed.engine, "precision", float))
        if any(dtype != precision for dtype in self._narrow.values()):
            return None
        labels = np.arange(len(self.cutoffs) + 1) if self.cutoffs else estimator.classes_
        return found_engine(decomposed, labels, binder)

    def _call(self, method: str, perturbations: Perturbations) -> Array:
        """Return what this method of the model gives, skipping the preprocessing if possible."""
        if self._trace.steps and self._can_patch(perturbations.changes):
            call = getattr(self._trace.estimator, method)
            return np.asarray(call(self.estimator_input(perturbations)))
        call = self._predictor if method == "predict" else getattr(self.model, method)
        return np.asarray(call(self._perturbed_data(perturbations)))

    def _predict(self, perturbations: Perturbations) -> Array:
        """Return a label, or a regression's number, for each perturbation. Refuse anything else."""
        labels = self._sharing_cores(
            lambda rows: self._call("predict", perturbations.part(rows.start, rows.stop)),
            len(perturbations),
        )
        labels = labels[:, 0] if labels.shape[1:] == (1,) else labels
        if labels.ndim == 2 and isinstance(self.model, BaseEstimator):
            raise DoubtError(
                f"The model predicts {labels.shape[1]} targets. Fit a model for each target, "
                "or give a function that returns one of them."
            )
        if labels.dtype.kind == "f" and self.classes is None and (labels % 1 > 0).any():
            raise DoubtError(
                "The model returns fractions, not class labels. Give cutoffs, or a classifier."
            )
        return labels

    def _probabilities(self, perturbations: Perturbations) -> Array:
        """Return the model's probabilities, shaped (perturbations, classes)."""
        return self._call("predict_proba", perturbations)

    def _outputs(self, perturbations: Perturbations, n_scored: int, margins: bool) -> Outputs:
        """Return all predictions, and a classifier's scores for the first `n_scored` of them.

        The scores are its probabilities, and its decision function if `margins` asks for that or
        if there are no probabilities.
        """
        methods = ["predict_proba"] if self.has_probabilities else []
        if (margins or not methods) and hasattr(self.model, "decision_function"):
            methods.append("decision_function")
        labels, scored = self._predict(perturbations), perturbations.part(0, n_scored)
        methods = methods if len(scored) and not self.cutoffs else []
        scores = {method: self._call(method, scored).reshape(len(scored), -1) for method in methods}
        return Outputs(labels, scores)

    def _decision_scores(self, perturbations: Perturbations) -> Array:
        """Return (perturbations, classes) scores, of which the predicted class has the highest.

        They are the decision function, or else log-probabilities, which still differ near 0 and 1.
        If the model has a probability threshold, the probabilities are first adjusted for it.
        """
        if self._score_method == "decision_function":
            return per_class_scores(self._call("decision_function", perturbations))
        return log_scores(self._decision.decision_scores(self._probabilities(perturbations)))

    def cautions(self) -> list[str]:
        """Return warnings about numbers or dates stored as text, and columns in the wrong order."""
        texts = [c.name for c in self.columns if not c.numeric and not c.dummies]
        head = take_rows(self.data, np.arange(min(len(self), 50))) if texts else None
        cautions = misread_messages([n for n in texts if hides_numbers(cells_of(head, n))], [])
        dates = [n for n in texts if n in self._trace.read and hides_dates(cells_of(head, n))]
        cautions += date_messages(dates, "Convert them first, with pandas.to_datetime for example.")
        if self._trace.is_shuffled:
            cautions.append(
                "The model reads its columns by position, and was fitted on them in another "
                "order. Put them in that order."
            )
        return cautions

    def to_frame(self) -> pd.DataFrame:
        """Return the data as a new pandas frame."""
        return as_pandas(self.data)

    def to_table(self, annotations: pd.DataFrame | AnnotationColumns) -> Any:
        """Return the data as an Orange Table, with the annotations as its metas."""
        from Orange.data import Table, table_from_frame

        from ..orange.tables import with_metas

        if sp.issparse(self.data):
            return with_metas(Table.from_numpy(None, self.data.astype(float)), annotations)
        frame = self.to_frame()
        for column in self.columns:  # Orange knows neither decimals nor nullable types.
            if column.dummies:  # The frame has only this category's dummies.
                continue
            if column.numeric:
                frame[column.name] = column_of(frame, column.name)
            elif isinstance(frame[column.name].dtype, pd.BooleanDtype):
                frame[column.name] = frame[column.name].astype(object).astype("category")
        frame = frame.infer_objects().rename(columns=str).reset_index(drop=True)
        return with_metas(table_from_frame(frame), annotations)


def _open_member(member: Any, parent: Any) -> tuple[Any, ModelAdapter | None] | None:
    """Return an ensemble member's final estimator, and an adapter that traces its preprocessing.

    That adapter follows the user's columns through the steps of the `parent` adapter's model, and
    then through the member's. It is None if the member has no steps. The whole result is None if
    they cannot be traced.
    """
    steps, estimator = split(member)
    steps = [step for step in steps if not is_sampler(step)]
    if not steps:
        return estimator, None
    if parent._trace.missing_marks or parent._trace.missing_texts:
        return None  # The trace does not tell which members take those values for missing.
    # A bagged member may get only some columns, and its steps cannot be traced over all.
    if getattr(steps[0], "n_features_in_", np.inf) < len(parent.traced.columns):
        return None
    chain = [*parent._trace.steps, *steps, estimator]
    model = Pipeline([(str(index), step) for index, step in enumerate(chain)])
    cutoffs = (0.0,) if is_regressor(estimator) else ()  # A regressor is refused without any.
    first_row = take_rows(parent.data, np.arange(1))
    adapter = SklearnAdapter(model, first_row, cutoffs, groups_of(parent.columns))
    return (estimator, adapter) if adapter._trace.understood else None
