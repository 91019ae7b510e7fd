"""A scikit-learn estimator or a callable, with an array or a data frame."""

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
from ...core.model.adapter import FoundEngine, ModelAdapter, Outputs, log_scores, per_class_scores
from ...core.model.columns import Column, Role, groups_of
from ...core.model.cutoffs import Cutoffs
from ...core.model.decision import Decision, Highest, Threshold
from ...core.model.dummies import DummyGroups
from ...core.model.lineage import Fill, Lineage, ModelColumn, Route
from ...core.model.matrices import by_columns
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
from .binding import columns_to_give, predictor_of
from .data import (
    as_pandas,
    cells_of,
    codes_of,
    column_of,
    is_frame,
    labels_of,
    names_of,
    order_of,
    pandas_categoricals,
    stored_columns,
    take_columns,
    take_rows,
)
from .dummies import FrameDummies
from .trace import Claim, SklearnTrace
from .wrappers import is_sampler, split
from .writing import narrow_types, with_changes


class SklearnAdapter(ModelAdapter):
    def __init__(
        self, model: Any, data: Any, cutoffs: Cutoffs = (), groups: DummyGroups = ()
    ) -> None:
        """`groups` are the categories that were recognised in the reference's dummy columns."""
        super().__init__(cutoffs)
        self.model, self.data = model, data
        self._predictor = predictor_of(model, cutoffs)
        self._names = names_of(data)
        #: For the columns that are not stored as numbers. Shared with copies, and only added to.
        self._categories: dict[Name, list[Any]] = {}
        #: The values that the model lists for each column.
        self._known: dict[Name, tuple[Any, ...]] = {}
        self._dummies = FrameDummies(data, groups)
        for name, group in self._dummies.groups.items():
            self._categories[name], self._known[name] = list(group.categories), group.categories
        self.columns = []  # `failure` reads them
        with self.asking():
            self._order = columns_to_give(model, data)
            self._trace = SklearnTrace(
                model, self._order, is_frame(data), pandas_categoricals(data)
            )
        narrow = narrow_types(data, self._trace.company)
        self._narrow = {name: narrow[name] for name in narrow.keys() & self._trace.read}
        self.inexact = frozenset(self._narrow).union(self._trace.marks)
        self.width = max(len(self._names), len(self._trace.columns))
        stored = stored_columns(data)
        self._numeric = {column.name for column in stored if column.numeric}
        self.traced = Lineage(self._dummies.traced(list(self._model_columns())))
        self.columns = self._dummies.described([self._describe(column) for column in stored])
        self.uses_lineage = bool(self._trace.plain and self._trace.steps) or not all(
            column.read for column in self.columns
        )
        self.runs_foreign_code = self._trace.has_foreign_code
        self._decomposed = next(
            (m for m in ("decision_function", "predict_proba") if hasattr(model, m)), None
        )
        if getattr(self._trace.estimator, "decision_function_shape", "") == "ovo":
            self._decomposed = None
        self._decision: Decision = Highest()
        if (threshold := second_class_threshold(self._trace.estimator)) is not None:
            self._decomposed, self._decision = "predict_proba", Threshold(threshold)
        if (
            self._decomposed
            and not cutoffs
            and isinstance(getattr(model, "classes_", None), np.ndarray)
        ):
            self.classes = model.classes_
        self.has_probabilities = self.classes is not None and hasattr(model, "predict_proba")

    def _model_columns(self) -> Iterator[ModelColumn]:
        """A route knows nothing of marks or categories, and computes in double precision."""
        columns = [traced.column for traced in self._trace.columns]
        # With no engine to read them, thousands of mixed columns may as well be one.
        for column in columns if self._trace.plain else _without_repeats(columns):
            if column.route is not None and not self.inexact.isdisjoint(column.sources):
                computes = not all(isinstance(step, Fill) for step in column.route)
                if computes or not self._trace.marks.keys().isdisjoint(column.sources):
                    column = column.opaque()
            yield (
                column
                if column.route is None or column.sources <= self._numeric
                else column.opaque()
            )

    def _describe(self, stored: Column) -> Column:
        name = stored.name
        claims = [c for c in self._trace.claims.get(name, ()) if self._holds(c, stored)]
        known = self._known[name] = next((claim.values for claim in claims if claim.values), ())
        if not self._trace.placeholders.get(name, set()).isdisjoint(known):
            known = ()  # only the reference can tell whether that one is a real value too
        elif known and not stored.numeric:  # an encoder sorts them by the alphabet
            ordered = [value for value in order_of(self.data, name) if value in known]
            known = tuple(dict.fromkeys((*ordered, *known)))
        return replace(
            stored,
            role=Role.CATEGORY if claims and stored.role is Role.NUMBER else stored.role,
            categories=known,
            read=name in self._trace.read,
        )

    def _holds(self, claim: Claim, stored: Column) -> bool:
        """The user's own code may have binned or recoded it. Then its values are not the known."""
        if not claim.presumed or not stored.numeric:
            return not claim.presumed
        values = self.values(stored.name)
        known = np.array(claim.values or self._on_arrival(stored.name), object)
        found = np.isin(values, pd.to_numeric(known, errors="coerce"))
        return 2 * found.sum() > np.isfinite(values).sum()

    def _on_arrival(self, name: Name) -> Any:
        """What the final estimator gets under this name, from the user's own steps."""
        arrived = self._transformed if self._trace.steps else None
        if not isinstance(arrived, pd.DataFrame) or name not in arrived:
            return ()
        return cells_of(arrived, name)

    def __len__(self) -> int:
        return self.data.shape[0]

    def _keep(self, rows: Array) -> None:
        # All copies share the list of a column's categories, so it is made from all the rows.
        for column in self.columns:
            if column.read and column.role is Role.CATEGORY:
                self.categories(column.name)
        self.data = take_rows(self.data, rows)

    def preprocess_once(self) -> None:
        # A call to a pipeline's steps costs milliseconds, however few the rows are.
        if self._trace.plain and self._trace.steps and len(self) * self.width <= BATCH_CELLS:
            self.estimator_input(None)

    def take(self, rows: Array, tick: Tick = never_cancel) -> "SklearnAdapter":
        part = super().take(rows, tick)
        if "_transformed" in vars(self) and self._trace.plain:
            vars(part)["_transformed"] = take_rows(self._transformed, rows)
        return part

    def _share_rows(self, other: "SklearnAdapter") -> None:
        self.data, self._categories, self._numeric = other.data, other._categories, other._numeric

    @cached_property
    def _by_columns(self) -> Any:
        return by_columns(self.data)

    def values(self, name: Name) -> Array:
        if group := self._dummies.groups.get(name):
            return group.codes(partial(column_of, self._by_columns))
        if (categories := self.categories(name)) is not None:
            return codes_of(self.data, name, categories)
        return self.unmarked(name, column_of(self._by_columns, name))

    def categories(self, name: Name) -> list[Any] | None:
        if name in self._numeric:
            return None
        if name not in self._categories:
            self._categories[name] = self.labels_in(self.data, name, name)
        return self._categories[name]

    def encode(self, name: Name, labels: Sequence[Any]) -> Array:
        """These rows need not hold a value, but a model that lists its own must know it."""
        self.expect(name, labels)
        if (categories := self.categories(name)) is not None:
            held = set(categories)
            categories += [label for label in labels if label not in held]
        known = set(self._known.get(name) or labels)
        return super().encode(name, [label for label in labels if label in known])

    def expect(self, name: Name, labels: Sequence[Any]) -> None:
        """A column without any value looks like one of numbers, until text is meant for it."""
        if name in self._numeric and any(isinstance(label, str) for label in labels):
            if not np.isnan(self.values(name)).all():
                raise DoubtError(f"'{name}' holds numbers here, but text in the training data.")
            self._numeric.discard(name)

    def labels_in(self, data: Any, name: Name, own_name: Name) -> list[Any]:
        """The values that `data` has for a column of categories, without marks such as "?"."""
        marks = self._trace.text_marks.get(name, ())
        return [label for label in labels_of(data, own_name) if label not in marks]

    def _as_written(self, changes: Mapping[Name, Change]) -> dict[Name, Change]:
        """With the categories themselves in place of their codes, or else with their dummies."""
        written = dict(changes)
        for name in changes.keys() - self._numeric - self._dummies.groups.keys():
            at, codes = changes[name]
            written[name] = Change(at, np.array(self.categories(name), object)[codes.astype(int)])
        return self._dummies.spread(written)

    def with_changes(self, changes: Mapping[Name, Change]) -> Any:
        perturbations = Perturbations(np.arange(len(self)), self._as_written(changes))
        return with_changes(self.data, perturbations, self._fractions)

    def unmarked(self, name: Name, values: Array) -> Array:
        """With NaN for what the model takes for missing."""
        if name not in self._trace.marks:
            return values
        if name in self._trace.negative_is_missing:
            values = np.where(values < 0, np.nan, values)
        marks = self._rounded(name, np.array(self._trace.marks[name]))
        return np.where(np.isin(self._rounded(name, values), marks), np.nan, values)

    def _rounded(self, name: Name, values: Array) -> Array:
        with np.errstate(over="ignore"):
            return values.astype(self._narrow.get(name, float), copy=False)

    def as_asked(self, name: Name, values: Array) -> Array:
        return self.unmarked(name, self._rounded(name, values).astype(float))

    def _input(self, perturbations: Perturbations) -> Any:
        wanted = self._trace.read if self.uses_lineage else set(self._order)
        changes = self._as_written(perturbations.changes)
        changes = {name: change for name, change in changes.items() if name in wanted}
        for name in changes.keys() & self._trace.marks:  # a step onto the mark is not taken
            at, values = changes[name]
            if values.dtype.kind == "f":
                taken = ~np.isnan(self.unmarked(name, values))
                changes[name] = Change(at[taken], values[taken])
        data = self.data if self._order == self._names else take_columns(self.data, self._order)
        data = with_changes(data, Perturbations(perturbations.rows, changes), self._fractions)
        if isinstance(data, pd.DataFrame):
            data.index = pd.RangeIndex(len(data))
        return data

    @cached_property
    def _fractions(self) -> dict[Name, np.dtype]:
        if isinstance(self.data, np.ndarray) and self._trace.needs_integer_codes:
            return dict.fromkeys(self._names, np.dtype(object))
        return self._narrow

    @cached_property
    def _transformed(self) -> Any:
        with self.asking():
            return self._trace.transform(self._input(Perturbations(np.arange(len(self)))))

    def estimator_input(self, perturbations: Perturbations | None) -> Any:
        if perturbations is None:
            return self._transformed
        if self._can_patch(perturbations.changes):
            return self.traced.patched(self._transformed, perturbations)
        with self.asking():
            return self._trace.transform(self._input(perturbations))

    def _can_patch(self, names: Collection[Name]) -> bool:
        """Whether the preprocessing of these columns is known, and need not be run."""
        return (
            self.uses_lineage
            and self._trace.plain
            and self._numeric.issuperset(names)
            and self.inexact.isdisjoint(names)
            and self.traced.knows(names)
            and type(self._transformed) is np.ndarray
            and self._transformed.dtype == float
        )

    def binnings(self, name: Name) -> list[Route]:
        """Bins are relied on only where the lineage does the preprocessing, and so is checked."""
        binnings = super().binnings(name)
        return binnings if binnings and self._can_patch([name]) else []

    def _engine(self) -> FoundEngine | None:
        estimator, binder = (
            self._trace.estimator,
            InputBinder(InputLayout(), self, SklearnAdapter._open),
        )
        if not (decomposed := self._trace.plain and decompose(estimator, self.cutoffs, binder)):
            return None
        # Only an engine that rounds its input as the data does is right about such data.
        precision = np.dtype(getattr(decomposed.engine, "precision", float))
        if any(dtype != precision for dtype in self._narrow.values()):
            return None
        labels = np.arange(len(self.cutoffs) + 1) if self.cutoffs else estimator.classes_
        return found_engine(decomposed, labels, binder)

    @staticmethod
    def _open(member: Any, adapter: Any) -> tuple[Any, ModelAdapter | None] | None:
        steps, estimator = split(member)
        if not (steps := [step for step in steps if not is_sampler(step)]):
            return estimator, None
        if adapter._trace.marks or adapter._trace.text_marks:  # which may not be every member's
            return None
        # A bagged member may get only some columns, and its steps cannot be traced over all.
        if getattr(steps[0], "n_features_in_", np.inf) < len(adapter.traced.columns):
            return None
        chain = [*adapter._trace.steps, *steps, estimator]
        model = Pipeline([(str(index), step) for index, step in enumerate(chain)])
        cutoffs = (0.0,) if is_regressor(estimator) else ()
        first_row = take_rows(adapter.data, np.arange(1))
        part = SklearnAdapter(model, first_row, cutoffs, groups_of(adapter.columns))
        return (estimator, part) if part._trace.plain else None

    def _call(self, method: str, perturbations: Perturbations) -> Array:
        if self._trace.steps and self._can_patch(perturbations.changes):
            return np.asarray(
                getattr(self._trace.estimator, method)(self.estimator_input(perturbations))
            )
        call = self._predictor if method == "predict" else getattr(self.model, method)
        return np.asarray(call(self._input(perturbations)))

    def _predict(self, perturbations: Perturbations) -> Array:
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
        return self._call("predict_proba", perturbations)

    def _outputs(self, perturbations: Perturbations, n_scored: int, margins: bool) -> Outputs:
        methods = ["predict_proba"] if self.has_probabilities else []
        if (margins or not methods) and hasattr(self.model, "decision_function"):
            methods.append("decision_function")
        labels, scored = self._predict(perturbations), perturbations.part(0, n_scored)
        methods = methods if len(scored) and not self.cutoffs else []
        scores = {method: self._call(method, scored).reshape(len(scored), -1) for method in methods}
        return Outputs(labels, scores)

    def _decision_scores(self, perturbations: Perturbations) -> Array:
        if self._decomposed == "decision_function":
            return per_class_scores(self._call("decision_function", perturbations))
        return log_scores(self._decision.decision_scores(self._probabilities(perturbations)))

    def cautions(self) -> list[str]:
        texts = [
            column.name for column in self.columns if not column.numeric and not column.dummies
        ]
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
        return as_pandas(self.data)

    def to_table(self, annotations: pd.DataFrame | AnnotationColumns) -> Any:
        from Orange.data import Table, table_from_frame

        from ..orange.tables import with_metas

        if sp.issparse(self.data):
            return with_metas(Table.from_numpy(None, self.data.astype(float)), annotations)
        frame = self.to_frame()
        for column in self.columns:  # Orange knows neither decimals nor nullable types
            if column.dummies:  # the frame has only its dummies
                continue
            if column.numeric:
                frame[column.name] = column_of(frame, column.name)
            elif isinstance(frame[column.name].dtype, pd.BooleanDtype):
                frame[column.name] = frame[column.name].astype(object).astype("category")
        frame = frame.infer_objects().rename(columns=str).reset_index(drop=True)
        return with_metas(table_from_frame(frame), annotations)


def _without_repeats(columns: list[ModelColumn]) -> list[ModelColumn]:
    single = [column for column in columns if len(column.sources) == 1]
    return single + list(dict.fromkeys(column for column in columns if len(column.sources) > 1))
