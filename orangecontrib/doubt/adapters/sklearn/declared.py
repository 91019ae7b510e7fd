"""Finds the columns that a step from outside scikit-learn was told to treat as categories.

Each reader returns a dictionary from a position among the step's inputs to the categories that
the step knows there. The list is empty unless the step keeps all of them, as the user wrote them.
`roles.py` chooses the reader. It looks only at a fitted step's attributes, and imports no library.
"""

from collections.abc import Iterable, Mapping
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd

#: The keys are positions, or names if the step does not keep the names of its inputs.
Categories = dict[int | str, Iterable[Any]]

#: The names that estimators commonly give to the parameter that lists their categorical columns.
_USUAL_PARAMETERS = (
    "cat_features",
    "cat_cols",
    "cat_columns",
    "categorical_cols",
    "categorical_columns",
    "categorical_feature",
    "categorical_features",
    "categorical_features_indices",
    "categorical_variables",
)


def fitted_names(step: Any) -> list[str] | None:
    """Return the names of the columns that a step was fitted on, if it keeps them."""
    process = _binning_process(step)
    if hasattr(process, "_binned_variables"):
        return list(process.variable_names)
    names = getattr(step, "feature_names_in_", getattr(step, "feature_names_", None))
    return None if names is None else list(names)


def _binning_process(step: Any) -> Any:
    """Return the part of optbinning's Scorecard that reads the columns, or else the step."""
    return getattr(step, "binning_process_", None) or step


def _by_position(step: Any, categories: Mapping[Any, Iterable[Any]]) -> Categories:
    """Return the categories with each column's name replaced by its position among the inputs."""
    names = fitted_names(step) or ()
    return {index: categories[name] for index, name in enumerate(names) if name in categories}


def by_convention(step: Any) -> Categories:
    """Read a step of an unknown class by a parameter such as `categorical_features`.

    As in scikit-learn, the parameter may hold names, positions or a mask.
    """
    for parameter in _USUAL_PARAMETERS:
        listed = getattr(step, "__dict__", {}).get(parameter)
        if not isinstance(listed, list | tuple | np.ndarray | pd.Index) or not len(listed):
            continue
        if all(isinstance(item, bool | np.bool_) for item in listed):
            return dict.fromkeys(np.flatnonzero(listed).tolist(), ())
        if all(isinstance(item, Integral) for item in listed):
            return dict.fromkeys(map(int, listed), ())
        if all(isinstance(item, str) for item in listed):
            by_name: Categories = dict.fromkeys(listed, ())
            return _by_position(step, by_name) if fitted_names(step) else by_name
    return {}


def category_encoder(step: Any) -> Categories:
    """Read any encoder of category_encoders. Fitting resolves its `cols` to a list of names."""
    if fitted_names(step) is None:
        return {}
    # Most of them number the categories first, with an ordinal encoder of their own.
    mapping = (getattr(step, "ordinal_encoder", None) or step).mapping or {}
    if isinstance(mapping, list):
        mapping = {entry["col"]: entry["mapping"] for entry in mapping}
    merged = getattr(step, "min_group_lumping_", None) or ()  # Rare values have lost their names.
    categories: dict[Any, Iterable[Any]] = dict.fromkeys(step.cols, ())
    # Columns that it encodes as one combination are categories too.
    for members in getattr(step, "composite_members_", {}).values():
        categories |= dict.fromkeys(members, ())
    for name in step.cols:
        if name not in merged and isinstance(mapping.get(name), pd.Series | pd.DataFrame):
            categories[name] = mapping[name].index
    return _by_position(step, categories)


def feature_engine_encoder(step: Any) -> Categories:
    """Read the columns that an encoder of feature-engine encodes, and the values that it knows."""
    categories: dict[Any, Iterable[Any]] = dict.fromkeys(getattr(step, "variables_", ()), ())
    options = ("top_categories", "drop_last", "drop_last_binary")
    may_omit_some = any(getattr(step, option, True) for option in options)
    for name, known in getattr(step, "encoder_dict_", {}).items():
        # A dictionary has every category. A list has all only in a one-hot encoder that omits none.
        if isinstance(known, dict) or not may_omit_some:
            categories[name] = list(known)
    return _by_position(step, categories)


def explainable_boosting(step: Any) -> Categories:
    """Read interpret's EBM. It keeps categories only as text, so their values are left out."""
    kinds = getattr(step, "feature_types_in_", ())
    return {index: () for index, kind in enumerate(kinds) if kind in ("nominal", "ordinal")}


def optimal_binning(step: Any) -> Categories:
    """Read optbinning's BinningProcess or Scorecard. A category's bins are lists of values."""
    process = _binning_process(step)
    categories = {
        name: [value for values in binning.splits for value in values]
        for name, binning in getattr(process, "_binned_variables", {}).items()
        if getattr(binning, "dtype", None) == "categorical"
    }
    return _by_position(step, categories)
