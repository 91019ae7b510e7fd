"""Regression by cut-offs is held to a plain loop over the model's own numbers."""

import numpy as np
import pytest
from catboost import CatBoostRegressor
from estimators import UNSAVED
from helpers import assert_flips, plain_loop
from lightgbm import LGBMRegressor
from sklearn import ensemble, linear_model, svm, tree
from sklearn.base import clone
from sklearn.cross_decomposition import PLSRegression
from sklearn.decomposition import PCA
from sklearn.neighbors import KNeighborsRegressor as Neighbors
from sklearn.neural_network import MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from xgboost import XGBRegressor, XGBRFRegressor

from orangecontrib.doubt import analyze

pytestmark = pytest.mark.usefixtures("compiled")

NET = MLPRegressor(hidden_layer_sizes=(10, 6), solver="lbfgs", max_iter=40)
MEMBERS = [("a", linear_model.Ridge()), ("b", tree.DecisionTreeRegressor()), ("c", NET)]
REGRESSORS = [
    ("linear", linear_model.LinearRegression()),
    ("linear", linear_model.ElasticNet(0.01)),
    ("linear", linear_model.SGDRegressor()),
    ("linear", linear_model.PoissonRegressor()),
    ("linear", linear_model.TweedieRegressor(power=0)),
    ("linear", make_pipeline(StandardScaler(), svm.LinearSVR())),
    ("linear", svm.SVR(kernel="linear")),
    ("polynomial SVM", svm.NuSVR(kernel="poly", coef0=1)),
    ("RBF SVM", svm.SVR()),
    ("trees", tree.DecisionTreeRegressor()),
    ("trees", ensemble.RandomForestRegressor(5)),
    ("trees", ensemble.ExtraTreesRegressor(4)),
    ("trees", ensemble.GradientBoostingRegressor(n_estimators=25)),
    ("trees", ensemble.GradientBoostingRegressor(n_estimators=25, loss="absolute_error")),
    ("trees", ensemble.HistGradientBoostingRegressor(max_iter=20, min_samples_leaf=3)),
    ("trees", ensemble.HistGradientBoostingRegressor(max_iter=20, loss="poisson")),
    ("trees", ensemble.AdaBoostRegressor(tree.DecisionTreeRegressor(), n_estimators=6)),
    ("trees", XGBRegressor(n_estimators=12, n_jobs=1)),
    ("trees", XGBRegressor(n_estimators=12, objective="count:poisson", n_jobs=1)),
    ("trees", XGBRFRegressor(n_estimators=5, n_jobs=1)),
    ("k-NN", Neighbors(algorithm="kd_tree")),
    ("k-NN", Neighbors(3, weights="distance", algorithm="kd_tree")),
    ("neural net", NET),
    ("linear + trees + neural net", ensemble.VotingRegressor(MEMBERS, weights=[2, -0.5, 1])),
    ("linear + trees + neural net", ensemble.StackingRegressor(MEMBERS, cv=2)),
    ("trees", ensemble.BaggingRegressor(n_estimators=4, max_features=3)),
    ("RBF SVM", ensemble.BaggingRegressor(svm.SVR(), 2)),
    ("linear", make_pipeline(PCA(3), linear_model.Ridge())),
    ("trees", LGBMRegressor(n_estimators=20, min_child_samples=4, verbose=-1, n_jobs=1)),
    ("trees", LGBMRegressor(n_estimators=20, objective="gamma", verbose=-1, n_jobs=1)),
    ("trees", CatBoostRegressor(20, 0.3, 4, **UNSAVED)),
    ("trees", CatBoostRegressor(30, 0.1, 4, loss_function="Poisson", **UNSAVED)),
    ("k-NN", Neighbors(metric="manhattan", algorithm="kd_tree")),
    ("general", PLSRegression()),
]


def sample(ties):
    """Targets of one decimal, so that predictions land on the cut-offs."""
    random = np.random.default_rng(0)
    x = random.normal(1, 1, (260, 4))
    y = 6 + x[:, 0] - x[:, 1] + x[:, 2] * x[:, 3] / 2 + random.normal(0, 0.5, 260)
    return np.clip(np.round(x), 0, 4) if ties else x, np.round(np.abs(y), 1)


def fitted(estimator, x, y):
    seeds = {name: 0 for name in estimator.get_params() if name.endswith("random_state")}
    return clone(estimator).set_params(**seeds).fit(x[:160], y[:160])


@pytest.mark.parametrize(("ties", "cutoffs"), [(False, [6.5]), (True, [5.4, 6.5, 7.1])])
@pytest.mark.parametrize(("engine", "estimator"), REGRESSORS, ids=lambda e: str(e)[:40])
def test_engine_equals_plain_loop(engine, estimator, ties, cutoffs):
    x, y = sample(ties)
    model, steps = fitted(estimator, x, y), range(25, 101, 25) if ties else range(2, 11, 2)

    def band(data):
        return np.digitize(model.predict(data), cutoffs)

    result = analyze(model, x[100:], range(4), max(steps), min(steps), cutoffs=cutoffs)
    assert result.method == engine
    np.testing.assert_array_equal(result.prediction, band(x[100:]))
    assert_flips(result, plain_loop(band, x[100:], range(4), steps))


def test_a_joint_search_of_a_linear_regression_matches_the_closed_form():
    x, y = sample(ties=False)
    model, cutoffs = linear_model.LinearRegression().fit(x, y), np.array([5, 7.5])
    result = analyze(model, x, range(4), 10, joint=True, cutoffs=cutoffs)
    gap = np.abs(model.predict(x)[:, None] - cutoffs).min(axis=1)
    needed = np.ceil(100 * gap / np.abs(x * model.coef_).sum(axis=1))
    np.testing.assert_array_equal(result.distance, np.where(needed <= 10, needed, np.inf))
    assert result.exhaustive and result.doubt.any()
