"""Counts the decisions that change when only a protected attribute does: a counterfactual test.

`protected.py` is the caller. A *swap* gives all the rows of one group another group's value. A
*position* is the index of a row in the result. The *untraced* model is the user's own, with its
own preprocessing and no engine.

An *engine* is a fast stand-in that bounds the model's scores. A *block* is the rows that one worker
handles, and a *flip* is a change of the predicted class.
"""

import math
from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ..explain.explained_result import ExplainedResult
from ..explain.row_blocks import RowBlock, ask_in_blocks
from ..model.perturbations import Change, Perturbations
from ..util.arrays import Array, Name, groups
from ..util.progress import Progress
from .bins import AttributeBins
from .counts import MarkedRows
from .rates import Rate

#: For each block and value, the untraced model is asked about this many rows as a spot check.
CHECKED_SWAPS = 32


class Swap(NamedTuple):
    """What happened when the rows of the group `source` were given the value `target`."""

    source: str
    target: str
    #: The share of the swapped rows whose class changed, and the positions of those that did.
    rate: Rate
    positions: Array
    #: The number of rows that changed to each class, by the name of that class.
    became: dict[str, int]


class _Outcome(NamedTuple):
    """What happened when the rows of one block were given one value."""

    #: Whether each row of the block was given it.
    swapped: Array
    #: The positions of the rows whose class changed, and their new classes.
    changed: Array
    labels: Array


def _confirmed(block: RowBlock, swaps: Perturbations) -> tuple[Array, Array]:
    """Return the block's rows whose class changes at their swap, and their new classes.

    The engine finds them. The untraced model confirms them all, and a sample of the other swaps.
    """
    flips = block.evaluator.flips(swaps, block.prediction)
    sample = np.arange(0, len(swaps), math.ceil(len(swaps) / CHECKED_SWAPS))
    flipped = np.flatnonzero(flips)
    parts = swaps.take(sample), swaps.take(flipped)
    labels, _ = block.evaluator.check(*parts)
    # `asked` indexes the swaps, in the order of `labels`.
    asked = np.append(sample, flipped)
    differs = labels != block.prediction[swaps.rows[asked]]
    block.evaluator.require(Perturbations.joined(parts), differs == flips[asked])
    confirmed = differs[len(sample) :]
    return swaps.rows[flipped[confirmed]], labels[len(sample) :][confirmed]


def _swap_block(name: Name, values: Sequence[Any], block: RowBlock, group: Array) -> list[_Outcome]:
    """Return the outcome of giving each of `values` to a block's rows, in the column `name`.

    `group` holds the index of each row's own value, or -1 if it is missing. A row is given neither
    its own value, nor any if its own is missing.
    """
    outcomes = []
    for index, value in enumerate(values):
        code = block.adapter.encode(name, [value])  # It is empty if the model cannot take it.
        swapped = (group != index) & (group >= 0) & bool(len(code))
        rows = np.flatnonzero(swapped)
        changed, labels = rows[:0], block.prediction[:0]
        if len(rows):
            change = Change(np.arange(len(rows)), np.repeat(code, len(rows)))
            changed, labels = _confirmed(block, Perturbations(rows, {name: change}))
        outcomes.append(_Outcome(swapped, block.positions[changed], labels))
    return outcomes


def find_swaps(
    result: ExplainedResult,
    bins: AttributeBins,
    values: Sequence[Any],
    weights: Array | None,
    progress: Progress,
) -> list[Swap]:
    """Return a `Swap` for each group in `bins` and each other value that the model can take.

    `values` must begin with the bins' own. Rows whose value is missing are not swapped.
    """
    models, group = result.models, np.where(bins.codes < bins.n_known, bins.codes, -1)
    for adapter in models.adapters:
        adapter.encode(bins.name, values)  # All its blocks will then code the categories alike.
    blocks = models.blocks(np.arange(len(result)))
    work = partial(_swap_block, bins.name, values)
    by_block = ask_in_blocks(work, result, models, blocks, progress, [group])
    swaps = {}
    # `target` indexes `values` and `source` the bins. `asked` and `changed` hold positions.
    for target, outcomes in enumerate(zip(*by_block, strict=True)):
        progress(1)
        swapped, changed, labels = map(np.concatenate, zip(*outcomes, strict=True))
        asked = np.sort(np.concatenate(blocks)[swapped], kind="stable")
        marks = MarkedRows(np.isin(np.arange(len(result)), changed), weights)
        counts = marks[asked].counts_by(group[asked], bins.n_known)
        new_class, classes = pd.factorize(labels, sort=True)
        names = [models.first.class_name(label) for label in classes]
        for source in np.flatnonzero(counts.size).tolist():
            in_group = group[changed] == source
            # A swap has its two labels, its rate, the changed rows, and their counts by new class.
            swaps[source, target] = Swap(
                bins.label(source, source),
                bins.text(values[target]),
                Rate(counts[source]),
                np.sort(changed[in_group]),
                {names[code]: len(rows) for code, rows in groups(new_class[in_group])},
            )
    return [swaps[pair] for pair in sorted(swaps)]


def unread_swaps(bins: AttributeBins, weights: Array | None) -> list[Swap]:
    """Return the swaps of an attribute that the model does not read. They change no row."""
    counts = MarkedRows(np.zeros(len(bins.codes), bool), weights).counts_by(bins.codes, len(bins))
    no_rows = np.empty(0, int)
    return [
        Swap(bins.label(source, source), bins.text(value), Rate(counts[source]), no_rows, {})
        for source in range(bins.n_known)
        for target, value in enumerate(bins.values)
        if target != source
    ]
