"""The two callbacks by which long work reports its progress, and is cancelled."""

from collections.abc import Callable

#: A callback that is told the fraction done. It cancels the work by raising.
Progress = Callable[[float], object]
#: A callback for work that cannot say how far it is. It too cancels by raising.
Tick = Callable[[], object]


def never_cancel() -> None:
    """Do nothing. This is the tick of work that nobody can cancel."""


class Cancelled(Exception):
    """Raised by a progress callback to stop the work."""


def portion(progress: Progress | None, index: float, count: float) -> Progress:
    """Return a callback for part `index` of a job that has `count` equal parts.

    It takes the fraction done of that part, and tells `progress`, if any, the fraction of the
    whole.
    """
    return lambda done: progress and progress((index + done) / count)
