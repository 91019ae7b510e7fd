"""Whole numbers that were declared as categories stay still, whichever library was told."""

from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from credit import assert_as_loop, column_named, logistic, optional, reloaded
from helpers import people
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler

from orangecontrib.doubt import Nudge, analyze

NUMBERS = ["income", "age"]
POSTCODES = tuple(range(101, 113))


def applicants():
    """The postcodes are neighbouring numbers, but their effects follow no order."""
    data, random = people(300), np.random.default_rng(0)
    x = pd.DataFrame({"income": data.X[:, 0] + 0.5, "zip": random.choice(POSTCODES, 300)})
    x["age"] = data.X[:, 1] + 0.25
    score = x["income"] / 1200 + x["age"] / 15 + 2 * (x["zip"] % 3 == 0)
    return x, (score + random.normal(0, 0.5, 300) > score.median()).astype(int)


def scaled(*steps):
    return logistic(*steps, StandardScaler())


def encoder(name, **options):
    return optional(f"category_encoders.{name}")(**{"cols": ["zip"]} | options)


def engine(name, **options):
    make = optional(f"feature_engine.{name}")
    return make(**{"variables": ["zip"], "ignore_format": True} | options)


def engine_wrapper(transformer, columns):
    # Before 1.7, it reads an attribute that scikit-learn's encoder no longer has.
    pytest.importorskip("feature_engine", minversion="1.7")
    return optional("feature_engine.wrappers.SklearnTransformerWrapper")(transformer, columns)


def median_imputer():
    return optional("feature_engine.imputation.MeanMedianImputer")()


def binning(names=("income", "zip", "age")):
    return optional("optbinning.BinningProcess")(list(names), categorical_variables=["zip"])


def boosting(kind):
    return optional("interpret.glassbox.ExplainableBoostingClassifier")(
        feature_types=["continuous", kind, "continuous"],
        interactions=0,
        outer_bags=1,
        max_rounds=50,
        n_jobs=1,
    )


def unchanged():
    return FunctionTransformer(pd.DataFrame.copy)


class Holder(ClassifierMixin, BaseEstimator):
    """A user's own class, which keeps an encoder and a model."""

    def fit(self, x, y):
        self.encoder_ = encoder("TargetEncoder")
        self.model_ = scaled().fit(self.encoder_.fit_transform(x, y), y)
        return self

    def predict(self, x):
        return self.model_.predict(self.encoder_.transform(x))


#: Each comes with whether the step lists all of its categories.
MODELS = {
    "target": (lambda: scaled(encoder("TargetEncoder")), True),
    "one-hot": (lambda: scaled(encoder("OneHotEncoder")), True),
    "ordinal": (lambda: scaled(encoder("OrdinalEncoder")), True),
    "binary": (lambda: scaled(encoder("BinaryEncoder")), True),
    "count": (lambda: scaled(encoder("CountEncoder")), True),
    "leave one out": (lambda: scaled(encoder("LeaveOneOutEncoder")), True),
    "hashing": (lambda: scaled(encoder("HashingEncoder", max_process=1)), False),
    "in a branch": (
        lambda: scaled(
            make_column_transformer((encoder("WOEEncoder"), ["zip"]), remainder="passthrough")
        ),
        True,
    ),
    "after own code": (lambda: scaled(unchanged(), encoder("TargetEncoder")), True),
    "in own class": (Holder, True),
    "wrapped": (
        lambda: scaled(
            optional("category_encoders.wrapper.PolynomialWrapper")(encoder("TargetEncoder"))
        ),
        True,
    ),
    "engine's mean": (lambda: scaled(engine("encoding.MeanEncoder")), True),
    "engine's tree": (
        lambda: scaled(engine("encoding.DecisionTreeEncoder", regression=False)),
        True,
    ),
    "engine's one-hot": (lambda: scaled(unchanged(), engine("encoding.OneHotEncoder")), True),
    "engine's chain": (
        lambda: scaled(median_imputer(), engine("encoding.OneHotEncoder", top_categories=3)),
        False,
    ),
    "engine's wrapper": (
        lambda: scaled(engine_wrapper(OneHotEncoder(sparse_output=False), ["zip"])),
        True,
    ),
    "nominal EBM": (lambda: boosting("nominal"), False),
    "ordinal EBM": (lambda: boosting(list(map(str, POSTCODES))), False),
    "binning": (lambda: logistic(binning()), True),
    "binning in another order": (lambda: logistic(binning(["zip", "age", "income"])), True),
    "binning in a branch": (
        lambda: logistic(make_column_transformer((binning(), ["zip", "age", "income"]))),
        True,
    ),
    "scorecard": (lambda: optional("optbinning.Scorecard")(binning(), LogisticRegression()), True),
}


@pytest.mark.parametrize("name", MODELS)
def test_postcodes_stay_still(name):
    x, y = applicants()
    make, is_listed = MODELS[name]
    model = reloaded(make().fit(x, y))
    result = assert_as_loop(model, x, NUMBERS)
    assert sorted(column_named(result, "zip").categories) == list(POSTCODES if is_listed else ())


@pytest.mark.parametrize("name", ["target", "engine's chain", "nominal EBM", "scorecard"])
def test_postcodes_are_swapped_when_asked(name):
    x, y = applicants()
    model = MODELS[name][0]().fit(x, y)
    answers = np.array([model.predict(x.assign(zip=code)) for code in POSTCODES])
    expected = (answers != model.predict(x)).any(axis=0)
    assert expected.any() and not expected.all()
    np.testing.assert_array_equal(analyze(model, x, {"zip": Nudge("category")}).doubt, expected)


def test_an_encoder_that_was_given_an_array():
    x, y = applicants()
    model = scaled(encoder("TargetEncoder", cols=[1])).fit(x.to_numpy(), y)
    assert_as_loop(model, x.to_numpy(), [0, 2])


def test_a_number_that_is_binned_and_then_encoded_still_moves():
    x, y = applicants()
    bins = optional("feature_engine.discretisation.EqualFrequencyDiscretiser")
    model = scaled(bins(["age"], 5), encoder("TargetEncoder", cols=["zip", "age"])).fit(x, y)
    assert_as_loop(model, x, NUMBERS)


class Conventional(ClassifierMixin, BaseEstimator):
    """An estimator of a library that we have never heard of."""

    def __init__(self, categorical_features=None):
        self.categorical_features = categorical_features

    def fit(self, x, y):
        self.rates_ = y.groupby(x["zip"]).mean()
        return self

    def predict(self, x):
        return x["income"] / 6000 + x["age"] / 90 + x["zip"].map(self.rates_).fillna(0) > 1.5


@pytest.mark.parametrize("declared", [["zip"], [1], [False, True, False]], ids=str)
def test_a_parameter_with_a_usual_name_declares_categories(declared):
    x, y = applicants()
    assert_as_loop(Conventional(declared).fit(x, y), x, NUMBERS)


@pytest.mark.parametrize("declared", [None, "auto", [], ["absent"], [7]], ids=str)
def test_a_parameter_that_names_no_column_declares_nothing(declared):
    x, y = applicants()
    assert analyze(Conventional(declared).fit(x, y), x).features == list(x.columns)


class BinningProcess(Conventional):
    """Has the fitted attributes of optbinning's class, which needs large solvers to install."""

    __module__ = "optbinning.binning"
    variable_names = ("zip", "age", "income")
    _binned_variables = {
        "zip": SimpleNamespace(dtype="categorical", splits=[POSTCODES[:5], POSTCODES[5:]]),
        "age": SimpleNamespace(dtype="numerical", splits=[30.0, 50.0]),
    }


def test_a_stand_in_for_optbinning():
    x, y = applicants()
    result = assert_as_loop(BinningProcess().fit(x, y), x, NUMBERS)
    assert column_named(result, "zip").categories == POSTCODES


@pytest.mark.parametrize("dtype", [object, "category"])
@pytest.mark.parametrize("name", ["target", "one-hot", "leave one out", "engine's mean"])
def test_categories_that_are_text_are_still_the_users(name, dtype):
    x, y = applicants()
    x["zip"] = ("P" + x["zip"].astype(str)).astype(dtype)
    result = analyze(MODELS[name][0]().fit(x, y), x, {"zip": Nudge("category")})
    assert set(result.plan.categories["zip"]) == set(x["zip"])
