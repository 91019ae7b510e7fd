"""New questions about the rows of a finished result."""

from collections.abc import Callable
from typing import NamedTuple, TypeVar

import numpy as np

from .aliases import Array
from .decision import UNSURE
from .judge import Judge
from .jury import Jury
from .moves.plan import Plan
from .parallel import dispatch
from .progress import Progress, Tick
from .questions import Questions
from .result import Result
from .search.audit import check_unchanged, is_safe, warn_of
from .search.engine import AttachedEngine, EngineFailure
from .search.outcomes import outcomes_at, settled

T = TypeVar("T")


class Rows(NamedTuple):
    """Some rows that one model judged. All that a worker needs, which may be in another process."""

    judge: Judge
    plan: Plan
    #: Theirs in the result.
    positions: Array
    prediction: Array
    attached: AttachedEngine | None

    def flips(self, questions: Questions) -> Array:
        """By the engine where it is sure, and by the model elsewhere."""
        outcomes = np.full(len(questions), UNSURE)
        if self.attached:
            own = self.attached.classes_of(self.prediction)
            outcomes = outcomes_at(self.judge, self.attached, questions, own)
        return settled(self.judge, outcomes, questions, self.prediction)


def ask_in_blocks(
    work: Callable[[Rows], T],
    result: Result,
    jury: Jury,
    blocks: list[Array],
    progress: Progress | None,
) -> list[T]:
    """`work` for each block of positions. An engine serves only where one served the search."""

    def job(positions: Array) -> tuple[Callable[[Rows], T], Rows]:
        judge, attached = jury.judge_for(positions), None
        if result.method != "general":
            attached = judge.attach_engine(result.plan.features, large=False)
        return work, Rows(judge, result.plan, positions, result.prediction[positions], attached)

    return dispatch(_do, map(job, blocks), len(blocks), progress)


def _do(job: tuple[Callable[[Rows], T], Rows], tick: Tick) -> T:
    work, rows = job
    judge = rows.judge
    judge.tick = tick
    check_unchanged(judge.flips(Questions(np.arange(len(judge))), rows.prediction))
    if rows.attached and rows.attached.engine.bounds_boxes:
        matrix = judge.matrix()
        try:
            if matrix is not None and is_safe(matrix, rows.attached.engine):
                return work(rows)
        except EngineFailure as failure:
            warn_of(failure)
    return work(rows._replace(attached=None))
