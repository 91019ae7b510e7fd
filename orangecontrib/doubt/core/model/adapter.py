"""The subject of an analysis: a model with the rows that it judges."""

import copy
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

import numpy as np

from ..util.arrays import Array, Name
from ..util.batches import BATCH_CELLS
from ..util.errors import DoubtError
from ..util.parallel import on_idle_cores
from ..util.progress import Tick, never_cancel
from ..util.threads import ONE_OPENMP_THREAD
from ..util.words import listing
from .columns import Column
from .cutoffs import Cutoffs, band_names, check_kind
from .decision import Bands, changed
from .engine import IS_LARGE_JOB, AttachedEngine, engine_at_work
from .lineage import Lineage, Route
from .matrices import dense
from .outputs import Fingerprint, Outputs
from .perturbations import Change, Perturbations
from .sample import Sample

if TYPE_CHECKING:
    import pandas as pd

    from ..util.annotation_columns import AnnotationColumns

#: Calls are sized to take about this long, so that a cancel is heard in time.
BATCH_SECONDS = 0.15
#: About how many numbers a model handles in that time.
FIRST_BATCH_CELLS = 10_000_000

A = TypeVar("A", bound="ModelAdapter")


class FoundEngine(NamedTuple):
    attached: AttachedEngine
    #: Of the columns that it reads, and how to get them for some questions, or for all rows.
    lineage: Lineage
    read: Callable[["ModelAdapter", Perturbations | None], Array]
    #: Of the members that have preprocessing of their own.
    member_lineages: Sequence[Lineage]


class ModelAdapter(ABC):
    """Answers "what would the model say if these values were different?"

    Each library has one subclass.
    """

    model: Any
    data: Any
    columns: Sequence[Column]
    #: Of the columns that the last estimator reads.
    traced: Lineage
    #: The labels that the columns of standings and probabilities stand for, if known.
    classes: Array | None = None
    #: The name of what the model predicts, if it is known.
    target_name = ""
    #: Whether `probabilities` can answer.
    has_probabilities = True
    #: How many numbers make one row of the model's input.
    width: int
    #: Whether the model is known to repeat its answers.
    repeatable = False
    #: Whether the model runs code other than that of the libraries whose habits we know.
    runs_foreign_code = True
    #: Whether changed rows are preprocessed by our lineage, and not by the model's own code.
    uses_lineage = True
    #: The columns whose new values may not reach the model as they are: see `as_asked`.
    inexact: frozenset[Name] = frozenset()
    #: How many questions the model gets at once, until its pace is known.
    first_batch = 512
    #: What the model answered when it was analysed, by which a later refit is noticed.
    fingerprint: Fingerprint | None = None

    def __init__(self, cutoffs: Cutoffs) -> None:
        #: For a model that predicts numbers. Its labels are then the indices of the bands.
        self.cutoffs = cutoffs
        if cutoffs:
            self.classes, self._band_names = np.arange(len(cutoffs) + 1), band_names(cutoffs)
        #: Both are shared with the copies that `take` makes.
        self._batch_sizes: dict[str, int] = {}
        self._found_engine: list[FoundEngine] = []
        from sklearn import get_config  # here, as it takes long to import

        self._config = get_config()
        self._is_distrusted, self._row_work = False, 0
        #: Called between calls to the model, so that the work can be cancelled.
        self.tick: Tick = never_cancel

    @abstractmethod
    def __len__(self) -> int: ...

    @abstractmethod
    def values(self, name: Name) -> Array:
        """A column in the user's units, or as indices into its `categories`. NaN is missing."""

    @abstractmethod
    def categories(self, name: Name) -> Sequence[Any] | None:
        """None if the column is stored as numbers."""

    @abstractmethod
    def estimator_input(self, perturbations: Perturbations | None) -> Any:
        """The `traced` columns, as the estimator gets them. None is for the rows as they are."""

    @abstractmethod
    def with_changes(self, changes: Mapping[Name, Change]) -> Any:
        """A copy of the data, in the form that it came in."""

    @abstractmethod
    def cautions(self) -> list[str]:
        """Messages about data that seems to have been misread."""

    @abstractmethod
    def to_frame(self) -> "pd.DataFrame":
        """The data, as a new frame."""

    @abstractmethod
    def to_table(self, annotations: "pd.DataFrame | AnnotationColumns") -> Any:
        """The data as an Orange Table, with `annotations` as metas."""

    @abstractmethod
    def _keep(self, rows: Array) -> None:
        """Narrow this copy down to `rows`."""

    @abstractmethod
    def _share_rows(self: A, other: A) -> None:
        """Give this copy the rows of another model's judge."""

    @abstractmethod
    def _engine(self) -> FoundEngine | None: ...

    @abstractmethod
    def _predict(self, perturbations: Perturbations) -> Array:
        """Labels or, with cut-offs, numbers."""

    @abstractmethod
    def _probabilities(self, perturbations: Perturbations) -> Array: ...

    @abstractmethod
    def _decision_scores(self, perturbations: Perturbations) -> Array: ...

    @abstractmethod
    def _outputs(self, perturbations: Perturbations, n_scored: int, margins: bool) -> Outputs:
        """As `outputs`, but with numbers in place of the bands, and no scores for those."""

    def untraced(self: A) -> A:
        """Return a judge of the same rows that leaves all preprocessing to the model itself.

        It writes each change into the user's data, and has neither lineage nor engine.
        """
        adapter = copy.copy(self)
        adapter.uses_lineage, adapter._found_engine, adapter._batch_sizes = False, [], {}
        # Its own preprocessing costs much for each call, and an engine tells what a row costs.
        if self._found_engine:
            adapter._row_work = self.engine_work()
            rows = FIRST_BATCH_CELLS // (self.width + adapter._row_work)
            adapter.first_batch = max(self.first_batch, rows)
        return adapter

    def distrusted(self: A) -> A:
        """Return the judge to go on with once the model has contradicted an engine or the lineage.

        It assumes nothing of the model's inside, not even which columns are read.
        """
        adapter = self.untraced()
        adapter._forget()
        adapter.columns = [replace(column, read=True) for column in self.columns]
        adapter.repeatable, adapter._is_distrusted = False, True
        return adapter

    def class_name(self, label: Any) -> str:
        return self._band_names[int(label)] if self.cutoffs else str(label)

    def as_asked(self, name: Name, values: Array) -> Array:
        """New values as the data holds them: rounded, or NaN if the model takes them so."""
        return values

    def value_name(self, name: Name, value: float) -> str | None:
        """The category that a value stands for; None if the column is stored as numbers."""
        categories = self.categories(name)
        return None if categories is None else str(categories[int(value)])

    def encode(self, name: Name, labels: Sequence[Any]) -> Array:
        """Categories as `values` has them, without those that the model cannot take."""
        if (categories := self.categories(name)) is None:
            return np.array(labels, float)
        codes = {label: code for code, label in enumerate(categories)}
        return np.array([codes[label] for label in labels if label in codes], float)

    def sample(self, name: Name) -> Sample:
        """So that the judged rows can be their own reference."""
        return Sample(self.values(name), self.categories(name))

    def values_of(self, names: Sequence[Name]) -> Array:
        """(names, rows)"""
        return np.array([self.values(name) for name in names], dtype=float)

    def take(self: A, rows: Array, tick: Tick = never_cancel) -> A:
        """The same model with only these rows."""
        part = copy.copy(self)
        part._forget()
        part._keep(rows)
        part.tick = tick
        return part

    def preprocess_once(self) -> None:  # noqa: B027
        """Preprocess all rows now, if that is quicker than doing it for each part that is taken."""

    def _forget(self) -> None:
        """Drop what was worked out for the rows."""
        for name in list(vars(self)):
            if isinstance(getattr(type(self), name, None), cached_property):
                delattr(self, name)

    @cached_property
    def _parts(self) -> dict["ModelAdapter", "ModelAdapter"]:
        return {}

    def part_like(self, member: "ModelAdapter") -> "ModelAdapter":
        """The judge of one of the model's members, with these rows."""
        if member not in self._parts:
            self._parts[member] = part = copy.copy(member)
            part._forget()
            part._share_rows(self)
        return self._parts[member]

    def attach_engine(self, features: Sequence[Name], large: bool) -> AttachedEngine | None:
        """An engine for these features. Only a `large` job may wait for a compiler."""
        if not self._found_engine and not self._is_distrusted:
            with engine_at_work():
                IS_LARGE_JOB.set(large)
                if found := self._engine():
                    self._found_engine.append(found)
        if not self._found_engine:
            return None
        routes = {name: route for name in features if (route := self.lineage.monotone_route(name))}
        return replace(self._found_engine[0].attached, routes=routes)

    def engine_work(self) -> int:
        """Roughly how many numbers its engine handles for a row; 0 without one."""
        return self._found_engine[0].attached.engine.work if self._found_engine else 0

    @property
    def lineage(self) -> Lineage:
        """Of the columns that the engine reads."""
        return self._found_engine[0].lineage if self._found_engine else self.traced

    def all_lineages(self) -> list[Lineage]:
        """Return the model's own lineage, and that of each member that its engine follows."""
        members = self._found_engine[0].member_lineages if self._found_engine else ()
        return [self.traced, *members]

    @cached_property
    def _matrix(self) -> Array | None:
        with engine_at_work():
            try:
                return self._read(None)
            except (TypeError, ValueError):  # if anything is wrong with it, the model will say
                return None

    def _read(self, perturbations: Perturbations | None) -> Array:
        if self._found_engine:
            return self._found_engine[0].read(self, perturbations)
        return dense(self.estimator_input(perturbations))

    def matrix(self) -> Array | None:
        """The columns of `lineage`, dense; None if no engine may read them."""
        return self._matrix if self._found_engine else None

    def model_input(self, perturbations: Perturbations) -> Array:
        """`matrix`, with the changes."""
        matrix, names = self.matrix(), perturbations.changes
        if matrix is not None and self.inexact.isdisjoint(names) and self.lineage.knows(names):
            return self.lineage.patched(matrix, perturbations)
        return self._read(perturbations)

    def binnings(self, name: Name) -> list[Route]:
        """The ways in which a column is binned; none unless the model sees only its bins."""
        is_known = self.uses_lineage and name not in self.inexact
        return self.traced.binnings(name) if is_known else []

    def predict(self, perturbations: Perturbations) -> Array:
        """The model's own answers: classes, or numbers."""
        answers = self._ask(self._predict, perturbations)
        kind = "number" if self.cutoffs else "label"
        if answers.shape != perturbations.rows.shape:
            raise DoubtError(
                f"The model must return one {kind} per row, but gave shape {answers.shape} "
                f"for {len(perturbations)} rows. "
                "Give a model of one target, and not its probabilities."
            )
        if (answers != answers).any():
            raise DoubtError(
                f"The model gave no {kind} for some rows. Fill their missing values, "
                "as Impute does."
            )
        if self.cutoffs and answers.dtype.kind not in "iuf":
            check_kind(False, self.cutoffs)
        return answers

    def labels(self, perturbations: Perturbations) -> Array:
        answers = self.predict(perturbations)
        return np.digitize(answers, self.cutoffs) if self.cutoffs else answers

    def flips(self, perturbations: Perturbations, prediction: Array) -> Array:
        """Whether each answer differs from the `prediction` for its row."""
        return changed(prediction[perturbations.rows], self.labels(perturbations))

    def probabilities(self, perturbations: Perturbations) -> Array:
        return self._ask(self._probabilities, perturbations)

    def outputs(self, probes: Perturbations, n_scored: int, margins: bool = False) -> Outputs:
        """Ask in one batch for all labels, and for the scores of the first `n_scored` questions.

        The scores include the decision function if `margins` is set, or if there is no other.
        """
        with self.asking():
            try:
                labels, scores = self._outputs(probes, n_scored, margins)
            except (IndexError, TypeError, ValueError, NotImplementedError):
                # A model may predict and yet fail to score, as an SVM with a weightless class does.
                labels, scores = self._outputs(probes, 0, False)
        if not self.cutoffs:
            return Outputs(labels, scores)
        return Outputs(np.digitize(labels, self.cutoffs), {"predict": labels[:n_scored, None]})

    def decision_scores(self, perturbations: Perturbations) -> Array:
        """How much the model leans to each class: a guide for searches, never a label."""
        if self.cutoffs:
            return Bands.at(self.cutoffs).decision_scores(self.predict(perturbations)[:, None])
        return self._ask(self._decision_scores, perturbations)

    @contextmanager
    def asking(self) -> Iterator[None]:
        """Around every call to the model, so that it acts alike on any thread and at any time."""
        from sklearn import config_context

        try:
            with config_context(**self._config), ONE_OPENMP_THREAD:
                yield
        except (DoubtError, MemoryError):
            raise
        except Exception as error:
            raise self.failure(error) from error

    def _ask(self, answer: Callable[[Perturbations], Array], perturbations: Perturbations) -> Array:
        answers, start = [], 0
        while start < len(perturbations):
            self.tick()
            most = max(BATCH_CELLS // self.width, 1)
            size = min(self._batch_sizes.get(answer.__name__, self.first_batch), most)
            began = time.perf_counter()
            with self.asking():
                answers.append(answer(perturbations.part(start, start + size)))
            start += size
            if start <= len(perturbations):
                pace = BATCH_SECONDS / max(time.perf_counter() - began, 1e-6)
                self._batch_sizes[answer.__name__] = max(64, int(size * min(pace, 16)))
        return np.concatenate(answers) if len(answers) > 1 else answers[0]

    def _sharing_cores(self, predict: Callable[[slice], Array], count: int) -> Array:
        """Return the answers for `count` rows, from several threads if a row costs much."""

        def on_this_thread(rows: slice) -> Array:
            with self.asking():
                return predict(rows)

        if not self._row_work:
            return predict(slice(0, count))
        return np.concatenate(on_idle_cores(on_this_thread, count, self._row_work))

    def failure(self, error: Exception) -> DoubtError:
        """Put a model's exception in the user's terms."""
        names = [c.name for c in self.columns if c.numeric and c.read]
        if infinite := [name for name in names if np.isinf(self.values(name)).any()]:
            return DoubtError(
                f"The model cannot take the infinite values in {listing(infinite)}. "
                "Remove those rows, as with Select Rows, or make the values missing."
            )
        return DoubtError(
            f"The model cannot predict this data: {error}\n"
            "Give it columns and values like those that it was trained on."
        )


def log_scores(probabilities: Array) -> Array:
    """Probabilities as scores that keep their slope near 0 and 1."""
    return np.log(np.nan_to_num(probabilities, copy=False).astype(float) + 1e-300)


def per_class_scores(decision: Array) -> Array:
    """A scikit-learn decision function, with a column for each class."""
    return decision if decision.ndim == 2 else np.column_stack((-decision, decision))
