"""An audit's figures in plain words."""

from collections import Counter
from collections.abc import Iterable

import numpy as np

from ..explain.coverage import all_tried_words, held_still, held_still_words
from ..util.words import decisions
from .findings import Findings, Gaps
from .protected import Gap, Protected
from .rates import FEWEST_ROWS, Rate

#: A sentence names at most this many inputs, classes or protected attributes.
MOST_NAMED = 3
#: The place of the sentence that says how fragile the model is.
HEADLINE = 2
STAND_INS = "this cannot show fairness, as other columns may stand in for a protected one"
WEIGHTED = "rows are weighted: percentages use the data's weights, while counts are of rows"


def sentences(findings: Findings) -> list[str]:
    """Six to eight."""
    parts = (_scope, _moves, _how_fragile, _inputs, _where, _for_whom, _swapped, _to_review)
    return [as_sentence(text) for part in parts if (text := part(findings))]


def as_sentence(text: str) -> str:
    return f"{text[0].upper()}{text[1:]}."


def _joined(words: Iterable[str], link: str = "and") -> str:
    *first, last = words
    if len(first) > MOST_NAMED:
        first, last = first[:MOST_NAMED], f"{len(first) + 1 - MOST_NAMED} more"
    return f"{', '.join(first)} {link} {last}" if first else last


def _scope(findings: Findings) -> str:
    facts = findings.facts
    if scheme := facts.result.models.scheme:
        tested = f" and validated with {scheme}"
    elif facts.seen is None:
        tested = ", which was fitted beforehand, perhaps on these very rows"
    elif facts.seen:
        tested = f", which was trained on {facts.seen:,} of these rows and so looks too good"
    else:
        tested = ", which was trained on other rows"
    target = f" on “{facts.target_name}”" if facts.target_name else ""
    data = f" in the data “{facts.data_name}”" if facts.data_name else ""
    rule = f" ({facts.rule})" if facts.rule else ""
    weighted = "" if facts.weights is None else f"; {WEIGHTED}"
    return (
        f"this audit covers {decisions(len(facts.result))}{target}{data}, "
        f"made by the model “{facts.model_name}”{rule}{tested}{weighted}"
    )


def _moves(findings: Findings) -> str:
    result = findings.facts.result
    still = held_still_words(len(held_still(result.models.columns, result.plan)))
    return (
        f"each was tested to see whether it holds if {all_tried_words(result)} "
        f"({still}), and is called doubtful if it does not"
    )


def _how_fragile(findings: Findings) -> str:
    result, doubt, parts = findings.facts.result, findings.doubt, findings.by_decision
    text = "none of the decisions is doubtful"
    if doubt.count:
        verb = "is" if doubt.count == 1 else "are"
        text = f"in all, {decisions(doubt.count)} ({doubt}) {verb} doubtful"
    if len(parts) == 1:
        text += f", and the model says “{parts[0].name}” for every row"
    elif doubt.count:
        large = [part for part in parts if part.rate.total >= FEWEST_ROWS and part.rate.is_known]
        first, *_, last = large if len(large) > 1 else parts
        text += (
            f"; that goes for {first.rate} of all “{first.name}” decisions, "
            f"but {last.rate} of all “{last.name}” ones"
        )
    unknown = {"could not be tested": ~result.tested, "could not be proven": result.undecided}
    limits = [f"{rows.sum():,} {words}" for words, rows in unknown.items() if rows.any()]
    return f"{text}; {_joined(limits)}" if limits else text


def _inputs(findings: Findings) -> str:
    if not (inputs := findings.by_input):
        return ""
    first, *others = inputs[:MOST_NAMED]
    named = [f"{first.name} ({decisions(first.rate.count)})"]
    named += [f"{part.name} ({part.rate.count:,})" for part in others]
    most = " most often" if len(inputs) > MOST_NAMED else ""
    return f"they are{most} reversed by a change of {_joined(named, 'or')}"


def _where(findings: Findings) -> str:
    listed, tried = findings.segments
    if not findings.doubt.count:
        return "so no part of the data stands out as fragile"
    # The doubt of each decision has just been given.
    others = [segment for segment in listed if not segment.is_decision]
    lead = "apart from the decision itself, " * (len(others) < len(listed))
    if not others:
        return f"{lead}none of the {tried:,} segments tried has more doubt than chance explains"
    first, more = others[0], len(others) - 1
    rest = f"; {more} more {'segment stands' if more == 1 else 'segments stand'} out" * bool(more)
    return (
        f"{lead}doubt stands out most where {first.name}: {first.rate} ({first.rate.counts}), "
        f"against {first.elsewhere} elsewhere{rest}"
    )


def _measures(findings: Findings, gaps: Gaps) -> list[tuple[str, Gap]]:
    names = "doubt rate", f"share of “{findings.decision}” decisions", "error rate"
    each = gaps.doubt, gaps.decision, gaps.errors
    return [(name, gap) for name, gap in zip(names, each, strict=True) if gap]


def _gap_words(name: str, gap: Gap) -> str:
    own, other = f"“{gap.group.label}”", f"“{gap.other.label}”" if gap.other else "the others"
    if str(gap.rate) == str(gap.other_rate):
        return f"the {name} is {gap.rate} for both {own} and {other}"
    return f"the {name} is {gap.rate} for {own} against {gap.other_rate} for {other}"


def gaps_words(findings: Findings, gaps: Gaps) -> str:
    """All that was compared between the groups of one attribute."""
    texts = (
        _gap_words(name, gap) + (", a clear gap" if gap.is_clear else ", which could be chance")
        for name, gap in _measures(findings, gaps)
    )
    return " ".join(map(as_sentence, texts)) or "All rows are in one group."


def _for_whom(findings: Findings) -> str:
    if not findings.protected:
        return "no attribute was marked as protected, so no groups were compared"
    clear, unclear = {}, {}
    for protected, gaps in zip(findings.protected, findings.gaps, strict=True):
        measures = _measures(findings, gaps)
        if found := [measure for measure in measures if measure[1].is_clear]:
            clear[protected.name] = found[0]
        else:
            unclear[protected.name] = measures[:1]
    if not clear:
        name, measures = next(iter(unclear.items()))
        example = "".join(f" (by {name}, {_gap_words(*measure)})" for measure in measures)
        return (
            f"the groups by {_joined(unclear, 'or')} differ no more than chance explains{example}"
        )
    names = list(clear)
    named = [f"{name} ({_gap_words(*clear[name])})" for name in names[: MOST_NAMED - 1]]
    rest = f", with no clear gap by {_joined(unclear, 'or')}" if unclear else ""
    return f"groups differ beyond chance by {_joined(named + names[len(named) :])}{rest}"


def became_words(became: dict[str, int]) -> str:
    """Such as "3 turn “bad”, 1 turns “good”"."""
    most = Counter(became).most_common(MOST_NAMED)
    words = ", ".join(f"{n:,} turn{'s' * (n == 1)} “{name}”" for name, n in most)
    return words + ", …" * (len(became) > len(most))


def _reversed(findings: Findings, protected: Protected) -> Rate:
    """Return the share of all decisions that some swap of this attribute reverses."""
    facts = findings.facts
    return facts.rate(np.isin(np.arange(len(facts.result)), protected.changed))


def swaps_words(findings: Findings, protected: Protected) -> str:
    if not protected.is_read:
        return f"the model does not read {protected.name}"
    if not protected.swaps:
        return f"no other value of {protected.name} could be tried"
    if not (count := len(protected.changed)):
        return f"changing only {protected.name} reverses no decision"
    share = _reversed(findings, protected)
    return f"changing only {protected.name} can reverse {decisions(count)} ({share})"


def _swapped(findings: Findings) -> str:
    if not findings.protected:
        return ""
    first, *others = sorted(findings.protected, key=lambda p: -_reversed(findings, p).weight)
    text = swaps_words(findings, first)
    if first.swaps and len(first.changed):
        most = max(first.swaps, key=lambda swap: swap.rate.weight)
        measure = "number" if findings.facts.weights is None else "weight"
        text += (
            f", the largest {measure} when “{most.source}” becomes “{most.target}” "
            f"({became_words(most.became)})"
        )
    if changing := [f"{each.name} ({len(each.changed):,})" for each in others if len(each.changed)]:
        text += f", and so can {_joined(changing)}"
    elif others:
        text += f", and changing only {_joined((each.name for each in others), 'or')} reverses none"
    return f"{text}; {STAND_INS}"


def _to_review(findings: Findings) -> str:
    facts, doubt = findings.facts, findings.doubt
    changed = len({row for each in findings.protected for row in each.changed.tolist()})
    hanging = f"the {decisions(changed)} that a protected attribute alone can reverse"
    if not doubt.count:
        nothing = "doubt gives no reason for a review, but a stable decision can still be wrong"
        return f"review {hanging}" if changed else nothing
    text = f"review the {decisions(doubt.count)} in doubt"
    doubtful = facts.result.doubt
    own, rest = (facts.rate(facts.wrong, facts.labelled & rows) for rows in (doubtful, ~doubtful))
    if own.is_known and rest.is_known:
        text += f" ({own.count:,} wrong: {own}, against {rest} of the others)"
    if (listed := findings.segments.listed) and listed[0].rate.count < doubt.count:
        text += f", starting with the {listed[0].rate.count:,} where {listed[0].name}"
    return f"{text}; then {hanging}" if changed else text
