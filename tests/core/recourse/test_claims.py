"""`optimal` and `impossible` hold for all values, and "no way" says what it rests on."""

import itertools
import re

import numpy as np
import pandas as pd
import pytest
from Orange.classification import NaiveBayesLearner, TreeLearner
from Orange.data import ContinuousVariable, DiscreteVariable, Domain, Table
from Orange.preprocess.discretize import Discretizer
from sklearn.ensemble import ExtraTreesClassifier, RandomForestClassifier
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.neural_network import MLPRegressor
from sklearn.tree import DecisionTreeClassifier

from orangecontrib.doubt import DoubtError, recourse

#: "Cheapest" is documented to be true within this cost for each changed number.
TOLERANCE = 3e-4


def deviation(values):
    low, high = np.percentile(values, (1, 99))
    return (np.clip(values, low, high) if low < high else values).std()


def tree_for(x, y):
    return DecisionTreeClassifier(random_state=0).fit(x, y)


def table_of(values, is_yes):
    domain = Domain([ContinuousVariable("x")], DiscreteVariable("y", ("no", "yes")))
    return Table.from_numpy(domain, np.asarray(values, float)[:, None], np.asarray(is_yes, float))


@pytest.mark.parametrize("rounded", [False, True])
@pytest.mark.parametrize("copies", [1, 5])
def test_outliers_neither_hide_a_way_nor_make_it_free(copies, rounded):
    ratio = np.append(np.tile(np.arange(1, 101) / 100, copies), [2e5, 5e5, 9e5])[:, None]
    model = tree_for(ratio, ratio[:, 0] < 0.3)
    ways = recourse(model, [[0.31]], True, reference=ratio, rounded=rounded)
    (new,) = ways.best()[0]
    assert ways.optimal[0] and 0.29 <= new <= 0.295 and model.predict([[new]])[0]
    assert ways.cost[0] == pytest.approx((0.31 - new) / deviation(ratio))


def test_a_column_that_clipping_leaves_constant_has_its_plain_deviation():
    x = np.append(np.full(400, 0.1), [5.1, 9.1])[:, None]
    ways = recourse(tree_for(x, x[:, 0] > 1), x[:1], True, reference=x, rounded=True)
    assert ways.cost[0] == pytest.approx((ways.best()[0, 0] - 0.1) / x.std())


WIDE = np.append(np.random.default_rng(0).uniform(0, 1000, 200), [0, 1000])[:, None]


def identity_network():
    network = MLPRegressor(hidden_layer_sizes=(1,), solver="lbfgs", random_state=0).fit(
        WIDE[:5], WIDE[:5, 0]
    )
    network.coefs_, network.intercepts_ = [np.ones((1, 1))] * 2, [np.zeros(1)] * 2
    return network


@pytest.mark.parametrize("start", [10.0, 700.0])
@pytest.mark.parametrize("model", [LinearRegression().fit(WIDE, WIDE[:, 0]), identity_network()])
def test_a_narrow_band_is_found_and_a_hairline_is_not_denied(model, start):
    ways = recourse(model, [[start]], 1, reference=WIDE, cutoffs=[50.001, 50.008])
    assert 50.001 <= model.predict(ways.best())[0] < 50.008
    hairline = [50.00000001, 50.00000002]
    assert not recourse(model, [[start]], 1, reference=WIDE, cutoffs=hairline).impossible[0]


def test_a_thin_wedge_between_two_classes_is_found():
    model = LogisticRegression().fit(WIDE[:6] / 1000, [0, 1, 2] * 2)
    model.coef_, model.intercept_ = np.array([[-1.0], [0], [1]]), np.array([50.001, 0, -50.008])
    ways = recourse(model, [[10.0], [700.0]], 1, reference=WIDE)
    assert ways.optimal.all() and (model.predict(ways.best()) == 1).all()


def test_a_bin_narrower_than_a_step_is_found():
    values = np.append(WIDE, [50.004] * 30)
    table = table_of(values, values == 50.004)
    bins = Discretizer.create_discretized_var(table.domain["x"], [50.001, 50.008])
    binned = Domain([bins], table.domain.class_var)
    model = NaiveBayesLearner(preprocessors=[lambda data: data.transform(binned)])(table)
    ways = recourse(model, table[:3], "yes")
    assert ways.optimal.all() and (model(ways.best()) == 1).all()


@pytest.mark.parametrize("rounded", [False, True])
@pytest.mark.parametrize("least", [1 / 3, float(np.float32(0.7))])
def test_a_way_may_end_exactly_at_the_training_minimum(least, rounded):
    values = np.repeat([least, 1, 1.5, 2], 10)
    table = table_of(values, values == least)
    model = TreeLearner()(table)
    ways = recourse(model, table[-1:], "yes", rounded=rounded)
    assert ways.optimal[0] and ways.best().X[0, 0] == least


def test_a_way_between_neighbouring_floats_is_not_denied():
    values = np.repeat([0.1, 0.3, 0.1 + 0.2, 0.5, 0.7], 10)
    table = table_of(values, values == 0.1 + 0.2)
    model = TreeLearner()(table)
    assert model(table[20:21])[0] == 1
    assert not recourse(model, table[[0, -1]], "yes").impossible.any()
    assert recourse(model, table[-1:], "yes", up="x").impossible.all()


def test_trying_every_point_proves_nothing_between_them():
    def window(x):
        return (x[:, 0] > 999.00000001) & (x[:, 0] < 999.00000002) | (x[:, 0] < 100)

    assert not recourse(window, [[998.0]], True, reference=WIDE, up=0).impossible[0]


def test_the_judged_rows_never_prove_that_there_is_no_way():
    x = np.random.default_rng(1).normal(size=(400, 2))
    labels = np.where(x[:, 0] > 0, "good", "bad")
    model, refused = tree_for(x, labels), x[labels == "bad"]
    with pytest.raises(DoubtError, match="training rows as reference="):
        recourse(model, refused, "good")
    assert recourse(model, refused[:20], "good", reference=x).found.all()
    ways = recourse(model, x[:40], "good", fixed=0)
    assert not ways.found.all() and not ways.impossible.any()
    assert recourse(model, x[:40], "good", fixed=0, reference=x).impossible.any()


def test_an_orange_model_without_its_training_rows_asks_for_them():
    values = np.arange(60) / 4
    table = table_of(values, values > 10)
    model = TreeLearner()(table)
    assert recourse(model, table[:30], "yes").found.all()
    other = Table.from_numpy(Domain([ContinuousVariable("z")]), table.X)
    with pytest.raises(DoubtError, match="training rows"):
        recourse(model, table[:30], "yes", reference=other)
    model.original_data = None
    with pytest.raises(DoubtError, match="training rows"):
        recourse(model, table[:30], "yes")


def test_a_class_that_a_function_never_gave_is_not_proven_out_of_reach():
    x = np.tile(np.arange(10.0), 3)[:, None]

    def decide(rows):
        return np.where(rows[:, 0] > 5, "good", "bad")

    for rows, to, fixed in itertools.product((x, x[:2]), ("Good", "fine"), ((), 0)):
        with pytest.raises(DoubtError, match=f"'bad', 'good', but never '{to}'"):
            recourse(decide, rows, to, reference=x, fixed=fixed)
    assert recourse(decide, x[:2], "good", reference=x, fixed=0).impossible.all()
    assert not recourse(decide, x[:2], "Good", reference=x[x[:, 0] < 5]).optimal.any()


def test_no_way_names_what_was_held():
    count = np.arange(120)
    data = pd.DataFrame(
        {
            "free": count % 5,
            "age": count % 7,
            "income": np.where(count, count % 9, np.nan),
            "start": pd.to_datetime("2020-01-01") + pd.to_timedelta(count, "D"),
            "id": count,
            "rate": 3.0,
            "street": [f"street {letter}" for letter in map(chr, 200 + count)],
        }
    )
    ways = recourse(lambda rows: rows.income > 5, data[:7], True, reference=data, fixed="age")
    assert ways.impossible.tolist() == [True] + [False] * 6
    assert ways.to_frame().Sentence[0] == (
        "There is no way, within the allowed changes and the range of the data. Held as they are: "
        "age (locked); start (date or time); id (identifier); rate (no other value in the data); "
        "street (too many values); income (unknown)."
    )


def test_no_way_among_rounded_numbers_says_so():
    x = WIDE.round(1)
    model = LinearRegression().fit(x, x[:, 0])
    ways = recourse(model, x[:1], 1, reference=x, cutoffs=[50.001, 50.008], rounded=True)
    assert ways.impossible[0] and "no more decimals than the data" in ways.to_frame().Sentence[0]


@pytest.mark.parametrize("stored", [np.float32, float])
def test_single_precision_adds_no_decimals(stored):
    x = (np.arange(7, 1000) / 10).astype(np.float32).astype(stored)[:, None]
    model = tree_for(x, x[:, 0] > 60.05)
    up = recourse(model, x[[25]], True, reference=x, rounded=True).to_frame()
    assert up.Changes[0] == {0: 60.1}
    assert up.Sentence[0] == "Raise column 0 from 3.2 to 60.1 (or anywhere up to 99.9)."
    down = recourse(model, x[-1:], False, reference=x, rounded=True).to_frame()
    assert down.Ranges[0] == {0: (0.7, 60)}


COLUMNS = {
    "normal": lambda random, n: random.normal(size=n),
    "heavy tails": lambda random, n: random.standard_cauchy(n) ** 3,
    "two scales": lambda random, n: random.random(n) * random.choice([1, 1e5], n),
    "tight clusters": lambda random, n: random.integers(4, size=n) + random.random(n) * 1e-5,
    "tiny": lambda random, n: random.random(n) * 1e-5,
    "huge": lambda random, n: random.random(n) * 1e20,
    "far from zero": lambda random, n: 1e4 + random.random(n),
    "thirds": lambda random, n: random.integers(1, 9, n) / 3,
    "single precision": lambda random, n: random.random(n).round(2).astype(np.float32),
    "whole": lambda random, n: random.integers(-5, 30, n),
}


def values_beside_thresholds(model, x, column):
    """Return the column's ends, and the nearest values on both sides of each of its thresholds."""
    trees = [tree.tree_ for tree in model.estimators_]
    edges = np.concatenate([tree.threshold[tree.feature == column] for tree in trees])
    own, single = x[:, column], edges.astype(np.float32)
    if (own == own.round()).all() and own.max() < 1e6:
        return np.arange(own.min(), own.max() + 1)
    beside = [np.nextafter(single, np.float32(side)).astype(float) for side in (-np.inf, np.inf)]
    # The trees round their input to single precision, so a side begins halfway between two.
    halfway = np.concatenate([(single + other) / 2 for other in beside])
    values = [np.nextafter(halfway, side) for side in (-np.inf, np.inf)]
    return np.unique(np.clip(np.concatenate([*values, [-np.inf, np.inf]]), own.min(), own.max()))


@pytest.mark.parametrize("seed", range(len(COLUMNS)))
def test_forests_match_a_search_over_their_own_thresholds(seed):
    random, kinds = np.random.default_rng(seed), list(COLUMNS.values())
    x = np.column_stack([kinds[k](random, 60) for k in (seed % 10, random.integers(10))])
    x, kind = x.astype(float), random.choice([RandomForestClassifier, ExtraTreesClassifier])
    model = kind(3, max_depth=4, random_state=seed).fit(x, random.integers(2, size=60))
    least = random.choice([None, 0.7])
    limit = random.choice([{}, {"up": 0}, {"down": 0}, {"fixed": 1}])
    ways = recourse(model, x[:8], 1, reference=x, probability=least, **limit)

    def is_good(points):
        return (model.predict(points) == 1) & (model.predict_proba(points)[:, 1] >= (least or 0))

    axes = [np.append(values_beside_thresholds(model, x, k), x[:8, k]) for k in (0, 1)]
    points = np.array(list(itertools.product(*axes)))
    points, scales = points[is_good(points)], [deviation(column) for column in x.T]
    for row, cost, is_optimal in zip(x, ways.cost, ways.optimal, strict=False):
        moves = points - row
        barred = {"up": moves[:, 0] < 0, "down": moves[:, 0] > 0, "fixed": moves[:, 1] != 0}
        moves = moves[~barred[next(iter(limit))]] if limit else moves
        cheapest = (abs(moves) / scales).sum(axis=1).min(initial=np.inf)
        assert is_optimal and cost == pytest.approx(cheapest, abs=2 * TOLERANCE)
    best = ways.best()
    assert (is_good(best) == ways.found).all()
    assert (x.min(axis=0) <= best).all() and (best <= x.max(axis=0)).all()


def test_a_refined_grid_does_not_lengthen_the_numbers_that_need_no_more_digits():
    values = np.append(WIDE, [500.002, 500.004, 500.006])[:, None]
    model = tree_for(values, (values[:, 0] == 500.004) | (values[:, 0] < 100))
    frame = recourse(model, [[120.0], [700.0]], True, reference=values).to_frame()
    assert not re.search(r"\.\d{3}", frame.Sentence[0])
    assert frame.Optimal.all() and 500.003 <= frame.Changes[1][0] <= 500.005


def test_a_category_that_is_fixed_through_a_dummy_is_named():
    homes = pd.DataFrame({"kids": np.arange(60) % 4, "home": ["own", "rent", "free"] * 20})
    data = pd.get_dummies(homes, dtype=float)
    ways = recourse(
        tree_for(data, data.home_own > 0), data[1:2], True, reference=data, fixed="home_own"
    )
    assert ways.impossible[0] and "home (locked)" in ways.to_frame().Sentence[0]
