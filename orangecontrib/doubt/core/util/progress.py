"""How long work reports, and is cancelled."""

from collections.abc import Callable

#: Told the fraction done. It cancels the work by raising.
Progress = Callable[[float], object]
#: Called between pieces of work that cannot say how far they are. It cancels by raising.
Tick = Callable[[], object]


def never_cancel() -> None:
    """The tick of work that nobody can cancel."""


class Cancelled(Exception):
    """For a progress callback to raise."""


def portion(progress: Progress | None, index: float, count: float) -> Progress:
    """The progress of one of `count` equal parts of a job."""
    return lambda done: progress and progress((index + done) / count)
