"""Every engine that bounds boxes must pass these: its bounds hold, and its proofs are true."""

import itertools

import estimators as classifiers
import numpy as np
import pytest
import test_regressors as regressors
from helpers import NUMERIC, people
from Orange.data import Table
from sklearn import ensemble, svm

from orangecontrib.doubt import Nudge, analyze
from orangecontrib.doubt.adapters.orange.learners import seeded, with_threshold
from orangecontrib.doubt.adapters.sklearn.adapter import SklearnAdapter
from orangecontrib.doubt.core.model.engine import Boxes
from orangecontrib.doubt.core.search.joint import search as joint
from orangecontrib.doubt.engines.common import quadratic
from orangecontrib.doubt.engines.network.relaxation import LinearRelaxation
from orangecontrib.doubt.engines.svm import series
from orangecontrib.doubt.engines.trees.engine import TreeEngine

NO_PROOFS = ("k-NN", "linear + k-NN", "general")
ALL = classifiers.ESTIMATORS + classifiers.COMPOSED
CLASSIFIERS = [model for engine, model in ALL if engine not in NO_PROOFS]
CLASSIFIERS.append(svm.SVC(kernel="poly", degree=2, coef0=1))
REGRESSORS = [model for engine, model in regressors.REGRESSORS if engine not in NO_PROOFS]
LEARNERS = [learner for engine, learner in classifiers.ORANGE if engine not in NO_PROOFS]
MIXED = [Nudge(), Nudge(tolerance=0.4, low=0, high=2), Nudge(spread=3), Nudge(spread=8, whole=True)]
CUTOFFS = (5.4, 6.5, 7.1)


def short(model):
    return getattr(model, "name", str(model)[:40])


@pytest.fixture(autouse=True)
def _small_budget(monkeypatch):
    monkeypatch.setattr(joint, "MAX_PARTS", 300)


def shares(size, count=150):
    """Points from −1 to 1: every corner, and random ones on the faces and inside."""
    corners = list(itertools.product((-1, 1), repeat=size))
    return np.vstack(
        (corners, np.random.default_rng(0).uniform(-1.4, 1.4, (count, size)).clip(-1, 1))
    )


def moved(result, x, percents):
    """(rows, points, columns) from as many percents of the first columns."""
    points = np.repeat(x[:, None], percents.shape[1], axis=1)
    for index, move in enumerate(result.plan.moves):
        new = move.by_percent(points[..., index], percents[..., index])
        points[..., index] = np.where(percents[..., index] == 0, points[..., index], new)
    return points


def flips(predict, result, points):
    labels = predict(points.reshape(-1, points.shape[2])).reshape(points.shape[:2])
    return labels != result.prediction[:, None]


def check_claims(predict, x, result):
    """No sampled flip in a proven box; each reported flip is real, and needs all its features."""
    size, sizes = len(result.features), np.append(0, result.plan.steps)
    sampled = moved(result, x, sizes[result.proven_to, None, None] * shares(size))
    assert not flips(predict, result, sampled).any(), "a false proof"
    put_back = np.vstack((np.ones(size), 1 - np.eye(size)))
    tried = flips(predict, result, moved(result, x, result.moves[:, None] * put_back))
    np.testing.assert_array_equal(tried[:, 0], result.doubt)
    assert not (tried[:, 1:] & (result.moves != 0)).any()
    assert (result.proven_to > 0).any() and (np.count_nonzero(result.moves, axis=1) > 1).any()


def check_classifier(estimator, classes):
    x, y = classifiers.sample("smooth", classes)
    model = classifiers.fitted(estimator, x, y)
    result = analyze(model, x[180:], dict(enumerate(MIXED)), 20, 4, joint=True)
    check_claims(model.predict, x[180:], result)


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("estimator", CLASSIFIERS, ids=short)
def test_no_sampled_flip_in_a_proven_box(estimator, classes):
    check_classifier(estimator, classes)


@pytest.mark.parametrize("estimator", REGRESSORS, ids=short)
def test_no_sampled_band_change_in_a_proven_box(estimator):
    x, y = regressors.sample(ties=False)
    model = regressors.fitted(estimator, x, y)
    result = analyze(model, x[180:], dict(enumerate(MIXED)), 20, 4, joint=True, cutoffs=CUTOFFS)
    check_claims(lambda points: np.digitize(model.predict(points), CUTOFFS), x[180:], result)


@pytest.mark.parametrize(("classes", "threshold"), [(3, None), (2, "bad")])
@pytest.mark.parametrize("learner", LEARNERS, ids=short)
def test_orange_models_with_missing_values(learner, classes, threshold):
    data = people(300, classes, missing=0.1)
    model = seeded(learner)(data[:200])
    model = with_threshold(model, threshold, 0.3) if threshold else model
    nudges = dict(zip(NUMERIC, (Nudge(), Nudge(whole=True), Nudge()), strict=True))
    result = analyze(model, data[200:], nudges, 20, 4, joint=True)
    domain = data.domain

    def predict(points):
        return model(Table.from_numpy(domain, points, np.zeros(len(points))))

    check_claims(predict, data.X[200:], result)


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("estimator", CLASSIFIERS, ids=short)
def test_whole_numbers_match_an_exhaustive_search(estimator, classes):
    """Few distinct values, so that points land on thresholds and votes tie."""
    x, y = classifiers.sample("ties", classes)
    model, x = classifiers.fitted(estimator, x, y), np.unique(x, axis=0)[::2]
    result = analyze(model, x, dict.fromkeys(range(4), Nudge(spread=50, whole=True)), 4, 2, True)
    shifts = np.array(list(itertools.product(range(-2, 3), repeat=4)))
    flipped = flips(model.predict, result, x[:, None] + shifts)
    first = np.where(flipped, np.abs(shifts).max(axis=1), 3).min(axis=1)
    assert (result.proven_to < first).all(), "a false proof"
    np.testing.assert_array_equal(result.distance, np.where(first < 3, 2 * first, np.inf))


def every_cell(forest, row, percent):
    """A point between each two thresholds of each column, as float32 sees them."""
    axes = []
    for column, value in enumerate(row):
        low, high = np.sort(value * (100 + np.array([-percent, percent])) / 100)
        trees = [member.tree_ for member in forest.estimators_]
        edges = np.concatenate([tree.threshold[tree.feature == column] for tree in trees])
        near = np.float32(edges)
        axis = np.concatenate((near, np.nextafter(near, np.float32(9)), [low, high]))
        axes.append(np.unique(axis[(low <= axis) & (axis <= high)]))
    return np.array(list(itertools.product(*axes)))


@pytest.mark.parametrize(("kind", "step"), [("smooth", 5), ("float32", 1e-5)])
def test_a_forest_with_tied_votes_matches_every_cell(kind, step):
    x, y = classifiers.sample(kind, 2)
    model = classifiers.fitted(ensemble.RandomForestClassifier(4), x[:, :3], y)
    x = x[220:, :3]
    result = analyze(model, x, range(3), 2 * step, step, joint=True)
    for percent in result.plan.steps:
        cells = (every_cell(model, row, percent) for row in x)
        flipped = np.array([len(set(model.predict(points))) > 1 for points in cells])
        assert 0 < flipped.sum() < len(x)
        np.testing.assert_array_equal(result.distance <= percent, flipped)
        np.testing.assert_array_equal(result.proven_to * step >= percent, ~flipped)


def test_leaves_that_differ_in_their_last_bit_do_not_share_a_tie():
    x = np.array([[100.0, 100], [101.5, 100], [100, 101.5], [101.5, 101.5]])
    model = ensemble.RandomForestClassifier(2, bootstrap=False, max_features=None)
    model.fit(x, [0, 0, 0, 1])
    for member, (first, second) in zip(model.estimators_, ((1.0, 0.0), (0.0, 1.0)), strict=True):
        member.tree_.value[:] = first, second
    far_corner = model.estimators_[0].apply(x[3:])
    model.estimators_[0].tree_.value[far_corner, 0, 0] = np.nextafter(1, 0)
    assert model.predict(x).tolist() == [0, 0, 0, 1]
    assert analyze(model, x[:1], range(2), joint=True).moves.tolist() == [[1, 1]]


def check_bounds(engine, x, predict=None):
    """Boxes of many sizes, of which the last column does not move."""
    random = np.random.default_rng(1)
    radius = 10 ** random.uniform(-3, 0.3, (len(x), 1)) * random.random(x.shape) * (1, 1, 1, 0)
    points = (x[:, None] + radius[:, None] * shares(4)).reshape(-1, 4)
    at = engine.at(points)
    lower, upper = (bound.reshape(len(bound), len(x), -1) for bound in at)
    assert np.median(upper - lower) < 1e-3
    scores = (lower + upper) / 2
    if predict:
        assert ((at.lower <= predict(points)) & (predict(points) <= at.upper)).all()
    box = engine.box(x - radius, x + radius, np.arange(3))
    assert ((box.lower <= scores.min(axis=2)) & (scores.max(axis=2) <= box.upper)).all(), "a bound"
    weights = random.normal(size=(len(x), len(scores)))
    upper_bound = engine.upper_bound(Boxes(x - radius, x + radius, np.arange(3), weights))
    assert (np.einsum("bs,sbp->bp", weights, scores).max(axis=1) <= upper_bound.most).all(), (
        "a bound"
    )


def engine_on_columns(model, x, cutoffs=()):
    """The model's engine, for points in the user's own columns."""
    adapter = SklearnAdapter(model, x, cutoffs)
    attached = adapter.attach_engine(range(4), True)
    columns = [attached.routes[name][0] for name in range(4)]
    # Whatever else it reads stays that of the first row.
    weights = np.zeros((5, adapter.matrix().shape[1]))
    weights[4], weights[:, columns] = adapter.matrix()[0], np.eye(5, 4)
    return OnColumns(attached.engine, weights, np.array(columns))


class OnColumns:
    def __init__(self, engine, weights, columns):
        self.engine, self.weights, self.columns = engine, weights, columns

    def full(self, points):
        return points @ self.weights[:4] + self.weights[4]

    def at(self, points):
        return self.engine.at(self.full(points))

    def box(self, low, high, sides):
        return self.engine.box(self.full(low), self.full(high), self.columns[sides])

    def upper_bound(self, boxes):
        low, high, sides, weights = boxes
        return self.engine.upper_bound(
            Boxes(self.full(low), self.full(high), self.columns[sides], weights)
        )


def check_classifier_bounds(estimator, classes):
    x, y = classifiers.sample("smooth", classes)
    with np.errstate(all="ignore"):
        check_bounds(engine_on_columns(classifiers.fitted(estimator, x, y), x), x[:80])


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("estimator", CLASSIFIERS, ids=short)
def test_bounds_contain_sampled_scores(estimator, classes):
    check_classifier_bounds(estimator, classes)


@pytest.mark.parametrize("estimator", [svm.SVC(), svm.SVC(kernel="poly", coef0=1)], ids=short)
def test_bounds_of_kernels_with_too_many_sides_for_squares(estimator, monkeypatch):
    monkeypatch.setattr(series, "MAX_CURVED_SIDES", 2)
    check_classifier_bounds(estimator, 3)


@pytest.mark.parametrize("estimator", REGRESSORS, ids=short)
def test_bounds_contain_the_models_own_numbers(estimator):
    x, y = regressors.sample(ties=False)
    model = regressors.fitted(estimator, x, y)
    is_median = isinstance(model, ensemble.AdaBoostRegressor)  # whose scores are no prediction
    model = model[-1] if "standardscaler" in getattr(model, "named_steps", ()) else model
    with np.errstate(all="ignore"):
        engine = engine_on_columns(model, x, CUTOFFS)
        check_bounds(engine, x[:80], None if is_median else model.predict)


def without_gaps(monkeypatch):
    around = LinearRelaxation.around
    monkeypatch.setattr(LinearRelaxation, "around", lambda *a: around(*a)._replace(gap=0))
    return classifiers.net((8, 6, 7))


def without_the_rest(monkeypatch):
    upper_bound = quadratic.Quadratic.upper_bound
    monkeypatch.setattr(
        quadratic.Quadratic, "upper_bound", lambda *a: upper_bound(*a[:-1], 0 * a[-1])
    )
    return svm.SVC(gamma=8, C=100)


def a_little_low(monkeypatch):
    upper_bound = TreeEngine.upper_bound
    monkeypatch.setattr(
        TreeEngine, "upper_bound", lambda *a: (p := upper_bound(*a))._replace(most=p.most - 0.1)
    )
    return ensemble.RandomForestClassifier(6)


@pytest.mark.parametrize("break_a_bound", [without_gaps, without_the_rest, a_little_low])
def test_these_checks_catch_a_broken_bound(break_a_bound, monkeypatch):
    estimator = break_a_bound(monkeypatch)
    # The product's own check would notice the broken bound first.
    monkeypatch.setattr("orangecontrib.doubt.core.search.blocks.verify_block", lambda *_: None)
    with pytest.raises(AssertionError, match="a bound"):
        check_classifier_bounds(estimator, 2)
    with pytest.raises(AssertionError, match="a false proof"):
        check_classifier(estimator, 2)
