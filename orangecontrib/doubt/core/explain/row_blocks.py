"""Runs further work on the rows of a finished result, in parallel blocks.

The explainer, the flip chances and the audit's swaps all use it. A *position* is the index of a row
in the result, and a *block* is an array of the positions of rows that one model judged.

An *engine* is a fast stand-in that bounds the model's scores. A result whose method is "general"
was found without one.
"""

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple, TypeVar

from ..features.plan import Plan
from ..model.adapter import ModelAdapter
from ..model.evaluator import Evaluator
from ..model.folds import FoldModels, dispatch_to_adapters
from ..search.result import Result
from ..util.arrays import Array
from ..util.progress import Progress

T = TypeVar("T")


class RowBlock(NamedTuple):
    """The rows of one block, with an evaluator that holds their model and these rows alone."""

    evaluator: Evaluator
    plan: Plan
    #: The position of each row in the result.
    positions: Array
    #: The label that the model gave each row.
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
    """Return `work(row_block, *arrays)` for each of the blocks.

    Each array in `by_row` covers all rows of the result, and `work` gets the block's part of it.
    An engine is used only if the search used one.
    """

    def arguments(positions: Array) -> tuple:
        """Return the block's adapter, followed by the arguments of `work`."""
        adapter, engine = models.adapter_for(positions), None
        if result.method != "general":
            engine = adapter.attach_engine(result.plan.features, large=False)
        evaluator = Evaluator(adapter, engine)
        block = RowBlock(evaluator, result.plan, positions, result.prediction[positions])
        return adapter, block, *(array[positions] for array in by_row)

    return dispatch_to_adapters(partial(_call, work), map(arguments, blocks), len(blocks), progress)


def _call(work: Callable[..., T], _adapter: ModelAdapter, *arguments: object) -> T:
    """Call `work` without the adapter, which only the dispatcher needs, to cancel the work."""
    return work(*arguments)
