"""The class at every step, for the few rows on screen."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..core.aliases import Array
from ..core.cutoffs import number_in_band
from ..core.explain.explainer import Flips
from ..core.explain.tipping import moved_values, questions_about
from ..core.explained import ExplainedResult
from ..core.judge import Judge
from ..core.progress import Progress
from ..core.words import exact, rounded

#: With more features than this, a panel shows only those that flip its row.
MOST_FEATURES = 7
#: Steps each way that a panel has room for.
MOST_STEPS = 12


class Point(NamedTuple):
    percent: float
    values: str
    label: int
    #: What else the model says there: the probability, or the predicted number.
    remark: str


class Strip(NamedTuple):
    """One feature's column of markers, or that of the joint move."""

    name: str
    points: list[Point]
    #: Its percent in a joint move; 0 if it takes no part.
    joint: float = 0
    #: Where the tipping point lies, in percent; 0 if elsewhere.
    tipping: float = 0


@dataclass(frozen=True)
class Case:
    row: int
    label: int
    strips: list[Strip]
    summary: str
    explanation: str


def _shown_features(result: ExplainedResult, position: int, wanted: int | None) -> list[int]:
    count = len(result.plan.features)
    if count <= MOST_FEATURES:
        return list(range(count))
    levels = result.first_steps[:, :, position]
    nearest = np.where(levels > 0, levels, np.inf).min(axis=1)
    nearest[result.nearest_move[position] != 0] = 0
    if wanted is not None:
        nearest[wanted] = -1
    return sorted(
        f for f in np.argsort(nearest, kind="stable")[:MOST_FEATURES] if nearest[f] < np.inf
    )


def _shown_levels(count: int, first_flip: int) -> Array:
    """Evenly spread step numbers; the nearest of them gives way to the first flip."""
    levels = np.unique(np.ceil(np.linspace(0, count, MOST_STEPS + 1)).astype(int))[1:]
    if first_flip:
        levels[np.abs(levels - first_flip).argmin()] = first_flip
    return levels


def _points(
    result: ExplainedResult, judge: Judge, lines: list[tuple[Array, Array]]
) -> list[list[Point]]:
    """Ask the one-row subject along each line: its step numbers, and a sign per feature."""
    plan, raw = result.plan, judge.values_of(result.features)
    moves = np.vstack([np.outer(levels, signs) for levels, signs in lines])
    rows = np.zeros(len(moves), int)
    values = moved_values(plan, raw.T[rows], moves)
    questions = questions_about(plan, rows, moves, values)
    labels = judge.labels(questions)
    if plan.cutoffs:
        remarks = [f"predicted {number_in_band(n, plan.cutoffs)}" for n in judge.predict(questions)]
    else:
        own = judge.probabilities(questions)[np.arange(len(labels)), labels]
        remarks = [f"with probability {probability:.2f}" for probability in own]

    def value(at: int, feature: int) -> str:
        name, number = plan.features[feature], values[at, feature]
        return f"{name} = {'missing' if np.isnan(number) else rounded(number)}"

    def point(at: int, percent: float, signs: Array) -> Point:
        text = ", ".join(value(at, feature) for feature in np.flatnonzero(signs).tolist())
        return Point(percent, text, labels[at], remarks[at])

    asked = itertools.count()
    return [[point(next(asked), p, signs) for p in plan.percent(levels)] for levels, signs in lines]


def _case(
    result: ExplainedResult, position: int, judge: Judge, wanted: int | None, flip: Flips
) -> Case:
    plan, move = result.plan, result.nearest_move[position].astype(int)
    count, shown = len(plan.steps), _shown_features(result, position, wanted)
    lines = []
    for feature in shown:
        down, up = (
            _shown_levels(count, first) for first in result.first_steps[feature, :, position]
        )
        lines.append((np.concatenate((-down[::-1], [0], up)), np.arange(len(move)) == feature))
    percents, lead, moved = plan.percent(move), int(flip.lead), np.count_nonzero(move)
    if moved > 1:
        lines.append(
            (np.append(0, _shown_levels(count, result.nearest_step[position])), np.sign(move))
        )
        marks = [(plan.features[f], percents[f], 0.0) for f in shown] + [("together", 0.0, 0.0)]
        label = judge.class_name(flip.label)
        summary = f"{label} if {moved} features move {result.distance[position]:g}%"
    else:
        # A nudge is linear in the percent, bar whole numbers and bounds.
        start, tipping, end = map(float, (flip.start, flip.tipping_point, flip.end))
        height = (tipping - start) / (end - start) * percents[lead]
        marks = [(plan.features[f], 0.0, height if f == lead else 0.0) for f in shown]
        label = judge.class_name(flip.tipping_label)
        summary = f"{label} from {plan.features[lead]} {exact(tipping)}"
    strips = [
        Strip(name, points, joint, height)
        for (name, joint, height), points in zip(marks, _points(result, judge, lines), strict=True)
    ]
    return Case(
        result.rows[position], result.prediction[position], strips, summary, str(flip.sentence)
    )


def cases(
    result: ExplainedResult, positions: Sequence[int], wanted: int | None, progress: Progress
) -> list[Case]:
    """The panels for these doubtful rows. Feature `wanted` is shown in each."""
    flips = result.explainer.flips(np.array(positions, int), progress)
    judges = (result.jury.judge_of(position, lambda: progress(0)) for position in positions)
    return [
        _case(result, position, judge, wanted, flips.take(index))
        for index, (position, judge) in enumerate(zip(positions, judges, strict=True))
    ]
