"""How many decisions change when only one attribute does."""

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

#: The swaps of a block at which the engine and the lineage are held to the untraced model.
CHECKED_SWAPS = 32


class Swap(NamedTuple):
    """The rows of one group, given another group's value."""

    source: str
    target: str
    #: Of the rows that were asked about, those whose class changed.
    rate: Rate
    positions: Array
    #: By the name of each class: how many changed to it.
    became: dict[str, int]


class _SwapOutcome(NamedTuple):
    asked: Array
    changed: Array
    labels: Array


def _confirmed(rows: RowBlock, swaps: Perturbations, flips: Array) -> tuple[Array, Array]:
    """Return the rows whose class the untraced model changes at their swap, and the new classes.

    That model is asked about all the swaps that `flips` marks, and about a sample of the others.
    """
    sample = np.arange(0, len(swaps), -(-len(swaps) // CHECKED_SWAPS))
    flipped = np.flatnonzero(flips)
    parts = swaps.take(sample), swaps.take(flipped)
    labels, _ = rows.evaluator.check(*parts)
    asked = np.append(sample, flipped)
    differs = labels != rows.prediction[swaps.rows[asked]]
    rows.evaluator.require(Perturbations.joined(parts), differs == flips[asked])
    confirmed = differs[len(sample) :]
    return swaps.rows[flipped[confirmed]], labels[len(sample) :][confirmed]


def _swap_block(
    name: Name, values: Sequence[Any], own: Array, rows: RowBlock
) -> list[_SwapOutcome]:
    answers, own = [], own[rows.positions]
    for index, value in enumerate(values):
        code = rows.adapter.encode(name, [value])  # empty if this model cannot take the value
        asked = np.flatnonzero((own != index) & (own >= 0) & bool(len(code)))
        changed, labels = asked[:0], rows.prediction[:0]
        if len(asked):
            change = Change(np.arange(len(asked)), np.repeat(code, len(asked)))
            perturbations = Perturbations(asked, {name: change})
            flips = rows.evaluator.flips(perturbations, rows.prediction)
            changed, labels = _confirmed(rows, perturbations, flips)
        answers.append(
            _SwapOutcome(
                np.bincount(own[asked], minlength=len(values)), rows.positions[changed], labels
            )
        )
    return answers


def find_swaps(
    result: ExplainedResult,
    bins: AttributeBins,
    values: Sequence[Any],
    weights: Array | None,
    progress: Progress,
) -> list[Swap]:
    """Gives each row each of `values`, which begin with the bins' own. Missing ones stay."""
    models, own = result.models, np.where(bins.codes < bins.n_known, bins.codes, -1)
    for adapter in models.adapters:
        adapter.encode(bins.name, values)  # so that all its blocks code categories alike
    blocks = models.blocks(np.arange(len(result)))
    work = partial(_swap_block, bins.name, values, own)
    by_block = ask_in_blocks(work, result, models, blocks, progress)
    swaps = {}
    for target, answers in enumerate(zip(*by_block, strict=True)):
        progress(1)
        # A block is asked about all of its rows that have another value, or about none.
        asked = np.zeros(len(result), bool)
        for block, answer in zip(blocks, answers, strict=True):
            asked[block] = (own[block] >= 0) & (answer.asked[own[block]] > 0)
        changed = np.concatenate([answer.changed for answer in answers])
        classes, labels = pd.factorize(np.concatenate([a.labels for a in answers]), sort=True)
        by_source = dict(groups(own[changed]))
        marks = MarkedRows(np.isin(np.arange(len(result)), changed), weights)
        counts = marks[asked].counts_by(own[asked], bins.n_known)
        for source in np.flatnonzero(counts.size).tolist():
            at = by_source.get(source, changed[:0])
            became = {
                models.first.class_name(labels[c]): len(each) for c, each in groups(classes[at])
            }
            swaps[source, target] = Swap(
                bins.label(source, source),
                bins.text(values[target]),
                Rate(counts[source]),
                np.sort(changed[at]),
                became,
            )
    return [swaps[pair] for pair in sorted(swaps)]


def idle_swaps(bins: AttributeBins, weights: Array | None) -> list[Swap]:
    """For an attribute that the model does not read."""
    counts = MarkedRows(np.zeros(len(bins.codes), bool), weights).counts_by(
        bins.codes, len(bins.sizes)
    )
    return [
        Swap(
            bins.label(source, source), bins.text(value), Rate(counts[source]), np.empty(0, int), {}
        )
        for source in range(bins.n_known)
        for target, value in enumerate(bins.values)
        if target != source
    ]
