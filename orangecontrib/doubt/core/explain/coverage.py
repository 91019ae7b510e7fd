"""Puts into words what an analysis covered: what was tried, what was held still, and the counts.

The annotated table uses it for the rows that no move flips. The widgets and the audit use it for
their summaries. A *sized* move goes by a percent or a tolerance, unlike one unit or a category.

A *move* gives the values that one feature is tried at, and the *plan* lists the moves. A *flip* is
a change of the predicted class. A row is *undecided* if a joint search found no flip, but could not
rule one out.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ..features.moves import MISSING, UNIT
from ..features.plan import Plan
from ..model.adapter import ModelAdapter
from ..model.columns import Column
from ..search.result import Result
from ..util.arrays import Array, Name
from ..util.words import counted, decisions, series
from .sentences import verdict_words

#: These are the words for the two ways in which a category may be nudged.
_SWAPS = {"neighbor": "to the next value", "category": "to another value"}


def held_still(columns: Sequence[Column], plan: Plan) -> list[Name]:
    """Return the features that the model reads, and that no move changes."""
    return [c.name for c in columns if c.read and not c.follows and c.name not in plan.nudges]


def held_still_words(count: int) -> str:
    """Return a clause such as "3 features were held still"."""
    if not count:
        return "no feature was held still"
    return f"{counted(count, 'feature')} {'was' if count == 1 else 'were'} held still"


def size_words(plan: Plan) -> str:
    """Return how far numbers move, such as "by up to 5%", or "" if no move is sized."""
    nudges = [move.nudge for move in plan.sized]
    bases = sorted({nudge.by for nudge in nudges if not nudge.has_own_size}, reverse=True)
    sizes = []
    if bases:
        of_what = "" if bases == ["value"] else f" of {series(bases, ' or ')}"
        sizes.append(f"{plan.limit:g}%{of_what}")
    if any(nudge.has_own_size for nudge in nudges):
        share = plan.limit / plan.full_limit
        sizes.append(("" if share == 1 else f"{share:.2g} times ") + "the tolerance that was set")
    return f"by up to {series(sizes, ' or ')}" if sizes else ""


def _tried_words(plan: Plan, n_moved: int, has_units: bool, has_fills: bool) -> str:
    """Return the words that follow "It stays good if", or "" if nothing was tried.

    An example is "any one of 7 features changes by up to 5%". `n_moved` features could move. The
    flags tell whether steps of one unit were tried, and whether missing values were filled.
    """
    swaps = {plan.nudges[name].by for name in plan.categories}
    unsized = ["by one unit"] if has_units else []
    unsized += [words for by, words in _SWAPS.items() if by in swaps]
    clauses = []
    if plan.joint and plan.sized and n_moved > 1:
        clauses.append(f"its numbers change together {size_words(plan)}")
        if unsized:
            clauses.append(f"one feature changes {' or '.join(unsized)}")
    elif n_moved:
        which = f"any one of {n_moved} features" if n_moved > 1 else "its one feature that can move"
        sizes = series(filter(None, (size_words(plan), *unsized)), " or ")
        clauses.append(f"{which} changes {sizes}")
    if has_fills:
        clauses.append("an unknown value turns out typical")
    return ", or if ".join(clauses)


def explain_unflipped(
    result: Result, adapter: ModelAdapter, classes: Array, labels: Sequence[Any]
) -> Array:
    """Return a sentence for every row, written as if no move flipped it.

    `classes` holds each row's predicted class, as an index into `labels`.
    """
    plan = result.plan
    n_still = len(held_still(adapter.columns, plan))
    still = f" {held_still_words(n_still)}." if n_still else ""

    def sentence(index: int, n_moved: int, has_units: bool, has_fills: bool, is_open: bool) -> str:
        """Return the sentence of a row of class `labels[index]`. An open row is undecided."""
        head, name = verdict_words(adapter, labels[index]), adapter.class_name(labels[index])
        if not (tried := _tried_words(plan, n_moved, has_units, has_fills)):
            return f"{head}. It was not tested, as none of its values could move."
        if is_open:
            return f"{head}. No flip was found if {tried}, but there may be one.{still}"
        stays = "is proven to stay" if plan.joint else "stays"
        return f"{head}. It {stays} {name} if {tried}.{still}"

    # These are the arguments of `sentence`, each with an entry for every row.
    arguments = (
        classes,
        len(plan.features) - result.unmoved,
        result.first_moving_step[[move.kind is UNIT for move in plan.moves]].any(axis=0),
        result.first_moving_step[[move.kind is MISSING for move in plan.moves]].any(axis=0),
        result.undecided,
    )
    # Few combinations of these occur, so each gets a code, and its sentence is written once.
    shape = (len(labels), len(plan.features) + 1, 2, 2, 2)
    codes = np.ravel_multi_index(arguments, shape)
    distinct = np.flatnonzero(np.bincount(codes))
    sentences = list(map(sentence, *np.unravel_index(distinct, shape)))
    return np.array(sentences, object)[np.searchsorted(distinct, codes)]


def size_of_flip(result: Result, position: int) -> str:
    """Return the size of a doubtful row's nearest flip, such as "−3%" or "2%, together"."""
    plan, steps = result.plan, result.rising_steps(np.array([position]))[1][0]
    moved = np.flatnonzero(steps)
    if len(moved) == 1:
        return plan.moves[moved[0]].size(int(steps[moved[0]]))
    if any(plan.sized[index].nudge.has_own_size for index in moved):
        return f"step {result.nearest_step[position]}, together"
    return f"{result.distance[position]:g}%, together"


def unflipped_words(result: Result) -> str:
    """Return the counts of the tested rows without a flip, as in "93 stable, 3 undecided"."""
    stable = f"{result.proven.sum()} {'proven stable' if result.plan.joint else 'stable'}"
    return stable if result.exhaustive else f"{stable}, {result.undecided.sum()} undecided"


def tally_words(result: Result) -> str:
    """Return the counts of all rows, such as "61 doubtful, 936 proven stable, 3 undecided"."""
    tally = f"{result.doubt.sum()} doubtful, {unflipped_words(result)}"
    untested = (~result.tested).sum()
    return f"{tally}, {untested} untested" if untested else tally


def headline(result: Result, columns: Sequence[Column]) -> str:
    """Return a line such as "34 of 1,000 decisions are doubtful; 13 features were held still"."""
    doubtful, count = result.doubt.sum(), len(result)
    verb = "is" if doubtful == 1 or count == 1 else "are"
    clauses = [f"{doubtful:,} of {decisions(count)} {verb} doubtful"]
    if untested := (~result.tested).sum():
        clauses.append(f"{untested:,} could not be tested")
    if undecided := result.undecided.sum():
        clauses.append(f"{undecided:,} could not be decided")
    if still := len(held_still(columns, result.plan)):
        clauses.append(held_still_words(still))
    return "; ".join(clauses)


def all_tried_words(result: Result) -> str:
    """Return what was tried on any row, such as "any one of 7 features changes by up to 5%"."""
    plan = result.plan
    return _tried_words(plan, len(plan.features), bool(plan.ranges), bool(result.unknowns()))


def stable_words(result: Result) -> str:
    """Return the sentence that says what "stable" means in this analysis."""
    return f"A stable row keeps its class if {all_tried_words(result)}."


def plan_words(result: Result, columns: Sequence[Column]) -> str:
    """Return two sentences: what "stable" means, and how many features were held still."""
    still = held_still_words(len(held_still(columns, result.plan)))
    return f"{stable_words(result)} {still.capitalize()}."
