"""Finds each row's ways: by a solver where the model has one, and by a hunt elsewhere."""

import copy
from collections.abc import Callable, Collection, Sequence
from functools import cached_property
from typing import NamedTuple, TypeVar

import numpy as np

from ..features.reference import Reference
from ..model.adapter import ModelAdapter
from ..model.columns import Role, as_categories
from ..model.evaluator import with_fallback
from ..model.folds import dispatch_to_adapters
from ..util.arrays import Array, Name, groups
from ..util.parallel import split
from ..util.progress import Progress, portion
from .action_set import ActionSet
from .actionable import UNKNOWN, actions_of, held_features
from .actions import Action
from .advice import Advice, Way, way_of
from .candidate_evaluator import CandidateEvaluator
from .candidates import Candidates
from .describe import confirm_ways, describe_ways, round_ways
from .engine_context import EngineContext, context_for
from .exhaustive import bound_boxes, can_bound, has_few_points, try_every_point
from .greedy_search import GreedySearch
from .line_scan import LineScanner
from .request import Request
from .solver import Solution, Solver, SolverFor, is_undercut, off_grid_cost

#: The most rows in a block, and the most rows × levers.
BLOCK_ROWS, BLOCK_CELLS = 200, 5000
#: With more levers than this, an engine's bounds rarely prove a way to be the cheapest.
FEW_ACTIONS = 3
#: A row whose way may lie between the grid's points is searched again with this many more decimals.
FINER_DECIMALS = 4

T = TypeVar("T")


class _RecourseJob(NamedTuple):
    """All that a worker needs besides the judge of its rows. It may be on another machine."""

    actions: Sequence[Action]
    request: Request
    label: object
    context: EngineContext | None
    solver: Solver | None
    effort: float


class WaySearch:
    """One request to one model. It can be put to any of the judge's rows, in any order."""

    def __init__(
        self,
        adapter: ModelAdapter,
        reference: Reference,
        request: Request,
        solver_for: SolverFor,
        from_judged_rows: Collection[Name],
    ) -> None:
        """`from_judged_rows` are the features whose only reference is the judged rows."""
        request.check(adapter)
        self.adapter, self.request, self.label = adapter, request, request.label(adapter)
        self._reference, self._solver_for = reference, solver_for
        fixed = as_categories(request.fixed, adapter.columns)
        self._needs_training_rows = any(
            column.name in from_judged_rows and column.name not in fixed
            for column in adapter.columns
            if column.read and not column.follows and not column.categories
            if column.role in (Role.NUMBER, Role.CATEGORY)
        )
        with_fallback(self._set_up, self._distrust)

    def _distrust(self) -> None:
        """Go on with neither engine nor lineage."""
        self.adapter = self.adapter.distrusted()
        for worked_out in ("_finer", "_held"):
            vars(self).pop(worked_out, None)
        self._set_up()

    def _set_up(self) -> None:
        self._prepare(actions_of(self.adapter, self._reference, self.request))
        if self._solver and (crowded := self._solver.crowded):
            self._prepare(
                [
                    action.separating(crowded[index]) if index in crowded else action
                    for index, action in enumerate(self.actions)
                ]
            )

    def _prepare(self, actions: Sequence[Action]) -> None:
        self.actions = actions
        self._context = context_for(self.adapter, actions, self.label, self.request.probability)
        self._solver: Solver | None = self._solver_for(self._context) if self._context else None

    @cached_property
    def _finer(self) -> "WaySearch | None":
        """The same search on a finer grid; None if no lever can have more decimals."""
        actions = [action.finer(FINER_DECIMALS) for action in self.actions]
        if all(
            new.decimals == old.decimals for new, old in zip(actions, self.actions, strict=True)
        ):
            return None
        search = copy.copy(self)
        search._prepare(actions)
        return search

    def advice(
        self, rows: Array, progress: Progress | None = None, effort: float = 1
    ) -> list[Advice]:
        return with_fallback(lambda: self._advice(rows, progress, effort), self._distrust)

    def _advice(self, rows: Array, progress: Progress | None, effort: float) -> list[Advice]:
        advice = self._run(_advise, rows, progress, effort)
        again = [at for at, own in enumerate(advice) if own.needs_finer_grid]
        if again and self._finer:
            at_end = portion(progress, 1, 1)
            finer = self._finer._run(_advise, rows[again], lambda _: at_end(0), effort)
            for at, own in zip(again, finer, strict=True):
                if own.proven or own.cost < advice[at].cost:
                    advice[at] = own
        return self._with_limits(rows, advice)

    def _with_limits(self, rows: Array, advice: list[Advice]) -> list[Advice]:
        """Add to each row's advice what its claims rest on."""
        keeps_decimals = any(0 < action.allowed_decimals < np.inf for action in self.actions)
        advice = [own._replace(keeps_decimals=keeps_decimals) for own in advice]
        if not (lacking := [at for at, own in enumerate(advice) if not own.ways]):
            return advice
        names = [action.name for action in self.actions]
        values = self.adapter.take(rows[lacking]).values_of(names).reshape(len(names), len(lacking))
        for at, is_known in zip(lacking, np.isfinite(values).T, strict=True):
            unknown = {name: UNKNOWN for name, own in zip(names, is_known, strict=True) if not own}
            advice[at] = advice[at]._replace(
                # The judged rows may all lie on one side of what decides.
                proven=advice[at].proven and not self._needs_training_rows,
                held=tuple((self._held | unknown).items()),
                needs_training_rows=self._needs_training_rows,
            )
        return advice

    @cached_property
    def _held(self) -> dict[Name, str]:
        return held_features(self.adapter, self._reference, self.request, self.actions)

    def singles(self, rows: Array, progress: Progress | None = None) -> list[tuple[Way, ...]]:
        """For each row, every feature that would do alone, cheapest first."""
        return with_fallback(lambda: self._run(_singles, rows, progress, 1), self._distrust)

    def _run(
        self,
        work: Callable[[CandidateEvaluator, _RecourseJob], list[T]],
        rows: Array,
        progress: Progress | None,
        effort: float,
    ) -> list[T]:
        size = min(BLOCK_ROWS, BLOCK_CELLS // max(len(self.actions), 1))
        parts = split(rows, size)
        block = _RecourseJob(
            self.actions, self.request, self.label, self._context, self._solver, effort
        )
        pieces = ((self.adapter.take(part), block, work) for part in parts)
        answers = dispatch_to_adapters(_work_on, pieces, len(parts), progress)
        return [each for own in answers for each in own]


def _work_on(
    adapter: ModelAdapter,
    block: _RecourseJob,
    work: Callable[[CandidateEvaluator, _RecourseJob], list[T]],
) -> list[T]:
    """Return the work's answer for each row, without the engine for those that it cannot take."""
    action_set, is_served = (
        ActionSet(adapter, block.actions, block.request),
        np.zeros(len(adapter), bool),
    )
    if block.context and (matrix := adapter.matrix()) is not None:
        is_served = block.context.serves(action_set.origin, matrix)
    answers: dict[int, T] = {}
    for is_guided, rows in groups(is_served.astype(int)):
        own = block if is_guided else block._replace(context=None, solver=None)
        part = adapter if len(rows) == len(adapter) else adapter.take(rows, adapter.tick)
        own_action_set = (
            action_set if part is adapter else ActionSet(part, own.actions, own.request)
        )
        evaluator = CandidateEvaluator(
            part, own_action_set, own.label, own.request.probability, own.context
        )
        answers.update(zip(rows.tolist(), work(evaluator, own), strict=True))
    return [answers[row] for row in range(len(adapter))]


def _gathered(action_set: ActionSet, solutions: dict[int, Solution]) -> Candidates:
    rows = np.array([row for row, own in solutions.items() for _ in own.points], int)
    points = [point for own in solutions.values() for point in own.points]
    return Candidates(rows, np.array(points) if points else action_set.zeros(0))


def _solve(block: _RecourseJob, evaluator: CandidateEvaluator, row: int) -> Solution:
    evaluator.tick()
    count = block.request.count
    solution = Solution([], proven=False, finished=False)
    if block.solver:
        solution = block.solver.solve(evaluator, row, count, block.effort)
    if not solution.finished and has_few_points(evaluator, row):
        return try_every_point(evaluator, row, count)
    return solution


def _bounded(evaluator: CandidateEvaluator, found: Candidates, rows: Array) -> dict[int, Solution]:
    """A proof is tried where no way was found, or few levers are free."""
    action_set, solutions = evaluator.action_set, {}
    least = found.min_costs(action_set)
    for row in rows.tolist() if can_bound(evaluator) else ():
        if np.isinf(least[row]) or action_set.is_free(row).sum() <= FEW_ACTIONS:
            solutions[row] = bound_boxes(evaluator, row, least[row])
    return solutions


def _ways_by_row(
    evaluator: CandidateEvaluator, scanner: LineScanner, found: Candidates
) -> list[tuple[Way, ...]]:
    ways: list[list[Way]] = [[] for _ in range(len(evaluator.adapter))]
    for row, way in zip(found.rows.tolist(), describe_ways(evaluator, scanner, found), strict=True):
        ways[row].append(way)
    return list(map(tuple, ways))


def _advise(evaluator: CandidateEvaluator, block: _RecourseJob) -> list[Advice]:
    action_set, count = evaluator.action_set, block.request.count
    lacking = evaluator.rows_to_change(boxes=block.solver is None and can_bound(evaluator))
    scanner = LineScanner(evaluator, block.solver)
    solutions = {row: _solve(block, evaluator, row) for row in lacking.tolist()}
    found = _gathered(action_set, solutions)
    proofs = dict(solutions)
    if len(unfinished := np.array([r for r, own in solutions.items() if not own.finished], int)):
        found = GreedySearch(evaluator, scanner, count).run(unfinished, found)
        bounded = {} if block.solver else _bounded(evaluator, found, unfinished)
        found = found.plus(_gathered(action_set, bounded))
        proofs |= {row: solution for row, solution in bounded.items() if solution.proven}
    proven, undercut, costs = set(), set(), action_set.costs(*found)
    for row, solution in proofs.items():
        own, unseen = found.rows == row, off_grid_cost(action_set, row, solution, block.solver)
        if is_undercut(costs[own], found.points[own], unseen):
            undercut.add(row)
        elif solution.proven:
            proven.add(row)

    found = round_ways(evaluator, found.distinct(action_set, count + 1))
    claimed = found.min_costs(action_set)
    found = confirm_ways(evaluator, found).distinct(action_set, count)
    # A proof is void if the model refused the way that it was about.
    is_kept = found.min_costs(action_set) <= claimed
    unchanged = Advice((way_of(evaluator.adapter, (), 0),), proven=True)
    return [
        Advice(
            ways,
            proven=row in proven and is_kept[row],
            cut_short=bool(block.solver) and row in unfinished,
            needs_finer_grid=row in undercut,
        )
        if row in solutions
        else unchanged
        for row, ways in enumerate(_ways_by_row(evaluator, scanner, found))
    ]


def _singles(evaluator: CandidateEvaluator, block: _RecourseJob) -> list[tuple[Way, ...]]:
    scanner = LineScanner(evaluator, block.solver)
    found = confirm_ways(
        evaluator, round_ways(evaluator, scanner.singles(evaluator.rows_to_change()))
    )
    return _ways_by_row(
        evaluator, scanner, found.distinct(evaluator.action_set, len(block.actions))
    )
