"""Runs a plan's search over all the judged rows, and returns the `Result`.

`search_all` is called by `run.run_plan`. It cuts each model's rows into blocks that fit in memory,
searches the blocks in parallel, checks some of them against the user's model, and joins their
answers in the order of the data. Sizes are counted in *cells*, the numbers held in memory.

The *plan* is the frozen list of *moves*, the values that each feature is tried at. A *block* is the
rows that one worker handles. An *engine* is a fast stand-in that bounds the model's scores. It
follows the features in its `routes`, whose preprocessing is monotone.
"""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from ..features.moves import MISSING
from ..features.plan import Plan
from ..model.adapter import ModelAdapter
from ..model.engine import AttachedEngine
from ..model.evaluator import Evaluator, with_fallback
from ..model.folds import FoldModels, dispatch_to_adapters
from ..model.outputs import Fingerprint
from ..model.probes import rare_rows
from ..util.arrays import Array
from ..util.batches import BATCH_CELLS
from ..util.errors import DoubtError
from ..util.parallel import split
from ..util.progress import Progress, Tick
from .joint.search import JointFlips, search_jointly
from .result import Result
from .single.search import SingleFlips, SingleSearch
from .verification import classes_in, verify_block

#: A block holds about this many cells at most.
BLOCK_CELLS = BATCH_CELLS
#: A result holds at most this many rows × nudged features.
MAX_VALUES = 200_000_000
#: A step that the model itself must predict counts as this many cells, to keep blocks quick too.
PERTURBATION_COST = 50
#: A joint search holds about this many cells for each value, besides its own bounded batches.
JOINT_COPIES = 12
#: A block should have this many rows, and this many for each feature. A smaller one would spend
#: its time on setting up, which is done for each feature.
MIN_ROWS, MIN_ROWS_PER_FEATURE = 100, 8
#: To have that many rows, a block of many features may hold this many times the usual cells.
WIDE_BLOCK = 4
#: A job with this many rows, or nudged values, is large enough to wait for Numba to compile.
LARGE_ROWS, LARGE_NUDGES = 2000, 1_000_000


class _Block(NamedTuple):
    """Some rows that are searched together."""

    #: The adapter of the rows' model. It still holds all the data, which `rows` indexes.
    adapter: ModelAdapter
    rows: Array
    attached: AttachedEngine | None
    #: The positions in `rows` of those with rare values, or None if the block is not to be
    #: verified as part of its search.
    rare: Array | None


class _BlockResult(NamedTuple):
    """What the searches found in one block."""

    singles: SingleFlips
    #: It is None without a joint search.
    joint: JointFlips | None
    #: The name of the engine that was used, or "" for none.
    engine: str
    #: The model's answers to the verification, or None if the block was not verified.
    fingerprint: Fingerprint | None


def search_all(models: FoldModels, plan: Plan, method: str, progress: Progress | None) -> Result:
    """Search every judged row with the model of its fold.

    The method "auto" uses an engine where the model has one, and "general" only asks the model.
    If an engine or the traced preprocessing proves wrong, the search is run again without them.
    """
    if method not in ("auto", "general"):
        raise DoubtError(f"The method is 'auto' or 'general', not {method!r}.")
    n_rows, n_features = len(models.rows), len(plan.features)
    if n_rows * n_features > MAX_VALUES:
        raise DoubtError(
            f"{n_rows} rows × {n_features} features is more than the {MAX_VALUES:,} values "
            "that one analysis can hold. Use fewer rows or features, as with Data Sampler."
        )
    return with_fallback(lambda: _search(models, plan, method == "auto", progress), models.distrust)


def _search(models: FoldModels, plan: Plan, use_engines: bool, progress: Progress | None) -> Result:
    """Cut the rows into blocks, search and verify those, and join their answers."""
    n_nudges = len(models.rows) * len(plan.features) * 2 * len(plan.steps)
    # What a joint search proves depends on its engine, which must therefore be the same whether
    # or not the compiled loops happen to be loaded.
    large = plan.joint or len(models.rows) >= LARGE_ROWS or n_nudges >= LARGE_NUDGES
    blocks: list[_Block] = []
    for fold, adapter in enumerate(models.adapters):
        plan.moves_for(adapter.encode)  # This fixes the categories' codes for all its blocks.
        attached = _useful_engine(adapter, plan, large) if use_engines else None
        if attached and not models.validated:  # A fold's adapter holds other folds' rows too.
            adapter.preprocess_once()
        blocks += _cut(adapter, models.rows[models.fold == fold], plan, attached)
    # Each block gets its copy of the rows only when its turn comes, to keep memory low.
    jobs = ((adapter.take(rows), plan, attached, rare) for adapter, rows, attached, rare in blocks)
    answers = dispatch_to_adapters(_search_block, jobs, len(blocks), progress)
    _verify_the_rest(blocks, answers, plan, lambda: progress and progress(1))
    order = np.argsort(np.concatenate([block.rows for block in blocks]), kind="stable")
    return _joined(models, plan, answers, order)


def _useful_engine(adapter: ModelAdapter, plan: Plan, large: bool) -> AttachedEngine | None:
    """Return the model's engine if it can sweep a nudged number or bound boxes, or else None."""
    attached = adapter.attach_engine(plan.tried, large)
    follows_any = attached and any(move.feature in attached.routes for move in plan.sized)
    return attached if attached and (follows_any or attached.engine.bounds_boxes) else None


def _cut(
    adapter: ModelAdapter, rows: Array, plan: Plan, attached: AttachedEngine | None
) -> list[_Block]:
    """Cut one model's rows into blocks.

    The first block gets the rows with rare values, and is verified as soon as it is searched,
    while the other cores go on with the other blocks.
    """
    if not len(rows):
        return []
    rare = rare_rows(adapter, rows)
    parts = split(rows, _block_size(adapter, plan, attached), adapter.engine_work())
    if len(parts) > 1:
        # Put the rare rows first. `rare` then holds positions in the first block, not in `rows`.
        parts = np.array_split(np.append(rows[rare], np.delete(rows, rare)), len(parts))
        rare = np.arange(min(len(rare), len(parts[0])))
    return [_Block(adapter, part, attached, rare if part is parts[0] else None) for part in parts]


def _block_size(adapter: ModelAdapter, plan: Plan, attached: AttachedEngine | None) -> int:
    """Return the most rows for a block: few enough to fit in memory and to be done soon."""
    routes, engine_cells = (attached.routes, attached.engine.work) if attached else ({}, 0)
    # Few values are missing as a rule, so a fill counts as one cell, and not by its steps.
    steps = {move: 2 * move.n_steps for move in plan.moves if move.kind is not MISSING}
    row_cells = adapter.width + sum(steps.values()) + len(plan.fills) + engine_cells
    if plan.joint:
        row_cells += JOINT_COPIES * len(plan.sized)
    # The model itself must predict the steps of the features that no engine follows.
    n_asked = sum(count for move, count in steps.items() if move.feature not in routes)
    quick_size = BLOCK_CELLS // (row_cells + n_asked * PERTURBATION_COST)
    size = min(max(quick_size, MIN_ROWS), BLOCK_CELLS // row_cells)
    if attached and not n_asked:
        widest = WIDE_BLOCK * BLOCK_CELLS // row_cells
        return max(size, min(MIN_ROWS_PER_FEATURE * len(plan.sized), widest))
    return size


def _search_block(
    adapter: ModelAdapter, plan: Plan, attached: AttachedEngine | None, rare: Array | None
) -> _BlockResult:
    """Search the adapter's rows. If the positions of the `rare` ones are given, verify that too."""
    evaluator = Evaluator(adapter, attached)
    singles = SingleSearch(evaluator, plan).run()
    joint = search_jointly(evaluator, plan, singles) if plan.joint and plan.sized else None
    fingerprint = None if rare is None else verify_block(evaluator, plan, singles, joint, rare)
    engine = evaluator.attached.engine.name if evaluator.attached else ""
    return _BlockResult(singles, joint, engine, fingerprint)


def _verify_the_rest(
    blocks: list[_Block], answers: list[_BlockResult], plan: Plan, tick: Tick
) -> None:
    """Compare further blocks' answers with the user's own model, and raise on a mismatch.

    Each model's first block was compared already. A later one is compared only if it brings a new
    predicted class, or was answered by another engine (a fast stand-in for the model). The model's
    answers are kept as its fingerprint, by which a later refit is noticed. `tick` may cancel.
    """
    verified: set[tuple[int, str, object]] = set()
    for (adapter, rows, attached, _), answer in zip(blocks, answers, strict=True):
        labels = classes_in(answer.singles.prediction)
        cases = {(id(adapter), answer.engine, label) for label in labels}
        if answer.fingerprint:
            adapter.fingerprint = answer.fingerprint
        elif not cases <= verified:
            block = adapter.take(rows, tick)
            rare = rare_rows(block, np.arange(len(block)))
            verify_block(Evaluator(block, attached), plan, answer.singles, answer.joint, rare)
        verified |= cases


def _joined(
    models: FoldModels, plan: Plan, answers: Sequence[_BlockResult], order: Array
) -> Result:
    """Join the blocks' answers into one result. `order` sorts their rows as the data has them."""

    def in_order(parts: Iterable[Array], axis: int = -1) -> Array:
        return np.concatenate(list(parts), axis).take(order, axis)

    singles, joints, engines, _ = zip(*answers, strict=True)
    prediction, first_steps, first_moving_step, mirrored, _, probability = zip(
        *singles, strict=True
    )
    return Result(
        plan=plan,
        rows=models.rows,
        fold=models.fold,
        validated=models.validated,
        prediction=in_order(prediction),
        first_steps=in_order(first_steps),
        first_moving_step=in_order(first_moving_step),
        mirrored=in_order(mirrored),
        joint_percents=in_order((joint.percents for joint in joints), 0) if joints[0] else None,
        proven_to=in_order(joint.proven_to for joint in joints) if joints[0] else None,
        method=", ".join(dict.fromkeys(filter(None, engines))) or "general",
        engine_probability=in_order(probability),
    )
