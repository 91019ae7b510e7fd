"""Works out all that is said of a block of doubtful rows."""

from typing import NamedTuple

import numpy as np

from ..aliases import Array
from ..decision import changed
from ..errors import DoubtError
from ..judge import Judge
from ..moves.move import UNDIRECTED
from ..moves.plan import Plan
from ..progress import Tick
from ..questions import Questions
from .extent import find_extent
from .points import FlipPoints
from .sentences import explain_flips
from .shorten import shorten
from .tipping import find_tipping

#: More of a block's flips than this share cannot have come undone by ties alone.
TIES = 0.05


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


def explain_rows(block: DoubtfulRows, tick: Tick) -> Flips:
    judge, plan, own = block.judge, block.plan, block.prediction
    judge.tick = tick
    points, rows = FlipPoints(judge, plan, block.steps, block.percents), np.arange(len(judge))
    label = points.labels(rows, points.end)
    undone = ~changed(own, label) | judge.flips(Questions(rows), own)
    if undone.mean() > TIES:
        raise DoubtError("The model has changed since this analysis. Run it again.")
    tipping = find_tipping(points, own, label)
    shown = shorten(points, label, tipping)
    attached = judge.attach_engine(plan.features, large=False) if block.use_engine else None
    wording = explain_flips(points, own, shown, find_extent(points, plan, shown, attached))

    is_number = np.array([judge.categories(move.feature) is None for move in points.moves])
    is_ordered = np.array([move.cause not in UNDIRECTED for move in points.moves])
    leads = points.move[points.lead]
    return Flips(
        start=np.where(is_number[leads], points.start[points.lead], np.nan),
        end=np.where(is_number[leads], points.end[points.lead], np.nan),
        label=label,
        tipping_point=np.where(is_ordered[leads], tipping.value, np.nan),
        named_label=shown.label,
        condition=np.array(wording.condition, object),
        sentence=np.array(wording.sentence, object),
    )
