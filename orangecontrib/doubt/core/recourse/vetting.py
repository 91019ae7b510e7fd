"""Checks whether rows lack ways only because of how `recourse` was called.

`recourse` passes its advice through `vet_advice` before returning it, so that a misspelt class or a
missing reference is not reported as "There is no way".

A way is a set of changes after which the model gives the wanted class, `to`. The judged rows are
those that advice was asked for, and the reference is the data that shows how far values can go.
"""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from ..features.reference import Reference
from ..model.perturbations import Perturbations
from ..util.errors import DoubtError
from ..util.words import listing
from .actionable import actions_of
from .actions import example_perturbations
from .advice import Advice
from .request import Request, listed_classes
from .search import WaySearch


def vet_advice(
    search: WaySearch, reference: Reference, advice: Sequence[Advice]
) -> Sequence[Advice]:
    """Return the advice for all the rows, without proofs if the model was never seen to give `to`.

    Raise if the wanted class seems misspelt, or if only the training rows could tell the ways.
    """
    if all(row.ways for row in advice):
        return advice
    if listed_classes(search.adapter) is None and not any(row.ways for row in advice):
        given = _classes_given(search, reference)
        if search.label not in given:
            _check_spelling(search.label, given)
            advice = [row._replace(proven=False) for row in advice]
    # A cost of 0 marks a row that has the wanted class already.
    if any(row.needs_training_rows for row in advice) and all(row.cost for row in advice):
        raise DoubtError(
            f"None of these rows has the class {search.request.to!r}, so they do not show how far "
            "a value can go, and some have no way within their range. "
            "Give the training rows as reference=."
        )
    return advice


def _classes_given(search: WaySearch, reference: Reference) -> list[Any]:
    """Return the classes that the model gives to the judged rows and to some reference rows."""
    adapter, actions = search.adapter, search.actions
    with suppress(DoubtError):  # Free all features, as the class may depend on a fixed one.
        actions = actions_of(adapter, reference, Request(search.request.to))
    labels = adapter.labels(Perturbations(np.arange(len(adapter)))).tolist()
    labels += adapter.labels(example_perturbations(actions)).tolist()
    return list(dict.fromkeys(labels))


def _check_spelling(wanted: Any, given: list[Any]) -> None:
    """Raise if the wanted class, which is not among those `given`, is probably misspelt.

    A model that gave one class only may simply not have been asked in the right place, so that is
    refused only if the two differ in nothing but case or spaces.
    """
    spellings = {str(label).strip().casefold() for label in given}
    if len(given) > 1 or str(wanted).strip().casefold() in spellings:
        raise DoubtError(
            f"The model gave {listing(given, 12)}, but never {wanted!r}. "
            "Give to as the model gives it."
        )
