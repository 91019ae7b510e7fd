"""The class at every value that was tried, for the few rows on screen."""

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
MOST_FEATURES = 7
#: Lists of values take more room than columns of steps, so beside them fewer are shown.
MOST_LISTS, MOST_WITH_LISTS = 2, 4
#: Steps each way, and values of a list, that a panel has room for.
MOST_STEPS, MOST_VALUES = 12, 10


class Point(NamedTuple):
    #: A step's percent on the limit's scale, or a unit's sign. Up is towards higher values.
    height: float
    #: The feature's value there; empty in a joint move.
    value: str
    label: int
    tip: str
    #: Whether it is the row as it is.
    is_own: bool = False


@dataclass
class Strip:
    """One feature's markers, or those of the joint move."""

    name: str
    #: From the lowest to the highest, with the row's own among them.
    steps: list[Point] = field(default_factory=list)
    units: list[Point] = field(default_factory=list)
    #: Categories, or fills of a missing value. A strip has these or the two above.
    listed: list[Point] = field(default_factory=list)
    #: The height of its part in a joint move; 0 if it takes none.
    joint: float = 0
    #: The height of the tipping point; 0 if that is elsewhere.
    tipping: float = 0

    @property
    def points(self) -> list[Point]:
        return [*self.steps, *self.units, *self.listed]


@dataclass(frozen=True)
class Case:
    row: int
    label: int
    strips: list[Strip]
    #: The class that it would have, and on what condition.
    other: str
    condition: str
    explanation: str


def _shown_steps(count: int, first_flip: int) -> Array:
    """Evenly spread step numbers; the nearest of them gives way to the first flip."""
    steps = np.unique(np.ceil(np.linspace(0, count, MOST_STEPS + 1)).astype(int))[1:]
    if first_flip:
        steps[np.abs(steps - first_flip).argmin()] = first_flip
    return steps


class _CaseBuilder:
    """Builds one row's strips."""

    def __init__(self, result: ExplainedResult, position: int, tick: Tick) -> None:
        self._result, self._position, self._plan = result, position, result.plan
        self._adapter = result.models.adapter_for(np.array([position]), tick)
        self._moves = result.plan.moves_for(self._adapter.encode)
        self._first = result.first_steps[:, :, position]
        self._nearest = result.nearest_move[position]
        self._was_tried = result.moving_from[:, position] > 0
        self._rises = np.where(result.mirrored[:, position], -1, 1)
        #: The questions so far, and where the answer to each belongs.
        self._cells: list[tuple[int, int, float]] = []
        self._waiting: list[tuple[list[Point], Point]] = []

    def _features(self, wanted: Name) -> list[Name]:
        plan, never = self._plan, len(self._plan.steps) + 2
        ranks = np.where(self._first > 0, self._first, never).min(axis=1)
        ranks[len(plan.sized) :] = np.where(
            self._first[len(plan.sized) :].any(axis=1), never - 1, never
        )
        ranks[self._nearest != 0] = 0
        tried = [name for name in plan.tried if self._was_tried[plan.positions(name)].any()]
        rank = {name: -1 if name == wanted else ranks[plan.positions(name)].min() for name in tried}
        ranked = sorted(tried, key=rank.__getitem__)
        lists = [name for name in ranked if self._list_move(name) is not None]
        most = MOST_WITH_LISTS if lists else MOST_FEATURES
        if len(tried) > most or len(lists) > MOST_LISTS:
            ranked = [name for name in ranked if rank[name] < never]
        shown = [name for name in ranked if name not in lists[MOST_LISTS:]][:most]
        return sorted((name for name in tried if name in shown), key=lists.__contains__)

    def _list_move(self, name: Name) -> int | None:
        tried = (index for index in self._plan.positions(name) if self._was_tried[index])
        return next((i for i in tried if self._moves[i].kind.listed_value), None)

    def _add(self, points: list[Point], point: Point, values: Mapping[int, float]) -> None:
        self._cells += [(len(self._waiting), index, value) for index, value in values.items()]
        self._waiting.append((points, point))

    def _add_value(
        self, points: list[Point], index: int, value: float, height: float, how: str
    ) -> None:
        name = self._moves[index].feature
        words = value_words(self._adapter, name, value)
        point = Point(height, words.strip("“”"), 0, f"{name} = {words} ({how})", how == "as it is")
        self._add(points, point, {} if point.is_own else {index: value})

    def _strip(self, name: Name) -> Strip:
        start = self._adapter.values(name)
        if (index := self._list_move(name)) is not None:
            return self._list_strip(index, start)
        strip = Strip(name)
        sized, *others = self._plan.positions(name)
        move, rises = self._moves[sized], self._rises[sized]
        if any(each.nudge.has_own_size for each in self._plan.sized):
            strip.name = f"{name} ±{move.size(move.n_steps)[1:]}"
        self._add_value(strip.steps, sized, start[0], 0, "as it is")
        for sign, first in zip(SIGNS, self._first[sized], strict=True):
            steps = _shown_steps(move.n_steps, first)
            values = move.value_at(start, sign, steps)
            is_new = differs(np.append(start, values[:-1]), values)
            for step, value in zip(rises * sign * steps[is_new], values[is_new], strict=True):
                self._add_value(
                    strip.steps, sized, value, float(self._plan.percent(step)), move.size(step)
                )
            for unit in (index for index in others if self._moves[index].kind is UNIT):
                if (value := self._moves[unit].value_at(start, sign, 1)[0]) != start[0]:
                    self._add_value(strip.units, unit, value, rises * sign, UNIT.label)
        return strip

    def _list_strip(self, index: int, start: Array) -> Strip:
        move = self._moves[index]
        strip = Strip(f"{move.feature} (unknown)" if move.kind is MISSING else move.feature)
        flipping = [
            move.value_at(start, s, n)[0]
            for s, n in zip(SIGNS, self._first[index], strict=True)
            if n
        ]
        others = move.value_at(start, SIGNS, np.arange(1, move.n_steps + 1)[:, None]).ravel()
        values = [v for v in dict.fromkeys((*start, *flipping, *others)) if not np.isnan(v)]
        for value in sorted(values[:MOST_VALUES]):
            how = "as it is" if value == start[0] else move.kind.listed_value
            self._add_value(strip.listed, index, value, 0, how)
        return strip

    def _joint_strip(self) -> Strip:
        """It follows the joint move as that grows."""
        strip, plan = Strip("together"), self._plan
        percents = self._result.sized_percents[self._position]
        last = self._result.nearest_step[self._position]
        self._add(strip.steps, Point(0, "", 0, "The row as it is", is_own=True), {})
        for step in _shown_steps(last, last):
            share = plan.steps[step - 1] / plan.steps[last - 1]
            values, tips = {}, []
            for index in np.flatnonzero(percents).tolist():
                move = plan.sized[index]
                values[index] = move.by_percent(
                    self._adapter.values(move.feature), share * percents[index]
                )[0]
                tips.append(f"{move.feature} = {rounded(values[index])}")
            self._add(strip.steps, Point(plan.steps[step - 1], "", 0, ", ".join(tips)), values)
        return strip

    def _ask(self) -> None:
        adapter, cutoffs = self._adapter, self._plan.cutoffs
        names, rows = [move.feature for move in self._moves], np.zeros(len(self._waiting), int)
        perturbations = Perturbations.of_cells(
            rows, names, Cells(*map(np.array, zip(*self._cells, strict=True)))
        )
        labels = adapter.labels(perturbations)
        if cutoffs:
            remarks = [
                f"predicted {number_in_band(n, cutoffs)}" for n in adapter.predict(perturbations)
            ]
        else:
            own = adapter.probabilities(perturbations)[np.arange(len(labels)), labels]
            remarks = [f"with probability {probability:.2f}" for probability in own]
        for (points, point), label, remark in zip(self._waiting, labels, remarks, strict=True):
            tip = f"{point.tip}\n{verdict_words(adapter, label)}, {remark}"
            points.append(point._replace(label=label, tip=tip))

    def case(self, wanted: Name, flip: Flips) -> Case:
        result, position = self._result, self._position
        strips = {name: self._strip(name) for name in self._features(wanted)}
        heights = result.sized_percents[position] * self._rises[: len(self._plan.sized)]
        moved = {self._moves[index].feature: heights[index] for index in np.flatnonzero(heights)}
        shown, other = list(strips.values()), self._adapter.class_name(flip.named_label)
        condition = str(flip.condition)
        if len(moved) > 1:
            for name, strip in strips.items():
                strip.joint = moved.get(name, 0)
            shown.append(self._joint_strip())
            condition = f"{len(moved)} features change together"
        elif moved:
            # A nudge is linear in the percent, bar whole numbers and bounds.
            ((name, height),) = moved.items()
            strips[name].tipping = float(
                (flip.tipping_point - flip.start) / (flip.end - flip.start) * height
            )
        self._ask()
        for strip in shown:
            strip.steps.sort(key=lambda point: point.height)
        row, label = result.rows[position], result.prediction[position]
        return Case(row, label, shown, other, condition, str(flip.sentence))


def cases(
    result: ExplainedResult, positions: Sequence[int], wanted: Name, progress: Progress
) -> list[Case]:
    """The panels for these doubtful rows. The feature `wanted`, if any, is shown in each."""
    flips = result.flips(np.array(positions, int), progress)
    return [
        _CaseBuilder(result, position, lambda: progress(0)).case(wanted, flips.take(index))
        for index, position in enumerate(positions)
    ]
