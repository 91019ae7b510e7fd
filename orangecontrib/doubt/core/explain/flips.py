"""Leads a block of doubtful rows from their nearest flips to their sentences.

The `Explainer` calls `explain_rows`. That finds each tipping point, rounds it, has the *untraced*
model confirm it, finds how far the new class holds, and writes the words. The untraced model is
the user's own, with its own preprocessing and no engine.

A *flip* is a change of the predicted class, and its *tipping point* is the value at which the class
changes. A *cell* is one value that a flip changes, so a joint flip has several. An *engine* is a
fast stand-in for the model.
"""

from typing import NamedTuple

import numpy as np

from ..model.decision import changed
from ..model.perturbations import Perturbations
from ..util.arrays import Array
from .extent import find_extent
from .flip_points import FlipPoints
from .line_search import LineSearch
from .row_blocks import RowBlock
from .sentences import flip_sentences
from .shorten import rounded_tipping, shown_flips
from .tipping import find_tipping


class Flips(NamedTuple):
    """Some rows' nearest flips. Of a joint flip, the values are those of its first feature."""

    #: The feature's value in the data, and at the flip. Both are NaN if it is not a number.
    start: Array
    end: Array
    #: The class at the flip.
    label: Array
    #: The value at which the class changes. It is NaN for a category or a missing value.
    tipping_point: Array
    #: The class that the sentence names, and its condition, such as "amount were 7947 or less".
    named_label: Array
    condition: Array
    sentence: Array

    @classmethod
    def blank(cls, count: int) -> "Flips":
        """Return arrays of NaN and None for `count` rows, to be filled by `put`."""
        start, end, tipping_point = np.full((3, count), np.nan)
        label, named_label, condition, sentence = np.full((4, count), None)
        return cls(start, end, label, tipping_point, named_label, condition, sentence)

    def take(self, positions: Array | int) -> "Flips":
        """Return the flips at these positions. A single position gives scalars as the fields."""
        return Flips(*(field[positions] for field in self))

    def put(self, positions: Array, flips: "Flips") -> None:
        """Overwrite the entries at these positions with `flips`."""
        for field, values in zip(self, flips, strict=True):
            field[positions] = values


def _confirmed_labels(block: RowBlock, points: FlipPoints, tipping: Array, short: Array) -> Array:
    """Return the untraced model's (3, rows) classes at the flip, at `tipping`, and at `short`.

    `short` is the rounded tipping point, which may turn out not to flip. The other two must, or
    `Evaluator.require` raises. The model is called once, and equal values are asked about once.
    """
    evaluator = block.evaluator
    end, rows = points.end[points.first_cell], np.arange(len(tipping))
    # These are the rows whose value at the flip, or rounded value, needs a question of its own.
    ends, shorts = np.flatnonzero(end != tipping), np.flatnonzero(short != tipping)
    values = np.concatenate((tipping, end[ends], short[shorts]))
    moved = points.perturbations(np.concatenate((rows, ends, shorts)), points.end, values)
    # Without an engine, the tipping points came from the current model, so it will agree with
    # them. Only its classes for the unchanged rows can then show that it was fitted again.
    unmoved = rows[:0] if evaluator.attached else rows
    asked = Perturbations.joined([Perturbations(unmoved), moved])
    labels = evaluator.untraced.labels(asked)
    _, at_tipping, at_ends, at_shorts = np.split(
        labels, np.cumsum([len(unmoved), len(rows), len(ends)])
    )
    confirmed = np.tile(at_tipping, (3, 1))
    confirmed[0, ends], confirmed[2, shorts] = at_ends, at_shorts
    is_short = np.arange(len(asked)) >= len(asked) - len(shorts)
    should_flip = np.arange(len(asked)) >= len(unmoved)
    flips = changed(block.prediction[asked.rows], labels)
    evaluator.require(asked, is_short | (flips == should_flip))
    return confirmed


def explain_rows(block: RowBlock, steps: Array, percents: Array) -> Flips:
    """Return the tipping points and the sentences of a block of doubtful rows.

    Their nearest flips are given as signed (rows, moves) `steps` and (rows, sized moves)
    `percents`. Every flip that a sentence states is confirmed by the untraced model.
    """
    evaluator, plan, _, prediction = block
    points = FlipPoints(block.adapter, plan, steps, percents)
    search = LineSearch(points, evaluator)
    tipping = find_tipping(points, search, prediction)
    short = rounded_tipping(points, tipping)
    at_flip, at_tipping, at_short = _confirmed_labels(block, points, tipping, short)
    # The sentence names the rounded value only if that gives the same class as the tipping point.
    named = np.where(changed(at_tipping, at_short), tipping, short)
    shown = shown_flips(points, named, np.where(points.n_cells == 1, at_tipping, at_flip))
    if len(joint := np.flatnonzero(points.n_cells > 1)):
        asked = points.perturbations(joint, shown.values)
        evaluator.require(asked, ~changed(shown.label[joint], evaluator.untraced.labels(asked)))
    extent = find_extent(points, shown, search)
    conditions, sentences = flip_sentences(points, prediction, shown, extent)
    is_number = np.array([block.adapter.categories(move.feature) is None for move in points.moves])
    is_ordered = np.array([not move.kind.listed_value for move in points.moves])
    moves, cells = points.first_move, points.first_cell
    return Flips(
        start=np.where(is_number[moves], points.start[cells], np.nan),
        end=np.where(is_number[moves], points.end[cells], np.nan),
        label=at_flip,
        tipping_point=np.where(is_ordered[moves], tipping, np.nan),
        named_label=shown.label,
        condition=np.array(conditions, object),
        sentence=np.array(sentences, object),
    )
