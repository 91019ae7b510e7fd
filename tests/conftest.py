import os
import sys
import tempfile

import pytest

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
