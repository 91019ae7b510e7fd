"""An audit's plots as plain data, which the note and the Doubt Audit widget each draw.

A `Chart` is a dot plot laid out as a table. It has a column for each `Measure`, and its `Line`s are
grouped in `Section`s. Each line shows the rates of one set of rows, with their intervals.

A *decision* is a predicted class, and a row is in *doubt* if a small change reverses its decision.
A *segment* is the rows that meet one or two conditions. A *gap* is a difference between groups.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..util.arrays import Array
from .findings import Findings, NamedRate
from .protected import Gap, Group
from .rates import Rate
from .segments import Segment
from .summary import STAND_INS, WEIGHTED, as_sentence, became_words, gaps_words, swaps_words

#: This is the title of the chart that is shown first.
WHERE = "Where"
#: An axis ends at one of these shares. Half of each is a round percentage.
_TOPS = (0.002, 0.01, 0.02, 0.04, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.8, 1.0)


class Line(NamedTuple):
    """One set of rows, with a rate for each of the chart's measures."""

    label: str
    rates: tuple[Rate, ...]
    #: The indices in the result of the rows that a click on the line selects.
    positions: Array
    remark: str = ""

    def words(self, rate: Rate) -> str:
        """Return the text beside one of its rates: the counts, and the line's remark if any."""
        return f"{rate.count_words}: {self.remark}" if self.remark else rate.count_words


class Section(NamedTuple):
    """Some lines under one heading, with a remark below them."""

    subject: str
    lines: list[Line]
    #: The number of lines that it would have with room for all.
    n_lines: int
    remark: str = ""

    @property
    def heading(self) -> str:
        """The subject, with a note if some lines were left out."""
        if len(self.lines) == self.n_lines:
            return self.subject
        return f"{self.subject} ({len(self.lines)} of {self.n_lines:,} shown)"


class Measure(NamedTuple):
    """A column of a chart, such as the doubt rate."""

    name: str
    #: Its share in all rows, which is drawn as a dotted line. NaN draws none.
    overall: float
    #: The share at which its axis ends.
    top: float

    def ticks(self, with_middle: bool) -> dict[float, str]:
        """Return the texts of the axis's ticks, by their share."""
        shares = (0, self.top / 2, self.top) if with_middle else (0, self.top)
        return {share: f"{100 * share:.3g}%" for share in shares}


class Chart(NamedTuple):
    """One plot of an audit, with a caption that says how to read it."""

    title: str
    measures: list[Measure]
    sections: list[Section]
    caption: str

    @property
    def lines(self) -> list[Line]:
        return [line for section in self.sections for line in section.lines]


def charts_of(findings: Findings, max_lines: int) -> list[Chart]:
    """Return the charts that have something to show.

    A section is cut to `max_lines` lines, except that of the segments, which is short anyway.
    """
    makers = _where_chart, _inputs_chart, _groups_chart, _swaps_chart
    shown = [chart for make in makers if (chart := make(findings, max_lines)).sections]
    if findings.facts.weights is None:
        return shown
    return [chart._replace(caption=f"{chart.caption} {as_sentence(WEIGHTED)}") for chart in shown]


def _chart(title: str, overall: dict[str, float], sections: list[Section], caption: str) -> Chart:
    """Return a chart whose axes hold all its intervals.

    `overall` names the measures, and gives the share of each in all rows.
    """
    measures = []
    for index, (name, share) in enumerate(overall.items()):
        highs = [line.rates[index].interval[1] for section in sections for line in section.lines]
        highest = np.nanmax([0, share, *highs])
        measures.append(Measure(name, share, next((t for t in _TOPS if t >= highest), 1.0)))
    return Chart(title, measures, sections, caption)


def _lines(subsets: Sequence[NamedRate | Segment]) -> list[Line]:
    """Return a line with a single rate for each named set of rows."""
    return [Line(subset.name, (subset.rate,), subset.positions) for subset in subsets]


def _where_chart(findings: Findings, max_lines: int) -> Chart:
    """Return the chart of the doubt rates of the predicted classes, and of the listed segments."""
    (listed, tried), classes = findings.segments, findings.by_decision
    alike = (
        f"Much the same rows as those where {segment.name}: {'; '.join(segment.alike)}."
        for segment in listed
        if segment.alike
    )
    remark = " ".join(alike) if listed else "None has more doubt than chance would explain."
    subject = "Segments that stand out, the most telling first"
    sections = [
        Section("By decision", _lines(classes[:max_lines]), len(classes)),
        Section(subject, _lines(listed), len(listed), remark),
    ]
    caption = (
        f"Bars are 95% intervals, and the dotted line is all rows. {tried:,} segments were tried; "
        "chance alone would list one in at most 1 audit of 20."
    )
    return _chart(WHERE, {"Doubt rate": findings.doubt.share}, sections, caption)


def _inputs_chart(findings: Findings, max_lines: int) -> Chart:
    """Return the chart of the share of all decisions that each input can reverse."""
    inputs = findings.by_input
    section = Section("Inputs that reverse decisions", _lines(inputs[:max_lines]), len(inputs))
    sections = [section] if inputs else []
    caption = (
        "A decision counts for every input that can reverse it. This is not the inputs' "
        "importance: one that was held still is not listed, however much it matters."
    )
    return _chart("Through which inputs", {"Decisions reversed": np.nan}, sections, caption)


def _shown_groups(groups: list[Group], gaps: list[Gap], count: int) -> list[Group]:
    """Return `count` of the groups, in their own order: those in a gap, and then the largest."""
    named = {group for gap in gaps for group in (gap.group, gap.other)}
    ranked = sorted(groups, key=lambda group: (group not in named, -len(group.positions)))
    return [group for group in groups if group in ranked[:count]]


def _groups_chart(findings: Findings, max_lines: int) -> Chart:
    """Return the chart of each protected group's rates of decision, doubt and, if known, errors."""
    facts, decision = findings.facts, findings.decision
    overall = {
        f"Decided “{decision}”": facts.rate(facts.decided == facts.decisions.index(decision)).share,
        "Doubt rate": findings.doubt.share,
    }
    if facts.labelled.any():
        overall["Error rate"] = facts.rate(facts.wrong, facts.labelled).share
    sections = []
    for protected, gaps in zip(findings.protected, findings.gaps, strict=True):
        lines = [
            Line(g.label, (g.decided[decision], g.doubt, g.errors)[: len(overall)], g.positions)
            for g in _shown_groups(protected.groups, gaps, max_lines)
        ]
        sections.append(Section(protected.name, lines, len(protected.groups), gaps_words(gaps)))
    caption = (
        "Bars are 95% intervals, and the dotted lines are all rows. A gap does not say why: "
        "groups may differ in other ways."
    )
    return _chart("For whom", overall, sections, caption)


def _swaps_chart(findings: Findings, max_lines: int) -> Chart:
    """Return the chart of the decisions that change when a group gets another group's value."""
    sections = []
    for protected in findings.protected:
        swaps = protected.swaps if protected.is_read else []
        lines = [
            Line(f"{s.source} → {s.target}", (s.rate,), s.positions, became_words(s.became))
            for s in sorted(swaps, key=lambda swap: -swap.rate.weight)[:max_lines]
        ]
        remark = as_sentence(swaps_words(findings, protected))
        sections.append(Section(protected.name, lines, len(swaps), remark))
    caption = (
        "Each row of the group before the arrow was given the value after it, and nothing else "
        "changed. Bars are shares of that group. " + as_sentence(STAND_INS)
    )
    return _chart("If only the group changed", {"Decisions reversed": np.nan}, sections, caption)
