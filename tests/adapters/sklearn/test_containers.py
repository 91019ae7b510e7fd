"""The model is asked in the container, order and types that the user gave."""

from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from credit import assert_as_loop, codes, encoding, lightgbm, logistic, optional, xgboost
from helpers import NUMERIC, assert_flips, german, plain_loop
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from orangecontrib.doubt import DoubtError, analyze, validate
from orangecontrib.doubt.adapters.sklearn.writing import with_changes
from orangecontrib.doubt.core.model.perturbations import Change, Perturbations


@pytest.mark.parametrize("form", ["array", "frame", "small integers"])
@pytest.mark.parametrize(
    ("make", "method"),
    [
        (lambda: make_pipeline(StandardScaler(), xgboost()), "trees"),
        (lambda: HistGradientBoostingClassifier(max_iter=10), "general"),
        (xgboost, "trees"),
    ],
)
def test_single_precision_is_asked_as_such(make, method, form, compiled):
    data = german()
    x = data.X[:, [variable.is_continuous for variable in data.domain.attributes]].astype("f4")
    x = x if form == "array" else pd.DataFrame(x).rename(columns=str)
    x = x.astype({"0": "i2"}) if form == "small integers" else x
    model, features = make().fit(x, data.Y), [0, 1] if form == "array" else ["0", "1"]
    result = analyze(model, x, features, 10)
    assert result.method == method
    np.testing.assert_array_equal(result.prediction, model.predict(x))
    assert_flips(
        result, plain_loop(lambda r: model.predict(r.astype("f4")), x, features, range(1, 11))
    )


def test_small_integers_apart_from_single_floats_become_doubles():
    x, y = codes()
    x = x.astype({"income": "i2", "age": "i1", "debt": "f4"})
    apart = make_column_transformer(
        (StandardScaler(), ["income", "age"]), (StandardScaler(), ["debt"])
    )
    model = make_pipeline(apart, xgboost()).fit(x, y)
    assert_as_loop(model, x, NUMERIC, lambda rows: model.predict(rows.astype({"debt": "f4"})))


def test_a_step_that_is_rounded_away_is_no_test():
    x = np.ones((1, 1), "f4")
    result = analyze(lambda rows: rows[:, 0] > 2, x, [0], limit=4e-6, step=1e-6)
    assert result.tested[0]
    assert not result.within(2e-6).tested[0]
    assert not analyze(lambda rows: rows[:, 0] > 2, x, [0], limit=2e-6, step=1e-6).tested[0]


def test_columns_may_be_reordered_or_dropped_as_the_model_allows():
    x, y = codes()
    model = logistic("passthrough", encoding()).fit(x.assign(note=x["age"]), y)
    for rows, features in ((x, NUMERIC), (x.iloc[:, ::-1], NUMERIC[::-1])):
        assert assert_as_loop(model, rows, features).method == "linear"
    with pytest.raises(DoubtError, match="needs 'age', which"):
        analyze(model, x.drop(columns="age"))


def test_columns_are_put_in_order_only_for_a_model_that_insists():
    x, y = codes()
    x, backwards = x[NUMERIC], x[NUMERIC[::-1]]
    strict = logistic("passthrough", StandardScaler()).fit(x, y)
    assert_as_loop(strict, backwards, NUMERIC[::-1], lambda rows: strict.predict(rows[NUMERIC]))
    lenient = lightgbm().fit(x, y)
    with pytest.warns(UserWarning, match="by position"):
        result = analyze(lenient, backwards)
    np.testing.assert_array_equal(result.prediction, lenient.predict(backwards))


@pytest.mark.parametrize("kind", ["polars.DataFrame", "pyarrow.table"])
def test_other_frames(kind):
    x, y = codes()
    x["town"] = x["town"].map({1: "a", 2: "b", 3: "c"})
    other = optional(kind)(x.to_dict("list"))
    model = logistic().fit(other, y)
    result, expected = analyze(model, other, reference=other), analyze(model, x)
    assert_flips(result, plain_loop(model.predict, x, NUMERIC))
    pd.testing.assert_frame_equal(result.to_frame(), expected.to_frame())
    assert len(result.to_table()) == len(x)
    assert_flips(validate(logistic(), other, y), validate(logistic(), x, y).first_flip)


def test_a_lazy_frame_is_refused():
    with pytest.raises(DoubtError, match="Collect"):
        analyze(len, optional("polars.LazyFrame")({"a": [1]}))


def test_numbers_that_are_stored_as_objects():
    x, y = codes()
    model = logistic().fit(x, y)
    stored = x.assign(income=[Decimal(str(v)) for v in x["income"]], age=x["age"].astype(object))
    stored.loc[::7, "age"], x.loc[::7, "age"] = None, np.nan
    expected = plain_loop(model.predict, x, NUMERIC)
    for method in ("auto", "general"):
        result = analyze(model, stored, method=method)
        assert result.features == NUMERIC
        assert_flips(result, expected)
    assert len(result.to_table()) == len(x)
    exact = analyze(lambda f: f["a"] * Decimal(2) > 203, pd.DataFrame({"a": [Decimal(100)]}), ["a"])
    assert exact.distance[0] == 2
    assert analyze(lambda rows: rows[:, 0] > 101, [[100, "text"]], [0]).distance[0] == 2


def written(data, name, value):
    perturbations = Perturbations(np.arange(2), {name: Change(np.array([1]), np.array([value]))})
    return with_changes(data, perturbations, {})


@pytest.mark.parametrize(
    ("dtype", "cells", "value", "becomes"),
    [
        ("int8", [1, 2], 3.0, "int8"),
        ("int8", [1, 2], 3.5, "float64"),
        ("uint8", [1, 2], 256.0, "float64"),
        ("float32", [1, None], 3.5, "float32"),
        ("Int32", [1, None], 3.0, "Int32"),
        ("Int32", [1, None], 3.5, "Float64"),
        ("Float32", [1, None], 3.5, "Float32"),
        ("int64[pyarrow]", [1, None], 3.5, "double[pyarrow]"),
        ("float[pyarrow]", [1, None], 3.5, "float[pyarrow]"),
        ("Sparse[float64]", [1, None], 3.5, "Sparse[float64, nan]"),
        ("object", [1, None], 3.5, "object"),
        ("object", ["a", None], "long", "object"),
        ("string", ["a", None], "b", "string"),
        ("category", ["a", "b"], "a", "category"),
        ("category", [1, 2], 1.0, "category"),
        ("bool", [True, False], True, "bool"),
    ],
)
def test_a_pandas_column_keeps_its_type_if_it_can(dtype, cells, value, becomes):
    if "pyarrow" in dtype:
        pytest.importorskip("pyarrow")
    frame = pd.DataFrame({"a": pd.Series(cells, dtype=dtype), "b": [1, 2]}).set_axis([7, 7])
    before, changed = frame.copy(), written(frame, "a", value)
    assert list(map(str, changed.dtypes)) == [becomes, "int64"]
    assert (changed["a"].tolist(), changed.index.tolist()) == ([cells[0], value], [7, 7])
    pd.testing.assert_frame_equal(frame, before)


@pytest.mark.parametrize("arrow", [False, True])
@pytest.mark.parametrize(
    ("dtype", "cells", "value", "becomes"),
    [
        ("Int8", [1, None], 3.0, "Int8"),
        ("Int8", [1, None], 3.5, "Float64"),
        ("Float32", [1, None], 3.5, "Float32"),
        ("Decimal", [Decimal(1), None], 3.5, "Float64"),
        ("String", ["a", None], "b", "String"),
        ("Categorical", ["a", "b"], "a", "Categorical"),
        ("Boolean", [True, False], True, "Boolean"),
    ],
)
def test_so_does_a_column_of_another_frame(dtype, cells, value, becomes, arrow):
    polars = pytest.importorskip("polars")
    own = polars.Decimal(5, 0) if dtype == "Decimal" else getattr(polars, dtype)
    frame = polars.DataFrame({"a": cells, "b": [1, 2]}).cast({"a": own})
    given = frame.to_arrow() if arrow and pytest.importorskip("pyarrow") else frame
    changed = written(given, "a", value)
    assert type(changed) is type(given)
    assert polars.DataFrame(changed).dtypes == [getattr(polars, becomes), polars.Int64]
    assert polars.DataFrame(changed)["a"].to_list() == [cells[0], value]
    assert polars.DataFrame(given)["a"].to_list() == cells


@pytest.mark.parametrize("kind", [np.array, sp.csr_matrix, sp.csr_array])
def test_an_integer_matrix_is_widened_only_for_fractions(kind):
    matrix = kind(np.array([[1, 2], [3, 4]], "i4"))
    for value, dtype in ((5.0, "i4"), (5.5, "f8")):
        changed = written(matrix, 0, value)
        assert (type(changed), changed.dtype, changed[1, 0]) == (type(matrix), dtype, value)


@pytest.mark.parametrize("method", ["auto", "general"])
def test_a_forest_with_two_targets_says_so(method, compiled):
    x, y = codes()
    model = RandomForestClassifier(3).fit(x, np.column_stack((y, x["town"])))
    with pytest.raises(DoubtError, match="predicts 2 targets"):
        analyze(model, x, method=method)
