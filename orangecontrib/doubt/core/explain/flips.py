"""Works out all that is said of a block of doubtful rows."""

from contextlib import suppress
from typing import NamedTuple

import numpy as np

from ..aliases import Array
from ..decision import changed
from ..judge import Judge
from ..moves.move import UNDIRECTED
from ..moves.plan import Plan
from ..progress import Tick
from ..questions import Questions
from ..search.audit import check_unchanged
from ..search.engine import EngineFailure
from .extent import find_extent
from .points import FlipPoints
from .probe import Probe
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


class DoubtfulRows(NamedTuple):
    judge: Judge
    plan: Plan
    prediction: Array
    steps: Array
    percents: Array
    use_engine: bool


class _Confirmed(NamedTuple):
    """(rows) the model's own classes: at the flip, at its tipping point, and at the short one."""

    at_end: Array
    at_tipping: Array
    at_short: Array


def _confirmed(points: FlipPoints, tipping: Array, short: Array) -> _Confirmed:
    """In one call to the model."""
    end, rows, classes = points.end[points.lead], np.arange(len(tipping)), points.judge.classes
    # Of two classes, the flip can only have the one that its tipping point has.
    ends = rows[:0] if classes is not None and len(classes) == 2 else np.flatnonzero(end != tipping)
    shorts = np.flatnonzero(short != tipping)
    values = np.concatenate((tipping, end[ends], short[shorts]))
    labels = points.labels_with_lead(np.concatenate((rows, ends, shorts)), values)
    confirmed = _Confirmed(*np.tile(labels[rows], (3, 1)))
    confirmed.at_end[ends], confirmed.at_short[shorts] = np.split(labels[len(rows) :], [len(ends)])
    return confirmed


def explain_rows(block: DoubtfulRows, tick: Tick) -> Flips:
    judge, plan = block.judge, block.plan
    judge.tick = tick
    points = FlipPoints(judge, plan, block.steps, block.percents)
    if block.use_engine:
        # Whatever goes wrong with the engine, the model is asked the same questions.
        with suppress(EngineFailure):
            probe = Probe(points, judge.attach_engine(plan.features, large=False))
            if probe.has_engine:
                return _explained(points, plan, probe, block.prediction)
    own, rows = block.prediction, np.arange(len(judge))
    undone = ~changed(own, points.labels(rows, points.end)) | judge.flips(Questions(rows), own)
    check_unchanged(undone)
    return _explained(points, plan, Probe(points, None), own)


def _explained(points: FlipPoints, plan: Plan, probe: Probe, own: Array) -> Flips:
    judge, tipping = points.judge, find_tipping(points, plan, probe, own)
    short = short_tipping(points, tipping)
    label, at_tipping, at_short = _confirmed(points, tipping, short)
    if probe.has_engine and not (changed(own, at_tipping) & changed(own, label)).all():
        raise EngineFailure("the model contradicted it")
    named = np.where(changed(at_tipping, at_short), tipping, short)
    shown = shorten(points, named, np.where(points.count == 1, at_tipping, label))
    wording = explain_flips(points, own, shown, find_extent(points, plan, shown, probe))
    is_number = np.array([judge.categories(move.feature) is None for move in points.moves])
    is_ordered = np.array([move.cause not in UNDIRECTED for move in points.moves])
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
