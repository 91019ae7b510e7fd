"""A scikit-learn classifier or a callable, with an array or a DataFrame."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse as sp
from sklearn.base import BaseEstimator, is_regressor
from sklearn.exceptions import NotFittedError
from sklearn.utils.validation import check_is_fitted

from ..core.aliases import Array, Changes, Name
from ..core.columns import Column
from ..core.decision import Threshold
from ..core.errors import DoubtError
from ..core.judge import Judge, decision_scores, log_scores
from ..core.matrices import by_columns, dense, patched
from ..core.misread import hides_numbers, misread_messages
from ..core.search.engine import AttachedEngine
from ..core.search.grid import travel
from ..core.words import listing
from ..engines.families import classifier_scorer
from ..engines.thresholds import second_class_threshold
from ..engines.trees.from_xgboost import is_xgboost
from .data import column_of, kind_of, names_of, take_rows
from .pipeline import PipelineTrace


class ScikitJudge(Judge):
    def __init__(self, model: Any, data: Any) -> None:
        super().__init__()
        self.model, self.data = model, data
        self._predict = _predictor(model)
        self._names = names_of(data)
        self._order = self._model_order()
        self._positions = {name: index for index, name in enumerate(self._order)}
        self._trace = PipelineTrace(model, len(self._order))
        self.width = max(len(self._names), self._trace.width)
        self.columns = [self._describe(name) for name in self._names]
        self._scorer = next(
            (m for m in ("decision_function", "predict_proba") if hasattr(model, m)), None
        )
        if getattr(self._trace.estimator, "decision_function_shape", "") == "ovo":
            self._scorer = None
        if (threshold := second_class_threshold(self._trace.estimator)) is not None:
            self._scorer, self.decision = "predict_proba", Threshold(threshold)
        if self._scorer and isinstance(getattr(model, "classes_", None), np.ndarray):
            self.classes = model.classes_

    def _model_order(self) -> list[Name]:
        """The columns to give the model, in the order that it was fitted on."""
        fitted = getattr(self.model, "feature_names_in_", None)
        if fitted is not None and isinstance(self.data, pd.DataFrame):
            if missing := [name for name in fitted if name not in self.data.columns]:
                raise DoubtError(
                    f"The model needs {listing(missing)}, which the data lacks. "
                    "Add or rename the column."
                )
            return list(fitted)
        expected = getattr(self.model, "n_features_in_", len(self._names))
        if expected != len(self._names):
            raise DoubtError(
                f"The model was fitted on {expected} columns, but the data has {len(self._names)}."
            )
        return self._names

    def _describe(self, name: Name) -> Column:
        reached = self._trace.reached.get(self._positions.get(name, -1), [])
        kind = kind_of(self.data, name)
        encoded = "categorical" if any(lineage.encoded for _, lineage in reached) else ""
        return Column(name, not kind, kind or encoded, read=bool(reached))

    def __len__(self) -> int:
        return self.data.shape[0]

    def _keep(self, rows: Array) -> None:
        self.data = take_rows(self.data, rows)
        for name in ("_transformed", "_by_columns"):
            self.__dict__.pop(name, None)

    @cached_property
    def _by_columns(self) -> Any:
        return by_columns(self.data)

    def values(self, name: Name) -> Array:
        return column_of(self._by_columns, name)

    def _input(self, rows: Array | None, changes: Changes) -> Any:
        if isinstance(self.data, pd.DataFrame):
            frame = self.data if self._order == self._names else self.data[self._order]
            frame = frame.copy() if rows is None else frame.take(rows)
            # In float32, the model would round the nudge away.
            narrow = {n: float for n, dtype in frame.dtypes.items() if dtype in ("f2", "f4")}
            frame = frame.astype(narrow) if narrow else frame
            for name, new in changes.items():
                if name in self._positions:
                    frame[name] = np.where(np.isnan(new), column_of(frame, name), new)
            frame.index = pd.RangeIndex(len(frame))
            return frame
        if rows is None:
            return self.data.copy()
        if sp.issparse(self.data):
            changes = {
                n: np.where(np.isnan(v), self.values(n)[rows], v) for n, v in changes.items()
            }
            return patched(self.data, rows, changes)
        matrix = self.data.take(rows, axis=0)
        for name, new in changes.items():
            np.copyto(matrix[:, name], new, where=~np.isnan(new))
        return matrix

    @cached_property
    def _transformed(self) -> Any:
        try:
            return self._trace.transform(self._input(None, {}))
        except Exception as error:
            raise self.failure(error) from error

    def matrix(self) -> Array | None:
        matrix = self._transformed
        final = getattr(self._trace.estimator, "estimator_", self._trace.estimator)
        if sp.issparse(matrix) and is_xgboost(final):
            return None  # it takes the zeros of a sparse matrix for missing values
        try:
            return dense(matrix)
        except (TypeError, ValueError):  # the model will say what is wrong with it
            return None

    def attach_engine(self, features: Sequence[Name], large: bool) -> AttachedEngine | None:
        routes = {
            index: route
            for index, name in enumerate(features)
            if (route := self._trace.route(self._positions.get(name, -1)))
        }
        estimator = self._trace.estimator
        if not (scorer := routes and self._trace.plain and classifier_scorer(estimator, large)):
            return None
        return AttachedEngine(scorer.engine, scorer.decision, estimator.classes_, routes)

    def _call(self, method: str, rows: Array, changes: Changes) -> Array:
        """Ask the final estimator alone, if the preprocessing of the changes is known."""
        trace = self._trace
        if trace.steps and trace.plain and type(self._transformed) is np.ndarray:
            routes = [trace.route(self._positions.get(name, -1)) for name in changes]
            if self._transformed.dtype == float and all(routes):
                matrix = self._transformed.take(rows, axis=0)
                for (position, route), new in zip(
                    filter(None, routes), changes.values(), strict=True
                ):
                    np.copyto(matrix[:, position], travel(route, new), where=~np.isnan(new))
                return np.asarray(getattr(trace.estimator, method)(matrix))
        call = self._predict if method == "predict" else getattr(self.model, method)
        return np.asarray(call(self._input(rows, changes)))

    def _labels(self, rows: Array, changes: Changes) -> Array:
        labels = self._call("predict", rows, changes)
        labels = labels[:, 0] if labels.shape[1:] == (1,) else labels
        if labels.dtype.kind == "f" and self.classes is None and (labels % 1 > 0).any():
            raise DoubtError("The model returns fractions, not class labels. Use a classifier.")
        return labels

    def _probabilities(self, rows: Array, changes: Changes) -> Array:
        return self._call("predict_proba", rows, changes)

    def _scores(self, rows: Array, changes: Changes) -> Array:
        if self._scorer == "decision_function":
            return decision_scores(self._call("decision_function", rows, changes))
        return log_scores(self.decision.standings(self._probabilities(rows, changes)))

    def cautions(self) -> list[str]:
        if not isinstance(self.data, pd.DataFrame):
            return []
        texts = (c.name for c in self.columns if not c.numeric)
        return misread_messages([n for n in texts if hides_numbers(self.data[n].array[:50])], [])

    def to_frame(self) -> pd.DataFrame:
        if sp.issparse(self.data):
            return pd.DataFrame.sparse.from_spmatrix(self.data)
        return pd.DataFrame(self.data, copy=True)

    def to_table(self, annotations: pd.DataFrame) -> Any:
        from Orange.data import Table, table_from_frame

        from ..orange.tables import with_metas

        if sp.issparse(self.data):
            return with_metas(Table.from_numpy(None, self.data.copy()), annotations)
        frame = self.to_frame().infer_objects().rename(columns=str).reset_index(drop=True)
        return with_metas(table_from_frame(frame), annotations)


def _predictor(model: Any) -> Any:
    if isinstance(model, BaseEstimator):
        if is_regressor(model):
            raise DoubtError("The model is a regressor. Doubt needs a classifier.")
        if hasattr(model, "fit") and type(model).__module__.startswith(("sklearn.", "xgboost.")):
            try:
                check_is_fitted(model)
            except NotFittedError as error:
                raise DoubtError("The model is not fitted. Call its fit method first.") from error
    predict = getattr(model, "predict", model)
    if isinstance(model, type) or not callable(predict):
        raise DoubtError(
            "The model must be a fitted classifier, or a function that returns labels."
        )
    return predict
