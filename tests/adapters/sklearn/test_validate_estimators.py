"""Validation of scikit-learn's estimators."""

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from helpers import people
from sklearn.linear_model import LogisticRegression
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from orangecontrib.doubt import DoubtError, Validation, validate
from orangecontrib.doubt.core.evaluate.validation import SCHEMES

DATA = people()


@pytest.mark.parametrize("scheme", SCHEMES)
@pytest.mark.parametrize("container", [np.array, pd.DataFrame, sp.csr_matrix])
def test_a_tree_cannot_recall_noise_from_copies(container, scheme):
    rows = np.tile(np.arange(len(DATA)), 4)
    x, noise = container(DATA.X[rows]), np.random.default_rng(0).integers(0, 2, len(DATA))[rows]
    for tree, cutoffs in ((DecisionTreeClassifier(), None), (DecisionTreeRegressor(), 0.5)):
        result = validate(tree, x, noise, Validation(scheme), [0], cutoffs=cutoffs)
        assert (result.prediction == noise[result.rows]).mean() < 0.7


@pytest.mark.parametrize("scheme", SCHEMES)
@pytest.mark.parametrize("rare", ["a", "z"])
def test_a_class_of_one_row_is_missing_from_a_fold(scheme, rare):
    y = np.array(["m", "n"])[DATA.Y.astype(int)]
    y[5] = rare
    x = DATA.X / DATA.X.max(axis=0)
    result = validate(LogisticRegression(), x, y, Validation(scheme), [0])
    assert len(result.to_frame()) == len(y)
    likeliest = np.unique(y)[result.models.probabilities().argmax(axis=1)]
    np.testing.assert_array_equal(likeliest, result.prediction)


def test_a_model_that_needs_every_class_is_told_which_is_rare():
    xgboost = pytest.importorskip("xgboost")
    y = 2 * DATA.Y.astype(int)
    y[5] = 1
    with pytest.raises(DoubtError, match="no training rows of class '1'"):
        validate(xgboost.XGBClassifier(n_estimators=2), DATA.X, y)
