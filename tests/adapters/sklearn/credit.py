"""A credit table whose towns are stored as the codes 1, 2 and 3, and ways to model it."""

import importlib
import pickle

import numpy as np
import pandas as pd
import pytest
from helpers import NUMERIC, assert_flips, default_loop, people
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from orangecontrib.doubt import analyze

MARK = -999


def codes():
    data = people(200)
    x = pd.DataFrame(data.X + (0.5, 0.25, 0, 1), columns=[*NUMERIC, "town"])
    return x.astype({"town": int})[["income", "town", "age", "debt"]], data.Y.astype(int)


def marked(mark=MARK):
    x, y = codes()
    x.loc[::5, "income"] = mark
    return x[NUMERIC], y


def optional(path):
    """A class of a library, or of a version of one, that may be absent."""
    module, _, name = path.rpartition(".")
    pytest.importorskip(module)
    return getattr(importlib.import_module(module), name)


def lightgbm(**options):
    return optional("lightgbm.LGBMClassifier")(n_estimators=10, verbose=-1, n_jobs=1, **options)


def catboost(**options):
    make = optional("catboost.CatBoostClassifier")
    return make(10, verbose=0, thread_count=1, allow_writing_files=False, **options)


def xgboost(**options):
    return optional("xgboost.XGBClassifier")(n_estimators=10, n_jobs=1, **options)


def encoding(town=("town",), numbers=NUMERIC):
    return make_column_transformer(
        (OneHotEncoder(handle_unknown="ignore", sparse_output=False), list(town)),
        (make_pipeline(SimpleImputer(), StandardScaler()), list(numbers)),
    )


def logistic(*steps):
    return make_pipeline(*(steps or [encoding()]), LogisticRegression())


def by_position():
    return logistic(encoding([1], [0, 2, 3]))


def reloaded(model):
    return pickle.loads(pickle.dumps(model))


def assert_as_loop(model, x, features, predict=None, **options):
    """By default `features` move, and as in a plain loop."""
    result, predict = analyze(model, x, limit=10, **options), predict or model.predict
    assert result.features == features
    np.testing.assert_array_equal(result.prediction, predict(x))
    assert_flips(result, default_loop(predict, x, features, range(1, 11)))
    return result


def column_named(result, name):
    return next(column for column in result.models.first.columns if column.name == name)
