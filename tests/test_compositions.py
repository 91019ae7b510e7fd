"""Holds random compositions of steps, learners, wrappers and settings to the model's own labels."""

import numpy as np
import pandas as pd
import pytest
from compositions import Draw, composition
from helpers import assert_flips, changed, column, people, plain_loop
from Orange.data import Table
from scipy import sparse
from sklearn.ensemble import BaggingClassifier, StackingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import QuantileTransformer, StandardScaler
from sklearn.tree import DecisionTreeClassifier

from orangecontrib.doubt import Nudge, analyze, recourse
from orangecontrib.doubt.core.search import blocks

#: Pairs of a limit and a step, in percent.
LIMITS = [(5, 1)] * 4 + [
    (20, 5),
    (20, 5),
    (1e-6, 5e-7),
    (1000, 250),
    (100, 25),
    (20, 0.1),
    (50, 0.05),
]


def values_of(data, name):
    return column(data.toarray() if sparse.issparse(data) else data, name)


def rows_of(data, rows):
    return data.iloc[rows].reset_index(drop=True) if isinstance(data, pd.DataFrame) else data[rows]


def with_values(data, name, values):
    """Return a copy with one column replaced, in the data's own container and type."""
    if sparse.issparse(data):
        return type(data)(with_values(data.toarray(), name, values))
    if isinstance(data, Table):
        return changed(data, name, values)
    moved = changed(data, name, values)
    return moved.astype(data.dtypes if isinstance(data, pd.DataFrame) else data.dtype)


def assert_first_flips(case, result, base):
    """Run the plain loop, with all the steps of one feature and direction in one batch."""
    steps, count = result.plan.steps, len(base)
    repeated = rows_of(case.data, np.tile(np.arange(count), len(steps)))
    for index, name in enumerate(case.numbers):
        for side, sign in enumerate((-1, 1)):
            values = values_of(repeated, name) * (100 + sign * np.repeat(steps, count)) / 100
            flips = case.predict(with_values(repeated, name, values)).reshape(-1, count) != base
            first = np.where(flips, steps[:, None], np.inf).min(axis=0)
            np.testing.assert_array_equal(result.first_flip[:, index, side], first, "first flip")


def assert_category_flips(case, result, base):
    name, values = case.category
    flips = [case.predict(with_values(case.data, name, value)) != base for value in values]
    known = ~np.isnan(column(case.data, name)) if isinstance(case.data, Table) else True
    np.testing.assert_array_equal(result.doubt, np.any(flips, axis=0) & known, "category")


def assert_tipping_points(case, result, base):
    tipping = result.annotations()["Tipping point"].to_numpy(float)
    is_single = np.count_nonzero(result.moves, axis=1) == 1
    data = case.data
    for index, name in enumerate(case.numbers):
        moves = is_single & (result.moves[:, index] != 0)
        data = with_values(data, name, np.where(moves, tipping, values_of(data, name)))
    np.testing.assert_array_equal(case.predict(data) != base, is_single, "tipping point")


def assert_proven_boxes(case, result, base, random):
    """Try corners and inner points of each row's largest proven box."""
    rows = np.tile(np.arange(len(base)), 24)
    data, radius = rows_of(case.data, rows), np.append(0, result.plan.steps)[result.proven_to[rows]]
    is_corner = random.random(len(rows)) < 0.6
    for name in case.numbers:
        shares = random.uniform(-1, 1, len(rows))
        percents = np.where(is_corner, np.sign(shares), shares) * radius
        values = values_of(data, name)
        data = with_values(data, name, np.where(radius, values * (100 + percents) / 100, values))
    np.testing.assert_array_equal(case.predict(data), base[rows], "proven box")


def assert_ways(case, draw):
    data = rows_of(case.data, np.arange(min(4, len(values_of(case.data, case.numbers[0])))))
    wanted = draw.one(*np.unique(case.predict(case.training)).tolist())
    wanted = int(wanted) if isinstance(data, Table) else wanted
    options = {"reference": case.training, "cutoffs": case.cutoffs, "rounded": draw.chance()}
    ways = recourse(case.model, data, wanted, count=draw.one(1, 2), **options)
    assert (case.predict(ways.best()) == wanted)[ways.found].all(), "way"


def check_case(case, draw, monkeypatch, compiled=True):
    """Analyze a composition with random settings, and compare each claim with the model."""
    base = case.predict(case.data)
    limit, step = draw.one(*LIMITS)
    if len(base) * limit / step > 20_000:
        step = limit / 10
    only_category = draw.chance(0.15) and case.category is not None
    joint = draw.chance(0.3) and limit / step < 50 and len(base) < 100 and compiled
    if draw.chance(0.3):
        monkeypatch.setattr(blocks, "BLOCK_CELLS", int(6 * limit / step * max(8, len(base) / 3)))
    if draw.chance() and compiled:
        monkeypatch.setattr(blocks, "LARGE_ROWS", 0)
    features = {name: Nudge() for name in case.numbers}
    if only_category:
        features = {case.category[0]: Nudge("category")}
    case.description += f" {len(base)} rows {limit=} {step=} {joint=} {only_category=}"
    given = case.data if case.given is None else case.given
    result = analyze(
        case.model, given, features, limit, step, joint, case.training, cutoffs=case.cutoffs
    )
    result.annotations()
    np.testing.assert_array_equal(result.prediction, base, "prediction")
    np.testing.assert_array_equal(case.predict(result.flipped()) != base, result.doubt, "flipped")
    if only_category:
        assert_category_flips(case, result, base)
    else:
        assert_first_flips(case, result, base)
        assert_tipping_points(case, result, base)
        if joint:
            assert_proven_boxes(case, result, base, draw.random)
    if draw.chance(0.25) and compiled:
        assert_ways(case, draw)
    return result


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("seed", range(1000, 1040))
def test_a_random_composition_agrees_with_its_model(seed, monkeypatch):
    draw = Draw(seed)
    check_case(composition(draw), draw, monkeypatch, compiled=False)


def test_bagged_pipelines_on_some_columns_raise_no_alarm():
    table, member = people(), make_pipeline(StandardScaler(), LogisticRegression())
    model = BaggingClassifier(member, 3, max_features=3, random_state=0).fit(table.X, table.Y)
    result = analyze(model, table.X, {0: Nudge(), 1: Nudge()})
    assert_flips(result, plain_loop(model.predict, table.X, [0, 1]))


def test_a_step_that_refuses_values_beyond_the_limit_raises_no_alarm():
    table = people()
    x = sparse.csr_matrix(table.X)
    stack = StackingClassifier([("a", DecisionTreeClassifier(max_depth=3, random_state=0))])
    model = make_pipeline(QuantileTransformer(n_quantiles=10), stack).fit(x, table.Y)
    result = analyze(model, x, {0: Nudge(), 1: Nudge()}, limit=50, step=25, joint=True)
    expected = plain_loop(
        lambda rows: model.predict(sparse.csr_matrix(rows)), table.X, [0, 1], steps=(25, 50)
    )
    assert_flips(result, expected)
