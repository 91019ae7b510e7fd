"""Data, and plain loops that share no code with the product."""

from pathlib import Path

import numpy as np
import pandas as pd
from Orange.data import ContinuousVariable, DiscreteVariable, Domain, Table

ROOT = Path(__file__).parent.parent
NUMERIC = ["income", "age", "debt"]


def german():
    return Table(str(ROOT / "tutorials/data/german-credit.tab"))


def people(count=240, classes=2, missing=0.0, seed=0):
    """Three ratio features (one often zero), a category and a noisy class."""
    random = np.random.default_rng(seed)
    income = np.round(random.lognormal(8, 0.4, count))
    age = random.integers(18, 70, count)
    debt = np.round(random.exponential(5, count) * (random.random(count) > 0.3), 1)
    town = random.integers(0, 3, count)
    score = income / 1200 + age / 15 - debt / 4 + town / 2 + random.normal(0, 0.6, count)
    y = np.digitize(score, np.quantile(score, np.linspace(0, 1, classes + 1)[1:-1]))
    x = np.column_stack((income, age, debt, town)).astype(float)
    x[random.random(x.shape) < missing] = np.nan
    features = [*map(ContinuousVariable, NUMERIC), DiscreteVariable("town", ("a", "b", "c"))]
    target = DiscreteVariable("risk", ("bad", "good", "fair", "fine")[:classes])
    return Table.from_numpy(Domain(features, target), x, y)


def changed(data, name, values):
    """A copy of a table, frame or array with one column replaced."""
    data = data.copy()
    if isinstance(data, Table):
        with data.unlocked():
            data.set_column(name, values)
    elif isinstance(data, pd.DataFrame):
        data[name] = values
    else:
        data = data.astype(float)
        data[:, name] = values
    return data


def column(data, name):
    if isinstance(data, Table):
        return data.get_column(name)
    return np.asarray(data[name] if isinstance(data, pd.DataFrame) else data[:, name], float)


def plain_loop(predict, data, features, steps=range(1, 6), move=None):
    """The paper's procedure: `first_flip` from one prediction per feature and step."""
    move = move or (lambda name, x, k: x * (100 + k) / 100)
    base = np.ravel(predict(data))
    first = np.full((len(base), len(features), 2), np.inf)
    for index, name in enumerate(features):
        for side, sign in enumerate((-1, 1)):
            for step in sorted(steps, reverse=True):
                nudged = changed(data, name, move(name, column(data, name), sign * step))
                first[np.ravel(predict(nudged)) != base, index, side] = step
    return first


def default_loop(predict, data, features, steps=range(1, 6)):
    """The same by the default rule, in which a column of whole numbers stays one."""

    def move(name, x, k):
        moved = x * (100 + k) / 100
        return moved if np.nansum(x % 1) else np.floor(moved) if k > 0 else np.ceil(moved)

    return plain_loop(predict, data, features, steps, move)


def assert_flips(result, expected):
    assert np.isfinite(expected).any(), "nothing flips, so the comparison would prove little"
    np.testing.assert_array_equal(result.first_flip, expected)
