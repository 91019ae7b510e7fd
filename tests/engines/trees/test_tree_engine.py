"""The trees' engine rounds, and routes missing values, as each library does."""

import numpy as np
import pytest
from estimators import TREES, fitted, sample
from helpers import assert_flips, default_loop, german, plain_loop
from Orange import classification as orange
from sklearn import ensemble
from xgboost import XGBClassifier

from orangecontrib.doubt import analyze

pytestmark = pytest.mark.usefixtures("compiled")


@pytest.mark.parametrize("estimator", TREES, ids=lambda e: str(e)[:40])
def test_trees_round_as_the_model_does(estimator):
    x, y = sample("float32", 2)
    model = fitted(estimator, x, y)
    result = analyze(model, x, range(4), 2e-5, 5e-6)
    assert result.method == "trees"
    assert_flips(result, plain_loop(model.predict, x, range(4), (5e-6, 1e-5, 1.5e-5, 2e-5)))


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize(
    "estimator",
    [
        e
        for e in TREES
        if not isinstance(
            e,
            (
                ensemble.GradientBoostingClassifier,
                ensemble.AdaBoostClassifier,
                ensemble.ExtraTreesClassifier,
            ),
        )
    ],
    ids=lambda e: str(e)[:40],
)
def test_trees_route_missing_values(estimator, classes):
    x, y = sample("smooth", classes)
    x[np.random.default_rng(0).random(x.shape) < 0.15] = np.nan
    model = fitted(estimator, x, y)
    result = analyze(model, x, range(4), 20, 5)
    assert result.method == "trees"
    assert_flips(result, plain_loop(model.predict, x, range(4), (5, 10, 15, 20)))


def test_xgboost_stops_at_its_best_iteration():
    x, y = sample("smooth", 2)
    model = XGBClassifier(n_estimators=60, early_stopping_rounds=8, learning_rate=1, n_jobs=1)
    model.fit(x[:130], y[:130], eval_set=[(x[130:], y[130:])], verbose=False)
    result = analyze(model, x, range(4))
    assert result.method == "trees"
    assert_flips(result, plain_loop(model.predict, x, range(4)))


@pytest.mark.parametrize("options", [{}, {"binarize": True}, {"max_depth": 0}])
def test_oranges_tree_with_many_way_splits_and_empty_branches(options):
    data = german().copy()
    with data.unlocked():
        data.X[np.random.default_rng(0).random(data.X.shape) < 0.05] = np.nan
    model = orange.TreeLearner(**options)(data[:400])
    result = analyze(model, data, limit=30, step=10)
    assert result.method == "trees"
    np.testing.assert_array_equal(result.prediction, model(data))
    expected = default_loop(model, data, result.features, (10, 20, 30))
    np.testing.assert_array_equal(result.first_flip, expected)
