"""Runs an audit, and gives its findings as frames, words and a note.

The public `audit` and the Doubt Audit widget each make an `Auditor` for a result. It examines the
protected attributes, searches for segments, and returns the `Audit` that users read.

A row is in *doubt* if a small change would alter its *decision*, the predicted class. A *segment*
is the rows that meet one or two conditions. A *swap* gives a protected group another group's value.
The *note* is the audit in HTML, and an *engine* is a fast stand-in for the model.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property

import numpy as np
import pandas as pd

from ..explain.explained_result import ExplainedResult
from ..model.columns import as_categories
from ..model.sample import Sample
from ..util.arrays import Array, Name
from ..util.errors import DoubtError
from ..util.progress import Progress, portion
from ..util.words import listing
from .bins import Attribute, AttributeBins, bins_of
from .facts import Facts
from .findings import Findings
from .note import note_page
from .protected import Protected, check_names, examine
from .rates import column_names
from .segments import DECISION, Segments, find_segments
from .summary import sentences

#: For the segment search, a number is cut at about its deciles.
N_BANDS = 10
#: The note quotes this many of the most fragile decisions.
N_EXAMPLES = 3


class Audit:
    """The findings of an audit, as sentences, frames and a note in HTML.

    Rates are shares from 0 to 1. Those named "low" and "high" are the ends of a 95% interval.
    """

    def __init__(self, findings: Findings) -> None:
        self.findings = findings

    def __repr__(self) -> str:
        return f"<Audit: {self.summary}>"

    @cached_property
    def sentences(self) -> list[str]:
        """The summary, as a list of six to eight sentences."""
        return sentences(self.findings)

    @property
    def summary(self) -> str:
        """The summary, as one text."""
        return " ".join(self.sentences)

    @cached_property
    def segments(self) -> pd.DataFrame:
        """A frame with a row for each segment whose doubt stands out, the most telling first."""
        columns = ["Segment", "Rows", "Doubtful", *column_names("Doubt rate")]
        rows = [
            [s.name, s.rate.total, s.rate.count, s.rate.share, *s.rate.interval]
            + [s.elsewhere.share, s.p_value, "; ".join(s.alike)]
            for s in self.findings.segments.listed
        ]
        columns += ["Doubt rate elsewhere", "p-value", "Much the same"]
        return pd.DataFrame(rows, columns=columns)

    def rows_of(self, segment: int) -> Array:
        """Return the indices in the data of a segment's rows, given its place in `segments`."""
        findings = self.findings
        return findings.facts.result.rows[findings.segments.listed[segment].positions]

    @cached_property
    def groups(self) -> pd.DataFrame:
        """A frame with a row for each group of each protected attribute.

        It has the shares of the group that get the decision, that a small change would flip, and
        that are wrong if true classes are known. Each share has a "low" and a "high" column too.
        """
        findings = self.findings
        rows = [
            {"Feature": protected.name, "Group": group.label, "Rows": len(group.positions)}
            | group.decided[findings.decision].columns(f"Decided {findings.decision}")
            | group.doubt.columns("Doubt rate")
            | (group.errors.columns("Error rate") if findings.facts.labelled.any() else {})
            for protected in findings.protected
            for group in protected.groups
        ]
        return pd.DataFrame(rows, columns=None if rows else ["Feature", "Group", "Rows"])

    @cached_property
    def swaps(self) -> pd.DataFrame:
        """A frame with a row for each protected attribute and each ordered pair of its values."""
        swaps = [(p.name, swap) for p in self.findings.protected for swap in p.swaps]
        became = (name for _, swap in swaps for name in swap.became)
        classes = list(dict.fromkeys((*self.findings.facts.decisions, *became)))
        rows = [
            [name, swap.source, swap.target, swap.rate.total, swap.rate.count]
            + [swap.became.get(new_class, 0) for new_class in classes]
            for name, swap in swaps
        ]
        columns = ["Feature", "From", "To", "Rows", "Changed"]
        frame = pd.DataFrame(rows, columns=[*columns, *(f"Became {name}" for name in classes)])
        if self.findings.facts.weights is not None:
            # With weights, the share cannot be worked out from the counts.
            frame["Share changed"] = [swap.rate.share for _, swap in swaps]
        return frame

    def to_html(self) -> str:
        """Return the note: a whole page that needs no other file."""
        return note_page(self.findings)

    _repr_html_ = to_html


class Auditor:
    """Audits one result. What does not depend on the user's choices is worked out once."""

    def __init__(
        self, result: ExplainedResult, facts_of: Callable[[ExplainedResult], Facts]
    ) -> None:
        self._result, self._facts_of = result, facts_of
        self._start_afresh()

    def _start_afresh(self) -> None:
        """Read the facts of the result as it is now, and forget all that was worked out."""
        self.facts, self._explainer = self._facts_of(self._result), self._result.explainer
        self._segments: Segments | None = None
        self._protected: dict[Name, Protected] = {}

    def audit(self, protected: Sequence[Name], decision: str, progress: Progress | None) -> Audit:
        """Return the audit with these attributes protected.

        `decision` names the class whose rate is compared. If it is empty, the rarest is taken.
        """
        return self._result.ask(lambda: self._audit(protected, decision, progress))

    def _audit(self, protected: Sequence[Name], decision: str, progress: Progress | None) -> Audit:
        """Do the work of `audit`. It is run again if the model contradicts an engine midway."""
        if self._explainer is not self._result.explainer:  # The result has been corrected.
            self._start_afresh()
        protected = as_categories(protected, self.facts.result.models.columns)
        facts, n_stages = self.facts, len(protected) + 2
        check_names(facts, protected)
        if decision and decision not in facts.decisions:
            raise DoubtError(
                f"The model never decided '{decision}'. Choose one of {listing(facts.decisions)}."
            )
        for index, name in enumerate(protected):
            if name not in self._protected:
                self._protected[name] = examine(facts, name, portion(progress, index, n_stages))
        if self._segments is None:
            columns = self._columns(portion(progress, n_stages - 2, n_stages))
            searching = portion(progress, n_stages - 1, n_stages)
            self._segments = find_segments(
                columns, facts.result.doubt, searching, facts.main_inputs, facts.weights
            )
        nearest = facts.result.most_fragile()[:N_EXAMPLES]
        flips = facts.result.explainer.flips(nearest)
        examples = list(zip(facts.result.rows[nearest].tolist(), flips.sentence, strict=True))
        examined = [self._protected[name] for name in protected]
        decision = decision or facts.rarest_decision
        return Audit(Findings(facts, self._segments, examined, decision, examples))

    def _columns(self, progress: Progress) -> Iterator[AttributeBins]:
        """Yield the bins of each column to search for segments, the predicted class first."""
        facts = self.facts
        decided = Attribute(DECISION, lambda: Sample(facts.decided * 1.0, facts.decisions))
        yield bins_of(decided, np.arange(len(facts.result)), N_BANDS)
        for index, attribute in enumerate(facts.attributes.values()):
            progress(index / len(facts.attributes))
            yield bins_of(attribute, facts.result.rows, N_BANDS)
