"""Which models may be fitted side by side, on threads, with the very same outcome."""

from collections.abc import Iterable
from typing import Any

#: Their fits leave Python for long, and use neither BLAS nor a shared random generator.
_HEAVY = ("sklearn.ensemble._forest", "sklearn.ensemble._gb", "sklearn.tree._classes")
_LIBSVM = ("SVC", "NuSVC", "SVR", "NuSVR")
_HARMLESS = (
    "sklearn.pipeline", "sklearn.compose", "sklearn.preprocessing._data",
    "sklearn.preprocessing._encoders", "sklearn.impute._base",
)  # fmt: skip
#: With fewer values than this, a fit is mostly Python, of which threads do no more than one.
FEWEST_CELLS = 30_000


def fits_side_by_side(parts: Iterable[tuple[type, dict[str, Any]]], cells: int) -> bool:
    """`parts` are the class and the parameters of each estimator in the model."""
    heavy = []
    for kind, parameters in parts:
        if kind.__module__ == "sklearn.svm._classes" and kind.__name__ in _LIBSVM:
            # For probabilities, libsvm shuffles the rows by a generator that all fits share.
            heavy.append(parameters.get("probability") is not True)
        elif not kind.__module__.startswith(_HARMLESS):
            heavy.append(kind.__module__ in _HEAVY)
    return cells >= FEWEST_CELLS and bool(heavy) and all(heavy)
