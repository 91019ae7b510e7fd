"""Runs further work on the rows of a finished result, in blocks that each have an evaluator."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple, TypeVar

from ..features.plan import Plan
from ..model.adapter import ModelAdapter
from ..model.engine import AttachedEngine
from ..model.evaluator import Evaluator
from ..model.folds import FoldModels, dispatch_to_adapters
from ..search.result import Result
from ..util.arrays import Array
from ..util.progress import Progress

T = TypeVar("T")


class Rows(NamedTuple):
    """Some rows that one model judged."""

    evaluator: Evaluator
    plan: Plan
    #: Theirs in the result.
    positions: Array
    prediction: Array

    @property
    def adapter(self) -> ModelAdapter:
        return self.evaluator.adapter


def ask_in_blocks(
    work: Callable[..., T],
    result: Result,
    models: FoldModels,
    blocks: list[Array],
    progress: Progress | None,
    by_row: Sequence[Array] = (),
) -> list[T]:
    """Return `work(rows, *arrays)` for each block of positions, with its part of each of `by_row`.

    An engine serves only where one served the search.
    """

    def piece(positions: Array) -> tuple:
        adapter, attached = models.adapter_for(positions), None
        if result.method != "general":
            attached = adapter.attach_engine(result.plan.features, large=False)
        arrays = [array[positions] for array in by_row]
        return adapter, attached, result.plan, positions, result.prediction[positions], arrays

    return dispatch_to_adapters(partial(_work_on, work), map(piece, blocks), len(blocks), progress)


def _work_on(
    work: Callable[..., T],
    adapter: ModelAdapter,
    attached: AttachedEngine | None,
    plan: Plan,
    positions: Array,
    prediction: Array,
    arrays: list[Array],
) -> T:
    return work(Rows(Evaluator(adapter, attached), plan, positions, prediction), *arrays)
