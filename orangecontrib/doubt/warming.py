"""Has Numba compile the engines' loops in the background, before a user of the canvas needs them.

The Sensitivity Doubt widget calls `warm_up`.
"""

import threading
from functools import cache

import numpy as np

from .api import analyze, recourse
from .engines.common.recognition import COMPILING


@cache
def warm_up() -> threading.Thread:
    """Start compiling on another thread, and return that thread. Later calls return the same.

    Meanwhile, small jobs ask the model instead of a compiled engine, and large ones wait.
    """
    COMPILING.set()
    # It is not a daemon, because a compiler that is cut off at exit can crash the program.
    thread = threading.Thread(target=_run_each_loop, name="doubt-compiler")
    thread.start()
    return thread


def _run_each_loop() -> None:
    """Run tiny jobs on a tree and a k-NN, which makes Numba compile every loop that they use."""
    from sklearn.neighbors import KNeighborsClassifier
    from sklearn.tree import DecisionTreeClassifier

    x = np.random.default_rng(0).random((30, 2))
    y = x.sum(axis=1) > 1
    try:
        tree, neighbors = DecisionTreeClassifier().fit(x, y), KNeighborsClassifier().fit(x, y)
        for model in (tree, neighbors):  # a joint search compiles, however small it is
            analyze(model, x, limit=20, step=10, joint=True).to_frame()
    finally:
        COMPILING.clear()
    recourse(tree, x, True)
