"""Refuses rows whose classes are not the training classes: every answer would count as wrong."""

from collections.abc import Sequence

import numpy as np
from Orange.base import Learner, Model
from Orange.data import Table

from ..core.errors import DoubtError
from ..core.misread import lookalikes
from ..core.words import listing
from .targets import classes_of, labelled


def classes_in(data: Table) -> list[str]:
    """Those that some row has."""
    if not data.domain.has_discrete_class:
        return []
    codes = np.unique(data.get_column(data.domain.class_var)[labelled(data)])
    return [data.domain.class_var.values[int(code)] for code in codes]


def check_model_classes(source: Learner | Model, data: Table) -> None:
    """A learner's are checked with its folds, and another target has a message of its own."""
    if isinstance(source, Model) and source.domain.has_discrete_class:
        target = data.domain.class_var
        if target is not None and target.name == source.domain.class_var.name:
            check_same_classes(classes_of(source.domain, ()), data)


def check_same_classes(trained: Sequence[str], data: Table) -> None:
    """A class that is simply new may stay, beside known ones."""
    given = classes_in(data)
    new = [name for name in given if name not in trained]
    for name in new:
        for known in trained:
            if lookalikes([name, known]):
                raise DoubtError(
                    f"The data's class '{name}' is written '{known}' in the training data, so "
                    "they count as different classes. Make the letter case and spacing the same, "
                    "in the file or with Edit Domain."
                )
    if trained and new and not set(trained) & set(data.domain.class_var.values):
        raise DoubtError(
            f"None of the data's classes ({listing(given)}) is a training class "
            f"({listing(trained)}). Rename them to match, in the file or with Edit Domain."
        )
