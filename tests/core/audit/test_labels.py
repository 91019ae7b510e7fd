"""`audit` refuses true labels that are spelt otherwise than the model's classes."""

import numpy as np
import pytest
from sklearn.tree import DecisionTreeClassifier

from orangecontrib.doubt import DoubtError, analyze, audit, validate

X = np.random.default_rng(0).uniform(0, 100, (120, 1))
HIGH = (X[:, 0] > 50).astype(int)


def results(classes):
    """Return the results of a function, a fitted tree and a validated one, which all agree."""
    labels = np.array(classes)
    yield analyze(lambda rows: labels[(rows[:, 0] > 50).astype(int)], X)
    yield analyze(DecisionTreeClassifier().fit(X, labels[HIGH]), X)
    yield validate(DecisionTreeClassifier(), X, labels[HIGH])


def errors(result, target):
    groups = audit(result, 0, target=target).groups
    return round(groups["Error rate"] @ groups["Rows"])


@pytest.mark.parametrize(
    ("classes", "labels"),
    [
        (("bad", "good"), (0, 1)),
        (("bad", "good"), ("Bad", "Good")),
        (("bad", "good"), ("bad", "good ")),
        (("bad", "good"), ("poor", "good")),
        (("bad", "good"), (False, True)),
        ((False, True), ("False", "True")),
        ((0, 1), ("0", "1")),
        ((0, 1), (1, 2)),
        ((-1, 1), (0, 1)),
    ],
)
def test_other_spellings_are_refused(classes, labels):
    for result in results(classes):
        with pytest.raises(DoubtError, match="The target has .*, but the model gives"):
            audit(result, target=[labels[high] for high in HIGH])


@pytest.mark.parametrize("stray", ["Good", "?", 1])
def test_one_stray_label_is_named(stray):
    target = [stray, *np.array(["bad", "good"])[HIGH[1:]]]
    for result in results(("bad", "good")):
        with pytest.raises(DoubtError, match="The target has (the text '(Good|\\?)'|1), but"):
            audit(result, target=target)


def test_labels_that_match_are_counted():
    function, *_ = results((False, True))
    assert errors(function, HIGH) == 0 and errors(function, 1.0 - HIGH) == 120
    function, tree, _ = results(("bad", "good"))
    rest = np.array(["bad", "good"])[HIGH[5:]].tolist()
    for result in (function, tree):
        assert errors(result, ["rare"] * 5 + rest) == 5
        assert errors(result, [np.nan] * 5 + rest) == 0
        assert errors(result, ["good"] * 120) == (HIGH == 0).sum()
    constant = analyze(lambda rows: np.full(len(rows), "good"), X)
    assert errors(constant, np.array(["bad", "good"])[HIGH]) == (HIGH == 0).sum()
