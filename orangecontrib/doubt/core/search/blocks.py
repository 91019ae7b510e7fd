"""Cuts an analysis into blocks of rows that fit in memory, and joins their answers."""

from collections.abc import Sequence

import numpy as np

from ..aliases import Array
from ..errors import DoubtError
from ..judge import Judge
from ..moves.plan import Plan
from ..parallel import dispatch, split
from ..progress import Progress, Tick
from .engine import AttachedEngine
from .joint import ROUNDS, TRIES, search_jointly
from .single import EngineMismatch, Found, nearest_single, search

#: Roughly the most numbers that a block holds at once.
BLOCK_CELLS = 2_000_000
#: The most rows × nudged features in a result.
MAX_VALUES = 200_000_000
#: A question to the model counts as this many numbers, to keep blocks short in time too.
QUESTION_COST = 50
#: Smaller blocks would spend their time on setting up.
FEWEST_ROWS = 100
#: From this many rows, or nudges, a job is worth a wait for the compiler.
LARGE_ROWS, LARGE_NUDGES = 2000, 1_000_000

Piece = tuple[Judge, Plan, AttachedEngine | None, bool]


def check_size(n_rows: int, n_features: int) -> None:
    if n_rows * n_features > MAX_VALUES:
        raise DoubtError(
            f"{n_rows} rows × {n_features} features is more than the {MAX_VALUES:,} values "
            "that one analysis can hold. Use fewer rows or features."
        )


def _complete(judge: Judge, plan: Plan, attached: AttachedEngine | None) -> AttachedEngine | None:
    """The attached, if it serves every nudged feature that the model reads."""
    read = {column.name for column in judge.columns if column.read}
    needed = {index for index, name in enumerate(plan.features) if name in read}
    return attached if attached and needed <= set(attached.routes) else None


def _work(piece: Piece, tick: Tick) -> tuple[Found, Array]:
    judge, plan, attached, audit = piece
    judge.tick = tick
    found = search(judge, plan, attached, audit)
    if plan.joint:
        return found, search_jointly(judge, plan, found, _complete(judge, plan, attached))
    return found, nearest_single(found.levels)


def _block_rows(judge: Judge, plan: Plan, attached: AttachedEngine | None) -> int:
    features, steps = len(plan.features), 2 * len(plan.steps)
    asked = features - len(attached.routes) if attached else features
    cells = judge.width + steps * features + (attached.engine.work if attached else 0)
    if plan.joint:
        cells += features * max(TRIES * features, steps, TRIES * ROUNDS)
    quick = BLOCK_CELLS // (cells + steps * asked * QUESTION_COST)
    return min(max(quick, FEWEST_ROWS), BLOCK_CELLS // cells)


def search_all(
    judges: Sequence[Judge],
    plan: Plan,
    rows: Array,
    fold: Array,
    method: str,
    progress: Progress | None,
) -> tuple[Array, Array, Array, Array, str, bool]:
    """The computed fields of a `Result`, in its order."""
    if method not in ("auto", "general"):
        raise DoubtError(f"The method is 'auto' or 'general', not {method!r}.")
    features = plan.features
    check_size(len(rows), len(features))
    nudges = len(rows) * len(features) * 2 * len(plan.steps)
    large = len(rows) >= LARGE_ROWS or nudges >= LARGE_NUDGES
    shortcuts = [s.attach_engine(features, large) if method == "auto" else None for s in judges]
    blocks = [
        (judge, attached, block, number == 0)
        for index, (judge, attached) in enumerate(zip(judges, shortcuts, strict=True))
        for number, block in enumerate(
            split(np.flatnonzero(fold == index), _block_rows(judge, plan, attached))
        )
    ]
    pieces = ((s.take(rows[block]), plan, cut, audit) for s, cut, block, audit in blocks)
    try:
        answers = dispatch(_work, pieces, len(blocks), progress)
    except EngineMismatch:
        return search_all(judges, plan, rows, fold, "general", progress)

    order: Array | slice = slice(None)
    if len(judges) > 1:
        order = np.argsort(np.concatenate([block for _, _, block, _ in blocks]))
    engines = {
        cut.engine.name: None
        for (_, cut, _, _), (found, _) in zip(blocks, answers, strict=True)
        if cut and found.by_engine
    }
    complete = (_complete(s, plan, cut) for s, cut in zip(judges, shortcuts, strict=True))
    exact = all(cut and cut.is_convex for cut in complete)
    exact &= all(found.by_engine for found, _ in answers)
    return (
        np.concatenate([found.prediction for found, _ in answers])[order],
        np.concatenate([found.levels for found, _ in answers], axis=2)[..., order],
        np.concatenate([moves for _, moves in answers])[order],
        np.concatenate([(~found.movable).sum(axis=0) for found, _ in answers])[order],
        ", ".join(engines) or "general",
        not plan.joint or exact,
    )
