"""Works out the panels of Doubt Plot's Cases view, which `CasesFigure` then draws.

The Analysis keeps only the first flips, so the model is asked again at every value that is shown. A
panel (Case) has a column (Strip) for each feature, with a marker (Point) for each value. A move is
one kind of change to one feature, such as by percent, by one unit or to another category.

A flip is a change of the predicted class. The plan lists the moves, starting with the sized ones,
which go by steps of some percent. The joint move changes several features together.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from ...core.explain.explained_result import ExplainedResult
from ...core.explain.flips import Flips
from ...core.explain.sentences import value_words, verdict_words
from ...core.features.moves import MISSING, SIGNS, UNIT, differs
from ...core.model.cutoffs import number_in_band
from ...core.model.perturbations import Cells, Perturbations
from ...core.util.arrays import Array, Name
from ...core.util.progress import Progress, Tick
from ...core.util.words import rounded

#: With more features than this, a panel shows only those that flip its row.
MAX_FEATURES = 7
#: Lists of values take more room than columns of steps, so beside them fewer are shown.
MAX_LISTS, MAX_WITH_LISTS = 2, 4
#: A panel has room for this many steps in each direction, and this many values in a list.
MAX_STEPS, MAX_VALUES = 12, 10


class Point(NamedTuple):
    """One marker: a value that was tried, and what the model predicts for it."""

    #: A step's signed percent, or the sign of a change by one unit. Positive raises the value.
    height: float
    #: The feature's value there, as text. It is empty in the strip of a joint move.
    value: str
    #: The class that the model predicts there.
    label: int
    tip: str
    #: Whether it stands for the unchanged row.
    is_original: bool = False


@dataclass
class Strip:
    """One column of a panel, with the markers of one feature or those of the joint move."""

    name: str
    #: The nudged values from the lowest to the highest, with the unchanged one among them.
    steps: list[Point] = field(default_factory=list)
    #: The values one unit lower and one unit higher, if those were tried.
    units: list[Point] = field(default_factory=list)
    #: The categories, or the fills of a missing value. A strip with these has no steps or units.
    listed: list[Point] = field(default_factory=list)
    #: The feature's signed percent in the joint move, or 0 if it takes no part in one.
    joint: float = 0
    #: The signed percent at which the class changes, or 0 if another feature flips the row first.
    tipping: float = 0

    @property
    def points(self) -> list[Point]:
        return [*self.steps, *self.units, *self.listed]


@dataclass(frozen=True)
class Case:
    """One panel, which shows a doubtful row."""

    #: The row's index in the data, and its predicted class.
    row: int
    label: int
    strips: list[Strip]
    #: These complete the sentence "Would be `other` if `condition`".
    other: str
    condition: str
    explanation: str


def _shown_steps(count: int, first_flip: int) -> Array:
    """Return up to `MAX_STEPS` evenly spread step numbers, out of 1 to `count`.

    Unless `first_flip` is 0, it replaces the nearest of them, so that it is always shown.
    """
    steps = np.unique(np.ceil(np.linspace(0, count, MAX_STEPS + 1)).astype(int))[1:]
    if first_flip:
        steps[np.abs(steps - first_flip).argmin()] = first_flip
    return steps


class _CaseBuilder:
    """Builds the panel of the judged row at `position`.

    It first queues the points of all strips, so that the model can predict them in one batch.
    """

    def __init__(self, result: ExplainedResult, position: int, tick: Tick) -> None:
        self._result, self._position, self._plan = result, position, result.plan
        self._adapter = result.models.adapter_for(np.array([position]), tick)
        self._moves = result.plan.moves_for(self._adapter.encode)
        #: The first step that flips the row, or 0, with shape (moves, 2) for down and up.
        self._first_steps = result.first_steps[:, :, position]
        #: For each move, this says whether it changes the row's value at all.
        self._was_tried = result.first_moving_step[:, position] > 0
        #: This is -1 for a move whose "up" lowers the value, as a percent of a negative one does.
        self._up_signs = np.where(result.mirrored[:, position], -1, 1)
        #: The points that await a prediction, each with the list of a strip that it will join.
        self._queued: list[tuple[list[Point], Point]] = []
        #: The values that the queued points change, as (index in `_queued`, index of the
        #: move, new value).
        self._cells: list[tuple[int, int, float]] = []

    def _features(self, wanted: Name) -> list[Name]:
        """Return the features that get a strip: in the plan's order, but with the lists last.

        If not all fit, only `wanted` and those that flip the row are kept, the nearest flips first.
        """
        plan, first, never = self._plan, self._first_steps, len(self._plan.steps) + 2
        # A move ranks by its first flipping step. Moves with no size rank after every step.
        ranks = np.where(first > 0, first, never).min(axis=1)
        n_sized = len(plan.sized)
        ranks[n_sized:] = np.where(first[n_sized:].any(axis=1), never - 1, never)
        ranks[self._result.nearest_move[self._position] != 0] = 0
        tried = [name for name in plan.tried if self._was_tried[plan.positions(name)].any()]
        rank = {name: -1 if name == wanted else ranks[plan.positions(name)].min() for name in tried}
        ranked = sorted(tried, key=rank.__getitem__)
        lists = [name for name in ranked if self._list_move(name) is not None]
        capacity = MAX_WITH_LISTS if lists else MAX_FEATURES
        if len(tried) > capacity or len(lists) > MAX_LISTS:
            ranked = [name for name in ranked if rank[name] < never]
        shown = [name for name in ranked if name not in lists[MAX_LISTS:]][:capacity]
        return sorted((name for name in tried if name in shown), key=lists.__contains__)

    def _list_move(self, name: Name) -> int | None:
        """Return the index of the feature's move through categories or fills, or None."""
        tried = (index for index in self._plan.positions(name) if self._was_tried[index])
        return next((i for i in tried if self._moves[i].kind.listed_value), None)

    def _queue(self, points: list[Point], point: Point, values: Mapping[int, float]) -> None:
        """Queue a point, which is appended to `points` once it has been predicted.

        `values` maps the index of each move that it makes to the new value of that move's feature.
        """
        self._cells += [(len(self._queued), index, value) for index, value in values.items()]
        self._queued.append((points, point))

    def _queue_value(
        self, points: list[Point], index: int, value: float, height: float, how: str
    ) -> None:
        """Queue a point at which the feature of move `index` has `value`.

        `how` names the change in the tooltip. It is "as it is" for the unchanged row.
        """
        name = self._moves[index].feature
        words = value_words(self._adapter, name, value)
        # The label 0 is a placeholder, until `_predict_queued` has asked the model.
        point = Point(height, words.strip("“”"), 0, f"{name} = {words} ({how})", how == "as it is")
        self._queue(points, point, {} if point.is_original else {index: value})

    def _strip(self, name: Name) -> Strip:
        """Return a feature's strip, with its points queued. No value is shown twice."""
        start = self._adapter.values(name)
        if (index := self._list_move(name)) is not None:
            return self._list_strip(index, start)
        strip = Strip(name)
        sized, *others = self._plan.positions(name)
        move, up_sign = self._moves[sized], self._up_signs[sized]
        if any(m.nudge.has_own_size for m in self._plan.sized):
            strip.name = f"{name} ±{move.size(move.n_steps)[1:]}"
        self._queue_value(strip.steps, sized, start[0], 0, "as it is")
        for sign, first in zip(SIGNS, self._first_steps[sized], strict=True):
            steps = _shown_steps(move.n_steps, first)
            values = move.value_at(start, sign, steps)
            is_new = differs(np.append(start, values[:-1]), values)
            for step, value in zip(up_sign * sign * steps[is_new], values[is_new], strict=True):
                height = float(self._plan.percent(step))
                self._queue_value(strip.steps, sized, value, height, move.size(step))
            for unit in (index for index in others if self._moves[index].kind is UNIT):
                if (value := self._moves[unit].value_at(start, sign, 1)[0]) != start[0]:
                    self._queue_value(strip.units, unit, value, up_sign * sign, UNIT.label)
        return strip

    def _list_strip(self, index: int, start: Array) -> Strip:
        """Return the strip of move `index`, a list of categories or fills, with its points queued.

        If the list is too long, the row's own value (`start`) and the flipping ones are kept first.
        """
        move = self._moves[index]
        strip = Strip(f"{move.feature} (unknown)" if move.kind is MISSING else move.feature)
        first_steps = zip(SIGNS, self._first_steps[index], strict=True)
        flipping = [move.value_at(start, sign, step)[0] for sign, step in first_steps if step]
        others = move.value_at(start, SIGNS, np.arange(1, move.n_steps + 1)[:, None]).ravel()
        values = [v for v in dict.fromkeys((*start, *flipping, *others)) if not np.isnan(v)]
        for value in sorted(values[:MAX_VALUES]):
            how = "as it is" if value == start[0] else move.kind.listed_value
            self._queue_value(strip.listed, index, value, 0, how)
        return strip

    def _joint_strip(self) -> Strip:
        """Return a strip that scales the joint move up to the flip, with its points queued."""
        strip, plan = Strip("together"), self._plan
        percents = self._result.sized_percents[self._position]
        last = self._result.nearest_step[self._position]
        self._queue(strip.steps, Point(0, "", 0, "The row as it is", is_original=True), {})
        for step in _shown_steps(last, last):
            share = plan.steps[step - 1] / plan.steps[last - 1]
            values, tips = {}, []
            for index in np.flatnonzero(percents).tolist():
                move = plan.sized[index]
                start = self._adapter.values(move.feature)
                values[index] = move.by_percent(start, share * percents[index])[0]
                tips.append(f"{move.feature} = {rounded(values[index])}")
            self._queue(strip.steps, Point(plan.steps[step - 1], "", 0, ", ".join(tips)), values)
        return strip

    def _predict_queued(self) -> None:
        """Predict all queued points, and append each to its strip with its class and tooltip."""
        adapter, cutoffs = self._adapter, self._plan.cutoffs
        names, rows = [move.feature for move in self._moves], np.zeros(len(self._queued), int)
        cells = Cells(*map(np.array, zip(*self._cells, strict=True)))
        perturbations = Perturbations.of_cells(rows, names, cells)
        labels = adapter.labels(perturbations)
        if cutoffs:
            numbers = adapter.predict(perturbations)
            remarks = [f"predicted {number_in_band(number, cutoffs)}" for number in numbers]
        else:
            probabilities = adapter.probabilities(perturbations)[np.arange(len(labels)), labels]
            remarks = [f"with probability {probability:.2f}" for probability in probabilities]
        for (points, point), label, remark in zip(self._queued, labels, remarks, strict=True):
            tip = f"{point.tip}\n{verdict_words(adapter, label)}, {remark}"
            points.append(point._replace(label=label, tip=tip))

    def case(self, wanted: Name, flip: Flips) -> Case:
        """Return the finished panel. `flip` is the row's nearest flip, and `wanted` ranks first."""
        result, position = self._result, self._position
        strips = {name: self._strip(name) for name in self._features(wanted)}
        heights = result.sized_percents[position] * self._up_signs[: len(self._plan.sized)]
        moved = {self._moves[index].feature: heights[index] for index in np.flatnonzero(heights)}
        shown, other = list(strips.values()), self._adapter.class_name(flip.named_label)
        condition = str(flip.condition)
        if len(moved) > 1:
            for name, strip in strips.items():
                strip.joint = moved.get(name, 0)
            shown.append(self._joint_strip())
            condition = f"{len(moved)} features change together"
        elif moved:
            # A nudge is linear in the percent, apart from whole numbers and bounds.
            ((name, height),) = moved.items()
            fraction = (flip.tipping_point - flip.start) / (flip.end - flip.start)
            strips[name].tipping = float(fraction * height)
        self._predict_queued()
        for strip in shown:
            strip.steps.sort(key=lambda point: point.height)
        row, label = result.rows[position], result.prediction[position]
        return Case(row, label, shown, other, condition, str(flip.sentence))


def cases(
    result: ExplainedResult, positions: Sequence[int], wanted: Name, progress: Progress
) -> list[Case]:
    """Return the panels for the doubtful rows at these positions among the judged rows.

    The feature `wanted`, unless it is empty, is shown in each panel whose row it can change.
    """
    flips = result.flips(np.array(positions, int), progress)
    return [
        _CaseBuilder(result, position, lambda: progress(0)).case(wanted, flips.take(index))
        for index, position in enumerate(positions)
    ]
