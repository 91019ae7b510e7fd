"""LightGBM with categories of two kinds: declared whole numbers, and pandas' own."""

import numpy as np
import pandas as pd
import pytest
from credit import assert_as_loop, column_named, lightgbm
from helpers import people

from orangecontrib.doubt import Nudge, analyze, recourse

pytestmark = pytest.mark.usefixtures("compiled")

HOMES = ("free", "own", "rent")
DECLARED = [["region"], ["region", "home"]]


def fitted(declared, order=("income", "region", "home")):
    data = people(300)
    x = pd.DataFrame({"income": data.X[:, 0] + 0.5, "region": np.arange(300) % 4 + 1})
    x["home"] = pd.Categorical.from_codes(data.X[:, 3].astype(int), HOMES)
    y = x["income"] / 1500 + (x["region"] == 3) + (x["home"] == "own") > 2.7
    x = x[list(order)]
    model = lightgbm(min_data_per_group=5, cat_smooth=1, min_child_samples=5)
    return model.fit(x, y, categorical_feature=declared), x


@pytest.mark.parametrize("order", [("income", "region", "home"), ("home", "income", "region")])
@pytest.mark.parametrize("declared", DECLARED, ids=str)
def test_each_column_keeps_its_own_categories(declared, order):
    model, x = fitted(declared, order)
    result = assert_as_loop(model, x, ["income"])
    assert result.method == "trees"
    assert column_named(result, "region").categories == (1, 2, 3, 4)
    assert column_named(result, "home").categories == HOMES
    for name, values in (("region", (1, 2, 3, 4)), ("home", HOMES)):
        swapped = (x.assign(**{name: value}).astype(x.dtypes) for value in values)
        expected = np.any([model.predict(rows) != model.predict(x) for rows in swapped], axis=0)
        result = analyze(model, x, {name: Nudge("category")})
        assert expected.any() and result.method == "trees"
        np.testing.assert_array_equal(result.doubt, expected)


def test_a_negative_code_is_unknown_beside_a_pandas_category():
    model, x = fitted(["region", "home"])
    marked = x.assign(region=-1)
    answers = [model.predict(x.assign(region=code)) for code in (1, 2, 3, 4)]
    expected = np.any(answers != model.predict(marked), axis=0)
    result = analyze(model, marked, {"region": Nudge("category")}, missing=True, reference=x)
    assert expected.any() and set(result.plan.fills["region"]["values"]) == {1, 2, 3, 4}
    np.testing.assert_array_equal(result.doubt, expected)


@pytest.mark.parametrize("declared", DECLARED, ids=str)
def test_recourse_finds_a_way_wherever_a_higher_income_is_one(declared):
    model, x = fitted(declared)
    refused = x[~model.predict(x)][:20]
    assert model.predict(refused.assign(income=x["income"].max())).all()
    assert recourse(model, refused, True, reference=x).found.all()
