"""A sentence is read back, and the model must do what it says."""

import re

import numpy as np
import pandas as pd
import pytest
from helpers import german
from sklearn.linear_model import LogisticRegression
from xgboost import XGBClassifier

from orangecontrib.doubt import DoubtError, Nudge, analyze, validate

NUMBER = r"(-?\d[\d.e+-]*\d|-?\d)"


def sentence(model, value, nudge=None, **options):
    result = analyze(
        model, pd.DataFrame({"amount": [value]}), {"amount": nudge or Nudge()}, **options
    )
    return result.to_frame()["Explanation"][0]


def good(low, high):
    return lambda x: np.where((low <= x["amount"]) & (x["amount"] <= high), "good", "bad")


@pytest.mark.parametrize(
    ("model", "value", "words"),
    [
        (good(0, 7947.6), 7980, "7947 or less (it is 7980)"),
        (good(624.41, 1e9), 609, "625 or more (it is 609)"),
        (good(1.4121, 1e9), 1.4, "1.413 or more (it is 1.4)"),
        (good(101.5, 104.2), 100, "between 102 and 104 (it is 100)"),
        (good(101.9, 102.1), 100, "exactly 102 (it is 100)"),
        (good(101.5, 150), 100, "102 or more, checked up to 112 (it is 100)"),
        (good(-1e9, -101.5), -100, "-102 or less (it is -100)"),
    ],
)
def test_the_direction_or_the_island(model, value, words):
    assert sentence(model, value) == f"Prediction: bad. It would be good if amount were {words}."


def test_what_stable_covered():
    frame = pd.DataFrame({"amount": np.arange(30.0) % 10 * 7, "town": list("abc") * 10})
    frame.loc[0, "amount"] = np.nan
    assert analyze(good(1e8, 1e9), frame).to_frame()["Explanation"].tolist()[:2] == [
        "Prediction: bad. It stays bad if its one feature that can move changes by up to 5%, "
        "or if an unknown value turns out typical. 1 feature was held still.",
        "Prediction: bad. It stays bad if its one feature that can move changes by up to 5% "
        "or by one unit. 1 feature was held still.",
    ]
    assert "%" not in sentence(good(1e8, 1e9), 5, Nudge(tolerance=8))


@pytest.mark.parametrize("method", ["auto", "general"])
def test_boosted_trees_do_what_is_said_of_them(method, compiled):
    credit = german()
    x = pd.DataFrame({name: credit.get_column(name) for name in ("duration", "amount", "age")})
    model = XGBClassifier(n_estimators=40, n_jobs=1).fit(x[:700], credit.Y[:700])
    result = analyze(model, x[700:], limit=10, reference=x[:700], method=method)
    table, forms, held = result.to_frame()[result.cause == "percent"], set(), []
    for _, row in table.iterrows():
        name, words = re.search(r" if (\w+) were (.*) \(", row["Explanation"]).groups()
        first, *others = map(float, re.findall(NUMBER, words))
        way = ("or more" in words) - ("or less" in words)
        last = others[0] if others else round(first * (1 + way / 10))
        values = np.arange(min(first, last), max(first, last) + 1)
        rows = pd.DataFrame([row[x.columns]] * len(values)).astype(float).assign(**{name: values})
        flips = model.predict(rows) != int(row["Prediction"])
        assert flips[values == first].all() and (flips[values == last].all() or not others)
        held.append(flips.all())
        forms.add(re.sub(NUMBER, "n", words))
    assert {"between n and n", "n or more", "n or less, checked down to n"} <= forms
    assert np.mean(held) > 0.97  # a sliver can lie between two of the points that were tried


@pytest.mark.parametrize("scale", [1e-7, 1, 1e12])
def test_a_joint_flip_holds_as_printed(scale):
    x = np.random.default_rng(1).normal(1, 1, (200, 3)) * scale

    def model(x):
        return np.digitize(x @ (1, -1, 0.5) / scale, (0, 1))

    result = analyze(model, x, range(3), limit=10, joint=True)
    assert (np.count_nonzero(result.moves, axis=1) > 1).any()
    for row, text in result.to_frame()["Explanation"][result.doubt].items():
        point = x[[row]]
        for column, value in re.findall(rf"column (\d) were (?:between |exactly )?{NUMBER}", text):
            point[0, int(column)] = float(value)
            assert len(value.replace(".", "").strip("-0").split("e")[0]) <= max(
                7, np.log10(scale) + 1
            )
        assert f"It would be {model(point)[0]} if" in text


def test_validation_names_the_target():
    x = pd.DataFrame({"amount": np.linspace(1, 9, 40)})
    result = validate(LogisticRegression(), x, (x["amount"] > 5).rename("=risk"))
    assert all(text.startswith("“=risk”: ") for text in result.to_frame()["Explanation"])


def test_a_model_that_was_fitted_again_is_an_error():
    x = np.linspace(1, 9, 40)[:, None]
    model = LogisticRegression().fit(x, x[:, 0] > 5)
    result = analyze(model, x[19:21], [0], limit=3)
    assert result.doubt.any()
    model.fit(x, x[:, 0] > 7)
    with pytest.raises(DoubtError, match="has changed"):
        result.to_frame()


def test_the_users_own_columns_keep_our_names_free():
    frame = pd.DataFrame({"amount": [100.0], "Cause": "fire"})
    names = analyze(good(101, 200), frame, ["amount"]).to_frame().columns
    assert {"Cause", "Cause (1)", "Doubt", "Row number"} <= set(names)
