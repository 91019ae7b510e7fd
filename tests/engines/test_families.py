"""Every engine is held to the answer of a plain loop over the model's own predictions."""

import os
import subprocess
import sys

import numpy as np
import pytest
import sklearn
from catboost import CatBoostClassifier
from helpers import NUMERIC, ROOT, assert_flips, default_loop, german, people, plain_loop
from lightgbm import LGBMClassifier
from Orange import classification as orange
from Orange.base import SklModel
from Orange.data import Table
from Orange.ensembles.stack import StackedClassificationLearner, StackedRegressionLearner
from Orange.preprocess import Continuize, Discretize, Impute, Normalize, Preprocess
from Orange.projection import PCA as OrangePCA
from Orange.regression import LinearRegressionLearner, TreeLearner
from sklearn import discriminant_analysis, ensemble, linear_model, naive_bayes, svm, tree
from sklearn import preprocessing as scalers
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.decomposition import PCA, KernelPCA, TruncatedSVD
from sklearn.feature_selection import SelectKBest
from sklearn.impute import SimpleImputer
from sklearn.model_selection import FixedThresholdClassifier, TunedThresholdClassifierCV
from sklearn.multiclass import OneVsRestClassifier
from sklearn.neighbors import KNeighborsClassifier as Neighbors
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline, make_union
from xgboost import XGBClassifier, XGBRFClassifier

from orangecontrib.doubt import Nudge, analyze
from orangecontrib.doubt.adapters.orange.learners import seeded, with_threshold
from orangecontrib.doubt.core.model.adapter import ModelAdapter
from orangecontrib.doubt.core.model.decision import Bands
from orangecontrib.doubt.core.model.grid import ListedGrid
from orangecontrib.doubt.engines.additive import linear
from orangecontrib.doubt.engines.families import decompose

pytestmark = pytest.mark.usefixtures("compiled")


def net(layers, activation="relu"):
    return MLPClassifier(layers, activation, solver="lbfgs", max_iter=40)


QUIET = {"verbose": -1, "n_jobs": 1}
UNSAVED = {"verbose": 0, "thread_count": 1, "allow_writing_files": False}
ESTIMATORS = [
    ("linear", linear_model.LogisticRegression()),
    ("linear", linear_model.LogisticRegression(fit_intercept=False, C=1e-3)),
    ("linear", linear_model.SGDClassifier()),
    ("linear", linear_model.RidgeClassifier()),
    ("linear", discriminant_analysis.LinearDiscriminantAnalysis()),
    ("linear", svm.LinearSVC()),
    ("linear", svm.SVC(kernel="linear", max_iter=20000)),
    ("polynomial SVM", svm.SVC(kernel="poly", max_iter=20000)),
    ("polynomial SVM", svm.SVC(kernel="poly", degree=5, coef0=-1, max_iter=20000)),
    ("polynomial SVM", svm.NuSVC(kernel="poly", degree=1, coef0=2, max_iter=20000)),
    ("RBF SVM", svm.SVC()),
    ("RBF SVM", svm.SVC(gamma=8, C=100, class_weight="balanced")),
    ("naive Bayes", naive_bayes.GaussianNB()),
    ("trees", tree.DecisionTreeClassifier()),
    ("trees", tree.DecisionTreeClassifier(min_samples_leaf=4, class_weight="balanced")),
    ("trees", ensemble.RandomForestClassifier(6)),
    ("trees", ensemble.ExtraTreesClassifier(5, max_leaf_nodes=20)),
    ("trees", ensemble.GradientBoostingClassifier(n_estimators=15)),
    ("trees", ensemble.GradientBoostingClassifier(n_estimators=5, init="zero", subsample=0.5)),
    ("trees", ensemble.HistGradientBoostingClassifier(max_iter=8, min_samples_leaf=3)),
    (
        "trees",
        ensemble.AdaBoostClassifier(tree.DecisionTreeClassifier(max_depth=3), n_estimators=8),
    ),
    ("trees", XGBClassifier(n_estimators=12, n_jobs=1)),
    ("trees", XGBClassifier(n_estimators=6, tree_method="exact", gamma=1, n_jobs=1)),
    ("trees", XGBRFClassifier(n_estimators=5, n_jobs=1)),
    ("k-NN", Neighbors(algorithm="kd_tree")),
    ("k-NN", Neighbors(4, algorithm="ball_tree")),
    ("k-NN", Neighbors(1, algorithm="kd_tree")),
    ("k-NN", Neighbors(7, weights="distance", algorithm="kd_tree")),
    ("neural net", net((20,))),
    ("neural net", net((8, 6, 7))),
    ("neural net", net((6, 6), "tanh")),
    ("neural net", net((7,), "logistic")),
    ("neural net", net((4,), "identity")),
    ("neural net", net(())),
    ("trees", LGBMClassifier(n_estimators=10, min_child_samples=4, **QUIET)),
    (
        "trees",
        LGBMClassifier(
            boosting_type="rf", n_estimators=4, subsample=0.7, subsample_freq=1, **QUIET
        ),
    ),
    ("trees", CatBoostClassifier(12, depth=4, learning_rate=0.4, **UNSAVED)),
    (
        "trees",
        CatBoostClassifier(6, depth=4, learning_rate=0.4, grow_policy="Lossguide", **UNSAVED),
    ),
    ("trees", ensemble.BaggingClassifier(n_estimators=5, max_features=3, bootstrap_features=True)),
    ("k-NN", Neighbors(metric="manhattan", algorithm="kd_tree")),
    ("k-NN", Neighbors(4, p=1, weights="distance", algorithm="kd_tree")),
    ("k-NN", Neighbors(metric="chebyshev", algorithm="kd_tree")),
    (
        "k-NN",
        Neighbors(
            metric="mahalanobis", metric_params={"V": np.eye(4) + 0.4}, algorithm="ball_tree"
        ),
    ),
]
LOGISTIC, FOREST_OF_4 = linear_model.LogisticRegression(), ensemble.RandomForestClassifier(4)
MEMBERS = [
    ("a", make_pipeline(scalers.MinMaxScaler(), SelectKBest(k=3), LOGISTIC)),
    ("b", make_pipeline(scalers.RobustScaler(), FOREST_OF_4)),
    ("c", naive_bayes.GaussianNB()),
]
BINS = scalers.KBinsDiscretizer(6, strategy="uniform")
ORDINAL_BINS = scalers.KBinsDiscretizer(6, encode="ordinal", strategy="uniform")
TWICE = make_union(scalers.StandardScaler(), scalers.Binarizer(threshold=1), "passthrough")
MIXTURE = "linear + trees + naive Bayes"
#: Engines that are made of others.
COMPOSED = [
    ("trees", CalibratedClassifierCV(FOREST_OF_4, cv=2)),
    ("linear", CalibratedClassifierCV(MEMBERS[0][1], method="isotonic", cv=2)),
    ("RBF SVM", CalibratedClassifierCV(svm.SVC(), cv=2, ensemble=False)),
    (MIXTURE, ensemble.VotingClassifier(MEMBERS, voting="soft", weights=[2, 1, 0.5])),
    (
        MIXTURE,
        make_pipeline(
            scalers.StandardScaler(), ensemble.VotingClassifier(MEMBERS, weights=[2, 1, 1])
        ),
    ),
    (MIXTURE, ensemble.StackingClassifier(MEMBERS, cv=2, passthrough=True)),
    ("linear", ensemble.StackingClassifier([("a", svm.LinearSVC())], FOREST_OF_4, cv=2)),
    (
        "linear + k-NN",
        ensemble.StackingClassifier([MEMBERS[0], ("b", Neighbors(algorithm="kd_tree"))], cv=2),
    ),
    ("linear", ensemble.BaggingClassifier(LOGISTIC, 3, max_features=3, bootstrap_features=True)),
    ("linear", ensemble.BaggingClassifier(linear_model.RidgeClassifier(), 4)),
    ("trees", OneVsRestClassifier(FOREST_OF_4)),
    ("RBF SVM", OneVsRestClassifier(svm.SVC())),
    (
        "linear",
        make_pipeline(
            scalers.StandardScaler(), PCA(3, whiten=True), scalers.MaxAbsScaler(), LOGISTIC
        ),
    ),
    ("neural net", make_pipeline(TruncatedSVD(3), net((8,)))),
    ("trees", make_pipeline(make_union(PCA(2), "passthrough"), FOREST_OF_4)),
    ("RBF SVM", make_pipeline(PCA(3), svm.SVC())),
    ("k-NN", make_pipeline(PCA(3), Neighbors(algorithm="kd_tree"))),
    ("linear", make_pipeline(BINS, LOGISTIC)),
    (
        "trees",
        make_pipeline(ORDINAL_BINS, scalers.OneHotEncoder(handle_unknown="ignore"), FOREST_OF_4),
    ),
    ("RBF SVM", make_pipeline(ORDINAL_BINS, svm.SVC())),
    ("linear", make_pipeline(TWICE, LOGISTIC)),
    ("trees", make_pipeline(TWICE, FOREST_OF_4)),
]
if hasattr(sklearn.calibration, "_TemperatureScaling"):
    COMPOSED += [
        (
            "trees",
            CalibratedClassifierCV(
                ensemble.ExtraTreesClassifier(4, max_depth=3), method="temperature", cv=2
            ),
        ),
        ("linear", CalibratedClassifierCV(LOGISTIC, method="temperature", cv=2)),
    ]


LINKED = [
    linear_model.SGDClassifier("log_loss"),
    naive_bayes.MultinomialNB(),
    svm.SVC(probability=True, C=10),
]


def sample(kind, classes, count=260):
    random = np.random.default_rng(classes)
    x = random.normal(1, 1, (count, 4))
    score = x[:, 0] - x[:, 1] + x[:, 2] * x[:, 3] / 2 + random.normal(0, 0.5, count)
    y = np.digitize(score, np.quantile(score, np.linspace(0, 1, classes + 1)[1:-1]))
    if kind == "ties":  # few distinct values, whose nudges land on thresholds and midpoints
        x = np.clip(np.round(x), 0, 4)
    elif kind == "float32":  # the steps are about the size of float32's spacing
        x = 1 + x * 1e-6
    return x, y


def fitted(estimator, x, y):
    estimator = clone(estimator)
    seeds = {name: 0 for name in estimator.get_params() if name.endswith("random_state")}
    if getattr(estimator, "algorithm", "") == "SAMME.R":  # the default before scikit-learn 1.6
        estimator.set_params(algorithm="SAMME")
    return estimator.set_params(**seeds).fit(x[:160], y[:160])


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize(
    ("kind", "steps"),
    [("smooth", range(2, 11, 2)), ("ties", range(25, 101, 25)), ("smooth", (150, 300))],
)
@pytest.mark.parametrize(("engine", "estimator"), ESTIMATORS + COMPOSED, ids=lambda e: str(e)[:40])
def test_engine_equals_plain_loop(engine, estimator, kind, steps, classes):
    x, y = sample(kind, classes)
    model = fitted(estimator, x, y)
    result = analyze(model, x[100:], range(4), max(steps), min(steps))
    assert result.method == engine
    np.testing.assert_array_equal(result.prediction, model.predict(x[100:]).ravel())
    assert_flips(result, plain_loop(model.predict, x[100:], range(4), steps))


@pytest.mark.parametrize(("engine", "estimator"), ESTIMATORS + COMPOSED, ids=lambda e: str(e)[:40])
def test_every_kind_of_nudge_on_unscaled_data(engine, estimator):
    x, y = sample("smooth", 2)
    x = x * (30, 1, 0.2, 5) + (0, 0, 2, -9)
    nudges = [Nudge(whole=True), Nudge(tolerance=1, low=0, high=2), Nudge("spread"), Nudge(low=-5)]
    model, options = fitted(estimator, x, y), (dict(enumerate(nudges)), 20, 4)
    result = analyze(model, x, *options)
    assert result.method == engine
    assert_flips(result, analyze(model, x, *options, method="general").first_flip)


TREES = [estimator for engine, estimator in ESTIMATORS if engine == "trees"]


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


class Projecting(Preprocess):
    def __call__(self, data):
        return OrangePCA(n_components=4)(data)(data)


ORANGE = [
    ("linear", orange.LogisticRegressionLearner()),
    ("linear", orange.SGDClassificationLearner(loss="log_loss")),
    ("linear", orange.SVMLearner(kernel="linear", probability=True)),
    ("polynomial SVM", orange.SVMLearner(kernel="poly", probability=True)),
    ("RBF SVM", orange.SVMLearner(probability=True)),
    ("naive Bayes", orange.NaiveBayesLearner()),
    ("trees", orange.TreeLearner()),
    ("trees", orange.TreeLearner(binarize=True)),
    ("trees", orange.RandomForestLearner()),
    ("trees", orange.GBClassifier(n_estimators=15)),
    ("trees", orange.XGBClassifier(n_estimators=10, n_jobs=1)),
    ("k-NN", orange.KNNLearner(n_neighbors=10)),
    ("k-NN", orange.KNNLearner(weights="distance")),
    ("neural net", orange.NNClassificationLearner((12,), solver="lbfgs", max_iter=30)),
    ("trees", orange.CatGBClassifier(n_estimators=25, depth=4, learning_rate=0.3, thread_count=1)),
    ("k-NN", orange.KNNLearner(metric="manhattan")),
    ("trees", orange.CalibratedLearner(orange.RandomForestLearner())),
    (
        "naive Bayes",
        orange.CalibratedLearner(orange.NaiveBayesLearner(), orange.CalibratedLearner.Isotonic),
    ),
    (
        MIXTURE,
        StackedClassificationLearner(
            [orange.LogisticRegressionLearner(), orange.TreeLearner(), orange.NaiveBayesLearner()],
            k=2,
        ),
    ),
    (
        "linear",
        orange.LogisticRegressionLearner(
            preprocessors=[Impute(), Continuize(), Normalize(), Projecting(), Normalize()]
        ),
    ),
    (
        "linear",
        orange.LogisticRegressionLearner(preprocessors=[Discretize(), Continuize(), Impute()]),
    ),
]


@pytest.mark.parametrize(("classes", "threshold"), [(3, None), (2, None), (2, "bad"), (2, "good")])
@pytest.mark.parametrize(("engine", "learner"), ORANGE, ids=lambda e: getattr(e, "name", ""))
def test_orange_models_with_missing_values_and_thresholds(engine, learner, classes, threshold):
    data = people(300, classes, missing=0.1)
    model = seeded(learner)(data[:180])
    if threshold:
        model = with_threshold(model, threshold, 0.3)
    result = analyze(model, data[150:], NUMERIC, 20, 5)
    assert result.method == engine
    np.testing.assert_array_equal(result.prediction, model(data[150:]))
    expected = plain_loop(model, data[150:], NUMERIC, (5, 10, 15, 20))
    assert_flips(result, expected)
    assert_flips(analyze(model, data[150:], NUMERIC, 20, 5, method="general"), expected)


@pytest.mark.parametrize(("engine", "learner"), ORANGE, ids=lambda e: getattr(e, "name", ""))
def test_engines_leave_few_questions_to_the_model(engine, learner, monkeypatch):
    data = people(500)
    model, asked = seeded(learner)(data[:250]), []
    labels = ModelAdapter.labels
    monkeypatch.setattr(ModelAdapter, "labels", lambda j, q: asked.append(len(q)) or labels(j, q))
    analyze(model, data[250:], NUMERIC, 10)
    assert sum(asked) < 0.02 * 250 * 3 * 20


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


def test_a_class_that_training_lacks():
    data = people(300, 3)
    training = data[data.Y != 0]
    for learner in (orange.LogisticRegressionLearner(), orange.NaiveBayesLearner()):
        model = learner(training)
        result = analyze(model, data, NUMERIC)
        assert result.method != "general"
        assert_flips(result, plain_loop(model, data, NUMERIC))


@pytest.mark.parametrize(
    "wrap",
    [
        lambda inner: FixedThresholdClassifier(inner, threshold=0.3),
        lambda inner: FixedThresholdClassifier(inner, threshold=0.3, pos_label=0),
        lambda inner: TunedThresholdClassifierCV(inner, cv=2),
    ],
)
def test_scikit_learns_threshold_wrappers(wrap):
    x, y = sample("smooth", 2)
    for engine, model in (
        (
            "linear",
            wrap(make_pipeline(scalers.StandardScaler(), linear_model.LogisticRegression())),
        ),
        ("k-NN", make_pipeline(scalers.StandardScaler(), wrap(Neighbors(10)))),
    ):
        result = analyze(model.fit(x, y), x, range(4))
        assert result.method == engine
        assert_flips(result, plain_loop(model.predict, x, range(4)))


class Contrary(linear_model.LogisticRegression):
    def predict(self, x):
        return (self.predict_proba(x)[:, 1] > 0.8).astype(int)


class Squaring(scalers.StandardScaler):
    def transform(self, x):
        return super().transform(x) ** 2


def patched():
    model = linear_model.LogisticRegression()
    model.predict = lambda x: (model.predict_proba(x)[:, 1] > 0.8).astype(int)
    return model


@pytest.mark.parametrize(
    "model",
    [
        Contrary(),
        patched(),
        make_pipeline(Squaring(), linear_model.LogisticRegression()),
        make_pipeline(KernelPCA(3), linear_model.LogisticRegression()),
        svm.SVC(kernel="sigmoid"),
        Neighbors(metric="cosine"),
        XGBClassifier(n_estimators=5, booster="dart", rate_drop=0.5, n_jobs=1),
    ],
    ids=lambda e: str(e)[:30],
)
def test_what_is_not_recognised_takes_the_general_path(model):
    x, y = sample("smooth", 2)
    result = analyze(model.fit(x, y), x, range(4))
    assert result.method == "general"
    assert_flips(result, plain_loop(model.predict, x, range(4)))


def test_orange_subclasses_that_override_prediction():
    class Strict(SklModel):
        def predict(self, x):
            return (self.skl_model.predict_proba(x)[:, 1] > 0.8).astype(float)

    class RawRule(SklModel):
        def __call__(self, data, ret=0):
            return (data.get_column("age") > 40).astype(float)

    data = people()
    for kind in (Strict, RawRule):
        model = orange.SGDClassificationLearner(loss="log_loss", random_state=0)(data)
        model.__class__ = kind
        result = analyze(model, data, NUMERIC)
        assert result.method == "general"
        assert_flips(result, plain_loop(model, data, NUMERIC))


def test_an_engine_that_the_model_contradicts_is_dropped(monkeypatch):
    x, y = sample("smooth", 2)
    model = linear_model.LogisticRegression().fit(x, y)
    monkeypatch.setattr(linear, "sign_or_highest", lambda _: Bands.at([2.0]))
    with pytest.warns(RuntimeWarning, match="contradicted"):
        result = analyze(model, x, range(4))
    assert result.method == "general"
    assert_flips(result, plain_loop(model.predict, x, range(4)))


@pytest.mark.parametrize("where", ["__init__", "sweep"])
def test_a_surprise_in_an_engine_warns_and_takes_the_general_path(where, monkeypatch):
    x, y = sample("smooth", 2)
    model = linear_model.LogisticRegression().fit(x, y)
    monkeypatch.setattr(linear.LinearEngine, where, lambda *_: {}["_private"])
    with pytest.warns(RuntimeWarning, match="_private"):
        result = analyze(model, x, range(4))
    assert result.method == "general"
    assert_flips(result, plain_loop(model.predict, x, range(4)))


@pytest.mark.filterwarnings("ignore:The fast engine")
@pytest.mark.parametrize("silent", range(3))
def test_an_svm_with_a_class_weighted_to_zero(silent):
    x, y = sample("smooth", 3)
    model = svm.SVC().fit(x, y, sample_weight=(y != silent).astype(float))
    assert_flips(analyze(model, x, range(4)), plain_loop(model.predict, x, range(4)))


def run_python(code, **environment):
    done = subprocess.run(
        [sys.executable, "-c", code],
        capture_output=True,
        text=True,
        cwd=ROOT,
        env=os.environ | environment,
    )
    assert done.returncode == 0, done.stderr
    return done.stdout.split()


FOREST = """
import sys, numpy as np
from orangecontrib.doubt import analyze
print([m for m in ("Orange", "AnyQt", "numba") if m in sys.modules] == [])
from sklearn.ensemble import RandomForestClassifier
x = np.random.default_rng(0).random((3000, 3))
model = RandomForestClassifier(3).fit(x, x[:, 0] > 0.5)
print(analyze(model, x[:500]).method, "numba" in sys.modules, analyze(model, x).method)
"""


def test_only_a_large_job_loads_numba_even_with_nowhere_to_cache():
    # With only IPython's locator, Numba finds no cache folder, as on a read-only install.
    output = run_python(FOREST, NUMBA_CACHE_LOCATOR_CLASSES="IPythonCacheLocator")
    assert output == ["True", "general", "False", "trees"]


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize(
    "estimator", [e for _, e in ESTIMATORS] + LINKED, ids=lambda e: str(e)[:40]
)
def test_links_give_the_models_own_probabilities_and_margins(estimator, classes):
    x, y = sample("smooth", classes)
    x = np.abs(x)
    model = fitted(estimator, x, y)
    decomposed = decompose(model, (), True)
    scores = decomposed.engine.sweep(
        x, np.zeros(1, int), ListedGrid(np.tile(x[:, 0], (1, 2, 1, 1)))
    ).start
    if hasattr(model, "predict_proba") and not (isinstance(model, svm.SVC) and classes > 2):
        own = model.predict_proba(x).T[classes == 2 :]
        lower, upper = decomposed.link.between(scores)
        assert ((lower <= own) & (own <= upper)).all() and np.median(upper - lower) < 0.021
        if (exact := decomposed.link.exactly((scores.lower + scores.upper) / 2)) is not None:
            tight = (scores.upper - scores.lower).max(axis=0) < 1e-6
            np.testing.assert_allclose(exact[:, tight], own[:, tight], atol=1e-9)
            assert tight.mean() > 0.3
    if hasattr(model, "decision_function") and getattr(model, "boosting_type", "") != "rf":
        own = model.decision_function(x).T
        lower, upper = decomposed.margins(scores)
        assert ((lower <= own) & (own <= upper)).all() and np.median(upper - lower) < 1e-3


def test_any_model_is_asked_only_about_steps_that_reach_another_bin(monkeypatch):
    x, y = sample("smooth", 2)
    model, asked = make_pipeline(ORDINAL_BINS, naive_bayes.CategoricalNB()).fit(x, y), []
    expected, labels = plain_loop(model.predict, x, range(4), range(1, 11)), ModelAdapter.labels
    monkeypatch.setattr(ModelAdapter, "labels", lambda j, q: asked.append(len(q)) or labels(j, q))
    assert_flips(analyze(model, x, range(4), 10), expected)
    assert sum(asked) < 0.05 * len(x) * 4 * 20


def test_a_feature_that_also_feeds_a_missing_indicator():
    x, y = sample("smooth", 2)
    x[np.random.default_rng(0).random(x.shape) < 0.15] = np.nan
    model = make_pipeline(SimpleImputer(add_indicator=True), Neighbors(algorithm="kd_tree"))
    result = analyze(model.fit(x, y), x, range(4), missing=True)
    assert result.method == "k-NN"
    assert_flips(result, plain_loop(model.predict, x, range(4)))
    asked = analyze(model, x, range(4), method="general", missing=True)
    np.testing.assert_array_equal(result.first_steps, asked.first_steps)


def test_oranges_stacking_of_regressions():
    data = Table("housing")
    members = [LinearRegressionLearner(), TreeLearner()]
    model, names = StackedRegressionLearner(members, k=2)(data[::3]), ["RM", "LSTAT", "CRIM"]
    result = analyze(model, data, names, cutoffs=[18, 25])
    assert result.method == "linear + trees"
    assert_flips(result, plain_loop(lambda d: np.digitize(model(d), [18, 25]), data, names))


WARMING = """
import numpy as np
from sklearn.tree import DecisionTreeClassifier
from orangecontrib.doubt import analyze, recourse
from orangecontrib.doubt.engines.compiled import neighbors, tree_boxes, tree_ways, trees
from orangecontrib.doubt.warming import warm_up
from numba.core.compiler_lock import global_compiler_lock
x = np.random.default_rng(0).random((300, 3))
model = DecisionTreeClassifier().fit(x, x.sum(axis=1) > 1.5)
with global_compiler_lock:  # as if it took for ever
    thread = warm_up()
    print(analyze(model, x).method)
thread.join()
loops = trees.sweep_trees, tree_boxes.add_leaves, tree_boxes.tally_leaves
loops += neighbors.sweep_neighbors, tree_ways.search_leaves
ready = [list(loop.signatures) for loop in loops]
analyze(model, x, joint=True).to_frame(), recourse(model, x[:20], True)
print(analyze(model, x).method, all(ready) and ready == [loop.signatures for loop in loops])
"""


def test_a_small_job_does_not_wait_for_the_warming_and_a_later_one_compiles_nothing():
    assert run_python(WARMING) == ["general", "trees", "True"]
