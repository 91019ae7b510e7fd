"""Has the compiled loops ready before they are needed."""

import threading
from functools import cache

import numpy as np

from .recognition import COMPILING


@cache
def warm_up() -> threading.Thread:
    """Starts once. Meanwhile small jobs ask the model, and large ones share the wait."""
    COMPILING.set()
    thread = threading.Thread(target=_run_each_loop, name="doubt-compiler", daemon=True)
    thread.start()
    return thread


def _run_each_loop() -> None:
    try:
        from sklearn.neighbors import KNeighborsClassifier
        from sklearn.tree import DecisionTreeClassifier

        from ..core.search.grid import ListedGrid
        from .families import scorer_for

        x, y, first = np.eye(3), [0, 1, 1], np.zeros(1, int)
        for estimator in (DecisionTreeClassifier(), KNeighborsClassifier(1)):
            scorer = scorer_for(estimator.fit(x, y), (), large=True)
            assert scorer
            scorer.engine.sweep(x, first, ListedGrid(np.ones((1, 2, 2, 3))))
            scorer.engine.along(x, np.zeros(3, int), np.ones((2, 3)))
            if scorer.engine.bounds_boxes:
                scorer.engine.box(x, x + 1, first)
    finally:
        COMPILING.clear()
