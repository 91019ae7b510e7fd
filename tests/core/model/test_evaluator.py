"""An engine that fails, or that the model contradicts, is dropped with a warning."""

import pytest
from estimators import sample
from helpers import assert_flips, plain_loop
from sklearn import linear_model

from orangecontrib.doubt import analyze
from orangecontrib.doubt.core.model.decision import Bands
from orangecontrib.doubt.engines.additive import linear

pytestmark = pytest.mark.usefixtures("compiled")


def test_an_engine_that_the_model_contradicts_is_dropped(monkeypatch):
    x, y = sample("smooth", 2)
    model = linear_model.LogisticRegression().fit(x, y)
    monkeypatch.setattr(linear, "sign_or_highest", lambda _: Bands.at([2.0]))
    with pytest.warns(RuntimeWarning, match="contradicted"):
        result = analyze(model, x, range(4))
    assert result.method == "general"
    assert_flips(result, plain_loop(model.predict, x, range(4)))


@pytest.mark.parametrize("where", ["__init__", "sweep"])
def test_a_surprise_in_an_engine_warns_and_takes_the_general_path(where, monkeypatch):
    x, y = sample("smooth", 2)
    model = linear_model.LogisticRegression().fit(x, y)
    monkeypatch.setattr(linear.LinearEngine, where, lambda *_: {}["_private"])
    with pytest.warns(RuntimeWarning, match="_private"):
        result = analyze(model, x, range(4))
    assert result.method == "general"
    assert_flips(result, plain_loop(model.predict, x, range(4)))
