"""What Ctrl-C and `kill` do at each stage of a run."""

import signal
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

SIGNALS = (signal.SIGINT, signal.SIGTERM)


class Interrupted(BaseException):
    def __init__(self, number: int) -> None:
        self.number = number


def _handle_with(handler: signal.Handlers | Callable[[int, Any], None]) -> None:
    for number in SIGNALS:
        signal.signal(number, handler)


def end(number: int, _frame: Any = None) -> None:
    """Ends the process by the signal itself, so that a shell's loop stops too."""
    end_at_once()
    signal.raise_signal(number)


def end_from_python() -> None:
    """For the time of imports.

    Polars, which CatBoost imports, takes Ctrl-C over. It passes it on to a handler such as this
    one, but not to the system.
    """
    _handle_with(end)


def end_at_once() -> None:
    """A handler in Python would wait for a fit to end, and Qt would swallow its exception."""
    _handle_with(signal.SIG_DFL)


def ignore() -> None:
    _handle_with(signal.SIG_IGN)


def _raise(number: int, _frame: Any) -> None:
    ignore()  # a second Ctrl-C must not cut the cleaning up short
    raise Interrupted(number)


@contextmanager
def raised() -> Iterator[None]:
    """Inside, they raise `Interrupted`; afterwards they are ignored."""
    _handle_with(_raise)
    try:
        yield
    finally:
        ignore()
