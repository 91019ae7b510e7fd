import importlib
import sys

LOOPS = """
from typing import NamedTuple
from orangecontrib.doubt.engines.compiled import compiled

class {name}(NamedTuple):
    value: int

@compiled
def double(pair):
    return 2 * pair.value
"""


def test_an_upgrade_that_renames_a_class_outlives_the_old_cache(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    for name in ("Old", "Renamed"):
        (tmp_path / "upgraded_loops.py").write_text(LOOPS.format(name=name))
        sys.modules.pop("upgraded_loops", None)
        loops = importlib.import_module("upgraded_loops")
        assert loops.double(getattr(loops, name)(21)) == 42
