"""Says which model judges which row, and runs work on blocks of rows.

Under cross-validation, each row is judged by the model of its fold, which was fitted without it. A
model that the user fitted is treated as a single fold, so the rest of the code has one case. A
position is an index into `FoldModels.rows`, the judged rows, and not into the data.

An *adapter* is a model together with rows to judge. A *block* is the rows that one worker handles,
and a *tick* is a callback that may raise to cancel. An *engine* and a *lineage* are our fast copies
of a model and of its preprocessing.
"""

from collections.abc import Callable, Iterable, Sequence
from contextlib import nullcontext
from functools import cached_property, partial
from typing import TypeVar

import numpy as np

from ..util.arrays import Array
from ..util.batches import BATCH_CELLS
from ..util.parallel import dispatch, split
from ..util.progress import Progress, Tick, never_cancel
from ..util.threads import ONE_BLAS_THREAD
from .adapter import ModelAdapter
from .columns import Column, shared_columns
from .perturbations import Perturbations

#: The most rows in a block that one thread asks about.
BLOCK_ROWS = 5000

T = TypeVar("T")


def dispatch_to_adapters(
    work: Callable[..., T], pieces: Iterable[tuple], count: int, progress: Progress | None
) -> list[T]:
    """Return `work(*piece)` for each of `count` pieces, in order, using all cores.

    A piece's first item is the adapter of a block of rows, through which a cancel reaches the work.
    """
    return dispatch(partial(_with_tick, work), pieces, count, progress)


def _with_tick(work: Callable[..., T], piece: tuple, tick: Tick) -> T:
    """Return `work(*piece)`, after giving the piece's adapter the `tick` that can cancel it."""
    adapter = piece[0]
    adapter.tick = tick
    # An engine's work is spread over our own threads. After each product of matrices, those of
    # BLAS would keep the cores busy waiting for the next.
    with ONE_BLAS_THREAD if adapter.engine_work() else nullcontext():
        return work(*piece)


class FoldModels:
    """One adapter for each fold's model, all holding the same data, and the fold of each row."""

    #: How the rows were kept from the models' training, in words; empty for a fitted model.
    scheme = ""
    #: The true labels, where they were given apart from the data.
    target: Array | None = None

    def __init__(self, adapters: Sequence[ModelAdapter], fold_of_row: Array | None = None) -> None:
        """A row of fold -1 is not judged. Without folds, the one adapter takes all rows."""
        self.adapters, self.validated = tuple(adapters), fold_of_row is not None
        if fold_of_row is None:
            fold_of_row = np.zeros(len(adapters[0]), int)
        #: The indices of the judged rows in the data, ascending, and the fold of each.
        self.rows = np.flatnonzero(fold_of_row >= 0)
        self.fold = fold_of_row[self.rows]
        self._numbers: Array | None = None
        self._probabilities: Array | None = None

    @property
    def first(self) -> ModelAdapter:
        """The first fold's adapter, which serves for what all share, such as the data."""
        return self.adapters[0]

    @property
    def columns(self) -> list[Column]:
        """The descriptions of the user's columns, merged over the folds' models."""
        return shared_columns(adapter.columns for adapter in self.adapters)

    def distrust(self) -> None:
        """From now on, ask the models themselves about everything, with no engine or lineage."""
        self.adapters = tuple(adapter.distrusted() for adapter in self.adapters)
        self._numbers = self._probabilities = None

    def blocks(self, positions: Array, cells_a_row: int = 0) -> list[Array]:
        """Cut `positions` into blocks that each lie in one fold and fit in memory.

        `cells_a_row` is how many numbers the caller needs for a row, besides the model's input.
        """
        size = min(BLOCK_ROWS, BATCH_CELLS // (self.first.width + cells_a_row))
        by_fold = (positions[self.fold[positions] == fold] for fold in range(len(self.adapters)))
        return [block for in_fold in by_fold for block in split(in_fold, size)]

    def adapter_for(self, block: Array, tick: Tick = never_cancel) -> ModelAdapter:
        """Return an adapter with only the rows at these positions, which lie in one fold."""
        return self.adapters[self.fold[block[0]]].take(self.rows[block], tick)

    def numbers(self, progress: Progress | None = None) -> Array:
        """Return the number that a regression model predicts for each judged row."""
        if self._numbers is None:
            self._numbers = self._ask(_numbers, np.arange(len(self.rows)), progress)
        return self._numbers

    @cached_property
    def classes(self) -> Array | None:
        """The labels of all folds, or None if unknown. One fold may not have met a rare class."""
        known = [adapter.classes for adapter in self.adapters if adapter.classes is not None]
        if len(known) > 1:
            return np.unique(np.concatenate(known))
        return known[0] if known else None

    def probabilities(self, progress: Progress | None = None) -> Array:
        """Return the (judged rows, classes) probabilities. A predicted number's band gets 1."""
        if self._probabilities is None:
            if cutoffs := self.first.cutoffs:
                bands = np.digitize(self.numbers(progress), cutoffs)
                self._probabilities = np.eye(len(cutoffs) + 1)[bands]
            else:
                self._probabilities = self.probabilities_at(np.arange(len(self.rows)), progress)
        return self._probabilities

    def probabilities_at(self, positions: Array, progress: Progress | None = None) -> Array:
        """Return a classifier's (positions, classes) probabilities. The positions ascend."""
        if self._probabilities is not None:
            return self._probabilities[positions]
        return self._ask(partial(_probabilities, self.classes), positions, progress)

    def _ask(
        self, ask: Callable[[ModelAdapter], Array], positions: Array, progress: Progress | None
    ) -> Array:
        """Call `ask` on each block's adapter, and join the answers in the order of the rows."""
        blocks = self.blocks(positions)
        pieces = ((self.adapter_for(block),) for block in blocks)
        answers = dispatch_to_adapters(ask, pieces, len(blocks), progress)
        return np.concatenate(answers)[np.argsort(np.concatenate(blocks))]


def _numbers(adapter: ModelAdapter) -> Array:
    """Return the number that the model predicts for each of the adapter's rows."""
    return adapter.predict(Perturbations(np.arange(len(adapter)))).astype(float)


def _probabilities(classes: Array | None, adapter: ModelAdapter) -> Array:
    """Return the (rows, classes) probabilities, with 0 for classes that this model has not met."""
    probabilities = adapter.probabilities(Perturbations(np.arange(len(adapter))))
    return probabilities @ (np.asarray(adapter.classes)[:, None] == classes)
