"""A scikit-learn classifier or a callable, with an array or a DataFrame."""

from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse as sp
from sklearn.base import BaseEstimator, is_classifier, is_regressor
from sklearn.exceptions import NotFittedError
from sklearn.utils.validation import check_is_fitted

from ..core.aliases import Array, Name
from ..core.columns import Column, Role
from ..core.cutoffs import Cutoffs, check_kind
from ..core.decision import Decision, Highest, Threshold
from ..core.errors import DoubtError
from ..core.judge import Judge, decision_scores, log_scores
from ..core.matrices import by_columns, dense, patched
from ..core.misread import hides_numbers, misread_messages
from ..core.questions import Questions
from ..core.search.engine import Engine
from ..core.words import listing
from ..engines.families import scorer_for
from ..engines.thresholds import second_class_threshold
from ..engines.trees.from_xgboost import is_xgboost
from .data import column_of, names_of, role_of, take_rows
from .pipeline import PipelineTrace


class ScikitJudge(Judge):
    def __init__(self, model: Any, data: Any, cutoffs: Cutoffs = ()) -> None:
        super().__init__(cutoffs)
        self.model, self.data = model, data
        self._predictor = _predictor(model, cutoffs)
        self._names = names_of(data)
        self._order = self._model_order()
        self._trace = PipelineTrace(model, self._order)
        self.lineage = self._trace.lineage
        self.width = max(len(self._names), len(self.lineage.columns))
        self.columns = [self._describe(name) for name in self._names]
        self._scorer = next(
            (m for m in ("decision_function", "predict_proba") if hasattr(model, m)), None
        )
        if getattr(self._trace.estimator, "decision_function_shape", "") == "ovo":
            self._scorer = None
        self._decision: Decision = Highest()
        if (threshold := second_class_threshold(self._trace.estimator)) is not None:
            self._scorer, self._decision = "predict_proba", Threshold(threshold)
        if (
            self._scorer
            and not cutoffs
            and isinstance(getattr(model, "classes_", None), np.ndarray)
        ):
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
        stored = role_of(self.data, name)
        is_coded = stored is Role.NUMBER and name in self._trace.encoded
        role, read = Role.CATEGORY if is_coded else stored, bool(self.lineage.reached(name))
        return Column(name, role, numeric=stored is Role.NUMBER, read=read)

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

    def _input(self, questions: Questions) -> Any:
        if not isinstance(self.data, pd.DataFrame):
            return patched(self.data, questions.rows, questions.changes)
        frame = self.data if self._order == self._names else self.data[self._order]
        frame = frame.take(questions.rows)
        # In float32, the model would round the nudge away.
        narrow = {n: float for n, dtype in frame.dtypes.items() if dtype in ("f2", "f4")}
        frame = frame.astype(narrow) if narrow else frame
        for name, change in questions.changes.items():
            if name in frame:
                frame[name] = change.write(column_of(frame, name).copy())
        frame.index = pd.RangeIndex(len(frame))
        return frame

    @cached_property
    def _transformed(self) -> Any:
        with self.asking():
            return self._trace.transform(self._input(Questions(np.arange(len(self)))))

    def matrix(self) -> Array | None:
        matrix = self._transformed
        final = getattr(self._trace.estimator, "estimator_", self._trace.estimator)
        if sp.issparse(matrix) and is_xgboost(final):
            return None  # it takes the zeros of a sparse matrix for missing values
        try:
            return dense(matrix)
        except (TypeError, ValueError):  # the model will say what is wrong with it
            return None

    def _engine(self, large: bool) -> tuple[Engine, Decision, Array] | None:
        estimator = self._trace.estimator
        if not (scorer := self._trace.plain and scorer_for(estimator, self.cutoffs, large)):
            return None
        labels = np.arange(len(self.cutoffs) + 1) if self.cutoffs else estimator.classes_
        return scorer.engine, scorer.decision, labels

    def _call(self, method: str, questions: Questions) -> Array:
        """Ask the final estimator alone, if the preprocessing of the changes is known."""
        trace = self._trace
        if (
            trace.steps
            and trace.plain
            and self.lineage.knows(questions)
            and type(self._transformed) is np.ndarray
            and self._transformed.dtype == float
        ):
            matrix = self.lineage.patched(self._transformed, questions)
            return np.asarray(getattr(trace.estimator, method)(matrix))
        call = self._predictor if method == "predict" else getattr(self.model, method)
        return np.asarray(call(self._input(questions)))

    def _predict(self, questions: Questions) -> Array:
        labels = self._call("predict", questions)
        labels = labels[:, 0] if labels.shape[1:] == (1,) else labels
        if labels.dtype.kind == "f" and self.classes is None and (labels % 1 > 0).any():
            raise DoubtError(
                "The model returns fractions, not class labels. Give cutoffs, or a classifier."
            )
        return labels

    def _probabilities(self, questions: Questions) -> Array:
        return self._call("predict_proba", questions)

    def _standings(self, questions: Questions) -> Array:
        if self._scorer == "decision_function":
            return decision_scores(self._call("decision_function", questions))
        return log_scores(self._decision.standings(self._probabilities(questions)))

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


def _predictor(model: Any, cutoffs: Cutoffs) -> Any:
    if isinstance(model, BaseEstimator):
        if is_regressor(model) or is_classifier(model):
            check_kind(is_regressor(model), cutoffs)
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
