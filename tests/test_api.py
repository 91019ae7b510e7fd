"""The public function on arrays, frames and callables."""

import pickle

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from helpers import NUMERIC, assert_flips, changed, default_loop, people, plain_loop
from Orange.classification import LogisticRegressionLearner, SVMLearner
from Orange.regression import LinearRegressionLearner
from sklearn.compose import make_column_transformer
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from orangecontrib.doubt import DoubtClassifier, DoubtError, Nudge, analyze
from orangecontrib.doubt.core.search import blocks


def leaves(frame):
    """The course's logistic model of attrition, at a 30% threshold."""
    logit = -0.306 - 0.086 * frame["years"] - 1.365 * (frame["overtime"] == "no")
    return np.where(1 / (1 + np.exp(-logit)) >= 0.3, "leaves", "stays")


def above(edge):
    return lambda x: (x[:, 0] >= edge).astype(int)


def test_the_books_logistic_example():
    frame = pd.DataFrame({"years": [6, 7, 0], "overtime": "yes"})
    result = analyze(leaves, frame, ["years"], limit=10)
    assert result.prediction.tolist() == ["leaves", "stays", "leaves"]
    assert result.first_flip[:, 0].tolist() == [[np.inf, 5], [np.inf] * 2, [np.inf] * 2]
    assert result.moves.tolist() == [[5], [0], [0]]
    table = result.to_frame()
    assert table["Doubt"].tolist() == ["doubt", "stable", "untested"]
    assert table["Unmoved values"].tolist() == [0, 0, 1]
    # The boundary is 6.2942: the book rounds it, and we give the first value past it.
    assert table["Tipping point"][0] == pytest.approx(6.294, abs=0.0011)
    assert table["Explanation"][0] == (
        "Prediction: leaves. It would be stays if years were 6.3 or more (it is 6)."
    )


def test_a_nudge_lands_exactly():
    assert analyze(above(110), [[100]], [0], limit=10).distance[0] == 10
    assert not analyze(above(np.nextafter(110, 200)), [[100]], [0], limit=10).doubt[0]


def test_the_limit_is_always_a_step():
    assert analyze(above(102.4), [[100]], [0], limit=2.5).distance[0] == 2.5
    assert analyze(above(100.25), [[100]], [0], limit=1, step=0.1).distance[0] == 0.3
    assert analyze(above(101), [[100]], [0], limit=2, step=5).distance[0] == 2


def test_a_class_that_flips_back_is_found():
    result = analyze(lambda x: (x[:, 0] > 101.5) & (x[:, 0] < 102.5), [[100]], [0], limit=10)
    assert result.first_flip[0, 0].tolist() == [np.inf, 2]


@pytest.mark.parametrize(
    ("nudge", "value", "edge", "distance"),
    [
        (Nudge(tolerance=2), 0, 1, 5),
        (Nudge(spread=50), 0, 1, 2),
        (Nudge(whole=True), 20, 20.1, 5),
        (Nudge(whole=True), 19, 19.1, 6),
        (Nudge(high=103), 100, 104, np.inf),
        (Nudge(high=103), 100, 103, 3),
        (Nudge(low=200), 100, 150, np.inf),
    ],
)
def test_kinds_of_nudge(nudge, value, edge, distance):
    assert analyze(above(edge), [[value]], {0: nudge}, limit=10).distance[0] == distance


def test_a_whole_number_too_small_to_move_is_untested():
    result = analyze(above(50), [[5], [15], [np.nan], [np.inf]], {0: Nudge(whole=True)}, limit=10)
    assert result.tested.tolist() == [False, True, False, False]
    assert not result.within(5).tested.any()
    assert result.first_tested().tolist() == [11, 7, 11, 11]


def test_the_default_rule():
    random = np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "salary": random.lognormal(8, 0.5, 200),
            "balance": random.normal(0, 100, 200),
            "pH": random.normal(7, 0.2, 200),
            "constant": 3.0,
            "flag": random.integers(0, 2, 200),
            "number": random.permutation(200) + 1000,
            "client_id": random.choice(10**8, 200, replace=False),
            "day": pd.date_range("2020-01-01", periods=200),
            "town": random.choice(["a", "b"], 200),
        }
    )
    model = lambda x: x["salary"] > 3000  # noqa: E731
    nudges = analyze(model, frame).plan.nudges
    assert {name: nudge.by for name, nudge in nudges.items()} == {
        "salary": "value",
        "balance": "spread",
        "pH": "spread",
    }
    assert nudges["pH"].spread == pytest.approx(np.ptp(np.percentile(frame["pH"], (1, 99))))
    assert analyze(model, frame[:1], reference=frame).plan.nudges == nudges


def test_a_scale_is_never_guessed_from_a_handful_of_rows():
    data = people()
    model = SVMLearner()(data)
    loaded, few = pickle.loads(pickle.dumps(model)), data[:15]
    scikit = LogisticRegression().fit(data.X, data.Y)
    mostly_missing = changed(data, "age", np.where(np.arange(len(data)) < 5, data.X[:, 1], np.nan))
    for own, rows in ((loaded, few), (scikit, data.X[:1]), (loaded, mostly_missing)):
        with pytest.raises(DoubtError, match="reference= or features="):
            analyze(own, rows)
    with pytest.raises(DoubtError, match="reference="):
        analyze(loaded, few, {"age": Nudge("spread")})
    assert_flips(
        analyze(loaded, few, limit=20, reference=data), analyze(model, few, limit=20).first_flip
    )


def test_a_small_training_set_is_its_own_reference():
    few = changed(people()[:15], "age", np.linspace(40, 42, 15))
    careful = DoubtClassifier(LogisticRegression()).fit(few.X, few.Y)
    assert analyze(SVMLearner()(few), few[:1]).plan.nudges["age"].by == "spread"
    assert careful.plan_.nudges[1].by == "spread"


def credit():
    data = people(300, 3)
    frame = pd.DataFrame(data.X, columns=[*NUMERIC, "town"]).astype({"age": int, "town": int})
    frame["note"] = np.arange(300) % 7
    frame.index = frame.index[::-1] // 2
    columns = make_column_transformer((StandardScaler(), NUMERIC), (OneHotEncoder(), ["town"]))
    labels = np.array(["bad", "good", "fair"])[data.Y.astype(int)]
    return make_pipeline(columns, LogisticRegression()).fit(frame, labels), frame


def test_a_pipeline_says_which_columns_are_categories_or_unread():
    model, frame = credit()
    before = frame.copy()
    result = analyze(model, frame[frame.columns[::-1]])
    assert result.features == NUMERIC[::-1]
    assert_flips(result, default_loop(model.predict, frame, NUMERIC[::-1]))
    pd.testing.assert_frame_equal(frame, before)
    with pytest.raises(DoubtError, match="'age'"):
        analyze(model, frame.drop(columns="age"))


def test_annotations_keep_the_input_and_get_unique_names():
    model, frame = credit()
    result = analyze(model, frame.assign(Doubt="mine"))
    annotated = result.to_frame()
    pd.testing.assert_frame_equal(annotated[frame.columns], frame)
    assert set(annotated["Doubt"]) == {"mine"}
    assert (annotated["Doubt (1)"] == "doubt").tolist() == result.doubt.tolist()
    assert len(result.to_table()) == len(frame)


def test_the_result_does_not_follow_later_changes_to_the_data():
    x = np.array([[100.0]])
    result = analyze(above(101), x, [0])
    x[:] = 0
    assert result.to_frame()["Flip from"][0] == 100
    with pytest.raises(ValueError, match="read-only"):
        result.doubt[0] = False


def test_sparse_matrices():
    random = np.random.default_rng(0)
    x = sp.random(200, 12, 0.4, "csr", random_state=0)
    y = x @ random.normal(size=12) > 0
    for model in (
        LogisticRegression().fit(x, y),
        RandomForestClassifier(5, random_state=0).fit(x, y),
    ):
        expected = plain_loop(model.predict, x.toarray(), range(12), range(1, 11))
        for method in ("auto", "general"):
            assert_flips(analyze(model, x, range(12), 10, method=method), expected)


@pytest.mark.parametrize("limit", [3, 2.5])
@pytest.mark.parametrize("joint", [False, True])
def test_within_equals_a_new_run(limit, joint):
    model, frame = credit()
    lowered, fresh = (
        analyze(model, frame, limit=10, joint=joint).within(limit),
        analyze(model, frame, limit=limit, joint=joint),
    )
    assert_flips(lowered, fresh.first_flip)
    pd.testing.assert_frame_equal(lowered.to_frame(), fresh.to_frame())
    with pytest.raises(DoubtError, match="Run it again"):
        lowered.within(11)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("options", [{}, {"method": "general"}, {"joint": True}], ids=str)
def test_a_verdict_depends_on_its_row_alone(seed, options, monkeypatch):
    data = people(200, 3, missing=0.1, seed=seed)
    model = SVMLearner()(data)
    whole = analyze(model, data, limit=10, **options)
    rows = np.random.default_rng(seed).permutation(200)[: (1, 15, 120)[seed]]
    monkeypatch.setattr(blocks, "BLOCK_CELLS", 20_000)
    part = analyze(model, data[rows], limit=10, **options)
    assert whole.doubt.any()
    for name in ("first_flip", "moves", "tested", "prediction"):
        np.testing.assert_array_equal(getattr(part, name), getattr(whole, name)[rows])


@pytest.mark.parametrize("scale", [1e-7, 1, 1e4, 1e12])
@pytest.mark.parametrize("joint", [False, True])
def test_the_tipping_point_flips_the_model(scale, joint):
    random = np.random.default_rng(1)
    x = random.normal(1, 1, (300, 3)) * scale
    model = lambda x: np.digitize(x @ (1, -1, 0.5) / scale, (0, 1))  # noqa: E731
    result = analyze(model, x, range(3), limit=10, joint=joint)
    table = result.to_frame()[result.doubt]
    moved = (x * (100 + result.moves) / 100)[result.doubt]
    lead = (np.arange(len(moved)), table["Flip feature"].cat.codes)
    moved[lead] = table["Tipping point"]
    assert (model(moved) != result.prediction[result.doubt]).all()
    # A tenth of the move back towards the row, the class is the row's own.
    moved[lead] -= (table["Flip to"] - table["Flip from"]) / 9.9
    assert (model(moved) == result.prediction[result.doubt]).all()


def test_tipping_points_are_round_numbers():
    table = analyze(above(5031.4), [[5000], [5031], [5040]], [0]).to_frame()
    assert table["Tipping point"].tolist() == [5032, 5032, 5031]


def test_progress_ends_at_one_and_raising_cancels(monkeypatch):
    monkeypatch.setattr(blocks, "BLOCK_CELLS", 5000)
    x, seen, calls = np.arange(1.0, 10_001)[:, None], [], []

    def model(x):
        calls.append(len(x))
        return x[:, 0] > 500

    analyze(model, x, [0], progress=seen.append)
    assert seen == sorted(seen) and (seen[0], seen[-1]) == (0, 1)
    full, calls[:] = len(calls), []

    def cancel(done):
        if len(calls) > 10:
            raise KeyError

    with pytest.raises(KeyError):
        analyze(model, x, [0], progress=cancel)
    assert len(calls) < full / 10


X = np.random.default_rng(0).random((30, 2)) + 1
FITTED = LogisticRegression().fit(X, X[:, 0] > 1.5)
NOISE = np.random.default_rng(0)


@pytest.mark.parametrize(
    ("model", "data", "options", "message"),
    [
        (FITTED, X[:0], {}, "no rows"),
        (FITTED, X[0], {}, "2-D"),
        (FITTED, X[:, :1], {}, "2 columns"),
        (FITTED, X, {"limit": 0}, "limit"),
        (FITTED, X, {"limit": np.nan}, "limit"),
        (FITTED, X, {"step": "1"}, "step"),
        (FITTED, X, {"step": 1e-9}, "1000 steps"),
        (FITTED, X, {"features": []}, "No feature"),
        (FITTED, X, {"features": [2]}, "no feature '2'"),
        (FITTED, X, {"features": [0, 0]}, "twice"),
        (FITTED, X, {"features": {0: 5}}, "Nudge"),
        (FITTED, X, {"method": "fast"}, "method"),
        (FITTED, np.where(X > 1.9, np.inf, X), {}, "infinite values in '0', '1'"),
        (FITTED, np.where(X > 1.9, np.nan, X), {}, "NaN"),
        (LogisticRegression(), X, {}, "not fitted"),
        (LinearRegression().fit(X, X[:, 0]), X, {}, "regressor"),
        (FITTED.predict_proba, X, {}, "not class labels"),
        (lambda x: x > 1.5, X, {}, "one label per row"),
        (lambda x: x[:, 0], X, {}, "fractions"),
        (lambda x: NOISE.integers(0, 2, len(x)), X[:1], {"features": [0]}, "different classes"),
        (above(1), X * 1e307, {"features": [0]}, "too large"),
        (None, X, {}, "fitted classifier"),
        (leaves, pd.DataFrame({"overtime": ["no"] * 30}), {}, "No feature can be nudged"),
        (leaves, pd.DataFrame({"overtime": ["no"]}), {"features": ["overtime"]}, "Only numeric"),
        (leaves, pd.DataFrame([[1, 2]], columns=["a", "a"]), {}, "several columns named 'a'"),
        (FITTED, people(), {}, "Orange model"),
        (LogisticRegressionLearner(), people(), {}, "learner"),
        (LogisticRegressionLearner()(people()), X, {}, "Table"),
        (LinearRegressionLearner()(people().from_file("housing")), people(), {}, "predicts 'MEDV'"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_input_names_its_cause(model, data, options, message):
    with pytest.raises(DoubtError, match=message):
        analyze(model, data, **options)


def test_a_result_past_the_limit_is_refused_before_the_model_is_asked():
    def model(x):
        pytest.fail("the model was asked")

    with pytest.raises(DoubtError, match="fewer rows or features"):
        analyze(model, sp.csr_matrix((300_000, 1000)), range(1000))


@pytest.mark.parametrize(
    "options",
    [
        {"by": "percent"},
        {"by": "units"},
        {"tolerance": -1},
        {"tolerance": 1, "spread": 1},
        {"low": 2, "high": 1},
        {"percent": 0},
        {"percent": 5, "tolerance": 1},
        {"by": "spread", "percent": 5},
        {"by": "category", "whole": True},
    ],
)
def test_bad_nudges(options):
    with pytest.raises(DoubtError):
        Nudge(**options)
