"""Only a large job waits for Numba."""

import os
import subprocess
import sys

import pytest
from helpers import ROOT

pytestmark = pytest.mark.usefixtures("compiled")


def run_python(code, **environment):
    done = subprocess.run(
        [sys.executable, "-c", code],
        capture_output=True,
        text=True,
        cwd=ROOT,
        env=os.environ | environment,
    )
    assert done.returncode == 0, done.stderr
    return done.stdout.split()


FOREST = """
import sys, numpy as np
from orangecontrib.doubt import analyze
print([m for m in ("Orange", "AnyQt", "numba") if m in sys.modules] == [])
from sklearn.ensemble import RandomForestClassifier
x = np.random.default_rng(0).random((3000, 3))
model = RandomForestClassifier(3).fit(x, x[:, 0] > 0.5)
print(analyze(model, x[:500]).method, "numba" in sys.modules, analyze(model, x).method)
"""


def test_only_a_large_job_loads_numba_even_with_nowhere_to_cache():
    # With only IPython's locator, Numba finds no cache folder, as on a read-only install.
    output = run_python(FOREST, NUMBA_CACHE_LOCATOR_CLASSES="IPythonCacheLocator")
    assert output == ["True", "general", "False", "trees"]


WARMING = """
import numpy as np
from sklearn.tree import DecisionTreeClassifier
from orangecontrib.doubt import analyze, recourse
from orangecontrib.doubt.engines.compiled import neighbors, tree_boxes, tree_ways, trees
from orangecontrib.doubt.warming import warm_up
from numba.core.compiler_lock import global_compiler_lock
x = np.random.default_rng(0).random((300, 3))
model = DecisionTreeClassifier().fit(x, x.sum(axis=1) > 1.5)
with global_compiler_lock:  # as if it took for ever
    thread = warm_up()
    print(analyze(model, x).method)
thread.join()
loops = trees.sweep_trees, tree_boxes.add_leaves, tree_boxes.tally_leaves
loops += neighbors.sweep_neighbors, tree_ways.search_leaves
ready = [list(loop.signatures) for loop in loops]
analyze(model, x, joint=True).to_frame(), recourse(model, x[:20], True)
print(analyze(model, x).method, all(ready) and ready == [loop.signatures for loop in loops])
"""


def test_a_small_job_does_not_wait_for_the_warming_and_a_later_one_compiles_nothing():
    assert run_python(WARMING) == ["general", "trees", "True"]
