"""Pipelines are traced, so that engines serve the estimator behind them."""

import numpy as np
import pandas as pd
import pytest
from helpers import NUMERIC, assert_flips, people, plain_loop
from sklearn import linear_model
from sklearn import preprocessing as scalers
from sklearn.compose import ColumnTransformer
from sklearn.feature_selection import SelectKBest
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline

from orangecontrib.doubt import analyze


def frame():
    data = people(300, 3, missing=0.05)
    x = pd.DataFrame(data.X[:, :3], columns=NUMERIC)
    x["town"] = np.array(list("abcdefghijklmnopqrst"))[np.arange(300) % 20]
    return x, np.array(data.domain.class_var.values)[data.Y.astype(int)]


@pytest.mark.parametrize("sparse", [0, 1])
@pytest.mark.parametrize(
    "scaler",
    [
        scalers.StandardScaler(),
        scalers.MinMaxScaler(clip=True),
        scalers.RobustScaler(),
        scalers.MaxAbsScaler(),
        "passthrough",
    ],
)
def test_pipelines_are_traced(scaler, sparse):
    x, y = frame()
    columns = ColumnTransformer(
        [
            ("town", scalers.OneHotEncoder(), ["town"]),
            ("numbers", make_pipeline(SimpleImputer(), scaler), NUMERIC[::-1]),
        ],
        sparse_threshold=sparse,
    )
    model = make_pipeline(columns, SelectKBest(k=9), linear_model.LogisticRegression()).fit(x, y)
    result = analyze(model, x, NUMERIC)
    assert result.method == "linear"
    expected = plain_loop(model.predict, x, NUMERIC)
    assert_flips(result, expected)
    assert_flips(analyze(model, x, NUMERIC, method="general"), expected)
