"""A fitted model together with the rows that it judges, behind one interface for all libraries.

The core never touches an Orange Table or a scikit-learn estimator. It asks a `ModelAdapter` what
the model would say about `Perturbations`, which are copies of the rows with some values changed.
Each such copy is called a point. `adapters/orange` and `adapters/sklearn` have one subclass each.

The data has two forms. The user's columns, known by name, are what is nudged. The model's columns,
known by position, are what its estimator reads after preprocessing. A `Lineage` is our copy of that
preprocessing, and an engine is our quick stand-in for the estimator. `untraced` returns an adapter
that uses neither, against which both are checked.

A *route* is the monotone preprocessing that turns one feature into one of the model's columns.
*Work* is roughly how many numbers are handled, and sizes the batches. *Cut-offs* divide a
regression's numbers into *bands*, which serve as its classes.
"""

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
from .engine import IS_LARGE_JOB, AttachedEngine, guard_engine
from .lineage import Lineage, Route
from .matrices import dense
from .outputs import Fingerprint, Outputs
from .perturbations import Change, Perturbations
from .sample import Sample

if TYPE_CHECKING:
    import pandas as pd

    from ..util.annotation_columns import AnnotationColumns

#: Calls to the model are sized to take about this long, so that a cancel is heard in time.
BATCH_SECONDS = 0.15
#: About how many numbers a model handles in that time.
FIRST_BATCH_CELLS = 10_000_000

A = TypeVar("A", bound="ModelAdapter")


class FoundEngine(NamedTuple):
    """An engine that was built for a model, and how to make the input that it reads."""

    attached: AttachedEngine
    #: How the columns that the engine reads are made from the user's.
    lineage: Lineage
    #: Returns those columns for some points of an adapter or, given None, for its unchanged rows.
    read: Callable[["ModelAdapter", Perturbations | None], Array]
    #: The lineages of an ensemble's members that have preprocessing of their own.
    member_lineages: Sequence[Lineage]


class ModelAdapter(ABC):
    """Answers "what would the model say if these values of these rows were different?"

    A subclass sets the attributes that have no default, and implements the abstract methods. This
    class adds what all libraries share: asking in batches that can be cancelled, turning numbers
    into bands, caching the engine and its input, and wording the model's errors.

    Adapters are copied freely, as by `take`. Keep whatever depends on the rows in a
    `cached_property`, because those are dropped from such a copy.
    """

    #: The user's model and data, as their library has them.
    model: Any
    data: Any
    #: What is known of each of the user's columns.
    columns: Sequence[Column]
    #: How the columns that the last estimator reads are made from the user's.
    traced: Lineage
    #: The labels that the columns of decision scores and probabilities stand for, if known.
    classes: Array | None = None
    #: The name of what the model predicts, if it is known.
    target_name = ""
    #: Whether `probabilities` can answer.
    has_probabilities = True
    #: How many numbers make one row of the model's input.
    width: int
    #: Whether the model is known to give the same answer whenever it gets the same row.
    repeatable = False
    #: Whether the model runs code from outside the libraries whose behaviour we know.
    runs_foreign_code = True
    #: Whether changed rows are preprocessed by our lineage, and not by the model's own code.
    uses_lineage = True
    #: The columns whose new values may not reach the model as they are: see `as_stored`.
    inexact: frozenset[Name] = frozenset()
    #: How many points the model gets in one call, until its speed has been measured.
    first_batch = 512
    #: What the model answered when it was analysed, by which a later refit is noticed.
    fingerprint: Fingerprint | None = None

    def __init__(self, cutoffs: Cutoffs) -> None:
        #: Empty for a classifier. A regression's labels are the indices of the bands between these.
        self.cutoffs = cutoffs
        if cutoffs:
            self.classes, self._band_names = np.arange(len(cutoffs) + 1), band_names(cutoffs)
        #: The size of the next batch, by the name of the method that is asked.
        self._batch_sizes: dict[str, int] = {}
        #: Holds the engine once it is built. It is a list so that the copies that `take` makes
        #: share it, as they share the batch sizes.
        self._found_engine: list[FoundEngine] = []
        from sklearn import get_config  # here, as it takes long to import

        self._config = get_config()
        # `_row_work` is an untraced model's cost for a row, in numbers handled, or 0 if unknown.
        self._is_distrusted, self._row_work = False, 0
        #: Called between calls to the model, so that the work can be cancelled.
        self.tick: Tick = never_cancel

    @abstractmethod
    def __len__(self) -> int:
        """Return the number of rows."""

    @abstractmethod
    def values(self, name: Name) -> Array:
        """Return a column in the user's units, or as indices into its `categories`.

        The result has one float for each row, and NaN stands for a missing value.
        """

    @abstractmethod
    def categories(self, name: Name) -> Sequence[Any] | None:
        """Return the categories of a column, or None if it is stored as numbers."""

    @abstractmethod
    def estimator_input(self, perturbations: Perturbations | None) -> Any:
        """Return the points after preprocessing, as the last estimator gets them.

        The result is (points, columns of `traced`), and may be sparse. None asks for the unchanged
        rows.
        """

    @abstractmethod
    def with_changes(self, changes: Mapping[Name, Change]) -> Any:
        """Return a copy of the data with these changes, in the form that the user gave it in."""

    @abstractmethod
    def cautions(self) -> list[str]:
        """Return warnings for the user about data that seems to have been misread."""

    @abstractmethod
    def to_frame(self) -> "pd.DataFrame":
        """Return the data as a new frame."""

    @abstractmethod
    def to_table(self, annotations: "pd.DataFrame | AnnotationColumns") -> Any:
        """Return the data as an Orange Table, with `annotations` as metas."""

    @abstractmethod
    def _keep(self, rows: Array) -> None:
        """Drop all rows but those at these indices, in place. It is called on a fresh copy."""

    @abstractmethod
    def _share_rows(self: A, other: A) -> None:
        """Replace the rows with those of `other`, in place. It is called on a fresh copy."""

    @abstractmethod
    def _engine(self) -> FoundEngine | None:
        """Build an engine for the model, or return None if there is none for its kind."""

    @abstractmethod
    def _predict(self, perturbations: Perturbations) -> Array:
        """Return the model's label for each point of one batch or, with cut-offs, its number."""

    @abstractmethod
    def _probabilities(self, perturbations: Perturbations) -> Array:
        """Return the model's (points, classes) probabilities for one batch."""

    @abstractmethod
    def _decision_scores(self, perturbations: Perturbations) -> Array:
        """Return (points, classes) scores for one batch, which rise as a class gets ahead."""

    @abstractmethod
    def _outputs(self, perturbations: Perturbations, n_scored: int, margins: bool) -> Outputs:
        """Return each point's label, and the scores of the first `n_scored` points.

        `margins` asks for the decision function too. With cut-offs, return the predicted numbers in
        place of labels, and no scores.
        """

    def untraced(self: A) -> A:
        """Return an adapter of the same rows that leaves all preprocessing to the model itself.

        It writes each change into the user's data, and uses neither lineage nor engine.
        """
        adapter = copy.copy(self)
        adapter.uses_lineage, adapter._found_engine, adapter._batch_sizes = False, [], {}
        # Each call to the whole model has a high fixed cost, so start with a large batch if the
        # engine can tell what a row costs.
        if self._found_engine:
            adapter._row_work = self.engine_work()
            rows = FIRST_BATCH_CELLS // (self.width + adapter._row_work)
            adapter.first_batch = max(self.first_batch, rows)
        return adapter

    def distrusted(self: A) -> A:
        """Return the adapter to go on with after the model has contradicted a shortcut.

        It assumes nothing of the model's inside: it has no engine and no lineage, takes every
        column to be read, and does not count on the model to repeat its answers.
        """
        adapter = self.untraced()
        adapter._forget()
        adapter.columns = [replace(column, read=True) for column in self.columns]
        adapter.repeatable, adapter._is_distrusted = False, True
        return adapter

    def class_name(self, label: Any) -> str:
        """Return the name that users see for a label, which with cut-offs is a band's index."""
        return self._band_names[int(label)] if self.cutoffs else str(label)

    def as_stored(self, name: Name, values: Array) -> Array:
        """Return new values of a column as they would reach the model.

        A subclass rounds them if the column has a narrow type, and gives NaN for a value that the
        model takes for missing. Only the columns in `inexact` are affected.
        """
        return values

    def value_name(self, name: Name, value: float) -> str | None:
        """Return the name of the category with this index, or None for a column of numbers."""
        categories = self.categories(name)
        return None if categories is None else str(categories[int(value)])

    def encode(self, name: Name, labels: Sequence[Any]) -> Array:
        """Return a column's categories as the floats that `values` uses for them.

        Those that the model cannot take are left out, so the result may be shorter than `labels`.
        """
        if (categories := self.categories(name)) is None:
            return np.array(labels, float)
        codes = {label: code for code, label in enumerate(categories)}
        return np.array([codes[label] for label in labels if label in codes], float)

    def sample(self, name: Name) -> Sample:
        """Return a column as a `Sample`, so that the judged rows can be their own reference."""
        return Sample(self.values(name), self.categories(name))

    def values_of(self, names: Sequence[Name]) -> Array:
        """Return the values of several columns, as (names, rows)."""
        return np.array([self.values(name) for name in names], dtype=float)

    def take(self: A, rows: Array, tick: Tick = never_cancel) -> A:
        """Return an adapter of the same model with only the rows at these indices.

        It calls `tick` between calls to the model, which can cancel the work by raising.
        """
        adapter = copy.copy(self)
        adapter._forget()
        adapter._keep(rows)
        adapter.tick = tick
        return adapter

    def preprocess_once(self) -> None:  # noqa: B027
        """Preprocess all rows now, if that is quicker than doing it again after each `take`."""

    def _forget(self) -> None:
        """Drop the value of every `cached_property`, as those belong to the former rows."""
        for name in list(vars(self)):
            if isinstance(getattr(type(self), name, None), cached_property):
                delattr(self, name)

    @cached_property
    def _members(self) -> dict["ModelAdapter", "ModelAdapter"]:
        """The copies that `member_adapter` has made, by the adapter that each was made from."""
        return {}

    def member_adapter(self, member: "ModelAdapter") -> "ModelAdapter":
        """Return a copy of `member` that holds this adapter's rows.

        `member` adapts one of the models inside an ensemble, which has preprocessing of its own.
        The copy is kept, so that its rows are preprocessed only once.
        """
        if member not in self._members:
            self._members[member] = adapter = copy.copy(member)
            adapter._forget()
            adapter._share_rows(self)
        return self._members[member]

    def attach_engine(self, features: Sequence[Name], large: bool) -> AttachedEngine | None:
        """Return the model's engine, together with the routes of the named features.

        The result's `routes` maps each feature to its input column and its route. A feature that
        has no monotone route is left out, and the engine cannot follow it. Return None if there is
        no engine for this kind of model, or if this adapter is `distrusted`.

        The engine is built on first use and then kept, so `large` matters only until then. It says
        that the job is big enough to be worth waiting for Numba to compile the engine's loops.
        """
        if not self._found_engine and not self._is_distrusted:
            with guard_engine():
                # The code that builds engines reads this context variable, deep inside `_engine`.
                IS_LARGE_JOB.set(large)
                if engine := self._engine():
                    self._found_engine.append(engine)
        if not self._found_engine:
            return None
        routes = {name: route for name in features if (route := self.lineage.monotone_route(name))}
        return replace(self._found_engine[0].attached, routes=routes)

    def engine_work(self) -> int:
        """Return roughly how many numbers the engine handles for a row, or 0 if none is built."""
        return self._found_engine[0].attached.engine.work if self._found_engine else 0

    @property
    def lineage(self) -> Lineage:
        """The lineage of the columns that the engine reads or, without one, the estimator."""
        return self._found_engine[0].lineage if self._found_engine else self.traced

    def all_lineages(self) -> list[Lineage]:
        """Return the model's own lineage, and that of each member that its engine follows."""
        members = self._found_engine[0].member_lineages if self._found_engine else ()
        return [self.traced, *members]

    @cached_property
    def _matrix(self) -> Array | None:
        """The engine's input for the unchanged rows, or None if it cannot be made into floats."""
        with guard_engine():
            try:
                return self._read(None)
            except (TypeError, ValueError):  # if anything is wrong with it, the model will say
                return None

    def _read(self, perturbations: Perturbations | None) -> Array:
        """Return the dense (points, columns) input of the engine, or else of the estimator.

        None asks for the unchanged rows.
        """
        if self._found_engine:
            return self._found_engine[0].read(self, perturbations)
        return dense(self.estimator_input(perturbations))

    def matrix(self) -> Array | None:
        """Return the engine's dense (rows, columns) input for the unchanged rows.

        Return None if no engine has been built, or if the input is not numeric.
        """
        return self._matrix if self._found_engine else None

    def model_input(self, perturbations: Perturbations) -> Array:
        """Return the engine's dense (points, columns) input for the perturbed rows.

        Where the lineage knows the changed features, only their cells are computed anew.
        """
        matrix, names = self.matrix(), perturbations.changes
        if matrix is not None and self.inexact.isdisjoint(names) and self.lineage.knows(names):
            return self.lineage.patched(matrix, perturbations)
        return self._read(perturbations)

    def binnings(self, name: Name) -> list[Route]:
        """Return the preprocessing routes that bin a feature, if the model sees only its bins.

        Otherwise the list is empty. Values within the same bins need be asked about only once.
        """
        is_known = self.uses_lineage and name not in self.inexact
        return self.traced.binnings(name) if is_known else []

    def predict(self, perturbations: Perturbations) -> Array:
        """Return the model's own answer for each point: a label or, with cut-offs, a number.

        Raise a DoubtError if the answers are of the wrong shape or kind, or if some are missing.
        """
        answers = self._ask(self._predict, perturbations)
        kind = "number" if self.cutoffs else "label"
        if answers.shape != perturbations.rows.shape:
            raise DoubtError(
                f"The model must return one {kind} per row, but gave shape {answers.shape} "
                f"for {len(perturbations)} rows. "
                "Give a model of one target, and not its probabilities."
            )
        if (answers != answers).any():  # finds NaN among labels of any type
            raise DoubtError(
                f"The model gave no {kind} for some rows. Fill their missing values, "
                "as Impute does."
            )
        if self.cutoffs and answers.dtype.kind not in "iuf":
            check_kind(False, self.cutoffs)  # raises, as a classifier was given cut-offs
        return answers

    def labels(self, perturbations: Perturbations) -> Array:
        """Return the model's label for each point or, with cut-offs, the index of its band."""
        answers = self.predict(perturbations)
        return np.digitize(answers, self.cutoffs) if self.cutoffs else answers

    def flips(self, perturbations: Perturbations, prediction: Array) -> Array:
        """Return a mask of the points whose label is not the `prediction` for their row."""
        return changed(prediction[perturbations.rows], self.labels(perturbations))

    def probabilities(self, perturbations: Perturbations) -> Array:
        """Return the model's (points, classes) probabilities, in the order of `classes`."""
        return self._ask(self._probabilities, perturbations)

    def outputs(self, probes: Perturbations, n_scored: int, margins: bool = False) -> Outputs:
        """Return the labels of all the probes and the scores of the first `n_scored`, in one batch.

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
        """Return (points, classes) scores that rise as the model leans to a class.

        Searches steer by them. They never decide a label.
        """
        if self.cutoffs:
            return Bands.at(self.cutoffs).decision_scores(self.predict(perturbations)[:, None])
        return self._ask(self._decision_scores, perturbations)

    @contextmanager
    def asking(self) -> Iterator[None]:
        """Wrap a call to the model, so that it acts alike on any thread and at any time.

        It restores scikit-learn's configuration from when the adapter was made, holds OpenMP to one
        thread, and turns the model's exceptions into a DoubtError.
        """
        from sklearn import config_context

        try:
            with config_context(**self._config), ONE_OPENMP_THREAD:
                yield
        except (DoubtError, MemoryError):
            raise
        except Exception as error:
            raise self.failure(error) from error

    def _ask(self, method: Callable[[Perturbations], Array], perturbations: Perturbations) -> Array:
        """Call `method` on the points in batches, and return its answers joined.

        Each full batch is timed, and the next is sized to take about `BATCH_SECONDS`. A fast model
        thus gets few calls, and a slow one can still be cancelled soon.
        """
        answers, start = [], 0
        while start < len(perturbations):
            self.tick()
            largest = max(BATCH_CELLS // self.width, 1)
            size = min(self._batch_sizes.get(method.__name__, self.first_batch), largest)
            began = time.perf_counter()
            with self.asking():
                answers.append(method(perturbations.part(start, start + size)))
            start += size
            if start <= len(perturbations):
                growth = BATCH_SECONDS / max(time.perf_counter() - began, 1e-6)
                self._batch_sizes[method.__name__] = max(64, int(size * min(growth, 16)))
        return np.concatenate(answers) if len(answers) > 1 else answers[0]

    def _sharing_cores(self, predict: Callable[[slice], Array], count: int) -> Array:
        """Return `predict` for all `count` rows, with slices on several threads if that pays.

        Without an estimate of a row's cost, all rows go in one call on the current thread.
        """

        def on_this_thread(rows: slice) -> Array:
            with self.asking():
                return predict(rows)

        if not self._row_work:
            return predict(slice(0, count))
        return np.concatenate(on_idle_cores(on_this_thread, count, self._row_work))

    def failure(self, error: Exception) -> DoubtError:
        """Return a DoubtError that puts an exception of the model in the user's terms."""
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
    """Return the logarithms of probabilities, which still differ visibly near 0 and 1.

    A missing probability is set to 0 in the given array itself. The result is always finite.
    """
    return np.log(np.nan_to_num(probabilities, copy=False).astype(float) + 1e-300)


def per_class_scores(decision: Array) -> Array:
    """Return a decision function as (rows, classes). For two, scikit-learn gives one column."""
    return decision if decision.ndim == 2 else np.column_stack((-decision, decision))
