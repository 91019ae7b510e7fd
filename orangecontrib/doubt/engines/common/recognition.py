"""The checks that a model family makes before it builds an engine.

An engine repeats a library's arithmetic, so it serves only the exact class that it was written
for: a subclass or a patched instance may predict differently.
"""

import sys
import threading
from typing import Any

from ...core.model.engine import IS_LARGE_JOB
from ...core.util.saving import PUBLIC_MODULE

#: The methods that give an estimator's answers.
_PREDICTING = ("predict", "predict_proba", "decision_function")
#: This is set while a background thread compiles the Numba loops.
COMPILING = threading.Event()


def is_exactly(estimator: Any, module: str, *names: str) -> bool:
    """Return whether the estimator's type is one of these classes of `module`, not a subclass.

    The module is not imported: if it is not loaded yet, the estimator cannot come from it.
    """
    loaded = sys.modules.get(module)
    return any(type(estimator) is getattr(loaded, name, None) for name in names)


def is_patched(model: Any, methods: tuple[str, ...] = _PREDICTING) -> bool:
    """Return whether any of these methods was replaced on the instance."""
    return any(name in getattr(model, "__dict__", ()) for name in methods)


def may_compile(module: str) -> bool:
    """Return whether the running job may use this module of Numba loops in `compiled/`.

    Compiling takes seconds, so a small job uses the loops only if they are ready.
    """
    return IS_LARGE_JOB.get() or (
        f"{PUBLIC_MODULE}.engines.compiled.{module}" in sys.modules and not COMPILING.is_set()
    )
