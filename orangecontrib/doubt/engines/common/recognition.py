"""Tells whether an estimator is exactly what an engine was written for."""

import sys
import threading
from typing import Any

from ...core.model.engine import IS_LARGE_JOB
from ...core.util.saving import PUBLIC_MODULE

#: What decides an estimator's answer. Replace one on the instance, and it gets no engine.
_PREDICTING = ("predict", "predict_proba", "decision_function")
#: Set while another thread compiles the loops.
COMPILING = threading.Event()


def is_exactly(estimator: Any, module: str, *names: str) -> bool:
    """Subclasses do not count, and a module that was never imported stays so."""
    loaded = sys.modules.get(module)
    return any(type(estimator) is getattr(loaded, name, None) for name in names)


def is_patched(model: Any, methods: tuple[str, ...] = _PREDICTING) -> bool:
    return any(name in getattr(model, "__dict__", ()) for name in methods)


def may_compile(module: str) -> bool:
    """Return whether the running job may use this module of `compiled/`.

    Compiling takes seconds, so a small job uses the loops only if they are ready.
    """
    return IS_LARGE_JOB.get() or (
        f"{PUBLIC_MODULE}.engines.compiled.{module}" in sys.modules and not COMPILING.is_set()
    )
