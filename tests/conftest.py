import os
import sys
import tempfile
import threading

import pytest
from threadpoolctl import threadpool_info, threadpool_limits

# The tests' models are so small that the libraries' threads mostly wait for each other, above all
# on a busy machine. The libraries read these variables once, when they load.
for _name in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"):
    os.environ[_name] = "1"

# Set before Qt or Orange loads, and away from the user's own settings.
os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
_HOME = tempfile.TemporaryDirectory(prefix="doubt-tests-")
for _name in ("XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_CACHE_HOME"):
    os.environ[_name] = _HOME.name
if hasattr(os, "geteuid") and os.geteuid() == 0:
    os.environ["QTWEBENGINE_DISABLE_SANDBOX"] = "1"


@pytest.fixture(autouse=True)
def _fail_on_exceptions_in_slots(monkeypatch):
    """Qt hands them to the hook, and would abort if there were none."""
    caught = []
    monkeypatch.setattr(sys, "excepthook", lambda kind, error, trace: caught.append(error))
    yield
    if caught:
        raise caught[0]


@pytest.fixture
def compiled(monkeypatch):
    """Lets small jobs use the compiled engines."""
    monkeypatch.setattr("orangecontrib.doubt.core.search.blocks.LARGE_ROWS", 0)


@pytest.fixture
def two_threads(monkeypatch):
    """Gives OpenMP and BLAS two threads each, as on a user's machine.

    OpenMP keeps a limit for each Python thread, so threads that the test starts get it too.
    """
    run = threading.Thread.run

    def run_with_two(thread):
        threadpool_limits(2, "openmp")
        run(thread)

    monkeypatch.setattr(threading.Thread, "run", run_with_two)
    # The limit is not held in a `with` block, during which no other thread could change OpenBLAS's.
    _set_threads(2)
    yield
    _set_threads(1)


def _set_threads(count):
    threadpool_limits(count)
    with threadpool_limits():  # Leaving a block lets other threads set the limit again.
        assert {pool["num_threads"] for pool in threadpool_info()} == {count}
