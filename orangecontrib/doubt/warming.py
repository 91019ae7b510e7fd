"""Has the compiled loops ready before they are needed."""

import threading
from functools import cache

import numpy as np

from .api import analyze, recourse
from .engines.common.recognition import COMPILING


@cache
def warm_up() -> threading.Thread:
    """Starts once. Meanwhile small jobs ask the model, and large ones share the wait."""
    COMPILING.set()
    # No daemon: a compiler that is cut off at exit can crash the program.
    thread = threading.Thread(target=_run_each_loop, name="doubt-compiler")
    thread.start()
    return thread


def _run_each_loop() -> None:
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
