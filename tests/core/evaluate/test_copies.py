"""Which rows count as the same, and how the folds keep them together."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from helpers import german
from Orange.data import Table

from orangecontrib.doubt import DoubtError, Validation
from orangecontrib.doubt.core.evaluate.copies import same_rows
from orangecontrib.doubt.core.evaluate.validation import SCHEMES

GERMAN = german()


@pytest.mark.parametrize("name", ["titanic", "zoo", "iris"])
def test_honest_repeats_are_no_copies(name):
    data = Table(name)
    assert len(np.unique(data.X, axis=0)) < len(data)
    one_hot = pd.get_dummies(pd.DataFrame(data.X).astype(str))
    for x in (data.X, one_hot) if name != "iris" else (data.X,):
        np.testing.assert_array_equal(same_rows([x], data.Y), np.arange(len(data)))


def test_repeated_trials_and_blank_rows_are_no_copies():
    outcomes = np.random.default_rng(0).normal(size=100)
    assert same_rows([GERMAN.X[:50]] * 2, outcomes).max() == 99
    blank = np.zeros((30, GERMAN.X.shape[1]))
    assert same_rows([GERMAN.X[:70], blank], np.zeros(100)).max() == 99


def test_one_copy_is_found_however_it_is_stored():
    x, y = GERMAN.X / 7, np.append(GERMAN.Y, np.nan)
    saved = np.array([[float(f"{value:g}") for value in x[3]]])
    for copy in (x[[3]], saved, sp.csr_matrix(x[[3]]), pd.DataFrame(x[[3]])):
        assert same_rows([x, copy], y).tolist() == [*range(1000), 3]


def test_long_whole_numbers_and_text_tell_rows_apart():
    frame = pd.DataFrame(GERMAN.X[[*range(100), 0, 0, 0]]).assign(time=1.7e12, town="a")
    frame.loc[100, "time"] += 1
    frame.loc[101, "town"] = "b"
    assert same_rows([frame], np.zeros(103))[100:].tolist() == [100, 101, 0]


def test_sparse_rows_stay_sparse():
    random = np.random.default_rng(0)
    places = np.repeat(np.arange(2000), 10), random.integers(0, 50_000, 20_000)
    x = sp.csr_matrix((random.random(20_000), places))
    tracemalloc.start()
    same = same_rows([x, x], np.zeros(4000))
    upper_bound = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert same.tolist() == [*range(2000)] * 2
    assert upper_bound < 10e6


@pytest.mark.parametrize("scheme", SCHEMES)
@pytest.mark.parametrize("class_name", [str, None])
def test_copies_share_a_fold_and_never_train_their_judge(scheme, class_name):
    rows = np.random.default_rng(0).integers(0, 1000, 2000)
    y = np.where(np.arange(2000) % 7, GERMAN.Y[rows], np.nan)
    training, fold = Validation(scheme).divide(y, same_rows([GERMAN.X[rows]], y), class_name)
    assert pd.Series(fold).groupby(rows).nunique().max() == 1
    for index, train in enumerate(training):
        assert (fold == index).any() and not np.isnan(y[train]).any()
        assert not np.isin(rows[fold == index], rows[train]).any()


def test_folds_are_even_in_each_class_though_copies_are_not():
    rows = np.append(np.arange(1000), np.repeat(np.arange(12), np.arange(12) * 4))
    y = GERMAN.Y[rows]
    _, fold = Validation().divide(y, same_rows([GERMAN.X[rows]], y), str)
    assert np.ptp(pd.crosstab(fold, y).to_numpy(), axis=0).max() <= 1


def test_a_class_that_is_one_row_many_times_is_refused():
    same, y = np.minimum(np.arange(60), 50), (np.arange(60) >= 50).astype(float)
    with pytest.raises(DoubtError, match=r"class '1\.0' are too few"):
        Validation().divide(y, same, str)
