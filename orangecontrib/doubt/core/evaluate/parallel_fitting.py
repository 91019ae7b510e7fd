"""Decides whether the folds' models may be fitted on several threads at once.

The adapters ask before a validation. Threads are used only for scikit-learn estimators that are
known to gain from them, and to come out exactly as they do when fitted one after another.
"""

from collections.abc import Iterable
from typing import Any

#: These estimators release the GIL for long, and use neither BLAS nor a shared random generator.
_THREADED_MODULES = ("sklearn.ensemble._forest", "sklearn.ensemble._gb", "sklearn.tree._classes")
_LIBSVM = ("SVC", "NuSVC", "SVR", "NuSVR")
#: These gain nothing from threads, but do no harm.
_HARMLESS_MODULES = (
    "sklearn.pipeline", "sklearn.compose", "sklearn.preprocessing._data",
    "sklearn.preprocessing._encoders", "sklearn.impute._base",
)  # fmt: skip
#: With fewer values than this, a fit runs mostly in Python, which threads do not speed up.
FEWEST_CELLS = 30_000


def fits_side_by_side(parts: Iterable[tuple[type, dict[str, Any]]], cells: int) -> bool:
    """Return whether several copies of a model should be fitted at once, on threads.

    `parts` has the class and the parameters of each estimator in the model, and `cells` is the
    number of values in the data.
    """
    gains = []
    for kind, parameters in parts:
        if kind.__module__ == "sklearn.svm._classes" and kind.__name__ in _LIBSVM:
            # For probabilities, libsvm shuffles the rows by a generator that all fits share.
            gains.append(parameters.get("probability") is not True)
        elif not kind.__module__.startswith(_HARMLESS_MODULES):
            gains.append(kind.__module__ in _THREADED_MODULES)
    return cells >= FEWEST_CELLS and bool(gains) and all(gains)
