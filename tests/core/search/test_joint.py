"""The joint search against closed forms, against trying every corner, and against itself."""

import itertools
import sys
import tracemalloc

import numpy as np
import pytest
from helpers import NUMERIC, changed, people
from Orange.classification import LogisticRegressionLearner
from sklearn.ensemble import GradientBoostingClassifier, RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import FixedThresholdClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

from orangecontrib.doubt import Nudge, analyze
from orangecontrib.doubt.adapters.orange.learners import with_threshold
from orangecontrib.doubt.core.search import blocks
from orangecontrib.doubt.core.search.joint import branch_and_bound as branch
from orangecontrib.doubt.core.search.joint import search as joint
from orangecontrib.doubt.core.search.joint.radius_search import RadiusSearch
from orangecontrib.doubt.core.util import batches
from orangecontrib.doubt.core.util.progress import Cancelled
from orangecontrib.doubt.engines.additive.linear import LinearEngine


def sample(features, classes=2):
    random = np.random.default_rng(features)
    x = random.lognormal(0, 0.3, (350, features))
    score = x @ random.normal(size=features) + x[:, 0] * x[:, 1] + random.normal(0, 0.3, 350)
    return x, np.digitize(score, np.quantile(score, np.linspace(0, 1, classes + 1)[1:-1]))


def any_corner_flips(model, x, limit):
    signs = np.array(list(itertools.product((-1, 1), repeat=x.shape[1])))
    corners = (x[:, None] * (100 + limit * signs) / 100).reshape(-1, x.shape[1])
    return (model.predict(corners).reshape(len(x), -1) != model.predict(x)[:, None]).any(axis=1)


def assert_moves_flip(model, x, result):
    flipped = model.predict(x * (100 + result.moves) / 100) != result.prediction
    np.testing.assert_array_equal(flipped, result.doubt)
    largest = np.abs(result.moves[flipped]).max(axis=1)
    assert (largest <= result.distance[flipped]).all()
    assert (largest > result.distance[flipped] - result.plan.step).all()


def decided(result):
    return result.doubt | (result.proven_to >= len(result.plan.steps))


def assert_same(one, other, rows=slice(None)):
    np.testing.assert_array_equal(one.distance, other.distance[rows])
    np.testing.assert_array_equal(one.moves, other.moves[rows])
    np.testing.assert_array_equal(decided(one), decided(other)[rows])


def test_two_classes_match_the_closed_form():
    x, y = sample(30)
    model = LogisticRegression().fit(x, y)
    result = analyze(model, x, range(30), 10, joint=True)
    shares, score = np.abs(x * model.coef_) / 100, np.abs(model.decision_function(x))
    needed = np.ceil(score / shares.sum(axis=1))
    np.testing.assert_array_equal(result.distance, np.where(needed <= 10, needed, np.inf))
    strongest = np.sort(shares)[:, ::-1].cumsum(axis=1) * needed[:, None]
    fewest = (strongest < score[:, None]).sum(axis=1) + 1
    np.testing.assert_array_equal(np.count_nonzero(result.moves, axis=1), fewest * result.doubt)
    assert result.exhaustive
    assert_moves_flip(model, x, result)


def test_a_threshold_on_saturated_probabilities_is_still_exact():
    x, y = sample(10)
    model = FixedThresholdClassifier(LogisticRegression(), threshold=0.3).fit(x, y)
    model.estimator_.coef_ *= 300
    model.estimator_.intercept_ *= 300
    result = analyze(model, x, range(10), 5, joint=True)
    assert result.exhaustive
    np.testing.assert_array_equal(result.doubt, any_corner_flips(model, x, 5))


def test_a_linear_model_of_many_classes_is_exact():
    x, y = sample(8, classes=5)
    model = LogisticRegression(C=100, max_iter=1000).fit(x, y)
    result = analyze(model, x, range(8), 5, joint=True)
    for limit in range(1, 6):
        np.testing.assert_array_equal(result.distance <= limit, any_corner_flips(model, x, limit))


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize(
    "model",
    [
        SVC(),
        DecisionTreeClassifier(random_state=0),
        RandomForestClassifier(10, random_state=0),
        GradientBoostingClassifier(n_estimators=20, random_state=0),
        KNeighborsClassifier(),
        MLPClassifier((12,), solver="lbfgs", random_state=0),
    ],
    ids=lambda model: type(model).__name__,
)
def test_the_guided_search_finds_what_the_corners_do(model, classes):
    x, y = sample(10, classes)
    model.fit(x[:200], y[:200])
    x = x[200:]
    result, alone = (analyze(model, x, range(10), 5, joint=joint) for joint in (True, False))
    assert result.doubt[any_corner_flips(model, x, 5)].mean() >= 0.95
    assert_moves_flip(model, x, result)
    np.testing.assert_array_equal(result.first_flip, alone.first_flip)
    assert (result.distance <= alone.distance).all()
    assert result.doubt.sum() > alone.doubt.sum()
    is_proven = not isinstance(model, KNeighborsClassifier)
    np.testing.assert_array_equal(result.proven, ~result.doubt & is_proven)
    calm = result.to_frame()[~result.doubt].iloc[0]
    assert calm["Doubt"] == ("stable" if is_proven else "no flip found")
    assert ("is proven to stay" if is_proven else "No flip was found") in calm["Explanation"]


def test_labels_alone_are_enough_and_unneeded_features_stay():
    x = np.array([[100.0, 100, 100, 100, 0]])
    result = analyze(lambda x: (x[:, 0] > 101.5) & (x[:, 2] < 97.5), x, range(5), joint=True)
    assert result.moves.tolist() == [[3, 0, -3, 0, 0]]
    assert result.to_frame()["Explanation"][0] == (
        "Prediction: False. It would be True if column 0 were 103 (it is 100) "
        "and column 2 were 97 (it is 100)."
    )


def island(x):
    return (x[:, 0] > 102.2) & (x[:, 0] < 102.8)


@pytest.mark.parametrize("others", [0, 100])
@pytest.mark.parametrize("has_engine", [False, True])
def test_an_island_between_two_steps_is_found_in_its_middle(has_engine, others):
    x = np.column_stack((np.arange(95.05, 106, 0.1), np.zeros((110, 3))))
    model = DecisionTreeClassifier().fit(x, island(x)) if has_engine else island
    result = analyze(model, np.array([[100.0, others, others, others]]), range(4), joint=True)
    assert np.isinf(result.first_flip).all()
    assert result.moves.tolist() == [[pytest.approx(2.5, abs=0.11), 0, 0, 0]]
    assert result.moves[0, 0] == round(result.moves[0, 0], 1)
    assert result.proven_to.tolist() == [2 * has_engine]


def test_whole_numbers_are_proven_to_step_over_an_island():
    x = np.arange(95.05, 106, 0.1)[:, None]
    model = DecisionTreeClassifier().fit(x, island(x))
    result = analyze(model, np.array([[100.0], [102.0]]), {0: Nudge(whole=True)}, joint=True)
    assert result.proven_to.tolist() == [5, 5]


def test_a_flip_keeps_to_the_steps_where_it_can():
    x = np.array(list(itertools.product(np.arange(90.25, 110, 0.5), repeat=2)))
    y = (x[:, 0] > 103.5) & (x[:, 1] > 97.5) & (x[:, 1] < 98.5)
    model = DecisionTreeClassifier().fit(x, y)
    assert analyze(model, np.full((1, 2), 100.0), range(2), joint=True).moves.tolist() == [[4, -2]]


def test_naive_bayes_of_many_classes_is_decided():
    x, y = sample(12, classes=7)
    assert decided(analyze(GaussianNB().fit(x, y), x, range(12), 10, joint=True)).all()


@pytest.mark.parametrize(("sign", "distance"), [(1, 3), (-1, 2)])
def test_a_tie_on_the_boundary_is_left_to_the_model(sign, distance):
    """At 2% the score is exactly zero, which the first class wins."""
    model = LogisticRegression().fit([[0, 0], [1, 1]], [0, 1])
    model.coef_[:], model.intercept_[:] = sign, -204 * sign
    result = analyze(model, np.array([[100.0, 100]]), range(2), 3, joint=True)
    assert (result.distance[0], result.proven_to[0]) == (distance, 1)


def hard_job(kind, monkeypatch):
    """With so small a budget that many rows stay undecided."""
    monkeypatch.setattr(joint, "MAX_PARTS", 12)
    x, y = sample(9, classes=2)
    model = {
        "forest": RandomForestClassifier(20, random_state=0),
        "net": MLPClassifier((20, 20), solver="lbfgs", max_iter=100, random_state=0),
        "SVM": SVC(gamma=3),
    }.get(kind, KNeighborsClassifier())
    model.fit(x[:270], y[:270])
    nudges = dict.fromkeys(range(8), Nudge()) | {8: Nudge(spread=15, whole=True)}
    return model.predict if kind == "function" else model, x[270:], nudges


KINDS = ["forest", "net", "SVM", "k-NN", "function"]


@pytest.mark.parametrize(("step", "limits"), [(1, (3, 7, 10)), (0.25, (6.75,))])
@pytest.mark.parametrize("kind", KINDS)
def test_lowering_the_limit_gives_what_a_fresh_run_gives(kind, step, limits, monkeypatch):
    job = hard_job(kind, monkeypatch)
    whole = analyze(*job, 13.1, step, joint=True)
    for limit in limits:
        fresh = analyze(*job, limit, step, joint=True)
        assert_same(whole.within(limit), fresh)
    assert (fresh.proven_to < np.minimum(fresh.distance - step, limit) / step).any(), "too easy"


@pytest.mark.parametrize("kind", KINDS)
def test_an_answer_depends_on_its_row_alone(kind, monkeypatch):
    model, x, nudges = hard_job(kind, monkeypatch)
    whole = analyze(model, x, nudges, 8, joint=True)
    rows = np.random.default_rng(0).permutation(len(x))[:40]
    monkeypatch.setattr(blocks, "BLOCK_CELLS", 12_000)
    monkeypatch.setattr(branch, "POOL_CELLS", 120)
    monkeypatch.setattr(batches, "CACHED_CELLS", 3000)
    part = analyze(model, x[rows], nudges, 8, joint=True)
    assert_same(part, whole, rows)
    np.testing.assert_array_equal(part.proven_to, whole.proven_to[rows])


def test_a_small_job_gets_its_engine_whatever_is_loaded(monkeypatch):
    monkeypatch.delitem(sys.modules, "orangecontrib.doubt.engines.compiled.trees", raising=False)
    x, y = sample(3)
    assert (
        analyze(DecisionTreeClassifier().fit(x, y), x[:5], range(3), joint=True).method == "trees"
    )


def test_many_steps_take_few_searches(monkeypatch):
    x, y = sample(6)
    searches, search = [], RadiusSearch._try
    monkeypatch.setattr(RadiusSearch, "_try", lambda *a: searches.append(1) or search(*a))
    result = analyze(SVC().fit(x, y), x[:50], range(6), 10, 0.02, joint=True)
    assert decided(result).all() and len(searches) < 40


@pytest.mark.parametrize("model", [RandomForestClassifier(10), LogisticRegression()], ids=str)
def test_thousands_of_features_fit_in_little_memory(model):
    x, y = sample(2000)
    model.fit(x[:100], y[:100])
    analyze(model, x[:1], range(2), joint=True)  # loads the compiled loops
    tracemalloc.start()
    result = analyze(model, x[100:110], range(2000), joint=True)
    upper_bound = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert result.doubt.any() and upper_bound < 100e6


def test_a_cancel_is_heard_inside_a_proof(monkeypatch):
    x, y = sample(6)
    upper_bounds, upper_bound = [], LinearEngine.upper_bound
    monkeypatch.setattr(
        LinearEngine, "upper_bound", lambda *a: upper_bounds.append(1) or upper_bound(*a)
    )

    def progress(_):
        if upper_bounds:
            raise Cancelled

    with pytest.raises(Cancelled):
        analyze(LogisticRegression().fit(x, y), x, range(6), joint=True, progress=progress)
    assert len(upper_bounds) == 1


def test_a_surprise_in_a_bound_warns_and_proves_nothing(monkeypatch):
    x, y = sample(6)
    monkeypatch.setattr(LinearEngine, "upper_bound", lambda *_: {}["_private"])
    with pytest.warns(RuntimeWarning, match="_private"):
        result = analyze(LogisticRegression().fit(x, y), x, range(6), joint=True)
    assert result.doubt.any() and not result.proven_to.any()


def test_questions_grow_linearly_with_the_features():
    def perturbations(features):
        asked = []
        x = np.random.default_rng(0).lognormal(0, 0.3, (100, features))
        model = lambda x: asked.append(len(x)) or x[:, :6].mean(axis=1) > 1.05  # noqa: E731
        analyze(model, x, range(features), 10, joint=True)
        return sum(asked) / (100 * features * 20)

    assert max(perturbations(10), perturbations(80)) < 3


def test_an_orange_model_with_a_threshold_and_missing_values():
    data = people(missing=0.1)
    model = with_threshold(LogisticRegressionLearner()(data), "bad", 0.3)
    result, expected = analyze(model, data, NUMERIC, joint=True), np.zeros(len(data), bool)
    for signs in itertools.product((-5, 5), repeat=3):
        corner = data
        for name, percent in zip(NUMERIC, signs, strict=True):
            corner = changed(corner, name, data.get_column(name) * (100 + percent) / 100)
        expected |= model(corner) != model(data)
    np.testing.assert_array_equal(result.doubt, expected)
    assert not result.moves[np.isnan(data.X[:, :3])].any()
