"""Lets any classifier say "I am not sure"."""

from typing import Any

from .api import analyze, validate
from .core.errors import DoubtError
from .core.evaluate.folds import Validation
from .core.moves.nudge import Nudge
from .core.moves.plan import Plan
from .core.result import Result
from .core.saving import answer_to_former_modules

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

answer_to_former_modules()


def __getattr__(name: str) -> Any:
    from importlib import import_module

    if name not in _LAZY:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_LAZY[name], __name__), name)
