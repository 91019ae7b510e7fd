"""What one fitted step takes for a category, or for its mark for a missing value."""

import re
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from . import declared
from .data import is_number


class Roles(NamedTuple):
    #: The values that it knows in each categorical input, if it tells them.
    categories: declared.Categories
    #: In any of its inputs.
    missing_mark: Any = None
    #: What it writes in place of a missing value, whatever the column.
    placeholder: Any = None
    #: The positions of the categories in which it takes every negative code for a missing value.
    negative_is_missing: Collection[int | str] = ()
    #: The values of each input that was a pandas category in training, from left to right. The
    #: step does not tell which inputs those were; `placed` settles that.
    pandas_categories: Sequence[Iterable[Any]] = ()

    def placed(self, positions: Sequence[int]) -> "Roles":
        """Return the roles, given the positions of the inputs that are pandas categories."""
        if not self.pandas_categories:
            return self
        if len(positions) != len(self.pandas_categories):
            # An earlier step makes them, so any input's codes may stand for other values.
            return self._replace(
                categories=dict.fromkeys(self.categories, ()), negative_is_missing=()
            )
        categories = dict(self.categories)
        categories.update(zip(positions, map(_known, self.pandas_categories), strict=True))
        return self._replace(
            categories=categories,
            negative_is_missing=set(self.negative_is_missing) - set(positions),
        )


def _encoder(step: Any) -> Roles:
    return Roles(dict(enumerate(step.categories_)))


def _imputer(step: Any) -> Roles:
    is_constant = getattr(step, "strategy", "") == "constant" and len(step.statistics_)
    return Roles({}, step.missing_values, step.statistics_[0] if is_constant else None)


def _categorical_bayes(step: Any) -> Roles:
    return Roles({index: range(count) for index, count in enumerate(step.n_categories_)})


def _histogram_boosting(step: Any) -> Roles:
    if step.is_categorical_ is None:
        return Roles({})
    known = step._preprocessor.named_transformers_["encoder"].categories_
    return Roles(dict(zip(np.flatnonzero(step.is_categorical_).tolist(), known, strict=True)))


def _smote_nc(step: Any) -> Roles:
    known = getattr(step.categorical_encoder_, "categories_", None)
    positions = step.categorical_features_.tolist()
    return Roles(dict(zip(positions, known or [()] * len(positions), strict=True)))


def _smote_n(step: Any) -> Roles:
    return Roles(dict.fromkeys(range(step.n_features_in_), ()))


def _xgboost(step: Any) -> Roles:
    types = step.get_booster().feature_types or step.feature_types or ()
    return Roles({index: () for index, kind in enumerate(types) if kind == "c"}, step.missing)


def _lightgbm(step: Any) -> Roles:
    """Its saved form is the one place where the many ways to say these things end up."""
    booster = getattr(step, "booster_", step)
    text = booster.model_to_string(num_iteration=1)
    settings = dict(re.findall(r"^\[(\w+): (.*)\]$", text, re.MULTILINE))
    # A number has a "[low:high]", a category its codes, and a useless column "none".
    infos = re.findall(r"^feature_infos=(.*)$", text, re.MULTILINE)[0].split()
    listed = settings.get("categorical_feature", "").split(",")
    categories: declared.Categories = {
        index: sorted(int(code) for code in info.split(":") if code.isdigit())
        for index, info in enumerate(infos)
        if str(index) in listed or not info.startswith(("[", "none"))
    }
    zero = settings.get("zero_as_missing") == settings.get("use_missing") == "1"
    return Roles(
        categories,
        0 if zero else None,
        negative_is_missing=set(categories),
        pandas_categories=booster.pandas_categorical or (),
    )


def _catboost(step: Any) -> Roles:
    return Roles(dict.fromkeys(step.get_cat_feature_indices(), ()))


def _only_categories(read: Callable[[Any], declared.Categories]) -> Callable[[Any], Roles]:
    return lambda step: Roles(read(step))


#: By the library and the name of a class. Its subclasses count too.
_READERS: dict[tuple[str, str], Callable[[Any], Roles]] = {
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
    ("imblearn", "SMOTEN"): _smote_n,
    ("xgboost", "XGBModel"): _xgboost,
    ("lightgbm", "LGBMModel"): _lightgbm,
    ("lightgbm", "Booster"): _lightgbm,
    ("catboost", "CatBoost"): _catboost,
    ("category_encoders", "BaseEncoder"): _only_categories(declared.category_encoder),
    ("feature_engine", "CategoricalMethodsMixin"): _only_categories(
        declared.feature_engine_encoder
    ),
    ("interpret", "EBMModel"): _only_categories(declared.explainable_boosting),
    ("optbinning", "BinningProcess"): _only_categories(declared.optimal_binning),
    ("optbinning", "Scorecard"): _only_categories(declared.optimal_binning),
}


def ancestry(step: Any) -> Iterator[tuple[str, str]]:
    """The library and the name of each of its classes."""
    return ((kind.__module__.partition(".")[0], kind.__name__) for kind in type(step).__mro__)


def has_reader(step: Any) -> bool:
    """Whether the step is of a class whose roles we know how to read."""
    return any(key in _READERS for key in ancestry(step))


def roles_of(step: Any) -> Roles:
    """Categories come as tuples without missing values, and a mark only if it is not NaN."""
    reader = next((_READERS[key] for key in ancestry(step) if key in _READERS), None)
    roles = reader(step) if reader else Roles(declared.by_convention(step))
    if not isinstance(mark := roles.missing_mark, str):
        mark = float(mark) if is_number(mark) and mark == mark else None
    known = {index: _known(values) for index, values in roles.categories.items()}
    return roles._replace(categories=dict(known), missing_mark=mark)


def _known(values: Iterable[Any]) -> tuple[Any, ...]:
    cells = np.array(values, object)
    return tuple(cells[~pd.isna(cells)])
