"""Tells which features an Orange model's training rows, or other reference rows, do not cover."""

from Orange.data import Table

from ..core.aliases import Name
from ..core.columns import groups_of
from ..core.judge import Judge
from .dummies import Dummies


def features_lacking(reference: Table | None, judge: Judge) -> set[Name]:
    """Return the features that `reference_of` has to read from the judged rows instead."""
    names = {column.name for column in judge.columns}
    if reference is None or not len(reference):
        return names
    domain = Dummies(reference, groups_of(judge.columns)).restored(reference).domain
    return {
        name
        for name in names
        if name not in domain
        or domain[name].is_string
        or domain[name].is_continuous != (judge.categories(name) is None)
    }
