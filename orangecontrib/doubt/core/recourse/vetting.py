"""Checks whether ways are lacking only because of how `recourse` was called."""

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
from .request import Request
from .search import WaySearch


def vetted(search: WaySearch, reference: Reference, advice: Sequence[Advice]) -> Sequence[Advice]:
    """Return the advice for all the judge's rows, without the proofs that would mislead.

    Raises if the wanted class seems misspelt, or if only the training rows could tell the ways.
    """
    if all(own.ways for own in advice):
        return advice
    if search.adapter.classes is None and not any(own.ways for own in advice):
        given = _classes_given(search, reference)
        if search.label not in given:
            _check_spelling(search.label, given)
            advice = [own._replace(proven=False) for own in advice]
    if any(own.needs_training_rows for own in advice) and all(own.cost for own in advice):
        raise DoubtError(
            f"None of these rows has the class {search.request.to!r}, so they do not show how far "
            "a value can go, and some have no way within their range. "
            "Give the training rows as reference=."
        )
    return advice


def _classes_given(search: WaySearch, reference: Reference) -> list[Any]:
    """Return the classes that a function is seen to give, as it cannot list its own."""
    adapter, actions = search.adapter, search.actions
    if isinstance(listed := getattr(adapter.model, "classes_", None), np.ndarray):
        return listed.tolist()
    with suppress(DoubtError):  # the class may depend on a feature that is fixed
        actions = actions_of(adapter, reference, Request(search.request.to))
    asked = (Perturbations(np.arange(len(adapter))), example_perturbations(actions))
    return list(dict.fromkeys(label for own in asked for label in adapter.labels(own).tolist()))


def _check_spelling(wanted: Any, given: list[Any]) -> None:
    """A function that gave one class only may simply not have been asked in the right place."""
    spellings = {str(label).strip().casefold() for label in given}
    if len(given) > 1 or str(wanted).strip().casefold() in spellings:
        raise DoubtError(
            f"The model gave {listing(given, 12)}, but never {wanted!r}. "
            "Give to as the model gives it."
        )
