"""Finds each row's ways: by an exact solver where the model has one, else by greedy search.

`recourse` and the What If widget use `WaySearch`. It prepares the actions, the engine and the
solver once for a request, and sends blocks of rows to workers. `_advise` is the whole method for
one block.

A way is a set of changes after which the model gives the wanted answer. An action is one feature
that a way may change, with its grid of values, and a point picks a value for each action. The
engine is a fast stand-in that bounds the model's scores, and the traced preprocessing is our copy
of the model's. The adapter holds the model with its rows.
"""

import copy
from collections.abc import Callable, Collection, Sequence
from functools import cached_property
from itertools import chain, compress
from typing import NamedTuple, TypeVar

import numpy as np

from ..features.reference import Reference
from ..model.adapter import ModelAdapter
from ..model.columns import Role
from ..model.evaluator import with_fallback
from ..model.folds import dispatch_to_adapters
from ..util.arrays import Array, Name, groups
from ..util.parallel import split
from ..util.progress import Progress, portion
from .action_set import ActionSet
from .actionable import UNKNOWN, actions_of, held_features, unfixed_columns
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
from .solver import COST_TOLERANCE, Solution, Solver, SolverFor, off_grid_cost

#: The most rows in a block, and the most rows × actions.
BLOCK_ROWS, BLOCK_CELLS = 200, 5000
#: With more actions than this, an engine's bounds rarely prove a way to be the cheapest.
FEW_ACTIONS = 3
#: A row whose way may lie between the grid's points is searched again with this many more decimals.
FINER_DECIMALS = 4

T = TypeVar("T")


class _RecourseJob(NamedTuple):
    """All that a worker needs besides the adapter of its rows. It may be on another machine."""

    actions: Sequence[Action]
    request: Request
    label: object
    context: EngineContext | None
    solver: Solver | None
    effort: float


#: A function that gives an answer for each row of a block.
Work = Callable[[CandidateEvaluator, _RecourseJob], list[T]]


class WaySearch:
    """One request to one model. It can be put to any of the adapter's rows, in any order."""

    def __init__(
        self,
        adapter: ModelAdapter,
        reference: Reference,
        request: Request,
        solver_for: SolverFor,
        from_judged_rows: Collection[Name],
    ) -> None:
        """Check the request and prepare the search.

        `from_judged_rows` names the features whose only reference is the judged rows. Their true
        range is unknown, so it is never proven that a row has no way while one of them is free.
        """
        request.check(adapter)
        self.adapter, self.request, self.label = adapter, request, request.label(adapter)
        self._reference, self._solver_for = reference, solver_for
        self._needs_training_rows = any(
            column.name in from_judged_rows
            for column in unfixed_columns(adapter, request)
            if column.role in (Role.NUMBER, Role.CATEGORY) and not column.categories
        )
        with_fallback(self._set_up, self._distrust)

    def _distrust(self) -> None:
        """Stop using the engine and the traced preprocessing, and prepare the search again.

        `with_fallback` calls this when either has crashed or disagreed with the user's model, and
        then repeats the failed job. From here on there is no solver, and the model itself is asked
        about every point.
        """
        self.adapter = self.adapter.distrusted()
        # These cached properties came from the old adapter. Once removed, they are computed anew.
        for cached in ("_finer", "_held"):
            vars(self).pop(cached, None)
        self._set_up()

    def _set_up(self) -> None:
        """Build the actions, on grids that are fine enough to separate the model's thresholds."""
        actions = actions_of(self.adapter, self._reference, self.request)
        self._use_actions(actions)
        # `crowded` maps an action's index to thresholds that share one step of its grid.
        if self._solver and self._solver.crowded:
            for index, boundaries in self._solver.crowded.items():
                actions[index] = actions[index].separating(boundaries)
            self._use_actions(actions)

    def _use_actions(self, actions: Sequence[Action]) -> None:
        """Store the actions, and prepare the engine and the solver for them."""
        self.actions = actions
        self._context = context_for(self.adapter, actions, self.label, self.request.probability)
        self._solver: Solver | None = self._solver_for(self._context) if self._context else None

    @cached_property
    def _finer(self) -> "WaySearch | None":
        """The same search on a finer grid; None if no action can have more decimals."""
        actions = [action.finer(FINER_DECIMALS) for action in self.actions]
        if [new.decimals for new in actions] == [old.decimals for old in self.actions]:
            return None
        search = copy.copy(self)
        search._use_actions(actions)
        return search

    @cached_property
    def _held(self) -> dict[Name, str]:
        """The features that no row may change, each with the reason."""
        return held_features(self.adapter, self._reference, self.request, self.actions)

    def advice(
        self, rows: Array, progress: Progress | None = None, effort: float = 1
    ) -> list[Advice]:
        """Return each row's cheapest ways. `effort` scales the solver's budget of work."""
        return with_fallback(lambda: self._advice(rows, progress, effort), self._distrust)

    def singles(self, rows: Array, progress: Progress | None = None) -> list[tuple[Way, ...]]:
        """Return, for each row, a way for every feature that would do alone, cheapest first."""
        return with_fallback(lambda: self._run(_singles, rows, progress, 1), self._distrust)

    def _advice(self, rows: Array, progress: Progress | None, effort: float) -> list[Advice]:
        """Search the rows, and search again on a finer grid where a way may lie between steps."""
        advice = self._run(_advise, rows, progress, effort)
        again = [index for index, first in enumerate(advice) if first.needs_finer_grid]
        if again and self._finer:
            # The second search keeps reporting 100%, so that the user can still cancel it.
            at_end = portion(progress, 1, 1)
            finer = self._finer._run(_advise, rows[again], lambda _: at_end(0), effort)
            for index, second in zip(again, finer, strict=True):
                if second.proven or second.cost < advice[index].cost:
                    advice[index] = second
        return self._with_caveats(rows, advice)

    def _with_caveats(self, rows: Array, advice: list[Advice]) -> list[Advice]:
        """Return the advice with what its claims rest on: the decimals, and the held features."""
        keeps_decimals = any(0 < action.allowed_decimals < np.inf for action in self.actions)
        advice = [answer._replace(keeps_decimals=keeps_decimals) for answer in advice]
        if not (no_way := [index for index, answer in enumerate(advice) if not answer.ways]):
            return advice
        names = [action.name for action in self.actions]
        values = self.adapter.take(rows[no_way]).values_of(names).reshape(len(names), len(no_way))
        for index, is_unknown in zip(no_way, ~np.isfinite(values).T, strict=True):
            unknown = dict.fromkeys(compress(names, is_unknown), UNKNOWN)
            advice[index] = advice[index]._replace(
                # The judged rows may all lie on one side of what decides.
                proven=advice[index].proven and not self._needs_training_rows,
                held=tuple((self._held | unknown).items()),
                needs_training_rows=self._needs_training_rows,
            )
        return advice

    def _run(self, work: Work[T], rows: Array, progress: Progress | None, effort: float) -> list[T]:
        """Return the answer of `work` for each row, from blocks that may run in parallel."""
        blocks = split(rows, min(BLOCK_ROWS, BLOCK_CELLS // max(len(self.actions), 1)))
        job = _RecourseJob(
            self.actions, self.request, self.label, self._context, self._solver, effort
        )
        tasks = ((self.adapter.take(block), job, work) for block in blocks)
        answers = dispatch_to_adapters(_work_on_block, tasks, len(blocks), progress)
        return list(chain.from_iterable(answers))


def _work_on_block(adapter: ModelAdapter, job: _RecourseJob, work: Work[T]) -> list[T]:
    """Return the answer of `work` for each row, without the engine for rows that it can't take."""
    is_served = job.context.serves(adapter) if job.context else np.zeros(len(adapter))
    answers: dict[int, T] = {}
    for has_engine, rows in groups(is_served.astype(int)):
        sub_job = job if has_engine else job._replace(context=None, solver=None)
        subset = adapter if len(rows) == len(adapter) else adapter.take(rows, adapter.tick)
        action_set = ActionSet(subset, job.actions, job.request)
        probability = job.request.probability
        evaluator = CandidateEvaluator(subset, action_set, job.label, probability, sub_job.context)
        answers.update(zip(rows.tolist(), work(evaluator, sub_job), strict=True))
    return [answers[row] for row in range(len(adapter))]


def _advise(evaluator: CandidateEvaluator, job: _RecourseJob) -> list[Advice]:
    """Return the advice for each row of a block.

    Exact methods come first. The rows that they leave unfinished get a greedy search and, if there
    is no solver, branch and bound over boxes. Last, the ways are rounded, confirmed and described.
    """
    action_set, count, solver = evaluator.action_set, job.request.count, job.solver
    rows = evaluator.rows_to_change(boxes=solver is None and can_bound(evaluator))
    scanner = LineScanner(evaluator, solver)
    solutions = {row: _solve(evaluator, job, row) for row in rows.tolist()}
    found = _candidates_of(action_set, solutions)
    unfinished = [row for row, solution in solutions.items() if not solution.finished]
    if unfinished:
        found = GreedySearch(evaluator, scanner, count).run(np.array(unfinished), found)
        if solver is None and can_bound(evaluator):
            bounded = _try_proofs(evaluator, found, unfinished)
            found = found.plus(_candidates_of(action_set, bounded))
            solutions |= bounded
    # A row's proof fails if a way between the points of the grid may cost less than its floor.
    floors = found.min_costs(action_set, COST_TOLERANCE * np.count_nonzero(found.points, axis=1))

    found = round_ways(evaluator, found.distinct(action_set, count + 1))
    claimed = found.min_costs(action_set)
    found = confirm_ways(evaluator, found).distinct(action_set, count)
    # A proof is void if the model refused the way that it was about.
    is_confirmed = found.min_costs(action_set) <= claimed
    ways = describe_ways(evaluator, scanner, found)
    # The rows without a solution have the wanted answer already, and keep this empty way.
    advice = [Advice((way_of(evaluator.adapter, (), 0),), proven=True)] * len(ways)
    for row, solution in solutions.items():
        may_be_off_grid = bool(off_grid_cost(action_set, row, solution, solver) < floors[row])
        advice[row] = Advice(
            ways[row],
            proven=solution.proven and not may_be_off_grid and is_confirmed[row],
            cut_short=bool(solver) and not solution.finished,
            needs_finer_grid=may_be_off_grid,
        )
    return advice


def _solve(evaluator: CandidateEvaluator, job: _RecourseJob, row: int) -> Solution:
    """Return what exact methods find for a row: the solver, or else a trial of every point."""
    evaluator.adapter.tick()
    solution = Solution([], proven=False, finished=False)
    if job.solver:
        solution = job.solver.solve(evaluator, row, job.request.count, job.effort)
    if not solution.finished and has_few_points(evaluator, row):
        return try_every_point(evaluator, row, job.request.count)
    return solution


def _try_proofs(
    evaluator: CandidateEvaluator, found: Candidates, rows: list[int]
) -> dict[int, Solution]:
    """Run branch and bound on those of the rows that have no way yet, or few free actions."""
    costs = found.min_costs(evaluator.action_set)
    return {
        row: bound_boxes(evaluator, row, costs[row])
        for row in rows
        if np.isinf(costs[row]) or evaluator.action_set.is_free(row).sum() <= FEW_ACTIONS
    }


def _candidates_of(action_set: ActionSet, solutions: dict[int, Solution]) -> Candidates:
    """Return the points of all the rows' solutions as one batch."""
    rows = np.array([row for row, solution in solutions.items() for _ in solution.points], int)
    points = [point for solution in solutions.values() for point in solution.points]
    return Candidates(rows, np.array(points) if points else action_set.zeros(0))


def _singles(evaluator: CandidateEvaluator, job: _RecourseJob) -> list[tuple[Way, ...]]:
    """Return, for each row of a block, all its ways that change one feature, cheapest first."""
    scanner = LineScanner(evaluator, job.solver)
    found = scanner.singles(evaluator.rows_to_change())
    found = confirm_ways(evaluator, round_ways(evaluator, found))
    return describe_ways(evaluator, scanner, found.distinct(evaluator.action_set, len(job.actions)))
