"""Lets any model say "I am not sure"."""

from importlib import import_module
from typing import Any

from .core.util.saving import answer_to_former_modules

# Each is loaded on first use, so that importing the package loads no library.
_MODULES = {
    "DoubtClassifier": ".adapters.sklearn.estimator",
    "DoubtError": ".core.util.errors",
    "HesitantModel": ".adapters.orange.hesitant",
    "Nudge": ".core.features.nudges",
    "Plan": ".core.features.plan",
    "RandElimination": ".adapters.orange.elimination",
    "Result": ".core.search.result",
    "Validation": ".core.evaluate.validation",
    "analyze": ".api",
    "audit": ".auditing",
    "recourse": ".api",
    "validate": ".api",
}
__all__ = list(_MODULES)

answer_to_former_modules()


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_MODULES[name], __name__), name)


def __dir__() -> list[str]:
    return __all__
