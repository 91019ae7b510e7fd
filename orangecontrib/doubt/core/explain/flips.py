"""Works out all that is said of a block of doubtful rows."""

from typing import NamedTuple

import numpy as np

from ..model.decision import changed
from ..model.perturbations import Perturbations
from ..util.arrays import Array
from .extent import find_extent
from .flip_points import FlipPoints
from .line_search import LineSearch
from .row_blocks import Rows
from .sentences import explain_flips
from .shorten import short_tipping, shorten
from .tipping import find_tipping


class Flips(NamedTuple):
    """Some rows' nearest flips. Of a joint move, the values are its first feature's."""

    start: Array
    end: Array
    label: Array
    tipping_point: Array
    #: The class that the sentence names, and when it is given.
    named_label: Array
    condition: Array
    sentence: Array

    @classmethod
    def blank(cls, count: int) -> "Flips":
        start, end, tipping_point = np.full((3, count), np.nan)
        label, named_label, condition, sentence = np.full((4, count), None)
        return cls(start, end, label, tipping_point, named_label, condition, sentence)

    def take(self, positions: Array | int) -> "Flips":
        return Flips(*(field[positions] for field in self))

    def put(self, positions: Array, flips: "Flips") -> None:
        for field, values in zip(self, flips, strict=True):
            field[positions] = values


class _Confirmed(NamedTuple):
    """(rows) the model's own classes: at the flip, at its tipping point, and at the short one."""

    at_end: Array
    at_tipping: Array
    at_short: Array


def _confirmed(rows: Rows, points: FlipPoints, tipping: Array, short: Array) -> _Confirmed:
    """Ask the untraced model about the values that will be printed, in one call."""
    evaluator, own = rows.evaluator, rows.prediction
    end, each = points.end[points.lead], np.arange(len(own))
    ends = np.flatnonzero(end != tipping)
    shorts = np.flatnonzero(short != tipping)
    values = np.concatenate((tipping, end[ends], short[shorts]))
    asked = points.perturbations(np.concatenate((each, ends, shorts)), points.end, values)
    # Without an engine, the model has found the tipping points as it is now. Only its classes
    # for the rows themselves can then show that it was fitted again.
    unmoved = each[:0] if evaluator.attached else each
    asked = Perturbations.joined([Perturbations(unmoved), asked])
    labels = evaluator.untraced.labels(asked)
    _, at_tipping, at_ends, at_shorts = np.split(
        labels, np.cumsum([len(unmoved), len(each), len(ends)])
    )
    confirmed = _Confirmed(*np.tile(at_tipping, (3, 1)))
    confirmed.at_end[ends], confirmed.at_short[shorts] = at_ends, at_shorts
    # A short value is only printed if it turns out to flip.
    is_claimed = np.arange(len(asked)) < len(asked) - len(shorts)
    should_flip = np.arange(len(asked)) >= len(unmoved)
    evaluator.require(asked, ~is_claimed | (changed(own[asked.rows], labels) == should_flip))
    return confirmed


def explain_rows(rows: Rows, steps: Array, percents: Array) -> Flips:
    """`steps` and `percents` are the rows' nearest flips, as `FlipPoints` takes them."""
    adapter, plan, own = rows.adapter, rows.plan, rows.prediction
    points = FlipPoints(adapter, plan, steps, percents)
    probe = LineSearch(points, rows.evaluator)
    tipping = find_tipping(points, plan, probe, own)
    short = short_tipping(points, tipping)
    label, at_tipping, at_short = _confirmed(rows, points, tipping, short)
    named = np.where(changed(at_tipping, at_short), tipping, short)
    shown = shorten(points, named, np.where(points.count == 1, at_tipping, label))
    if len(joint := np.flatnonzero(points.count > 1)):
        asked = points.perturbations(joint, shown.values)
        labels = rows.evaluator.untraced.labels(asked)
        rows.evaluator.require(asked, ~changed(shown.label[joint], labels))
    wording = explain_flips(points, own, shown, find_extent(points, plan, shown, probe))
    is_number = np.array([adapter.categories(move.feature) is None for move in points.moves])
    is_ordered = np.array([not move.kind.listed_value for move in points.moves])
    leads = points.move[points.lead]
    return Flips(
        start=np.where(is_number[leads], points.start[points.lead], np.nan),
        end=np.where(is_number[leads], points.end[points.lead], np.nan),
        label=label,
        tipping_point=np.where(is_ordered[leads], tipping, np.nan),
        named_label=shown.label,
        condition=wording.condition,
        sentence=wording.sentence,
    )
