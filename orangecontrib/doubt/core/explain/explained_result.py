"""What the public functions return: a result, with its explainer at hand."""

from collections.abc import Callable
from dataclasses import dataclass, fields
from functools import cached_property
from typing import TYPE_CHECKING, Any, TypeVar

from ..model.evaluator import with_fallback
from ..model.folds import FoldModels
from ..search.blocks import search_all
from ..search.result import Result
from ..util.annotation_columns import AnnotationColumns, as_frame
from ..util.arrays import Array
from ..util.progress import Progress
from .chance import Chances
from .coverage import plan_words
from .explainer import Explainer
from .flips import Flips

if TYPE_CHECKING:
    import pandas as pd

T = TypeVar("T")


@dataclass(frozen=True, eq=False, repr=False)
class ExplainedResult(Result):
    explainer: Explainer

    @classmethod
    def of(cls, explainer: Explainer) -> "ExplainedResult":
        data = {field.name: getattr(explainer.result, field.name) for field in fields(Result)}
        return cls(**data, explainer=explainer)

    @property
    def models(self) -> FoldModels:
        return self.explainer.models

    def ask(self, job: Callable[[], T]) -> T:
        """Run a job that asks the models about this result.

        If a model contradicts an engine or the lineage, the search that relied on those cannot
        stand. It is run again without them, this result takes its answer, and the job starts over.
        """

        def on_a_trusted_result() -> T:
            self._search_again_if_distrusted()
            explainer = self.explainer
            answer = job()
            # A job may have asked in this way itself, and have gone on with the new answer.
            return answer if self.explainer is explainer else job()

        return with_fallback(on_a_trusted_result, self.models.distrust)

    def _search_again_if_distrusted(self) -> None:
        if self.explainer.adapters is not self.models.adapters:
            fresh = self.of(
                Explainer(search_all(self.models, self.plan, "general", None), self.models)
            )
            # In one step, as other threads may be reading it.
            object.__setattr__(self, "__dict__", vars(fresh))

    def confirm(self, progress: Progress | None = None) -> None:
        """Have the untraced model confirm each row's nearest flip now, not only when it is printed.

        After this, a doubtful row stays doubtful.
        """
        self.ask(lambda: self.explainer.confirmed_changes(progress))

    def flips(self, positions: Array, progress: Progress | None = None) -> Flips:
        """Return the tipping points and the sentences of these rows, whose flips are confirmed."""
        return self.ask(lambda: self.explainer.flips(positions, progress))

    def within(self, limit: float) -> "ExplainedResult":
        """The same analysis at a lower limit."""
        self._search_again_if_distrusted()
        plan = self.plan.within(limit)
        if limit == self.limit:
            return self
        if limit in self.plan.steps:
            return self.of(self.explainer.for_result(self.explainer.result.up_to(limit)))
        # The limit is always a step, and this one is new.
        method = "general" if self.method == "general" else "auto"
        return self.of(Explainer(search_all(self.models, plan, method, None), self.models))

    def coverage(self) -> str:
        """In words, what was tried and what was held still."""
        return plan_words(self, self.models.columns)

    @cached_property
    def _chances(self) -> Chances:
        return Chances(self.explainer.result, self.models)

    @property
    def chance(self) -> Array:
        """(rows) how likely the class is to change if all nudged numbers were off at once.

        Their errors are independent, and uniform within their limits.
        """
        return self.chances()

    def chances(self, positions: Any = slice(None), progress: Progress | None = None) -> Array:
        """`chance` at these positions only. Raise in `progress` to cancel."""
        return self.ask(lambda: self._chances.of(positions, progress))

    def rough_chances(self, progress: Progress | None = None) -> Array:
        """`chance` from a few draws a row, for sums over many rows."""
        return self.ask(lambda: self._chances.roughly(progress))

    def flipped(self) -> Any:
        """The data, in the form it came in, with each doubtful row's nearest flip applied."""
        return self.ask(lambda: self.explainer.flipped())

    def annotations(self, progress: Progress | None = None) -> "pd.DataFrame":
        """The annotated columns alone, with a row for each row of the data."""
        return as_frame(self.sheet(progress))

    def sheet(self, progress: Progress | None = None) -> AnnotationColumns:
        from .annotations import annotate  # it needs pandas, which takes long to import

        return self.ask(lambda: annotate(self.explainer, progress))

    def to_table(self) -> Any:
        """The data as an Orange Table, with the annotated columns as metas."""
        return self.models.first.to_table(self.sheet())

    def to_frame(self) -> "pd.DataFrame":
        """The data as a DataFrame, followed by the annotated columns."""
        from .annotations import join

        return join(self.models.first.to_frame(), self.annotations())
