"""Puts a case's ways into words: the headings in What If's list, and the letter in its report.

A way is a set of changes that gives the case the wanted class. A single is one with one change.
"""

from collections.abc import Iterable
from html import escape

from ...core.recourse.advice import DECIMALS_WORDS, Way, feature_list
from .adviser import DOWN, FIXED, UP, Adviser, CaseAdvice

#: The letter lists no more single changes than this, so that it fits on a page.
MAX_SINGLES = 8
SINGLES_HEADING = "One change alone would also do:"
COST_WORDS = (
    "A way's cost is the sum of its changes: a number's is counted in its standard deviations, "
    "with its extreme values clipped, and another category counts 1."
)
TRAINING_WORDS = (
    "In Sensitivity Doubt, connect the training rows to Data and these rows to Test Data."
)


def _goal_words(adviser: Adviser, case: CaseAdvice) -> str:
    """Return the wanted class's name, with the least probability if the user asked for one."""
    name, least = adviser.model.analysis.class_names[case.wanted], adviser.options.probability
    return name if least is None else f"{name}, with a probability of at least {least:.0%}"


def changes_of(case: CaseAdvice) -> list[Way]:
    """Return the case's ways, without the empty one of a case that already has the wanted class."""
    return [way for way in case.advice.ways if way.shifts]


def opening_words(adviser: Adviser, case: CaseAdvice) -> str:
    """Return the sentence that introduces the ways, or that says why there are none."""
    model, goal = adviser.model, _goal_words(adviser, case)
    target = model.run.result.models.first.target_name
    if ways := changes_of(case):
        return f"For {target} to be {goal}, {'any one of these' if ways[1:] else 'this'} would do:"
    if case.advice.ways:
        already = f"{model.words()} already says {goal}"
        if case.predicted == case.wanted:
            return f"Nothing needs to change: {already}."
        predicted = model.analysis.class_names[case.predicted]
        return (
            f"Two models disagree on this case. The one that was tested on it says {predicted}, "
            f"but {already}. For that one, nothing needs to change."
        )
    if case.is_preview:
        return "Searching…"
    return f"Can {target} be {goal}? {case.advice.no_way_sentence()}"


def cost_words(case: CaseAdvice, way: Way) -> str:
    """Return the way's cost in words. For the first way, add how sure it is to be the cheapest."""
    words = f"Cost {way.cost:.2f}" if way.cost >= 0.005 else "Cost under 0.01"
    if way is not case.advice.ways[0]:
        return words
    if case.advice.proven:
        return f"{words}, proven to be the cheapest"
    return f"{words}, the cheapest {'so far' if case.is_preview else 'found'}"


def limit_words(adviser: Adviser, case: CaseAdvice) -> list[str]:
    """Return a line for each limit on the ways that `opening_words` does not name already."""
    advice, options = case.advice, adviser.options
    if advice.ways and not changes_of(case):
        return []
    limits = (
        ("Held as they are", options.named(FIXED) if advice.ways else ()),
        ("May only rise", options.named(UP)),
        ("May only fall", options.named(DOWN)),
        ("Unknown, and left so", case.unknown if advice.ways else ()),
    )
    lines = [f"{title}: {feature_list(names)}." for title, names in limits if names]
    if advice.ways and advice.keeps_decimals:
        lines.append(DECIMALS_WORDS)
    if advice.needs_training_rows:
        lines.append(TRAINING_WORDS)
    return lines


def _html_list(tag: str, case: CaseAdvice, ways: Iterable[Way]) -> str:
    """Return the ways and their costs as an HTML list, whose `tag` is "ol" or "ul"."""
    lines = (f"<li>{escape(w.sentence)} <small>{cost_words(case, w)}.</small></li>" for w in ways)
    return f"<{tag}>{''.join(lines)}</{tag}>"


def letter(adviser: Adviser, case: CaseAdvice, position: int) -> str:
    """Return the advice for the judged row at `position` as a page of HTML."""
    run, ways = adviser.model.run, changes_of(case)
    adapter = run.result.models.first
    decision = f"{adapter.target_name} is {adapter.class_name(run.result.prediction[position])}"
    blocks = [
        f"<h2>Row {run.result.rows[position] + 1}: what would it take?</h2>",
        f"<p>As this case stands, <b>{escape(decision)}</b>, "
        f"says {escape(run.judged_by(position))}.</p>",
        f"<p>{escape(opening_words(adviser, case))}</p>",
    ]
    if ways:
        blocks.append(_html_list("ol", case, ways))
    if case.singles:
        blocks += [f"<p>{SINGLES_HEADING}</p>", _html_list("ul", case, case.singles[:MAX_SINGLES])]
    if left_out := case.singles[MAX_SINGLES:]:
        names = feature_list(way.shifts[0].feature for way in left_out)
        blocks.append(f"<p>So would a larger change of {escape(names)}.</p>")
    if limits := limit_words(adviser, case):
        blocks.append(f"<p>{'<br/>'.join(map(escape, limits))}</p>")
    if ways:
        small_print = (
            f"Each way was confirmed by {adviser.model.words()}, with all else unchanged. "
            "What stands in brackets holds for one feature at a time. "
            f"{COST_WORDS} The ways show how the model decides, and not what causes the outcome."
        )
        blocks.append(f"<p><small>{escape(small_print)}</small></p>")
    return "".join(blocks)
