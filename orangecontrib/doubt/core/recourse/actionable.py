"""Decides which features are actionable, which means that recourse may change them.

`WaySearch` calls `actions_of` once for a request. For a row that has no way, `held_features` gives
the reason why each other feature was held as it is.

An action is one such feature with its possible values. A way is a set of changes after which the
model gives the wanted answer. A column that `follows` is computed from others, as a dummy is.
"""

from collections.abc import Sequence

import numpy as np

from ..features.default_rule import MOST_CATEGORIES, Choice, categories_of, choose_all
from ..features.misread import hides_numbers
from ..features.reference import Reference
from ..model.adapter import ModelAdapter
from ..model.columns import Column, Role, as_categories, levels_of
from ..util.arrays import Array, Name
from ..util.errors import DoubtError
from .actions import EXAMPLES, Action, examples_of, numeric_action
from .request import Request

MAX_ACTIONS = 1000
UNKNOWN = "unknown"


def unfixed_columns(adapter: ModelAdapter, request: Request) -> list[Column]:
    """Return the columns that the model reads, except those that are computed or fixed."""
    fixed = as_categories(request.fixed, adapter.columns)
    return [c for c in adapter.columns if c.read and not c.follows and c.name not in fixed]


def actions_of(adapter: ModelAdapter, reference: Reference, request: Request) -> list[Action]:
    """Return an action for each category, and each number that the default rule would nudge.

    Features that the request fixes get none.
    """
    for column in adapter.columns:
        if column.follows and not column.level and column.name in request.constrained:
            raise DoubtError(
                f"'{column.name}' is computed from other features, and follows them. "
                "Limit those instead."
            )
    choices = choose_all(unfixed_columns(adapter, request), reference, paper=False)
    built = (_action(adapter, choice, reference, request) for choice in choices)
    actions = [action for action in built if action and action.count > 0]
    if len(actions) > MAX_ACTIONS:
        raise DoubtError(
            f"{len(actions)} features could change, and at most {MAX_ACTIONS} can be searched. "
            "Fix those that cannot be changed, or select fewer."
        )
    return actions


def _action(
    adapter: ModelAdapter, choice: Choice, reference: Reference, request: Request
) -> Action | None:
    """Return the action for the column of a default `choice`; None if it cannot change."""
    column, name = choice.column, choice.column.name
    if choice.refusal:
        raise choice.refusal
    if column.role is Role.NUMBER and (choice.nudge or choice.is_category):
        return numeric_action(name, reference(name), choice.is_category, request.rounded)
    if not choice.is_category:
        return None
    labels = categories_of(column, reference)
    if hides_numbers(labels) or len(labels) > MOST_CATEGORIES:
        return None
    # If a dummy may only rise, no row leaves its category. If it may only fall, none enters.
    codes = adapter.encode(name, labels)
    listed = codes[~np.isin(codes, _dummy_codes(adapter, name, request.down))]
    kept = tuple(_dummy_codes(adapter, name, request.up))
    # A deviation of 0 marks the action as a category.
    return Action(name, 0, _coded_examples(adapter, name, reference), listed, kept=kept)


def _dummy_codes(adapter: ModelAdapter, category: Name, names: Sequence[Name]) -> Array:
    """Return the codes of those values of a category whose dummy columns are among `names`."""
    levels = levels_of(adapter.columns)
    named = [levels[name] for name in names if name in levels]
    labels = [label for owner, label in named if owner == category and label is not None]
    return adapter.encode(category, labels)


def _coded_examples(adapter: ModelAdapter, name: Name, reference: Reference) -> Array:
    """Return a category's values in some reference rows, as the adapter's codes or else NaN."""
    coded = np.full(EXAMPLES, np.nan)
    try:
        sample = reference(name)
    except DoubtError:  # The model's own list of the categories is enough for a search.
        return coded
    examples = examples_of(sample.values)
    if sample.categories is None:
        return examples
    for code in np.unique(examples[np.isfinite(examples)]):
        for new_code in adapter.encode(name, [sample.categories[int(code)]]):
            coded[examples == code] = new_code
    return coded


def held_features(
    adapter: ModelAdapter, reference: Reference, request: Request, actions: Sequence[Action]
) -> dict[Name, str]:
    """Map each feature that the model reads, but that no row may change, to the reason."""
    free = {action.name for action in actions if action.count > 1}
    fixed = as_categories(request.fixed, adapter.columns)
    return {
        column.name: "locked" if column.name in fixed else _reason(column, reference)
        for column in adapter.columns
        if column.read and not column.follows and column.name not in free
    }


def _reason(column: Column, reference: Reference) -> str:
    """Return, in words for the user, why a column cannot change although it was not fixed."""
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
