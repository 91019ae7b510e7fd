"""A wrong engine or lineage costs time, and never the answer.

Each test plants a small error in our copy of a model, and holds the result to a plain loop over the
model's own predictions.
"""

import copy
import warnings

import numpy as np
import pandas as pd
import pytest
from helpers import NUMERIC, changed, people, plain_loop
from Orange import classification as orange
from Orange.data import Table
from Orange.ensembles.stack import StackedClassificationLearner
from sklearn import ensemble, linear_model, naive_bayes, neighbors, neural_network, svm, tree
from sklearn.calibration import CalibratedClassifierCV
from sklearn.decomposition import PCA
from sklearn.feature_selection import SelectKBest
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import KBinsDiscretizer, MinMaxScaler, StandardScaler
from xgboost import XGBClassifier

from orangecontrib.doubt import DoubtError, analyze, audit, recourse
from orangecontrib.doubt.adapters.orange.learners import seeded
from orangecontrib.doubt.adapters.sklearn import steps
from orangecontrib.doubt.core.model import lineage
from orangecontrib.doubt.core.model.decision import Bands, Bounds
from orangecontrib.doubt.core.search import blocks
from orangecontrib.doubt.engines import neighbors as neighbors_engine
from orangecontrib.doubt.engines.additive import bayes, linear
from orangecontrib.doubt.engines.network import engine as network
from orangecontrib.doubt.engines.svm import from_libsvm
from orangecontrib.doubt.engines.trees.engine import TreeEngine

pytestmark = pytest.mark.usefixtures("compiled")

#: Every planted error is this share of the number that it is planted in.
ERROR = 0.003
LIMIT, STEPS = 10, range(1, 11)
TABLE = people(900, missing=0.04)
FRAME = pd.DataFrame(people(900).X[:, :3], columns=NUMERIC)
HOLES = pd.DataFrame(TABLE.X[:, :3], columns=NUMERIC)


def after_init(kind, spoil):
    """Return a plant that spoils each new object of this class."""

    def plant(monkeypatch):
        init = kind.__init__
        monkeypatch.setattr(
            kind, "__init__", lambda own, *a, **k: (init(own, *a, **k), spoil(own))[0]
        )

    return plant


def scaling(name):
    return lambda engine: setattr(engine, name, getattr(engine, name) * (1 + ERROR))


def wrong_leaves(engine):
    engine.forest.value[:] += ERROR * np.abs(engine.forest.value).max()


def wrong_thresholds(engine):
    engine.forest.nodes["threshold"] *= 1 + ERROR


def wrong_tables(engine):
    engine.table *= 1 + ERROR


def wrong_points(engine):
    engine.points = engine.points + ERROR
    engine.squared_norms = (engine.points**2).sum(axis=1)


def wrong_duals(monkeypatch):
    duals = from_libsvm._pair_duals
    monkeypatch.setattr(from_libsvm, "_pair_duals", lambda model: duals(model) * (1 + ERROR))


def wrong_layers(monkeypatch):
    classifier = network.classifier

    def spoilt(estimator):
        if not hasattr(estimator, "coefs_"):
            return classifier(estimator)
        twin = copy.deepcopy(estimator)
        twin.coefs_[0] *= 1 + ERROR
        return classifier(twin)

    monkeypatch.setattr(network, "classifier", spoilt)


def wrong_decision(monkeypatch):
    """The scores stay right, so only the labels beside the boundary can tell."""
    monkeypatch.setattr(linear, "sign_or_highest", lambda _: Bands.at([10 * ERROR]))


def wrong_sweep(monkeypatch):
    steps = linear._LinearSweep.steps
    monkeypatch.setattr(
        linear._LinearSweep, "steps", lambda *a: Bounds(*(end + ERROR for end in steps(*a)))
    )


def wrong_step(kind, spoil):
    """Return a plant that spoils each lineage step of this class as it is made."""

    def plant(monkeypatch):
        new = kind.__new__
        monkeypatch.setattr(
            kind, "__new__", lambda cls, *a, **k: new(cls, *spoil(*new(cls, *a, **k)))
        )

    return plant


def wrong_projection(monkeypatch):
    weights = steps.projection_weights
    monkeypatch.setattr(
        steps,
        "projection_weights",
        lambda s: None if (w := weights(s)) is None else w * (1 + ERROR),
    )


def wrong_selection(monkeypatch):
    """The lineage takes the column that is dropped for one that is kept."""
    transformed = steps.transformed

    def spoilt(step, columns):
        return transformed(step, columns[::-1] if isinstance(step, SelectKBest) else columns)

    monkeypatch.setattr("orangecontrib.doubt.adapters.sklearn.trace.transformed", spoilt)


def scaled(estimator):
    return make_pipeline(StandardScaler(), estimator)


def logistic(*front):
    return make_pipeline(*front, linear_model.LogisticRegression(C=100))


def forest():
    return ensemble.RandomForestClassifier(10, min_samples_leaf=5, random_state=0)


WEIGHTS = after_init(linear.LinearEngine, scaling("weights"))
LEAVES, THRESHOLDS = after_init(TreeEngine, wrong_leaves), after_init(TreeEngine, wrong_thresholds)
AFFINE = wrong_step(lineage.Affine, lambda s, d, m, a: (s, d * (1 + ERROR), m, a))
FILL = wrong_step(lineage.Fill, lambda value: (value * (1 + ERROR),))
CLIP = wrong_step(lineage.Clip, lambda low, high: (low + ERROR, high - ERROR))
BINS = wrong_step(lineage.Bins, lambda edges: (np.multiply(edges, 1 + ERROR),))
LOOKUP = wrong_step(lineage.Lookup, lambda table: (table * (1 - ERROR),))
ORDINAL = KBinsDiscretizer(8, encode="ordinal", strategy="uniform")
DUMMIES = KBinsDiscretizer(8, encode="onehot-dense", strategy="uniform")
VOTERS = [("a", scaled(linear_model.RidgeClassifier())), ("b", scaled(svm.LinearSVC()))]
MEMBERS = [seeded(orange.LogisticRegressionLearner()), orange.NaiveBayesLearner()]

#: name: (the plant, a model that it spoils)
IN_ENGINES = {
    "linear": (WEIGHTS, logistic(StandardScaler())),
    "linear, margins only": (WEIGHTS, scaled(svm.LinearSVC())),
    "linear, decision": (wrong_decision, logistic(StandardScaler())),
    "linear, sweep": (wrong_sweep, logistic(StandardScaler())),
    "linear, Orange": (WEIGHTS, orange.LogisticRegressionLearner()),
    "Gaussian Bayes": (after_init(bayes.GaussianBayes, scaling("means")), naive_bayes.GaussianNB()),
    "Orange's Bayes": (after_init(bayes.TableBayes, wrong_tables), orange.NaiveBayesLearner()),
    "forest, leaves": (LEAVES, forest()),
    "forest, thresholds": (THRESHOLDS, forest()),
    "tree, thresholds": (THRESHOLDS, tree.DecisionTreeClassifier(random_state=0)),
    "Orange's tree": (THRESHOLDS, orange.TreeLearner()),
    "XGBoost": (LEAVES, XGBClassifier(n_estimators=20, n_jobs=1)),
    "RBF SVM": (wrong_duals, scaled(svm.SVC())),
    "polynomial SVM": (wrong_duals, scaled(svm.SVC(kernel="poly", coef0=1))),
    "Orange's SVM": (wrong_duals, seeded(orange.SVMLearner(probability=True))),
    "k-NN": (
        after_init(neighbors_engine.NeighborsEngine, wrong_points),
        scaled(neighbors.KNeighborsClassifier()),
    ),
    "net": (wrong_layers, scaled(neural_network.MLPClassifier((8,), max_iter=300, random_state=0))),
    "calibration": (WEIGHTS, CalibratedClassifierCV(scaled(svm.LinearSVC()), cv=2)),
    "votes, no scores": (
        after_init(linear.LinearEngine, lambda engine: engine.bias.__iadd__(ERROR)),
        ensemble.VotingClassifier(VOTERS),
    ),
}
IN_LINEAGE = {
    "affine": (AFFINE, logistic(StandardScaler())),
    "affine, trees": (AFFINE, scaled(forest())),
    "affine, Orange": (AFFINE, seeded(orange.SVMLearner())),
    "fill": (FILL, orange.LogisticRegressionLearner()),
    "clip": (CLIP, logistic(MinMaxScaler(clip=True))),
    "bins": (BINS, logistic(ORDINAL)),
    "bins, Orange": (BINS, orange.NaiveBayesLearner()),
    "bins of a member": (BINS, StackedClassificationLearner(MEMBERS)),
    "lookup": (LOOKUP, logistic(DUMMIES)),
    "lookup, Orange": (LOOKUP, orange.LogisticRegressionLearner()),
    "projection": (wrong_projection, logistic(StandardScaler(), PCA(2))),
    "selection": (wrong_selection, logistic(StandardScaler(), SelectKBest(k=2))),
}
PLANTS = IN_ENGINES | IN_LINEAGE


def fitted(learner):
    """Return a model, its function for labels, 500 new rows, and the training rows."""
    if isinstance(learner, orange.Learner):
        model = learner(TABLE[:400])
        return model, model, TABLE[400:], TABLE[:400]
    model = learner.fit(FRAME[:400], TABLE.Y[:400])
    return model, model.predict, FRAME[400:].reset_index(drop=True), FRAME[:400]


def one_row(data, index):
    return data[index : index + 1]


def run(job):
    """Return a job's answer, and whether it warned that it had to do without its shortcuts."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        answer = job()
    return answer, any("fast engine failed" in str(each.message) for each in caught)


@pytest.mark.parametrize("name", PLANTS)
def test_the_answer_is_the_plain_loops_on_one_row_and_on_500(name, monkeypatch):
    plant, learner = PLANTS[name]
    model, predict, data, _ = fitted(learner)
    expected = plain_loop(predict, data, NUMERIC, STEPS)
    sound, warned = run(lambda: analyze(model, data, NUMERIC, LIMIT))
    assert sound.method != "general" and not warned

    plant(monkeypatch)
    with monkeypatch.context() as unchecked:
        unchecked.setattr(blocks, "verify_block", lambda *_: None)
        is_misjudged = (analyze(model, data, NUMERIC, LIMIT).first_flip != expected).any(
            axis=(1, 2)
        )
    result, warned = run(lambda: analyze(model, data, NUMERIC, LIMIT))
    assert warned and result.method == "general"
    np.testing.assert_array_equal(result.first_flip, expected)
    for row in [*np.flatnonzero(is_misjudged)[:3], sound.most_fragile()[0]]:
        alone, _ = run(lambda row=row: analyze(model, one_row(data, row), NUMERIC, LIMIT))
        np.testing.assert_array_equal(alone.first_flip[0], expected[row])


@pytest.mark.parametrize("name", ["affine", "affine, trees", "affine, Orange", "bins", "clip"])
def test_the_path_without_an_engine_does_not_trust_the_lineage_either(name, monkeypatch):
    plant, learner = PLANTS[name]
    model, predict, data, _ = fitted(learner)
    plant(monkeypatch)
    result, warned = run(lambda: analyze(model, data, NUMERIC, LIMIT, method="general"))
    assert warned
    np.testing.assert_array_equal(result.first_flip, plain_loop(predict, data, NUMERIC, STEPS))


def test_a_missing_value_that_is_filled_wrongly_shows_in_one_row_of_many(monkeypatch):
    model = logistic(SimpleImputer(), StandardScaler()).fit(HOLES, TABLE.Y)
    data = FRAME.copy()
    data.loc[777, "age"] = np.nan
    members = [("a", model), ("b", logistic(SimpleImputer(strategy="median"), StandardScaler()))]
    voting = ensemble.VotingClassifier(members, voting="soft").fit(HOLES, TABLE.Y)
    FILL(monkeypatch)
    assert not run(lambda: analyze(voting, FRAME, NUMERIC))[1]
    assert run(lambda: analyze(voting, data, NUMERIC))[1]


@pytest.mark.parametrize("rows", [1, 200])
def test_a_bound_that_is_a_little_low_proves_nothing(rows, monkeypatch):
    model, _, data, _ = fitted(logistic(StandardScaler()))
    upper_bound = linear.LinearEngine.upper_bound
    monkeypatch.setattr(
        linear.LinearEngine,
        "upper_bound",
        lambda *a: (p := upper_bound(*a))._replace(most=p.most - ERROR),
    )
    result, warned = run(lambda: analyze(model, data[:rows], NUMERIC, joint=True))
    assert warned and not result.proven.any()


@pytest.mark.parametrize("name", ["linear", "forest, thresholds", "affine", "bins, Orange"])
def test_a_wrong_copy_gives_no_false_way_and_no_proof(name, monkeypatch):
    plant, learner = PLANTS[name]
    model, predict, data, training = fitted(learner)
    lacking = data[np.asarray(predict(data)) == 0][:3]
    plant(monkeypatch)
    for rows in (one_row(lacking, 0), lacking):
        ways, warned = run(lambda rows=rows: recourse(model, rows, 1, reference=training))
        assert warned and ways.found.all() and (predict(ways.best()) == 1).all()


def late_failure(monkeypatch):
    """Return a result whose error the search has missed, with its model and rows."""
    model, _, data, _ = fitted(logistic(StandardScaler()))
    with monkeypatch.context() as missed:
        after_init(linear.LinearEngine, lambda engine: engine.bias.__iadd__(0.2))(missed)
        missed.setattr("orangecontrib.doubt.core.model.evaluator.compare_engine", lambda *_: None)
        missed.setattr(
            "orangecontrib.doubt.core.model.evaluator.Evaluator.require", lambda *_: None
        )
        result = analyze(model, data, NUMERIC, LIMIT)
    return result, model, data


@pytest.mark.parametrize(
    "ask",
    [
        lambda r: r.to_frame(),
        lambda r: r.flipped(),
        lambda r: r.chance,
        lambda r: r.rough_chances(),
        lambda r: audit(r),
    ],
    ids=["table", "flipped", "chance", "rough chance", "audit"],
)
def test_an_error_that_shows_later_corrects_the_result(ask, monkeypatch):
    result, model, data = late_failure(monkeypatch)
    expected = plain_loop(model.predict, data, NUMERIC, STEPS)
    assert (result.first_flip != expected).any()
    assert run(lambda: ask(result))[1]
    np.testing.assert_array_equal(result.first_flip, expected)
    table = result.to_frame()
    for name in NUMERIC:
        tipped = changed(data, name, table["Tipping point"].fillna(0))
        own = table["Flip feature"] == name
        assert (model.predict(tipped) != model.predict(data))[own].all()


def test_only_a_model_that_has_changed_is_said_to_have(monkeypatch):
    result, model, data = late_failure(monkeypatch)
    model.fit(FRAME[400:], TABLE.Y[400:])
    with pytest.raises(DoubtError, match="has changed"):
        result.to_frame()


@pytest.mark.parametrize("rows", [1, 303])
def test_a_model_whose_answer_follows_the_place_in_the_batch_is_refused(rows):
    class EqualizedOdds(orange.Model):
        """Like Orange3-Fairness's, it seeds its draws anew at each call."""

        def predict_storage(self, data):
            lots = np.random.RandomState(42).random_sample(len(data))
            return np.where(lots < 0.1, 1 - inner(data), inner(data)).astype(float)

    data = Table("heart_disease")
    inner = orange.NaiveBayesLearner()(data)
    with pytest.raises(DoubtError, match="different classes for the same row"):
        analyze(EqualizedOdds(data.domain), data[:rows], ["age"], limit=1e-6, step=1e-6)


def test_a_class_that_only_a_later_block_has_is_verified_too(monkeypatch):
    x = np.linspace(1, 9, 900)[:, None]
    model = tree.DecisionTreeClassifier().fit(x, np.digitize(x[:, 0], (4, 6, 7)))

    def wrong_third_class(engine):
        value = engine.forest.value
        value[value[:, 2] == 1, 2] -= ERROR

    after_init(TreeEngine, wrong_third_class)(monkeypatch)
    monkeypatch.setattr(blocks, "BLOCK_CELLS", 2000)
    monkeypatch.setattr("orangecontrib.doubt.core.model.probes.STRETCHES", np.array([0.0, 1]))
    assert not run(lambda: analyze(model, x[:300], [0]))[1]
    assert run(lambda: analyze(model, x, [0]))[1]
