"""The features that the model reads but that no way may change, each with the reason."""

from collections.abc import Sequence
from dataclasses import replace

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

MOST_ACTIONS = 1000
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


def actions_of(adapter: ModelAdapter, reference: Reference, request: Request) -> list[Action]:
    """What the default rule moves, and the categories, unless they are fixed."""
    fixed = as_categories(request.fixed, adapter.columns)
    free = [c for c in adapter.columns if c.read and not c.follows and c.name not in fixed]
    computed = (c.name for c in adapter.columns if c.follows and not c.level)
    if bound := [name for name in computed if name in _limited(request)]:
        raise DoubtError(
            f"'{bound[0]}' is computed from other features, and follows them. Limit those instead."
        )
    choices = choose_all(free, reference, paper=False)
    found = (_action(adapter, choice, reference, request.rounded) for choice in choices)
    limited = (_limited_by_dummies(action, adapter, request) for action in found if action)
    actions = [action for action in limited if action.count > 0]
    if len(actions) > MOST_ACTIONS:
        raise DoubtError(
            f"{len(actions)} features could change, and at most {MOST_ACTIONS} can be searched. "
            "Fix those that cannot be changed, or select fewer."
        )
    return actions


def _limited(request: Request) -> Sequence[Name]:
    return (*request.fixed, *request.up, *request.down)


def _limited_by_dummies(action: Action, adapter: ModelAdapter, request: Request) -> Action:
    """If a dummy may only rise, no row leaves its category. If it may only fall, none enters."""
    if not action.is_category or action.listed is None:
        return action
    levels = levels_of(adapter.columns)

    def codes(names: Sequence[Name]) -> Array:
        named = [levels[name] for name in names if name in levels]
        labels = [
            label for category, label in named if category == action.name and label is not None
        ]
        return adapter.encode(action.name, labels)

    listed = action.listed[~np.isin(action.listed, codes(request.down))]
    return replace(action, listed=listed, kept=tuple(codes(request.up)))


def _action(
    adapter: ModelAdapter, choice: Choice, reference: Reference, rounded: bool
) -> Action | None:
    column = choice.column
    if choice.refusal:
        raise choice.refusal
    if column.role is Role.NUMBER and (choice.nudge or choice.is_category):
        return numeric_action(column.name, reference(column.name), choice.is_category, rounded)
    if not choice.is_category:
        return None
    labels = categories_of(column, reference)
    if hides_numbers(labels) or len(labels) > MOST_CATEGORIES:
        return None
    codes = adapter.encode(column.name, labels)
    return Action(column.name, 0, _coded_examples(adapter, column.name, reference), codes)


def _coded_examples(adapter: ModelAdapter, name: Name, reference: Reference) -> Array:
    try:
        sample = reference(name)
    except DoubtError:  # the model's own list of the categories is enough
        return np.full(EXAMPLES, np.nan)
    examples = examples_of(sample.values)
    if sample.categories is None:
        return examples
    coded = np.full(EXAMPLES, np.nan)
    for code in np.unique(examples[np.isfinite(examples)]):
        for own in adapter.encode(name, [sample.categories[int(code)]]):
            coded[examples == code] = own
    return coded
