"""Sets what Ctrl-C (SIGINT) and `kill` (SIGTERM) do at each stage of a batch run.

While libraries are imported and the workflow runs, they end the process. While files are written,
they raise `Interrupted`, so that the drafts are removed. While files are renamed, they are ignored.
"""

import signal
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

SIGNALS = (signal.SIGINT, signal.SIGTERM)


class Interrupted(BaseException):
    """Raised in place of a signal. `number` is the signal's number."""

    def __init__(self, number: int) -> None:
        self.number = number


def _handle_with(handler: signal.Handlers | Callable[[int, Any], None]) -> None:
    for number in SIGNALS:
        signal.signal(number, handler)


def end(number: int, _frame: Any = None) -> None:
    """End the process by the signal itself, so that a shell's loop around it stops too."""
    end_at_once()
    signal.raise_signal(number)


def end_from_python() -> None:
    """Make both signals end the process through a Python handler, while libraries are imported.

    Polars, which CatBoost imports, takes Ctrl-C over. It passes the signal on to a handler such as
    this one, but not to the system's default.
    """
    _handle_with(end)


def end_at_once() -> None:
    """Leave both signals to the system, which ends the process at once.

    A handler in Python would wait for a fit to end, and Qt would swallow its exception.
    """
    _handle_with(signal.SIG_DFL)


def ignore() -> None:
    _handle_with(signal.SIG_IGN)


def _raise(number: int, _frame: Any) -> None:
    """Handle a signal by raising `Interrupted`, and ignore any further one."""
    ignore()  # a second Ctrl-C must not cut the cleaning up short
    raise Interrupted(number)


@contextmanager
def raised() -> Iterator[None]:
    """Make both signals raise `Interrupted` inside the block, and ignore them after it."""
    _handle_with(_raise)
    try:
        yield
    finally:
        ignore()
