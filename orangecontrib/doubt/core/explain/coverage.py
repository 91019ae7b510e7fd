"""Says what was tried on the rows that no move flips, and what was not."""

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

_SWAPS = {"neighbor": "to the next value", "category": "to another value"}


def held_still(columns: Sequence[Column], plan: Plan) -> list[Name]:
    """The features that the model reads, and that no move changes."""
    return [c.name for c in columns if c.read and not c.follows and c.name not in plan.nudges]


def held_still_words(count: int) -> str:
    if not count:
        return "no feature was held still"
    return f"{counted(count, 'feature')} {'was' if count == 1 else 'were'} held still"


def size_words(plan: Plan) -> str:
    """How far numbers move, such as "by up to 5%"."""
    nudges = [move.nudge for move in plan.sized]
    of = sorted({nudge.by for nudge in nudges if not nudge.has_own_size}, reverse=True)
    sizes = []
    if of:
        sizes.append(f"{plan.limit:g}%" + ("" if of == ["value"] else f" of {' or '.join(of)}"))
    if any(nudge.has_own_size for nudge in nudges):
        share = plan.limit / plan.full_limit
        sizes.append(("" if share == 1 else f"{share:.2g} times ") + "the tolerance that was set")
    return f"by up to {' or '.join(sizes)}" if sizes else ""


def _tried_words(plan: Plan, moved: int, has_units: bool, has_fills: bool) -> str:
    swaps = {plan.nudges[name].by for name in plan.categories}
    unsized = ["by one unit"] * has_units + [words for by, words in _SWAPS.items() if by in swaps]
    which = (
        "its one feature that can move changes"
        if moved == 1
        else f"any one of {moved} features changes"
    )
    if plan.joint and plan.sized and moved > 1:
        parts = [f"its numbers change together {size_words(plan)}"]
        parts += [f"one feature changes {' or '.join(unsized)}"] if unsized else []
    else:
        sizes = series(filter(None, (size_words(plan), *unsized)), " or ")
        parts = [f"{which} {sizes}"] if moved else []
    parts += ["an unknown value turns out typical"] if has_fills else []
    return ", or if ".join(parts)


def explain_unflipped(
    result: Result, adapter: ModelAdapter, classes: Array, labels: Sequence[Any]
) -> Array:
    """(rows) a sentence for each, as if it had no flip. `classes` index `labels`."""
    plan = result.plan
    facts = (
        classes,
        len(plan.features) - result.unmoved,
        result.moving_from[[move.kind is UNIT for move in plan.moves]].any(axis=0),
        result.moving_from[[move.kind is MISSING for move in plan.moves]].any(axis=0),
        result.undecided,
    )
    # Few rows differ in these, so each sentence is written once.
    shape = (len(labels), len(plan.features) + 1, 2, 2, 2)
    kind_of_row = np.ravel_multi_index(facts, shape)
    kinds = np.flatnonzero(np.bincount(kind_of_row))
    count = len(held_still(adapter.columns, plan))
    still = f" {held_still_words(count)}." if count else ""
    sentences = []
    for label, moved, has_units, has_fills, undecided in zip(
        *np.unravel_index(kinds, shape), strict=True
    ):
        head, name = verdict_words(adapter, labels[label]), adapter.class_name(labels[label])
        if not (tried := _tried_words(plan, int(moved), bool(has_units), bool(has_fills))):
            sentences.append(f"{head}. It was not tested, as none of its values could move.")
        elif undecided:
            sentences.append(f"{head}. No flip was found if {tried}, but there may be one.{still}")
        else:
            stays = "is proven to stay" if plan.joint else "stays"
            sentences.append(f"{head}. It {stays} {name} if {tried}.{still}")
    return np.array(sentences, object)[np.searchsorted(kinds, kind_of_row)]


def size_of_flip(result: Result, position: int) -> str:
    """Of a doubtful row, in a few letters."""
    plan, steps = result.plan, result.rising_steps(np.array([position]))[1][0]
    moved = np.flatnonzero(steps)
    if len(moved) == 1:
        return plan.moves[moved[0]].size(int(steps[moved[0]]))
    if any(plan.sized[index].nudge.has_own_size for index in moved):
        return f"step {result.nearest_step[position]}, together"
    return f"{result.distance[position]:g}%, together"


def unflipped_words(result: Result) -> str:
    """Of the tested rows without a flip."""
    stable = f"{result.proven.sum()} {'proven stable' if result.plan.joint else 'stable'}"
    return stable if result.exhaustive else f"{stable}, {result.undecided.sum()} undecided"


def tally_words(result: Result) -> str:
    """Such as "61 doubtful, 936 proven stable, 3 undecided"."""
    tally, untested = (
        f"{result.doubt.sum()} doubtful, {unflipped_words(result)}",
        (~result.tested).sum(),
    )
    return f"{tally}, {untested} untested" if untested else tally


def headline(result: Result, columns: Sequence[Column]) -> str:
    """Such as "34 of 1,000 decisions are doubtful; 13 features were held still"."""
    doubtful, count = int(result.doubt.sum()), len(result)
    parts = [
        f"{doubtful:,} of {decisions(count)} {'is' if doubtful == 1 or count == 1 else 'are'} "
        "doubtful"
    ]
    if untested := int((~result.tested).sum()):
        parts.append(f"{untested:,} could not be tested")
    if undecided := int(result.undecided.sum()):
        parts.append(f"{undecided:,} could not be decided")
    if still := len(held_still(columns, result.plan)):
        parts.append(held_still_words(still))
    return "; ".join(parts)


def all_tried_words(result: Result) -> str:
    plan = result.plan
    return _tried_words(plan, len(plan.features), bool(plan.ranges), bool(result.unknowns()))


def stable_words(result: Result) -> str:
    return f"A stable row keeps its class if {all_tried_words(result)}."


def plan_words(result: Result, columns: Sequence[Column]) -> str:
    """What "stable" covers."""
    still = held_still_words(len(held_still(columns, result.plan)))
    return f"{stable_words(result)} {still.capitalize()}."
