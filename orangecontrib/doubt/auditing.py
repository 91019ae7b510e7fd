"""The public function `audit`.

It checks its arguments, picks the adapter that reads true labels and groups from Orange's or
scikit-learn's data, and hands over to `core/audit`.
"""

from collections.abc import Hashable
from functools import partial
from typing import Any

from .api import is_orange
from .core.audit.report import Audit, Auditor
from .core.explain.explained_result import ExplainedResult
from .core.model.columns import as_names
from .core.util.errors import DoubtError
from .core.util.progress import Progress


def audit(
    result: ExplainedResult,
    protected: Any = (),
    *,
    target: Any = None,
    decision: Any = None,
    progress: Progress | None = None,
) -> Audit:
    """Find where the model is fragile and for whom, and write a note on it.

    result: from `analyze` or `validate`.
    protected: the columns (indices for an array) whose groups are compared and swapped.
    target: the true labels, for error rates. A Table and `validate` have theirs already.
    decision: the class whose rate is compared between groups, by its name. By default, the one
        that the model gives least often.
    progress: called with the fraction done, from any thread; raise in it to cancel.
    """
    if not isinstance(result, ExplainedResult):
        raise DoubtError(
            f"audit takes what analyze or validate returns, not a {type(result).__name__}."
        )
    names = as_names(protected)
    if not all(isinstance(name, Hashable) for name in names):
        raise DoubtError("Give protected as a list of the columns' names, such as ['sex', 'age'].")
    if not is_orange(result.models.first.data, "Orange.data", "Table"):
        from .adapters.sklearn import facts as scikit

        auditor = Auditor(result, partial(scikit.facts_of, target=target))
    elif target is None:
        from .adapters.orange import facts as orange

        auditor = Auditor(result, orange.facts_of)
    else:
        raise DoubtError("An Orange Table has its own target. Leave the target out.")
    class_name = "" if decision is None else str(decision)
    return auditor.audit(list(dict.fromkeys(names)), class_name, progress)
