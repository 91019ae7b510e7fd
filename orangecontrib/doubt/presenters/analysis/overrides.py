"""The user's own choices for features, in the form in which Sensitivity Doubt saves them.

An entry holds "on", which says whether the feature is ticked, and the fields of its `Nudge`. These
are plain values, so that a workflow opens without Orange's warning about pickles.
"""

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from typing import Any

from ...core.features.default_rule import Choice
from ...core.features.nudges import Nudge
from ...core.features.planner import swaps_by_category
from ...core.util.arrays import Name

#: An entry for each feature that the user has edited, by its name.
Overrides = dict[str, dict[str, Any]]


def make_entry(is_ticked: bool, nudge: Nudge) -> dict[str, Any]:
    """Return the entry to save for a feature with this tick and this nudge."""
    return {"on": is_ticked, **asdict(nudge)}


def entry_nudge(entry: Mapping[str, Any]) -> Nudge:
    """Return the nudge that a saved entry describes, whether or not its feature is ticked."""
    return Nudge(**{field: value for field, value in entry.items() if field != "on"})


def override_nudges(overrides: Overrides) -> dict[Name, Nudge | None]:
    """Return each edited feature's nudge, or None if the user holds the feature still."""
    return {name: entry_nudge(entry) if entry["on"] else None for name, entry in overrides.items()}


def move_to_categories(overrides: Overrides, choices: Sequence[Choice]) -> Overrides:
    """Replace each entry that swaps or holds a dummy column by one for the dummy's category.

    Workflows that were saved before dummies were recognised have such entries.
    """
    nudges = swaps_by_category((choice.column for choice in choices), override_nudges(overrides))
    return {
        name: overrides.get(name) or make_entry(nudge is not None, Nudge("category"))
        for name, nudge in nudges.items()
    }
