"""`result.chance`, against closed forms and a plain loop."""

import numpy as np
import pandas as pd
import pytest
from helpers import NUMERIC, changed, people
from Orange.classification import NaiveBayesLearner, SVMLearner, TreeLearner
from scipy.stats import norm
from sklearn.linear_model import LinearRegression, LogisticRegression

from orangecontrib.doubt import DoubtError, Nudge, analyze, validate
from orangecontrib.doubt.core.explain.chance import _BoxSampler
from orangecontrib.doubt.core.util.progress import Cancelled

X = np.random.default_rng(0).uniform(90, 110, (150, 2))
BY_FIVE = dict.fromkeys((0, 1), Nudge(tolerance=5))


def above_200(x):
    return (x[:, :2].sum(axis=1) > 200).astype(int)


def linear():
    model = LogisticRegression().fit(X, above_200(X))
    model.coef_[:], model.intercept_[:] = 1, -200
    return model


def triangle(x, reach=10):
    """The sum of two uniform errors must cross the gap."""
    return np.maximum(1 - np.abs(x.sum(axis=1) - 200) / reach, 0) ** 2 / 2


@pytest.mark.parametrize("joint", [False, True])
@pytest.mark.parametrize("model", [above_200, linear()], ids=["function", "engine"])
def test_two_errors_add_up_to_a_triangle(model, joint):
    result = analyze(model, X, BY_FIVE, joint=joint)
    np.testing.assert_allclose(result.chance, triangle(X), atol=0.03)
    np.testing.assert_allclose(result.within(3).chance, triangle(X, 6), atol=0.03)
    assert result.rough_chances().sum() == pytest.approx(triangle(X).sum(), rel=0.05)
    if not joint:  # no single flip is no proof
        assert result.chance[result.proven].max() > 0.09


def test_many_errors_add_up_to_a_normal_curve():
    x = np.random.default_rng(1).normal(10, 0.3, (40, 60))
    model = LinearRegression().fit(np.eye(61, 60), np.eye(61, 60).sum(axis=1))
    result = analyze(model, x, range(60), cutoffs=[600])
    spread = np.sqrt(((0.05 * x) ** 2).sum(axis=1) / 3)
    np.testing.assert_allclose(result.chance, norm.sf(abs(x.sum(axis=1) - 600) / spread), atol=0.03)


def test_whole_numbers_take_each_value_alike_and_missing_ones_stay():
    def model(frame):
        assert not (frame["age"] % 1 > 0).any()
        return (frame["age"] >= 42).to_numpy()

    frame = pd.DataFrame({"age": [40, 41, 42, 30, np.nan, np.inf, 0]})
    chance = analyze(model, frame, {"age": Nudge(whole=True)}).chance
    np.testing.assert_allclose(chance, [1 / 5, 2 / 5, 2 / 5, 0, 0, 0, 0], atol=0.005)


def test_it_is_the_same_in_any_company_and_by_any_method():
    whole = analyze(linear(), X, BY_FIVE).chance
    assert analyze(linear(), X, BY_FIVE, method="general").chance.tolist() == whole.tolist()
    assert analyze(linear(), X[::-3], BY_FIVE).chance.tolist() == whole[::-3].tolist()
    assert analyze(linear(), X, BY_FIVE).chances([9, 2, 9]).tolist() == whole[[9, 2, 9]].tolist()


@pytest.mark.parametrize("learner", [TreeLearner(), SVMLearner(), NaiveBayesLearner()], ids=str)
def test_each_fold_matches_a_plain_loop(learner, compiled):
    data, random = people(60, classes=3, missing=0.05), np.random.default_rng(2)
    result = validate(learner, data, features=NUMERIC, limit=15)
    expected = np.zeros(60)
    for fold, adapter in enumerate(result.models.adapters):
        rows = np.flatnonzero(result.fold == fold)
        again = data[np.repeat(rows, 3000)]
        for name in NUMERIC:
            noise = random.uniform(0.85, 1.15, len(again))
            again = changed(again, name, again.get_column(name) * noise)
        labels = adapter.model(again).reshape(len(rows), -1)
        expected[rows] = (labels != result.prediction[rows, None]).mean(axis=1)
    assert expected.max() > 0.3
    np.testing.assert_allclose(result.chance, expected, atol=0.04)


@pytest.mark.parametrize("joint", [False, True])
def test_only_rows_without_a_proof_are_drawn_for_and_only_once(monkeypatch, joint):
    drawn, flips = [], _BoxSampler.flips

    def spy(sampler, rows, *draws):
        drawn.extend(sampler._block.positions[rows])
        return flips(sampler, rows, *draws)

    monkeypatch.setattr(_BoxSampler, "flips", spy)
    result = analyze(linear(), X, BY_FIVE, joint=joint)
    first = result.chance
    assert set(drawn) == set(np.flatnonzero(triangle(X) > 0))
    drawn.clear()
    first[:] = 7
    assert result.chance.max() < 1 and not drawn


def test_categories_alone_have_no_chance():
    frame = pd.DataFrame({"town": list("ab") * 15})
    result = analyze(lambda rows: (rows["town"] == "a").to_numpy(), frame)
    assert result.doubt.all() and not result.chance.any()


def test_a_cancel_leaves_no_half_answer():
    def cancel(_):
        calls.append(0)
        if len(calls) > 4:
            raise Cancelled

    result, calls = analyze(above_200, X, BY_FIVE), []
    with pytest.raises(Cancelled):
        result.chances(progress=cancel)
    np.testing.assert_allclose(result.chance, triangle(X), atol=0.03)


def test_a_model_that_was_refitted_is_refused():
    result = analyze(model := linear(), X, BY_FIVE)
    model.fit(X, 1 - above_200(X))
    with pytest.raises(DoubtError, match="has changed"):
        result.chances()
