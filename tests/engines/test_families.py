"""Every engine is held to the answer of a plain loop over the model's own predictions."""

import numpy as np
import pytest
import sklearn
from estimators import COMPOSED, ESTIMATORS, LINKED, LOGISTIC, ORANGE, ORDINAL_BINS, fitted, sample
from helpers import NUMERIC, assert_flips, people, plain_loop
from Orange import classification as orange
from Orange.data import Table
from Orange.ensembles.stack import StackedRegressionLearner
from Orange.regression import LinearRegressionLearner, TreeLearner
from sklearn import ensemble, linear_model, naive_bayes, svm
from sklearn import preprocessing as scalers
from sklearn.calibration import CalibratedClassifierCV
from sklearn.impute import SimpleImputer
from sklearn.model_selection import FixedThresholdClassifier, TunedThresholdClassifierCV
from sklearn.neighbors import KNeighborsClassifier as Neighbors
from sklearn.pipeline import make_pipeline

from orangecontrib.doubt import Nudge, analyze
from orangecontrib.doubt.adapters.orange.learners import seeded, with_threshold
from orangecontrib.doubt.core.model.adapter import ModelAdapter
from orangecontrib.doubt.core.model.engine import IS_LARGE_JOB
from orangecontrib.doubt.core.model.grid import ListedGrid
from orangecontrib.doubt.engines.families import decompose

pytestmark = pytest.mark.usefixtures("compiled")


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


@pytest.mark.filterwarnings("ignore:The fast engine")
@pytest.mark.parametrize("silent", range(3))
def test_an_svm_with_a_class_weighted_to_zero(silent):
    x, y = sample("smooth", 3)
    model = svm.SVC().fit(x, y, sample_weight=(y != silent).astype(float))
    assert_flips(analyze(model, x, range(4)), plain_loop(model.predict, x, range(4)))


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize(
    "estimator", [e for _, e in ESTIMATORS] + LINKED, ids=lambda e: str(e)[:40]
)
def test_links_give_the_models_own_probabilities_and_margins(estimator, classes):
    x, y = sample("smooth", classes)
    x = np.abs(x)
    model = fitted(estimator, x, y)
    IS_LARGE_JOB.set(True)
    decomposed = decompose(model, ())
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
