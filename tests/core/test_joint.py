"""The joint search against closed forms and against trying every corner."""

import itertools

import numpy as np
import pytest
from helpers import NUMERIC, changed, people
from Orange.classification import LogisticRegressionLearner
from sklearn.ensemble import GradientBoostingClassifier, RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import FixedThresholdClassifier
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

from orangecontrib.doubt import analyze
from orangecontrib.doubt.orange.learners import with_threshold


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
    np.testing.assert_array_equal(
        np.abs(result.moves).max(axis=1), np.where(flipped, result.distance, 0)
    )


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
    assert "No flip was found" in result.to_frame()["Explanation"][~result.doubt].iloc[0]


def test_labels_alone_are_enough_and_unneeded_features_stay():
    x = np.array([[100.0, 100, 100, 100, 0]])
    result = analyze(lambda x: (x[:, 0] > 101.5) & (x[:, 2] < 97.5), x, range(5), joint=True)
    assert result.moves.tolist() == [[3, 0, -3, 0, 0]]
    assert result.to_frame()["Explanation"][0] == (
        "Prediction: False. It would be True if column 0 were 103 (it is 100) "
        "and column 2 were 97 (it is 100)."
    )


def test_questions_grow_linearly_with_the_features():
    def questions(features):
        asked = []
        x = np.random.default_rng(0).lognormal(0, 0.3, (100, features))
        model = lambda x: asked.append(len(x)) or x[:, :6].mean(axis=1) > 1.05  # noqa: E731
        analyze(model, x, range(features), 10, joint=True)
        return sum(asked) / (100 * features * 20)

    assert max(questions(10), questions(80)) < 3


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
