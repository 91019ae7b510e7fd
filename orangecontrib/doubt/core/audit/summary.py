"""Writes the summary of an audit: six to eight plain sentences, made from its `Findings`.

The `Audit`, the note and the charts' remarks use it. The helpers return a sentence without its
capital and its full stop, or "" if there is nothing to say. A *decision* is a predicted class, and
a *swap* gives the rows of a protected group another group's value.

A decision is *doubtful* if a small change of the row's values reverses it. A *segment* is the rows
that meet one or two conditions, and a *gap* is a difference in a rate between protected groups.
"""

from collections import Counter
from collections.abc import Iterable

import numpy as np

from ..explain.coverage import all_tried_words, held_still, held_still_words
from ..util.words import counted, decisions, series
from .findings import Findings
from .protected import Gap, Protected
from .rates import FEWEST_ROWS, Rate

#: A sentence names at most this many inputs, classes or protected attributes.
MOST_NAMED = 3
#: This is the index of the sentence that says how fragile the model is.
HEADLINE = 2
STAND_INS = "this cannot show fairness, as other columns may stand in for a protected one"
WEIGHTED = "rows are weighted: percentages use the data's weights, while counts are of rows"


def sentences(findings: Findings) -> list[str]:
    """Return the six to eight sentences of the summary."""
    writers = (_scope, _moves, _how_fragile, _inputs, _where, _for_whom, _swapped, _to_review)
    return [as_sentence(text) for write in writers if (text := write(findings))]


def as_sentence(text: str) -> str:
    """Return the text with a capital first letter and a full stop."""
    return f"{text[0].upper()}{text[1:]}."


def _joined(words: Iterable[str], link: str = "and") -> str:
    """Return the words as "a, b and c", or as "a, b, c and 2 more" if there are five or more."""
    words = list(words)
    if len(words) > MOST_NAMED + 1:
        words[MOST_NAMED:] = [f"{len(words) - MOST_NAMED} more"]
    return series(words, f" {link} ")


def _scope(findings: Findings) -> str:
    """Say which decisions, data and model were audited, and whether it had seen those rows."""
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
    """Say which changes were tried on each row, and so what "doubtful" means."""
    result = findings.facts.result
    still = held_still_words(len(held_still(result.models.columns, result.plan)))
    return (
        f"each was tested to see whether it holds if {all_tried_words(result)} "
        f"({still}), and is called doubtful if it does not"
    )


def _how_fragile(findings: Findings) -> str:
    """Say how many decisions are doubtful: in all, and in the most and the least fragile class."""
    result, doubt, classes = findings.facts.result, findings.doubt, findings.by_decision
    text = "none of the decisions is doubtful"
    if doubt.count:
        verb = "is" if doubt.count == 1 else "are"
        text = f"in all, {decisions(doubt.count)} ({doubt}) {verb} doubtful"
    if len(classes) == 1:
        text += f", and the model says “{classes[0].name}” for every row"
    elif doubt.count:
        large = [c for c in classes if c.rate.total >= FEWEST_ROWS and c.rate.is_known]
        first, *_, last = large if len(large) > 1 else classes
        text += (
            f"; that goes for {first.rate} of all “{first.name}” decisions, "
            f"but {last.rate} of all “{last.name}” ones"
        )
    unknown = {"could not be tested": ~result.tested, "could not be proven": result.undecided}
    caveats = [f"{rows.sum():,} {words}" for words, rows in unknown.items() if rows.any()]
    return f"{text}; {_joined(caveats)}" if caveats else text


def _inputs(findings: Findings) -> str:
    """Name the inputs that reverse the most decisions, with their counts."""
    if not (inputs := findings.by_input):
        return ""
    first, *others = inputs[:MOST_NAMED]
    named = [f"{first.name} ({decisions(first.rate.count)})"]
    named += [f"{other.name} ({other.rate.count:,})" for other in others]
    most_often = " most often" if len(inputs) > MOST_NAMED else ""
    return f"they are{most_often} reversed by a change of {_joined(named, 'or')}"


def _where(findings: Findings) -> str:
    """Name the segment of the data in which doubt stands out most, or say that there is none."""
    listed, tried = findings.segments
    if not findings.doubt.count:
        return "so no part of the data stands out as fragile"
    # An earlier sentence has given the doubt of each predicted class.
    others = [segment for segment in listed if not segment.is_decision]
    text = "apart from the decision itself, " if len(others) < len(listed) else ""
    if not others:
        return f"{text}none of the {tried:,} segments tried has more doubt than chance explains"
    first, more = others[0], len(others) - 1
    text += (
        f"doubt stands out most where {first.name}: {first.rate} ({first.rate.count_words}), "
        f"against {first.elsewhere} elsewhere"
    )
    if more:
        text += f"; {counted(more, 'more segment')} {'stands' if more == 1 else 'stand'} out"
    return text


def _gap_words(gap: Gap) -> str:
    """Return a clause such as "the doubt rate is 12% for “male” against 9% for “female”"."""
    group, other = f"“{gap.group.label}”", f"“{gap.other.label}”" if gap.other else "the others"
    if str(gap.rate) == str(gap.other_rate):
        return f"the {gap.measure} is {gap.rate} for both {group} and {other}"
    return f"the {gap.measure} is {gap.rate} for {group} against {gap.other_rate} for {other}"


def gaps_words(gaps: Iterable[Gap]) -> str:
    """Return a whole sentence for each gap between an attribute's groups, all in one text."""
    texts = (
        _gap_words(gap) + (", a clear gap" if gap.is_clear else ", which could be chance")
        for gap in gaps
    )
    return " ".join(map(as_sentence, texts)) or "All rows are in one group."


def _for_whom(findings: Findings) -> str:
    """Say by which protected attributes the groups differ beyond chance, with example figures."""
    if not findings.protected:
        return "no attribute was marked as protected, so no groups were compared"
    clear, unclear = {}, {}
    for protected, gaps in zip(findings.protected, findings.gaps, strict=True):
        if clear_gaps := [gap for gap in gaps if gap.is_clear]:
            clear[protected.name] = clear_gaps[0]
        else:
            unclear[protected.name] = gaps
    by_unclear = _joined(unclear, "or")
    if not clear:
        name, gaps = next(iter(unclear.items()))
        example = f" (by {name}, {_gap_words(gaps[0])})" if gaps else ""
        return f"the groups by {by_unclear} differ no more than chance explains{example}"
    names = list(clear)
    named = [f"{name} ({_gap_words(clear[name])})" for name in names[: MOST_NAMED - 1]]
    rest = f", with no clear gap by {by_unclear}" if unclear else ""
    return f"groups differ beyond chance by {_joined(named + names[len(named) :])}{rest}"


def became_words(became: dict[str, int]) -> str:
    """Return the counts of rows by their new class, such as "3 turn “bad”, 1 turns “good”"."""
    commonest = Counter(became).most_common(MOST_NAMED)
    words = ", ".join(f"{n:,} {'turns' if n == 1 else 'turn'} “{name}”" for name, n in commonest)
    return f"{words}, …" if len(became) > MOST_NAMED else words


def _reversed(findings: Findings, protected: Protected) -> Rate:
    """Return the share of all decisions that some swap of this attribute reverses."""
    facts = findings.facts
    return facts.rate(np.isin(np.arange(len(facts.result)), protected.changed))


def swaps_words(findings: Findings, protected: Protected) -> str:
    """Say how many decisions a change of this attribute alone reverses, or why there are none."""
    if not protected.is_read:
        return f"the model does not read {protected.name}"
    if not protected.swaps:
        return f"no other value of {protected.name} could be tried"
    share = _reversed(findings, protected)
    if not share.count:
        return f"changing only {protected.name} reverses no decision"
    return f"changing only {protected.name} can reverse {decisions(share.count)} ({share})"


def _swapped(findings: Findings) -> str:
    """Return the sentences on how many decisions reverse if only a protected attribute changes.

    The attribute that reverses the most rows, by weight, is told in full, and the others briefly.
    """
    if not findings.protected:
        return ""
    first, *others = sorted(findings.protected, key=lambda p: -_reversed(findings, p).weight)
    text = swaps_words(findings, first)
    if len(first.changed):
        largest = max(first.swaps, key=lambda swap: swap.rate.weight)
        measure = "number" if findings.facts.weights is None else "weight"
        text += (
            f", the largest {measure} when “{largest.source}” becomes “{largest.target}” "
            f"({became_words(largest.became)})"
        )
    if changing := [f"{p.name} ({len(p.changed):,})" for p in others if len(p.changed)]:
        text += f", and so can {_joined(changing)}"
    elif others:
        text += f", and changing only {_joined((p.name for p in others), 'or')} reverses none"
    return f"{text}; {STAND_INS}"


def _to_review(findings: Findings) -> str:
    """Say which decisions a person should review: the doubtful, and those that a swap reverses."""
    facts, doubt = findings.facts, findings.doubt
    n_swapped = len({row for protected in findings.protected for row in protected.changed.tolist()})
    swapped = f"the {decisions(n_swapped)} that a protected attribute alone can reverse"
    if not doubt.count:
        nothing = "doubt gives no reason for a review, but a stable decision can still be wrong"
        return f"review {swapped}" if n_swapped else nothing
    text = f"review the {decisions(doubt.count)} in doubt"
    errors = facts.rate(facts.wrong, facts.labelled & facts.result.doubt)
    other_errors = facts.rate(facts.wrong, facts.labelled & ~facts.result.doubt)
    if errors.is_known and other_errors.is_known:
        text += f" ({errors.count:,} wrong: {errors}, against {other_errors} of the others)"
    listed = findings.segments.listed
    if listed and listed[0].rate.count < doubt.count:
        text += f", starting with the {listed[0].rate.count:,} where {listed[0].name}"
    return f"{text}; then {swapped}" if n_swapped else text
