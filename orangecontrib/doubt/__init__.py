"""Lets any classifier say "I am not sure"."""

from typing import Any

from .api import analyze, validate
from .core.basics import DoubtError
from .core.folds import Validation
from .core.nudge import Nudge
from .core.plan import Plan
from .core.result import Result

__all__ = [
    "DoubtClassifier",
    "DoubtError",
    "HesitantModel",
    "Nudge",
    "Plan",
    "RandElimination",
    "Result",
    "Validation",
    "analyze",
    "validate",
]

# Loaded on first use, so that importing the package loads neither Orange nor scikit-learn.
_LAZY = {
    "DoubtClassifier": ".scikit.estimator",
    "HesitantModel": ".orange.hesitant",
    "RandElimination": ".orange.elimination",
}


def __getattr__(name: str) -> Any:
    from importlib import import_module

    if name not in _LAZY:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_LAZY[name], __name__), name)
