"""Lets any model say "I am not sure": a row is in doubt if a small change flips its class.

The public functions are in `api.py` and `auditing.py`, and the method is in `core/`: start at
`core/run.py`. `engines/` speeds it up for each family of models, and `adapters/` connects it to
Orange and scikit-learn. `presenters/`, `widgets/` and `batch/` make the add-on and its command.
"""

from importlib import import_module
from typing import Any

from .core.util.saving import answer_to_former_modules

#: The module of each public name. It is loaded on first use, so importing the package is quick.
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
    """Import a public name from its module on first use."""
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_MODULES[name], __name__), name)


def __dir__() -> list[str]:
    return __all__
