"""Cuts an analysis into blocks of rows that fit in memory, and joins their answers."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from ..features.moves import MISSING
from ..features.plan import Plan
from ..model.adapter import Fingerprint, ModelAdapter
from ..model.engine import AttachedEngine
from ..model.evaluator import Evaluator, with_fallback
from ..model.folds import FoldModels, dispatch_to_adapters
from ..model.probes import rare_rows
from ..util.arrays import Array
from ..util.batches import BATCH_CELLS
from ..util.errors import DoubtError
from ..util.parallel import split
from ..util.progress import Progress, Tick
from .joint.search import JointFlips, search_jointly
from .result import Result
from .single.search import Singles, search_singly
from .verification import classes_in, verify_block

#: Roughly the most numbers that a block holds at once.
BLOCK_CELLS = BATCH_CELLS
#: The most rows × nudged features in a result.
MAX_VALUES = 200_000_000
#: A question to the model counts as this many numbers, to keep blocks short in time too.
PERTURBATION_COST = 50
#: A joint search holds about this many numbers for each value, besides its bounded batches.
JOINT_COPIES = 12
#: Smaller blocks would spend their time on setting up, of which each feature takes its share.
FEWEST_ROWS, ROWS_A_FEATURE = 100, 8
#: To have that many rows, a block of many features may be this many times the usual size.
WIDE_BLOCK = 4
#: From this many rows, or nudges, a job is worth a wait for the compiler.
LARGE_ROWS, LARGE_NUDGES = 2000, 1_000_000


class _Block(NamedTuple):
    """Some of the rows of a judge, who holds all the data."""

    adapter: ModelAdapter
    rows: Array
    attached: AttachedEngine | None
    #: For a block that is to be verified: the positions in it of the rows with rare values.
    rare: Array | None


class _BlockResult(NamedTuple):
    singles: Singles
    joint: JointFlips | None
    #: The name of the engine that served; empty for none.
    engine: str
    #: Set if the block was held to the untraced model.
    fingerprint: Fingerprint | None = None


def _check_size(n_rows: int, n_features: int) -> None:
    if n_rows * n_features > MAX_VALUES:
        raise DoubtError(
            f"{n_rows} rows × {n_features} features is more than the {MAX_VALUES:,} values "
            "that one analysis can hold. Use fewer rows or features, as with Data Sampler."
        )


def _search_block(
    adapter: ModelAdapter, plan: Plan, attached: AttachedEngine | None, rare: Array | None
) -> _BlockResult:
    """Search some rows. If the positions of their `rare` ones are given, verify the search too."""
    evaluator = Evaluator(adapter, attached)
    singles = search_singly(evaluator, plan)
    joint = search_jointly(evaluator, plan, singles) if plan.joint and plan.sized else None
    fingerprint = None if rare is None else verify_block(evaluator, plan, singles, joint, rare)
    engine = evaluator.attached.engine.name if evaluator.attached else ""
    return _BlockResult(singles, joint, engine, fingerprint)


def _blocks_of(
    rows: Array, adapter: ModelAdapter, plan: Plan, attached: AttachedEngine | None
) -> list[Array]:
    routes = attached.routes if attached else {}
    # Few values are missing as a rule, so fills count only for the room that they take.
    steps = {move: 2 * move.n_steps for move in plan.moves if move.kind is not MISSING}
    asked = sum(count for move, count in steps.items() if move.feature not in routes)
    cells = (
        adapter.width
        + sum(steps.values())
        + len(plan.fills)
        + (attached.engine.work if attached else 0)
    )
    if plan.joint:
        cells += JOINT_COPIES * len(plan.sized)
    quick = BLOCK_CELLS // (cells + asked * PERTURBATION_COST)
    size = min(max(quick, FEWEST_ROWS), BLOCK_CELLS // cells)
    if attached and not asked:
        size = max(size, min(ROWS_A_FEATURE * len(plan.sized), WIDE_BLOCK * BLOCK_CELLS // cells))
    return split(rows, size, adapter.engine_work())


def search_all(models: FoldModels, plan: Plan, method: str, progress: Progress | None) -> Result:
    """Judge each row by the model that the jury gives it."""
    if method not in ("auto", "general"):
        raise DoubtError(f"The method is 'auto' or 'general', not {method!r}.")
    _check_size(len(models.rows), len(plan.features))
    return with_fallback(lambda: _search(models, plan, method == "auto", progress), models.distrust)


def _search(models: FoldModels, plan: Plan, use_engines: bool, progress: Progress | None) -> Result:
    nudges = len(models.rows) * len(plan.features) * 2 * len(plan.steps)
    # Engines decide what a joint search proves, so that must not hang on what is loaded.
    large = plan.joint or len(models.rows) >= LARGE_ROWS or nudges >= LARGE_NUDGES
    blocks: list[_Block] = []
    for index, adapter in enumerate(models.adapters):
        plan.moves_for(adapter.encode)  # so that all its blocks code categories alike
        attached = _useful_engine(adapter, plan, large) if use_engines else None
        if attached and not models.validated:  # a fold's judge holds the other folds' rows too
            adapter.preprocess_once()
        blocks += _plan_blocks(adapter, models.rows[models.fold == index], plan, attached)
    # Each block gets its rows only when its turn comes, to keep memory low.
    pieces = ((each.adapter.take(each.rows), plan, each.attached, each.rare) for each in blocks)
    answers = dispatch_to_adapters(_search_block, pieces, len(blocks), progress)
    _verify_the_rest(blocks, answers, plan, lambda: progress and progress(1))
    # The result is in the order of the data.
    order = np.argsort(np.concatenate([block.rows for block in blocks]), kind="stable")
    return _joined(models, plan, answers, order)


def _useful_engine(adapter: ModelAdapter, plan: Plan, large: bool) -> AttachedEngine | None:
    """An engine that bounds no boxes is of use only for the features that it follows."""
    attached = adapter.attach_engine(plan.tried, large)
    follows_any = attached and any(move.feature in attached.routes for move in plan.sized)
    return attached if attached and (follows_any or attached.engine.bounds_boxes) else None


def _plan_blocks(
    adapter: ModelAdapter, rows: Array, plan: Plan, attached: AttachedEngine | None
) -> list[_Block]:
    """Cut one judge's rows into blocks. The first gets those with rare values, and is verified.

    The other cores meanwhile go on with the search.
    """
    if not len(rows):
        return []
    rare, parts = rare_rows(adapter, rows), _blocks_of(rows, adapter, plan, attached)
    if len(parts) > 1:
        parts = np.array_split(np.append(rows[rare], np.delete(rows, rare)), len(parts))
        rare = np.arange(min(len(rare), len(parts[0])))
    return [_Block(adapter, part, attached, rare if part is parts[0] else None) for part in parts]


def _verify_the_rest(
    blocks: list[_Block], answers: list[_BlockResult], plan: Plan, tick: Tick
) -> None:
    """Verify each block that has a class, or a use of the engine, which no earlier one had."""
    verified: set[tuple[int, str, object]] = set()
    for (adapter, rows, attached, _), answer in zip(blocks, answers, strict=True):
        kinds = {(id(adapter), answer.engine, own) for own in classes_in(answer.singles.prediction)}
        if answer.fingerprint:
            adapter.fingerprint = answer.fingerprint
        elif not kinds <= verified:
            part = adapter.take(rows, tick)
            rare = rare_rows(part, np.arange(len(part)))
            verify_block(Evaluator(part, attached), plan, answer.singles, answer.joint, rare)
        verified |= kinds


def _joined(
    models: FoldModels, plan: Plan, answers: Sequence[_BlockResult], order: Array
) -> Result:
    def in_order(parts: Iterable[Array], axis: int = -1) -> Array:
        return np.concatenate(list(parts), axis).take(order, axis)

    singles = [answer.singles for answer in answers]
    engines = dict.fromkeys(answer.engine for answer in answers if answer.engine)
    joint_percents = proven_to = None
    if joint := [answer.joint for answer in answers if answer.joint]:
        joint_percents = in_order((part.percents for part in joint), axis=0)
        proven_to = in_order(part.proven_to for part in joint)
    return Result(
        plan=plan,
        rows=models.rows,
        fold=models.fold,
        validated=models.validated,
        prediction=in_order(part.prediction for part in singles),
        first_steps=in_order(part.first_steps for part in singles),
        moving_from=in_order(part.moving_from for part in singles),
        mirrored=in_order(part.mirrored for part in singles),
        joint_percents=joint_percents,
        proven_to=proven_to,
        method=", ".join(engines) or "general",
        engine_probability=in_order(part.probability for part in singles),
    )
