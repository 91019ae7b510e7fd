"""Scoring against the course's worked figures, and against plain loops."""

import tracemalloc
from dataclasses import replace

import numpy as np
import pytest
from helpers import people
from Orange.classification import LogisticRegressionLearner

from orangecontrib.doubt import Nudge, analyze, validate
from orangecontrib.doubt.core.evaluate import measures
from orangecontrib.doubt.core.evaluate.scorecard import Costs, Scorecard


def confusion(tn, fn, fp, tp):
    return np.array([[tn, fp], [fn, tp]])


def test_the_books_measures():
    matrix = confusion(400, 200, 300, 100)
    positive, negative = measures.measures(matrix, 1), measures.measures(matrix, 0)
    book = {
        "Balanced accuracy": 0.45,
        "Precision": 0.25,
        "Recall": 0.33,
        "F1": 0.29,
        "MCC": -0.09,
        "Kappa": -0.09,
    }
    assert positive == pytest.approx(book, abs=0.005)
    assert card_of(matrix).scores(0, Costs(1 - np.eye(2), 0), None)["Accuracy, all"] == 0.5
    assert (negative["Precision"], negative["Recall"]) == pytest.approx((0.67, 0.57), abs=0.005)


def card_of(matrix):
    """The scorecard of a model with this confusion matrix and no doubt."""
    actual, predicted = (np.repeat(index.ravel(), matrix.ravel()) for index in np.indices((2, 2)))
    result = analyze(lambda x: (x[:, 0] > 1.5).astype(int), predicted[:, None] + 1.0, [0])
    return Scorecard(result, actual, np.zeros(len(actual)), 2)


def test_the_books_costs_and_gain():
    card = card_of(confusion(1200, 219, 33, 18))
    for miss, cost in ((1, 0.171), (3, 0.469)):
        scores = card.scores(0, Costs(confusion(0, miss, 1, 0), 0), None)
        assert scores["Cost"] == pytest.approx(cost, abs=0.0005)
    matrix, costs = confusion(333, 42, 14, 31), -confusion(1, -3, -1, 1)
    assert (measures.total_cost(matrix, costs), measures.constant_cost(matrix, costs)) == (
        -224,
        -128,
    )
    assert card_of(matrix).scores(0, Costs(costs, 0), None)["Gain"] == 96


def test_the_books_gain_lift_and_ks():
    positives = np.cumsum([100, 95, 90, 70, 40, 20, 15, 10, 5, 0])
    gain, lift, _ = measures.gain_lift_ks(
        positives, np.arange(100, 1001, 100) - positives, 445, 555
    )
    assert 100 * gain[:4] == pytest.approx([22.5, 43.8, 64.0, 79.8], abs=0.05)
    assert lift[:4] == pytest.approx([2.25, 2.19, 2.13, 1.99], abs=0.005)
    negatives = np.cumsum([0, 100, 195, 285, 355, 395, 415, 430, 440, 445])
    ks = measures.gain_lift_ks(positives, negatives, 445, negatives[-1])[2]
    assert 100 * ks.max() == pytest.approx(60.8, abs=0.05)


@pytest.fixture(scope="module")
def study():
    data = people(600)
    whole = {"age": Nudge(whole=True), "debt": Nudge()}
    result = validate(LogisticRegressionLearner(), data, features=whole, limit=20)
    margin = np.abs(result.models.probabilities()[:, 1] - 0.5)
    return data, result, margin, Scorecard(result, data.Y.astype(int), margin, 2)


@pytest.mark.parametrize("limit", [3, 7, 20])
def test_counts_and_baselines_equal_a_plain_loop(study, limit):
    data, result, margin, card = study
    costs = Costs(confusion(0, 5, 1, 0), 0.5)
    wrong, doubt = result.prediction != data.Y, result.distance <= limit
    stable = ~doubt & result.within(limit).tested
    scores, curves = card.scores(limit, costs, None), card.curves(costs)
    assert scores["Accuracy, stable"] == pytest.approx(1 - wrong[stable].mean())
    assert scores["Accuracy, doubtful"] == pytest.approx(1 - wrong[doubt].mean())
    assert scores["Untested"] == (~doubt & ~stable).sum()
    assert scores["± Doubt rate"] == pytest.approx(
        np.std([doubt[result.fold == f].mean() for f in range(5)], ddof=1)
    )
    lowest = margin <= np.sort(margin)[doubt.sum() - 1]
    caught = [wrong[doubt].sum(), wrong[lowest].sum(), wrong.sum() * doubt.mean()]
    assert curves["Errors caught"][:, limit] * wrong.sum() == pytest.approx(caught)
    assert curves["Remaining error"][1, limit] == pytest.approx(wrong[~lowest].mean())
    chances = np.random.default_rng(0).random(600)
    card.count_changes(chances)
    changes = [chances[doubt].sum(), chances[lowest].sum(), chances.sum() * doubt.mean()]
    assert card.curves(costs)["Changes caught"][:, limit] * chances.sum() == pytest.approx(changes)


def test_the_quoted_cost_comes_from_folds_that_did_not_choose(study):
    data, result, _, card = study
    errors = (result.prediction != data.Y).astype(float)
    cost = np.array([np.where(result.distance <= limit, 0.3, errors) for limit in range(21)])
    held_out = 0
    for fold in range(5):
        own = result.fold == fold
        held_out += cost[cost[:, ~own].sum(axis=1).round(9).argmin(), own].sum()
    advice = card.advise(Costs(1 - np.eye(2), 0.3))
    assert advice == pytest.approx((cost.sum(axis=1).argmin(), held_out / 600, errors.mean()))
    assert advice.cost > cost.mean(axis=1).min()


def test_the_verdict_says_who_won_or_that_it_cannot_tell():
    x = np.linspace(50, 150, 2000)[:, None]
    result = analyze(lambda x: (x[:, 0] > 100).astype(int), x, [0])
    far = x[:, 0] < 60

    def verdict(wrong):
        return Scorecard(result, result.prediction ^ wrong, 1.0 - far, 2).verdict(5)

    assert "better than lowest margin; better than random" in verdict(result.doubt)
    assert "worse than lowest margin; worse than random" in verdict(far)
    assert verdict(np.arange(2000) % 500 == 0).count("too few rows") == 2


def test_many_classes_folds_and_steps_need_little_memory():
    x = np.linspace(1, 50.9, 600)[:, None]
    result = analyze(lambda x: x[:, 0].astype(int) % 50, x, [0], limit=50, step=0.1)
    result = replace(result.up_to(50), fold=np.arange(600) % 10)
    costs = Costs(1 - np.eye(50), 0.3)
    tracemalloc.start()
    cards = [Scorecard(result, np.arange(600) % 50, x[:, 0], 50) for _ in range(3)]
    for card in cards:
        card.scores(250, costs, None), card.curves(costs), card.advise(costs), card.verdict(250)
    upper_bound = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert len(cards[0].limits) == 501
    assert upper_bound < 5e6
