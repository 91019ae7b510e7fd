"""Checks of Orange's Tables and Models, for the adapter, the learners and Sensitivity Doubt.

Each `check_` function raises a DoubtError that names the cure. `misread_columns` and
`unseen_categories` return cautions, which do not stop an analysis.
"""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
from Orange.base import Learner, Model
from Orange.data import Domain, Table, Variable

from ...core.features.misread import (
    date_messages,
    ends_in_totals,
    hides_dates,
    hides_numbers,
    lookalikes,
    misread_messages,
    splits_thousands,
)
from ...core.features.plan import Plan
from ...core.model.cutoffs import Cutoffs, check_kind
from ...core.util.errors import DoubtError
from ...core.util.words import listing
from .targets import classes_of

#: This many rows are enough to tell how a column was read.
SAMPLE_ROWS = 1000
#: A target with more classes than this, all named like "1,5", is taken for a misread number.
MOST_CLASS_CODES = 20
DATE_CURE = (
    "Write them as 2021-03-14 in the file. Or make them Time in Edit Domain, and features in "
    "Select Columns."
)


def check_data(data: Any, what: str = "data") -> None:
    """Require a Table with rows and at most one target. `what` names it in the message."""
    if not isinstance(data, Table):
        raise DoubtError(f"An Orange model needs its {what} as an Orange Table.")
    if not len(data):
        raise DoubtError(f"The {what} has no rows. Check the file, and any filter before this.")
    if len(data.domain.class_vars) > 1:
        raise DoubtError(f"The {what} has several target variables. Keep one, in Select Columns.")


def check_model(model: Model, data: Table, cutoffs: Cutoffs) -> None:
    """Require a model of one target, which agrees with the data's in name and kind.

    A numeric target needs cut-offs, and a categorical one takes none.
    """
    targets, in_data = model.domain.class_vars, data.domain.class_var
    if len(targets) != 1:
        raise DoubtError(f"The model must predict one target, but it has {len(targets)}.")
    if isinstance(getattr(model, "plan", None), Plan):
        raise DoubtError("A Hesitant Model doubts already. Connect it to Predictions instead.")
    if in_data is not None and in_data.name != targets[0].name:
        raise DoubtError(
            f"The model predicts '{targets[0].name}', but the data's target is '{in_data.name}'. "
            "Choose that target in Select Columns, or connect another model."
        )
    if in_data is not None and in_data.is_discrete != targets[0].is_discrete:
        raise DoubtError(
            f"The model's target '{in_data.name}' is {_kind(targets[0])}, but the data's is "
            f"{_kind(in_data)}. Change its type in Edit Domain."
        )
    check_kind(targets[0].is_continuous, cutoffs)


def _kind(variable: Variable) -> str:
    """Return the words for a variable's type, as messages use them."""
    if variable.is_continuous:
        return "a date" if variable.is_time else "numeric"
    return "categorical" if variable.is_discrete else "text"


def lacking_error(variables: Sequence[Variable], domain: Domain) -> DoubtError:
    """Return the error that says why the model's `variables` cannot be had from `domain`."""
    needed = {variable.name: variable for variable in variables}
    absent = [name for name in needed if name not in domain]
    problems = [f"needs {listing(absent)}, which the data lacks"] if absent else []
    for name in [name for name in needed if name in domain][:6]:
        wanted, actual = _kind(needed[name]), _kind(domain[name])
        problems.append(
            f"needs '{name}' to be {wanted}, but it is {actual}"
            if wanted != actual
            else f"needs '{name}' as it was in training, but it was preprocessed separately"
        )
    return DoubtError(
        f"The model {'; and '.join(problems)}. Give it the columns that it was trained on."
    )


def misread_columns(data: Table) -> list[str]:
    """Return a message for each sign that the data's file was not read as it was meant.

    The signs are numbers or dates read as text, thousands read as decimals, a header that was not
    found, values that differ only in case or spacing, and a last row of totals.
    """
    if data.is_sparse():
        return []
    sample, domain = data[:SAMPLE_ROWS], data.domain
    from_file = [v for v in (*domain.variables, *domain.metas) if v.compute_value is None]
    texts = {
        v.name: v.values if v.is_discrete else sample.get_column(v)
        for v in from_file
        if not v.is_continuous
    }
    features = {name: values for name, values in texts.items() if domain[name] != domain.class_var}
    numbers = [name for name, values in features.items() if hides_numbers(values)]
    dates = [name for name, values in features.items() if hides_dates(values)]
    thousands = [
        v.name
        for v in from_file
        if v.is_continuous and v.number_of_decimals == 3 and splits_thousands(sample.get_column(v))
    ]
    messages = misread_messages(numbers, thousands) + date_messages(dates, DATE_CURE)
    target = domain.class_var
    classes = target.values if domain.has_discrete_class else ()
    if len(classes) > MOST_CLASS_CODES and hides_numbers(classes):
        messages.append(
            f"The numbers in the target '{target.name}' were read as classes.\n"
            "Load the file with CSV File Import, and set its number separators."
        )
    # Orange makes up such names when it finds no header.
    if any(re.fullmatch(r"Feature \d+", name) for name in texts):
        messages.insert(
            0,
            "The columns' names were not found; is there a title above them?\n"
            "Remove it, or skip it with CSV File Import.",
        )
    for variable in from_file:
        if variable.is_discrete and (alike := lookalikes(variable.values)):
            messages.append(
                f"In '{variable.name}', {listing(alike)} count as different values.\n"
                "If they are the same, merge them with Edit Domain."
            )
    if ends_in_totals(data.X[:, [v.is_continuous for v in domain.attributes]]):
        messages.append("The last row holds the totals of the others. Remove it from the file.")
    return messages


def unseen_categories(trained: Domain, data: Table) -> list[str]:
    """Return a message on the data's categorical values that `trained` lacks, or an empty list."""
    unseen = []
    for known in trained.attributes:
        if known.is_discrete and known in data.domain:
            variable = data.domain[known.name]
            if new := set(variable.values) - set(known.values):
                unseen += [f"{known.name} = {v}" for v in _values_used(data, variable) if v in new]
    message = f"Training had no {listing(unseen)}, so the model takes it as missing."
    return [message] if unseen else []


def _values_used(data: Table, variable: Variable) -> list[str]:
    """Return the values of a categorical column that at least one row has."""
    codes = data.get_column(variable)
    return [variable.values[int(code)] for code in np.unique(codes[~np.isnan(codes)])]


def classes_in(data: Table) -> list[str]:
    """Return the classes that at least one row has; none if the target is not categorical."""
    return _values_used(data, data.domain.class_var) if data.domain.has_discrete_class else []


def check_model_classes(source: Learner | Model, data: Table) -> None:
    """Require that a fitted classifier's classes match those of the data.

    Learners pass, as `divide` checks them. So does another target, which `check_model` reports.
    """
    if isinstance(source, Model) and source.domain.has_discrete_class:
        target = data.domain.class_var
        if target is not None and target.name == source.domain.class_var.name:
            check_same_classes(classes_of(source.domain, ()), data)


def check_same_classes(trained: Sequence[str], data: Table) -> None:
    """Refuse data whose classes are the `trained` ones spelt otherwise, or are all different.

    A class that is simply new is allowed, beside known ones.
    """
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
