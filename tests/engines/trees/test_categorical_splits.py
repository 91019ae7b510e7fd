"""Boosting with its own handling of categories is held to the model's own answers."""

import numpy as np
import pandas as pd
import pytest
from catboost import CatBoostClassifier
from estimators import QUIET, UNSAVED
from helpers import assert_flips, german, people, plain_loop
from lightgbm import LGBMClassifier
from Orange.classification import (
    CatGBClassifier,
    CN2Learner,
    LogisticRegressionLearner,
    TreeLearner,
)
from Orange.data import DiscreteVariable, Domain, Table, table_to_frame
from Orange.ensembles.stack import StackedClassificationLearner
from Orange.preprocess import Continuize, Impute
from Orange.preprocess.impute import Random
from sklearn.base import clone
from sklearn.ensemble import BaggingClassifier, HistGradientBoostingClassifier, VotingClassifier
from xgboost import XGBClassifier

from orangecontrib.doubt import DoubtError, Nudge, analyze
from orangecontrib.doubt.engines.trees import from_xgboost

pytestmark = pytest.mark.usefixtures("compiled")

NUMBERS = ["duration", "amount", "age"]
MODELS = {
    "XGBoost": XGBClassifier(n_estimators=12, enable_categorical=True, n_jobs=1),
    "LightGBM": LGBMClassifier(
        n_estimators=12, learning_rate=0.4, min_data_per_group=5, cat_smooth=1, **QUIET
    ),
    "histogram": HistGradientBoostingClassifier(
        learning_rate=0.4, max_iter=12, categorical_features="from_dtype"
    ),
}
MODELS["voting"] = VotingClassifier(list(MODELS.items()), voting="soft")


def credit(classes, holes=True):
    frame = table_to_frame(german()).reset_index(drop=True)
    y = (frame.pop("risk") == "bad").astype(int)
    y += (classes == 3) * (frame["purpose"].cat.codes % 3 == 0) * (frame["age"] > 30)
    return frame.mask(holes & (np.random.default_rng(0).random(frame.shape) < 0.04)), y


def assert_scores(result, model, x):
    """Far stricter than classes: a single wrong leaf shows."""
    adapter = result.models.first
    attached = adapter.attach_engine([], True)
    scores = sum(attached.engine.at(adapter.matrix())) / 2
    odds = np.log(model.predict_proba(x)).T
    if isinstance(model, VotingClassifier):
        np.testing.assert_allclose(scores[-1], np.exp(odds[-1]), atol=1e-4)
    else:
        own = scores[-1] if len(scores) == 1 else scores[-1] - scores[0]
        np.testing.assert_allclose(own, odds[-1] - odds[0], atol=1e-4)


def check(model, x):
    result = analyze(model, x, NUMBERS, 20, 5)
    assert result.method == "trees"
    assert_scores(result, model, x)
    assert_flips(result, plain_loop(model.predict, x, NUMBERS, (5, 10, 15, 20)))
    swaps = dict.fromkeys(("purpose", "savings"), Nudge("category"))
    swapped, asked = (analyze(model, x, swaps, method=m) for m in ("auto", "general"))
    assert swapped.doubt.any()
    np.testing.assert_array_equal(swapped.first_steps, asked.first_steps)


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("name", MODELS)
def test_frames_with_categories(name, classes):
    x, y = credit(classes)
    check(clone(MODELS[name]).fit(x[:600], y[:600]), x[600:])


@pytest.mark.parametrize("name", MODELS)
def test_categories_in_another_order_than_in_training(name):
    x, y = credit(2)
    model = clone(MODELS[name]).fit(x[:600], y[:600])
    x["purpose"] = x["purpose"].cat.reorder_categories(x["purpose"].cat.categories[::-1])
    check(model, x[600:])


def test_xgboost_2_saves_nan_as_the_threshold_of_categories(monkeypatch):
    """Orange 3.39 ships that version."""
    convert = from_xgboost._tree

    def as_version_2(saved, *place):
        for node in saved["categories_nodes"]:
            if saved["left_children"][node] >= 0:
                saved["split_conditions"][node] = np.nan
        return convert(saved, *place)

    monkeypatch.setattr(from_xgboost, "_tree", as_version_2)
    x, y = credit(2)
    check(clone(MODELS["XGBoost"]).fit(x[:600], y[:600]), x[600:])


def test_codes_in_an_array_may_be_unknown_negative_or_fractional():
    x, y = credit(2)
    codes = [i for i, kind in enumerate(x.dtypes) if isinstance(kind, pd.CategoricalDtype)]
    x = x.apply(lambda c: c.cat.codes.where(c.notna()) if c.dtype == "category" else c)
    x = x.to_numpy(copy=True)
    kinds = ["c" if index in codes else "q" for index in range(x.shape[1])]
    models = (
        clone(MODELS["XGBoost"]).set_params(feature_types=kinds).fit(x, y),
        clone(MODELS["LightGBM"]).fit(x, y, categorical_feature=codes),
        clone(MODELS["histogram"]).set_params(categorical_features=codes).fit(x, y),
    )
    x[:, codes] += np.random.default_rng(0).choice([0, 0, 0, 0.5, -0.5, -2, 40], (1000, len(codes)))
    for model in models:
        assert_scores(analyze(model, x, [1, 4]), model, x)


@pytest.mark.parametrize(
    ("classes", "options"),
    [(2, {}), (3, {"one_hot_max_size": 3}), (2, {"grow_policy": "Depthwise"})],
)
def test_catboosts_counts_of_combined_categories(classes, options):
    x, y = credit(classes, holes=False)
    x.loc[::9, "age"] = np.nan
    names = list(x.select_dtypes("category"))
    x = x.astype(dict.fromkeys(names, object))
    # It combines categories only from 200 trees on.
    model = CatBoostClassifier(
        200, 0.1, 4, cat_features=names, nan_mode="Max", **options, **UNSAVED
    )
    model.fit(x[:400], y[:400])
    x.loc[::7, "purpose"] = "never seen"
    check(model, x[700:])


def test_a_catboost_threshold():
    x, y = credit(2)
    model = CatBoostClassifier(20, 0.3, **UNSAVED).fit(x[NUMBERS], y)
    model.set_probability_threshold(0.3)
    result = analyze(model, x[NUMBERS], NUMBERS)
    assert result.method == "trees"
    assert_flips(result, plain_loop(model.predict, x[NUMBERS], NUMBERS))


@pytest.mark.parametrize(
    "learner", [CatGBClassifier(n_estimators=30, learning_rate=0.3), CN2Learner()]
)
def test_oranges_catboost_and_rules(learner):
    data = german().copy()
    with data.unlocked():
        data.X[np.random.default_rng(0).random(data.X.shape) < 0.04] = np.nan
    model = learner(data[:120])
    result = analyze(model, data[800:], NUMBERS, 20, 5)
    assert result.method == "trees"
    assert_flips(result, plain_loop(model, data[800:], NUMBERS, (5, 10, 15, 20)))


def test_bagging_hands_its_members_the_values_and_not_the_codes():
    x, y = credit(2, holes=False)
    x = x[NUMBERS].assign(residence=(10 * x["residence"]).astype("category"))
    model = BaggingClassifier(XGBClassifier(n_estimators=8, n_jobs=1), 2, random_state=0).fit(x, y)
    result = analyze(model, x, NUMBERS)
    assert result.method == "trees"
    assert_flips(result, plain_loop(model.predict, x, NUMBERS))


def test_a_stack_swaps_to_a_value_that_the_judged_rows_lack():
    data = people()
    members = [LogisticRegressionLearner(), TreeLearner()]
    model = StackedClassificationLearner(members, k=2, preprocessors=[Continuize()])(data)
    rows = data[data.get_column("town") < 2]
    features = [*data.domain.attributes[:3], DiscreteVariable("town", ("a", "b"))]
    rows = Table.from_numpy(Domain(features, data.domain.class_var), rows.X, rows.Y)
    swapped, asked = (
        analyze(model, rows, {"town": Nudge("category")}, method=m) for m in ("auto", "general")
    )
    assert swapped.method == "linear + trees" and (asked.first_steps == 2).any()
    np.testing.assert_array_equal(swapped.first_steps, asked.first_steps)


def test_a_stack_that_imputes_at_random_is_refused():
    data = people(missing=0.3)
    member = LogisticRegressionLearner(preprocessors=[Impute(Random()), Continuize()])
    with pytest.raises(DoubtError, match="different classes for the same row"):
        analyze(StackedClassificationLearner([member], k=2)(data), data)
