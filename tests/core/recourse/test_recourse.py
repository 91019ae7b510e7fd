"""`recourse`, held to an exhaustive search over the model's own predictions."""

import itertools

import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.sparse as sp
from helpers import changed, german, people
from Orange import classification as orange
from Orange.data import ContinuousVariable, DiscreteVariable, Domain, Table
from Orange.preprocess import Continuize, Discretize, Normalize
from Orange.widgets.data.owfeatureconstructor import FeatureFunc
from sklearn import ensemble, linear_model, tree
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import SVC
from xgboost import XGBClassifier

from orangecontrib.doubt import DoubtError, recourse
from orangecontrib.doubt.adapters.orange.learners import seeded, with_threshold
from orangecontrib.doubt.core.util.progress import Cancelled
from orangecontrib.doubt.engines.additive.linear import LinearEngine

VALUES = {"a": range(9), "b": range(-2, 4), "c": range(10, 17), "flag": (0, 5), "town": "pqrs"}
NUMBERS = ["a", "b", "c", "flag"]
GRID = pd.DataFrame(itertools.product(*VALUES.values()), columns=list(VALUES))
RANDOM = np.random.default_rng(0)
TRAIN = GRID.iloc[RANDOM.integers(len(GRID), size=250)].reset_index(drop=True)
SCORE = (
    TRAIN.a / 2 - TRAIN.b * 0.7 + np.sin(TRAIN.c) + TRAIN.flag / 6 + RANDOM.normal(0, 0.7, 250)
) + TRAIN.town.map(dict(zip("pqrs", (0, 1.2, -0.8, 0.4), strict=True)))
ROWS = TRAIN[:14]
LIMITS = [{}, {"fixed": ["a"], "up": ["b"], "down": ["c", "town"]}]


def deviation(values):
    """The change that costs 1, for each column."""
    return np.asarray(np.clip(values, *np.percentile(values, (1, 99), axis=0))).std(axis=0)


def labels(classes):
    return np.digitize(SCORE, np.quantile(SCORE, np.linspace(0, 1, classes + 1)[1:-1]))


def fitted(estimator, target):
    encoder = make_column_transformer(
        (StandardScaler(), NUMBERS),
        (OneHotEncoder(sparse_output=False), ["town"]),
    )
    return make_pipeline(encoder, clone(estimator)).fit(TRAIN, target)


def as_table(frame, target=None):
    features = [*map(ContinuousVariable, NUMBERS), DiscreteVariable("town", tuple("pqrs"))]
    x = frame.assign(town=frame.town.map("pqrs".index)).to_numpy(float)
    y = np.full(len(x), np.nan) if target is None else target
    return Table.from_numpy(Domain(features, DiscreteVariable("y", ("no", "yes"))), x, y)


def options(row, good, fixed=(), up=(), down=()):
    """The costs of all allowed points that are `good`, and which features each changes."""
    allowed = good.copy()
    for names, compare in ((fixed, np.equal), (up, np.greater_equal), (down, np.less_equal)):
        for name in names:
            allowed &= compare(GRID[name], row[name]).to_numpy()
    points = GRID[allowed]
    costs = sum(abs(points[n] - row[n]) / deviation(TRAIN[n]) for n in NUMBERS)
    return (costs + (points.town != row.town)).to_numpy(), (points != row).to_numpy()


def assert_is_exhaustive(ways, good, **limits):
    """Each way must be the cheapest that lacks a feature of every earlier one."""
    frame, needed = ways.to_frame(), 0
    assert ways.optimal.all()
    for number, row in ROWS.iterrows():
        costs, changes = options(row, good, **limits)
        own = frame[frame["Row number"] == number + 1]
        assert ways.cost[number] == pytest.approx(costs.min(initial=np.inf))
        for way in own[own.Way > 0].itertuples():
            assert way.Cost == pytest.approx(costs.min())
            assert_holds(row, way, good)
            others = ~changes[:, GRID.columns.isin(list(way.Changes))].all(axis=1)
            costs, changes, needed = costs[others], changes[others], needed + bool(way.Changes)
        assert len(own) == 3 or not len(costs)
    assert needed or ways.impossible.any()


PLACES = {point: place for place, point in enumerate(GRID.itertuples(index=False, name=None))}


def assert_holds(row, way, good):
    """As printed; with no needless change; over just the range that it states."""

    def is_good(**other):
        return good[PLACES[tuple((row.to_dict() | way.Changes | other).values())]]

    assert is_good()
    for name, value in way.Changes.items():
        assert not is_good(**{name: row[name]})
        assert (f"“{value}”" if name == "town" else f" {value:g}") in way.Sentence
        if name == "town":
            assert all(is_good(town=town) for town in way.Ranges[name])
            continue
        low, high = way.Ranges[name]
        assert all(is_good(**{name: v}) for v in VALUES[name] if low <= v <= high)
        beyond = [v for v in VALUES[name] if (v > high if value > row[name] else v < low)]
        if beyond:
            assert not is_good(**{name: min(beyond, key=lambda v: abs(v - value))})


@pytest.fixture
def no_enumeration(monkeypatch):
    """These grids are so small that trying every point would hide the other searches."""
    monkeypatch.setattr("orangecontrib.doubt.core.recourse.exhaustive.MAX_POINTS", 0)


PROVEN = {
    "logistic": linear_model.LogisticRegression(),
    "tree": tree.DecisionTreeClassifier(min_samples_leaf=4, random_state=0),
    "forest with draws": ensemble.RandomForestClassifier(6, random_state=0),
    "XGBoost": XGBClassifier(n_estimators=20, max_depth=3, n_jobs=1),
}


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("name", PROVEN)
def test_the_optimum_is_proven(name, classes, no_enumeration):
    model = fitted(PROVEN[name], labels(classes))
    predicted, chances = model.predict(GRID), model.predict_proba(GRID).astype(float)
    for to, limits, least in ((0, {}, None), (1, LIMITS[1], None), (1, {}, 0.7)):
        ways = recourse(model, ROWS, to, reference=TRAIN, probability=least, **limits)
        assert_is_exhaustive(ways, (predicted == to) & (chances[:, to] >= (least or 0)), **limits)


@pytest.mark.parametrize(
    "regressor", [linear_model.Ridge(), ensemble.GradientBoostingRegressor(n_estimators=20)]
)
def test_bands_of_a_regression(regressor, no_enumeration):
    model, cutoffs = fitted(regressor, SCORE), [3, 3.2]
    bands = np.digitize(model.predict(GRID), cutoffs)
    for to, band in (("3 to under 3.2", 1), (0, 0)):
        ways = recourse(model, ROWS, to, reference=TRAIN, cutoffs=cutoffs)
        assert_is_exhaustive(ways, bands == band)


def test_a_draw_at_a_cutoff_is_the_models_to_settle(no_enumeration):
    model = linear_model.LinearRegression().fit(TRAIN[NUMBERS], SCORE)
    model.coef_, model.intercept_ = np.array([1.0, -2, 1, 0]), 0.0
    pipeline = make_pipeline(make_column_transformer(("passthrough", NUMBERS)).fit(TRAIN), model)
    del model.feature_names_in_
    for to in (0, 1):
        ways = recourse(pipeline, ROWS, to, reference=TRAIN, cutoffs=16)
        assert_is_exhaustive(ways, (GRID.a - 2 * GRID.b + GRID.c >= 16).to_numpy() == to)


def test_a_step_that_cannot_be_seen_into_is_tabulated(no_enumeration):
    table = as_table(TRAIN, labels(2))
    a, *others = table.domain.attributes
    falling = ContinuousVariable("falling", compute_value=FeatureFunc("-a ** 2", [("a", a)]))
    domain = Domain([falling, *others], table.domain.class_var)
    for kind in (orange.LogisticRegressionLearner, orange.TreeLearner):
        model = kind(preprocessors=[lambda data: data.transform(domain), *kind.preprocessors])(
            table
        )
        ways = recourse(model, as_table(ROWS), "yes")
        assert_is_exhaustive(ways, model(as_table(GRID)) == 1)


@pytest.mark.parametrize(
    "learner",
    [
        orange.NaiveBayesLearner(),
        orange.TreeLearner(),
        orange.LogisticRegressionLearner(
            preprocessors=[Discretize(), *orange.LogisticRegressionLearner.preprocessors]
        ),
        orange.RandomForestLearner(n_estimators=5),
    ],
    ids=lambda learner: learner.name,
)
def test_oranges_models(learner, no_enumeration):
    model = seeded(learner)(as_table(TRAIN, labels(2)))
    for decider in (model, with_threshold(model, "yes", 0.8)):
        good = decider(as_table(GRID)) == 1
        ways = recourse(decider, as_table(ROWS), "yes", reference=as_table(TRAIN))
        assert_is_exhaustive(ways, good)
        assert (decider(ways.best()) == 1).tolist() == ways.found.tolist()


def test_dummies_in_the_data_change_together(no_enumeration):
    table = Continuize()(as_table(TRAIN, labels(2)))
    model = orange.LogisticRegressionLearner()(table)
    ways = recourse(model, table[: len(ROWS)], "yes")
    assert_is_exhaustive(ways, model(as_table(GRID)) == 1)
    assert (ways.best().X[:, -4:].sum(axis=1) == 1).all() and (model(ways.best()) == 1).all()


OTHERS = {
    "network": MLPClassifier((8,), solver="lbfgs", max_iter=60, random_state=0),
    "SVM": SVC(),
    "k-NN": KNeighborsClassifier(),
}


@pytest.mark.parametrize("name", [*OTHERS, "function"])
def test_other_models_come_close_and_beat_every_single_change(name, no_enumeration):
    model = fitted(OTHERS.get(name, OTHERS["SVM"]), labels(3))
    good = model.predict(GRID) == 2
    asked = model.predict if name == "function" else model
    ways, least = recourse(asked, ROWS, 2, reference=TRAIN), []
    for way in ways.to_frame().itertuples():
        assert_holds(ROWS.iloc[way[1] - 1], way, good)
    have_others = 0
    for cost, proven, (_, row) in zip(ways.cost, ways.optimal, ROWS.iterrows(), strict=True):
        costs, changes = options(row, good)
        least.append(costs.min())
        have_others += not changes[:, changes[costs.argmin()]].all()
        assert cost <= costs[changes.sum(axis=1) <= 1].min(initial=np.inf) + 1e-9
        assert not proven or cost == pytest.approx(least[-1])
    assert ways.cost.sum() <= 1.05 * sum(least)
    assert (ways.to_frame().Way == 2).sum() >= 0.8 * have_others > 0


def test_bounds_prove_a_smooth_models_answer_for_few_features(no_enumeration):
    model, fixed = fitted(OTHERS["network"], labels(3)), ["a", "flag"]
    ways = recourse(model, ROWS, 2, reference=TRAIN, fixed=fixed, up="b")
    good = model.predict(GRID) == 2
    least = [options(r, good, fixed, ["b"])[0].min(initial=np.inf) for _, r in ROWS.iterrows()]
    assert ways.optimal.all() and ways.impossible.any() and ways.cost == pytest.approx(least)


def test_few_points_are_all_tried_for_any_model():
    model = fitted(OTHERS["k-NN"], labels(2))
    ways = recourse(model.predict, ROWS, 1, reference=TRAIN, **LIMITS[1])
    assert_is_exhaustive(ways, model.predict(GRID) == 1, **LIMITS[1])


X = RANDOM.normal(size=(300, 6)) * [1, 10, 0.1, 1000, 3, 1]
Y = (X / X.std(axis=0) @ [1, -2, 0.5, 1.5, 0, 1] + RANDOM.normal(size=300) > 2).astype(int)
LOGISTIC = make_pipeline(StandardScaler(), linear_model.LogisticRegression()).fit(X, Y)


def test_logistic_regression_has_its_closed_form():
    ways = recourse(LOGISTIC, X[:40], 1, reference=X, probability=0.9)
    weights, best = LOGISTIC[-1].coef_[0] / X.std(axis=0) * deviation(X), ways.best()
    for row, cost in zip(X, ways.cost, strict=False):
        need, expected = np.log(9) - LOGISTIC.decision_function([row])[0], 0
        for k in np.argsort(-abs(weights)):
            end = X[:, k].max() if weights[k] > 0 else X[:, k].min()
            spent = np.clip(need / abs(weights[k]), 0, abs(end - row[k]) / deviation(X[:, k]))
            need, expected = need - spent * abs(weights[k]), expected + spent
        assert cost == pytest.approx(expected, abs=3e-4)
    assert ways.optimal.all() and (LOGISTIC.predict_proba(best)[:, 1] >= 0.9).all()
    assert ways.cost == pytest.approx((abs(best - X[:40]) / deviation(X)).sum(axis=1))


def test_no_way_is_said_only_when_proven():
    def never(x):
        return np.zeros(len(x), int)

    unproven = recourse(never, X[:2], 1, reference=X)
    assert not unproven.found.any() and not unproven.optimal.any()
    assert unproven.to_frame().Sentence[0].startswith("No way was found")
    rows = X[LOGISTIC.decision_function(X) < -4]
    proven = recourse(LOGISTIC, rows, 1, reference=X, fixed=[0, 1, 2, 3, 5])
    assert proven.impossible.all() and np.isinf(proven.cost).all()
    assert proven.to_frame().Sentence[0].startswith("There is no way")
    np.testing.assert_array_equal(proven.best(), rows)


def test_a_search_that_is_cut_short_claims_nothing(monkeypatch):
    model = ensemble.RandomForestClassifier(15, random_state=0).fit(X, Y)
    rows = X[model.predict(X) == 0][:6]
    full = recourse(model, rows, 1, reference=X)
    monkeypatch.setattr("orangecontrib.doubt.engines.recourse.trees.BUDGET", 10)
    short = recourse(model, rows, 1, reference=X)
    assert full.optimal.all() and not short.optimal.any()
    assert (model.predict(short.best()) == 1).all() and (short.cost >= full.cost - 1e-12).all()


@pytest.mark.parametrize("estimator", [SVC(), KNeighborsClassifier(), PROVEN["XGBoost"]])
def test_an_answer_does_not_depend_on_the_other_rows(estimator):
    model = make_pipeline(StandardScaler(), estimator).fit(X, Y)
    together = recourse(model, X[:4], 1, reference=X).to_frame().Sentence.tolist()
    alone = [recourse(model, X[[k]], 1, reference=X).to_frame().Sentence for k in range(4)]
    assert together == pd.concat(alone).tolist() and len(together) > 4


@pytest.mark.parametrize("form", [pd.DataFrame, pl.DataFrame, sp.csr_matrix, np.float32])
def test_best_is_in_the_form_that_came_in(form):
    data = form(X)
    model = ensemble.RandomForestClassifier(5, random_state=0).fit(data, Y)
    best = recourse(model, data[:30], 1, count=1).best()
    assert type(best) is type(data) and getattr(best, "dtype", 0) == getattr(data, "dtype", 0)
    assert (model.predict(best) == 1).all() and (model.predict(data[:30]) == 0).any()


def test_whole_numbers_unknown_values_and_decimals():
    data = people(missing=0.1)
    model = seeded(orange.XGBClassifier(n_estimators=20))(data)
    rows = changed(data[:40], "age", data.X[:40, 1] + np.where(np.arange(40) < 5, 60.5, 0))
    ways = recourse(model, rows, "good", rounded=True)
    best = ways.best().X
    moved = np.where(best != rows.X, best, np.nan)
    np.testing.assert_array_equal(np.isnan(best), np.isnan(rows.X))
    assert ways.optimal.all() and (model(ways.best()) == 1).tolist() == ways.found.tolist()
    assert not np.nansum(moved[:, :2] % 1) and np.nanmax(moved[:, 1]) <= 69
    np.testing.assert_array_equal(moved[:, 2], moved[:, 2].round(1))
    assert np.isfinite(moved[:, 2]).any()


def test_ways_are_in_the_users_units_and_computed_columns_follow():
    data = german()[:300]
    amount, duration = data.domain["amount"], data.domain["duration"]
    formula = FeatureFunc("a / d", [("a", amount), ("d", duration)])
    monthly = ContinuousVariable("monthly", compute_value=formula)
    data = data.transform(Domain([amount, duration, monthly], data.domain.class_var))
    scaled = Normalize()(data)
    model = orange.LogisticRegressionLearner()(scaled)
    rows = np.flatnonzero(model(scaled) == 1)[:4]
    ways = recourse(model, scaled[rows], "good", count=1)
    for row, changes, new in zip(rows, ways.to_frame().Changes, ways.best(), strict=True):
        raw = {v.name: float(data[row][v]) for v in (amount, duration)} | changes
        expected = np.array([*raw.values(), raw["amount"] / raw["duration"]])
        assert changes and not any(value % 1 for value in changes.values())
        np.testing.assert_allclose(new.x, (expected - data.X.mean(axis=0)) / data.X.std(axis=0))
    with pytest.raises(DoubtError, match="follows"):
        recourse(model, scaled[rows], "good", fixed="monthly")


def test_a_wrong_engine_is_dropped(monkeypatch):
    right = LinearEngine.at
    monkeypatch.setattr(LinearEngine, "at", lambda self, points: right(self, points + 1))
    with pytest.warns(RuntimeWarning, match="fast engine failed"):
        ways = recourse(LOGISTIC, X[:5], 1, reference=X)
    assert (LOGISTIC.predict(ways.best()) == 1).all() and not ways.optimal[ways.cost > 0].any()


def test_progress_can_cancel():
    def stop(done):
        calls.append(done)
        if len(calls) > 5:
            raise Cancelled

    calls = []
    with pytest.raises(Cancelled):
        recourse(LOGISTIC, X, 1, progress=stop)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"to": 7}, "no class 7. Choose one of '0', '1'"),
        ({"to": [0, 1]}, "one class"),
        ({"fixed": ["nope"]}, "no feature 'nope'"),
        ({"up": [1], "down": [1]}, "both up and down"),
        ({"count": 0}, "count"),
        ({"probability": 70}, "above 0 and up to 1"),
        ({"model": SVC().fit(X, Y), "probability": 0.7}, "no probabilities"),
        ({"model": LOGISTIC.predict, "to": "1"}, "as the model gives it"),
        ({"data": X[:3]}, "reference="),
        ({"cutoffs": [1]}, "classifier"),
        ({"model": np.sum, "data": RANDOM.normal(size=(30, 1001))}, "at most 1000"),
    ],
)
def test_bad_input_is_named(arguments, message):
    with pytest.raises(DoubtError, match=message):
        recourse(**{"model": LOGISTIC, "data": X[:30], "to": 1} | arguments)
