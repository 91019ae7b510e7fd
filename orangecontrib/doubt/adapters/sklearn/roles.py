"""Reads which inputs one fitted step takes for categories, and which value it takes for missing.

`trace.py` calls `roles_of` for every step and estimator, and maps the answers back to the user's
columns. The readers for further libraries are in `declared.py`. `Categories` maps the position of
each categorical input to the values that the step knows there, which are none if it does not tell.
"""

import re
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from . import declared
from .data import is_number
from .declared import Categories


class Roles(NamedTuple):
    """What the values in a step's inputs mean to it."""

    categories: Categories
    #: The value that it takes for missing in any of its inputs, such as -1 or "?".
    missing_mark: Any = None
    #: What it writes in place of a missing value, whatever the column.
    placeholder: Any = None
    #: The positions of the categories in which it takes every negative code for a missing value.
    negative_is_missing: Collection[int | str] = ()
    #: The values of each input that was a pandas category in training, from left to right. The
    #: step does not tell which inputs those were.
    pandas_categories: Sequence[Iterable[Any]] = ()

    def with_pandas_categories_at(self, positions: Sequence[int]) -> "Roles":
        """Return the roles with the `pandas_categories` assigned to the inputs at `positions`."""
        if not self.pandas_categories:
            return self
        if len(positions) != len(self.pandas_categories):
            # An earlier step makes the pandas categories, so we cannot tell which inputs they are.
            # Any input's codes may then stand for other values.
            unknown: Categories = dict.fromkeys(self.categories, ())
            return self._replace(categories=unknown, negative_is_missing=())
        categories = dict(self.categories)
        categories.update(zip(positions, map(_present, self.pandas_categories), strict=True))
        negative_is_missing = set(self.negative_is_missing) - set(positions)
        return self._replace(categories=categories, negative_is_missing=negative_is_missing)


def _encoder(step: Any) -> Categories:
    """Read one of scikit-learn's encoders, all of whose inputs are categories."""
    return dict(enumerate(step.categories_))


def _imputer(step: Any) -> Roles:
    """Read an imputer's mark for a missing value, and its filler if that is a constant."""
    is_constant = getattr(step, "strategy", "") == "constant" and len(step.statistics_)
    return Roles({}, step.missing_values, step.statistics_[0] if is_constant else None)


def _categorical_bayes(step: Any) -> Categories:
    """Read CategoricalNB, all of whose inputs are codes from 0 up."""
    return dict(enumerate(map(range, step.n_categories_)))


def _histogram_boosting(step: Any) -> Categories:
    """Read histogram boosting's categories from the encoder that it fits for them."""
    if step.is_categorical_ is None:
        return {}
    known = step._preprocessor.named_transformers_["encoder"].categories_
    return dict(zip(np.flatnonzero(step.is_categorical_).tolist(), known, strict=True))


def _smote_nc(step: Any) -> Categories:
    """Read the inputs that imbalanced-learn's SMOTENC was told are categories."""
    known = getattr(step.categorical_encoder_, "categories_", None)
    positions = step.categorical_features_.tolist()
    return dict(zip(positions, known or [()] * len(positions), strict=True))


def _xgboost(step: Any) -> Roles:
    """Read which inputs XGBoost splits as categories, and its mark for a missing value."""
    types = step.get_booster().feature_types or step.feature_types or ()
    return Roles({index: () for index, kind in enumerate(types) if kind == "c"}, step.missing)


def _lightgbm(step: Any) -> Roles:
    """Read LightGBM's roles from its saved text, where all its ways to set them end up."""
    booster = getattr(step, "booster_", step)
    text = booster.model_to_string(num_iteration=1)
    settings = dict(re.findall(r"^\[(\w+): (.*)\]$", text, re.MULTILINE))
    # A number is described as "[low:high]", a category by its codes, an unused column as "none".
    infos = re.findall(r"^feature_infos=(.*)$", text, re.MULTILINE)[0].split()
    listed = settings.get("categorical_feature", "").split(",")
    categories: Categories = {
        index: sorted(int(code) for code in info.split(":") if code.isdigit())
        for index, info in enumerate(infos)
        if str(index) in listed or not info.startswith(("[", "none"))
    }
    zero_is_missing = settings.get("zero_as_missing") == settings.get("use_missing") == "1"
    return Roles(
        categories,
        0 if zero_is_missing else None,
        negative_is_missing=set(categories),
        pandas_categories=booster.pandas_categorical or (),
    )


#: The reader for each class and its subclasses, by the library and the class's name. A reader
#: returns only the categories if the step has no other roles.
_READERS: dict[tuple[str, str], Callable[[Any], Roles | Categories]] = {
    ("sklearn", "OneHotEncoder"): _encoder,
    ("sklearn", "OrdinalEncoder"): _encoder,
    ("sklearn", "TargetEncoder"): _encoder,
    ("sklearn", "SimpleImputer"): _imputer,
    ("sklearn", "KNNImputer"): _imputer,
    ("sklearn", "IterativeImputer"): _imputer,
    ("sklearn", "MissingIndicator"): _imputer,
    ("sklearn", "CategoricalNB"): _categorical_bayes,
    ("sklearn", "BaseHistGradientBoosting"): _histogram_boosting,
    ("imblearn", "SMOTENC"): _smote_nc,
    ("imblearn", "SMOTEN"): lambda step: dict.fromkeys(range(step.n_features_in_), ()),
    ("xgboost", "XGBModel"): _xgboost,
    ("lightgbm", "LGBMModel"): _lightgbm,
    ("lightgbm", "Booster"): _lightgbm,
    ("catboost", "CatBoost"): lambda step: dict.fromkeys(step.get_cat_feature_indices(), ()),
    ("category_encoders", "BaseEncoder"): declared.category_encoder,
    ("feature_engine", "CategoricalMethodsMixin"): declared.feature_engine_encoder,
    ("interpret", "EBMModel"): declared.explainable_boosting,
    ("optbinning", "BinningProcess"): declared.optimal_binning,
    ("optbinning", "Scorecard"): declared.optimal_binning,
}


def ancestry(step: Any) -> Iterator[tuple[str, str]]:
    """Yield the library and the name of the step's class, and then of each of its base classes."""
    return ((kind.__module__.partition(".")[0], kind.__name__) for kind in type(step).__mro__)


def reader_for(step: Any) -> Callable[[Any], Roles | Categories] | None:
    """Return the function that reads the roles of the step's class; None if there is none."""
    return next((_READERS[key] for key in ancestry(step) if key in _READERS), None)


def roles_of(step: Any) -> Roles:
    """Return the roles of any fitted step. One of an unknown class is read by its parameters.

    Each input's categories are a tuple without missing values. The mark for a missing value is a
    text, a float other than NaN, or None.
    """
    roles = (reader_for(step) or declared.by_convention)(step)
    if not isinstance(roles, Roles):
        roles = Roles(roles)
    if not isinstance(mark := roles.missing_mark, str):
        mark = float(mark) if is_number(mark) and mark == mark else None
    known: Categories = {index: _present(values) for index, values in roles.categories.items()}
    return roles._replace(categories=known, missing_mark=mark)


def _present(values: Iterable[Any]) -> tuple[Any, ...]:
    """Return the values that are not missing."""
    cells = np.array(values, object)
    return tuple(cells[~pd.isna(cells)])
