"""DoubtClassifier and validation, in scikit-learn's terms."""

import numpy as np
import pytest
from credit import codes, logistic
from helpers import NUMERIC, assert_flips, people, plain_loop
from Orange.classification import LogisticRegressionLearner
from Orange.data import ContinuousVariable, DiscreteVariable, Domain, Table
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedKFold, cross_val_predict
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

from orangecontrib.doubt import (
    DoubtClassifier,
    DoubtError,
    HesitantModel,
    Validation,
    analyze,
    validate,
)


def test_validation_from_scikit_learn():
    data = people()
    labels, model = np.array(["bad", "good"], object)[data.Y.astype(int)], LogisticRegression()
    folds = StratifiedKFold(4, shuffle=True, random_state=1)
    result = validate(model, data.X, labels, Validation(folds=4, seed=1))
    assert result.prediction.tolist() == cross_val_predict(model, data.X, labels, cv=folds).tolist()
    labels[:10] = None
    split = validate(model, data.X, labels, Validation("split"))
    assert len(split) == 10 + 69
    assert split.to_frame()["Doubt"].isna().sum() == 161
    with pytest.raises(DoubtError, match="one label per row"):
        validate(model, data.X)


def test_the_meta_estimator():
    check_estimator(DoubtClassifier(LogisticRegression()))
    data = people()
    x = data.X - (3000, 0, 0, 0)  # now income moves by its spread in training
    model = DoubtClassifier(LogisticRegression()).fit(x, data.Y)
    doubt = analyze(model.estimator_, x).doubt
    answers = [model.predict_or_doubt(row[None])[0] for row in x[:60]]
    assert "doubt" in answers
    assert answers == [
        "doubt" if d else c for d, c in zip(doubt[:60], model.predict(x[:60]), strict=True)
    ]


@pytest.mark.filterwarnings("ignore:X (has|does not have valid) feature names")
def test_the_meta_estimator_takes_a_frame_for_an_array_and_the_reverse():
    x, y = codes()
    frame, array = x[NUMERIC], x[NUMERIC].to_numpy()
    for fitted, given, features in ((frame, array, [0, 1, 2]), (array, frame, NUMERIC)):
        model = DoubtClassifier(logistic(StandardScaler())).fit(fitted, y)
        result = model.analyze(given)
        assert result.features == features
        assert_flips(result, plain_loop(model.predict, given, features))
    with pytest.raises(DoubtError, match="no 'age' of the kind"):
        model.analyze(frame.astype({"age": str}))


def test_validation_of_catboost():
    catboost, data = pytest.importorskip("catboost"), people()
    model = catboost.CatBoostClassifier(5, verbose=False, allow_writing_files=False)
    folds = StratifiedKFold(5, shuffle=True, random_state=42)
    expected = np.empty(len(data))
    for training, test in folds.split(data.X, data.Y):
        expected[test] = model.copy().fit(data.X[training], data.Y[training]).predict(data.X[test])
    np.testing.assert_array_equal(validate(model, data.X, data.Y).prediction, expected)


@pytest.mark.parametrize("names", [("doubt", "untested"), ("doubt", "doubt (1)"), ("stable", "x")])
def test_real_classes_are_told_apart_from_doubt_and_untested(names):
    data = people()
    x, labels = data.X[:, [2]], np.array(names)[data.Y.astype(int)]
    model = DoubtClassifier(LogisticRegression(), [0], 30, 10).fit(x, labels)
    doubtful = np.isfinite(plain_loop(model.predict, x, [0], (10, 20, 30))).any(axis=(1, 2))
    untested = x[:, 0] == 0  # A percentage of zero is no change.
    stable = ~doubtful & ~untested
    answers = model.predict_or_doubt(x)
    assert answers[stable].tolist() == model.predict(x[stable]).tolist()

    domain = Domain([ContinuousVariable("debt")], DiscreteVariable("risk", names))
    table = Table.from_numpy(domain, x, data.Y)
    in_orange = LogisticRegressionLearner()(table)
    hesitant = HesitantModel(in_orange, analyze(in_orange, table, ["debt"]).plan)
    *classes, doubt_name, untested_name = hesitant.domain.class_var.values
    assert len({*classes, doubt_name, untested_name}) == 4
    assert set(answers[doubtful]) == {doubt_name} and set(answers[untested]) == {untested_name}
