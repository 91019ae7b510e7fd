"""The subject of an analysis: a model with the rows that it judges."""

import copy
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np

from .aliases import Array, Changes, Name
from .columns import Column
from .decision import Decision, Highest
from .errors import DoubtError
from .moves.plan import Plan
from .search.engine import AttachedEngine
from .words import listing

if TYPE_CHECKING:
    import pandas as pd

#: The most numbers that one call to the model is given.
BATCH_CELLS = 2_000_000
#: Calls are sized to take about this long, so that a cancel is heard in time.
BATCH_SECONDS = 0.15

S = TypeVar("S", bound="Judge")
Question = Callable[[Array, Changes], Array]


class Judge(ABC):
    """Answers "what would the model say if these values were different?"

    A question is an array of `rows`, which may repeat, and `changes` in the
    user's own units. Each library has one subclass.
    """

    data: Any
    columns: Sequence[Column]
    #: The labels that the columns of scores and probabilities stand for, if known.
    classes: Array | None = None
    #: How the model picks its class from its probabilities.
    decision: Decision = Highest()
    #: How many numbers make one row of the model's input.
    width: int
    #: Whether the model is known to repeat its answers.
    repeatable = False
    #: Called between calls to the model; it cancels the work by raising.
    tick: Callable[[], object] | None = None

    def __init__(self) -> None:
        self._batch_sizes: dict[str, int] = {}

    @abstractmethod
    def __len__(self) -> int: ...

    @abstractmethod
    def values(self, name: Name) -> Array:
        """A numeric column in the user's units."""

    @abstractmethod
    def matrix(self) -> Array | None:
        """The rows as an engine's estimator sees them; None if no engine may read them."""

    @abstractmethod
    def attach_engine(self, features: Sequence[Name], large: bool) -> AttachedEngine | None:
        """An engine for this model. Only a `large` job may wait for a compiler."""

    @abstractmethod
    def cautions(self) -> list[str]:
        """Messages about data that seems to have been misread."""

    @abstractmethod
    def to_frame(self) -> "pd.DataFrame":
        """The data, as a new frame."""

    @abstractmethod
    def to_table(self, annotations: "pd.DataFrame") -> Any:
        """The data as an Orange Table, with `annotations` as metas."""

    @abstractmethod
    def _keep(self, rows: Array) -> None:
        """Narrow this copy down to `rows`."""

    @abstractmethod
    def _labels(self, rows: Array, changes: Changes) -> Array: ...

    @abstractmethod
    def _probabilities(self, rows: Array, changes: Changes) -> Array: ...

    @abstractmethod
    def _scores(self, rows: Array, changes: Changes) -> Array: ...

    def class_name(self, label: Any) -> str:
        return str(label)

    def take(self: S, rows: Array, tick: Callable[[], object] | None = None) -> S:
        """The same model with only these rows."""
        part = copy.copy(self)
        part._keep(rows)
        part.tick = tick
        return part

    def labels(self, rows: Array, changes: Changes) -> Array:
        """The model's own classes."""
        labels = self._ask(self._labels, rows, changes)
        if labels.shape != rows.shape:
            raise DoubtError(
                f"The model must return one label per row, but gave shape {labels.shape} "
                f"for {len(rows)} rows. Give a classifier's labels, not its probabilities."
            )
        if (labels != labels).any():
            raise DoubtError("The model gave no class for some rows. Impute their values.")
        return labels

    def probabilities(self, rows: Array, changes: Changes) -> Array:
        return self._ask(self._probabilities, rows, changes)

    def scores(self, rows: Array, changes: Changes) -> Array:
        """How much the model leans to each class: a guide for searches, never a label."""
        return self._ask(self._scores, rows, changes)

    def labels_with(self, plan: Plan, rows: Array, features: Array, values: Array) -> Array:
        """The classes when, in each question, one feature of the plan has a new value."""
        size = max(1, BATCH_CELLS // self.width)
        answers = []
        for start in range(0, len(rows), size):
            part = slice(start, start + size)
            changes = {
                plan.features[feature]: np.where(features[part] == feature, values[part], np.nan)
                for feature in np.flatnonzero(np.bincount(features[part]))
            }
            answers.append(self.labels(rows[part], changes))
        return np.concatenate(answers)

    def _ask(self, question: Question, rows: Array, changes: Changes) -> Array:
        answers, start = [], 0
        while start < len(rows):
            if self.tick:
                self.tick()
            size = min(self._batch_sizes.get(question.__name__, 512), BATCH_CELLS // self.width)
            part = slice(start, start + max(size, 1))
            began = time.perf_counter()
            try:
                answer = question(rows[part], {k: v[part] for k, v in changes.items()})
            except (DoubtError, MemoryError):
                raise
            except Exception as error:
                raise self.failure(error) from error
            answers.append(answer)
            if part.stop <= len(rows):
                pace = BATCH_SECONDS / max(time.perf_counter() - began, 1e-6)
                self._batch_sizes[question.__name__] = max(64, int(size * min(pace, 16)))
            start = part.stop
        return np.concatenate(answers) if len(answers) > 1 else answers[0]

    def failure(self, error: Exception) -> DoubtError:
        """Put a model's exception in the user's terms."""
        names = [c.name for c in self.columns if c.numeric and c.read]
        if infinite := [name for name in names if np.isinf(self.values(name)).any()]:
            return DoubtError(
                f"The model cannot take the infinite values in {listing(infinite)}. "
                "Remove those rows, or make the values missing."
            )
        return DoubtError(f"The model cannot predict this data: {error}")


def log_scores(probabilities: Array) -> Array:
    """Probabilities as scores that keep their slope near 0 and 1."""
    return np.log(np.nan_to_num(probabilities, copy=False).astype(float) + 1e-300)


def decision_scores(decision: Array) -> Array:
    """A scikit-learn decision function, with a column for each class."""
    return decision if decision.ndim == 2 else np.column_stack((-decision, decision))
