"""An audit's plots as plain data, which the note and the widget each draw."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..util.arrays import Array
from .findings import Findings, Gaps
from .protected import Group, Protected
from .rates import Rate
from .summary import STAND_INS, WEIGHTED, as_sentence, became_words, gaps_words, swaps_words

WHERE, INPUTS, GROUPS, SWAPS = (
    "Where",
    "Through which inputs",
    "For whom",
    "If only the group changed",
)
#: The ends that an axis may have. Half of each is a round percentage.
_TOPS = (0.002, 0.01, 0.02, 0.04, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.8, 1.0)


class Line(NamedTuple):
    label: str
    #: One for each of the chart's measures.
    rates: tuple[Rate, ...]
    #: Those of the rows that it stands for, in the result.
    positions: Array
    remark: str = ""

    def words(self, rate: Rate) -> str:
        """What stands beside one of its rates."""
        return ": ".join(filter(None, (rate.counts, self.remark)))


class Section(NamedTuple):
    subject: str
    lines: list[Line]
    #: How many lines there would be with room for all.
    n_lines: int
    #: What they show, in words.
    remark: str = ""

    @property
    def heading(self) -> str:
        is_cut = len(self.lines) < self.n_lines
        return self.subject + f" ({len(self.lines)} of {self.n_lines:,} shown)" * is_cut


class Measure(NamedTuple):
    name: str
    #: Its value for all rows; NaN if that is no help.
    overall: float
    #: Where its axis ends.
    top: float


class Chart(NamedTuple):
    title: str
    measures: list[Measure]
    sections: list[Section]
    #: How to read it.
    caption: str

    @property
    def lines(self) -> list[Line]:
        return [line for section in self.sections for line in section.lines]


def charts_of(findings: Findings, most: int) -> list[Chart]:
    """Those that have something to show. A section has at most `most` lines, bar the segments."""
    charts = (_where, _inputs, _groups, _swaps)
    shown = [chart for make in charts if (chart := make(findings, most)).sections]
    if findings.facts.weights is None:
        return shown
    return [chart._replace(caption=f"{chart.caption} {as_sentence(WEIGHTED)}") for chart in shown]


def _chart(title: str, overall: dict[str, float], sections: list[Section], caption: str) -> Chart:
    measures = []
    for index, (name, share) in enumerate(overall.items()):
        highs = [line.rates[index].interval[1] for section in sections for line in section.lines]
        highest = np.nanmax([0, share, *highs])
        measures.append(Measure(name, share, next((t for t in _TOPS if t >= highest), 1.0)))
    return Chart(title, measures, sections, caption)


def _where(findings: Findings, most: int) -> Chart:
    (listed, tried), parts = findings.segments, findings.by_decision
    segments = [Line(each.name, (each.rate,), each.positions) for each in listed]
    decisions = [Line(part.name, (part.rate,), part.positions) for part in parts[:most]]
    alike = (
        f"Much the same rows as those where {each.name}: {'; '.join(each.alike)}."
        for each in listed
        if each.alike
    )
    remark = " ".join(alike) if listed else "None has more doubt than chance would explain."
    return _chart(
        WHERE,
        {"Doubt rate": findings.doubt.share},
        [
            Section("By decision", decisions, len(parts)),
            Section(
                "Segments that stand out, the most telling first", segments, len(listed), remark
            ),
        ],
        f"Bars are 95% intervals, and the dotted line is all rows. {tried:,} segments were tried; "
        "chance alone would list one in at most 1 audit of 20.",
    )


def _inputs(findings: Findings, most: int) -> Chart:
    parts = findings.by_input
    lines = [Line(part.name, (part.rate,), part.positions) for part in parts[:most]]
    return _chart(
        INPUTS,
        {"Decisions reversed": np.nan},
        [Section("Inputs that reverse decisions", lines, len(parts))] if parts else [],
        "A decision counts for every input that can reverse it. This is not the inputs' "
        "importance: one that was held still is not listed, however much it matters.",
    )


def _shown_groups(protected: Protected, gaps: Gaps, most: int) -> Sequence[Group]:
    """Those that the words name, then the largest, in their own order."""
    named = {id(group) for gap in gaps if gap for group in (gap.group, gap.other)}
    ranked = sorted(protected.groups, key=lambda g: (id(g) not in named, -len(g.positions)))
    shown = {id(group) for group in ranked[:most]}
    return [group for group in protected.groups if id(group) in shown]


def _groups(findings: Findings, most: int) -> Chart:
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
            for g in _shown_groups(protected, gaps, most)
        ]
        remark = gaps_words(findings, gaps)
        sections.append(Section(protected.name, lines, len(protected.groups), remark))
    return _chart(
        GROUPS,
        overall,
        sections,
        "Bars are 95% intervals, and the dotted lines are all rows. A gap does not say why: "
        "groups may differ in other ways.",
    )


def _swaps(findings: Findings, most: int) -> Chart:
    sections = []
    for protected in findings.protected:
        swaps = [swap for swap in protected.swaps or () if protected.is_read]
        lines = [
            Line(f"{s.source} → {s.target}", (s.rate,), s.positions, became_words(s.became))
            for s in sorted(swaps, key=lambda swap: -swap.rate.weight)[:most]
        ]
        remark = as_sentence(swaps_words(findings, protected))
        sections.append(Section(protected.name, lines, len(swaps), remark))
    return _chart(
        SWAPS,
        {"Decisions reversed": np.nan},
        sections,
        "Each row of the group before the arrow was given the value after it, and nothing else "
        "changed. Bars are shares of that group. " + as_sentence(STAND_INS),
    )
