"""The features that the model reads but that no way may change, each with the reason."""

from collections.abc import Sequence

import numpy as np

from ..features.default_rule import MOST_CATEGORIES, categories_of
from ..features.misread import hides_numbers
from ..features.reference import Reference
from ..model.adapter import ModelAdapter
from ..model.columns import Column, Role, as_categories
from ..util.arrays import Name
from .actions import Action
from .request import Request

LOCKED, UNKNOWN = "locked", "unknown"


def held_features(
    adapter: ModelAdapter, reference: Reference, request: Request, actions: Sequence[Action]
) -> dict[Name, str]:
    """Return those that are held in every row. A single row's unknown values are held too."""
    free = {action.name for action in actions if action.count > 1}
    fixed = as_categories(request.fixed, adapter.columns)
    return {
        column.name: LOCKED if column.name in fixed else _reason(column, reference)
        for column in adapter.columns
        if column.read and not column.follows and column.name not in free
    }


def _reason(column: Column, reference: Reference) -> str:
    if column.role in (Role.DATE, Role.TEXT):
        return column.role.value
    if column.role is Role.NUMBER:
        count = len(np.unique(reference(column.name).measured()))
        if count > 1:
            return "identifier"
    else:
        labels = categories_of(column, reference)
        if hides_numbers(labels):
            return "numbers read as text"
        if (count := len(labels)) > MOST_CATEGORIES:
            return "too many values"
        if count > 1:
            return "limited by its dummies"
    return "no other value in the data" if count else UNKNOWN
