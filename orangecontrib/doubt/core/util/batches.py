"""Cuts long work into batches that fit in memory, with a chance to cancel before each."""

from collections.abc import Iterator

from .progress import Tick

#: Roughly the most numbers in one batch.
BATCH_CELLS = 2_000_000
#: The same for work that passes over its numbers often, and is faster while they stay in the
#: processor's cache.
CACHED_CELLS = 400_000


def batches(count: int, cells_each: int, tick: Tick, cached: bool = False) -> Iterator[slice]:
    """Yield slices of `count` items, each of which takes `cells_each` numbers to handle.

    `tick` is called before each slice, and can cancel by raising. With `cached`, the slices are
    small enough for the processor's cache.
    """
    size = max(1, (CACHED_CELLS if cached else BATCH_CELLS) // max(cells_each, 1))
    for start in range(0, count, size):
        tick()
        yield slice(start, min(start + size, count))
