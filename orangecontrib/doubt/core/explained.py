"""What the public functions return: a result, with its explainer at hand."""

from dataclasses import dataclass, fields
from functools import cached_property
from typing import TYPE_CHECKING, Any

from .aliases import Array
from .chance import Chances
from .explain.coverage import plan_words
from .explain.explainer import Explainer
from .explain.sheet import Sheet, as_frame
from .jury import Jury
from .progress import Progress
from .result import Result
from .search.blocks import search_all

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, eq=False, repr=False)
class ExplainedResult(Result):
    explainer: Explainer

    @classmethod
    def of(cls, explainer: Explainer) -> "ExplainedResult":
        data = {field.name: getattr(explainer.result, field.name) for field in fields(Result)}
        return cls(**data, explainer=explainer)

    @property
    def jury(self) -> Jury:
        return self.explainer.jury

    def within(self, limit: float) -> "ExplainedResult":
        """The same analysis at a lower limit."""
        plan = self.plan.within(limit)
        if limit == self.limit:
            return self
        if limit in self.plan.steps:
            return self.of(self.explainer.for_result(self.explainer.result.up_to(limit)))
        # The limit is always a step, and this one is new.
        method = "general" if self.method == "general" else "auto"
        return self.of(Explainer(search_all(self.jury, plan, method, None), self.jury))

    def coverage(self) -> str:
        """In words, what was tried and what was held still."""
        return plan_words(self, self.jury.columns)

    @cached_property
    def _chances(self) -> Chances:
        return Chances(self.explainer.result, self.jury)

    @property
    def chance(self) -> Array:
        """(rows) how likely the class is to change if all nudged numbers were off at once.

        Their errors are independent, and uniform within their limits.
        """
        return self.chances()

    def chances(self, positions: Any = slice(None), progress: Progress | None = None) -> Array:
        """`chance` at these positions only. Raise in `progress` to cancel."""
        return self._chances.of(positions, progress)

    def rough_chances(self, progress: Progress | None = None) -> Array:
        """`chance` from a few draws a row, for sums over many rows."""
        return self._chances.roughly(progress)

    def flipped(self) -> Any:
        """The data, in the form it came in, with each doubtful row's nearest flip applied."""
        return self.explainer.flipped()

    def annotations(self, progress: Progress | None = None) -> "pd.DataFrame":
        """The annotated columns alone, with a row for each row of the data."""
        return as_frame(self.sheet(progress))

    def sheet(self, progress: Progress | None = None) -> Sheet:
        from .explain.annotations import annotate  # it needs pandas, which takes long to import

        return annotate(self.explainer, progress)

    def to_table(self) -> Any:
        """The data as an Orange Table, with the annotated columns as metas."""
        return self.jury.first.to_table(self.sheet())

    def to_frame(self) -> "pd.DataFrame":
        """The data as a DataFrame, followed by the annotated columns."""
        from .explain.annotations import join

        return join(self.jury.first.to_frame(), self.annotations())
