"""Cuts an analysis into blocks of rows that fit in memory, and joins their answers."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..aliases import Array
from ..batches import BATCH_CELLS
from ..errors import DoubtError
from ..evaluator import Evaluator, with_fallback
from ..judge import Judge
from ..jury import Jury, dispatch_to_judges
from ..moves.plan import Plan
from ..parallel import split
from ..progress import Progress, portion
from ..result import Result
from .engine import AttachedEngine
from .joint import JointFlips, search_jointly
from .single import Singles, search_singly
from .verification import verify_search

#: Roughly the most numbers that a block holds at once.
BLOCK_CELLS = BATCH_CELLS
#: The most rows × nudged features in a result.
MAX_VALUES = 200_000_000
#: A question to the model counts as this many numbers, to keep blocks short in time too.
QUESTION_COST = 50
#: A joint search holds about this many numbers for each value, besides its bounded batches.
JOINT_COPIES = 12
#: Smaller blocks would spend their time on setting up, of which each feature takes its share.
FEWEST_ROWS, ROWS_A_FEATURE = 100, 8
#: To have that many rows, a block of many features may be this many times the usual size.
WIDE_BLOCK = 4
#: From this many rows, or nudges, a job is worth a wait for the compiler.
LARGE_ROWS, LARGE_NUDGES = 2000, 1_000_000


class _Answer(NamedTuple):
    singles: Singles
    joint: JointFlips | None
    #: The name of the engine that served; empty for none.
    engine: str


def _check_size(n_rows: int, n_features: int) -> None:
    if n_rows * n_features > MAX_VALUES:
        raise DoubtError(
            f"{n_rows} rows × {n_features} features is more than the {MAX_VALUES:,} values "
            "that one analysis can hold. Use fewer rows or features, as with Data Sampler."
        )


def _search_block(judge: Judge, plan: Plan, attached: AttachedEngine | None) -> _Answer:
    if attached and not attached.engine.bounds_boxes:
        # Such an engine only follows features along their steps.
        is_useful = any(move.feature in attached.routes for move in plan.sized)
        attached = attached if is_useful else None
    evaluator = Evaluator(judge, attached)
    singles = search_singly(evaluator, plan)
    engine = evaluator.attached.engine.name if evaluator.attached else ""
    if not plan.joint or not plan.sized:
        return _Answer(singles, None, engine)
    return _Answer(singles, search_jointly(evaluator, plan, singles), engine)


def _blocks_of(
    rows: Array, judge: Judge, plan: Plan, attached: AttachedEngine | None
) -> list[Array]:
    routes = attached.routes if attached else {}
    # Few values are missing as a rule, so fills count only for the room that they take.
    steps = {move: 2 * move.n_steps for move in plan.moves if move.cause != "missing"}
    asked = sum(count for move, count in steps.items() if move.feature not in routes)
    cells = (
        judge.width
        + sum(steps.values())
        + len(plan.fills)
        + (attached.engine.work if attached else 0)
    )
    if plan.joint:
        cells += JOINT_COPIES * len(plan.sized)
    quick = BLOCK_CELLS // (cells + asked * QUESTION_COST)
    size = min(max(quick, FEWEST_ROWS), BLOCK_CELLS // cells)
    if attached and not asked:
        size = max(size, min(ROWS_A_FEATURE * len(plan.sized), WIDE_BLOCK * BLOCK_CELLS // cells))
    return split(rows, size, judge.engine_work())


def search_all(jury: Jury, plan: Plan, method: str, progress: Progress | None) -> Result:
    """Judge each row by the model that the jury gives it."""
    if method not in ("auto", "general"):
        raise DoubtError(f"The method is 'auto' or 'general', not {method!r}.")
    _check_size(len(jury.rows), len(plan.features))
    return with_fallback(lambda: _search(jury, plan, method == "auto", progress), jury.distrust)


def _search(jury: Jury, plan: Plan, use_engines: bool, progress: Progress | None) -> Result:
    nudges = len(jury.rows) * len(plan.features) * 2 * len(plan.steps)
    # Engines decide what a joint search proves, so that must not hang on what is loaded.
    large = plan.joint or len(jury.rows) >= LARGE_ROWS or nudges >= LARGE_NUDGES
    engines, waiting = [], []
    for index, judge in enumerate(jury.judges):
        judge.moves_of(plan)  # so that all its blocks code categories alike
        engines.append(attached := judge.attach_engine(plan.tried, large) if use_engines else None)
        parts = _blocks_of(jury.rows[jury.fold == index], judge, plan, attached)
        waiting += [(judge, rows, attached) for rows in parts]
    # Each block gets its rows only when its turn comes, to keep memory low.
    pieces = ((judge.take(rows), plan, attached) for judge, rows, attached in waiting)
    answers = dispatch_to_judges(_search_block, pieces, len(waiting), portion(progress, 0, 11 / 10))
    # The answers come fold by fold, and the result is in the order of the data.
    order: Array | slice = slice(None)
    if len(jury.judges) > 1:
        order = np.argsort(np.argsort(jury.fold, kind="stable"))
    result = _joined(jury, plan, answers, order)
    margins = np.concatenate([answer.singles.margin for answer in answers])[order]
    verify_search(result, jury, engines, margins, portion(progress, 10, 11))
    return result


def _joined(jury: Jury, plan: Plan, answers: Sequence[_Answer], order: Array | slice) -> Result:
    singles = [answer.singles for answer in answers]
    engines = dict.fromkeys(answer.engine for answer in answers if answer.engine)
    joint_percents = proven_to = None
    if joint := [answer.joint for answer in answers if answer.joint]:
        joint_percents = np.concatenate([part.percents for part in joint])[order]
        proven_to = np.concatenate([part.proven_to for part in joint])[order]
    return Result(
        plan=plan,
        rows=jury.rows,
        fold=jury.fold,
        validated=jury.validated,
        prediction=np.concatenate([part.prediction for part in singles])[order],
        first_steps=np.concatenate([part.first_steps for part in singles], axis=2)[..., order],
        moving_from=np.concatenate([part.moving_from for part in singles], axis=1)[:, order],
        mirrored=np.concatenate([part.mirrored for part in singles], axis=1)[:, order],
        joint_percents=joint_percents,
        proven_to=proven_to,
        method=", ".join(engines) or "general",
        engine_probability=np.concatenate([part.probability for part in singles])[order],
    )
