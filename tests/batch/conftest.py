import signal

import pytest

from orangecontrib.doubt.batch.interrupts import SIGNALS


@pytest.fixture(autouse=True)
def _restore_signal_handlers():
    """The command sets them for the rest of its process."""
    handlers = {number: signal.getsignal(number) for number in SIGNALS}
    yield
    for number, handler in handlers.items():
        signal.signal(number, handler)
