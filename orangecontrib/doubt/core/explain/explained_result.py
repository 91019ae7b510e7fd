"""The object that `analyze` and `validate` return.

A `Result` is plain data. `ExplainedResult` adds all that needs the models: sentences, flip chances
and annotated tables. A *position* is the index of a row in the result. An engine and the *lineage*
are our fast copies of the model and of its preprocessing; the *untraced* model uses neither.

A *flip* is a change of the predicted class, and a row that has one is *doubtful*.
"""

from collections.abc import Callable
from dataclasses import dataclass, fields
from functools import cached_property
from typing import TYPE_CHECKING, Any, TypeVar

from ..features.plan import Plan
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
    """The result of an analysis, which can still ask its models about its rows."""

    explainer: Explainer

    @classmethod
    def of(cls, explainer: Explainer) -> "ExplainedResult":
        """Return the explainer's result, with the explainer attached."""
        data = {field.name: getattr(explainer.result, field.name) for field in fields(Result)}
        return cls(**data, explainer=explainer)

    @property
    def models(self) -> FoldModels:
        return self.explainer.models

    def ask(self, job: Callable[[], T]) -> T:
        """Return the answer of a job that asks the models about this result.

        If a model contradicts an engine or the lineage, the search that relied on those cannot
        stand. It is run again without them, this result takes its answer, and the job starts over.
        """

        def on_a_trusted_result() -> T:
            """Run the job, after searching again if the result is out of date."""
            self._search_again_if_distrusted()
            explainer = self.explainer
            answer = job()
            # A nested `ask` may have replaced the result halfway through the job.
            return answer if self.explainer is explainer else job()

        return with_fallback(on_a_trusted_result, self.models.distrust)

    def _search_again_if_distrusted(self) -> None:
        """Replace this result's contents if the shortcuts that found it are no longer trusted."""
        if self.explainer.adapters is not self.models.adapters:
            # All fields change in one step, as other threads may be reading them.
            object.__setattr__(self, "__dict__", vars(self._searched(self.plan, "general")))

    def _searched(self, plan: Plan, method: str) -> "ExplainedResult":
        """Return the result of a new search with the same models and rows."""
        return self.of(Explainer(search_all(self.models, plan, method, None), self.models))

    def confirm(self, progress: Progress | None = None) -> None:
        """Have the untraced model confirm each row's nearest flip now, not only when it is printed.

        After this, a doubtful row stays doubtful.
        """
        self.ask(lambda: self.explainer.confirmed_changes(progress))

    def flips(self, positions: Array, progress: Progress | None = None) -> Flips:
        """Return the tipping points and the sentences of these rows, whose flips are confirmed."""
        return self.ask(lambda: self.explainer.flips(positions, progress))

    def within(self, limit: float) -> "ExplainedResult":
        """Return the same analysis at a lower limit."""
        self._search_again_if_distrusted()
        plan = self.plan.within(limit)
        if limit == self.limit:
            return self
        if limit in self.plan.steps:
            return self.of(self.explainer.for_result(self.explainer.result.up_to(limit)))
        # A limit is always tried as the last step, and this one has not been tried yet.
        return self._searched(plan, "general" if self.method == "general" else "auto")

    def coverage(self) -> str:
        """Return two sentences that say what was tried and what was held still."""
        return plan_words(self, self.models.columns)

    @cached_property
    def _chances(self) -> Chances:
        return Chances(self.explainer.result, self.models)

    @property
    def chance(self) -> Array:
        """How likely each row's class is to change if all its nudged numbers were off at once.

        Their errors are independent, and uniform within their limits.
        """
        return self.chances()

    def chances(self, positions: Any = slice(None), progress: Progress | None = None) -> Array:
        """Return `chance` at these positions only. Raise in `progress` to cancel."""
        return self.ask(lambda: self._chances.precise(positions, progress))

    def rough_chances(self, progress: Progress | None = None) -> Array:
        """Return `chance` from a few draws a row, which is enough for sums over many rows."""
        return self.ask(lambda: self._chances.rough(progress))

    def flipped(self) -> Any:
        """Return a copy of the data, with each doubtful row changed to its nearest flip's values.

        The copy has the form that the data came in, such as a Table, a DataFrame or an array.
        """
        return self.ask(lambda: self.explainer.flipped())

    def annotations(self, progress: Progress | None = None) -> "pd.DataFrame":
        """Return the annotated columns alone, with a row for each row of the data."""
        return as_frame(self.annotated_columns(progress))

    def annotated_columns(self, progress: Progress | None = None) -> AnnotationColumns:
        """Return the annotated columns as arrays by name, which is quicker than a frame."""
        from .annotations import annotate  # It needs pandas, which takes long to import.

        return self.ask(lambda: annotate(self.explainer, progress))

    def to_table(self) -> Any:
        """Return the data as an Orange Table, with the annotated columns as metas."""
        return self.models.first.to_table(self.annotated_columns())

    def to_frame(self) -> "pd.DataFrame":
        """Return the data as a DataFrame, followed by the annotated columns."""
        from .annotations import join

        return join(self.models.first.to_frame(), self.annotations())
