"""A predicted number is judged by the band that it falls in."""

import pickle

import numpy as np
import pytest
from Orange.data import Table
from Orange.regression import CurveFitLearner, LinearRegressionLearner
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import KFold, cross_val_predict

from orangecontrib.doubt import DoubtClassifier, DoubtError, HesitantModel, analyze, validate
from orangecontrib.doubt.core.model.cutoffs import round_cutoff

HOUSING = Table("housing")


def test_a_function_of_numbers():
    x = [[98], [100], [150], [400]]
    result = analyze(lambda x: x[:, 0] / 5, x, [0], cutoffs=[20, 30.5])
    assert result.prediction.tolist() == [0, 1, 1, 2]
    assert result.moves.tolist() == [[3], [-1], [2], [0]]
    table = result.to_frame()
    assert table["Predicted value"].tolist() == [19.6, 20, 30, 80]
    assert table["Prediction"].tolist()[::3] == ["under 20", "30.5 or more"]
    assert table["Flip class"][0] == "20 to under 30.5"
    assert table["Tipping point"][0] == 100


@pytest.mark.parametrize(
    ("cutoffs", "message"),
    [
        (None, "cutoffs="),
        ([], "one or more"),
        ([np.nan], "finite"),
        ("20", "finite"),
        ([30, 20], "rising"),
        (range(500), "at most"),
    ],
)
def test_bad_cutoffs(cutoffs, message):
    for model, data in (
        (LinearRegression().fit(HOUSING.X, HOUSING.Y), HOUSING.X),
        (LinearRegressionLearner()(HOUSING), HOUSING),
    ):
        with pytest.raises(DoubtError, match=message):
            analyze(model, data, cutoffs=cutoffs)


def test_a_classifier_takes_none():
    x, y = HOUSING.X[:, 5:6], HOUSING.Y > 20
    with pytest.raises(DoubtError, match="is a classifier"):
        analyze(LogisticRegression().fit(x, y), x, cutoffs=0.5)
    with pytest.raises(DoubtError, match="is a classifier"):
        validate(LogisticRegression(), x, y, cutoffs=0.5)


def test_validation_has_the_folds_of_test_and_score():
    folds = KFold(5, shuffle=True, random_state=42)
    expected = cross_val_predict(LinearRegression(), HOUSING.X, HOUSING.Y, cv=folds)
    for result in (
        validate(LinearRegression(), HOUSING.X, HOUSING.Y, cutoffs=20),
        validate(LinearRegressionLearner(), HOUSING, cutoffs=20),
    ):
        np.testing.assert_allclose(result.to_frame()["Predicted value"], expected)
        np.testing.assert_array_equal(result.prediction, expected >= 20)


def test_models_that_hesitate():
    model = LinearRegressionLearner()(HOUSING)
    result = analyze(model, HOUSING, cutoffs=[20, 30])
    expected = np.where(result.doubt, 3, np.digitize(model(HOUSING), [20, 30]))
    hesitant = pickle.loads(pickle.dumps(HesitantModel(model, result.plan)))
    assert hesitant.domain.class_var.values[2:4] == ("30 or more", "doubt")
    np.testing.assert_array_equal(hesitant(HOUSING), expected)
    careful = DoubtClassifier(LinearRegression(), cutoffs=[20, 30]).fit(HOUSING.X, HOUSING.Y)
    answers = careful.predict_or_doubt(HOUSING.X)
    assert answers.tolist() == ["doubt" if band == 3 else band for band in expected]
    right = result.prediction == np.digitize(HOUSING.Y, [20, 30])
    assert careful.score(HOUSING.X, HOUSING.Y) == right.mean()


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        (HOUSING.Y, 20),
        (np.linspace(0.9901, 0.9985, 99), 0.994),
        (np.linspace(-5, 6, 99), 0),
        (np.append(np.zeros(90), np.linspace(100, 880, 10)), 500),
        (np.repeat([5, 6, 7], [30, 45, 25]), 6),
    ],
)
def test_the_default_is_round_and_near_the_median(values, expected):
    assert round_cutoff(values) == expected


def test_a_curve_that_is_given_as_a_function():
    learner = CurveFitLearner(lambda x, a: a * x[:, 0] ** 2, ["a"], ["RM"])
    plan, model = validate(learner, HOUSING, cutoffs=20).plan, learner(HOUSING)
    doubt = analyze(model, HOUSING, cutoffs=20).doubt
    assert plan.features == ["RM"] and doubt.any()
    np.testing.assert_array_equal(HesitantModel(model, plan)(HOUSING) == 2, doubt)


def test_the_default_cutoff_ignores_unknown_targets():
    values = np.arange(1.0, 42)
    assert round_cutoff(np.append(values, [np.nan, np.inf])) == round_cutoff(values) == 20
