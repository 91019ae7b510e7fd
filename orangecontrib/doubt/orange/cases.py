"""The class at every step, for the few rows on screen."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..core.basics import Array, Progress
from ..core.explain import exact, rounded
from ..core.result import Result
from ..core.search import read_values
from ..core.subject import Subject
from ..core.tipping import moved_values

#: With more features than this, a panel shows only those that flip its row.
MOST_FEATURES = 7
#: Steps each way that a panel has room for.
MOST_STEPS = 12


class Point(NamedTuple):
    percent: float
    values: str
    label: int
    probability: float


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


def _shown_features(result: Result, position: int, wanted: int | None) -> list[int]:
    count = len(result.plan.features)
    if count <= MOST_FEATURES:
        return list(range(count))
    levels = result.levels[:, :, position]
    nearest = np.where(levels > 0, levels, np.inf).min(axis=1)
    nearest[result.move_levels[position] != 0] = 0
    if wanted is not None:
        nearest[wanted] = -1
    return sorted(
        f for f in np.argsort(nearest, kind="stable")[:MOST_FEATURES] if nearest[f] < np.inf
    )


def _shown_levels(count: int, flips: Array) -> Array:
    """Evenly spread step numbers; the nearest of them gives way to each first flip."""
    levels = np.unique(np.ceil(np.linspace(0, count, MOST_STEPS + 1)).astype(int))[1:]
    for flip in flips[flips > 0]:
        levels[np.abs(levels - flip).argmin()] = flip
    return levels


def _case(result: Result, position: int, subject: Subject, wanted: int | None, flip: dict) -> Case:
    plan, move = result.plan, result.move_levels[position].astype(int)
    count, together = len(plan.steps), np.count_nonzero(move) > 1
    unit = np.eye(1, len(move), dtype=int)[0]
    lines = []  # name, levels, direction
    for feature in _shown_features(result, position, wanted):
        down, up = (
            _shown_levels(count, side) for side in result.levels[feature, :, position, None]
        )
        lines.append((feature, np.concatenate((-down[::-1], [0], up)), np.roll(unit, feature)))
    if together:
        lines.append(
            (-1, np.append(0, _shown_levels(count, result.level[[position]])), np.sign(move))
        )

    moves = np.vstack([np.outer(levels, direction) for _, levels, direction in lines])
    rows, raw = np.zeros(len(moves), int), read_values(subject, plan)
    changes = moved_values(plan, raw[:, rows], moves)
    labels, probabilities = subject.labels(rows, changes), subject.probabilities(rows, changes)

    def values(question: int, direction: Array) -> str:
        texts = []
        for feature in np.flatnonzero(direction):
            name = plan.features[feature]
            value = changes[name][question] if moves[question, feature] else raw[feature, 0]
            texts.append(f"{name} = {'missing' if np.isnan(value) else rounded(value)}")
        return ", ".join(texts)

    lead, strips, question = flip["feature"], [], 0
    # Nudges are linear in the percent, bar whole numbers and bounds.
    share = (flip["Tipping point"] - flip["Flip from"]) / (flip["Flip to"] - flip["Flip from"])
    percents = plan.percent(move)
    for feature, levels, direction in lines:
        points = [
            Point(percent, values(at, direction), labels[at], probabilities[at, labels[at]])
            for at, percent in enumerate(plan.percent(levels), question)
        ]
        question += len(levels)
        name = "together" if feature < 0 else plan.features[feature]
        joint = percents[feature] if together and feature >= 0 else 0
        tipping = share * percents[lead] if feature == lead and not together else 0
        strips.append(Strip(name, points, joint, tipping))
    if together:
        summary = f"{subject.class_name(flip['class'])} if {np.count_nonzero(move)} move by {result.distance[position]:g}%"
    else:
        summary = f"{subject.class_name(flip['tipping class'])} from {plan.features[lead]} {exact(flip['Tipping point'])}"
    return Case(result.rows[position], result.prediction[position], strips, summary, flip["text"])


def cases(
    result: Result, positions: Sequence[int], wanted: int | None, progress: Progress
) -> list[Case]:
    """The panels for these doubtful rows. Feature `wanted` is shown in each."""
    flips = result.nearest_flips(np.array(positions, int), progress)
    return [
        _case(result, position, subject, wanted, {k: v[position] for k, v in flips.items()})
        for position in positions
        for _, subject in result.parts(np.array([position]), progress)
    ]
